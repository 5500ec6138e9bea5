"""Held-out parts of a binned sample.

Random parts are drawn from the cells' counts, so they depend neither on row order nor on chunking, and copies of
a row stay together. Each function yields the held-out weights in batches of shape (S, K).
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.binning.base import BinnedData
from statsel.data.rows import row_sums
from statsel.data.sample import Chunk, Sample
from statsel.data.values import DistinctValues
from statsel.errors import StatselError

BATCH_CELLS = 2**20
BATCH_SPLITS = 32
NUMPY_TOTAL = 10**9 - 1  # NumPy's hypergeometric draws refuse more


def _batches(parts: Iterable[Floats], binned: BinnedData) -> Iterator[Floats]:
    remaining, cells = iter(parts), max(len(binned.weight), len(binned.observations.weight))
    while batch := list(islice(remaining, max(1, min(BATCH_SPLITS, BATCH_CELLS // cells)))):
        yield binned.from_observations(np.array(batch))


def _draw(units: Ints, size: int, rng: np.random.Generator) -> Ints:
    """Draw `size` of the units without replacement."""
    total = int(units.sum())
    if total <= NUMPY_TOTAL:
        return rng.multivariate_hypergeometric(units, size)
    # A binomial thinning is a uniform subset of its own size; a second draw then corrects the size.
    drawn = rng.binomial(units, size / total)
    while (short := size - int(drawn.sum())) != 0:
        pool = units - drawn if short > 0 else drawn
        drawn += np.sign(short) * np.minimum(rng.multinomial(abs(short), pool / pool.sum()), pool)
    return drawn


def _parts(units: Ints, sizes: list[int], rng: np.random.Generator) -> Iterator[Ints]:
    """Yield disjoint random parts of the given sizes."""
    if units.sum() < 8 * len(units) * min(len(sizes), 16):  # shuffling the units is then the cheaper way
        shuffled = rng.permutation(np.repeat(np.arange(len(units)), units))
        for size, end in zip(sizes, np.cumsum(sizes), strict=True):
            yield np.bincount(shuffled[end - size : end], minlength=len(units))
        return
    left = units.copy()
    for size in sizes:
        part = left.copy() if size == left.sum() else _draw(left, size, rng)
        left -= part
        yield part


def random_folds(binned: BinnedData, folds: int, repeats: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Yield the folds of `repeats` random partitions. Folds differ in size by at most one observation."""
    base, larger = divmod(int(binned.observations.units.sum()), folds)
    sizes = [base + (fold < larger) for fold in range(folds)]
    each = binned.observations.weight / binned.observations.units
    return _batches(
        (part * each for _ in range(repeats) for part in _parts(binned.observations.units, sizes, rng)), binned
    )


def random_subsets(binned: BinnedData, size: int, count: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Yield `count` independent random subsets of `size` observations."""
    each = binned.observations.weight / binned.observations.units
    return _batches(
        (part * each for _ in range(count) for part in _parts(binned.observations.units, [size], rng)), binned
    )


def _count_labels(binned: BinnedData, chunk: Chunk) -> DistinctValues:
    chunk, cell = binned.locate(chunk)
    assert chunk.labels is not None
    if (chunk.labels < 0).any():
        raise StatselError("folds has a missing label on a row that is used. Give every row a fold.")
    amounts = row_sums(chunk)
    keys = (chunk.labels * len(binned.observations.weight) + cell).astype(float)
    return DistinctValues.of(Chunk((keys,), repeats=amounts[len(amounts) // 2] if amounts else None))


def labelled_folds(binned: BinnedData, sample: Sample) -> tuple[int, Iterator[Floats]]:
    """Return the number of folds in a labelled sample, and the folds."""
    found = sample.reduce(partial(_count_labels, binned), DistinctValues.__add__)
    size = len(binned.observations.weight)
    label, cell = np.divmod(found.values.astype(np.intp), size)
    starts = np.flatnonzero(np.diff(label, prepend=-1))
    if len(starts) < 2:
        raise StatselError("folds puts every usable row in one fold. Give at least two different labels.")
    shares = np.split(found.counts / found.counts.sum(), starts[1:])
    parts = (
        np.bincount(cells, share, size).astype(float, copy=False)
        for cells, share in zip(np.split(cell, starts[1:]), shares, strict=True)
    )
    return len(starts), _batches(parts, binned)
