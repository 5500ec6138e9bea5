"""Pictures of a conditional density."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats
from statsel.density.conditional.document import LEVELS, Cut
from statsel.density.univariate.plots import axis_label, date_ticks, positions
from statsel.report.axes import ACCENT, MAIN, axes_or_new, label, legend, line_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.density.conditional.result import ConditionalResult

COLUMNS, ROWS = 200, 240
DOTS = 400
LEAST_DRAWN = 0.005  # the chance of a point mass
ATOM_AREA = 500  # in square points, for the mark of a point mass that is certain
STYLES = (":", "--", "-", "--", ":")


def _across(cut: Cut) -> Floats:
    """Return even values of the moving variable, short of a long tail."""
    first, last = cut.ends if cut.ends[0] < cut.ends[1] else cut.covariate.profile[[0, -1]]
    if not cut.covariate.span:
        return cut.covariate.spaced(2)
    lower, upper = cut.covariate.percentiles[[5, 95]]
    margin = (upper - lower) / 2 or np.inf
    low, high = max(first, lower - margin), min(last, upper + margin)
    return np.linspace(*((low, high) if low < high else (first, last)), COLUMNS)


def _view(cut: Cut, values: Floats, count: int) -> Floats:
    """Return even values of the response that cover nearly all of it at these values of the moving variable."""
    first, lower, upper, last = cut.quantiles(values, np.array([0.003, 0.05, 0.95, 0.997])).T
    margin = (upper.max() - lower.min()) / 2 or 1.0
    low, high = max(first.min(), lower.min() - margin), min(last.max(), upper.max() + margin)
    pad = 0.02 * (high - low or margin)
    return np.linspace(low - pad, high + pad, count)


def _densities(cut: Cut, values: Floats, y: Floats) -> Floats:
    return cut.result.distribution.pdf(cut.points(values), y[:, None])


def _name_axes(cut: Cut, ax: "Axes", holding: str) -> None:
    each, axis = cut.covariate, cut.result.axis
    if each.scale.kind == "date":
        date_ticks(ax)
    label(
        ax,
        axis_label(each.name, each.scale) + (f"   ({holding})" if holding else ""),
        axis_label(axis.name, axis.scale),
    )


def plot_map(result: "ConditionalResult", cut: Cut, ax: "Axes | None", style: dict[str, Any]) -> "Axes":
    """Draw the density, each column against its own peak, under quantile curves and some of the data."""
    if cut.covariate.levels is not None:
        return plot_slices(result, cut, ax, style)
    ax, x = axes_or_new(ax), _across(cut)
    y = _view(cut, x, ROWS)
    heights = _densities(cut, x, y)
    heights /= np.maximum(heights.max(axis=0), 1e-300)
    across, up = positions(cut.covariate.scale, x), positions(result.axis.scale, y)
    ax.pcolormesh(across, up, heights, cmap="Blues", vmin=0, vmax=1.3, shading="nearest", rasterized=True)
    sample = result.problem.sample
    if sample is not None and len(result.covariates) == 1:
        up_dots, across_dots = (column[:: -(-sample.rows // DOTS)].astype(float) for column in sample.columns)
        dots = positions(cut.covariate.scale, across_dots), positions(result.axis.scale, up_dots)
        ax.scatter(*dots, s=4, color="black", alpha=0.35, linewidths=0)
    options: dict[str, Any] = {"color": ACCENT, "linewidth": 1.2} | line_style(style)
    for curve, dashes in zip(cut.quantiles(x).T, STYLES, strict=True):
        ax.plot(across, positions(result.axis.scale, curve), linestyle=dashes)[0].set(**options)
    names = ["median", f"{LEVELS[1]:.0%} and {LEVELS[3]:.0%}", f"{LEVELS[0]:.0%} and {LEVELS[4]:.0%}"]
    atoms, shares = result.distribution.atoms, result.distribution.shares(cut.points(x))[0]
    for atom, share in zip(atoms, shares, strict=True):
        if share.max() >= LEAST_DRAWN and y[0] <= atom <= y[-1]:
            level = positions(result.axis.scale, np.full(len(x), atom))
            ax.scatter(across, level, s=ATOM_AREA * share**2, marker="|", color=MAIN, linewidths=2, zorder=1.5)
            ax.plot(across[:0], level[:0], color=MAIN, linewidth=4)
            names.append(f"exactly {result.axis.scale.describe(atom)}: {share.min():.0%} to {share.max():.0%}")
    legend(ax, names, style.get("label"))
    ax.set(xlim=(across[0], across[-1]), ylim=(up[0], up[-1]))
    _name_axes(cut, ax, cut.holding)
    return ax


def plot_slices(result: "ConditionalResult", cut: Cut, ax: "Axes | None", style: dict[str, Any]) -> "Axes":
    """Draw the density at each of the cut's marks."""
    ax, scale, each = axes_or_new(ax), result.axis.scale, cut.covariate
    if result.discrete:
        y = np.unique(cut.quantiles(cut.marks, np.linspace(0.002, 0.998, 3 * ROWS)))
        heights = result.distribution.pmf(cut.points(cut.marks), y[:, None])
        style = {"marker": "o", "markersize": 4, "linewidth": 0.6} | line_style(style)
    else:
        y = _view(cut, cut.marks, 3 * ROWS)
        heights = _densities(cut, cut.marks, y)
    ax.plot(positions(scale, y), heights, **style)
    ax.set_ylim(bottom=0)
    if scale.kind == "date":
        date_ticks(ax)
    holding = f"   ({cut.holding})" if cut.holding else ""
    label(
        ax,
        axis_label(result.axis.name, scale) + holding,
        "probability" if result.discrete else f"density{scale.density_unit}",
    )
    atoms, massed = result.distribution.atoms, result.distribution.shares(cut.points(cut.marks))[0].sum(axis=0)
    place = f"at {scale.describe(atoms[0])}" if len(atoms) == 1 else "in point masses"
    names = [
        each.describe(mark) + f" (and {share:.0%} {place})" * bool(share >= LEAST_DRAWN)
        for mark, share in zip(cut.marks, massed, strict=True)
    ]
    some = each.levels is not None and len(names) < len(each.landmarks)
    legend(ax, names, style.get("label", each.name) + f" ({len(names)} of {len(each.landmarks)})" * some)
    return ax


def plot_bands(
    results: Mapping[str, "ConditionalResult"], title: str, ax: "Axes | None", style: dict[str, Any]
) -> "Axes":
    """Draw each group's median and quartiles along the first numeric variable, or else across the categories."""
    ax, cuts = axes_or_new(ax), [Cut.of(result) for result in results.values()]
    scales = cuts[0].covariate.scale, cuts[0].result.axis.scale
    for cut in cuts:
        each = cut.covariate
        x = _across(cut) if each.levels is None else cut.marks
        across = positions(each.scale, x) if each.levels is None else [each.describe(mark) for mark in x]
        quartiles = cut.quantiles(x, LEVELS[1:4]).T + (cut.result.axis.scale.origin - scales[1].origin)
        lower, median, upper = (positions(scales[1], row) for row in quartiles)
        (line,) = ax.plot(across, median, marker="" if each.levels is None else "o")
        line.set(**style)
        ax.fill_between(across, lower, upper, color=line.get_color(), alpha=0.18, linewidth=0)
    if cuts[0].covariate.levels is not None:
        for text in ax.get_xticklabels():
            text.set_parse_math(False)
    _name_axes(cuts[0], ax, "median and quartiles" + ("; others as typical of each group" if cuts[0].holding else ""))
    legend(ax, list(results), title)
    return ax
