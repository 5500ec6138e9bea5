"""The errors and the warning that statsel raises."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TypeVar

T = TypeVar("T")


class StatselError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class TooLittleData(StatselError):
    """Data too few or too alike to fit. Among groups, this sets one group aside and spares the rest."""


class StatselWarning(UserWarning):
    """A result that was computed but deserves a second look."""


def suggestion(name: object, known: Iterable[object]) -> str:
    """Return " Did you mean ...?" for the known name nearest to `name`, or nothing if none is near."""
    spellings = {str(candidate).casefold(): candidate for candidate in known}
    close = get_close_matches(str(name).casefold(), spellings, n=1)
    return f" Did you mean {spellings[close[0]]!r}?" if close else ""


def present(rows: T | None) -> T:
    """Return something that holds rows of data, which must not have been left out on saving."""
    if rows is None:
        raise StatselError("This needs the data, which were left out on saving. Fit again, or save with data=True.")
    return rows
