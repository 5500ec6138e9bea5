"""Tables that are read a part at a time: Dask collections and pyarrow datasets."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from statsel.data.columns import default_names, series_name
from statsel.data.frames import Frame, InParts, library_of
from statsel.data.sample import CHUNK_ROWS
from statsel.errors import StatselError
from statsel.progress import QUIET_SECONDS, progress, watched

T = TypeVar("T")

BLOCK_ROWS = 2**20  # a formula is applied to this many rows at once, which bounds its temporaries
READ_BYTES = 2**20  # Parquet is read through a buffer of this size
FAN_IN = 4  # the counts that one task merges


class Parts(InParts, ABC):
    """A table that need not fit in memory."""

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The names of the columns."""

    @property
    def float_rows(self) -> int | None:
        """The number of rows, if it is known without reading and every column holds floats."""
        return None

    @abstractmethod
    def reduce(self, columns: Sequence[str], count: Callable[[Frame], T], merge: Callable[[T, T], T]) -> T:
        """Apply `count` to every block of rows of `columns`, and `merge` the outcomes."""

    def with_column(self, name: str, values: Any) -> "Parts":
        """Return the table with the values of the option `name` as a column of that name."""
        raise StatselError(f"With data that are read in parts, {name.strip('<>')} must name one of their columns.")


def parts_of(data: Any) -> Parts:
    """Return the table that a Dask collection, a dict of them or a pyarrow dataset holds."""
    if isinstance(data, Parts):
        return data
    if library_of(data) == "pyarrow":
        return DatasetParts(data, data.schema.names)
    if type(data).__name__.startswith("Delayed"):
        raise StatselError("data is a delayed value of unknown shape. Wrap it with Dask's from_delayed.")
    if isinstance(data, Mapping):
        first, *others = sorted(data, key=lambda name: library_of(data[name]) != "dask")
        parts = _dask_column(str(first), data[first])
        return reduce(lambda table, name: table.with_column(str(name), data[name]), others, parts)
    if hasattr(data, "columns") and data.ndim == 2:
        return _DaskFrame(data)
    if hasattr(data, "chunks") and data.ndim == 2 and data.shape[1] >= 1:
        return _DaskArrays({name: data[:, j] for j, name in enumerate(default_names(data.shape[1]))})
    return _dask_column(series_name(data), data)


def _dask_column(name: str, values: Any) -> Parts:
    if getattr(values, "ndim", None) != 1:
        raise StatselError(
            f"{name!r} is a Dask {type(values).__name__} that is neither a column nor a table. "
            "Pass a Dask array with one row per observation, a Series or a DataFrame."
        )
    return _DaskArrays({name: values}) if hasattr(values, "chunks") else _DaskFrame(values.to_frame(name))


@dataclass(frozen=True, eq=False)
class DatasetParts(Parts):
    """Files that this process reads a batch at a time. `aliases` are the names that their columns go by."""

    dataset: Any
    aliases: list[str]

    @property
    def names(self) -> list[str]:
        return self.aliases

    def reduce(self, columns: Sequence[str], count: Callable[[Frame], T], merge: Callable[[T, T], T]) -> T:
        import pyarrow

        stored = [self.dataset.schema.names[self.aliases.index(name)] for name in columns]
        try:
            blocks = progress(self._blocks(stored), "Reading", self.dataset.count_rows() // BLOCK_ROWS + 1)
            return reduce(merge, (count(Frame(block.rename_columns(list(columns)))) for block in blocks))
        except (pyarrow.ArrowException, OSError, KeyError) as error:
            raise StatselError(f"Cannot read the data: {error}. Check that their files are whole and alike.") from None

    def _blocks(self, columns: list[str]) -> Iterator[Any]:
        import pyarrow

        schema = pyarrow.schema([self.dataset.schema.field(name) for name in columns])
        waiting, rows = [], 0
        for batch in (batch for file in self._files() for batch in _batches(file, schema)):
            waiting.append(batch)
            if (rows := rows + len(batch)) >= BLOCK_ROWS:
                yield pyarrow.Table.from_batches(waiting, schema)
                waiting, rows = [], 0
        yield pyarrow.Table.from_batches(waiting, schema)

    def _files(self) -> list[Any]:
        try:
            return list(self.dataset.get_fragments())
        except ValueError:
            raise StatselError("A filtered dataset cannot be read in parts. Pass the whole, with subset=.") from None


def _batches(file: Any, schema: Any) -> Iterator[Any]:
    """Yield one file's rows. Parquet is read by its own reader, since a dataset's scanner reads ahead without bound."""
    import pyarrow.dataset
    import pyarrow.parquet

    if not isinstance(file, pyarrow.dataset.ParquetFileFragment):
        yield from file.to_batches(schema=schema)
        return
    keys = pyarrow.dataset.get_partition_keys(file.partition_expression)  # columns that the file's path holds
    with file.open() as source:
        reader = pyarrow.parquet.ParquetFile(source, buffer_size=READ_BYTES, pre_buffer=False)
        stored = [name for name in schema.names if name in reader.schema_arrow.names]
        for batch in reader.iter_batches(CHUNK_ROWS, columns=stored):
            columns = (
                batch[name] if name in stored else pyarrow.repeat(keys.get(name), len(batch)) for name in schema.names
            )
            yield pyarrow.record_batch(list(map(pyarrow.Array.cast, columns, schema.types)), schema=schema)


class _Dask(Parts):
    """Partitions that Dask's workers count where they lie."""

    @abstractmethod
    def _partitions(self, columns: Sequence[str]) -> list[Any]:
        """Return a delayed frame, or dict of columns, for each partition."""

    def reduce(self, columns: Sequence[str], count: Callable[[Frame], T], merge: Callable[[T, T], T]) -> T:
        from dask import delayed

        counter = delayed(partial(_count_partition, count, merge), name="statsel-count", pure=False)
        merger = delayed(partial(_merge_all, merge), name="statsel-merge", pure=False)
        tasks = [counter(partition) for partition in self._partitions(columns)]
        while len(tasks) > 1:
            tasks = [merger(*tasks[start : start + FAN_IN]) for start in range(0, len(tasks), FAN_IN)]
        outcome: T = _compute(tasks[0])
        return outcome


@dataclass(frozen=True, eq=False)
class _DaskFrame(_Dask):
    frame: Any

    @property
    def names(self) -> list[str]:
        return [str(key) for key in self.frame.columns]

    def with_column(self, name: str, values: Any) -> Parts:
        if library_of(values) != "dask" or getattr(values, "ndim", None) != 1:
            return super().with_column(name, values)
        try:
            return _DaskFrame(self.frame.assign(**{name: values}))
        except (TypeError, ValueError) as error:
            raise StatselError(f"{name.strip('<>')} does not line up with the data: {error}") from None

    def _partitions(self, columns: Sequence[str]) -> list[Any]:
        return list(self.frame[[key for key in self.frame.columns if str(key) in columns]].to_delayed())


@dataclass(frozen=True, eq=False)
class _DaskArrays(_Dask):
    arrays: dict[str, Any]

    @property
    def names(self) -> list[str]:
        return list(self.arrays)

    @property
    def float_rows(self) -> int | None:
        rows = next(iter(self.arrays.values())).shape[0]
        return rows if rows == rows and all(array.dtype.kind == "f" for array in self.arrays.values()) else None

    def with_column(self, name: str, values: Any) -> Parts:
        import dask.array

        first, array = next(iter(self.arrays.values())), dask.array.asanyarray(values)
        if array.shape == first.shape and not np.isnan(first.shape[0]):
            array = array.rechunk(first.chunks)
        elif array.numblocks != first.numblocks or not np.isnan(array.shape[0] + first.shape[0]):
            raise StatselError(
                f"{name.strip('<>')} has the shape {array.shape}, and the data {first.shape}. "
                "Give one value for each row, in the same chunks if their sizes are unknown."
            )
        return _DaskArrays(self.arrays | {name: array})

    def _partitions(self, columns: Sequence[str]) -> list[Any]:
        import dask

        arrays = dask.optimize(*(self.arrays[name] for name in columns))  # together, so that shared work is done once
        blocks = zip(*(array.to_delayed(optimize_graph=False) for array in arrays), strict=True)
        return [dict(zip(columns, block, strict=True)) for block in blocks]


def _count_partition(count: Callable[[Frame], T], merge: Callable[[T, T], T], partition: Any) -> T:
    frame = Frame(partition)
    if frame.rows <= BLOCK_ROWS:
        return count(frame)
    columns = {name: frame[name].array for name in frame.names}
    blocks = (slice(start, start + BLOCK_ROWS) for start in range(0, frame.rows, BLOCK_ROWS))
    return reduce(merge, (count(Frame({name: each[rows] for name, each in columns.items()})) for rows in blocks))


def _merge_all(merge: Callable[[T, T], T], *outcomes: T) -> T:
    return reduce(merge, outcomes)


def _compute(task: Any) -> Any:
    """Run a task on the user's scheduler, with that scheduler's bar if it takes long and a person is watching."""
    if not watched():
        return task.compute()
    from dask.base import get_scheduler
    from dask.diagnostics import ProgressBar

    client: Any = getattr(get_scheduler(), "__self__", None)
    if client is None:
        with ProgressBar(minimum=QUIET_SECONDS, out=sys.stderr):
            return task.compute()
    import distributed

    future = client.compute(task)
    with suppress(TimeoutError):
        return future.result(timeout=QUIET_SECONDS)
    with redirect_stdout(sys.stderr):
        distributed.progress(future, notebook=False)
    return future.result()
