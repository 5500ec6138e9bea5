"""Several variables, tallied and ready to fit."""

from dataclasses import dataclass, field

from statsel.data.sample import Sample
from statsel.density.joint.result import JointResult
from statsel.density.problem import Fit, Problem, choose, splitter
from statsel.density.settings import Settings
from statsel.families.base import Family
from statsel.families.joint.names import joint_families
from statsel.results.storable import RAW, present, storable
from statsel.tally.joint import JointTally
from statsel.tally.joint_count import count_joint


@storable("joint-problem")
@dataclass(frozen=True, eq=False)
class JointProblem(Problem):
    """The rows, which only given folds read again, and their tally."""

    settings: Settings
    sample: Sample | None = field(metadata=RAW)
    tally: JointTally | None = field(metadata=RAW)

    @classmethod
    def of(cls, sample: Sample, settings: Settings) -> "JointProblem":
        """Read a sample of two or more columns."""
        joint_families(settings.families, len(sample.names))  # refuses a family before any row is read
        return cls(settings, sample, count_joint(sample, settings.axes(sample.names, sample.scales), settings.missing))

    @property
    def rows(self) -> int:
        return present(self.sample).rows

    @property
    def families(self) -> list[Family]:
        """The joint versions of the user's families."""
        return joint_families(self.settings.families, present(self.tally).dimensions)

    def solve(self, fit: Fit) -> JointResult:
        tally = present(self.tally)
        choice = choose(self.families, tally, fit, splitter(fit, tally, self.sample))
        return JointResult(
            **fit.record,
            nobs=tally.nobs,
            n_dropped=tally.n_dropped,
            notes=tally.notes + choice.selection.notes,
            selection=choice.selection,
            requests=choice.requests,
            size=tally.size,
            axes=tuple(ruler.axis for ruler in tally.rulers),
            density=choice.estimate(),
        )
