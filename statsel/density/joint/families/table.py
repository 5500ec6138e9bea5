"""What the user's families mean for several variables."""

from functools import partial

from statsel.density.joint.data import JointData
from statsel.density.joint.families.auto import StackPath
from statsel.density.joint.families.dyadic import JointDyadicPath
from statsel.density.joint.families.pairs import PairPath
from statsel.density.joint.families.plane import PlanePath
from statsel.density.joint.families.regular import GridPath
from statsel.density.univariate.families.auto import Auto
from statsel.density.univariate.families.dyadic import Dyadic
from statsel.density.univariate.families.kernel import Kernel
from statsel.density.univariate.families.regular import Regular
from statsel.errors import StatselError
from statsel.selection.family import FamilyTable, PathBuilder, PathOptions
from statsel.selection.paths import Path


def _kernels(family: Kernel, binned: JointData, request: PathOptions) -> Path:
    """Score kernels on a grid, or on pairs if no grid can serve all the given bandwidths."""
    if binned.dimensions > 2:
        if family.kernel != "gaussian":
            raise StatselError("In three or more dimensions the kernel must be Gaussian. Leave out kernel=.")
        return PairPath(family, binned, request)
    path = PlanePath(family, binned, request)
    if not path.given or path.resolved:
        return path
    if family.kernel != "gaussian":
        raise StatselError(
            "The smallest of the bandwidths is too narrow beside the largest and the range of the data. "
            "Leave it out, or use the Gaussian kernel."
        )
    return PairPath(family, binned, request)


FAMILIES = FamilyTable(
    "is for the density of one variable",
    "'auto', 'kernel', 'regular', 'dyadic' or 'histogram' here",
    {
        Auto: lambda family: [PathBuilder(StackPath)],
        Kernel: lambda family: [PathBuilder(partial(_kernels, family))],
        Regular: lambda family: [PathBuilder(partial(GridPath, family))],
        Dyadic: lambda family: [PathBuilder(partial(JointDyadicPath, family))],
    },
)
