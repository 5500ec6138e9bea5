"""The command line: `statsel density|mean|test|compare FILE FORMULA`.

Only click is imported at the start, so that help and mistakes in the options are answered at once.
"""

import sys
import warnings
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, NoReturn

import click

import statsel
from statsel.cli.options import CONTROL, FILE, INPUT, MEANS, SAMPLING, SEED, WEIGHTS, distribution, option, quantity
from statsel.errors import StatselError

BAD_DATA, BAD_USAGE, INTERRUPTED = 1, 2, 130
MOST_NOTES = 20
_NEED_ROWS = {"folds", "sigma", "bounds", "blocks", "radius"}  # options that rule out streaming
_COLUMN_OPTIONS = {"weights": "quantity", "freq_weights": "quantity", "folds": "label", "cluster": "label"}


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(statsel.__version__, message="statsel %(version)s")
def statsel_command() -> None:
    """Estimate a density or means, or run tests, from a file. Print the summary and write a report.

    FILE is CSV, TSV, xlsx, Parquet or a folder of Parquet files. Its header row, separator and decimal mark are found
    from the columns that FORMULA names.

    \b
      statsel density geyser.csv "waiting ~ 1" --report geyser.pdf
      statsel mean flights.xlsx "delay ~ carrier"
      statsel test genes.parquet ". ~ diagnosis"
      statsel compare visits.csv "seconds ~ arm" --control A

    The exit code is 0 on success, 1 if the data or a value cannot be used, and 2 for a mistake in the command.
    """


@statsel_command.command()
@INPUT
@option(
    "family", str, "NAME",
    "auto (default), kernel, histogram, regular, irregular, dyadic, fourier, cosine, haar, legendre or pinsker. "
    "Repeat it to let several compete.",
    multiple=True,
)  # fmt: skip
@option("support", quantity, "LOW HIGH", "Bounds, or none. Once, or per variable.", nargs=2, multiple=True)
@option("resolution", quantity, "UNIT", "The unit of rounding. Once, or per variable.", multiple=True)
@option("period", quantity, "LENGTH", "One turn of a circular variable. Once, or per variable.", multiple=True)
@click.option("--discrete/--no-discrete", default=None, help="Whether values are separate (default: from the data).")
@WEIGHTS
@option("method", str, "NAME", "vfold, loo, lpo, holdout, montecarlo, penalty, slope or pco.")
@option("V", int, "N", "The number of folds (default: 10).")
@option("repeats", int, "N", "The random partitions to average over (default: 1).")
@option("folds", str, "COLUMN", "A fold label for each row, instead of random folds.")
@option("p", int, "N", "The rows left out (default: a fifth).")
@option("B", int, "N", "The number of Monte-Carlo splits (default: 20).")
@option("target", click.Choice(["loss", "penalty"]), None, "What resampling estimates (default: loss).")
@option("C", float, "X", "The factor on a penalty (default: 1).")
@SEED
@FILE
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
    _run("DensitySelection", ("family", "support", "resolution", "period", "discrete"), options)


@statsel_command.command()
@INPUT
@option("method", str, "NAME", "auto (default), lee_valiant, mom, lepski, catoni (with --sigma), betting (--bounds).")
@option("radius", click.Choice(["exact", "2e"]), None, "The bound behind the radius of a median of means.")
@option("blocks", int, "N", "The number of blocks of a median of means.")
@MEANS
@SEED
@FILE
def mean(**options: Any) -> None:
    """Estimate means, with intervals that withstand heavy tails.

    FORMULA is "y ~ 1" for one mean, "a + b ~ 1" for several, or "y ~ group" for one per group. With --control or
    --effect, comparisons of the groups follow their means.
    """
    compared = {name: value for name in ("control", "effect") if (value := options.pop(name)) is not None}
    if compared and options["rng"] is not None:
        compared["rng"] = options["rng"]
    _run("RobustMean", ("sigma", "bounds"), options, compared)


@statsel_command.command("test")
@INPUT
@option("null", float, "X", "The mean under each null hypothesis (default: 0).")
@option("method", str, "NAME", "maxT (default), holm, bonferroni, or a name of statsmodels such as fdr_bh.")
@option("test", str, "NAME", "t, mom, lepski, catoni or betting.")
@option("alternative", click.Choice(["two-sided", "larger", "smaller"]), None, "The default is two-sided.")
@option("B", int, "N", "The number of resamples.")
@MEANS
@SEED
@FILE
def multiple_test(**options: Any) -> None:
    """Test many hypotheses, with control of false rejections.

    FORMULA is "a + b ~ 1" to test that each column's mean is --null, or "a + b ~ group" to test that it is the same
    in all groups. A dot stands for all other columns, as in ". - id ~ group".
    """
    _run("MultipleTest", ("null", "sigma", "bounds", "control"), options)


@statsel_command.command()
@INPUT
@CONTROL
@option("null", distribution, "DIST", "A distribution of scipy.stats to compare with, such as 'norm(0, 1)'.")
@option("resolution", quantity, "UNIT", "The unit of rounding (default: from the data).")
@option("B", int, "N", "The number of resamples.")
@SAMPLING
@SEED
@FILE
def compare(**options: Any) -> None:
    """Test whether distributions differ, and say where.

    FORMULA is "y ~ group" to compare groups, "Surv(time, event) ~ group" to compare their survival, or "y ~ 1" to
    compare the data with --null.
    """
    _run("DistributionTest", ("control", "null", "resolution"), options)


def _run(model: str, model_options: tuple[str, ...], options: dict[str, Any], compared: Any = None) -> None:
    """Read, fit, print and write. The options that nothing else takes go to `fit`, and `compared` to `pairwise`."""
    given = {name: value for name, value in options.items() if value is not None}
    reports, save, style = (given.pop(name, None) for name in ("report", "save", "format"))
    layout: dict[str, Any] = {name: given.pop(name) for name in ("title", "details") if name in given}
    if labels := dict(given.pop("label")):
        layout["labels"] = labels
    if layout and not reports:
        raise click.UsageError("--title, --label and --no-details are for a report. Add --report OUT.")
    if any(out and out.exists() and out.samefile(given["file"]) for out in (*reports, save)):
        raise click.UsageError("That output would overwrite FILE. Choose another name.")
    data = _read(given, model)
    taken = (*model_options, "subset", "missing", "weights", "freq_weights", "cluster")
    settings = {name: given.pop(name) for name in taken if name in given}
    result = getattr(statsel, model).from_formula(given.pop("formula"), data, **settings).fit(**given)
    results = [result, result.pairwise(**compared)] if compared else [result]
    for out in reports:
        statsel.Report(results, **layout).save(out)
    if save:
        result.save(save)
    for each in results:
        click.echo(_printed(each.summary(), style))


def _printed(summary: Any, style: str) -> str | bytes:
    """Return text for the terminal's encoding, CSV and LaTeX in UTF-8, and HTML, which declares none, in ASCII."""
    if style == "text":
        return str(summary)
    text: str = getattr(summary, f"as_{style}")()
    return text.encode("ascii", "xmlcharrefreplace") if style == "html" else text.encode()


def _read(given: dict[str, Any], model: str) -> Any:
    """Return the data, and take the options that describe the file out of `given`."""
    from statsel.cli.readers.files import read_file
    from statsel.cli.readers.request import FileRequest, Format
    from statsel.data.blocks import Parts

    declared = Format(**{field.name: given.pop(field.name) for field in fields(Format) if field.name in given})
    columns: dict[str, Any] = {given[name]: role for name, role in _COLUMN_OPTIONS.items() if name in given}
    request = FileRequest(given["formula"], given.get("subset"), columns, compares=model != "DensitySelection")
    chosen = given.get("method") if model == "RobustMean" else given.get("test")
    stream = chosen in (None, "auto", "t") and not given.keys() & _NEED_ROWS
    stream &= not (model == "DistributionTest" and "cluster" in given)  # its streams take no text for clusters
    data, notes = read_file(given.pop("file"), request, declared, stream=stream)
    if isinstance(data, Parts) and model in ("RobustMean", "MultipleTest"):
        notes.append("The file is large and was streamed, so wild values are not pulled in and nothing is permuted.")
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
        _fail("The data do not fit in memory. Save them as Parquet, which most calls stream.", BAD_DATA)
