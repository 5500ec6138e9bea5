"""The default for censored times: a smooth log-hazard, averaged over scales of time and amounts of smoothing.

Events in a bin are Poisson counts with mean hazard × time at risk. The log-hazard is a cubic smoothing spline in
log(t + δ), in t or in the events' ranks, so that its simplest forms are the exponential, Weibull and Gompertz laws,
and it meets time zero with no sag. Each fit is weighted by its marginal likelihood. Steps replace or mend the curve
only where the events clearly call for them, or it would stray from Kaplan–Meier. Each cause has its own hazard.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats
from statsel.density.survival.bins import Bins, spline_basis
from statsel.density.survival.data import SurvivalData
from statsel.density.survival.hazard_table import HazardTable, followed_on
from statsel.density.survival.steps import best_steps, corrections
from statsel.selection.paths import Path

CAUTIONS = np.array([0.0, 0.25, 0.5])  # the price of a degree of freedom, in log likelihood, beyond its prior's
CURVATURES = np.array([0.01, 0.3, 0.7, 1.5, 3.5, 8, 20, 60, 250])  # the prior standard deviations of the first sine
SLOPES = (1.5, 8.0)  # those of the rise of the log-hazard: for a straight line, and for all models
# The next three are in log likelihood, and were set with benchmarks/censored.py.
SIMPLICITY = 1.5  # in favour of a constant or a straight line
STEP_PRICE = 6.0  # for each step of a hazard that is otherwise constant
STEP_MARGIN = 2.0  # by which such a hazard must beat the best smooth one
MOST_ITERATIONS = 25
DRAWN_PER_BIN = 6
STEEPEST = 1.1  # a bin's mean hazard is at most this many times that at its middle, which is what was fitted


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


class HazardPath(Path):
    """The averaged hazard at a few levels of caution, under the contrast ∫ h² Y ds − 2 ∫ h dN, summed over causes."""

    binned: SurvivalData
    family = "hazard"

    def __init__(self, bins: Bins) -> None:
        self.binned, self.bins = bins.binned, bins
        self.design = spline_basis(bins.scales(bins.middles), bins.sines)
        self.counts = bins.count(self.binned.weight)
        self.fitted = self._fit(*self.counts, self.binned.n_eff)
        self.tuning = {"dimension": self.fitted.leverage.sum(axis=(0, 2)).round(2), "caution": CAUTIONS}

    def _fit(self, events: Floats, exposure: Floats, size: float) -> HazardFit:
        """Return the fits of all causes, stacked."""
        return HazardFit(
            *map(np.array, zip(*(self._fit_cause(e * size, exposure * size) for e in events), strict=True))
        )

    def _fit_cause(self, events: Floats, exposure: Floats) -> HazardFit:
        rate = max(events.sum(), 0.5) / (exposure.sum() or self.bins.widths.sum())
        coefficients, evidence, leverage = _posteriors(self.design, events, exposure * rate)
        scores = evidence - CAUTIONS[:, None, None] * leverage.sum(axis=-1)
        scores[:, :, 0] -= np.log(len(self.design))  # a constant is one model, whatever the scale
        scores[:, :, :3] += SIMPLICITY
        shares = np.exp(np.maximum(scores - scores.max(axis=(1, 2), keepdims=True), -200))
        shares /= shares.sum(axis=(1, 2), keepdims=True)
        coefficients = np.einsum("csp,spk->csk", shares, coefficients)
        coefficients[:, 0, 0] += np.log(rate)
        leverage = np.einsum("csp,spg->cg", shares, leverage)
        factors = np.ones_like(leverage)
        flat, gain = best_steps(events, exposure * rate, STEP_PRICE)
        stepped = scores[:, 0, 0] + gain > scores.max(axis=(1, 2)) + STEP_MARGIN
        if stepped.any():
            stretch = np.cumsum(np.diff(flat, prepend=0) != 0)
            coefficients[stepped], factors[stepped] = 0, flat * rate
            leverage[stepped] = 2 * exposure / np.maximum(np.bincount(stretch, exposure), 1e-300)[stretch]
        means = _rates(self.design, coefficients) * factors * exposure
        factors *= [corrections(events, row, exposure / self.bins.widths) * events.any() for row in means]
        return HazardFit(coefficients, factors, leverage)

    def _heights(self, fitted: HazardFit) -> Floats:
        return _rates(self.design, fitted.coefficients) * fitted.factors

    def _risk(self, fitted: HazardFit, events: Floats, exposure: Floats) -> Floats:
        heights = self._heights(fitted)
        return np.asarray((heights * (heights * exposure - 2 * events[:, None])).sum(axis=(0, 2)))

    @cached_property
    def empirical_risk(self) -> Floats:
        return self._risk(self.fitted, *self.counts)

    @cached_property
    def own_penalty(self) -> Floats:
        return np.asarray(2 * (self._heights(self.fitted) * self.fitted.leverage).sum(axis=(0, 2)) / self.binned.n_eff)

    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        risks = np.empty((2, len(held_out), len(self)))
        for split, part in enumerate(held_out):
            rest = np.maximum(self.binned.weight - part, 0)
            test, train = self.bins.count(part / part.sum()), self.bins.count(rest / rest.sum())
            fitted = self._fit(*train, self.binned.n_eff * rest.sum())
            risks[:, split] = self._risk(fitted, *test), self._risk(fitted, *train)
        return risks[0], risks[1]

    def estimate(self, index: int) -> HazardTable:
        binned, bins, atoms = self.binned, self.bins, self.bins.spells.atoms
        times = np.linspace(bins.edges[:-1], bins.edges[1:], DRAWN_PER_BIN).T
        rates = _rates(spline_basis(bins.scales(times.ravel()), bins.sines), self.fitted.coefficients[:, index])
        rates = rates.reshape(-1, *times.shape)
        ratios = _rates(self.design, self.fitted.coefficients[:, index]) / np.trapezoid(
            rates, dx=1 / (DRAWN_PER_BIN - 1)
        )
        if bins.spells.periods.ends is None:  # whole periods are too wide for any leeway
            ratios = np.minimum(STEEPEST * ratios, 1)
        rates = (rates * (ratios * self.fitted.factors[:, index])[..., None]).reshape(len(rates), 1, -1)
        steps = binned.kaplan_meier
        jumps = -np.log1p(-np.minimum(steps.hazards[steps.times.searchsorted(atoms)], 1 - 1e-16))
        table = HazardTable(times.ravel(), rates, atoms, (binned.cause_shares(atoms) * jumps)[:, None])
        return table if binned.censored else followed_on(table)

    def describe(self, index: int) -> str:
        steps, causes = int(np.count_nonzero(np.diff(self.fitted.factors[:, index]))), self.binned.causes
        if causes == 1 and not self.fitted.coefficients[0, index].any():
            return f"a hazard that is constant but for {steps} step{'s' if steps != 1 else ''}"
        what = "a smooth hazard" if causes == 1 else f"{causes} smooth hazards"
        edf = f"{what} with {self.tuning['dimension'][index]:.1f} degrees of freedom"
        return edf + (f" and {steps} step{'s' if steps > 1 else ''}" if steps else "")


def _rates(design: Floats, coefficients: Floats) -> Floats:
    return np.asarray(np.exp(np.einsum("sgk,...sk->...g", design, coefficients).clip(-300, 300)))
