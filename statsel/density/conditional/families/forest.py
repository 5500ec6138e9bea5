"""How the shape of a response changes with several variables, by a random forest (Breiman, 2001).

Leaves hold the means of cosines of the response's rank, which are the coefficients of its density (as in Izbicki and
Lee, 2017). The series is then tapered, and shrunk or stretched, as the rows that a tree did not see bear out.
"""

from dataclasses import replace

import numpy as np

from statsel.arrays import Floats
from statsel.density.conditional.families.boosting import TreeRows
from statsel.density.conditional.shapes import ForestRatios
from statsel.numerics.bases import cosine

TREES, FEWER_TREES = 80, 40  # the second for large samples
COSINES = 24
GUIDING_COSINES = 4  # each tree splits on a random mixture of the first few
BAG = 0.65  # the share of the rows that one tree sees
MOST_LEAVES = 64
MOST_STRETCH = 1.5
WIDTHS = (2, 3, 4, 6, 8, 11, 15, 20)  # of the tapers, in cosines
EVIDENCE = 2.5  # standard errors by which the held-out rows must bear the forest out


def fit_forest(sample: TreeRows, levels: Floats, least_leaf: float) -> tuple[ForestRatios, Floats] | None:
    """Return the density of `levels`, which are uniform overall, unless it does not change with the variables.

    With it come each row's coefficients, from the trees that did not see the row.
    """
    from scipy.sparse import csr_array

    rng, count = np.random.default_rng(sample.seed), len(sample)
    cosines = cosine(levels[sample.rows], COSINES + 1)[1:].T
    cosines = np.ascontiguousarray(cosines - sample.weights @ cosines / count)
    grower, bags = sample.grower(0, num_leaves=MOST_LEAVES, min_sum_hessian_in_leaf=least_leaf), list[Floats]()
    for _ in range(FEWER_TREES if sample.large else TREES):
        bag = (rng.random(count) < BAG) * sample.weights
        target = cosines[:, :GUIDING_COSINES] @ (rng.normal(size=GUIDING_COSINES) / np.arange(1, GUIDING_COSINES + 1))
        grower.grow(lambda _, bag=bag, target=target: (-bag * target, bag))  # type: ignore[misc]
        if len(grower) > len(bags):
            bags.append(bag)
    trees = sample.trees([grower.text(len(grower))])
    if trees is None:
        return None
    seen = np.array(bags[-len(trees) :]).T  # only a first tree can be kept without a split
    leaves = np.concatenate([block for _, block in trees.leaves([x[sample.rows] for x in sample.columns])])

    starts, shape = np.arange(count + 1) * len(trees), (count, trees.roots[-1])
    inside, outside = (csr_array((each.ravel(), leaves.ravel(), starts), shape) for each in (seen, 1.0 * (seen == 0)))
    means = inside.T @ cosines / np.maximum(inside.sum(axis=0), 1e-300)[:, None]
    predicted = outside @ means / np.maximum(outside.sum(axis=1), 1)[:, None]
    factors = _taper(predicted, cosines, sample.weights)
    if factors is None:
        return None
    trees = replace(trees, values=means * factors / len(trees))
    coefficients = np.empty((len(levels), COSINES))
    coefficients[sample.rows] = predicted * factors
    coefficients[sample.others] = trees([x[sample.others] for x in sample.columns])
    return ForestRatios(trees), coefficients


def _taper(predicted: Floats, cosines: Floats, weights: Floats) -> Floats | None:
    """Return a factor for each cosine: the smoothest whose squared error is within a standard error of the least."""
    tapers = np.exp(-((np.arange(1, COSINES + 1)[:, None] / np.array(WIDTHS)) ** 3))
    overlaps, norms = (predicted * cosines * weights[:, None]) @ tapers, (predicted**2 * weights[:, None]) @ tapers**2
    if not (overlaps.sum(axis=0) > EVIDENCE * np.linalg.norm(overlaps, axis=0)).any():
        return None
    stretches = (overlaps.sum(axis=0) / norms.sum(axis=0)).clip(0, MOST_STRETCH)
    errors = stretches**2 * norms - 2 * stretches * overlaps
    gaps = errors - errors[:, [errors.sum(axis=0).argmin()]]
    smoothest = int((gaps.sum(axis=0) <= np.linalg.norm(gaps, axis=0)).argmax())
    return np.asarray(tapers[:, smoothest] * stretches[smoothest])
