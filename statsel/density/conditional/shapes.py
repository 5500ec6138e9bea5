"""How the shape of a standardised response changes with x: at each x, a density on [0, 1] for its overall rank."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.conditional.mesh import AdditiveFunction, Corners, Mesh, Points, interpolate
from statsel.density.conditional.standardiser import TINY
from statsel.density.conditional.trees import Trees
from statsel.numerics.bases import cosine

LEAST_FOREST_RATIO = 0.01  # a cosine series dips below zero where the truth is merely small


@dataclass(frozen=True, eq=False)
class Ratios:
    """For each node of a mesh, a density on [0, 1] that is linear between `knots`. A repeated knot is a jump.

    Between nodes the densities are mixed, unless they are `stepped`.
    """

    mesh: Mesh
    knots: Floats
    heights: Floats
    stepped: bool = False

    @classmethod
    def of(cls, mesh: Mesh, knots: Floats, heights: Floats, *, stepped: bool = False) -> "Ratios":
        """Return `heights`, one row a node, made non-negative with unit mass. A row without mass becomes flat."""
        heights = np.maximum(heights, 0)
        mass = (heights[:, 1:] + heights[:, :-1]) @ (np.diff(knots)[:, None] / 2)
        return cls(mesh, knots, np.divide(heights, mass, out=np.ones_like(heights), where=mass > 1e-12), stepped)

    @cached_property
    def running(self) -> Floats:
        """The mass below each knot."""
        running = np.zeros_like(self.heights)
        np.cumsum((self.heights[:, 1:] + self.heights[:, :-1]) * (np.diff(self.knots) / 2), axis=1, out=running[:, 1:])
        return running

    def rows(self, points: Points) -> "RatioRows":
        """Return the densities at some rows."""
        return self.of_nodes(self.mesh.corners(points, stepped=self.stepped))

    def of_nodes(self, corners: Corners) -> "RatioRows":
        """Return the densities that mix these nodes."""
        return RatioRows(self, [(index * len(self.knots), weight) for index, weight in corners])

    def one_each(self) -> "RatioRows":
        """Return the densities of a table that has a line for each row."""
        return self.of_nodes([(np.arange(len(self.heights)), np.ones(len(self.heights)))])

    def _piece(self, corners: Corners, piece: Ints) -> tuple[Floats, Floats, Floats]:
        """Return the mass below a piece, the height at its start, and its slope."""
        start = [(index + piece, weight) for index, weight in corners]
        flat = self.heights.ravel()
        first, width = interpolate(flat, start), self.knots[piece + 1] - self.knots[piece]
        slope = (interpolate(flat[1:], start) - first) / np.where(width > 1e-200, width, 1)
        return interpolate(self.running.ravel(), start), first, slope

    def at(self, corners: Corners, p: Floats) -> tuple[Floats, Floats]:
        """Return the density and the distribution function at `p`."""
        piece = self.knots[1:-1].searchsorted(p, "right")
        below, first, slope = self._piece(corners, piece)
        past = p - self.knots[piece]
        return np.maximum(first + slope * past, 0), below + past * (first + slope * past / 2)

    def ppf(self, corners: Corners, levels: Floats) -> Floats:
        """Return the points with so much mass below them."""
        piece, last = np.zeros(np.broadcast_shapes(levels.shape, corners[0][0].shape), np.intp), len(self.knots) - 2
        levels = levels.clip(TINY, 1 - 1e-14)
        for bit in reversed(range(last.bit_length())):
            trial = np.minimum(piece + (1 << bit), last)
            below = interpolate(self.running.ravel(), [(index + trial, weight) for index, weight in corners])
            piece = np.where(below < levels, trial, piece)
        below, first, slope = self._piece(corners, piece)
        root = first + np.sqrt(np.maximum(first**2 + 2 * slope * (levels - below), 0))
        found: Floats = self.knots[piece] + 2 * (levels - below) / np.maximum(root, TINY)
        return np.minimum(found, self.knots[piece + 1])


FLAT = Ratios(Mesh(), np.array([0.0, 1.0]), np.ones((1, 2)))


class RatioRows(NamedTuple):
    """The densities at some rows: where each one's nodes start in the flattened `table`, with their weights."""

    table: Ratios
    corners: Corners


@dataclass(frozen=True, eq=False)
class ForestRatios:
    """Densities whose coefficients on cos(πu), cos(2πu) and so on are given by `trees`."""

    trees: Trees

    @cached_property
    def knots(self) -> Floats:
        """The points between which the densities are linear: eight to a period of the last cosine."""
        return np.linspace(0, 1, 4 * self.trees.values.shape[1] + 1)

    def table(self, coefficients: Floats) -> Ratios:
        """Return the density for each row of `coefficients`."""
        heights = 1 + coefficients @ cosine(self.knots, coefficients.shape[1] + 1)[1:]
        return Ratios.of(Mesh(), self.knots, np.maximum(heights, LEAST_FOREST_RATIO))

    def rows(self, points: Points) -> RatioRows:
        """Return the densities at some rows."""
        return self.table(self.trees(points.columns)).one_each()


@dataclass(frozen=True, eq=False)
class ClassRatios:
    """Densities that are flat between `borders`. Each of `logits` gives a class's chance, given no earlier class."""

    borders: Floats
    logits: tuple[AdditiveFunction, ...]

    @cached_property
    def knots(self) -> Floats:
        """The borders, with a jump at each inner one."""
        return np.repeat(self.borders, 2)[1:-1]

    def table(self, logits: Sequence[Floats]) -> Ratios:
        """Return the density at each row, from the values of the logits there."""
        heights = np.vstack(chances(logits, len(logits[0]))).T / np.maximum(np.diff(self.borders), 1e-12)
        return Ratios.of(Mesh(), self.knots, np.repeat(heights, 2, axis=1))

    def rows(self, points: Points) -> RatioRows:
        """Return the densities at some rows."""
        return self.table([logit(points) for logit in self.logits]).one_each()


def logistic(logits: Floats) -> Floats:
    """Return the probabilities that have these logits."""
    return 0.5 + 0.5 * np.tanh(logits / 2)


def chances(logits: Sequence[Floats], rows: int) -> tuple[Floats, Floats]:
    """Return the chance of each outcome, whose logit is given that no earlier one occurred, and the chance of none."""
    shares, left = np.empty((len(logits), rows)), np.ones(rows)
    for share, logit in zip(shares, logits, strict=True):
        share[:] = left * logistic(logit)
        left -= share
    return shares, left
