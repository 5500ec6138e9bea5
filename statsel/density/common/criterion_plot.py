"""The plot of the criterion."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statsel.report.axes import axes_or_new, label
from statsel.selection.diagnostics.oracle import TIE_ERRORS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.density.common.result import SelectionResult

MOST_BARS = 150  # more error bars would hide the points
MOST_POINTS = 3000


def plot_criterion(result: "SelectionResult", ax: "Axes | None") -> "Axes":
    """Draw each candidate's gap to the winner against its tuning, or against its position if families differ."""
    ax = axes_or_new(ax)
    table = result.candidates.assign(near_tie=result.oracle.table["near_tie"])
    name = table.columns[1]
    numeric = table[name].dtype.kind in "fi" and bool(table[name].notna().all())
    table = table.assign(x=table[name] if numeric else table.index)[np.isfinite(table["diff"])]
    best = table.nsmallest(MOST_POINTS, "diff")
    table = best.assign(barred=np.arange(len(best)) < MOST_BARS).sort_index()
    for family, rows in table.groupby("family", sort=False):
        _draw_family(ax, rows.sort_values("x"), family, joined=numeric and rows["x"].is_unique)
    ax.plot([], [], "o", color="grey", markersize=4, label="near-tie (filled)")
    ax.plot(table["x"][result.selected], 0, "o", color="black", fillstyle="none", markersize=10, label="selected")
    ax.axhline(0, color="black", linewidth=0.6)
    if numeric and 0 < 20 * table["x"].min() < table["x"].max():
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
    elif table["x"].dtype.kind == "i":
        ax.locator_params(axis="x", integer=True)
    ties = table[table["near_tie"]]
    top = max(2 * float(np.quantile(table["diff"], 0.5)), 1.5 * ties["diff"].max())
    if 0 < top < table["diff"].max():
        ax.set_ylim(-min(top, max(0.05 * top, 1.1 * (TIE_ERRORS * ties["diff_se"] - ties["diff"]).max())), top)
    label(ax, name if numeric else "candidate", "criterion above the winner's")
    ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=5, borderaxespad=0, columnspacing=1)
    return ax


def _draw_family(ax: "Axes", rows: pd.DataFrame, family: str, *, joined: bool) -> None:
    (line,) = ax.plot(
        rows["x"],
        rows["diff"],
        "o-" if joined else "o",
        markersize=4,
        markerfacecolor="white",
        linewidth=1,
        label=family,
    )
    ties, barred = rows[rows["near_tie"]], rows[rows["barred"]]
    ax.plot(ties["x"], ties["diff"], "o", markersize=4, color=line.get_color())
    radius = TIE_ERRORS * barred["diff_se"]
    ax.vlines(
        barred["x"], barred["diff"] - radius, barred["diff"] + radius, color=line.get_color(), alpha=0.35, linewidth=1
    )
