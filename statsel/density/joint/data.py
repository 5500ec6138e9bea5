"""The binned sample of several variables."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from statsel.arrays import Array, Bools, Floats, Ints
from statsel.binning.axis_grid import AxisGrid, cell_of
from statsel.binning.base import BinnedData
from statsel.data.rows import screen
from statsel.data.sample import Chunk
from statsel.density.joint.distinct import row_keys
from statsel.density.joint.margins import Margin, margins_of
from statsel.recording.axis import Axis

PROBES = 2**13


@dataclass(frozen=True, eq=False, kw_only=True)
class JointData(BinnedData):
    """Weighted points: the distinct rows or, when there are many, a sample of them or the middles of counting cells.

    Attributes
    ----------
    points
        The coordinates, (d, K).
    keys
        What `locate` finds a row's point by, in increasing order.
    axis_grids
        What kernels and histograms know of each variable. The default needs none.
    lifts
        If the points are a sample of the distinct rows, one over the chance that each had of being in it.
    """

    margins: tuple[Margin, ...]
    axis_grids: tuple[AxisGrid, ...]
    points: Floats
    keys: Array
    lifts: Floats | None = None

    @property
    def dimensions(self) -> int:
        """The number of variables."""
        return len(self.margins)

    @property
    def gridded(self) -> bool:
        """Whether the points stand for counting cells."""
        return any(axis_grid.cells for axis_grid in self.axis_grids)

    @cached_property
    def far(self) -> Bools:
        """Which points lie outside the span of some variable. They keep their share, but are not fitted."""
        return outside(self.axis_grids, self.points)

    @cached_property
    def near(self) -> Ints | slice:
        """The points that are not far."""
        return (~self.far).nonzero()[0] if self.far.any() else slice(None)

    @property
    def axes(self) -> tuple[Axis, ...]:
        """The variables."""
        return tuple(margin.axis for margin in self.margins)

    def training(self, held_out: Floats) -> "JointData":
        """Return the binned sample of the rows that are not held out, with its own margins."""
        weight, square = self.training_part(held_out)
        kept = weight > 0
        count = np.maximum(np.rint(self.count * weight / self.weight * (1 - held_out.sum())), 1)[kept]
        points, weight, square = self.points[:, kept], weight[kept], square[kept]
        margins = margins_of(self.axes, points, np.array([count, weight, square]))
        return replace(
            self,
            weight=weight,
            sum_sq_weights=square,
            count=count,
            points=points,
            keys=self.keys[kept],
            margins=margins,
        )

    def cell_of(self, axis: int, edges: Floats) -> Ints:
        """Return the cell, between `edges` of one variable, of each point that is not far."""
        values, position = self._distinct[axis]
        return cell_of(edges, values).take(position)

    @cached_property
    def _distinct(self) -> list[tuple[Floats, Ints]]:
        """Each variable's sorted values, among which a search is quick, and each near point's place among them."""
        if not self.gridded:
            return [np.unique(values, return_inverse=True) for values in self.points[:, self.near]]
        cells = np.unravel_index(self.keys[self.near], grid_shape(self.axis_grids))
        return [(axis_grid.middles, each) for axis_grid, each in zip(self.axis_grids, cells, strict=True)]

    def evaluations(self) -> tuple[Ints | slice, Floats]:
        if len(self.sum_sq_weights) <= PROBES:
            return super().evaluations()
        cells, counts = evenly_drawn(self.sum_sq_weights, PROBES)
        return cells, counts * (self.sum_sq_weights.sum() / PROBES)

    def locate(self, chunk: Chunk) -> tuple[Chunk, Ints]:
        chunk = screen(chunk)[0]
        keys = grid_keys(self.axis_grids, chunk) if self.gridded else row_keys(chunk.columns)
        cell = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        if self.lifts is None:
            return chunk, cell
        kept = self.keys[cell] == keys
        chunk, cell = chunk.take(kept), cell[kept]
        return chunk._replace(weights=self.lifts[cell] * (1 if chunk.weights is None else chunk.weights)), cell


def evenly_drawn(weights: Floats, draws: int) -> tuple[Ints, Ints]:
    """Return the positions that evenly spaced draws by weight fall on, and how many fall on each."""
    running = weights.cumsum()
    return np.unique(running.searchsorted((np.arange(draws) + 0.5) / draws * running[-1]), return_counts=True)


def outside(axis_grids: tuple[AxisGrid, ...], points: Floats) -> Bools:
    """Return which points lie outside the span of some variable."""
    if not axis_grids:
        return np.zeros(points.shape[1], bool)
    low, high = np.array([axis_grid.span for axis_grid in axis_grids]).T[:, :, None]
    beyond: Bools = ((points < low) | (points > high)).any(axis=0)
    return beyond


def grid_shape(axis_grids: tuple[AxisGrid, ...]) -> tuple[int, ...]:
    """Return the number of counting cells on each axis, with the two for far values."""
    return tuple(axis_grid.cells + 2 for axis_grid in axis_grids)


def grid_keys(axis_grids: tuple[AxisGrid, ...], chunk: Chunk) -> Ints:
    """Return the flat position of each row's counting cell."""
    keys = axis_grids[0].locate(chunk.columns[0])
    for axis_grid, column in zip(axis_grids[1:], chunk.columns[1:], strict=True):
        keys *= axis_grid.cells + 2
        keys += axis_grid.locate(column)
    return keys
