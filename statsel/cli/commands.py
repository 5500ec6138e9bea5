"""The command line: `statsel density|mean|test FILE FORMULA`.

Only click is imported at the start, so that help and mistakes in the options are answered at once.
"""

import re
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

import click

import statsel
from statsel.errors import StatselError

BAD_DATA, BAD_USAGE, INTERRUPTED = 1, 2, 130
MOST_NOTES = 20
REPORT_SUFFIXES = (".html", ".htm", ".tex", ".pdf")
_COLUMN_OPTIONS = {"weights": "quantity", "freq_weights": "quantity", "folds": "label", "cluster": "label"}

Decorator = Callable[[Any], Any]


def _option(name: str, kind: Any, metavar: str | None, text: str, **settings: Any) -> Decorator:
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
        raise ValueError(f"{text!r} must end in .html, .tex or .pdf.")
    return _output(text)


def _quantity(text: str) -> Any:
    """Return a number, None for an open end, or else the text of a date or a duration."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return None if text.lower() in ("none", "") else text


_INPUT = _together(
    click.argument("file", type=click.Path(exists=True, path_type=Path)),
    click.argument("formula"),
    _option("report", _report, "OUT", "Write a report: .html, .tex or .pdf. May be repeated.", multiple=True),
    _option("title", str, "TEXT", "The report's title."),
    _option("save", _output, "OUT", "Save the result, for statsel.load."),
    _option("format", click.Choice(["text", "csv", "latex", "html"]), None, "How to print.", default="text"),
    _option("subset", str, "CONDITION", "The rows to use, such as 'age >= 18'."),
    _option("missing", click.Choice(["drop", "raise"]), None, "Drop rows with a missing value (default), or stop."),
)
_FILE = _together(
    _option("encoding", str, "NAME", "The encoding of a text file (default: utf-8)."),
    _option("sep", _separator, "CHAR", "The separator (default: found from the header)."),
    _option("decimal", click.Choice([".", ","]), ".|,", "The decimal mark, where 1,234 is ambiguous."),
    _option("date_format", str, "FORMAT", "How dates are written, such as %d/%m/%Y."),
    _option("na", str, "TEXT", "A further spelling of a missing value. May be repeated.", multiple=True),
    _option("not_na", str, "TEXT", "A label that only looks missing, such as NA. May be repeated.", multiple=True),
    _option("sheet", str, "NAME", "The sheet of a workbook (default: the one with the columns)."),
    _option("skip_lines", _lines, "N[-M]", "Lines to ignore, counted from 1. May be repeated.", multiple=True),
    click.option("--keep-totals", is_flag=True, help="Treat a row that looks like totals as data."),
)
_SEED = click.option("--rng", "--seed", "rng", type=int, metavar="SEED", help="The random seed (default: 0).")
_MEANS = _together(
    _option("sigma", float, "X", "A known bound on the standard deviation."),
    _option("cluster", str, "COLUMN", "Rows with one value of this column are not independent."),
    _option("alpha", float, "X", "The error level (default: 0.05)."),
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(statsel.__version__, message="statsel %(version)s")
def statsel_command() -> None:
    """Estimate a density, a mean or many tests from a file, print the summary and write a report.

    FILE is CSV, TSV, xlsx, Parquet or a folder of Parquet files. Its header row, separator and decimal mark are found
    from the columns that FORMULA names.

    \b
      statsel density geyser.csv "waiting ~ 1" --report geyser.pdf
      statsel mean flights.xlsx "delay ~ carrier"
      statsel test genes.parquet ". ~ diagnosis"

    The exit code is 0 on success, 1 if the data or a value cannot be used, and 2 for a mistake in the command.
    """


@statsel_command.command()
@_INPUT
@_option(
    "family", str, "NAME",
    "auto (default), kernel, histogram, regular, irregular, dyadic, fourier, cosine, haar, legendre or pinsker. "
    "Repeat it to let several compete.",
    multiple=True,
)  # fmt: skip
@_option("support", _quantity, "LOW HIGH", "Bounds, or none. Once, or per variable.", nargs=2, multiple=True)
@_option("resolution", _quantity, "UNIT", "The unit of rounding. Once, or per variable.", multiple=True)
@_option("period", _quantity, "LENGTH", "One turn of a circular variable. Once, or per variable.", multiple=True)
@_option("weights", str, "COLUMN", "Sampling weights.")
@_option("freq_weights", str, "COLUMN", "The number of times that each row occurs.")
@_option("method", str, "NAME", "vfold, loo, lpo, holdout, montecarlo, penalty, slope or pco.")
@_option("V", int, "N", "The number of folds (default: 10).")
@_option("repeats", int, "N", "The random partitions to average over (default: 1).")
@_option("folds", str, "COLUMN", "A fold label for each row, instead of random folds.")
@_option("p", int, "N", "The rows left out (default: a fifth).")
@_option("B", int, "N", "The number of Monte-Carlo splits (default: 20).")
@_option("target", click.Choice(["loss", "penalty"]), None, "What resampling estimates (default: loss).")
@_option("C", float, "X", "The factor on a penalty (default: 1).")
@_SEED
@_FILE
def density(**options: Any) -> None:
    """Select an estimate of a distribution.

    \b
    FORMULA is one of these, followed by "| group" for one fit per group:
      "x ~ 1", "~ log(`body mass`)"   a density
      "x + y ~ 1"                     a joint density
      "y ~ x", "y ~ lag(y)"           a conditional or a transition density
      "Surv(time, event) ~ 1"         from right-censored times

    Put a formula with `backquotes` in single quotes, to keep it from the shell.
    """
    for name in ("family", "support", "resolution", "period"):
        options[name] = options[name][0] if len(options[name]) == 1 else list(options[name]) or None
    _run("DensitySelection", ("family", "support", "resolution", "period", "weights", "freq_weights"), options)


@statsel_command.command()
@_INPUT
@_option("method", str, "NAME", "auto (default), lee_valiant, mom, lepski or catoni (default with --sigma).")
@_option("radius", click.Choice(["exact", "2e"]), None, "The bound behind the radius of a median of means.")
@_option("blocks", int, "N", "The number of blocks of a median of means.")
@_MEANS
@_SEED
@_FILE
def mean(**options: Any) -> None:
    """Estimate means, with intervals that withstand heavy tails.

    FORMULA is "y ~ 1" for one mean, "a + b ~ 1" for several, or "y ~ group" for one per group.
    """
    _run("RobustMean", ("sigma", "cluster"), options)


@statsel_command.command("test")
@_INPUT
@_option("null", float, "X", "The mean under each null hypothesis (default: 0).")
@_option("method", str, "NAME", "maxT (default), holm, bonferroni, or a name of statsmodels such as fdr_bh.")
@_option("test", str, "NAME", "t, mom, lepski or catoni.")
@_option("alternative", click.Choice(["two-sided", "larger", "smaller"]), None, "The default is two-sided.")
@_option("B", int, "N", "The number of resamples.")
@_MEANS
@_SEED
@_FILE
def multiple_test(**options: Any) -> None:
    """Test many hypotheses, with control of false rejections.

    FORMULA is "a + b ~ 1" to test that each column's mean is --null, or "a + b ~ group" to test that it is the same
    in all groups. A dot stands for all other columns, as in ". - id ~ group".
    """
    _run("MultipleTest", ("null", "sigma", "cluster"), options)


def _run(model: str, model_options: tuple[str, ...], options: dict[str, Any]) -> None:
    """Read, fit, print and write. The options that nothing else takes go to `fit`."""
    given = {name: value for name, value in options.items() if value is not None}
    reports, title, save, style = (given.pop(name, None) for name in ("report", "title", "save", "format"))
    if title and not reports:
        raise click.UsageError("--title is for a report. Add --report OUT.")
    if any(out and out.exists() and out.samefile(given["file"]) for out in (*reports, save)):
        raise click.UsageError("That output would overwrite FILE. Choose another name.")
    data = _read(given, density=model == "DensitySelection")
    settings = {name: given.pop(name) for name in (*model_options, "subset", "missing") if name in given}
    result = getattr(statsel, model).from_formula(given.pop("formula"), data, **settings).fit(**given)
    for out in reports:
        statsel.Report([result], **({"title": title} if title else {})).save(out)
    if save:
        result.save(save)
    click.echo(_printed(result.summary(), style))


def _printed(summary: Any, style: str) -> str | bytes:
    """Return text for the terminal's encoding, CSV and LaTeX in UTF-8, and HTML, which declares none, in ASCII."""
    if style == "text":
        return str(summary)
    text: str = getattr(summary, f"as_{style}")()
    return text.encode("ascii", "xmlcharrefreplace") if style == "html" else text.encode()


def _read(given: dict[str, Any], *, density: bool) -> Any:
    """Return the data, and take the options that describe the file out of `given`."""
    from statsel.cli.readers.files import read_file
    from statsel.cli.readers.request import FileRequest, Format

    declared = Format(**{field.name: given.pop(field.name) for field in fields(Format) if field.name in given})
    columns: dict[str, Any] = {given[name]: role for name, role in _COLUMN_OPTIONS.items() if name in given}
    request = FileRequest(given["formula"], given.get("subset"), columns, compares=not density)
    data, notes = read_file(given.pop("file"), request, declared, stream=density and "folds" not in given)
    for note in notes if len(notes) <= MOST_NOTES else [*notes[:MOST_NOTES], f"{len(notes) - MOST_NOTES:,} more."]:
        _say("note", note)
    return data


def _say(kind: str, message: object) -> None:
    line = "".join(sign if sign.isprintable() else " " for sign in str(message))
    click.echo(f"statsel: {kind}: {line}", err=True)


def _fail(message: object, code: int) -> NoReturn:
    _say("error", message)
    sys.exit(code)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. An error is one line on standard error, and sets the exit code."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            statsel_command.main(arguments, "statsel", standalone_mode=False, windows_expand_args=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(BAD_USAGE)
    except click.UsageError as error:
        _fail(f"{error.format_message()} See '{error.ctx.command_path if error.ctx else 'statsel'} --help'.", BAD_USAGE)
    except click.Abort:
        _fail("Interrupted.", INTERRUPTED)
    except (StatselError, OSError) as error:
        _fail(error, BAD_DATA)
    except MemoryError:
        _fail("The data do not fit in memory. Save them as Parquet, which the density command streams.", BAD_DATA)
