"""The hypotheses of each kind of model in words, and the notes on how they were tested."""

import math

import pandas as pd

from statsel.arrays import Floats
from statsel.data.matrix import Matrix
from statsel.multitest.basis import BasisFacts
from statsel.multitest.corrections import CORRECTIONS
from statsel.multitest.evidence import Evidence
from statsel.multitest.resampling import FEWEST_TO_BOOTSTRAP
from statsel.multitest.result import HypothesisFamily
from statsel.subgaussian.wording import counted, name_of, remark

BASIS_NAMES = {"fourier": "Fourier", "haar": "Haar", "legendre": "Legendre"}
SCHEMES = {
    "permutation": "Rows were permuted among the groups, whose spreads and skewness showed no common difference. "
    "The level is exact if the groups have one distribution.",
    "rotation": "The residuals showed no skewness, so they were rotated at random, as suits normal data.",
    "simulation": "The rows are too few to show how the columns are related, and showed no skewness, so the columns "
    "were simulated as independent and normal. The level rests on that normality.",
    "bootstrap": "The residuals were bootstrapped, which allows for skewness and for unequal variances.",
}


def subject_of(units: Matrix, null: Floats, sigma: Floats | None, basis: BasisFacts | None) -> HypothesisFamily:
    """Return what a model with data tests."""
    labels, n = pd.Index(units.names), int(units.counts.max())
    if basis is not None:
        name = BASIS_NAMES.get(basis.name, basis.name)
        hypotheses = (
            f"each coefficient of the density of {basis.variable} in the {name} basis is zero, "
            f"as it is if the density is uniform from {basis.support}"
        )
        bound = (1.0, n, 1 / float(basis.peak.max()))
        return HypothesisFamily(
            "basis", f"Density of {basis.variable} against the uniform", hypotheses, "coefficient", labels, bound
        )
    what = units.names[0] if len(labels) == 1 else f"{len(labels):,} columns"
    mean = f"the mean of {what}" if len(labels) == 1 else "each column's mean"
    common = bool((null == null[0]).all()) and not (units.scales and units.grouping is None)
    value = f"{null[0]:.12g}" if common else "its null value"
    if units.grouping is None:
        known = None if sigma is None else (float(sigma.min()), n, math.inf)
        return HypothesisFamily("means", f"Tests of the mean of {what}", f"{mean} is {value}", "mean", labels, known)
    title, levels = f"Tests of {what} by {units.grouping}", compared_levels(units)
    if len(levels) > 2:
        hypotheses = f"{mean} is the same in all {len(levels):,} groups of {units.grouping}"
        return HypothesisFamily("groups", title, hypotheses, "range of the group means", labels)
    first, second = map(name_of, levels)
    hypotheses = f"{mean} is the same in {second} as in {first}"
    hypotheses = f"{mean} in {second} less that in {first} is {value}" if null.any() else hypotheses
    return HypothesisFamily("groups", title, hypotheses, f"difference in means, {second} minus {first}", labels)


def compared_levels(units: Matrix) -> list[object]:
    """Return the groups that are large enough to be compared."""
    return [level for level, size in zip(units.levels, units.sizes, strict=True) if size > 1]


def untested_notes(evidence: Evidence, labels: pd.Index) -> list[str]:
    """Return which hypotheses were left out of the family."""
    return [
        *remark(evidence.constant, labels.__getitem__, "Constant, so not tested and not counted: {}."),
        *remark(evidence.short, labels.__getitem__, "Too few values for this test, so not tested and not counted: {}."),
    ]


def small_group_notes(units: Matrix) -> list[str]:
    """Return which groups were left out."""
    what = "clusters" if units.n_clusters else "rows"
    return remark(units.sizes < 2, units.levels.__getitem__, f"Groups with fewer than two {what} were left out: {{}}.")


def scheme_notes(scheme: str, count: Floats) -> list[str]:
    """Return how the data were resampled, given the number of values in each group and column."""
    tiny = scheme == "bootstrap" and bool(((count > 1) & (count < FEWEST_TO_BOOTSTRAP)).any())
    warning = f"Means of fewer than {FEWEST_TO_BOOTSTRAP} values were taken as normal, and may be rejected too often."
    return [SCHEMES[scheme]] + [warning] * tiny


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
