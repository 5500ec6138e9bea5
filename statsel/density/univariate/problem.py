"""One variable, binned and ready to fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.binning.count import bin_univariate
from statsel.binning.recount import recount, splits_cells
from statsel.binning.univariate import UnivariateData
from statsel.density.common.histogram import PartitionedCurve
from statsel.density.common.problem import ModelProblem, result_fields
from statsel.density.univariate.families.auto import distribution_of
from statsel.density.univariate.result import DensityResult
from statsel.errors import present
from statsel.selection.family import Family
from statsel.selection.loop import Fit, choose, splitter


@dataclass(frozen=True, eq=False)
class UnivariateProblem(ModelProblem):
    """A sample of one column."""

    @cached_property
    def binned(self) -> UnivariateData:
        sample, settings = present(self.sample), self.settings
        (axis,) = settings.axes(sample.names, sample.scales)
        cuts = np.concatenate([family.cuts(axis) for family in settings.families])
        return bin_univariate(sample, axis, settings.missing, cuts)

    @property
    def families(self) -> tuple[Family, ...]:
        """The user's families, which apply as they are."""
        return self.settings.families

    def solve(self, fit: Fit) -> DensityResult:
        binned = self.binned
        choice = choose(self.families, binned, fit, splitter(fit, binned, self.sample))
        curve = choice.estimate()
        if isinstance(curve, PartitionedCurve) and self.sample and splits_cells(binned):
            curve = curve.recounted(*recount(binned, self.sample, curve.edges), reweigh=binned.gridded)
        return DensityResult(
            **result_fields(fit, binned, choice),
            axis=present(binned.recording).axis,
            distribution=distribution_of(curve, binned),
        )
