"""One way to read the columns of pandas, polars and pyarrow frames, and of dicts."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statsel.errors import StatselError, suggestion


def _library(data: Any) -> str:
    return str(type(data).__module__).partition(".")[0]


def is_frame(data: Any) -> bool:
    """Whether `data` is a table of named columns."""
    foreign = _library(data) in ("polars", "pyarrow") and type(data).__name__ in (
        "DataFrame",
        "LazyFrame",
        "Table",
    )
    return foreign or isinstance(data, pd.DataFrame | Mapping)


def as_series(values: Any, name: str) -> pd.Series:
    """Return one column, from any library, as a pandas Series."""
    if isinstance(values, pd.Series):
        return values
    if _library(values) in ("polars", "pyarrow") and not is_frame(values):
        import narwhals
        import pyarrow

        native = pyarrow.chunked_array([values]) if isinstance(values, pyarrow.Array) else values
        values = narwhals.from_native(native, series_only=True).to_arrow()
        if pyarrow.types.is_integer(values.type) and values.null_count:  # floats would lose large integers
            return pd.Series(pd.arrays.ArrowExtensionArray(values))
        return values.to_pandas(date_as_object=False)
    if isinstance(values, Iterator):
        values = list(values)
    if not pd.api.types.is_list_like(values, allow_sets=False) or getattr(values, "ndim", 1) != 1 or is_frame(values):
        shape = f" of shape {values.shape}" if hasattr(values, "shape") else ""
        raise StatselError(
            f"{name!r} must be one column of values, but is a {type(values).__name__}{shape}. "
            "Pass an array, a list or a Series."
        )
    if isinstance(values, np.ndarray) and not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    if isinstance(values, list | tuple) and any(value is None for value in values):
        return pd.Series(values, dtype=object)
    return pd.Series(values, copy=False)


class Frame:
    """A table whose columns are converted only when they are asked for."""

    def __init__(self, data: Any) -> None:
        if not is_frame(data):
            raise StatselError(
                f"data is a {type(data).__name__}, which has no named columns. "
                "Pass a pandas, polars or pyarrow frame, or a dict of columns."
            )
        self.native = data.collect() if type(data).__name__ == "LazyFrame" else data
        keys = list(
            self.native
            if isinstance(data, Mapping)
            else getattr(self.native, "column_names", None) or self.native.columns
        )
        self.names = [str(key) for key in keys]
        self._keys = dict(zip(self.names, keys, strict=True))
        self._repeated = {name for name, count in Counter(self.names).items() if count > 1}

    @cached_property
    def rows(self) -> int:
        """The number of rows."""
        if isinstance(self.native, Mapping):
            return max(
                (len(column) for column in self.native.values() if pd.api.types.is_list_like(column)),
                default=1,
            )
        return len(self.native)

    @property
    def index(self) -> pd.Index:
        """The row labels."""
        return self.native.index if isinstance(self.native, pd.DataFrame) else pd.RangeIndex(self.rows)

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    def __getitem__(self, name: str) -> pd.Series:
        if name not in self._keys:
            listed = ", ".join(map(repr, self.names[:12])) + ", ..." * (len(self.names) > 12)
            raise StatselError(f"There is no column {name!r}.{suggestion(name, self.names)} The columns are {listed}.")
        if name in self._repeated:
            raise StatselError(f"Several columns are named {name!r}. Rename all but one.")
        column = self.native[self._keys[name]]
        series = (
            as_series(column if np.ndim(column) else [column] * self.rows, name)
            if isinstance(self.native, Mapping)
            else as_series(column, name)
        )
        if len(series) != self.rows:
            raise StatselError(f"{name!r} has {len(series)} rows and another column {self.rows}. Make them equal.")
        return series

    def per_row(self, option: str, value: Any) -> pd.Series:
        """Return an option that holds one value per row, given as a column's name or as the values."""
        if isinstance(value, str):
            return self[value]
        return per_row(option, value, self.rows, self.native.index if isinstance(self.native, pd.DataFrame) else None)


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
            return value.reindex(index)
        if shuffled:
            raise StatselError(
                f"{option} has the data's row labels in another order. Pass {option}.to_numpy() to match by position, "
                "or reindex it to match by label."
            )
    return series
