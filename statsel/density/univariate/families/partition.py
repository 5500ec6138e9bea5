"""Histograms on fixed partitions of the line."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from statsel import limits
from statsel.arrays import Array, Floats, Ints
from statsel.binning.cells import Cells
from statsel.binning.univariate import UnivariateData
from statsel.density.common.curve import Curve
from statsel.density.common.histogram import PartitionedCurve
from statsel.density.univariate.families.linear import UnivariatePath
from statsel.errors import StatselError
from statsel.recording.axis import Axis
from statsel.selection.diagnostics.evaluations import KernelValues, PointEvaluations
from statsel.selection.family import Family, PathOptions, candidate_list
from statsel.selection.paths import LinearPath, Path, ends_note


def with_far_cells(edges: Floats, binned: UnivariateData) -> Floats:
    """Return `edges` with one more cell on each side on which far values lie."""
    low, high = binned.cells.left[0], binned.cells.right[-1]
    if low >= edges[0] and high <= edges[-1]:
        return edges
    return np.concatenate([[low] * int(low < edges[0]), edges, [high] * int(high > edges[-1])])


def with_far_pieces(curve: Curve, edges: Floats, binned: UnivariateData) -> PartitionedCurve:
    """Return a density fitted between `edges`, with a level cell on each side on which far values lie."""
    outer = with_far_cells(edges, binned)
    weights, counts = (weights_between(binned.cells, sums, outer) for sums in (binned.weight, binned.count))
    if len(outer) > len(edges):
        far = weights * ((outer[:-1] < edges[0]) | (outer[1:] > edges[-1]))
        curve = Curve.mixture([curve, Curve.steps(outer, far / np.diff(outer))], [1 - far.sum(), 1.0])
    return PartitionedCurve(curve.knots, curve.heights, outer, counts)


def between_values(edges: Floats, binned: UnivariateData) -> Floats:
    """Return `edges` with the inner ones moved between recorded values, so that no cell is narrower than their unit."""
    if binned.lattice is None:
        return edges
    inner, margin = np.unique(binned.lattice.between(edges[1:-1])), 0.99 * binned.lattice.unit
    return np.concatenate([edges[:1], inner[(inner > edges[0] + margin) & (inner < edges[-1] - margin)], edges[-1:]])


class PartitionPath(UnivariatePath):
    """Histograms whose cells are [a, b), the last one closed. Features are the weights in every cell of every one.

    With `recorded`, rounded values count where they were recorded, rather than spread over their unit.
    """

    def __init__(
        self, binned: UnivariateData, family: str, partitions: Sequence[Floats], tuning: dict[str, Array], *,
        given: bool = True, finer: bool = False, recorded: bool = False,
    ) -> None:  # fmt: skip
        self.binned, self.family, self.partitions, self.tuning = binned, family, partitions, tuning
        self.given, self.finer = given, finer
        self.cells = Cells.at(binned.cells.points) if recorded else binned.cells
        edges = np.concatenate(partitions)
        ends = np.cumsum([len(partition) for partition in partitions])
        self.starts = np.concatenate([[0], ends[:-1] - np.arange(1, len(ends))])
        self.widths = np.delete(np.diff(edges), ends[:-1] - 1)
        if not (self.widths > 0).all():
            raise StatselError(
                "Some cells are narrower than floats can tell apart here. Use fewer, or centre the data."
            )
        edges[ends - 1] = np.nextafter(edges[ends - 1], np.inf)
        self.edges, position = np.unique(edges, return_inverse=True)
        self.lower, self.upper = np.delete(position, ends - 1), np.delete(position, np.append(0, ends[:-1]))

    def features_of(self, cells: Cells, weights: Floats) -> Floats:
        below = cells.below(weights, self.edges)
        return below.take(self.upper, axis=1) - below.take(self.lower, axis=1)

    def features(self, weights: Floats) -> Floats:
        return self.features_of(self.cells, weights)

    def pair(self, first: Array, second: Array) -> tuple[Floats, Floats]:
        sums = np.add.reduceat(first * second / self.widths, self.starts, axis=1)
        return sums, sums

    @cached_property
    def diagonal(self) -> tuple[Floats, Floats]:
        sums = np.add.reduceat(self.features(self.binned.sum_sq_weights[None])[0] / self.widths, self.starts)
        return sums, sums

    def _cells_of(self, index: int) -> slice:
        return slice(self.starts[index], self.starts[index] + len(self.partitions[index]) - 1)

    def heights(self, index: int, features: Array) -> tuple[Cells, Floats]:
        edges, own = self.partitions[index], self._cells_of(index)
        return Cells.between(edges[:-1], edges[1:]), features[:, own] / self.widths[own]

    def against(self, other: LinearPath, index: int) -> tuple[Floats, Floats]:
        if not isinstance(other, PartitionPath):
            return super().against(other, index)
        product = self.overlap(self.whole, *other.heights(index, other.whole))[0]
        theirs, diagonal = other.partitions[index], np.empty(len(self))
        for position, ours in enumerate(self.partitions):  # the kernels at x overlap on the piece of both cells at x
            pieces = np.union1d(ours, theirs)
            pieces = pieces[(pieces >= max(ours[0], theirs[0])) & (pieces <= min(ours[-1], theirs[-1]))]
            our_width, their_width = (np.diff(e)[e.searchsorted(pieces[:-1], "right") - 1] for e in (ours, theirs))
            diagonal[position] = weights_between(self.cells, self.binned.sum_sq_weights, pieces) @ (
                np.diff(pieces) / our_width / their_width
            )
        return product, diagonal

    def estimate(self, index: int) -> PartitionedCurve:
        edges = self.partitions[index]
        return PartitionedCurve.histogram(
            edges, self.whole[0, self._cells_of(index)], weights_between(self.cells, self.binned.count, edges)
        )

    @property
    def terms_at_points(self) -> int:
        return 0

    def at_points(self, at: PointEvaluations, which: Ints) -> KernelValues:
        cell = np.array([self.partitions[index][1:-1].searchsorted(at.points, "right") for index in which])
        cell += self.starts[which][:, None]
        own = 1 / self.widths[cell]
        between = own[:, at.first] * (cell[:, at.first] == cell[:, at.second])
        return KernelValues(
            *(np.repeat(part[:, None], 2, axis=1) for part in (between, own * self.whole[0, cell], own))
        )

    def describe(self, index: int) -> str:
        if "dimension" in self.tuning:
            return f"the projection on {self.tuning['dimension'][index]} Haar functions"
        cells = int(self.tuning["cells"][index])
        equal = " equal" if self.family == "regular" and cells > 1 else ""
        return f"a histogram with {cells:,}{equal} cell{'s' if cells > 1 else ''}"

    def stretch(self, index: int) -> int:
        sizes = next(iter(self.tuning.values()))
        return int(self.finer and sizes[index] > 0.7 * sizes.max())

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        name, sizes = next(iter(self.tuning.items()))
        if (
            not self.given
            and self.binned.lattice
            and self.widths[self._cells_of(index)].min() < 1.5 * self.binned.lattice.unit
        ):
            return []
        return ends_note("number of cells" if name == "cells" else name, sizes, index, given=self.given, least=1)


def weights_between(cells: Cells, weights: Floats, edges: Floats) -> Floats:
    """Return the weight in each cell of one partition."""
    return np.asarray(np.diff(cells.below(weights[None], np.append(edges[:-1], np.nextafter(edges[-1], np.inf)))[0]))


@dataclass(frozen=True, eq=False, repr=False)
class Partitions(Family):
    """Histograms on the user's own edges, counted exactly. Cells are [a, b), and the last one is closed.

    Parameters
    ----------
    edges
        One increasing sequence for each candidate. Each must cover the data.

    Examples
    --------
    >>> Partitions([[0, 0.5, 1], [0, 0.1, 0.3, 1]])
    Partitions(<2 partitions>)
    """

    edges: Any

    def __post_init__(self) -> None:
        listed = list(self.edges) if isinstance(self.edges, tuple) else self.edges
        object.__setattr__(self, "edges", candidate_list("Partitions", [] if listed is None else listed, _edges))
        limits.enforce(sum(map(len, self.edges)), limits.CELLS, "cells", "Use fewer partitions.")

    def __repr__(self) -> str:
        return f"Partitions(<{len(self.edges)} partitions>)"

    def cuts(self, axis: Axis) -> Floats:
        return np.unique(np.concatenate(self._on(axis)))

    def _on(self, axis: Axis) -> list[Floats]:
        return [axis.scale.to_number(edges, "Partitions") for edges in self.edges]

    def path(self, binned: UnivariateData, request: PathOptions) -> Path:
        line = binned
        partitions, show = self._on(line.axis), line.axis.scale.describe
        first, last = np.array([(edges[0], edges[-1]) for edges in partitions]).T
        (low, high), (least, most) = line.cells.points[[0, -1]], line.axis.support
        for wrong, problem in (
            (
                (first > low) | (last < high),
                f"does not cover the data, which run from {show(low)} to {show(high)}",
            ),
            ((first < least) | (last > most), "reaches outside the support"),
        ):
            if wrong.any():
                raise StatselError(f"Partition {wrong.argmax()} {problem}. Move its outer edges.")
        cells = np.array([len(edges) - 1 for edges in partitions])
        return PartitionPath(line, "partition", partitions, {"cells": cells}, recorded=True)


def _edges(values: Any) -> Array:
    edges = np.array(values)
    try:
        sound = edges.ndim == 1 and len(edges) > 1 and bool((edges[1:] > edges[:-1]).all())
    except TypeError:
        sound = False
    if not sound or edges.dtype.kind in "US" or (edges.dtype.kind == "f" and not np.isfinite(edges).all()):
        raise StatselError(
            f"Each partition must be two or more finite, increasing edges, as in Partitions([[0, 0.5, 1]]); "
            f"got {values!r:.60}."
        )
    return edges
