"""The forest plot of means."""

from typing import TYPE_CHECKING

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.multitest.plots import MOST_NAMED, MOST_POINTS, key_above, name_rows
from statsel.report.axes import ACCENT, FAINT, MAIN, axes_or_new, label
from statsel.subgaussian.wording import percent, series_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.means.result import RobustMeanResult


def plot_means(result: "RobustMeanResult", ax: "Axes | None", positions: Ints, style=None) -> "Axes":
    """Draw the means at `positions`: by name if they are few, and in ascending order otherwise."""
    ax, found, matrix = axes_or_new(ax), result.found, result.model.matrix
    named = len(positions) <= MOST_NAMED
    positions = positions if named else positions[np.argsort(found.estimate[positions])]
    lower, upper = (ends[positions] for ends in result.bounds())
    rows, estimate, image = np.arange(len(positions)), found.estimate[positions], len(positions) > MOST_POINTS
    interval = f"{percent(1 - result.alpha)} interval"
    ax.hlines(rows, lower, upper, MAIN if named else FAINT, lw=1.5 if named else 1, label=interval, rasterized=image)
    ax.plot(estimate, rows, "o", color=MAIN, ms=5 if named else 1.5, label="estimate", zorder=3, rasterized=image)
    if named:
        _ordinary_means(ax, found.mean[positions], rows)
        name_rows(ax, [series_name(matrix, position) for position in positions.tolist()])
    columns = np.unique(positions // len(matrix.levels)).tolist()
    what = f"mean of {matrix.names[columns[0]]}" if len(columns) == 1 else "mean"
    if len(columns) == 1 and (scale := matrix.scales.get(columns[0])) is not None:
        what += (", in days" if scale.kind != "number" else "") + (
            f" from {scale.describe(0.0)}" if scale.kind != "duration" else ""
        )
    label(ax, what, (matrix.grouping or "") if named else "rank of the estimate")
    key_above(ax)
    return ax


def _ordinary_means(ax: "Axes", means: Floats, rows: Ints) -> None:
    """Mark the ordinary means. One that would dwarf the intervals becomes an arrow at the edge."""
    left, right = ax.get_xlim()
    shown = np.clip(means, left - (right - left) / 2, right + (right - left) / 2)
    inside = shown == means
    name = "ordinary mean"
    ax.plot(shown[inside], rows[inside], "|", color=ACCENT, ms=11, mew=1.5, label=name if inside.any() else None)
    for beyond, arrow in ((means > shown, ">"), (means < shown, "<")):
        if beyond.any():
            ax.plot(shown[beyond], rows[beyond], arrow, color=ACCENT, ms=5, label=f"{name}, off the scale")
