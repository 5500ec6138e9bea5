"""What the linear families of one variable share."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from statsel.arrays import Array, Floats
from statsel.binning.cells import Cells
from statsel.binning.univariate import UnivariateData
from statsel.density.common.curve import Curve
from statsel.selection.paths import LinearPath

PROBES = 512  # points that stand for the data in the diagonal of a product between families


class UnivariatePath(LinearPath):
    """Linear estimators that apply to any weights on the line, not just to the binned sample's."""

    binned: UnivariateData

    @abstractmethod
    def features_of(self, cells: Cells, weights: Floats) -> Array:
        """Return the features of weights on any cells."""

    @abstractmethod
    def heights(self, index: int, features: Array) -> tuple[Cells, Floats]:
        """Return a mesh, and on it one candidate's signed estimate for each row of features."""

    def features(self, weights: Floats) -> Array:
        return self.features_of(self.binned.cells, weights)

    def overlap(self, features: Array, mesh: Cells, heights: Floats) -> Floats:
        """Return the integral of each candidate's estimate times a step function, row by row, (S, H)."""
        return self.pair(features, self.features_of(mesh, heights * (mesh.right - mesh.left)))[0]

    def against(self, other: LinearPath, index: int) -> tuple[Floats, Floats]:
        assert isinstance(other, UnivariatePath)

        def product(own: Array, theirs: Array) -> Floats:
            return self.overlap(own, *other.heights(index, theirs))

        cells, square = self.binned.cells, self.binned.sum_sq_weights
        if len(cells) > PROBES:
            points, repeats = np.unique(
                cells.quantiles(square.cumsum(), (np.arange(PROBES) + 0.5) / PROBES), return_counts=True
            )
            square = repeats * square.sum() / PROBES
        else:
            points = cells.points
        diagonal = np.zeros(len(self))
        for start in range(0, len(points), 64):
            evaluations = Cells.at(points[start : start + 64])
            each = np.eye(len(evaluations))
            diagonal += square[start : start + 64] @ product(
                self.features_of(evaluations, each), other.features_of(evaluations, each)
            )
        return product(self.whole, other.whole)[0], diagonal


class MultiplierPath(LinearPath):
    """K(x, y) = Σⱼ λⱼ φⱼ(x) φⱼ(y) in an orthonormal basis. Features are the coefficients; `multipliers` is (H, J)."""

    multipliers: Floats

    @property
    @abstractmethod
    def noise(self) -> Floats:
        """Σᵢ φⱼ(Xᵢ)²/n² for each j."""

    @cached_property
    def _squared(self) -> Floats:
        return self.multipliers**2

    def products(self, first: Array, second: Array) -> Floats:
        """Return the products of coefficients, (S, J)."""
        products: Floats = first * second
        return products

    def pair(self, first: Array, second: Array) -> tuple[Floats, Floats]:
        products = self.products(first, second)
        return products @ self.multipliers.T, products @ self._squared.T

    @cached_property
    def diagonal(self) -> tuple[Floats, Floats]:
        noise = self.noise
        return self.multipliers @ noise, self._squared @ noise

    def against(self, other: LinearPath, index: int) -> tuple[Floats, Floats]:
        if other is not self:
            return super().against(other, index)  # type: ignore[safe-super]
        shared = self.multipliers * self.multipliers[index]
        return shared @ self.products(self.whole, self.whole)[0], shared @ self.noise


def with_far_values(curve: Curve, binned: UnivariateData, covered: slice | list[slice], width: float) -> Curve:
    """Return `curve`, fitted to the `covered` cells, with a bump of half-width `width` on each of the others."""
    runs = covered if isinstance(covered, list) else [covered]
    if sum(run.stop - run.start for run in runs) == len(binned.cells):
        return curve
    far = np.ones(len(binned.cells), bool)
    for run in runs:
        far[run] = False
    cells, weight = binned.cells.take(far), binned.weight[far]
    reach = np.maximum(width, 8 * np.abs(np.spacing(cells.points)))
    left, right = (
        np.maximum(cells.left - reach, binned.axis.support[0]),
        np.minimum(cells.right + reach, binned.axis.support[1]),
    )
    edges = np.unique(np.concatenate([left, right]))
    level = weight / (right - left)
    changes = np.bincount(edges.searchsorted(left), level, len(edges)) - np.bincount(
        edges.searchsorted(right), level, len(edges)
    )
    open_bumps = np.sort(left).searchsorted(edges, "right") - np.sort(right).searchsorted(edges, "right")
    bumps = Curve.steps(edges, np.where(open_bumps > 0, np.maximum(changes.cumsum(), 0), 0)[:-1])
    return Curve.mixture([curve, bumps], [1 - weight.sum(), weight.sum() / bumps.mass])
