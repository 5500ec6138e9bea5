"""The conditional distribution of a response that takes separate values."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats
from statsel.density.conditional.distribution import FINE_LEVELS, TIE, ConditionalDistribution, Slices
from statsel.density.conditional.mesh import Points
from statsel.recording.outcomes import Outcomes


@dataclass(frozen=True, eq=False)
class DiscreteConditionalDistribution(ConditionalDistribution):
    """A curve on the scale of the `outcomes`' codes. Each outcome has the mass within half a step of its code."""

    outcomes: Outcomes

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = self.outcomes.value(np.add(self.curve.bounds, [0.5, -0.5]))
        return float(low), float(high)

    def response(self, y: Floats) -> Floats:
        return self.outcomes.value(self._nearest(y))

    def _nearest(self, y: Floats) -> Floats:
        low, high = self.curve.bounds
        return np.asarray(np.ceil(y - 0.5).clip(low + 0.5, high - 0.5) + 0.0)

    def _masses(self, slices: Slices, codes: Floats) -> Floats:
        return np.maximum(slices.cdf(codes + 0.5) - slices.cdf(codes - 0.5), 0)

    def _runs(self, slices: Slices) -> tuple[Floats, Floats, Floats]:
        """Return runs of outcomes that cover each row's mass: their middle codes, their masses and their lengths.

        Every outcome at a fine quantile is a run of its own, so only slight ones are ever taken together.
        """
        codes = self._nearest(slices.ppf(FINE_LEVELS[:, None]))
        edges = np.sort(np.concatenate([codes - 0.5, codes + 0.5]), axis=0)
        return (edges[1:] + edges[:-1]) / 2, np.diff(slices.cdf(edges), axis=0), np.diff(edges, axis=0)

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
        return self.curve.at(points).cdf(self.outcomes.floor(y) + 0.5)

    def ppf(self, points: Points, levels: Floats) -> Floats:
        return self.response(self.curve.at(points).ppf(levels))

    def mean(self, points: Points) -> Floats:
        middles, masses, _ = self._runs(self.curve.at(points))
        return np.asarray((self.outcomes.value(middles) * masses).sum(axis=0))

    def rarity(self, points: Points, y: Floats) -> Floats:
        _, masses, lengths = self._runs(self.curve.at(points))
        rarer = masses <= lengths * self.pmf(points, y)[..., None, :] * (1 + TIE)
        return np.asarray((masses * rarer).sum(axis=-2).clip(0, 1))
