"""The conditional distribution of a response that takes separate values."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats
from statsel.density.conditional.data import ConditionalData, even_rows
from statsel.density.conditional.distribution import FINE_LEVELS, TIE, ConditionalCurve, ConditionalDistribution, Slices
from statsel.density.conditional.mesh import Points
from statsel.errors import present
from statsel.recording.outcomes import Outcomes

COMMON_ROWS = 100  # the share of an outcome with fewer is better left to the smooth curve
PROBED_ROWS = 2000


@dataclass(frozen=True, eq=False)
class DiscreteConditionalDistribution(ConditionalDistribution):
    """A curve on the scale of the `outcomes`' codes. Each outcome has the mass within half a step of its code.

    As in ordinal regression, some of the `borders` between codes are moved to `thresholds`, and others follow them.
    """

    outcomes: Outcomes
    borders: Floats
    thresholds: Floats

    @classmethod
    def of(
        cls, curve: ConditionalCurve, binned: ConditionalData, *, calibrated: bool
    ) -> "DiscreteConditionalDistribution":
        """Return the distribution of a curve. If it is `calibrated`, each common outcome gets its observed share.

        A smooth curve cannot otherwise give one value, such as zero, more rows than its neighbours suggest.
        """
        codes, inverse = np.unique(np.rint(binned.y), return_inverse=True)
        shares = np.bincount(inverse, binned.weight)
        running, least = shares.cumsum(), COMMON_ROWS / binned.n_eff
        common = (np.maximum(shares, np.append(shares[1:], 0)) >= least) & (np.minimum(running, 1 - running) >= least)
        borders = thresholds = codes[common & calibrated] + 0.5
        if borders.size:
            grid = np.unique((borders[:, None] + np.linspace(-1, 1, 17)).clip(*curve.bounds))
            rows = even_rows(binned.y, binned.weight, PROBED_ROWS)
            overall = curve.at(Points(binned.x).take(rows)).cdf(grid[:, None]).mean(axis=1)
            thresholds = np.interp(running[common], overall, grid)
        low, high = np.where(np.isfinite(curve.bounds), curve.bounds, [codes[0] - 1.5, codes[-1] + 1.5])
        return cls(
            curve,
            np.empty(0),
            (),
            present(binned.line.outcomes),
            np.r_[low, borders, high],
            np.r_[low, thresholds, high],
        )

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = self.outcomes.value(np.add(self.curve.bounds, [0.5, -0.5]))
        return float(low), float(high)

    def response(self, y: Floats) -> Floats:
        return self.outcomes.value(self._nearest(y))

    def _nearest(self, y: Floats) -> Floats:
        low, high = self.curve.bounds
        y = y + np.interp(y, self.thresholds, self.borders - self.thresholds)
        return np.asarray(np.ceil(y - 0.5).clip(low + 0.5, high - 0.5) + 0.0)

    def _below(self, slices: Slices, borders: Floats) -> Floats:
        return slices.cdf(borders + np.interp(borders, self.borders, self.thresholds - self.borders))

    def _masses(self, slices: Slices, codes: Floats) -> Floats:
        return np.maximum(self._below(slices, codes + 0.5) - self._below(slices, codes - 0.5), 0)

    def _runs(self, slices: Slices) -> tuple[Floats, Floats, Floats]:
        """Return runs of outcomes that cover each row's mass: their middle codes, their masses and their lengths.

        Every outcome at a fine quantile is a run of its own, so only slight ones are ever taken together.
        """
        codes = self._nearest(slices.ppf(FINE_LEVELS[:, None]))
        edges = np.sort(np.concatenate([codes - 0.5, codes + 0.5]), axis=0)
        return (edges[1:] + edges[:-1]) / 2, np.diff(self._below(slices, edges), axis=0), np.diff(edges, axis=0)

    def pmf(self, points: Points, y: Floats) -> Floats:
        codes = self.outcomes.floor(y)
        return np.where(codes == self.outcomes.ceil(y), self._masses(self.curve.at(points), codes), 0.0)

    def pdf(self, points: Points, y: Floats) -> Floats:
        """Return the nearest outcome's probability, spread over its step."""
        return self._masses(self.curve.at(points), np.rint(self.outcomes.code(y))) / self.outcomes.widths(y)

    def logpdf(self, points: Points, y: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.maximum(np.log(self.pdf(points, y)), self.curve.at(points).log_floor(self.outcomes.code(y)))

    def cdf(self, points: Points, y: Floats) -> Floats:
        return self._below(self.curve.at(points), self.outcomes.floor(y) + 0.5)

    def ppf(self, points: Points, levels: Floats) -> Floats:
        return self.response(self.curve.at(points).ppf(levels))

    def mean(self, points: Points) -> Floats:
        middles, masses, _ = self._runs(self.curve.at(points))
        return np.asarray((self.outcomes.value(middles) * masses).sum(axis=0))

    def rarity(self, points: Points, y: Floats) -> Floats:
        _, masses, lengths = self._runs(self.curve.at(points))
        rarer = masses <= lengths * self.pmf(points, y)[..., None, :] * (1 + TIE)
        return np.asarray((masses * rarer).sum(axis=-2).clip(0, 1))
