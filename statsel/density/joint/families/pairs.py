"""Gaussian kernel estimators of three or more variables, scored on pairs of observations."""

from functools import cached_property

import numpy as np

from statsel.arrays import Array, Floats
from statsel.density.common.multivariate import Blend
from statsel.density.joint.data import JointData
from statsel.density.joint.families.base import (
    JointPath,
    bandwidth_range,
    bandwidth_tuning,
    describe_bandwidths,
    supports,
)
from statsel.density.joint.families.grid import with_far_rows
from statsel.density.joint.gaussians import GaussianKDE, kernel_matrix
from statsel.density.univariate.families.kernel import Kernel
from statsel.progress import progress
from statsel.selection.family import PathOptions, per_axis
from statsel.selection.paths import ends_note

BLOCK = 1024  # points, within which all pairs are summed
BLOCKS = 2
PER_OCTAVE = 4
CORRELATED = 0.3  # weaker correlations are not worth a tilted kernel


class PairPath(JointPath):
    """Kernels of one shape at several sizes: upright, and with the data's correlations if those matter.

    Features are the weights themselves. Sums over pairs are exact up to `BLOCK` points; past that, the pairs within
    random blocks stand for all pairs of distinct points.
    """

    family = "kernel"

    def __init__(self, family: Kernel, binned: JointData, request: PathOptions) -> None:
        self.binned, self.given, self.support = binned, family.bandwidths is not None, supports(binned)
        self.floor, low, high = bandwidth_range(binned, request)
        shapes: list[Floats] = [np.eye(binned.dimensions)]
        if self.given:
            bandwidths = np.array(
                [per_axis("bandwidths", each, binned.dimensions) for each in family.bandwidths], float
            )
        else:
            steps = np.arange(int(PER_OCTAVE * np.log2((high / low).min())) + 2)
            bandwidths = np.outer(2 ** (steps / PER_OCTAVE), low)
            shapes += self._correlation_root()
        self.sizes = len(bandwidths)
        self.roots = [widths[:, None] * shape for shape in shapes for widths in bandwidths]
        self.tuning = bandwidth_tuning(binned, np.tile(bandwidths, (len(shapes), 1)))
        if len(shapes) > 1:
            self.tuning["correlated"] = np.arange(len(self.roots)) >= self.sizes
        self.near = np.arange(len(binned.weight))[binned.near]
        count = len(self.near)
        blocks = min(-(-count // BLOCK), BLOCKS)
        size = min(count // blocks, BLOCK)
        self.blocks = np.random.default_rng(0).permutation(self.near)[: blocks * size].reshape(blocks, size)
        self.pairs_per_pair = count * (count - 1) / (blocks * size * (size - 1))
        sampled = count > 2 * BLOCKS * BLOCK and not self.given
        self.trusted = sampled * binned.axis_grids[0].scale * (BLOCKS * BLOCK) ** (-1 / (4 + binned.dimensions))

    def _correlation_root(self) -> list[Floats]:
        binned = self.binned
        ranges = np.array([(r.centre - 4 * r.spread, r.centre + 4 * r.spread) for r in binned.axis_grids]).T[:, :, None]
        covariance = np.cov(binned.points.clip(*ranges), aweights=binned.weight)
        covariance += np.diag([axis_grid.step**2 + 1e-4 * axis_grid.scale**2 for axis_grid in binned.axis_grids])
        correlation = covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
        worthwhile = np.abs(np.tril(correlation, -1)).max() > CORRELATED and np.isinf(self.support).all()
        return [np.linalg.cholesky(correlation)] if worthwhile else []

    def features(self, weights: Floats) -> Array:
        return weights

    def _own(self, weights: Floats, roots: list[Floats]) -> Floats:
        """Return Σ weightsᵢ·K(xᵢ, xᵢ) for each row of weights and each kernel."""
        weights, near = weights[:, self.binned.near], self.near
        if np.isinf(self.support).all():  # the kernel is then the same at every point
            weights, near = weights.sum(axis=1, keepdims=True), near[:1]
        points = self.binned.points[:, near].T[:, :, None]
        return np.column_stack([weights @ kernel_matrix(points, points, root, self.support).ravel() for root in roots])

    def _apart(self, first: Floats, second: Floats, root: Floats) -> Floats:
        """Return Σ firstᵢ·secondⱼ·K(xᵢ, xⱼ) over i ≠ j, between every two rows of weights."""
        sums = np.zeros((len(first), len(second)))
        for block in self.blocks:
            kernels = kernel_matrix(self.binned.points[:, block], self.binned.points[:, block], root, self.support)
            np.fill_diagonal(kernels, 0)
            sums += first[:, block] @ kernels @ second[:, block].T
        return sums * self.pairs_per_pair

    def _stand_ins(self, root: Floats) -> list[tuple[float, Floats]]:
        """Return kernels and the factors with which their sums give this one's.

        A narrow kernel covers too few of the sampled pairs. Its sum is smooth in the squared bandwidth, and is
        extrapolated by the parabola through three wider ones.
        """
        t = (root[0, 0] / self.trusted) ** 2 if self.trusted else 1.0
        if t >= 1:
            return [(1.0, root)]
        factors = (t - 2) * (t - 3) / 2, (t - 1) * (3 - t), (t - 1) * (t - 2) / 2
        return [(factor, root * np.sqrt(node / t)) for node, factor in enumerate(factors, start=1)]

    def _sums_apart(self, first: Floats, second: Floats, roots: list[Floats]) -> Floats:
        """Return the sums over pairs of distinct points, for each kernel and every two rows of weights."""
        sums = np.zeros((len(roots), len(first), len(second)))
        known: dict[bytes, Floats] = {}
        for position, root in enumerate(progress(roots, "Summing pairs", len(roots))):
            for factor, each in self._stand_ins(root):
                key = np.round(each / self.roots[0].diagonal()[:, None], 9).tobytes()
                if key not in known:
                    known[key] = self._apart(first, second, each)
                sums[position] += factor * known[key]
        return sums

    def _sums(self, first: Floats, second: Floats, roots: list[Floats]) -> Floats:
        """Return the sums over all pairs for each row of weights and each kernel, (S, H)."""
        return np.asarray(
            self._own(first * second, roots) + np.einsum("hss->sh", self._sums_apart(first, second, roots))
        )

    @cached_property
    def _both_roots(self) -> list[Floats]:
        return [*self.roots, *(np.sqrt(2) * root for root in self.roots)]

    def pair(self, first: Array, second: Array) -> tuple[Floats, Floats]:
        sums = self._sums(first, second, self._both_roots)
        return sums[:, : len(self)], sums[:, len(self) :]

    def across(self, weights: Floats) -> tuple[Floats, Floats]:
        sums = self._sums_apart(weights, weights, self._both_roots)
        heights = self._diagonals(self._both_roots) / self.binned.sum_sq_weights[self.near].sum()
        sums += heights[:, None, None] * (weights @ weights.T)  # rows of one cell may lie in two subsamples
        sums *= 1 - np.eye(len(weights))
        return sums[: len(self)], sums[len(self) :]

    def _diagonals(self, roots: list[Floats]) -> Floats:
        return np.asarray(self._own(self.binned.sum_sq_weights[None], roots)[0])

    @cached_property
    def diagonal(self) -> tuple[Floats, Floats]:
        sums = self._diagonals(self._both_roots)
        return sums[: len(self)], sums[len(self) :]

    def against_own(self, index: int) -> tuple[Floats, Floats]:
        other = self.roots[index] @ self.roots[index].T
        roots = [np.linalg.cholesky(root @ root.T + other) for root in self.roots]
        return self._sums(self.whole, self.whole, roots)[0], self._diagonals(roots)

    def estimate(self, index: int) -> Blend:
        weight = self.binned.weight[self.near]
        bumps = GaussianKDE(self.binned.points[:, self.near], weight / weight.sum(), self.roots[index], self.support)
        return with_far_rows(self.binned, bumps)

    def describe(self, index: int) -> str:
        bandwidths = describe_bandwidths(self.binned, np.linalg.norm(self.roots[index], axis=1))
        return f"a Gaussian kernel with bandwidths {bandwidths}" + (
            " and the data's correlations" if index >= self.sizes else ""
        )

    def stretch(self, index: int) -> int:
        if self.given:
            return 0
        finer = index % self.sizes == 0 and (self.roots[0].diagonal() > 1.01 * self.floor).any()
        lengths = [axis_grid.length for axis_grid in self.binned.axis_grids]
        return int(finer) - int(index % self.sizes == self.sizes - 1 and (self.roots[index].diagonal() < lengths).all())

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        sampled = f"Bandwidths were scored on pairs among {self.blocks.size:,} random rows; the estimate uses all."
        notes = [sampled] if len(self.near) > BLOCK else []
        return notes + (ends_note("bandwidth", self.tuning["bandwidth"], index, given=True) if self.given else [])
