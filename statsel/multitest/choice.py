"""Which way to resample: the sharpest whose assumption the data do not refute."""

import math
from statistics import NormalDist

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.multitest.group_moments import GroupMoments, imbalance, statistic, totals
from statsel.multitest.resampling import Bootstrap, NullResampler, Permutation, Rotation, Simulation

EXAMINED_COLUMNS = 250  # evenly spaced; more add little to a test of what the columns have in common
PILOT_PERMUTATIONS = 100
EVIDENT_EFFECT = 3.0  # a column with a larger statistic has its group means removed before the groups are compared
FEWEST_ARRANGEMENTS = 100  # with fewer ways to deal out the rows, a permutation test can hardly reject
FEWEST_TO_ROTATE = (8, 16)  # rows in each group, and in all; fewer make unrelated columns look correlated
FEWEST_FOR_SKEWNESS = 8  # values, as D'Agostino's approximation needs
UNBALANCED, STRONG_SKEWNESS = 1.4, 1.2  # the ratio of group sizes, and the typical column's skewness
FEWEST_FRAGILE = 15  # rows; a smaller skewed group is bootstrapped no better than it is permuted
SMALLEST_VARIANCE = 1e-3  # as a share of the column's
# The level of each check. With few columns the checks are weak and the bootstrap costs little power, so it rises.
CHECK_LEVEL, CHECK_LEVEL_ALONE = 0.015, 0.1
MANY_ROWS, BUNDLES, FEWEST_BUNDLES = 5_000, 2_000, 200  # past many rows, sums of rows are resampled in their place
BUNDLED_GROUP, ALWAYS_BUNDLED = 100, 200_000  # a smaller group is better permuted, unless there are this many rows


def choose_scheme(group_moments: GroupMoments, rng: np.random.Generator) -> NullResampler:
    """Permute groups that look alike; rotate data that look normal; bootstrap the rest."""
    rows = len(group_moments.values)
    if rows > ALWAYS_BUNDLED or (rows > MANY_ROWS and group_moments.sizes.min() >= BUNDLED_GROUP):
        return Bootstrap(_bundled(group_moments, rng))
    if (
        _arrangements(group_moments) >= math.log(FEWEST_ARRANGEMENTS)
        and not _fragile(group_moments)
        and not groups_differ(group_moments, rng)
    ):
        return Permutation(group_moments)
    if skewed(group_moments):
        return Bootstrap(group_moments)
    few = group_moments.sizes.min() < FEWEST_TO_ROTATE[0] or rows < FEWEST_TO_ROTATE[1]
    return Simulation(group_moments) if few else Rotation(group_moments)


def _arrangements(group_moments: GroupMoments) -> float:
    """Return the logarithm of the number of ways to deal the rows out to the groups."""
    return math.lgamma(len(group_moments.values) + 1) - sum(
        math.lgamma(size + 1) for size in group_moments.sizes.tolist()
    )


def _fragile(group_moments: GroupMoments) -> bool:
    """Whether unequal groups are so skewed that a difference in spread too small to see would break permutation.

    Columns with two values are safe, since equal means then make equal distributions.
    """
    if group_moments.sizes.max() < UNBALANCED * group_moments.sizes.min() or group_moments.sizes.min() < FEWEST_FRAGILE:
        return False
    at_ends = (group_moments.values == group_moments.values.min(axis=0)) | (
        group_moments.values == group_moments.values.max(axis=0)
    )
    squares = np.square(group_moments.residuals)
    n, norm = group_moments.count.sum(axis=0), np.maximum(squares.sum(axis=0), 1e-100)
    skewness = (squares * group_moments.residuals).sum(axis=0) * np.sqrt(n) / norm**1.5
    return bool(np.median(np.abs(skewness) * ~at_ends.all(axis=0)) > STRONG_SKEWNESS)


def _bundled(group_moments: GroupMoments, rng: np.random.Generator) -> GroupMoments:
    """Return sums of random sets of residuals. Their mean has the variance and the skewness of the rows' mean."""
    counts = np.minimum(group_moments.sizes, max(BUNDLES // len(group_moments.sizes), FEWEST_BUNDLES))
    ends = np.cumsum(group_moments.sizes)
    order = np.concatenate(
        [end - size + rng.permutation(size) for end, size in zip(ends, group_moments.sizes, strict=True)]
    )
    lengths = np.concatenate(
        [np.diff(np.arange(c + 1) * n // c) for c, n in zip(counts, group_moments.sizes, strict=True)]
    )
    sums = totals(group_moments.residuals[order], lengths) * np.repeat(counts / group_moments.sizes, counts)[:, None]
    if group_moments.present is not None:
        sums[totals(group_moments.present[order], lengths) == 0] = np.nan
    return GroupMoments.of(sums, counts)


def _threshold(columns: int, comparisons: float) -> float:
    """Return the normal quantile for one of `comparisons` tails."""
    return -NormalDist().inv_cdf(max(CHECK_LEVEL, CHECK_LEVEL_ALONE / math.sqrt(columns)) / comparisons)


def skewed(group_moments: GroupMoments) -> bool:
    """Whether the residuals are more skewed than normal data: all one way, each its own way, or in one column."""
    n, varied = np.maximum(group_moments.count, 2), group_moments.variance > 0
    spread = np.sqrt(np.where(varied, group_moments.variance * (n - 1) / n, np.inf))
    standard = group_moments.residuals / np.repeat(spread, group_moments.sizes, axis=0)
    hermite = standard * (standard * standard - 3)
    by_row = hermite.sum(axis=1)  # rows are independent, however the columns are related
    if abs(by_row.sum()) > _threshold(max(int(varied.sum()), 1), 2) * math.sqrt(by_row @ by_row):
        return True
    # Each group's skewness in each column, over its standard deviation for normal data.
    skewness = totals(hermite, group_moments.sizes) / n * np.sqrt((n + 1) * (n + 3) / (6 * np.maximum(n - 2, 1)))
    usable = varied & (n >= FEWEST_FOR_SKEWNESS)
    tiny = skewness[varied & ~usable & (n > 2)]
    if len(tiny) and abs(tiny.sum()) > _threshold(len(tiny), 2) * math.sqrt(len(tiny)):
        return True
    if not (cells := int(usable.sum())):
        return False
    z = _normal_skewness(skewness[usable], n[usable])
    apart = (np.cbrt(z @ z / cells) - 1 + 2 / (9 * cells)) * math.sqrt(4.5 * cells) > _threshold(cells, 1)
    return bool(apart or np.abs(z).max() > _threshold(cells, 2 * cells))


def _normal_skewness(standard: Floats, n: Floats) -> Floats:
    """Return D'Agostino's transform of a standardised skewness, which is standard normal for normal data."""
    kurtosis = 3 * (n * n + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
    w = np.sqrt(2 * (kurtosis - 1)) - 1
    z: Floats = np.arcsinh(standard * np.sqrt((w - 1) / 2)) / np.sqrt(np.log(w) / 2)
    return z


def groups_differ(group_moments: GroupMoments, rng: np.random.Generator) -> bool:
    """Whether the groups differ in spread or in skewness, over the columns as a whole, by more than permutations do."""
    columns = np.unique(np.linspace(0, len(group_moments.unit) - 1, EXAMINED_COLUMNS).astype(np.intp))
    group_moments = group_moments.take(columns)
    evident = np.abs(statistic(group_moments.mean, group_moments.errors, group_moments.count)) > EVIDENT_EFFECT
    values = np.where(evident, group_moments.residuals, group_moments.values)
    scheme = Bootstrap(
        GroupMoments.of(
            values if group_moments.present is None else np.where(group_moments.present, values, np.nan),
            group_moments.sizes,
        )
    )
    varied = scheme.overall > 0
    if not varied.any():
        return False
    table = scheme.features(scheme.group_moments.values, powers=3)
    blocks = [min(scheme.block, PILOT_PERMUTATIONS - done) for done in range(0, PILOT_PERMUTATIONS, scheme.block)]
    observed = _contrasts(scheme, table, np.arange(scheme.n)[None], varied)[:, 0]
    permuted = np.hstack([_contrasts(scheme, table, scheme.shuffles(count, rng), varied) for count in blocks])
    return _stands_out(observed, permuted, len(group_moments.sizes), len(columns))


def _stands_out(observed: Floats, permuted: Floats, groups: int, columns: int) -> bool:
    """Whether the first contrast is high, or any other far off, beside those of the permutations."""
    spread = permuted.std(axis=1) + 1e-6 * np.abs(permuted).max(axis=1) + 1e-30
    z = (np.column_stack([observed, permuted]) - permuted.mean(axis=1, keepdims=True)) / spread[:, None]
    farthest = np.abs(z[1:]).max(axis=0)
    # The contrasts of many small groups are far from normal, so they must beat most permutations as well.
    bar = _threshold(columns, 2) if groups == 2 else max(_threshold(columns, 2 * groups), np.sort(farthest[1:])[-3])
    return bool(z[0, 0] > _threshold(columns, 1) or farthest[0] > bar)


def _contrasts(scheme: NullResampler, table: Floats, rows: Ints, varied: Bools) -> Floats:
    """Return, averaged over the columns, Welch's imbalance and then each group's relative log variance and skewness."""
    sums = scheme.sums(table, rows)
    mean, variance, count = scheme.moments(sums)
    count = np.broadcast_to(count, mean.shape)
    second, third = (sums[..., power * scheme.p : (power + 1) * scheme.p] for power in (1, 2))
    cubes = (third - 3 * mean * second + 2 * count * mean * mean * mean) / np.maximum(count, 1)
    # A floor keeps tied groups, whose variance is zero, from deciding alone.
    variance = variance[..., varied] + SMALLEST_VARIANCE * scheme.overall[varied]
    count, cubes = np.maximum(count[..., varied], 2), cubes[..., varied]
    shapes = (np.log(variance), cubes / variance / np.sqrt(variance))
    averages = [shape.mean(axis=2, dtype=float) for shape in shapes]
    welch = imbalance(variance / count, count).mean(axis=1, dtype=float)
    return np.vstack([welch, *(average - average.mean(axis=0) for average in averages)])
