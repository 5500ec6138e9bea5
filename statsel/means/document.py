"""What summaries and reports say of means."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.data.scale import Scale
from statsel.means.plots import draw_panels, panel_rows
from statsel.report.document import Facts, Figure, Provenance, Section, Table, explained
from statsel.report.summary import Summary
from statsel.subgaussian import wording
from statsel.subgaussian.forest import size_of
from statsel.subgaussian.radii import MedianBound
from statsel.subgaussian.wording import ESTIMATORS, SOURCES, as_text, counted, group_name, percent, series_name

if TYPE_CHECKING:
    from statsel.means.result import RobustMeanResult

SHOWN, LISTED = 40, 10_000  # rows in print, and rows that a page can unfold
SAME = 0.05  # estimates within this share of their intervals of the ordinary means are quoted as those means
MOST_DESCRIBED = 3  # columns that get a sentence each

_MEANINGS = {
    "Method": "The estimator of the mean, which the methods paragraph describes.",
    "Blocks": "The number of random blocks whose means were compared.",
    "Sigma": "The bound that was given for the standard deviation.",
    "Level": "The chance that an interval holds its true mean.",
    "Guarantee": wording.GUARANTEE,
}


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
    without = "The extreme is the value farthest from the ordinary mean. The last column is that mean without it."
    first = [*frame.columns[: frame.columns.get_loc("mean") + 1]]
    return [
        table("Means", first, f"{level} The last column is the ordinary {'weighted ' * matrix.weighted}mean."),
        table("The pull of the most extreme value", ["sd", "extreme", "mean", "mean_without"], without),
    ]


def _finding(result: "RobustMeanResult", bounds: Any, column: int) -> str | None:
    """Return a column's mean, or the least and the greatest of its groups' means, with their intervals."""
    matrix, found, k = result.model.matrix, result.found, len(result.model.matrix.levels)
    if np.isnan(estimates := found.estimate[column * k : (column + 1) * k]).all():
        return None
    bulk = slice(column * k, (column + 1) * k)
    widths = (bounds[1] - bounds[0])[bulk]
    robust = bool((np.abs(estimates - found.mean[bulk]) > SAME * widths).any())
    quoted = estimates if robust else np.where(np.isnan(estimates), np.nan, found.mean[bulk])
    share, figures = result.is_share(column), []
    for group in dict.fromkeys([int(np.nanargmin(quoted)), int(np.nanargmax(quoted))]):
        lower, upper, mean = (float(each[bulk][group]) for each in (*bounds, found.mean))
        show = partial(wording.mean_in_words, matrix.scales.get(column, Scale()), share, (upper - lower) / 4)
        estimate, interval = (
            show(float(quoted[group])),
            f"{percent(1 - result.alpha)} interval {show(lower)} to {show(upper)}",
        )
        asides = [interval if np.isfinite(upper - lower) else "no interval"]
        asides += [f"ordinary mean {show(mean)}"] * (estimate != show(mean))
        figures.append(f"{estimate}{f' in {group_name(matrix, group)}' * (k > 1)} ({'; '.join(asides)})")
    what = wording.quantity(matrix, column, share=share, robust=robust, guarantee=result.guarantee)
    if k <= 2 or len(figures) == 1:
        return f"The {what} is {' and '.join(figures)}."
    opening = "The" if column else f"Over the {k:,} groups of {matrix.grouping}, the"
    return f"{opening} {what} runs from {figures[0]} to {figures[1]}."


def _findings(result: "RobustMeanResult") -> list[str]:
    columns, bounds = len(result.model.matrix.names), result.bounds()
    described = columns if columns <= MOST_DESCRIBED else MOST_DESCRIBED - 1
    findings = [finding for column in range(described) if (finding := _finding(result, bounds, column))]
    return findings + [f"The table has {counted(columns - described, 'more column')}."] * (columns > described)


def _figure(result: "RobustMeanResult") -> Figure:
    rows = [len(part) for part in panel_rows(result)]
    caption = f"The estimates, each with its own {percent(1 - result.alpha)} interval."
    caption += f" Only the first {len(rows)} columns are drawn." * (sum(rows) < len(result.labels))
    alt = f"A forest plot of {counted(sum(rows), 'mean')}."
    return Figure(lambda canvas: draw_panels(result, canvas, {}), caption, alt, size_of(rows))


def _methods(result: "RobustMeanResult") -> tuple[str, list[str]]:
    matrix, method = result.model.matrix, "lee_valiant" if result.method == "auto" else result.method
    cited, *references = SOURCES[method]
    text = f"Means were estimated by {'the ' if method in ('mom', 'lepski') else ''}{ESTIMATORS[method]} ({cited})"
    if result.method == "auto":
        text += ", with the ordinary mean as its pilot, after pulling in any wild values"
        text += "; proportions and columns that are mostly one value have the ordinary mean"
    if method == "lee_valiant":
        text += f". Intervals are Student's, {wording.CALIBRATION[0]}, and are asymptotic."
        design, sources = wording.design_methods(matrix, proportions=bool(result.found.binary.any()))
        current = result.found.summaries is not None  # the first release had other limits for these
        return text + design * current, [*references, wording.CALIBRATION[1], *sources * current]
    if result.guarantee == "finite-sample":
        known = (
            "that lie within the bounds" if result.model.sigma is None else "whose standard deviation is at most sigma"
        )
        text += f". Intervals hold at any sample size, for independent data {known}."
    else:
        text += ". Intervals use its deviation bound with the sample's standard deviation, and so are asymptotic."
    return text + (
        f" The independent units were {matrix.n_clusters:,} clusters." if matrix.n_clusters else ""
    ), references


def summary(result: "RobustMeanResult") -> Summary:
    """Return the printed summary."""
    return Summary(_title(result), [Facts("", _head(result)), *_tables(result)], result.notes)


def section(result: "RobustMeanResult") -> Section:
    """Return the section of a report."""
    (means, pull), (paragraph, references) = _tables(result), _methods(result)
    means, pull = (replace(table, header=wording.in_words(list(table.header), result.alpha)) for table in (means, pull))
    counts, method = wording.counts_and_method(_head(result))
    return Section(
        title=_title(result),
        findings=_findings(result),
        data=Facts("The rows that were used", counts),
        notes=result.notes,
        figures=[_figure(result)],
        tables=[means],
        diagnostics=[explained("Method", method, _MEANINGS), pull],
        methods=paragraph,
        references=references,
        provenance=Provenance(result.call, result.seed, result.data_hash),
    )
