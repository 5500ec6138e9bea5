"""Several variables, binned and ready to fit."""

from dataclasses import dataclass
from functools import cached_property

from statsel.density.common.problem import ModelProblem, result_fields
from statsel.density.joint.count import count_joint
from statsel.density.joint.data import JointData
from statsel.density.joint.families.table import FAMILIES
from statsel.density.joint.result import JointResult
from statsel.errors import present
from statsel.selection.family import Family
from statsel.selection.loop import Fit, choose, splitter


@dataclass(frozen=True, eq=False)
class JointProblem(ModelProblem):
    """A sample of two or more columns."""

    @cached_property
    def binned(self) -> JointData:
        sample = present(self.sample)
        return count_joint(sample, self.settings.axes(sample.names, sample.scales), self.settings.missing)

    @property
    def families(self) -> list[Family]:
        """The joint versions of the user's families."""
        return FAMILIES.adapt(self.settings.families)

    def solve(self, fit: Fit) -> JointResult:
        binned = self.binned
        choice = choose(self.families, binned, fit, splitter(fit, binned, self.sample))
        return JointResult(
            **result_fields(fit, binned, choice),
            axes=tuple(axis_grid.axis for axis_grid in binned.axis_grids),
            density=choice.estimate(),
        )
