"""One estimator applied to every series of a matrix."""

import math
from dataclasses import dataclass

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.data.matrix import Matrix
from statsel.errors import StatselError, TooLittleData
from statsel.subgaussian import estimators, radii
from statsel.subgaussian.betting import BettingMargin, lower_reach, rungs_for
from statsel.subgaussian.clusters import by_cluster
from statsel.subgaussian.margins import Margin
from statsel.subgaussian.moments import moments, winsorized
from statsel.subgaussian.reading import refuse_streamed
from statsel.subgaussian.summaries import Summaries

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
        if self.method in ("auto", "betting"):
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

    `mean`, `sd`, `low` and `high` are those of the rows as they came, and `without` is their mean without the
    farthest one. `spread` and `skewness` are those of the `n` independent values, after `n_outliers` are winsorized; a
    constant group has its column's spread. `binary` marks proportions. Files of the first release lack `summaries`.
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
    summaries: Summaries | None = None


def refuse_level(alpha: float, smallest: float, n: int, what: str) -> TooLittleData:
    """Return the error for a level that the largest series, of n values, cannot support."""
    limit = f"The smallest alpha that it supports is {smallest * 1.005:.3g}" if smallest < 1 else "It supports no level"
    return TooLittleData(
        f"alpha={alpha:g} is beyond {what} with {n:,} independent values. {limit}. "
        "Raise alpha, collect more data, or use the default method without sigma."
    )


def guaranteed_method(option: str, method: str | None, sigma: Floats | None, bounds: Floats | None) -> str:
    """Return the estimator or test, which by default is the one that makes use of `sigma` or `bounds`."""
    if method == "betting" and bounds is None:
        raise StatselError(f"{option}='betting' needs the range of the values. Give the model bounds=(low, high).")
    return method or ("betting" if bounds is not None else "catoni" if sigma is not None else "auto")


def estimate_means(
    matrix: Matrix, found: Summaries, estimator: MeanEstimator, known: tuple[Floats | None, Floats | None],
    rng: np.random.Generator, alpha: float,
) -> Estimates:  # fmt: skip
    """Estimate every series. `known` has the model's sigma and bounds; `alpha` is the user's level, for messages."""
    (sigma, bounds), k = known, found.groups
    usable = _usable(found.n, estimator, alpha)
    spread = found.borrowed_se(between=False) * np.sqrt(found.df + 1)
    margin: Margin = found.margin(shared=False)
    centre = np.where(usable, found.centre, np.nan)
    if estimator.method == "auto":
        # Lee and Valiant's estimator with the mean as its pilot and one value's worth of weight taken off.
        # In a column that is mostly one value, the few others are all that it has to tell.
        pull = found.skewness * np.nan_to_num(found.se) * np.sqrt(found.df / (found.df + 1))
        estimate = centre - np.where(found.proportion | found.sparse, 0, pull)
    else:
        units = _independent_values(matrix, estimator, plain_means=sigma is not None or bounds is not None)
        if bounds is not None and estimator.method == "betting":
            estimate, margin = _bet(units, np.repeat(bounds, k, axis=1), estimator, rng)
        else:
            sigma = sigma if bounds is None else (bounds[1] - bounds[0]) / 2
            bound, estimate = spread if sigma is None else np.repeat(sigma, k), np.full(len(usable), np.nan)
            for at, series in units.batches():
                if usable[at[0]]:
                    estimate[at] = _estimate(series, estimator, bound[at], rng)
            margin = _bound(estimator, np.maximum(found.n, 1), bound) if estimator.method in BOUNDED else margin
        centre = centre if estimator.method == "lee_valiant" else estimate
    described = found.mean, found.sd, found.low, found.high, found.without
    return Estimates(
        estimate, centre, margin, found.n, *described, spread, found.skewness, found.n_outliers, found.proportion, found
    )


def _independent_values(matrix: Matrix, estimator: MeanEstimator, *, plain_means: bool) -> Matrix:
    if matrix.reduced is not None:
        raise refuse_streamed(repr(estimator.method))
    if matrix.weighted:
        raise StatselError(f"{estimator.method!r} has no form for sampling weights. Use the default method with them.")
    return by_cluster(matrix.repeated(), plain_means=plain_means)


def _bet(
    units: Matrix, bounds: Floats, estimator: MeanEstimator, rng: np.random.Generator
) -> tuple[Floats, BettingMargin]:
    """Return the ordinary means and their margins. Rows are shuffled, since sorted ones would mislead the gambler."""
    rungs, target = rungs_for(estimator.level, estimator.sides), math.log(estimator.sides / estimator.level)
    mean, reach = np.full(bounds.shape[1], np.nan), np.full((2, bounds.shape[1], len(rungs)), np.nan)
    for at, series in units.batches():
        low, width = bounds[0, at, None], (bounds[1] - bounds[0])[at, None]
        values = np.clip((series[:, rng.permutation(series.shape[1])] - low) / width, 0, 1)
        mean[at] = (low + width * values.mean(axis=1, keepdims=True))[:, 0]
        reach[:, at] = [width * lower_reach(each, target, rungs) for each in (values, 1 - values)]
    return mean, BettingMargin(reach[0], reach[1], rungs)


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


def _estimate(series: Floats, estimator: MeanEstimator, sigma: Floats, rng: np.random.Generator) -> Floats:
    n, (calm, _) = series.shape[1], winsorized(series, moments(series))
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
