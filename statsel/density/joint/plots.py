"""The plots of a joint density."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats
from statsel.density.common.curve import Curve
from statsel.density.common.distribution import Distribution
from statsel.density.common.multivariate import Boxes, Joint
from statsel.density.univariate.plots import axis_label, date_ticks, outline, positions, view
from statsel.recording.axis import Axis
from statsel.report.axes import MAIN, axes_or_new, label, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.density.joint.distribution import JointDistribution

MASSES = (0.95, 0.75, 0.5, 0.25)
NODES, PAIR_NODES = 160, 60  # per axis
OUTLINED_CELLS = 5000  # more outlines than this would hide the colours


def _alone(curve: Curve) -> Distribution:
    return Distribution(curve, np.empty(0), np.empty(0))


def _placed(axis: Axis, numbers: Floats) -> Floats:
    """Return numbers in Matplotlib's own units, which shapes and contours need."""
    if axis.scale.kind != "date":
        return numbers
    from matplotlib import dates

    epoch = float(dates.date2num(np.datetime64("1970-01-01")))  # type: ignore[no-untyped-call]
    return numbers + (axis.scale.origin + epoch)


def _frame(ax: "Axes", axes: tuple[Axis, ...], views: Floats) -> None:
    ax.set_xlim(*_placed(axes[0], views[0]))
    ax.set_ylim(*_placed(axes[1], views[1]))
    if axes[0].scale.kind == "date":
        ax.xaxis_date(axes[0].scale.timezone)
        date_ticks(ax)
    if axes[1].scale.kind == "date":
        ax.yaxis_date(axes[1].scale.timezone)
    label(ax, *(axis_label(axis.name, axis.scale) for axis in axes))


def _regions(
    density: Joint, axes: tuple[Axis, ...], views: Floats, nodes: int, masses: tuple[float, ...]
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return a grid, the heights on it, and the increasing heights that bound the smallest regions of these masses."""
    x, y = (np.linspace(low, high, nodes) for low, high in views)
    heights = density.pdf(np.array(np.meshgrid(x, y)).reshape(2, -1))
    ranked = np.sort(heights)[::-1]
    running = ranked.cumsum() * (x[1] - x[0]) * (y[1] - y[0])
    bounds = ranked[running.searchsorted(np.minimum(masses, running[-1] * (1 - 1e-6)))]
    return _placed(axes[0], x), _placed(axes[1], y), heights.reshape(nodes, nodes), np.unique(bounds * (1 - 1e-9))


def _contours(ax: "Axes", density: Joint, axes: tuple[Axis, ...], views: Floats, nodes: int) -> None:
    from matplotlib.colors import to_rgba

    x, y, heights, bounds = _regions(density, axes, views, nodes, MASSES)
    shades = [to_rgba(MAIN, 0.1 + 0.14 * level) for level in range(len(bounds))]
    ax.contourf(x, y, heights, [*bounds, 2 * heights.max() + 1e-300], colors=shades)
    ax.contour(x, y, heights, bounds, colors=MAIN, linewidths=0.8)


def _cells(ax: "Axes", cells: Boxes, axes: tuple[Axis, ...]) -> None:
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import PowerNorm

    (left, right), (bottom, top) = (_placed(a, np.array([cells.lower[i], cells.upper[i]])) for i, a in enumerate(axes))
    corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top]]).transpose(2, 0, 1)
    heights = cells.shares / (cells.upper - cells.lower).prod(axis=0)
    outlined = len(heights) <= OUTLINED_CELLS
    drawn = (heights > 0) | outlined
    tiles = PolyCollection(
        list(corners[drawn]), array=heights[drawn], cmap="Blues", norm=PowerNorm(0.6, 0, 1.15 * heights.max()),
        edgecolors="#8794a3", linewidths=0.4 * outlined, rasterized=not outlined,
    )  # fmt: skip
    ax.add_collection(tiles)
    ax.figure.colorbar(tiles, ax=ax, label="density")


def _scatter(ax: "Axes", points: Floats, axes: tuple[Axis, ...], size: float) -> None:
    x, y = (_placed(axis, values) for axis, values in zip(axes, points, strict=True))
    faint = len(x) > 500
    ax.scatter(x, y, size / (1 + faint), "#333333", alpha=0.35 if faint else 0.6, linewidths=0, rasterized=faint)


def plot_marginal(axis: Axis, curve: Curve, ax: "Axes | None") -> "Axes":
    """Draw one variable's density."""
    ax = axes_or_new(ax)
    ends = view(_alone(curve))
    x, heights = outline(_alone(curve), *ends)
    ax.plot(positions(axis.scale, x), heights, color=MAIN)
    ax.set_xlim(*positions(axis.scale, np.array(ends)))
    ax.set_ylim(bottom=0)
    if axis.scale.kind == "date":
        date_ticks(ax)
    label(ax, axis_label(axis.name, axis.scale), f"density{axis.scale.density_unit}")
    return ax


def plot_joint(joint: "JointDistribution", points: Floats | None, ax: "Axes | None", *, cells: bool = True) -> Any:
    """Draw the estimate, over `points` if there are any. Return the axes, or for a pairs view their array."""
    views = np.array([view(_alone(curve)) for curve in joint.curves])
    if len(joint.axes) > 2:
        return _pairs(joint, points, views, ax)
    ax = axes_or_new(ax)
    if cells and joint.density.cells is not None:
        _cells(ax, joint.density.cells, joint.axes)
    else:
        _contours(ax, joint.density, joint.axes, views, NODES)
    if points is not None:
        _scatter(ax, points, joint.axes, 7)
    _frame(ax, joint.axes, views)
    return ax


def _pairs(joint: "JointDistribution", points: Floats | None, views: Floats, ax: "Axes | None") -> Any:
    """Draw a triangle of panels in the place of `ax`."""
    count = len(joint.axes)
    if ax is None:
        ax = axes_or_new(None)
        ax.figure.set_size_inches((min(2.0 * count, 12),) * 2)  # type: ignore[union-attr]
    ax.set_axis_off()
    panels, size = np.full((count, count), None), 1 / count
    for row, column in zip(*np.tril_indices(count), strict=True):
        panel = panels[row, column] = ax.inset_axes((column * size, 1 - (row + 1) * size, 0.92 * size, 0.92 * size))
        pair = [int(column), int(row)]
        if row == column:
            plot_marginal(joint.axes[row], joint.curves[row], panel)
            panel.set(yticks=[], ylabel="")
        else:
            axes = tuple(joint.axes[axis] for axis in pair)
            _contours(panel, joint.density.marginal(pair), axes, views[pair], PAIR_NODES)
            if points is not None:
                _scatter(panel, points[pair, :500], axes, 2)
            _frame(panel, axes, views[pair])
        panel.tick_params(labelsize="x-small")
        for axis, outer in ((panel.xaxis, row == count - 1), (panel.yaxis, column == 0)):
            axis.set_visible(outer)
            axis.label.set_fontsize("small")
    return panels


def plot_groups(results: Mapping[str, "JointDistribution"], title: str, ax: "Axes | None") -> "Axes":
    """Draw the regions that hold half and nine tenths of each group, in the first two variables."""
    ax, shown = axes_or_new(ax), []
    axes = next(iter(results.values())).axes[:2]
    for result in results.values():
        views = np.array([view(_alone(curve)) for curve in result.curves[:2]])
        x, y, heights, bounds = _regions(result.density.marginal([0, 1]), result.axes, views, NODES, (0.9, 0.5))
        (line,) = ax.plot([], [])
        ax.contour(x, y, heights, bounds, colors=[line.get_color()], linewidths=[0.7, 1.6][-len(bounds) :])
        shown.append(views + [[own.scale.origin - a.scale.origin] for own, a in zip(result.axes, axes, strict=False)])
    _frame(ax, axes, np.column_stack([np.min(shown, axis=0)[:, 0], np.max(shown, axis=0)[:, 1]]))
    legend(ax, list(results), title)
    return ax
