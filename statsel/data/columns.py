"""Columns of any type, turned into numbers or into labels."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timezone
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from statsel import limits
from statsel.arrays import Array, Floats, Ints
from statsel.data.frames import EXACT_INTEGERS, Frame, as_series, is_frame, library_of
from statsel.data.scale import Scale
from statsel.data.snapshot import snapshot
from statsel.errors import StatselError

_NUMBERS = {"integer", "floating", "mixed-integer-float", "integer-na", "decimal", "boolean", "empty"}
_DATES = {"datetime64", "datetime", "date"}
_DURATIONS = {"timedelta64", "timedelta"}


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers of any NumPy type, as a `snapshot` of the caller's. Missing values are NaN."""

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
        return Column(name, snapshot(values), Scale())
    series = quantities(values, name)
    scale = scale_of(series, name)
    bare = scale.plain and isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub"
    return Column(name, snapshot(series.to_numpy() if bare else scale.to_number(series, repr(name)), series), scale)


def weight_values(values: Any, name: str) -> Array | None:
    """Return weights as plain numbers, if there are any."""
    if values is None:
        return None
    column = numeric_column(values, name)
    if not column.scale.plain:
        raise StatselError(f"{name} must be plain numbers. Convert them, for instance to days.")
    return column.values


def quantities(values: Any, name: str) -> pd.Series:
    """Return a column with categories as their values, periods as their starts, and times of day as durations."""
    series = as_series(values, name)
    if isinstance(series.dtype, pd.CategoricalDtype):
        exact = series.cat.categories.dtype.kind not in "iub" or not series.hasnans
        series = series.astype(series.cat.categories.dtype if exact else object)
    if isinstance(series.dtype, pd.SparseDtype):
        return series.sparse.to_dense()
    if isinstance(series.dtype, pd.PeriodDtype):
        return series.dt.to_timestamp()
    if _kind(series) == "time":
        return pd.to_timedelta(series.map(str, na_action="ignore"))
    return series


def scale_of(series: pd.Series, name: str) -> Scale:
    """Return the scale that suits a column. It depends only on the least and the greatest value."""
    kind = _kind(series)
    if kind in _DURATIONS:
        return Scale("duration")
    if kind in _DATES:
        return _date_scale(series, name)
    if kind not in _NUMBERS:
        _refuse_text(series, name)
    wide = kind in ("integer", "decimal") and getattr(series.dtype, "itemsize", 8) >= 8
    if wide and len(known := series.dropna() if series.hasnans else series):
        with suppress(OverflowError):  # an infinite Decimal, which the fit refuses
            low, high = int(known.min()), int(known.max())
            if max(-low, high) > EXACT_INTEGERS and min(abs(low), abs(high)) > high - low:
                return Scale("number", low)
    return Scale()


def _date_scale(series: pd.Series, name: str) -> Scale:
    try:
        start = pd.Timestamp((series.dropna().map(pd.Timestamp) if series.dtype == object else series).min())
    except (TypeError, ValueError):
        raise StatselError(
            f"{name!r} mixes dates with and without a time zone. Give the latter their zone with tz_localize."
        ) from None
    if start is pd.NaT:
        return Scale("date")
    day = int(start.to_datetime64().astype("M8[D]").astype(np.int64))
    return Scale("date", day, _zone_name(start))


def _zone_name(moment: pd.Timestamp) -> str | None:
    """Return a name that finds the zone again: its own, or else its offset."""
    import pyarrow

    if moment.tz is None:
        return None
    for zone in (moment.tz, timezone(moment.utcoffset())):
        with suppress(ValueError, TypeError, KeyError):
            name = str(pyarrow.timestamp("s", zone).tz)
            if moment.tz_convert(name).utcoffset() == moment.utcoffset():
                return name
    return "UTC"


def _kind(series: pd.Series) -> str:
    known = {
        "f": "floating",
        "i": "integer",
        "u": "integer",
        "b": "boolean",
        "M": "datetime",
        "m": "timedelta",
    }
    if isinstance(series.dtype, pd.StringDtype) and series.notna().any():
        return "string"
    return known.get(series.dtype.kind) or str(pd.api.types.infer_dtype(series.dropna().astype(object)))


def _refuse_text(series: pd.Series, name: str) -> None:
    known = series.dropna().astype(object)
    strays = known[[not isinstance(value, Real | Decimal | np.bool_) for value in known]]
    if len(strays):
        worst = strays[pd.to_numeric(strays.astype(str), errors="coerce").isna()]
        row, value = next(iter((worst if len(worst) else strays).items()))
        what = "text" if isinstance(value, str) else f"{type(value).__name__} values"
        raise StatselError(
            f"{name!r} holds {what}, such as {value!r:.60} in row {row}, where numbers are needed. "
            "Convert it with pandas.to_numeric, or pandas.to_datetime and a format=. Mark as NaN only what is missing: "
            "leaving out a bound such as <0.5 would bias the result."
        )


def holds_labels(series: pd.Series) -> bool:
    """Whether a column is made of categories rather than of quantities."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return True
    kind = _kind(series)
    return kind == "boolean" or kind not in _NUMBERS | _DATES | _DURATIONS


def sort_of(series: pd.Series) -> str | None:
    """Return "numbers", "dates", "durations" or "texts", or None for a column of no one sort."""
    kind = _kind(series.cat.categories if isinstance(series.dtype, pd.CategoricalDtype) else series)
    sorts = {"numbers": _NUMBERS - {"empty"}, "dates": _DATES | {"period"}, "durations": _DURATIONS | {"time"}}
    return next((sort for sort, kinds in (sorts | {"texts": {"string"}}).items() if kind in kinds), None)


def label_column(values: Any, name: str) -> Labels:
    """Return any column as categories, sorted, or in their own order if they have one."""
    try:
        codes, levels = pd.factorize(as_series(values, name), sort=True)
    except (TypeError, NotImplementedError):
        raise StatselError(f"{name!r} holds values that cannot serve as labels. Convert it to text.") from None
    return Labels(name, codes, levels.tolist())


def group_labels_of(columns: dict[str, pd.Series]) -> Labels:
    """Return the groups that named columns define. With several columns, the levels are tuples."""
    factors = [label_column(values, name) for name, values in columns.items()]
    if len(factors) == 1:
        return factors[0]
    present = np.logical_and.reduce([factor.codes >= 0 for factor in factors])
    found = np.zeros(present.sum(), np.intp)
    levels: list[Any] = [()]
    for factor in factors:
        width = len(factor.levels)
        found, pairs = pd.factorize(found * width + factor.codes[present], sort=True)
        levels = [(*levels[pair // width], factor.levels[pair % width]) for pair in pairs.tolist()]
    joined = np.full(len(present), -1, np.intp)
    joined[present] = found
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
        if len({len(row) if pd.api.types.is_list_like(row) else None for row in data}) > 1:
            raise StatselError("The rows of data differ in length. Give every row one value for each variable.")
        data = pd.DataFrame(list(data)).to_numpy()
    if isinstance(data, np.ndarray) and data.ndim == 2 and data.shape[1]:
        table = np.asarray(data) if isinstance(data, np.matrix) else data
        return [numeric_column(table[:, j], name) for j, name in enumerate(default_names(data.shape[1]))]
    return [numeric_column(data, series_name(data))]


def default_names(count: int) -> list[str]:
    """Return the names of an array's columns."""
    limits.enforce(count, limits.HYPOTHESES, "columns", "Analyse them in batches, and divide alpha among those.")
    return ["x"] if count == 1 else [f"x{j + 1}" for j in range(count)]


def series_name(series: Any) -> str:
    """Return the name of a single column."""
    dask_array = library_of(series) == "dask" and not hasattr(series, "to_frame")  # whose name is a task's key
    name = None if dask_array else getattr(series, "name", None)
    return "x" if name is None or name == "" else str(name)
