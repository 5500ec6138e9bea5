"""For the models that keep all their rows in memory."""

import numpy as np

from statsel.binning.univariate import UnivariateData
from statsel.data.rows import Census, screen
from statsel.data.sample import ArraySample, Chunk


def usable_rows(sample: ArraySample) -> tuple[Chunk, Census]:
    """Return all of a sample's rows that have no missing value and some weight, and their census."""
    weights, repeats = (None if v is None else np.asarray(v, float) for v in (sample.weights, sample.repeats))
    return screen(Chunk(tuple(np.asarray(c, float) for c in sample.columns), weights, repeats, sample.labels))


def copies_in(rows: Chunk, line: UnivariateData) -> float:
    """Return how many rows count as one observation in their first column: 1 unless they are duplicated."""
    ones = np.ones(len(rows.columns[0]))
    weights, repeats = (ones if extra is None else extra for extra in (rows.weights, rows.repeats))
    counted = weights * repeats * ~np.isin(rows.columns[0], line.atoms)
    copies = float(counted.sum() ** 2 / (counted @ weights) / line.n_eff)
    return copies if copies > 1.001 else 1.0
