"""Hazard ratios from the partial likelihood (Cox, 1972), with ties as in Efron (1977)."""

import numpy as np

from statsel.arrays import Array, Floats
from statsel.density.survival.kaplan_meier import RiskSets
from statsel.density.survival.newton import FIXED, Prior, Quadratic, maximise

VAGUE = 100.0  # the prior standard deviation per unit of a column, which keeps a level with no events finite
MOST_TIES = 32  # Efron's sum over more tied events than these is taken at this many points
CENTRING_ROWS = 1000  # their median is the origin, since a wild value would carry the mean off
MOST_LEVERAGE = 1 - 1e-6


def cox(
    X: Floats,
    time: Floats,
    event: Array,
    entry: Floats | None = None,
    weights: Floats | None = None,
    squares: Floats | None = None,
    counts: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Return the log hazard ratios of the columns of `X`, which should be of about unit size, and their covariance.

    `weights` count repeats of a row. For sampling weights, also give each row's sum of squared weights in `squares`
    and its number of repeats in `counts`; the covariance is then the sandwich of Binder (1992), with the
    correction of MacKinnon and White (1985).
    """
    weights = np.ones(len(time)) if weights is None else weights
    counts = weights if counts is None else counts
    X, happened = X - np.median(X[:: len(X) // CENTRING_ROWS + 1], axis=0), np.flatnonzero(event)
    sets = RiskSets(np.unique(time[happened]), time, entry)
    size, when = len(sets.times), sets.until[happened] - 1

    def at_events(values: Floats) -> Floats:
        return np.bincount(when, values[happened], size).astype(float)

    points = np.minimum(ties := at_events(counts), MOST_TIES).astype(np.intp)
    of_time = np.repeat(np.arange(size), points)
    # The share of the tied events that have left the risk set, and the weight of each such term.
    gone = (np.arange(len(of_time)) - (points.cumsum() - points)[of_time] + 0.5) / points[of_time] - 0.5 / ties[of_time]
    each, ended = (at_events(weights) / points)[of_time], weights[happened]
    observed = ended @ X[happened]

    def sums(beta: Floats) -> tuple[Quadratic, Floats, Floats, Floats]:
        logs = np.clip(X @ beta, -100, 100)
        risk = weights * np.exp(logs)
        tied = at_events(risk)
        left = np.maximum(np.maximum(sets.total(risk), tied)[of_time] - gone * tied[of_time], 1e-150)
        a0, a1, b0, b1, b2 = (
            np.bincount(of_time, each * gone**j / left**k, size).astype(float)
            for j, k in ((0, 1), (1, 1), (0, 2), (1, 2), (2, 2))
        )
        expected = sets.met(a0)
        expected[happened] -= a1[when]
        expected *= risk
        R, D = (np.array([total(risk * column) for column in X.T]) for total in (sets.total, at_events))
        information = (X.T * expected) @ X - (R * b0 - D * b1) @ R.T + (R * b1 - D * b2) @ D.T
        value = ended @ logs[happened] - each @ np.log(left)
        return Quadratic(value, observed - expected @ X, information), risk, a0, (R * a0 - D * a1).T

    prior = Prior(np.full(X.shape[1], VAGUE), np.full(X.shape[1], FIXED))
    beta, covariance, *_ = maximise(lambda beta: sums(beta)[0], np.zeros(X.shape[1]), prior, tolerance=1e-4)
    if squares is None:
        return beta, covariance
    _, risk, hazards, totals = sums(beta)
    means, weights = totals / np.maximum(at_events(weights), 1e-300)[:, None], np.maximum(weights, 1e-150)
    scores = (sets.met(means * hazards[:, None]) - X * sets.met(hazards)[:, None]) * (risk / weights)[:, None]
    scores[happened] += X[happened] - means[when]
    # A heavy row pulls both the baseline and the coefficients toward itself, so its score is scaled for its leverage.
    met = np.maximum(sets.met(hazards), 1e-150)
    centred = X - sets.met(means * hazards[:, None]) / met[:, None]
    leverage = (weights / weights.sum() + risk * met * ((centred @ covariance) * centred).sum(axis=1)) / counts
    squares = squares / np.square(1 - np.minimum(leverage, MOST_LEVERAGE))
    return beta, covariance @ ((scores.T * squares) @ scores + np.eye(len(beta)) / VAGUE**2) @ covariance
