"""A function of several variables, as a weighted mean of an additive model, a ridge regression and boosted trees.

The weights minimise the loss on held-out folds (stacking; Breiman, 1996). Every member is fitted once without each
fold, so each row also gets a value from fits that did not see it, and what is built on the residuals stays honest.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats
from statsel.density.conditional.families.additive import Additive
from statsel.density.conditional.families.boosting import TreeRows, silence
from statsel.density.conditional.families.losses import Loss
from statsel.density.conditional.mesh import AdditiveFunction, Mesh, Nodes

MOST_ROUNDS = 300
RATE, FAST_RATE = 0.1, 0.25  # the second for large samples
LEAVES, MORE_LEAVES = 12, 24  # the second for large samples
PATIENCE = 8  # rounds in which the held-out loss does not fall by PROGRESS end the boosting
PROGRESS = 3e-4
BAG = 0.7  # the share of the rows that one tree sees
LEAF_PRIOR = 5.0  # typical rows' worth of belief that a leaf adds nothing
RIDGES = np.geomspace(1e-4, 10, 11)
EVIDENCE = 0.5  # standard errors by which the stack must beat the additive model, which is smoother
DEPENDENCE = 1.2  # likewise the constant; held-out rows seldom favour a fit to noise at all
LEAST_SHARE = 0.05  # a member with less weight is not worth evaluating


class Fitted(NamedTuple):
    """A function, and its `values` at some rows."""

    function: AdditiveFunction
    values: Floats


def stack(sample: TreeRows, loss: Loss, weights: Floats, additive: Additive) -> Fitted:
    """Return the stack around a fitted additive model, with a value at every row from fits that did not see it."""
    smooth, own = _cross_fitted(sample, loss, weights, additive), loss.take(sample.rows)
    level = own.constant(float(np.average(smooth.values, weights=sample.weights)), sample.weights)
    flat = Fitted(AdditiveFunction(level), np.full(len(sample), level))
    narrow = sample.only(additive.columns)
    members = [smooth, flat, _ridge(sample, own, smooth.values), _boosted(narrow, own, smooth, smooth.values)]
    # Trees that start afresh are free of the additive model's noise, and of its choice among many variables.
    if narrow is not sample or (additive.edf and not sample.large):
        members.append(_boosted(sample, own, flat, smooth.values))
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
    ends = {
        j: np.quantile(x[sample.rows], [0.01, 0.99]) for j, x in enumerate(sample.columns) if j not in sample.ignored
    }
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
    """Add trees to `start` (Friedman, 2001): the mean of the sums that are grown without each fold.

    `near` are good fitted values, which set the unit of the trees.
    """
    if not sample.splittable:
        return start
    trust, residuals = loss.working(near)
    unit = float(np.average(np.abs(residuals), weights=trust * sample.weights)) or 1.0
    folds = [_Fold(sample, number, loss, start.values, unit) for number in range(len(sample.held_out))]
    with ThreadPoolExecutor(len(folds), initializer=silence) as pool:
        values, counts = _descend(folds, pool.map if sample.large else map)
    trees = sample.trees([fold.grower.text(count) for fold, count in zip(folds, counts, strict=True)])
    if trees is None:
        return start
    return Fitted(replace(start.function, trees=(replace(trees, values=trees.values * unit / len(folds)),)), values)


class _Fold:
    """Trees that grow without the `rows` of one fold. They have their own random numbers, so threads change nothing."""

    def __init__(self, sample: TreeRows, number: int, loss: Loss, start: Floats, unit: float) -> None:
        self.loss, self.start, self.unit, self.weights = loss, start, unit, sample.weights
        self.rows, self.kept = sample.held_out[number].nonzero()[0], sample.weights * ~sample.held_out[number]
        self.values, self.rng = start[self.rows], np.random.default_rng([sample.seed, number])
        self.bags = (self.rng.random(2 * len(sample)) < BAG).astype(float)
        self.grower = sample.grower(
            number,
            learning_rate=FAST_RATE if sample.large else RATE,
            num_leaves=MORE_LEAVES if sample.large else LEAVES,
            min_sum_hessian_in_leaf=loss.LEAST_LEAF,
            lambda_l2=LEAF_PRIOR,
        )

    def grow(self) -> int:
        """Add a tree. Return how many there were before it, which is what `values` then reflect."""
        count = len(self.grower)
        self.grower.grow(self._slopes)
        return count

    def _slopes(self, sums: Floats) -> tuple[Floats, Floats]:
        fitted = self.start + self.unit * sums
        self.values, (trust, residuals) = fitted[self.rows], self.loss.working(fitted)
        first = self.rng.integers(len(sums))
        curvature = trust * self.kept * self.bags[first : first + len(sums)] / trust.mean()
        return curvature * residuals / -self.unit, curvature


def _descend(folds: list[_Fold], each: Callable[..., Iterable[int]]) -> tuple[Floats, list[int]]:
    """Grow all folds until the held-out loss stops falling. Return the best values, and their numbers of trees."""
    loss, weights, values = folds[0].loss, folds[0].weights, folds[0].start.copy()
    least, best, last = np.inf, (values, [0] * len(folds)), 0
    for done in range(MOST_ROUNDS):
        counts = list(each(_Fold.grow, folds))
        for fold in folds:
            values[fold.rows] = fold.values
        if (risk := float(loss(values) @ weights) / len(values)) < least - PROGRESS:
            least, best, last = risk, (values.copy(), counts), done
        elif done >= last + PATIENCE:
            break
    return best


def _shares(table: Floats, loss: Loss, weights: Floats) -> Floats:
    """Return the members' weights, which add to one. The first two are the additive model and the constant.

    The constant gets them all unless the stack clearly beats it, and failing that the additive model likewise.
    """
    from scipy.optimize import nnls

    losses = loss(table)
    shares = np.eye(len(table))[(losses @ weights).argmin()]
    for _ in range(2):
        trust, residuals = loss.working(shares @ table)
        errors = (table - shares @ table - residuals) * np.sqrt(trust * weights)
        errors /= np.linalg.norm(shares @ errors) or 1.0
        shares = nnls(np.vstack([errors.T, np.ones(len(table))]), np.r_[np.zeros(len(weights)), 1])[0]
        shares *= shares >= LEAST_SHARE * shares.sum()
        shares /= shares.sum()
    for simpler, evidence in ((1, DEPENDENCE), (0, EVIDENCE)):
        gains = (losses[simpler] - loss(shares @ table)) * weights
        if gains.mean() <= evidence * gains.std() / np.sqrt(len(gains)):
            return np.asarray(np.eye(len(table))[simpler])
    return np.asarray(shares)
