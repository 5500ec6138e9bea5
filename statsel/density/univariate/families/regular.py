"""Histograms with equal cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from statsel import limits
from statsel.arrays import Floats
from statsel.binning.univariate import UnivariateData
from statsel.density.univariate.families.partition import PartitionPath, between_values, with_far_cells
from statsel.density.univariate.families.pilot_penalty import guided_penalty
from statsel.options import integer
from statsel.selection.family import Family, PathOptions, candidate_list, finest_division, one_axis, whole_numbers
from statsel.selection.paths import Path

MOST_BINS = 2**13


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

    def path(self, binned: UnivariateData, request: PathOptions) -> Path:
        line = binned
        if self.bins is None:
            partitions, finer = default_partitions(line, request)
        else:
            bins = one_axis("bins", self.bins)
            limits.enforce(sum(bins), limits.CELLS, "cells", "Use fewer or smaller bins.")
            partitions, finer = [between_values(even_edges(*line.span, count), line) for count in bins], False
        tuning = {"cells": np.array([len(edges) - 1 for edges in partitions])}
        partitions = [with_far_cells(edges, line) for edges in partitions]
        return RegularPath(line, "regular", partitions, tuning, given=self.bins is not None, finer=finer)

    @property
    def default_histogram(self) -> bool:
        return self.bins is None


class RegularPath(PartitionPath):
    """Equal histograms. A bare fit of the default ones is guided by the smooth estimate."""

    @property
    def guided(self) -> bool:
        """Whether a bare fit's penalty depends on the smooth estimate, and so has no closed form."""
        return not self.given

    @cached_property
    def own_penalty(self) -> Floats:
        own = super().own_penalty
        return guided_penalty(self.binned, self.partitions, self.whole[0], own) if self.guided else own


def _bins(value: Any) -> int | tuple[Any, ...]:
    return tuple(map(_bins, value)) if isinstance(value, tuple) else integer("bins", value, 1, limits.CELLS)


def even_edges(low: float, high: float, count: int) -> Floats:
    """Return the edges of `count` equal cells."""
    edges = np.arange(count + 1.0)
    edges *= (high - low) / count
    edges += low
    edges[-1] = high
    return edges


def default_partitions(binned: UnivariateData, request: PathOptions) -> tuple[list[Floats], bool]:
    """Return equal partitions from one cell upward, and whether there could be finer ones."""
    low, high = binned.span
    most, finer = finest_division(
        binned, request, min(binned.n_eff ** (1 / 3), 0.6 * binned.n_eff ** (1 / 3) + 5), MOST_BINS
    )
    if binned.lattice is None:
        return [even_edges(low, high, count) for count in whole_numbers(most).tolist()], finer
    unit = binned.lattice.unit
    first = float(binned.lattice.between(np.array(low)))
    widths = unit * np.unique(np.ceil((high - low) / unit / whole_numbers(most) - 1e-6))[::-1]
    inner = [first + width * np.arange(1, (high - first) / width) for width in widths]
    return [between_values(np.concatenate([[low], edges, [high]]), binned) for edges in inner], finer
