"""The dyadic search on several variables."""

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.common.multivariate import Blend, Boxes
from statsel.density.joint.data import JointData
from statsel.density.joint.families.grid import JointGrid, with_far_rows
from statsel.density.univariate.families.dyadic import Dyadic, DyadicPath
from statsel.selection.family import PathOptions

SLOW_RECTANGLES = 2**22  # over all constants


class JointDyadicPath(DyadicPath):
    """The winners of the search, with far rows kept beside them."""

    binned: JointData

    def __init__(self, family: Dyadic, binned: JointData, request: PathOptions) -> None:
        super().__init__(family, binned, binned.axis_grids, request)

    def grid(self, edges: list[Floats]) -> JointGrid:
        return JointGrid(self.binned, edges)

    @property
    def slow(self) -> bool:
        return sum(found.moments.size * len(found.partitions) for found in self.found) > SLOW_RECTANGLES

    def contrasts(self, cells: Ints | slice) -> Floats:
        points, parts = self.binned.points[:, cells], map(self.partition, range(len(self)))
        return -2 * np.array([pieces.density(nodes, moments).pdf(points) for pieces, nodes, moments in parts])

    def estimate(self, index: int) -> Blend:
        pieces, nodes, moments = self.partition(index)
        cells = Boxes(*pieces.corners(nodes), pieces.sums(self.binned.count)[nodes], moments[0])
        return with_far_rows(self.binned, pieces.density(nodes, moments), cells)
