"""How the density of a standardised response departs, at each x, from its density over all x."""

from functools import cached_property
from itertools import product

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.common.curve import Curve
from statsel.density.conditional.data import ConditionalData
from statsel.density.conditional.families.smoothing import Spectra, cosines, cross_table, kernel_between
from statsel.density.conditional.families.trends import Trend, nodes_along
from statsel.density.conditional.mesh import Mesh, Nodes, Points
from statsel.density.conditional.shapes import FLAT, Ratios
from statsel.numerics.kernels import fourth_order_transform

# For meshes of one, two and three variables: the nodes on each, and the kernel's widths in nodes.
NODES = {1: 48, 2: 20, 3: 9}
WIDTHS = {1: (0.7, 1.2, 1.8, 2.7, 4, 6, 9, 14, 24), 2: (0.7, 1.5, 3, 7, np.inf), 3: (0.8, 2.2, np.inf)}
MOST_NODES = 2048
PRIOR = 0.5  # observations' worth of belief that a node does not depart
PENALTY = 2.3  # times the variance; 2 would be unbiased
TEMPERATURE = 3.0  # of the exponential weights on the smoothings, in variances of one coefficient
EVIDENCE = 8.0  # that a departure must gain before it counts at all, in the same units
LEAST_RATIO = 1e-4  # keeps the estimate positive wherever the response has been seen
SUBCELLS = 4


class ConditionalRatio:
    """Values z on equal cells of asinh z, in which a heavy tail takes few cells, and their `base` density."""

    def __init__(self, base: Curve, z: Floats, weights: Floats, unit: float) -> None:
        self.base, self.z, self.weights, self.squares = base, z, weights, weights**2
        self.noise = float(self.squares.sum())
        self.cells = 64 if self.noise > 1 / 300 else 128 if self.noise > 1 / 10_000 else 256
        tail = max(self.noise / 4, 1e-4)
        first, low, middle, high, last = base.ppf(np.array([tail, 0.1, 0.5, 0.9, 1 - tail]))
        width = high - low
        start, stop = np.arcsinh(np.clip(np.array([first - middle, last - middle]) / width, -20, 20))
        position = np.arcsinh((z - middle) / width)
        position -= start
        position *= self.cells / (stop - start)
        self.cell = position.clip(0, self.cells - 1, out=position).astype(np.intp)
        self.edges = middle + width * np.sinh(np.linspace(start, stop, SUBCELLS * self.cells + 1))
        self.levels = base.cdf(self.edges)
        self.middles = self.edges[SUBCELLS // 2 :: SUBCELLS]
        self.masses = np.diff(np.r_[0, self.levels[SUBCELLS:-1:SUBCELLS], 1])
        finest = max(1.3 / self.cells, 2 * self.noise, unit / width / (stop - start))
        bandwidths = np.geomspace(min(finest, 0.2), 0.4, 16)
        self.multipliers = fourth_order_transform(np.outer(bandwidths, np.pi * np.arange(self.cells // 2)))

    @cached_property
    def _norms(self) -> Floats:
        """The integral of the squared base over each cell."""
        lengths = np.maximum(np.diff(self.edges), 1e-300)
        return np.asarray((np.diff(self.levels) ** 2 / lengths).reshape(self.cells, SUBCELLS).sum(axis=1))

    @cached_property
    def sensitivity(self) -> float:
        """The optimism of one parameter of the trend, times n, as a share of the squared norm: 1 for a normal base."""
        low, high = self.base.ppf(np.array([0.16, 0.84]))
        heights = self.masses * (high - low) / np.diff(self.edges[::SUBCELLS])
        roughness = np.diff(heights) ** 2 @ (1 / np.diff(self.middles))
        return float(np.clip(roughness / 2 / self._norms.sum(), 1, 8))

    def table(self, mesh: Mesh, node: Ints) -> Floats:
        """Return the weight at each node in each cell."""
        return cross_table(node, self.cell, self.weights, mesh.size, self.cells)

    def ratios(self, mesh: Mesh, heights: Floats) -> Ratios:
        """Return the ratios that have these `heights` at the middles of the cells, which are the odd knots.

        At a border the heights count by their cells' masses. A nearly empty cell can have a huge ratio, which a
        straight line would spill into a full neighbour.
        """
        heights, masses = np.maximum(heights, LEAST_RATIO), self.masses + 1e-300
        lower = masses[:-1] / (masses[:-1] + masses[1:])
        table = np.empty((len(heights), 2 * self.cells + 1))
        table[:, 1::2], table[:, [0, -1]] = heights, heights[:, [0, -1]]
        table[:, 2:-1:2] = lower * heights[:, :-1] + (1 - lower) * heights[:, 1:]
        return Ratios.of(mesh, np.r_[0, self.levels[:: SUBCELLS // 2][1:-1], 1], table)

    def _smoothings(self, mesh: Mesh, node: Ints) -> tuple[Spectra, list[Floats], Floats]:
        """Return the departure at each set of widths, and its criterion with each multiplier, in variances."""
        table = self.table(mesh, node)
        spectra = Spectra(table, table.sum(axis=1), np.bincount(node, self.squares, mesh.size), self.cells // 2)
        departures, scores = [], []
        for kernels in product(*(_kernels(nodes, len(mesh.axes)) for nodes in mesh.axes)):
            departure, leverage = spectra.regress(kernels, PRIOR, twice=True)
            norm, overlap = spectra.mass @ departure**2, np.einsum("ij,ij->j", spectra.excess, departure)
            penalty = PENALTY * max(leverage - self.noise, 0) * spectra.variance(2 * overlap - norm, leverage)
            penalty /= max(1 - 2 * leverage, 0.01)  # the criterion is least reliable where few rows share a fit
            scores.append(self.multipliers**2 @ norm - self.multipliers @ (2 * overlap - penalty))
            departures.append(departure)
        return spectra, departures, np.array(scores) / (self.noise * (spectra.mean @ spectra.mean))

    def gain(self, mesh: Mesh, node: Ints) -> float:
        """Return how far the best departure on a mesh lowers the criterion, beyond what chance would."""
        return -float(self._smoothings(mesh, node)[2].min()) - EVIDENCE

    def fit(self, mesh: Mesh, node: Ints) -> tuple[Ratios, float]:
        """Return the ratios to the base, averaged over smoothings, and their optimism as a share of their norm."""
        if not mesh.axes:
            return FLAT, 0.0
        spectra, departures, scores = self._smoothings(mesh, node)
        if scores.min() > -EVIDENCE:
            return FLAT, 0.0
        shares = np.exp(np.maximum(scores.min() - scores, -200) / TEMPERATURE)
        shares /= shares.sum() + np.exp(min(scores.min() + EVIDENCE, 200) / TEMPERATURE)
        mixed = shares @ self.multipliers
        coefficients = np.asarray(sum(d * row for d, row in zip(departures, mixed, strict=True) if row[0] > 1e-4))
        basis = cosines(self.cells, self.cells // 2)
        overall = np.maximum(spectra.mean * mixed.sum(axis=0) / mixed[:, 0].sum() @ basis, self.masses * self.cells)
        ratios = _non_negative(1 + coefficients @ basis / np.maximum(overall, 1e-9), self.masses, overall)
        return self.ratios(mesh, ratios), self._optimism(spectra, departures, scores, shares)

    def _optimism(self, spectra: Spectra, departures: list[Floats], scores: Floats, shares: Floats) -> float:
        """Return the penalty in the best smoothing's criterion, as a share of its squared norm."""
        widths, bandwidth = np.unravel_index(scores.argmin(), scores.shape)
        departure = departures[widths] * self.multipliers[bandwidth]
        flat, norm = spectra.mean @ spectra.mean, (spectra.mass @ departure**2).sum()
        risk = norm - 2 * (spectra.excess * departure).sum()
        return float((scores.min() * self.noise * flat - risk) * shares.sum() / (flat + norm))

    def on_rows(self, ratios: Ratios, node: Ints) -> tuple[Floats, Floats]:
        """Return the estimate at each row, and the integral of its square at each node in each cell."""
        heights = ratios.heights[:, 1::2] if ratios.mesh.axes else np.ones((1, self.cells))
        heights = heights / (heights @ self.masses)[:, None]
        return self.base.pdf(self.z) * heights.take(node * self.cells + self.cell), heights**2 * self._norms


def _non_negative(ratios: Floats, masses: Floats, overall: Floats) -> Floats:
    """Cut off the negative parts, and take back the mass that this adds by lowering each density evenly."""
    ratios, lowering = np.maximum(ratios, 0), 1 / np.maximum(overall, 1e-9)
    for _ in range(4):
        excess = np.maximum(ratios @ masses - 1, 0) / np.maximum((ratios > 0) @ (masses * lowering), 1e-9)
        ratios = np.maximum(ratios - excess[:, None] * lowering, 0)
    return ratios


def _kernels(nodes: Nodes, dimensions: int) -> list[Floats]:
    widths = np.array(WIDTHS[dimensions]) / NODES[dimensions]
    if nodes.categorical:
        widths = np.where(np.isinf(widths), np.inf, (widths - widths[0]) ** 2 * 12 / len(nodes))
    return [kernel_between(nodes, np.arange(len(nodes)) / len(nodes), width) for width in widths]


def relevant_mesh(binned: ConditionalData, trend: Trend, points: Points, departure: ConditionalRatio) -> Mesh:
    """Return a mesh of all the variables if they are few, and else of the three on which the shape depends most."""
    count = len(binned.covariates)
    if count == 1:
        return Mesh(tuple(trend.axes))

    def axes(dimensions: int) -> list[Nodes]:
        coarse = nodes_along(binned, NODES[dimensions])
        return [nodes.broken(fine.breaks) for nodes, fine in zip(coarse, trend.axes, strict=True)]

    if count == 2 and (mesh := Mesh(tuple(axes(count)))).size <= MOST_NODES:
        return mesh
    singles = [Mesh((nodes,)) for nodes in axes(2)]
    gains = np.array([departure.gain(mesh, mesh.nearest(points)) for mesh in singles])
    chosen = [int(j) for j in np.argsort(-gains)[:3] if gains[j] > 0]
    while chosen:
        along = axes(len(chosen))
        if (mesh := Mesh(tuple(along[j] for j in chosen))).size <= MOST_NODES:
            return mesh
        chosen.pop()
    return Mesh()
