"""The plot of one variable's distribution."""

from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats
from statsel.binning.cells import Cells
from statsel.binning.univariate import UnivariateData
from statsel.data.rows import weight_of
from statsel.data.scale import Scale
from statsel.density.common.distribution import Distribution
from statsel.density.univariate.distribution import UnivariateDistribution
from statsel.errors import present
from statsel.recording.findings import Heaping
from statsel.report.axes import ACCENT, FAINT, MAIN, axes_or_new, label, line_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POINTS = 600
MOST_DOTS = 70  # more outcomes are drawn as a curve
LARGE_MASS = 0.02  # a point mass with a larger share is drawn or named, wherever it lies
FAR_VIEWS = 4  # widths of the curve; to reach further for one would flatten the curve to a spike


def view(distribution: Distribution) -> tuple[float, float]:
    """Return the stretch worth showing: nearly all the mass, short of far values and endless tails."""
    curve, outcomes = distribution.curve, distribution.outcomes
    if distribution.period or (outcomes and not outcomes.even):
        low, high = distribution.off_curve(curve.knots[[0, -1]])
        return float(low), float(high)
    first, lower, upper, last = curve.ppf(np.array([0.0005, 0.05, 0.95, 0.9995]))
    margin = max(upper - lower, 4 if outcomes else 0)
    low, high = max(first, lower - margin), min(last, upper + margin)
    if outcomes:
        low, high = outcomes.value(np.array([np.rint(low + 1e-6) - 0.5, np.rint(high - 1e-6) + 0.5]))
        return float(low), float(high)
    reach = np.where(distribution.shares > LARGE_MASS, FAR_VIEWS * (high - low), margin)
    atoms = distribution.atoms[(distribution.atoms > low - reach) & (distribution.atoms < high + reach)]
    low, high = atoms.min(initial=low), atoms.max(initial=high)
    return float(low - 0.03 * (high - low)), float(high + 0.03 * (high - low))


def outline(distribution: Distribution, low: float, high: float) -> tuple[Floats, Floats]:
    """Return a bounded number of points that trace the density, its jumps included."""
    curve = distribution.curve
    if dots := dots_of(distribution, low, high, POINTS):
        return dots[0], distribution.pdf(dots[0])
    jumps = np.concatenate([curve.knots[[0, -1]], curve.knots[1:][np.diff(curve.knots) == 0][: 4 * POINTS]])
    sides = np.concatenate([np.nextafter(jumps, -np.inf), jumps, np.nextafter(jumps, np.inf)])
    places = distribution.off_curve(np.append(curve.ppf(np.linspace(0, 1, POINTS // 2)), sides))
    x = np.unique(np.append(np.linspace(low, high, POINTS), places))
    x = x[(x >= low) & (x <= high)]
    return x, distribution.pdf(x)


def dots_of(distribution: Distribution, low: float, high: float, most: int = MOST_DOTS) -> tuple[Floats, Floats] | None:
    """Return a discrete variable's outcomes and their probabilities, if they are few enough to draw one by one."""
    if outcomes := distribution.outcomes:
        first, last = float(outcomes.ceil(np.array(low))), float(outcomes.floor(np.array(high)))
        if last - first < most:
            values = outcomes.value(np.arange(first, last + 1))
            return values, distribution.pmf(values)
    return None


def positions(scale: Scale, numbers: Floats) -> Any:
    """Return numbers as Matplotlib should place them: dates as dates, and anything else as it is computed."""
    return scale.from_number(numbers) if scale.kind == "date" else numbers


def axis_label(name: str, scale: Scale) -> str:
    """Return the label that goes with `positions`."""
    if scale.kind == "number" and scale.origin:
        return f"{name} − {scale.origin}"
    return f"{name} (days)" if scale.kind == "duration" else name


def backdrop(binned: UnivariateData, distribution: Distribution) -> tuple[Floats, Floats]:
    """Return the edges and heights of a plain histogram over the view: of all the rows, as they were recorded."""
    recording, (low, high) = present(binned.recording), view(distribution)
    recorded, dotted = recording.recorded, dots_of(distribution, low, high)
    low, high = distribution.on_curve(np.array([low, high]))[0] if binned.outcomes else (low, high)
    extremes = np.concatenate([binned.span, binned.atoms - 1e-9 * (high - low), binned.atoms + 1e-9 * (high - low)])
    low, high = max(low, extremes.min()), min(high, extremes.max())
    width = 1.0 if dotted else (high - low) / np.clip(4 * (binned.n_eff * binned.copies) ** (1 / 3), 5, 100)
    heaps = [unit for found in recording.findings if isinstance(found, Heaping) for unit in found.units]
    units = [unit for unit, share in heaps if share > 0.1 and unit < 4 * width]
    if unit := max(units, default=recorded.lattice.unit if recorded.lattice else 0):  # so that heaps make no comb
        width = unit * np.ceil(width / unit - 1e-9)
    start = low
    if recorded.lattice:  # the commonest value stands in the middle of its bar
        commonest = float(recorded.values[weight_of(recorded.sums).argmax()])
        start = commonest - width * (0.5 + np.ceil((commonest - low) / width - 0.5))
        start = float(recorded.lattice.between(np.array(start)))
    edges = start + width * np.arange(max(np.ceil((high - start) / width - 1e-6), 1) + 1)
    edges = np.unique(edges.clip(*binned.possible))
    cells, weight = binned.cells, binned.weight
    if recorded.single.all() and binned.spread_from:
        cells, weight = Cells.at(recorded.values), weight_of(recorded.sums) / weight_of(recorded.sums).sum()
    shares = np.diff(cells.below(weight[None], np.append(edges[:-1], np.nextafter(edges[-1], np.inf)))[0])
    shares = shares * (1 - binned.atom_shares.sum()) + np.histogram(binned.atoms, edges, weights=binned.atom_shares)[0]
    edges = distribution.off_curve(edges)
    return edges, shares / np.diff(edges)


def plot_density(
    fit: UnivariateDistribution, histogram: tuple[Floats, Floats] | None, ax: "Axes | None", **style: Any
) -> "Axes":
    """Draw the estimate over a plain histogram, with its point masses."""
    ax, scale, distribution = axes_or_new(ax), fit.axis.scale, fit.distribution
    (low, high), fresh, style = view(distribution), not ax.has_data(), line_style(style, color=MAIN)
    edges, heights = histogram or (np.array([low, high]), np.zeros(1))
    if dots := dots_of(distribution, low, high):
        places = place_outcomes(ax, dots[0], scale)
        shares = (heights * np.diff(edges))[(edges.searchsorted(dots[0]) - 1).clip(0, len(heights) - 1)]
        ax.bar(places, shares * ((dots[0] > edges[0]) & (dots[0] < edges[-1])), 0.8 * _step(places), color=FAINT)
        style = {"marker": "o", "linestyle": "none", "markersize": 5, **style}
        ax.plot(places, dots[1], **style)
        ax.set_ylim(bottom=0)
    else:
        x, density = outline(distribution, low, high)
        ax.fill_between(positions(scale, edges), np.append(heights, heights[-1]), step="post", color=FAINT, lw=0)
        ax.plot(positions(scale, x), density, **style)
        quantiles = distribution.off_curve(distribution.curve.ppf(np.linspace(0.01, 0.99, 99)))
        typical = float(np.quantile(distribution.pdf(quantiles), 0.8))
        bar = float(heights[np.histogram(distribution.atoms, edges)[0] == 0].max(initial=0))
        top = 1.1 * max(min(float(density.max()), 4 * max(bar, typical)), bar)  # a pole is cut off
        ax.set_ylim(0, max(top * (1.1 if distribution.atoms.size else 1), 0 if fresh else ax.get_ylim()[1]))
        if fresh:
            ax.set_xlim(*positions(scale, np.array([low, high])))
        else:
            ax.autoscale(axis="x", tight=True)
        mark_atoms(ax, distribution, scale, low, high, style["color"] if style["color"] != MAIN else ACCENT)
        if scale.kind == "date":
            date_ticks(ax)
    hidden = 0 if distribution.period else 1 - float(np.diff(distribution.cdf(np.array([low, high])))[0])
    beyond = f"   ({hidden:.1%} of the mass lies beyond the plot)" if hidden > 0.0015 else ""
    outside = np.where((distribution.atoms < low) | (distribution.atoms > high), distribution.shares, 0)
    if not distribution.period and outside.max(initial=0) > LARGE_MASS:
        beyond = f"{beyond[:-1]}, {outside.max():.1%} at {scale.describe(distribution.atoms[outside.argmax()])})"
    label(ax, axis_label(fit.axis.name, scale) + beyond, "probability" if dots else f"density{scale.density_unit}")
    return ax


def _step(places: Floats) -> float:
    return float(np.diff(places).min(initial=1 if len(places) < 2 else np.inf))


def place_outcomes(ax: "Axes", values: Floats, scale: Scale) -> Floats:
    """Return where to draw outcomes: at their values if those are even numbers, and else in a row, by name."""
    if scale.plain and np.ptp(values) <= MOST_DOTS * _step(values):
        ax.locator_params(axis="x", integer=bool((values % 1 == 0).all()))
        return values
    names = [scale.describe(value, _step(values)) for value in values]
    every, slanted = len(values) // 20 + 1, max(map(len, names)) * len(names) > 50
    style: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    ax.set_xticks(np.arange(len(values))[::every], names[::every], **style)
    return np.arange(float(len(values)))


def mark_atoms(
    ax: "Axes", distribution: Distribution, scale: Scale, low: float, high: float, color: Any, row: int = 0
) -> None:
    """Draw the point masses as lines, with their shares in the `row`-th line from the top."""
    labelled: list[tuple[float, int]] = []
    for i in np.argsort(-distribution.shares):
        if low <= (atom := float(distribution.atoms[i])) <= high:
            taken = {line for other, line in labelled if abs(atom - other) < 0.15 * (high - low)}
            crowded = min(set(range(len(taken) + 1)) - taken)
            at, top = positions(scale, np.array([atom]))[0], 0.97 - 0.06 * (row + crowded)
            ax.axvline(at, ymax=top, color=color, linewidth=1.2, marker="o", markevery=[1], markersize=4, clip_on=False)
            side, share = 1 if atom < high - 0.1 * (high - low) else -1, f"{distribution.shares[i]:.1%}"
            place: dict[str, Any] = {
                "xycoords": ("data", "axes fraction"),
                "xytext": (5 * side, 0),
                "textcoords": "offset points",
            }
            place["bbox"] = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}  # over a neighbour's line
            align = "left" if side > 0 else "right"
            ax.annotate(share, (at, top), color=color, ha=align, va="center", size="small", **place)
            labelled.append((atom, crowded))


def date_ticks(ax: "Axes") -> None:
    """Label a horizontal axis of dates without overlaps."""
    from matplotlib import dates

    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator(), tz=ax.xaxis.units))  # type: ignore[no-untyped-call]
