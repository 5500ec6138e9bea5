"""One picture of many comparisons: a matrix of all the pairs, or a forest against the control."""

from typing import TYPE_CHECKING

import numpy as np

from statsel.comparison.lifetimes import Lifetimes
from statsel.report.axes import ACCENT, FAINT, LONGEST_NAME, MAIN, label
from statsel.report.text import plain, shorten
from statsel.subgaussian.wording import name_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

    from statsel.comparison.result import DistributionTestResult

MOST_NAMED = 40  # rows of a forest


def effect_name(result: "DistributionTestResult") -> str:
    """Return what the picture shows of each comparison."""
    if isinstance(result.subject, Lifetimes):
        return "hazard ratio"
    return f"difference in median {result.subject.name}" + " (days)" * (result.subject.scale.kind != "number")


def plot_overview(result: "DistributionTestResult", canvas: "Canvas") -> None:
    """Draw every comparison's hazard ratio or difference in medians, with the groups in order of it."""
    from matplotlib.colors import CenteredNorm, LogNorm

    subject, ax, ratios = result.subject, canvas.add_subplot(), isinstance(result.subject, Lifetimes)
    estimate, lower, upper = (result.hazard_ratios() if ratios else result.quantile_differences(0.5)).to_numpy().T
    names, shown = [shorten(plain(name_of(level)), LONGEST_NAME) for level in subject.levels], result.reject.to_numpy()
    earlier, later = np.array(result.model.pairs).T
    if result.model.control is not None:
        order = np.argsort(estimate)
        rows, colours = np.arange(len(order)), np.where(shown[order], ACCENT, MAIN).tolist()
        ax.hlines(rows, lower[order], upper[order], colours, linewidth=1)
        ax.scatter(estimate[order], rows, 12, colours)
        ax.axvline(float(ratios), color="dimgray", linewidth=0.6)
        ax.set_xscale("log" if ratios else "linear")
        if named := len(rows) <= MOST_NAMED:
            ax.set_yticks(rows, [names[group] for group in later[order]], size="small", parse_math=False)
        label(ax, effect_name(result), (subject.grouping or "") if named else "rank")
        return
    effects, differ = np.zeros((2, len(names), len(names)))
    effects[later, earlier] = np.log(np.nan_to_num(estimate, nan=1).clip(0.01, 100)) if ratios else estimate
    differ[later, earlier] = shown
    effects, reach = effects - effects.T, np.abs(effects).max() or 1.0
    order = np.argsort(effects.sum(axis=1))
    cells = np.ma.masked_where(differ + differ.T == 0, np.exp(effects) if ratios else effects)[np.ix_(order, order)]
    ax.set_facecolor(FAINT)
    norm = LogNorm(np.exp(-reach), np.exp(reach)) if ratios else CenteredNorm(0, reach)
    bar = canvas.colorbar(ax.imshow(cells, "RdBu_r", norm, aspect="auto", interpolation="nearest"), format="%g")
    if ratios:
        bar.set_ticks([tick for tick in 2.0 ** np.arange(-6, 7) if abs(np.log(tick)) <= reach])
        bar.minorticks_off()
    bar.set_label(shorten(plain(effect_name(result)), 2 * LONGEST_NAME), parse_math=False)
    ordered, size = [names[group] for group in order], min(9, 220 / len(names))
    ax.set_yticks(range(len(names)), ordered, size=size, parse_math=False)
    ax.set_xticks(range(len(names)), ordered, size=size, parse_math=False, rotation=90)
