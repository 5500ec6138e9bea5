"""The values of linear estimators' kernels at pairs of observations.

A variance is a sum over all n² pairs. It is evaluated on a fixed number of them: a lattice in the ranks, dense where
the two observations are close, since that is where narrow kernels live. The cost does not depend on n.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.criteria.paths import LinearPath, Path
from statsel.families.kernel import KernelPath
from statsel.families.partition import PartitionPath
from statsel.families.projection import SeriesPath
from statsel.tally.base import Tally
from statsel.tally.cells import Cells
from statsel.tally.folds import random_folds

GOLDEN = (5**0.5 - 1) / 2
NEAR_LAG = 1 / 256  # ranks closer than this share of the data are probed evenly, and farther ones geometrically
SERIES_POINTS = 128  # at once
BLOCKS = 20  # random blocks stand in for observations where kernels cannot be read at a point


class Values(NamedTuple):
    """A and K for H candidates, each (H, 2, ·): on every pair, against all the data, and of a unit with itself."""

    between: Floats
    mean: Floats
    own: Floats


@dataclass(frozen=True, eq=False)
class Probes(ABC):
    """Units that stand for `size` independent ones, each of which has its `share` of the data.

    Pairs run from `first` to `second`. Their `pair_weights` add up squared shares over all pairs of distinct units,
    and `row_weights` do so over single units.
    """

    size: float
    share: Floats
    first: Ints
    second: Ints
    pair_weights: Floats
    row_weights: Floats
    _read: dict[Path, Floats] = field(default_factory=dict, kw_only=True)  # what every batch of a path needs

    @abstractmethod
    def values(self, path: LinearPath, which: Ints) -> Values:
        """Return the kernels of the chosen candidates."""


@dataclass(frozen=True, eq=False)
class PointProbes(Probes):
    """Observations at `points`. With `overfit`, K is read after smoothing by that candidate, as PCO uses it."""

    points: Floats
    overfit: int | None = None

    @classmethod
    def of(cls, tally: Tally, points: Floats, pairs: int, overfit: int | None = None) -> "PointProbes":
        """Choose so many pairs from a tally whose cells lie at `points`."""
        running = tally.square.cumsum()
        starts = ((np.arange(pairs) * GOLDEN % 1).argsort().argsort() + 0.5) / pairs
        lags = np.geomspace(NEAR_LAG, 0.5 + NEAR_LAG, 2 * pairs + 1) - NEAR_LAG
        ranks = np.concatenate([starts, (starts + lags[1::2]) % 1])
        cells, position = np.unique(running.searchsorted(ranks * running[-1]), return_inverse=True)
        first, second = position[:pairs], position[pairs:]
        distinct = 1 - (first == second) / tally.units[cells[first]]
        return cls(
            tally.size,
            tally.square[cells] / tally.weight[cells],
            first,
            second,
            2 * np.diff(lags[::2]) * distinct * running[-1] ** 2,
            np.bincount(first, minlength=len(cells)) * running[-1] / pairs,
            points[cells],
            overfit,
        )

    def values(self, path: LinearPath, which: Ints) -> Values:
        if isinstance(path, KernelPath):
            return self._of_kernels(path, which)
        if isinstance(path, PartitionPath):
            return self._of_partitions(path, which)
        assert isinstance(path, SeriesPath)
        return self._of_series(path, which)

    def _multipliers(self, path: KernelPath | SeriesPath, which: Ints) -> Floats:
        own = path.multipliers[which]
        return np.stack([own**2, own if self.overfit is None else own * path.multipliers[self.overfit]], axis=1)

    def _of_kernels(self, path: KernelPath, which: Ints) -> Values:
        spectrum, circle = path.spectrum, path.spectrum.circle
        multipliers = self._multipliers(path, which)
        blur = np.sinc(np.arange(circle // 2 + 1) / circle * path.tally.grain / spectrum.step)  # values are spread
        by_lag = np.fft.irfft(multipliers * (blur**2 / spectrum.step), circle)
        smoothed = spectrum.synthesis((multipliers * (blur * path.whole[0])).reshape(2 * len(which), -1))
        node = np.rint(np.interp(self.points, spectrum.real, spectrum.squeezed) / spectrum.step).astype(np.intp)
        covered = (self.points >= spectrum.window[0]) & (self.points <= spectrum.window[1])

        def between(i: Ints, j: Ints) -> Floats:
            found = by_lag.take((node[i] - node[j]) % circle, axis=2)
            if spectrum.mirrored:
                found += by_lag.take((node[i] + node[j]) % circle, axis=2)
            found[..., ~(covered[i] & covered[j])] = 0
            return found

        each = np.arange(len(node))
        mean = smoothed.reshape(len(which), 2, -1).take(node, axis=2) * covered
        return Values(between(self.first, self.second), mean, between(each, each))

    def _of_partitions(self, path: PartitionPath, which: Ints) -> Values:
        cell = np.array([path.partitions[index][1:-1].searchsorted(self.points, "right") for index in which])
        cell += path.starts[which][:, None]
        own = 1 / path.widths[cell]
        between = own[:, self.first] * (cell[:, self.first] == cell[:, self.second])
        return Values(*(np.repeat(part[:, None], 2, axis=1) for part in (between, own * path.whole[0, cell], own)))

    def _of_series(self, path: SeriesPath, which: Ints) -> Values:
        if path not in self._read:
            batches = np.array_split(self.points, len(self.points) // SERIES_POINTS + 1)
            self._read[path] = np.concatenate([path.features_of(Cells.at(at), np.eye(len(at))) for at in batches])
        basis = self._read[path]
        multipliers = np.concatenate(self._multipliers(path, which))
        products = (basis[self.first] * basis[self.second], basis * path.whole, basis**2)
        return Values(*((multipliers @ part.T).reshape(len(which), 2, -1) for part in products))


@dataclass(frozen=True, eq=False)
class BlockProbes(Probes):
    """Random blocks of observations, each taken as one. They serve any linear estimator, with more noise."""

    blocks: Floats

    @classmethod
    def of(cls, tally: Tally, seed: int) -> "BlockProbes":
        """Split a tally into blocks."""
        count = min(BLOCKS, int(tally.units.sum()))
        blocks = np.concatenate(list(random_folds(tally, count, 1, tally.generator(seed))))
        share = blocks.sum(axis=1)
        first, second = np.triu_indices(count, 1)
        blocks /= share[:, None]
        return cls(count, share, first, second, 2 * (share[first] * share[second]) ** 2, share**2, blocks)

    def values(self, path: LinearPath, which: Ints) -> Values:
        if path not in self._read:
            k, a = path.across(self.blocks)  # a block with itself says nothing of an observation with itself
            self._read[path] = np.stack([a, k], axis=1)
        chosen = self._read[path][which]
        mean = chosen @ self.share
        return Values(chosen[..., self.first, self.second], mean, np.zeros_like(mean))


def readable_at_points(path: Path) -> bool:
    """Whether `PointProbes` can read a path's kernels."""
    return isinstance(path, KernelPath | PartitionPath | SeriesPath)
