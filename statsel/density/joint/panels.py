"""The picture of two variables: regions, bars or discs, as their kinds require."""

from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats
from statsel.density.common.distribution import Distribution
from statsel.density.common.multivariate import Boxes
from statsel.density.joint.categories import Categories
from statsel.density.univariate.plots import axis_label, view
from statsel.recording.axis import Axis
from statsel.report.axes import ACCENT, MAIN, label
from statsel.report.text import plain, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis as Ruler

    from statsel.density.joint.distribution import JointDistribution

Style = dict[str, Any]

MASSES = (0.95, 0.75, 0.5, 0.25)
OUTLINED_CELLS = 5000  # more outlines than this would hide the colours
NAMED_CATEGORIES, LONGEST_CATEGORY = 20, 14  # along an axis, and the characters in each
LEAST_DRAWS = 20  # at a value, for its bar


def placed(axis: Axis, numbers: Floats) -> Floats:
    """Return numbers in Matplotlib's own units, which shapes and contours need."""
    if axis.scale.kind != "date":
        return numbers
    from matplotlib import dates

    epoch = float(dates.date2num(np.datetime64("1970-01-01")))  # type: ignore[no-untyped-call]
    return numbers + (axis.scale.origin + epoch)


def view_of(axis: Axis, distribution: Distribution) -> Floats:
    """Return the stretch of a variable that is worth showing."""
    if isinstance(axis.scale, Categories):
        return np.array([-0.5, len(axis.scale.levels) - 0.5])
    return np.array(view(distribution))


def ticks(ruler: "Ruler", axis: Axis) -> None:
    """Label an axis of categories or of dates."""
    from matplotlib import dates

    if isinstance(axis.scale, Categories):
        codes = range(0, len(axis.scale.levels), -(-len(axis.scale.levels) // NAMED_CATEGORIES))
        names = [shorten(plain(axis.scale.describe(code)), LONGEST_CATEGORY) for code in codes]
        ruler.set_ticks(list(codes), names, parse_math=False)
    elif axis.scale.kind == "date":
        ruler.axis_date(axis.scale.timezone)
        ruler.set_major_formatter(dates.ConciseDateFormatter(ruler.get_major_locator(), tz=axis.scale.timezone))  # type: ignore[no-untyped-call]


def frame(ax: "Axes", axes: tuple[Axis, ...], views: Floats) -> None:
    """Set the limits, the ticks and the names of both axes."""
    ticks(ax.xaxis, axes[0])
    ticks(ax.yaxis, axes[1])
    ax.set_xlim(*placed(axes[0], views[0]))
    ax.set_ylim(*placed(axes[1], views[1]))
    label(ax, *(axis_label(axis.name, axis.scale) for axis in axes))


def _nodes(axis: Axis, distribution: Distribution, ends: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """Return nodes, closer where the mass is; where the density is read for each; and the length that each covers."""
    low, high = distribution.on_curve(ends)[0] if distribution.outcomes else ends
    even = np.linspace(low, high, count // 2)
    places = np.union1d(even, distribution.curve.ppf(np.linspace(0, 1, count // 2)).clip(even[0], even[-1]))
    places = np.setdiff1d(places, distribution.atoms)
    coded = distribution.outcomes or isinstance(axis.scale, Categories)
    return placed(axis, distribution.off_curve(places)), np.rint(places) if coded else places, np.gradient(places)


def regions(pair: "JointDistribution", count: int, masses: tuple[float, ...]) -> tuple[Floats, Floats, Floats, Floats]:
    """Return a grid, the heights on it, and the increasing heights that bound the smallest regions of these masses.

    The masses are shares of what lies at no point mass.
    """
    (x, across, widths), (y, up, lengths) = map(_nodes, pair.axes, pair.distributions, pair.views, (count, count))
    heights, draws = pair.density.pdf(np.array(np.meshgrid(across, up)).reshape(2, -1)), pair.fixed_draws
    free = np.mean(~np.isin(draws[0], pair.distributions[0].atoms) & ~np.isin(draws[1], pair.distributions[1].atoms))
    order = np.argsort(-heights)
    running = (heights * np.outer(lengths, widths).ravel())[order].cumsum()
    bounds = heights[order[running.searchsorted(np.minimum(np.multiply(masses, free), running[-1] * (1 - 1e-6)))]]
    return x, y, heights.reshape(len(y), len(x)), np.unique(bounds * (1 - 1e-9))


def _contours(ax: "Axes", pair: "JointDistribution", count: int, style: Style) -> None:
    from matplotlib.colors import to_rgba

    style = {"color": MAIN, "linewidth": 0.8, **style}
    (line,) = ax.plot([], [], **style)
    x, y, heights, bounds = regions(pair, count, MASSES)
    shades = [to_rgba(line.get_color(), 0.1 + 0.14 * level) for level in range(len(bounds))]
    ax.contourf(x, y, heights, [*bounds, 2 * heights.max() + 1e-300], colors=shades)
    looks: Style = {"linewidths": line.get_linewidth(), "linestyles": [line.get_linestyle()], "alpha": line.get_alpha()}
    ax.contour(x, y, heights, bounds, colors=[line.get_color()], **looks)


def _bars(ax: "Axes", pair: "JointDistribution", side: int, values: Floats, style: Style) -> None:
    """Draw, at some values of one variable, the middle 95% and 50% of the other."""
    for position, value in enumerate(values):
        others = pair.fixed_draws[1 - side, pair.fixed_draws[side] == value]
        if len(others) < LEAST_DRAWS:
            continue
        at = placed(pair.axes[side], np.full(2, value))
        for levels, width in (((0.025, 0.975), 1.2), ((0.25, 0.75), 4.5)):
            span = placed(pair.axes[1 - side], np.quantile(others, levels))
            own: Style = {"color": MAIN, **style, "linewidth": width, "solid_capstyle": "butt", "zorder": 3}
            own["label"] = None if position or width > 2 else style.get("label")
            ax.plot(*((span, at) if side else (at, span)), **own)


def _discs(ax: "Axes", pair: "JointDistribution", style: Style) -> None:
    """Draw the share of each pair of values as the area of a disc."""
    cells, counts = np.unique(pair.fixed_draws, axis=1, return_counts=True)
    room = min(ax.bbox.size) * 72 / ax.figure.dpi / max(len(np.unique(each)) for each in cells)
    x, y = (placed(axis, values) for axis, values in zip(pair.axes, cells, strict=True))
    sizes = (0.7 * room) ** 2 * counts / counts.max()
    ax.scatter(x, y, sizes, color=style.get("color", MAIN), label=style.get("label"), alpha=0.7, linewidths=0)


def draw_pair(ax: "Axes", pair: "JointDistribution", count: int, style: Style) -> None:
    """Draw the estimate of two variables. Regions are traced on `count` nodes along each."""
    few = [pair.few_values(0), pair.few_values(1)]
    if all(values is not None for values in few):
        _discs(ax, pair, style)
        return
    for side, values in enumerate(few):
        if values is not None:
            _bars(ax, pair, side, values, style)
            return
    _contours(ax, pair, count, style)
    for side, distribution in enumerate(pair.distributions):
        _bars(ax, pair, side, distribution.atoms, {"color": ACCENT})


def draw_cells(ax: "Axes", cells: Boxes, axes: tuple[Axis, ...]) -> None:
    """Draw the cells of a partition, shaded by their density."""
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import PowerNorm

    (left, right), (bottom, top) = (placed(a, np.array([cells.lower[i], cells.upper[i]])) for i, a in enumerate(axes))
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


def scatter(ax: "Axes", points: Floats, pair: "JointDistribution", size: float) -> None:
    """Draw rows of the data, moved apart along a variable that has few values."""
    few, rng, places = [pair.few_values(0), pair.few_values(1)], np.random.default_rng(0), []
    if all(values is not None for values in few):
        return
    for axis, values, steps in zip(pair.axes, points, few, strict=True):
        room = 0.0 if steps is None else 0.25 * np.diff(steps).min(initial=np.ptp(steps) or 1)
        places.append(placed(axis, values + rng.uniform(-room, room, len(values))))
    faint = points.shape[1] > 500
    x, y = places
    ax.scatter(x, y, size / (1 + faint), "#333333", alpha=0.35 if faint else 0.6, linewidths=0, rasterized=faint)
