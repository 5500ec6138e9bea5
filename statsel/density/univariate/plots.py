"""The plot of one variable's density."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats
from statsel.data.scale import Scale
from statsel.density.common.distribution import Distribution
from statsel.density.univariate.families.partition import between_values, weights_between
from statsel.report.axes import ACCENT, FAINT, MAIN, axes_or_new, label, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.density.univariate.result import DensityResult

POINTS = 600
MARKED_ATOMS = 6


def view(distribution: Distribution) -> tuple[float, float]:
    """Return the stretch worth showing: nearly all the mass, short of far values and endless tails."""
    curve = distribution.curve
    if distribution.period:
        return float(curve.knots[0]), float(curve.knots[-1])
    first, lower, upper, last = curve.ppf(np.array([0.0005, 0.05, 0.95, 0.9995]))
    margin = upper - lower
    low, high = max(first, lower - margin), min(last, upper + margin)
    atoms = distribution.atoms[(distribution.atoms > low - margin) & (distribution.atoms < high + margin)]
    low, high = atoms.min(initial=low), atoms.max(initial=high)
    return float(low - 0.03 * (high - low)), float(high + 0.03 * (high - low))


def outline(distribution: Distribution, low: float, high: float) -> tuple[Floats, Floats]:
    """Return a bounded number of points that trace the density, its jumps included."""
    curve = distribution.curve
    jumps = np.concatenate([curve.knots[[0, -1]], curve.knots[1:][np.diff(curve.knots) == 0][: 4 * POINTS]])
    sides = np.concatenate([np.nextafter(jumps, -np.inf), jumps, np.nextafter(jumps, np.inf)])
    x = np.unique(np.concatenate([np.linspace(low, high, POINTS), curve.ppf(np.linspace(0, 1, POINTS // 2)), sides]))
    x = x[(x >= low) & (x <= high)]
    return x, distribution.pdf(x)


def positions(scale: Scale, numbers: Floats) -> Any:
    """Return numbers as Matplotlib should place them: dates as dates, and anything else as it is computed."""
    return scale.from_number(numbers) if scale.kind == "date" else numbers


def axis_label(name: str, scale: Scale) -> str:
    """Return the label that goes with `positions`."""
    return (
        name
        + (" (days)" if scale.kind == "duration" else "")
        + (f" − {scale.origin}" if scale.kind == "number" and scale.origin else "")
    )


def backdrop(result: "DensityResult") -> tuple[Floats, Floats]:
    """Return the edges and heights of a plain histogram over the view."""
    binned = result.binned
    low, high = view(result.distribution)
    low, high = max(low, binned.span[0]), min(high, binned.span[1])
    width = (high - low) / np.clip(4 * binned.n_eff ** (1 / 3), 5, 100)
    if binned.lattice:
        width = binned.lattice.unit * np.ceil(width / binned.lattice.unit)
        low = max(float(binned.lattice.between(np.array(low))), binned.span[0])
    edges = between_values(
        np.append(np.arange(low, high - width / 2, width) if high - low > width else low, high), binned
    )
    return edges, weights_between(binned.cells, binned.weight, edges) / np.diff(
        edges
    ) * result.distribution.continuous_share


def plot_density(result: "DensityResult", ax: "Axes | None") -> "Axes":
    """Draw the estimate over a plain histogram, and mark the point masses."""
    ax = axes_or_new(ax)
    scale, distribution = result.axis.scale, result.distribution
    low, high = view(distribution)
    edges, heights = result.backdrop
    ax.fill_between(positions(scale, edges), np.append(heights, heights[-1]), step="post", color=FAINT, linewidth=0)
    x, density = outline(distribution, low, high)
    ax.plot(positions(scale, x), density, color=MAIN)
    _mark_atoms(ax, distribution, scale, low, high)
    ax.set_xlim(*positions(scale, np.array([low, high])))
    typical = float(np.quantile(distribution.pdf(distribution.curve.ppf(np.linspace(0.01, 0.99, 99))), 0.8))
    peak, bar = float(density.max()), float(heights.max())
    ax.set_ylim(0, 1.1 * max(min(peak, 4 * max(bar, typical)), bar))  # a pole is cut off
    if scale.kind == "date":
        date_ticks(ax)
    hidden = float(distribution.cdf(np.array(low)) + 1 - distribution.cdf(np.array(high))) * (not distribution.period)
    beyond = f"   ({hidden:.1%} of the mass lies beyond the plot)" if hidden > 0.0015 else ""
    label(ax, axis_label(result.axis.name, scale) + beyond, f"density{scale.density_unit}")
    return ax


def _mark_atoms(ax: "Axes", distribution: Distribution, scale: Scale, low: float, high: float) -> None:
    """Draw the largest point masses as lines, with their shares wherever there is room."""
    labelled: list[float] = []
    for i in np.argsort(-distribution.shares)[:MARKED_ATOMS]:
        if not low <= (atom := float(distribution.atoms[i])) <= high:
            continue
        at = positions(scale, np.array([atom]))[0]
        ax.axvline(at, ymax=0.92, color=ACCENT, linewidth=1.2)
        if all(abs(atom - other) > 0.08 * (high - low) for other in labelled):
            labelled.append(atom)
            share = f"{distribution.shares[i]:.1%}"
            ax.annotate(share, (at, 0.93), xycoords=("data", "axes fraction"), color=ACCENT, ha="center", size="small")


def plot_densities(results: Mapping[str, "DensityResult"], title: str, ax: "Axes | None") -> "Axes":
    """Draw one line for each group."""
    ax = axes_or_new(ax)
    axis = next(iter(results.values())).axis
    shifts = [float(result.axis.scale.origin - axis.scale.origin) for result in results.values()]
    views = np.array([view(result.distribution) for result in results.values()]) + np.array(shifts)[:, None]
    for result, shift in zip(results.values(), shifts, strict=True):
        x, density = outline(result.distribution, views.min() - shift, views.max() - shift)
        ax.plot(positions(axis.scale, x + shift), density)
    ax.set_ylim(bottom=0)
    if axis.scale.kind == "date":
        date_ticks(ax)
    label(ax, axis_label(axis.name, axis.scale), f"density{axis.scale.density_unit}")
    legend(ax, list(results), title)
    return ax


def date_ticks(ax: "Axes") -> None:
    """Label a horizontal axis of dates without overlaps."""
    from matplotlib import dates

    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator(), tz=ax.xaxis.units))  # type: ignore[no-untyped-call]
