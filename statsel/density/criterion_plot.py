"""The plot of the criterion."""

from typing import TYPE_CHECKING

import numpy as np

from statsel.report.axes import axes_or_new, label, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.density.result import SelectionResult


def plot_criterion(result: "SelectionResult", ax: "Axes | None") -> "Axes":
    """Draw each candidate's gap to the winner against its tuning, or against its position if families differ."""
    ax = axes_or_new(ax)
    table = result.candidates
    name = table.columns[1]
    numeric = table[name].dtype.kind in "fi" and bool((table[name] > 0).all())
    x = table[name] if numeric else table.index.to_series()
    for family, rows in table.groupby("family", sort=False):
        order = x[rows.index].sort_values().index
        ax.plot(
            x[order],
            table["diff"][order],
            marker=".",
            linestyle="-" if numeric and x[order].is_unique else "",
            label=family,
        )
    ax.plot(x[result.selected], 0, "o", color="black", fillstyle="none", markersize=9, label="selected")
    if numeric and x.max() > 20 * x.min():
        ax.set_xscale("log")
    if (top := 3 * float(np.quantile(table["diff"], 0.6))) < table["diff"].max() and top > 0:
        ax.set_ylim(-0.05 * top, top)
    label(ax, name if numeric else "candidate", "criterion above the winner's")
    legend(ax)
    return ax
