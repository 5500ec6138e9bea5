"""The step-down maximum test of a panel."""

import math
from dataclasses import dataclass

import numpy as np

from statsel import limits
from statsel.arrays import Floats, Ints
from statsel.errors import StatselError
from statsel.multitest.choice import choose_scheme
from statsel.multitest.group_moments import GroupMoments
from statsel.multitest.resampling import Bootstrap, NullResampler, Permutation
from statsel.multitest.step_down import TIE, StepDownMaxT, critical_value
from statsel.options import integer
from statsel.progress import progress
from statsel.subgaussian.margins import normal_score, student_score

RESAMPLES = 1_999
RESAMPLES_IN_TAIL = 20  # by default, at least this many resamples lie beyond the critical value
PILOT, PILOT_QUANTILE = 100, 0.95  # the resamples, and their quantile, that measure the tail of each column
HEAVY_TAIL = 1.6  # a column whose quantile is this many times the lower quartile of all columns' is scaled down to that


@dataclass(frozen=True, eq=False)
class Maxima:
    """The resampled maxima of the scores: one sorted row, or a row each for the upper and for the lower tail.

    A score is a statistic, brought to the normal scale if the columns differ in `df`, and divided by its `scale`.
    `shape` is that of `GroupMoments.shape`, for bootstrapped t statistics.
    """

    scheme: str
    values: Floats
    df: Floats | None
    scale: Floats
    shape: Floats | None

    def critical(self, alpha: float) -> tuple[Floats, Floats]:
        """Return the sizes that a positive and a negative statistic must exceed at the first step."""
        if math.isinf(critical_value(self.values[0], alpha / len(self.values))):
            raise too_few_resamples(self.values.shape[1], alpha)
        scores = [critical_value(row, alpha / len(self.values)) for row in self.values]
        sizes = [(score + 2 * TIE * max(abs(score), 1)) * self.scale for score in (scores[0], scores[-1])]
        upper, lower = (size if self.df is None else student_score(size, self.df) for size in sizes)
        return upper, lower


def too_few_resamples(B: int, alpha: float) -> StatselError:
    """Return the error for a number of resamples with which nothing could be rejected."""
    return StatselError(
        f"B={B:,} resamples cannot reach alpha={alpha:g}. Fit with B of at least {math.ceil(2 / alpha) - 1:,}, "
        f"better {math.ceil(RESAMPLES_IN_TAIL / alpha):,}, or with method='holm'."
    )


def resample_count(B: int | None, alpha: float) -> int:
    """Return the number of resamples: the user's, or enough for `alpha`."""
    count = (
        min(max(RESAMPLES, math.ceil(min(RESAMPLES_IN_TAIL / alpha, 1e18)) - 1), limits.RESAMPLES) if B is None else B
    )
    if 1 / (integer("B", count, 1, limits.RESAMPLES) + 1) > alpha:
        raise too_few_resamples(count, alpha)
    return count


def step_down(
    group_moments: GroupMoments, observed: Floats, alternative: str, alpha: float, B: int, rng: np.random.Generator
) -> tuple[Floats, Ints, Maxima]:
    """Return the adjusted p-values, the step at which each column is rejected, and the maxima.

    Under skew the two tails of a bootstrapped statistic differ greatly, so each is tested at half the level.
    """
    scheme = choose_scheme(group_moments, rng)
    if isinstance(scheme, Permutation):
        observed = scheme.observed()
    both = alternative == "two-sided" and len(group_moments.sizes) <= 2
    signs = [-1] if alternative == "smaller" else [1, -1] if both and isinstance(scheme, Bootstrap) else [1]
    if len(signs) / (B + 1) > alpha:
        raise too_few_resamples(B, alpha)
    df = _unequal_df(group_moments)
    scale = _tail_scale(scheme, df, rng)

    def scores(statistics: Floats) -> list[Floats]:
        score = statistics if df is None else normal_score(statistics, df.astype(statistics.dtype))
        score = score if (scale == 1).all() else score / scale.astype(score.dtype)
        return [np.abs(score)] if both and len(signs) == 1 else [score if sign > 0 else -score for sign in signs]

    ladders = [StepDownMaxT(score) for score in scores(np.clip(observed, -1e100, 1e100))]
    starts = range(0, B, scheme.block)
    for start in progress(starts, "Resampling", len(starts)):
        for step_down, score in zip(ladders, scores(scheme.draw(min(scheme.block, B - start), rng)), strict=True):
            step_down.add(score)
    adjusted = np.minimum(len(signs) * np.min([step_down.adjusted() for step_down in ladders], axis=0), 1)
    steps = np.max([step_down.steps(alpha / len(signs)) for step_down in ladders], axis=0)
    shape = group_moments.shape() if isinstance(scheme, Bootstrap) and len(group_moments.sizes) <= 2 else None
    return (
        adjusted,
        steps,
        Maxima(scheme.name, np.array([step_down.maxima() for step_down in ladders]), df, scale, shape),
    )


def _unequal_df(group_moments: GroupMoments) -> Floats | None:
    """Return each column's degrees of freedom for equal variances, if missing values make them differ."""
    if group_moments.present is None or len(group_moments.sizes) > 2:
        return None
    df: Floats = (1 / group_moments.count).sum(axis=0) ** 2 / (
        1 / (group_moments.count**2 * (group_moments.count - 1))
    ).sum(axis=0)
    return df


def _tail_scale(scheme: NullResampler, df: Floats | None, rng: np.random.Generator) -> Floats:
    """Return what to divide each column's scores by, so that an outlier in one cannot set the bar for all."""
    if scheme.p == 1 or not isinstance(scheme, Bootstrap):
        return np.ones(scheme.p)
    pilot = np.vstack([scheme.draw(min(scheme.block, PILOT - done), rng) for done in range(0, PILOT, scheme.block)])
    rank = int(PILOT_QUANTILE * PILOT)
    tails = np.partition(np.abs(pilot if df is None else normal_score(pilot, df)), rank, axis=0)[rank].astype(float)
    usual = max(np.partition(tails, (len(tails) - 1) // 4)[(len(tails) - 1) // 4], 1.96)
    scale: Floats = np.maximum(tails / (HEAVY_TAIL * usual), 1)
    return scale
