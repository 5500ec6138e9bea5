"""A response and its conditioning variables, tallied and ready to fit."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from statsel import limits
from statsel.arrays import Array
from statsel.data.columns import holds_labels, label_column, numeric_column
from statsel.data.formula import Formula, Term
from statsel.data.sample import ArraySample
from statsel.data.scale import Scale
from statsel.density.conditional.exog import Reach
from statsel.density.conditional.result import ConditionalResult
from statsel.density.conditional.splits import conditional_splits, gap_for
from statsel.density.conditional.transition import TransitionResult, last_state, own_lags
from statsel.density.problem import Fit, Problem, RowWeights, choose
from statsel.density.settings import Settings
from statsel.errors import StatselError
from statsel.estimates.conditional import ConditionalDistribution
from statsel.families import Auto, Dyadic, Irregular, Kernel, Regular
from statsel.families.base import Family
from statsel.families.conditional.auto import ConditionalAuto
from statsel.families.conditional.dyadic import CONSTANTS, ConditionalDyadic
from statsel.families.conditional.kernel import ConditionalKernel
from statsel.families.conditional.trends import atom_logits
from statsel.results.storable import RAW, present, storable
from statsel.tally.conditional import ConditionalTally, count_conditional


@storable("conditional-problem")
@dataclass(frozen=True, eq=False)
class ConditionalProblem(Problem):
    """The rows, the response first, and their tally. In a `series`, the rows are in order of time."""

    settings: Settings
    formula: Formula
    series: bool
    levels: tuple[list[Any] | None, ...]
    sample: ArraySample | None = field(metadata=RAW)
    tally: ConditionalTally | None = field(metadata=RAW)
    index: pd.Index | None = field(metadata=RAW)

    @classmethod
    def of(
        cls, formula: Formula, values: Mapping[Term, pd.Series], weights: RowWeights, settings: Settings
    ) -> "ConditionalProblem":
        """Read the terms of `y ~ x1 + x2`."""
        if len(formula.left) > 1:
            raise StatselError(
                f"{formula.text!r} has several responses, and a conditional density has one. Fit each in turn, "
                "with the earlier ones on the right."
            )
        conditional_families(settings)
        response = numeric_column(values[formula.left[0]], formula.left[0].name)
        columns, scales, levels = zip(*(_covariate(values[term], term.name) for term in formula.right), strict=True)
        names = (response.name, *(term.name for term in formula.right))
        sample = ArraySample(names, (response.scale, *scales), (response.values, *columns), *weights)
        series = any(term.column is None and "lag" in term.expression.names for term in formula.right)
        if series and weights.repeats is not None:
            raise StatselError("freq_weights repeat rows, which has no meaning in a series with lags. Use weights=.")
        problem = cls(settings, formula, series, levels, sample, None, values[formula.left[0]].index)
        return replace(problem, tally=problem._count(np.arange(sample.rows) if series else None))

    def _count(self, labels: Array | None) -> ConditionalTally:
        sample, settings = present(self.sample), self.settings
        if settings.period is not None:
            raise StatselError(
                "period does not apply to a conditional density. For a circular conditioning variable, "
                "put its sine and its cosine in the formula."
            )
        (axis,) = settings.axes(sample.names[:1], sample.scales[:1])
        missing = settings.missing
        if self.series and missing == "raise":  # the first rows have no past, which is no fault of the data
            first = int(np.logical_and.reduce([column == column for column in sample.columns[1:]]).argmax())
            missing = "raise" if any(np.isnan(column[first:]).any() for column in sample.columns) else "drop"
            missing = "raise" if np.isnan(sample.columns[0]).any() else missing
        tally = count_conditional(replace(sample, labels=labels), axis, self.levels, missing)
        if not self.series:
            return tally
        notes = [note.replace("for a missing value", "for a missing value or past value") for note in tally.notes]
        return replace(tally, gap=gap_for(tally, own_lags(self.formula)), notes=tuple(notes))

    @property
    def rows(self) -> int:
        return present(self.sample).rows

    @property
    def families(self) -> tuple[Family, ...]:
        """The conditional versions of the user's families."""
        return conditional_families(self.settings)

    def solve(self, fit: Fit) -> ConditionalResult:
        if fit.scheme.method in ("penalty", "slope", "pco") and fit.scheme.penalty is None:
            raise StatselError(
                f"method={fit.scheme.method!r} needs linear estimators, and a conditional density is a ratio. Use "
                "fit() with no method, or 'vfold', 'loo', 'lpo', 'holdout' or 'montecarlo'."
            )
        tally = present(self.tally)
        folds = None if fit.labels is None else fit.labels[tally.labels] if self.series else fit.labels
        if folds is not None and not self.series:
            tally = self._count(folds)
            folds = tally.labels
        choice = choose(self.families, tally, fit, partial(conditional_splits, fit.scheme, tally, fit.seed, folds))
        fields: dict[str, Any] = {
            "nobs": tally.nobs,
            "n_dropped": tally.n_dropped,
            "notes": tally.notes + choice.selection.notes,
            "selection": choice.selection,
            "requests": choice.requests,
            "size": tally.size,
            "axis": tally.line.axis,
            "covariates": tally.covariates,
            "atom_shares": tally.line.atom_shares,
            "reach": Reach.of(tally),
            "distribution": ConditionalDistribution(choice.estimate(), tally.line.atoms, atom_logits(tally)),
        }
        if not self.series:
            return ConditionalResult(**fit.record, **fields)
        return TransitionResult(**fit.record, **fields, last=last_state(present(self.sample), self.formula))


def _covariate(values: pd.Series, name: str) -> tuple[Array, Scale, list[Any] | None]:
    if not holds_labels(values):
        column = numeric_column(values, name)
        return column.values, column.scale, None
    labels = label_column(values, name)
    remedy = "If it holds numbers, convert it with pandas.to_numeric; otherwise merge the rare categories."
    limits.enforce(len(labels.levels), limits.CATEGORIES, f"categories of {name!r}", remedy)
    return np.where(labels.codes < 0, np.nan, labels.codes), Scale(), labels.levels


def conditional_families(settings: Settings) -> tuple[Family, ...]:
    """Return the conditional versions of the families. Of the default histograms, the dyadic ones stand for all."""
    families = settings.families
    if any(isinstance(family, Dyadic) for family in families):
        families = tuple(
            f for f in families if not (isinstance(f, Irregular) or (isinstance(f, Regular) and f.bins is None))
        )
    return tuple(version for family in families for version in _versions(family))


def _versions(family: Family) -> list[Family]:
    if isinstance(family, Auto):
        return [ConditionalAuto()]
    if isinstance(family, Kernel):
        return [ConditionalKernel(family)]
    if not isinstance(family, Dyadic):
        raise StatselError(
            f"The {type(family).__name__} family does not apply to a conditional density. "
            "Use 'auto', 'kernel', 'dyadic' or 'histogram'."
        )
    if family.form != "local" or any(isinstance(degree, tuple) for degree in family.degree):
        raise StatselError(f"A conditional density takes form='local' and one degree for all variables; got {family}.")
    constants = tuple(family.constant or CONSTANTS)
    return [ConditionalDyadic(r, depth, constants) for r in family.degree for depth in family.depth or [None]]
