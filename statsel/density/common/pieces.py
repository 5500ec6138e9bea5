"""Polynomials on dyadic rectangles: their coefficients in every rectangle, and the density on chosen ones."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import leggauss

from statsel.arrays import Floats, Ints
from statsel.density.common.product import Steps, Surface
from statsel.density.common.product_grid import ProductGrid, volumes
from statsel.numerics.bases import legendre
from statsel.numerics.dyadic_search import node_bounds, pyramid

KNOTS = 2**20  # in the surface that traces curved pieces
KNOTS_PER_PIECE = 24  # across the narrowest piece, which keeps the tracing error far below the noise


class Pieces:
    """The dyadic rectangles of a mesh down to `depths`, each with the orthonormal polynomials up to `degrees`.

    The mesh has a power of two of cells on each axis: 2^depth for histograms, and more for polynomials.
    """

    def __init__(self, mesh: ProductGrid, depths: Sequence[int], degrees: Sequence[int]) -> None:
        self.mesh, self.depths, self.degrees = mesh, tuple(depths), tuple(degrees)
        self.edges = [e[:: (len(e) - 1) >> depth] for e, depth in zip(mesh.edges, depths, strict=True)]
        self.bounds = [[e[end] for end in node_bounds(depth)] for e, depth in zip(self.edges, depths, strict=True)]
        self.functions = math.prod(degree + 1 for degree in degrees)

    @cached_property
    def inverse_volumes(self) -> Floats:
        """One over the volume of each rectangle, and zero for those without one."""
        return volumes([1 / np.where(upper > lower, upper - lower, np.inf) for lower, upper in self.bounds])

    def sums(self, weights: Floats) -> Floats:
        """Return the sum of the weights in each rectangle."""
        fine = self.mesh.sums(weights)
        if self.functions > 1:
            split = [size for cells, J in zip(fine.shape, self.depths, strict=True) for size in (2**J, cells >> J)]
            fine = fine.reshape(split).sum(axis=tuple(range(1, len(split), 2)))
        return pyramid(fine, len(self.depths))

    def moments(self, weights: Floats) -> Floats:
        """Return the weighted sums of the Legendre polynomials, on each rectangle: (functions, *rectangles)."""
        if self.functions == 1:
            return self.sums(weights)[None]
        moments = self.mesh.sums(weights)[None]
        for levels in self._means:  # each axis in turn is contracted, and its nodes are put last
            functions, rest = len(moments), moments.shape[2:]
            found = [means @ moments.reshape(functions, len(means), means.shape[2], -1) for means in levels]
            nodes = np.concatenate(found, axis=1)
            moments = nodes.transpose(0, 2, 3, 1).reshape(-1, *rest, nodes.shape[1])
        return moments

    @cached_property
    def _means(self) -> list[list[Floats]]:
        return [
            [_cell_means(edges, level, degree) for level in range(depth + 1)]
            for edges, depth, degree in zip(self.mesh.edges, self.depths, self.degrees, strict=True)
        ]

    def corners(self, nodes: Sequence[Ints]) -> tuple[Floats, Floats]:
        """Return the lower and the upper corners of rectangles, each (d, D)."""
        corners = np.array([np.array(bounds)[:, each] for bounds, each in zip(self.bounds, nodes, strict=True)])
        return corners[:, 0], corners[:, 1]

    def density(self, nodes: Sequence[Ints], moments: Floats) -> Steps | Surface:
        """Return the density with these moments, (functions, D), on the rectangles of a partition."""
        lower, upper = self.corners(nodes)
        edges = [np.union1d(low, high) for low, high in zip(lower, upper, strict=True)]
        first, last = (
            np.array([e.searchsorted(x) for e, x in zip(edges, ends, strict=True)]).T for ends in (lower, upper)
        )
        coefficients = (moments / moments[0].sum() / (upper - lower).prod(axis=0)).T
        if self.functions == 1:
            heights = np.zeros([len(each) - 1 for each in edges])
            for start, stop, height in zip(first.tolist(), last.tolist(), coefficients[:, 0].tolist(), strict=True):
                heights[tuple(map(slice, start, stop))] = height
            return Steps(tuple(edges), heights)
        knots, per_cell = self._knots(edges)
        heights = np.zeros([len(each) for each in knots])
        for cell, (start, stop) in enumerate(zip(first * per_cell, last * per_cell, strict=True)):
            values, own = coefficients[cell].reshape([r + 1 for r in self.degrees]), tuple(map(slice, start, stop))
            for axis, degree in enumerate(self.degrees):
                places = (knots[axis][own[axis]] - lower[axis, cell]) / (upper[axis, cell] - lower[axis, cell])
                values = np.tensordot(values, legendre(places, degree + 1), (0, 0))
            heights[own] = values
        return Surface.density(tuple(knots), heights, lowered=False)

    def _knots(self, edges: Sequence[Floats]) -> tuple[list[Floats], Ints]:
        """Return knots that trace the polynomials and repeat at edges, and their number per interval."""
        room = (KNOTS / math.prod(len(each) - 1 for each in edges)) ** (1 / len(edges))
        counts = [2 if r == 0 else int(np.clip(room, r + 1, KNOTS_PER_PIECE * r)) for r in self.degrees]
        knots = [np.linspace(e[:-1], e[1:], count, axis=1).ravel() for e, count in zip(edges, counts, strict=True)]
        return knots, np.array(counts)


def _cell_means(edges: Floats, level: int, degree: int) -> Floats:
    """Return the mean of each node's polynomials over each of its mesh cells: (nodes, degree + 1, cells)."""
    left, widths = edges[:-1].reshape(2**level, -1), np.diff(edges).reshape(2**level, -1)
    lengths = widths.sum(axis=1, keepdims=True)
    places, shares = leggauss(degree // 2 + 1)
    u = (left - left[:, :1] + widths * (places[:, None, None] + 1) / 2) / np.where(lengths > 0, lengths, 1)
    return np.asarray(np.einsum("kqnc,q->nkc", legendre(u.ravel(), degree + 1).reshape(-1, *u.shape), shares / 2))
