"""Mixtures grown by splitting components (after Ueda et al., 2000). Every way to split each one is tried at once."""

from collections.abc import Iterator

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.density.joint.families.em import (
    Components,
    WeightedPoints,
    apportion,
    coefficients_of,
    improve,
    log_parts,
    maximise,
    moments_of,
    single,
    state_sums,
    unwound,
)

STEPS, SPLIT_STEPS = 10, 4  # of EM: on the whole mixture, and on each pair of halves
EARLY_STEPS = 30  # over the number of components: the further steps that small mixtures can afford
FASTER_FROM = 16  # components; smaller mixtures grow by a half in each round, and larger ones by `GROWTH`
GROWTH = 0.8
SPLIT_POINTS = 400  # of a component and for each variable, on which its splits are tried
STATES_TRIED = 4  # variables, by whose states a component may be split in one round


def _members(mixture: Components, cloud: WeightedPoints, rng: np.random.Generator) -> tuple[Floats, Ints, Floats]:
    """Return each component's sums, and the positions and weights, (k, m), of points that stand for it.

    Each point goes to one component, drawn by its parts of the density. Rows are padded with points of no weight.
    """
    coefficients, found, owners = coefficients_of(mixture.gaussians), [], []
    for part in cloud.blocks():
        owned = log_parts(mixture, coefficients, part, slice(None))
        apportion(owned, part.weights)
        found.append(part.sums(owned))
        used = (found[-1][:, 0] >= 1e-4 * found[-1][:, 0].max()).nonzero()[0]
        running = owned[used].cumsum(axis=0)
        owners.append(used[(running[:-1] < rng.random(len(part.weights)) * running[-1]).sum(axis=0)])
    sums, owner = np.add.reduce(found), np.concatenate(owners)
    counts = np.bincount(owner, minlength=len(sums))[:, None]
    width = min(int(counts.max()), 2 * len(owner) // len(sums) + 1, SPLIT_POINTS * max(len(cloud.points), 1))
    ranks = (np.arange(width) * np.maximum(counts / width, 1)).astype(np.intp)
    rows = owner.argsort(kind="stable")[(counts.cumsum()[:, None] - counts + ranks).clip(max=len(owner) - 1)]
    weights = cloud.weights[rows] * (ranks < counts) + 1e-300
    return sums, rows, weights * (sums[:, :1] / weights.sum(axis=1, keepdims=True))


def _ways(mixture: Components, points: Floats, states: Ints, weights: Floats, rng: np.random.Generator) -> Bools:
    """Return ways, (k, W, m), to halve components: across one of three axes, by radius or by a state."""
    ways, along, gaussians = [], rng.random(weights.shape), mixture.gaussians
    if len(points):
        variances, axes = np.linalg.eigh(gaussians.covariances)
        white = (axes / np.sqrt(np.abs(variances))[:, None]).mT @ (points.swapaxes(0, 1) - gaussians.means[:, :, None])
        squares, along = np.einsum("kdm,kdm->km", white, white), white[:, -1]
        pulled = white * (weights * squares)[:, None]
        flattest = np.linalg.eigh(pulled @ white.mT)[1][:, :, 0]
        across = np.stack([pulled.sum(axis=2), flattest], axis=1) @ white > 0
        ways += [along > 0, across[:, 0], across[:, 1], squares < len(points)]
    for variable in rng.permutation(len(states))[:STATES_TRIED]:
        own, levels = states[variable], (mixture.chances[variable][0],)
        means = state_sums(weights * along, own[None], levels) / (state_sums(weights, own[None], levels) + 1e-300)
        means = np.take_along_axis(means, own, axis=1)
        ways.append(means > np.average(means, axis=1, weights=weights, keepdims=True))
    return np.stack(ways, axis=1)


def _logs(mixture: Components, moments: Floats, states: Ints) -> Floats:
    """Return the log densities, (k, J, m), of J components for each of k sets of points, each with its share."""
    count = len(moments)
    logs: Floats = coefficients_of(mixture.gaussians).reshape(count, -1, moments.shape[1]) @ moments
    for chances, own in zip(mixture.chances, states, strict=True):
        table = np.log(np.maximum(chances, 1e-300)).reshape(count, -1, chances.shape[1])
        logs += np.take_along_axis(table, own[:, None], axis=2)
    return logs


def _split(mixture: Components, cloud: WeightedPoints, rng: np.random.Generator) -> Components:
    """Return the mixture with its most promising components split."""
    sums, rows, weights = _members(mixture, cloud, rng)
    points, states, count = cloud.points[:, rows], cloud.states[:, rows], len(sums)
    moments, side = (
        np.ascontiguousarray(moments_of(points).swapaxes(0, 1)),
        _ways(mixture, points, states, weights, rng),
    )
    owned = (np.stack([side, ~side], axis=1) * 0.98 + 0.01) * weights[:, None, None]  # (k, 2, W, m)
    for _ in range(SPLIT_STEPS):
        flat = owned.reshape(count, -1, rows.shape[1])
        halves = (flat @ moments.mT).reshape(-1, moments.shape[1])
        halves = np.hstack([halves, state_sums(flat, states[:, :, None], cloud.overall)])
        owned = _logs(maximise(halves, cloud, pooled=False), moments, states).reshape(owned.shape)
        totals = apportion(owned.swapaxes(0, 1), weights[:, None]) + np.log(side.shape[1])
    gains = np.einsum("kwm,km->kw", totals - _logs(mixture, moments, states), weights)
    pairs = halves.reshape(count, 2, side.shape[1], -1)
    gains[pairs[..., 0].min(axis=1) < len(points) + 2] = -np.inf
    wanted = max(int(count * (GROWTH if count >= FASTER_FROM else 0.5)), 1)
    chosen = np.argsort(-gains.max(axis=1))[: min(wanted, np.isfinite(gains).any(axis=1).sum())]
    best = pairs[chosen, :, gains[chosen].argmax(axis=1)].reshape(-1, sums.shape[1])
    return maximise(np.concatenate([np.delete(sums, chosen, axis=0), best]), cloud)


def grow(cloud: WeightedPoints, rng: np.random.Generator) -> Iterator[Components]:
    """Yield ever larger mixtures."""
    mixture = single(cloud)
    while True:
        yield mixture
        mixture = _split(mixture, unwound(mixture, cloud, rng) if cloud.turns.any() else cloud, rng)
        mixture = improve(mixture, cloud, STEPS + EARLY_STEPS // len(mixture.gaussians.shares))
