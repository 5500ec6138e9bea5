"""Each variable of a table on its own: how it was recorded, and its default estimate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Bools, Floats
from statsel.binning.count import bin_univariate
from statsel.binning.univariate import UnivariateData
from statsel.data.rows import weight_of
from statsel.data.sample import ArraySample
from statsel.density.common.curve import Curve
from statsel.density.joint.categories import Categories
from statsel.density.joint.warps import within_turn
from statsel.density.univariate.families.auto import distribution_of, smooth
from statsel.errors import present
from statsel.recording.axis import Axis
from statsel.recording.outcomes import Outcomes

TAIL_ROWS = 0.5  # the observations' worth of mass that is spread over and past the data, so that scores are finite
TAIL = np.linspace(0, 8, 17)  # where that mass is traced, in lengths over which it falls by a factor e


@dataclass(frozen=True, eq=False)
class Margin:
    """One variable. Categories have no `line`. A discrete variable is described on the scale of its codes."""

    axis: Axis
    line: UnivariateData | None
    values: Floats

    @property
    def outcomes(self) -> Outcomes | None:
        """The possible values of a discrete quantity, or None."""
        return self.line.outcomes if self.line else None

    @property
    def discrete(self) -> bool:
        """Whether the variable takes only separate values."""
        return self.line is None or self.outcomes is not None

    @cached_property
    def codes(self) -> Floats:
        """The codes that a discrete variable takes in the data."""
        if isinstance(self.axis.scale, Categories):
            return np.arange(float(len(self.axis.scale.levels)))
        return np.unique(np.rint(present(self.outcomes).code(self.values)))

    @property
    def atoms(self) -> Floats:
        """The point masses."""
        return present(self.line).atoms

    @property
    def bounds(self) -> tuple[float, float]:
        """Where the variable can be, short of a point mass at the end of the data. New rows may pass a mere edge."""
        line = present(self.line)
        capped = np.abs(np.subtract.outer(line.bounds, line.atoms)).min(axis=1, initial=np.inf) <= line.resolution
        low, high = np.where(capped, line.bounds, line.possible).tolist()
        return low, high

    @property
    def copies(self) -> float:
        """The rows per independent value of a continuous variable, and 1 for any other."""
        return self.line.copies if self.line and not self.outcomes else 1.0

    @property
    def has_far_values(self) -> bool:
        """Whether a few values lie so far out that they would wreck a Gaussian."""
        return any(cluster.far for cluster in present(self.line).clusters)

    def place(self, values: Floats, shares: Floats) -> tuple[Floats, Floats]:
        """Return values as a density reads them, and moved to these shares of the intervals that they stand for."""
        if self.line is None:
            return values, values
        values = within_turn(values, self.line.circle_start, self.axis.period)
        spread = self.line.dequantise(values, shares)
        if self.outcomes:
            return np.rint(self.outcomes.code(values)), spread
        if (stopped := np.isin(spread, self.line.possible)).any():  # at a bound, only the inner half is open
            spread[stopped] = self.line.dequantise(values[stopped], 1 - shares[stopped])
        spread = within_turn(spread, self.line.circle_start, self.axis.period)
        return spread, spread

    @property
    def exact(self) -> Bools:
        """Which values stand for no interval and are no point mass, so that rows can share them only as copies."""
        if self.line is None or self.axis.resolution == 0:
            return np.zeros(len(self.values), bool)
        low, high = (self.place(self.values, np.full(len(self.values), u))[1] for u in (0.1, 0.9))
        return np.asarray((low == high) & ~np.isin(low, self.atoms))

    @cached_property
    def _fit(self) -> tuple[Curve, float]:
        curve, penalty = smooth(present(self.line))
        return distribution_of(curve, present(self.line)).curve, penalty

    @property
    def curve(self) -> Curve:
        """The default estimate, apart from the point masses."""
        return self._fit[0]

    @cached_property
    def padded(self) -> Curve:
        """The curve, with a little of its mass spread over the data's span and into tails beyond it."""
        line = present(self.line)
        low, high = line.span
        tail = TAIL[: 1 if self.axis.period or self.outcomes else None]
        knots = np.concatenate([low - line.spread / 2 * tail[::-1], high + line.spread / 2 * tail])
        wide = Curve(knots, np.exp(-np.concatenate([tail[::-1], tail])))
        knots = np.unique(knots.clip(*self.bounds))
        wide = Curve(knots, wide.pdf(knots))
        share = TAIL_ROWS / (line.n_eff + 1)
        return Curve.mixture([self.curve, wide], [(1 - share) / self.curve.mass, share / wide.mass])

    @cached_property
    def parameters(self) -> float:
        """The effective number of parameters in the curve, beyond a location and a scale."""
        line = present(self.line)
        width = float(np.exp(-line.weight @ np.log(np.maximum(self.padded.pdf(line.cells.points), 1e-300))))
        return max(line.n_eff * self._fit[1] * width / 2 - 2, 0.0)


def margins_of(axes: Sequence[Axis], points: Floats, sums: Floats) -> tuple[Margin, ...]:
    """Return the margins of distinct rows, whose `sums` are laid out as by `sum_by_cell`."""
    repeats, weights = sums[0], weight_of(sums) / sums[0]
    extras = (weights if np.ptp(weights) > 1e-9 * weights.max() else None), (repeats if repeats.max() > 1 else None)

    def line(axis: Axis, values: Floats) -> UnivariateData | None:
        if isinstance(axis.scale, Categories):
            return None
        return bin_univariate(ArraySample((axis.name,), (axis.scale,), (values,), *extras), axis)

    return tuple(Margin(axis, line(axis, values), values) for axis, values in zip(axes, points, strict=True))
