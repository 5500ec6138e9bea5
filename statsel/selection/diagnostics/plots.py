"""The plots of the diagnostics."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.report.axes import ACCENT, MAIN, axes_or_new, label, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.selection.diagnostics.oracle import Oracle

LARGEST_FACTOR = 2.0  # on the optimal penalty; the plot reaches further only to show the jump
HEADROOM = 1.6  # the band may stretch the vertical axis by this much


def plot_penalty(oracle: "Oracle", path: pd.DataFrame, ax: "Axes | None") -> "Axes":
    """Draw the winner's complexity, and on a second axis its risk, against the factor on the optimal penalty."""
    ax = axes_or_new(ax)
    last = np.fmax(LARGEST_FACTOR, 1.2 * oracle.jump)
    shown = path[path.index < last]
    factors, shown = np.append(shown.index, last), pd.concat([shown, shown.iloc[-1:]])
    ax.step(factors, shown["complexity"], where="post", color=MAIN, label="complexity")
    ax.plot([], [], color=ACCENT, label="excess risk (estimated)")
    for factor, style, name in ((oracle.jump, "--", "jump"), (oracle.expected_jump, ":", "minimal penalty")):
        if factor > 0:
            ax.axvline(factor, color="black", linestyle=style, linewidth=1, label=f"{name}, C = {factor:.2f}")
    twin = ax.twinx()
    twin.step(factors, shown["excess_risk"], where="post", color=ACCENT)
    twin.set_ylabel("excess risk")
    twin.set_ylim(0, 1.3 * shown["excess_risk"].max() or 1)
    twin.spines["top"].set_visible(False)
    ax.set(xlim=(0, last), ylim=(0, None))
    label(ax, "factor C on the optimal penalty", "complexity, the mean of A(X, X)")
    legend(ax)
    return ax


def plot_folds(ratios: pd.Series, ax: "Axes | None") -> "Axes":
    """Draw the variance of the differences, as a multiple of leave-one-out's, against V."""
    ax = axes_or_new(ax)
    ax.plot(ratios.index, ratios, "o-", color=MAIN, label="V-fold (estimated)")
    ax.axhline(1, color="black", linestyle=":", linewidth=1, label="leave-one-out")
    ax.set(xscale="log", ylim=(0, None))
    ax.set_xticks(ratios.index, [str(V) for V in ratios.index])
    ax.minorticks_off()
    label(ax, "folds V", "relative variance of differences")
    legend(ax)
    return ax


def add_band(ax: "Axes", x: Any, limits: Floats) -> "Axes":
    """Draw lower and upper limits, in two columns, on the plot of a density."""
    top = ax.get_ylim()[1]
    ax.plot(x, limits, color=MAIN, linestyle=":", linewidth=1)
    ax.set_ylim(0, np.clip(1.04 * limits.max(), top, HEADROOM * top))
    return ax
