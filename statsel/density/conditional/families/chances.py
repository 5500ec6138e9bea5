"""The chances of ordered outcomes, such as point masses, each given that no earlier one occurred."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.conditional.data import ConditionalData
from statsel.density.conditional.families.additive import Additive
from statsel.density.conditional.families.losses import LogitLoss
from statsel.density.conditional.families.stacking import Fitted, stack
from statsel.density.conditional.families.trends import LOCATION_SHARE, fitted_nodes, screened, spline_nodes, tree_rows
from statsel.density.conditional.mesh import AdditiveFunction, Points
from statsel.density.conditional.shapes import logistic

ROUNDS = 20
SETTLED = 0.01  # the share of an outcome that a last step moves
PRIOR_LOGIT = 10.0  # the likely change over a variable's whole range: enough to go from 1% to 99%
LEAST_HITS = 5  # with fewer rows on either side, a chance is constant
LEAST_TREE_HITS = 10
MODELLED_ATOMS = 8  # the shares of any smaller point masses are constant


def atom_logits(binned: ConditionalData, location: AdditiveFunction, seed: int) -> tuple[AdditiveFunction, ...]:
    """Return the logit of each point mass, from the lowest, among the rows that are at no lower one."""
    if not binned.on_atoms:
        return ()
    (points, y, weights), atoms = binned.everyone(), binned.line.atoms
    if len(binned.x) > 1 and location.terms:
        points = points.extended(location.smooth(points))
    outcomes = np.where(np.isin(y, atoms), atoms.searchsorted(y), len(atoms))
    modelled = np.argsort(-binned.line.atom_shares)[:MODELLED_ATOMS]
    fits = fit_logits(binned, points, outcomes, weights, list(modelled), seed)[0]
    return tuple(fit.function for fit in fits)


def fit_logits(
    binned: ConditionalData, points: Points, outcomes: Ints, weights: Floats, modelled: Sequence[int], seed: int
) -> tuple[list[Fitted], float]:
    """Return the logits of all outcomes but the last, and the degrees of freedom by which their values are flattered.

    Only those that are `modelled` change with x.
    """
    fits, edf = [], 0.0
    for outcome in range(outcomes.max()):
        at_risk, hit = weights * (outcomes >= outcome), (outcomes == outcome).astype(float)
        at_risk /= at_risk.sum() or 1.0
        size, share = 1 / max(float(at_risk @ at_risk), 1 / len(hit)), float(np.clip(at_risk @ hit, 1e-9, 1 - 1e-9))
        level, hits = float(np.log(share / (1 - share))), size * min(share, 1 - share)
        if outcome not in modelled or hits < LEAST_HITS:
            fits.append(Fitted(AdditiveFunction(level), np.full(len(hit), level)))
            continue
        axes = screened(points, [*spline_nodes(binned), *fitted_nodes(binned, points)], at_risk, hit)
        model = Additive.over(points, axes, level, size, LOCATION_SHARE * hits / size)
        model.dispersion, model.prior_size = 1.0, PRIOR_LOGIT
        fit = _settled(model, at_risk, LogitLoss(hit))
        if hits >= LEAST_TREE_HITS and (sample := tree_rows(binned, points, hit, at_risk, seed)):
            fit = stack(sample, LogitLoss(hit), at_risk, model)
        else:
            edf += model.edf
        fits.append(_calibrated(fit, at_risk, share))
    return fits, edf


def _settled(model: Additive, weights: Floats, loss: LogitLoss) -> Fitted:
    """Fit by Newton's method, in short steps: long ones diverge where x nearly decides the outcome."""
    fitted, share = model.surface(model.points), float(weights @ loss.hit)
    for done in range(ROUNDS):
        variance, residuals = loss.working(fitted)
        before, fitted = fitted, model.step(weights * variance, residuals, loss.LONGEST_STEP / max(done / 4, 1))
        if weights @ np.abs(logistic(fitted) - logistic(before)) < SETTLED * min(share, 1 - share):
            break
    return Fitted(model.surface, fitted)


def _calibrated(fit: Fitted, weights: Floats, share: float) -> Fitted:
    """Shift a logit until the mean chance is the observed share."""
    shift = 0.0
    for _ in range(ROUNDS):
        chance = logistic(fit.values + shift)
        shift += (step := float(np.clip((share - weights @ chance) / (weights @ (chance - chance**2) + 1e-300), -1, 1)))
        if abs(step) < 1e-3:
            break
    return Fitted(replace(fit.function, constant=fit.function.constant + shift), fit.values + shift)
