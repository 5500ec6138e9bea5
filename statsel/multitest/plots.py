"""Pictures of a multiple test."""

from typing import TYPE_CHECKING

import numpy as np

from statsel.arrays import Bools, Floats
from statsel.multitest.evidence import Evidence
from statsel.report.axes import ACCENT, FAINT, LONGEST_NAME, MAIN, axes_or_new, label
from statsel.report.text import plain, shorten
from statsel.subgaussian.wording import name_of

if TYPE_CHECKING:
    from collections.abc import Iterable

    from matplotlib.axes import Axes

    from statsel.multitest.result import MultipleTestResult

MOST_NAMED = 30  # rows that get a name each
SIMILAR_UNITS = 30  # thresholds further apart than this factor cannot share an axis in the data's units
MOST_POINTS = 4_000  # more are thinned, or drawn as an image


def name_rows(ax: "Axes", labels: "Iterable[object]") -> None:
    """Name the rows 0, 1, ... of a picture, from the top down."""
    names = [shorten(plain(name_of(each)), LONGEST_NAME) for each in labels]
    ax.set_yticks(range(len(names)), names, parse_math=False, fontsize=None if len(names) <= 12 else "x-small")
    ax.set_ylim(len(names) - 0.4, -0.6)


def key_above(ax: "Axes") -> None:
    """Add the legend in a line above the axes, where it hides nothing."""
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, fontsize="small", borderaxespad=0.2, frameon=False)


def plot_tests(result: "MultipleTestResult", ax: "Axes | None") -> "Axes":
    """Draw the estimates against their thresholds, or else the sorted p-values."""
    ax = axes_or_new(ax)
    if result.evidence is not None and result.has_intervals:
        _estimates(result, result.evidence, ax)
    else:
        _pvalues(result, ax)
    key_above(ax)
    return ax


def _decisions(ax: "Axes", x: Floats, y: Floats, reject: Bools) -> None:
    size, image = 22 if len(x) <= 200 else 5, len(x) > MOST_POINTS
    for chosen, colour, marker, name in ((~reject, MAIN, "o", "not rejected"), (reject, ACCENT, "D", "rejected")):
        if chosen.any():
            ax.scatter(x[chosen], y[chosen], size, colour, marker=marker, lw=0, label=name, zorder=3, rasterized=image)


def _estimates(result: "MultipleTestResult", evidence: Evidence, ax: "Axes") -> None:
    tested = evidence.tested
    above, below = (each[tested] for each in result.thresholds())
    effect, reject = (evidence.centre - evidence.null)[tested], result.adjusted[tested] <= result.alpha
    finite = above[np.isfinite(above)]
    what = result.subject.effect + (" less its null value" if evidence.null.any() else "")
    if not (len(finite) == len(above) and finite.max() <= SIMILAR_UNITS * finite.min() and len(tested) <= MOST_NAMED):
        effect, what = effect / np.where(effect > 0, above, below), "effect over its threshold"
        above = below = np.ones(len(tested))
    low = np.minimum(-below, effect.min()) if result.alternative == "larger" else -below
    high = np.maximum(above, effect.max()) if result.alternative == "smaller" else above
    band = "within the first step's threshold"
    if len(tested) <= MOST_NAMED:
        rows = np.arange(len(tested), dtype=float)
        ax.barh(rows, high - low, 0.6, low, color=FAINT, label=band)
        ax.use_sticky_edges = False
        ax.axvline(0, color="0.4", lw=0.7)
        _decisions(ax, effect, rows, reject)
        name_rows(ax, result.subject.labels[tested])
        label(ax, what, "")
    else:
        ax.axhspan(low[0], high[0], color=FAINT, lw=0, label=band)
        _decisions(ax, tested + 1.0, effect, reject)
        label(ax, "hypothesis, in the order given", what)


def _pvalues(result: "MultipleTestResult", ax: "Axes") -> None:
    m = result.n_tests
    ranks = np.arange(m) if m <= MOST_POINTS else np.unique(np.geomspace(1, m, MOST_POINTS).astype(int)) - 1
    shown = np.argsort(result.raw)[ranks]
    floor = max(min(result.alpha / m, 1) * 1e-12, 1e-300)
    _decisions(ax, ranks + 1.0, np.maximum(result.raw[shown], floor), result.adjusted[shown] <= result.alpha)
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
