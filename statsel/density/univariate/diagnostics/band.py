"""Pointwise intervals and a simultaneous band for a density of one variable.

They rest on the counts alone, so they hold whichever estimator was selected. The bandwidth at each point is one at
which a plain kernel estimate would have no more bias than noise; the local parabola then has far less.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from statsel.arrays import Floats
from statsel.binning.univariate import LEAST_BANDWIDTH, UnivariateData
from statsel.density.univariate.diagnostics.local import LocalCounts

ANCHORS = 96  # quantiles at which the bandwidth is chosen
LEAST_OBSERVATIONS = 6  # within a bandwidth of an anchor
LADDER = 2.0 ** (np.arange(-12, 4) / 2)  # multiples of the normal reference bandwidth
STRAIN = 4.0  # a bend of this many standard errors is real; benchmarks/bands.py checks the coverage that results
BACK = 2  # the bandwidth is this many rungs below the first with a real bend, or below the top
GROWTH = 0.15  # the most that the bandwidth grows per unit of distance
KNOTS_PER_BANDWIDTH = 3
MOST_KNOTS = 2**13
TURNING = 1.01  # how fast the standardised estimate turns, in radians per bandwidth: ‖L′‖/‖L‖ for its kernel L


@dataclass(frozen=True, eq=False)
class Band:
    """A bias-corrected estimate at `knots`, with what its intervals need.

    `slack` allows for what rounding hides, `length` is the number of bandwidths that the knots span, and `size` the
    effective number of observations.
    """

    knots: Floats
    height: Floats
    variance: Floats
    variance_rate: Floats
    slack: Floats
    length: float
    size: float

    @classmethod
    def of(cls, binned: UnivariateData) -> "Band":
        """Fit the continuous part of a variable."""
        counts = LocalCounts.of(binned)
        cones = _Cones.of(counts)
        knots = cones.grid(*_extent(counts))
        h = cones.at(knots)
        fit = counts.fit(knots, h)
        slack = np.abs(fit.bend) * (binned.resolution / h) ** 2 / 12
        length = float(np.diff(knots) @ (2 / (h[1:] + h[:-1])))
        return cls(knots, fit.height, fit.variance, fit.variance_rate, slack, length, binned.n_eff)

    def critical_value(self, alpha: float, *, simultaneous: bool) -> float:
        """Return the number of standard errors: for the whole curve, by Rice's formula for the expected crossings."""
        normal = NormalDist()
        z = -normal.inv_cdf(alpha / 2)
        for _ in range(20 * simultaneous):  # a fixed point, which contracts fast
            outside = math.erfc(z / math.sqrt(2)) * math.exp(z * z / 2)
            z = math.sqrt(2 * math.log((TURNING * self.length / math.pi + outside) / alpha))
        return z

    def limits(self, x: Floats, alpha: float, *, simultaneous: bool) -> tuple[Floats, Floats]:
        """Return the lower and upper limits at `x`.

        Counts are skewed, so the lower limit is set on the scale of square roots. Few observations understate their own
        variance, so the upper limit is at least the density under which the estimate would be that many errors low.
        """
        z = self.critical_value(alpha, simultaneous=simultaneous)
        height, rate = np.maximum(self.height, 0), z * z * self.variance_rate
        radius = z * np.sqrt(self.variance)
        shortfall = np.divide(radius, 2 * height, out=np.ones(len(height)), where=radius < 2 * height)
        lower = np.maximum(height * (1 - shortfall) ** 2 - self.slack, 0)
        upper = height + self.slack + np.maximum(radius, rate / 2 + np.sqrt(rate * (height + rate / 4)))
        beyond = np.maximum(np.maximum(self.knots[0] - x, x - self.knots[-1]), 0)
        with np.errstate(divide="ignore", over="ignore"):  # a falling tail this high would have shown itself by now
            unseen = -math.log(alpha / 4) / self.size / beyond
        return np.interp(x, self.knots, lower, 0, 0), np.minimum(np.interp(x, self.knots, upper), unseen)


def _extent(counts: LocalCounts) -> tuple[float, float]:
    binned = counts.binned
    if binned.axis.period:
        return binned.span
    low, high = np.where(np.isfinite(counts.ends), counts.ends, (binned.cells.left[0], binned.cells.right[-1]))
    return float(low), float(high)


@dataclass(frozen=True, eq=False)
class _Cones:
    """The bandwidth at `anchors`, from which it grows no faster than `GROWTH`."""

    anchors: Floats
    bandwidths: Floats

    @classmethod
    def of(cls, counts: LocalCounts) -> "_Cones":
        binned = counts.binned
        tail = np.geomspace(min(0.5 / binned.n_eff, 0.5 / ANCHORS), 1 / ANCHORS, 12)
        levels = np.concatenate([tail, np.arange(2, ANCHORS - 1) / ANCHORS, 1 - tail[::-1]])
        anchors, first = np.unique(binned.quantiles(levels), return_index=True)
        levels = levels[first]
        least = np.maximum(
            _width(binned, levels, 2 * LEAST_OBSERVATIONS / binned.n_eff) / 4,
            np.maximum(LEAST_BANDWIDTH * binned.resolution, 256 * np.abs(np.spacing(anchors))),
        )
        reference = np.maximum(_width(binned, levels, 0.3) / (0.3 * math.sqrt(2 * math.pi)), binned.densest[1])
        reference = np.minimum(reference * binned.n_eff**-0.2, (binned.axis.period or np.inf) / 7)
        rungs = np.maximum(reference[:, None] * LADDER, least[:, None])
        bent = counts.fit(anchors[:, None], rungs).strain > STRAIN
        rung = np.maximum(np.where(bent.any(axis=1), bent.argmax(axis=1), len(LADDER) - 1) - BACK, 0)
        bandwidths = rungs[np.arange(len(anchors)), rung]
        if binned.axis.period:
            anchors, bandwidths = np.concatenate(anchors + binned.axis.period * np.c_[-1:2]), np.tile(bandwidths, 3)
        return cls(anchors, (bandwidths + GROWTH * np.abs(anchors - anchors[:, None])).min(axis=1))

    def at(self, x: Floats) -> Floats:
        """Return the bandwidth at any points."""
        after = self.anchors.searchsorted(x)
        nearest = np.clip([after - 1, after], 0, len(self.anchors) - 1)
        bandwidths: Floats = (self.bandwidths[nearest] + GROWTH * np.abs(x - self.anchors[nearest])).min(axis=0)
        return bandwidths

    def grid(self, low: float, high: float) -> Floats:
        """Return points from `low` to `high` that are a fraction of a bandwidth apart."""
        knots = np.union1d([low, high], self.anchors[(self.anchors > low) & (self.anchors < high)])
        while len(knots) < MOST_KNOTS:
            h, gaps = self.at(knots), np.diff(knots)
            wide = gaps * KNOTS_PER_BANDWIDTH > np.minimum(h[1:], h[:-1])
            if len(finer := np.union1d(knots, knots[:-1][wide] + gaps[wide] / 2)) == len(knots):
                break
            knots = finer
        return knots


def _width(binned: UnivariateData, levels: Floats, share: float) -> Floats:
    """Return the width of the shortest of three stretches with this share of the data: before, around or after."""
    share = min(share, 1.0)
    starts = np.clip(levels - share * np.array([[1], [0.5], [0]]), 0, 1 - share)
    widths: Floats = (binned.quantiles(starts + share) - binned.quantiles(starts)).min(axis=0)
    return widths
