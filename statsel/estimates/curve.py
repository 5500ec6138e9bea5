"""A density on the line, linear between knots."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.results.storable import storable

GUIDE_CELLS = 2**16
BLOCK = 2**15  # points evaluated at once, to stay in cache


@storable("curve")
@dataclass(frozen=True, eq=False)
class Curve:
    """Heights at sorted knots, zero outside them. A repeated knot is a jump, at which the right side counts."""

    knots: Floats
    heights: Floats

    @classmethod
    def density(cls, knots: Floats, heights: Floats) -> "Curve":
        """Return the density nearest to a signed curve of mass about one.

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

    def pdf(self, x: Floats) -> Floats:
        """Return the heights at `x`, in constant time each when there are many."""
        if x.size < GUIDE_CELLS:
            return np.interp(x, self.knots, self.heights, left=0.0, right=0.0)
        flat, heights = x.ravel(), np.empty(x.size)
        for start in range(0, x.size, BLOCK):
            block = flat[start : start + BLOCK]
            piece, unsure = self._guess(block)
            with np.errstate(invalid="ignore", over="ignore"):
                found = block - self.knots.take(piece)
                found *= self._slopes.take(piece)
                found += self.heights.take(piece)
            found[unsure] = np.interp(block[unsure], self.knots, self.heights, left=0.0, right=0.0)
            np.maximum(found, 0, out=heights[start : start + BLOCK])
        return heights.reshape(x.shape)

    @cached_property
    def _guide(self) -> tuple[float, float, Ints]:
        """Even cells over the central mass, and the piece that each lies within: -1 if it holds a knot."""
        low, high = self.ppf(self.mass * np.array([0.005, 0.995]))
        step = (high - low) * 1.5 / GUIDE_CELLS
        start = low - (high - low) / 4
        edges = start + step * np.arange(GUIDE_CELLS + 1)
        first = self.knots.searchsorted(edges[:-1] - step / 100, "right") - 1
        last = self.knots.searchsorted(edges[1:] + step / 100, "right") - 1
        pieces = np.where((first == last) & (last < len(self.knots) - 1), first, -1)
        pieces[[0, -1]] = -1
        return float(start), float(1 / step), pieces

    def _guess(self, x: Floats) -> tuple[Ints, Ints]:
        start, rate, pieces = self._guide
        with np.errstate(invalid="ignore", over="ignore"):
            piece = pieces.take(((x - start) * rate).astype(np.intp), mode="clip")
        return piece, (piece < 0).nonzero()[0]

    def cdf(self, x: Floats) -> Floats:
        """Return the mass below `x`."""
        x = np.clip(x, self.knots[0], self.knots[-1])
        piece = self.knots.searchsorted(x, "right") - 1
        past = x - self.knots[piece]
        return np.minimum(
            self.running[piece] + past * (self.heights[piece] + self._slopes[piece] * past / 2), self.mass
        )

    def ppf(self, masses: Floats) -> Floats:
        """Return the least points with the given masses below them."""
        masses = np.clip(masses, np.finfo(float).tiny, self.mass)
        piece = np.clip(self.running.searchsorted(masses) - 1, 0, len(self.knots) - 2)
        width = self.knots[piece + 1] - self.knots[piece]
        rest, first, last = (
            masses - self.running[piece],
            self.heights[piece] * width,
            self.heights[piece + 1] * width,
        )
        root = first + np.sqrt(np.maximum(first**2 + 2 * (last - first) * rest, 0))
        return self.knots[piece] + width * np.minimum(2 * rest / np.maximum(root, np.finfo(float).tiny), 1)

    def moment(self, order: int, about: float = 0.0) -> float:
        """Return the integral of (x - about)^order times the curve, exactly up to order 2."""
        x = self.knots - about
        middle = ((x[1:] + x[:-1]) / 2) ** order * (self.heights[1:] + self.heights[:-1]) / 2
        ends = x**order * self.heights
        return float(np.diff(x) @ (ends[1:] + 4 * middle + ends[:-1]) / 6)
