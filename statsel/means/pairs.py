"""Groups compared in pairs, with family-wise control."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.errors import StatselError
from statsel.multitest import hypotheses
from statsel.multitest.contrasts import Layout, control_group
from statsel.multitest.fitting import Family
from statsel.multitest.procedure import Procedure
from statsel.multitest.result import MultipleTestResult
from statsel.options import Seed, generator
from statsel.results.calls import describe_call, describe_seed
from statsel.subgaussian.summaries import Summaries, summarise

if TYPE_CHECKING:
    from statsel.means.result import RobustMeanResult


def compare_pairs(result: "RobustMeanResult", how: Procedure, control: Any, rng: Seed) -> MultipleTestResult:
    """Return the tests that the two groups of each pair have the same mean."""
    matrix, found, random = result.model.matrix, result.found, generator(rng)
    if len(matrix.levels) < 2:
        raise StatselError("pairwise() compares groups, and there are none. Fit a formula such as 'y ~ group'.")
    position = control_group(matrix, control)
    layout, summaries, units = Layout.of_pairs(matrix, position), found.summaries or _from_first_release(result), None
    if how.test == "auto" and (matrix.n_clusters is not None or (how.B is not None and matrix.values is not None)):
        if matrix.reduced is None:
            matrix.table()  # refuses rows that were left out on saving, or edited since
        summaries, units = summarise(matrix)
    family = Family(matrix, summaries, units, layout, np.zeros(len(layout.column)))
    if how.test == "auto":
        fields, means = family.studentised(how, random), summaries.centre
    else:
        fields, means = family.guaranteed(found, how, known=result.model.guaranteed), found.estimate
    subject = hypotheses.of_pairs(matrix, layout.described(matrix, means, summaries), position, family.null, how.ratio)
    options = describe_call("pairwise", control=control, **how.shown(test=False))
    pairs = MultipleTestResult(
        model=result.model, nobs=result.nobs, n_dropped=result.n_dropped, call=f"{result.call}.{options}",
        seed=result.seed if how.B is None else describe_seed(rng), subject=subject, method=how.method, test=how.test,
        notes=(*result.notes, *hypotheses.decision_notes(fields["evidence"], subject.labels, how.method)),
        alpha=how.alpha, alternative=how.alternative, **fields,
    )  # fmt: skip
    if "data_hash" in vars(result):  # it may have outlived the rows
        vars(pairs)["data_hash"] = result.data_hash
    return pairs


def _from_first_release(result: "RobustMeanResult") -> Summaries:
    """Return the summaries of a result that was saved without them."""
    matrix, found = result.model.matrix, result.found
    se, df = found.spread / np.sqrt(np.maximum(found.n, 1)), np.maximum(found.n - 1.0, 1)
    errors = Summaries.of_errors(found.n, found.centre, se, df, np.nan_to_num(found.skewness), len(matrix.levels))
    failure = np.where(found.binary, 0.0, np.nan)
    return replace(errors, independent=matrix.independent, failure=failure, success=failure + 1)
