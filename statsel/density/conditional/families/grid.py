"""Equal cells of the response, on which the kernel and the partition estimates of a conditional density are built."""

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.binning.base import BinnedData
from statsel.density.common.curve import Curve
from statsel.density.conditional.data import ConditionalData
from statsel.density.conditional.distribution import ConditionalCurve
from statsel.density.conditional.families.smoothing import cross_table
from statsel.density.conditional.mesh import Mesh
from statsel.density.conditional.shapes import Ratios
from statsel.density.conditional.standardiser import Standardiser
from statsel.errors import StatselError

MOST_VARIABLES = 4  # a mesh over more has too few nodes on each
TAIL_SPANS = 2  # the cells reach at most this many central ranges past the 1% and 99% points


def few_variables(binned: BinnedData, family: str) -> ConditionalData:
    """Return `binned`, which must have few enough conditioning variables for a mesh over all of them."""
    assert isinstance(binned, ConditionalData)
    if len(binned.covariates) > MOST_VARIABLES:
        raise StatselError(
            f"The {family} family takes at most {MOST_VARIABLES} conditioning variables, and there are "
            f"{len(binned.covariates)}. Use family='auto', or name fewer."
        )
    return binned


class ResponseGrid:
    """`cells` equal cells over the bulk of the response and `margin` beyond, within its bounds.

    Far values on either side keep their share, spread evenly out to the farthest and the same at every x.
    """

    def __init__(self, binned: ConditionalData, cells: int, margin: float) -> None:
        self.binned, self.cells, line = binned, cells, binned.line
        first, last = line.quantiles([0.01, 0.99])
        bulk, reach = line.cells.take(line.bulk), TAIL_SPANS * (last - first)
        low, high = max(bulk.left[0], first - reach), min(bulk.right[-1], last + reach)
        margin = max(margin, (high - low) * 1e-6)
        self.low, self.high = max(low - margin, binned.bounds[0]), min(high + margin, binned.bounds[1])
        self.length = self.high - self.low
        position = (binned.y - self.low) * (cells / self.length)
        self.cell = position.clip(0, cells - 1).astype(np.intp)
        self.cell[binned.y < self.low], self.cell[binned.y > self.high] = cells, cells + 1

    def table(self, node: Ints, nodes: int, weights: Floats) -> tuple[Floats, Floats]:
        """Return the weight at each node in each cell, and at each node with the far values."""
        table = cross_table(node, self.cell, weights, nodes, self.cells + 2)
        return table[:, : self.cells], table.sum(axis=1)

    def curve(self, mesh: Mesh, knots: Floats, heights: Floats, *, stepped: bool = False) -> ConditionalCurve:
        """Return the estimate that has these `heights` at each node, at `knots` from 0 to 1 across the cells."""
        below, above = np.bincount(self.cell, self.binned.weight, self.cells + 2)[-2:]
        ends = np.array([self.binned.y.min(), self.low, self.high, self.binned.y.max()])
        masses = np.array([below, 1 - below - above, above])
        edges = ends[[below > 0, True, True, above > 0]]
        base = Curve.steps(edges, masses[masses > 0] / np.diff(edges))
        inner = Ratios.of(mesh, knots, heights).heights
        knots = np.r_[[0, below][: 2 * bool(below)], below + knots * masses[1], [1 - above, 1][: 2 * bool(above)]]
        heights = np.pad(inner, ((0, 0), (2 * bool(below), 2 * bool(above))), constant_values=1)
        ratios = Ratios(mesh, np.maximum.accumulate(knots), heights, stepped)
        return ConditionalCurve(Standardiser(), base, ratios, self.binned.bounds)
