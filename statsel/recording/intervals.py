"""The intervals that recorded values stand for, and how their rows are spread over them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.recording.lattice import Lattice

PARTS = 8  # of a wide interval, within which the density may slope
MOST_EDGES = 2**12


@dataclass(frozen=True, eq=False)
class Intervals:
    """The `share` of the rows at the recorded value `source` came from between `left` and `right`."""

    source: Ints
    share: Floats
    left: Floats
    right: Floats

    @classmethod
    def joined(cls, parts: Sequence["Intervals"]) -> "Intervals":
        """Return the intervals of all the parts that have a share, in order of their source."""
        source, share, left, right = map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True))
        order = source.argsort(kind="stable")
        order = order[share[order] > 1e-9]
        return cls(source[order], share[order], left[order], right[order])

    def widened(self, width: float) -> "Intervals":
        """Return the intervals with none narrower than `width`."""
        more = np.maximum(width - (self.right - self.left), 0) / 2
        return replace(self, left=self.left - more, right=self.right + more)

    def within(self, low: float, high: float, *, circular: bool) -> "Intervals":
        """Return the intervals cut off at the ends or, on a circle, carried round them."""
        if not circular:
            return replace(self, left=self.left.clip(low, high), right=self.right.clip(low, high))
        parts, widths = [], self.right - self.left
        for shift in (low - high, 0, high - low):
            left, right = (self.left + shift).clip(low, high), (self.right + shift).clip(low, high)
            kept = np.divide(right - left, widths, out=np.full(len(left), float(shift == 0)), where=widths > 0)
            parts.append(Intervals(self.source, self.share * kept, left, right))
        return Intervals.joined(parts)

    def edges(self, lattice: Lattice | None, fine: float) -> Floats:
        """Return the edges of cells that resolve the intervals, down to about `fine` where there are many."""
        wide = self.right - self.left > 2 * max(lattice.unit if lattice else 0, fine)
        inner = np.linspace(self.left[wide], self.right[wide], PARTS + 1)[1:-1].ravel()
        edges, low, high = np.concatenate([self.left, self.right, inner]), self.left.min(), self.right.max()
        if lattice:  # outward, so that a cell never ends short of its interval
            slack = 0.499 * lattice.unit
            edges = lattice.between(np.concatenate([self.left - slack, self.right + slack, inner]))
        edges = np.unique(np.append(edges.clip(low, high), [low, high]))
        gaps = np.diff(edges, prepend=-np.inf, append=np.inf)
        kept = np.maximum(gaps[1:], gaps[:-1]) > fine
        kept[:: len(edges) // MOST_EDGES + 1] = True
        kept[1:-1] &= gaps[1:-2] > 1e-6 * fine  # one edge, computed in two ways
        return np.asarray(edges[kept])

    def below(self, counts: Floats, edges: Floats) -> Floats:
        """Return the rows below each of the sorted `edges`, given those at each recorded value."""
        ends = np.concatenate([[min(edges[0], self.left.min())], edges, [max(edges[-1], self.right.max())]])
        return np.asarray(Spreading.flat(self, ends).apply(counts[None])[0].cumsum()[:-1])


@dataclass(frozen=True, eq=False)
class Spreading:
    """A linear map from recorded values to so many `cells`: the `share` of each `source` that goes to each `cell`."""

    source: Ints
    cell: Ints
    share: Floats
    cells: int

    @classmethod
    def flat(cls, intervals: Intervals, edges: Floats, tilts: Floats | None = None) -> "Spreading":
        """Spread each interval over the cells between `edges`: evenly, or rising by its tilt, from -1 to 1."""
        cells = len(edges) - 1
        first = (edges.searchsorted(intervals.left, "right") - 1).clip(0, cells - 1)
        sizes = np.maximum(edges.searchsorted(intervals.right).clip(max=cells) - first, 1)
        which = np.repeat(np.arange(len(first)), sizes)
        starts = sizes.cumsum() - sizes
        cell = np.arange(len(which)) + (first - starts)[which]
        widths = np.maximum(intervals.right - intervals.left, 1e-300)[which]
        passed = np.minimum(edges[cell + 1] - intervals.left[which], widths) / widths
        passed[starts + sizes - 1] = 1
        if tilts is not None:
            passed += tilts[which] * passed * (passed - 1)
        shares = np.diff(passed, prepend=0)
        shares[starts] = passed[starts]
        return cls(intervals.source[which], cell, np.maximum(shares, 0) * intervals.share[which], cells)

    @classmethod
    def sloping(cls, intervals: Intervals, edges: Floats, counts: Floats) -> "Spreading":
        """Spread each interval along the slope of the density there. Evenly, it would add to the variance."""
        running = np.append(0, cls.flat(intervals, edges).apply(counts[None])[0].cumsum())
        ends, half = np.array([intervals.left, intervals.right]), (intervals.right - intervals.left) / 2
        low, high = np.maximum(ends - half, edges[0]), np.minimum(ends + half, edges[-1])
        heights = (np.interp(high, edges, running) - np.interp(low, edges, running)) / np.maximum(high - low, 1e-150)
        return cls.flat(intervals, edges, ((heights[1] - heights[0]) / (heights.sum(axis=0) + 1e-300)).clip(-1, 1))

    def apply(self, weights: Floats) -> Floats:
        """Return the weights in the cells, for each row of weights on the recorded values."""
        return np.array([np.bincount(self.cell, row[self.source] * self.share, self.cells) for row in weights])

    def onto(self, kept: Ints) -> "Spreading":
        """Return the map onto only the chosen cells, which must hold everything."""
        return Spreading(self.source, kept.searchsorted(self.cell).clip(max=len(kept) - 1), self.share, len(kept))
