"""Densities given on a product grid: constant in each cell, or multilinear between knots."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from typing import Self

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.density.common.curve import Curve
from statsel.density.common.multivariate import Joint, draw, in_blocks

SAMPLED_FROM = 2**17  # heights, past which every third on each axis tells how far to lower them


def _integral(heights: Floats, areas: list[Floats]) -> float:
    for each in reversed(areas):
        heights = heights @ each.astype(heights.dtype)
    return float(heights)


@dataclass(frozen=True, eq=False)
class _Product(Joint):
    """A sum of products of one function per axis, with `heights` as coefficients. It is zero outside the knots."""

    knots: tuple[Floats, ...]
    heights: Floats

    @abstractmethod
    def _partial(self, knots: Floats, x: Floats) -> Floats:
        """Return the integral of each function of an axis up to each x, (N, functions)."""

    @abstractmethod
    def _within(self, knots: Floats, function: Ints, rng: np.random.Generator) -> Floats:
        """Return a draw from each of the given functions of an axis."""

    @cached_property
    def _areas(self) -> list[Floats]:
        return [self._partial(knots, knots[-1:])[0] for knots in self.knots]

    def _pieces(self, x: Floats) -> tuple[list[Ints], Bools]:
        """Return the interval that each point lies in on each axis, and which points are within the knots."""
        pairs = list(zip(self.knots, x, strict=True))
        inside = np.logical_and.reduce([(values >= knots[0]) & (values <= knots[-1]) for knots, values in pairs])
        return [knots[1:-1].searchsorted(values, "right") for knots, values in pairs], inside

    def cdf(self, x: Floats) -> Floats:
        def block(points: Floats) -> Floats:
            rest = self._partial(self.knots[0], points[0]) @ self.heights.reshape(len(self.heights), -1)
            for knots, values, count in zip(self.knots[1:], points[1:], self.heights.shape[1:], strict=True):
                slabs = rest.reshape(len(values), count, rest.shape[1] // count)
                rest = np.einsum("nj,njk->nk", self._partial(knots, values), slabs)
            return rest[:, 0]

        return in_blocks(block, x, max(math.prod(self.heights.shape[1:]), len(self.heights)))

    def rvs(self, count: int, rng: np.random.Generator) -> Floats:
        masses = self.heights * reduce(np.multiply.outer, self._areas)
        functions = np.unravel_index(draw(masses.ravel(), count, rng), masses.shape)
        return np.array([self._within(knots, each, rng) for knots, each in zip(self.knots, functions, strict=True)])

    def marginal(self, axes: Sequence[int]) -> Self:
        heights = self.heights
        for axis in sorted(set(range(heights.ndim)) - set(axes), reverse=True):
            heights = np.tensordot(heights, self._areas[axis], (axis, 0))
        return type(self)(tuple(self.knots[axis] for axis in axes), heights.transpose(np.argsort(np.argsort(axes))))


@dataclass(frozen=True, eq=False)
class Steps(_Product):
    """One height in each cell between the knots."""

    def pdf(self, x: Floats) -> Floats:
        pieces, inside = self._pieces(x)
        return np.where(inside, self.heights[tuple(pieces)], 0.0)

    def curve(self, axis: int) -> Curve:
        return Curve.steps(self.knots[axis], self.marginal([axis]).heights)

    def _partial(self, knots: Floats, x: Floats) -> Floats:
        return np.clip(x[:, None] - knots[:-1], 0, np.diff(knots))

    def _within(self, knots: Floats, function: Ints, rng: np.random.Generator) -> Floats:
        return rng.uniform(knots[function], knots[function + 1])


@dataclass(frozen=True, eq=False)
class Surface(_Product):
    """One height at each knot, and multilinear between them. A repeated knot is a jump."""

    @classmethod
    def density(cls, knots: tuple[Floats, ...], heights: Floats, *, lowered: bool = True) -> "Surface":
        """Return a signed surface of mass about one as a density.

        The mass that cutting off the negative parts adds is taken back by lowering the whole, which costs the least
        squared error, or if not `lowered` by scaling it.
        """
        areas, level = cls(knots, heights)._areas, 0.0
        if lowered:
            some = (slice(None, None, 1 + 2 * (heights.size > SAMPLED_FROM)),) * heights.ndim
            volumes = reduce(np.multiply.outer, (each[some[0]] * some[0].step for each in areas)).ravel()
            flat = np.maximum(heights[some].ravel(), 0, dtype=float)
            target = float(volumes @ heights[some].ravel()) + max(1 - _integral(heights, areas), 0)
            for _ in range(8):  # Newton's method, which approaches from above
                if (excess := float(volumes @ flat) - target) < 1e-4:
                    break
                level += (drop := excess / float(volumes @ (flat > 0)))
                flat = np.maximum(flat - drop, 0)
        heights = np.subtract(heights, level, dtype=float)
        np.maximum(heights, 0, out=heights)
        heights /= _integral(heights, areas)
        return cls(knots, heights)

    def pdf(self, x: Floats) -> Floats:
        pieces, inside = self._pieces(x)
        sides = []
        for knots, values, piece in zip(self.knots, x, pieces, strict=True):
            share = (values.clip(knots[0], knots[-1]) - knots[piece]) / np.diff(knots)[piece]
            sides.append([(piece, 1 - share), (piece + 1, share)])
        total = np.zeros(x.shape[1])
        for corner in product(*sides):
            nodes, shares = zip(*corner, strict=True)
            total += self.heights[nodes] * math.prod(shares)
        return total * inside

    def curve(self, axis: int) -> Curve:
        return Curve(self.knots[axis], self.marginal([axis]).heights)

    def _partial(self, knots: Floats, x: Floats) -> Floats:
        widths = np.diff(knots)
        past = np.clip(x[:, None] - knots[:-1], 0, widths)
        rising = past * (past / np.where(widths > 0, 2 * widths, 1))
        integrals = np.zeros((len(x), len(knots)))
        integrals[:, :-1] = past - rising
        integrals[:, 1:] += rising
        return integrals

    def _within(self, knots: Floats, function: Ints, rng: np.random.Generator) -> Floats:
        gaps = np.diff(knots, prepend=knots[0], append=knots[-1])
        before, after = gaps[function], gaps[function + 1]
        side = np.where(rng.random(len(function)) * (before + after) < before, -before, after)
        return np.asarray(knots[function] + side * (1 - np.sqrt(rng.random(len(function)))))
