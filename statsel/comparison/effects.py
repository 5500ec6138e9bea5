"""The sizes of differences in survival: hazard ratios, and restricted means."""

from bisect import bisect_left
from statistics import NormalDist

import numpy as np

from statsel.arrays import Floats
from statsel.comparison.arms import Arm, variance
from statsel.comparison.curves import Estimate
from statsel.comparison.log_rank import Pooled
from statsel.density.survival.cox import cox

LEAST_DF = 0.25  # with fewer, Student's quantile is in the tens of thousands, and an interval is as good as endless


def _reach(arms: list[Arm], alpha: float) -> float:
    """Return the standard errors on each side of an estimate, by Student's law."""
    from scipy.special import stdtrit

    df = min(arm.df for arm in arms)
    return float(-stdtrit(min(df, 1e9), alpha / 2)) if df >= LEAST_DF else np.inf


def hazard_ratio(arms: list[Arm], alpha: float, *, robust: bool) -> Estimate:
    """Return Cox's hazard ratio of the second arm to the first, with Wald's interval.

    If `robust`, its variance is Lin and Wei's (1989). An arm with no event gets the exact Poisson bound instead.
    """
    pooled = Pooled.of(arms)
    if not len(pooled.times):
        return np.array([np.nan, 0, np.inf])
    (risk_0, events_0), (risk_1, events_1) = (arm.table(pooled.times) for arm in arms)
    if not events_0.any() or not events_1.any():
        quiet = arms[int(events_0.any())]
        bound = _none_in(pooled.events, (risk_1 / risk_0) ** (1 if events_0.any() else -1), quiet, alpha)
        return np.array([0, 0, bound] if events_0.any() else [np.inf, 1 / bound, np.inf])

    def joined(name: str) -> Floats:
        return np.concatenate([getattr(arm, name) for arm in arms])

    later = np.repeat([0.0, 1.0], [len(arm.time) for arm in arms])[:, None]
    entry = None if arms[0].entry is None else joined("entry")
    unit = min(arm.weights.mean() for arm in arms)  # so that the lighter arm still outweighs the vague prior
    (beta,), ((spread,),) = cox(
        later, joined("time"), joined("event"), entry, joined("totals") / unit, None, joined("repeats")
    )
    if robust:
        total = risk_0 + np.exp(beta) * risk_1
        scores = [group - np.exp(beta) * risk_1 / total for group in (0, 1)]
        residuals = [
            arm.residuals(pooled.times, score, score * np.exp(beta * group) * pooled.events / total)
            for group, (arm, score) in enumerate(zip(arms, scores, strict=True))
        ]
        spread = (spread / unit) ** 2 * variance(arms, residuals)
    reach = _reach(arms, alpha) if robust else -NormalDist().inv_cdf(alpha / 2)
    with np.errstate(over="ignore"):
        return np.exp(_interval(beta, spread, reach))


def _none_in(events: Floats, odds: Floats, quiet: Arm, alpha: float) -> float:
    """Return the hazard ratio at which all the `events` would miss the `quiet` arm with chance alpha / 2."""
    ratios = np.geomspace(1e-9, 1e9, 2000)
    units = (quiet.df + 1) / quiet.totals.sum()  # independent rows to a unit of weight
    position = bisect_left(ratios, -np.log(alpha / 2), key=lambda ratio: units * events @ np.log1p(ratio * odds))
    return float(np.append(ratios, np.inf)[position])


def restricted_mean_difference(arms: list[Arm], start: float, horizon: float, alpha: float) -> Estimate:
    """Return the second arm's mean time lived up to `horizon` less the first's (Royston and Parmar, 2013)."""
    (earlier, influence_0), (later, influence_1) = (arm.restricted_mean(start, horizon) for arm in arms)
    span = horizon - start or 1.0  # the unit in which influences are squared
    spread = variance(arms, [-influence_0 / span, influence_1 / span])
    return span * _interval((later - earlier) / span, spread, _reach(arms, alpha))


def _interval(estimate: float, spread: float, reach: float) -> Estimate:
    radius = reach * np.sqrt(spread) if reach < np.inf else np.inf
    return np.array([estimate, estimate - radius, estimate + radius])
