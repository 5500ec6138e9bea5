"""The covariance of the differences between candidates' criteria and the winner's.

For linear estimators it is Hoeffding's decomposition of a quadratic form: a term for single observations and a term
for pairs. For searching families it comes from the spread of the folds, or of the observations if refits are slow.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.binning.univariate import UnivariateData
from statsel.progress import progress
from statsel.selection.diagnostics.evaluations import (
    BlockEvaluations,
    KernelEvaluations,
    PointEvaluations,
)
from statsel.selection.diagnostics.weights import Weights
from statsel.selection.paths import LinearPath

PAIRS = (610, 2584)  # the fewest and the most pairs probed; the most are within 5% of the sum over all pairs
PROBED_ENTRIES = 2**17  # pairs times candidates or basis functions, between those bounds
BATCH = 128  # candidates at once
LEAST_SHARE = 0.25  # of the pairs' term; the term for single observations is a difference, and may come out negative


class CriterionCovariance(ABC):
    """How the differences from the winner vary from sample to sample. `source` says how that was found."""

    source: str

    @abstractmethod
    def variances(self) -> Floats:
        """Return the variance of every candidate's difference."""

    @abstractmethod
    def covariance(self, which: Ints) -> Floats:
        """Return the covariance of the chosen candidates' differences."""


class FoldCovariance(CriterionCovariance):
    """From held-out losses, (folds, H), on repeated partitions into V folds. `inflation` multiplies variances."""

    source = "folds"

    def __init__(self, losses: Floats, V: int, winner: int, inflation: float = 1.0) -> None:
        gaps = losses - losses[:, [winner]]
        self.deviations = (gaps - gaps.mean(axis=0)) * np.sqrt(inflation / (V - 1) / len(losses))

    def variances(self) -> Floats:
        variances: Floats = (self.deviations**2).sum(axis=0)
        return variances

    def covariance(self, which: Ints) -> Floats:
        chosen: Floats = self.deviations[:, which]
        return chosen.T @ chosen


class KnownCovariance(CriterionCovariance):
    """From the covariance that a slow search found over its observations."""

    source = "observations"

    def __init__(self, covariance: Floats) -> None:
        self.whole = covariance

    def variances(self) -> Floats:
        return self.whole.diagonal()

    def covariance(self, which: Ints) -> Floats:
        return self.whole[np.ix_(which, which)]


class Terms(NamedTuple):
    """Centred kernels, weighted so that sums of products are covariances: (H, 2, pairs) and (H, 4, units)."""

    pair: Floats
    row: Floats


class HoeffdingCovariance(CriterionCovariance):
    """From the kernels of linear estimators on at least four observations, for a criterion with `weights`."""

    def __init__(
        self, paths: Sequence[LinearPath], winner: int, weights: Weights, seed: int, *, pco: bool = False
    ) -> None:
        self.paths, self.weights = paths, weights
        self.starts = np.cumsum([0, *map(len, paths)])
        binned = paths[0].binned
        self.evaluations: KernelEvaluations
        terms = [count for path in paths if (count := path.terms_at_points) is not None]
        if isinstance(binned, UnivariateData) and len(terms) == len(paths):
            pairs = int(np.clip(PROBED_ENTRIES // max([self.starts[-1], *terms]), *PAIRS))
            overfit = int(paths[0].diagonal[1].argmax()) if pco and len(paths) == 1 else None
            self.evaluations, self.source = (
                PointEvaluations.of(binned, binned.cells.points, pairs, overfit),
                "closed form",
            )
        else:
            self.evaluations, self.source = BlockEvaluations.of(binned, seed), "random blocks"
        self.winner = winner
        self._latest: tuple[bytes, Terms] | None = None

    def variances(self) -> Floats:
        starts = range(0, self.starts[-1], BATCH)
        batches = (np.arange(start, min(start + BATCH, self.starts[-1])) for start in starts)
        found = [self.under([self.weights], which)[0] for which in progress(batches, "Diagnostics", len(starts))]
        return np.concatenate(found)

    def under(self, criteria: Sequence[Weights], which: Ints, *, positive: bool = False) -> Floats:
        """Return the variances of the chosen candidates' differences, a row for each criterion.

        With `positive`, the term for single observations is kept from falling below zero. That raises a variance a
        little on average, and steadies the ratio of two.
        """
        pair, row = (part @ part.transpose(0, 2, 1) for part in self._differences(which))
        found = []
        for weights in criteria:
            total = np.tensordot(pair, self._net(weights)) + np.tensordot(row, weights.row)
            least = (1 if positive else LEAST_SHARE) * 2 * np.tensordot(pair, weights.pair)
            found.append(np.maximum(total, np.maximum(least, 0)))
        return np.array(found)

    def covariance(self, which: Ints) -> Floats:
        terms, total = self._differences(which), np.zeros((len(which), len(which)))
        for part, moments in zip(terms, (self._net(self.weights), self.weights.row), strict=True):
            sizes, directions = np.linalg.eigh(moments)
            for size, direction in zip(sizes, directions.T, strict=True):
                if abs(size) > 1e-9 * np.abs(sizes).max():
                    combined = direction @ part
                    total += size * (combined @ combined.T)
        return total

    def _net(self, weights: Weights) -> Floats:
        """Return the weights on pairs, less the noise that pairs leave in the estimated means of the kernels."""
        n, size = self.evaluations.size, self.paths[0].binned.n_eff
        return 2 * (size - 1) / size * weights.pair - n / (n - 2) * weights.row[:2, :2]

    def _differences(self, which: Ints) -> Terms:
        """Return the terms of the chosen candidates, in rising order, less the winner's."""
        if self._latest is None or self._latest[0] != which.tobytes():
            needed = np.union1d(which, [self.winner])
            runs = np.split(needed, needed.searchsorted(self.starts[1:-1]))
            values = [
                self.evaluations.values(path, run - start)
                for path, run, start in zip(self.paths, runs, self.starts, strict=False)
                if run.size
            ]
            terms = _centred(self.evaluations, *(np.concatenate(parts) for parts in zip(*values, strict=True)))
            chosen = needed.searchsorted(which) if len(needed) > len(which) else slice(None)
            for part in terms:
                part -= part[needed.searchsorted(self.winner)].copy()
            self._latest = which.tobytes(), Terms(*(part[chosen] for part in terms))
        return self._latest[1]


def _centred(evaluations: KernelEvaluations, between: Floats, mean: Floats, own: Floats) -> Terms:
    """Remove from each kernel what its two arguments explain alone, in the way that leaves variances unbiased."""
    n, share = evaluations.size, evaluations.share
    mass = evaluations.row_weights / share / (evaluations.row_weights / share).sum()
    row = np.concatenate([mean, own * share], axis=1)
    row[:, :2] -= row[:, 2:]
    row[:, :2] /= 1 - share
    level = row @ mass
    row[:, :2] -= level[:, :2, None]
    row[:, :2] *= (n - 1) / (n - 2)
    row[:, 2:] -= level[:, 2:, None]
    between -= row[:, :2].take(evaluations.first, axis=2)
    between -= row[:, :2].take(evaluations.second, axis=2)
    between -= level[:, :2, None]
    between *= np.sqrt(evaluations.pair_weights * n / (n - 3))
    row *= np.sqrt(evaluations.row_weights * n / (n - 1))
    return Terms(between, row)
