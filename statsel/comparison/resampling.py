"""Ways to draw the groups' excess in each cell as it would be if they did not differ."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.comparison.contrast import Contrast, inverse
from statsel.comparison.scales import Scales

NORMAL_VARIANCE = 100  # from here a normal draw with the right skewness is hypergeometric to within 1 in 5,000
LARGEST_URN = 10**9  # NumPy's limit for hypergeometric draws
UNITS = 512  # more clusters than this are joined at random; a union of independent clusters is one too
NEIGHBOURS = 2  # occupied cells on each side, which show how heavy a group's rows are around a cell
MOST_CACHED = 64  # groups whose influence is kept between blocks of draws


class Resampler(ABC):
    """Cells from `lower` to `upper`, and a contrast for each group. Of two groups, only the later has one."""

    lower: Floats
    upper: Floats
    contrasts: list[Contrast]

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Yield each contrast's excess in each cell, with a column for each of `count` resamples."""


def contrasted(groups: int) -> range:
    """Return the groups that get a contrast."""
    return range(groups == 2, groups)


class Permutation(Resampler):
    """Shuffles the labels. Counts per cell are then hypergeometric, so the cost does not grow with the rows."""

    def __init__(self, lower: Floats, upper: Floats, counts: Floats) -> None:
        self.lower, self.upper, self.pooled = lower, upper, counts.sum(axis=0)
        self.sizes, total = counts.sum(axis=1)[contrasted(len(counts))], self.pooled.sum()
        scales = Scales.of_values(self.pooled, lower, upper)
        trials, used = scales.sums(self.pooled), scales.basis.any(axis=1)
        self.contrasts = []
        for own, size in zip(counts[contrasted(len(counts))], self.sizes, strict=True):
            share, spread = size / total, size * (total - size) / (total - 1)
            excess, variance = own - share * self.pooled, spread * trials * (total - trials) / total**2
            self.contrasts.append(
                Contrast(scales, excess, spread * used, variance, trials, share * trials, freedom=1 - share)
            )

    def draw(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        left = self.pooled[:, None]
        for size in self.sizes:
            taken = deal(left, np.full(count, size), rng)
            yield taken - size / self.pooled.sum() * self.pooled[:, None]
            left = left - taken if len(self.sizes) > 1 else left


def deal(urn: Floats, sizes: Floats, rng: np.random.Generator) -> Floats:
    """Return multivariate hypergeometric draws: `sizes` rows from each column of `urn`, or from its only column.

    The cells are halved again and again, so that each halving is one call for all the draws.
    """
    if len(urn) == 1:
        return sizes[None]
    paired = len(urn) // 2 * 2
    first, second = urn[0:paired:2], urn[1:paired:2]
    joined = deal(np.concatenate([first + second, urn[paired:]]), sizes, rng)
    taken = np.empty((len(urn), len(sizes)))
    taken[0:paired:2] = _hypergeometric(first, second, joined[: paired // 2], rng)
    taken[1:paired:2] = joined[: paired // 2] - taken[0:paired:2]
    taken[paired:] = joined[paired // 2 :]
    return taken


def _hypergeometric(good: Floats, bad: Floats, sample: Floats, rng: np.random.Generator) -> Floats:
    total = np.maximum(good + bad, 1)
    p, fraction = good / total, (sample / total).astype(np.float32)
    variance = fraction * (1 - fraction) * (good * bad / np.maximum(total - 1, 1)).astype(np.float32)
    normal = variance.min(axis=1) >= NORMAL_VARIANCE
    exact, taken = ~normal & (total.max(axis=1) < LARGEST_URN), sample * p
    if normal.any():  # Cornish and Fisher's expansion; rounding adds a twelfth to the variance
        z, skew = rng.standard_normal(sample.shape, np.float32), ((1 - 2 * p) / 6).astype(np.float32)
        taken += np.sqrt(np.abs(variance - 1 / 12)) * z + skew * (1 - 2 * fraction) * (z * z - 1)
        np.rint(taken, out=taken)
    taken[exact] = rng.hypergeometric(*(each[exact].astype(np.int64) for each in (good, bad, sample)))
    if (vast := ~normal & ~exact).any():  # so little of a vast urn is in doubt that its draws are as good as binomial
        good, bad, sample, total = (each[vast] for each in (good, bad, sample, total))
        colour, drawn = np.minimum(good, bad), np.minimum(sample, total - sample)
        both = rng.binomial(np.minimum(colour, drawn).astype(np.int64), np.maximum(colour, drawn) / total)
        both = np.where(drawn == sample, both, colour - both)
        taken[vast] = np.where(colour == good, both, sample - both)
    return taken


class Multinomial(Resampler):
    """Draws new samples from a known distribution, which gives each cell its `probabilities`."""

    def __init__(self, lower: Floats, upper: Floats, counts: Floats, probabilities: Floats) -> None:
        self.lower, self.upper, self.probabilities, self.n = lower, upper, probabilities, int(counts.sum())
        scales = Scales.of_known(self.n * probabilities)
        expected, trials = scales.sums(scales.rows), np.full(len(scales.start), float(self.n))
        variance = expected * np.maximum(1 - expected / self.n, 0)
        self.contrasts = [
            Contrast(
                scales,
                counts - scales.rows,
                np.where(scales.basis.any(axis=1), float(self.n), 0),
                variance,
                trials,
                expected,
            )
        ]

    def draw(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        yield (rng.multinomial(self.n, self.probabilities, count) - self.n * self.probabilities).T


def nearby(amounts: Floats) -> Floats:
    """Return the sum of `amounts` over each cell and its neighbours."""
    return np.convolve(amounts, np.ones(2 * NEIGHBOURS + 1))[NEIGHBOURS:-NEIGHBOURS]


def local_weights(weights: Floats, squares: Floats) -> Floats:
    """Return the weight that a group's row would have in each cell, judged by its rows nearby."""
    held = np.flatnonzero(weights)
    if not len(held):
        return np.ones(len(weights))
    return np.asarray(np.interp(np.arange(len(weights)), held, nearby(squares[held]) / nearby(weights[held])))


class SignFlips(Resampler):
    """Flips the sign of each independent unit's influence: the score bootstrap of Kline and Santos (2012).

    Parameters
    ----------
    excess
        Of each contrast, in each cell.
    influence
        Gives a contrast's share of its excess for each cell (rows) and unit (columns).
    pieces
        The number of equal, independent parts that each unit stands for, up to 63.
    noise
        For each contrast, two rows: each cell's variance if its rows were independent, as expected and as seen.
    centre
        As for `Scales.variances`.
    """

    def __init__(
        self,
        lower: Floats,
        upper: Floats,
        scales: Scales,
        excess: list[Floats],
        influence: Callable[[int], Floats],
        pieces: Ints,
        noise: Floats,
        centre: Floats,
    ) -> None:
        self.lower, self.upper, self.pieces = lower, upper, pieces.clip(1, 63)[:, None]
        self.influence = cache(influence) if len(excess) <= MOST_CACHED else influence
        self.contrasts = []
        for index, own in enumerate(excess):
            units = self.influence(index)
            smooth, variance = (np.einsum("ij,ij->i", x, x) for x in (scales.basis @ units, scales.sums(units)))
            variance[variance < 1e-18 * np.square(units).sum()] = 0
            # A group that happens to miss a window, or its heavy rows, shows too small a variance there. So the
            # data are judged by no less than the expected one, times the design effect of windows of that kind.
            expected, seen = (scales.variances(each, centre) for each in noise[index])
            effect = np.bincount(scales.kinds, variance) * inverse(np.bincount(scales.kinds, seen[1]).astype(float))
            floors = expected[0] * smooth * inverse(seen[0]), expected[1] * effect[scales.kinds]
            freedom = 1 - 1 / max(len(excess), 2)
            self.contrasts.append(Contrast(scales, own, smooth, variance, floors=floors, freedom=freedom))

    def draw(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        heads = np.bitwise_count(rng.integers(2**63, size=(len(self.pieces), count)) >> (63 - self.pieces))
        signs = ((2.0 * heads - self.pieces) / np.sqrt(self.pieces)).astype(np.float32)
        for index in range(len(self.contrasts)):
            yield self.influence(index).astype(np.float32) @ signs
