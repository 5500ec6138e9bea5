"""From a model and checked options to the decisions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats
from statsel.data.matrix import Matrix
from statsel.errors import StatselError
from statsel.multitest import hypotheses as subjects
from statsel.multitest.choice import skewed
from statsel.multitest.corrections import CORRECTIONS, adjust
from statsel.multitest.evidence import Evidence, bounded_evidence, panel_of, student_evidence
from statsel.multitest.group_moments import GroupMoments
from statsel.multitest.maximum import resample_count, step_down
from statsel.options import choice, probability
from statsel.subgaussian.clusters import by_cluster
from statsel.subgaussian.fit import BOUNDED
from statsel.subgaussian.wording import data_notes, remark, sigma_notes

if TYPE_CHECKING:
    from statsel.multitest.model import MultipleTest

ALTERNATIVES = ("two-sided", "larger", "smaller")
OVERRULED = 1e-4  # a p-value this far inside Bonferroni's bound needs a word if it is not rejected


@dataclass(frozen=True)
class Procedure:
    """The options of a fit, checked, with the defaults filled in."""

    method: str
    test: str | None
    alpha: float
    alternative: str
    B: int | None

    @classmethod
    def of(cls, model: "MultipleTest", method: Any, test: Any, alpha: Any, alternative: Any, B: Any) -> "Procedure":
        """Check the options against each other and against the model."""
        alpha, alternative = probability("alpha", alpha), choice("alternative", alternative, ALTERNATIVES)
        method = method if method is None else choice("method", method, ("maxT", *CORRECTIONS))
        if model.matrix is None:
            given = {
                "method='maxT'": method == "maxT",
                "test": test is not None,
                "alternative": alternative != "two-sided",
            }
            for option in (option for option, used in given.items() if used):
                raise StatselError(
                    f"{option} needs data, and only p-values were given. Leave it out, or test the data."
                )
        else:
            default = "t" if model.sigma is None or method == "maxT" else "catoni"
            test = choice("test", default if test is None else test, ("t", *BOUNDED))
            if test == "t" and model.sigma is not None:
                raise StatselError(
                    "sigma does not apply to t-tests or to method='maxT', which estimate it. "
                    "Leave sigma out, or fit with method='holm' and test='catoni', 'mom' or 'lepski'."
                )
        method = method or ("maxT" if test == "t" else "holm")
        if method == "maxT" and test != "t":
            raise StatselError(f"method='maxT' resamples t statistics, not test={test!r}. Use method='holm' with it.")
        if method != "maxT" and B is not None:
            raise StatselError(f"B applies to method='maxT' only, and {method!r} resamples nothing. Leave B out.")
        return cls(method, test, alpha, alternative, resample_count(B, alpha) if method == "maxT" else None)


def fit_data(model: "MultipleTest", matrix: Matrix, how: Procedure, rng: np.random.Generator) -> dict[str, Any]:
    """Return the fields of the result that depend on the data."""
    plain_means = model.sigma is not None
    units = by_cluster(matrix, plain_means=plain_means)
    if how.test == "t":
        fields, notes = _student(model, units, how, rng)
    else:
        fields, notes = _bounded(model, units, how, rng)
    subject = subjects.subject_of(units, model.null, model.sigma, model.basis)
    notes = [
        *data_notes(matrix, plain_means=plain_means),
        *subjects.small_group_notes(units),
        *subjects.untested_notes(fields["evidence"], subject.labels),
        *notes,
        *subjects.assumption_notes(how.method),
    ]
    return fields | {"subject": subject, "notes": tuple(notes), "nobs": matrix.rows, "n_dropped": matrix.dropped}


def _bounded(
    model: "MultipleTest", units: Matrix, how: Procedure, rng: np.random.Generator
) -> tuple[dict[str, Any], list[str]]:
    sigma, basis = model.sigma, model.basis
    if sigma is None and basis is not None and basis.known:
        sigma = basis.peak
    sides = 2 if how.alternative == "two-sided" else 1
    evidence, found = bounded_evidence(
        units, model.null, sigma, str(how.test), how.alpha, sides, rng, skip_constant=basis is None
    )
    raw = evidence.pvalues(how.alternative)
    fields = {"evidence": evidence, "raw": raw, "adjusted": adjust(raw, how.method, how.alpha)}
    notes = sigma_notes(found, sigma, lambda series: units.names[series // len(units.levels)])
    return fields | {"guarantee": subjects.guarantee_of(how.method, sigma is not None)}, notes


def _student(
    model: "MultipleTest", units: Matrix, how: Procedure, rng: np.random.Generator
) -> tuple[dict[str, Any], list[str]]:
    group_moments = panel_of(units)
    if len(group_moments.sizes) > 2 and (how.alternative != "two-sided" or model.null.any()):
        raise StatselError(
            f"alternative and null need one effect, and {units.grouping!r} has {len(group_moments.sizes):,} groups. "
            "Leave them out, or keep two groups with subset=."
        )
    # Under the uniform density, an orthonormal function has variance 1.
    evidence = student_evidence(group_moments, model.null, float(model.basis is not None))
    raw = evidence.pvalues(how.alternative)
    fields: dict[str, Any] = {"evidence": evidence, "raw": raw, "guarantee": "asymptotic"}
    borrowed = (
        ((group_moments.variance == 0) & (group_moments.count > 1)).any(axis=0)
        & ~np.isnan(raw)
        & (len(group_moments.sizes) > 1)
    )
    notes = remark(borrowed, units.names.__getitem__, "A constant group was given its column's variance in: {}.")
    group_moments = group_moments.take(evidence.tested)
    if how.B is not None:
        fields |= _resampled(group_moments, evidence, raw, how, how.B, rng)
        overruled = (raw * len(evidence.tested) < OVERRULED * how.alpha) & (fields["adjusted"] > how.alpha)
        notes += remark(
            overruled,
            units.names.__getitem__,
            "Resampling does not bear out the very small p-value of: {}. Extreme values or very small groups make "
            "the statistic erratic; check those.",
        )
        return fields, [*notes, *subjects.scheme_notes(fields["maxima"].scheme, group_moments.count)]
    warning = "The data are skewed, and t-tests then reject too often. The default, method='maxT', allows for that."
    return fields | {"adjusted": adjust(raw, how.method, how.alpha)}, notes + [warning] * skewed(group_moments)


def _resampled(
    group_moments: GroupMoments, evidence: Evidence, raw: Floats, how: Procedure, B: int, rng: np.random.Generator
) -> dict[str, Any]:
    tested, statistic = evidence.tested, evidence.statistic
    assert statistic is not None
    if len(group_moments.sizes) == 2 and evidence.null.any():
        group_moments = group_moments.shifted(evidence.null[tested])
    adjusted, steps = np.full(len(raw), np.nan), np.zeros(len(raw), np.intp)
    adjusted[tested], steps[tested], maxima = step_down(
        group_moments, statistic[tested], how.alternative, how.alpha, B, rng
    )
    return {"adjusted": np.maximum(adjusted, raw), "resampled_steps": steps, "maxima": maxima}
