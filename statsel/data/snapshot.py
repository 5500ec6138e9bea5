"""The caller's arrays, kept safe from later edits without copying the large ones."""

from typing import Any

import numpy as np
import pandas as pd

from statsel.arrays import Array
from statsel.errors import StatselError

COPIED_VALUES = 2**18  # up to here a copy costs next to nothing beside a fit


class _Loan:
    """The base of a view of the caller's memory. It records a checksum for each part that has been read."""

    def __init__(self, values: Array, owner: Any) -> None:
        self.values, self.owner = values, owner
        self.checksums: dict[Any, int] = {}
        self.__array_interface__ = values.__array_interface__ | {"data": (values.ctypes.data, True)}


def snapshot(values: Array, source: Any = None) -> Array:
    """Return an array of numbers that later edits by the caller do not reach, or reach only to be noticed.

    A small array is copied, and a large one becomes a read-only view. If it came from the pandas object `source`, the
    view holds on to that, so that pandas copies on write. Other edits are noticed by `unchanged`.
    """
    if values.size <= COPIED_VALUES:
        return values.copy(order="K")
    return np.asarray(_Loan(values, source.copy(deep=False) if isinstance(source, pd.Series | pd.DataFrame) else None))


def unchanged(part: Array) -> Array:
    """Return a snapshot or a slice of one, and refuse it if it differs from the first time that it came here."""
    loan: Any = part
    while isinstance(loan, np.ndarray):
        loan = loan.base
    if isinstance(loan, _Loan):
        checksum = int(part.view(f"u{part.itemsize}").sum()) if part.itemsize <= 8 else hash(part.tobytes())
        if loan.checksums.setdefault((part.ctypes.data, part.shape, part.strides), checksum) != checksum:
            raise StatselError(
                "The data were edited after the model was made, and were too large for it to have copied them. "
                "Make the model again, from a .copy() if you will go on editing them."
            )
    return part
