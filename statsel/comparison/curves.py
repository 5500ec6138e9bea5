"""A group's distribution function, and the intervals for quantiles and differences that follow from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from statsel.arrays import Bools, Floats, Ints

Estimate = Floats
"""Three rows: an estimate, its lower bound and its upper bound."""

ONE_UNIT = 1.1  # an effective size below this is one unit, which shows no variance


@dataclass(frozen=True, eq=False)
class Curve:
    """The `cdf` at the end of each cell from `lower` to `upper`, known as well as from `size` independent rows.

    `df` is the degrees of freedom of that size if it is estimated. No quantile lies below `least`.
    """

    lower: Floats
    upper: Floats
    cdf: Floats
    size: Floats
    df: float = np.inf
    least: float = -np.inf

    def quantiles(self, q: Floats, z: float, unit: float = 0.0) -> Estimate:
        """Return quantiles with the intervals that invert Clopper and Pearson's, at the normal score `z`.

        For independent rows the ends are the usual order statistics. With a `unit`, each value stands for the
        stretch that is rounded to it. What the data do not bound is infinite, and what they do not reach is NaN.
        """
        from scipy.special import betainc, ndtr

        size, tail = np.r_[self.size[0], self.size] * discount(z, self.df), ndtr(-z)
        cdf = np.r_[0, self.cdf]

        def passes(side: int, share: Floats, n: Floats) -> Bools:
            """Whether a cdf is high enough to be plausible at the quantile or, for the upper side, too high."""
            share, p = (share, q) if side else (1 - share, 1 - q)
            chance = np.where(share > 0, betainc(np.maximum(n * share, 1e-300), n * (1 - share) + 1, p), 1.0)
            return np.asarray(chance <= tail if side else chance > tail)

        bounds = []
        for side in (0, 1):
            after = _first(partial(passes, side), cdf, size, len(q))
            cell = np.clip(after - 1, 0, len(self.cdf) - 1)
            bound = (self.lower, self.upper)[side][cell]
            if unit:
                steps = np.linspace(0, 1, 33)[:, None]
                reached = passes(side, cdf[cell] + steps * (cdf[cell + 1] - cdf[cell]), size[cell + 1])
                bound = bound + unit * ((~reached).sum(axis=0) + side - 1) / 32 - unit / 2
            beyond = np.inf if side else self.upper[-1]
            bounds.append(np.where(after == 0, self.least, np.where(after == len(cdf), beyond, bound)))
        estimate = (self.inverse(q - 1e-12, unit) + self.inverse(q + 1e-12, unit)) / 2  # the middle of a flat stretch
        estimate = np.where(np.isnan(estimate), self.inverse(q - 1e-12, unit), estimate)
        return np.array([estimate, np.fmin(bounds[0], estimate), np.fmax(bounds[1], estimate)])

    def inverse(self, q: Floats, unit: float = 0.0) -> Floats:
        """Return the least values at which the cdf reaches `q`, taking it as straight within a cell."""
        cell = self.cdf.searchsorted(np.maximum(q, 1e-300))
        reached, cell = cell < len(self.cdf), np.minimum(cell, len(self.cdf) - 1)
        before = np.r_[0, self.cdf][cell]
        share = ((q - before) / np.maximum(self.cdf[cell] - before, 1e-300)).clip(0, 1)
        low, high = self.lower[cell] - unit / 2, self.upper[cell] + unit / 2
        return np.where(reached, low + share * (high - low), np.nan)


def _first(holds: Callable[[Floats, Floats], Bools], cdf: Floats, size: Floats, searches: int) -> Ints:
    """Return, for several bisections at once, the first position at which a condition holds, or else the length."""
    low, high = np.zeros(searches, np.intp), np.full(searches, len(cdf))
    while (open_ := low < high).any():
        middle = (low + high) // 2
        found = holds(cdf.take(middle, mode="clip"), size.take(middle, mode="clip"))
        low, high = np.where(open_ & ~found, middle + 1, low), np.where(open_ & found, middle, high)
    return low


def degrees_of_freedom(total: float, squares: float) -> float:
    """Return those of a variance, given the sum of the units' weights and of their squares: Kish's size less one."""
    size = total**2 / squares if squares > 0 else 0.0
    return max(size - 1, float(size > ONE_UNIT))


def discount(z: float, df: float) -> float:
    """Return the factor on an effective size that allows for its being estimated (Korn and Graubard, 1998)."""
    from scipy.special import ndtr, stdtrit

    if df == np.inf or z <= 0:
        return 1.0
    return float(z / stdtrit(df, ndtr(-z))) ** 2 if df >= 1 else 1e-6


def share_interval(share: float, size: float, z: float) -> Estimate:
    """Return a proportion with Wilson's interval."""
    k, share = z * z / size, min(max(share, 0.0), 1.0)
    middle, radius = (share + k / 2) / (1 + k), np.sqrt(k * share * (1 - share) + k * k / 4) / (1 + k)
    return np.array([share, min(middle - radius, share), max(middle + radius, share)])


def difference(later: Estimate, earlier: Estimate) -> Estimate:
    """Return the difference of independent estimates, with its interval by Zou and Donner's (2008) square-and-add."""
    estimate = later[0] - earlier[0]
    below = np.hypot(later[0] - later[1], earlier[2] - earlier[0])
    above = np.hypot(later[2] - later[0], earlier[0] - earlier[1])
    known = ~np.isnan(estimate)  # otherwise the two intervals still bound it
    low = np.where(known, estimate - below, later[1] - earlier[2])
    return np.array([estimate, low, np.where(known, estimate + above, later[2] - earlier[1])])


def simultaneous_z(q: Floats, alpha: float) -> float:
    """Return the score that a standardised Brownian bridge passes at any of the levels `q` with at most that chance.

    The bound is the lesser of Bonferroni's and Efron's (1997), which knows that near quantiles move together.
    """
    from scipy.special import ndtr, ndtri

    q = np.unique(q)
    length = np.arccos(np.sqrt(q[:-1] * (1 - q[1:]) / (q[1:] * (1 - q[:-1])))).sum()
    scores = np.linspace(-ndtri(alpha / 2), -ndtri(alpha / 2 / len(q)), 200)
    enough = 2 * ndtr(-scores) + length * np.exp(-(scores**2) / 2) / np.pi <= alpha
    return float(scores[enough][0] if enough.any() else scores[-1])
