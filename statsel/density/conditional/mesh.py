"""Functions of the conditioning variables, held as values on a mesh of nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.conditional.trees import Trees

Corners = list[tuple[Ints, Floats]]
"""The nodes around each point, with their weights in a multilinear interpolation."""


class Place(NamedTuple):
    """Where values lie: the nodes around each, and the nearest one."""

    corners: Corners
    nearest: Ints


@dataclass(frozen=True, eq=False)
class Nodes:
    """Two or more sorted `points` along the variable in `column`. For categories they are the codes.

    At each of `breaks` there are two points, one float apart, and nothing is smoothed across them.
    """

    column: int
    points: Floats
    categorical: bool = False
    breaks: tuple[float, ...] = ()

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def stretches(self) -> Ints:
        """The number of breaks before each node."""
        return np.sort(self.breaks).searchsorted(self.points)

    def broken(self, breaks: Sequence[float]) -> "Nodes":
        """Return these nodes with more breaks. Each takes the place of the nearest ordinary inner node."""
        points = self.points
        for at in breaks:
            nearest = int(np.abs(points - at).argmin())
            gaps = np.diff(points[max(nearest - 1, 0) : nearest + 2])
            spare = len(gaps) == 2 and gaps.min() > 2 * np.spacing(abs(points[nearest]))
            points = np.union1d(np.delete(points, nearest) if spare else points, [at, np.nextafter(at, np.inf)])
        return Nodes(self.column, points, self.categorical, (*self.breaks, *breaks))

    def place(self, values: Floats) -> Place:
        """Return where `values` lie. Those beyond the ends count as at the ends."""
        if self.categorical:
            codes = values.astype(np.intp)
            return Place([(codes, np.ones(len(values)))], codes)
        values = values.clip(self.points[0], self.points[-1])
        lower = self.points[1:-1].searchsorted(values, "right")
        values -= self.points.take(lower)
        values /= np.diff(self.points).take(lower)
        return Place([(lower, 1 - values), (lower + 1, values)], lower + (values >= 0.5))


class Points:
    """Rows of the conditioning variables, which remember where they lie among any nodes."""

    def __init__(self, columns: Sequence[Floats]) -> None:
        self.columns = list(columns)
        self._places: dict[Nodes, Place] = {}

    def __len__(self) -> int:
        return len(self.columns[0])

    def among(self, nodes: Nodes) -> Place:
        """Return where the rows lie among `nodes`."""
        if nodes not in self._places:
            self._places[nodes] = nodes.place(self.columns[nodes.column])
        return self._places[nodes]

    def take(self, rows: Ints | slice) -> "Points":
        """Return some of the rows."""
        return Points([column[rows] for column in self.columns])

    def extended(self, column: Floats) -> "Points":
        """Return the same rows with one more column."""
        points = Points([*self.columns, column])
        points._places = dict(self._places)
        return points


@dataclass(frozen=True, eq=False)
class Mesh:
    """All combinations of the nodes of some variables, numbered in C order. With no variable there is one node."""

    axes: tuple[Nodes, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of nodes along each variable."""
        return tuple(map(len, self.axes))

    @property
    def size(self) -> int:
        """The number of nodes."""
        return prod(self.shape)

    def nearest(self, points: Points) -> Ints:
        """Return each row's nearest node."""
        if not self.axes:
            return np.zeros(len(points), np.intp)
        index = points.among(self.axes[0]).nearest
        for nodes in self.axes[1:]:
            index = index * len(nodes) + points.among(nodes).nearest
        return index

    def corners(self, points: Points, *, stepped: bool = False) -> Corners:
        """Return the nodes around each row, or if `stepped` only the nearest."""
        if stepped or not self.axes:
            return [(self.nearest(points), np.ones(len(points)))]
        corners = points.among(self.axes[0]).corners
        for nodes in self.axes[1:]:
            corners = [(i * len(nodes) + j, a * b) for i, a in corners for j, b in points.among(nodes).corners]
        return corners


def interpolate(values: Floats, corners: Corners) -> Floats:
    """Return `values`, given on a mesh, at the rows that have these corners."""
    total: Floats = values.take(corners[0][0]) * corners[0][1]
    for index, weight in corners[1:]:
        total += values.take(index) * weight
    return total


@dataclass(frozen=True, eq=False)
class AdditiveFunction:
    """A `constant`, plus `terms` that each have their values on a mesh, plus any `trees`."""

    constant: float = 0.0
    terms: tuple[tuple[Mesh, Floats], ...] = ()
    trees: tuple[Trees, ...] = ()

    @property
    def varies(self) -> bool:
        """Whether the function is more than its constant."""
        return bool(self.terms or self.trees)

    @classmethod
    def combined(cls, parts: Sequence["AdditiveFunction"], factors: Sequence[float]) -> "AdditiveFunction":
        """Return the sum of functions, each times its factor."""
        pairs = [(part, float(factor)) for part, factor in zip(parts, factors, strict=True) if factor]
        return cls(
            sum(part.constant * factor for part, factor in pairs),
            tuple((mesh, values * factor) for part, factor in pairs for mesh, values in part.terms),
            tuple(replace(each, values=each.values * factor) for part, factor in pairs for each in part.trees),
        )

    def smooth(self, points: Points) -> Floats:
        """Return the function without its trees."""
        total = np.full(len(points), self.constant)
        for mesh, values in self.terms:
            total += interpolate(values, mesh.corners(points))
        return total

    def __call__(self, points: Points) -> Floats:
        return sum((trees(points.columns) for trees in self.trees), self.smooth(points))
