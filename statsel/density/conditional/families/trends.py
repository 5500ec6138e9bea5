"""How the location, the scale and the point masses of a response change with the conditioning variables."""

from typing import NamedTuple

import numpy as np

from statsel.arrays import Bools, Floats
from statsel.density.conditional.data import ConditionalData
from statsel.density.conditional.distribution import Standardiser, logistic
from statsel.density.conditional.families.additive import Additive
from statsel.density.conditional.mesh import AdditiveFunction, Nodes, Points

HUBER = 2.0  # in mean absolute residuals; a row any further off pulls on the location no harder
CAP = 5.0  # likewise for the scale
LOG_NORMAL = 0.41  # log E|Z| − E log|Z| for a normal Z
LOCATION_SHARE, SCALE_SHARE = 1 / 5, 1 / 30  # the most degrees of freedom that a term has for each observation
SETTLING_ROUNDS = 2  # after the last change to the model's form
MOST_ROUNDS = 9
LOGIT_ROUNDS, LOGIT_STEP = 20, 2.0
SETTLED = 0.01  # the share of a point mass that a last step moves
MODELLED_ATOMS = 8  # the shares of any smaller point masses are constant


class Trend(NamedTuple):
    """A standardiser, the degrees of freedom that it used, and its nodes, which break at the jumps that it found."""

    standardiser: Standardiser
    edf: float
    axes: list[Nodes]


def nodes_along(binned: ConditionalData, count: int) -> list[Nodes]:
    """Return about `count` nodes for each variable."""
    return [Nodes(j, each.spaced(count), each.levels is not None) for j, each in enumerate(binned.covariates)]


def spline_nodes(binned: ConditionalData) -> list[Nodes]:
    """Return nodes so fine that the penalty alone decides the smoothing."""
    count = 32 if binned.n_eff < 1000 else 64 if binned.n_eff < 200_000 else 128
    return nodes_along(binned, count // (2 if len(binned.covariates) > 2 and count > 32 else 1))


def fit_trend(
    binned: ConditionalData, points: Points, axes: list[Nodes], weights: Floats, origin: float | None
) -> Trend:
    """Fit a robust location and scale in turn, adding the jumps and the interactions that the residuals show."""
    plain, axes = Standardiser(origin=origin), list(axes)
    g, size = plain.forward(binned.y), 1 / float(weights @ weights)
    low, middle, high = plain.forward(binned.line.quantiles([0.05, 0.5, 0.95]))
    location = Additive.over(points, axes, float(middle), size, LOCATION_SHARE)
    residuals = g - middle
    residuals = g - location.step(weights * _huber(residuals / (high - low + 1e-100) * HUBER), residuals)
    least = max(1e-7 * float(high - low), 1e-100)
    typical = max(float(np.exp(weights @ np.log(np.abs(residuals) + least))), least)
    scale = Additive.over(points, axes, np.log(typical) + LOG_NORMAL, size, SCALE_SHARE, ranked=True)
    logs = np.log(np.abs(residuals) / typical + 0.01)
    spread = np.exp(scale.step(weights, logs))
    remaining = SETTLING_ROUNDS
    for done in range(MOST_ROUNDS):
        spread = np.maximum(spread, least)
        trust = weights * _huber(residuals / spread) * (typical / spread) ** 2
        residuals = g - location.step(trust, residuals)
        excess = np.minimum(np.abs(residuals) / spread, CAP) - 1
        before, spread = spread, np.exp(scale.step(weights, excess))
        remaining -= 1
        if done < MOST_ROUNDS - SETTLING_ROUNDS:
            if jump := location.jump(trust, residuals) or scale.jump(weights, excess - np.log(spread / before)):
                axes[jump[0]] = axes[jump[0]].broken([jump[1]])
                location.move_to(axes[jump[0]])
                scale.move_to(axes[jump[0]])
                residuals, remaining = g - location.surface(points), SETTLING_ROUNDS
            if done == 0 and len(axes) > 1 and location.add_pairs(_pair_nodes(binned), trust, residuals):
                remaining = SETTLING_ROUNDS + 1
        if remaining <= 0 and weights @ np.abs(np.log(spread / before)) < 0.1:
            break
    standardiser = Standardiser(location.surface, scale.surface, origin)
    return Trend(standardiser, location.edf + scale.edf, axes)


def _pair_nodes(binned: ConditionalData) -> list[Nodes]:
    return nodes_along(binned, 7 if binned.n_eff < 2000 else 12)


def _huber(z: Floats) -> Floats:
    return HUBER / np.maximum(np.abs(z), HUBER)


def atom_logits(binned: ConditionalData) -> tuple[AdditiveFunction, ...]:
    """Return the logit of each point mass, from the lowest, among the rows that are at no lower one."""
    if not binned.on_atoms:
        return ()
    values, *x, massed = binned.on_atoms
    points = Points([np.concatenate(pair) for pair in zip(x, binned.x, strict=True)])
    weights = np.concatenate([massed, binned.weight])
    values = np.concatenate([values, np.full(len(binned.y), np.inf)])
    axes, logits = spline_nodes(binned), []
    modelled = np.argsort(-binned.line.atom_shares)[:MODELLED_ATOMS]
    for position, atom in enumerate(binned.line.atoms):
        at_risk, hit = weights * (values >= atom), values == atom
        size = float(at_risk.sum() ** 2 / (at_risk @ at_risk))
        model = Additive.over(points, axes, float(np.log(at_risk @ hit / (at_risk @ ~hit))), size, LOCATION_SHARE)
        logits.append(_fit_logit(model, at_risk, hit) if position in modelled else model.surface)
    return tuple(logits)


def _fit_logit(model: Additive, weights: Floats, hit: Bools) -> AdditiveFunction:
    """Fit by Newton's method, in short steps: long ones diverge where x nearly decides the outcome."""
    chance, share = logistic(model.surface(model.points)), float(weights @ hit)
    for _ in range(LOGIT_ROUNDS):
        variance = np.maximum(chance * (1 - chance), 1e-3 * share)
        fitted = model.step(weights * variance, (hit - chance) / variance, LOGIT_STEP)
        before, chance = chance, logistic(fitted)
        if weights @ np.abs(chance - before) < SETTLED * share:
            break
    for _ in range(LOGIT_ROUNDS):  # the mean chance must be the observed share
        shift = np.clip((share - weights @ chance) / (weights @ (chance * (1 - chance)) + 1e-300), -1, 1)
        if abs(shift) < 1e-3:
            break
        model.constant += float(shift)
        chance = logistic(fitted := fitted + shift)
    return model.surface
