"""The problem that data pose when they are read in parts."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from statsel import limits
from statsel.data.formula import Formula, Term
from statsel.data.parts import parts_of
from statsel.data.stream import Stream, StreamSample
from statsel.data.stream_design import StreamDesign
from statsel.density.common.problem import Problem
from statsel.density.common.settings import Settings
from statsel.density.groups import GroupedProblem
from statsel.density.joint.categories import is_default
from statsel.density.joint.streamed import open_table, with_categories
from statsel.density.reading import problem_of_sample
from statsel.errors import StatselError, TooLittleData


def problem_of_stream(
    text: str | None, data: Any, settings: Settings, options: Mapping[str, Any]
) -> tuple[Problem, Formula]:
    """Return the problem of a formula, or without one of all the columns. `options` are the subset and weights."""
    parts = parts_of(data)
    reserved = [options[name] for name in ("weights", "freq_weights") if isinstance(options[name], str)]
    if text is None:
        formula = Formula("~ .", tuple(Term(f"`{name}`", name) for name in parts.names if name not in reserved), (), ())
    else:
        formula = Formula.parse(text, parts.names, reserved)
    if not formula.left:
        raise StatselError("data has no columns. Pass at least one.")
    limits.enforce(
        len(formula.left), limits.JOINT_VARIABLES, "variables", "Pass fewer columns, or name fewer in a formula."
    )
    recipe, parts = StreamDesign.of(formula, parts, options)
    joint = len(formula.left) > 1
    stream = open_table(parts, recipe, default=is_default(settings)) if joint else Stream.open(parts, recipe)
    if not formula.groups:
        return _problem(settings, stream, None), formula
    name = ", ".join(term.name for term in formula.groups)
    problems = stream.each(partial(_problem_or_reason, settings, stream), "Reading groups")
    grouped = GroupedProblem.checked(name, problems, stream.layout.unlabelled, settings)
    return replace(grouped, stream=stream), formula


def _problem(settings: Settings, stream: Stream, level: Any) -> Problem:
    return problem_of_sample(with_categories(StreamSample(stream, level), stream.recipe), settings)


def _problem_or_reason(settings: Settings, stream: Stream, level: Any) -> Problem | str:
    try:
        return _problem(settings, stream, level)
    except TooLittleData as error:
        return str(error)


def refuse_per_row(option: str, value: Any) -> NoReturn:
    """Refuse an option of `fit` that holds a value for each row."""
    raise StatselError(
        f"{option} needs a label for each row, and these data are read in parts. "
        "Pass V= for random folds, or load the data with .compute() or .to_table()."
    )
