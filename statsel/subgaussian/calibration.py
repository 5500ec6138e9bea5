"""The calibration behind every default interval and test: Student's, lengthened towards the tail of the data.

A skewed sample that missed its tail has both a low mean and a small standard error, so Student's interval is too short
on that side. Here the standard error grows with the distance, as it does on a logarithmic scale; to first order this is
Cornish and Fisher's correction (Johnson, 1978). Proportions have Clopper and Pearson's (1934) limits. Two means are
compared by recovering their variances from those limits (Zou and Donner, 2008).
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from statsel.arrays import Bools, Floats
from statsel.numerics.roots import bisect
from statsel.subgaussian.margins import Margin, normal_score, student_quantile, student_score

HALVINGS = 15  # of the logarithm of t; with a last interpolation they leave a p-value about seven digits
MOST_SHORTENED = 100.0  # no stretch shortens Student's interval, and the limits of a proportion do so by far less
LARGEST_T = 1e60
LARGEST_GROWTH = 60.0  # the logarithm of the longest stretch; it keeps squares finite
LARGEST_SCORE = 37.0  # the normal tail beyond it underflows
NORMAL_DF = 1e9  # the degrees of freedom of a proportion, whose variance follows from its mean
CORNISH_FISHER = 2 / 3  # the rate at which the error changes, over the skewness of the mean, in a large sample


@dataclass(frozen=True, eq=False)
class Calibrated(Margin):
    """A margin whose reach is a function of Student's t with `df` degrees of freedom.

    `se` is the plain standard error, and `skewness` that of the estimate.
    """

    se: Floats
    df: Floats
    skewness: Floats

    @abstractmethod
    def extent(self, t: Floats, side: Floats) -> Floats:
        """Return how far above (`side` 1) or below (-1) the estimate lies the limit that has the tail of `t` ≥ 0."""

    def reach(self, level: float, sides: int) -> tuple[Floats, Floats]:
        t = student_quantile(level / sides, self.df)
        size, sign = np.abs(t), np.where(t < 0, -1.0, 1.0)
        return sign * self.extent(size, -sign), sign * self.extent(size, sign)

    def statistic(self, distance: Floats, halvings: int = HALVINGS) -> Floats:
        """Return the t at which the limit reaches a mean `distance` below the estimate, or above it if negative."""
        size, side = np.abs(distance), np.where(distance > 0, -1.0, 1.0)
        with np.errstate(all="ignore"):
            plain = np.nan_to_num(np.minimum(size / self.se, LARGEST_T))
        top = np.log1p(np.where(self.extent(plain, side) < size * (1 - 1e-12), MOST_SHORTENED * plain, plain))
        low, high = np.expm1(bisect(lambda log: self.extent(np.expm1(log), side) < size, 0 * top, top, halvings))
        short, long = self.extent(low, side), self.extent(high, side)
        with np.errstate(all="ignore"):
            t: Floats = low + (high - low) * np.clip(np.nan_to_num((size - short) / (long - short)), 0, 1)
        return t

    def pvalue(self, distance: Floats, sides: int) -> Floats:
        from scipy.special import stdtr

        pvalues: Floats = sides * stdtr(self.df, -self.statistic(distance))
        return pvalues


@dataclass(frozen=True, eq=False)
class MeanMargin(Calibrated):
    """The error of one mean.

    `up` and `down` are the rates at which the standard error grows on each side. A proportion has its `share` of
    `trials` effective trials, each worth `step`; other means have no trials. `exact` marks independent trials of equal
    weight, for which the binomial limits stand alone.
    """

    up: Floats
    down: Floats
    trials: Floats
    share: Floats
    step: Floats
    exact: Bools

    def scaled(self, factor: Floats) -> Self:
        """Return the margin of the mean times a positive `factor`."""
        return replace(self, se=self.se * factor, step=self.step * factor)

    def extent(self, t: Floats, side: Floats) -> Floats:
        plain = np.where(self.exact, 0, self.se * t)
        return np.maximum(self.recovered(t, normal_score(t, self.df), side), plain)

    def recovered(self, t: Floats, z: Floats, side: Floats) -> Floats:
        """Return the extent at `t`, whose normal score is `z`. On the short side of a skewed mean it is below t·se."""
        towards, away = np.where(side > 0, self.up, self.down), np.where(side > 0, self.down, self.up)
        rate = np.where(towards > 0, towards, -np.minimum(away, CORNISH_FISHER * np.maximum(-side * self.skewness, 0)))
        growth = np.minimum(rate * z, LARGEST_GROWTH) + 1e-30
        extent: Floats = self.se * t * (np.expm1(growth) / growth)
        if len(at := np.flatnonzero(self.trials)):
            binomial = self.step[at] * _binomial_extent(self.share[at], self.trials[at], t[at], side[at])
            extent[at] = np.where(self.exact[at], binomial, np.maximum(extent[at], binomial))
        return extent


def _binomial_extent(share: Floats, trials: Floats, z: Floats, side: Floats) -> Floats:
    """Return the distance from a proportion to Clopper and Pearson's limit that has the normal tail of `z`."""
    from scipy.special import betaincinv, ndtr

    behind = np.where(side > 0, 1 - share, share)  # the share that falls as the limit moves out
    events = np.maximum(behind * trials, 1e-9)
    limit = betaincinv(events, trials - events + 1, ndtr(-np.minimum(z, LARGEST_SCORE)))
    extent: Floats = np.maximum(behind - np.nan_to_num(limit), 0)
    return extent


@dataclass(frozen=True, eq=False)
class ContrastMargin(Calibrated):
    """The error of the `second` mean less the `first`, which are independent. It is never shorter than Welch's."""

    first: MeanMargin
    second: MeanMargin

    @classmethod
    def of(cls, first: MeanMargin, second: MeanMargin) -> "ContrastMargin":
        """Return the margin with Welch's standard error and degrees of freedom."""
        se = np.hypot(first.se, second.se)
        with np.errstate(all="ignore"):
            a, b = (np.nan_to_num(each.se / se, nan=0.5**0.5) for each in (first, second))
        df = 1 / (a**4 / first.df + b**4 / second.df)
        return cls(se, df, second.skewness * b**3 - first.skewness * a**3, first, second)

    @cached_property
    def _pulls(self) -> list[Floats]:
        """The share of a contrast's score that falls to each mean, and at least what equal variances would give it."""
        pairs = (self.first, self.second), (self.second, self.first)
        with np.errstate(all="ignore"):
            return [np.fmax(one.se / self.se, np.sqrt(other.df / (one.df + other.df))) for one, other in pairs]

    def extent(self, t: Floats, side: Floats) -> Floats:
        z = normal_score(t, self.df)
        one, other = (
            each.recovered(t, z * pull, towards)
            for each, pull, towards in zip((self.first, self.second), self._pulls, (-side, side), strict=True)
        )
        both = np.hypot(one, other)
        with np.errstate(all="ignore"):
            # Given a large t, a variance with few degrees of freedom was probably underestimated, so Welch's df is
            # taken halfway to the shares that the variances then have. Otherwise far tails are too light.
            a, b = np.square(one / both), np.square(other / both)
            a, b = a * (1 + z * z * a / 2 / self.first.df), b * (1 + z * z * b / 2 / self.second.df)
            df = np.square(a + b) / (a * a / self.first.df + b * b / self.second.df)
            longer = np.fmin(np.fmax(student_score(z, df) / t, 1), LARGEST_T)
        extent: Floats = np.maximum(both * longer, np.where(self.first.exact, 0, self.se * t))
        return extent
