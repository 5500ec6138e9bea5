"""The values of linear estimators' kernels at pairs of observations.

A variance is a sum over all n² pairs. It is evaluated on a fixed number of them: a lattice in the ranks, dense where
the two observations are close, since that is where narrow kernels live. The cost does not depend on n.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.binning.base import BinnedData
from statsel.binning.folds import random_folds
from statsel.numerics.golden import golden_sequence
from statsel.selection.paths import LinearPath, Path

NEAR_LAG = 1 / 256  # ranks closer than this share of the data are probed evenly, and farther ones geometrically
BLOCKS = 20  # random blocks stand in for observations where kernels cannot be read at a point


class KernelValues(NamedTuple):
    """A and K for H candidates, each (H, 2, ·): on every pair, against all the data, and of a unit with itself."""

    between: Floats
    mean: Floats
    own: Floats


@dataclass(frozen=True, eq=False)
class KernelEvaluations(ABC):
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
    read: dict[Path, Floats] = field(default_factory=dict, kw_only=True)  # what every batch of a path needs

    @abstractmethod
    def values(self, path: LinearPath, which: Ints) -> KernelValues:
        """Return the kernels of the chosen candidates."""


@dataclass(frozen=True, eq=False)
class PointEvaluations(KernelEvaluations):
    """Observations at `points`. With `overfit`, K is read after smoothing by that candidate, as PCO uses it."""

    points: Floats
    overfit: int | None = None

    @classmethod
    def of(cls, binned: BinnedData, points: Floats, pairs: int, overfit: int | None = None) -> "PointEvaluations":
        """Choose so many pairs from a binned sample whose cells lie at `points`."""
        running = binned.sum_sq_weights.cumsum()
        starts = (golden_sequence(np.arange(pairs)).argsort().argsort() + 0.5) / pairs
        lags = np.geomspace(NEAR_LAG, 0.5 + NEAR_LAG, 2 * pairs + 1) - NEAR_LAG
        ranks = np.concatenate([starts, (starts + lags[1::2]) % 1])
        cells, position = np.unique(running.searchsorted(ranks * running[-1]), return_inverse=True)
        first, second = position[:pairs], position[pairs:]
        distinct = 1 - (first == second) / binned.units[cells[first]]
        return cls(
            binned.n_eff,
            binned.sum_sq_weights[cells] / binned.weight[cells],
            first,
            second,
            2 * np.diff(lags[::2]) * distinct * running[-1] ** 2,
            np.bincount(first, minlength=len(cells)) * running[-1] / pairs,
            points[cells],
            overfit,
        )

    def values(self, path: LinearPath, which: Ints) -> KernelValues:
        return path.at_points(self, which)

    def multipliers(self, multipliers: Floats, which: Ints) -> Floats:
        """Return those of A and of K, for the chosen candidates of a path that has these."""
        own = multipliers[which]
        return np.stack([own**2, own if self.overfit is None else own * multipliers[self.overfit]], axis=1)


@dataclass(frozen=True, eq=False)
class BlockEvaluations(KernelEvaluations):
    """Random blocks of observations, each taken as one. They serve any linear estimator, with more noise."""

    blocks: Floats

    @classmethod
    def of(cls, binned: BinnedData, seed: int) -> "BlockEvaluations":
        """Split a binned sample into blocks."""
        count = min(BLOCKS, int(binned.units.sum()))
        blocks = np.concatenate(list(random_folds(binned, count, 1, binned.generator(seed))))
        share = blocks.sum(axis=1)
        first, second = np.triu_indices(count, 1)
        blocks /= share[:, None]
        return cls(count, share, first, second, 2 * (share[first] * share[second]) ** 2, share**2, blocks)

    def values(self, path: LinearPath, which: Ints) -> KernelValues:
        if path not in self.read:
            k, a = path.across(self.blocks)  # a block with itself says nothing of an observation with itself
            self.read[path] = np.stack([a, k], axis=1)
        chosen = self.read[path][which]
        mean = chosen @ self.share
        return KernelValues(chosen[..., self.first, self.second], mean, np.zeros_like(mean))
