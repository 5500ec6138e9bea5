"""Pictures of more hypotheses than a forest plot can name."""

from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Bools, Floats
from statsel.multitest.effects import Effects
from statsel.multitest.findings import group_sizes
from statsel.report.axes import ACCENT, FAINT, MAIN, label, line_style
from statsel.subgaussian.forest import MOST_NAMED, MOST_POINTS, tick_names
from statsel.subgaussian.wording import rounded

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.multitest.result import MultipleTestResult

MOST_NUMBERED = 12  # groups whose differences are written into the matrix
COMMON_UNITS = 100  # most columns' errors must lie within this factor for their effects to share an axis
FLOOR = 1e-12  # p-values are drawn down to this share of Bonferroni's bound


def _points(ax: "Axes", x: Floats, y: Floats, chosen: Bools, options: dict[str, Any]) -> None:
    if chosen.any():
        plain = {"marker": "o", "markersize": 4.5 if len(x) <= 200 else 2.2, "markeredgewidth": 0, "linestyle": "none"}
        ax.plot(x[chosen], y[chosen], rasterized=len(x) > MOST_POINTS, **line_style(options, **plain))


def volcano(effects: Effects, ax: "Axes", style: dict[str, Any]) -> None:
    """Draw each effect against its p-value, and count the rejections up and down."""
    result, tested = effects.result, effects.evidence.tested
    x, error, what = (effects.estimate - effects.null)[tested], effects.error[tested], result.subject.effect
    if effects.ratio:
        with np.errstate(divide="ignore"):
            x, what = np.log2(x + 1), f"log2 {what}"
    elif np.quantile(error, 0.95) > COMMON_UNITS * np.quantile(error, 0.05):
        x, what = x / error, f"{what}, in standard errors"
    elif effects.null.any():
        what += ", less its null value"
    reject = effects.reject[tested]
    # No axis is spent on a few far estimates that are not rejected, nor on infinite ratios.
    shown = np.abs(x[np.isfinite(x)])
    edge = max(3 * np.quantile(shown, 0.99), np.abs(x[reject & np.isfinite(x)]).max(initial=0)) if len(shown) else 1
    x, y = np.clip(x, -edge, edge), -np.log10(np.maximum(result.raw[tested], FLOOR * result.alpha / len(tested)))
    faint = {"alpha": 0.3, "label": None} if style else {}
    _points(ax, x, y, ~reject, {"color": "0.7", "label": f"{(~reject).sum():,} not rejected"} | style | faint)
    for chosen, colour, name in ((reject & (x < 0), MAIN, "lower"), (reject & (x >= 0), ACCENT, "higher")):
        _points(ax, x, y, chosen, {"color": colour, "label": f"{chosen.sum():,} {name}"} | style)
    if result.subject.kind == "groups":
        first, second = group_sizes(effects)
        what += f" ({second:,} and {first:,} rows)"
    label(ax, what, "−log10 of the p-value")


def pair_matrix(effects: Effects, column: int, ax: "Axes", style: dict[str, Any]) -> None:
    """Draw every pair of groups in a triangle, with the groups in the order of their means."""
    from matplotlib.colors import LinearSegmentedColormap

    layout, k = effects.layout, len(effects.matrix.levels)
    assert layout.first is not None and layout.second is not None
    at = np.flatnonzero(layout.column == column)
    (factor, unit), cells = effects.unit(column), (layout.second[at], layout.first[at])
    difference, effect, error, reject = np.full((4, k, k), np.nan)
    with np.errstate(divide="ignore"):
        for table, values, mirrored in (
            (difference, effects.evidence.estimate[at], np.negative),
            (
                effect,
                effects.estimate[at] * (1 if effects.ratio else factor),
                np.reciprocal if effects.ratio else np.negative,
            ),
            (error, effects.error[at] * factor, np.positive),
            (reject, effects.reject[at].astype(float), np.positive),
        ):
            table[cells], table[cells[::-1]] = values, mirrored(values)
    order = np.argsort(np.nansum(difference, axis=1) if layout.means is None else layout.means[column], kind="stable")
    below = np.tri(k - 1, dtype=bool)
    effect, error, reject = (
        np.where(below, each[order[1:]][:, order[:-1]], np.nan) for each in (effect, error, reject)
    )
    sizes = np.where((reject == 1) & np.isfinite(effect), effect, np.nan)
    colours = LinearSegmentedColormap.from_list("effect", ["#f6dcd3", style.get("color", ACCENT)])
    ax.pcolormesh(np.where(below, 0, np.nan), cmap=LinearSegmentedColormap.from_list("none", [FAINT] * 2), alpha=0.45)
    mesh = ax.pcolormesh(
        sizes, cmap=colours, edgecolors="white" if k <= MOST_NAMED else "none", lw=0.5, rasterized=k > 60
    )
    what = f"{effects.matrix.names[column]}: {effects.result.subject.effect}" + f" ({unit})" * bool(
        unit and not effects.ratio
    )
    if k <= MOST_NUMBERED:
        typical = 0.2 if effects.ratio else float(np.nanmedian(error))
        for row, place in zip(*np.nonzero(~np.isnan(effect)), strict=True):
            weight = "bold" if reject[row, place] else "normal"
            ax.text(
                place + 0.5,
                row + 0.5,
                rounded(effect[row, place], typical),
                ha="center",
                va="center",
                size="small",
                weight=weight,
            )
    elif not np.isnan(sizes).all():
        ax.figure.colorbar(mesh, ax=ax, shrink=0.7)
    if k <= MOST_NAMED:
        names, ticks = tick_names(effects.matrix.levels[group] for group in order.tolist()), np.arange(k - 1) + 0.5
        ax.set_xticks(
            ticks, names[:-1], parse_math=False, rotation=45, ha="right", rotation_mode="anchor", size="small"
        )
        ax.set_yticks(ticks, names[1:], parse_math=False, size="small")
    ax.invert_yaxis()
    label(ax, what, "groups by rank of their means" * (k > MOST_NAMED))


def pvalues(result: "MultipleTestResult", ax: "Axes", style: dict[str, Any]) -> None:
    """Draw the sorted p-values against the threshold of the correction."""
    m = result.n_tests
    ranks = np.arange(m) if m <= MOST_POINTS else np.unique(np.geomspace(1, m, MOST_POINTS).astype(int)) - 1
    shown = np.argsort(result.raw)[ranks]
    floor = max(min(result.alpha / m, 1) * FLOOR, 1e-300)
    x, y, reject = ranks + 1.0, np.maximum(result.raw[shown], floor), result.adjusted[shown] <= result.alpha
    _points(ax, x, y, ~reject, {"color": MAIN, "label": "not rejected"} | style)
    _points(ax, x, y, reject, {"color": ACCENT, "marker": "D", "label": "rejected"} | style)
    if result.method == "fdr_bh":
        line, name = result.alpha * (ranks + 1) / m, "Benjamini–Hochberg threshold"
    elif result.method == "holm":
        line, name = result.alpha / (m - ranks), "Holm's threshold"
    else:
        line, name = np.full(len(ranks), result.alpha / m), "Bonferroni's threshold"
    ax.plot(ranks + 1, line, color="0.4", lw=1, marker="_" if m == 1 else None, label=name)
    ax.set(yscale="log", xscale="log" if m > MOST_NAMED else "linear")
    if m <= MOST_NAMED:
        ax.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)  # type: ignore[call-arg]
    label(
        ax, "rank of the p-value", f"p-value, down to {floor:.0e}" if (result.raw[shown] < floor).any() else "p-value"
    )
