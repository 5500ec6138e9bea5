"""Ways to draw the statistics of all columns at once under the null hypotheses, by matrix products."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.multitest.group_moments import GroupMoments, statistic

DENSE_GROUPS = 8  # with more groups, the matrix of weights is mostly zeros
BLOCK_ENTRIES = 2**18  # a block's sums stay in cache
FEWEST_IN_BLOCK = 48  # resamples; a matrix product with fewer runs far below full speed
MOST_ENTRIES = 2**23  # in a block, however wide the data
FEWEST_TO_BOOTSTRAP = 4  # resamples of fewer values have a bounded t, so they are drawn as normal instead
SINGLE_PRECISION = 1e-3  # float32 serves if no sum of squares can fall to this share of the column's
FLAT = {4: 1e-5, 8: 1e-12}  # by bytes in a float: the share of a column's variance that is rounding error


class NullResampler(ABC):
    """A way to resample a panel. Each resample fills the places of every group with weighted rows."""

    name: ClassVar[str]

    def __init__(self, group_moments: GroupMoments) -> None:
        self.group_moments = group_moments
        self.n, self.p = group_moments.values.shape
        self.group = np.repeat(np.arange(len(group_moments.sizes)), group_moments.sizes)
        self.starts = np.cumsum(group_moments.sizes) - group_moments.sizes
        self.dtype: type[np.floating[Any]] = np.float32 if _well_conditioned(group_moments) else np.float64
        self.overall: Floats = group_moments.overall_variance.astype(self.dtype)

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Return the statistics of `count` resamples, one in each row."""

    @property
    def block(self) -> int:
        """The number of resamples to draw at a time."""
        k = len(self.group_moments.sizes)
        entries = max(2 * k * self.p, self.n * (k if k <= DENSE_GROUPS else 1))
        return max(BLOCK_ENTRIES // entries, min(FEWEST_IN_BLOCK, MOST_ENTRIES // entries), 1)

    def features(self, values: Floats, powers: int = 2) -> Floats:
        """Return the powers of `values` side by side, and then the marks of presence if some are missing."""
        first = values.astype(self.dtype)
        marks = [] if self.group_moments.present is None else [self.group_moments.present]
        return np.hstack(
            [first, first * first, *([first * first * first] if powers > 2 else []), *marks], dtype=self.dtype
        )

    def sums(self, features: Floats, rows: Ints, weights: Floats | None = None, groups: int | None = None) -> Floats:
        """Return the sums of `features` over the `rows` of each resample, by group, resample and feature.

        `rows` may stop after the first `groups` groups.
        """
        (count, places), k = rows.shape, groups or len(self.starts)
        if k <= DENSE_GROUPS:
            cells = rows + self.n * (self.group[:places] * count + np.arange(count)[:, None])
            dense = np.bincount(cells.ravel(), None if weights is None else weights.ravel(), k * count * self.n)
            product: Floats = dense.astype(self.dtype).reshape(k * count, self.n) @ features
            return product.reshape(k, count, -1)
        from scipy.sparse import csr_array

        entries = np.ones(rows.size, self.dtype) if weights is None else weights.ravel().astype(self.dtype)
        bounds = np.append(self.starts + self.n * np.arange(count)[:, None], rows.size)
        product = csr_array((entries, rows.ravel(), bounds), shape=(count * k, self.n)) @ features
        return product.reshape(count, k, -1).swapaxes(0, 1)

    def moments(self, sums: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the means, the variances and the counts that the sums of `features` give."""
        first, second = sums[..., : self.p], sums[..., self.p : 2 * self.p]
        complete = self.group_moments.present is None
        count = self.group_moments.sizes[:, None, None].astype(self.dtype) if complete else sums[..., -self.p :]
        mean = first / np.maximum(count, 1)
        variance = second - first * mean
        variance /= np.maximum(count - 1, 1)
        return mean, variance, count

    def errors(self, variance: Floats, count: Floats) -> Floats:
        """Return the squared standard errors, by the rules that the observed ones follow. Overwrites `variance`."""
        np.copyto(variance, self.overall, where=variance <= FLAT[variance.itemsize] * self.overall)
        variance /= np.maximum(count, 1)
        if (count < 2).any():
            np.copyto(variance, np.inf, where=count < 2)
        return variance

    def statistics(self, mean: Floats, variance: Floats, count: Floats) -> Floats:
        """Return the statistics, with 0 where a resample leaves too few values to test."""
        with np.errstate(invalid="ignore", divide="ignore"):
            found = statistic(mean, self.errors(variance, count), count)
        np.copyto(found, 0, where=~np.isfinite(found))
        return found

    def shuffles(self, count: int, rng: np.random.Generator) -> Ints:
        """Return random orders of the rows."""
        return rng.permuted(np.broadcast_to(np.arange(self.n), (count, self.n)), axis=1)


def _well_conditioned(group_moments: GroupMoments) -> bool:
    """Whether single precision keeps the variances: no few values hold all of one, and no group's is tiny."""
    overall = group_moments.overall_variance
    if ((group_moments.variance < SINGLE_PRECISION * overall) & (group_moments.count > 1)).any():
        return False
    squares = np.square(group_moments.values)
    total = squares.sum(axis=0)
    return bool((np.where(squares < total / 20, squares, 0).sum(axis=0) > SINGLE_PRECISION * total).all())


class Permutation(NullResampler):
    """Deal the rows out to the groups at random. Exact if the groups have one distribution."""

    name = "permutation"

    def __init__(self, group_moments: GroupMoments) -> None:
        super().__init__(group_moments)
        self.table = self.features(group_moments.values)
        self.total = self.table.sum(axis=0, dtype=float).astype(self.dtype)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return self._of(self.shuffles(count, rng))

    def observed(self) -> Floats:
        """Return the statistics of the rows as they stand, with the rounding that the permutations have."""
        return np.asarray(self._of(np.arange(self.n)[None])[0], float)

    def _of(self, rows: Ints) -> Floats:
        sizes = self.group_moments.sizes
        if len(sizes) > 2 or sizes[0] > 10 * sizes[1]:
            return self.statistics(*self.moments(self.sums(self.table, rows)))
        first = self.sums(self.table, rows[:, : sizes[0]], groups=1)[0]
        sums = np.empty((2, *first.shape), self.dtype)
        sums[0] = first
        np.subtract(self.total, first, out=sums[1])
        return self.statistics(*self.moments(sums))


class Bootstrap(NullResampler):
    """Draw each group's residuals with replacement. It follows skewness and unequal variances."""

    name = "bootstrap"

    def __init__(self, group_moments: GroupMoments) -> None:
        super().__init__(group_moments)
        self.table = self.features(group_moments.residuals)
        self.tiny = np.nonzero((group_moments.count > 1) & (group_moments.count < FEWEST_TO_BOOTSTRAP))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        places = (rng.random((count, self.n)) * self.group_moments.sizes[self.group]).astype(np.intp)
        mean, variance, counts = self.moments(self.sums(self.table, self.starts[self.group] + places))
        groups, columns = self.tiny
        if len(groups):
            n = self.group_moments.count[self.tiny][:, None]
            drawn = _normal_moments(n * self.group_moments.errors[self.tiny][:, None], n, (len(n), count), rng)
            mean[groups, :, columns], variance[groups, :, columns] = drawn
            if self.group_moments.present is not None:
                counts[groups, :, columns] = n
        return self.statistics(mean, variance, counts)


def _normal_moments(
    variance: Floats, n: Floats, shape: tuple[int, ...], rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return draws of the mean and the variance of n centred normal values."""
    df = np.maximum(n - 1, 1)
    return rng.standard_normal(shape) * np.sqrt(variance / np.maximum(n, 1)), rng.chisquare(df, shape) * (variance / df)


class Rotation(NullResampler):
    """Turn each group's residuals in a random direction.

    Every mean and variance then has its distribution for normal data, and the columns keep their correlations.
    """

    name = "rotation"

    def __init__(self, group_moments: GroupMoments) -> None:
        super().__init__(group_moments)
        norm = np.sqrt(group_moments.variance * np.maximum(group_moments.count - 1, 1))
        self.directions = (group_moments.residuals / np.where(norm > 0, norm, 1)[self.group]).astype(self.dtype)
        self.marks = (np.ones((self.n, 1)) if group_moments.present is None else group_moments.present).astype(
            self.dtype
        )
        self.count = (
            group_moments.count[:, None, :1] if group_moments.present is None else group_moments.count[:, None]
        ).astype(self.dtype)
        self.variance = np.where(group_moments.variance > 0, group_moments.variance, group_moments.overall_variance)[
            :, None
        ].astype(self.dtype)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        rows, normal = np.broadcast_to(np.arange(self.n), (count, self.n)), rng.standard_normal((count, self.n))
        along = self.sums(self.directions, rows, normal)
        across = self.sums(self.marks, rows, normal * normal) - along * along
        mean = along * np.sqrt(self.variance / np.maximum(self.count, 1))
        return self.statistics(mean, across * (self.variance / np.maximum(self.count - 1, 1)), self.count)


class Simulation(Rotation):
    """Draw the means and variances of normal data for each column on its own, which ignores their correlations."""

    name = "simulation"

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        shape = (len(self.starts), count, self.p)
        return self.statistics(*_normal_moments(self.variance, self.count, shape, rng), self.count)
