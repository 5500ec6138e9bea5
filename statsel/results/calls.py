"""Calls written out as a report prints them."""

import re
from typing import Any

import numpy as np

LONGEST = 120


def describe_call(name: str, *arguments: str, **options: Any) -> str:
    """Return `name(arguments, option=value)`, leaving out options that are None and the contents of arrays."""
    given = [f"{option}={_short(value)}" for option, value in options.items() if value is not None]
    return f"{name}({', '.join([*arguments, *given])})"


def describe_seed(rng: Any) -> str:
    """Return a seed as text."""
    return str(rng) if isinstance(rng, int | np.integer) else "a generator" if rng is not None else "none"


def _short(value: Any) -> str:
    if isinstance(value, np.random.Generator):
        return "<generator>"
    if (
        getattr(value, "ndim", 0)
        or (isinstance(value, list | tuple) and len(value) > 20)
        or (hasattr(value, "to_numpy") and hasattr(value, "__len__"))
    ):
        return "<values>"
    if callable(value):
        return "<function>"
    text = re.sub(
        r"(<function [^<>]*(?:<\w+>[^<>]*)*) at 0x\w+>", r"\1>", repr(value)
    )  # an address differs in every run
    return text if len(text) <= LONGEST else text[: LONGEST - 3] + "..."
