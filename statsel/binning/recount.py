"""Exact counts between the edges of a selected partition."""

import operator
from functools import partial

import numpy as np

from statsel.arrays import Array, Floats
from statsel.binning.axis_grid import cell_of
from statsel.binning.univariate import UnivariateData
from statsel.data.rows import row_sums, screen, sum_by_cell, weight_of
from statsel.data.sample import Chunk, Sample
from statsel.recording.axis import on_turn


def splits_cells(binned: UnivariateData) -> bool:
    """Whether an edge may pass through one of the binned sample's cells, so that its counts are interpolated."""
    return binned.interpolated and not binned.outcomes


def _count(edges: Floats, atoms: Floats, turn: tuple[float, float | None], chunk: Chunk) -> Array:
    chunk, (start, period) = screen(chunk)[0], turn
    if period:
        chunk = chunk._replace(columns=(on_turn(chunk.columns[0], start, period),))
    if atoms.size:
        chunk = chunk.take(~np.isin(chunk.columns[0], atoms))
    values = chunk.columns[0]
    if row_sums(chunk):
        return sum_by_cell(chunk, cell_of(edges, values), len(edges) - 1)
    return np.diff(np.sort(values).searchsorted(edges[1:-1]), prepend=0, append=len(values))[None]


def recount(binned: UnivariateData, sample: Sample, edges: Floats) -> tuple[Floats, Floats]:
    """Return the rows and the weight in each cell, point masses left out, from one more pass over the rows."""
    sums = sample.reduce(partial(_count, edges, binned.atoms, (binned.circle_start, binned.axis.period)), operator.add)
    return sums[0].astype(float), weight_of(sums)
