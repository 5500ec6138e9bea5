"""Pictures of a multiple test: forest plots for a few effects, a matrix for many pairs, a volcano for many columns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.multitest import overviews
from statsel.multitest.effects import Effects
from statsel.report.axes import ACCENT, axes_or_new, label
from statsel.report.text import plain, shorten
from statsel.subgaussian import forest
from statsel.subgaussian.wording import name_of, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from statsel.multitest.result import MultipleTestResult

MOST_LISTED_PAIRS, MOST_IN_MATRIX = 10, 300  # pairs of one column in a forest plot, and groups in a matrix
MOST_MATRICES = 3
SIMILAR_UNITS = 10  # errors further apart than this factor cannot share an axis in the data's units
PLAIN_SIZE = (6.4, 3.6)

Style = dict[str, Any]


@dataclass(frozen=True)
class Picture:
    """A figure of one or more `parts`, each of which draws a panel with that many `rows`."""

    caption: str
    parts: list[Callable[["Axes", Style], None]]
    rows: list[int]
    size: tuple[float, float]

    def draw(self, figure: "Figure | None", style: Style | None = None) -> "Axes":
        """Draw the panels on `figure`, or on a new one, and return the first."""
        axes = forest.panels(self.rows, figure, self.size)
        for ax, part in zip(axes, self.parts, strict=True):
            part(ax, style or {})
        forest.key_above(axes[0], axes)
        return axes[0]


def plot_tests(result: "MultipleTestResult", ax: "Axes | None", style: Style) -> "Axes":
    """Draw the first of the result's pictures on a new figure, or all that fits into one panel on `ax`."""
    if ax is None:
        return pictures(result)[0].draw(None, style)
    pictures(result, one_panel=True)[0].parts[0](axes_or_new(ax), style)
    forest.key_above(ax, [ax])
    return ax


def pictures(result: "MultipleTestResult", *, one_panel: bool = False) -> list[Picture]:
    """Return the pictures that suit the number and the kind of the hypotheses."""
    by_rank = Picture("The p-values in ascending order.", [partial(overviews.pvalues, result)], [1], PLAIN_SIZE)
    if result.evidence is None:
        return [by_rank]
    effects = Effects(result, result.evidence)
    tested, k = effects.evidence.tested, len(effects.matrix.levels)
    columns = np.unique(effects.layout.column[tested]).tolist()
    few = len(columns) <= (1 if one_panel else forest.MOST_PANELS)
    if effects.evidence.root is not None:
        if not few or effects.layout.means is None:
            return [by_rank]
        parts = [partial(_group_means, effects, column) for column in columns]
        return [Picture("The mean of each group.", list(parts), [k] * len(parts), forest.size_of([k] * len(parts)))]
    if result.subject.kind == "pairs" and k * (k - 1) // 2 > MOST_LISTED_PAIRS and k <= MOST_IN_MATRIX and few:
        return [_matrix(effects, column, len(columns)) for column in columns[:MOST_MATRICES]]
    if len(tested) > forest.MOST_NAMED and not (few and result.subject.kind == "control"):
        caption = "Each effect against the strength of its evidence. The table lists every rejection."
        return [Picture(caption, [partial(overviews.volcano, effects)], [1], PLAIN_SIZE)]
    split = few and result.subject.kind != "basis" and not (effects.ratio and len(columns) == len(tested))
    panels = [tested[effects.layout.column[tested] == column] for column in columns] if split else [tested]
    rows = [len(panel) for panel in panels]
    caption = f"The {result.subject.effect}"
    caption += (
        f", with {percent(1 - result.alpha)} intervals{' that hold together' * (len(tested) > 1)}."
        if result.has_intervals
        else "."
    )
    if result.has_intervals and (result.step > 1).any():
        caption += " The tests are a little sharper than the intervals, and reject some that touch the line."
    return [Picture(caption, [partial(_forest, effects, panel) for panel in panels], rows, forest.size_of(rows))]


def _matrix(effects: Effects, column: int, columns: int) -> Picture:
    k = len(effects.matrix.levels)
    how = "over" if effects.ratio else "less"
    caption = f"The {effects.quantity(column)} in each row's group {how} that in each column's."
    caption += " Clear differences are coloured."
    caption += f" Only the first {MOST_MATRICES} columns are drawn." * (columns > MOST_MATRICES)
    return Picture(caption, [partial(overviews.pair_matrix, effects, column)], [1], (6.4, min(1.9 + 0.3 * k, 5.6)))


def _forest(effects: Effects, positions: Ints, ax: "Axes", style: Style) -> None:
    """Draw the effects at `positions`, from the greatest down."""
    values, null, what = _on_one_axis(effects, positions)
    order = (
        np.arange(len(positions)) if effects.result.subject.kind == "basis" else np.argsort(-values[0], kind="stable")
    )
    positions, values = positions[order], values[:, order]
    limits, reject = forest.span(values[0], values[1], values[2], [null]), effects.reject[positions]
    ax.axvline(null, color="0.4", lw=0.7)
    hollow = {"markerfacecolor": "white"}
    if "label" in style or "color" in style:
        forest.draw_rows(ax, values, reject, limits, style)
        forest.draw_rows(ax, values, ~reject, limits, hollow | style | ({"label": None} if reject.any() else {}))
    else:
        forest.draw_rows(ax, values, reject, limits, {"color": ACCENT, "label": "rejected"} | style)
        forest.draw_rows(ax, values, ~reject, limits, hollow | {"label": "not rejected"} | style)
    labels = effects.labels(positions)
    if len(np.unique(effects.layout.column[positions])) == 1:
        paired = effects.result.subject.kind in ("pairs", "control")
        labels = [_pair_name(effects, position) for position in positions.tolist()] if paired else labels
    forest.name_rows(ax, labels)
    label(ax, what, "rank of the effect" * (len(labels) > forest.MOST_NAMED))


def _pair_name(effects: Effects, position: int) -> str:
    """Return the label of a comparison, with the two names shortened apart so that both stay readable."""
    assert effects.layout.first is not None and effects.layout.second is not None
    first, second = (
        plain(name_of(effects.matrix.levels[each[position]])) for each in (effects.layout.first, effects.layout.second)
    )
    room = forest.LONGEST_TICK - 3
    second = shorten(second, max(room - len(first), room - room // 2))
    return f"{second} {'/' if effects.ratio else '-'} {shorten(first, room - len(second))}"


def _on_one_axis(effects: Effects, positions: Ints) -> tuple[Floats, float, str]:
    """Return the estimates and the ends of their intervals in three rows, the null value, and the axis's name."""
    values, null = np.array([effects.estimate, *effects.interval])[:, positions], effects.null[positions]
    columns, subject = np.unique(effects.layout.column[positions]).tolist(), effects.result.subject
    named = f"{effects.matrix.names[columns[0]]}: " * (len(columns) == 1 and subject.kind in ("pairs", "control"))
    if effects.ratio:
        return values, 1.0, named + subject.effect
    error = effects.error[positions]
    if len(columns) > 1 and not error.max() <= SIMILAR_UNITS * error.min():
        return (
            (values - null) / error,
            0.0,
            f"{subject.effect}{' less its null value' * bool(null.any())}, in standard errors",
        )
    factor, unit = effects.unit(columns[0]) if len(columns) == 1 else (1.0, "")
    what = subject.effect.replace("in means", "in rates") if factor != 1 else subject.effect
    if np.ptp(null) > 0 or (subject.kind == "means" and any(column in effects.matrix.scales for column in columns)):
        values, null, what = values - null, 0 * null, f"{what} less its null value"
    return factor * values, factor * float(null[0]), named + what + f" ({unit})" * bool(unit)


def _group_means(effects: Effects, column: int, ax: "Axes", style: Style) -> None:
    assert effects.layout.means is not None
    share = effects.is_share(column)
    means = effects.layout.means[column] * (100 if share else 1)
    order = np.argsort(-means, kind="stable")
    values = np.array([means[order], *np.full((2, len(means)), np.nan)])
    key = (
        {"color": ACCENT, "label": "the groups differ"} if effects.reject[column] else {"label": "no clear difference"}
    )
    forest.draw_rows(ax, values, np.ones(len(means), bool), forest.span(*values), key | style)
    forest.name_rows(ax, [name_of(effects.matrix.levels[group]) for group in order.tolist()])
    ax.grid(axis="y", color="0.9")
    label(ax, effects.quantity(column) + " (%)" * share, "")
