"""A density on the line, linear between knots."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.numerics.lookup import MANY, Lookup, by_blocks


@dataclass(frozen=True, eq=False)
class Curve:
    """Heights at sorted knots, zero outside them. A repeated knot is a jump, at which the right side counts."""

    knots: Floats
    heights: Floats

    @classmethod
    def density(cls, knots: Floats, heights: Floats) -> "Curve":
        """Return the density nearest to a signed curve of mass about one (Gajek, 1986).

        Cutting off the negative parts adds mass. Lowering the whole curve takes it back at the least cost in
        squared error, and removes the ripples in the tails as well.
        """
        widths = np.empty(len(knots))
        widths[1:-1] = (knots[2:] - knots[:-2]) / 2
        widths[0], widths[-1] = (knots[1] - knots[0]) / 2, (knots[-1] - knots[-2]) / 2
        target, heights = max(float(widths @ heights), 1.0), np.maximum(heights, 0)
        for _ in range(8):  # Newton's method, which approaches from above
            if (excess := (mass := float(widths @ heights)) - target) < 1e-4:
                break
            heights = np.maximum(heights - excess / (widths @ (heights > 0)), 0)
        else:
            mass = float(widths @ heights)
        return cls(knots, heights / mass)

    @classmethod
    def steps(cls, edges: Floats, heights: Floats) -> "Curve":
        """Return the step function with one height between each two edges."""
        return cls(np.repeat(edges, 2)[1:-1], np.repeat(heights, 2))

    @classmethod
    def mixture(cls, parts: Sequence["Curve"], shares: Sequence[float] | Floats) -> "Curve":
        """Return the sum of curves, each multiplied by its share."""
        if len(parts) == 1:
            return cls(parts[0].knots, parts[0].heights * shares[0])
        knots = np.unique(np.concatenate([part.knots for part in parts]))
        sides = np.zeros((len(knots), 2))
        for part, share in zip(parts, shares, strict=True):
            first, last = knots.searchsorted(part.knots[[0, -1]])
            sides[first + 1 : last + 1, 0] += share * part._at(knots[first + 1 : last + 1], "left")
            sides[first:last, 1] += share * part._at(knots[first:last], "right")
        needed = np.column_stack([sides[:, 0] != sides[:, 1], np.ones(len(knots), bool)])
        needed[0, 0] = needed[-1, 1] = False
        needed[-1, 0] = True
        return cls(np.repeat(knots, 2)[needed.ravel()], sides[needed])

    @cached_property
    def running(self) -> Floats:
        """The mass below each knot."""
        running = np.zeros(len(self.knots))
        np.cumsum((self.knots[1:] - self.knots[:-1]) * (self.heights[1:] + self.heights[:-1]) / 2, out=running[1:])
        return running

    @property
    def mass(self) -> float:
        """The integral of the curve."""
        return float(self.running[-1])

    @cached_property
    def _slopes(self) -> Floats:
        widths = np.diff(self.knots)
        slopes = np.zeros(len(self.knots))
        np.divide(np.diff(self.heights), widths, out=slopes[:-1], where=widths > 0)
        return slopes

    def _at(self, x: Floats, side: str) -> Floats:
        piece = np.maximum(self.knots.searchsorted(x, "left" if side == "left" else "right") - 1, 0)
        return np.maximum(self.heights[piece] + self._slopes[piece] * (x - self.knots[piece]), 0)

    @cached_property
    def _among_knots(self) -> Lookup:
        low, high = self.ppf(self.mass * np.array([0.005, 0.995]))
        return Lookup(self.knots, low - (high - low) / 4, high + (high - low) / 4)

    @cached_property
    def _among_masses(self) -> Lookup:
        return Lookup(self.running, 0.0, self.mass)

    def pdf(self, x: Floats) -> Floats:
        """Return the heights at `x`."""
        return np.interp(x, self.knots, self.heights, left=0.0, right=0.0) if x.size < MANY else by_blocks(self._pdf, x)

    def _pdf(self, x: Floats) -> Floats:
        inside = x.clip(self.knots[0], self.knots[-1])
        piece = self._among_knots(inside, "right")
        piece -= 1
        heights = inside - self.knots.take(piece)
        heights *= self._slopes.take(piece)
        heights += self.heights.take(piece)
        heights *= inside == x
        return np.asarray(np.maximum(heights, 0, out=heights))

    def cdf(self, x: Floats) -> Floats:
        """Return the mass below `x`."""
        if np.size(x) < MANY:
            return self._cdf(self.knots.searchsorted, x)
        return by_blocks(partial(self._cdf, self._among_knots), x)

    def _cdf(self, search: Callable[..., Ints], x: Floats) -> Floats:
        x = np.clip(x, self.knots[0], self.knots[-1])
        piece = search(x, "right") - 1
        past = x - self.knots[piece]
        masses = self.running[piece] + past * (self.heights[piece] + self._slopes[piece] * past / 2)
        return np.asarray(np.minimum(masses, self.mass))

    def ppf(self, masses: Floats) -> Floats:
        """Return the least points with the given masses below them."""
        if np.size(masses) < MANY:
            return self._ppf(self.running.searchsorted, masses)
        return by_blocks(partial(self._ppf, self._among_masses), masses)

    def _ppf(self, search: Callable[..., Ints], masses: Floats) -> Floats:
        masses = np.clip(masses, np.finfo(float).tiny, self.mass)
        piece = np.clip(search(masses, "left") - 1, 0, len(self.knots) - 2)
        width, rest = self.knots[piece + 1] - self.knots[piece], masses - self.running[piece]
        first, last = self.heights[piece] * width, self.heights[piece + 1] * width
        root = first + np.sqrt(np.maximum(first**2 + 2 * (last - first) * rest, 0))
        return np.asarray(self.knots[piece] + width * np.minimum(2 * rest / np.maximum(root, np.finfo(float).tiny), 1))

    def cut(self, low: float, high: float) -> Self:
        """Return the part between two ends, with unit mass."""
        knots, heights = self.knots, self.heights
        if knots[0] < low or knots[-1] > high:
            ends = np.array([max(low, knots[0]), min(high, knots[-1])])
            inside = (knots > ends[0]) & (knots < ends[1])
            heights = np.concatenate([self._at(ends[:1], "right"), heights[inside], self._at(ends[1:], "left")])
            knots = np.concatenate([ends[:1], knots[inside], ends[1:]])
        return replace(self, knots=knots, heights=heights / Curve(knots, heights).mass)

    def moment(self, order: int, about: float = 0.0) -> float:
        """Return the integral of (x - about)^order times the curve, exactly up to order 2."""
        x = self.knots - about
        middle = ((x[1:] + x[:-1]) / 2) ** order * (self.heights[1:] + self.heights[:-1]) / 2
        ends = x**order * self.heights
        return float(np.diff(x) @ (ends[1:] + 4 * middle + ends[:-1]) / 6)
