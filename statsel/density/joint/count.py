"""From the rows of several variables to their binned sample."""

import math
import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from statsel.arrays import Array, Floats
from statsel.binning.axis_grid import TABLE_VALUES, AxisGrid
from statsel.binning.count import check_support
from statsel.binning.shape import FAR_GAP
from statsel.binning.univariate import UnivariateData
from statsel.data.rows import Census, screen, sum_by_cell, total_weight, weight_of, weighting
from statsel.data.sample import Chunk, Sample
from statsel.density.joint.data import JointData, grid_keys, grid_shape
from statsel.density.joint.distinct import Rows, keep_rows, survey_rows
from statsel.density.joint.findings import IdenticalRows, Sampled, check_collinearity, describe_far, describe_margins
from statsel.density.joint.margins import Margin, margins_of
from statsel.errors import TooLittleData, present
from statsel.recording.axis import Axis

CELLS_PER_SCALE = 16  # in the plane; the best bandwidth for a million rows is then two cells or more
OCCUPIED_CELLS = 2**20  # past this many, the counting grid is made coarser
NOTED_COPIES = 1.05  # rows per observation
ATOM_GRAIN = 0.7  # in normal-reference bandwidths: a point mass is drawn as a ridge this wide, not as a spike


def count_joint(sample: Sample, axes: Sequence[Axis], missing: str, *, rows: bool, grids: bool) -> JointData:
    """Bin a sample's columns together. The default needs the `rows` themselves, and other families axis `grids`."""
    if rows:
        census, found, lifts = keep_rows(sample)
        complete = True
    else:
        (census, found, complete), lifts = survey_rows(sample), None
    findings = census.check(tuple(axis.name for axis in axes), missing)
    for axis, *ends in zip(axes, census.low, census.high, strict=True):
        check_support(axis, *ends)
    margins = margins_of(axes, found.points, found.sums if complete else np.ones((1, len(found))))
    findings += [*describe_margins(margins, ridges=grids), *check_collinearity(margins)]
    axis_grids = [_axis_grid(present(margin.line), len(axes)) for margin in margins] if grids else []
    if not complete:
        ranges = zip(axis_grids, census.low, census.high, strict=True)
        axis_grids = [_widened(axis_grid, low, high) for axis_grid, low, high in ranges]
    copies = _copies(margins, found, complete)
    if not complete:
        axis_grids, found = _on_grid(sample, census, axis_grids)
    weight = weight_of(found.sums)
    total, square = total_weight(weight), np.minimum(found.sums[-1] * copies, weight**2)
    binned = JointData(
        weight=weight / total,
        sum_sq_weights=np.maximum(square / total**2, np.finfo(float).tiny),
        count=found.sums[0],
        nobs=census.rows,
        n_dropped=census.missing,
        margins=margins,
        axis_grids=tuple(axis_grids),
        points=found.points,
        keys=found.keys,
        lifts=lifts,
    )
    if binned.n_eff < len(axes) + 1:
        raise TooLittleData(
            "A few rows have nearly all the weight, so there is no joint density. Check weights and repeated rows."
        )
    if lifts is not None:
        findings.append(Sampled(round(found.sums[0].sum()), census.rows))
    elif square.sum() > NOTED_COPIES * found.sums[-1].sum():
        findings.append(IdenticalRows())
    if len(found.sums) > 1 and lifts is None:
        findings += weighting(census.rows, binned.n_eff)
    return replace(binned, findings=(*findings, *describe_far(binned)))


def _copies(margins: Sequence[Margin], found: Rows, complete: bool) -> Floats | float:
    """Return the rows per observation. Rows that agree in a value that was recorded exactly are all one."""
    counts = found.sums[0]
    if counts.max() == 1:
        return 1.0
    least = min((margin.line.copies for margin in margins if margin.line and not margin.discrete), default=1.0)
    copies = np.where(np.any([margin.exact for margin in margins], axis=0), counts, least)
    return copies if complete else float(copies @ np.minimum(counts, np.quantile(counts, 0.99)) / counts.sum())


def _axis_grid(line: UnivariateData, dimensions: int) -> AxisGrid:
    axis_grid = AxisGrid.of(line)
    return _blurred(axis_grid, line.n_eff, dimensions) if line.atoms.size else axis_grid


def _blurred(axis_grid: AxisGrid, size: float, dimensions: int) -> AxisGrid:
    """Return an axis grid with a resolution that keeps a point mass from driving the smoothing to zero."""
    return replace(
        axis_grid, resolution=max(axis_grid.resolution, ATOM_GRAIN * axis_grid.spread * size ** (-1 / (4 + dimensions)))
    )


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
