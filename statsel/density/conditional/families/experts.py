"""A mixture of a few normal regressions, for a response whose modes move or trade mass as x changes."""

from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats
from statsel.density.conditional.mesh import Mesh
from statsel.numerics.solving import damped_solve

MOST_ITERATIONS = 30
TOLERANCE = 1e-4  # in log likelihood per observation
ROWS_PER_PARAMETER = 8  # with fewer, a mixture fits noise
PENALTY_PER_PARAMETER = 2.5  # in log likelihood, for each parameter


class Experts(NamedTuple):
    """Each component's log share, mean and log standard deviation at each node, (components, nodes)."""

    log_shares: Floats
    means: Floats
    log_scales: Floats
    parameters: int = 0
    score: float = -np.inf

    def parts(self, z: Floats) -> Floats:
        """Return each component's part of the density, (components, nodes, len(z))."""
        exponent = (z - self.means[..., None]) * np.exp(-self.log_scales)[..., None]
        exponent *= exponent / -2
        exponent += (self.log_shares - self.log_scales - np.log(2 * np.pi) / 2)[..., None]
        return np.exp(np.maximum(exponent, -60, out=exponent), out=exponent)


def _features(mesh: Mesh, degree: int) -> Floats:
    """Return 1, the powers of each numeric variable and the indicators of each category, a row for each node."""
    columns: list[Floats] = [np.ones((mesh.size, 1))]
    for nodes, index in zip(mesh.axes, np.unravel_index(np.arange(mesh.size), mesh.shape), strict=True):
        if nodes.categorical:
            columns.append(np.eye(len(nodes))[index, 1:])
            continue
        x = np.interp(nodes.points, nodes.points[[0, -1]], [-1, 1])
        columns.append(np.polynomial.legendre.legvander(x, min(degree, len(nodes) - 1))[index, 1:])
    return np.hstack(columns)


def _regress(features: Floats, weights: Floats, sums: Floats) -> Floats:
    """Return each component's least-squares fit at the nodes, from its weights and weighted responses."""
    gram = features.T * weights[:, None] @ features + 1e-7 * np.eye(features.shape[1])
    return damped_solve(gram, sums @ features) @ features.T


def _fit(table: Floats, z: Floats, shares: Floats, bends: Floats, lines: Floats, size: float) -> tuple[Experts, Floats]:
    """Run EM from the components' `shares` of each entry of `table`. Return the fit and its last shares."""
    powers, mass = np.vander(z, 3, increasing=True), table.sum(axis=1)
    least = np.log(np.diff(z).min())
    model, likelihood = None, -np.inf
    for _ in range(MOST_ITERATIONS):
        weight, first, second = np.moveaxis(shares * table @ powers, -1, 0)
        total = weight.sum(axis=1, keepdims=True) + 1e-12
        precision = 1.0 if model is None else np.exp(2 * (model.log_scales.mean(axis=1)[:, None] - model.log_scales))
        means = _regress(bends, weight * precision, first * precision)
        squares = np.maximum(second - 2 * means * first + means**2 * weight, 0)
        if model is None:
            overall = np.log(squares.sum(axis=1, keepdims=True) / total + 1e-12) / 2
            model = Experts(np.log(total) + 0 * means, means, np.maximum(overall, least) + 0 * means)
        steps = _regress(lines, weight, (squares * np.exp(-2 * model.log_scales) - weight) / 2).clip(-1, 1)
        chance = np.exp(model.log_shares)
        logits = model.log_shares + _regress(lines, mass * np.maximum(chance, 0.02), weight - mass * chance).clip(-2, 2)
        log_shares = logits - np.log(np.exp(logits).sum(axis=0))
        model = Experts(log_shares, means, np.clip(model.log_scales + steps, least, 3))
        shares = model.parts(z)
        density = shares.sum(axis=0)
        shares /= density
        before, likelihood = likelihood, float((table * np.log(density)).sum())
        if likelihood - before < TOLERANCE:
            break
    assert model is not None
    parameters = len(shares) * (bends.shape[1] + 2 * lines.shape[1]) - lines.shape[1]
    return model._replace(parameters=parameters, score=size * likelihood - PENALTY_PER_PARAMETER * parameters), shares


def _starts(table: Floats, nearby: Floats) -> list[Floats]:
    """Return first shares: halves of all the values, and halves and thirds of the values `nearby` in x."""
    overall = np.broadcast_to(table.sum(axis=0), table.shape)
    starts: list[Floats] = []
    for weights, count in ((overall, 2), (nearby, 2), (nearby, 3)):
        rank = (weights.cumsum(axis=1) - weights / 2) / (weights.sum(axis=1, keepdims=True) + 1e-300)
        starts.append(np.eye(count)[:, np.minimum(rank * count, count - 1).astype(np.intp)])
    return starts


def fit_experts(mesh: Mesh, table: Floats, nearby: Floats, z: Floats, size: float) -> Experts | None:
    """Return the best mixture for the weights in `table`, by node and value of `z`, if there are rows enough.

    `z` should be of about unit spread. Means are lines or cubics; log scales and logits are lines.
    """
    lines, cubics = _features(mesh, 1), _features(mesh, 3)
    starts = [start for start in _starts(table, nearby) if size > ROWS_PER_PARAMETER * 3 * len(start) * lines.shape[1]]
    fits = [_fit(table, z, start, lines, lines, size) for start in starts]
    if not fits:
        return None
    best, shares = max(fits, key=lambda fit: fit[0].score)
    bent = [_fit(table, z, start, cubics, lines, size)[0] for start in (shares, *starts[1:2])]
    return max([best, *bent], key=lambda model: model.score)
