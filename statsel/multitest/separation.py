"""Separation rates: how large an effect must be for a procedure to find it, and for any procedure to."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats
from statsel.multitest.evidence import Evidence
from statsel.multitest.maximum import NORMAL
from statsel.numerics.roots import bisect
from statsel.subgaussian.calibration import Calibrated
from statsel.subgaussian.margins import Margin, StudentMargin

if TYPE_CHECKING:
    from statsel.multitest.result import MultipleTestResult

HALVINGS = 40


def rates_of(result: "MultipleTestResult", evidence: Evidence, level: float, beta: float, *, joint: bool) -> Floats:
    """Return the separation rate of each tested hypothesis. `level` is the p-value that the first step rejects."""
    tested = evidence.tested
    margin = evidence.margin.take(tested)
    if evidence.groups is not None and evidence.root is not None and isinstance(margin, StudentMargin):
        contrasts = evidence.groups[tested] - 1.0
        return estimated_rates(
            margin.se, _critical_root(result, level, contrasts, margin.df), margin.df, contrasts, beta, joint=joint
        )
    above, below = (each[tested] for each in result.thresholds())
    if not isinstance(margin, StudentMargin | Calibrated):
        return guaranteed_rates(margin, above, below, beta / len(tested) if joint else beta)
    directions = ([(1, above)] if result.alternative != "smaller" else []) + (
        [(-1, below)] if result.alternative != "larger" else []
    )
    shape, rates = None if result.maxima is None else result.maxima.shape, []
    if isinstance(margin, Calibrated):  # with the kurtosis of a gamma distribution that is as skewed
        shape = np.array([margin.skewness, 2 / margin.df + 1.5 * margin.skewness**2])
    for sign, threshold in directions:
        critical, one = threshold / margin.se, np.ones(len(tested))
        excess = 0.0 if shape is None else excess_variance(critical, margin.df, sign * shape[0], shape[1])
        rates.append(estimated_rates(margin.se, critical, margin.df, one, beta, joint=joint, excess=excess))
    return np.asarray(np.max(rates, axis=0))


def _critical_root(result: "MultipleTestResult", level: float, contrasts: Floats, df: Floats) -> Floats:
    from scipy.special import fdtri

    if result.maxima is not None and result.maxima.scheme != NORMAL:
        return result.maxima.critical(result.alpha)[0]
    root: Floats = fdtri(df, contrasts, level) ** -0.5
    return root


def guaranteed_rates(margin: Margin, above: Floats, below: Floats, beta: float) -> Floats:
    """Return, for each estimate, an effect that passes its threshold on either side but for a chance of `beta`.

    Only an error towards the null can hide an effect, so the radius at `beta` is the one-sided one.
    """
    down, up = margin.reach(beta, 1)
    rates: Floats = np.maximum(above + up, below + down)
    return rates


def _missed(shift: Floats, critical: Floats, df: Floats, contrasts: Floats, excess: Floats | float) -> Floats:
    """Return the chance that a statistic stays below `critical` when the effect is `shift` standard errors.

    This is the normal approximation to the noncentral t, and to the root of the noncentral F.
    """
    from scipy.special import ndtr

    square = shift * shift + contrasts - 1
    bar = critical * np.sqrt(contrasts)
    variance = 1 - (contrasts - 1) / (2 * np.maximum(square, 1e-300)) + bar * bar / (2 * df) + excess
    missed: Floats = ndtr((bar * (1 - 1 / (4 * df)) - np.sqrt(square)) / np.sqrt(variance))
    return missed


def estimated_rates(
    se: Floats,
    critical: Floats,
    df: Floats,
    contrasts: Floats,
    beta: float,
    *,
    joint: bool,
    excess: Floats | float = 0.0,
) -> Floats:
    """Return, for each test, the effect that it misses with probability `beta`.

    If `joint`, return the one effect, common to all, at which their chances of missing add up to `beta`.
    `excess` is the variance of a statistic at its critical value, beyond that for normal data.
    """
    # At the top, every test misses with a chance far below any beta in use.
    high = se * (critical * np.sqrt(contrasts) + 1) * (1 + 10 / np.sqrt(df)) + 10 * se * np.sqrt(1 + excess)
    high = high.max(keepdims=True) if joint else high

    def short(effect: Floats) -> Any:
        missed = _missed(effect / np.maximum(se, 1e-100 * effect), critical, df, contrasts, excess)
        return (missed.sum() if joint else missed) > beta

    return bisect(short, np.zeros_like(high), high, HALVINGS)[1]


def excess_variance(critical: Floats, df: Floats, skewness: Floats, scatter: Floats) -> Floats:
    """Return what skewness and kurtosis add to the variance of estimate - critical·se, in squared standard errors.

    `skewness` is the estimate's skewness in the direction of the effect, and `scatter` the relative variance of se².
    """
    excess: Floats = np.maximum(critical * critical * (scatter / 4 - 1 / (2 * df)) - critical * skewness, 0)
    return excess


def minimax_rate(p: int, n: float, alpha: float, beta: float) -> float:
    """Return the effect, in standard deviations, below which no test tells one of p orthogonal effects from none.

    Averaging the likelihood ratios of the p alternatives leaves a chi-square distance of at most (exp(nr²) - 1)/p.

    >>> round(minimax_rate(20, 1000, 0.05, 0.2), 4)
    0.0619
    """
    return math.sqrt(math.log1p(4 * p * max(1 - alpha - beta, 0) ** 2) / n)
