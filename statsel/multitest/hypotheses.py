"""The hypotheses of each kind of model in words, and the notes on how they were tested."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.data.matrix import Matrix
from statsel.multitest.basis import BasisFacts
from statsel.multitest.contrasts import Layout
from statsel.multitest.corrections import CORRECTIONS
from statsel.multitest.evidence import Evidence
from statsel.subgaussian.calibration import Calibrated
from statsel.subgaussian.margins import student_quantile
from statsel.subgaussian.summaries import Summaries
from statsel.subgaussian.wording import counted, group_name, name_of, remark

BASIS_NAMES = {"fourier": "Fourier", "haar": "Haar", "legendre": "Legendre"}
MUCH_LONGER = 1.5  # an interval this many times as long as Student's, on one side, deserves a word
NOTED = 10_000  # hypotheses whose intervals are examined for that


@dataclass(frozen=True, eq=False)
class HypothesisFamily:
    """What was tested: a title, the hypotheses in a sentence, the name of an estimate, and a label for each.

    `kind` is "means", "groups", "basis", "pairs", "control" or "pvalues". `minimax` is set where the lower bound
    applies: the standard deviation, the number of observations and the largest effect that its alternatives can have.
    """

    kind: str
    title: str
    hypotheses: str
    effect: str
    labels: pd.Index
    minimax: tuple[float, int, float] | None = None
    layout: Layout | None = None


def _mean_in_words(matrix: Matrix) -> str:
    return f"the mean of {matrix.names[0]}" if len(matrix.names) == 1 else "each column's mean"


def title_of(matrix: Matrix, kind: str, layout: Layout | None) -> str:
    """Return the title of tests of means or groups."""
    what = ", ".join(matrix.names) if len(matrix.names) <= 3 else f"{len(matrix.names):,} columns"
    if kind == "control" and layout is not None and layout.first is not None:
        return f"Comparisons of {what} with {group_name(matrix, layout.first[0])}, by {matrix.grouping}"
    if kind == "means":
        return f"Tests of the mean of {what}"
    return f"{'Pairwise comparisons' if kind == 'pairs' else 'Tests'} of {what} by {matrix.grouping}"


def _null_in_words(matrix: Matrix, null: Floats) -> str:
    common = bool((null == null[0]).all()) and not (matrix.scales and matrix.grouping is None)
    return f"{null[0]:.12g}" if common else "its null value"


def of_basis(matrix: Matrix, basis: BasisFacts) -> HypothesisFamily:
    """Return the hypotheses that a density's coefficients are zero."""
    hypotheses = (
        f"each coefficient of the density of {basis.variable} in the {BASIS_NAMES.get(basis.name, basis.name)} basis "
        f"is zero, as it is if the density is uniform from {basis.support}"
    )
    # The alternatives 1 + rφ must be densities, and stay below the known ceiling.
    bound = 1.0, int(matrix.counts.max()), min(1, max(basis.ceiling - 1, 0)) / float(basis.peak.max())
    title = f"Density of {basis.variable} against the uniform"
    return HypothesisFamily("basis", title, hypotheses, "coefficient", pd.Index(matrix.names), bound)


def of_columns(
    matrix: Matrix, layout: Layout, null: Floats, sigma: Floats | None, found: Summaries, ratio: bool
) -> HypothesisFamily:
    """Return one hypothesis for each column: on its mean, or on the means of its groups."""
    mean, labels, value = _mean_in_words(matrix), pd.Index(matrix.names), _null_in_words(matrix, null)
    if matrix.grouping is None:
        known = None if sigma is None else (float(sigma.min()), int(found.n.max()), math.inf)
        return HypothesisFamily(
            "means", title_of(matrix, "means", layout), f"{mean} is {value}", "mean", labels, known, layout
        )
    title = title_of(matrix, "groups", layout)
    if layout.first is None or layout.second is None:
        hypotheses = f"{mean} is the same in all {len(large_groups(found)):,} groups of {matrix.grouping}"
        return HypothesisFamily("groups", title, hypotheses, "range of the group means", labels, None, layout)
    first, second = (name_of(matrix.levels[each[0]]) for each in (layout.first, layout.second))
    hypotheses = f"{mean} is the same in {second} as in {first}"
    hypotheses = f"{mean} in {second} less that in {first} is {value}" if null.any() else hypotheses
    effect = f"ratio of means, {second} over {first}" if ratio else f"difference in means, {second} minus {first}"
    return HypothesisFamily("groups", title, hypotheses, effect, labels, None, layout)


def of_pairs(matrix: Matrix, layout: Layout, control: int | None, null: Floats, ratio: bool) -> HypothesisFamily:
    """Return the hypotheses on pairs of groups: all of them, or those with the `control`."""
    assert layout.first is not None and layout.second is not None
    names = [f"({name_of(level)})" if isinstance(level, tuple) else name_of(level) for level in matrix.levels]
    count, sign, mean = (
        len(layout.column) // len(matrix.names),
        "/" if ratio else "-",
        _mean_in_words(matrix),
    )
    pairs = zip(layout.first[:count].tolist(), layout.second[:count].tolist(), strict=True)
    labels = pd.Index([f"{names[b]} {sign} {names[a]}" for a, b in pairs])
    if len(matrix.names) > 1:
        labels = pd.MultiIndex.from_product([matrix.names, labels], names=["variable", "pair"])
    effect = "ratio of means" if ratio else "difference in means"
    if control is None:
        title = title_of(matrix, "pairs", layout)
        hypotheses = f"{mean} is the same in each pair of groups of {matrix.grouping}"
        return HypothesisFamily("pairs", title, hypotheses, effect, labels, None, layout)
    relation = (
        f"less that in {names[control]} is {_null_in_words(matrix, null)}"
        if null.any()
        else f"is that in {names[control]}"
    )
    title = title_of(matrix, "control", layout)
    hypotheses = f"{mean} in each other group of {matrix.grouping} {relation}"
    return HypothesisFamily("control", title, hypotheses, effect, labels, None, layout)


def large_groups(found: Summaries) -> list[int]:
    """Return the groups that have enough independent values to be compared."""
    return list(map(int, np.flatnonzero((found.n.reshape(-1, found.groups) > 1).any(axis=0))))


def group_notes(matrix: Matrix, found: Summaries) -> list[str]:
    """Return which groups were left out, and which had no spread of their own."""
    if found.groups == 1:
        return []
    small = ~np.isin(np.arange(found.groups), large_groups(found))
    tied = ((found.se == 0) & (found.borrowed_se(between=True) > 0) & ~found.proportion).reshape(-1, found.groups)
    what = "clusters" if matrix.n_clusters else "rows"
    return [
        *remark(small, matrix.levels.__getitem__, f"Groups with fewer than two {what} were left out: {{}}."),
        *remark(tied.any(axis=1), matrix.names.__getitem__, "A constant group was given its column's variance in: {}."),
    ]


def decision_notes(evidence: Evidence, labels: pd.Index, method: str) -> list[str]:
    """Return which hypotheses were left out of the family, where the tests were cautious, and what they assume."""
    name = labels.__getitem__
    notes = remark(evidence.constant, name, "Constant, so not tested and not counted: {}.")
    notes += remark(evidence.short, name, "Too few values for this test, so not tested and not counted: {}.")
    if evidence.unpaired is not None:
        notes += remark(
            evidence.unpaired > 0,
            name,
            f"Clusters that lack one of the two groups (up to {evidence.unpaired.max():,}) were left out of: {{}}. "
            "The comparison is of those that have both, who may differ from the others.",
        )
    notes += remark(
        _lengthened(evidence),
        name,
        "Skewed data or few events could mislead a t-test, so the test is more cautious on one side for: {}.",
    )
    if evidence.permuted:
        notes.append("The rows were permuted among the groups, which takes the groups to have the same spread.")
    return notes + assumption_notes(method)


def _lengthened(evidence: Evidence) -> Any:
    """Mark the hypotheses whose 95% interval is much longer than Student's on one side."""
    marked, tested = np.zeros(len(evidence.n), bool), evidence.tested[:NOTED]
    if isinstance(margin := evidence.margin, Calibrated):
        margin = margin.take(tested)
        marked[tested] = np.maximum(*margin.reach(0.05, 2)) > MUCH_LONGER * margin.se * student_quantile(
            0.025, margin.df
        )
    return marked


def pvalue_notes(absent: int) -> list[str]:
    """Return what the decisions on given p-values rest on."""
    notes = [f"Left {counted(absent, 'missing p-value')} out of the count."] if absent > 0 else []
    return [*notes, "The error rate holds if the p-values given are valid."]


def assumption_notes(method: str) -> list[str]:
    """Return what a correction assumes of the dependence between tests."""
    name, _, assumption = CORRECTIONS.get(method, ("", "", None))
    return (
        [f"{name[:1].upper()}{name[1:]} assumes {assumption}, which was not checked."] if assumption is not None else []
    )


def guarantee_of(method: str, exact_tests: bool) -> str:
    """Return "finite-sample" if the tests are exact and the correction needs no assumption."""
    return "finite-sample" if exact_tests and CORRECTIONS[method][2] is None else "asymptotic"
