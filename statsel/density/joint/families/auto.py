"""The default in the plane: a weighted sum of the best mixture and the best kernel estimate.

The two err in different ways, so their sum is often better than either. The contrast is quadratic in the weight.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.common.multivariate import Blend
from statsel.density.joint.data import JointData
from statsel.density.joint.families.mixtures import MixturePath
from statsel.density.joint.families.plane import PlanePath
from statsel.density.univariate.families.kernel import Kernel
from statsel.selection.family import PathOptions
from statsel.selection.paths import Path

SHARES = np.linspace(1, 0, 5)  # of the mixture
MOST_REFINEMENTS = 2
DISTANCE_DRAWS = 2**12  # give the distance between the two to a few percent


def _winner(path: Path) -> int:
    return int((path.empirical_risk + path.own_penalty).argmin())


class BlendPath(Path):
    """The sum at several weights. Resampling chooses both its parts again in every training set."""

    binned: JointData
    family = "adaptive"

    def __init__(self, binned: JointData, request: PathOptions) -> None:
        self.binned, self.tuning = binned, {"mixture share": SHARES}
        for refinement in range(MOST_REFINEMENTS + 1):
            kernels = PlanePath(Kernel(), binned, PathOptions(stretch=refinement), sharpened=True)
            if kernels.stretch(_winner(kernels)) <= 0:
                break
        self.parts = [(path, _winner(path)) for path in (MixturePath(binned, request), kernels)]
        self.densities: list[Blend] = [path.estimate(index) for path, index in self.parts]

    @staticmethod
    def _weighted(values: Floats | list[float]) -> Floats:
        return SHARES * values[0] + (1 - SHARES) * values[1]

    @cached_property
    def empirical_risk(self) -> Floats:
        draws = Blend(tuple(self.densities), np.full(2, 0.5)).rvs(DISTANCE_DRAWS, np.random.default_rng(0))
        first, second = (density.pdf(draws) for density in self.densities)
        distance = np.mean((first - second) * ((first - second) / np.maximum((first + second) / 2, 1e-300)))
        return self._weighted([path.empirical_risk[i] for path, i in self.parts]) - SHARES * (1 - SHARES) * distance

    @property
    def own_penalty(self) -> Floats:
        return self._weighted([path.own_penalty[index] for path, index in self.parts])

    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        binned, risks = self.binned, np.empty((2, len(held_out), len(self)))
        for split, test in enumerate(held_out):
            weight, square = binned.training_part(test)
            trained = BlendPath(replace(binned, weight=weight, sum_sq_weights=square).occupied(), PathOptions())
            shift = (weight - test / test.sum()) * ~binned.far
            optimism = self._weighted([2 * shift @ density.pdf(binned.points) for density in trained.densities])
            risks[:, split] = trained.empirical_risk + optimism, trained.empirical_risk
        return risks[0], risks[1]

    @property
    def slow(self) -> bool:
        return self.parts[0][0].slow

    def contrasts(self, cells: Ints | slice) -> Floats:
        heights = np.array([density.pdf(self.binned.points[:, cells]) for density in self.densities])
        return np.asarray(-2 * np.column_stack([SHARES, 1 - SHARES]) @ heights * ~self.binned.far[cells])

    def estimate(self, index: int) -> Blend:
        share = SHARES[index]
        if share in (0, 1):
            return self.densities[int(1 - share)]
        return Blend(tuple(self.densities), np.array([share, 1 - share]))

    def describe(self, index: int) -> str:
        mixture, kernel = (path.describe(winner) for path, winner in self.parts)
        share = SHARES[index]
        return f"a blend of {mixture} ({share:.0%}) and {kernel}" if 0 < share < 1 else mixture if share else kernel

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        kernels, winner = self.parts[1]
        return kernels.remarks(winner, criterion) if SHARES[index] < 1 else []
