"""The step-down maximum test: over correlated normal scores, or over permutations."""

import math
from dataclasses import dataclass

import numpy as np

from statsel import limits
from statsel.arrays import Floats, Ints
from statsel.errors import StatselError
from statsel.multitest.corrections import adjust, correction_steps
from statsel.multitest.dependence import Draw
from statsel.multitest.group_moments import GroupMoments, statistic
from statsel.multitest.permutation import BLOCK_ENTRIES, Permutation
from statsel.multitest.step_down import TIE, StepDownMaxT, critical_value
from statsel.options import integer
from statsel.progress import progress
from statsel.subgaussian.margins import normal_score, student_score

RESAMPLES = 1_999
RESAMPLES_IN_TAIL = 20  # by default, at least this many resamples lie beyond the critical value
NORMAL, PERMUTED = "correlated normal scores", "permutations"
EVIDENT = 0.1  # a p-value below this share of Bonferroni's bound shows an effect, which is removed before permuting


@dataclass(frozen=True, eq=False)
class Maxima:
    """The resampled maxima of the scores, as a sorted row.

    Permuted statistics are brought to the normal scale if the columns differ in `df`. The first release also saved
    bootstraps, with a row for each tail, a `scale` for each column, and the `shape` of each estimate's distribution.
    """

    scheme: str
    values: Floats
    df: Floats | None
    scale: Floats
    shape: Floats | None = None

    def critical(self, alpha: float) -> tuple[Floats, Floats]:
        """Return the sizes that a positive and a negative statistic must exceed at the first step."""
        if math.isinf(critical_value(self.values[0], alpha / len(self.values))):
            raise too_few_resamples(self.values.shape[1], alpha)
        scores = [critical_value(row, alpha / len(self.values)) for row in self.values]
        sizes = [(score + 2 * TIE * max(abs(score), 1)) * self.scale for score in (scores[0], scores[-1])]
        upper, lower = (size if self.df is None else student_score(size, self.df) for size in sizes)
        return upper, lower

    def level(self, alpha: float, sides: int) -> float:
        """Return the p-value that the first step rejects, for normal scores. It is no stricter than Bonferroni's."""
        from scipy.special import ndtr

        return float(np.clip(sides * ndtr(-self.critical(alpha)[0][0]), alpha / len(self.scale), alpha))


def too_few_resamples(B: int, alpha: float) -> StatselError:
    """Return the error for a number of resamples with which nothing could be rejected."""
    return StatselError(
        f"B={B:,} resamples cannot reach alpha={alpha:g}. Fit with B of at least {math.ceil(1 / alpha) - 1:,}, "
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


def _stepped(observed: Floats, draw: Draw, block: int, B: int, rng: np.random.Generator) -> StepDownMaxT:
    step_down, starts = StepDownMaxT(observed), range(0, B, block)
    for start in progress(starts, "Resampling", len(starts)):
        step_down.add(draw(min(block, B - start), rng))
    return step_down


def by_normal_scores(
    pvalues: Floats, draw: Draw, series: int, sides: int, alpha: float, B: int, rng: np.random.Generator
) -> tuple[Floats, Ints, Maxima]:
    """Return the adjusted p-values, the step at which each is rejected, and the maxima (Romano and Wolf, 2005).

    The simulation only gives credit for dependence, so its noise is not allowed to do worse than Holm's procedure.
    """
    from scipy.special import ndtri

    observed, block = (
        -ndtri(np.minimum(pvalues / sides, 1 - 1e-16)),
        max(BLOCK_ENTRIES // max(len(pvalues), series), 16),
    )
    step_down = _stepped(observed, draw if sides == 1 else lambda count, rng: np.abs(draw(count, rng)), block, B, rng)
    holm = adjust(pvalues, "holm", alpha)
    steps = np.array([step_down.steps(alpha), correction_steps(pvalues, holm, "holm", alpha)])
    step = np.where((steps > 0).all(axis=0), steps.min(axis=0), steps.max(axis=0))
    maxima = Maxima(NORMAL, step_down.maxima()[None], None, np.ones(len(pvalues)))
    return np.clip(step_down.adjusted(), pvalues, holm), step, maxima


def by_permutation(
    group_moments: GroupMoments, pvalues: Floats, alternative: str, alpha: float, B: int, rng: np.random.Generator
) -> tuple[Floats, Ints, Maxima]:
    """Return the same from permutations of the rows (Westfall and Young, 1993)."""
    observed, draw, block, df = _permuted_scores(group_moments, pvalues, alternative, alpha)
    step_down = _stepped(observed, draw, block, B, rng)
    maxima = Maxima(PERMUTED, step_down.maxima()[None], df, np.ones(len(pvalues)))
    return np.maximum(step_down.adjusted(), pvalues), step_down.steps(alpha), maxima


def pooled_pvalues(
    group_moments: GroupMoments, pvalues: Floats, alternative: str, alpha: float, rng: np.random.Generator
) -> Floats:
    """Return p-values from the permuted statistics of all the columns together, and no smaller than `pvalues`."""
    observed, draw, block, _ = _permuted_scores(group_moments, pvalues, alternative, alpha)
    order, B = np.argsort(observed), min(math.ceil(RESAMPLES_IN_TAIL / alpha), RESAMPLES)
    bars, beaten = observed[order] - TIE * np.maximum(np.abs(observed[order]), 1), np.zeros(len(order))
    for start in range(0, B, block):
        scores = np.sort(draw(min(block, B - start), rng), axis=None)
        beaten[order] += len(scores) - np.searchsorted(scores, bars)
    return np.maximum((beaten + 1) / (B * len(order) + 1), pvalues)


def _permuted_scores(
    group_moments: GroupMoments, pvalues: Floats, alternative: str, alpha: float
) -> tuple[Floats, Draw, int, Floats | None]:
    """Return the observed scores, a way to draw permuted ones, how many to draw at a time, and their `df`.

    Columns with evident effects are centred first. Left in, those effects would make the permuted columns look more
    related than their errors are, and the intervals too short.
    """
    scheme = Permutation(group_moments.centred(pvalues < EVIDENT * alpha / len(pvalues)))
    df = _unequal_df(group_moments)

    def scores(statistics: Floats) -> Floats:
        score = statistics if df is None else normal_score(statistics, df.astype(statistics.dtype))
        return np.abs(score) if alternative == "two-sided" else score if alternative == "larger" else -score

    with np.errstate(all="ignore"):
        observed = np.nan_to_num(statistic(group_moments.mean, group_moments.errors, group_moments.count))
    return (
        scores(np.clip(observed, -1e100, 1e100)),
        lambda count, rng: scores(scheme.draw(count, rng)),
        scheme.block,
        df,
    )


def _unequal_df(group_moments: GroupMoments) -> Floats | None:
    """Return each column's degrees of freedom for equal variances, if missing values make them differ."""
    if group_moments.present is None or len(group_moments.sizes) > 2:
        return None
    count = group_moments.count
    df: Floats = (1 / count).sum(axis=0) ** 2 / (1 / (count**2 * (count - 1))).sum(axis=0)
    return df
