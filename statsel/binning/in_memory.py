"""For the models that keep all their rows in memory."""

import numpy as np

from statsel.data.rows import Census, screen
from statsel.data.sample import ArraySample, Chunk


def usable_rows(sample: ArraySample) -> tuple[Chunk, Census]:
    """Return all of a sample's rows that have no missing value and some weight, and their census."""
    weights, repeats = (None if v is None else np.asarray(v, float) for v in (sample.weights, sample.repeats))
    return screen(Chunk(tuple(np.asarray(c, float) for c in sample.columns), weights, repeats, sample.labels))
