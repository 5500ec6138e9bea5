"""Pictures of a comparison: the distributions with their regions, and the differences in quantiles."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.comparison.curves import simultaneous_z
from statsel.comparison.known import AgainstKnown
from statsel.comparison.lifetimes import Lifetimes
from statsel.comparison.outlines import outlines, view
from statsel.comparison.sentences import by_interest
from statsel.comparison.values import Values
from statsel.density.univariate.plots import axis_label, date_ticks, positions
from statsel.report.axes import ACCENT, LONGEST_NAME, MAIN, axes_or_new, label, line_style
from statsel.report.text import plain, shorten
from statsel.subgaussian.wording import name_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

    from statsel.comparison.result import DistributionTestResult

SIZE = (6.4, 3.4)
MOST_COMPARISONS = 4
LEVELS = np.arange(1, 20) / 20
COLOURS = ("#555555", MAIN, ACCENT, "#2e8b57", "#8e5fb0", "#c79100", "#1a9fb0", "#b0567e")
MORE, LESS = "#f0b27a", "#a9c8e6"
STRIP = 0.085  # the height of a comparison's row of regions, as a share of that of the curves
Style = Mapping[str, Any]


def shown_comparisons(result: "DistributionTestResult") -> list[int]:
    """Return the positions of the comparisons that are drawn."""
    return sorted(by_interest(result)[:MOST_COMPARISONS])


def _groups(result: "DistributionTestResult") -> list[int]:
    """Return the groups that are drawn, any control first."""
    groups = {group for position in shown_comparisons(result) for group in result.model.pairs[position]}
    return sorted(groups, key=lambda group: (group != result.model.control, group))


def plot_both(result: "DistributionTestResult", canvas: "Canvas | None", style: Style) -> "Axes":
    """Draw both pictures side by side, and return the axes of the first."""
    if canvas is None:
        from matplotlib import pyplot

        canvas = pyplot.figure(figsize=(9.0, 3.8), layout="constrained")
    left, right = canvas.subplots(1, 2, width_ratios=(3, 2))
    plot_quantiles(result, right, {})
    return plot_curves(result, left, style)


def plot_curves(result: "DistributionTestResult", ax: "Axes", style: Style) -> "Axes":
    """Draw the groups' curves, and beneath them a row of regions for each comparison."""
    subject, groups = result.subject, _groups(result)
    names = [name_of(subject.levels[group]) for group in groups]
    if isinstance(subject, AgainstKnown):
        names = [subject.null_name, "data"]
    styles = [line_style(style, color=COLOURS[i], label=name) for i, name in enumerate(names)]
    if isinstance(subject, Lifetimes):
        low, high, top, what = _survival(ax, subject, groups, styles)
    else:
        assert isinstance(subject, Values)
        drawn = result.region_numbers[result.region_numbers["comparison"].isin(shown_comparisons(result))]
        low, high = view(subject, groups, drawn[["lower", "upper"]].to_numpy())
        top, what = _densities(ax, subject, groups, (low, high), styles)
    ax.set_xlim(*positions(subject.scale, np.array([low, high])))
    ax.set_ylim(0, top)
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= top])
    _regions(result, ax, low, high, top)
    if subject.scale.kind == "date":
        date_ticks(ax)
    label(ax, axis_label(subject.name, subject.scale), what)
    _key(ax, styles)
    return ax


def _text(name: Any) -> str:
    return shorten(plain(str(name)), LONGEST_NAME)


def _key(ax: "Axes", styles: list[dict[str, Any]]) -> None:
    """Add a legend above the axes, where it hides nothing."""
    from matplotlib.lines import Line2D

    names = [_text(style["label"]) for style in styles]
    columns = max(int(56 * ax.get_position().width / 0.45) // (max(map(len, names)) + 7), 1)
    handles = [Line2D([], [], **style) for style in styles]
    options = {"fontsize": "small", "frameon": False, "borderaxespad": 0.1, "handlelength": 1.2, "columnspacing": 1}
    box = ax.legend(handles, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, **options)
    for text in box.get_texts():
        text.set_parse_math(False)


def _survival(
    ax: "Axes", subject: Lifetimes, groups: list[int], styles: list[dict[str, Any]]
) -> tuple[float, float, float, str]:
    for group, style in zip(groups, styles, strict=True):
        curve = subject.curves[group]
        kept = np.unique(np.linspace(0, len(curve.cdf) - 1, 2000).astype(np.intp))
        times = np.r_[subject.start, curve.lower[kept], max(subject.last[group], subject.start)]
        ax.plot(times, 1 - np.r_[0, curve.cdf[kept], curve.cdf[-1]], **line_style(style, drawstyle="steps-post"))
    end = max(float(subject.last[groups].max()), subject.start * 1.01) or 1.0
    return subject.start, end + 0.02 * (end - subject.start), 1.02, "probability of surviving"


def _densities(
    ax: "Axes", subject: Values, groups: list[int], span: tuple[float, float], styles: list[dict[str, Any]]
) -> tuple[float, str]:
    """Draw densities, with point masses as labelled stems, or else the shares of single values side by side."""
    found, width = outlines(subject, groups, *span), span[1] - span[0]
    smooth = [each.density for each in found if len(each.x)]
    top = 1.1 * max(each.shares.max(initial=1e-3) for each in found)
    if smooth:  # a pole is cut off
        top = 1.15 * max(min(heights.max(), 4 * np.quantile(heights, 0.97)) or heights.max() for heights in smooth) or 1
    for i, (each, style) in enumerate(zip(found, styles, strict=True)):
        ax.plot(positions(subject.scale, each.x), each.density, **style)
        shown = (each.values >= span[0]) & (each.values <= span[1])
        at = positions(subject.scale, each.values[shown] + (i - (len(found) - 1) / 2) * 0.011 * width)
        heights = each.shares[shown] * (top if smooth else 1)
        ax.vlines(at, 0, heights, style["color"], linewidth=2.2)
        if smooth and len(each.x) and shown.any():
            largest = int(heights.argmax())
            words = f"{each.shares[shown][largest]:.0%} at {subject.scale.describe(each.values[shown][largest])}"
            ax.text(0.99, 0.98 - 0.07 * i, words, color=style["color"], transform=ax.transAxes, **_CORNER)
    return top, f"density{subject.scale.density_unit}" if smooth else "share"


_CORNER: dict[str, Any] = {"ha": "right", "va": "top", "size": "small"}


def _regions(result: "DistributionTestResult", ax: "Axes", low: float, high: float, top: float) -> None:
    """Mark each region in its comparison's row, with its difference in points wherever there is room."""
    table, scale, width = result.region_numbers, result.subject.scale, high - low
    rows = [position for position in shown_comparisons(result) if (table["comparison"] == position).any()]
    named = len(result.sides) > 1
    pitch = STRIP * top * (1 + named)
    for row, position in enumerate(rows):
        base = -(row + 1) * pitch
        labelled: list[float] = []
        if named:
            at = positions(scale, np.array([low + 0.01 * width]))[0]
            ax.text(
                at, base + 0.7 * pitch, _text(result.labels[position]), va="center", size="x-small", parse_math=False
            )
        own = table[(table["comparison"] == position) & (table["upper"] >= low) & (table["lower"] <= high)]
        for region in own.sort_values("difference", key=np.abs, ascending=False).itertuples():
            ends = np.clip([region.lower - 0.004 * width, region.upper + 0.004 * width], low, high)
            span, colour = positions(scale, ends), MORE if region.difference > 0 else LESS
            ax.fill_between(span, base, base + 0.9 * STRIP * top, color=colour, linewidth=0)
            if not named:
                ax.fill_between(span, 0, top, color=colour, alpha=0.25, linewidth=0, zorder=0)
            middle = float(np.clip(ends.mean(), low + 0.05 * width, high - 0.05 * width))
            if all(abs(middle - other) > 0.11 * width for other in labelled):
                labelled.append(middle)
                points = f"{100 * region.difference:+.{2 if abs(region.difference) < 0.001 else 1}f}"
                at = positions(scale, np.array([middle]))[0]
                ax.text(at, base + 0.4 * STRIP * top, points, ha="center", va="center", size="x-small")
    if rows:
        ax.axhline(0, color="dimgray", linewidth=0.5)
        ax.set_ylim(-(len(rows) + 0.1) * pitch, top)


def plot_quantiles(result: "DistributionTestResult", ax: "Axes | None", style: Style) -> "Axes":
    """Draw each comparison's differences in quantiles with their band. An unbounded band runs off the picture."""
    from matplotlib.ticker import PercentFormatter

    ax, subject, shown, groups = axes_or_new(ax), result.subject, shown_comparisons(result), _groups(result)
    z, pairs = simultaneous_z(LEVELS, result.alpha / len(result.sides)), [result.model.pairs[i] for i in shown]
    found = np.array([subject.quantile_differences(pair, LEVELS, z) for pair in pairs])
    found = np.where(np.isnan(found[:, :1]), np.nan, found)
    finite = np.append(found[np.isfinite(found)], 0)
    pad = 0.06 * np.ptp(finite) or 1.0
    limits, styles = (finite.min() - pad, finite.max() + pad), []
    for i, (position, (earlier, later), (estimate, lower, upper)) in enumerate(zip(shown, pairs, found, strict=True)):
        dashes = ("-", "--", ":", "-.")[sum(other == later for _, other in pairs[:i])]
        colour = COLOURS[groups.index(later) + (earlier == later)]
        styles.append(line_style(style, color=colour, linestyle=dashes, label=result.labels[position]))
        band = (np.clip(bound, *limits) for bound in (lower, upper))
        ax.fill_between(LEVELS, *band, color=styles[-1]["color"], alpha=0.22 / len(shown) ** 0.5, linewidth=0)
        ax.plot(LEVELS, estimate, **styles[-1])
    ax.axhline(0, color="dimgray", linewidth=0.6)
    ax.set(xlim=(0, 1), ylim=limits)
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    unit = "" if subject.scale.kind == "number" else " (days)"
    label(
        ax,
        "share who have had the event" if isinstance(subject, Lifetimes) else "quantile",
        f"difference in {subject.name}{unit}",
    )
    _key(ax, styles)
    return ax
