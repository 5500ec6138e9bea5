"""A conditional distribution as plain arrays.

The response is standardised, z = (g(y) − m(x))/s(x), and the density of z given x is a `base` curve f₀(z) times a
ratio c(F₀(z) | x). The ratio is itself a density on [0, 1] at every x, so the product integrates to one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.common.curve import Curve
from statsel.density.conditional.mesh import AdditiveFunction, Corners, Mesh, Points, interpolate

TINY = 1e-300
LOG_SCALE_REACH = 50.0  # a trend carried past its data must not take the scale to zero or infinity
_TAIL = np.geomspace(1e-7, 1 / 128, 24)
MEAN_LEVELS = np.unique(np.concatenate([np.linspace(0, 1, 129), _TAIL, 1 - _TAIL]))


@dataclass(frozen=True, eq=False)
class Standardiser:
    """The location m(x) and the scale s(x) of g(y), which is y, or log(y − origin) if there is an `origin`."""

    location: AdditiveFunction = AdditiveFunction()  # noqa: RUF009 (frozen)
    log_scale: AdditiveFunction = AdditiveFunction()  # noqa: RUF009 (frozen)
    origin: float | None = None

    def at(self, points: Points, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
        """Return the location and the scale at each row. A trend is kept within the response's `bounds`."""
        location = self.location(points)
        if self.location.terms:  # without one, the base curve has its own place
            location = location.clip(*self.forward(np.array(bounds)))
        usual = self.log_scale.constant
        return location, np.exp(self.log_scale(points).clip(usual - LOG_SCALE_REACH, usual + LOG_SCALE_REACH))

    def forward(self, y: Floats) -> Floats:
        """Return g(y)."""
        return y if self.origin is None else np.log(np.maximum(y - self.origin, TINY))

    def backward(self, g: Floats) -> Floats:
        """Return the y that has this g(y)."""
        return g if self.origin is None else np.exp(np.minimum(g, 700)) + self.origin

    def slope(self, y: Floats) -> Floats | float:
        """Return g'(y)."""
        return 1.0 if self.origin is None else 1 / np.maximum(y - self.origin, TINY)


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

    def corners(self, points: Points) -> Corners:
        """Return where each row's densities start in the flattened tables, with their weights."""
        return [(i * len(self.knots), weight) for i, weight in self.mesh.corners(points, stepped=self.stepped)]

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
        piece, last = np.zeros(len(levels), np.intp), len(self.knots) - 2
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


@dataclass(frozen=True, eq=False)
class ConditionalCurve:
    """The continuous part of a conditional distribution, cut off at `bounds` and scaled back to unit mass.

    The mesh of `ratios` may use the fitted location as one more column, after the conditioning variables.
    """

    standardiser: Standardiser
    base: Curve
    ratios: Ratios
    bounds: tuple[float, float]

    @cached_property
    def slabs(self) -> tuple[Floats, Floats]:
        """Fine levels of the base curve, and its mean between each two."""
        levels = np.union1d(MEAN_LEVELS, self.ratios.knots)
        inside = levels[:-1, None] + np.diff(levels)[:, None] * (np.arange(32) + 0.5) / 32
        return levels, self.base.ppf(inside).mean(axis=1)


@dataclass(frozen=True, eq=False)
class PartitionedConditionalCurve(ConditionalCurve):
    """A curve that was fitted cell by cell, and the columns of a table of those `cells`."""

    cells: dict[str, Any]


class Slices:
    """A conditional curve at some rows of the conditioning variables. Methods take one value for each row."""

    def __init__(self, curve: ConditionalCurve, points: Points) -> None:
        self.curve = curve
        self.location, self.scale = curve.standardiser.at(points, curve.bounds)
        self.corners = curve.ratios.corners(points.extended(self.location))
        low, high = curve.bounds
        self.below = self._uncut(np.full(len(points), low))[1] if low > -np.inf else 0.0
        above = self._uncut(np.full(len(points), high))[1] if high < np.inf else 1.0
        self.inside = np.maximum(above - self.below, TINY)

    def _uncut(self, y: Floats) -> tuple[Floats, Floats, Floats]:
        with np.errstate(over="ignore"):
            z = (self.curve.standardiser.forward(y) - self.location) / self.scale
        return *self.curve.ratios.at(self.corners, self.curve.base.cdf(z)), z

    def _response(self, z: Floats) -> Floats:
        return self.curve.standardiser.backward(self.location + self.scale * z).clip(*self.curve.bounds)

    def pdf(self, y: Floats) -> Floats:
        """Return the densities."""
        ratio, _, z = self._uncut(y)
        density = self.curve.base.pdf(z) * ratio * self.curve.standardiser.slope(y) / self.scale / self.inside
        return np.where((y < self.curve.bounds[0]) | (y > self.curve.bounds[1]), 0.0, density)

    def cdf(self, y: Floats) -> Floats:
        """Return the distribution functions."""
        return np.asarray(np.clip((self._uncut(y)[1] - self.below) / self.inside, 0, 1))

    def ppf(self, levels: Floats) -> Floats:
        """Return the quantiles."""
        return self._response(
            self.curve.base.ppf(self.curve.ratios.ppf(self.corners, self.below + levels * self.inside))
        )

    def mean(self) -> Floats:
        """Return the means."""
        levels, means = self.curve.slabs
        masses = self.curve.ratios.at(self.corners, levels[:, None])[1].clip(self.below, self.below + self.inside)
        total: Floats = (np.diff(masses, axis=0) * self._response(means[:, None])).sum(axis=0)
        return total / self.inside


@dataclass(frozen=True, eq=False)
class ConditionalDistribution:
    """A curve and sorted `atoms`. Each of `logits` gives an atom's chance, given that no earlier one occurred."""

    curve: ConditionalCurve
    atoms: Floats
    logits: tuple[AdditiveFunction, ...]

    def shares(self, points: Points) -> tuple[Floats, Floats]:
        """Return the mass of each atom at each row, and the mass that is left for the curve."""
        shares, left = np.empty((len(self.atoms), len(points))), np.ones(len(points))
        for share, logit in zip(shares, self.logits, strict=True):
            share[:] = left * logistic(logit(points))
            left -= share
        return shares, left

    def pdf(self, points: Points, y: Floats) -> Floats:
        """Return the density of the continuous part."""
        return Slices(self.curve, points).pdf(y) * self.shares(points)[1]

    def cdf(self, points: Points, y: Floats) -> Floats:
        """Return the probability of a value at most `y`."""
        shares, left = self.shares(points)
        jumps = (shares * (self.atoms[:, None] <= y)).sum(axis=0)
        return np.asarray(np.minimum(Slices(self.curve, points).cdf(y) * left + jumps, 1))

    def ppf(self, points: Points, levels: Floats) -> Floats:
        """Return the least values at which the cdf reaches `levels`."""
        slices = Slices(self.curve, points)
        if not self.atoms.size:
            return slices.ppf(levels)
        shares, left = self.shares(points)
        starts = slices.cdf(self.atoms[:, None]) * left + shares.cumsum(axis=0) - shares
        used = np.clip(levels - starts, 0, shares).sum(axis=0)
        found = slices.ppf(np.clip((levels - used) / np.maximum(left, TINY), 0, 1))
        atom, row = ((levels >= starts) & (levels <= starts + shares)).nonzero()
        found[row] = self.atoms[atom]
        return found

    def mean(self, points: Points) -> Floats:
        """Return the means."""
        shares, left = self.shares(points)
        return Slices(self.curve, points).mean() * left + self.atoms @ shares


def logistic(logits: Floats) -> Floats:
    """Return the probabilities that have these logits."""
    return 0.5 + 0.5 * np.tanh(logits / 2)
