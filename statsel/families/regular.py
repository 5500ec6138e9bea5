"""Histograms with equal cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from statsel import limits
from statsel.arrays import Floats
from statsel.criteria.paths import Path
from statsel.families.base import Family, Request, candidate_list, finest_division, one_axis, whole_numbers
from statsel.families.partition import PartitionPath, between_values, with_far_cells
from statsel.options import integer
from statsel.results.storable import storable
from statsel.tally.base import Tally
from statsel.tally.line import LineTally
from statsel.tally.ruler import between

MOST_BINS = 2**13
SHIFTS = 8
SHIFTED_EDGES = 2**15  # in all; the widths past this have so many cells that their origin hardly matters
SHIFTED_CONSTANT = 2.25  # on the variance, where 2 is unbiased; benchmarks/partitions.py
LEVEL_DEVIATIONS = 3.5  # level data keep one cell about 19 times in 20


@storable("regular")
@dataclass(frozen=True, eq=False)
class Regular(Family):
    """Equal-width histograms. On rounded data the edges fall between recorded values.

    Parameters
    ----------
    bins
        The candidate numbers of cells. A tuple holds one value per variable. By default a range that suits the data.

    Examples
    --------
    >>> Regular(bins=range(4, 8))
    Regular(bins=[4, 5, 6, 7])
    """

    bins: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "bins", candidate_list("bins", self.bins, _bins))

    def path(self, tally: Tally, request: Request) -> Path:
        line = self.line(tally)
        if self.bins is None:
            partitions, finer = default_partitions(line, request)
        else:
            bins = one_axis("bins", self.bins)
            limits.enforce(sum(bins), limits.CELLS, "cells", "Use fewer or smaller bins.")
            partitions, finer = [between_values(even_edges(*line.span, count), line) for count in bins], False
        tuning = {"cells": np.array([len(edges) - 1 for edges in partitions])}
        partitions = [with_far_cells(edges, line) for edges in partitions]
        return RegularPath(line, "regular", partitions, tuning, given=self.bins is not None, finer=finer)


class RegularPath(PartitionPath):
    """Equal histograms. A bare fit scores each width over several origins, which removes much of the score's noise."""

    @cached_property
    def own_penalty(self) -> Floats:
        tally, (low, high) = self.tally, self.tally.span
        bins = self.tuning["cells"]
        if self.given:
            return super().own_penalty
        inner = [edges[int(edges[0] < low) : len(edges) - int(edges[-1] > high)] for edges in self.partitions]
        penalty = SHIFTED_CONSTANT * self.diagonal[0]
        shifted = (bins.cumsum() * SHIFTS <= SHIFTED_EDGES).nonzero()[0]
        averaged, plain = _shifted_criteria(tally, inner[: len(shifted)])
        penalty[shifted] += averaged - plain
        if _is_level(self):
            penalty[0] += (self.empirical_risk + penalty).min() * (1 + 1e-9) - self.empirical_risk[0] - penalty[0]
        return penalty


def _shifted_criteria(tally: LineTally, partitions: list[Floats]) -> tuple[Floats, Floats]:
    """Return each partition's criterion averaged over shifts of its inner edges, and the same without a shift."""
    padded = np.concatenate([np.concatenate([edges[:1], edges, edges[-1:]]) for edges in partitions])
    fine = (padded[:-1, None] + np.diff(padded)[:, None] * (np.arange(SHIFTS) / SHIFTS)).ravel()
    fine = np.append(fine, padded[-1])
    if tally.lattice:
        fine = between(np.append(fine, fine[-1]), tally.span, tally.lattice)[:-1]
    closed = np.where(fine == tally.span[1], np.nextafter(tally.span[1], np.inf), fine)
    below = tally.cells.below(np.array([tally.weight, tally.square]), closed)
    (weight, square), widths = below[:, SHIFTS:] - below[:, :-SHIFTS], fine[SHIFTS:] - fine[:-SHIFTS]
    terms = (SHIFTED_CONSTANT * square - weight**2) / np.where(widths > 0, widths, np.inf)
    by_origin = np.append(terms, np.zeros(2 * SHIFTS - 1)).reshape(-1, SHIFTS)
    ends = np.cumsum([len(edges) + 2 for edges in partitions])
    by_origin[ends - 1] = by_origin[ends - 2] = 0  # windows that run into the next partition
    sums = np.add.reduceat(by_origin, np.append(0, ends[:-1]))
    return sums.mean(axis=1), sums[:, 0]


def _is_level(path: PartitionPath) -> bool:
    """Whether no histogram departs from the single cell by more than chance, as a chi-square test would put it."""
    risk, variance, freedom = path.empirical_risk, path.diagonal[0], path.tuning["cells"][1:] - 1
    chi_square = (risk[0] - risk[1:]) / variance[0]
    return bool((chi_square < freedom + LEVEL_DEVIATIONS * np.sqrt(2 * freedom) + LEVEL_DEVIATIONS).all())


def _bins(value: Any) -> int | tuple[Any, ...]:
    return tuple(map(_bins, value)) if isinstance(value, tuple) else integer("bins", value, 1, limits.CELLS)


def even_edges(low: float, high: float, count: int) -> Floats:
    """Return the edges of `count` equal cells."""
    edges = np.arange(count + 1) * ((high - low) / count) + low
    edges[-1] = high
    return edges


def default_partitions(tally: LineTally, request: Request) -> tuple[list[Floats], bool]:
    """Return equal partitions from one cell upward, and whether there could be finer ones."""
    low, high = tally.span
    most, finer = finest_division(tally, request, tally.size ** (1 / 3), MOST_BINS)
    if tally.lattice is None:
        return [even_edges(low, high, count) for count in whole_numbers(most)], finer
    unit = tally.lattice.unit
    first = float(tally.lattice.between(np.array(low)))
    widths = unit * np.unique(np.ceil((high - low) / unit / whole_numbers(most) - 1e-6))[::-1]
    inner = [first + width * np.arange(1, (high - first) / width) for width in widths]
    return [between_values(np.concatenate([[low], edges, [high]]), tally) for edges in inner], finer
