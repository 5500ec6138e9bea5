"""A product grid over several variables, and densities that are fitted cell by cell on it."""

import math
from collections.abc import Sequence

import numpy as np

from statsel.arrays import Floats
from statsel.density.common.multivariate import Blend, Boxes, Joint
from statsel.density.common.product import Steps
from statsel.density.common.product_grid import ProductGrid, volumes
from statsel.density.joint.data import JointData


class JointGrid(ProductGrid):
    """The cell of each point that is not far."""

    def __init__(self, binned: JointData, edges: Sequence[Floats]) -> None:
        self.binned, self.edges = binned, list(edges)
        self.shape = tuple(len(each) - 1 for each in edges)
        self.cell = np.ravel_multi_index([binned.cell_of(axis, each) for axis, each in enumerate(edges)], self.shape)

    def sums(self, weights: Floats) -> Floats:
        return np.bincount(self.cell, weights[self.binned.near], math.prod(self.shape)).reshape(self.shape)  # type: ignore[return-value]


def boxes(edges: Sequence[Floats], counts: Floats, shares: Floats) -> Boxes:
    """Return all the cells of a product grid."""
    cell = np.indices(counts.shape).reshape(len(edges), -1)
    lower, upper = (np.array([each[i + side] for each, i in zip(edges, cell, strict=True)]) for side in (0, 1))
    return Boxes(lower, upper, counts.ravel(), shares.ravel())


def with_far_rows(binned: JointData, density: Joint, cells: Boxes | None = None) -> Blend:
    """Return a density fitted within the spans, with each far row's share spread over the outer box that it lies in."""
    if not binned.far.any():
        return Blend((density,), np.ones(1), cells)
    edges, cell = [], []
    for axis_grid, values in zip(binned.axis_grids, binned.points[:, binned.far], strict=True):
        edges.append(np.unique([*axis_grid.extent, *axis_grid.span]))
        cell.append(
            (values >= axis_grid.span[0]) * (axis_grid.extent[0] < axis_grid.span[0]) * 1 + (values > axis_grid.span[1])
        )
    counts, shares = np.zeros((2, *(len(each) - 1 for each in edges)))
    np.add.at(counts, tuple(cell), binned.count[binned.far])
    np.add.at(shares, tuple(cell), binned.weight[binned.far])
    outer = Steps(tuple(edges), shares / shares.sum() / volumes([np.diff(each) for each in edges]))
    if cells is not None:
        cells += Boxes(*(values[..., counts.ravel() > 0] for values in vars(boxes(edges, counts, shares)).values()))
    return Blend((density, outer), np.array([1 - shares.sum(), shares.sum()]), cells)
