"""Finite-sample radii of the sub-Gaussian estimators, for n values whose standard deviation is at most σ."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.subgaussian.margins import Margin

MOST_LEPSKI_BLOCKS = 50  # reaches levels of 3e-22; the theory's n/2 would cost n² steps
LEPSKI_UNION = 1 / (1 - 1 / math.e)  # Σ exp(-j) over j ≥ k, as a multiple of exp(-k)


@dataclass(frozen=True, eq=False)
class Bound(Margin):
    """A symmetric margin that a theorem gives. It is infinite below the smallest level that n supports."""

    n: Ints
    sigma: Floats

    @abstractmethod
    def radius(self, level: float, sides: int) -> Floats:
        """Return the radius in units of σ."""

    @abstractmethod
    def tail(self, radius: Floats, sides: int) -> Floats:
        """Return the chance of an error beyond `radius`, in units of σ."""

    @property
    @abstractmethod
    def smallest_level(self) -> Floats:
        """The smallest two-sided level that has a radius."""

    def reach(self, level: float, sides: int) -> tuple[Floats, Floats]:
        with np.errstate(all="ignore"):
            radius = np.where(level >= self._floor(sides), self.sigma * self.radius(level, sides), np.inf)
        return radius, radius

    def pvalue(self, distance: Floats, sides: int) -> Floats:
        with np.errstate(all="ignore"):
            radius = np.where(distance == 0, 0, np.abs(distance) / self.sigma)
            pvalues: Floats = np.clip(self.tail(radius, sides), self._floor(sides), 1)
        return pvalues

    def _floor(self, sides: int) -> Floats:
        return np.minimum(self.smallest_level, 1)


def smallest_level(n: Ints, *, given: bool) -> Floats:
    """Return the level down to which blocks of two values, or of one if they are `given`, stay sub-Gaussian."""
    return np.asarray(np.exp(-n if given else 1 - n / 2))


def median_radius(n: Ints | int, k: Ints | int, level: Floats | float, sides: int) -> Floats:
    """Return the radius of the median of k means, from the exact binomial tail.

    The median errs only if half of the blocks do. Chebyshev's inequality bounds a block's chance of erring either
    way, and Cantelli's of erring one way; the shorter radius is taken.

    >>> round(float(median_radius(100, 11, 0.001, 2)), 2)
    0.94
    """
    from scipy.special import betaincinv

    half, size = (np.asarray(k) + 1) // 2, np.asarray(n) // k
    either, one = (betaincinv(half, k - half + 1, chance) for chance in (level, level / sides))
    radius: Floats = np.sqrt(np.minimum(1 / either, 1 / one - 1) / size)
    return radius


def textbook_blocks(n: int, level: float) -> int:
    """Return ln(1/level) rounded up to an odd number, of at least 3."""
    return min(max(3, math.ceil(-math.log(level)) | 1), n)


@lru_cache(maxsize=1024)
def best_blocks(n: int, level: float, sides: int) -> int:
    """Return the odd number of blocks, at least 3, with the shortest exact radius."""
    candidates = np.arange(3, min(n, 4 * textbook_blocks(n, level)) + 1, 2)
    return int(candidates[median_radius(n, candidates, level, sides).argmin()]) if len(candidates) else n


def _distinct(*columns: Ints) -> tuple[Array, Ints]:
    """Return the distinct combinations of `columns`, and the position of each row among them."""
    found, position = np.unique(np.array(columns), axis=1, return_inverse=True)
    return found, position.ravel()


@dataclass(frozen=True, eq=False)
class MedianBound(Bound):
    """The median of the means of `blocks` blocks. Unless `exact`, the radius is 2eσ/√⌊n/k⌋ down to exp(-k).

    `given` says that the user chose the blocks.
    """

    blocks: Ints
    exact: bool
    given: bool = False

    @property
    def smallest_level(self) -> Floats:
        return smallest_level(self.n, given=self.given)

    def radius(self, level: float, sides: int) -> Floats:
        if self.exact:
            (n, k), position = _distinct(self.n, self.blocks)
            return median_radius(n, k, level, sides)[position]
        radius: Floats = 2 * np.maximum(math.e, level ** (-1 / self.blocks)) / np.sqrt(self.n // self.blocks)
        return radius

    def tail(self, radius: Floats, sides: int) -> Floats:
        from scipy.special import betainc

        odds = (self.n // self.blocks) * radius**2
        if not self.exact:
            return np.where(odds >= 4 * math.e**2, (4 / odds) ** (self.blocks / 2), 1.0)
        half = (self.blocks + 1) // 2
        either, one = (betainc(half, self.blocks - half + 1, np.minimum(1 / x, 1)) for x in (odds, 1 + odds))
        tail: Floats = np.minimum(either, sides * one)
        return tail


@lru_cache(maxsize=1024)
def lepski_radii(n: int) -> Floats:
    """Return the radii of the intervals that Lepski's method intersects: with k blocks, that of level exp(-k)."""
    k = np.arange(1, max(1, min(n // 2, MOST_LEPSKI_BLOCKS)) + 1)
    return median_radius(n, k, np.exp(-k), 2)


@dataclass(frozen=True, eq=False)
class LepskiBound(Bound):
    """If the intervals from k blocks on all hold the mean, the estimate lies in each of them as well."""

    @property
    def smallest_level(self) -> Floats:
        return LEPSKI_UNION * np.exp(-np.minimum(self.n // 2, MOST_LEPSKI_BLOCKS))

    def _lengths(self) -> Floats:
        """Return, for each series and each k, the shortest length among the intervals of k blocks or more."""
        sizes, position = np.unique(self.n, return_inverse=True)
        lengths = np.full((len(sizes), MOST_LEPSKI_BLOCKS), np.inf)
        for row, n in zip(lengths, sizes.tolist(), strict=True):
            radii = lepski_radii(n)
            row[: len(radii)] = 2 * np.minimum.accumulate(radii[::-1])[::-1]
        return lengths[position]

    def radius(self, level: float, sides: int) -> Floats:
        return self._lengths()[:, min(math.ceil(math.log(LEPSKI_UNION / level)), MOST_LEPSKI_BLOCKS) - 1]

    def tail(self, radius: Floats, sides: int) -> Floats:
        tail: Floats = LEPSKI_UNION * np.exp(-(self._lengths() < radius[:, None]).sum(axis=1))
        return tail


def catoni_tuning(n: Ints, level: float, sides: int) -> Floats:
    """Return the aσ that is best at `level`, or 0 if n is too small for it."""
    share = 2 * math.log(sides / level) / n
    tuning: Floats = np.sqrt(np.where(share < 1, share * (1 - share), 0))
    return tuning


@dataclass(frozen=True, eq=False)
class CatoniBound(Bound):
    """Catoni's estimator with aσ fixed at `tuning`."""

    tuning: Floats

    @property
    def smallest_level(self) -> Floats:
        level: Floats = 2 * np.exp(-self.n * (1 - self.tuning**2) / 2)
        return level

    def _floor(self, sides: int) -> Floats:
        return np.minimum(self.smallest_level * sides / 2, 1)

    def radius(self, level: float, sides: int) -> Floats:
        load = self.tuning**2 + 2 * math.log(sides / level) / self.n
        radius: Floats = load / (1 + np.sqrt(np.maximum(1 - load, 0))) / self.tuning
        return radius

    def tail(self, radius: Floats, sides: int) -> Floats:
        reach = np.minimum(self.tuning * radius, 1)
        tail: Floats = sides * np.exp(-self.n * (reach * (2 - reach) - self.tuning**2) / 2)
        return tail
