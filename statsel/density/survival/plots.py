"""Pictures of censored times."""

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats
from statsel.density.survival.conditional_document import DRAWN_RATIOS, Profiles, Ratio
from statsel.density.survival.follow_up import FollowUp, round_times
from statsel.density.univariate.plots import axis_label
from statsel.errors import present
from statsel.report.axes import FAINT, LONGEST_NAME, MAIN, axes_or_new, label, legend, line_style
from statsel.report.text import plain, shorten, wrap

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.density.survival.curves import CensoredResult
    from statsel.density.survival.result import SurvivalResult

POINTS = 800
ROW_HEIGHT = 0.075  # of a row of numbers at risk, as a share of the curves' height
DASHES = ("-", "--", ":", "-.")

Style = Mapping[str, Any]


def _horizon(follow_up: FollowUp) -> float:
    """Return the last time worth showing, which a few very long times do not set."""
    thin = follow_up.thin - follow_up.start
    return follow_up.last if follow_up.last - follow_up.start < 4 * thin or not thin else follow_up.start + 1.5 * thin


def _times(follow_up: FollowUp, what: str) -> Floats:
    thin = what == "hazard" and follow_up.thin > follow_up.start
    return np.linspace(follow_up.start, follow_up.thin if thin else _horizon(follow_up), POINTS)


def _line(ax: "Axes", times: Floats, heights: Floats, style: Style, **defaults: Any) -> Any:
    """Draw a curve in the user's style, whose options may go by Matplotlib's short names, and return its colour."""
    options = line_style(style, **{"linewidth": 1.8} | defaults)
    return ax.plot(times, heights, **options)[0].get_color()


def _finish(ax: "Axes", result: "CensoredResult", y: str, names: list[str], title: str, style: Style) -> "Axes":
    label(ax, axis_label(result.axis.name, result.axis.scale), y)
    if "label" in style:
        legend(ax)
    elif names:
        legend(ax, names, title or None)
        if len(names) > len(result.causes) > 1:  # rising curves of every height leave no corner free
            present(ax.get_legend()).set(loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _looks(groups: list[str], causes: tuple[Any, ...]) -> list[tuple[str, dict[str, Any]]]:
    """Return the name and look of each group's curve, or of its curve for each cause."""
    if len(causes) < 2:
        return [(name, {"color": f"C{i}" if name else MAIN}) for i, name in enumerate(groups)]
    if groups == [""]:
        return [(str(cause), {"color": f"C{k}"}) for k, cause in enumerate(causes)]
    return [
        (f"{name}: {cause}", {"color": f"C{i}", "linestyle": dashes})
        for i, name in enumerate(groups)
        for cause, dashes in zip(causes, cycle(DASHES), strict=False)
    ]


def plot_survival(results: Mapping[str, "SurvivalResult"], title: str, ax: "Axes | None", style: Style) -> "Axes":
    """Draw each survival function or cumulative incidence over its unsmoothed steps, and the numbers at risk."""
    ax, first, alone = axes_or_new(ax), next(iter(results.values())), list(results) == [""]
    competing, overlaid = len(first.causes) > 1, bool(ax.lines)
    start = min(result.follow_up.start for result in results.values())
    end, curves = max(_horizon(result.follow_up) for result in results.values()), []
    for result in results.values():
        seen = result.follow_up
        times, corners = np.linspace(seen.start, min(end, seen.last), POINTS), np.r_[seen.start, seen.times, seen.last]
        if competing:
            pairs = zip(result._incidences(times, None), seen.incidence_at(corners)[:, 0], strict=True)
            curves += [(times, smooth, corners, steps) for smooth, steps in pairs]
        else:
            curves.append((times, result.lifetime.sf(times), corners, seen.at(corners)[0]))
    names, looks = map(list, zip(*_looks(list(results), first.causes), strict=True))
    colours = [style.get("color", style.get("c", look["color"])) for look in looks]
    if alone and not competing:
        times, *_ = curves[0]
        band = first._limits(None).survival(times, 0.05, together=True)
        ax.fill_between(times, *band, color=colours[0] if style else FAINT, alpha=0.15 if style else 1, linewidth=0)
        names = ["Kaplan–Meier", "estimate"]
    for (_, _, corners, steps), colour in zip(curves, colours, strict=True):
        ax.step(corners, steps, where="post", color=colour if style or len(curves) > 1 else "black", lw=0.7, alpha=0.7)
    for (times, smooth, _, _), look in zip(curves, looks, strict=True):
        _line(ax, times, smooth, style, **look)
    top = min(1.15 * max(max(smooth.max(), steps.max()) for _, smooth, _, steps in curves), 1) if competing else 1.0
    if not overlaid:
        rows = ["dimgray"] if alone and competing else colours[:: len(curves) // len(results)]
        _numbers_at_risk(ax, [result.follow_up for result in results.values()], rows, start, end, top)
    _finish(ax, first, "cumulative incidence" if competing else "probability of surviving", names, title, style)
    if not (alone or competing):  # the corner that falling curves leave free, above the numbers at risk
        high = max(smooth[POINTS // 2] for _, smooth, _, _ in curves) > 0.55
        corner = {"loc": "lower left", "bbox_to_anchor": (0, ax.transLimits.transform((0, 0))[1])}
        present(ax.get_legend()).set(**(corner if high else {"loc": "upper right"}))
    return ax


def _numbers_at_risk(
    ax: "Axes", groups: list[FollowUp], colours: list[Any], start: float, end: float, top: float
) -> None:
    ticks, height, span = round_times(end, start), ROW_HEIGHT * top, end - start
    for row, (seen, colour) in enumerate(zip(groups, colours, strict=True)):
        for tick, count in zip(ticks, seen.at(ticks + 1e-9 * span * (ticks == start) * (start > 0))[2], strict=True):
            ax.text(tick, -height * (row + 1.9), f"{count:,.0f}", color=colour, ha="center", size="small")
    ax.text(ticks[0], -height * 0.9, "at risk", size="small", color="dimgray", ha="center")
    ax.hlines(0, start - 0.06 * span, end + 0.03 * span, color="dimgray", linewidth=0.5)
    ax.set(xticks=ticks, yticks=np.linspace(0, 1, 6) if top == 1 else round_times(top))
    ax.set(xlim=(start - 0.06 * span, end + 0.03 * span), ylim=(-height * (len(groups) + 1.4), 1.03 * top))


def _fit_heights(ax: "Axes", lines: int) -> None:
    """Start at zero. A pole at the start does not set the height of the picture."""
    tops = [np.nanmax(np.asarray(line.get_ydata())[POINTS // 200 :], initial=0) for line in ax.lines]
    ax.set_ylim(0, (1.1 if lines == 1 else 1.25) * float(np.max(tops)) or None)


def plot_curves(
    results: Mapping[str, "SurvivalResult"], what: str, title: str, ax: "Axes | None", style: Style
) -> "Axes":
    """Draw each "hazard" or "density". A hazard on its own has its band."""
    ax, first, alone = axes_or_new(ax), next(iter(results.values())), list(results) == [""]
    names, looks = map(list, zip(*_looks(list(results), first.causes if what == "hazard" else ()), strict=True))
    remaining = iter(looks)
    for result in results.values():
        times = _times(result.follow_up, what)
        if what == "hazard" and len(first.causes) > 1:
            table = present(result.by_cause)
            curves = [np.interp(times, table.knots, rates[0]) for rates in table.rates]
        else:
            curves = [result.lifetime.hazard(times) if what == "hazard" else result.lifetime.pdf(times)]
        colours = [_line(ax, times, heights, style, **next(remaining)) for heights in curves]
    _fit_heights(ax, len(looks))
    if len(looks) == 1 and alone and what == "hazard" and first.counts is not None:
        low, high = first._limits(None).hazard(times, 0.05)
        ax.fill_between(times, np.fmin(low, curves[0]), np.fmax(high, curves[0]), color=colours[0], alpha=0.15, lw=0)
        ax.set_ylim(0, max(ax.get_ylim()[1], min(1.05 * float(np.quantile(high, 0.8)), 2 * ax.get_ylim()[1])))
    return _finish(ax, first, what + first.axis.scale.density_unit, list(filter(None, names)), title, style)


def plot_profiles(profiles: Profiles, what: str, ax: "Axes | None", style: Style) -> "Axes":
    """Draw the "sf" or the "hazard" of a few subjects. With competing risks, incidence takes the place of survival."""
    ax, result = axes_or_new(ax), profiles.result
    times, causes = _times(result.follow_up, what), result.causes if what == "sf" and len(result.causes) > 1 else ()
    laws = profiles.laws.values()
    curves = [law.incidence(times, k) for law in laws for k in range(len(causes))]
    names, looks = map(list, zip(*_looks(list(profiles.laws), causes), strict=True))
    for heights, look in zip(curves or [getattr(law, what)(times) for law in laws], looks, strict=True):
        _line(ax, times, heights, style, **look)
    if what == "sf" and not causes:
        ax.set_ylim(0, 1.03)
    else:
        _fit_heights(ax, len(looks))
    y = "cumulative incidence" if causes else "probability of surviving"
    return _finish(
        ax, result, y if what == "sf" else what + result.axis.scale.density_unit, names, profiles.title, style
    )


def plot_ratios(ratios: list[Ratio], ax: "Axes | None") -> "Axes":
    """Draw a forest plot of the clearest ratios, in order of size."""
    from matplotlib.ticker import LogLocator, NullFormatter

    ax, shown = axes_or_new(ax), sorted(ratios[:DRAWN_RATIOS], key=lambda ratio: (ratio.cause, ratio.values[0]))
    estimate, low, high = np.reshape([ratio.values for ratio in shown], (-1, 3)).T
    ax.axvline(1, color="dimgray", linewidth=0.6)
    ax.hlines(range(len(shown)), low, high, color=MAIN)
    ax.plot(estimate, range(len(shown)), "o", color=MAIN, markersize=4)
    labels = (plain(", ".join(filter(None, (ratio.cause, ratio.label)))) for ratio in shown)
    names = ["\n".join(wrap(shorten(text, 2 * LONGEST_NAME - 10), LONGEST_NAME)) for text in labels]
    ax.set_yticks(range(len(shown)), names, parse_math=False)
    ax.set(xscale="log", ylim=(-0.6, len(shown) - 0.4))
    decades = np.ptp(np.log10(ax.get_xlim()))
    if decades < 0.5:
        ax.set_xscale("linear")
    else:
        ax.xaxis.set_major_locator(
            LogLocator(subs=(1, 1.5, 2, 3, 5, 7) if decades < 1.5 else (1, 3) if decades < 4 else (1,))
        )
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(NullFormatter())
    label(ax, "hazard ratio", "")
    return ax
