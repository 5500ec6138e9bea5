"""Columns of any type, turned into numbers or into labels."""

from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from statsel.arrays import Array, Floats, Ints
from statsel.data.frames import Frame, as_series, is_frame
from statsel.data.scale import Scale
from statsel.errors import StatselError

EXACT_INTEGERS = 2**53
_NUMBERS = {"integer", "floating", "mixed-integer-float", "integer-na", "decimal", "boolean", "empty"}
_DATES = {"datetime64", "datetime", "date"}
_DURATIONS = {"timedelta64", "timedelta"}


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers of any NumPy type, not copied where that can be avoided. Missing values are NaN."""

    name: str
    values: Array
    scale: Scale

    @property
    def floats(self) -> Floats:
        """The values as 64-bit floats."""
        return self.values.astype(float, copy=False)


@dataclass(frozen=True, eq=False)
class Labels:
    """Categories. Each code is a position in `levels`, or -1 for a missing value."""

    name: str
    codes: Ints
    levels: list[Any]


def numeric_column(values: Any, name: str) -> Column:
    """Return numbers, dates or durations as a column, and refuse anything else."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind == "f":
        return Column(name, values, Scale())
    series = as_series(values, name)
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype(object)
    scale = scale_of(series, name)
    if scale.plain and isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub":
        return Column(name, series.to_numpy(), scale)
    return Column(name, scale.to_number(series, repr(name)), scale)


def scale_of(series: pd.Series, name: str) -> Scale:
    """Return the scale that suits a column."""
    kind = _kind(series)
    if kind in _DURATIONS:
        return Scale("duration")
    if kind in _DATES:
        first = series.dropna()[:1]
        if first.empty:
            return Scale("date")
        start = pd.Timestamp(first.iloc[0])
        day = int(np.datetime64(start.date(), "D").astype(np.int64))
        return Scale("date", day, None if start.tz is None else str(start.tz))
    if kind not in _NUMBERS:
        _refuse_text(series, name)
    if kind == "integer" and series.notna().any():
        low, high = int(series.min()), int(series.max())
        if max(-low, high) > EXACT_INTEGERS and min(abs(low), abs(high)) > high - low:
            return Scale("number", low)
    return Scale()


def _kind(series: pd.Series) -> str:
    known = {
        "f": "floating",
        "i": "integer",
        "u": "integer",
        "b": "boolean",
        "M": "datetime",
        "m": "timedelta",
    }
    return known.get(series.dtype.kind) or str(pd.api.types.infer_dtype(series.dropna().astype(object)))


def _refuse_text(series: pd.Series, name: str) -> None:
    strays = series[series.notna() & ~series.map(lambda value: isinstance(value, Real | Decimal)).astype(bool)]
    if len(strays):
        worst = strays[pd.to_numeric(strays.astype(str), errors="coerce").isna()]
        row, value = next(iter((worst if len(worst) else strays).items()))
        what = "text" if isinstance(value, str) else f"{type(value).__name__} values"
        raise StatselError(
            f"{name!r} holds {what}, such as {value!r:.60} in row {row}, where numbers are needed. "
            "Convert it with pandas.to_numeric or pandas.to_datetime, after marking missing values as NaN."
        )


def holds_labels(series: pd.Series) -> bool:
    """Whether a column is made of categories rather than of quantities."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return True
    kind = _kind(series)
    return kind == "boolean" or kind not in _NUMBERS | _DATES | _DURATIONS


def label_column(values: Any, name: str) -> Labels:
    """Return any column as categories, sorted, or in their own order if they have one."""
    try:
        codes, levels = pd.factorize(as_series(values, name), sort=True)
    except TypeError:
        raise StatselError(f"{name!r} holds values that cannot serve as labels. Convert it to text.") from None
    return Labels(name, codes, levels.tolist())


def group_labels_of(columns: dict[str, pd.Series]) -> Labels:
    """Return the groups that named columns define. With several columns, the levels are tuples."""
    factors = [label_column(values, name) for name, values in columns.items()]
    if len(factors) == 1:
        return factors[0]
    codes = np.column_stack([factor.codes for factor in factors])
    present = (codes >= 0).all(axis=1)
    found, combinations = pd.MultiIndex.from_arrays(codes[present].T).factorize(sort=True)
    joined = np.full(len(codes), -1, np.intp)
    joined[present] = found
    levels = [tuple(f.levels[code] for f, code in zip(factors, row, strict=True)) for row in combinations]
    return Labels(", ".join(factor.name for factor in factors), joined, levels)


def rows_by_label(labels: Labels) -> list[Ints]:
    """Return the rows of each level, in their order."""
    order = np.argsort(labels.codes.astype(np.min_scalar_type(-len(labels.levels) - 1)), kind="stable")
    ends = np.cumsum(np.bincount(labels.codes + 1, minlength=len(labels.levels) + 1))
    return np.split(order, ends[:-1])[1:]


def numeric_columns(data: Any) -> list[Column]:
    """Return the columns of an array, a list, a Series or a frame."""
    if is_frame(data):
        frame = Frame(data)
        if not frame.names:
            raise StatselError("data has no columns. Pass at least one.")
        return [numeric_column(frame[name], name) for name in frame.names]
    if isinstance(data, list | tuple) and data and isinstance(data[0], list | tuple | np.ndarray):
        if len({np.size(row) for row in data}) > 1:
            raise StatselError("The rows of data differ in length. Give every row one value for each variable.")
        data = pd.DataFrame(list(data)).to_numpy()
    if isinstance(data, np.ndarray) and data.ndim == 2 and data.shape[1]:
        table = np.asarray(data) if isinstance(data, np.matrix) else data
        names = ["x"] if data.shape[1] == 1 else [f"x{j + 1}" for j in range(data.shape[1])]
        return [numeric_column(table[:, j], name) for j, name in enumerate(names)]
    name = getattr(data, "name", None)
    return [numeric_column(data, "x" if name is None or name == "" else str(name))]
