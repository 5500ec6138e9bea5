"""A mixture for a table of mixed variables.

Within a component, the warped quantities are jointly Gaussian, and each variable's state (its category, or which point
mass it is at, if any) is drawn on its own (Hunt and Jorgensen, 1999). A count is an interval of its warped line.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.density.common.curve import Curve
from statsel.density.common.multivariate import Joint, cdf_of_draws, draw, in_blocks, log_sum
from statsel.density.joint.gaussians import Gaussians, unit_curve
from statsel.density.joint.rectangles import log_sequence, orthant
from statsel.density.joint.warps import Warp, within_turn

NODES_PER_DEVIATION, DEVIATIONS = 8, 6  # of the knots that trace a component in a marginal curve
EVEN_KNOTS = 257  # around a circle


@dataclass(frozen=True, eq=False)
class Chart:
    """How one variable enters a mixture.

    Attributes
    ----------
    states
        The sorted values that have chances of their own.
    warp
        The map of all other values, or None if there are none. They are one more state, the last.
    discrete
        Whether values are whole codes, each standing for code ± 0.5.
    start
        Where a circular variable's turn begins.
    """

    states: Floats
    warp: Warp | None
    discrete: bool = False
    start: float = 0.0

    def state(self, x: Floats) -> Ints:
        """Return the position of each value in `states`, or their number if it is none of them."""
        if not self.states.size:
            return np.zeros(len(x), np.intp)
        x = within_turn(x, self.start, self.warp.period if self.warp else None)
        position = self.states.searchsorted(x).clip(max=len(self.states) - 1)
        return np.where(self.states[position] == x, position, len(self.states))

    def values(self, z: Floats) -> Floats:
        """Return the values at places on the warped line, before any are rounded to codes."""
        assert self.warp is not None
        return within_turn(self.warp.inverse(z), self.start, self.warp.period)


class Reading(NamedTuple):
    """Points as a mixture sees them: an interval of each warped line, which for an exact value has no width."""

    lower: Floats
    upper: Floats
    exact: Bools
    states: Ints
    log_slopes: Floats


def read(charts: Sequence[Chart], x: Floats) -> Reading:
    """Return points, (d, N), under these charts. A point mass leaves its variable anywhere on the line."""
    states = np.array([chart.state(values) for chart, values in zip(charts, x, strict=True)])
    warped = [(chart, chart.warp, axis) for axis, chart in enumerate(charts) if chart.warp]
    (lower, upper), log_slopes = np.empty((2, len(warped), x.shape[1])), np.zeros(x.shape[1])
    exact = np.zeros(lower.shape, bool)
    for line, (chart, warp, axis) in enumerate(warped):
        if chart.discrete:
            lower[line], upper[line] = warp.limit(x[axis] - 0.5), warp.limit(x[axis] + 0.5)
            continue
        exact[line] = states[axis] == len(chart.states)
        z, log_slope = warp.forward(x[axis])
        lower[line], upper[line] = np.where(exact[line], z, -np.inf), np.where(exact[line], z, np.inf)
        log_slopes += np.where(exact[line], log_slope, 0)
    return Reading(lower, upper, exact, states, log_slopes)


@dataclass(frozen=True, eq=False)
class ChartedMixture(Joint):
    """`gaussians` for the variables that have a warp, and for each variable the `chances` of its states, (k, S + 1)."""

    charts: tuple[Chart, ...]
    gaussians: Gaussians
    chances: tuple[Floats, ...]

    @cached_property
    def _warped(self) -> list[int]:
        return [axis for axis, chart in enumerate(self.charts) if chart.warp]

    @cached_property
    def _warps(self) -> list[Warp]:
        return [chart.warp for chart in self.charts if chart.warp]

    @property
    def terms(self) -> int:
        return len(self.gaussians.shares)

    def pdf(self, x: Floats) -> Floats:
        return np.exp(self.logpdf(x))

    def logpdf(self, x: Floats) -> Floats:
        return self.log_density(read(self.charts, x))

    def log_density(self, reading: Reading) -> Floats:
        """Return the log density at points that have been read under this mixture's charts."""
        always = reading.exact.all(axis=1) & np.array([not self.charts[a].states.size for a in self._warped], bool)
        order = np.argsort(~always, kind="stable")
        block = partial(self._log_block, reading, order, self.gaussians.marginal(order.tolist()), int(always.sum()))
        entries = len(self.gaussians.shares) * max(len(order), 1)
        return np.asarray(in_blocks(block, np.arange(len(reading.log_slopes))[None], entries) + reading.log_slopes)

    def _log_block(self, reading: Reading, order: Ints, gaussians: Gaussians, always: int, rows: Ints) -> Floats:
        chosen = order[:, None], rows
        lower, upper, exact = reading.lower[chosen], reading.upper[chosen], reading.exact[chosen]
        turns = (self._warps[line].turn for line in order)
        shifts = np.array(list(product(*((0, -turn, turn) if turn else (0,) for turn in turns))), float)[:, :, None]
        images = [log_sequence(gaussians, lower + shift, upper + shift, exact, always) for shift in shifts]
        logs = images[0] if len(images) == 1 else log_sum(np.array(images))
        with np.errstate(divide="ignore"):
            for chances, states in zip(self.chances, reading.states[:, rows[0]], strict=True):
                if chances.shape[1] > 1:
                    logs += np.log(chances)[:, states]
        return log_sum(logs)

    def cdf(self, x: Floats) -> Floats:
        if any(warp.period for warp in self._warps):
            return cdf_of_draws(self, x)
        return in_blocks(self._cdf_block, x, 2**13 * len(self.charts))

    def _cdf_block(self, x: Floats) -> Floats:
        passed = np.array(
            [
                chances[:, :-1] @ (chart.states[:, None] <= values)
                for chart, chances, values in zip(self.charts, self.chances, x, strict=True)
            ]
        )
        shares = self.gaussians.shares[:, None] * np.delete(passed, self._warped, axis=0).prod(axis=0)
        limits = [
            warp.limit(np.floor(x[axis]) + 0.5 if self.charts[axis].discrete else x[axis])
            for axis, warp in zip(self._warped, self._warps, strict=True)
        ]
        if limits:
            free = np.array([self.chances[axis][:, -1] for axis in self._warped])
            shares *= orthant(self.gaussians, np.array(limits), passed[self._warped], free)
        return np.asarray(shares.sum(axis=0))

    def rvs(self, count: int, rng: np.random.Generator) -> Floats:
        component = draw(self.gaussians.shares, count, rng)
        lines, points = iter(self.gaussians.draws_from(component, rng)), np.empty((len(self.charts), count))
        for chart, chances, values in zip(self.charts, self.chances, points, strict=True):
            if chart.warp:
                values[:] = np.rint(chart.values(next(lines))) if chart.discrete else chart.values(next(lines))
            if chart.states.size:
                state = chances.ravel().cumsum().searchsorted(component + rng.random(count), "right")
                state = (state - component * chances.shape[1]).clip(0, len(chart.states) - (chart.warp is None))
                held = state < len(chart.states)
                values[held] = chart.states[state[held]]
        return points

    def marginal(self, axes: Sequence[int]) -> "ChartedMixture":
        lines = [self._warped.index(axis) for axis in axes if axis in self._warped]
        charts, chances = tuple(self.charts[axis] for axis in axes), tuple(self.chances[axis] for axis in axes)
        return ChartedMixture(charts, self.gaussians.marginal(lines), chances)

    def atoms(self, axis: int) -> tuple[Floats, Floats]:
        chart = self.charts[axis]
        if chart.warp is None:
            return super().atoms(axis)
        return chart.states, self.gaussians.shares @ self.chances[axis][:, :-1]

    def curve(self, axis: int) -> Curve:
        chart, chances = self.charts[axis], self.chances[axis]
        if chart.warp is None:
            edges = np.union1d(chart.states - 0.5, chart.states + 0.5)
            heights = np.zeros(len(edges) - 1)
            heights[edges.searchsorted(chart.states) - 1] = self.gaussians.shares @ chances[:, :-1]
            return Curve.steps(edges, heights)
        line = self.gaussians.marginal([self._warped.index(axis)])
        line = replace(line, shares=line.shares * chances[:, -1])
        steps = 2 ** np.floor(np.log2(np.sqrt(line.covariances[:, 0]) / NODES_PER_DEVIATION))
        reach = 2 * NODES_PER_DEVIATION * DEVIATIONS
        nodes = np.unique(steps * (np.rint(line.means / steps) + np.arange(-reach, reach + 1)))
        around = chart.start + np.linspace(0, chart.warp.period, EVEN_KNOTS) if chart.warp.period else np.empty(0)
        others = np.setdiff1d(np.append(chart.values(nodes), around), chart.warp.knots)
        knots = np.sort(np.append(others, chart.warp.knots))
        sides = np.where(np.diff(knots, append=np.inf) == 0, np.nextafter(knots, -np.inf), knots)
        alone = ChartedMixture((Chart(np.empty(0), chart.warp),), line, (np.ones((len(steps), 1)),))
        return unit_curve(knots, alone.pdf(sides[None]))
