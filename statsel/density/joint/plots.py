"""The plots of a joint density."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats
from statsel.density.joint.association import most_associated
from statsel.density.joint.categories import Categories
from statsel.density.joint.panels import Style, draw_cells, draw_pair, frame, placed, regions, scatter, ticks
from statsel.density.univariate.plots import axis_label
from statsel.recording.axis import Axis
from statsel.report.axes import MAIN, axes_or_new, label, legend, line_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.density.joint.distribution import JointDistribution

NODES, PAIR_NODES = 160, 60  # per axis


def plot_chances(axis: Axis, values: Floats, chances: Floats, ax: "Axes | None", style: Style) -> "Axes":
    """Draw the probability of each value as a stem."""
    ax, x = axes_or_new(ax), placed(axis, values)
    style = {"color": MAIN, "marker": "o", "markersize": 3, "linestyle": "", **style}
    (heads,) = ax.plot(x, chances, **style)
    ax.vlines(x, 0, chances, color=heads.get_color(), linewidth=1.2)
    if isinstance(axis.scale, Categories):
        ax.set_xlim(-0.5, len(values) - 0.5)
    ax.set_ylim(0, max(1.1 * chances.max(), ax.get_ylim()[1]))
    ticks(ax.xaxis, axis)
    label(ax, axis_label(axis.name, axis.scale), "probability")
    return ax


def plot_joint(
    joint: "JointDistribution", points: Floats | None, ax: "Axes | None", style: Style, *, cells: bool = True
) -> Any:
    """Draw the estimate, over `points` if there are any. Return the axes, or for a pairs view their array."""
    style = line_style(style)  # short names such as `lw` must replace the usual options too
    if len(joint.axes) > 2:
        return _pairs(joint, points, ax, style)
    ax = axes_or_new(ax)
    if cells and joint.density.cells is not None:
        draw_cells(ax, joint.density.cells, joint.axes)
    else:
        draw_pair(ax, joint, NODES, style)
    if points is not None:
        scatter(ax, points, joint, 7)
    frame(ax, joint.axes, joint.views)
    return ax


def _diagonal(ax: "Axes", joint: "JointDistribution", position: int, style: Style) -> None:
    """Draw one variable, on the axis that the panels below it have."""
    axis, values = joint.axes[position], joint.few_values(position)
    if values is None or isinstance(axis.scale, Categories):
        joint.marginal(position).plot(ax, **style)
    else:
        plot_chances(axis, values, joint.distributions[position].pmf(values), ax, style)
    ax.set(xlim=placed(axis, joint.views[position]), yticks=[])
    label(ax, axis_label(axis.name, axis.scale), "")


def _pairs(joint: "JointDistribution", points: Floats | None, ax: "Axes | None", style: Style) -> Any:
    """Draw a triangle of panels in the place of `ax`."""
    shown = most_associated(joint.axes, joint.fixed_draws)
    count = len(shown)
    if ax is None:
        ax = axes_or_new(None)
        ax.figure.set_size_inches((2.0 * count,) * 2)  # type: ignore[union-attr]
    ax.set_axis_off()
    panels, size = np.full((count, count), None), 1 / count
    for row, column in zip(*np.tril_indices(count), strict=True):
        panel = panels[row, column] = ax.inset_axes((column * size, 1 - (row + 1) * size, 0.92 * size, 0.92 * size))
        if row == column:
            _diagonal(panel, joint, shown[row], style)
        else:
            both = [shown[column], shown[row]]
            pair = joint.of_some(both)
            draw_pair(panel, pair, PAIR_NODES, style)
            if points is not None:
                scatter(panel, points[both, :500], pair, 2)
            frame(panel, pair.axes, pair.views)
        panel.tick_params(labelsize="x-small")
        if isinstance(joint.axes[shown[column]].scale, Categories):
            panel.tick_params("x", labelrotation=90)
        for axis, outer in ((panel.xaxis, row == count - 1), (panel.yaxis, column == 0)):
            axis.set_visible(outer)
            axis.label.set_fontsize("small" if count < 5 else "x-small")
    return panels


def plot_groups(results: Mapping[str, "JointDistribution"], title: str, ax: "Axes | None", style: Style) -> "Axes":
    """Draw the regions that hold half and nine tenths of each group, in the first two quantities."""
    ax, shown, first = axes_or_new(ax), [], next(iter(results.values()))
    both = sorted(range(len(first.axes)), key=lambda a: isinstance(first.axes[a].scale, Categories))[:2]
    axes = tuple(first.axes[a] for a in both)
    for result in results.values():
        pair = result.of_some(both)
        x, y, heights, bounds = regions(pair, NODES, (0.9, 0.5))
        (line,) = ax.plot([], [], **style)
        ax.contour(x, y, heights, bounds, colors=[line.get_color()], linewidths=[0.7, 1.6][-len(bounds) :])
        shown.append(pair.views + [[own.scale.origin - a.scale.origin] for own, a in zip(pair.axes, axes, strict=True)])
    frame(ax, axes, np.column_stack([np.min(shown, axis=0)[:, 0], np.max(shown, axis=0)[:, 1]]))
    legend(ax, list(results), title)
    return ax
