"""Pictures of censored times."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from statsel.arrays import Floats
from statsel.density.survival.follow_up import FollowUp, round_times
from statsel.density.univariate.plots import axis_label
from statsel.report.axes import FAINT, MAIN, axes_or_new, label, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.density.survival.result import SurvivalResult

POINTS = 800
ROW_HEIGHT = 0.075  # of a row of numbers at risk, on the scale of probability
NORMAL_95 = 1.96


def _horizon(follow_up: FollowUp) -> float:
    """Return the last time worth showing, which a few very long times do not set."""
    return follow_up.last if follow_up.last < 4 * follow_up.thin or not follow_up.thin else 1.5 * follow_up.thin


def _steps(follow_up: FollowUp) -> tuple[Floats, Floats, Floats]:
    times = np.r_[0, follow_up.times, follow_up.last]
    survival, error, _ = follow_up.at(times)
    return times, survival, error


def plot_survival(results: Mapping[str, "SurvivalResult"], title: str, ax: "Axes | None") -> "Axes":
    """Draw each survival function over its Kaplan–Meier steps, and the numbers at risk beneath."""
    ax, alone = axes_or_new(ax), len(results) == 1 and not title
    end, axis = max(_horizon(result.follow_up) for result in results.values()), next(iter(results.values())).axis
    ticks, colours = round_times(end), [MAIN] if alone else [f"C{i}" for i in range(len(results))]
    for row, (result, colour) in enumerate(zip(results.values(), colours, strict=True)):
        times, survival, error = _steps(result.follow_up)
        if alone:
            low, high = (np.clip(survival + sign * NORMAL_95 * error, 0, 1) for sign in (-1, 1))
            ax.fill_between(times, low, high, step="post", color=FAINT, linewidth=0)
        ax.step(times, survival, where="post", color="black" if alone else colour, linewidth=0.7, alpha=0.7)
        for tick, count in zip(ticks, result.follow_up.at(ticks)[2], strict=True):
            ax.text(tick, -ROW_HEIGHT * (row + 1.9), f"{count:,.0f}", color=colour, ha="center", size="small")
    for result, colour in zip(results.values(), colours, strict=True):
        times = np.linspace(0, min(end, result.follow_up.last), POINTS)
        ax.plot(times, result.lifetime.sf(times), color=colour, linewidth=1.8)
    ax.text(0, -ROW_HEIGHT * 0.9, "at risk", size="small", color="dimgray", ha="center")
    ax.hlines(0, -0.06 * end, 1.03 * end, color="dimgray", linewidth=0.5)
    ax.set(xlim=(-0.06 * end, 1.03 * end), ylim=(-ROW_HEIGHT * (len(results) + 1.4), 1.03))
    ax.set(xticks=ticks, yticks=np.linspace(0, 1, 6))
    label(ax, axis_label(axis.name, axis.scale), "probability of surviving")
    legend(ax, ["Kaplan–Meier", "estimate"] if alone else list(results), title or None)
    return ax


def plot_curve(result: "SurvivalResult", what: str, ax: "Axes | None") -> "Axes":
    """Draw the "hazard" or the "density". A pole at zero does not set the height of the picture."""
    ax, follow_up = axes_or_new(ax), result.follow_up
    times = np.linspace(0, (what == "hazard" and follow_up.thin) or _horizon(follow_up), POINTS)
    heights = result.lifetime.hazard(times) if what == "hazard" else result.lifetime.pdf(times)
    ax.plot(times, heights, color=MAIN)
    ax.set_ylim(0, 1.1 * float(np.nanmax(heights[POINTS // 200 :], initial=0)) or None)
    label(ax, axis_label(result.axis.name, result.axis.scale), what + result.axis.scale.density_unit)
    return ax
