"""What the user's families mean for several variables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from statsel.criteria.paths import Path
from statsel.errors import StatselError
from statsel.families.auto import Auto
from statsel.families.base import Family, Request
from statsel.families.dyadic import Dyadic
from statsel.families.irregular import Irregular
from statsel.families.joint.auto import BlendPath
from statsel.families.joint.mixtures import MixturePath
from statsel.families.joint.pairs import PairPath
from statsel.families.joint.plane import PlanePath
from statsel.families.joint.regular import GridPath
from statsel.families.kernel import Kernel
from statsel.families.regular import Regular
from statsel.tally.base import Tally
from statsel.tally.joint import JointTally


@dataclass(frozen=True, eq=False)
class _Joint(Family):
    build: Callable[[JointTally, Request], Path]

    def path(self, tally: Tally, request: Request) -> Path:
        assert isinstance(tally, JointTally)
        return self.build(tally, request)


def joint_families(families: Sequence[Family], dimensions: int) -> list[Family]:
    """Return the joint versions of families. Irregular partitions have none, and give way to dyadic ones."""
    dyadic = any(isinstance(family, Dyadic) for family in families)
    return [_version(family, dimensions) for family in families if not (dyadic and isinstance(family, Irregular))]


def _plane(family: Kernel, tally: JointTally, request: Request) -> Path:
    """Score kernels on a grid, or on pairs if no grid can serve all the given bandwidths."""
    path = PlanePath(family, tally, request)
    if not path.given or path.resolved:
        return path
    if family.kernel != "gaussian":
        raise StatselError(
            "The smallest of the bandwidths is too narrow beside the largest and the range of the data. "
            "Leave it out, or use the Gaussian kernel."
        )
    return PairPath(family, tally, request)


def _version(family: Family, dimensions: int) -> Family:
    if isinstance(family, Dyadic):
        return family
    if isinstance(family, Regular):
        return _Joint(partial(GridPath, family))
    if isinstance(family, Kernel):
        if dimensions > 2 and family.kernel != "gaussian":
            raise StatselError("In three or more dimensions the kernel must be Gaussian. Leave out kernel=.")
        return _Joint(partial(_plane if dimensions == 2 else PairPath, family))
    if isinstance(family, Auto):
        return _Joint(BlendPath if dimensions == 2 else MixturePath)
    raise StatselError(
        f"The {type(family).__name__} family is for the density of one variable. "
        "Use 'auto', 'kernel', 'regular', 'dyadic' or 'histogram' here."
    )
