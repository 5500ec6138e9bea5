"""Marks for the classes and fields that go into a saved result."""

from collections.abc import Callable
from typing import TypeVar

from statsel.errors import StatselError

T = TypeVar("T", bound=type)
V = TypeVar("V")

STORABLE: dict[str, type] = {}

RAW = {"raw": True}
"""Field metadata: the field holds rows of data, and `save(data=False)` stores None in its place."""

LIVE = {"live": True}
"""Field metadata: the field refers to the caller's objects, and None is always stored in its place."""


def storable(name: str) -> Callable[[T], T]:
    """Register a dataclass under `name`, which is part of the file format and so never changes.

    Its fields may hold None, numbers, text, dates, arrays, Series, DataFrames, tuples, lists, dicts and other
    storable objects. A user's function is not stored; after loading, calling it raises StatselError.
    """

    def register(cls: T) -> T:
        STORABLE[name] = cls
        return cls

    return register


def present(value: V | None) -> V:
    """Return the value of a RAW field, which must not have been left out."""
    if value is None:
        raise StatselError("This needs the data, which were left out on saving. Fit again, or save with data=True.")
    return value
