"""The options that commands share, and the reading of their values."""

import math
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

REPORT_SUFFIXES = (".html", ".htm", ".tex", ".pdf", ".docx")

Decorator = Callable[[Any], Any]


def option(name: str, kind: Any, metavar: str | None, text: str, **settings: Any) -> Decorator:
    """Return an option named as in the API. A one-letter name takes one dash or two."""
    spellings = [f"--{name.replace('_', '-')}", *([f"-{name}"] if len(name) == 1 else [])]
    return click.option(*spellings, name, type=kind, metavar=metavar, help=text, **settings)


def _together(*decorators: Decorator) -> Decorator:
    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _lines(text: str) -> range:
    if not (found := re.fullmatch(r"(\d+)(?:(-)(\d*))?", text.strip())):
        raise ValueError(f"{text!r} is not a line such as 5, or a range such as 5-9 or 270-.")
    return range(int(found[1]), int(found[3] or (sys.maxsize - 1 if found[2] else found[1])) + 1)


def _separator(text: str) -> str:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"{text!r} is not one character, 'tab' or 'space'.")
    return separator


def _output(text: str) -> Path:
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise ValueError(f"{text!r} is not a file in a folder that exists.")
    return path


def _report(text: str) -> Path:
    if Path(text).suffix.lower() not in REPORT_SUFFIXES:
        raise ValueError(f"{text!r} must end in .html, .tex, .pdf or .docx.")
    return _output(text)


def _label(text: str) -> tuple[str, str]:
    column, _, name = (part.strip() for part in text.partition("="))
    if not column or not name:
        raise ValueError(f"{text!r} is not a column and its name, such as 'mass=Body mass (g)'.")
    return column, name


def quantity(text: str) -> Any:
    """Return a number, None for an open end, or else the text of a date or a duration."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return None if text.lower() in ("none", "") else text


def distribution(text: str) -> Any:
    """Return the distribution of scipy.stats that text such as norm(0, 1) names. The text is not run."""
    from scipy import stats

    found = re.fullmatch(r"\s*(\w+)\s*(?:\((.*)\))?\s*", text)
    family = found and getattr(stats, found[1], None)
    if found and isinstance(family, stats.rv_continuous | stats.rv_discrete):
        parts = [part.rpartition("=") for part in (found[2] or "").split(",") if part.strip()]
        with suppress(TypeError, ValueError):
            named = {name.strip(): float(value) for name, _, value in parts if name}
            frozen = family(*(float(value) for name, _, value in parts if not name), **named)
            if not math.isnan(frozen.support()[0]):
                return frozen
    raise ValueError(f"{text!r} is not a distribution of scipy.stats with its parameters, such as 'norm(0, 1)'.")


INPUT = _together(
    click.argument("file", type=click.Path(exists=True, path_type=Path)),
    click.argument("formula"),
    option("report", _report, "OUT", "Write a report: .html, .tex, .pdf or .docx. May be repeated.", multiple=True),
    option("title", str, "TEXT", "The report's title."),
    option("label", _label, "COLUMN=NAME", "What the report calls a column. May be repeated.", multiple=True),
    click.option("--details/--no-details", default=None, help="Whether the report has its appendix (default: yes)."),
    option("save", _output, "OUT", "Save the result, for statsel.load."),
    option("format", click.Choice(["text", "csv", "latex", "html"]), None, "How to print.", default="text"),
    option("subset", str, "CONDITION", "The rows to use, such as 'age >= 18'."),
    option("missing", click.Choice(["drop", "raise"]), None, "Drop rows with a missing value (default), or stop."),
)
FILE = _together(
    option("encoding", str, "NAME", "The encoding of a text file (default: utf-8)."),
    option("sep", _separator, "CHAR", "The separator (default: found from the header)."),
    option("decimal", click.Choice([".", ","]), ".|,", "The decimal mark, where 1,234 is ambiguous."),
    option("date_format", str, "FORMAT", "How dates are written, such as %d/%m/%Y."),
    option("na", str, "TEXT", "A further spelling of a missing value. May be repeated.", multiple=True),
    option("not_na", str, "TEXT", "A label that only looks missing, such as NA. May be repeated.", multiple=True),
    option("sheet", str, "NAME", "The sheet of a workbook (default: the one with the columns)."),
    option("skip_lines", _lines, "N[-M]", "Lines to ignore, counted from 1. May be repeated.", multiple=True),
    click.option("--keep-totals", is_flag=True, help="Treat a row that looks like totals as data."),
)
SEED = click.option("--rng", "--seed", "rng", type=int, metavar="SEED", help="The random seed (default: 0).")
WEIGHTS = _together(
    option("weights", str, "COLUMN", "Sampling weights."),
    option("freq_weights", str, "COLUMN", "The number of times that each row occurs."),
)
SAMPLING = _together(
    WEIGHTS,
    option("cluster", str, "COLUMN", "Rows with one value of this column are not independent."),
    option("alpha", float, "X", "The error level (default: 0.05)."),
)
CONTROL = option("control", str, "GROUP", "Compare each other group with this one.")
MEANS = _together(
    CONTROL,
    option("effect", click.Choice(["difference", "ratio"]), None, "How groups are compared (default: difference)."),
    option("sigma", float, "X", "A known bound on the standard deviation."),
    option("bounds", quantity, "LOW HIGH", "Known bounds on the values.", nargs=2),
    SAMPLING,
)
