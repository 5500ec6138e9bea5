"""Values broadcast against rows of the conditioning variables, and evaluated a block at a time."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from statsel.arrays import Floats
from statsel.density.conditional.mesh import Points
from statsel.errors import StatselError

MOST_ROWS = 2**13  # of exog at once, since each may have a table of its own

Method = Callable[[Points, Floats], Floats]
"""From some rows, and values whose last axis runs over them, to an answer for each value."""


def broadcast(method: Method, values: Any, columns: list[Floats], block: int) -> Floats:
    """Apply `method` to about `block` values at a time. The answer is NaN where anything is missing."""
    try:
        whole = np.broadcast_shapes(np.shape(values), columns[0].shape)
    except ValueError:
        raise StatselError(
            f"Values of shape {np.shape(values)} do not broadcast with exog of shape {columns[0].shape}. "
            "Give one value for each row of exog, or a column such as y[:, None] for all pairs."
        ) from None
    known = ~np.isnan(columns).any(axis=0).ravel()
    usable = Points([column.ravel()[known] for column in columns])
    # Axes along which exog is constant come first, so that each of its rows is worked out once.
    own = (1,) * (len(whole) - columns[0].ndim) + columns[0].shape
    order = np.argsort([length != 1 for length in own], kind="stable")
    arranged = np.broadcast_to(values, whole).transpose(order)
    table = arranged.reshape(arranged.size // max(len(known), 1), len(known))[:, known]
    answers, found = np.empty(table.shape), np.full((len(table), len(known)), np.nan)
    width = min(max(block // max(len(table), 1), 1), MOST_ROWS)
    for first, start in product(range(0, len(table), block), range(0, len(usable), width)):
        part = np.s_[first : first + block, start : start + width]
        answers[part] = method(usable.take(part[1]), np.where(np.isnan(table[part]), 0.5, table[part]))
    found[:, known] = np.where(np.isnan(table), np.nan, answers)
    return found.reshape(arranged.shape).transpose(order.argsort())
