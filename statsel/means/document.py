"""What summaries and reports say of means."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Ints
from statsel.data.scale import Scale
from statsel.means.plots import plot_means
from statsel.multitest.plots import MOST_NAMED
from statsel.report.document import Facts, Figure, Provenance, Section, Table
from statsel.report.summary import Summary
from statsel.subgaussian.radii import MedianBound
from statsel.subgaussian.wording import ESTIMATORS, SOURCES, as_text, counted, name_of, percent, series_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

    from statsel.means.result import RobustMeanResult

SHOWN, LISTED = 40, 10_000  # rows in print, and rows that a page can unfold
MOST_DESCRIBED = 4  # columns that get a sentence and a picture each


def _title(result: "RobustMeanResult") -> str:
    matrix = result.model.matrix
    what = ", ".join(matrix.names) if len(matrix.names) <= 3 else f"{len(matrix.names):,} columns"
    return f"Mean of {what}" + (f" by {matrix.grouping}" if matrix.grouping is not None else "")


def _head(result: "RobustMeanResult") -> list[tuple[str, Any]]:
    matrix, sigma, margin = result.model.matrix, result.model.sigma, result.found.margin
    items: list[tuple[str, Any]] = [("No. observations", result.nobs), ("No. dropped", result.n_dropped)]
    items += [("No. groups", len(matrix.levels))] if matrix.grouping is not None else []
    items += [("No. clusters", matrix.n_clusters)] if matrix.n_clusters is not None else []
    items += [("Method", result.method)]
    if isinstance(margin, MedianBound):
        least, most = int(margin.blocks.min()), int(margin.blocks.max())
        items += [("Blocks", most if least == most else f"{least} to {most}")]
    if sigma is not None:
        items += [("Sigma", float(sigma[0]) if np.ptp(sigma) == 0 else "by column")]
    return [*items, ("Level", percent(1 - result.alpha)), ("Guarantee", result.guarantee)]


def _tables(result: "RobustMeanResult") -> list[Table]:
    matrix, frame = result.model.matrix, result.summary_frame().iloc[:LISTED]
    names = [series_name(matrix, position) for position in range(len(frame))]
    columns = [position // len(matrix.levels) for position in range(len(frame))]
    widths = (result.found.spread / np.sqrt(np.maximum(result.found.n, 1))).tolist()

    def table(title: str, header: list[str], note: str) -> Table:
        rows = [[name, *row] for name, row in zip(names, frame[header].itertuples(False, None), strict=True)]
        for row, column, width in zip(rows, columns, widths, strict=False) if matrix.scales else ():
            row[1:] = [as_text(matrix.scales.get(column), value, width) for value in row[1:]]
        return Table(title, ["", *header], rows, note, SHOWN, len(result.labels) - len(rows))

    level = f"Each interval has level {percent(1 - result.alpha)} on its own ({result.guarantee})."
    unit = "cluster's value" if matrix.n_clusters else "value"
    without = f"extreme is the {unit} farthest from the ordinary mean, and mean_without is that mean without it."
    first = [*frame.columns[: frame.columns.get_loc("mean") + 1]]
    return [
        table("Means", first, f"{level} mean is the ordinary mean."),
        table("The pull of the most extreme value", ["sd", "extreme", "mean", "mean_without"], without),
    ]


def _sentence(result: "RobustMeanResult", bounds: Any, position: int) -> str:
    """Return one estimate with its interval."""
    matrix, estimate = result.model.matrix, result.found.estimate[position]
    lower, upper = (float(ends[position]) for ends in bounds)
    show = partial(_rounded, matrix.scales.get(position // len(matrix.levels), Scale()), upper - lower)
    interval = f"{percent(1 - result.alpha)} interval {show(lower)} to {show(upper)}"
    return f"{show(float(estimate))} ({interval if np.isfinite(upper - lower) else 'no interval'})"


def _rounded(scale: Scale, width: float, value: float) -> str:
    """Return a value to about a hundredth of the width of its interval."""
    if not 0 < width < np.inf:
        return scale.describe(value)
    return scale.describe(round(value, 2 - int(np.floor(np.log10(width)))) if scale.plain else value, width)


def _findings(result: "RobustMeanResult") -> list[str]:
    matrix, found, findings = result.model.matrix, result.found, []
    say, k = partial(_sentence, result, result.bounds()), len(matrix.levels)
    for column, name in enumerate(matrix.names[:MOST_DESCRIBED]):
        if np.isnan(estimates := found.estimate[column * k : (column + 1) * k]).all():
            continue
        if k == 1:
            findings.append(f"The mean of {name} is {say(column)}.")
            continue
        low, high = (int(extreme(estimates)) for extreme in (np.nanargmin, np.nanargmax))
        findings.append(
            f"Over the {k:,} groups of {matrix.grouping}, the mean of {name} runs from {say(column * k + low)} for "
            f"{name_of(matrix.levels[low])} to {say(column * k + high)} for {name_of(matrix.levels[high])}."
        )
    if (more := len(matrix.names) - MOST_DESCRIBED) > 0:
        findings.append(f"The table has {counted(more, 'more column')}.")
    return findings


def _draw(result: "RobustMeanResult", positions: Ints, canvas: "Canvas") -> None:
    plot_means(result, canvas.add_subplot(), positions)


def _figures(result: "RobustMeanResult") -> list[Figure]:
    matrix, everything = result.model.matrix, np.arange(len(result.labels))
    subjects = matrix.names if len(matrix.names) <= MOST_DESCRIBED else ["each column"]
    figures = []
    for what, positions in zip(subjects, np.split(everything, len(subjects)), strict=True):
        height = max(1.6, 1.2 + 0.2 * len(positions)) if len(positions) <= MOST_NAMED else 3.8
        caption = f"The mean of {what}, with {percent(1 - result.alpha)} intervals ({result.guarantee})."
        alt = f"A forest plot of {counted(len(positions), 'mean')}."
        figures.append(Figure(partial(_draw, result, positions), caption, alt, (6.4, height)))
    return figures


def _methods(result: "RobustMeanResult") -> tuple[str, list[str]]:
    method = "lee_valiant" if result.method == "auto" else result.method
    cited, reference = SOURCES[method]
    text = f"Means were estimated by {'the ' if method in ('mom', 'lepski') else ''}{ESTIMATORS[method]} ({cited})"
    if result.method == "auto":
        text += ", with the ordinary mean as its pilot, after pulling in any wild values"
    if method == "lee_valiant":
        text += ". Intervals are Student's, lengthened on the side of the longer tail by a Cornish–Fisher correction"
        text += (", or Wilson's for proportions" if result.found.binary.any() else "") + ", and are asymptotic."
    elif result.guarantee == "finite-sample":
        text += ". Intervals hold at any sample size, for independent data whose standard deviation is at most sigma."
    else:
        text += ". Intervals use its deviation bound with the sample's standard deviation, and so are asymptotic."
    if result.model.matrix.n_clusters:
        text += f" The independent units were {result.model.matrix.n_clusters:,} clusters."
    return text, [reference]


def summary(result: "RobustMeanResult") -> Summary:
    """Return the printed summary."""
    return Summary(_title(result), [Facts("", _head(result)), *_tables(result)], result.notes)


def section(result: "RobustMeanResult") -> Section:
    """Return the section of a report."""
    (means, pull), (paragraph, references) = _tables(result), _methods(result)
    return Section(
        title=_title(result),
        findings=_findings(result),
        data=Facts("Data and method", _head(result)),
        notes=result.notes,
        figures=_figures(result),
        tables=[means],
        diagnostics=[pull],
        methods=paragraph,
        references=references,
        provenance=Provenance(result.call, result.seed, result.data_hash),
    )
