"""Fixed partitions, laid out once and scored on many samples."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.binning.cells import Cells
from statsel.binning.univariate import UnivariateData
from statsel.density.common.histogram import PartitionedCurve
from statsel.density.univariate.families.linear import UnivariatePath
from statsel.density.univariate.families.partition import PartitionPath, weights_between

KEPT_BATCHES = 8  # of folds, with their scores


@dataclass(frozen=True, eq=False)
class SharedCells:
    """The distinct cells of a path's partitions, from `lower` to `upper` among its edges.

    `members` is a sparse matrix with a row for each partition, which holds one over the width of each of its cells.
    """

    template: PartitionPath
    lower: Ints
    upper: Ints
    members: Any

    @classmethod
    def of(cls, path: PartitionPath) -> "SharedCells":
        """Find the cells that the partitions share."""
        from scipy.sparse import csr_array

        keys, cell = np.unique(path.lower * len(path.edges) + path.upper, return_inverse=True)
        members = csr_array((1 / path.widths, cell, np.append(path.starts, len(cell))), (len(path), len(keys)))
        return cls(path, *np.divmod(keys, len(path.edges)), members)

    @cached_property
    def _range(self) -> tuple[float, float]:
        partitions = self.template.partitions
        return max(edges[0] for edges in partitions), min(edges[-1] for edges in partitions)

    def covers(self, binned: UnivariateData) -> bool:
        """Whether every partition holds all the data."""
        return bool(self._range[0] <= binned.cells.left[0] and binned.cells.right[-1] <= self._range[1])


class SharedCellsPath(UnivariatePath):
    """A layout's histograms on one sample. Features are the weights in the distinct cells."""

    def __init__(self, layout: SharedCells, binned: UnivariateData) -> None:
        self.layout, self.binned = layout, binned
        self.family, self.tuning = layout.template.family, layout.template.tuning
        self._scored: deque[tuple[Floats, tuple[Floats, Floats]]] = deque(maxlen=KEPT_BATCHES)

    def features_of(self, cells: Cells, weights: Floats) -> Floats:
        below = np.ascontiguousarray(cells.below(weights, self.layout.template.edges).T)  # so that rows move whole
        features = below.take(self.layout.upper, axis=0)
        features -= below.take(self.layout.lower, axis=0)
        return features.T

    def _sums(self, by_cell: Floats) -> Floats:
        sums: Floats = (self.layout.members @ by_cell.T).T
        return sums

    def pair(self, first: Array, second: Array) -> tuple[Floats, Floats]:
        sums = self._sums(first * second)
        return sums, sums

    @cached_property
    def diagonal(self) -> tuple[Floats, Floats]:
        sums = self._sums(self.features(self.binned.sum_sq_weights[None]))[0]
        return sums, sums

    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        """Score each batch of folds once, however many methods ask."""
        for batch, risks in self._scored:
            if batch is held_out:
                return risks
        self._scored.append((held_out, super().split_risks(held_out)))
        return self._scored[-1][1]

    def heights(self, index: int, features: Array) -> tuple[Cells, Floats]:
        edges, members = self.layout.template.partitions[index], self.layout.members
        own = slice(*members.indptr[index : index + 2])
        return Cells.between(edges[:-1], edges[1:]), features[:, members.indices[own]] * members.data[own]

    def estimate(self, index: int) -> PartitionedCurve:
        edges, binned = self.layout.template.partitions[index], self.binned
        return PartitionedCurve.histogram(
            edges, *(weights_between(binned.cells, w, edges) for w in (binned.weight, binned.count))
        )

    def describe(self, index: int) -> str:
        return self.layout.template.describe(index)
