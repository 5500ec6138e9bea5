"""How each type that JSON lacks is taken apart for a saved result, and put together again.

The names of the forms and the order of their parts belong to the file format.
"""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from statsel.errors import StatselError
from statsel.persistence.pickling import UnsavedFunction, function_name


class Form(NamedTuple):
    """The values of `kind`, which `split` turns into simpler parts and `join` builds from them."""

    kind: Any
    split: Callable[[Any], Sequence[Any]]
    join: Callable[..., Any]


def _values(labelled: Any) -> Any:
    return labelled.to_numpy() if isinstance(labelled.dtype, np.dtype) else labelled.array


def _split_frame(frame: pd.DataFrame) -> Sequence[Any]:
    return frame.index, frame.columns, [_values(column) for _, column in frame.items()]


def _join_frame(index: pd.Index, columns: pd.Index, arrays: list[Any]) -> pd.DataFrame:
    series = {i: pd.Series(values, dtype=values.dtype) for i, values in enumerate(arrays)}
    frame = pd.DataFrame(series) if series else pd.DataFrame(index=index)
    return frame.set_axis(index).set_axis(columns, axis=1)


def _join_objects(shape: list[int], items: list[Any]) -> Any:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _split_scalar(value: Any) -> Sequence[Any]:
    return value.dtype.str, int(value.view(np.int64)) if value.dtype.kind in "mM" else _item(value)


def _item(value: Any) -> Any:
    return float(value) if isinstance(value, np.longdouble) else value.item()


def _join_scalar(dtype: str, item: Any) -> Any:
    if np.dtype(dtype).kind not in "biufcmM":
        raise ValueError(f"{dtype} is no type of number")
    return np.array(item, dtype)[()]


def _split_zone(zone: Any) -> Sequence[Any]:
    """Return a time zone's name, wherever zoneinfo, pytz or dateutil keeps it, or its fixed offset in seconds."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    name = name or str(getattr(zone, "_filename", "")).rpartition("zoneinfo/")[2]
    offset = zone.utcoffset(None)
    if not name and offset is None:
        raise StatselError(f"The time zone {zone!r} has no name to save. Convert the dates to a named zone.")
    return [name or offset.total_seconds()]


def _join_zone(name: str | float) -> Any:
    if isinstance(name, str):
        return pd.DatetimeTZDtype(tz=ZoneInfo(name).key).tz  # ZoneInfo refuses a name that is a path
    return dt.timezone(dt.timedelta(seconds=name)) if name else dt.UTC


def _in_zone(moments: Any, zone: Any) -> Any:
    return moments if zone is None else moments.tz_localize("UTC").tz_convert(zone)


def _split_extension(values: Any) -> Sequence[Any]:
    dtype = values.dtype
    name = f"string[{dtype.storage}]" if str(dtype) == "string" else str(dtype)
    return name, values.astype(object).tolist()


def _text_form(kind: Any, join: Callable[[str], Any]) -> Form:
    return Form(kind, lambda value: [str(value)], join)


# The first form whose kind matches is used, so subclasses come before their parents.
FORMS: dict[str, Form] = {
    "numpy": Form(np.number | np.bool_ | np.datetime64, _split_scalar, _join_scalar),
    "float": _text_form(float, float),  # only NaN and the infinities get this far
    "complex": Form(complex, lambda z: [z.real, z.imag], complex),
    "tuple": Form(tuple, list, lambda *items: items),
    "dict": Form(Mapping, lambda mapping: [list(pair) for pair in mapping.items()], lambda *pairs: dict(pairs)),
    "set": Form(set, list, lambda *items: set(items)),
    "frozenset": Form(frozenset, list, lambda *items: frozenset(items)),
    "slice": Form(slice, lambda span: [span.start, span.stop, span.step], slice),
    "bytes": Form(bytes, lambda value: [value.hex()], bytes.fromhex),
    "decimal": _text_form(Decimal, Decimal),
    "fraction": Form(Fraction, Fraction.as_integer_ratio, lambda top, bottom: Fraction(top, int(bottom))),
    "uuid": _text_form(UUID, UUID),
    "na": Form(type(pd.NA), lambda _: [], lambda: pd.NA),
    "nat": Form(type(pd.NaT), lambda _: [], lambda: pd.NaT),
    "zone": Form(dt.tzinfo, _split_zone, _join_zone),
    "timestamp": Form(pd.Timestamp, lambda t: [t.to_datetime64(), t.tz], lambda t, tz: _in_zone(pd.Timestamp(t), tz)),
    "timedelta": Form(pd.Timedelta, lambda length: [length.to_timedelta64()], pd.Timedelta),
    "datetime": Form(dt.datetime, lambda t: [pd.Timestamp(t)], pd.Timestamp.to_pydatetime),
    "duration": Form(dt.timedelta, lambda t: [t.days, t.seconds, t.microseconds], dt.timedelta),
    "date": _text_form(dt.date, dt.date.fromisoformat),
    "time": _text_form(dt.time, dt.time.fromisoformat),
    "period": Form(pd.Period, lambda p: [p.ordinal, p.freqstr], lambda at, freq: pd.Period(ordinal=at, freq=freq)),
    "interval": Form(pd.Interval, lambda cell: [cell.left, cell.right, cell.closed], pd.Interval),
    "objects": Form(np.ndarray, lambda array: [list(array.shape), list(array.ravel())], _join_objects),
    "categorical": Form(pd.Categorical, lambda c: [c.codes, c.categories, bool(c.ordered)], pd.Categorical.from_codes),
    "zoned": Form(
        pd.arrays.DatetimeArray,
        lambda dates: [(dates.tz_convert(None) if dates.tz else dates).to_numpy(), dates.tz],
        lambda dates, zone: _in_zone(pd.array(dates), zone),
    ),
    "extension": Form(ExtensionArray, _split_extension, lambda dtype, items: pd.array(items, dtype=dtype)),
    "multi-index": Form(
        pd.MultiIndex,
        lambda index: [list(index.levels), list(index.codes), list(index.names)],
        lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    ),
    "index": Form(
        pd.Index,
        lambda index: [_values(index), index.name],
        lambda values, name: pd.Index(values, values.dtype, name=name, tupleize_cols=False),
    ),
    "series": Form(
        pd.Series,
        lambda series: [_values(series), series.index, series.name],
        lambda values, index, name: pd.Series(values, dtype=values.dtype, name=name).set_axis(index),
    ),
    "frame": Form(pd.DataFrame, _split_frame, _join_frame),
    "function": Form(Callable, lambda function: [function_name(function)], UnsavedFunction),
}  # fmt: skip
