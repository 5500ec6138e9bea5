"""The binned sample of several variables."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from statsel.arrays import Array, Bools, Floats, Ints
from statsel.binning.axis_grid import AxisGrid, cell_of
from statsel.binning.base import BinnedData
from statsel.binning.cells import Cells
from statsel.binning.univariate import UnivariateData
from statsel.data.rows import screen
from statsel.data.sample import Chunk
from statsel.density.joint.distinct import row_keys

PROBES = 2**13


@dataclass(frozen=True, eq=False, kw_only=True)
class JointData(BinnedData):
    """Weighted points: the distinct rows, or when there are many, the middles of the occupied counting cells.

    Attributes
    ----------
    points
        The coordinates, (d, K).
    keys
        What `locate` finds a row's point by, in increasing order.
    """

    axis_grids: tuple[AxisGrid, ...]
    points: Floats
    keys: Array

    @property
    def dimensions(self) -> int:
        """The number of variables."""
        return len(self.axis_grids)

    @property
    def gridded(self) -> bool:
        """Whether the points stand for counting cells."""
        return self.axis_grids[0].cells > 0

    @cached_property
    def far(self) -> Bools:
        """Which points lie outside the span of some variable. They keep their share, but are not fitted."""
        return outside(self.axis_grids, self.points)

    @cached_property
    def near(self) -> Ints | slice:
        """The points that are not far."""
        return (~self.far).nonzero()[0] if self.far.any() else slice(None)

    def occupied(self) -> "JointData":
        """Return the binned sample without the points that have no weight."""
        kept = self.weight > 0
        arrays = {
            name: getattr(self, name)[..., kept] for name in ("weight", "sum_sq_weights", "count", "points", "keys")
        }
        return replace(self, **arrays)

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

    def margin(self, axis: int, weight: Floats, square: Floats) -> UnivariateData:
        """Return the binned sample of one variable, for a subsample of the points that are not far."""
        axis_grid, used = self.axis_grids[axis], weight > 0
        values, weight, square = self.points[axis, self.near][used], weight[used], square[used]
        if axis_grid.blurred:  # each value is shared between the two nearest points of a lattice at the resolution
            lower, past = np.divmod((values - axis_grid.centre) / axis_grid.resolution, 1)
            values = (axis_grid.centre + np.append(lower, lower + 1) * axis_grid.resolution).clip(*axis_grid.span)
            past = past.clip(1e-6, 1 - 1e-6)
            weight, square = (np.append(sums * (1 - past), sums * past) for sums in (weight, square))
        values, position = np.unique(values, return_inverse=True)
        cells = Cells.at(values)
        if axis_grid.step:
            half, borders = axis_grid.widths(values) / 2, values[:-1] + np.diff(values) / 2
            left = np.maximum(values - half, np.append(axis_grid.span[0], borders))
            cells = Cells(left, np.minimum(values + half, np.append(borders, axis_grid.span[1])), values)
        total = weight.sum()
        shares, squares = np.bincount(position, weight) / total, np.bincount(position, square) / total**2
        return UnivariateData(
            weight=shares,
            sum_sq_weights=squares,
            count=shares * self.nobs,
            nobs=self.nobs,
            n_dropped=0,
            axis=axis_grid.axis,
            cells=cells,
            lattice=None if axis_grid.blurred else axis_grid.lattice,
            resolution=axis_grid.step,
            gridded=self.gridded,
            atoms=np.empty(0),
            atom_shares=np.empty(0),
        )

    def evaluations(self) -> tuple[Ints | slice, Floats]:
        if len(self.sum_sq_weights) <= PROBES:
            return super().evaluations()
        cells, counts = evenly_drawn(self.sum_sq_weights, PROBES)
        return cells, counts * (self.sum_sq_weights.sum() / PROBES)

    def locate(self, chunk: Chunk) -> tuple[Chunk, Ints]:
        chunk = screen(chunk)[0]
        keys = grid_keys(self.axis_grids, chunk) if self.gridded else row_keys(chunk.columns)
        return chunk, self.keys.searchsorted(keys)


def evenly_drawn(weights: Floats, draws: int) -> tuple[Ints, Ints]:
    """Return the positions that evenly spaced draws by weight fall on, and how many fall on each."""
    running = weights.cumsum()
    return np.unique(running.searchsorted((np.arange(draws) + 0.5) / draws * running[-1]), return_counts=True)


def outside(axis_grids: tuple[AxisGrid, ...], points: Floats) -> Bools:
    """Return which points lie outside the span of some variable."""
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
