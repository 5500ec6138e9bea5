"""A density that is constant between edges."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats
from statsel.density.common.curve import Curve


@dataclass(frozen=True, eq=False)
class PartitionedCurve(Curve):
    """A curve that was fitted cell by cell, and remembers the cells' `edges` and the rows in each."""

    edges: Floats
    counts: Floats

    @classmethod
    def histogram(cls, edges: Floats, weights: Floats, counts: Floats) -> "PartitionedCurve":
        """Return the histogram with these weights in its cells."""
        steps = Curve.steps(edges, np.maximum(weights, 0) / weights.sum() / np.diff(edges))
        return cls(steps.knots, steps.heights, edges, counts)

    def recounted(self, counts: Floats, weights: Floats, *, reweigh: bool) -> "PartitionedCurve":
        """Return the curve with exact counts. With `reweigh`, a histogram takes its heights from `weights` too."""
        level = np.array_equal(self.heights[::2], self.heights[1::2])
        if reweigh and level:
            return self.histogram(self.edges, weights, counts)
        return PartitionedCurve(self.knots, self.heights, self.edges, counts)
