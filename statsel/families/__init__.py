"""Collections of candidate density estimators."""

from statsel.families.auto import Auto
from statsel.families.custom import Linear
from statsel.families.kernel import Kernel
from statsel.families.partition import Partitions
from statsel.families.projection import Pinsker, Projection
from statsel.families.regular import Regular

__all__ = ["Auto", "Kernel", "Linear", "Partitions", "Pinsker", "Projection", "Regular"]
