"""Distinct values with their sums: all of them, or a sample that row order cannot change."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from statsel.arrays import Array, Bools, Floats, Ints
from statsel.data.rows import Census, row_sums, screen
from statsel.data.sample import Chunk, Sample

EXACT_VALUES = 2**15  # up to this many distinct values are kept as they are
PILOT_VALUES = 2**11
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class DistinctValues:
    """Sorted distinct values, and for each the sums that `sum_by_cell` describes."""

    values: Floats
    sums: Array

    @classmethod
    def of(cls, chunk: Chunk) -> "DistinctValues":
        """Count the first column of a screened chunk."""
        values = chunk.columns[0] + 0.0  # a copy, in which -0.0 is 0.0
        if amounts := row_sums(chunk):
            order = values.argsort()
            return cls(values[order], np.array([amount[order] for amount in amounts])).merged(values[order])
        values.sort()
        starts = run_starts(values)
        if len(starts) == len(values):
            return cls(values, np.ones((1, len(values))))
        return cls(values[starts], np.diff(starts, append=len(values))[None].astype(float))

    @property
    def counts(self) -> Floats:
        """The number of rows at each value."""
        counts: Floats = self.sums[0]
        return counts

    @property
    def spread(self) -> float:
        """A standard deviation that far values do not move."""
        low, high = self.values[self.counts.cumsum().searchsorted(self.counts.sum() * np.array([0.1, 0.9]))]
        return float((high - low) or np.ptp(self.values)) / 2.563

    def merged(self, keys: Array) -> "DistinctValues":
        """Add up each run of equal `keys`, under the first of its values."""
        starts = run_starts(keys)
        if len(starts) == len(keys):
            return self
        return DistinctValues(self.values[starts], np.add.reduceat(self.sums, starts, axis=1))

    def take(self, which: Bools | Ints) -> "DistinctValues":
        """Return the chosen values."""
        return DistinctValues(self.values[which], self.sums[:, which])

    def __add__(self, other: "DistinctValues") -> "DistinctValues":
        values = np.concatenate([self.values, other.values])
        order = values.argsort(kind="stable")
        joined = DistinctValues(values, np.concatenate([self.sums, other.sums], axis=1)).take(order)
        return joined.merged(joined.values)


def run_starts(keys: Array) -> Ints:
    """Return the positions at which a run of equal keys starts."""
    changes = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=changes[1:])
    return changes.nonzero()[0]


def _hashes(values: Floats) -> Array:
    return values.view(np.uint64) * _MIXER


def _survey(share: float, chunk: Chunk) -> tuple[Census, list[DistinctValues]]:
    chunk, census = screen(chunk)
    if share < 1:
        chunk = chunk.take((_hashes(chunk.columns[0]) > ~np.uint64(share * 2.0**64)).nonzero()[0])
    return census, [DistinctValues.of(chunk)]


def _join(parts: list[DistinctValues]) -> DistinctValues:
    first, *others = parts
    if not others:
        return first
    rest = DistinctValues(
        np.concatenate([part.values for part in others]),
        np.concatenate([part.sums for part in others], axis=1),
    )
    return first + rest


def _merge(
    one: tuple[Census, list[DistinctValues]], other: tuple[Census, list[DistinctValues]]
) -> tuple[Census, list[DistinctValues]]:
    parts = one[1] + other[1]
    crowded = len(parts) > 256 or sum(len(part.values) for part in other[1]) * len(parts) > 8 * EXACT_VALUES
    return one[0] + other[0], [_join(parts)] if crowded else parts


def survey(sample: Sample) -> tuple[Census, DistinctValues, bool]:
    """Return the census, distinct values with their sums, and whether those are all the values.

    When there are too many, the values are those with the greatest hashes: a uniform sample, each with all its rows.
    Zero, the commonest point mass, has the least hash and so costs no sorting.
    One pass suffices unless there are many ties.
    """
    rows = sample.rows
    share = 1.0 if rows <= EXACT_VALUES else (1.2 if rows < 10**6 else 2) * PILOT_VALUES / rows
    while True:
        census, parts = sample.reduce(partial(_survey, share), _merge)
        found = _join(parts)
        if share == 1 and len(found.values) <= EXACT_VALUES:
            return census, found, True
        if len(found.values) > PILOT_VALUES:
            hashes = _hashes(found.values)
            cutoff = np.partition(hashes, -PILOT_VALUES)[-PILOT_VALUES]
            return census, found.take(hashes >= cutoff), False
        distinct = (len(found.values) + 1) / share
        share = 1.0 if distinct < 1.2 * EXACT_VALUES else 1.5 * PILOT_VALUES / distinct
