"""The forest plot of means."""

from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.report.axes import ACCENT, axes_or_new, label
from statsel.subgaussian import forest
from statsel.subgaussian.wording import name_of, percent, series_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from statsel.means.result import RobustMeanResult

VISIBLE = 0.004  # the share of the axis by which the ordinary mean must differ from the estimate to be marked


def panel_rows(result: "RobustMeanResult") -> list[Ints]:
    """Return the positions of the means in each panel. Columns may differ in units, so a few get one each."""
    matrix, everything = result.model.matrix, np.arange(len(result.labels))
    if len(matrix.names) <= forest.MOST_PANELS:
        return np.split(everything, len(matrix.names))
    return [everything] if len(matrix.levels) == 1 else np.split(everything, len(matrix.names))[: forest.MOST_PANELS]


def plot_means(result: "RobustMeanResult", ax: "Axes | None", style: dict[str, Any]) -> "Axes":
    """Draw all the means on `ax`, or in panels on a new figure, and return the first axes."""
    if ax is None:
        return draw_panels(result, None, style)
    _forest(result, axes_or_new(ax), np.arange(len(result.labels)), style)
    forest.key_above(ax, [ax])
    return ax


def draw_panels(result: "RobustMeanResult", figure: "Figure | None", style: dict[str, Any]) -> "Axes":
    """Draw the panels on `figure`, or on a new one, and return the first."""
    parts = panel_rows(result)
    rows = [len(part) for part in parts]
    axes = forest.panels(rows, figure, forest.size_of(rows))
    for ax, positions in zip(axes, parts, strict=True):
        _forest(result, ax, positions, style)
    forest.key_above(axes[0], axes)
    return axes[0]


def _forest(result: "RobustMeanResult", ax: "Axes", positions: Ints, style: dict[str, Any]) -> None:
    """Draw the means at `positions`, from the greatest down within each column."""
    found, matrix, k = result.found, result.model.matrix, len(result.model.matrix.levels)
    positions = positions[np.lexsort((-found.estimate[positions], positions // k * (k > 1)))]
    columns = np.unique(positions // k).tolist()
    share = all(result.is_share(column) for column in columns)
    values = np.array([found.estimate, *result.bounds(), found.mean])[:, positions] * (100 if share else 1)
    limits = forest.span(*values[:3])
    key = {"label": f"estimate and {percent(1 - result.alpha)} interval"}
    forest.draw_rows(ax, values[:3], np.ones(len(positions), bool), limits, key | style)
    if len(positions) <= forest.MOST_NAMED:
        _ordinary_means(ax, values[3], values[0], limits)
    by_group = len(columns) == 1 and k > 1
    forest.name_rows(
        ax, [name_of(matrix.levels[at % k]) if by_group else series_name(matrix, at) for at in positions.tolist()]
    )
    what = matrix.names[columns[0]] if len(columns) == 1 else "mean"
    if len(columns) == 1 and (scale := matrix.scales.get(columns[0])) is not None:
        what += ", in days" * (scale.kind != "number") + f" from {scale.describe(0.0)}" * (scale.kind != "duration")
    label(ax, what + " (%)" * share, "rank of the estimate" * (len(positions) > forest.MOST_NAMED))


def _ordinary_means(ax: "Axes", means: Floats, estimates: Floats, limits: tuple[float, float]) -> None:
    """Mark the ordinary means that differ from their estimates. One off the scale becomes an arrow at the edge."""
    width, rows = limits[1] - limits[0], np.arange(len(means))
    shown, name = np.clip(means, limits[0] + width / 100, limits[1] - width / 100), "ordinary mean"
    if (inside := (shown == means) & (np.abs(means - estimates) > VISIBLE * width)).any():
        ax.plot(shown[inside], rows[inside], "|", color=ACCENT, ms=11, mew=1.5, label=name)
    for beyond, arrow in ((means > shown, ">"), (means < shown, "<")):
        if beyond.any():
            ax.plot(shown[beyond], rows[beyond], arrow, color=ACCENT, ms=5, label=f"{name}, off the scale")
