"""Exact counts between the edges of a selected partition."""

import operator
from functools import partial

import numpy as np

from statsel.arrays import Array, Floats
from statsel.data.sample import Chunk, Sample
from statsel.tally.line import LineTally
from statsel.tally.rows import row_sums, screen, sum_by_cell, weight_of
from statsel.tally.ruler import cell_of


def splits_cells(tally: LineTally) -> bool:
    """Whether an edge may pass through one of the tally's cells, so that its counts are interpolated."""
    return tally.binned or (tally.lattice is None and not tally.cells.exact)


def _count(edges: Floats, atoms: Floats, turn: tuple[float, float | None], chunk: Chunk) -> Array:
    chunk, (start, period) = screen(chunk)[0], turn
    if period:
        chunk = chunk._replace(columns=(start + (chunk.columns[0] - start) % period,))
    if atoms.size:
        chunk = chunk.take(~np.isin(chunk.columns[0], atoms))
    values = chunk.columns[0]
    if row_sums(chunk):
        return sum_by_cell(chunk, cell_of(edges, values), len(edges) - 1)
    return np.diff(np.sort(values).searchsorted(edges[1:-1]), prepend=0, append=len(values))[None]


def recount(tally: LineTally, sample: Sample, edges: Floats) -> tuple[Floats, Floats]:
    """Return the rows and the weight in each cell, point masses left out, from one more pass over the rows."""
    sums = sample.reduce(partial(_count, edges, tally.atoms, (tally.circle_start, tally.axis.period)), operator.add)
    return sums[0].astype(float), weight_of(sums)
