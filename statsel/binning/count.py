"""From the rows of one variable to its binned sample, finding out on the way what its ties mean."""

from dataclasses import replace
from functools import partial

import numpy as np

from statsel.arrays import Array, Floats
from statsel.binning.cells import Cells
from statsel.binning.exact import from_values
from statsel.binning.findings import shape_findings
from statsel.binning.gridded import from_grid
from statsel.binning.univariate import UnivariateData
from statsel.data.rows import Census, screen, total_weight, weight_of, weighting
from statsel.data.sample import Chunk, Sample
from statsel.data.values import survey
from statsel.errors import StatselError, TooLittleData
from statsel.recording.axis import Axis, on_turn
from statsel.recording.findings import PointMasses, Ties

NO_CUTS = np.empty(0)


def bin_univariate(sample: Sample, axis: Axis, missing: str = "drop", cuts: Floats = NO_CUTS) -> UnivariateData:
    """Bin a sample's one column. No cell mixes recorded values from the two sides of any of `cuts`."""
    turn = 0.0
    if axis.period:
        turn = _turn_start(sample, axis, missing)
        sample = sample.mapped(partial(_wrap, turn, axis.period))
    census, found, complete = survey(sample)
    findings = census.check((axis.name,), missing)
    check_support(axis, census.low[0], census.high[0])
    if complete:
        counted = from_values(found, axis, regroup=not cuts.size)
    else:
        counted = from_grid(sample, census, found, axis, cuts)
    cells = counted.cells
    if not cells.exact and np.isfinite(axis.support).any():
        cells = Cells(cells.left.clip(*axis.support), cells.right.clip(*axis.support), cells.points.clip(*axis.support))
    sums = np.array([counted.sums[0], weight_of(counted.sums), counted.sums[-1] * counted.noise])
    if axis.period:
        cells, sums, turn = _close_circle(cells, sums, turn, axis.period)
    count, weight, square = sums
    total, atom_weight = total_weight(weight), weight_of(counted.atoms.sums)
    binned = UnivariateData(
        weight=weight / total,
        sum_sq_weights=np.minimum(square, weight**2) / total**2,
        count=count,
        nobs=census.rows,
        n_dropped=census.missing,
        axis=axis,
        cells=cells,
        lattice=counted.lattice,
        resolution=counted.resolution,
        gridded=not complete,
        atoms=counted.atoms.values,
        atom_shares=atom_weight / (total + atom_weight.sum()),
        circle_start=turn,
    )
    if len(counted.sums) > 1:
        findings += weighting(count.sum(), binned.n_eff)
    if binned.n_eff < 1.5:
        raise TooLittleData(
            f"One value of {axis.name!r} has nearly all the weight, so there is no density. Check the weights."
        )
    if binned.atoms.size:
        findings.append(PointMasses(axis, binned.atoms, binned.atom_shares, binned.spread))
    findings += [*map(Ties, counted.notes), *shape_findings(binned)]
    object.__setattr__(binned, "findings", tuple(findings))  # in place, to keep what it has cached
    return binned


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
