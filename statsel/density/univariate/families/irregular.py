"""Histograms whose edges may fall anywhere on a fine grid (Rozenholc, Mildenberger and Gather, 2010)."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.binning.cells import Cells
from statsel.binning.univariate import UnivariateData
from statsel.density.common.histogram import PartitionedCurve
from statsel.density.univariate.families.partition import between_values, weights_between, with_far_cells
from statsel.density.univariate.families.pilot_penalty import guided_penalty
from statsel.numerics.interval_search import best_by_size, differences
from statsel.selection.family import Family, PathOptions
from statsel.selection.paths import Path

MOST_QUANTILES, MOST_CELLS = 100, 90  # the search takes the square of the first, times the second
AMONG_OTHERS = 36  # quantiles, and cells, suffice beside regular and dyadic histograms, which serve smooth data better
LEAST_GAIN = 1.0  # in log-likelihood; a search gains this much from a cell on noise alone, so it stops there
FEATURES = 6  # the most gaps, and the most jumps, that are offered as edges
JUMP_DEVIATIONS = 4.0  # by which the log densities on the two sides of a jump differ
GAP_NEIGHBOURS = 10  # on each side, whose spacing a gap is compared with
# The penalty is (c₁ + c₂ ln(n/D)) times the variance, for D cells; benchmarks/histograms.py
C1, C2 = 2.0, 1.0


@dataclass(frozen=True, eq=False)
class Irregular(Family):
    """The best of all partitions of a fine grid into intervals, for one variable.

    The grid holds quantiles, even points, the ends of wide gaps and the places of jumps. For each number of cells,
    dynamic programming finds the partition of greatest likelihood exactly. The penalty grows with the logarithm of
    the observations per cell, which pays for the search. Resampling repeats the search, grid included, in every
    training set.

    Examples
    --------
    >>> Irregular()
    Irregular()
    """

    guided: ClassVar[bool] = False

    def path(self, binned: UnivariateData, request: PathOptions) -> Path:
        return IrregularPath(binned, self.guided, request.overfit)

    @property
    def default_histogram(self) -> bool:
        return True


class IrregularFit(NamedTuple):
    """The grid, the best partitions of it by size, and for all their cells in turn the two ends on the grid."""

    points: Floats
    partitions: list[Ints]
    lower: Ints
    upper: Ints

    def products(self, first: Floats, second: Floats | None = None) -> Floats:
        """Return each partition's sum of first·second/width, for sums given below each grid point."""
        terms = (first[self.upper] - first[self.lower]) / (self.points[self.upper] - self.points[self.lower])
        if second is not None:
            terms *= second[self.upper] - second[self.lower]
        sizes = np.arange(len(self.partitions))
        return np.add.reduceat(terms, sizes.cumsum())


def break_points(binned: UnivariateData, weight: Floats, most: int = MOST_QUANTILES) -> Floats:
    """Return the edges to choose from, for the subsample with these weights."""
    used = binned.bulk.start + (weight[binned.bulk] > 0).nonzero()[0]
    if len(used) < 2:
        return np.array(binned.span)
    cells, running = binned.cells.take(used), weight[used].cumsum()
    count = int(min(2 * binned.n_eff ** (1 / 3) + 1, most))
    tails = 0.5 ** np.arange(1, np.log2(max(binned.n_eff / count / 4, 1))) / count
    inner = cells.quantiles(running, np.concatenate([tails, np.arange(1, count) / count, 1 - tails]))
    if cells.exact:  # halfway to the next value, so that an edge never hugs an observation
        inner += (cells.points[np.minimum(cells.points.searchsorted(inner) + 1, len(cells) - 1)] - inner) / 2
    low, high = binned.span
    points = np.unique(
        np.concatenate(
            [inner, np.linspace(low, high, count // 2 + 2), _gap_ends(cells), _jumps(cells, running, binned.n_eff)]
        ).clip(low, high)
    )
    return between_values(points, binned)


def _gap_ends(cells: Cells) -> Floats:
    """Return the ends of the gaps that are widest beside their neighbours."""
    if len(cells) < 4 * GAP_NEIGHBOURS:
        return np.empty(0)
    k, left, right = GAP_NEIGHBOURS, cells.left, cells.right
    stops, starts = right[k : -k - 1], left[k + 1 : -k]
    before, after = (stops - left[: -2 * k - 1]) / k, (right[2 * k + 1 :] - starts) / k
    ratio = (starts - stops) / np.minimum(before, after)
    wide = (ratio > k * ((20 * len(cells)) ** (1 / k) - 1)).nonzero()[0]  # by chance, in one sample out of ten
    wide = wide[np.argsort(-ratio[wide], kind="stable")[:FEATURES]]
    room = (starts - stops)[wide] / 3 * cells.exact
    return np.concatenate([stops[wide] + np.minimum(before[wide], room), starts[wide] - np.minimum(after[wide], room)])


def _jumps(cells: Cells, running: Floats, size: float) -> Floats:
    """Return the points at which the density just before differs most from that just after."""
    k = int(len(cells) ** 0.5) + 1
    if k < GAP_NEIGHBOURS:
        return np.empty(0)
    borders = (cells.right[:-1] + cells.left[1:]) / 2
    masses = running[k:-1] - running[: -k - 1]
    heights = np.log(masses / np.maximum(borders[k:] - borders[:-k], 1e-300))
    evidence = np.abs(heights[k:] - heights[:-k]) / np.sqrt((1 / masses[k:] + 1 / masses[:-k]) / size)
    found: list[int] = []
    while len(found) < FEATURES and evidence[best := int(evidence.argmax())] > JUMP_DEVIATIONS:
        found.append(best + k)
        evidence[max(best - k, 0) : best + k] = 0
    return borders[found]


class IrregularPath(Path):
    """The partitions of greatest likelihood with 1, 2, ... cells."""

    binned: UnivariateData
    family = "irregular"

    def __init__(self, binned: UnivariateData, guided: bool, overfit: bool) -> None:
        self.binned, self.guided = binned, guided
        self.least_gain = -np.inf if overfit else LEAST_GAIN / binned.n_eff
        most = min(12 + 1.2 * binned.n_eff ** (1 / 3), AMONG_OTHERS if guided else MOST_CELLS)
        self.found, self.below = self._search(binned.weight, int(most))
        self.tuning = {"cells": np.arange(len(self.found.partitions)) + 1}

    def _below(self, weights: Floats, points: Floats) -> Floats:
        return np.append(0, weights_between(self.binned.cells, weights, points).cumsum())

    def _search(self, weight: Floats, most: int) -> tuple[IrregularFit, Floats]:
        points = break_points(self.binned, weight, AMONG_OTHERS if self.guided else MOST_QUANTILES)
        below = self._below(weight, points)
        shares, widths = np.maximum(differences(below), 1e-300), differences(points)
        allowed = widths >= max(0.99 * self.binned.resolution, np.finfo(float).tiny)
        allowed[0, -1] = True
        costs = np.where(allowed, shares * (np.log(np.where(allowed, widths, 1)) - np.log(shares)), np.inf)
        partitions = best_by_size(costs, most, self.least_gain)
        lower, upper = (np.concatenate([each[ends] for each in partitions]) for ends in (slice(-1), slice(1, None)))
        return IrregularFit(points, partitions, lower, upper), below

    @cached_property
    def empirical_risk(self) -> Floats:
        return -self.found.products(self.below, self.below)

    @property
    def searched_variance(self) -> Floats:
        return self.found.products(self._below(self.binned.sum_sq_weights, self.found.points))

    @property
    def own_penalty(self) -> Floats:
        richness = np.log(np.maximum(self.binned.n_eff / self.tuning["cells"], 1))
        own: Floats = (C1 + C2 * richness) * self.searched_variance
        if not self.guided:
            return own
        points, partitions, lower, upper = self.found
        weights = self.below[upper] - self.below[lower]
        return guided_penalty(self.binned, [points[each] for each in partitions], weights, own)

    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        risks = np.empty((2, len(held_out), len(self)))
        for split, test in enumerate(held_out):
            found, below = self._search(self.binned.training_part(test)[0], len(self))
            norm, product = found.products(below, below), found.products(below, self._below(test, found.points))
            sizes = np.minimum(np.arange(len(self)), len(norm) - 1)  # a smaller grid may have fewer partitions
            risks[:, split] = (norm - 2 * product / test.sum())[sizes], -norm[sizes]
        return risks[0], risks[1]

    def estimate(self, index: int) -> PartitionedCurve:
        binned = self.binned
        edges = with_far_cells(self.found.points[self.found.partitions[index]], binned)
        weights, counts = (weights_between(binned.cells, sums, edges) for sums in (binned.weight, binned.count))
        return PartitionedCurve.histogram(edges, weights, counts)

    def describe(self, index: int) -> str:
        return f"a histogram with {index + 1} unequal cells" if index else "a histogram with 1 cell"
