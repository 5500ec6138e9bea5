"""Regression trees as plain arrays, evaluated with bit masks (after Lucchese and others, 2015, "QuickScorer").

Each leaf is a box, and has one bit. For each variable, a table says which boxes hold each stretch of its values. The
leaves of a row are the bits that survive the AND of one entry from each table, so no tree is ever walked.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from statsel.arrays import Array, Floats, Ints

WORD = 64
BLOCK_WORDS = 2**16  # rows times words in one step, which then stays in the processor's cache
_LOWEST = np.array([2**count - 1 for count in range(WORD + 1)], np.uint64)


@dataclass(frozen=True, eq=False)
class Trees:
    """A sum of trees. Leaves are numbered from left to right, tree after tree.

    Attributes
    ----------
    roots
        The first leaf of each tree, and then the number of leaves.
    columns, thresholds
        For each split, the variable and the greatest value that goes left.
    spans
        For each split, its first leaf, the first on its right side, and the one past its last.
    ranks
        For a categorical variable, the number that stands for each category; None for any other.
    values
        A number or a row of numbers for each leaf.
    """

    roots: Ints
    columns: Ints
    thresholds: Floats
    spans: Ints
    ranks: tuple[Floats | None, ...]
    values: Floats

    def __len__(self) -> int:
        return len(self.roots) - 1

    def __getstate__(self) -> dict[str, Any]:
        """Return the fields, without the tables, which are far larger."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _words(self) -> tuple[Ints, Array]:
        """The first leaf of each word, and its bits that are leaves. No word is shared by two trees."""
        firsts = np.concatenate([np.arange(a, b, WORD) for a, b in zip(self.roots, self.roots[1:], strict=False)])
        sizes = np.diff(firsts, append=self.roots[-1])
        return firsts, _LOWEST[sizes].astype(np.uint32 if sizes.max() <= WORD // 2 else np.uint64)

    @cached_property
    def _tables(self) -> list[tuple[int, Floats, Array]]:
        """For each variable in use: its column, its cuts, and the leaves that are open between each two."""
        firsts, used = self._words
        start = firsts.searchsorted(self.spans[:, 0], "right") - 1
        counts = firsts.searchsorted(self.spans[:, 2]) - start
        split = np.repeat(np.arange(len(start)), counts)
        word = np.arange(len(split)) + (start + counts - counts.cumsum())[split]
        low, middle, high = _LOWEST[(self.spans[split].T - firsts[word]).clip(0, WORD)].astype(used.dtype)
        tables = []
        for column in np.unique(self.columns):
            own = self.columns[split] == column
            cuts, cut = np.unique(self.thresholds[split[own]], return_inverse=True)
            lefts, rights = np.zeros((2, len(cuts) + 1, len(firsts)), used.dtype)
            np.bitwise_or.at(lefts, (cut + 1, word[own]), (middle ^ low)[own])
            np.bitwise_or.at(rights, (cut, word[own]), (high ^ middle)[own])
            closed = np.bitwise_or.accumulate(lefts) | np.bitwise_or.accumulate(rights[::-1])[::-1]
            tables.append((int(column), cuts, used & ~closed))
        return tables

    def leaves(self, columns: Sequence[Floats]) -> Iterator[tuple[slice, Ints]]:
        """Yield blocks of rows, with each row's leaf in each tree."""
        firsts, used = self._words
        stretches = [cuts.searchsorted(ranked(columns[j], self.ranks[j])) for j, cuts, _ in self._tables]
        count, step = len(columns[0]), max(BLOCK_WORDS // len(firsts), 1)
        for start in range(0, count, step):
            rows = slice(start, min(start + step, count))
            bits = np.tile(used, (rows.stop - start, 1))
            for stretch, (_, _, table) in zip(stretches, self._tables, strict=True):
                bits &= table.take(stretch[rows], axis=0)
            found = firsts + (bits.astype(np.float32).view(np.int32) >> 23) - 127  # a power of two, by its exponent
            yield rows, found if len(firsts) == len(self) else found[bits != 0].reshape(-1, len(self))

    def __call__(self, columns: Sequence[Floats]) -> Floats:
        total = np.empty((len(columns[0]), *self.values.shape[1:]))
        for rows, leaves in self.leaves(columns):
            total[rows] = self.values.take(leaves, axis=0).sum(axis=1)
        return total


def ranked(values: Floats, ranks: Floats | None) -> Floats:
    """Return the numbers that trees compare: the values themselves, or their categories' ranks."""
    return values if ranks is None else ranks[values.astype(np.intp)]
