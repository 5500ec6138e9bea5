"""Collections of candidate density estimators."""

from statsel.families.auto import Auto
from statsel.families.custom import Linear
from statsel.families.dyadic import Dyadic
from statsel.families.irregular import Irregular
from statsel.families.kernel import Kernel
from statsel.families.partition import Partitions
from statsel.families.projection import Pinsker, Projection
from statsel.families.regular import Regular

__all__ = ["Auto", "Dyadic", "Irregular", "Kernel", "Linear", "Partitions", "Pinsker", "Projection", "Regular"]
