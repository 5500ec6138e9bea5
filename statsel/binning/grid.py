"""Counting many distinct values into fine cells, in one pass.

The cells are equal around the densest part of the data, where arithmetic finds a row's cell. Beyond that they
follow the pilot sample and then widen geometrically, so a far value costs the bulk no resolution.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.binning.cells import Cells
from statsel.binning.shape import finest_scale
from statsel.data.rows import Census, row_sums, screen, sum_by_cell
from statsel.data.sample import Chunk, Sample
from statsel.data.values import PILOT_VALUES, DistinctValues
from statsel.recording.lattice import Lattice

CELLS_PER_SCALE = 400  # across a standard deviation of the densest stretch; half as many below a million rows
MAX_EVEN_CELLS = 2**15
OUTER_CELLS = 512  # at most, on each side
SLICES = 1024  # joined cells hold no more than about one over this share of the rows
HEAVIEST_VALUES = 2**12


@dataclass(frozen=True, eq=False)
class CountingGrid:
    """`even` cells of width `step` from `start`, then outer cells split at the sorted `outer` edges.

    A row's cell is its position among the even cells, or `even` plus its position among the outer edges. Positions
    are truncated toward zero, so the first even cell also takes the step before `start`.
    """

    start: float
    step: float
    even: int
    outer: Floats

    @classmethod
    def around(cls, pilot: DistinctValues, census: Census, lattice: Lattice | None, cuts: Floats) -> "CountingGrid":
        """Lay out cells for data like `pilot`. Every one of `cuts` becomes an edge."""
        (low,), (high,) = census.low, census.high
        counts = np.minimum(pilot.counts, np.partition(pilot.counts, -20)[-20])  # a point mass must not set the scale
        middle, scale = finest_scale(Cells.at(pilot.values), counts.cumsum(), np.inf)
        large = census.rows >= 10**6
        step = min((high - low) / 2 ** (13 + large), scale / CELLS_PER_SCALE * (1 if large else 2))
        step = max(step, 4 * float(np.spacing(abs(middle))))
        if lattice:
            step = lattice.unit * max(1, round(step / lattice.unit))
            low, high = lattice.at(lattice.index(np.array([low, high])) + np.array([-0.5, 0.5]))
        even = int(min((high - low) / step + 2, MAX_EVEN_CELLS if large else 2**13 + 2))
        start = low + step * max(0, round((min(middle - even * step / 2, high - even * step) - low) / step))
        stop = start + even * step
        if start <= low and high + step / 2 < stop and not cuts.size:
            return cls(start, step, even, np.empty(0))
        below, above = start - _widening(step, start - low), stop + _widening(step, high - stop)
        outer = np.concatenate([below, above, pilot.values[(pilot.values < start) | (pilot.values > stop)]])
        outer = np.append(lattice.between(outer) if lattice else outer, [start, stop])
        if cuts.size:
            return cls(start, step, 0, np.unique(np.concatenate([outer, cuts, start + step * np.arange(even)])))
        return cls(start, step, even, np.unique(outer))

    def locate(self, values: Floats) -> tuple[Ints, Ints]:
        """Return each value's cell, and the positions of the values in outer cells."""
        position = values - self.start
        position *= 1 / self.step
        if not self.outer.size:
            return position.astype(np.intp), np.empty(0, np.intp)
        with np.errstate(invalid="ignore"):  # a position too large for an integer still comes out as a stray
            cell = position.astype(np.intp)
        strays = (cell.view(np.uintp) >= self.even).nonzero()[0]
        strays = strays[values[strays].argsort()]  # a search is far quicker for sorted values
        cell[strays] = self.even + self.outer.searchsorted(values[strays], "right")
        return cell, strays

    @property
    def size(self) -> int:
        """The number of cells."""
        return self.even + len(self.outer) + 1


def _widening(step: float, length: float) -> Floats:
    """Return distances that grow geometrically from a few steps to `length`, by at least 2% each."""
    growth = np.log(max(length / step / 16, 1))
    count = int(min(growth / 0.02 + 1, OUTER_CELLS))
    return np.asarray(16 * step * np.exp(growth / count * np.arange(count + 1)))


def _count(grid: CountingGrid, clean: bool, chunk: Chunk) -> tuple[Array, Floats]:
    chunk = chunk if clean else screen(chunk)[0]
    cell, strays = grid.locate(chunk.columns[0])
    reach = np.full((2, len(grid.outer) + 1), -np.inf)
    if strays.size:
        for side, sign in enumerate((-1, 1)):
            np.maximum.at(reach[side], cell[strays] - grid.even, sign * chunk.columns[0][strays])
    return sum_by_cell(chunk, cell, grid.size), reach


def _add(one: tuple[Array, Floats], other: tuple[Array, Floats]) -> tuple[Array, Floats]:
    return one[0] + other[0], np.maximum(one[1], other[1])


def count_on(grid: CountingGrid, sample: Sample, census: Census) -> tuple[Array, Floats]:
    """Return the sums in each cell, and the least and greatest value in each outer cell."""
    sums, reach = sample.reduce(partial(_count, grid, census.clean), _add)
    return sums.astype(float), reach * np.array([[-1], [1]])


def _heaviest(found: DistinctValues) -> DistinctValues:
    if len(found.values) <= HEAVIEST_VALUES:
        return found
    return found.take(np.sort(np.argsort(-found.counts, kind="stable")[:HEAVIEST_VALUES]))


def _values_in(grid: CountingGrid, wanted: Array, clean: bool, chunk: Chunk) -> DistinctValues:
    chunk = chunk if clean else screen(chunk)[0]
    values, cells = chunk.columns[0], wanted.nonzero()[0]
    if len(cells) > 1 or not 0 < cells[0] < grid.even or row_sums(chunk) or not len(values):
        return _heaviest(DistinctValues.of(chunk.take(wanted[grid.locate(values)[0]])))
    # One cell is the usual case, a point mass. Its rows are quicker counted than gathered and sorted.
    low, first = grid.start + grid.step * (cells[0] - 1), np.sort(values[:PILOT_VALUES])
    guess = first[min((first.searchsorted(low) + first.searchsorted(low + 3 * grid.step)) // 2, len(first) - 1)] + 0.0
    others = values != guess
    found = DistinctValues(np.array([guess]), np.array([[len(values) - np.count_nonzero(others)]], float))
    others &= values > low
    others &= values < low + 3 * grid.step
    found += DistinctValues.of(chunk.take(others.nonzero()[0]))
    return _heaviest(found.take(wanted[grid.locate(found.values)[0]]))


def _add_heaviest(one: DistinctValues, other: DistinctValues) -> DistinctValues:
    return _heaviest(one + other)


def heaviest_values(grid: CountingGrid, sample: Sample, wanted: Array, census: Census) -> DistinctValues:
    """Return the most frequent values in the `wanted` cells."""
    return sample.reduce(partial(_values_in, grid, wanted, census.clean), _add_heaviest)


def thinned(grid: CountingGrid, sums: Array, reach: Floats, margin: float, census: Census) -> tuple[Cells, Array]:
    """Return the occupied cells in order, with runs of even cells joined wherever their counts are level.

    Cells reach no further than `margin` past the values that they hold.
    """
    occupied = sums[0, grid.even :] > 0
    left, right, outer_sums = (
        reach[0, occupied] - margin,
        reach[1, occupied] + margin,
        sums[:, grid.even :][:, occupied],
    )
    if grid.even:
        counts = sums[0, : grid.even]
        starts = np.zeros(grid.even, bool)
        slices = (counts.cumsum() * (SLICES / census.rows)).astype(np.intp)
        starts[1:] = slices[1:] != slices[:-1]
        starts[:: 8 if grid.even < 10_000 else 16] = True
        starts[1:] |= np.diff(counts) ** 2 > 16 * (counts[1:] + counts[:-1])
        first = starts.nonzero()[0]
        edges = grid.start + grid.step * np.concatenate([[-1], first[1:], [grid.even]])
        edges = edges.clip(census.low[0] - margin, census.high[0] + margin)
        middle = left.searchsorted(grid.start)
        even_sums = np.add.reduceat(sums[:, : grid.even], first, axis=1)
        left = np.concatenate([left[:middle], edges[:-1], left[middle:]])
        right = np.concatenate([right[:middle], edges[1:], right[middle:]])
        outer_sums = np.concatenate([outer_sums[:, :middle], even_sums, outer_sums[:, middle:]], axis=1)
    kept = outer_sums[0] > 0
    left, right = left[kept], right[kept]
    np.minimum(right[:-1], left[1:], out=right[:-1])
    return Cells.between(left, np.maximum(left, right)), outer_sums[:, kept]
