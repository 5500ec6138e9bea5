"""How far an estimate may lie from the mean: the interval at a level, and the p-value of a distance."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.numerics.roots import bisect

# On the side of the tail, t grows by 1 + u/3 + 0.7u², where u is the tilt times the normal quantile. The first term
# is close to Cornish and Fisher's. The second makes up for samples that missed the tail and so understate their
# skewness: it brings lognormal data at n = 30 near 95% (benchmarks/means_and_tests.py intervals).
STRETCH = (1 / 3, 0.7)
HALVINGS = 45


@dataclass(frozen=True, eq=False)
class Margin(ABC):
    """The errors of several estimates. `sides` is 2 for an interval, and 1 for each bound taken alone."""

    @abstractmethod
    def reach(self, level: float, sides: int) -> tuple[Floats, Floats]:
        """Return how far below and how far above its estimate the mean may lie, but for a chance of `level`."""

    @abstractmethod
    def pvalue(self, distance: Floats, sides: int) -> Floats:
        """Return the least level that excludes a mean `distance` below the estimate, or above it if negative."""

    def take(self, positions: Ints) -> Self:
        """Return the margins of the estimates at `positions`."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        taken: dict[str, Any] = {name: v[positions] for name, v in values.items() if isinstance(v, np.ndarray)}
        return replace(
            self, **taken, **{name: v.take(positions) for name, v in values.items() if isinstance(v, Margin)}
        )


def normal_score(t: Floats, df: Floats) -> Floats:
    """Return nearly the normal quantile that has the same tail as Student's `t`, by Wallace's formula."""
    score: Floats = np.copysign(np.sqrt(df * np.log1p(t * t / df)), t) * ((8 * df + 1) / (8 * df + 3))
    return score


def student_score(z: Floats, df: Floats) -> Floats:
    """Return the inverse of `normal_score`."""
    with np.errstate(over="ignore"):
        score: Floats = np.copysign(np.sqrt(df * np.expm1((z * (8 * df + 3) / (8 * df + 1)) ** 2 / df)), z)
    return score


def student_quantile(tail: float, df: Floats) -> Floats:
    """Return the values that Student's t exceeds with probability `tail`."""
    from scipy.special import stdtrit

    distinct, position = np.unique(df, return_inverse=True)
    quantile: Floats = -stdtrit(distinct, tail)[position]
    return quantile


def _stretched(t: Floats, df: Floats, skewness: Floats) -> Floats:
    u = np.maximum(skewness, 0) * np.maximum(normal_score(t, df), 0)
    stretched: Floats = t * (1 + u * (STRETCH[0] + u * STRETCH[1]))
    return stretched


@dataclass(frozen=True, eq=False)
class StudentMargin(Margin):
    """Student's interval, stretched on the side of the longer tail. `skewness` is the skewness of the estimate."""

    se: Floats
    df: Floats
    skewness: Floats

    def reach(self, level: float, sides: int) -> tuple[Floats, Floats]:
        t = student_quantile(level / sides, self.df)
        return self.se * _stretched(t, self.df, -self.skewness), self.se * _stretched(t, self.df, self.skewness)

    def pvalue(self, distance: Floats, sides: int) -> Floats:
        from scipy.special import stdtr

        t, skewness = np.minimum(np.abs(distance) / self.se, 1e100), -np.sign(distance) * self.skewness
        if (stretched := (skewness > 0) & (t > 0)).any():
            t[stretched] = _unstretched(t[stretched], self.df[stretched], skewness[stretched])
        pvalues: Floats = sides * stdtr(self.df, -t)
        return pvalues


def _unstretched(target: Floats, df: Floats, skewness: Floats) -> Floats:
    low = target * (target / _stretched(target, df, skewness))
    return bisect(lambda middle: _stretched(middle, df, skewness) < target, low, target, HALVINGS)[0]


@dataclass(frozen=True, eq=False)
class DifferenceMargin(Margin):
    """The difference of two estimates with symmetric margins, each given half of the level.

    The bound holds whatever their dependence. `share` is the part of a distance that the first must explain.
    """

    first: Margin
    second: Margin
    share: Floats

    @classmethod
    def of(cls, first: Margin, second: Margin, level: float) -> "DifferenceMargin":
        """Return the margin that is the sum of the two at `level`."""
        one, other = first.reach(level / 2, 2)[0], second.reach(level / 2, 2)[0]
        with np.errstate(invalid="ignore"):
            return cls(first, second, np.clip(np.nan_to_num(one / (one + other), nan=0.5), 1e-9, 1 - 1e-9))

    def reach(self, level: float, sides: int) -> tuple[Floats, Floats]:
        one, other = self.first.reach(level / 2, sides)[0], self.second.reach(level / 2, sides)[0]
        radius = np.maximum(one / self.share, other / (1 - self.share))
        return radius, radius

    def pvalue(self, distance: Floats, sides: int) -> Floats:
        one = self.first.pvalue(distance * self.share, sides)
        pvalues: Floats = np.minimum(2 * np.maximum(one, self.second.pvalue(distance * (1 - self.share), sides)), 1)
        return pvalues
