"""From the rows of several variables to their tally."""

import math
import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.data.sample import ArraySample, Chunk, Sample
from statsel.errors import StatselError, TooLittleData
from statsel.tally.count import check_support, count_line
from statsel.tally.distinct import Rows, row_keys, survey_rows
from statsel.tally.joint import JointTally, grid_keys, grid_shape, outside
from statsel.tally.joint_remarks import check_collinearity, describe_axis, describe_far
from statsel.tally.line import Axis
from statsel.tally.rows import Census, screen, sum_by_cell, total_weight, weight_of, weighting_notes
from statsel.tally.ruler import TABLE_VALUES, Ruler
from statsel.tally.shape import FAR_GAP
from statsel.tally.ties import ATOM_RATIO

CELLS_PER_SCALE = 16  # in the plane; the best bandwidth for a million rows is then two cells or more
OCCUPIED_CELLS = 2**20  # past this many, the counting grid is made coarser
TIED = 0.8  # a variable with fewer values than this, for each distinct row, has ties of its own
HEAPS = 8  # the most points at which rows can be found to pile up
ATOM_GRAIN = 0.7  # in normal-reference bandwidths: a point mass is drawn as a ridge this wide, not as a spike


def count_joint(sample: Sample, axes: Sequence[Axis], missing: str = "drop") -> JointTally:
    """Tally a sample's columns together."""
    for axis in axes:
        if axis.period:
            raise StatselError(
                f"{axis.name!r} has a period, but joint densities of circular variables are not supported. "
                "Fit it on its own, or leave out period= and declare one turn as its support."
            )
    census, found, complete = survey_rows(sample)
    notes = census.check(tuple(axis.name for axis in axes), missing)
    rulers = []
    for position, axis in enumerate(axes):
        ends = census.low[position], census.high[position]
        check_support(axis, *ends)
        ruler, remarks = _measure(axis, found, position, complete, len(axes))
        rulers.append(ruler if complete else _widened(ruler, *ends))
        notes += remarks
    notes += check_collinearity(axes, found.points[:, ~outside(tuple(rulers), found.points)])
    copies = _copies(rulers, found, census.rows, complete)
    if not complete:
        rulers, found = _on_grid(sample, census, rulers)
    return _assemble(tuple(rulers), found, census, copies, notes)


def _measure(axis: Axis, found: Rows, position: int, complete: bool, dimensions: int) -> tuple[Ruler, list[str]]:
    """Look at one variable on its own. Where the rows are a sample, each counts once however often it occurs."""
    repeats = found.sums[0] if complete and found.sums[0].max() > 1 else None
    line = count_line(ArraySample((axis.name,), (axis.scale,), (found.points[position],), None, repeats), axis)
    ruler = Ruler.of(line)
    if not line.grain and axis.resolution != 0 and len(line.cells) + len(line.atoms) < TIED * len(found):
        steps = np.gradient(line.cells.points)  # rows that share a value would otherwise be fitted as a flat sheet
        ruler = replace(ruler, grain=line.quantile_of(steps, 0.5))
    ruler = _blurred(ruler, line.size, dimensions) if line.atoms.size else ruler
    return ruler, describe_axis(line, ruler.grain)


def _blurred(ruler: Ruler, size: float, dimensions: int) -> Ruler:
    """Return a ruler with a grain that keeps a point mass from driving the smoothing to zero."""
    return replace(ruler, grain=max(ruler.grain, ATOM_GRAIN * ruler.spread * size ** (-1 / (4 + dimensions))))


def _heaps(counts: Floats) -> Ints:
    """Return the points that hold far more rows than any but a few others."""
    if len(counts) < 10 * HEAPS:
        return np.empty(0, np.intp)
    return (counts > max(ATOM_RATIO * np.partition(counts, -HEAPS)[-HEAPS], 0.005 * counts.sum(), 10)).nonzero()[0]


def _widened(ruler: Ruler, least: float, greatest: float) -> Ruler:
    """Stretch a span, found from a sample of the rows, to the extremes of all of them unless those are far."""
    lattice = ruler.lattice if ruler.lattice and (2 * FAR_GAP + 1) * ruler.length < TABLE_VALUES * ruler.grain else None
    extremes, span = np.array([least, greatest]), np.array(ruler.span)
    if lattice:
        extremes = lattice.at(lattice.index(extremes) + np.array([-0.5, 0.5]))
    else:  # so that the greatest value lies inside a cell [a, b)
        extremes[1] += max(1e-6 * ruler.length, abs(np.spacing(greatest)))
    beyond = span + ruler.length * np.array([-0.5, 0.5])
    far = np.abs(extremes - span) > FAR_GAP * ruler.length
    span = np.where(far, lattice.between(beyond) if lattice else beyond, extremes)
    low, high = np.where(np.isfinite(ruler.axis.support), ruler.axis.support, span).tolist()
    extent = np.clip([min(low, extremes[0]), max(high, extremes[1])], *ruler.axis.support)
    return replace(ruler, span=(low, high), extent=tuple(extent.tolist()), lattice=lattice)


def _copies(rulers: Sequence[Ruler], found: Rows, rows: int, complete: bool) -> float:
    """Return the copies per observation: 1 if rounding explains the ties, and inf if all ties are copies."""
    counts = found.sums[0]
    if counts.max() == 1 or all(ruler.axis.resolution == 0 for ruler in rulers):
        return 1.0
    chance_ties = rows * math.prod(ruler.grain / ruler.scale / (2 * np.sqrt(np.pi)) for ruler in rulers)  # per row
    if not (complete and all(ruler.lattice for ruler in rulers)):
        if chance_ties > 0.05:
            return 1.0
        capped = np.minimum(counts, np.quantile(counts, 0.99))
        return np.inf if complete else float(capped @ capped / capped.sum())
    steps = np.array([r.lattice.index(x) for r, x in zip(rulers, found.points, strict=True) if r.lattice])
    tied, beside = counts @ (counts - 1) / 2, max(_pairs_beside(steps, counts, axis) for axis in range(len(steps)))
    return 1.0 if tied < 2 * beside + 4 * np.sqrt(beside) + 2 else float(1 + 2 * (tied - beside) / counts.sum())


def _pairs_beside(steps: Floats, counts: Floats, axis: int) -> float:
    """Return the number of pairs of rows that differ by one recording unit, on one axis only."""
    moved = steps.copy()
    moved[axis] += 1
    _, here, there = np.intersect1d(row_keys(steps), row_keys(moved), return_indices=True)
    return float(counts[here] @ counts[there])


def _grid_cells(ruler: Ruler, dimensions: int) -> int:
    wanted = CELLS_PER_SCALE * ruler.graded_length / ruler.scale
    cells = int(np.clip(2 ** math.ceil(math.log2(wanted)), 256, 1024)) if dimensions == 2 else 256 >> (dimensions > 7)
    if ruler.lattice:
        cells = min(cells, 2 ** math.ceil(math.log2(max(ruler.length / ruler.lattice.unit, 2))))
    return cells


def _count_dense(rulers: tuple[Ruler, ...], clean: bool, chunk: Chunk) -> Array:
    chunk = chunk if clean else screen(chunk)[0]
    return sum_by_cell(chunk, grid_keys(rulers, chunk), math.prod(grid_shape(rulers)))


def _count_sparse(rulers: tuple[Ruler, ...], chunk: Chunk) -> Rows | None:
    chunk = screen(chunk)[0]
    return _bounded(Rows.of(grid_keys(rulers, chunk), chunk, located=False))


def _bounded(rows: Rows) -> Rows | None:
    return rows if len(rows) <= OCCUPIED_CELLS else None


def _add_sparse(one: Rows | None, other: Rows | None) -> Rows | None:
    return None if one is None or other is None else _bounded(one + other)


def _on_grid(sample: Sample, census: Census, rulers: Sequence[Ruler]) -> tuple[list[Ruler], Rows]:
    """Count the rows into cells, and return the rulers of that grid and its occupied cells."""
    grid = tuple(replace(ruler, cells=_grid_cells(ruler, len(rulers))) for ruler in rulers)
    if len(grid) == 2:
        sums = sample.reduce(partial(_count_dense, grid, census.clean), operator.add)
        keys = sums[0].nonzero()[0]
        sums = sums[:, keys].astype(float)
    else:
        while (found := sample.reduce(partial(_count_sparse, grid), _add_sparse)) is None:
            most = max(ruler.cells for ruler in grid) // 2
            grid = tuple(replace(ruler, cells=min(ruler.cells, most)) for ruler in grid)
        keys, sums = found.keys, found.sums
    cells = np.unravel_index(keys, grid_shape(grid))
    return list(grid), Rows(keys, np.array([r.middles[cell] for r, cell in zip(grid, cells, strict=True)]), sums)


def _assemble(rulers: tuple[Ruler, ...], found: Rows, census: Census, copies: float, notes: list[str]) -> JointTally:
    counts, weight = found.sums[0], weight_of(found.sums)
    total = total_weight(weight)
    square = np.minimum(found.sums[-1] * copies, weight**2)
    if (heaps := _heaps(counts)).size:
        square[heaps] = found.sums[-1, heaps]  # rows at a point mass are independent, not copies
        notes.append(f"{counts[heaps].sum() / counts.sum():.1%} of the rows pile up at single points, drawn as peaks.")
        rulers = tuple(_blurred(ruler, len(counts), len(rulers)) for ruler in rulers)
    tally = JointTally(
        weight=weight / total, square=square / total**2, count=counts, nobs=census.rows, n_dropped=census.missing,
        rulers=rulers, points=found.points, keys=found.keys,
    )  # fmt: skip
    if tally.size < len(rulers) + 1:
        raise TooLittleData(
            "A few rows have nearly all the weight, so there is no joint density. Check weights and repeated rows."
        )
    if copies > 1.05:
        notes.append("Some rows duplicate another row. Copies add weight, but count as one observation.")
    if len(found.sums) > 1:
        notes += weighting_notes(census.rows, tally.size)
    return replace(tally, notes=(*notes, *describe_far(tally)))
