"""The adaptive estimate on one binning.

Parametric fits are averaged by their penalised likelihood, and blended with a plain smooth while the data are few.
That is a parametric start (Hjort and Glad, 1995) under Akaike weights, corrected by block thresholding (Cai, 1999).
What that start misses is split into bands of detail, and each band is kept only where it stands clear of its noise.
benchmarks/constants.py shows how the error responds to each constant.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats
from statsel.density.univariate.families.adaptive.binning import Binning
from statsel.density.univariate.families.adaptive.exponential_families import FEWEST, ExponentialFamilies
from statsel.density.univariate.families.adaptive.filter_bank import bank, detail, plain_smooth, smooth
from statsel.density.univariate.families.adaptive.mixtures import Mixtures
from statsel.density.univariate.families.adaptive.noise import Noise
from statsel.density.univariate.families.adaptive.parametric import ParametricFits, log_likelihood
from statsel.density.univariate.families.adaptive.steps import fit_steps

PENALTY_PER_PARAMETER = 1.7  # of a parameter, in log-likelihood at n = 100
PENALTY_GROWTH = 0.15  # per unit of log n
TEMPERATURE = 1.2  # of the average over fits
PLAIN_SHARE = 0.22  # of the plain smooth in the start at n = 100, falling as n^(-1/4)
THRESHOLD = 1.8  # that a broad band's energy must exceed, as a multiple of its noise
THRESHOLD_GROWTH = 0.9  # per octave, since a finer band has more places at which to pass by chance
MOST_PARAMETRIC_BINS = 2048  # no formula describes data with detail that needs more
DEEP_DIP = 40.0  # in log-likelihood; past it no single-humped law can compete, so none is fitted
ALIKE = 0.05  # starts within this many standard errors of each other share their bands
OPTIMISM_FACTOR = 0.9  # the leverages overstate the optimism by about half; this leaves a margin on the safe side
SHRINKAGE_LEVERAGE = 1.5  # a count also moves the weight of a band that is partly kept


class Smoothed(NamedTuple):
    """One subsample's fits, a row for each level of caution.

    Attributes
    ----------
    masses
        The fitted weight in each bin.
    optimism
        By how much the contrast on the fit's own data falls short of that on new data, in the data's units.
    starts
        The likeliest parametric fit, in words; empty if there was none.
    corrected
        The share of the mass that the bands moved.
    unresolved
        Whether the finest band carries more than noise would, so that finer bins might show more.
    """

    masses: Floats
    optimism: Floats
    starts: list[str]
    corrected: Floats
    unresolved: bool


class Smoother:
    """Fits any subsample on one binning, from a parametric start if it has at most so many observations."""

    def __init__(self, binning: Binning, noise: Noise, most_parametric: float) -> None:
        self.binning, self.noise = binning, noise
        self.sizes = binning.widths * noise.exposure  # the count to expect in each bin per unit of density
        self.parametric = binning.n_eff <= most_parametric and 4 <= len(binning.widths) <= MOST_PARAMETRIC_BINS

    @cached_property
    def _laws(self) -> ExponentialFamilies:
        return ExponentialFamilies.on(self.binning, self.noise.exposure)

    @cached_property
    def _mixtures(self) -> Mixtures:
        return Mixtures.on(self.binning, self.noise.exposure)

    def _against_neighbours(self, reach: float) -> Floats | float:
        """Return each bin's size against those within `reach` bins, where rounding makes the bins uneven."""
        if not self.binning.coarse:
            return 1.0
        logs = np.log(self.sizes)
        return np.exp(logs - smooth(logs, reach, self.binning.circular))

    def fit(self, weights: Floats, cautions: Floats, forced: int = 0) -> Smoothed:
        """Fit binned weights. A caution multiplies the evidence needed, except by the `forced` broadest bands."""
        binning, exposure = self.binning, self.noise.exposure
        counts = weights * exposure
        jaggedness = self._against_neighbours(len(counts) / 16)
        plain, own_weight = plain_smooth(counts / jaggedness, binning.circular)
        plain *= jaggedness
        if self.parametric:
            starts, leverage, names = self._starts(counts, plain, own_weight, cautions)
        else:
            starts, leverage, names = np.zeros((1, len(counts))), np.zeros((1, len(counts))), [""] * len(cautions)
            if binning.coarse:  # uneven bins make the counts themselves jagged
                starts = plain[None]
        filters = bank(len(counts), binning.circular)
        alike = ((starts[-1] - starts[0]) ** 2 / (starts[0] + 1)).sum() < ALIKE**2 * len(counts)
        bands, noise_ratio = detail(counts, starts[:1] if alike else starts, self.noise.lumpiness, binning.circular)
        thresholds = THRESHOLD + THRESHOLD_GROWTH * np.maximum(np.log2(len(counts) / 25 / filters.bandwidths), 0)
        kept = np.maximum(1 - (np.outer(cautions, thresholds)[..., None] * noise_ratio) ** 2, 0)
        kept[:, max(kept.shape[1] - forced, 0) :] = 1
        correction = (kept * bands).sum(axis=1) * self._against_neighbours(1.5)
        masses = self.noise.balanced(np.maximum(starts + correction, 0) / exposure, weights.sum())
        leverage = leverage + filters.peaks @ (kept + (kept > 0) * (1 - kept) * SHRINKAGE_LEVERAGE)
        leverage = np.minimum(leverage, 1)
        optimism = 2 * OPTIMISM_FACTOR * (leverage * masses) @ (1 / self.sizes) / binning.scale
        finest = (kept[0, 0] * bands[0, 0] / exposure) ** 2 @ (1 / binning.widths) / binning.scale
        corrected = np.abs(correction).sum(axis=1) / 2 / counts.sum()
        return Smoothed(masses, optimism, names, corrected, bool(finest > optimism[0] / 4))

    def _fits(self, counts: Floats, plain: Floats, own_weight: float, penalty_per_parameter: float) -> ParametricFits:
        if self.binning.n_eff < FEWEST:
            return self._laws.fit(counts, plain)
        mixtures = self._mixtures.fit(counts, penalty_per_parameter)
        best = mixtures.means[
            (log_likelihood(counts, mixtures.means) - penalty_per_parameter * mixtures.parameters).argmax()
        ]
        steps = fit_steps(counts, self.sizes, penalty_per_parameter)
        gain = log_likelihood(counts, steps.means[0]) - log_likelihood(counts, plain) + own_weight * len(counts)
        fits = [mixtures]
        if gain > penalty_per_parameter * steps.parameters[0]:  # a staircase up a slope beats formulas, but no smooth
            fits.append(steps)
        if all(self.binning.closed) or _dip(best / self.sizes, self.sizes) <= DEEP_DIP:
            fits.append(self._laws.fit(counts, plain))
        return ParametricFits.joined(fits)

    def _starts(
        self, counts: Floats, plain: Floats, own_weight: float, cautions: Floats
    ) -> tuple[Floats, Floats, list[str]]:
        n = float(counts.sum())
        penalty_per_parameter = PENALTY_PER_PARAMETER + PENALTY_GROWTH * np.log(max(n / 100, 1))
        fits = self._fits(counts, plain, own_weight, penalty_per_parameter)
        cost = (
            penalty_per_parameter * fits.parameters * n / np.maximum(n - fits.parameters - 1, 0.1) + fits.log_prior_cost
        )
        scores = log_likelihood(counts, fits.means) - np.outer(cautions + 1e-9, cost)
        model_weights = np.exp((scores - scores.max(axis=1, keepdims=True)) / TEMPERATURE)
        share = min(PLAIN_SHARE * (100 / n) ** 0.25, 1)
        model_weights /= model_weights.sum(axis=1, keepdims=True)
        average = model_weights @ fits.means
        swing = (model_weights @ fits.means**2 / average - average) / TEMPERATURE  # a count also moves the votes
        leverage = model_weights @ fits.leverage + swing
        names = [fits.names[best] for best in scores.argmax(axis=1)]
        return average + share * (plain - average), leverage + share * (own_weight - leverage), names


def _dip(heights: Floats, sizes: Floats) -> float:
    """Return about the log-likelihood that filling the valleys between a curve's peaks would cost."""
    filled = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    return float(2 * (np.sqrt(filled) - np.sqrt(heights)) ** 2 @ sizes)
