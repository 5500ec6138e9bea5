"""Checks on the options that users pass."""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from statsel.arrays import Floats
from statsel.errors import StatselError, suggestion

Seed: TypeAlias = int | np.random.Generator


def choice(name: str, value: Any, allowed: Collection[str]) -> str:
    """Return `value`, which must be one of the `allowed` words."""
    if isinstance(value, str) and value in allowed:
        return value
    listed = ", ".join(map(repr, allowed))
    raise StatselError(f"{name}={value!r} is not known.{suggestion(value, allowed)} Choose from {listed}.")


def integer(name: str, value: Any, low: int, high: int | None = None) -> int:
    """Return `value`, which must be a whole number from `low` to `high`."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if whole and low <= int(value) and (high is None or int(value) <= high):
        return int(value)
    span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise StatselError(f"{name}={value!r} cannot be used. Pass a whole number {span}.")


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, closed: bool = False) -> float:
    """Return `value`, which must be finite and lie strictly between the bounds, or at `low` if `closed`."""
    real = isinstance(value, Real) and not isinstance(value, bool)
    if real and (low < float(value) < high or (closed and float(value) == low)):
        return float(value)
    bounds = [f" {'of at least' if closed else 'above'} {low:g}"] if low > -math.inf else []
    bounds += [f" below {high:g}"] if high < math.inf else []
    raise StatselError(f"{name}={value!r} cannot be used. Pass a finite number{' and'.join(bounds)}.")


def probability(name: str, value: Any) -> float:
    """Return `value`, which must lie strictly between 0 and 1."""
    return number(name, value, 0, 1)


def generator(rng: Any) -> np.random.Generator:
    """Return the generator for a seed, or the generator given."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise StatselError(f"rng={rng!r} cannot be used. Pass a non-negative seed or a NumPy Generator.") from None


def refuse_unknown(where: str, unknown: Mapping[str, Any], known: Collection[str]) -> None:
    """Refuse the keyword arguments that `where` does not have."""
    for name in unknown:
        raise StatselError(
            f"{where} has no option {name!r}.{suggestion(name, known)} Its options are {', '.join(known)}."
        )


def levels(name: str, values: Any) -> Floats:
    """Return probabilities in any shape, which must lie from 0 to 1 or be NaN."""
    array = np.asarray(values)
    if array.dtype.kind not in "fiu" or (array < 0).any() or (array > 1).any():
        raise StatselError(f"{name}={values!r:.60} cannot be used. Pass probabilities from 0 to 1.")
    return array.astype(float, copy=False)


def shape(name: str, size: Any) -> tuple[int, ...]:
    """Return the shape of an array of draws: None for one, a count, or a tuple of counts."""
    counts = () if size is None else size if isinstance(size, tuple) else (size,)
    return tuple(integer(name, count, 0) for count in counts)
