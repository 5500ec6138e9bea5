"""Pickles and copies of objects that hold a user's functions, which `pickle` alone refuses."""

import io
import pickle
from typing import Any, ClassVar, NoReturn

import numpy as np

from statsel.errors import StatselError

State = tuple[dict[str, Any], dict[str, bytes]]

LIVE = {"live": True}
"""Field metadata: the field refers to the caller's objects, and becomes None if they cannot travel."""


class UnsavedFunction:
    """What stands in a loaded result for a function of the user's."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise StatselError(
            f"This needs your function {self.__name__!r}, and a saved result holds no code. Fit again with it."
        )

    def __repr__(self) -> str:
        return f"<unsaved function {self.__name__}>"


def function_name(function: object) -> str:
    """Return what a message calls `function`."""
    return str(getattr(function, "__name__", type(function).__name__))


class Picklable:
    """A dataclass that pickles whatever functions it holds."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __getstate__(self) -> State:
        """Return the attributes that pickle as they are, and the other fields packed by value.

        A cached value that does not pickle is left out, to be computed again.
        """
        attributes, fields = vars(self), self.__dataclass_fields__
        if _pickles(attributes):
            return dict(attributes), {}
        kept = {name: value for name, value in attributes.items() if _pickles(value)}
        awkward = [name for name in attributes if name in fields and name not in kept]
        return kept, {name: _by_value(attributes[name], fields[name].metadata == LIVE) for name in awkward}

    def __setstate__(self, state: State) -> None:
        kept, packed = state
        vars(self).update(kept, **{name: pickle.loads(value) for name, value in packed.items()})


class _Probe(pickle.Pickler):
    """Tries a value without copying its arrays or entering objects that look after themselves."""

    def reducer_override(self, value: Any) -> Any:
        safe = isinstance(value, np.ndarray | Picklable)
        return (int, ()) if safe else NotImplemented


def _pickles(value: Any) -> bool:
    try:
        _Probe(io.BytesIO()).dump(value)
    except Exception:  # an object may raise anything when it is pickled
        return False
    return True


def _by_value(value: Any, may_be_none: bool) -> bytes:
    """Pack a value with its functions. What is tied to this process, such as an open file, is left behind."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(value))
    except Exception:
        return pickle.dumps(None if may_be_none else _without_functions(value))


def _without_functions(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_functions(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_without_functions, value))
    return UnsavedFunction(function_name(value)) if callable(value) else value
