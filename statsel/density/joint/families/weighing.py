"""The shares that give an average of densities the greatest likelihood."""

import numpy as np

from statsel.arrays import Floats

EM_STEPS, NEWTON_STEPS = 10, 8
RIDGE = 1e-7  # equal densities then share their weight
LEAST_SHARE = 0.02  # a density with less is not worth evaluating


def _least_quadratic(curvature: Floats, pull: Floats, x: Floats) -> Floats:
    """Return the minimum of x·curvature·x/2 - pull·x over x ≥ 0, by active sets from a feasible start."""
    free = x > 0
    for _ in range(4 * len(x)):
        target = np.zeros(len(x))
        target[free] = np.linalg.solve(curvature[np.ix_(free, free)], pull[free])
        if (blocked := (target < 0).nonzero()[0]).size:
            steps = x[blocked] / (x[blocked] - target[blocked])
            x = np.maximum(x + steps.min() * (target - x), 0)
            free[blocked[steps.argmin()]] = False
            continue
        x, slopes = target, np.where(free, 0, pull - curvature @ target)
        if slopes.max() < 1e-9:
            break
        free[slopes.argmax()] = True
    return x


def best_shares(logs: Floats, weights: Floats) -> Floats:
    """Return a share for each row of log densities, by sequential quadratic programming (Kim et al., 2020).

    EM alone barely moves between densities that are nearly equal.
    """
    heights, weights = np.exp(np.maximum(logs - logs.max(axis=0), -30)), weights / weights.sum()
    shares = np.full(len(logs), 1 / len(logs))
    for _ in range(EM_STEPS):
        shares *= heights @ (weights / (shares @ heights))
    for _ in range(NEWTON_STEPS):
        ratios = heights / (shares @ heights)
        curvature = (ratios * weights) @ ratios.T + RIDGE * np.eye(len(logs))
        target = _least_quadratic(curvature, 2 * ratios @ weights - 1, shares)
        shares = 0.3 * shares + 0.7 * target / target.sum()  # a full step can leave a point with no density
    shares *= shares >= min(LEAST_SHARE, shares.max())
    return np.asarray(shares / shares.sum())
