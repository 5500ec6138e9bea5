"""Dates and durations as people write them, read from Arrow columns of text in which a missing value is null."""

import warnings
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from statsel.cli.readers.spellings import Misread, first_true, matches, refuse_first
from statsel.data.time_text import NAMED_OFFSET, ZONE_ABBREVIATION
from statsel.errors import StatselError

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})\b"
_YEAR_SHORT = rf"(?i)^\d\d?[-/. ](\d\d?|{_MONTH})[-/. ]\d\d( |$)"
_MONTH_NAMED = rf"^([a-z]+,? )?(\d\d?[-. ]*{_MONTH}|{_MONTH}([- ]\d\d?(st|nd|rd|th)?)?)[-, ]+\d{{4}}\b"
_ZONED = r"(?i):\d\d(\.\d+)?( ?[ap]m)? ?(z|utc|gmt|[-+]\d\d?(:?\d\d)?)$"
_CLOCK = r"(?i)^\d+:\d\d(:\d\d)?( ?[ap]m)?$"

DATE = rf"(?i){_YEAR_FIRST}|{_YEAR_LAST}|{_YEAR_SHORT}|{_MONTH_NAMED}|^\d{{4}}-\d\d$"
DURATION = r"^(-?\d+ days?,? \+?)?\d+:[0-5]\d:[0-5]\d(\.\d+)?$|^-?\d+ days?$"
TIME_LIKE = f"{DATE}|{DURATION}|{_CLOCK}"

_NOT_A_DATE = "which is not a date like the others. Correct it, pass it to --na, or pass --date-format."


def read_durations(cells: Any) -> pd.Series:
    """Return cells such as 1:23:45 or 2 days 01:00:00 as durations."""
    problem = "which is not a duration like 1:23:45. Correct it, or pass it to --na."
    refuse_first(pc.invert(matches(cells, DURATION)), problem)
    return _complete(cells, pd.to_timedelta(cells.to_pandas().astype(object), errors="coerce"), problem)


def read_formatted(cells: Any, sample: Any, date_format: str) -> pd.Series | None:
    """Return cells as dates in the user's format, or None if most of their `sample` is in another."""
    if _parsed(sample, date_format, utc=(utc := "%z" in date_format)).notna().mean() < 0.5:
        return None
    problem = f"which is not a date like {date_format}. Correct it, or pass it to --na."
    dates = _complete(cells, _parsed(cells, date_format, utc=utc), problem)
    return dates if set(date_format) & set("YymdbBjcxGz") else dates - dates.dt.normalize()  # a time of day


def read_dates(cells: Any) -> pd.Series:
    """Return cells as dates, if the column itself shows their order. Dates with offsets come back in UTC."""
    with suppress(pa.ArrowInvalid):
        cells[:1].cast(pa.timestamp("us"))
        return cells.cast(pa.timestamp("us")).to_pandas()
    refuse_first(matches(cells, _CLOCK), "which may be hours or minutes. Pass --date-format %H:%M or %M:%S.")
    refuse_first(pc.invert(matches(cells, DATE)), _NOT_A_DATE)
    refuse_first(matches(cells, _YEAR_SHORT), "whose year is unclear. Pass --date-format, such as %d/%m/%y.")
    cells = pc.replace_substring_regex(cells, NAMED_OFFSET, r" \1")
    refuse_first(matches(cells, ZONE_ABBREVIATION), "whose zone could be several. Write its offset, as in +02:00.")
    zoned = matches(cells, _ZONED)
    if utc := bool(pc.any(zoned).as_py()):
        refuse_first(pc.invert(zoned), "which lacks the time zone that other rows have. Give every row one, or none.")
    ordered = pc.replace_substring_regex(cells, _YEAR_LAST, r"\3-\2-\1" if _day_first(cells) else r"\3-\1-\2")
    ordered = pc.replace_substring_regex(ordered, _YEAR_FIRST, r"\1-\2-\3")
    refuse_first(matches(ordered, r"^\d{4}-(1[3-9]|[2-9]\d)"), _NOT_A_DATE)
    dates = _parsed(ordered, "ISO8601", utc=utc)
    if dates.isna().sum() > cells.null_count:
        dates = _parsed(ordered, "mixed", utc=utc)
    return _complete(cells, dates, _NOT_A_DATE)


def _day_first(cells: Any) -> bool:
    cells = pc.if_else(matches(cells, _YEAR_LAST), cells, None)
    first, second = (pc.replace_substring_regex(cells, f"(?s){_YEAR_LAST}.*", j).cast("int8") for j in (r"\1", r"\2"))
    day_first, month_first = first_true(pc.greater(first, 12)), first_true(pc.greater(second, 12))
    if day_first is not None and month_first is not None:
        raise Misread(max(day_first, month_first), "whose day and month are in another order than above. Correct it.")
    if day_first is None and month_first is None:
        unclear = pc.and_(pc.not_equal(first, second), matches(cells, "^[0-9]+[-/]"))  # with dots, days come first
        refuse_first(unclear, "whose day and month could be swapped. Pass --date-format %d/%m/%Y or %m/%d/%Y.")
    return month_first is None


def _parsed(cells: Any, date_format: str, *, utc: bool = False) -> pd.Series:
    try:
        with warnings.catch_warnings(action="ignore"):
            return pd.to_datetime(cells.to_pandas().astype(object), format=date_format, utc=utc, errors="coerce")
    except (ValueError, OverflowError) as error:
        raise StatselError(f"Cannot read dates as {date_format}: {error}. Check --date-format.") from None


def _complete(cells: Any, values: pd.Series, problem: str) -> pd.Series:
    refuse_first(pc.and_(cells.is_valid(), pa.array(values.isna().to_numpy())), problem)
    return values
