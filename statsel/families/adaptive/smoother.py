"""The adaptive estimate on one chart.

Parametric fits are averaged by their penalised likelihood, and blended with a plain smooth while the data are few.
What that start misses is split into bands of detail, and each band is kept only where it stands clear of its noise.
benchmarks/constants.py shows how the error responds to each constant.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats
from statsel.families.adaptive.bands import bank, detail, plain_smooth, smooth
from statsel.families.adaptive.chart import Chart
from statsel.families.adaptive.laws import FEWEST, Laws
from statsel.families.adaptive.mixtures import Mixtures
from statsel.families.adaptive.noise import Noise
from statsel.families.adaptive.starts import Starts, log_likelihood

PRICE = 1.7  # of a parameter, in log-likelihood at n = 100
PRICE_GROWTH = 0.15  # per unit of log n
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
    """Fits any subsample on one chart, from a parametric start if it has at most so many observations."""

    def __init__(self, chart: Chart, noise: Noise, most_parametric: float) -> None:
        self.chart, self.noise = chart, noise
        self.sizes = chart.widths * noise.exposure  # the count to expect in each bin per unit of density
        self.parametric = chart.size <= most_parametric and 4 <= len(chart.widths) <= MOST_PARAMETRIC_BINS

    @cached_property
    def _laws(self) -> Laws:
        return Laws.on(self.chart, self.noise.exposure)

    @cached_property
    def _mixtures(self) -> Mixtures:
        return Mixtures.on(self.chart, self.noise.exposure)

    def _against_neighbours(self, reach: float) -> Floats | float:
        """Return each bin's size against those within `reach` bins, where rounding makes the bins uneven."""
        if not self.chart.coarse:
            return 1.0
        logs = np.log(self.sizes)
        return np.exp(logs - smooth(logs, reach, self.chart.circular))

    def fit(self, weights: Floats, cautions: Floats) -> Smoothed:
        """Fit binned weights. A caution multiplies the evidence that a parameter or a detail needs."""
        chart, exposure = self.chart, self.noise.exposure
        counts = weights * exposure
        jaggedness = self._against_neighbours(len(counts) / 16)
        plain, own_weight = plain_smooth(counts / jaggedness, chart.circular)
        plain *= jaggedness
        if self.parametric:
            starts, leverage, names = self._starts(counts, plain, own_weight, cautions)
        else:
            starts, leverage, names = np.zeros((1, len(counts))), np.zeros((1, len(counts))), [""] * len(cautions)
            if chart.coarse:  # uneven bins make the counts themselves jagged
                starts = plain[None]
        filters = bank(len(counts), chart.circular)
        alike = ((starts[-1] - starts[0]) ** 2 / (starts[0] + 1)).sum() < ALIKE**2 * len(counts)
        bands, noise_ratio = detail(counts, starts[:1] if alike else starts, self.noise.lumpiness, chart.circular)
        thresholds = THRESHOLD + THRESHOLD_GROWTH * np.maximum(np.log2(len(counts) / 25 / filters.bandwidths), 0)
        kept = np.maximum(1 - (np.outer(cautions, thresholds)[..., None] * noise_ratio) ** 2, 0)
        correction = (kept * bands).sum(axis=1) * self._against_neighbours(1.5)
        masses = self.noise.balanced(np.maximum(starts + correction, 0) / exposure, weights.sum())
        leverage = leverage + filters.peaks @ (kept + (kept > 0) * (1 - kept) * SHRINKAGE_LEVERAGE)
        optimism = 2 * OPTIMISM_FACTOR * (leverage * masses) @ (1 / self.sizes) / chart.scale
        finest = (kept[0, 0] * bands[0, 0] / exposure) ** 2 @ (1 / chart.widths) / chart.scale
        corrected = np.abs(correction).sum(axis=1) / 2 / counts.sum()
        return Smoothed(masses, optimism, names, corrected, bool(finest > optimism[0] / 4))

    def _fits(self, counts: Floats, plain: Floats, price: float) -> Starts:
        if self.chart.size < FEWEST:
            return self._laws.fit(counts, plain)
        mixtures = self._mixtures.fit(counts, price)
        best = mixtures.means[(log_likelihood(counts, mixtures.means) - price * mixtures.parameters).argmax()]
        if not all(self.chart.closed) and _dip(best / self.sizes, self.sizes) > DEEP_DIP:
            return mixtures
        return Starts.joined([self._laws.fit(counts, plain), mixtures])

    def _starts(
        self, counts: Floats, plain: Floats, own_weight: float, cautions: Floats
    ) -> tuple[Floats, Floats, list[str]]:
        n = float(counts.sum())
        price = PRICE + PRICE_GROWTH * np.log(max(n / 100, 1))
        fits = self._fits(counts, plain, price)
        cost = price * fits.parameters * n / np.maximum(n - fits.parameters - 1, 0.1) + fits.handicap
        scores = log_likelihood(counts, fits.means) - np.outer(cautions, cost)
        votes = np.exp((scores - scores.max(axis=1, keepdims=True)) / TEMPERATURE)
        share = min(PLAIN_SHARE * (100 / n) ** 0.25, 1)
        votes /= votes.sum(axis=1, keepdims=True)
        average = votes @ fits.means
        swing = (votes @ fits.means**2 / average - average) / TEMPERATURE  # a count also moves the votes
        leverage = votes @ fits.leverage + swing
        names = [fits.names[best] for best in scores.argmax(axis=1)]
        return average + share * (plain - average), leverage + share * (own_weight - leverage), names


def _dip(heights: Floats, sizes: Floats) -> float:
    """Return about the log-likelihood that filling the valleys between a curve's peaks would cost."""
    filled = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    return float(2 * (np.sqrt(filled) - np.sqrt(heights)) ** 2 @ sizes)
