"""The kinds of density model, and the formulas that pose them. A kind is imported only when it is used."""

from collections.abc import Callable
from importlib import import_module

from statsel.data.formula import Formula
from statsel.density.common.problem import ModelProblem

# The first whose condition holds is the formula's.
KINDS: dict[str, Callable[[Formula], bool]] = {
    "survival.problem.SurvivalProblem": lambda formula: any(term.function == "Surv" for term in formula.left),
    "conditional.problem.ConditionalProblem": lambda formula: bool(formula.right),
    "joint.problem.JointProblem": lambda formula: len(formula.left) > 1,
    "univariate.problem.UnivariateProblem": lambda formula: True,
}


def kind_of(formula: Formula) -> type[ModelProblem]:
    """Return the class of the problem that a formula poses."""
    module, _, name = next(home for home, poses in KINDS.items() if poses(formula)).rpartition(".")
    kind: type[ModelProblem] = getattr(import_module(f"statsel.density.{module}"), name)
    return kind
