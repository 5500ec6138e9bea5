"""The default: one stacked average of mixtures, scored by least squares so that other families can compete with it."""

from functools import cached_property

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.common.multivariate import Blend
from statsel.density.joint.data import JointData
from statsel.density.joint.families.stacking import Stack
from statsel.density.joint.levels import log_heights
from statsel.selection.family import PathOptions
from statsel.selection.paths import Path

SCORED_POINTS, SCORED_TERMS = (2**10, 2**13), 2**20  # the points at which the criterion is taken, and their terms
LARGEST_LOG = 300.0  # of a height; its square must be a float


class StackPath(Path):
    """The one candidate. Resampling repeats everything, from the margins on."""

    binned: JointData
    family = "stacked"

    def __init__(self, binned: JointData, request: PathOptions) -> None:
        self.binned, self.stack = binned, Stack(binned)
        sizes = [len(search.mixtures[size][0].gaussians.shares) for search, size in self.stack.members]
        self.sizes = np.array(sizes)[self.stack.shares > 0]
        self.scored = int(np.clip(SCORED_TERMS // self.stack.density.terms, *SCORED_POINTS))
        self.tuning = {"components": np.array([round(float(self.stack.shares @ sizes))])}

    def _heights(self, points: Floats, logs: Floats | None = None) -> Floats:
        heights: Floats = np.exp(log_heights(self.stack.density, points, logs).clip(-LARGEST_LOG, LARGEST_LOG))
        return heights

    def _at_rows(self, points: Floats) -> Floats:
        placed = [
            margin.place(x, np.full(len(x), 0.5))[0] for margin, x in zip(self.binned.margins, points, strict=True)
        ]
        return self._heights(np.array(placed))

    @cached_property
    def _tested_heights(self) -> tuple[Floats, Floats, Floats]:
        """The heights at some of the data, those at the same points when they were held out, and their shares."""
        stack = self.stack
        some = slice(None, None, -(-len(stack.tested) // self.scored))
        points, weights = stack.draft.recorded[:, stack.tested[some]], stack.draft.weights[stack.tested[some]]
        return self._heights(points), self._heights(points, stack.held_out[some]), weights / weights.sum()

    @cached_property
    def _norm(self) -> float:
        """The mean height at the estimate's draws, capped since in many dimensions one could outweigh the rest."""
        heights = self._heights(self.stack.density.rvs(self.scored, np.random.default_rng(0)))
        return float(np.minimum(heights, 2 * self._tested_heights[0].max()).mean())

    @property
    def empirical_risk(self) -> Floats:
        inside, _, shares = self._tested_heights
        return np.array([self._norm - 2 * inside @ shares])

    @property
    def own_penalty(self) -> Floats:
        inside, outside, shares = self._tested_heights
        return np.array([2 * max(float((inside - outside) @ shares), 0.0)])

    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        risks = np.empty((2, len(held_out), 1))
        for split, test in enumerate(held_out):
            trained = StackPath(self.binned.training(test), PathOptions())
            heights = trained._at_rows(self.binned.points[:, test > 0])
            risks[0, split] = trained._norm - 2 * np.average(heights, weights=test[test > 0])
            risks[1, split] = trained.empirical_risk[0]
        return risks[0], risks[1]

    @property
    def slow(self) -> bool:
        return True

    def contrasts(self, cells: Ints | slice) -> Floats:
        points = self.binned.points[:, cells]
        rivals = bool(self.binned.axis_grids)  # contrasts matter only in their gaps to another family's
        return -2 * self._at_rows(points)[None] if rivals else np.zeros((1, points.shape[1]))

    def estimate(self, index: int) -> Blend:
        return self.stack.density

    def describe(self, index: int) -> str:
        least, most = self.sizes.min(), self.sizes.max()
        sizes = f"{most} component{'s' * bool(most > 1)}" if least == most else f"{least} to {most} components"
        return f"an average of mixtures with {sizes}"
