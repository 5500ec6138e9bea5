"""Finding the places of many values among a few sorted ones, in constant time each."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal

import numpy as np

from statsel.arrays import Floats, Ints

CELLS = 2**16
BLOCK = 2**15  # values at once, to stay in cache
MANY = 2**16  # fewer values do not repay the table


class Lookup:
    """`searchsorted` on `points`, through a table of even cells from `low` to `high` that most values fall in."""

    def __init__(self, points: Floats, low: float, high: float) -> None:
        self.points, self.start, self.step = points, low, (high - low) / CELLS

    @cached_property
    def _places(self) -> Ints:
        """The place of every value in each cell, or -1 if a point lies in or beside the cell."""
        edges = self.start + self.step * np.arange(CELLS + 1)
        first = self.points.searchsorted(edges[:-1] - self.step / 100)
        places = np.where(first == self.points.searchsorted(edges[1:] + self.step / 100, "right"), first, -1)
        places[[0, -1]] = -1
        return places

    def __call__(self, values: Floats, side: Literal["left", "right"]) -> Ints:
        with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
            places = self._places.take(((values - self.start) / self.step).astype(np.intp), mode="clip")
        unsure = (places < 0).nonzero()[0]
        places[unsure] = self.points.searchsorted(values[unsure], side)
        return places


def by_blocks(function: Callable[[Floats], Floats], values: Floats) -> Floats:
    """Apply an elementwise function a block at a time."""
    flat, found = values.ravel(), np.empty(values.size)
    for start in range(0, values.size, BLOCK):
        found[start : start + BLOCK] = function(flat[start : start + BLOCK])
    return found.reshape(values.shape)
