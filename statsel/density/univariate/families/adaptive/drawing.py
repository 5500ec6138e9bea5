"""From fitted weights per bin to a curve."""

import numpy as np

from statsel.arrays import Floats
from statsel.binning.univariate import UnivariateData
from statsel.density.common.curve import Curve
from statsel.density.univariate.families.adaptive.binning import Binning

DENSITY_FLOOR = (
    0.02  # observations' worth of mass spread over the binning, so that a new value there is never impossible
)
EDGE_FALL = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8])  # knots past an edge, in lengths of its fall
TAIL = np.geomspace(0.6, 1e4, 24)  # and further knots, in lengths of the binning
PER_COARSE_BIN = 8


def draw(binning: Binning, masses: Floats, binned: UnivariateData) -> Curve:
    """Return the density with these masses in the binning's bins."""
    density_floor = DENSITY_FLOOR / binning.n_eff * masses.sum() * min(1, 100 / binning.n_eff) ** 0.5
    knots, heights = binning.middles, (masses + density_floor / len(masses)) / binning.widths
    if binned.outcomes:  # each outcome must get just its bin's mass
        edges = binning.centre + binning.scale * binning.edges
        lengths = np.diff(binned.outcomes.value(edges))  # the floor is level in the data's own units
        steps = Curve.steps(edges, (masses + density_floor * lengths / lengths.sum()) / binning.widths)
        return steps.cut(*binned.possible)
    if binning.coarse and len(knots) > 3:
        knots, heights = _refined(binning, heights)
    fractions, powers = np.frexp(heights)
    heights = np.ldexp(fractions.round(10), powers)  # so that rounding error puts no ripple on a level stretch
    ends = heights[[0, -1]]
    if binning.circular:
        ends[:] = ends.mean()
    knots, heights = (
        np.concatenate([binning.edges[:1], knots, binning.edges[-1:]]),
        np.concatenate([ends[:1], heights, ends[1:]]),
    )
    if not binning.circular:
        faint = density_floor / (knots[-1] - knots[0]) / 10
        (left, below), (right, above) = (_tail(binning, side, ends[side], faint, binned.resolution) for side in (0, 1))
        knots = np.concatenate([knots[0] - left[::-1], knots, knots[-1] + right])
        heights = np.concatenate([below[::-1], heights, above])
    return Curve(binning.centre + binning.scale * knots, heights).cut(*binned.possible)


def _tail(binning: Binning, side: int, height: float, faint: float, resolution: float) -> tuple[Floats, Floats]:
    """Return distances past one end of the binning, and the heights there.

    An edge found in the data is known only to within the spacing of the values, so the density falls over that length.
    """
    length = binning.edges[-1] - binning.edges[0]
    fall = max(0.7 * (binning.spacings[side] - resolution / binning.scale), 1e-3 * binning.widths[-side])
    distances = np.concatenate([min(fall, length / 16) * EDGE_FALL, length * TAIL])
    heights = faint * (1 + 30 * distances / length) ** -6
    heights[: len(EDGE_FALL)] += height * np.exp(-EDGE_FALL) * (EDGE_FALL[-1] > EDGE_FALL)
    return distances, heights


def _refined(binning: Binning, heights: Floats) -> tuple[Floats, Floats]:
    """Return a smooth curve through the heights of bins that are too wide to join by lines.

    It is a quadratic B-spline in the square root, which keeps it positive. The control points are corrected for
    that spline's own smoothing, and for a bin's height being a mean over the bin.
    """
    bins = np.arange(-1, len(heights) + 1)
    neighbours = bins % len(heights) if binning.circular else bins.clip(0, len(heights) - 1)
    controls = roots = np.sqrt(heights)
    for _ in range(3):
        averaged = np.convolve(controls[neighbours], [1 / 6, 2 / 3, 1 / 6], "valid")
        controls = np.maximum(controls + roots - averaged, roots / 4)
    padded, t = controls[neighbours], (np.arange(PER_COARSE_BIN) + 0.5) / PER_COARSE_BIN
    values = (
        np.outer(padded[:-2], (1 - t) ** 2 / 2)
        + np.outer(controls, 0.5 + t * (1 - t))
        + np.outer(padded[2:], t * t / 2)
    )
    return (binning.edges[:-1, None] + np.outer(binning.widths, t)).ravel(), values.ravel() ** 2
