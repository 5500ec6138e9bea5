"""One way to read the columns of pandas, polars and pyarrow frames, and of dicts."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Sized
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from statsel.arrays import Array
from statsel.errors import StatselError, suggestion

EXACT_INTEGERS = 2**53
_FOREIGN_FRAMES = ("DataFrame", "LazyFrame", "Table", "RecordBatch")


class InParts:
    """The mark of statsel's own tables that are read a part at a time."""


def library_of(data: Any) -> str:
    """Return the package that made `data`, without importing any."""
    return str(type(data).__module__).partition(".")[0]


def is_streamed(data: Any) -> bool:
    """Whether `data` may be larger than memory: a Dask collection, a dict with one, or a pyarrow dataset."""
    if isinstance(data, Mapping):
        return any(library_of(column) == "dask" for column in data.values())
    dataset = library_of(data) == "pyarrow" and hasattr(data, "get_fragments")
    return dataset or library_of(data) == "dask" or isinstance(data, InParts)


def _refuse_streamed(data: Any, name: str) -> None:
    if is_streamed(data):
        raise StatselError(
            f"{name} is a Dask collection or a dataset, and this call would have to load all of it. "
            "If it fits in memory, pass its .compute() or .to_table()."
        )


def is_frame(data: Any) -> bool:
    """Whether `data` is a table of named columns."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    foreign = library_of(data) in ("polars", "pyarrow") and type(data).__name__ in _FOREIGN_FRAMES
    return foreign or isinstance(data, pd.DataFrame | Mapping)


def as_series(values: Any, name: str) -> pd.Series:
    """Return one column, from any library, as a pandas Series."""
    if isinstance(values, pd.Series):
        if not isinstance(values.dtype, pd.ArrowDtype):
            return values
        return _from_arrow(values.array.__arrow_array__()).set_axis(values.index).rename(values.name)
    _refuse_streamed(values, name)
    if library_of(values) == "polars" and hasattr(values, "dtype"):
        return _from_polars(values)
    if library_of(values) == "pyarrow" and hasattr(values, "null_count"):
        return _from_arrow(values)
    if isinstance(values, Iterator):
        values = list(values)
    if not pd.api.types.is_list_like(values, allow_sets=False) or getattr(values, "ndim", 1) != 1 or is_frame(values):
        shape = f" of shape {values.shape}" if hasattr(values, "shape") else ""
        raise StatselError(
            f"{name!r} must be one column of values, but is a {type(values).__name__}{shape}. "
            "Pass an array, a list or a Series."
        )
    if isinstance(values, np.ndarray):
        return _from_numpy(values)
    try:
        series = as_series(pd.Series(values, copy=False), name)
    except OverflowError:
        raise StatselError(f"{name!r} holds an integer too large for a float. Rescale it.") from None
    if isinstance(values, list | tuple) and series.dtype.kind == "f" and series.abs().max() >= EXACT_INTEGERS:
        return pd.Series(values, dtype=object)  # a missing value made floats of them
    return series


def _from_numpy(values: Array) -> pd.Series:
    if not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    if values.dtype == np.float16:  # which pandas cannot group by
        values = values.astype(np.float32)
    if values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] in ("Y", "M"):
        values = values.astype(f"{values.dtype.kind}8[s]")
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "iu":
        return pd.Series(pd.arrays.IntegerArray(np.asarray(values), np.ma.getmaskarray(values)))
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind not in "fmM":
        values = np.where(np.ma.getmaskarray(values), np.array(None), np.asarray(values))
    return pd.Series(values, copy=False)


def _from_polars(values: Any) -> pd.Series:
    if str(values.dtype) in ("Object", "Int128", "UInt128"):  # which Arrow lacks
        return pd.Series(values.to_list(), dtype=object)
    series = _from_arrow(values.to_arrow())
    if str(values.dtype).startswith("Categorical"):  # unlike an Enum's, its order is an accident
        return series.cat.reorder_categories(series.cat.categories.sort_values())
    return series


def _from_arrow(values: Any) -> pd.Series:
    import pyarrow

    if pyarrow.types.is_integer(values.type) and values.null_count:  # floats would lose large integers
        return pd.Series(pd.arrays.IntegerArray(np.asarray(values.fill_null(0)), np.asarray(values.is_null())))
    if pyarrow.types.is_integer(values.type) or pyarrow.types.is_floating(values.type):
        return _from_numpy(np.asarray(values))
    if pyarrow.types.is_dictionary(kind := values.type) and pyarrow.types.is_unsigned_integer(kind.index_type):
        values = values.cast(pyarrow.dictionary(pyarrow.int64(), kind.value_type, kind.ordered))  # polars' own indices
    if pyarrow.types.is_time64(values.type):  # Python's times have no nanoseconds
        values = values.cast(pyarrow.time64("us"), safe=False)
    return values.to_pandas(date_as_object=False).rename(None)


def refuse_absent(name: str, names: Sequence[str]) -> None:
    """Refuse a column's name that is not among `names`, and suggest the nearest."""
    if name not in names:
        listed = ", ".join(f"{known!r:.60}" for known in names[:12]) + (", ..." if len(names) > 12 else "")
        raise StatselError(f"There is no column {name!r}.{suggestion(name, names)} The columns are {listed or 'none'}.")


def _keys_of(data: Any) -> list[Any]:
    if isinstance(data, Mapping):
        return list(data)
    if isinstance(data, np.ndarray):
        return list(data.dtype.names or ())
    if library_of(data) == "polars":
        return list(data.collect_schema())
    return list(data.column_names if library_of(data) == "pyarrow" else data.columns)


def stored_index(schema: Any) -> list[str]:
    """Return the columns in which pandas stored a frame's index, given their Arrow schema."""
    try:
        described = (schema.pandas_metadata or {}).get("index_columns", [])
    except ValueError:
        raise StatselError("The data's description of their index is damaged. Save them again.") from None
    return [name for name in described if isinstance(name, str) and name in schema.names]


@cache
def register_pandas_types() -> None:
    """Make pandas tell Arrow of its periods and intervals. Until then, Arrow reads a stored period as an integer."""
    import pyarrow

    pyarrow.array(pd.array([], dtype="period[D]"))


def with_pandas_types(schema: Any) -> Any:
    """Return an Arrow schema as it would have been read after `register_pandas_types`."""
    import pyarrow

    if not any(b"ARROW:extension:name" in (field.metadata or ()) for field in schema):
        return schema
    register_pandas_types()
    return pyarrow.ipc.read_schema(schema.serialize())


def _as_it_stands(data: Any) -> Any:
    """Return a frame whose rows keep their places when the caller sorts or drops their own. No column is copied."""
    if isinstance(data, pd.DataFrame):
        return data.copy(deep=False)
    if library_of(data) == "polars":
        return data.collect() if type(data).__name__ == "LazyFrame" else data.clone()
    if library_of(data) == "pyarrow":
        return data if (schema := with_pandas_types(data.schema)) == data.schema else data.cast(schema)
    return dict(data) if isinstance(data, dict) else data


class Frame:
    """A table whose columns are converted only when they are asked for."""

    def __init__(self, data: Any) -> None:
        _refuse_streamed(data, "data")
        if not is_frame(data):
            raise StatselError(
                f"data is a {type(data).__name__}, which has no named columns. "
                "Pass a pandas, polars or pyarrow frame, or a dict of columns."
            )
        self.native = _as_it_stands(data)
        keys = _keys_of(self.native)
        self.names = [str(key) for key in keys]
        self._keys = dict(zip(self.names, keys, strict=True))
        self._repeated = {name for name, count in Counter(self.names).items() if count > 1}
        if library_of(data) == "pyarrow" and (index := stored_index(data.schema)):  # a formula may still name these
            self.names = [name for name in self.names if name not in index]

    @cached_property
    def rows(self) -> int:
        """The number of rows."""
        if isinstance(self.native, Mapping):
            return max((len(column) for column in self.native.values() if _is_column(column)), default=1)
        return len(self.native)

    @property
    def index(self) -> pd.Index:
        """The row labels."""
        return self.native.index if isinstance(self.native, pd.DataFrame) else pd.RangeIndex(self.rows)

    @cached_property
    def _labels(self) -> pd.Index | None:
        """The labels that a Series is aligned with: a pandas frame's, or those of a dict's first Series."""
        holders = self.native.values() if isinstance(self.native, Mapping) else [self.native]
        labelled = (each for each in holders if isinstance(each, pd.Series | pd.DataFrame))
        return next((each.index for each in labelled if len(each) == self.rows), None)

    def __contains__(self, name: object) -> bool:
        return name in self._keys

    def __getitem__(self, name: str) -> pd.Series:
        if name not in self._keys:
            refuse_absent(name, self.names)
        if name in self._repeated:
            raise StatselError(f"Several columns are named {name!r}. Rename all but one.")
        column = self.native[self._keys[name]]
        if isinstance(self.native, Mapping):
            return per_row(name, column if _is_column(column) else [column] * self.rows, self.rows, self._labels)
        return as_series(column, name)

    def per_row(self, option: str, value: Any) -> pd.Series:
        """Return an option that holds one value per row, given as a column's name or as the values."""
        if isinstance(value, str):
            return self[value]
        return per_row(option, value, self.rows, self._labels)


def _is_column(value: Any) -> bool:
    return isinstance(value, Sized) and bool(pd.api.types.is_list_like(value))


def per_row(option: str, value: Any, rows: int, index: pd.Index | None = None) -> pd.Series:
    """Return an option's values, one for each of `rows`. A Series is aligned with `index` if it has its labels."""
    if isinstance(value, str):
        raise StatselError(
            f"{option}={value!r} names a column, but there is no frame. Pass the values, or use from_formula."
        )
    series = as_series(value, option)
    if len(series) != rows:
        raise StatselError(f"{option} has {len(series):,} values for {rows:,} rows. Give one value for each row.")
    if index is not None and isinstance(value, pd.Series) and not value.index.equals(index):
        shuffled = index.is_unique and value.index.is_unique and value.index.isin(index).all()
        if shuffled and not isinstance(value.index, pd.RangeIndex):
            return series.reindex(index)
        if shuffled:
            raise StatselError(
                f"{option} has the data's row labels in another order. Pass {option}.to_numpy() to match by position, "
                "or reindex it to match by label."
            )
    return series
