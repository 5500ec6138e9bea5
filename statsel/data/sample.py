"""A sample: rows that can be read again, a chunk at a time."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple, TypeVar

import numpy as np

from statsel.arrays import Array, Bools, Floats, Ints
from statsel.data.scale import Scale
from statsel.data.snapshot import unchanged

T = TypeVar("T")

CHUNK_ROWS = 2**18  # few enough to stay in cache, and enough that threads seldom wait for each other
ROWS_PER_THREAD = 400_000
MAX_THREADS = 4

# Until glibc has seen a large block freed, it returns every chunk's temporaries to the system and faults them in again,
# which doubles the time of a pass. This block is never touched, so it costs no memory.
np.empty(2**21)


class Chunk(NamedTuple):
    """Some rows. Missing values are NaN, and nothing has been checked yet."""

    columns: tuple[Floats, ...]
    weights: Floats | None = None
    repeats: Floats | None = None
    labels: Ints | None = None

    def take(self, rows: Bools | Ints) -> "Chunk":
        """Return the chosen rows."""
        weights, repeats, labels = (None if extra is None else extra[rows] for extra in self[1:])
        return Chunk(tuple(column[rows] for column in self.columns), weights, repeats, labels)  # type: ignore[arg-type]


class Sample(ABC):
    """Named numeric columns, with optional sampling weights, frequency weights and fold labels."""

    names: tuple[str, ...]
    scales: tuple[Scale, ...]

    @property
    @abstractmethod
    def rows(self) -> int:
        """The number of rows, missing ones included."""

    @abstractmethod
    def reduce(self, count: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        """Apply `count` to every chunk and `merge` the outcomes, in any order. Both must pickle."""

    @abstractmethod
    def labelled(self, labels: Ints) -> "Sample":
        """Return the same rows with a fold label each."""

    def mapped(self, change: Callable[[Chunk], Chunk]) -> "Sample":
        """Return a view whose chunks pass through `change` as they are read."""
        return _Mapped(self, change)

    def digest(self) -> str:
        """Return a hash of the values and weights that depends neither on row order nor on chunking."""
        return hashlib.sha256(f"{self._hash_total() % 2**64} {self.scales}".encode()).hexdigest()[:16]

    def _hash_total(self) -> int:
        return self.reduce(hash_rows, int.__add__)


class _Mapped(Sample):
    def __init__(self, source: Sample, change: Callable[[Chunk], Chunk]) -> None:
        self.source, self.change = source, change
        self.names, self.scales = source.names, source.scales

    @property
    def rows(self) -> int:
        return self.source.rows

    def reduce(self, count: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        return self.source.reduce(partial(_after, self.change, count), merge)

    def labelled(self, labels: Ints) -> Sample:
        return _Mapped(self.source.labelled(labels), self.change)


def _after(change: Callable[[Chunk], Chunk], count: Callable[[Chunk], T], chunk: Chunk) -> T:
    return count(change(chunk))


def hash_rows(chunk: Chunk) -> int:
    """Return the sum of a hash of each row."""
    mixed = np.zeros(len(chunk.columns[0]), np.uint64)
    for values in (*chunk.columns, chunk.weights, chunk.repeats):
        if values is not None:
            mixed ^= np.where(np.isnan(values), np.nan, values).view(np.uint64)  # NaN has many bit patterns
            for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's constants
                mixed ^= mixed >> np.uint64(31)
                mixed *= np.uint64(multiplier)
    return int(mixed.sum())


@dataclass(frozen=True, eq=False)
class ArraySample(Sample):
    """A sample in memory. Its arrays are of any numeric type, and large ones may be the caller's own."""

    names: tuple[str, ...]
    scales: tuple[Scale, ...]
    columns: tuple[Array, ...]
    weights: Array | None = None
    repeats: Array | None = None
    labels: Ints | None = None

    @property
    def rows(self) -> int:
        return len(self.columns[0])

    def reduce(self, count: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        threads = min(self.rows // ROWS_PER_THREAD, MAX_THREADS)
        if threads < 2 or (threads := min(threads, os.cpu_count() or 1)) < 2:
            return reduce(merge, map(count, self.chunks()))

        def run(first: int) -> T:
            return reduce(merge, map(count, self.chunks(first, threads)))

        with ThreadPoolExecutor(threads) as pool:
            return reduce(merge, pool.map(run, range(threads)))

    def labelled(self, labels: Ints) -> "ArraySample":
        return ArraySample(self.names, self.scales, self.columns, self.weights, self.repeats, labels)

    def chunks(self, first: int = 0, step: int = 1) -> Iterator[Chunk]:
        """Yield every `step`-th chunk from the `first`. A sample with no rows has one empty chunk."""
        for start in range(0, max(self.rows, 1), CHUNK_ROWS)[first::step]:
            rows = slice(start, start + CHUNK_ROWS)
            columns = tuple(np.ascontiguousarray(unchanged(column[rows]), dtype=float) for column in self.columns)
            weights, repeats = (
                None if extra is None else np.ascontiguousarray(unchanged(extra[rows]), dtype=float)
                for extra in (self.weights, self.repeats)
            )
            yield Chunk(columns, weights, repeats, None if self.labels is None else self.labels[rows])
