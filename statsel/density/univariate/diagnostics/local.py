"""Local polynomial estimates of a density, read from a binned sample's running sums.

Around each point the data are counted into a few dozen bins, and a parabola is fitted to the counts under a bell.
That is a kernel estimate without its leading bias, at an edge as well as inside. Its cost does not depend on n.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats
from statsel.binning.univariate import UnivariateData

REACH = 3.5  # of the window, in bandwidths
BINS = 28  # in the window
SOFT_EDGE = 1.5  # data that thin out more slowly than this power of the distance may end in a jump
_STEPS = np.linspace(-REACH, REACH, BINS + 1)


class LocalFit(NamedTuple):
    """The estimate at some points.

    `variance` is estimated from the data in each window, and `variance_rate` times a flat density is what it would be
    under that density. `bend` is h² times the second derivative, and `strain` is the distance
    from a local straight line, in standard errors.
    """

    height: Floats
    variance: Floats
    variance_rate: Floats
    bend: Floats
    strain: Floats


@dataclass(frozen=True, eq=False)
class LocalCounts:
    """A binned sample, and the `ends` that no window crosses."""

    binned: UnivariateData
    ends: tuple[float, float]

    @classmethod
    def of(cls, binned: UnivariateData) -> "LocalCounts":
        """End at a declared support, or where the data stay dense up to their last value."""
        ends = list(binned.axis.support)
        outermost = (binned.bulk.start == 0, binned.bulk.stop == len(binned.cells))
        for side, last in enumerate((binned.cells.left[0], binned.cells.right[-1])):
            if not binned.axis.period and outermost[side] and binned.end_powers[side] < SOFT_EDGE:
                tenth = binned.quantiles([abs(side - min(10 / binned.n_eff, 0.5))])[0]
                if abs(ends[side] - last) > abs(tenth - last):  # the data end well short of any declared end
                    ends[side] = float(last)
        return cls(binned, (ends[0], ends[1]))

    def between(self, edges: Floats) -> Floats:
        """Return the weights, and the squared weights, between successive `edges` along the last axis."""
        binned, sums = self.binned, np.array([self.binned.weight, self.binned.sum_sq_weights])
        flat, turns = edges.ravel(), np.zeros(1)
        if binned.axis.period:
            turns, flat = np.divmod(flat - binned.circle_start, binned.axis.period)
            flat += binned.circle_start
        below = binned.cells.below(sums, np.where(flat >= self.ends[1], np.inf, flat))
        found: Floats = np.diff((below + turns * sums.sum(axis=1, keepdims=True)).reshape(2, *edges.shape))
        return found

    def fit(self, x: Floats, h: Floats) -> LocalFit:
        """Return the fit at each of `x` with the bandwidths `h`, which broadcast."""
        x, h = x[..., None], h[..., None]
        edges = np.clip(x + h * _STEPS, *self.ends)
        weight, square = self.between(edges)
        width = np.diff(edges) / h
        u = ((edges[..., 1:] + edges[..., :-1]) / 2 - x) / h
        bell = np.exp(-(u**2) / 2) * (width > 0)
        line, parabola, curvature = _equivalent_kernels(u, bell, width)
        h = h[..., 0]
        noise = np.maximum(square.sum(axis=-1), 0) / np.maximum(weight.sum(axis=-1), 1e-300)
        noise = np.where(weight.sum(axis=-1) > 1e-12, noise, 1 / self.binned.n_eff)
        gap, level = parabola - line, np.vecdot(bell, square) / np.vecdot(bell, width)
        gap_variance = np.maximum(np.vecdot(gap**2, square), np.vecdot(gap**2, width) * level)  # a dip hides its noise
        return LocalFit(
            np.vecdot(parabola, weight) / h,
            np.maximum(np.vecdot(parabola**2, square), 0) / h**2,
            np.vecdot(parabola**2, width) * noise / h,
            np.vecdot(curvature, weight) / h,
            np.abs(np.vecdot(gap, weight)) / np.sqrt(gap_variance + noise**2 / 16),
        )


def _equivalent_kernels(u: Floats, bell: Floats, width: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the weights on the bins that give a fitted line at zero, a fitted parabola, and its second derivative."""
    measure = bell * width
    measure_total = measure.sum(axis=-1, keepdims=True)

    def mean(values: Floats) -> Floats:
        found: Floats = np.vecdot(values, measure)[..., None] / measure_total
        return found

    centre = mean(u)
    first = u - centre  # orthogonal polynomials under the bell, which need no matrix inverse
    spread = mean(first**2) + 1e-12
    skew = mean(first**3) / spread
    second = first * (first - skew) - spread
    line = bell / measure_total * (1 - centre * first / spread)
    bend = bell / measure_total * second / (mean(second**2) + 1e-12)
    return line, line + bend * (centre * (centre + skew) - spread), 2 * bend
