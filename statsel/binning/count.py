"""From the rows of one variable to its binned sample, through the model of its recording."""

from dataclasses import replace
from functools import partial

import numpy as np

from statsel.arrays import Array, Floats
from statsel.binning.base import BinnedData
from statsel.binning.cells import Cells
from statsel.binning.findings import shape_findings, suspect_codes
from statsel.binning.gridded import count_cells
from statsel.binning.univariate import UnivariateData
from statsel.data.rows import Census, screen, total_weight, weight_of, weighting
from statsel.data.sample import Chunk, Sample
from statsel.data.values import DistinctValues, survey
from statsel.errors import StatselError, TooLittleData
from statsel.recording.axis import Axis, on_turn
from statsel.recording.findings import PointMasses
from statsel.recording.intervals import Intervals, Spreading
from statsel.recording.lattice import Lattice, find_lattice
from statsel.recording.model import MOST_TABULATED, Recording, find_recording
from statsel.recording.outcomes import find_outcomes
from statsel.recording.recorded import Recorded

NO_CUTS = np.empty(0)
FINE_CELLS = 64  # across a standard deviation of the densest stretch, where spread values need cells


def bin_univariate(sample: Sample, axis: Axis, missing: str = "drop", cuts: Floats = NO_CUTS) -> UnivariateData:
    """Bin a sample's one column. No cell mixes recorded values from the two sides of any of `cuts`."""
    turn = 0.0
    if axis.period:
        turn = _turn_start(sample, axis, missing)
        sample = sample.mapped(partial(_wrap, turn, axis.period))
    census, found, complete = survey(sample)
    findings = census.check((axis.name,), missing)
    check_support(axis, census.low[0], census.high[0])
    lattice, step, noise = _lattice(found, axis), 0.0, 1.0
    if not complete:
        recorded, step, noise = count_cells(sample, census, found, lattice, cuts, ties=axis.resolution != 0)
    elif lattice and not cuts.size:
        recorded = _regrouped(found, lattice)
    else:
        recorded = Recorded.of(found.values, found.sums, lattice)
    recording = find_recording(recorded, axis, turn, noise, fixed=bool(cuts.size))
    binned = _binned(recording, axis, census, turn, step)
    if len(recorded.sums) > 1:
        findings += weighting(binned.count.sum(), binned.n_eff * binned.copies)
    if binned.n_eff < 1.5 and not recording.outcomes:
        raise TooLittleData(
            f"One value of {axis.name!r} has nearly all the weight, so there is no density. Check the weights."
        )
    if binned.atoms.size:
        findings.append(PointMasses(axis, binned.atoms, binned.atom_shares, binned.spread))
    findings += [*recording.findings, *suspect_codes(recorded, axis), *shape_findings(binned)]
    object.__setattr__(binned, "findings", tuple(findings))  # in place, to keep what it has cached
    return binned


def is_discrete(sample: Sample, axis: Axis) -> bool:
    """Whether a sample's one column is discrete."""
    _, found, complete = survey(sample)
    if len(found.values) < 2 or found.counts.max() == 1 or not np.isfinite(found.values).all():
        return False
    lattice = _lattice(found, axis)
    recorded = _regrouped(found, lattice) if lattice else Recorded.of(found.values, found.sums, None)
    if len(recorded.values) <= MOST_TABULATED and not axis.period:
        return find_recording(recorded, axis, 0.0, fixed=False).outcomes is not None
    return complete and find_outcomes(recorded, axis, fixed=False) is not None


def _lattice(found: DistinctValues, axis: Axis) -> Lattice | None:
    if axis.resolution:
        return Lattice(float(found.values[found.counts.argmax()]), axis.resolution)
    tied = axis.resolution is None and (found.counts.max() > 1 or axis.discrete)
    return find_lattice(found.values, found.counts) if tied else None


def _regrouped(found: DistinctValues, lattice: Lattice) -> Recorded:
    """Join the values at each point of the lattice, under the commonest of them."""
    index = lattice.index(found.values)
    merged = found.merged(index)
    if len(merged.values) < len(index):
        commonest = np.lexsort((found.counts, index))[np.diff(index, append=np.inf) > 0]
        return Recorded.of(found.values[commonest], merged.sums, lattice)
    return Recorded.of(merged.values, merged.sums, lattice)


def _binned(recording: Recording, axis: Axis, census: Census, turn: float, step: float) -> UnivariateData:
    """Return the sums in cells that do not overlap. `step` is the width of the counting cells, if there are any."""
    recorded, spreading, intervals = recording.recorded, None, recording.intervals
    weights, total = weight_of(recorded.sums), total_weight(weight_of(recorded.sums))
    squares = np.minimum(recorded.sums[-1] * recording.noise, weights**2)
    sums = rows = np.array([recorded.counts, weights / total, squares / total**2])
    if intervals is None and recorded.single.any() and not recorded.single.all():
        intervals = Intervals(np.arange(len(weights)), np.ones(len(weights)), recorded.left, recorded.right)
    if intervals is not None:
        edges = intervals.edges(recording.lattice, recorded.scale / FINE_CELLS)
        spreading = Spreading.sloping(intervals, edges, recorded.counts)
        sums = spreading.apply(rows)
        kept = (sums[0] > 1e-9).nonzero()[0]
        cells, sums, spreading = Cells.between(edges[kept], edges[kept + 1]), sums[:, kept], spreading.onto(kept)
    elif recorded.left is recorded.right:
        cells = Cells.at(recorded.values)
    else:
        cells = Cells(*(ends.clip(*recording.bounds) for ends in (recorded.left, recorded.right, recorded.values)))
    if axis.period and spreading is None:
        cells, sums, turn = _close_circle(cells, sums, turn, axis.period)
    atom_weights = weight_of(recording.atoms.sums)
    source = BinnedData(count=rows[0], weight=rows[1], sum_sq_weights=rows[2], nobs=census.rows, n_dropped=0)
    return UnivariateData(
        count=sums[0],
        weight=sums[1],
        sum_sq_weights=sums[2],
        nobs=census.rows,
        n_dropped=census.missing,
        axis=replace(axis, support=recording.bounds) if recording.outcomes else axis,
        cells=cells,
        lattice=recording.lattice,
        resolution=max(recording.resolution, step),
        gridded=step > 0,
        atoms=recording.atoms.values,
        atom_shares=atom_weights / (total + atom_weights.sum()),
        circle_start=turn,
        copies=max(round(float(squares.sum() / recorded.sums[-1].sum()), 6), 1.0),
        recording=recording,
        spread_from=None if spreading is None else (source, spreading),
    )


def check_support(axis: Axis, low: float, high: float) -> None:
    """Refuse data that reach outside the declared support."""
    if low < axis.support[0] or high > axis.support[1]:
        stray, bound = (low, axis.support[0]) if low < axis.support[0] else (high, axis.support[1])
        show = partial(axis.scale.describe, spread=abs(stray - bound))
        raise StatselError(
            f"{axis.name!r} holds {show(stray)}, which lies beyond the support's end at {show(bound)}. "
            "Widen support=, or leave out those rows."
        )


def _census(chunk: Chunk) -> Census:
    return screen(chunk)[1]


def _turn_start(sample: Sample, axis: Axis, missing: str) -> float:
    """Angles given from -180 to 180 are answered that way; all others from 0."""
    census = sample.reduce(_census, Census.__add__)
    census.check((axis.name,), missing)
    half = (axis.period or 0) / 2
    return -half if -half <= census.low[0] < 0 and census.high[0] <= half else 0.0


def _wrap(start: float, period: float, chunk: Chunk) -> Chunk:
    return chunk._replace(columns=(on_turn(chunk.columns[0], start, period),))


def _close_circle(cells: Cells, sums: Array, start: float, period: float) -> tuple[Cells, Array, float]:
    """Move the cut in the circle off any cell, joining the two end cells if they are the same one."""
    if len(cells) > 2 and cells.points[-1] > cells.left[0] + period:
        cells, sums = cells.take(slice(-1)), np.column_stack([sums[:, 0] + sums[:, -1], sums[:, 1:-1]])
    start = min(max(start, cells.right[-1] - period), cells.left[0])
    return (
        cells if cells.exact else replace(cells, right=np.minimum(cells.right, start + period)),
        sums,
        float(start),
    )
