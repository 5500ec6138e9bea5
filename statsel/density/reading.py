"""From the user's data, with or without a formula, to the kind of problem that they pose."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from statsel import limits
from statsel.data.columns import Column, numeric_column, numeric_columns, weight_values
from statsel.data.design import Design
from statsel.data.formula import Formula, Term
from statsel.data.frames import per_row
from statsel.data.sample import ArraySample, Sample
from statsel.density.groups import GroupedProblem
from statsel.density.line.problem import LineProblem
from statsel.density.problem import Problem, RowWeights
from statsel.density.settings import Settings

Resolver = Callable[[str, Any], Any]


def row_weights(resolve: Resolver, weights: Any, freq_weights: Any) -> RowWeights:
    """Return both kinds of weight as numbers. `resolve` finds an option's values."""
    given = {"weights": weights, "freq_weights": freq_weights}
    sampling, repeats = (None if v is None else weight_values(resolve(name, v), name) for name, v in given.items())
    if sampling is not None and sampling.dtype == float:
        largest = np.fmax.reduce(sampling, initial=0.0)
        if 0 < largest < np.inf and not 1e-30 < largest < 1e30:  # their squares must neither vanish nor overflow
            sampling = sampling / largest
    return RowWeights(sampling, repeats)


def problem_of_data(data: Any, settings: Settings, weights: Any, freq_weights: Any) -> tuple[Problem, Resolver]:
    """Return the problem for data without a formula, and the function that finds per-row options for them."""
    columns = numeric_columns(data)
    index = data.index if isinstance(data, pd.Series | pd.DataFrame) else None
    resolve = partial(per_row, rows=len(columns[0].values), index=index)
    return problem_of_sample(_sample(columns, row_weights(resolve, weights, freq_weights)), settings), resolve


def problem_of_sample(sample: Sample, settings: Settings) -> Problem:
    """Return the density problem of one variable or of several."""
    limits.enforce(
        len(sample.names),
        limits.DIMENSIONS,
        "variables",
        "Pass one column for each variable, and fewer of them.",
    )
    if len(sample.names) == 1:
        return LineProblem.of(sample, settings)
    from statsel.density.joint.problem import JointProblem

    return JointProblem.of(sample, settings)


def problem_of_design(design: Design, settings: Settings, weights: RowWeights) -> Problem:
    """Return the problem that a formula poses."""
    formula = design.formula
    terms = [part for term in formula.left for part in (term.arguments if term.function == "Surv" else [term])]
    limits.enforce(len(terms) + len(formula.right), limits.DIMENSIONS, "variables", "Name fewer in the formula.")
    values = {term: design.values(term) for term in (*terms, *formula.right)}
    if formula.left[0].function == "Surv" and len(terms) == 2:
        from statsel.density.censored.events import with_all_codes

        values[terms[1]] = with_all_codes(values[terms[1]], terms[1].evaluate(design.frame))
    groups = design.labels(formula.groups)
    if groups is None:
        return _problem_of_terms(formula, settings, values, weights)
    return GroupedProblem.of(groups, values, weights, settings, partial(_problem_of_terms, formula, settings))


def _problem_of_terms(
    formula: Formula, settings: Settings, values: Mapping[Term, pd.Series], weights: RowWeights
) -> Problem:
    if any(term.function == "Surv" for term in formula.left):
        from statsel.density.censored.problem import CensoredProblem

        return CensoredProblem.of(formula, values, weights, settings)
    if formula.right:
        from statsel.density.conditional.problem import ConditionalProblem

        return ConditionalProblem.of(formula, values, weights, settings)
    return problem_of_sample(
        _sample([numeric_column(values[term], term.name) for term in formula.left], weights), settings
    )


def _sample(columns: list[Column], weights: RowWeights) -> ArraySample:
    names, values, scales = zip(*((column.name, column.values, column.scale) for column in columns), strict=True)
    return ArraySample(names, scales, values, *weights)
