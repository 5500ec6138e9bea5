"""Piecewise polynomials on dyadic rectangles I × J, fitted to a conditional density by least squares
(Akakpo and Lacour, 2011)."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from statsel import limits
from statsel.arrays import Floats, Ints
from statsel.binning.base import BinnedData
from statsel.density.conditional.covariates import Covariate
from statsel.density.conditional.data import ConditionalData
from statsel.density.conditional.distribution import PartitionedConditionalCurve
from statsel.density.conditional.families.grid import ResponseGrid, few_variables
from statsel.density.conditional.mesh import Mesh, Nodes, Points
from statsel.numerics.dyadic_search import Leaves, best_partitions, node_bounds, pyramid, rectangles
from statsel.selection.family import Family, PathOptions, per_axis
from statsel.selection.paths import Path

CONSTANTS = (2.0, 3.0, 4.0, 6.0, 9.0)
OWN_CONSTANT = 4.0  # times a cell's variance, in a bare fit
DEPTHS = {1: (7, 8), 2: (5, 6), 3: (3, 6), 4: (2, 6)}  # at most, along each x and along y, by the number of x
MOST_DEGREE = 3
ROWS_PER_COEFFICIENT = 3  # that I must hold; with fewer, a cell's variance cannot be estimated
SKEWED = 12  # a range this many times the interquartile range is cut by quantiles rather than evenly


@dataclass(frozen=True, eq=False)
class ConditionalDyadic(Family):
    """What `Dyadic` means for a conditional density. A tuple of depths starts with the response's."""

    degree: int = 0
    depth: int | tuple[int, ...] | None = None
    constants: tuple[float, ...] = CONSTANTS

    def path(self, binned: BinnedData, request: PathOptions) -> Path:
        limits.enforce(self.degree, MOST_DEGREE, "as the degree of a conditional density", "Lower it.")
        return ConditionalDyadicPath(self, few_variables(binned, "dyadic"))


class ConditionalSearch(NamedTuple):
    """Each rectangle's gain in the contrast and its variance, and the best partition for each constant."""

    gains: Floats
    variances: Floats
    leaves: Leaves


@cache
def _polynomials(cells: int, degree: int) -> Floats:
    """Return polynomials of mean square one on so many equal cells, in columns; zero past what the cells can hold."""
    basis = np.zeros((cells, degree + 1))
    powers = np.vander(np.linspace(-1, 1, cells), min(degree + 1, cells), increasing=True)
    basis[:, : powers.shape[1]] = np.linalg.qr(powers)[0] * np.sqrt(cells)
    return basis


def _depths(family: ConditionalDyadic, binned: ConditionalData) -> list[int]:
    """Return the depth along each conditioning variable, and then along the response."""
    count = len(binned.covariates)
    along, across = DEPTHS[count]
    enough = int(np.log2(binned.n_eff) / 2) + 2
    if binned.unit:
        across = min(across, int(np.log2(np.ptp(binned.line.span) / binned.unit + 1)) + 1)
    depths = [min(along, enough)] * count + [min(across, enough + 1)]
    if family.depth is not None:
        given = per_axis("depth", family.depth, count + 1)
        depths = [*given[1:], given[0]]
    for j, each in enumerate(binned.covariates):
        if each.levels is not None:
            depths[j] = (len(each.levels) - 1).bit_length()
    size = rectangles(depths) * (family.degree + 1) * len(family.constants)
    limits.enforce(size, 4 * limits.CELLS, "rectangles", "Lower the depth, or use fewer categories.")
    return depths


def _middles(column: int, covariate: Covariate, depth: int) -> Nodes:
    """Return the middles of the finest cells along a variable."""
    if covariate.levels is not None:
        return Nodes(column, np.arange(2.0**depth), categorical=True)
    count, (low, high) = 2**depth, covariate.spaced(2)[[0, -1]]
    lower, upper = covariate.percentiles[[25, 75]]
    edges = covariate.spaced(count + 1) if high - low > SKEWED * (upper - lower) else np.empty(0)
    edges = edges if len(edges) == count + 1 else np.linspace(low, high, count + 1)
    return Nodes(column, edges[:-1] + np.diff(edges) / 2)


class ConditionalDyadicPath(Path):
    """The best partition for each constant. Categories are halved in their own order."""

    binned: ConditionalData
    family = "dyadic"

    def __init__(self, family: ConditionalDyadic, binned: ConditionalData) -> None:
        self.binned, self.degree, self.constants = binned, family.degree, np.array(family.constants)
        self.depths = _depths(family, binned)
        along = [_middles(j, each, self.depths[j]) for j, each in enumerate(binned.covariates)]
        self.along, self.mesh = along, Mesh(tuple(nodes for nodes in along if len(nodes) > 1))
        self.shape = tuple(2**depth for depth in self.depths)
        self.node = self.mesh.nearest(Points(binned.x))
        self.grid = ResponseGrid(binned, self.shape[-1], binned.line.spread / binned.n_eff)
        self.whole = self._table(binned.weight)
        self.search = self._search(binned.weight)
        self.tuning = {"cells": self.search.leaves.sizes(), "constant": self.constants}
        self.tuning["degree"] = np.full(len(self.constants), self.degree)

    def _table(self, weights: Floats) -> tuple[Floats, Floats]:
        table, mass = self.grid.table(self.node, self.mesh.size, weights)
        return table.reshape(self.shape), mass.reshape(self.shape[:-1])

    def _monomials(self, lengths: tuple[int, ...]) -> Floats:
        """Return the polynomials in x on a block of finest cells with these sides, in columns."""
        factors = [
            _polynomials(length, self.degree * (not nodes.categorical))
            for length, nodes in zip(lengths, self.along, strict=True)
        ]
        columns = []
        for powers in product(*(range(min(factor.shape)) for factor in factors)):
            if sum(powers) <= self.degree:
                column: Floats = np.ones(1)
                for factor, power in zip(factors, powers, strict=True):
                    column = np.kron(column, factor[:, power])
                columns.append(column)
        return np.column_stack(columns)

    def _search(self, weights: Floats) -> ConditionalSearch:
        (table, mass), (squares, square) = self._table(weights), self._table(weights**2)
        first, last = node_bounds(self.depths[-1])
        widths = (last - first) * (self.grid.length / self.shape[-1])
        totals, noise = (pyramid(each, each.ndim)[..., None] for each in (mass, square))
        if self.degree:
            gains, variances = self._polynomial_costs(table, mass, squares)
        else:
            divisor = np.maximum(totals, 1e-300)
            gains, variances = pyramid(table, table.ndim) ** 2 / divisor, pyramid(squares, table.ndim) / divisor
        gains, variances = gains / widths, variances / widths
        scarce = totals**2 <= noise * (ROWS_PER_COEFFICIENT * (1 + self.degree * mass.ndim) - 1e-6)
        scarce.flat[0] = False
        costs = np.multiply.outer(self.constants, variances) - np.where(scarce, -np.inf, gains)
        return ConditionalSearch(gains, variances, best_partitions(costs, table.ndim))

    def _polynomial_costs(self, table: Floats, mass: Floats, squares: Floats) -> tuple[Floats, Floats]:
        """Return each rectangle's gain and variance, both times the length of its J."""
        bases = [_polynomials(self.shape[-1] >> level, self.degree) for level in range(self.depths[-1] + 1)]
        lead = mass.shape
        moments = np.concatenate([table.reshape(*lead, -1, len(basis)) @ basis for basis in bases], axis=-2)
        noise = np.concatenate([squares.reshape(*lead, -1, len(b)) @ (b**2).sum(axis=1) for b in bases], axis=-1)
        gains, variances = np.empty((2, *(2 * count - 1 for count in self.shape)))
        for levels in product(*(range(depth + 1) for depth in self.depths[:-1])):
            counts = tuple(2**level for level in levels)
            basis = self._monomials(tuple(side // count for side, count in zip(lead, counts, strict=True)))
            inverse = _inverse_gram(basis, _blocks(mass, counts)[..., 0])
            sums = basis.T @ _blocks(moments, counts)
            where = tuple(slice(count - 1, 2 * count - 1) for count in counts)
            gains[where] = (inverse @ sums * sums).sum(axis=1).reshape(*counts, -1, self.degree + 1).sum(axis=-1)
            leverage = (basis @ inverse * basis).sum(axis=-1)
            variances[where] = (leverage[:, None] @ _blocks(noise, counts)).reshape(*counts, -1)
        return gains, variances

    def _boxes(self, leaves: Leaves, index: int) -> tuple[Ints, Ints]:
        """Return the first and the last edge of each cell on each axis, (cells, axes)."""
        pairs = zip(self.depths, leaves.nodes(index), strict=True)
        first, last = np.array([np.array(node_bounds(depth))[:, nodes] for depth, nodes in pairs]).transpose(1, 2, 0)
        return first, last

    def _heights(self, leaves: Leaves, index: int, table: Floats, mass: Floats) -> Floats:
        """Return the least-squares estimate on every finest cell."""
        heights = np.empty(self.shape)
        for first, last in zip(*self._boxes(leaves, index), strict=True):
            box = tuple(map(slice, first, last))
            part, weight = table[box], mass[box[:-1]]
            if not self.degree:
                heights[box] = part.sum() / max(weight.sum(), 1e-300) / part.shape[-1]
                continue
            along, across = self._monomials(weight.shape), _polynomials(part.shape[-1], self.degree)
            coefficients = _inverse_gram(along, weight.ravel()) @ along.T @ part.reshape(len(along), -1) @ across
            heights[box] = (along @ coefficients @ across.T).reshape(part.shape) / part.shape[-1]
        return np.asarray(heights * (self.shape[-1] / self.grid.length))

    @cached_property
    def empirical_risk(self) -> Floats:
        return -self.search.leaves.total(self.search.gains)

    @cached_property
    def own_penalty(self) -> Floats:
        return OWN_CONSTANT * self.search.leaves.total(self.search.variances)

    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        tested, trained = np.empty((2, len(held_out), len(self)))
        for split, (train, test) in enumerate(map(self.binned.split, held_out)):
            search, fitted, (table, mass) = self._search(train), self._table(train), self._table(test)
            trained[split] = -search.leaves.total(search.gains)
            for index in range(len(self)):
                heights = self._heights(search.leaves, index, *fitted)
                squares = (heights**2).mean(axis=-1) * self.grid.length
                tested[split, index] = (mass * squares).sum() - 2 * (table * heights).sum()
        return tested, trained

    def estimate(self, index: int) -> PartitionedConditionalCurve:
        heights = self._heights(self.search.leaves, index, *self.whole).reshape(self.mesh.size, -1)
        knots = np.repeat(np.linspace(0, 1, self.shape[-1] + 1), 2)[1:-1]
        curve = self.grid.curve(self.mesh, knots, np.repeat(heights, 2, axis=1), stepped=True)
        return PartitionedConditionalCurve(
            curve.standardiser, curve.base, curve.ratios, curve.bounds, self._cells(index)
        )

    def _cells(self, index: int) -> dict[str, Any]:
        (first, last), line = self._boxes(self.search.leaves, index), self.binned.line
        edges = np.linspace(self.grid.low, self.grid.high, self.shape[-1] + 1)
        columns = _bounds(line.axis.name, line.axis.scale, edges, first[:, -1], last[:, -1])
        for j, (each, nodes) in enumerate(zip(self.binned.covariates, self.along, strict=True)):
            if each.levels is None:
                ends = np.r_[each.profile[0], (nodes.points[1:] + nodes.points[:-1]) / 2, each.profile[-1]]
                columns |= _bounds(each.name, each.scale, ends, first[:, j], last[:, j])
            else:
                columns[each.name] = [tuple(each.levels[a:b]) for a, b in zip(first[:, j], last[:, j], strict=True)]
        cells, (table, mass) = self.search.leaves.nodes(index), self.whole
        weight = pyramid(table, table.ndim)[cells]
        height = weight / pyramid(mass, mass.ndim)[cells[:-1]] / (edges[last[:, -1]] - edges[first[:, -1]])
        counts = pyramid(self._table(self.binned.count)[0], table.ndim)[cells]
        return columns | {"count": np.rint(counts).astype(int), "density": height}

    def describe(self, index: int) -> str:
        cells = int(self.tuning["cells"][index])
        what = f"polynomials of degree {self.degree} on" if self.degree else "a histogram with"
        return f"{what} {cells:,} dyadic cell{'s' if cells > 1 else ''}"


def _bounds(name: str, scale: Any, edges: Floats, first: Ints, last: Ints) -> dict[str, Any]:
    return {f"{name}_lower": scale.from_number(edges[first]), f"{name}_upper": scale.from_number(edges[last])}


def _blocks(values: Floats, counts: tuple[int, ...]) -> Floats:
    """Cut the leading axes into `counts` blocks each. Return (blocks, finest cells in a block, all other axes)."""
    count = len(counts)
    sides = [part for side, blocks in zip(values.shape, counts, strict=False) for part in (blocks, side // blocks)]
    ordered = values.reshape(*sides, -1).transpose(*range(0, 2 * count, 2), *range(1, 2 * count, 2), 2 * count)
    return ordered.reshape(int(np.prod(counts)), -1, ordered.shape[-1])


def _inverse_gram(basis: Floats, mass: Floats) -> Floats:
    """Return the inverse of the basis's Gram matrix under each row of `mass`, with a ridge for what is unseen."""
    gram = (basis.T * mass[..., None, :]) @ basis
    return np.linalg.inv(gram + (1e-9 * gram[..., :1, :1] + 1e-200) * np.eye(basis.shape[1]))
