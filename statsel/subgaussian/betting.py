"""Guaranteed intervals for the mean of bounded values, by betting (Waudby-Smith and Ramdas, 2024).

A gambler who doubts that the mean is as low as m stakes a share λ of their capital on each value in turn, and it grows
by the factor 1 + λ(x - m). If the mean is m, it reaches 1/α with probability at most α. The stakes are the paper's
predictable plug-in: each is set from the values before it.
"""

import math
from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats
from statsel.subgaussian.margins import Margin

MOST_STAKED = 0.95  # the share of the capital that one value may cost
SMALL_STAKE = 0.1  # below it, a quadratic bound on the logarithm loses under 4% of the variance's worth
NEAR, FAR, NEAR_REACH = 256, 48, 4.0  # means that are tried within, and beyond, this many expected radii
RUNG, EVEN_RUNGS, HIGH_RUNGS, TOP_RUNG = 0.1, 250, 40, 690.0  # the logarithms of capital at which limits are kept
CHUNK_ENTRIES = 2**17


@dataclass(frozen=True, eq=False)
class BettingMargin(Margin):
    """For each estimate and each log capital in `rungs`, the distances beyond which the gambler has won that much.

    Levels between two rungs, and distances between two that were tried, are rounded to the safe side.
    """

    below: Floats
    above: Floats
    rungs: tuple[float, ...]

    def reach(self, level: float, sides: int) -> tuple[Floats, Floats]:
        rung = int(np.searchsorted(self.rungs, math.log(sides / level) - 1e-9))
        if rung == len(self.rungs):
            return np.full(len(self.below), np.inf), np.full(len(self.below), np.inf)
        return self.below[:, rung], self.above[:, rung]

    def pvalue(self, distance: Floats, sides: int) -> Floats:
        limits = np.where(distance[:, None] > 0, self.below, self.above)
        won = np.array([0.0, *self.rungs])[(limits < np.abs(distance)[:, None]).sum(axis=1)]
        pvalues: Floats = np.minimum(sides * np.exp(-won) * (1 - 1e-12), 1)
        return pvalues

    def less(self, other: "BettingMargin") -> "BettingMargin":
        """Return the margin of these estimates less the `other`'s. Each gets half the level, so they may be related."""
        rungs = tuple(rung - math.log(2) for rung in self.rungs)
        return BettingMargin(self.below + other.above, self.above + other.below, rungs)


def rungs_for(level: float, sides: int) -> tuple[float, ...]:
    """Return the rungs, one of which is the log capital that rejects at `level`."""
    target = math.log(sides / level)
    even = target % RUNG + RUNG * np.arange(1, EVEN_RUNGS)
    return tuple(np.unique([*even, *np.geomspace(even[-1] + 1, TOP_RUNG, HIGH_RUNGS), target]).tolist())


def lower_reach(values: Floats, target: float, rungs: tuple[float, ...]) -> Floats:
    """Return, for each row of values from 0 to 1 and each rung, how far below their mean the true one may lie.

    The stakes aim at a log capital of `target`. The order of the values must not depend on them.
    """
    n, mean = values.shape[1], values.mean(axis=1, keepdims=True)
    seen = np.arange(1, n + 1)
    running = (0.5 + np.cumsum(values, axis=1) - values) / seen
    squares = np.square(values - running)
    stakes = np.sqrt(2 * target / (n * (0.25 + np.cumsum(squares, axis=1) - squares) / seen))
    near = np.minimum(NEAR_REACH * (values.std(axis=1, keepdims=True) * math.sqrt(2 * target / n) + target / n), mean)
    beyond = near * (mean / np.maximum(near, 1e-300)) ** (np.arange(1, FAR + 1) / FAR)
    distances = np.minimum(np.hstack([near * np.arange(1, NEAR + 1) / NEAR, beyond]), mean)
    capital = np.maximum.accumulate(_log_capital(values, stakes, mean - distances), axis=1)
    distances = np.hstack([distances, mean])
    return np.array([row[np.searchsorted(won, rungs)] for row, won in zip(distances, capital, strict=True)])


def _log_capital(values: Floats, stakes: Floats, means: Floats) -> Floats:
    """Return a lower bound on the log capital, for each series and each of its `means`. It falls as the mean rises."""
    small = (stakes <= SMALL_STAKE).all(axis=0)
    stake, offsets = stakes[:, small], values[:, small] - means[:, :1]
    # ln(1 + λy) ≥ λy - ψ(λ)y² for y ≥ -1, with ψ(λ) = -ln(1 - λ) - λ (Fan, Grama and Liu, 2015).
    psi, shift = -np.log1p(-stake) - stake, means[:, :1] - means
    s0, s1, p0, p1, p2 = (
        each.sum(axis=1, keepdims=True)
        for each in (stake, stake * offsets, psi, psi * offsets, psi * offsets * offsets)
    )
    capital: Floats = s1 + s0 * shift - (p2 + shift * (2 * p1 + shift * p0))
    values, stakes, step = values[:, ~small], stakes[:, ~small], max(CHUNK_ENTRIES // means.shape[1], 1)
    most = MOST_STAKED / np.maximum(means, 1e-300)
    for row in range(len(values)):
        for start in range(0, values.shape[1], step):
            x, stake = (each[row, start : start + step, None] for each in (values, stakes))
            capital[row] += np.log1p(np.minimum(stake, most[row]) * (x - means[row])).sum(axis=0)
    return capital
