"""A variable's recorded values with their counts, as the recording model reads them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Array, Bools, Floats, Ints
from statsel.recording.lattice import Lattice

SUSPECTS = 3  # the tallest values may be point masses, so they set neither the scale nor a pattern


@dataclass(frozen=True, eq=False)
class Recorded:
    """Sorted `values`, with the sums that `sum_by_cell` describes, each known to lie from `left` to `right`.

    Attributes
    ----------
    single
        Which are one value. When values are too many to keep, the others are counting cells that hold many.
    lattice
        The finest unit of the record, if it has one.
    """

    values: Floats
    sums: Array
    left: Floats
    right: Floats
    single: Bools
    lattice: Lattice | None

    @classmethod
    def of(cls, values: Floats, sums: Array, lattice: Lattice | None) -> "Recorded":
        """Return single values, each with its place on the lattice."""
        left = right = values
        if lattice:
            index = lattice.index(values)
            left, right = lattice.at(index - 0.5), lattice.at(index + 0.5)
        return cls(values, sums, left, right, np.ones(len(values), bool), lattice)

    @property
    def counts(self) -> Floats:
        """The number of rows at each."""
        counts: Floats = self.sums[0]
        return counts

    def take(self, which: Bools | Ints) -> "Recorded":
        """Return the chosen values."""
        left = self.left[which]
        right = left if self.left is self.right else self.right[which]
        return Recorded(self.values[which], self.sums[:, which], left, right, self.single[which], self.lattice)

    def beside(self, other: "Recorded") -> "Recorded":
        """Return these values and the other's together."""
        names = ("values", "sums", "left", "right", "single")
        parts = [np.concatenate([getattr(self, name), getattr(other, name)], axis=-1) for name in names]
        values, sums, left, right, single = parts
        return Recorded(values, sums, left, right, single, self.lattice).take(values.argsort(kind="stable"))

    def nearest(self, values: Floats) -> Ints:
        """Return the position of the recorded value, or of the counting cell, that holds each of `values`."""
        cells = (~self.single).nonzero()[0]
        near = (self.values[:-1] + np.diff(self.values) / 2).searchsorted(values, "right")
        if not cells.size:
            return near
        held = self.single[near] & (values >= self.left[near]) & (values <= self.right[near])
        return np.where(held, near, cells[(self.left[cells].searchsorted(values, "right") - 1).clip(0)])

    @property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest value."""
        inward = self.lattice.unit / 2 * (1 + 1e-9) if self.lattice else 0.0
        least = self.values[0] if self.single[0] else self.left[0] + inward
        return float(least), float(self.values[-1] if self.single[-1] else self.right[-1] - inward)

    @cached_property
    def capped(self) -> Floats:
        """The counts, with the tallest few cut down to the next."""
        if len(self.counts) <= SUSPECTS + 1:
            return np.ones(len(self.counts))
        return np.asarray(np.minimum(self.counts, np.partition(self.counts, -SUSPECTS - 1)[-SUSPECTS - 1]))

    @property
    def lump(self) -> float:
        """The share of the rows at a typical tall value."""
        return float(np.sort(self.counts * self.single)[-SUSPECTS:][0] / self.counts.sum())

    def quantiles(self, levels: Floats) -> Floats:
        """Return quantiles of the capped counts, which change smoothly with them."""
        running = self.capped.cumsum()
        return np.asarray(np.interp(levels * running[-1], running - self.capped / 2, self.values))

    @cached_property
    def _deciles(self) -> Floats:
        return self.quantiles(np.arange(1, 10) / 10)

    @property
    def median(self) -> float:
        """The middle of the values."""
        return float(self._deciles[4])

    @property
    def spread(self) -> float:
        """A standard deviation that far values and point masses do not move."""
        return float(self._deciles[-1] - self._deciles[0]) / 2.563

    @property
    def scale(self) -> float:
        """The standard deviation of a normal density as high as the densest two fifths of the data."""
        return min(float((self._deciles[4:] - self._deciles[:-4]).min()) / 1.05, self.spread)

    def rows_between(self, counts: Floats, low: Floats, high: Floats) -> Floats:
        """Return about the sum of `counts` in each interval."""
        running = counts.cumsum()
        middles, ends = running - counts / 2, (0.0, running[-1])
        return np.asarray(np.interp(high, self.values, middles, *ends) - np.interp(low, self.values, middles, *ends))
