"""Distinct rows with their sums: all of them, or a sample that row order cannot change."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from statsel.arrays import Array, Bools, Floats, Ints
from statsel.data.rows import Census, row_sums, screen
from statsel.data.sample import Chunk, Sample
from statsel.data.values import EXACT_VALUES, PILOT_VALUES, run_starts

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
