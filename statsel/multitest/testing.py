"""The fit of a `MultipleTest` that has data."""

from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.data.matrix import Matrix
from statsel.errors import StatselError
from statsel.multitest import hypotheses
from statsel.multitest.contrasts import Layout
from statsel.multitest.fitting import Family
from statsel.multitest.procedure import STUDENTISED, Procedure
from statsel.subgaussian.calibration import Calibrated
from statsel.subgaussian.fit import Estimates, MeanEstimator, estimate_means
from statsel.subgaussian.summaries import Summaries, summarise
from statsel.subgaussian.wording import calibration_notes, data_notes, sigma_notes

if TYPE_CHECKING:
    from statsel.multitest.model import MultipleTest

MISLEADING_RATE = 0.1  # a median growth rate above this makes plain t-tests reject too often


def fit_data(model: "MultipleTest", matrix: Matrix, how: Procedure, rng: np.random.Generator) -> dict[str, Any]:
    """Return the fields of the result that depend on the data."""
    basis, known = model.basis, model.sigma is not None or model.bounds is not None
    found, units = summarise(matrix, tame=how.test == "auto" and basis is None)
    layout = _layout(matrix, found, model.control)
    permutable = found.groups > 1 and model.control is None
    # Under the uniform density, an orthonormal function has variance 1.
    family = Family(matrix, found, units, layout, model.null[layout.column], permutable, float(basis is not None))
    notes = [*data_notes(matrix, found, plain_means=known), *hypotheses.group_notes(matrix, found)]
    if how.test in STUDENTISED:
        fields, means = family.studentised(how, rng), found.centre
        notes += (
            calibration_notes(matrix, found)
            if isinstance(fields["evidence"].margin, Calibrated) or found.n_outliers.any()
            else []
        )
        notes += _plain_notes(found) if how.test == "t" else []
    else:
        sigma = basis.peak if model.sigma is None and basis is not None and basis.known else model.sigma
        estimates = _tuned_once(family, how, (sigma, model.bounds), rng)
        fields, means = family.guaranteed(estimates, how, known=known or sigma is not None), estimates.estimate
        notes += sigma_notes(matrix, estimates, sigma) if model.bounds is None else []
    layout = layout.described(matrix, means, found)
    if basis is not None:
        subject = hypotheses.of_basis(matrix, basis)
    elif model.control is not None:
        subject = hypotheses.of_pairs(matrix, layout, model.control, family.null, how.ratio)
    else:
        subject = hypotheses.of_columns(matrix, layout, family.null, model.sigma, found, how.ratio)
    notes += hypotheses.decision_notes(fields["evidence"], subject.labels, how.method)
    return fields | {"subject": subject, "notes": tuple(notes), "nobs": matrix.rows, "n_dropped": matrix.dropped}


def _layout(matrix: Matrix, found: Summaries, control: int | None) -> Layout:
    if control is not None:
        return Layout.of_pairs(matrix, control)
    columns, large = np.arange(len(matrix.names)), hypotheses.large_groups(found)
    if found.groups == 1 or len(large) > 2:
        return Layout(columns)
    return Layout(columns, *(np.full(len(columns), group) for group in (large if len(large) == 2 else (0, 1))))


def _tuned_once(family: Family, how: Procedure, known: tuple[Any, Any], rng: np.random.Generator) -> Estimates:
    """Return the estimates, tuned for the first step only, which keeps the successor monotone.

    With a known bound a constant column is a test like any other. Leaving it out would make the size of the family
    depend on the data.
    """
    matrix, found, layout = family.matrix, family.found, family.layout
    if found.groups > 1 and layout.first is None:
        raise StatselError(
            f"test={how.test!r} compares two groups, and {matrix.grouping!r} has {found.groups:,}. Name a control=, "
            f"or use RobustMean.from_formula(...).fit(method={how.test!r}).pairwise()."
        )
    usable = (found.n > 1) & ((found.borrowed_se(between=False) > 0) | any(each is not None for each in known))
    if layout.first is not None:
        usable = np.logical_and(*(usable[each] for each in layout.series(found.groups)))
    level = how.alpha / max(int(usable.sum()), 1) / min(found.groups, 2)
    return estimate_means(matrix, found, MeanEstimator(str(how.test), level, how.sides), known, rng, how.alpha)


def _plain_notes(found: Summaries) -> list[str]:
    margin = found.margin(shared=True)
    misled = np.median(np.maximum(margin.up, margin.down)) > MISLEADING_RATE or margin.exact.any()
    return [
        "The data are skewed, and plain t-tests may then reject too often. Leave test out to allow for that."
    ] * bool(misled)
