"""Every criterion of a linear estimator as a quadratic form in the sample.

Up to the factor 1/n², a criterion adds wₐ·A(Xᵢ, Xⱼ) + wₖ·K(Xᵢ, Xⱼ) over all pairs. The weights depend only on
which splits train on i and on j, so their second moments, which are all that a variance needs, have closed forms.
"""

from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats
from statsel.selection.scheme import RESAMPLING, Scheme


class Weights(NamedTuple):
    """The second moments of a criterion's weights.

    `pair` is (2, 2), on A and K between two observations. `row` is (4, 4), on what one observation adds alone: the
    means of A(x, ·) and K(x, ·), then A(x, x)/n and K(x, x)/n.
    """

    pair: Floats
    row: Floats


def held_out_share(scheme: Scheme, rows: int) -> float:
    """Return p/n for a resampling scheme on so many rows."""
    return 1 / scheme.V if scheme.method == "vfold" else scheme.left_out(rows) / rows


def weights_of(scheme: Scheme, n: float, rows: int, factor: float = 1.0) -> Weights:
    """Return the weights for `n` effective observations. `factor` is a penalty's ratio to the optimal one."""
    if scheme.method not in RESAMPLING:
        pair = np.array([1.0, -2.0])
        row = np.array([*(2 * (n - 1) / n * pair), 1, 2 * (factor - 1)])
        return Weights(np.outer(pair, pair), np.outer(row, row))
    p = float(np.clip(held_out_share(scheme, rows) * n, 1, n - 1))
    sizes = np.array([n - p, p])  # the two states of an observation in one split: trained on, or held out
    table = _one_split(scheme, n, p)
    others = sizes - np.eye(2)
    by_row = np.hstack([2 / n * np.einsum("xy,xyc->xc", others, table), table[[0, 1], [0, 1]]])
    if scheme.method == "vfold":
        together = ((scheme.V - 1) * table[0, 0] + table[1, 1]) / scheme.V
        apart = ((scheme.V - 2) * table[0, 0] + 2 * table[0, 1]) / scheme.V
        pair_moments = _moments(np.array([together, apart]), others[1, ::-1] / (n - 1), scheme.repeats)
        return Weights(pair_moments, _moments(by_row, sizes / n, np.inf))
    draws = np.inf if scheme.method in ("loo", "lpo") else scheme.B
    chances = (sizes[:, None] * others).ravel() / (n * (n - 1))
    return Weights(_moments(table.reshape(4, 2), chances, draws), _moments(by_row, sizes / n, draws))


def _one_split(scheme: Scheme, n: float, p: float) -> Floats:
    """Return the weights on A and K for each state of two observations, (2, 2, 2)."""
    train, test = np.array([n / (n - p), 0]), np.array([0, n / p])
    both = np.outer(train, train)
    if scheme.target == "loss":
        return np.stack([both, -np.outer(train, test) - np.outer(test, train)], axis=2)
    optimism = 2 * both - train[:, None] - train
    return np.stack([np.ones((2, 2)), scheme.C * (n - p) / p * optimism - 2], axis=2)


def _moments(outcomes: Floats, chances: Floats, draws: float) -> Floats:
    """Return the second moments of the mean of so many independent draws among `outcomes`."""
    mean = chances @ outcomes
    moments: Floats = np.outer(mean, mean) + (outcomes - mean).T * chances @ (outcomes - mean) / draws
    return moments
