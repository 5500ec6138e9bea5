"""Distributions of a time that may outlast the follow-up."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Floats
from statsel.density.common.curve import Curve
from statsel.density.common.distribution import Distribution
from statsel.density.common.histogram import PartitionedCurve
from statsel.density.survival.rarity import rarity

MEAN_LEVELS = (np.arange(2**14) + 0.5) / 2**14
RARITY_LEVELS = np.sin(np.linspace(0, np.pi / 2, 1000)) ** 2  # close together in both tails


class Lifetime(ABC):
    """A distribution that leaves `tail_mass` past its `end`, where nothing more is known of it."""

    @property
    @abstractmethod
    def tail_mass(self) -> float:
        """The mass that is placed nowhere."""

    @property
    @abstractmethod
    def masses(self) -> tuple[Floats, Floats]:
        """The point masses and their shares."""

    @abstractmethod
    def pdf(self, t: Floats) -> Floats:
        """Return the density of the continuous part."""

    @abstractmethod
    def sf(self, t: Floats) -> Floats:
        """Return the probability of outlasting `t`."""

    @abstractmethod
    def hazard(self, t: Floats) -> Floats:
        """Return the rate of events among those who last until `t`."""

    @abstractmethod
    def ppf(self, levels: Floats) -> Floats:
        """Return the quantiles, for levels short of the tail."""

    def area(self, until: Floats) -> Floats:
        """Return the area under `sf` from zero."""
        outlasting = self.sf(until)
        earlier = [self.ppf(MEAN_LEVELS * share).mean() * share for share in 1 - outlasting.ravel()]
        return np.asarray(np.reshape(earlier, until.shape) + until * outlasting)

    def rarity(self, t: Floats) -> Floats:
        """Return the probability of a time at least as unlikely as `t`."""
        knots = np.unique(self.ppf(RARITY_LEVELS * (1 - self.tail_mass)))
        return rarity(self.sf, self.pdf, knots, self.masses[0], t.ravel()).reshape(t.shape)


@dataclass(frozen=True, eq=False)
class HazardLifetime(Lifetime):
    """A hazard curve, and sorted `atoms` at which the cumulative hazard takes `jumps`."""

    rate: Curve
    atoms: Floats
    jumps: Floats

    @cached_property
    def _jumped(self) -> Floats:
        return np.asarray(np.r_[0, self.jumps.cumsum()])

    @property
    def tail_mass(self) -> float:
        return float(np.exp(-self.rate.mass - self._jumped[-1]).round(15))

    @property
    def masses(self) -> tuple[Floats, Floats]:
        return self.atoms, np.exp(-self.rate.cdf(self.atoms) - self._jumped[:-1]) * -np.expm1(-self.jumps)

    def pdf(self, t: Floats) -> Floats:
        return self.hazard(t) * self.sf(t)

    def sf(self, t: Floats) -> Floats:
        return np.exp(-self.rate.cdf(t) - self._jumped[self.atoms.searchsorted(t, "right")])

    def hazard(self, t: Floats) -> Floats:
        return self.rate.pdf(t)

    def ppf(self, levels: Floats) -> Floats:
        wanted = -np.log1p(-np.minimum(levels, 1 - 1e-16))
        starts = self.rate.cdf(self.atoms) + self._jumped[:-1]
        passed = (starts + self.jumps).searchsorted(wanted)
        on_atom = wanted >= np.append(starts, np.inf)[passed]
        return np.where(on_atom, np.append(self.atoms, 0)[passed], self.rate.ppf(wanted - self._jumped[passed]))


@dataclass(frozen=True, eq=False)
class WeightedLifetime(Lifetime):
    """The distribution of the times `within` the follow-up, which hold all but `tail` of the mass.

    A histogram has its own hazard in each cell, the `rates` of events to time at risk.
    """

    within: Distribution
    tail: float
    rates: Floats | None = None

    @property
    def tail_mass(self) -> float:
        return self.tail

    @property
    def masses(self) -> tuple[Floats, Floats]:
        return self.within.atoms, self.within.shares * (1 - self.tail)

    def pdf(self, t: Floats) -> Floats:
        return self.within.pdf(t) * (1 - self.tail)

    def sf(self, t: Floats) -> Floats:
        return 1 - self.within.cdf(t) * (1 - self.tail)

    def hazard(self, t: Floats) -> Floats:
        curve = self.within.curve
        if self.rates is not None and isinstance(curve, PartitionedCurve):
            return Curve.steps(curve.edges, self.rates).pdf(t)
        survival = self.sf(t)
        return self.pdf(t) / np.where(survival > 1e-12, survival, np.nan)

    def ppf(self, levels: Floats) -> Floats:
        return self.within.ppf(np.minimum(levels / (1 - self.tail), 1))
