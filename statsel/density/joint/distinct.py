"""Distinct rows with their sums: all of them, or a sample that row order cannot change."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from statsel.arrays import Array, Bools, Floats, Ints
from statsel.data.rows import Census, row_sums, screen, weight_of
from statsel.data.sample import Chunk, Sample
from statsel.data.values import EXACT_VALUES, PILOT_VALUES, run_starts

KEPT_ROWS = 2**18  # about the most distinct rows that the default is fitted to
BUCKET_BITS = 18
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SCRAMBLER = np.uint64(0xBF58476D1CE4E5B9)


@dataclass(frozen=True, eq=False)
class Rows:
    """Sorted distinct keys, and for each a point, (d, K), and the sums that `sum_by_cell` describes."""

    keys: Array
    points: Floats
    sums: Floats

    @classmethod
    def of(cls, keys: Array, chunk: Chunk, *, located: bool = True) -> "Rows":
        """Add up a screened chunk by key. Unless `located`, the points are left out."""
        points = np.array(chunk.columns) + 0.0 if located else np.empty((0, len(keys)))
        return cls(keys, points, np.array(row_sums(chunk) or [np.ones(len(keys))]))._merged("quicksort")

    def _merged(self, kind: Literal["quicksort", "stable"]) -> "Rows":
        order = self.keys.argsort(kind=kind)
        starts = run_starts(self.keys[order])
        if len(starts) == len(order):
            return self.take(order)
        first = order[starts]
        return Rows(self.keys[first], self.points[:, first], np.add.reduceat(self.sums[:, order], starts, axis=1))

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, which: Bools | Ints) -> "Rows":
        """Return the chosen rows."""
        return Rows(self.keys[which], self.points[:, which], self.sums[:, which])

    def __add__(self, other: "Rows") -> "Rows":
        pairs = zip((self.keys, self.points, self.sums), (other.keys, other.points, other.sums), strict=True)
        return Rows(*(np.concatenate(pair, axis=-1) for pair in pairs))._merged("stable")


def row_keys(columns: tuple[Floats, ...] | Floats) -> Array:
    """Return a hash of each row, strong enough to stand for it."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        keys += (column + 0.0).view(np.uint64)
        for multiplier in (_MIXER, _SCRAMBLER):
            keys ^= keys >> np.uint64(32)
            keys *= multiplier
    return keys


def _lots(columns: tuple[Floats, ...] | Floats) -> Array:
    """Return a cheap hash of each row, which decides whether it is sampled."""
    lots = columns[0].view(np.uint64) * _MIXER
    for column in columns[1:]:
        lots += column.view(np.uint64)
        lots *= _SCRAMBLER
    return lots


def _survey(share: float, chunk: Chunk) -> tuple[Census, Rows]:
    chunk, census = screen(chunk)
    if share < 1:
        chunk = chunk.take((_lots(chunk.columns) < np.uint64(share * 2.0**64)).nonzero()[0])
    return census, Rows.of(row_keys(chunk.columns), chunk)


def _add(one: tuple[Census, Rows], other: tuple[Census, Rows]) -> tuple[Census, Rows]:
    return one[0] + other[0], one[1] + other[1]


def survey_rows(sample: Sample) -> tuple[Census, Rows, bool]:
    """Return the census, distinct rows with their sums, and whether those are all the rows.

    When there are too many, the rows are those with the least lots: a uniform sample, each with all its copies.
    """
    share = 1.0 if sample.rows <= EXACT_VALUES else 1.25 * PILOT_VALUES / sample.rows
    while True:
        census, found = sample.reduce(partial(_survey, share), _add)
        if share == 1 and len(found) <= EXACT_VALUES:
            return census, found, True
        distinct = (len(found) + 1) / share
        if len(found) > PILOT_VALUES and (share == 1 or distinct > 1.2 * EXACT_VALUES):
            lots = _lots(found.points)
            return census, found.take(lots <= np.partition(lots, PILOT_VALUES)[PILOT_VALUES]), False
        share = 1.0 if distinct < 1.2 * EXACT_VALUES else 1.5 * PILOT_VALUES / distinct


def _buckets(keys: Array) -> Ints:
    return (keys >> np.uint64(64 - BUCKET_BITS)).astype(np.intp)


def _count_buckets(chunk: Chunk) -> tuple[Census, Floats]:
    chunk, census = screen(chunk)
    return census, np.bincount(_buckets(row_keys(chunk.columns)), chunk.repeats, 2**BUCKET_BITS).astype(float)


def _add_buckets(one: tuple[Census, Floats], other: tuple[Census, Floats]) -> tuple[Census, Floats]:
    return one[0] + other[0], one[1] + other[1]


def _draw(chances: Floats, chunk: Chunk) -> Rows:
    chunk = screen(chunk)[0]
    keys = row_keys(chunk.columns)
    lots = ((keys * _MIXER) >> np.uint64(11)) / 2.0**53
    kept = (lots < chances[_buckets(keys)]).nonzero()[0]
    return Rows.of(keys[kept], chunk.take(kept))


def keep_rows(sample: Sample) -> tuple[Census, Rows, Floats | None]:
    """Return the census and the distinct rows, or a weighted sample of them with one over each one's chance.

    A row is kept or left with all its copies, by its hash. A first pass counts the hashes in buckets, so that a row
    that occurs often can be given a chance in proportion.
    """
    if sample.rows <= KEPT_ROWS:
        return *sample.reduce(partial(_survey, 1.0), _add), None
    census, counts = sample.reduce(_count_buckets, _add_buckets)
    usual, share = float(np.median(counts)), KEPT_ROWS / max(census.rows, 1)
    chances = np.minimum(share * np.maximum(counts - usual - 4 * np.sqrt(usual + 1), 1), 1)
    if not usual:  # most buckets are empty, so there are few distinct rows
        chances[:] = 1
    found = sample.reduce(partial(_draw, chances), Rows.__add__)
    if chances.min() == 1:
        return census, found, None
    lifts = 1 / chances[_buckets(found.keys)]
    counts, weight = np.maximum(np.rint(found.sums[0] * lifts * share), 1), weight_of(found.sums) * lifts
    square = found.sums[-1] * lifts**2 * found.sums[0] / counts
    return census, Rows(found.keys, found.points, np.array([counts, weight, square])), lifts
