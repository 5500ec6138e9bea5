"""The map between a column's own values and the floats that statsel computes with."""

from dataclasses import dataclass
from datetime import time
from typing import Any, Literal

import numpy as np
import pandas as pd

from statsel.arrays import Array, Floats
from statsel.data.frames import as_series, is_frame, library_of
from statsel.data.time_text import clear_date, clear_duration
from statsel.errors import StatselError
from statsel.report.numbers import format_value

SECONDS_PER_DAY = 86_400
_TIME_UNITS = (("day", 1.0), ("hour", 24.0), ("minute", 1440.0), ("second", float(SECONDS_PER_DAY)))


@dataclass(frozen=True)
class Scale:
    """Numbers count from `origin`; dates and durations count days, dates from day `origin` of the epoch.

    A number's origin is zero unless the column holds integers that a float cannot tell apart.
    """

    kind: Literal["number", "date", "duration"] = "number"
    origin: int = 0
    timezone: str | None = None

    @property
    def plain(self) -> bool:
        """Whether values and floats are the same thing."""
        return self.kind == "number" and self.origin == 0

    @property
    def density_unit(self) -> str:
        """The words to put after "density"."""
        return "" if self.kind == "number" else " per day"

    def to_number(self, values: Any, what: str = "x") -> Floats:
        """Return values of this column's kind as floats, in the same shape."""
        try:
            if library_of(values) in ("polars", "pyarrow") and not is_frame(values):
                values = as_series(values, what)
            masked = isinstance(values, np.ma.MaskedArray)
            if self.plain and not masked and (array := np.asarray(values)).dtype.kind in "fiub":
                return array.astype(float, copy=False)
            shape = np.shape(values)
            return self._convert(as_series(values if len(shape) == 1 else np.ravel(values), what)).reshape(shape)
        except (TypeError, ValueError, OverflowError) as error:
            raise StatselError(f"{what} must hold {self.kind}s, as the data do: {error}") from None

    def _convert(self, series: pd.Series) -> Floats:
        if series.isna().all():
            return np.full(len(series), np.nan)
        if self.kind == "number":
            return self._shifted(series)
        if series.dtype.kind in "fiub":
            raise TypeError(f"got plain numbers. Pass a pandas {'Timestamp' if self.kind == 'date' else 'Timedelta'}.")
        if series.dtype == object and pd.api.types.infer_dtype(series) in ("integer", "floating"):
            return self._convert(series.astype(float))
        if series.dtype.kind == "O" and pd.api.types.infer_dtype(series) in ("string", "mixed", "time", "period"):
            series = series.astype(object).map(self._readable, na_action="ignore")
        if self.kind == "duration":
            return _days(pd.to_timedelta(series).to_numpy(), 0)
        zoned = series.dtype == object and any(getattr(value, "tzinfo", None) for value in series.dropna()[:1])
        if series.dtype == object and not zoned and pd.api.types.infer_dtype(series) in ("date", "datetime"):
            series = pd.Series(series.where(series.notna(), None).to_numpy().astype("M8[us]"))  # reaches any year
        dates = pd.to_datetime(series, utc=zoned)
        if dates.dt.tz is None and self.timezone is not None:
            dates = dates.dt.tz_localize(
                self.timezone, ambiguous=np.ones(len(dates), bool), nonexistent="shift_forward"
            )
        if dates.dt.tz is not None:
            if self.timezone is None:
                raise TypeError(
                    "got a time zone, and the data have none. Write it in the data's own time, without a zone."
                )
            dates = dates.dt.tz_convert(None)
        return _days(dates.to_numpy(), self.origin)

    def _readable(self, value: Any) -> Any:
        if isinstance(value, str):
            return clear_date(value) if self.kind == "date" else clear_duration(value)
        if isinstance(value, pd.Period):
            return value.to_timestamp()
        return str(value) if isinstance(value, time) and self.kind == "duration" else value

    def _shifted(self, series: pd.Series) -> Floats:
        if series.dtype.kind in "mMc":
            raise TypeError(f"got values of type {series.dtype}.")
        present = series.notna().to_numpy()
        known = series[present].to_numpy()
        numbers = np.full(len(series), np.nan)
        if self.origin and known.dtype.kind in "iu":
            high, low = np.divmod(known.astype(np.uint64 if known.dtype.kind == "u" else np.int64), 2**32)
            numbers[present] = (high.astype(float) - (self.origin >> 32)) * 2**32 + (low - float(self.origin % 2**32))
        else:
            numbers[present] = (known - self.origin if self.origin else known).astype(float)
        return numbers

    def from_number(self, numbers: Any) -> Any:
        """Return floats as values of this column's kind: a scalar for a scalar, else an array or an Index."""
        numbers = np.asarray(numbers, float)
        if self.plain:
            return numbers[()]
        if self.kind == "number":
            whole = [self.origin + round(v) if np.isfinite(v) else v for v in numbers.ravel().tolist()]
            return np.array(whole, dtype=None if np.isfinite(numbers).all() else object).reshape(numbers.shape)[()]
        values = self._times(numbers.ravel())
        if numbers.ndim > 1:
            return np.asarray(values).reshape(numbers.shape)
        return values if numbers.ndim else values[0]

    def _times(self, days: Floats) -> pd.Index:
        farthest = np.abs(days[np.isfinite(days)]).max(initial=0) + abs(self.origin)
        unit, ticks = ("ns", 10**9) if farthest < 10**5 else ("us", 10**6)  # nanoseconds span 292 years
        ticks *= SECONDS_PER_DAY
        known = np.maximum(np.abs(days + self.origin), np.abs(days)) < 2**62.9 / ticks
        elapsed = np.where(known, days, 0) * ticks
        grain = 10 ** np.ceil(np.log10(np.maximum(4 * np.spacing(np.abs(elapsed)), 1)))  # finer digits are noise
        counts = np.rint(elapsed / grain).astype(np.int64) * grain.astype(np.int64) + self.origin * ticks
        counts[~known] = np.iinfo(np.int64).min  # NaT
        if self.kind == "duration":
            return pd.TimedeltaIndex(counts.view(f"m8[{unit}]"))
        dates = pd.DatetimeIndex(counts.view(f"M8[{unit}]"))
        return dates if self.timezone is None else dates.tz_localize("UTC").tz_convert(self.timezone)

    def length(self, value: Any, what: str) -> Any:
        """Return a distance, such as a bandwidth or a period, as a number. For times, a number counts days."""
        if (
            self.kind == "number"
            or isinstance(value, int | float | np.floating)
            or np.asarray(value).dtype.kind in "iu"
        ):
            return value
        return float(Scale("duration").to_number(value, what))

    def describe(self, number: float, spread: float | None = None) -> str:
        """Return one value as text, with the digits that tell it from others `spread` away."""
        if self.kind == "duration":
            return self.describe_length(number)
        value = self.from_number(number)
        if self.kind == "date":
            if value is pd.NaT:
                return ""
            return str(value.date() if spread and spread > 30 else value.round("s" if (spread or 1) > 1e-3 else "us"))
        if self.origin or not np.isfinite(number):
            return str(value)
        extra = int(np.clip(np.log10(abs(number) / spread + 1), 0, 12)) if spread else 2
        return _trimmed(number, 4 + extra)

    def describe_length(self, number: float) -> str:
        """Return a distance as text."""
        if self.kind == "number":
            return _trimmed(number, 4)
        name, per_day = next((unit for unit in _TIME_UNITS if abs(number) * unit[1] > 0.999), _TIME_UNITS[-1])
        amount = _trimmed(number * per_day, 4)
        return f"{amount} {name}{'' if amount == '1' else 's'}"


def _days(times: Array, origin: int) -> Floats:
    ticks = int(np.timedelta64(1, "D").astype(f"m8[{np.datetime_data(times.dtype)[0]}]").astype(np.int64))
    whole, rest = np.divmod(times.view(np.int64), ticks)
    return np.where(np.isnat(times), np.nan, (whole - origin) + rest / ticks)


def _trimmed(number: float, digits: int) -> str:
    text = format_value(float(number), digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text
