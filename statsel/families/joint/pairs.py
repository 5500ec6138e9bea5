"""Gaussian kernel estimators of three or more variables, scored on pairs of observations."""

from functools import cached_property

import numpy as np

from statsel.arrays import Array, Floats
from statsel.criteria.paths import ends_note
from statsel.estimates.gaussians import Bumps, kernel_matrix
from statsel.estimates.joint import Blend
from statsel.families.base import Request
from statsel.families.depth import per_axis
from statsel.families.joint.base import JointPath, bandwidth_range, bandwidth_tuning, describe_bandwidths, supports
from statsel.families.kernel import Kernel
from statsel.families.mesh import with_far_rows
from statsel.progress import progress
from statsel.tally.joint import JointTally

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

    def __init__(self, family: Kernel, tally: JointTally, request: Request) -> None:
        self.tally, self.given, self.support = tally, family.bandwidths is not None, supports(tally)
        self.floor, low, high = bandwidth_range(tally, request)
        shapes: list[Floats] = [np.eye(tally.dimensions)]
        if self.given:
            bandwidths = np.array([per_axis("bandwidths", each, tally) for each in family.bandwidths], float)
        else:
            steps = np.arange(int(PER_OCTAVE * np.log2((high / low).min())) + 2)
            bandwidths = np.outer(2 ** (steps / PER_OCTAVE), low)
            shapes += self._correlation_root()
        self.sizes = len(bandwidths)
        self.roots = [widths[:, None] * shape for shape in shapes for widths in bandwidths]
        self.tuning = bandwidth_tuning(tally, np.tile(bandwidths, (len(shapes), 1)))
        if len(shapes) > 1:
            self.tuning["correlated"] = np.arange(len(self.roots)) >= self.sizes
        self.near = np.arange(len(tally.weight))[tally.near]
        count = len(self.near)
        blocks = min(-(-count // BLOCK), BLOCKS)
        size = min(count // blocks, BLOCK)
        self.blocks = np.random.default_rng(0).permutation(self.near)[: blocks * size].reshape(blocks, size)
        self.pairs_per_pair = count * (count - 1) / (blocks * size * (size - 1))
        sampled = count > 2 * BLOCKS * BLOCK and not self.given
        self.trusted = sampled * tally.rulers[0].scale * (BLOCKS * BLOCK) ** (-1 / (4 + tally.dimensions))

    def _correlation_root(self) -> list[Floats]:
        tally = self.tally
        ranges = np.array([(r.centre - 4 * r.spread, r.centre + 4 * r.spread) for r in tally.rulers]).T[:, :, None]
        covariance = np.cov(tally.points.clip(*ranges), aweights=tally.weight)
        covariance += np.diag([ruler.step**2 + 1e-4 * ruler.scale**2 for ruler in tally.rulers])
        correlation = covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
        worthwhile = np.abs(np.tril(correlation, -1)).max() > CORRELATED and np.isinf(self.support).all()
        return [np.linalg.cholesky(correlation)] * bool(worthwhile)

    def features(self, weights: Floats) -> Array:
        return weights

    def _own(self, weights: Floats, roots: list[Floats]) -> Floats:
        """Return Σ weightsᵢ·K(xᵢ, xᵢ) for each row of weights and each kernel."""
        weights, near = weights[:, self.tally.near], self.near
        if np.isinf(self.support).all():  # the kernel is then the same at every point
            weights, near = weights.sum(axis=1, keepdims=True), near[:1]
        points = self.tally.points[:, near].T[:, :, None]
        return np.column_stack([weights @ kernel_matrix(points, points, root, self.support).ravel() for root in roots])

    def _apart(self, first: Floats, second: Floats, root: Floats) -> Floats:
        """Return Σ firstᵢ·secondⱼ·K(xᵢ, xⱼ) over i ≠ j, between every two rows of weights."""
        sums = np.zeros((len(first), len(second)))
        for block in self.blocks:
            kernels = kernel_matrix(self.tally.points[:, block], self.tally.points[:, block], root, self.support)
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
        heights = self._diagonals(self._both_roots) / self.tally.square[self.near].sum()
        sums += heights[:, None, None] * (weights @ weights.T)  # rows of one cell may lie in two subsamples
        sums *= 1 - np.eye(len(weights))
        return sums[: len(self)], sums[len(self) :]

    def _diagonals(self, roots: list[Floats]) -> Floats:
        return np.asarray(self._own(self.tally.square[None], roots)[0])

    @cached_property
    def diagonal(self) -> tuple[Floats, Floats]:
        sums = self._diagonals(self._both_roots)
        return sums[: len(self)], sums[len(self) :]

    def against_own(self, index: int) -> tuple[Floats, Floats]:
        other = self.roots[index] @ self.roots[index].T
        roots = [np.linalg.cholesky(root @ root.T + other) for root in self.roots]
        return self._sums(self.whole, self.whole, roots)[0], self._diagonals(roots)

    def estimate(self, index: int) -> Blend:
        weight = self.tally.weight[self.near]
        bumps = Bumps(self.tally.points[:, self.near], weight / weight.sum(), self.roots[index], self.support)
        return with_far_rows(self.tally, bumps)

    def describe(self, index: int) -> str:
        bandwidths = describe_bandwidths(self.tally, np.linalg.norm(self.roots[index], axis=1))
        return f"a Gaussian kernel with bandwidths {bandwidths}" + " and the data's correlations" * (
            index >= self.sizes
        )

    def stretch(self, index: int) -> int:
        if self.given:
            return 0
        finer = index % self.sizes == 0 and (self.roots[0].diagonal() > 1.01 * self.floor).any()
        lengths = [ruler.length for ruler in self.tally.rulers]
        return int(finer) - int(index % self.sizes == self.sizes - 1 and (self.roots[index].diagonal() < lengths).all())

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        sampled = f"Bandwidths were scored on pairs among {self.blocks.size:,} random rows; the estimate uses all."
        notes = [sampled] * (len(self.near) > BLOCK)
        return notes + (ends_note("bandwidth", self.tuning["bandwidth"], index, given=True) if self.given else [])
