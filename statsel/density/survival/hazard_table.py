"""Many lifetimes at once, each given by the hazards of its causes on common knots."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.common.curve import Curve
from statsel.density.survival.lifetime import HazardLifetime
from statsel.density.survival.rarity import rarity

LAST_CUMULATIVE = 40.0  # the cumulative hazard at which no mass is left
FOLLOWING = np.r_[0, np.geomspace(1e-4, 1, 24)]  # the knots on the way there
GAUSS = 0.5 + np.array([-0.5, 0.5]) / 3**0.5


class Pieces(NamedTuple):
    """Knots in which each point mass is a piece of no width, and what all causes add up to on them."""

    knots: Floats
    rates: Floats
    slopes: Floats
    cumulative: Floats
    by_cause: Floats


@dataclass(frozen=True, eq=False)
class HazardTable:
    """`rates` of shape (causes, rows, knots), linear between knots, and `jumps` of the cumulative hazard at `atoms`.

    Each method takes `rows` and values that broadcast with them.
    """

    knots: Floats
    rates: Floats
    atoms: Floats
    jumps: Floats

    def lifetime(self) -> HazardLifetime:
        """Return the time to an event of any cause, in the first row."""
        return HazardLifetime(Curve(self.knots, self.rates[:, 0].sum(axis=0)), self.atoms, self.jumps[:, 0].sum(axis=0))

    @cached_property
    def _pieces(self) -> Pieces:
        knots, rates, after = self.knots, self.rates, self.knots.searchsorted(self.atoms, "right")
        if after.size:
            lower, upper = np.maximum(after - 1, 0), np.minimum(after, len(knots) - 1)
            along = (self.atoms - knots[lower]) / np.where(upper > lower, knots[upper] - knots[lower], np.inf)
            there = rates[..., lower] + along * (rates[..., upper] - rates[..., lower])
            knots = np.insert(knots, after.repeat(2), self.atoms.repeat(2))
            rates = np.insert(rates, after.repeat(2), there.repeat(2, axis=-1), axis=-1)
        widths, total = np.diff(knots), rates.sum(axis=0)
        by_cause = np.zeros_like(rates)
        by_cause[..., :-1] = (rates[..., 1:] + rates[..., :-1]) * (widths / 2)
        by_cause[..., after + 2 * np.arange(len(after))] = self.jumps
        cumulative, slopes = np.zeros_like(total), np.zeros_like(total)
        np.cumsum(by_cause.sum(axis=0)[:, :-1], axis=1, out=cumulative[:, 1:])
        slopes[:, :-1] = np.diff(total) / np.where(widths > 0, widths, np.inf)
        return Pieces(knots, total, slopes, cumulative, by_cause)

    def _place(self, t: Floats) -> tuple[Ints, Floats]:
        knots = self._pieces.knots
        piece = np.maximum(knots.searchsorted(t, "right") - 1, 0)
        return piece, np.clip(t, knots[0], knots[-1]) - knots[piece]

    def cumulative_hazard(self, rows: Ints, t: Floats) -> Floats:
        """Return −log sf."""
        (piece, past), (_, rates, slopes, cumulative, _) = self._place(t), self._pieces
        return np.asarray(cumulative[rows, piece] + past * (rates[rows, piece] + slopes[rows, piece] * past / 2))

    def sf(self, rows: Ints, t: Floats) -> Floats:
        """Return the probability of outlasting `t`."""
        return np.exp(-self.cumulative_hazard(rows, t))

    def hazard(self, rows: Ints, t: Floats) -> Floats:
        """Return the hazard of all causes."""
        (piece, past), (knots, rates, slopes, _, _) = self._place(t), self._pieces
        inside = (t >= knots[0]) & (t <= knots[-1])
        return np.asarray(np.maximum(rates[rows, piece] + slopes[rows, piece] * past, 0) * inside)

    def pdf(self, rows: Ints, t: Floats) -> Floats:
        """Return the density of the continuous part."""
        return self.hazard(rows, t) * self.sf(rows, t)

    def ppf(self, rows: Ints, levels: Floats) -> Floats:
        """Return the quantiles, for levels short of the tail."""
        knots, rates, slopes, cumulative, _ = self._pieces
        wanted = -np.log1p(-np.minimum(levels, 1 - 1e-16))
        piece = np.zeros(np.broadcast_shapes(np.shape(rows), wanted.shape), np.intp)
        for power in range(len(knots).bit_length(), -1, -1):  # a binary search in each row
            further = np.minimum(piece + 2**power, len(knots) - 2)
            piece = np.where(cumulative[rows, further] < wanted, further, piece)
        rest, rate = wanted - cumulative[rows, piece], rates[rows, piece]
        root = rate + np.sqrt(np.maximum(rate**2 + 2 * slopes[rows, piece] * rest, 0))
        return np.asarray(np.minimum(knots[piece] + 2 * rest / np.maximum(root, 1e-300), knots[piece + 1]))

    def area(self, rows: Ints, until: Floats) -> Floats:
        """Return the area under `sf` from zero, for a row of values."""
        ends = np.minimum(np.unique(self._pieces.knots)[:, None], until)
        widths = np.diff(ends, axis=0)
        heights = np.mean([self.sf(rows, ends[:-1] + widths * u) for u in GAUSS], axis=0)
        return np.asarray(ends[0] + (heights * widths).sum(axis=0))

    def rarity(self, rows: Ints, t: Floats) -> Floats:
        """Return the probability of a time at least as unlikely as `t`, for a row of values."""
        return rarity(partial(self.sf, rows), partial(self.pdf, rows), np.unique(self._pieces.knots), self.atoms, t)

    def incidence(self, rows: Ints, t: Floats, cause: int) -> Floats:
        """Return the probability of an event of one cause by `t`. Those of all causes and `sf` add to one."""
        survival, by_cause = np.exp(-self._pieces.cumulative), self._pieces.by_cause
        shares = by_cause[cause] / np.maximum(by_cause.sum(axis=0), np.finfo(float).tiny)
        before = np.zeros_like(survival)
        np.cumsum(-np.diff(survival) * shares[:, :-1], axis=1, out=before[:, 1:])
        piece = self._place(t)[0]
        return np.asarray(before[rows, piece] + shares[rows, piece] * (survival[rows, piece] - self.sf(rows, t)))


def followed_on(table: HazardTable) -> HazardTable:
    """Continue the hazards until no mass is left. Where nothing is censored, the little that remains follows on."""
    span, last = table.knots[-1] - table.knots[0], table.rates[..., -1:] + 1e-200 * table.rates.any(-1, keepdims=True)
    rates = last * np.maximum(1 / (span * np.maximum(last.sum(axis=0), 1e-200)), 1)
    knots = np.r_[table.knots, table.knots[-1] + FOLLOWING * LAST_CUMULATIVE * span]
    return replace(table, knots=knots, rates=np.concatenate([table.rates, rates.repeat(len(FOLLOWING), -1)], axis=-1))
