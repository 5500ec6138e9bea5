"""One estimator applied to every series of a matrix."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.data.matrix import Matrix
from statsel.errors import StatselError, TooLittleData
from statsel.subgaussian import estimators, radii
from statsel.subgaussian.margins import Margin, StudentMargin
from statsel.subgaussian.moments import Moments, mean_without_farthest, moments, winsorized

BOUNDED = ("mom", "lepski", "catoni")
"""The methods that have a finite-sample radius."""


@dataclass(frozen=True)
class MeanEstimator:
    """A method, tuned for `level` with `sides` sides. `exact` chooses the binomial radius of the median of means."""

    method: str
    level: float
    sides: int = 2
    blocks: int | None = None
    exact: bool = True

    def smallest_level(self, n: Ints) -> Floats:
        """Return the smallest level for which the method can be tuned with n values."""
        if self.method == "auto":
            return np.zeros(n.shape)
        if self.method == "catoni":
            level: Floats = self.sides * np.exp(-n / 2) * (1 + 1e-9)
            return level
        if self.method == "lepski":
            return radii.LepskiBound(n, np.ones(n.shape)).smallest_level
        return np.where(n >= (self.blocks or 0), radii.smallest_level(n, given=self.blocks is not None), np.inf)

    def blocks_for(self, n: int) -> int:
        """Return the number of blocks of a median of means of n values."""
        if self.blocks is not None:
            return min(self.blocks, n)
        tuned = self.method == "mom" and self.exact
        return radii.best_blocks(n, self.level, self.sides) if tuned else radii.textbook_blocks(n, self.level)


@dataclass(frozen=True, eq=False)
class Estimates:
    """A value for each series. The `margin` is about the `centre`; both are NaN for a series that was set aside.

    `mean`, `sd`, `low` and `high` are those of the values as they came, and `without` is their mean without the
    farthest one. `spread` and `skewness` are taken after `n_outliers` are winsorized; a constant group has its
    column's spread. `binary` marks the series of a column of zeros and ones.
    """

    estimate: Floats
    centre: Floats
    margin: Margin
    n: Ints
    mean: Floats
    sd: Floats
    low: Floats
    high: Floats
    without: Floats
    spread: Floats
    skewness: Floats
    n_outliers: Ints
    binary: Bools


def refuse_level(alpha: float, smallest: float, n: int, what: str) -> TooLittleData:
    """Return the error for a level that the largest series, of n values, cannot support."""
    limit = f"The smallest alpha that it supports is {smallest * 1.005:.3g}" if smallest < 1 else "It supports no level"
    return TooLittleData(
        f"alpha={alpha:g} is beyond {what} with {n:,} independent values. {limit}. "
        "Raise alpha, collect more data, or use the default method without sigma."
    )


def estimate_means(
    units: Matrix, estimator: MeanEstimator, sigma: Floats | None, rng: np.random.Generator, alpha: float
) -> Estimates:
    """Estimate every series. `sigma` has a bound for each column; `alpha` is the user's level, for messages."""
    n = units.counts.T.ravel()
    usable = _usable(n, estimator, alpha)
    bound = None if sigma is None else np.repeat(sigma, len(units.levels))
    table, n_outliers = np.full((9, len(n)), np.nan), np.zeros(len(n), np.intp)
    mean, sd, low, high, calm_mean, spread, skewness, without, estimate = table
    for at, series in units.batches():
        raw = moments(series)
        calm, n_outliers[at] = winsorized(series, raw)
        root = np.sqrt(series.shape[1] - 1) or np.nan
        table[:7, at] = raw.mean, raw.norm / root, raw.low, raw.high, calm.mean, calm.norm / root, calm.skewness
        without[at] = mean_without_farthest(series, raw)
        if usable[at[0]]:
            estimate[at] = _estimate(series, calm, estimator, spread[at] if bound is None else bound[at], rng)
    binary = _binary(n, mean, sd, low, high, len(units.levels)) & (units.n_clusters is None)
    if len(units.levels) > 1 and (spread == 0).any():
        spread = np.where(spread == 0, _pooled(spread, n, len(units.levels)), spread)
    if estimator.method == "auto":
        estimate = np.where(binary, mean, estimate)
    if estimator.method in BOUNDED:
        centre, margin = estimate, _bound(estimator, np.maximum(n, 1), spread if bound is None else bound)
    else:
        centre = np.where(usable, calm_mean, np.nan)
        margin = StudentMargin(spread / np.sqrt(np.maximum(n, 1)), np.maximum(n - 1.0, 1), skewness)
    return Estimates(estimate, centre, margin, n, mean, sd, low, high, without, spread, skewness, n_outliers, binary)


def _usable(n: Ints, estimator: MeanEstimator, alpha: float) -> Bools:
    most = int(n.max())
    if estimator.blocks is not None and estimator.blocks > most:
        raise StatselError(f"blocks={estimator.blocks} is more than the {most:,} independent values. Pass fewer.")
    if most < 2:
        raise TooLittleData("One value shows nothing of its own error. Pass at least two.")
    smallest = estimator.smallest_level(n)
    if (smallest > estimator.level).all():
        raise refuse_level(alpha, float(smallest.min()) * alpha / estimator.level, most, repr(estimator.method))
    return (smallest <= estimator.level) & (n > 0)


def _estimate(
    series: Floats, calm: Moments, estimator: MeanEstimator, sigma: Floats, rng: np.random.Generator
) -> Floats:
    n = series.shape[1]
    if estimator.method == "auto":
        # Lee and Valiant's estimator with the mean as its pilot and one value's worth of weight taken off.
        return np.asarray(calm.mean - calm.skewness * calm.norm / n)
    if estimator.method == "catoni":
        tuning = radii.catoni_tuning(np.array(n), estimator.level, estimator.sides)
        return estimators.catoni(series, tuning / np.where(sigma > 0, sigma, 1), calm.mean)
    anchor: Floats = np.clip(0, calm.low, calm.high)
    series = series - anchor[:, None]
    if estimator.method == "lepski":
        return anchor + estimators.lepski(series, np.outer(sigma, radii.lepski_radii(n)), rng)
    median = estimators.block_medians(series, np.array([estimator.blocks_for(n)]), rng)[:, 0]
    return anchor + (median if estimator.method == "mom" else estimators.lee_valiant(series, median, estimator.level))


def _bound(estimator: MeanEstimator, n: Ints, sigma: Floats) -> Margin:
    if estimator.method == "catoni":
        return radii.CatoniBound(n, sigma, radii.catoni_tuning(n, estimator.level, estimator.sides))
    if estimator.method == "lepski":
        return radii.LepskiBound(n, sigma)
    sizes, position = np.unique(n, return_inverse=True)
    blocks = np.array([estimator.blocks_for(size) for size in sizes.tolist()])
    return radii.MedianBound(n, sigma, blocks[position], estimator.exact, estimator.blocks is not None)


def _pooled(spread: Floats, n: Ints, groups: int) -> Floats:
    """Return, for each series, the typical spread within the groups of its column. A few tied values may hide it."""
    weight, spread = np.maximum(n - 1, 0).reshape(-1, groups), np.nan_to_num(spread).reshape(-1, groups)
    return np.repeat(np.hypot.reduce(spread * np.sqrt(weight), axis=1) / np.sqrt(weight.sum(axis=1).clip(1)), groups)


def _binary(n: Ints, mean: Floats, sd: Floats, low: Floats, high: Floats, groups: int) -> Bools:
    """Only zeros and ones have, within those bounds, the variance mean·(1 - mean)."""
    bounded: Bools = ((low == 0) | (low == 1)) & ((high == 0) | (high == 1))
    if not bounded.any():
        return bounded
    with np.errstate(all="ignore"):
        two_valued = np.abs(np.nan_to_num(sd) ** 2 * (n - 1) - n * mean * (1 - mean)) <= 1e-12 * n
    return np.repeat(((bounded & two_valued) | (n == 0)).reshape(-1, groups).all(axis=1), groups)
