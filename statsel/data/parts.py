"""Tables that are read a part at a time: Dask collections and pyarrow datasets."""

import sys
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np

from statsel.data.blocks import BLOCK_ROWS, Parts
from statsel.data.columns import default_names, series_name
from statsel.data.frames import Frame, as_series, library_of
from statsel.errors import StatselError
from statsel.progress import QUIET_SECONDS, watched

__all__ = ["Parts", "parts_of"]

T = TypeVar("T")

FAN_IN = 4  # the counts that one task merges


def parts_of(data: Any) -> Parts:
    """Return the table that a Dask collection, a dict of them or a pyarrow dataset holds."""
    if isinstance(data, Parts):
        return data
    if library_of(data) == "pyarrow":
        from statsel.data.datasets import DatasetParts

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
    """A frame, and columns from elsewhere that are joined to it partition by partition.

    Dask would align those by their index, and so mix up the rows if that starts again in each partition.
    """

    frame: Any
    beside: dict[str, Any] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [*map(str, self.frame.columns), *self.beside]

    def with_column(self, name: str, values: Any) -> Parts:
        if library_of(values) != "dask" or getattr(values, "ndim", None) != 1:
            return super().with_column(name, values)
        if _same_source(self.frame, values):
            return _DaskFrame(self.frame.assign(**{name: values}), self.beside)
        if self.frame.known_divisions and getattr(values, "known_divisions", False):
            with suppress(ValueError):
                values = values.repartition(divisions=self.frame.divisions, force=True)
        if values.npartitions != self.frame.npartitions:
            raise _out_of_line(name)
        return _DaskFrame(self.frame, self.beside | {name: values})

    def _partitions(self, columns: Sequence[str]) -> list[Any]:
        from dask import delayed

        own = self.frame[[key for key in self.frame.columns if str(key) in columns]]
        partitions = list(own.to_delayed(optimize_graph=not self.beside))  # optimizing may merge partitions
        for name, values in self.beside.items():
            pairs = zip(partitions, values.to_delayed(optimize_graph=False), strict=True)
            partitions = [delayed(_joined)(partition, name, part) for partition, part in pairs]
        return partitions


def _same_source(frame: Any, values: Any) -> bool:
    """Whether a Series was made from the same partitions as a frame, in which case both are read in one go."""
    with suppress(ImportError, AttributeError):
        from dask.dataframe.dask_expr._expr import are_co_aligned

        return bool(are_co_aligned(frame.expr, values.expr))
    return False


def _joined(partition: Any, name: str, values: Any) -> Any:
    if len(values) != len(partition) or not partition.index.equals(getattr(values, "index", partition.index)):
        raise _out_of_line(name)
    return partition.assign(**{name: getattr(values, "array", values)})


def _out_of_line(name: str) -> StatselError:
    return StatselError(
        f"{name.strip('<>')} does not have the data's rows in each partition, so they cannot be matched. Take both "
        "from one Dask frame, persist, sort or repartition that frame as a whole, and name the column in from_formula."
    )


@dataclass(frozen=True, eq=False)
class _DaskArrays(_Dask):
    """Arrays in the same chunks, and a part for each chunk of the columns that are of no NumPy type."""

    arrays: dict[str, Any]
    beside: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [*self.arrays, *self.beside]

    @property
    def float_rows(self) -> int | None:
        rows = next(iter(self.arrays.values())).shape[0]
        floats = not self.beside and all(array.dtype.kind == "f" for array in self.arrays.values())
        return rows if rows == rows and floats else None

    def with_column(self, name: str, values: Any) -> Parts:
        import dask.array

        first, lazy = next(iter(self.arrays.values())), library_of(values) == "dask"
        if lazy and hasattr(values, "to_frame"):
            if values.npartitions != first.npartitions:
                raise _out_of_line(name)
            return _DaskArrays(self.arrays, self.beside | {name: values.to_delayed(optimize_graph=False)})
        values = values if lazy else as_series(values, name.strip("<>"))
        if not isinstance(values.dtype, np.dtype) and values.shape == first.shape:
            ends = pairwise(accumulate(first.chunks[0], initial=0))
            return _DaskArrays(self.arrays, self.beside | {name: [values.array[low:high] for low, high in ends]})
        array = values if lazy else dask.array.from_array(values.to_numpy(), -1)
        if array.shape == first.shape and not np.isnan(first.shape[0]):
            array = array.rechunk(first.chunks)
        elif array.numblocks != first.numblocks or not np.isnan(array.shape[0] + first.shape[0]):
            raise StatselError(
                f"{name.strip('<>')} has the shape {array.shape}, and the data {first.shape}. "
                "Give one value for each row, in the same chunks if their sizes are unknown."
            )
        return _DaskArrays(self.arrays | {name: array}, self.beside)

    def _partitions(self, columns: Sequence[str]) -> list[Any]:
        import dask

        names = [name for name in columns if name in self.arrays]
        arrays = dask.optimize(*(self.arrays[name] for name in names))  # together, so that shared work is done once
        blocks = {name: array.to_delayed(optimize_graph=False) for name, array in zip(names, arrays, strict=True)}
        blocks |= {name: parts for name, parts in self.beside.items() if name in columns}
        return [dict(zip(blocks, block, strict=True)) for block in zip(*blocks.values(), strict=True)]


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
