"""The values that a discrete variable can take."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats
from statsel.recording.axis import Axis
from statsel.recording.recorded import Recorded

FEWEST_EVEN, MOST_UNEVEN = 5, 20  # values: a rounded measurement has as many as the first, a table up to the second
UNSEEN = 0.03  # the share of rows whose value occurs once, which is about the chance of a new value (Good, 1953)
FULL_END = 0.75  # of the mean count, at both ends of set levels; rounding leaves an end a half at most
COMMON = 0.025  # of the rows of a count are 0 or 1
SMALL = 10  # and a quarter of its positive values are no greater
SLACK = 1e-6  # a value this near a whole number is whole


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Possible values, numbered from zero by their *codes*. If `even`, the first step goes on without end."""

    values: Floats
    even: bool

    def code(self, values: Floats) -> Floats:
        """Return each value's code: a whole number for an outcome, and in proportion between and beyond them."""
        return _polyline(values, self.values, np.arange(len(self.values), dtype=float))

    def floor(self, values: Floats) -> Floats:
        """Return the code of the greatest outcome that is not above each value."""
        return np.asarray(np.floor(self.code(values + self._slack(values))))

    def ceil(self, values: Floats) -> Floats:
        """Return the code of the least outcome that is not below each value."""
        return np.asarray(np.ceil(self.code(values - self._slack(values))))

    def _slack(self, values: Floats) -> Floats:
        """Return the rounding error that values may carry. Zero carries none."""
        return np.asarray(np.minimum(1e-7 * np.abs(values), 1e-3 * np.diff(self.values).min()))

    def value(self, codes: Floats) -> Floats:
        """Return the value at each code."""
        return _polyline(codes, np.arange(len(self.values), dtype=float), self.values)

    def widths(self, values: Floats) -> Floats:
        """Return the length, per unit of code, of the step in which each value lies."""
        steps = np.diff(self.values)
        return np.asarray(steps[(self.values.searchsorted(values) - 1).clip(0, len(steps) - 1)])


def _polyline(at: Floats, x: Floats, y: Floats) -> Floats:
    """Interpolate, and go on beyond the ends with their slopes."""
    below, above = np.minimum(np.subtract(at, x[0]), 0), np.maximum(np.subtract(at, x[-1]), 0)
    slopes = np.diff(y)[[0, -1]] / np.diff(x)[[0, -1]]
    return np.asarray(np.interp(at, x, y) + below * slopes[0] + above * slopes[1])


def find_outcomes(recorded: Recorded, axis: Axis, *, fixed: bool) -> Outcomes | None:
    """Return the outcomes of a variable that is declared discrete, looks like a count, or takes only a few values.

    Values that are `fixed`, as by the user's own edges, are not numbered afresh unless they are declared discrete.
    """
    if axis.discrete is False or (axis.discrete is None and (axis.resolution is not None or axis.period)):
        return None
    values, lattice = recorded.values, recorded.lattice
    ends = np.concatenate([values[recorded.single], recorded.right[~recorded.single] + 0.5])
    whole = bool((np.abs(ends - np.rint(ends)) <= SLACK * np.minimum(np.abs(ends), 1)).all())
    stepwise = whole and not axis.resolution and (lattice is None or lattice.unit < 1.5)
    number = axis.scale.kind == "number" and not axis.scale.origin
    count = bool(whole or np.ptp(values) > 1) and number and _is_count(recorded)
    if stepwise and count:
        return Outcomes(np.array([0.0, 1.0]), True)
    if recorded.single.all() and not (axis.resolution or fixed) and _is_table(recorded, count=count):
        return Outcomes(values, False)
    if not axis.discrete:
        return None
    if stepwise:
        return Outcomes(np.array([0.0, 1.0]), True)
    if lattice and (axis.resolution or not recorded.single.all() or _is_even(recorded)):
        return Outcomes(lattice.at(lattice.index(values[:1]) + np.arange(2)), True)
    return Outcomes(values, False)


def _is_count(recorded: Recorded) -> bool:
    values, counts = recorded.values, recorded.counts
    low = counts[values < 1.5].sum()
    positive = counts[values > 0.5]
    small = positive[: (values[values > 0.5] < SMALL + 0.5).sum()].sum() >= positive.sum() / 4
    tied = counts.sum() >= 2 * len(values)
    return bool(values[0] > -0.5 and len(values) > 2 and tied and small and low >= max(COMMON * counts.sum(), 2))


def _is_table(recorded: Recorded, *, count: bool) -> bool:
    """Whether the values are few, and uneven or set levels. A `count` may have had a few rows filled in with a mean."""
    counts, rows = recorded.counts, recorded.counts.sum()
    if len(counts) < FEWEST_EVEN:
        return bool(rows >= 2 * len(counts) or len(counts) < 3)
    scores = count and counts[recorded.values % 1 != 0].sum() <= UNSEEN * rows
    levels = min(counts[0], counts[-1]) >= max(FULL_END * counts.mean(), 10)
    return has_few_values(recorded) and bool(scores or levels or not _is_even(recorded))


def has_few_values(recorded: Recorded, most: int = MOST_UNEVEN) -> bool:
    """Whether the values are few enough to tabulate, and a new row would seldom bring a new one."""
    counts = recorded.counts
    return bool(len(counts) <= most and (counts == 1).sum() <= UNSEEN * counts.sum())


def _is_even(recorded: Recorded) -> bool:
    """Whether most of the common values are the same step apart."""
    gaps = np.diff(recorded.values[recorded.counts >= 0.2 * recorded.capped.max()])
    return bool(len(gaps) and np.mean(np.abs(gaps / np.quantile(gaps, 0.5, method="lower") - 1) < 0.1) >= 0.6)
