"""A distribution on the line or the circle: a curve and point masses, or the probabilities of discrete outcomes."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats
from statsel.density.common.curve import Curve
from statsel.recording.axis import on_turn
from statsel.recording.outcomes import Outcomes

MOST_TABULATED = 2**16  # outcomes; a count with more is as good as continuous in its tail
GAUSS_LEGENDRE = 0.5 + 0.15**0.5 * np.array([-1, 0, 1]), np.array([5, 8, 5]) / 18  # nodes and weights on [0, 1]
LEVELS = (np.arange(2**14) + 0.5) / 2**14


@dataclass(frozen=True, eq=False)
class Distribution:
    """A `curve` of unit mass, scaled to leave room for sorted `atoms` with their `shares`.

    With a `period`, the curve covers one turn; the density repeats, and the cdf starts again on every turn. With
    `outcomes`, the curve is on the scale of their codes, and each outcome has the mass within a half of its own.
    """

    curve: Curve
    atoms: Floats
    shares: Floats
    period: float | None = None
    outcomes: Outcomes | None = None

    @property
    def continuous_share(self) -> float:
        """The mass that is not in atoms."""
        return 1 - float(self.shares.sum())

    def on_turn(self, x: Floats) -> Floats:
        """Return angles moved onto the curve's turn, and other values as they are."""
        if self.period is None:
            return x
        start = self.curve.knots[0]
        return np.where((x < start) | (x > start + self.period), on_turn(x, start, self.period), x)

    def on_curve(self, x: Floats) -> tuple[Floats, Floats | float]:
        """Return values on the curve's scale, and the factor that turns the curve's heights there into densities."""
        if self.outcomes:
            return self.outcomes.code(x), 1 / self.outcomes.widths(x)
        return self.on_turn(x), self.continuous_share

    def off_curve(self, places: Floats) -> Floats:
        """Return places on the curve's scale as values."""
        return self.outcomes.value(places) if self.outcomes else places

    def pdf(self, x: Floats) -> Floats:
        """Return the density of the continuous part, or of each outcome's mass spread around it."""
        places, factor = self.on_curve(x)
        heights = self.curve.pdf(places)
        return heights * factor if self.atoms.size or self.outcomes else heights

    def pmf(self, x: Floats) -> Floats:
        """Return the probability of exactly `x`."""
        if self.outcomes:
            codes = self.outcomes.floor(x)
            masses = (self.curve.cdf(codes + 0.5) - self.curve.cdf(codes - 0.5)) / self.curve.mass
            return np.asarray(masses * (self.outcomes.ceil(x) == codes))
        place = self.atoms.searchsorted(x := self.on_turn(x))
        masses = np.append(self.shares, 0)[place] * (np.append(self.atoms, np.nan)[place] == x)
        return np.where(np.isnan(x), np.nan, masses)

    def cdf(self, x: Floats) -> Floats:
        """Return the probability of a value at most `x`."""
        x = self.outcomes.floor(x) + 0.5 if self.outcomes else self.on_turn(x)
        jumps = np.concatenate([[0], self.shares.cumsum()])[self.atoms.searchsorted(x, "right")]
        return np.asarray(np.minimum(self.curve.cdf(x) / self.curve.mass * self.continuous_share + jumps, 1))

    def ppf(self, levels: Floats) -> Floats:
        """Return the least values at which the cdf reaches `levels`."""
        if not self.atoms.size:
            places = self.curve.ppf(levels * self.curve.mass)
            if self.outcomes is None:
                return places
            return self.outcomes.value(np.maximum(np.ceil(places - 0.5 - 1e-9), np.rint(self.curve.knots[0] + 1e-6)))
        after = self.cdf(self.atoms)
        passed = after.searchsorted(levels)
        upcoming = np.minimum(passed, len(self.atoms) - 1)
        on_atom = (passed < len(self.atoms)) & (levels >= (after - self.shares)[upcoming] - 1e-15)
        rest = (levels - np.concatenate([[0], self.shares.cumsum()])[passed]) / self.continuous_share
        return np.where(on_atom, self.atoms[upcoming], self.curve.ppf(rest))

    def quadrature(self, low: float = -np.inf, high: float = np.inf) -> tuple[Floats, Floats]:
        """Return values from `low` to `high` with their probabilities, which stand for the distribution in a mean."""
        knots = self.curve.knots
        if self.outcomes:  # each stands for itself
            codes = np.arange(np.rint(knots[0] + 1e-6), min(np.rint(knots[-1] - 1e-6), knots[0] + MOST_TABULATED) + 1)
            edges = np.concatenate([codes - 0.5, [codes[-1] + 0.5], knots[knots > codes[-1] + 0.5]])
            places = np.append(codes, np.rint(edges[len(codes) : -1] + np.diff(edges[len(codes) :]) / 2))
            values, masses = self.outcomes.value(places), np.diff(self.curve.cdf(edges)) / self.curve.mass
        else:
            nodes, weights = GAUSS_LEGENDRE
            finer = np.concatenate([knots, self.curve.ppf(LEVELS[::64] * self.curve.mass), [low, high]])
            finer = np.unique(finer.clip(knots[0], knots[-1]))
            widths = np.diff(finer)[:, None]
            places = (finer[:-1, None] + widths * nodes).ravel()
            masses = self.curve.pdf(places) * (widths * weights).ravel()
            values, masses = np.append(places, self.atoms), masses * (self.continuous_share / masses.sum())
            masses = np.append(masses, self.shares)
        kept = (values >= low) & (values <= high) & (masses > 0)
        return values[kept], masses[kept]

    def moment(self, order: int, about: float = 0.0) -> float:
        """Return the mean of (X - about)^order."""
        values, masses = self.quadrature()
        return float(masses @ (values - about) ** order)

    def rarity(self, x: Floats) -> Floats:
        """Return the probability of a value at least as unlikely as each of `x`. Point masses are the likeliest."""
        if self.outcomes:
            masses = np.sort(self.quadrature()[1])
            found = np.append(0, masses.cumsum())[masses.searchsorted(self.pmf(x) * (1 + 1e-9), "right")]
        else:
            heights, own = np.sort(self.curve.pdf(self.curve.ppf(LEVELS * self.curve.mass))), self.on_turn(x)
            below = heights.searchsorted(self.curve.pdf(own) * (1 + 1e-9), "right") / len(heights)
            tail = np.minimum(masses := self.curve.cdf(own) / self.curve.mass, 1 - masses)
            found = np.where(below > 0, below, np.minimum(tail, LEVELS[0])) * self.continuous_share
            shares, mass = np.sort(self.shares), self.pmf(x)
            rarer = np.append(0, shares.cumsum())[shares.searchsorted(mass, "right")]
            found = np.where(mass > 0, self.continuous_share + rarer, found)
        return np.where(np.isnan(x), np.nan, np.minimum(found, 1))
