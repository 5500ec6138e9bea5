"""A conditional distribution as plain arrays.

The response is standardised, z = (g(y) − m(x))/s(x), and the density of z given x is a `base` curve f₀(z) times a
ratio c(F₀(z) | x). The ratio is itself a density on [0, 1] at every x, so the product integrates to one.

Methods take the rows of the conditioning variables, and values whose last axis runs over those rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from statsel.arrays import Floats
from statsel.density.common.curve import Curve
from statsel.density.conditional.mesh import AdditiveFunction, Points
from statsel.density.conditional.shapes import ClassRatios, ForestRatios, RatioRows, Ratios, chances
from statsel.density.conditional.standardiser import TINY, Standardiser

_TAIL = np.geomspace(1e-7, 1 / 128, 24)
FINE_LEVELS = np.unique(np.concatenate([np.linspace(0, 1, 129), _TAIL, 1 - _TAIL]))
FLOOR_MASS = 1e-12  # of the Cauchy density that orders the log densities of values past the end of the curve
TIE = 1e-9  # densities or chances that differ by less than this share are equal


@dataclass(frozen=True, eq=False)
class ConditionalCurve:
    """The continuous part of a conditional distribution, cut off at `bounds` and scaled back to unit mass.

    `ratios` may use the fitted location as one more column, after the conditioning variables.
    """

    standardiser: Standardiser
    base: Curve
    ratios: Ratios | ForestRatios | ClassRatios
    bounds: tuple[float, float]

    @cached_property
    def slabs(self) -> tuple[Floats, Floats]:
        """Fine levels of the base curve, and its mean between each two."""
        levels = np.union1d(FINE_LEVELS, self.ratios.knots)
        inside = levels[:-1, None] + np.diff(levels)[:, None] * (np.arange(32) + 0.5) / 32
        return levels, self.base.ppf(inside).mean(axis=1)

    def at(self, points: Points) -> "Slices":
        """Return the curve at some rows."""
        location, scale = self.standardiser.at(points, self.bounds)
        return Slices(self, location, scale, self.ratios.rows(points.extended(location)))


@dataclass(frozen=True, eq=False)
class PartitionedConditionalCurve(ConditionalCurve):
    """A curve that was fitted cell by cell, and the columns of a table of those `cells`."""

    cells: dict[str, Any]


class Slices:
    """A conditional curve at some rows, which have these locations, scales and ratios."""

    def __init__(self, curve: ConditionalCurve, location: Floats, scale: Floats, ratios: RatioRows) -> None:
        self.curve, self.location, self.scale = curve, location, scale
        self.table, self.corners = ratios
        low, high = curve.bounds
        self.below = self._uncut(np.full(len(location), low))[1] if low > -np.inf else 0.0
        above = self._uncut(np.full(len(location), high))[1] if high < np.inf else 1.0
        self.inside = np.maximum(above - self.below, TINY)

    def _standardised(self, y: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return (self.curve.standardiser.forward(y) - self.location) / self.scale

    def _uncut(self, y: Floats) -> tuple[Floats, Floats, Floats]:
        z = self._standardised(y)
        return *self.table.at(self.corners, self.curve.base.cdf(z)), z

    def _response(self, z: Floats) -> Floats:
        return self.curve.standardiser.backward(self.location + self.scale * z).clip(*self.curve.bounds)

    def _cut(self, y: Floats, values: Floats, outside: float) -> Floats:
        return np.where((y < self.curve.bounds[0]) | (y > self.curve.bounds[1]), outside, values)

    def pdf(self, y: Floats) -> Floats:
        """Return the densities."""
        ratio, _, z = self._uncut(y)
        slope = self.curve.standardiser.slope(y.clip(*self.curve.bounds))
        return self._cut(y, self.curve.base.pdf(z) * ratio * slope / self.scale / self.inside, 0.0)

    def log_floor(self, y: Floats) -> Floats:
        """Return a log density too small to matter, which falls with the distance but is finite within the bounds."""
        low, middle, high = self.curve.base.ppf(np.array([0.1, 0.5, 0.9]))
        with np.errstate(over="ignore"):
            distance = np.hypot(1, (self._standardised(y) - middle) / (high - low))
        slope = self.curve.standardiser.slope(np.clip(y, *self.curve.bounds))
        with np.errstate(divide="ignore"):
            height = np.log(FLOOR_MASS / np.pi) + np.log(slope) - np.log(self.scale * (high - low))
        return self._cut(y, height - 2 * np.log(distance), -np.inf)

    def cdf(self, y: Floats) -> Floats:
        """Return the distribution functions."""
        return np.asarray(np.clip((self._uncut(y)[1] - self.below) / self.inside, 0, 1))

    def ppf(self, levels: Floats) -> Floats:
        """Return the quantiles."""
        return self._response(self.curve.base.ppf(self.table.ppf(self.corners, self.below + levels * self.inside)))

    def mean(self) -> Floats:
        """Return the means."""
        levels, means = self.curve.slabs
        masses = self.table.at(self.corners, levels[:, None])[1].clip(self.below, self.below + self.inside)
        total: Floats = (np.diff(masses, axis=0) * self._response(means[:, None])).sum(axis=0)
        return np.where(self.inside > TINY, total / self.inside, self._response(means[len(means) // 2]))

    def rarity(self, y: Floats) -> Floats:
        """Return the mass where the density is at most that at `y`, taking it as linear between fine quantiles."""
        heights = self.pdf(self.ppf(FINE_LEVELS[:, None]))
        low, rise = np.minimum(heights[1:], heights[:-1]), np.abs(np.diff(heights, axis=0))
        own = self.pdf(y)[..., None, :]
        with np.errstate(over="ignore"):
            below = np.clip((own * (1 + TIE) - low) / np.maximum(rise, TINY), 0, 1)
        return np.asarray(np.diff(FINE_LEVELS) @ below)


@dataclass(frozen=True, eq=False)
class ConditionalDistribution:
    """A curve and sorted `atoms`. Each of `logits` gives an atom's chance, given that no earlier one occurred.

    The logits may use the smooth part of the curve's location as one more column, since a cap or a floor is met
    where the response would otherwise pass it.
    """

    curve: ConditionalCurve
    atoms: Floats
    logits: tuple[AdditiveFunction, ...]

    @property
    def bounds(self) -> tuple[float, float]:
        """The ends of the response."""
        return self.curve.bounds

    def shares(self, points: Points) -> tuple[Floats, Floats]:
        """Return the mass of each atom at each row, and the mass that is left for the curve."""
        if self.logits:
            points = points.extended(self.curve.standardiser.location.smooth(points))
        return chances([logit(points) for logit in self.logits], len(points))

    def response(self, y: Floats) -> Floats:
        """Return values on the scale of the fit as values of the response."""
        return y

    def pdf(self, points: Points, y: Floats) -> Floats:
        """Return the density of the continuous part."""
        return self.curve.at(points).pdf(y) * self.shares(points)[1]

    def logpdf(self, points: Points, y: Floats) -> Floats:
        """Return the logarithm of that density. Only a value beyond the bounds gets -inf."""
        slices = self.curve.at(points)
        with np.errstate(divide="ignore"):
            return np.maximum(np.log(slices.pdf(y) * self.shares(points)[1]), slices.log_floor(y))

    def pmf(self, points: Points, y: Floats) -> Floats:
        """Return the probability of exactly `y`."""
        return np.asarray((self.shares(points)[0] * (self.atoms[:, None] == y[..., None, :])).sum(axis=-2))

    def cdf(self, points: Points, y: Floats) -> Floats:
        """Return the probability of a value at most `y`."""
        shares, left = self.shares(points)
        jumps = (shares * (self.atoms[:, None] <= y[..., None, :])).sum(axis=-2)
        return np.asarray(np.minimum(self.curve.at(points).cdf(y) * left + jumps, 1))

    def ppf(self, points: Points, levels: Floats) -> Floats:
        """Return the least values at which the cdf reaches `levels`."""
        slices = self.curve.at(points)
        if not self.atoms.size:
            return slices.ppf(levels)
        shares, left = self.shares(points)
        starts = slices.cdf(self.atoms[:, None]) * left + shares.cumsum(axis=0) - shares
        used = np.clip(levels[..., None, :] - starts, 0, shares).sum(axis=-2)
        found = slices.ppf(np.clip((levels - used) / np.maximum(left, TINY), 0, 1))
        for atom, start, share in zip(self.atoms, starts, shares, strict=True):
            found[(levels >= start) & (levels <= start + share)] = atom
        return found

    def mean(self, points: Points) -> Floats:
        """Return the means."""
        shares, left = self.shares(points)
        return self.curve.at(points).mean() * left + self.atoms @ shares

    def rarity(self, points: Points, y: Floats) -> Floats:
        """Return the probability of a value at most as likely as `y`. Any atom is likelier than the curve."""
        shares, left = self.shares(points)
        rarer = (shares * (shares <= self.pmf(points, y)[..., None, :] * (1 + TIE))).sum(axis=-2)
        return np.minimum(np.where(np.isin(y, self.atoms), rarer + left, left * self.curve.at(points).rarity(y)), 1)
