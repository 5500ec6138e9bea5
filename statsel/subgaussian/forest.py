"""Forest plots: estimates with their intervals, in one panel or in one for each column."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Bools, Floats
from statsel.report.axes import MAIN, line_style
from statsel.report.text import plain, shorten
from statsel.subgaussian.wording import name_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NAMED = 30  # rows that get a name each
MOST_PANELS = 6
LONGEST_TICK = 44  # characters, as in a report
MOST_POINTS = 4_000  # more are thinned, or drawn as an image
WIDTH, PANEL, ROW, KEY = 6.4, 0.62, 0.2, 0.3  # inches: the figure, a panel's axis, each of its rows, and the legend
OVERHANG = 4.0  # an interval is cut off at this many typical widths beyond the estimates


def size_of(rows: Sequence[int]) -> tuple[float, float]:
    """Return the size of a figure whose panels have these numbers of rows."""
    return WIDTH, KEY + sum(PANEL + ROW * min(count, MOST_NAMED // len(rows) + 6) for count in rows)


def panels(rows: Sequence[int], figure: "Figure | None", size: tuple[float, float]) -> list["Axes"]:
    """Return a panel for each number of rows, one above the other, on `figure` or on a new one."""
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=size, layout="constrained")
    return list(figure.subplots(len(rows), squeeze=False, height_ratios=[min(n, MOST_NAMED) + 0.4 for n in rows])[:, 0])


def tick_names(labels: Iterable[object]) -> list[str]:
    """Return labels as short plain text."""
    return [shorten(plain(name_of(each)), LONGEST_TICK) for each in labels]


def key_above(ax: "Axes", panels: Sequence["Axes"]) -> None:
    """Add one legend for the `panels` in a line above `ax`, where it hides nothing."""
    keys = {name: mark for each in panels for mark, name in zip(*each.get_legend_handles_labels(), strict=True)}
    if keys:
        place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.2}
        for text in ax.legend(keys.values(), keys, ncols=3, fontsize="small", frameon=False, **place).get_texts():
            text.set_parse_math(False)


def name_rows(ax: "Axes", labels: Sequence[object]) -> None:
    """Name the rows 0, 1, ... from the top down, if they are few enough."""
    if len(labels) <= MOST_NAMED:
        ax.set_yticks(
            range(len(labels)), tick_names(labels), parse_math=False, fontsize=None if len(labels) <= 12 else "x-small"
        )
    ax.set_ylim(len(labels) - 0.4, -0.6)


def span(estimate: Floats, lower: Floats, upper: Floats, marks: Sequence[float] = ()) -> tuple[float, float]:
    """Return limits that show the estimates, the `marks` and all but the longest intervals."""
    points, ends = np.r_[estimate, marks], np.r_[lower, upper]
    points, ends, reach = points[np.isfinite(points)], ends[np.isfinite(ends)], np.abs(ends - np.tile(estimate, 2))
    if not len(points):
        return 0.0, 1.0
    room = 2 * OVERHANG * np.median(reach[np.isfinite(reach)]) if np.isfinite(reach).any() else np.inf
    shown = np.r_[points, np.clip(ends, points.min() - room, points.max() + room)]
    margin = 0.06 * (np.ptp(shown) or abs(shown[0]) or 1)
    return float(shown.min() - margin), float(shown.max() + margin)


def draw_rows(ax: "Axes", values: Floats, chosen: Bools, limits: tuple[float, float], style: dict[str, Any]) -> None:
    """Draw the `chosen` of the estimates and intervals in the three rows of `values`. An arrow marks one cut off."""
    if not chosen.any():
        return
    few, image, rows = len(chosen) <= MOST_NAMED, len(chosen) > MOST_POINTS, np.flatnonzero(chosen)
    inset = 0.012 * (limits[1] - limits[0])
    estimate, lower, upper = np.clip(values[:, chosen], limits[0] + inset, limits[1] - inset)
    usual = {"color": MAIN, "marker": "o", "markersize": 5 if few else 1.5, "linewidth": 1.5 if few else 0.6}
    options = line_style(style, **usual)
    line = {name: options[name] for name in ("color", "linewidth", "linestyle", "alpha") if name in options}
    ax.hlines(rows, lower, upper, rasterized=image, **line)
    ax.plot(estimate, rows, zorder=3, rasterized=image, **line_style({"linestyle": "none"}, **options))
    for cut, ends, arrow in ((lower > values[1, chosen], lower, "<"), (upper < values[2, chosen], upper, ">")):
        if cut.any() and few:
            ax.plot(ends[cut], rows[cut], arrow, color=options["color"], ms=4)
    ax.set_xlim(limits)
