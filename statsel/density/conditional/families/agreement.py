"""Whether candidates agree with their data. One that does not cannot win (as in Davies and Kovac, 2004).

The squared error of a density says little of its tails, and is ruled by the rows where the response is crowded. So a
candidate must also have a sane mean, quantiles no worse than another's, and uniform residuals.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.conditional.data import ConditionalData, even_rows
from statsel.density.conditional.families.candidates import Candidate
from statsel.density.conditional.families.trends import Trend

PROBED_ROWS = 1500
HIGHEST_ROWS = 10  # of each candidate are probed too, since that is where a mean explodes
_TAIL = np.array([1e-5, 1e-4, 1e-3, 0.004, 0.0125])
BORDERS = np.r_[0, _TAIL, np.linspace(0.025, 0.975, 11), 1 - _TAIL[::-1], 1]
LEVELS = (BORDERS[1:] + BORDERS[:-1])[:, None] / 2
MEAN_SLACK = 0.05  # the share by which the mean's squared error may pass a constant's
LOSS_ERRORS, LOSS_SLACK = 2.0, 0.006  # standard errors, and a share, by which the pinball loss may pass the least
RESIDUAL_BOUND, RESIDUAL_SLACK = 1.36, 0.01  # Kolmogorov's 5% point, and an allowance for smoothing
CLEAR_GAIN = 1.0  # standard errors; a gain is about half as many of them as the effect behind it
CLEAR_TREND = 2.5  # standard errors of a correlation
PER_LOG_VARIABLES = 0.3  # both are raised by this for each factor e in the number of variables


class _Record(NamedTuple):
    """The squared error of a candidate's mean, its pinball loss at each row, and its residuals' distance from even."""

    squared_error: float
    losses: Floats
    distance: float


def agreeing(candidates: Mapping[str, Candidate], y: Floats, weights: Floats) -> list[str]:
    """Return the names of the candidates that agree with the data, or best do. None does if no mean is sane."""
    rows, weights = _probe(candidates, y, weights)
    y, noise = y[rows], float(np.sqrt(weights @ weights))
    unit = float(np.ptp(y)) or 1.0
    records = {name: _record(each, rows, y, weights, unit) for name, each in candidates.items()}
    variance = weights @ ((y - weights @ y) / unit) ** 2
    records = {name: each for name, each in records.items() if each.squared_error <= (1 + MEAN_SLACK) * variance}
    if not records:
        return []
    best = min((each.losses for each in records.values()), key=lambda losses: losses @ weights)

    def close(losses: Floats) -> bool:
        gap = float(weights @ (losses - best))
        return bool(gap <= LOSS_ERRORS * np.linalg.norm(weights * (losses - best - gap)) + LOSS_SLACK * weights @ best)

    distances = {name: each.distance for name, each in records.items() if close(each.losses)}
    bound = max(RESIDUAL_BOUND * noise + RESIDUAL_SLACK, min(distances.values()))
    return [name for name, distance in distances.items() if distance <= bound]


def could_be_chance(winner: Candidate, constant: Candidate, trends: Sequence[Trend], binned: ConditionalData) -> bool:
    """Whether the winner gains little over a density that ignores x, and no trend clearly follows the response."""
    weights, more = binned.weight, PER_LOG_VARIABLES * np.log(len(binned.x))
    gains = constant.contrasts - winner.contrasts
    error = np.linalg.norm(weights * (gains - weights @ gains))
    if weights @ gains + constant.optimism - winner.optimism > (CLEAR_GAIN + more) * error:
        return False
    levels = constant.curve.base.cdf(binned.y)
    for trend in (each for each in trends if each.standardiser.location.varies):
        (first, both), (_, second) = np.cov(levels, trend.location, aweights=weights, ddof=0)
        needed = (CLEAR_TREND + more) ** 2 + 2 * max(trend.edf - 1, 0)
        if both > np.sqrt(needed * first * second / binned.n_eff):
            return False
    return True


def _probe(candidates: Mapping[str, Candidate], y: Floats, weights: Floats) -> tuple[Ints, Floats]:
    """Return rows at even ranks of the response, and the highest of each candidate, with the weights they stand for."""
    if len(y) <= PROBED_ROWS:
        return np.arange(len(y)), weights
    shares = np.bincount(even_rows(y, weights, PROBED_ROWS), minlength=len(y)) / PROBED_ROWS
    for trend in (each.trend for each in candidates.values() if each.trend.varies):
        highest = (trend.location + 3 * trend.scale).argpartition(-HIGHEST_ROWS)[-HIGHEST_ROWS:]
        shares[highest] = np.maximum(shares[highest], weights[highest])
    rows = shares.nonzero()[0]
    return rows, shares[rows] / shares.sum()


def _record(candidate: Candidate, rows: Ints, y: Floats, weights: Floats, unit: float) -> _Record:
    slices = candidate.slices(rows)
    quantiles, (low, high) = slices.ppf(LEVELS), np.quantile(y, [0.01, 0.99])
    errors = np.clip((y - np.diff(BORDERS) @ quantiles) / unit, -1e100, 1e100)
    near = 2 * low - high, 2 * high - low  # a far value must not decide between quantiles
    misses = (y.clip(*near) - quantiles.clip(*near)) / unit
    losses = np.diff(BORDERS) @ (misses * (LEVELS - (misses < 0))) * (1 + candidate.flattery)
    residuals = slices.cdf(y)
    order = residuals.argsort()
    distance = np.abs(weights[order].cumsum() - weights[order] / 2 - residuals[order]).max()
    return _Record(float(weights @ errors**2), losses, float(distance))
