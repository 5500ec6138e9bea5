"""Roots of monotone conditions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from statsel.arrays import Floats


def bisect(below_root: Callable[[Floats], Any], low: Any, high: Any, halvings: int) -> tuple[Floats, Floats]:
    """Narrow many brackets at once, and return their ends. `below_root` says which points lie below their root."""
    for _ in range(halvings):
        middle = (low + high) / 2
        below = below_root(middle)
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return low, high
