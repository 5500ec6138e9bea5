"""Which conditioning variables matter, and values of them at which there are data to quote."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.density.conditional.covariates import Covariate
from statsel.density.conditional.data import ConditionalData, even_rows
from statsel.density.conditional.distribution import ConditionalDistribution
from statsel.density.conditional.mesh import Points

PROBED_ROWS = 300
PROBED_LEVELS = np.linspace(0.05, 0.95, 10)
LEAST_SHARE = 0.02  # trees give about a percent of the dependence to a variable that has none
MOST_NAMED = 5
MOST_CATEGORIES = 8
SURVEYED_ROWS = 5000
NEAR_SHARE, LEAST_NEAR = 0.05, 20  # of the rows count as near a combination of values
CENTRAL_ROWS, CLOSEST = 40, 5  # the combination is that of the closest few around one of the most central rows
LEAST_CATEGORY_ROWS = 3
OTHER_CATEGORY = 3.0  # the distance between two categories, in ranges of a number's central 80%


@dataclass(frozen=True, eq=False)
class Overview:
    """What a summary needs to know of the conditioning variables.

    Attributes
    ----------
    shares
        Each variable's share of the estimate's dependence on all of them; zeros if there is none, NaN if unknown.
    held
        A typical combination of values that has data around it.
    marks
        For each variable, a low, a middle and a high value, or some categories, that occur with the others as held.
    ends
        For each variable, the range over which it so occurs.
    """

    shares: Floats
    held: Floats
    marks: tuple[Floats, ...]
    ends: Floats

    @classmethod
    def without_rows(cls, covariates: Sequence[Covariate]) -> "Overview":
        """Return what can be said from each variable alone."""
        marks = tuple(
            np.unique(each.percentiles[[10, 50, 90]]) if each.levels is None else each.landmarks[:MOST_CATEGORIES]
            for each in covariates
        )
        held, ends = np.array([each.typical for each in covariates]), [each.profile[[0, -1]] for each in covariates]
        return cls(np.full(len(covariates), np.nan), held, marks, np.array(ends))

    @classmethod
    def of(cls, binned: ConditionalData, distribution: ConditionalDistribution) -> "Overview":
        """Survey the rows, by their weights."""
        points, y, weights = binned.everyone()
        rows = even_rows(y, weights, min(len(y), SURVEYED_ROWS))
        points, y = points.take(rows), y[rows]
        alone = cls.without_rows(binned.covariates)
        shares = _shares(distribution, points, distribution.response(np.quantile(y, PROBED_LEVELS, method="lower")))
        named = cls(shares, alone.held, alone.marks, alone.ends).named
        table, covariates = np.array(points.columns), binned.covariates
        held, marks, ends = _combination(table, covariates, named), [], alone.ends
        for j, each in enumerate(covariates):
            others = [k for k in named if k != j]
            near = table[j, _near(_distances(table, covariates, others, held))]
            marks.append(_marks(near, each))
            ends[j] = np.quantile(near, [0.03, 0.97]).clip(*ends[j]) if others else ends[j]
        return cls(shares, held, tuple(marks), ends)

    @property
    def named(self) -> list[int]:
        """The few variables that matter most, in order. If none does, the first stands in."""
        order = np.argsort(-self.shares, kind="stable")[:MOST_NAMED]
        return [int(j) for j in order if not self.shares[j] < LEAST_SHARE] or [int(order[0])]


def _shares(distribution: ConditionalDistribution, points: Points, at: Floats) -> Floats:
    """Return shares of the squared change in the cdf when one variable is swapped between rows.

    These are total sensitivity indices (Jansen, 1999) of the cdf `at` some values, scaled to add to one.
    """
    rng = np.random.default_rng(0)
    own, other = (points.take(rng.permutation(len(points))[:PROBED_ROWS]).columns for _ in range(2))
    before, changes = distribution.cdf(Points(own), at[:, None]), np.zeros(len(own))
    for j, column in enumerate(other):
        changes[j] = np.mean((distribution.cdf(Points([*own[:j], column, *own[j + 1 :]]), at[:, None]) - before) ** 2)
    return changes / changes.sum() if changes.sum() > 1e-12 else 0 * changes


def _distances(table: Floats, covariates: Sequence[Covariate], among: Sequence[int], centre: Floats) -> Floats:
    """Return how far each row lies from `centre`, in whichever of the variables `among` differs most."""
    distances = np.zeros(table.shape[1])
    for j in among:
        each, gaps = covariates[j], np.abs(table[j] - centre[j])
        width = each.percentiles[90] - each.percentiles[10] or each.span or 1.0
        distances = np.maximum(distances, gaps / width if each.levels is None else OTHER_CATEGORY * (gaps > 0))
    return distances


def _near(distances: Floats) -> Bools:
    """Return which rows are among the nearest. Those of another category count only if there are no others."""
    count = min(max(int(NEAR_SHARE * len(distances)), LEAST_NEAR), len(distances))
    near = distances <= np.partition(distances, count - 1)[count - 1]
    alike = near & (distances < OTHER_CATEGORY)
    return np.asarray(alike if alike.any() else near)


def _combination(table: Floats, covariates: Sequence[Covariate], named: Sequence[int]) -> Floats:
    """Return the middle of a few rows that lie close together, near the medians and the commonest categories."""
    typical = np.array([each.typical for each in covariates])
    if len(named) > 1:
        central = _distances(table, covariates, named, typical).argsort(kind="stable")[:CENTRAL_ROWS]
        around = [_distances(table, covariates, named, table[:, row]) for row in central]
        distances = min(around, key=lambda each: np.sort(each)[: 2 * CLOSEST].sum())
        closest: Ints = distances.argsort(kind="stable")[:CLOSEST]
        closest = closest[distances[closest] < OTHER_CATEGORY]
        typical[named] = np.quantile(table[named][:, closest], 0.5, axis=1, method="lower")
    near = table[:, _near(_distances(table, covariates, named, typical))]
    for j in set(range(len(covariates))) - set(named):
        values, counts = np.unique(near[j], return_counts=True)
        middle = counts.cumsum().searchsorted(counts.sum() / 2)
        typical[j] = values[middle if covariates[j].levels is None else counts.argmax()]
    return typical


def _marks(values: Floats, covariate: Covariate) -> Floats:
    """Return the 10%, 50% and 90% points of some values, or else their commonest categories."""
    if covariate.levels is None:
        marks = np.unique(np.quantile(values, [0.1, 0.5, 0.9], method="nearest"))
        return marks if len(marks) > 1 else np.unique(np.quantile(values, [0.005, 0.5, 0.995], method="nearest"))
    codes, counts = np.unique(values, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
    return np.sort(codes[common[counts[common] >= min(LEAST_CATEGORY_ROWS, counts.max())]])
