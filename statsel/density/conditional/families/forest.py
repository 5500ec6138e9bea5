"""How the shape of a response changes with several variables, by a random forest (Breiman, 2001).

Leaves hold the means of cosines of the response's rank, which are the coefficients of its density (as in Izbicki and
Lee, 2017). Each coefficient is then shrunk, or stretched, by as much as the rows that a tree did not see bear out.
"""

from dataclasses import replace

import numpy as np

from statsel.arrays import Floats
from statsel.density.conditional.families.boosting import TreeRows
from statsel.density.conditional.shapes import ForestRatios
from statsel.numerics.bases import cosine

TREES = 60
COSINES = 24
GUIDING_COSINES = 4  # each tree splits on a random mixture of the first few
BAG = 0.65  # the share of the rows that one tree sees
MOST_LEAVES = 64
MOST_STRETCH = 1.5
EVIDENCE = 2.5  # standard errors, for the best of the guiding cosines


def fit_forest(sample: TreeRows, levels: Floats, least_leaf: float) -> tuple[ForestRatios, Floats] | None:
    """Return the density of `levels`, which are uniform overall, unless it does not change with the variables.

    With it come each row's coefficients, from the trees that did not see the row.
    """
    from scipy.sparse import csr_array

    rng, count = np.random.default_rng(sample.seed), len(sample)
    cosines = cosine(levels[sample.rows], COSINES + 1)[1:].T
    cosines = np.ascontiguousarray(cosines - sample.weights @ cosines / count)
    grower, bags = sample.grower(0, num_leaves=MOST_LEAVES, min_sum_hessian_in_leaf=least_leaf), []
    for _ in range(TREES):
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

    def membership(entries: Floats) -> csr_array:
        return csr_array((entries.ravel(), leaves.ravel(), np.arange(count + 1) * len(trees)), (count, trees.roots[-1]))

    inside, outside = membership(seen), membership((seen == 0).astype(float))
    means = inside.T @ cosines / np.maximum(inside.sum(axis=0), 1e-300)[:, None]
    predicted = outside @ means / np.maximum(outside.sum(axis=1), 1)[:, None]
    products = predicted * cosines * sample.weights[:, None]
    evidence = products.sum(axis=0) / np.maximum(np.linalg.norm(products, axis=0), 1e-300)
    if evidence[:GUIDING_COSINES].max() < EVIDENCE:
        return None
    factors = products.sum(axis=0) / np.maximum(sample.weights @ predicted**2, 1e-300)
    factors = factors.clip(0, MOST_STRETCH) * (1 - 1 / np.maximum(evidence, 1) ** 2)
    trees = replace(trees, values=means * factors / len(trees))
    coefficients = np.empty((len(levels), COSINES))
    coefficients[sample.rows] = predicted * factors
    coefficients[sample.others] = trees([x[sample.others] for x in sample.columns])
    return ForestRatios(trees), coefficients
