"""Dates and durations that the caller wrote as text. What pandas would have to guess at is refused."""

import re

DAY_OR_MONTH_FIRST = re.compile(r"\s*(\d\d?)[-/. ](\d\d?)[-/. ](\d\d(?:\d\d)?)\b")
# pandas reads GMT+2 as POSIX does, two hours west. People and JavaScript mean east, which the bare offset says.
NAMED_OFFSET = r"(?i) ?(?:gmt|utc) ?([-+]\d\d?(?::?\d\d)?)(?: \(.*\))?$"
ZONE_ABBREVIATION = r"\d:\d\d.* [A-Z]{1,3}[A-LN-Z]T\b"  # CST and IST each name several zones


def clear_date(text: str) -> str:
    """Return a date in a form that pandas reads as it was meant, or raise a ValueError."""
    parts = DAY_OR_MONTH_FIRST.match(text)
    swappable = parts is not None and int(parts[1]) != int(parts[2]) and max(int(parts[1]), int(parts[2])) <= 12
    if swappable or (re.search(r"\d", text) and not re.search(r"\d{4}", text)):
        raise ValueError(f"{text!r:.60} could be several dates. Write the year first, as in '2024-03-31'.")
    if re.search(ZONE_ABBREVIATION, text):
        raise ValueError(f"{text!r:.60} could be in several time zones. Write its offset, as in '10:30 +02:00'.")
    return re.sub(NAMED_OFFSET, r" \1", text)


def clear_duration(text: str) -> str:
    """Return a duration as it is, or raise a ValueError if it has no unit."""
    if re.fullmatch(r"[-+\d\s.,]+", text) and re.search("[1-9]", text):
        raise ValueError(f"{text!r:.60} has no unit. Write it as in '30 days' or '30 min'.")
    return text
