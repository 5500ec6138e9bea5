"""From the user's data, with or without a formula, to the kind of problem that they pose."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from statsel import limits
from statsel.data.columns import Column, numeric_columns, weight_values
from statsel.data.design import Design
from statsel.data.frames import Frame, is_frame, per_row
from statsel.data.rows import squarable
from statsel.data.sample import Sample
from statsel.density.common.problem import Problem, RowWeights, sample_of
from statsel.density.common.settings import Settings
from statsel.density.groups import GroupedProblem
from statsel.density.kinds import kind_of
from statsel.density.univariate.problem import UnivariateProblem

Resolver = Callable[[str, Any], Any]

FEWER = "Pass one column for each variable, and fewer of them."


def row_weights(resolve: Resolver, weights: Any, freq_weights: Any) -> RowWeights:
    """Return both kinds of weight as numbers. `resolve` finds an option's values."""
    given = {"weights": weights, "freq_weights": freq_weights}
    sampling, repeats = (None if v is None else weight_values(resolve(name, v), name) for name, v in given.items())
    return RowWeights(squarable(sampling), repeats)


def _columns(data: Any, settings: Settings) -> list[Column]:
    """Return the columns of data. In a frame of several, they may hold categories."""
    if not is_frame(data) or len((frame := Frame(data)).names) < 2:
        return numeric_columns(data)
    from statsel.density.joint.categories import is_default, table_column

    limits.enforce(len(frame.names), limits.JOINT_VARIABLES, "variables", FEWER)
    return [table_column(frame[name], name, default=is_default(settings)) for name in frame.names]


def problem_of_data(data: Any, settings: Settings, weights: Any, freq_weights: Any) -> tuple[Problem, Resolver]:
    """Return the problem for data without a formula, and the function that finds per-row options for them."""
    columns = _columns(data, settings)
    index = data.index if isinstance(data, pd.Series | pd.DataFrame) else None
    resolve = partial(per_row, rows=len(columns[0].values), index=index)
    return problem_of_sample(sample_of(columns, row_weights(resolve, weights, freq_weights)), settings), resolve


def problem_of_sample(sample: Sample, settings: Settings) -> Problem:
    """Return the density problem of one variable or of several."""
    limits.enforce(len(sample.names), limits.JOINT_VARIABLES, "variables", FEWER)
    if len(sample.names) == 1:
        return UnivariateProblem(settings, sample).checked()
    from statsel.density.joint.problem import JointProblem

    return JointProblem(settings, sample).checked()


def problem_of_design(design: Design, settings: Settings, weights: RowWeights) -> Problem:
    """Return the problem that a formula poses."""
    formula, kind = design.formula, kind_of(design.formula)
    limits.enforce(
        len(formula.left) + len(formula.right), kind.MOST_VARIABLES, "variables", "Name fewer in the formula."
    )
    values, groups = kind.read(design), design.labels(formula.groups)
    build = partial(kind.of, formula, settings=settings)
    return build(values, weights) if groups is None else GroupedProblem.of(groups, values, weights, settings, build)
