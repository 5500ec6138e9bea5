"""One variable, tallied and ready to fit."""

from dataclasses import dataclass, field

import numpy as np

from statsel.data.sample import Sample
from statsel.density.line.result import DensityResult
from statsel.density.problem import Fit, Problem, choose, splitter
from statsel.density.settings import Settings
from statsel.estimates.distribution import Distribution
from statsel.estimates.histogram import PartitionedCurve
from statsel.families.base import Family
from statsel.results.storable import RAW, present, storable
from statsel.tally.count import count_line
from statsel.tally.line import LineTally
from statsel.tally.recount import recount, splits_cells


@storable("line-problem")
@dataclass(frozen=True, eq=False)
class LineProblem(Problem):
    """The rows, which only given folds read again, and their tally."""

    settings: Settings
    sample: Sample | None = field(metadata=RAW)
    tally: LineTally | None = field(metadata=RAW)

    @classmethod
    def of(cls, sample: Sample, settings: Settings) -> "LineProblem":
        """Read a sample of one column."""
        (axis,) = settings.axes(sample.names, sample.scales)
        cuts = np.concatenate([family.cuts(axis) for family in settings.families])
        return cls(settings, sample, count_line(sample, axis, settings.missing, cuts))

    @property
    def rows(self) -> int:
        return present(self.sample).rows

    @property
    def families(self) -> tuple[Family, ...]:
        """The user's families, which apply as they are."""
        return self.settings.families

    def solve(self, fit: Fit) -> DensityResult:
        tally = present(self.tally)
        choice = choose(self.families, tally, fit, splitter(fit, tally, self.sample))
        curve = choice.estimate()
        if isinstance(curve, PartitionedCurve) and self.sample and splits_cells(tally):
            curve = curve.recounted(*recount(tally, self.sample, curve.edges), reweigh=tally.binned)
        return DensityResult(
            **fit.record,
            nobs=tally.nobs,
            n_dropped=tally.n_dropped,
            notes=tally.notes + choice.selection.notes,
            selection=choice.selection,
            requests=choice.requests,
            axis=tally.axis,
            size=tally.size,
            distribution=Distribution(curve, tally.atoms, tally.atom_shares, tally.axis.period),
        )
