"""Every two groups compared, with family-wise control."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statsel import limits
from statsel.arrays import Floats, Ints
from statsel.data.matrix import Matrix
from statsel.errors import StatselError, present
from statsel.multitest import hypotheses as subjects
from statsel.multitest.corrections import CORRECTIONS, adjust
from statsel.multitest.evidence import Evidence
from statsel.multitest.result import HypothesisFamily, MultipleTestResult
from statsel.options import choice
from statsel.results.calls import describe_call
from statsel.subgaussian.clusters import by_cluster, crossed, influence
from statsel.subgaussian.fit import Estimates, refuse_level
from statsel.subgaussian.margins import DifferenceMargin, StudentMargin
from statsel.subgaussian.radii import Bound
from statsel.subgaussian.wording import name_of

if TYPE_CHECKING:
    from statsel.means.result import RobustMeanResult

MOST_BORROWED_TILT = 0.6  # about that of 10 lognormal values; it keeps a tiny group's intervals usable
ADDED_EVENTS = 2  # and as many non-events, as Agresti and Coull add, so that a proportion of 0 has an error


def compare_pairs(result: "RobustMeanResult", method: str, alpha: float) -> MultipleTestResult:
    """Return the tests that the later group of each pair has the mean of the earlier."""
    matrix, method = result.model.matrix, choice("method", method, CORRECTIONS)
    k, columns = len(matrix.levels), len(matrix.names)
    if k < 2:
        raise StatselError("pairwise() compares groups, and there are none. Fit a formula such as 'y ~ group'.")
    limits.enforce(columns * k * (k - 1) // 2, limits.HYPOTHESES, "pairs", "Compare fewer groups or columns.")
    pairs = np.triu_indices(k, 1)
    first, second = ((k * np.arange(columns)[:, None] + groups).ravel() for groups in pairs)
    if isinstance(result.found.margin, Bound):
        evidence = _bounded(result, result.found.margin, first, second, alpha)
    else:
        evidence = _student(matrix, result.found, first, second)
    subject, raw = _subject(matrix, *pairs), evidence.pvalues("two-sided")
    return MultipleTestResult(
        model=result.model, nobs=result.nobs, n_dropped=result.n_dropped, seed=result.seed,
        notes=(*result.notes, *subjects.untested_notes(evidence, subject.labels), *subjects.assumption_notes(method)),
        call=f"{result.call}.{describe_call('pairwise', method=method, alpha=alpha)}", subject=subject, method=method,
        test=result.method if isinstance(result.found.margin, Bound) else "t", alpha=alpha, alternative="two-sided",
        guarantee=subjects.guarantee_of(method, result.guarantee == "finite-sample"),
        raw=raw, adjusted=adjust(raw, method, alpha), evidence=evidence,
    )  # fmt: skip


def _subject(matrix: Matrix, first: Ints, second: Ints) -> HypothesisFamily:
    names = [f"({name_of(level)})" if isinstance(level, tuple) else name_of(level) for level in matrix.levels]
    labels = pd.Index([f"{names[b]} - {names[a]}" for a, b in zip(first.tolist(), second.tolist(), strict=True)])
    what = matrix.names[0]
    if len(matrix.names) > 1:
        labels, what = pd.MultiIndex.from_product([matrix.names, labels], names=["variable", "pair"]), "each column"
    hypotheses = f"the mean of {what} is the same in each pair of groups of {matrix.grouping}"
    return HypothesisFamily(
        "pairs", f"Pairwise comparisons of {what} by {matrix.grouping}", hypotheses, "difference in means", labels
    )


def _bounded(result: "RobustMeanResult", margin: Bound, first: Ints, second: Ints, alpha: float) -> Evidence:
    found = result.found
    estimate = found.estimate[second] - found.estimate[first]
    short = np.isnan(estimate)
    level = alpha / max(int((~short).sum()), 1)
    needed = 2 * np.maximum(margin.smallest_level[first], margin.smallest_level[second])[~short]
    if len(needed) and needed.min() > level:
        raise refuse_level(
            alpha, float(needed.min()) * alpha / level, int(found.n.max()), f"pairs of {result.method!r}"
        )
    constant = (margin.sigma[first] == 0) & (margin.sigma[second] == 0) & ~short
    both = DifferenceMargin.of(margin.take(second), margin.take(first), level)
    return Evidence(estimate, estimate, np.zeros(len(first)), both, found.n[first] + found.n[second], constant, short)


def _student(matrix: Matrix, found: Estimates, first: Ints, second: Ints) -> Evidence:
    se, skewness = _errors(found, len(matrix.levels))
    df = np.maximum(found.n - 1.0, 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        joint = np.hypot(se[first], se[second])
        a, b = se[first] / joint, se[second] / joint
        joint_df = 1 / (a**4 / df[first] + b**4 / df[second])
        joint_skewness = skewness[second] * b**3 - skewness[first] * a**3
        if (correlation := _correlations(matrix)) is not None:
            joint = joint * np.sqrt(np.maximum(1 - 2 * correlation * a * b, 0))
            joint_df = np.minimum(df[first], df[second])
    centre = found.centre[second] - found.centre[first]
    estimate = found.estimate[second] - found.estimate[first]
    # Shared clusters can make a difference more precise than the two corrections for heavy tails.
    estimate = np.where(joint > 0, np.clip(estimate, centre - 1.5 * joint, centre + 1.5 * joint), estimate)
    short, n = np.isnan(centre) | np.isnan(joint), found.n[first] + found.n[second]
    margin = StudentMargin(joint, joint_df, joint_skewness)
    return Evidence(estimate, centre, np.zeros(len(first)), margin, n, (joint == 0) & ~short, short)


def _errors(found: Estimates, groups: int) -> tuple[Floats, Floats]:
    """Return the standard error and the skewness of each mean."""
    n = np.maximum(found.n, 1)
    se, skewness = found.spread / np.sqrt(n), np.nan_to_num(found.skewness)
    # A small group that missed its tail looks symmetric, so it is taken to be as skewed as the groups are on average.
    of_rows = np.average((skewness * np.sqrt(n)).reshape(-1, groups), axis=1, weights=n.reshape(-1, groups))
    common = np.clip(np.repeat(of_rows, groups) / np.sqrt(n), -MOST_BORROWED_TILT, MOST_BORROWED_TILT)
    skewness = np.where(np.abs(common) > np.abs(skewness), common, skewness)
    if found.binary.any():
        total = n + 2 * ADDED_EVENTS
        share = np.where(found.binary, (n * found.mean + ADDED_EVENTS) / total, 0.5)
        variance = share * (1 - share)
        se = np.where(found.binary & (n > 1), np.sqrt(variance / total), se)
        skewness = np.where(found.binary, (1 - 2 * share) / np.sqrt(variance * total), skewness)
    return se, skewness


def _correlations(matrix: Matrix) -> Floats | None:
    """Return the correlation of the two means of each pair, if some clusters have rows in several groups."""
    units = by_cluster(matrix, plain_means=False)
    if not crossed(units):
        return None
    from scipy.sparse import csr_array

    k, cells, parts = len(units.levels), (present(units.clusters), present(units.groups)), []
    first, second = np.triu_indices(k, 1)
    for errors in influence(units).T:
        table = csr_array((errors / (np.abs(errors).max() or 1), cells), shape=(int(cells[0].max()) + 1, k))
        covariance = (table.T @ table).toarray()
        deviation = np.sqrt(np.diag(covariance))
        parts.append(np.nan_to_num(covariance[first, second] / (deviation[first] * deviation[second])))
    return np.concatenate(parts)
