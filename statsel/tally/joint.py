"""The tally of several variables."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from statsel.arrays import Array, Bools, Floats, Ints
from statsel.data.sample import Chunk
from statsel.results.storable import storable
from statsel.tally.base import Tally
from statsel.tally.cells import Cells
from statsel.tally.distinct import row_keys
from statsel.tally.line import LineTally
from statsel.tally.rows import screen
from statsel.tally.ruler import Ruler, cell_of

PROBES = 2**13


@storable("joint-tally")
@dataclass(frozen=True, eq=False, kw_only=True)
class JointTally(Tally):
    """Weighted points: the distinct rows, or when there are many, the middles of the occupied counting cells.

    Attributes
    ----------
    points
        The coordinates, (d, K).
    keys
        What `locate` finds a row's point by, in increasing order.
    """

    rulers: tuple[Ruler, ...]
    points: Floats
    keys: Array

    @property
    def dimensions(self) -> int:
        """The number of variables."""
        return len(self.rulers)

    @property
    def binned(self) -> bool:
        """Whether the points stand for counting cells."""
        return self.rulers[0].cells > 0

    @cached_property
    def far(self) -> Bools:
        """Which points lie outside the span of some variable. They keep their share, but are not fitted."""
        return outside(self.rulers, self.points)

    @cached_property
    def near(self) -> Ints | slice:
        """The points that are not far."""
        return (~self.far).nonzero()[0] if self.far.any() else slice(None)

    def occupied(self) -> "JointTally":
        """Return the tally without the points that have no weight."""
        kept = self.weight > 0
        arrays = {name: getattr(self, name)[..., kept] for name in ("weight", "square", "count", "points", "keys")}
        return replace(self, **arrays)

    def cell_of(self, axis: int, edges: Floats) -> Ints:
        """Return the cell, between `edges` of one variable, of each point that is not far."""
        values, position = self._distinct[axis]
        return cell_of(edges, values).take(position)

    @cached_property
    def _distinct(self) -> list[tuple[Floats, Ints]]:
        """Each variable's sorted values, among which a search is quick, and each near point's place among them."""
        if not self.binned:
            return [np.unique(values, return_inverse=True) for values in self.points[:, self.near]]
        cells = np.unravel_index(self.keys[self.near], grid_shape(self.rulers))
        return [(ruler.middles, each) for ruler, each in zip(self.rulers, cells, strict=True)]

    def margin(self, axis: int, weight: Floats, square: Floats) -> LineTally:
        """Return the tally of one variable, for a subsample of the points that are not far."""
        ruler, used = self.rulers[axis], weight > 0
        values, weight, square = self.points[axis, self.near][used], weight[used], square[used]
        if ruler.blurred:  # each value is shared between the two nearest points of a lattice at the grain
            lower, past = np.divmod((values - ruler.centre) / ruler.grain, 1)
            values = (ruler.centre + np.append(lower, lower + 1) * ruler.grain).clip(*ruler.span)
            past = past.clip(1e-6, 1 - 1e-6)
            weight, square = (np.append(sums * (1 - past), sums * past) for sums in (weight, square))
        values, position = np.unique(values, return_inverse=True)
        cells = Cells.at(values)
        if ruler.step:
            half, borders = ruler.widths(values) / 2, values[:-1] + np.diff(values) / 2
            left = np.maximum(values - half, np.append(ruler.span[0], borders))
            cells = Cells(left, np.minimum(values + half, np.append(borders, ruler.span[1])), values)
        total = weight.sum()
        shares, squares = np.bincount(position, weight) / total, np.bincount(position, square) / total**2
        return LineTally(
            weight=shares, square=squares, count=shares * self.nobs, nobs=self.nobs, n_dropped=0, axis=ruler.axis,
            cells=cells, lattice=None if ruler.blurred else ruler.lattice, grain=ruler.step, binned=self.binned,
            atoms=np.empty(0), atom_shares=np.empty(0),
        )  # fmt: skip

    def probes(self) -> tuple[Ints | slice, Floats]:
        if len(self.square) <= PROBES:
            return super().probes()
        cells, counts = evenly_drawn(self.square, PROBES)
        return cells, counts * (self.square.sum() / PROBES)

    def locate(self, chunk: Chunk) -> tuple[Chunk, Ints]:
        chunk = screen(chunk)[0]
        keys = grid_keys(self.rulers, chunk) if self.binned else row_keys(chunk.columns)
        return chunk, self.keys.searchsorted(keys)


def evenly_drawn(weights: Floats, draws: int) -> tuple[Ints, Ints]:
    """Return the positions that evenly spaced draws by weight fall on, and how many fall on each."""
    running = weights.cumsum()
    return np.unique(running.searchsorted((np.arange(draws) + 0.5) / draws * running[-1]), return_counts=True)


def outside(rulers: tuple[Ruler, ...], points: Floats) -> Bools:
    """Return which points lie outside the span of some variable."""
    low, high = np.array([ruler.span for ruler in rulers]).T[:, :, None]
    beyond: Bools = ((points < low) | (points > high)).any(axis=0)
    return beyond


def grid_shape(rulers: tuple[Ruler, ...]) -> tuple[int, ...]:
    """Return the number of counting cells on each axis, with the two for far values."""
    return tuple(ruler.cells + 2 for ruler in rulers)


def grid_keys(rulers: tuple[Ruler, ...], chunk: Chunk) -> Ints:
    """Return the flat position of each row's counting cell."""
    keys = rulers[0].locate(chunk.columns[0])
    for ruler, column in zip(rulers[1:], chunk.columns[1:], strict=True):
        keys *= ruler.cells + 2
        keys += ruler.locate(column)
    return keys
