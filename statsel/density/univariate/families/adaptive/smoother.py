"""The adaptive estimate on one binning.

Parametric fits are averaged by their penalised likelihood, and blended with a plain smooth while the data are few.
That is a parametric start (Hjort and Glad, 1995) under Akaike weights, corrected by block thresholding (Cai, 1999).
What that start misses is split into bands of detail, and each band is kept only where it stands clear of its noise.
benchmarks/constants.py shows how the error responds to the main constants.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats
from statsel.density.univariate.families.adaptive.binning import Binning
from statsel.density.univariate.families.adaptive.exponential_families import FEWEST, ExponentialFamilies
from statsel.density.univariate.families.adaptive.filter_bank import bank, detail, plain_smooth, smooth
from statsel.density.univariate.families.adaptive.mixtures import Mixtures
from statsel.density.univariate.families.adaptive.noise import Noise
from statsel.density.univariate.families.adaptive.parametric import STRAYS, ParametricFits, log_likelihood
from statsel.density.univariate.families.adaptive.steps import fit_steps

PENALTY_PER_PARAMETER = 1.45  # in log-likelihood at n = 100
PENALTY_GROWTH = 0.27  # per unit of log n
TEMPERATURE = 1.2  # of the average over fits
PLAIN_SHARE = 0.28  # of the plain smooth in the start at n = 100
PLAIN_DECAY = 0.45  # the power of n by which that falls
NEGLIGIBLE = 7.0  # a fit so far behind in penalised log-likelihood has no say, even in a subsample
THRESHOLD = 1.9  # that a broad band's energy must exceed, as a multiple of its noise
THRESHOLD_GROWTH = 0.9  # per octave, since a finer band has more places at which to pass by chance
MOST_PARAMETRIC_BINS = 2048  # no formula describes data with detail that needs more
DEEP_DIP = 40.0  # in log-likelihood; past it no single-humped law can compete, so none is fitted
ALIKE = 0.05  # starts within this many standard errors of each other share their bands
OPTIMISM_FACTOR = 0.9  # the leverages overstate the optimism by about half; this leaves a margin on the safe side
SHRINKAGE_LEVERAGE = 1.5  # a count also moves the weight of a band that is partly kept


class Start(NamedTuple):
    """One sample's `counts`, their `plain` smooth with the weight it gives a bin's own count, and parametric `fits`."""

    counts: Floats
    plain: Floats
    own_weight: Floats
    fits: ParametricFits | None


class Smoothed(NamedTuple):
    """The fitted `masses` in each bin, for each subsample and level of caution. The rest is for a whole sample.

    Attributes
    ----------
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
    optimism: Floats = np.empty(0)
    starts: Sequence[str] = ()
    corrected: Floats = np.empty(0)
    unresolved: bool = False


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

    def _plain(self, counts: Floats) -> tuple[Floats, Floats]:
        jaggedness = self._against_neighbours(counts.shape[1] / 16)
        plain, own_weights = plain_smooth(counts / jaggedness, self.binning.circular)
        return plain * jaggedness, own_weights

    def start(self, weights: Floats) -> Start:
        """Fit the parametric models to one sample's binned weights."""
        counts = weights * self.noise.exposure
        plain, own_weight = self._plain(counts[None])
        fits = self._fits(counts, plain[0], float(own_weight[0])) if self.parametric else None
        return Start(counts, plain, own_weight, fits)

    def _fits(self, counts: Floats, plain: Floats, own_weight: float) -> ParametricFits:
        if self.binning.n_eff < FEWEST:
            return self._laws.fit(counts, plain)
        penalty, closed = _penalty_per_parameter(counts.sum()), all(self.binning.closed)
        fits = [mixtures := self._mixtures.fit(counts, penalty)]
        best = (log_likelihood(counts, mixtures.means) - penalty * mixtures.parameters).argmax()
        if closed or mixtures.parameters[best] > 5:  # or else a smooth formula fits already
            steps = fit_steps(counts, self.sizes, penalty)
            gain = log_likelihood(counts, steps.means[0]) - log_likelihood(counts, plain) + own_weight * len(counts)
            if gain > penalty * steps.parameters[0]:  # a staircase up a slope beats formulas, but not a smooth
                fits.append(steps)
        if closed or _dip(mixtures.means[best] / self.sizes, self.sizes) <= DEEP_DIP:
            fits.append(self._laws.fit(counts, plain))
        return ParametricFits.joined(fits)

    def fit(self, start: Start, cautions: Floats, forced: int, subsamples: Floats | None = None) -> Smoothed:
        """Fit the start's own sample, or rows of weights that are nearly all of it, by one step from its fits.

        A caution multiplies the evidence that a parameter or a detail needs, except in the `forced` broadest bands.
        """
        binning, exposure, bins = self.binning, self.noise.exposure, len(start.counts)
        counts = start.counts[None] if subsamples is None else subsamples * exposure
        plain, own_weights = (start.plain, start.own_weight) if subsamples is None else self._plain(counts)
        if start.fits:
            starts, leverage, names = _averaged(start, start.fits, counts, cautions, moved=subsamples is not None)
            share = min(PLAIN_SHARE * (100 / start.counts.sum()) ** PLAIN_DECAY, 1)
            starts += share * (plain[:, None] - starts)
            leverage += share * (own_weights[:, None, None] - leverage)
        else:  # uneven bins make the counts themselves jagged
            starts, leverage, names = plain[:, None] * binning.coarse, np.zeros((1, 1, 1)), [""] * len(cautions)
        filters = bank(bins, binning.circular)
        alike = ((starts[0, -1] - starts[0, 0]) ** 2 / (starts[0, 0] + 1)).sum() < ALIKE**2 * bins
        bands, noise_ratio = detail(counts, starts[:, :1] if alike else starts, self.noise.lumpiness, binning.circular)
        thresholds = THRESHOLD + THRESHOLD_GROWTH * np.maximum(np.log2(bins / 25 / filters.bandwidths), 0)
        thresholds[max(len(thresholds) - forced, 0) :] = 0
        kept = np.maximum(1 - (np.outer(cautions, thresholds)[..., None] * noise_ratio) ** 2, 0)
        correction = (kept * bands).sum(axis=2) * self._against_neighbours(1.5)
        fitted, totals = np.maximum(starts + correction, 0) / exposure, (counts / exposure).sum(axis=1)
        masses = self.noise.balanced(fitted.reshape(-1, bins), totals.repeat(len(cautions))).reshape(fitted.shape)
        if subsamples is not None:
            return Smoothed(masses)
        leverage = np.minimum(leverage + filters.peaks @ (kept + (kept > 0) * (1 - kept) * SHRINKAGE_LEVERAGE), 1)
        optimism = 2 * OPTIMISM_FACTOR * (leverage * masses)[0] @ (1 / self.sizes) / binning.scale
        finest = (kept[0, 0, 0] * bands[0, 0, 0] / exposure) ** 2 @ (1 / binning.widths) / binning.scale
        corrected = np.abs(correction[0]).sum(axis=1) / 2 / counts.sum()
        return Smoothed(masses, optimism, names, corrected, bool(finest > optimism[0] / 4))


def _penalty_per_parameter(n: float) -> float:
    return PENALTY_PER_PARAMETER + PENALTY_GROWTH * math.log(max(n / 100, 1))


def _averaged(
    start: Start, fits: ParametricFits, counts: Floats, cautions: Floats, *, moved: bool
) -> tuple[Floats, Floats, list[str]]:
    """Return the fits averaged by their penalised likelihood, and their leverage, (S, C, G), and the likeliest."""
    n, parameters = float(start.counts.sum()), fits.parameters
    cost = _penalty_per_parameter(n) * parameters * n / np.maximum(n - parameters - 1, 0.1) + fits.log_prior_cost
    costs = np.outer(cautions + 1e-9, cost)
    scores = (log_likelihood(start.counts, fits.means) - costs)[None]
    near = (scores[0] > scores[0].max(axis=1, keepdims=True) - NEGLIGIBLE).any(axis=0).nonzero()[0]
    names, means, scores = (
        [fits.names[best] for best in scores[0].argmax(axis=1)],
        fits.means[None, near],
        scores[..., near],
    )
    if moved:
        shares = counts.sum(axis=1, keepdims=True) / n
        means = np.stack([shares * fits.moved(index, counts / shares - start.counts) for index in near], axis=1)
        likelihood = (np.log(means + STRAYS / counts.shape[1]) @ counts[..., None])[..., 0] - means.sum(axis=2)
        scores = likelihood[:, None] - costs[:, near]
    weights = np.exp((scores - scores.max(axis=2, keepdims=True)) / TEMPERATURE)
    weights /= weights.sum(axis=2, keepdims=True)
    average = weights @ means + 1e-100
    swing = (weights @ means**2 / average - average) / TEMPERATURE  # a count also moves the weights
    return average, weights @ fits.leverage[near] + swing, names


def _dip(heights: Floats, sizes: Floats) -> float:
    """Return about the log-likelihood that filling the valleys between a curve's peaks would cost."""
    filled = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    return float(2 * (np.sqrt(filled) - np.sqrt(heights)) ** 2 @ sizes)
