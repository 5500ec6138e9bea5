"""How strongly the variables of a table go together."""

from collections.abc import Sequence

import numpy as np

from statsel.arrays import Floats
from statsel.density.joint.categories import Categories
from statsel.recording.axis import Axis

PLOTTED = 6  # the most variables in a pairs view


def is_ordered(axis: Axis) -> bool:
    """Whether a variable's values have an order. Angles and labels have none, unless the labels were given one."""
    return bool(axis.scale.ordered) if isinstance(axis.scale, Categories) else not axis.period


def midranks(points: Floats, weights: Floats) -> Floats:
    """Return, for each variable, the share of the weight below each value, with half of that which is equal."""
    ranks = np.empty(points.shape)
    for values, row in zip(points, ranks, strict=True):
        position = np.unique(values, return_inverse=True)[1]
        masses = np.bincount(position, weights)
        row[:] = (masses.cumsum() - masses / 2)[position] / weights.sum()
    return ranks


def rank_correlations(axes: Sequence[Axis], points: Floats, weights: Floats) -> Floats:
    """Return Spearman's correlations, with NaN for variables that have no order."""
    covariance = np.atleast_2d(np.cov(midranks(points, weights), aweights=weights, ddof=0))
    deviations = np.sqrt(covariance.diagonal())
    deviations = np.where([is_ordered(axis) for axis in axes] & (deviations > 0), deviations, np.nan)
    return np.asarray((covariance / np.outer(deviations, deviations)).clip(-1, 1))


def explained(axes: Sequence[Axis], points: Floats) -> Floats:
    """Return how far each variable of categories tells each other variable, from 0 to 1.

    That is the correlation ratio of a quantity's ranks, and for other categories Cramér's V.
    """
    ranks, ratios = midranks(points, np.ones(points.shape[1])) - 0.5, np.zeros((len(axes), len(axes)))
    labelled = [position for position, axis in enumerate(axes) if isinstance(axis.scale, Categories)]
    codes = {position: np.unique(points[position], return_inverse=True)[1] for position in labelled}
    for first, own in codes.items():
        sizes = np.bincount(own)
        for second in (position for position in range(len(axes)) if position != first and ranks[position].any()):
            if second in codes and len(sizes) > 1:
                others = np.bincount(codes[second])
                table = np.bincount(own * len(others) + codes[second], minlength=len(sizes) * len(others))
                excess = (table**2 / np.outer(sizes, others).ravel()).sum() - 1
                ratios[first, second] = np.sqrt(max(excess, 0) / (min(len(sizes), len(others)) - 1))
            elif is_ordered(axes[second]):
                between = np.bincount(own, ranks[second]) ** 2 / sizes
                ratios[first, second] = np.sqrt(between.sum() / (ranks[second] @ ranks[second]))
    return ratios


def most_associated(axes: Sequence[Axis], points: Floats) -> list[int]:
    """Return the variables to plot: all, or those of the most strongly associated pairs."""
    if len(axes) <= PLOTTED:
        return list(range(len(axes)))
    strength = np.fmax(np.abs(rank_correlations(axes, points, np.ones(points.shape[1]))), explained(axes, points))
    np.fill_diagonal(strength, 0)
    return sorted(np.argsort(-np.maximum(strength, strength.T).max(axis=1), kind="stable")[:PLOTTED].tolist())
