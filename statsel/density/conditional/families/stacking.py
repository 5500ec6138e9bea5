"""A function of several variables, as a weighted mean of an additive model, a ridge regression and boosted trees.

The weights minimise the loss on held-out folds (stacking; Breiman, 1996). Every member is fitted once without each
fold, so each row also gets a value from fits that did not see it, and what is built on the residuals stays honest.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.conditional.families.additive import Additive
from statsel.density.conditional.families.boosting import MANY_ROWS, TreeRows
from statsel.density.conditional.families.losses import Loss
from statsel.density.conditional.mesh import AdditiveFunction, Mesh, Nodes

MOST_ROUNDS = 300
PATIENCE = 8  # rounds in which the held-out loss does not fall by PROGRESS end the boosting
PROGRESS = 3e-4
BAG = 0.7  # the share of the rows that one tree sees
LEAF_PRIOR = 5.0  # typical rows' worth of belief that a leaf adds nothing
RIDGES = np.geomspace(1e-4, 10, 11)
EVIDENCE = 1.0  # standard errors by which the stack must beat the additive model, which is smoother
LEAST_SHARE = 0.05  # a member with less weight is not worth evaluating


class Fitted(NamedTuple):
    """A function, and its `values` at some rows."""

    function: AdditiveFunction
    values: Floats


def stack(sample: TreeRows, loss: Loss, weights: Floats, additive: Additive) -> Fitted:
    """Return the stack around a fitted additive model, with a value at every row from fits that did not see it."""
    smooth, own = _cross_fitted(sample, loss, weights, additive), loss.take(sample.rows)
    level = float(np.average(smooth.values, weights=sample.weights))
    flat = Fitted(AdditiveFunction(level), np.full(len(sample), level))
    members = [smooth, flat, _ridge(sample, own, smooth.values), _boosted(sample, own, flat, smooth.values)]
    if additive.edf:
        members.append(_boosted(sample, own, smooth, smooth.values))
    table = np.array([member.values for member in members])
    shares = _shares(table, own, sample.weights)
    function = AdditiveFunction.combined([member.function for member in members], list(shares))
    values = np.empty(len(weights))
    values[sample.rows] = shares @ table
    if sample.others.size:
        values[sample.others] = function(additive.points.take(sample.others))
    return Fitted(function, values)


def _cross_fitted(sample: TreeRows, loss: Loss, weights: Floats, additive: Additive) -> Fitted:
    """Return the additive model, with the values that it takes after one more step without each fold."""
    trust, residuals = loss.working(additive.surface(additive.points))
    values = np.empty(len(sample))
    for held_out in sample.held_out:
        rows, kept = sample.rows[held_out], weights * trust
        kept[rows] = 0
        values[held_out] = additive.copy().step(kept, residuals, loss.LONGEST_STEP)[rows]
    return Fitted(additive.surface, values)


def _ridge(sample: TreeRows, loss: Loss, start: Floats) -> Fitted:
    """Return the best ridge regression on the numeric variables, which suits many weak effects and few rows."""
    trust, residuals = loss.working(start)
    trust = trust * sample.weights / (trust @ sample.weights)
    target = start + residuals
    level = float(trust @ target)
    ends = {j: np.quantile(x[sample.rows], [0.01, 0.99]) for j, x in enumerate(sample.columns)}
    axes = [Nodes(j, pair) for j, pair in ends.items() if sample.ranks[j] is None and pair[0] < pair[1]]
    if not axes:
        return Fitted(AdditiveFunction(level), np.full(len(sample), level))
    x = np.column_stack([np.interp(sample.columns[nodes.column][sample.rows], nodes.points, [0, 1]) for nodes in axes])
    centre, deviation = trust @ x, x.std(axis=0)
    x = (x - centre) / deviation

    def slopes(weights: Floats) -> Floats:
        sizes, turn = np.linalg.eigh(x.T * weights @ x)
        return np.asarray((weights * (target - level)) @ x @ turn / (sizes + RIDGES[:, None]) @ turn.T)

    values = np.empty((len(RIDGES), len(sample)))
    for held_out in sample.held_out:
        values[:, held_out] = level + slopes(trust * ~held_out) @ x[held_out].T
    best = int((loss(values) @ sample.weights).argmin())
    lines = (np.array([[0], [1]]) - centre) / deviation * slopes(trust)[best]
    terms = tuple((Mesh((nodes,)), line) for nodes, line in zip(axes, lines.T.copy(), strict=True))
    return Fitted(AdditiveFunction(level, terms), values[best])


def _boosted(sample: TreeRows, loss: Loss, start: Fitted, near: Floats) -> Fitted:
    """Add trees to `start` (Friedman, 2001), without each fold, until the held-out loss stops falling.

    The function is the mean of the folds' fits. `near` are good fitted values, which set the unit of the trees.
    """
    trust, residuals = loss.working(near)
    unit = float(np.average(np.abs(residuals), weights=trust * sample.weights)) or 1.0
    large, rng = len(sample) >= MANY_ROWS, np.random.default_rng(sample.seed)
    growers = [
        sample.grower(
            number,
            learning_rate=0.2 if large else 0.1,
            num_leaves=24 if large else 12,
            min_sum_hessian_in_leaf=loss.LEAST_LEAF,
            lambda_l2=LEAF_PRIOR,
        )
        for number in range(len(sample.held_out))
    ]
    values, bags = start.values.copy(), (rng.random(2 * len(sample)) < BAG).astype(float)
    parts = [(held_out.nonzero()[0], sample.weights * ~held_out) for held_out in sample.held_out]
    least, best, counts, last = np.inf, start.values, [0] * len(growers), 0
    for done in range(MOST_ROUNDS):
        before = list(map(len, growers))
        for grower, (rows, kept) in zip(growers, parts, strict=True):

            def slopes(sums: Floats, rows: Ints = rows, kept: Floats = kept) -> tuple[Floats, Floats]:
                fitted = start.values + unit * sums
                values[rows] = fitted[rows]
                trust, residuals = loss.working(fitted)
                first = rng.integers(len(sample))
                curvature = trust * kept * bags[first : first + len(sample)] / trust.mean()
                return curvature * residuals / -unit, curvature

            grower.grow(slopes)
        if (risk := float(loss(values) @ sample.weights) / len(sample)) < least - PROGRESS:
            least, best, counts, last = risk, values.copy(), before, done
        elif done >= last + PATIENCE:
            break
    trees = sample.trees([grower.text(count) for grower, count in zip(growers, counts, strict=True)])
    if trees is None:
        return start
    return Fitted(replace(start.function, trees=(replace(trees, values=trees.values * unit / len(growers)),)), best)


def _shares(table: Floats, loss: Loss, weights: Floats) -> Floats:
    """Return the members' weights, which add to one. The first gets them all unless the others clearly help."""
    from scipy.optimize import nnls

    losses = loss(table)
    first, shares = np.eye(len(table))[[0, int((losses @ weights).argmin())]]
    for _ in range(2):
        trust, residuals = loss.working(shares @ table)
        errors = (table - shares @ table - residuals) * np.sqrt(trust * weights)
        errors /= np.linalg.norm(shares @ errors) or 1.0
        shares = nnls(np.vstack([errors.T, np.ones(len(table))]), np.r_[np.zeros(len(weights)), 1])[0]
        shares *= shares >= LEAST_SHARE * shares.sum()
        shares /= shares.sum()
    gains = (losses[0] - loss(shares @ table)) * weights
    return np.asarray(shares if gains.mean() > EVIDENCE * gains.std() / np.sqrt(len(gains)) else first)
