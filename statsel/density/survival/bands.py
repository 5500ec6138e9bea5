"""Confidence limits for survival, the hazard, quantiles and restricted means."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.survival.bins import Bins
from statsel.density.survival.follow_up import MOST_STEPS, FollowUp
from statsel.density.survival.forms import baseline_basis
from statsel.density.survival.hazard_table import HazardTable
from statsel.density.survival.newton import UNDERSMOOTHING, Prior, Quadratic, gaussian_draws, maximise
from statsel.errors import StatselError

DRAWS = 4000
POINTS = 200

Interval = tuple[Floats, Floats]


def normal_radius(alpha: float) -> float:
    """Return the standard errors on each side of an interval."""
    return -NormalDist().inv_cdf(alpha / 2)


def _joint_radius(deviations: Floats, alpha: float) -> float:
    """Return the standard errors within which whole draws, the rows, stay (Montiel Olea and Plagborg-Møller, 2019)."""
    largest = np.abs(deviations / np.maximum(deviations.std(axis=0), 1e-12)).max(axis=1)
    if alpha * len(largest) < 10:  # too far out for the draws, so Bonferroni's bound is taken
        return normal_radius(alpha / deviations.shape[1])
    return max(float(np.quantile(largest, 1 - alpha)), normal_radius(alpha))


def _less_one_event(low: Floats, lived: Floats | float, follow_up: FollowUp) -> Floats:
    """Lower a limit by what one event would add over the time `lived`. Before any, a log-scale limit is no guide."""
    return np.asarray(np.maximum(low - 1 / (follow_up.at_risk.max() * np.maximum(lived, 1e-100)), 0))


class Limits(ABC):
    """Lower and upper limits at the level 1 − alpha."""

    @abstractmethod
    def survival(self, times: Floats, alpha: float, *, together: bool) -> Interval:
        """Return those of survival: for each time on its own, or for all `together`."""

    @abstractmethod
    def hazard(self, times: Floats, alpha: float) -> Interval:
        """Return those of the hazard, for all times together."""

    @abstractmethod
    def quantiles(self, levels: Floats, alpha: float) -> Interval:
        """Return those of each quantile, which may be infinite."""

    @abstractmethod
    def area(self, until: Floats, alpha: float) -> Interval:
        """Return those of each restricted mean."""


def _reached(times: Floats, survival: Floats, levels: Floats) -> Floats:
    """Return when a limit of survival first falls to 1 − levels (Brookmeyer and Crowley, 1982)."""
    return np.asarray(np.r_[times, np.inf][np.maximum.accumulate(1 - survival).searchsorted(levels - 1e-12)])


@dataclass(frozen=True, eq=False)
class HazardCounts:
    """Events of any cause and time at risk in bins, with a basis at their `middles` and its prior."""

    middles: Floats
    events: Floats
    exposure: Floats
    basis: Floats
    typical: Floats
    block: Ints

    @classmethod
    def of(cls, bins: Bins) -> "HazardCounts":
        """Count in units of one independent observation."""
        events, exposure = (each * bins.binned.n_eff for each in bins.count(bins.binned.weight))
        basis, prior = baseline_basis(bins.scales(bins.middles), bins.sines)
        return cls(bins.middles, events.sum(axis=0), exposure, basis, *prior)

    @cached_property
    def posterior(self) -> tuple[Floats, Floats]:
        """An undersmoothed log-hazard in each bin, and draws of its error."""
        offset, B = np.log(self.events.sum() / self.exposure.sum()), self.basis

        def likelihood(theta: Floats) -> Quadratic:
            means = self.exposure * np.exp(offset + (logs := np.minimum(B @ theta, 100)))
            return Quadratic(self.events @ logs - means.sum(), (self.events - means) @ B, (B.T * means) @ B)

        tuned = maximise(likelihood, np.zeros(B.shape[1]), Prior(self.typical, self.block), tolerance=0.01)
        wider = Prior(UNDERSMOOTHING * np.sqrt(tuned.variances), 0 * self.block)
        theta, covariance, _, _ = maximise(likelihood, tuned.theta, wider, tolerance=0.01)
        return offset + B @ theta, gaussian_draws(covariance, DRAWS) @ B.T


@dataclass(frozen=True, eq=False)
class UnsmoothedLimits(Limits):
    """Limits around Kaplan–Meier, and around an undersmoothed hazard. They allow for any time within a period."""

    follow_up: FollowUp
    counts: HazardCounts | None

    @cached_property
    def _cumulative(self) -> Interval:
        """−log survival and its variance, before the first step and after each. They stop where no one is left."""
        survival, error = np.r_[1, self.follow_up.survival], np.r_[0, self.follow_up.error]
        alive = np.minimum(np.arange(len(survival)), np.count_nonzero(survival > 1e-100) - 1)
        return -np.log(survival[alive]), (error[alive] / survival[alive]) ** 2

    @property
    def _extent(self) -> Floats:
        seen = self.follow_up
        return np.array([seen.times, seen.times]) if seen.extent is None else seen.extent

    def _at_steps(self, before: Ints, after: Ints, at_risk: Floats, z: float) -> Interval:
        """Take the cumulative hazard as a gamma variable, as Fay and Feuer (1997) do, which holds with few events."""
        H, V = self._cumulative
        another = np.maximum(1 / np.maximum(at_risk, 1), np.minimum(V[after] / np.maximum(H[after], 1e-100), 1))
        ends = []
        for mean, variance, deviate in ((H[after] + another, V[after] + another**2, z), (H[before], V[before], -z)):
            spread = np.sqrt(variance) / np.maximum(3 * mean, 1e-100)  # Wilson and Hilferty's cube root
            ends.append(np.exp(-mean * np.maximum(1 - spread**2 + deviate * spread, 0) ** 3))
        return ends[0] * (np.r_[1, self.follow_up.survival][after] > 0), ends[1]

    def survival(self, times: Floats, alpha: float, *, together: bool) -> Interval:
        steps, z = self.follow_up.times, normal_radius(alpha)
        if together and (variances := self._cumulative[1][self._cumulative[1] > 0]).size:
            # Nair's (1984) band of equal precision, by the approximation of Miller and Siegmund (1982).
            grid, span = z + np.arange(800) / 200, np.log(variances[-1] / variances[0])
            beyond = np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi) * (np.maximum(grid - 1 / grid, 0) * span + 4 / grid)
            z = float(grid[beyond > alpha].max(initial=z))
        before = self._extent[1].searchsorted(times, "right")
        after = np.maximum(
            self._extent[0].searchsorted(times - 1e-9 * np.abs(times)), steps.searchsorted(times, "right")
        )
        after = np.minimum(after + (len(steps) > MOST_STEPS), len(steps))
        low, high = self._at_steps(before, after, self.follow_up.at(times)[2], z)
        return np.where((times <= self.follow_up.start) & (times < steps[0]), 1, low), high

    def hazard(self, times: Floats, alpha: float) -> Interval:
        if self.counts is None:
            raise StatselError("This result was saved by a release without bands for the hazard. Fit it again.")
        logs, deviations = self.counts.posterior
        radius = _joint_radius(deviations, alpha) * deviations.std(axis=0)
        low, high = (np.exp(np.interp(times, self.counts.middles, logs + sign * radius)) for sign in (-1, 1))
        return _less_one_event(low, times - self.follow_up.start, self.follow_up), high

    def quantiles(self, levels: Floats, alpha: float) -> Interval:
        seen = self.follow_up
        steps = np.r_[1 : len(seen.times) + 1, len(seen.times)]
        limits = self._at_steps(steps, steps, seen.at(np.r_[seen.times, seen.last])[2], normal_radius(alpha))
        early, late = (np.r_[times, seen.last] for times in self._extent)
        return np.minimum(_reached(early, limits[0], levels), seen.last), _reached(late, limits[1], levels)

    def area(self, until: Floats, alpha: float) -> Interval:
        survival = np.r_[1, self.follow_up.survival]
        pieces = np.diff(np.minimum(np.r_[0, self.follow_up.times, np.inf], until[:, None])) * survival
        later = pieces[:, ::-1].cumsum(axis=1)[:, ::-1]
        radius = normal_radius(alpha) * np.sqrt(later[:, 1:] ** 2 @ np.maximum(np.diff(self._cumulative[1]), 0))
        earlier = np.minimum(self.follow_up.times, until[:, None]) - np.minimum(self._extent[0], until[:, None])
        within_periods = earlier @ -np.diff(survival)
        return np.maximum(later[:, 0] - within_periods - radius, 0), np.minimum(later[:, 0] + radius, until)


@dataclass(frozen=True, eq=False)
class PosteriorLimits(Limits):
    """Limits that hold those of every table, each of which has an estimate and then draws of it in its rows."""

    tables: list[HazardTable]
    follow_up: FollowUp

    @property
    def _grid(self) -> Floats:
        """Times across the follow-up, closer where the events are."""
        steps = self.follow_up.times
        return np.union1d(
            np.linspace(steps[0], self.follow_up.last, POINTS), np.quantile(steps, np.arange(POINTS) / POINTS)
        )

    def _of_logs(self, method: str, times: Floats, alpha: float, *, together: bool) -> Interval:
        ends = []
        for table in self.tables:
            rows = np.arange(table.rates.shape[1])[:, None]
            logs, across = (np.log(getattr(table, method)(rows, t) + 1e-300) for t in (times, self._grid[::4]))
            z = _joint_radius(across[1:] - across[0], alpha) if together else normal_radius(alpha)
            ends.append(np.exp(np.minimum(logs[0] + np.array([[-z], [z]]) * logs[1:].std(axis=0), 600)))
        return np.min(ends, axis=0)[0], np.max(ends, axis=0)[1]

    def survival(self, times: Floats, alpha: float, *, together: bool) -> Interval:
        low, high = self._of_logs("cumulative_hazard", times, alpha, together=together)
        return np.exp(-high), np.exp(-_less_one_event(low, 1.0, self.follow_up))

    def hazard(self, times: Floats, alpha: float) -> Interval:
        low, high = self._of_logs("hazard", times, alpha, together=True)
        return _less_one_event(low, times - self.follow_up.start, self.follow_up), high

    def quantiles(self, levels: Floats, alpha: float) -> Interval:
        times = np.r_[self.follow_up.start, self._grid]
        low, high = (_reached(times, limit, levels) for limit in self.survival(times, alpha, together=False))
        return times[np.maximum(times.searchsorted(low) - 1, 0)], high

    def area(self, until: Floats, alpha: float) -> Interval:
        ends = []
        for table in self.tables:
            rows = np.arange(table.rates.shape[1])
            areas = np.array([table.area(rows, np.full(len(rows), end)) for end in until]).T
            ends.append(areas[0] + np.array([[-1], [1]]) * normal_radius(alpha) * areas[1:].std(axis=0))
        return np.maximum(np.min(ends, axis=0)[0], 0), np.minimum(np.max(ends, axis=0)[1], until)
