"""From the rows of several variables to their binned sample."""

import math
import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.binning.axis_grid import TABLE_VALUES, AxisGrid
from statsel.binning.count import bin_univariate, check_support
from statsel.binning.shape import FAR_GAP
from statsel.data.findings import Finding
from statsel.data.rows import Census, screen, sum_by_cell, total_weight, weight_of, weighting
from statsel.data.sample import ArraySample, Chunk, Sample
from statsel.density.joint.data import JointData, grid_keys, grid_shape, outside
from statsel.density.joint.distinct import Rows, row_keys, survey_rows
from statsel.density.joint.findings import check_collinearity, describe_axis, describe_far
from statsel.errors import StatselError, TooLittleData
from statsel.recording.axis import Axis
from statsel.recording.findings import Ties
from statsel.recording.ties import ATOM_RATIO

CELLS_PER_SCALE = 16  # in the plane; the best bandwidth for a million rows is then two cells or more
OCCUPIED_CELLS = 2**20  # past this many, the counting grid is made coarser
TIED = 0.8  # a variable with fewer values than this, for each distinct row, has ties of its own
HEAPS = 8  # the most points at which rows can be found to pile up
ATOM_GRAIN = 0.7  # in normal-reference bandwidths: a point mass is drawn as a ridge this wide, not as a spike


def count_joint(sample: Sample, axes: Sequence[Axis], missing: str = "drop") -> JointData:
    """Bin a sample's columns together."""
    for axis in axes:
        if axis.period:
            raise StatselError(
                f"{axis.name!r} has a period, but joint densities of circular variables are not supported. "
                "Fit it on its own, or leave out period= and declare one turn as its support."
            )
    census, found, complete = survey_rows(sample)
    findings = census.check(tuple(axis.name for axis in axes), missing)
    axis_grids = []
    for position, axis in enumerate(axes):
        ends = census.low[position], census.high[position]
        check_support(axis, *ends)
        axis_grid, remarks = _measure(axis, found, position, complete, len(axes))
        axis_grids.append(axis_grid if complete else _widened(axis_grid, *ends))
        findings += remarks
    findings += check_collinearity(axes, found.points[:, ~outside(tuple(axis_grids), found.points)])
    copies = _copies(axis_grids, found, census.rows, complete)
    if not complete:
        axis_grids, found = _on_grid(sample, census, axis_grids)
    return _assemble(tuple(axis_grids), found, census, copies, findings)


def _measure(axis: Axis, found: Rows, position: int, complete: bool, dimensions: int) -> tuple[AxisGrid, list[Finding]]:
    """Look at one variable on its own. Where the rows are a sample, each counts once however often it occurs."""
    repeats = found.sums[0] if complete and found.sums[0].max() > 1 else None
    line = bin_univariate(ArraySample((axis.name,), (axis.scale,), (found.points[position],), None, repeats), axis)
    axis_grid = AxisGrid.of(line)
    if not line.resolution and axis.resolution != 0 and len(line.cells) + len(line.atoms) < TIED * len(found):
        steps = np.gradient(line.cells.points)  # rows that share a value would otherwise be fitted as a flat sheet
        axis_grid = replace(axis_grid, resolution=line.quantile_of(steps, 0.5))
    axis_grid = _blurred(axis_grid, line.n_eff, dimensions) if line.atoms.size else axis_grid
    return axis_grid, describe_axis(line, axis_grid.resolution)


def _blurred(axis_grid: AxisGrid, size: float, dimensions: int) -> AxisGrid:
    """Return an axis grid with a resolution that keeps a point mass from driving the smoothing to zero."""
    return replace(
        axis_grid, resolution=max(axis_grid.resolution, ATOM_GRAIN * axis_grid.spread * size ** (-1 / (4 + dimensions)))
    )


def _heaps(counts: Floats) -> Ints:
    """Return the points that hold far more rows than any but a few others."""
    if len(counts) < 10 * HEAPS:
        return np.empty(0, np.intp)
    return (counts > max(ATOM_RATIO * np.partition(counts, -HEAPS)[-HEAPS], 0.005 * counts.sum(), 10)).nonzero()[0]


def _widened(axis_grid: AxisGrid, least: float, greatest: float) -> AxisGrid:
    """Stretch a span, found from a sample of the rows, to the extremes of all of them unless those are far."""
    lattice = (
        axis_grid.lattice
        if axis_grid.lattice and (2 * FAR_GAP + 1) * axis_grid.length < TABLE_VALUES * axis_grid.resolution
        else None
    )
    extremes, span = np.array([least, greatest]), np.array(axis_grid.span)
    if lattice:
        extremes = lattice.at(lattice.index(extremes) + np.array([-0.5, 0.5]))
    else:  # so that the greatest value lies inside a cell [a, b)
        extremes[1] += max(1e-6 * axis_grid.length, abs(np.spacing(greatest)))
    beyond = span + axis_grid.length * np.array([-0.5, 0.5])
    far = np.abs(extremes - span) > FAR_GAP * axis_grid.length
    span = np.where(far, lattice.between(beyond) if lattice else beyond, extremes)
    low, high = np.where(np.isfinite(axis_grid.axis.support), axis_grid.axis.support, span).tolist()
    extent = np.clip([min(low, extremes[0]), max(high, extremes[1])], *axis_grid.axis.support)
    return replace(axis_grid, span=(low, high), extent=tuple(extent.tolist()), lattice=lattice)


def _copies(axis_grids: Sequence[AxisGrid], found: Rows, rows: int, complete: bool) -> float:
    """Return the copies per observation: 1 if rounding explains the ties, and inf if all ties are copies."""
    counts = found.sums[0]
    if counts.max() == 1 or all(axis_grid.axis.resolution == 0 for axis_grid in axis_grids):
        return 1.0
    chance_ties = rows * math.prod(
        axis_grid.resolution / axis_grid.scale / (2 * np.sqrt(np.pi)) for axis_grid in axis_grids
    )  # per row
    if not (complete and all(axis_grid.lattice for axis_grid in axis_grids)):
        if chance_ties > 0.05:
            return 1.0
        capped = np.minimum(counts, np.quantile(counts, 0.99))
        return np.inf if complete else float(capped @ capped / capped.sum())
    steps = np.array([r.lattice.index(x) for r, x in zip(axis_grids, found.points, strict=True) if r.lattice])
    tied, beside = counts @ (counts - 1) / 2, max(_pairs_beside(steps, counts, axis) for axis in range(len(steps)))
    return 1.0 if tied < 2 * beside + 4 * np.sqrt(beside) + 2 else float(1 + 2 * (tied - beside) / counts.sum())


def _pairs_beside(steps: Floats, counts: Floats, axis: int) -> float:
    """Return the number of pairs of rows that differ by one recording unit, on one axis only."""
    moved = steps.copy()
    moved[axis] += 1
    _, here, there = np.intersect1d(row_keys(steps), row_keys(moved), return_indices=True)
    return float(counts[here] @ counts[there])


def _grid_cells(axis_grid: AxisGrid, dimensions: int) -> int:
    wanted = CELLS_PER_SCALE * axis_grid.graded_length / axis_grid.scale
    cells = int(np.clip(2 ** math.ceil(math.log2(wanted)), 256, 1024)) if dimensions == 2 else 256 >> (dimensions > 7)
    if axis_grid.lattice:
        cells = min(cells, 2 ** math.ceil(math.log2(max(axis_grid.length / axis_grid.lattice.unit, 2))))
    return cells


def _count_dense(axis_grids: tuple[AxisGrid, ...], clean: bool, chunk: Chunk) -> Array:
    chunk = chunk if clean else screen(chunk)[0]
    return sum_by_cell(chunk, grid_keys(axis_grids, chunk), math.prod(grid_shape(axis_grids)))


def _count_sparse(axis_grids: tuple[AxisGrid, ...], chunk: Chunk) -> Rows | None:
    chunk = screen(chunk)[0]
    return _bounded(Rows.of(grid_keys(axis_grids, chunk), chunk, located=False))


def _bounded(rows: Rows) -> Rows | None:
    return rows if len(rows) <= OCCUPIED_CELLS else None


def _add_sparse(one: Rows | None, other: Rows | None) -> Rows | None:
    return None if one is None or other is None else _bounded(one + other)


def _on_grid(sample: Sample, census: Census, axis_grids: Sequence[AxisGrid]) -> tuple[list[AxisGrid], Rows]:
    """Count the rows into cells, and return the axis grids of that grid and its occupied cells."""
    grid = tuple(replace(axis_grid, cells=_grid_cells(axis_grid, len(axis_grids))) for axis_grid in axis_grids)
    if len(grid) == 2:
        sums = sample.reduce(partial(_count_dense, grid, census.clean), operator.add)
        keys = sums[0].nonzero()[0]
        sums = sums[:, keys].astype(float)
    else:
        while (found := sample.reduce(partial(_count_sparse, grid), _add_sparse)) is None:
            most = max(axis_grid.cells for axis_grid in grid) // 2
            grid = tuple(replace(axis_grid, cells=min(axis_grid.cells, most)) for axis_grid in grid)
        keys, sums = found.keys, found.sums
    cells = np.unravel_index(keys, grid_shape(grid))
    return list(grid), Rows(keys, np.array([r.middles[cell] for r, cell in zip(grid, cells, strict=True)]), sums)


def _assemble(
    axis_grids: tuple[AxisGrid, ...], found: Rows, census: Census, copies: float, findings: list[Finding]
) -> JointData:
    counts, weight = found.sums[0], weight_of(found.sums)
    total = total_weight(weight)
    square = np.minimum(found.sums[-1] * copies, weight**2)
    if (heaps := _heaps(counts)).size:
        square[heaps] = found.sums[-1, heaps]  # rows at a point mass are independent, not copies
        findings.append(
            Ties(f"{counts[heaps].sum() / counts.sum():.1%} of the rows pile up at single points, drawn as peaks.")
        )
        axis_grids = tuple(_blurred(axis_grid, len(counts), len(axis_grids)) for axis_grid in axis_grids)
    binned = JointData(
        weight=weight / total,
        sum_sq_weights=square / total**2,
        count=counts,
        nobs=census.rows,
        n_dropped=census.missing,
        axis_grids=axis_grids,
        points=found.points,
        keys=found.keys,
    )
    if binned.n_eff < len(axis_grids) + 1:
        raise TooLittleData(
            "A few rows have nearly all the weight, so there is no joint density. Check weights and repeated rows."
        )
    if copies > 1.05:
        findings.append(Ties("Some rows duplicate another row. Copies add weight, but count as one observation."))
    if len(found.sums) > 1:
        findings += weighting(census.rows, binned.n_eff)
    return replace(binned, findings=(*findings, *describe_far(binned)))
