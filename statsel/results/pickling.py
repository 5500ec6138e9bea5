"""Pickles and copies of objects that hold a user's functions, which `pickle` alone refuses."""

import io
import pickle
from typing import Any, NoReturn

import numpy as np

from statsel.errors import StatselError

State = tuple[dict[str, Any], dict[str, bytes]]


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


def state_of(instance: Any) -> State:
    """Return the attributes that pickle as they are, and the other fields packed by value.

    A cached value that does not pickle is left out, to be computed again.
    """
    attributes = vars(instance)
    if _pickles(attributes):
        return dict(attributes), {}
    kept = {name: value for name, value in attributes.items() if _pickles(value)}
    fields = instance.__dataclass_fields__
    awkward = [name for name in attributes if name in fields and name not in kept]
    return kept, {name: _by_value(attributes[name], bool(fields[name].metadata)) for name in awkward}


def restore(instance: Any, state: State) -> None:
    """Fill a new, frozen `instance` from what `state_of` returned."""
    kept, packed = state
    vars(instance).update(kept, **{name: pickle.loads(value) for name, value in packed.items()})


class _Probe(pickle.Pickler):
    """Tries a value without copying its arrays or entering objects that look after themselves."""

    def reducer_override(self, value: Any) -> Any:
        safe = isinstance(value, np.ndarray) or getattr(type(value), "__getstate__", None) is state_of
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
