"""Where a binned sample's weight lies on the line, and how to move it onto a grid."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Cells:
    """Sorted intervals that do not overlap, each with its weight spread evenly. An exact value has no width.

    `points` stands for each cell where one value is needed: the recorded value, or else the middle. Methods take
    weights of shape (S, K), one row for each subsample.
    """

    left: Floats
    right: Floats
    points: Floats

    @classmethod
    def at(cls, points: Floats) -> "Cells":
        """Return cells without width."""
        return cls(points, points, points)

    @classmethod
    def between(cls, left: Floats, right: Floats) -> "Cells":
        """Return the cells with these ends."""
        return cls(left, right, left + (right - left) / 2)

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def exact(self) -> bool:
        """Whether no cell has a width."""
        return self.left is self.right or bool((self.left == self.right).all())

    def take(self, which: Bools | Ints | slice) -> "Cells":
        """Return the chosen cells."""
        if self.exact:
            return Cells.at(self.points[which])
        return Cells(self.left[which], self.right[which], self.points[which])

    def below(self, weights: Floats, edges: Floats) -> Floats:
        """Return the weight strictly below each edge."""
        running = np.zeros((len(weights), len(self) + 1))
        np.cumsum(weights, axis=1, out=running[:, 1:])
        whole = self.right.searchsorted(edges)
        below = running.take(whole, axis=1)
        if not self.exact:
            cut = np.minimum(whole, len(self) - 1)
            left, width = self.left[cut], (self.right - self.left)[cut]
            inside = (whole < len(self)) & (edges > left)
            below += weights.take(cut, axis=1) * np.divide(edges - left, width, out=np.zeros(len(edges)), where=inside)
        return below

    def binned(self, weights: Floats, start: float, step: float, nodes: int) -> Floats:
        """Return the weights on the nodes start, start + step, ..., which must cover the cells.

        Exact values are shared between their two nodes; spread cells give each node what lies nearest to it.
        """
        if not len(self):
            return np.zeros((len(weights), nodes))
        if not self.exact:
            return np.diff(self.below(weights, start + step * (np.arange(nodes + 1) - 0.5)))
        position = np.clip((self.points - start) / step, 0, nodes - 1)
        lower = np.minimum(position.astype(np.intp), nodes - 2)
        upper_share = (weights * (position - lower)).ravel()
        node = (lower + nodes * np.arange(len(weights))[:, None]).ravel()
        binned = np.bincount(node, weights.ravel() - upper_share, len(weights) * nodes).astype(float, copy=False)
        binned[1:] += np.bincount(node, upper_share, len(weights) * nodes)[:-1]
        return binned.reshape(len(weights), nodes)

    def binned_noise(self, cycles: Floats) -> Floats:
        """Return the share of sampling noise that `binned` leaves in waves of so many cycles per node."""
        return 1 - 2 / 3 * np.sin(np.pi * cycles) ** 2 if self.exact else np.ones(len(cycles))

    def within(self, low: float, high: float) -> slice:
        """Return the run of cells whose points lie from `low` to `high`."""
        return slice(int(self.points.searchsorted(low)), int(self.points.searchsorted(high, "right")))

    def on_nodes(self, weights: Floats, low: float, high: float, limit: int) -> tuple[Floats, Floats]:
        """Return at most `limit` points and their weights, standing for the cells from `low` to `high`.

        Few exact values stand for themselves; anything else is binned on an even grid.
        """
        run = self.within(low, high)
        cells, weights = self.take(run), weights[:, run]
        if self.exact and len(cells) <= limit:
            return cells.points, weights
        step = (high - low) / (limit - self.exact)
        start = low if self.exact else low + step / 2
        return start + step * np.arange(limit), cells.binned(weights, start, step, limit)

    def quantiles(self, running: Floats, levels: Floats) -> Floats:
        """Return the quantiles of the weights whose running sum is given."""
        targets = levels * running[-1]
        cell = np.minimum(running.searchsorted(targets * (1 - 1e-9)), len(self) - 1)  # rounding must not break ties
        if self.exact:
            return np.asarray(self.points[cell])
        before = np.where(cell > 0, running[cell - 1], 0)
        share = (targets - before) / np.maximum(running[cell] - before, 1e-300)
        return np.asarray(self.left[cell] + np.clip(share, 0, 1) * (self.right[cell] - self.left[cell]))
