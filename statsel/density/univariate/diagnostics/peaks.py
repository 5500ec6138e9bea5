"""The modes and the highest-density regions of an estimate."""

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.common.curve import Curve
from statsel.density.common.distribution import Distribution

PROMINENCE = 0.05  # a mode rises above its saddle by this share of the highest peak
BROAD_RISE, BROAD_MASS = 0.2, 0.02  # or, if low and broad, by this share of its own height and with this much mass
LEAST_OBSERVATIONS = 2.5  # a stray value or two make no broad mode
BISECTIONS = 200  # enough to narrow any range of heights to the spacing of floats


def modes(distribution: Distribution, size: float) -> Floats:
    """Return where the curve has peaks that stand out, from left to right. A flat top counts at its middle."""
    curve, period = distribution.curve, distribution.period
    knots, heights = curve.knots, curve.heights
    if period:  # cut the circle where it is lowest
        cut = int(heights.argmin())
        knots, heights = np.append(knots[cut:], knots[: cut + 1] + period), np.append(heights[cut:], heights[: cut + 1])
    knots, heights = np.pad(knots, 1, "edge"), np.pad(heights, 1, constant_values=heights.min() if period else 0)
    starts = np.flatnonzero(np.abs(np.diff(heights, prepend=np.inf)) > 1e-12 * heights.max())
    rises = np.diff(heights[starts]) > 0
    tops = 1 + np.flatnonzero(rises[:-1] & ~rises[1:])
    first, last = starts[tops], starts[tops + 1] - 1
    kept = _standing_out(Curve(knots, heights), first, size)
    places = distribution.on_turn((knots[first] + (knots[last] - knots[first]) / 2)[kept])
    if outcomes := distribution.outcomes:
        return outcomes.value(np.unique(np.rint(places).clip(np.ceil(knots[0]), np.floor(knots[-1]))))
    return np.sort(places)


def _standing_out(curve: Curve, tops: Ints, size: float) -> list[int]:
    """Return which of the peaks at the knots `tops` rise far enough above the saddle to a higher one."""
    peaks, dips = curve.heights[tops], np.minimum.reduceat(curve.heights, np.append(0, tops))
    left, before = _saddles(peaks, dips[:-1], ties=True)
    right, after = (part[::-1] for part in _saddles(peaks[::-1], dips[:0:-1], ties=False))
    bounds, prominent = np.concatenate([[0], tops, [len(curve.knots)]]), PROMINENCE * curve.heights.max()
    kept = []
    for peak, saddle in enumerate(np.maximum(left, right)):
        rise, around = peaks[peak] - saddle, slice(bounds[before[peak] + 1], bounds[len(tops) - after[peak]])
        if rise >= prominent or (
            rise > BROAD_RISE * peaks[peak]
            and _cap(curve.knots[around], curve.heights[around], tops[peak] - around.start, saddle)
            >= max(BROAD_MASS, LEAST_OBSERVATIONS / size)
        ):
            kept.append(peak)
    return kept


def _saddles(peaks: Floats, dips: Floats, *, ties: bool) -> tuple[Floats, Ints]:
    """Return for each peak the lowest dip back to a higher one, or with `ties` an equal one, and that peak or -1."""
    saddles, higher = dips.copy(), np.arange(len(peaks)) - 1
    for peak, height in enumerate(peaks):
        while (other := higher[peak]) >= 0 and (peaks[other] < height or (not ties and peaks[other] == height)):
            saddles[peak], higher[peak] = min(saddles[peak], saddles[other]), higher[other]
    return saddles, higher


def _cap(knots: Floats, heights: Floats, top: int, level: float) -> float:
    """Return about the mass above `level` around the knot `top`."""
    run = slice(top - int((heights[top::-1] <= level).argmax()), top + int((heights[top:] <= level).argmax()) + 1)
    return float(np.trapezoid(np.maximum(heights[run] - level, 0), knots[run]))


def highest_density(distribution: Distribution, level: float) -> tuple[Floats, Floats, Floats]:
    """Return the lower ends, upper ends and masses of the intervals that make the shortest region with this mass.

    Point masses come first, as intervals of no width. Equally high stretches are taken or left together.
    """
    if distribution.outcomes:
        return _likeliest_outcomes(distribution, level)
    heaviest = np.argsort(-distribution.shares, kind="stable")
    needed = heaviest[: distribution.shares[heaviest].cumsum().searchsorted(level) + 1]
    atoms, shares = distribution.atoms[needed], distribution.shares[needed]
    lower: Floats = np.empty(0)
    upper = mass = lower
    if (rest := level - shares.sum()) > 0:
        curve = distribution.curve
        lower, upper = _densest(curve, rest / distribution.continuous_share * curve.mass)
        mass = (curve.cdf(upper) - curve.cdf(lower)) / curve.mass * distribution.continuous_share
        if distribution.period and len(lower) > 1 and (lower[0], upper[-1]) == (curve.knots[0], curve.knots[-1]):
            upper[-1], mass[-1] = upper[0] + distribution.period, mass[-1] + mass[0]
            lower, upper, mass = lower[1:], upper[1:], mass[1:]
    order = np.append(lower, atoms).argsort(kind="stable")
    return np.append(lower, atoms)[order], np.append(upper, atoms)[order], np.append(mass, shares)[order]


def _likeliest_outcomes(distribution: Distribution, level: float) -> tuple[Floats, Floats, Floats]:
    values, masses = distribution.quadrature()
    order = np.argsort(-masses, kind="stable")
    chosen = np.isin(np.arange(len(masses)), order[: masses[order].cumsum().searchsorted(level) + 1])
    starts, stops = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2).T
    running = np.append(0, masses.cumsum())
    return values[starts], values[stops - 1], running[stops] - running[starts]


def _densest(curve: Curve, mass: float) -> tuple[Floats, Floats]:
    low, high = 0.0, float(curve.heights.max())
    for _ in range(BISECTIONS):
        if high - low <= 1e-10 * high:
            break
        lower, upper = _above(curve, middle := (low + high) / 2)
        low, high = (middle, high) if (curve.cdf(upper) - curve.cdf(lower)).sum() >= mass else (low, middle)
    return _above(curve, low)


def _above(curve: Curve, height: float) -> tuple[Floats, Floats]:
    """Return the ends of the intervals on which the curve is above `height`."""
    knots, heights = np.pad(curve.knots, 1, "edge"), np.pad(curve.heights, 1)
    at = np.flatnonzero(np.diff(heights > height))
    ends = knots[at] + (knots[at + 1] - knots[at]) * ((height - heights[at]) / (heights[at + 1] - heights[at]))
    return ends[::2], ends[1::2]
