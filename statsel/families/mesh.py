"""A product grid of cells over a tally, and densities that are fitted cell by cell on it."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from statsel.arrays import Floats
from statsel.estimates.joint import Blend, Boxes, Joint
from statsel.estimates.surface import Steps
from statsel.tally.joint import JointTally
from statsel.tally.line import LineTally


class Mesh:
    """The `edges` on each axis, of which neighbours may coincide. Far values lie outside and are not counted."""

    def __init__(self, tally: LineTally | JointTally, edges: Sequence[Floats]) -> None:
        self.tally, self.edges = tally, list(edges)
        self.shape = tuple(len(each) - 1 for each in edges)
        if isinstance(tally, JointTally):
            self.cell = np.ravel_multi_index([tally.cell_of(axis, each) for axis, each in enumerate(edges)], self.shape)

    def sums(self, weights: Floats) -> Floats:
        """Return the sum in each cell, of weights on the tally's cells."""
        if isinstance(self.tally, JointTally):
            return np.bincount(self.cell, weights[self.tally.near], math.prod(self.shape)).reshape(self.shape)  # type: ignore[return-value]
        edges = self.edges[0]
        closed = np.where(edges == edges[-1], np.nextafter(edges[-1], np.inf), edges)
        return np.asarray(np.maximum(np.diff(self.tally.cells.below(weights[None], closed)[0]), 0))


def volumes(widths: Sequence[Floats]) -> Floats:
    """Return the volume of every box that takes one of the widths from each axis."""
    product: Floats = reduce(np.multiply.outer, widths)
    return product


def boxes(edges: Sequence[Floats], counts: Floats, shares: Floats) -> Boxes:
    """Return all the cells of a product grid."""
    cell = np.indices(counts.shape).reshape(len(edges), -1)
    lower, upper = (np.array([each[i + side] for each, i in zip(edges, cell, strict=True)]) for side in (0, 1))
    return Boxes(lower, upper, counts.ravel(), shares.ravel())


def with_far_rows(tally: JointTally, density: Joint, cells: Boxes | None = None) -> Blend:
    """Return a density fitted within the spans, with each far row's share spread over the outer box that it lies in."""
    if not tally.far.any():
        return Blend((density,), np.ones(1), cells)
    edges, cell = [], []
    for ruler, values in zip(tally.rulers, tally.points[:, tally.far], strict=True):
        edges.append(np.unique([*ruler.extent, *ruler.span]))
        cell.append((values >= ruler.span[0]) * (ruler.extent[0] < ruler.span[0]) * 1 + (values > ruler.span[1]))
    counts, shares = np.zeros((2, *(len(each) - 1 for each in edges)))
    np.add.at(counts, tuple(cell), tally.count[tally.far])
    np.add.at(shares, tuple(cell), tally.weight[tally.far])
    outer = Steps(tuple(edges), shares / shares.sum() / volumes([np.diff(each) for each in edges]))
    if cells is not None:
        cells += Boxes(*(values[..., counts.ravel() > 0] for values in vars(boxes(edges, counts, shares)).values()))
    return Blend((density, outer), np.array([1 - shares.sum(), shares.sum()]), cells)
