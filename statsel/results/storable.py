"""Marks for the classes and fields that go into a saved result."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T", bound=type)

STORABLE: dict[str, type] = {}

RAW = {"raw": True}
"""Field metadata: the field holds rows of data, and `save(data=False)` stores None in its place."""


def storable(name: str) -> Callable[[T], T]:
    """Register a dataclass under `name`, which is part of the file format and so never changes.

    Its fields may hold None, numbers, text, dates, arrays, Series, DataFrames, tuples, lists, dicts and other
    storable objects. A user's function is not stored; after loading, calling it raises StatselError.
    """

    def register(cls: T) -> T:
        STORABLE[name] = cls
        return cls

    return register
