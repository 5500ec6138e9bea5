"""The default for censored times: a smooth log-hazard, averaged over scales of time and amounts of smoothing.

Events in a bin are Poisson counts with mean hazard × time at risk. The log-hazard is a cubic smoothing spline in
log(t + δ), in t or in the events' ranks, so that its simplest forms are the exponential, Weibull and Gompertz laws,
and it meets time zero with no sag. Each fit is weighted by its marginal likelihood. Steps replace or mend the curve
only where the events clearly call for them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats
from statsel.binning.univariate import UnivariateData
from statsel.density.common.curve import Curve
from statsel.density.survival.data import SurvivalData
from statsel.density.survival.lifetime import HazardLifetime
from statsel.numerics.interval_search import best_partitions
from statsel.selection.paths import Path

CAUTIONS = np.array([0.0, 0.25, 0.5])  # the price of a degree of freedom, in log likelihood, beyond its prior's
SHIFTS = (0.1, 1.0)  # δ as a share of the median event time; one nearer zero is added
CURVATURES = np.array([0.01, 0.3, 0.7, 1.5, 3.5, 8, 20, 60, 250])  # the prior standard deviations of the first sine
SLOPES = (1.5, 8.0)  # those of the rise of the log-hazard: for a straight line, and for all models
# The next four are in log likelihood, and were set with benchmarks/censored.py.
SIMPLICITY = 1.5  # in favour of a constant or a straight line
CORRECTION_PRICE = 12.0  # for each step that mends a stretch which the smooth curve misses
STEP_PRICE = 6.0  # for each step of a hazard that is otherwise constant
STEP_MARGIN = 2.0  # by which such a hazard must beat the best smooth one
MOST_ITERATIONS = 25
WIDE_GAPS = 4
DRAWN_PER_BIN = 6
STEEPEST = 1.1  # a bin's mean hazard is at most this many times that at its middle, which is what was fitted
LAST_CUMULATIVE = 40.0  # the cumulative hazard at which no mass is left


@dataclass(frozen=True, eq=False)
class Bins:
    """Bins of time that resolve both the events and the whole follow-up, with point masses left out."""

    binned: SurvivalData
    line: UnivariateData

    @cached_property
    def smooth(self) -> Floats:
        """1 for each cell of the binned sample, and 0 for the events at point masses."""
        return np.asarray(
            np.r_[~np.isin(self.binned.event_times, self.line.atoms), np.ones(len(self.binned.censoring_times))]
        )

    @cached_property
    def start(self) -> float:
        """The earliest possible time."""
        return max(self.line.axis.support[0], 0.0)

    @cached_property
    def quantiles(self) -> Floats:
        """Evenly spaced quantiles of the event times, from the start."""
        running = (self.binned.weight * self.smooth)[: len(self.binned.event_times)].cumsum()
        count = int(np.clip(self.line.nobs**0.5, 24, 96))
        times = (
            self.binned.event_times[running.searchsorted(running[-1] * (np.arange(count) + 0.5) / count)] - self.start
        )
        least = self.line.lattice.unit / 4 if self.line.lattice else 1e-12 * (times[-1] or self.binned.last)
        return np.asarray(np.maximum(times, least))

    @property
    def _sparse(self) -> Floats:
        """Edges where events are too rare for the quantiles: toward both ends of them, and of their widest gaps."""
        times = self.binned.event_times - self.start
        gaps = np.diff(times)
        widest = gaps.argpartition(-min(WIDE_GAPS, len(gaps)))[-WIDE_GAPS:]
        local = np.minimum(widest + 20, len(gaps)), np.maximum(widest - 20, 0)
        widest = widest[gaps[widest] > (times[local[0]] - times[local[1]]) / 2]
        steps = 4 ** np.arange(int(np.log(len(times) / len(self.quantiles) + 1) / np.log(4)) + 1) - 1
        firsts, lasts = (
            (np.r_[0, widest + 1][:, None] + steps).ravel(),
            (np.r_[widest, len(gaps)][:, None] - steps).ravel(),
        )
        near = times[np.r_[firsts, lasts].clip(0, len(gaps))]
        typical = np.median(gaps)
        approach = times[0] - np.geomspace(typical, max(times[0], typical), 12)[1:-1]
        return np.asarray(
            np.r_[near + np.repeat([-1, 1], len(firsts)) * typical / 2, approach[approach > times[0] / 2]]
        )

    @cached_property
    def edges(self) -> Floats:
        """The edges, counted from the start."""
        lattice, quantiles = self.line.lattice, self.quantiles
        end = self.binned.last - self.start + (lattice.unit / 2 if lattice else 0)
        inner = np.r_[quantiles, self._sparse, np.linspace(0, end, 32), np.geomspace(quantiles[0] / 16, end, 32)]
        if lattice:
            inner = lattice.between(inner + self.start) - self.start
        edges = np.unique(np.r_[0, inner[(inner > 0) & (inner < end)], end])
        return np.asarray(edges[np.r_[True, np.diff(edges)[1:] > 1e-9 * edges[1:-1], True]])

    def count(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the events and the time at risk in each bin."""
        edges = self.edges + self.start
        edges[-1] = max(edges[-1], self.binned.last)
        events, exposure = self.binned.exposures(weights, edges)
        if self.line.lattice:  # as in Kaplan–Meier, one who is censored outlasts the events recorded at that time
            leaving = np.diff(self.binned.before(weights, np.append(edges[:-1], np.inf))[1]) - events
            exposure += np.maximum(leaving, 0) * self.line.lattice.unit / 2
        if self.line.atoms.size:
            events = self.binned.exposures(weights * self.smooth, edges)[0]
        return events, np.maximum(exposure, events * np.diff(edges) / 4)

    def design(self, times: Floats) -> Floats:
        """Return, for each scale of time, the basis at `times`: 1, a line, and sines that shrink as 1/k²."""
        median, end = np.median(self.quantiles), self.edges[-1]
        shifts = np.array([min(self.quantiles[0] / 4, 0.01 * median), *(median * shift for shift in SHIFTS)])[:, None]
        scales = np.log1p(times / shifts) / np.log1p(end / shifts)
        marks = np.r_[0, np.quantile(self.quantiles, np.arange(9) / 8), end]
        ranks = (np.interp(times, marks, np.linspace(0, 1, len(marks))) + scales[2]) / 2
        first, last = self.binned.event_times[[0, -1]] - self.start
        plain = np.interp(times, [max(first - (last - first) / 4, 0), end], [0, 1])
        u = np.vstack([scales, plain, ranks])[..., None]
        k = np.arange(1, int(np.clip(3 * self.line.nobs**0.25, 12, 36)) + 1)
        return np.concatenate([np.ones_like(u), u - 0.5, np.sin(np.pi * k * u) / k**2], axis=-1)


class HazardFit(NamedTuple):
    """For each caution: the coefficients on each scale, the factor on each bin, and each bin's leverage."""

    coefficients: Floats
    factors: Floats
    leverage: Floats


def _priors(functions: int) -> Floats:
    """Return the prior standard deviation of each coefficient: a constant, a gentle line, and then curves."""
    priors = np.full((len(CURVATURES) + 2, functions), 1e-4)
    priors[:, 0], priors[1, 1], priors[2:, 1], priors[2:, 2:] = 100.0, *SLOPES, CURVATURES[:, None]
    return priors


def _posteriors(design: Floats, events: Floats, expected: Floats) -> tuple[Floats, Floats, Floats]:
    """Fit every scale and prior by Newton's method. Return coefficients, log marginal likelihoods and leverages."""
    priors = _priors(design.shape[-1])
    basis = design[:, None] * priors[:, None]
    across, identity = basis.swapaxes(-1, -2), np.eye(design.shape[-1])
    logs = np.log((events + 0.5) / (expected + 0.5))
    for _ in range(MOST_ITERATIONS):
        means = expected * np.exp(logs)
        hessian = across * means[..., None, :] @ basis + identity
        coefficients = np.linalg.solve(hessian, across @ (means * logs + events - means)[..., None])
        step = (basis @ coefficients)[..., 0] - logs
        logs = logs + np.clip(step, -30, 2 - np.minimum(logs, 0) / 2)
        if (means * step**2).sum(axis=-1).max() < 0.01:
            break
    logs = np.minimum((basis @ coefficients)[..., 0], 200)
    fit = logs @ events - np.exp(logs) @ expected - (coefficients**2).sum(axis=(-1, -2)) / 2
    leverage = means * (basis @ np.linalg.inv(hessian) * basis).sum(axis=-1)
    return coefficients[..., 0] * priors, fit - np.linalg.slogdet(hessian)[1] / 2, leverage


def _steps(events: Floats, means: Floats, penalty_per_parameter: float) -> tuple[Floats, float]:
    """Return the step function that best multiplies `means`, at this price for a step, and its net gain."""
    seen, expected = (running - running[:, None] for running in (np.r_[0, v.cumsum()] for v in (events, means)))
    ratios = np.maximum(seen, 1e-3) / np.maximum(expected, 1e-3)
    costs = np.where(np.tri(len(seen), dtype=bool), np.inf, penalty_per_parameter - seen * np.log(ratios))
    (cuts,) = best_partitions(costs[None])
    return np.repeat(ratios[cuts[:-1], cuts[1:]], np.diff(cuts)), float(
        penalty_per_parameter - costs[cuts[:-1], cuts[1:]].sum()
    )


class HazardPath(Path):
    """The averaged hazard at a few levels of caution, under the contrast ∫ h² Y ds − 2 ∫ h dN."""

    binned: SurvivalData
    family = "hazard"

    def __init__(self, binned: SurvivalData, line: UnivariateData) -> None:
        self.binned, self.bins = binned, Bins(binned, line)
        self.design = self.bins.design((self.bins.edges[1:] + self.bins.edges[:-1]) / 2)
        self.counts = self.bins.count(binned.weight)
        self.fitted = self._fit(*self.counts, binned.n_eff)
        self.tuning = {"dimension": self.fitted.leverage.sum(axis=1).round(2), "caution": CAUTIONS}

    def _fit(self, events: Floats, exposure: Floats, size: float) -> HazardFit:
        events, exposure = events * size, exposure * size
        rate = max(events.sum(), 0.5) / exposure.sum()
        coefficients, evidence, leverage = _posteriors(self.design, events, exposure * rate)
        scores = evidence - CAUTIONS[:, None, None] * leverage.sum(axis=-1)
        scores[:, :, 0] -= np.log(len(self.design))  # a constant is one model, whatever the scale
        scores[:, :, :3] += SIMPLICITY
        shares = np.exp(np.maximum(scores - scores.max(axis=(1, 2), keepdims=True), -200))
        shares /= shares.sum(axis=(1, 2), keepdims=True)
        coefficients = np.einsum("csp,spk->csk", shares, coefficients)
        coefficients[:, 0, 0] += np.log(rate)
        leverage = np.einsum("csp,spg->cg", shares, leverage)
        means = _rates(self.design, coefficients) * exposure
        factors = np.array([_steps(events, row, CORRECTION_PRICE)[0] for row in means])
        flat, gain = _steps(events, exposure * rate, STEP_PRICE)
        stepped = scores[:, 0, 0] + gain > scores.max(axis=(1, 2)) + STEP_MARGIN
        if stepped.any():
            stretch = np.cumsum(np.diff(flat, prepend=0) != 0)
            coefficients[stepped], factors[stepped] = 0, flat * rate
            leverage[stepped] = 2 * exposure / np.maximum(np.bincount(stretch, exposure), 1e-300)[stretch]
        return HazardFit(coefficients, factors, leverage)

    def _heights(self, fitted: HazardFit) -> Floats:
        return _rates(self.design, fitted.coefficients) * fitted.factors

    def _risk(self, fitted: HazardFit, events: Floats, exposure: Floats) -> Floats:
        heights = self._heights(fitted)
        return heights**2 @ exposure - 2 * heights @ events

    @cached_property
    def empirical_risk(self) -> Floats:
        return self._risk(self.fitted, *self.counts)

    @cached_property
    def own_penalty(self) -> Floats:
        return np.asarray(2 * (self._heights(self.fitted) * self.fitted.leverage).sum(axis=1) / self.binned.n_eff)

    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        risks = np.empty((2, len(held_out), len(self)))
        for split, part in enumerate(held_out):
            rest = np.maximum(self.binned.weight - part, 0)
            test, train = self.bins.count(part / part.sum()), self.bins.count(rest / rest.sum())
            fitted = self._fit(*train, self.binned.n_eff * rest.sum())
            risks[:, split] = self._risk(fitted, *test), self._risk(fitted, *train)
        return risks[0], risks[1]

    def estimate(self, index: int) -> HazardLifetime:
        binned, bins = self.binned, self.bins
        times = np.linspace(bins.edges[:-1], bins.edges[1:], DRAWN_PER_BIN).T
        heights = _rates(bins.design(times.ravel()), self.fitted.coefficients[index : index + 1])[0]
        heights = heights.reshape(times.shape) * self.fitted.factors[index][:, None]
        average = np.trapezoid(heights, dx=1 / (DRAWN_PER_BIN - 1))
        heights = (heights * np.minimum(STEEPEST * self._heights(self.fitted)[index] / average, 1)[:, None]).ravel()
        knots = times.ravel() + bins.start
        if (
            not binned.censoring_times.size
        ):  # nothing is hidden by censoring, so the little mass that is left follows on
            rate = max(heights[-1], 1 / bins.edges[-1])
            knots = np.r_[knots, knots[-1], knots[-1] + LAST_CUMULATIVE / rate]
            heights = np.r_[heights, rate, rate]
        atoms = bins.line.atoms
        shares = binned.weight[binned.event_times.searchsorted(atoms)] / binned.at_risk(binned.weight, atoms)
        return HazardLifetime(Curve(knots, heights), atoms, -np.log1p(-np.minimum(shares, 1 - 1e-16)))

    def describe(self, index: int) -> str:
        steps = int(np.count_nonzero(np.diff(self.fitted.factors[index])))
        if not self.fitted.coefficients[index].any():
            return f"a hazard that is constant but for {steps} step{'s' if steps != 1 else ''}"
        edf = f"a smooth hazard with {self.tuning['dimension'][index]:.1f} degrees of freedom"
        return edf + (f" and {steps} step{'s' if steps > 1 else ''}" if steps else "")


def _rates(design: Floats, coefficients: Floats) -> Floats:
    return np.asarray(np.exp(np.einsum("sgk,csk->cg", design, coefficients).clip(-300, 300)))
