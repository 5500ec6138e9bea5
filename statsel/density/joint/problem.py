"""Several variables, binned and ready to fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import pandas as pd

from statsel import limits
from statsel.data.design import Design
from statsel.data.formula import Formula, Term
from statsel.density.common.problem import ModelProblem, RowWeights, result_fields, sample_of
from statsel.density.common.settings import Settings
from statsel.density.joint.categories import Categories, is_default, table_column
from statsel.density.joint.count import count_joint
from statsel.density.joint.data import JointData
from statsel.density.joint.families.table import FAMILIES
from statsel.density.joint.result import JointResult
from statsel.density.univariate.families.auto import Auto
from statsel.errors import StatselError, present
from statsel.recording.axis import Axis
from statsel.selection.family import Family
from statsel.selection.loop import Fit, choose, splitter


def _refuse_on_grids(axes: Sequence[Axis]) -> None:
    """Refuse what kernels and histograms cannot take."""
    remedy = "Leave out family=, since the default can take"
    limits.enforce(len(axes), limits.DIMENSIONS, "variables", f"{remedy} {limits.JOINT_VARIABLES}.")
    for axis in axes:
        if axis.period or axis.discrete or isinstance(axis.scale, Categories):
            what = "has a period" if axis.period else "is discrete" if axis.discrete else "holds categories"
            raise StatselError(f"{axis.name!r} {what}, which joint kernels and histograms cannot take. {remedy} that.")


@dataclass(frozen=True, eq=False)
class JointProblem(ModelProblem):
    """A sample of two or more columns."""

    MOST_VARIABLES: ClassVar[int] = limits.JOINT_VARIABLES

    @classmethod
    def shared(cls, design: Design, settings: Settings) -> Settings:
        return super().shared(design, settings) if is_default(settings) else settings

    @classmethod
    def of(cls, formula: Formula, values: Mapping[Term, pd.Series], weights: RowWeights, settings: Settings) -> Self:
        columns = [table_column(values[term], term.name, default=is_default(settings)) for term in formula.left]
        return cls(settings, sample_of(columns, weights)).checked()

    @cached_property
    def binned(self) -> JointData:
        sample, settings = present(self.sample), self.settings
        axes = [
            Axis(axis.name, axis.scale) if isinstance(axis.scale, Categories) else axis
            for axis in settings.axes(sample.names, sample.scales)
        ]
        if grids := not is_default(settings):
            _refuse_on_grids(axes)
            axes = [replace(axis, discrete=False) for axis in axes]
        rows = any(isinstance(family, Auto) for family in settings.families)
        return count_joint(sample, axes, settings.missing, rows=rows, grids=grids)

    @property
    def families(self) -> list[Family]:
        """The joint versions of the user's families."""
        return FAMILIES.adapt(self.settings.families)

    def solve(self, fit: Fit) -> JointResult:
        binned = self.binned
        choice = choose(self.families, binned, fit, splitter(fit, binned, self.sample))
        return JointResult(
            **result_fields(fit, binned, choice),
            axes=binned.axes,
            outcomes=tuple(margin.outcomes for margin in binned.margins),
            density=choice.estimate(),
        )
