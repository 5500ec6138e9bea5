"""A response and its conditioning variables, binned and ready to fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from statsel import limits
from statsel.arrays import Array
from statsel.data.columns import numeric_column
from statsel.data.findings import Dropped
from statsel.data.formula import Formula, Term
from statsel.data.sample import ArraySample
from statsel.density.common.problem import ModelProblem, RowWeights, result_fields
from statsel.density.common.settings import Settings
from statsel.density.conditional.covariates import read_covariate
from statsel.density.conditional.data import ConditionalData, count_conditional
from statsel.density.conditional.discrete import DiscreteConditionalDistribution
from statsel.density.conditional.distribution import ConditionalDistribution
from statsel.density.conditional.exog import Reach
from statsel.density.conditional.families.auto import TrendPath
from statsel.density.conditional.families.chances import atom_logits
from statsel.density.conditional.families.table import FAMILIES
from statsel.density.conditional.result import ConditionalResult
from statsel.density.conditional.splits import conditional_splits, gap_for
from statsel.density.conditional.transition import TransitionResult, last_state, own_lags
from statsel.errors import StatselError, present
from statsel.selection.family import Family
from statsel.selection.loop import Fit, choose


@dataclass(frozen=True, eq=False)
class ConditionalProblem(ModelProblem):
    """The rows, the response first. In a `series`, the rows are in order of time."""

    sample: ArraySample | None
    formula: Formula
    series: bool
    levels: tuple[list[Any] | None, ...]
    index: pd.Index | None

    MOST_VARIABLES: ClassVar[int] = limits.CONDITIONING_VARIABLES + 1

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
        response = numeric_column(values[formula.left[0]], formula.left[0].name)
        columns, scales, levels = zip(*(read_covariate(values[term], term.name) for term in formula.right), strict=True)
        names = (response.name, *(term.name for term in formula.right))
        # Copies, since a result reads its rows again, and the caller may have edited a large array by then.
        weights = RowWeights(*(None if each is None else np.array(each) for each in weights))
        sample = ArraySample(
            names, (response.scale, *scales), tuple(map(np.array, (response.values, *columns))), *weights
        )
        series = any(term.column is None and "lag" in term.expression.names for term in formula.right)
        if series and weights.repeats is not None:
            raise StatselError("freq_weights repeat rows, which has no meaning in a series with lags. Use weights=.")
        return cls(settings, sample, formula, series, levels, values[formula.left[0]].index).checked()

    @cached_property
    def binned(self) -> ConditionalData:
        return self._count(np.arange(self.rows) if self.series else None)

    def _count(self, labels: Array | None) -> ConditionalData:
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
        binned = count_conditional(replace(sample, labels=labels), axis, self.levels, missing)
        if not self.series:
            return binned
        found = [replace(f, lacking="value or past value") if isinstance(f, Dropped) else f for f in binned.findings]
        return replace(binned, gap=gap_for(binned, own_lags(self.formula)), findings=tuple(found))

    @property
    def families(self) -> list[Family]:
        """The conditional versions of the user's families."""
        return FAMILIES.adapt(self.settings.families)

    def solve(self, fit: Fit) -> ConditionalResult:
        if len(self.levels) == 1:
            return self._solve(fit)
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1, "blas"):  # threads round sums differently, and trees would magnify that
            return self._solve(fit)

    def _solve(self, fit: Fit) -> ConditionalResult:
        if fit.scheme.method in ("penalty", "slope", "pco") and fit.scheme.penalty is None:
            raise StatselError(
                f"method={fit.scheme.method!r} needs linear estimators, and a conditional density is a ratio. Use "
                "fit() with no method, or 'vfold', 'loo', 'lpo', 'holdout' or 'montecarlo'."
            )
        binned = self.binned
        folds = None if fit.labels is None else fit.labels[binned.labels] if self.series else fit.labels
        if folds is not None and not self.series:
            binned = self._count(folds)
            folds = binned.labels
        choice = choose(self.families, binned, fit, partial(conditional_splits, fit.scheme, binned, fit.seed, folds))
        curve, path = choice.estimate(), choice.paths[choice.selection.owner]
        logits = atom_logits(binned, curve.standardiser.location, fit.seed)
        distribution = ConditionalDistribution(curve, binned.line.atoms, logits)
        if binned.line.outcomes:
            distribution = DiscreteConditionalDistribution.of(curve, binned, calibrated=isinstance(path, TrendPath))
        fields = result_fields(fit, binned, choice)
        fields |= {
            "axis": present(binned.line.recording).axis,
            "covariates": binned.covariates,
            "atom_shares": binned.line.atom_shares,
            "reach": Reach.of(binned),
            "distribution": distribution,
        }
        if isinstance(path, TrendPath):
            fields["doubtful"] = path.doubtful(choice.selection.index) and not any(each.varies for each in logits)
        if not self.series:
            return ConditionalResult(**fields)
        return TransitionResult(**fields, last=last_state(present(self.sample), self.formula))
