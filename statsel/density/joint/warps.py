"""Increasing maps from one variable's range onto the line, on which a Gaussian mixture then lives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Floats
from statsel.density.common.curve import Curve
from statsel.density.joint.gaussians import LARGEST_SCORE, normal_cdf, normal_scores
from statsel.recording.axis import on_turn

TINY, HUGE = 1e-300, 1e150
NEAR_BOUND = np.geomspace(1e-30, 1, 400)  # the distances from a bound, in scales, at which a logarithm is traced
EDGE_SCORE = 4.0  # at a hard edge the normal score is infinite, and the density must not be


def within_turn(x: Floats, start: float, period: float | None) -> Floats:
    """Return angles on the turn from `start`. Those on it already keep every digit, so a point mass stays one."""
    return np.where((x < start) | (x >= start + period), on_turn(x, start, period), x) if period else x


class Warp(ABC):
    """A map that is about standardised on the data. A circular variable's has a `period`."""

    period: float | None

    @abstractmethod
    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the places on the line at which to read a density, and the logarithm of the map's slope."""

    @abstractmethod
    def inverse(self, z: Floats) -> Floats:
        """Return the values at these places on the line."""

    @abstractmethod
    def limit(self, x: Floats) -> Floats:
        """Return the places below which lies the mass at or below `x`."""

    @property
    @abstractmethod
    def knots(self) -> Floats:
        """Values that trace the changes of the slope. One that is repeated is a jump."""

    @property
    def turn(self) -> float:
        """The length after which the line repeats, or 0 if it does not."""
        return 0.0


def _unbend(distance: Floats, knee: float) -> tuple[Floats, Floats]:
    """Return the inverse of the softplus function, and its log slope: a logarithm below the knee, and linear above."""
    bend = np.log(np.maximum(-np.expm1(-np.maximum(distance, 0) / knee), TINY))
    return distance + knee * bend, -bend


def _bend(place: Floats, knee: float) -> Floats:
    return np.asarray(knee * np.logaddexp(0, place / knee))


@dataclass(frozen=True, eq=False)
class Stretch(Warp):
    """A linear map, which turns into a logarithm within about `knees` of each finite end of the `bounds`.

    The density has no value at a bound itself, and is read at the `inner` point in its place.
    """

    centre: float
    scale: float
    bounds: tuple[float, float] = (-np.inf, np.inf)
    knees: tuple[float, float] = (1.0, 1.0)
    period: float | None = None
    inner: tuple[float, float] | None = None

    def _from_below(self, x: Floats) -> tuple[Floats, Floats]:
        return _unbend(x - self.bounds[0], self.knees[0]) if np.isfinite(self.bounds[0]) else (x, np.zeros(x.shape))

    @cached_property
    def _top(self) -> float:
        return float(self._from_below(np.array(self.bounds[1]))[0])

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        if self.period:
            x = on_turn(x, self.centre - self.period / 2, self.period)
        for bound, inner in zip(self.bounds, self.inner or (), strict=False):
            x = np.where(x == bound, inner, x)
        return self._mapped(x)

    def limit(self, x: Floats) -> Floats:
        return np.where(x <= self.bounds[0], -HUGE, np.where(x >= self.bounds[1], HUGE, self._mapped(x)[0]))

    def _mapped(self, x: Floats) -> tuple[Floats, Floats]:
        place, log_slope = self._from_below(x)
        if np.isfinite(self.bounds[1]):
            place, more = _unbend(self._top - place, self.knees[1])
            place, log_slope = -place, log_slope + more
        inside = (x > self.bounds[0]) & (x < self.bounds[1])
        return (place - self.centre) / self.scale, np.where(inside, log_slope - np.log(self.scale), -np.inf)

    def inverse(self, z: Floats) -> Floats:
        place = self.centre + self.scale * z
        if np.isfinite(self.bounds[1]):
            place = self._top - _bend(-place, self.knees[1])
        x = self.bounds[0] + _bend(place, self.knees[0]) if np.isfinite(self.bounds[0]) else place
        return x.clip(self.bounds[0] + self.scale * NEAR_BOUND[0], self.bounds[1] - self.scale * NEAR_BOUND[0])

    @property
    def knots(self) -> Floats:
        near = self.scale * NEAR_BOUND
        knots = np.unique(np.append(self.bounds[0] + near, self.bounds[1] - near))
        return knots[(knots > self.bounds[0]) & (knots < self.bounds[1])]

    @property
    def turn(self) -> float:
        return (self.period or 0.0) / self.scale


@dataclass(frozen=True, eq=False)
class Scores(Warp):
    """Normal scores under a `curve` of unit mass. A circle is cut open where the curve's mass has reached `cut`."""

    curve: Curve
    period: float | None = None
    cut: float = 0.0

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        if self.period:
            x = on_turn(x, self.curve.knots[0], self.period)
        scores = normal_scores((self.curve.cdf(x) - self.cut) % 1 if self.period else self.curve.cdf(x))
        scores = scores.clip(-EDGE_SCORE, EDGE_SCORE)
        with np.errstate(divide="ignore"):
            return scores, np.log(self.curve.pdf(x)) + (scores**2 + np.log(2 * np.pi)) / 2

    def limit(self, x: Floats) -> Floats:
        scores = normal_scores(self.curve.cdf(x))
        return np.where(np.abs(scores) < LARGEST_SCORE, scores, 100 * scores)

    def inverse(self, z: Floats) -> Floats:
        return self.curve.ppf((normal_cdf(z) + self.cut) % 1 if self.period else normal_cdf(z))

    @property
    def knots(self) -> Floats:
        return self.curve.knots
