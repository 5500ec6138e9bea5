"""Histograms and piecewise polynomials on dyadic rectangles (Donoho, 1997; Akakpo, 2012)."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.binning.axis_grid import AxisGrid
from statsel.binning.base import BinnedData
from statsel.binning.univariate import UnivariateData
from statsel.density.common.depth import DEEPEST, DyadicLayout, lay_out
from statsel.density.common.histogram import PartitionedCurve
from statsel.density.common.pieces import Pieces
from statsel.density.common.product_grid import ProductGrid
from statsel.density.univariate.families.partition import with_far_pieces
from statsel.density.univariate.families.pilot_penalty import guided_penalty
from statsel.numerics.dyadic_search import Leaves, best_partitions
from statsel.options import choice, integer, number
from statsel.progress import progress
from statsel.selection.family import Family, PathOptions, candidate_list, per_axis
from statsel.selection.paths import Path

HIGHEST_DEGREE = 6
BATCH_RECTANGLES = 2**17  # constants are searched together while their costs stay in cache
# A bare fit's constants, from benchmarks/histograms.py. The local one grows by the number of axes that can be cut,
# over the number of functions on a cell.
CONSTANTS = {"local": 4.0, "sup": 2.0}
OCTAVES = np.arange(-2, 3) / 2  # of the candidate constants, about the bare fit's; every other one in "histogram"
OVERFIT_OCTAVES = np.arange(-16, 9) / 4


@dataclass(frozen=True, eq=False)
class Dyadic(Family):
    """The best of all partitions into dyadic rectangles, found exactly, with a polynomial on each cell.

    There is one candidate for each constant: the partition that minimises the empirical risk plus the constant times
    the penalty's shape. Resampling repeats that search in every training set.

    Parameters
    ----------
    degree
        The polynomials' degree in each variable; 0 gives a histogram. A list holds candidates, and a tuple one value
        per variable.
    depth
        The most times that an axis is halved. By default it suits the data and their recording unit.
    form
        "local" charges each cell its own estimated variance. "sup" is the published penalty, which charges every
        cell the largest height on the finest grid, over n.
    constant
        The factor on the penalty, or a list of candidates. By default a range around one that suits most data.

    Examples
    --------
    >>> Dyadic(degree=[0, 1, 2], depth=6)
    Dyadic(degree=[0, 1, 2], depth=[6], form='local', constant=None)
    """

    degree: Any = 0
    depth: Any = None
    form: Literal["local", "sup"] = "local"
    constant: Any = None

    guided: ClassVar[bool] = False

    def __post_init__(self) -> None:
        choice("form", self.form, CONSTANTS)
        checks: dict[str, Callable[[Any], Any]] = {
            "degree": partial(_whole, "degree", HIGHEST_DEGREE),
            "depth": partial(_whole, "depth", DEEPEST),
            "constant": partial(number, "constant", low=0, closed=True),
        }
        for name, check in checks.items():
            object.__setattr__(self, name, candidate_list(name, getattr(self, name), check))

    def path(self, binned: UnivariateData, request: PathOptions) -> Path:
        return UnivariateDyadicPath(self, binned, request)

    @property
    def default_histogram(self) -> bool:
        return True


def _whole(name: str, most: int, value: Any) -> int | tuple[int, ...]:
    return (
        tuple(integer(name, each, 0, most) for each in value)
        if isinstance(value, tuple)
        else integer(name, value, 0, most)
    )


class DyadicFit(NamedTuple):
    """The moments of every rectangle, and for each constant the best partition with its risk and penalty's shape."""

    moments: Floats
    partitions: list[Ints]
    risk: Floats
    shape: Floats


class DyadicSearch:
    """The search on one layout, for each of its constants."""

    def __init__(self, family: Dyadic, layout: DyadicLayout, request: PathOptions) -> None:
        self.layout, self.pieces, self.form = layout, layout.pieces, family.form
        self.default = CONSTANTS[self.form] + (self.form == "local") * len(self.pieces.depths) / self.pieces.functions
        usual = self.default * 2 ** (OVERFIT_OCTAVES if request.overfit else OCTAVES[:: 1 + family.guided])
        self.constants = usual if family.constant is None else np.array(family.constant)

    def run(self, weight: Floats, square: Floats) -> DyadicFit:
        """Search the subsample with these weights, which add to one."""
        pieces, moments = self.pieces, self.pieces.moments(weight)
        energy = np.einsum("f...,f...->...", moments, moments)
        energy *= pieces.inverse_volumes
        shape = self._shape(pieces, moments[0], square)
        batch, partitions = max(BATCH_RECTANGLES // energy.size, 1), []
        starts = range(0, len(self.constants), batch)
        for start in progress(starts, "Searching", len(starts)):
            costs = np.multiply.outer(self.constants[start : start + batch], shape)
            costs -= energy
            partitions += _split(best_partitions(costs, energy.ndim), pieces)
        return DyadicFit(moments, partitions, -_totals(energy, partitions), _totals(shape, partitions))

    def _shape(self, pieces: Pieces, weights: Floats, square: Floats) -> Floats:
        if self.form == "local":
            shape = pieces.sums(square * pieces.functions)
            shape *= pieces.inverse_volumes
            return shape
        finest = tuple(slice(nodes // 2, None) for nodes in weights.shape)
        peak = (weights[finest] * pieces.inverse_volumes[finest]).max()
        return (pieces.inverse_volumes > 0) * float(peak * pieces.functions * square.sum())


def _split(leaves: Leaves, pieces: Pieces) -> list[Ints]:
    """Return each problem's cells, without those between coinciding edges, which are empty and cost nothing."""
    real = pieces.inverse_volumes.take(leaves.rectangle) > 0
    return [leaves.rectangle[real & (leaves.problem == problem)] for problem in range(len(leaves.sizes()))]


def _totals(values: Floats, partitions: list[Ints]) -> Floats:
    return np.array([values.take(cells).sum() for cells in partitions])


class DyadicPath(Path):
    """The winners of the dyadic search, for each degree, depth and constant."""

    family = "dyadic"

    def __init__(
        self, family: Dyadic, binned: BinnedData, axis_grids: tuple[AxisGrid, ...], request: PathOptions
    ) -> None:
        self.binned, self.given, self.guided = binned, family.constant is not None, family.guided
        self.searches = [
            DyadicSearch(
                family,
                lay_out(
                    self.grid, axis_grids, binned.n_eff, per_axis("degree", degree, len(axis_grids)), depth, family.form
                ),
                request,
            )
            for degree in family.degree or [0]
            for depth in family.depth or [None]
        ]
        self.found = [search.run(binned.weight, binned.sum_sq_weights) for search in self.searches]
        self.owners = [(s, c) for s, search in enumerate(self.searches) for c in range(len(search.constants))]
        self.tuning = {
            "cells": np.array([len(cells) for found in self.found for cells in found.partitions]),
            "constant": np.concatenate([search.constants for search in self.searches]),
        }
        for name, shown in (("degree", family.degree not in ([0], None)), ("depth", len(family.depth or []) > 1)):
            if shown:
                self.tuning[name] = np.array(
                    [max(getattr(self.searches[s].pieces, name + "s")) for s, _ in self.owners]
                )

    @abstractmethod
    def grid(self, edges: list[Floats]) -> ProductGrid:
        """Return the grid that counts the data between these edges."""

    @cached_property
    def empirical_risk(self) -> Floats:
        return np.concatenate([found.risk for found in self.found])

    @cached_property
    def searched_variance(self) -> Floats:
        return np.concatenate([found.shape for found in self.found])

    @property
    def own_penalty(self) -> Floats:
        constants = self.tuning["constant"]
        wanted = constants if self.given else np.array([self.searches[s].default for s, _ in self.owners])
        return np.asarray(wanted * self.searched_variance * (1 + 1e-9 * (constants != wanted)))  # the default wins ties

    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        tested, trained = np.empty((2, len(held_out), len(self)))
        for split, test in enumerate(held_out):
            train, start = self.binned.training_part(test), 0
            for search in self.searches:
                found, own = search.run(*train), slice(start, start + len(search.constants))
                products = np.einsum("f...,f...->...", found.moments, search.pieces.moments(test / test.sum()))
                trained[split, own] = found.risk
                tested[split, own] = -found.risk - 2 * _totals(
                    products * search.pieces.inverse_volumes, found.partitions
                )
                start = own.stop
        return tested, trained

    def partition(self, index: int) -> tuple[Pieces, tuple[Ints, ...], Floats]:
        """Return a candidate's rectangles, its cells in order as their node on each axis, and their moments."""
        owner, constant = self.owners[index]
        pieces, found = self.searches[owner].pieces, self.found[owner]
        cells = found.partitions[constant]
        lower = pieces.corners(np.unravel_index(cells, found.moments.shape[1:]))[0]
        nodes = np.unravel_index(cells[np.lexsort(lower[::-1])], found.moments.shape[1:])
        return pieces, nodes, np.array([each[nodes] for each in found.moments])

    def describe(self, index: int) -> str:
        cells, degrees = int(self.tuning["cells"][index]), self.searches[self.owners[index][0]].pieces.degrees
        which = f"{cells:,} dyadic cell{'s' if cells > 1 else ''}"
        if not any(degrees):
            return f"a histogram with {which}"
        return f"polynomials of degree {degrees[0] if len(set(degrees)) == 1 else degrees} on {which}"

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        return list(self.searches[self.owners[index][0]].layout.notes)


@dataclass(eq=False)
class _Intervals(ProductGrid):
    binned: UnivariateData
    edges: list[Floats]

    def sums(self, weights: Floats) -> Floats:
        edges = self.edges[0]
        closed = np.where(edges == edges[-1], np.nextafter(edges[-1], np.inf), edges)
        return np.asarray(np.maximum(np.diff(self.binned.cells.below(weights[None], closed)[0]), 0))


class UnivariateDyadicPath(DyadicPath):
    """The search on one variable."""

    binned: UnivariateData

    def __init__(self, family: Dyadic, binned: UnivariateData, request: PathOptions) -> None:
        span, lattice = binned.span, binned.lattice
        axis_grid = AxisGrid(binned.axis, span, span, lattice, binned.resolution, *binned.densest, binned.spread)
        super().__init__(family, binned, (axis_grid,), request)

    def grid(self, edges: list[Floats]) -> ProductGrid:
        return _Intervals(self.binned, edges)

    @property
    def own_penalty(self) -> Floats:
        if not self.guided:
            return super().own_penalty
        (lower, upper), weights = self.searches[0].pieces.bounds[0], self.found[0].moments[0]
        ordered = [cells[lower[cells].argsort()] for cells in self.found[0].partitions]
        partitions = [np.append(lower[cells], upper[0]) for cells in ordered]
        return guided_penalty(self.binned, partitions, weights[np.concatenate(ordered)], super().own_penalty)

    def estimate(self, index: int) -> PartitionedCurve:
        pieces, nodes, moments = self.partition(index)
        lower, upper = pieces.corners(nodes)
        return with_far_pieces(pieces.density(nodes, moments).curve(0), np.append(lower[0], upper[0, -1]), self.binned)
