"""Guaranteed intervals for the mean of bounded values, by betting (Waudby-Smith and Ramdas, 2024).

A gambler who doubts that the mean is as low as m stakes a share λ of their capital on each value in turn, and it grows
by the factor 1 + λ(x - m). If the mean is m, it reaches 1/α with probability at most α. Each stake is set from the
capital still needed and the values left, so that little is won beyond the target or kept short of it (Voráček and
Orabona, 2025). Three things make that a guarantee for every m and every level:

- The means are cut into cells, by a grid that follows the values already seen. All means of a cell share its stake, and
  the capital kept for it is a lower bound on each of theirs. So no mean between two points of the grid is overlooked.
- A final capital of U/α also wins, if U is independent of it and no smaller than uniform (Ramdas and Manole, 2023).
  U is the rank of one value within the first round, whose order the capital ignores. Unlike a random number, that
  keeps the level for independent draws from one law even if the seed is always the same.
- Smaller levels have gamblers with higher targets, and a mean is excluded only if it is so at every larger level too.
"""

import math
from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.subgaussian.margins import Margin

MOST_STAKED = 0.99  # the share of the capital that one value may cost
LEAST_RANK = 0.125  # the least U, which limits what the luck of the order can take off an interval
OPENING, OPENING_SHARE = 16, 0.1  # the first round has this many values, or this share of them if that is fewer
ROUNDS = 64  # at most; the stakes change between rounds
CELLS, FINEST = 320, 2.0**-40  # cells are even within a standard error of the mean so far, and widen beyond it
HIGHER_TARGETS, LEAST_STEP = (0, 0.6, 2, 7, 31), 3.0  # steps above the first target, in units of it or of LEAST_STEP
RUNG, EVEN_RUNGS, HIGH_RUNGS = 0.1, 250, 40  # the logarithms of capital at which limits are kept
CHUNK_SERIES = 16  # their capitals stay in cache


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
    targets = _targets(math.log(sides / level))
    even = targets[0] % RUNG + RUNG * np.arange(1, EVEN_RUNGS)
    return tuple(np.unique([*even, *np.geomspace(even[-1] + 1, targets[-1], HIGH_RUNGS), *targets]).tolist())


def _targets(first: float) -> Floats:
    targets: Floats = first + max(first, LEAST_STEP) * np.array(HIGHER_TARGETS)
    return targets


def lower_reach(values: Floats, target: float, rungs: tuple[float, ...]) -> Floats:
    """Return, for each row of values from 0 to 1 and each rung, how far below their mean the true one may lie.

    The limits are shortest at a log capital of `target`. The order of the values must not depend on them.
    """
    targets, heights = _targets(target), np.array(rungs) - 1e-12
    gambler, limits = np.searchsorted(targets, heights), np.zeros((len(values), len(rungs)))
    for start in range(0, len(values), CHUNK_SERIES):
        played = _play(values[start : start + CHUNK_SERIES], targets)
        for row, (tops, won) in enumerate(zip(*played, strict=True), start):
            limits[row] = np.append(0, tops)[(won[gambler] >= heights[:, None]).sum(axis=1)]
    reach: Floats = np.maximum(values.mean(axis=1, keepdims=True) - np.minimum.accumulate(limits, axis=1), 0)
    return reach


def _play(values: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Return the tops of the cells, and by series, target and cell the log capital won against every mean below."""
    count, n = values.shape
    ends, goal = _round_ends(n), targets[:, None]
    tops, lowest, mean, variance = np.multiply.outer((1, 1, 0.5, 0), np.ones((count, 1)))
    capital, best = np.zeros((2, count, len(targets), 1))
    for seen, end in zip([0, *ends], ends, strict=False):
        old, tops = tops, _grid(mean, np.sqrt(variance / (seen + 1)) + 0.5 / (seen + 1))
        cell = _cells_holding(tops, old, len(targets))
        capital, best = capital.take(cell), best.take(cell)
        # The second moment is forecast as if one more value had been 0, the worst for the gambler.
        square = (seen * (variance + np.square(mean - tops)) + tops * tops) / (seen + 1)
        stake = _stakes(goal - capital, (n - seen) * np.minimum(square, tops * (1 - tops)), tops, lowest)
        batch = values[:, seen:end]
        low, centre, spread = (how(batch, axis=1, keepdims=True) for how in (np.min, np.mean, np.var))
        for value, share in _least_favourable(low, centre, spread):
            capital += (end - seen) * share[:, None] * np.log1p(stake * (value - tops)[:, None])
        # Falling with the mean, the capital at the top of a cell bounds that of any other cell that is merged into it.
        capital = np.minimum.accumulate(np.minimum(capital, goal), axis=2)
        best, new = np.maximum(best, capital), 1 - seen / end
        variance = (1 - new) * (variance + new * np.square(centre - mean)) + new * spread
        mean, lowest = mean + new * (centre - mean), np.minimum(lowest, low)
    rank = np.maximum((values[:, : ends[0]] >= values[:, :1]).mean(axis=1), LEAST_RANK)
    return tops, np.maximum(best, capital - np.log(rank)[:, None, None])


def _stakes(needed: Floats, to_come: Floats, tops: Floats, lowest: Floats) -> Floats:
    """Return the stakes that aim at the log capital `needed`, from squared deviations that sum to `to_come`.

    They are damped by the worst loss seen, as those of a likelihood ratio are, so that one rare value is not ruin.
    """
    fall = np.maximum(tops - lowest, FINEST)[:, None]
    plain = np.sqrt(needed * (2 / np.maximum(to_come, FINEST**2))[:, None])
    stakes: Floats = np.minimum(np.expm1(plain * -fall) / -fall, MOST_STAKED / tops[:, None])
    return stakes


def _round_ends(n: int) -> list[int]:
    """Return where the rounds end. They are short at first, to learn the variance, and at last, to meet the target."""
    first = max(min(OPENING, int(OPENING_SHARE * n)), 1)
    shares = np.sin(np.linspace(0, np.pi / 2, ROUNDS)) ** 2
    return sorted({first + round((n - first) * share) for share in shares.tolist()})


def _grid(centre: Floats, core: Floats) -> Floats:
    """Return the tops of cells that cover 0 to 1. As binary fractions, most outlast a move of the grid."""
    low, high = np.arcsinh(-centre / core), np.arcsinh((1 - centre) / core)
    step = (high - low) / CELLS
    offsets = core * np.sinh(low + step * np.arange(1, CELLS + 1))
    width = np.maximum(np.exp2(np.ceil(np.log2(step * np.sqrt(core * core + offsets * offsets)))), FINEST)
    tops: Floats = np.maximum.accumulate(np.clip(np.ceil((centre + offsets) / width) * width, FINEST, 1), axis=1)
    tops[:, -1] = 1
    return tops


def _cells_holding(means: Floats, tops: Floats, gamblers: int) -> Ints:
    """Return the cells that hold each series' `means`, as flat positions in an array by series, gambler and cell."""
    cells = np.array([np.searchsorted(row, each) for row, each in zip(tops, means, strict=True)])
    positions: Ints = cells[:, None] + tops.shape[1] * np.arange(len(tops) * gamblers).reshape(-1, gamblers, 1)
    return positions


def _least_favourable(low: Floats, mean: Floats, variance: Floats) -> list[tuple[Floats, Floats]]:
    """Return the two values, and their shares, that win least among all with this minimum, mean and variance.

    They are the nodes of Gauss and Radau's rule, which errs low since the logarithm has a positive third derivative.
    """
    gap = np.maximum(mean - low, 1e-100)
    share = variance / (variance + gap * gap)
    return [(low, share), (np.minimum(mean + variance / gap, 1), 1 - share)]
