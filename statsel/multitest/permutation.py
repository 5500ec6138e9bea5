"""Welch's statistics under permutation of the rows, and the check that many columns make it safe.

Permutation is exact if the groups have one distribution, and then needs no allowance for skewness. But equal means do
not imply equal spreads, and with skewed data a difference in spread too small to see breaks it. So it is the default
only where the data show, rather than fail to refute, that the spreads are alike and the skewness mild.
"""

import math
from typing import Any

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.multitest.group_moments import GroupMoments, statistic
from statsel.subgaussian.summaries import Summaries

DENSE_GROUPS = 8  # with more groups, the matrix of weights is mostly zeros
BLOCK_ENTRIES = 2**18  # a block's sums stay in cache
FEWEST_IN_BLOCK = 48  # resamples; a matrix product with fewer runs far below full speed
MOST_ENTRIES = 2**23  # in a block, however wide the data
SINGLE_PRECISION = 1e-3  # float32 serves if no sum of squares can fall to this share of the column's
FLAT = {4: 1e-5, 8: 1e-12}  # by bytes in a float: the share of a column's variance that is rounding error

FEWEST_COLUMNS, FEWEST_ROWS, MOST_ROWS = 10, 4, 2_000  # rows in each group, and in all; more gain nothing from it
FEWEST_ARRANGEMENTS = 1_000
MILD_SKEWNESS = 0.8  # the mean size of the series' skewness; that of exponential values is 1.1 or more
EXAMINED_COLUMNS = 250  # evenly spaced; more add little to a test of what the columns have in common
PILOT_PERMUTATIONS = 100
WELL_MEASURED = 0.12  # the largest standard error of a group's mean log variance, relative to the others'
ALIKE = 2.5  # standard errors within which it must lie


class Permutation:
    """Deals the rows out to the groups at random, and finds the statistics of all columns by matrix products."""

    def __init__(self, group_moments: GroupMoments) -> None:
        self.sizes, self.complete = group_moments.sizes, group_moments.present is None
        self.n, self.p = group_moments.values.shape
        self.group = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self.dtype: type[np.floating[Any]] = np.float32 if _well_conditioned(group_moments) else np.float64
        self.overall: Floats = group_moments.overall_variance.astype(self.dtype)
        first: Floats = group_moments.values.astype(self.dtype)
        marks = [] if group_moments.present is None else [group_moments.present]
        self.table = np.hstack([first, first * first, *marks], dtype=self.dtype)
        self.total = self.table.sum(axis=0, dtype=float).astype(self.dtype)

    @property
    def block(self) -> int:
        """The number of permutations to draw at a time."""
        k = len(self.sizes)
        entries = max(2 * k * self.p, self.n * (k if k <= DENSE_GROUPS else 1))
        return max(BLOCK_ENTRIES // entries, min(FEWEST_IN_BLOCK, MOST_ENTRIES // entries), 1)

    def shuffles(self, count: int, rng: np.random.Generator) -> Ints:
        """Return random orders of the rows."""
        return rng.permuted(np.broadcast_to(np.arange(self.n), (count, self.n)), axis=1)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Return the statistics of `count` permutations, one in each row, with 0 where too few values are left."""
        mean, variance, n = self.moments(self.shuffles(count, rng))
        np.copyto(variance, self.overall, where=variance <= FLAT[variance.itemsize] * self.overall)
        variance /= np.maximum(n, 1)
        if (n < 2).any():
            np.copyto(variance, np.inf, where=n < 2)
        with np.errstate(invalid="ignore", divide="ignore"):
            found = statistic(mean, variance, n)
        np.copyto(found, 0, where=~np.isfinite(found))
        return found

    def moments(self, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """Return the means, the variances and the counts, by group, by order of the `rows` and by column."""
        if len(self.sizes) > 2 or self.sizes[0] > 10 * self.sizes[1]:
            sums = self._sums(rows, len(self.sizes))
        else:
            sums = np.empty((2, len(rows), len(self.total)), self.dtype)
            sums[0] = self._sums(rows[:, : self.sizes[0]], 1)[0]
            np.subtract(self.total, sums[0], out=sums[1])
        first, second = sums[..., : self.p], sums[..., self.p : 2 * self.p]
        count = self.sizes[:, None, None].astype(self.dtype) if self.complete else sums[..., -self.p :]
        mean = first / np.maximum(count, 1)
        variance = second - first * mean
        variance /= np.maximum(count - 1, 1)
        return mean, variance, count

    def _sums(self, rows: Ints, k: int) -> Floats:
        """Return the sums of the table over the `rows` of the first `k` groups."""
        count, places = rows.shape
        if k <= DENSE_GROUPS:
            dense = np.zeros((k * count, self.n), self.dtype)
            dense[self.group[:places] * count + np.arange(count)[:, None], rows] = 1
            return np.asarray(dense @ self.table).reshape(k, count, -1)
        from scipy.sparse import csr_array

        bounds = np.append(np.cumsum(self.sizes) - self.sizes + self.n * np.arange(count)[:, None], rows.size)
        members = csr_array((np.ones(rows.size, self.dtype), rows.ravel(), bounds), shape=(count * k, self.n))
        return np.asarray(members @ self.table).reshape(count, k, -1).swapaxes(0, 1)


def _well_conditioned(group_moments: GroupMoments) -> bool:
    """Whether single precision keeps the variances: no few values hold all of one, and no group's is tiny."""
    overall = group_moments.overall_variance
    if ((group_moments.variance < SINGLE_PRECISION * overall) & (group_moments.count > 1)).any():
        return False
    squares = np.square(group_moments.values)
    total = squares.sum(axis=0)
    return bool((np.where(squares < total / 20, squares, 0).sum(axis=0) > SINGLE_PRECISION * total).all())


def mild_and_small(found: Summaries, sizes: Ints) -> bool:
    """Whether the summaries allow permutation: many columns of few rows, mildly skewed, with no proportion."""
    rows, varied = int(sizes.sum()), found.se > 0
    if len(found.n) < FEWEST_COLUMNS * len(sizes) or sizes.min() < FEWEST_ROWS or rows > MOST_ROWS:
        return False
    arrangements = math.lgamma(rows + 1) - sum(math.lgamma(size + 1) for size in sizes.tolist())
    if arrangements < math.log(FEWEST_ARRANGEMENTS) or not varied.any() or found.n_outliers.any():
        return False
    mild = np.average(np.abs(found.skewness * np.sqrt(found.n))[varied], weights=found.n[varied]) < MILD_SKEWNESS
    return bool(mild and not (found.proportion & varied).any())


def spreads_alike(group_moments: GroupMoments, rng: np.random.Generator) -> bool:
    """Whether the columns together measure each group's spread well, and find it like the others'."""
    columns = np.unique(np.linspace(0, len(group_moments.unit) - 1, EXAMINED_COLUMNS).astype(np.intp))
    scheme = Permutation(group_moments.take(columns).centred(np.ones(len(columns), bool)))
    if not (varied := scheme.overall > 0).any():
        return False
    rows = np.vstack([np.arange(scheme.n), scheme.shuffles(PILOT_PERMUTATIONS, rng)])
    variance = scheme.moments(rows)[1][..., varied] + SINGLE_PRECISION * scheme.overall[varied]
    logs = np.log(variance).mean(axis=2, dtype=float)
    logs -= logs.mean(axis=0)
    error = logs[:, 1:].std(axis=1)
    excess, sizes = logs[:, 0] - logs[:, 1:].mean(axis=1), group_moments.sizes
    # Permutation is too bold where a small group is the wider one, so the smaller it is, the less it may exceed.
    allowed = ALIKE * error * np.where(excess > 0, np.minimum(sizes / sizes.mean(), 1), 1)
    return bool(((error < WELL_MEASURED) & (np.abs(excess) < allowed)).all())
