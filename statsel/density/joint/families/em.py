"""Mixtures by EM.

A point enters as its moments: 1, its coordinates and their products. Both steps of EM are then one matrix product.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.density.common.multivariate import log_sum
from statsel.density.joint.gaussians import Gaussians

BLOCK = 2**10  # neighbouring points at once, which few of the components reach
REACHED = 1e-4  # a component with less of a block, beside the one with most, is left out of it in later steps
HELD_MOMENTS = 2**24  # the most that are kept between steps
DENSE_STATES = 32  # so few are summed faster by a matrix product than by counting
UNWOUND_EVERY = 3  # steps
SETTLED = 0.05  # a gain in log-likelihood per step and component that is not worth another
# The next three were set on held-out rows of real tables, where each can be doubled or halved at little cost.
WIDENING = 0.3  # times (variables / observations)²: the share by which a component's variances are raised
INFLATION = 0.5  # times variables / observations: the share by which its whole covariance is raised
POOLING = 0.1  # times the squared number of variables: the observations' worth of the common shape in each component
PRIOR_ROWS = 0.2  # that each component is given of the overall chances of the states


@cache
def _upper(d: int) -> tuple[Ints, Ints]:
    return np.triu_indices(d)


class Components(NamedTuple):
    """Gaussians, and for each variable that has states their chances in each component."""

    gaussians: Gaussians
    chances: tuple[Floats, ...]


@dataclass(frozen=True, eq=False)
class WeightedPoints:
    """Points (d, K) near the unit scale, their `weights` in observations, and their `states` (c, K).

    `overall` holds the chances of each variable's states in all the data, and `turns` the length after which each
    coordinate repeats, or 0.
    """

    points: Floats
    weights: Floats
    states: Ints
    overall: tuple[Floats, ...]
    turns: Floats

    def take(self, which: Ints | slice) -> "WeightedPoints":
        """Return the chosen points."""
        return replace(self, points=self.points[:, which], weights=self.weights[which], states=self.states[:, which])

    def clustered(self) -> "WeightedPoints":
        """Return the points in the order of a k-d tree, whose leaves are the `blocks`."""

        def ordered(rows: Ints, depth: int) -> list[Ints]:
            if len(rows) <= BLOCK or not len(self.points):
                return [rows]
            half = -(-len(rows) // (2 * BLOCK)) * BLOCK
            rows = rows[self.points[depth % len(self.points), rows].argpartition(half)]
            return ordered(rows[:half], depth + 1) + ordered(rows[half:], depth + 1)

        return self.take(np.concatenate(ordered(np.arange(len(self.weights)), 0)))

    @cached_property
    def moments(self) -> Floats:
        """The moments of every point."""
        return moments_of(self.points)

    @cached_property
    def _with_indicators(self) -> Floats:
        pairs = zip(self.states, self.overall, strict=True)
        return np.concatenate([self.moments, *(own == np.arange(len(chances))[:, None] for own, chances in pairs)])

    def _parts(self) -> Iterator["WeightedPoints"]:
        return (self.take(slice(start, start + BLOCK)) for start in range(0, len(self.weights), BLOCK))

    @cached_property
    def _held(self) -> list["WeightedPoints"]:
        return list(self._parts())

    def blocks(self) -> Iterator["WeightedPoints"]:
        """Yield the points in parts, which keep their moments if there is room."""
        return iter(self._held) if self.points.size * len(self.points) < 2 * HELD_MOMENTS else self._parts()

    def sums(self, owned: Floats) -> Floats:
        """Return, for each row of weights, the sums of the moments and then of each state."""
        if 0 < sum(map(len, self.overall)) <= DENSE_STATES:
            return owned @ self._with_indicators.T
        sums = owned @ self.moments.T
        return np.hstack([sums, state_sums(owned, self.states, self.overall)]) if self.overall else sums


def moments_of(points: Floats) -> Floats:
    """Return the moments of points, whose coordinates run along the first dimension."""
    first, second = _upper(len(points))
    return np.concatenate([np.ones((1, *points.shape[1:])), points, points[first] * points[second]])


def state_sums(owned: Floats, states: Ints, overall: tuple[Floats, ...]) -> Floats:
    """Return the sum of each row of weights in each state of each variable. A variable's states broadcast to them."""
    count = owned.size // owned.shape[-1]
    rows = np.arange(count).reshape(*owned.shape[:-1], 1)
    sums = [
        np.bincount((rows * len(chances) + own).ravel(), owned.ravel(), count * len(chances)).reshape(count, -1)
        for own, chances in zip(states, overall, strict=True)
    ]
    return np.hstack([np.empty((count, 0)), *sums])


def maximise(sums: Floats, cloud: WeightedPoints, *, pooled: bool = True) -> Components:
    """Return the components with these sums. Small ones are widened, and drawn to the shape that all share."""
    d, sizes = len(cloud.points), np.maximum(sums[:, :1], 1e-9)
    (first, second), end = _upper(d), (d + 1) * (d + 2) // 2
    means, covariances = sums[:, 1 : d + 1] / sizes, np.empty((len(sums), d, d))
    covariances[:, first, second] = covariances[:, second, first] = sums[:, d + 1 : end] / sizes
    variances = np.einsum("kii->ki", covariances)
    least = 1e-13 * variances + 1e-15
    covariances -= means[:, :, None] * means[:, None]
    variances += np.abs(variances) * (WIDENING * (d / np.maximum(sizes, 1)) ** 2) + least
    covariances *= 1 + INFLATION * d / np.maximum(sizes[:, :, None], d + 1)
    if pooled and d > 1 and len(sums) > 1:
        scales = np.exp(np.linalg.slogdet(covariances)[1] / d)[:, None, None]
        common = np.einsum("k,kij->ij", sizes[:, 0] / sizes.sum(), covariances / scales)
        common /= np.exp(np.linalg.slogdet(common)[1] / d)
        covariances += (scales * common - covariances) * (POOLING * d**2 / (POOLING * d**2 + sizes))[:, :, None]
    chances = []
    for overall in cloud.overall:
        counts, end = sums[:, end : end + len(overall)] + PRIOR_ROWS * overall, end + len(overall)
        chances.append(counts / counts.sum(axis=1, keepdims=True))
    return Components(Gaussians(sizes[:, 0] / sizes.sum(), means, covariances), tuple(chances))


def coefficients_of(gaussians: Gaussians) -> Floats:
    """Return the factors on a point's moments that give the log of each component's part of the density."""
    precisions, (first, second) = np.linalg.inv(gaussians.covariances), _upper(gaussians.means.shape[1])
    linear = np.einsum("kij,kj->ki", precisions, gaussians.means)
    spread = np.linalg.slogdet(gaussians.covariances)[1]
    constant = np.log(gaussians.shares) - (spread + np.einsum("ki,ki->k", linear, gaussians.means)) / 2
    quadratic = precisions[:, first, second] * np.where(first == second, -0.5, -1.0)
    return np.concatenate([constant[:, None], linear, quadratic], axis=1)


def log_parts(mixture: Components, coefficients: Floats, cloud: WeightedPoints, used: Array | slice) -> Floats:
    """Return the log of the `used` components' parts of the density at each point, up to a constant."""
    logs: Floats = coefficients[used] @ cloud.moments
    for chances, states in zip(mixture.chances, cloud.states, strict=True):
        logs += np.log(np.maximum(chances[used], 1e-300)).take(states, axis=1)
    return logs


def apportion(logs: Floats, weights: Floats) -> Floats:
    """Turn log parts into parts of the weights along the first dimension, in place; return the log of their totals."""
    top = logs.max(axis=0)
    logs -= top
    parts = np.maximum(logs, -60, out=np.empty_like(logs, np.float32))  # whose exponential is several times as fast
    np.exp(parts, out=parts)
    totals = parts.sum(axis=0)
    np.multiply(parts, weights / totals, out=logs)
    return np.asarray(top + np.log(totals))


def unwound(mixture: Components, cloud: WeightedPoints, rng: np.random.Generator) -> WeightedPoints:
    """Return the points with each angle on a turn drawn under the mixture, which makes EM fit a wrapped one."""
    coefficients = coefficients_of(mixture.gaussians)
    for line in cloud.turns.nonzero()[0]:
        images, logs = [], []
        for turn in (-1, 0, 1):
            points = cloud.points.copy()
            points[line] += cloud.turns[line] * (turn - np.rint(points[line] / cloud.turns[line]))
            parts = (log_parts(mixture, coefficients, p, slice(None)) for p in replace(cloud, points=points).blocks())
            images.append(points)
            logs.append(np.concatenate(list(map(log_sum, parts))))
        chosen = (logs + rng.gumbel(size=(3, len(cloud.weights)))).argmax(axis=0)
        cloud = replace(cloud, points=np.choose(chosen, images))
    return cloud


def improve(mixture: Components, cloud: WeightedPoints, steps: int) -> Components:
    """Return the mixture after EM. Components with too few observations are dropped."""
    reached, reaching, rng = -np.inf, dict[int, Ints](), np.random.default_rng(0)
    for step in range(steps):
        if step % UNWOUND_EVERY == 0 and cloud.turns.any():
            cloud, reaching = unwound(mixture, cloud, rng), {}
        coefficients, likelihood = coefficients_of(mixture.gaussians), 0.0
        everyone = np.arange(len(coefficients))
        sums = np.zeros((len(everyone), coefficients.shape[1] + sum(map(len, cloud.overall))))
        for block, part in enumerate(cloud.blocks()):
            used = reaching.get(block, everyone)
            owned = log_parts(mixture, coefficients, part, used)
            likelihood += float(apportion(owned, part.weights) @ part.weights)
            found = part.sums(owned)
            sums[used] += found
            reaching[block] = used[found[:, 0] >= REACHED * found[:, 0].max()]
        kept = sums[:, 0] >= min(len(cloud.points) + 2, sums[:, 0].max())
        mixture, gain, reached = maximise(sums[kept], cloud), likelihood - reached, likelihood
        if not kept.all():
            places = kept.cumsum() - 1
            reaching = {block: places[used[kept[used]]] for block, used in reaching.items() if kept[used].any()}
        elif abs(gain) < SETTLED * len(sums):
            break
    return mixture


def single(cloud: WeightedPoints) -> Components:
    """Return the one component that fits all the points."""
    return maximise(np.add.reduce([part.sums(part.weights[None]) for part in cloud.blocks()]), cloud)
