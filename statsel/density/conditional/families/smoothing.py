"""Smoothing a table of rows by node and by cell of the response: kernels along x, and cosines along the response."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.density.conditional.mesh import Nodes
from statsel.numerics.bases import cosine
from statsel.numerics.kernels import gaussian_transform


@cache
def cosines(cells: int, count: int) -> Floats:
    """Return the first `count` cosines at the middles of equal cells of [0, 1], one row a cosine."""
    return cosine((np.arange(cells) + 0.5) / cells, count)


def kernel_between(nodes: Nodes, places: Floats, width: float) -> Floats:
    """Return the weight that each node gives to each other, 1 to itself.

    The kernel is Gaussian in the nodes' `places`, and stops at breaks. Other categories get the weight `width`.
    """
    if np.isinf(width):
        return np.ones((len(nodes), len(nodes)))
    if nodes.categorical:
        return np.maximum(np.eye(len(nodes)), min(width, 1.0))
    kernel = gaussian_transform((places[:, None] - places) / width)
    return kernel * (nodes.stretches[:, None] == nodes.stretches) if nodes.breaks else kernel


def smoothed(kernels: Sequence[Floats], table: Floats) -> Floats:
    """Return the product kernel applied to a table with one row a node."""
    shape, before = table.shape, 1
    for kernel in kernels:
        table = kernel @ table.reshape(before, len(kernel), -1)
        before *= len(kernel)
    return table.reshape(shape)


def cross_table(node: Ints, cell: Ints, weights: Floats, nodes: int, cells: int) -> Floats:
    """Return the weight at each node in each cell."""
    return np.bincount(node * cells + cell, weights, nodes * cells).astype(float, copy=False).reshape(nodes, cells)


class Spectra:
    """The cosine coefficients of the response at each node, less what the node would have if x had no effect.

    Attributes
    ----------
    mass, square
        The sums at each node of the weights and of their squares.
    mean
        The coefficients of the response on its own.
    second
        The mean square of each cosine.
    """

    def __init__(self, table: Floats, mass: Floats, square: Array, count: int) -> None:
        self.mass, self.sum_sq_weights = mass, square
        overall = table.sum(axis=0)
        basis = cosines(table.shape[1], count)
        self.mean, self.second = basis @ overall, basis**2 @ overall
        self.excess = table @ basis.T - mass[:, None] * self.mean

    def regress(self, kernels: Sequence[Floats], prior: float, *, twice: bool = False) -> tuple[Floats, float]:
        """Return each node's departure from the mean, and the weighted mean of the rows' leverage.

        `prior` is the weight, in observations, of no departure. Smoothing the residuals again, `twice`, removes
        the leading bias.
        """
        share = 1 / (smoothed(kernels, self.mass) + prior * self.sum_sq_weights.sum())
        departure = smoothed(kernels, self.excess) * share[:, None]
        leverage = share
        if twice:
            departure += smoothed(kernels, self.excess - self.mass[:, None] * departure) * share[:, None]
            leverage = share * (2 - smoothed([kernel**2 for kernel in kernels], self.mass * share))
        return departure, float(self.sum_sq_weights @ leverage)

    def variance(self, fitted: Floats, leverage: float) -> Floats:
        """Return each cosine's variance given x, from the part of its variance that was `fitted`."""
        total = self.second - self.mean**2
        return np.asarray(np.clip((total - fitted) / max(1 - leverage, 1e-3) ** 2, max(leverage, 0.02) * total, total))
