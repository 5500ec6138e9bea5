"""Collections of candidate density estimators."""

from statsel.density.univariate.families.auto import Auto
from statsel.density.univariate.families.custom import Linear
from statsel.density.univariate.families.dyadic import Dyadic
from statsel.density.univariate.families.irregular import Irregular
from statsel.density.univariate.families.kernel import Kernel
from statsel.density.univariate.families.partition import Partitions
from statsel.density.univariate.families.projection import Pinsker, Projection
from statsel.density.univariate.families.regular import Regular

__all__ = ["Auto", "Dyadic", "Irregular", "Kernel", "Linear", "Partitions", "Pinsker", "Projection", "Regular"]
