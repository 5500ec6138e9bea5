"""Steps in a hazard, and the check that holds a fit to Kaplan–Meier (as in Davies and Kovac, 2004)."""

import numpy as np

from statsel.arrays import Floats
from statsel.numerics.interval_search import best_partitions

# In log likelihood, for each step that mends a stretch which the smooth curve misses. The first was set with
# benchmarks/censored.py; the others serve only while the fit strays, and at the last each bin has its own rate.
CORRECTION_PRICES = (12.0, 6.0, 3.0, 1.0, 0.0)
MOST_ERRORS = 3.0  # standard errors between the cumulative hazard and the unsmoothed one


def best_steps(events: Floats, means: Floats, penalty_per_parameter: float) -> tuple[Floats, float]:
    """Return the step function that best multiplies `means`, at this price for a step, and its net gain."""
    seen, expected = (running - running[:, None] for running in (np.r_[0, v.cumsum()] for v in (events, means)))
    ratios = np.maximum(seen, 1e-3) / np.maximum(expected, 1e-3)
    costs = np.where(np.tri(len(seen), dtype=bool), np.inf, penalty_per_parameter - seen * np.log(ratios))
    (cuts,) = best_partitions(costs[None])
    gain = penalty_per_parameter - costs[cuts[:-1], cuts[1:]].sum()
    return np.repeat(ratios[cuts[:-1], cuts[1:]], np.diff(cuts)), float(gain)


def corrections(events: Floats, means: Floats, at_risk: Floats) -> Floats:
    """Return factors on the bins' expected events, with as few steps as keep the fit near the unsmoothed estimate."""
    jumps = np.divide(1, at_risk, out=np.zeros(len(at_risk)), where=at_risk > 1e-100)
    for price in CORRECTION_PRICES:
        factors = best_steps(events, means, price)[0]
        gaps = np.cumsum((events - means * factors) * jumps)
        if (gaps**2 <= MOST_ERRORS**2 * np.cumsum(np.maximum(events, means * factors) * jumps**2)).all():
            break
    return factors
