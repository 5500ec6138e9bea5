"""Gaussian mixtures by EM, grown by splitting components.

A point enters as its moments: 1, its coordinates and their products. Both steps of EM are then one matrix product.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.joint.gaussians import Gaussians

BLOCK = 2**14  # points at once
MOST_COMPONENTS = 24
STEPS, SPLIT_STEPS = 25, 5
SETTLED = 0.05  # a gain in log-likelihood per step that is not worth another
WIDENING = 8.0  # over the squared number of observations: the share by which a component's variances are raised
PATIENCE = 2  # rounds of splitting that gain less than they cost


@cache
def _upper(d: int) -> tuple[Ints, Ints]:
    return np.triu_indices(d)


@dataclass(frozen=True, eq=False)
class WeightedPoints:
    """Points (d, K) near the unit scale, their `weights` in observations, and the variance of each over its cell."""

    points: Floats
    weights: Floats
    variances: Floats

    @cached_property
    def moments(self) -> Floats:
        """The moments of every point."""
        first, second = _upper(len(self.points))
        products = self.points[first] * self.points[second]
        products[first == second] += self.variances
        return np.concatenate([np.ones((1, len(self.weights))), self.points, products])

    def blocks(self) -> Iterator["WeightedPoints"]:
        """Yield the cloud in parts of bounded size."""
        if len(self.weights) <= 4 * BLOCK:
            yield self
            return
        for start in range(0, len(self.weights), BLOCK):
            part = slice(start, start + BLOCK)
            yield WeightedPoints(self.points[:, part], self.weights[part], self.variances[:, part])


def parameters(mixture: Gaussians) -> int:
    """Return the number of free parameters."""
    components, d = mixture.means.shape
    return int(components * (d + 1) * (d + 2) // 2 - 1)


def _maximise(sums: Floats, d: int) -> Gaussians:
    """Return the components with these sums of moments. Small ones are widened, which stops them from collapsing."""
    sizes, (first, second) = np.maximum(sums[:, 0], 1e-9), _upper(d)
    means, covariances = sums[:, 1 : d + 1] / sizes[:, None], np.empty((len(sums), d, d))
    covariances[:, first, second] = covariances[:, second, first] = sums[:, d + 1 :] / sizes[:, None]
    variances = np.einsum("kii->ki", covariances)
    least = 1e-12 * variances + 1e-14
    covariances -= means[:, :, None] * means[:, None]
    variances += np.abs(variances) * (WIDENING / np.maximum(sizes[:, None], 1) ** 2) + least
    return Gaussians(sizes / sizes.sum(), means, covariances)


def _log_parts(mixture: Gaussians, moments: Floats) -> Floats:
    """Return the logarithm of each component's part of the density, averaged over each point's cell."""
    d = mixture.means.shape[1]
    precisions, (first, second) = np.linalg.inv(mixture.covariances), _upper(d)
    linear = np.einsum("kij,kj->ki", precisions, mixture.means)
    spread = np.linalg.slogdet(mixture.covariances)[1] + d * np.log(2 * np.pi)
    constant = np.log(mixture.shares) - (spread + np.einsum("ki,ki->k", linear, mixture.means)) / 2
    quadratic = precisions[:, first, second] * np.where(first == second, -0.5, -1.0)
    return np.asarray(np.column_stack([constant, linear, quadratic]) @ moments)


def _normalise(logs: Floats) -> Floats:
    """Turn log parts into shares along the first dimension, in place, and return the log of their totals."""
    top = logs.max(axis=0)
    logs -= top
    np.exp(np.maximum(logs, -60, out=logs), out=logs)
    totals = logs.sum(axis=0)
    logs /= totals
    return np.asarray(top + np.log(totals))


def improve(mixture: Gaussians, cloud: WeightedPoints, steps: int) -> tuple[Gaussians, float]:
    """Return the mixture after EM, and its log-likelihood. Components with too few observations are dropped."""
    d, reached = len(cloud.points), -np.inf
    for _ in range(steps):
        sums, likelihood = np.zeros((len(mixture.shares), (d + 1) * (d + 2) // 2)), 0.0
        for part in cloud.blocks():
            shares = _log_parts(mixture, part.moments)
            likelihood += float(_normalise(shares) @ part.weights)
            shares *= part.weights
            sums += shares @ part.moments.T
        kept = sums[:, 0] >= min(d + 2, sums[:, 0].max())
        mixture, gain, reached = _maximise(sums[kept], d), likelihood - reached, likelihood
        if abs(gain) < SETTLED and kept.all():
            break
    return mixture, reached


def _ways_to_split(cloud: WeightedPoints, weights: Floats, mean: Floats, covariance: Floats) -> Floats:
    """Return four ways to halve a component: across its longest, most skewed or flattest axis, or by radius."""
    variances, axes = np.linalg.eigh(covariance)
    white = (axes / np.sqrt(np.abs(variances))).T @ (cloud.points - mean[:, None])
    squares = np.einsum("dk,dk->k", white, white)
    pulled = white * (weights * squares)
    flattest = np.linalg.eigh(pulled @ white.T)[1][:, 0]
    return np.array([white[-1] > 0, pulled.sum(axis=1) @ white > 0, flattest @ white > 0, squares < len(white)], float)


def _split(mixture: Gaussians, cloud: WeightedPoints, penalty_per_parameter: float) -> Gaussians:
    """Return the mixture with its most promising component split, and up to a third if each is worth its penalty."""
    d, moments, k = len(cloud.points), cloud.moments, len(mixture.shares)
    owned = _log_parts(mixture, moments)
    whole = owned - np.log(mixture.shares)[:, None]
    _normalise(owned)
    owned *= cloud.weights
    gains, halves = np.empty(k), []
    for j, weights in enumerate(owned):
        own = (weights > 1e-3 * cloud.weights).nonzero()[0]
        part, some = WeightedPoints(cloud.points[:, own], weights[own], cloud.variances[:, own]), moments[:, own]
        side = _ways_to_split(part, part.weights, mixture.means[j], mixture.covariances[j])
        shares: Floats = np.array([side, 1 - side]) * 0.98 + 0.01
        for _ in range(SPLIT_STEPS):
            sums = (shares * part.weights).reshape(8, -1) @ some.T
            shares = _log_parts(_maximise(sums, d), some).reshape(2, 4, -1)
            fits = (_normalise(shares) + np.log(4) - whole[j, own]) @ part.weights
        fits[sums[:, 0].reshape(2, 4).min(axis=0) < d + 2] = -np.inf
        gains[j] = fits.max()
        halves.append(sums[fits.argmax() :: 4])
    ranked = np.argsort(-gains)[: max(min(k // 3 + 1, int((gains > penalty_per_parameter).sum())), 1)]
    return _maximise(np.concatenate([np.delete(owned @ moments.T, ranked, axis=0), *(halves[j] for j in ranked)]), d)


def grow(cloud: WeightedPoints, penalty_per_parameter: float) -> list[tuple[Gaussians, float]]:
    """Return ever larger mixtures with their log-likelihoods, until more parameters stop being worth their penalty."""
    d = len(cloud.points)
    found = [improve(_maximise((cloud.moments @ cloud.weights)[None], d), cloud, 1)]
    each = parameters(found[0][0]) + 1
    most, best, idle = min(MOST_COMPONENTS, cloud.weights.sum() / (2 * each)), -np.inf, 0
    while True:
        mixture, likelihood = found[-1]
        worth = likelihood - penalty_per_parameter * parameters(mixture)
        idle, best = (0, worth) if worth > best + 1 else (idle + 1, best)
        if idle == PATIENCE or len(mixture.shares) + 1 > most or len(found) > MOST_COMPONENTS:
            return found
        found.append(improve(_split(mixture, cloud, penalty_per_parameter * each), cloud, STEPS))
