"""Marks for the classes and fields that go into a saved result."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TypeVar

from statsel.errors import StatselError
from statsel.results.pickling import restore, state_of

T = TypeVar("T", bound=type)
V = TypeVar("V")

STORABLE: dict[str, type] = {}

RAW = {"raw": True}
"""Field metadata: the field holds rows of data, and `save(data=False)` stores None in its place."""

LIVE = {"live": True}
"""Field metadata: the field refers to the caller's objects, and None is always stored in its place."""

_NOTHING_STORABLE = ("statsel.cli", "statsel.__main__", "statsel.report.", "statsel.templates")


def storable(name: str) -> Callable[[T], T]:
    """Register a dataclass under `name`, which is part of the file format and so never changes.

    Its fields may hold None, numbers, text, dates, arrays, Series, DataFrames, tuples, lists, dicts and other
    storable objects. A user's function is not stored; after loading, calling it raises StatselError.
    A field added in a later release needs a default, which older files then get. The class also pickles,
    whatever functions it holds.
    """

    def register(cls: T) -> T:
        if str(STORABLE.get(name, cls)) != str(cls):  # compared by name, since a module may be reloaded
            raise TypeError(f"{cls} cannot be stored as {name!r}, which is the name of {STORABLE[name]}.")
        STORABLE[name] = cls
        for method, function in (("__getstate__", state_of), ("__setstate__", restore)):
            setattr(cls, method, function)
        return cls

    return register


def storable_class(name: str) -> type | None:
    """Return the class registered as `name`, importing statsel's own modules until it turns up."""
    from pkgutil import walk_packages

    modules = walk_packages(import_module("statsel").__path__, "statsel.")
    while name not in STORABLE and (module := next(modules, None)):
        if not module.name.startswith(_NOTHING_STORABLE):
            with suppress(ImportError):  # the module needs an extra that is not installed
                import_module(module.name)
    return STORABLE.get(name)


def present(value: V | None) -> V:
    """Return the value of a RAW field, which must not have been left out."""
    if value is None:
        raise StatselError("This needs the data, which were left out on saving. Fit again, or save with data=True.")
    return value
