"""How effects act on a hazard: as factors, which may change with time, or by speeding time up.

A form holds no coefficients. In `theta` those of the baseline come first, and then those of the effects.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.survival.bins import spline_basis
from statsel.density.survival.data import Exposure
from statsel.density.survival.newton import FIXED, Prior, Quadratic

KNOTS_PER_BIN = 3  # its edges and its middle
MIDDLES = slice(1, None, KNOTS_PER_BIN)
LEVEL, SLOPE, CURVATURE = 100.0, 3.0, 1.0  # typical sizes of a log-hazard's level, rise and first sine
LOG_SINES = 3
ACCELERATED_CELLS = 96
LARGEST_LOG = 200.0  # a hazard's square must not overflow


class Block(NamedTuple):
    """Some spells: their effects, weight, weight of events, times, time at risk in each bin, and last bin.

    `exposure` stops at the last bin that any of them reaches. Spells are in order of time, so that halves the work.
    """

    X: Floats
    weights: Floats
    events: Floats
    time: Floats
    entry: Floats | None
    exposure: Floats
    bins: Ints

    @property
    def middles(self) -> slice:
        """The knots at the middles of the bins in `exposure`."""
        return slice(MIDDLES.start, KNOTS_PER_BIN * self.exposure.shape[1], KNOTS_PER_BIN)


def baseline_basis(scales: Floats, sines: int) -> tuple[Floats, Prior]:
    """Return one basis that holds the usual laws and smooth departures from them, from `Bins.scales`."""
    logs, ranks = spline_basis(scales[0], LOG_SINES), spline_basis(scales[4], sines)
    basis = np.column_stack([logs[:, :2], scales[1] - 0.5, scales[3] - 0.5, logs[:, 2:], ranks[:, 2:]])
    typical = np.r_[LEVEL, np.full(3, SLOPE), np.full(LOG_SINES + sines, CURVATURE)]
    return basis, Prior(typical, np.repeat([FIXED, 1, 2, 3], [1, 3, LOG_SINES, sines]))


@dataclass(frozen=True, eq=False)
class Multiplicative:
    """log h(t | x) = offset + basis(t)·α + x·β + Σₖ shapesₖ(t) (x mix)·γₖ. No `shapes` make hazards proportional."""

    offset: float
    basis: Floats
    shapes: Floats
    mix: Floats

    def _split(self, theta: Floats) -> list[Floats]:
        return np.split(theta, np.cumsum([self.basis.shape[1], len(self.mix)]))

    def index(self, theta: Floats, X: Floats) -> Floats:
        """Return the part of the log hazard ratio that does not change with time."""
        return X @ self._split(theta)[1]

    def log_rates(self, theta: Floats, X: Floats, knots: slice = slice(None)) -> Floats:
        """Return the log-hazard of each row at the knots."""
        alpha, beta, gamma = self._split(theta)
        logs = (X @ beta)[:, None] + (self.offset + self.basis[knots] @ alpha)
        if gamma.size:
            logs += X @ (self.mix @ gamma.reshape(len(self.shapes), -1).T) @ self.shapes[:, knots]
        return np.asarray(np.minimum(logs, self.offset + LARGEST_LOG, out=logs))

    def likelihood(self, theta: Floats, block: Block) -> Quadratic:
        """Return the Poisson likelihood of the events in the bins."""
        logs, B = self.log_rates(theta, block.X, block.middles), self.basis[block.middles]
        value = block.events @ logs[np.arange(len(logs)), block.bins]
        means = np.exp(logs, out=logs)
        means *= block.exposure
        shapes = np.vstack([np.ones(len(B)), self.shapes[:, block.middles]])
        parts = [block.X] + [block.X @ self.mix] * len(self.shapes)
        moments = (means @ (shapes[:, None] * shapes).reshape(-1, len(B)).T).T.reshape(len(shapes), len(shapes), -1)
        in_bins, residuals = means.sum(axis=0), block.events * shapes[:, block.bins] - moments[0]
        gradient = [(np.bincount(block.bins, block.events, len(B)) - in_bins) @ B, *map(np.matmul, residuals, parts)]
        ends = np.cumsum([0, *map(len, gradient)])
        information, of_X = np.zeros((ends[-1], ends[-1])), block.X.T @ means
        information[: ends[1], : ends[1]] = (B.T * in_bins) @ B
        for j, part in enumerate(parts):
            own = slice(ends[j + 1], ends[j + 2])
            information[own, : ends[1]] = ((self.mix.T @ of_X if j else of_X) * shapes[j]) @ B
            for k in range(j + 1):
                information[own, ends[k + 1] : ends[k + 2]] = (part.T * moments[j, k]) @ parts[k]
        information = np.tril(information) + np.tril(information, -1).T
        return Quadratic(value - in_bins.sum(), np.concatenate(gradient), information)


@dataclass(frozen=True, eq=False)
class Accelerated:
    """h(t | x) = a h₀(a t), with log a = x·β / shape (as in Etezadi-Amoli and Ciampi, 1987).

    log h₀ is a spline in log(1 + t / shift), up to `reach`. For a Weibull law of that `shape`, β is as in Cox's model.
    """

    offset: float
    knots: Floats
    shape: float
    shift: float
    reach: float
    sines: int

    @cached_property
    def _cells(self) -> tuple[Floats, Floats, Floats]:
        """The edges of cells of accelerated time, their middles on the spline's scale, and the basis there."""
        u = np.linspace(0, 1, ACCELERATED_CELLS + 1)
        middles = (u[1:] + u[:-1]) / 2
        edges = self.shift * np.expm1(self.reach * u)
        edges[-1] *= 1e12  # the last hazard goes on
        return edges, self.reach * middles, spline_basis(middles, self.sines)

    @property
    def prior(self) -> Prior:
        """That of the baseline."""
        return Prior(np.r_[LEVEL, 3 * SLOPE, np.full(self.sines, CURVATURE)], np.repeat([FIXED, 1], [2, self.sines]))

    def basis_at(self, times: Floats) -> Floats:
        """Return the baseline's basis at accelerated times."""
        return spline_basis(np.minimum(np.log1p(times / self.shift) / self.reach, 1), self.sines)

    def index(self, theta: Floats, X: Floats) -> Floats:
        """Return about the log hazard ratio."""
        return np.asarray(np.clip(X @ theta[self.sines + 2 :], -40 * self.shape, 40 * self.shape))

    def _baseline(self, theta: Floats) -> Floats:
        return np.asarray(self.offset + np.minimum(self._cells[2] @ theta[: self.sines + 2], LARGEST_LOG / 2))

    def log_rates(self, theta: Floats, X: Floats, knots: slice = slice(None)) -> Floats:
        """Return the log-hazard of each row at the knots."""
        speed = self.index(theta, X)[:, None] / self.shape
        places = np.log1p(np.exp(speed) * (self.knots[knots] / self.shift))
        return np.asarray(speed + np.interp(places, self._cells[1], self._baseline(theta)))

    def likelihood(self, theta: Floats, block: Block) -> Quadratic:
        """Return the likelihood in continuous time, with the information that is expected over the time at risk."""
        (edges, middles, B), logs, X = self._cells, self._baseline(theta), block.X
        speed, rates, step = self.index(theta, X) / self.shape, np.exp(logs), middles[1] - middles[0]
        time, entry = block.time * np.exp(speed), None if block.entry is None else block.entry * np.exp(speed)
        exposure = Exposure(edges, time, entry)
        place = np.clip(np.log1p(time / self.shift) / step - 0.5, 0, len(logs) - 1)
        lower = np.minimum(place.astype(np.intp), len(logs) - 2)
        along, rises = place - lower, np.diff(logs)[lower]
        seen = np.bincount(lower, block.events * (1 - along), len(logs))
        seen += np.bincount(lower + 1, block.events * along, len(logs))
        means = exposure.total(block.weights) * rates
        spent = rates[exposure.bins] * time - (0 if entry is None else rates[exposure.ends[1][0]] * entry)
        sloping = (place > 0) & (place < len(logs) - 1)
        scores = block.events * (1 + sloping * rises / step * time / (time + self.shift)) - block.weights * spent
        # The derivative of the log-hazard in the log of the speed, in each cell.
        pull = 1 - np.gradient(logs, step) * np.expm1(-middles)
        integrals = exposure.integral(np.vstack([pull, B.T]) * (pull * rates)) * block.weights
        across = integrals[1:] @ X / self.shape
        information = np.block([[(B.T * means) @ B, across], [across.T, (X.T * integrals[0]) @ X / self.shape**2]])
        value = seen @ logs + block.events @ speed - means.sum()
        return Quadratic(value, np.r_[(seen - means) @ B, scores @ X / self.shape], information)


Form = Multiplicative | Accelerated
