"""A product grid of cells over a binned sample."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce

import numpy as np

from statsel.arrays import Floats


class ProductGrid(ABC):
    """The `edges` on each axis, of which neighbours may coincide. Far values lie outside and are not counted."""

    edges: list[Floats]

    @abstractmethod
    def sums(self, weights: Floats) -> Floats:
        """Return the sum in each cell, of weights on a binned sample's cells."""


def volumes(widths: Sequence[Floats]) -> Floats:
    """Return the volume of every box that takes one of the widths from each axis."""
    product: Floats = reduce(np.multiply.outer, widths)
    return product
