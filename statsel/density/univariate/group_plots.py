"""Several groups' distributions in one plot."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats
from statsel.density.univariate.distribution import UnivariateDistribution
from statsel.density.univariate.plots import (
    MOST_DOTS,
    axis_label,
    date_ticks,
    dots_of,
    mark_atoms,
    outline,
    place_outcomes,
    positions,
    view,
)
from statsel.report.axes import ACCENT, FAINT, LONGEST_NAME, MAIN, axes_or_new, label, legend, line_style
from statsel.report.text import plain, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OVERLAID = 6  # more groups are drawn as ridges
RIDGE = 1.6  # the tallest ridge's height, in rows


def plot_densities(fits: Mapping[str, UnivariateDistribution], title: str, ax: "Axes | None", **style: Any) -> "Axes":
    """Draw one line for each group, with its point masses: overlaid, or as ridges if the groups are many."""
    ax, axis, style = axes_or_new(ax), next(iter(fits.values())).axis, line_style(style)
    scale, distributions = axis.scale, [fit.distribution for fit in fits.values()]
    shifts = np.array([float(fit.axis.scale.origin - scale.origin) for fit in fits.values()])
    views = np.array([view(each) for each in distributions]) + shifts[:, None]
    dots = [dots_of(each, *ends) for each, ends in zip(distributions, views - shifts[:, None], strict=True)]
    values = np.unique(np.concatenate([each[0] for each in dots if each] or [np.empty(0)]))
    if dotted := all(dots) and len(values) <= MOST_DOTS and not shifts.any():
        places, style = place_outcomes(ax, values, scale), {"marker": "o", "markersize": 4, "linewidth": 0.8} | style
        lines = [(places, each.pmf(values)) for each in distributions]
    else:
        traced = [
            outline(each, views.min() - s, views.max() - s) for each, s in zip(distributions, shifts, strict=True)
        ]
        lines = [(positions(scale, x + shift), y) for (x, y), shift in zip(traced, shifts, strict=True)]
    highest = max(float(y.max()) for _, y in lines)
    top = highest if dotted else min(highest, 3 * max(float(np.quantile(y, 0.95)) for _, y in lines)) or highest
    label(ax, axis_label(axis.name, scale), "probability" if dotted else f"density{scale.density_unit}")
    if len(fits) > OVERLAID:
        _ridges(ax, fits, [(x, RIDGE * np.minimum(y / top, 1)) for x, y in lines], (views.min(), views.max()), style)
        label(ax, axis_label(axis.name, scale), title)
    else:
        colors = [ax.plot(*line, **style)[0].get_color() for line in lines]
        legend(ax, list(fits), title)
        marked = [(each, color) for each, color in zip(distributions, colors, strict=True) if each.atoms.size]
        for row, (each, color) in enumerate(marked):
            mark_atoms(ax, each, scale, views.min(), views.max(), color, row)
        ax.set_ylim(0, 1.05 * top / (1 - 0.06 * len(marked)))
    if scale.kind == "date" and not dotted:
        date_ticks(ax)
    return ax


def _ridges(
    ax: "Axes",
    fits: Mapping[str, UnivariateDistribution],
    lines: list[tuple[Any, Floats]],
    ends: tuple[float, float],
    style: dict[str, Any],
) -> None:
    """Draw each group on a row of its own, the first at the top."""
    rows, style = -np.arange(len(fits)), {"color": MAIN, "linewidth": 1, **style}
    for row, (x, y), fit in zip(rows, lines, fits.values(), strict=True):
        ax.fill_between(x, row, row + y, color=FAINT, alpha=0.6, linewidth=0)
        ax.plot(x, row + y, **style)
        for atom, share in zip(fit.distribution.atoms, fit.distribution.shares, strict=True):
            if ends[0] <= atom <= ends[1] and share >= 0.005:
                at = positions(fit.axis.scale, np.array([atom, atom]))
                ax.plot(at, [row, row + 0.7], color=ACCENT, marker="o", markevery=[1], markersize=3)
                ax.annotate(f" {share:.0%}", (at[0], row + 0.7), color=ACCENT, va="center", size="x-small")
    ax.set_yticks(rows, [shorten(plain(name), LONGEST_NAME) for name in fits], parse_math=False)


def height_for(groups: int) -> float:
    """Return the inches that a figure of so many groups needs."""
    return 3.1 if groups <= OVERLAID else 1.5 + 0.2 * groups
