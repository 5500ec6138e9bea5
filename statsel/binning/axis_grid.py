"""One axis of a joint binned sample: its span, its scales, and where edges may fall."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.binning.univariate import UnivariateData
from statsel.recording.axis import Axis
from statsel.recording.lattice import Lattice

LONG_TAILS = 20  # a span of more spreads than this leaves even cells too coarse in the middle
COARSE_UNIT = 0.97  # where the recording unit varies, the resolution is this quantile of it
TABLE_VALUES = 2**20  # a lattice with more values is too fine to matter in a counting grid


@dataclass(frozen=True, eq=False)
class AxisGrid:
    """What the joint families know of one variable.

    Attributes
    ----------
    span, extent
        The interval that is modelled, and the wider one that holds the far values too.
    resolution
        The width below which nothing is known, apart from the counting cells.
    centre, scale, spread
        The middle of the densest stretch, the standard deviation of a normal density as high, and a robust one.
    cells
        The number of counting cells in the span, or 0 if rows were kept as they are.
    """

    axis: Axis
    span: tuple[float, float]
    extent: tuple[float, float]
    lattice: Lattice | None
    resolution: float
    centre: float
    scale: float
    spread: float
    cells: int = 0

    @classmethod
    def of(cls, line: UnivariateData) -> "AxisGrid":
        """Return the axis grid of a variable that has been binned on its own."""
        low, high = line.span
        near = line.atoms[(line.atoms > 2 * low - high) & (line.atoms < 2 * high - low)]
        margin = (line.resolution or line.spread / line.n_eff) / 2
        ends = np.concatenate([line.cells.left[:1], line.cells.right[-1:], line.atoms - margin, line.atoms + margin])
        span = np.clip([(near - margin).min(initial=low), (near + margin).max(initial=high)], *line.axis.support)
        extent = np.clip([min(ends.min(), span[0]), max(ends.max(), span[1])], *line.axis.support)
        ranges, resolution = (tuple(span.tolist()), tuple(extent.tolist())), line.resolution
        if resolution:
            coarse = line.quantile_of(line.cells.right - line.cells.left, COARSE_UNIT)
            resolution = coarse if coarse > 1.01 * resolution else resolution
        return cls(line.axis, *ranges, line.lattice, resolution, *line.densest, line.spread)

    @property
    def length(self) -> float:
        """The length of the span."""
        return self.span[1] - self.span[0]

    @property
    def long_tailed(self) -> bool:
        """Whether cells should widen toward the ends."""
        return self.length > LONG_TAILS * self.spread

    @property
    def step(self) -> float:
        """The width below which nothing is known in the densest stretch."""
        return max(self.resolution, self.graded_length / self.cells if self.cells else 0.0)

    @property
    def graded_length(self) -> float:
        """The span's length on the scale that compresses long tails."""
        low, high = self._graded(np.array(self.span))
        return float(high - low)

    def _graded(self, values: Floats) -> Floats:
        return np.arcsinh((values - self.centre) / self.spread) * self.spread if self.long_tailed else values

    def divide(self, count: int, *, graded: bool = False) -> Floats:
        """Return the edges of `count` cells: even, or if `graded` wider in the tails. Some may have no width."""
        if graded:
            low, high = np.arcsinh((np.array(self.span) - self.centre) / self.spread)
            return between(
                self.centre + np.sinh(np.linspace(low, high, count + 1)) * self.spread, self.span, self.lattice
            )
        return between(np.linspace(*self.span, count + 1), self.span, self.lattice)

    @cached_property
    def grid(self) -> Floats:
        """The edges of the counting cells."""
        return self.divide(self.cells, graded=self.long_tailed)

    def on_grid(self, edges: Floats) -> Floats:
        """Return the nearest edges at which counts are known exactly."""
        return self.grid[((self.grid[1:] + self.grid[:-1]) / 2).searchsorted(edges)] if self.cells else edges

    def widths(self, values: Floats) -> Floats:
        """Return the width over which each value in the span is spread."""
        if not self.cells:
            return np.full(len(values), self.resolution)
        return np.maximum(np.diff(self.grid)[cell_of(self.grid, values)], self.resolution)

    @cached_property
    def _table(self) -> tuple[float, Ints] | None:
        """The first lattice index, and the counting cell of each recorded value from there."""
        if self.lattice is None or self.length > TABLE_VALUES * self.lattice.unit:
            return None
        first, last = self.lattice.index(np.array(self.span))
        return first, cell_of(self.grid, self.lattice.at(np.arange(first, last + 1))) + 1

    def locate(self, values: Floats) -> Ints:
        """Return each value's counting cell: from 1 to `cells` in the span, and 0 or `cells` + 1 beyond it."""
        if self.lattice and self._table:
            first, table = self._table
            cell = table[(self.lattice.index(values) - first).clip(0, len(table) - 1).astype(np.intp)]
        else:
            rate = self.cells / self.graded_length
            position = self._graded(values) - (self._graded(np.array(self.span[0])) - 1 / rate)
            position *= rate
            cell = position.clip(1, self.cells, out=position).astype(np.intp)
        if self.extent != self.span:
            cell[values < self.span[0]], cell[values > self.span[1]] = 0, self.cells + 1
        return cell

    @property
    def middles(self) -> Floats:
        """A point in each cell that `locate` can return."""
        edges = np.concatenate([self.extent[:1], self.grid, self.extent[1:]])
        return np.asarray(edges[:-1] + np.diff(edges) / 2)


def between(edges: Floats, span: tuple[float, float], lattice: Lattice | None) -> Floats:
    """Return as many edges, from end to end of `span`, with the inner ones between recorded values.

    No cell is then narrower than the recording unit, unless it has no width at all.
    """
    low, high = span
    edges, margin = (lattice.between(edges), 0.99 * lattice.unit) if lattice else (edges.copy(), 0.0)
    edges[edges < low + margin], edges[edges > high - margin] = low, high
    edges[0], edges[-1] = low, high
    return edges


def cell_of(edges: Floats, values: Floats) -> Ints:
    """Return the cell [a, b) of each value. The last cell with a width is closed, and end cells take strays."""
    return edges[1:-1].searchsorted(values.clip(edges[0], np.nextafter(edges[-1], -np.inf)), "right")
