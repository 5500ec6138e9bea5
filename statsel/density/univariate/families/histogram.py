"""The three kinds of histogram, under one penalty."""

from dataclasses import dataclass

from statsel.density.univariate.families.dyadic import Dyadic
from statsel.density.univariate.families.irregular import Irregular
from statsel.density.univariate.families.regular import Regular
from statsel.selection.family import Family


@dataclass(frozen=True, eq=False)
class GuidedIrregular(Irregular):
    """Irregular histograms, which a bare fit scores as it does regular ones."""

    guided = True


@dataclass(frozen=True, eq=False)
class GuidedDyadic(Dyadic):
    """Dyadic histograms, which a bare fit of one variable scores as it does regular ones."""

    guided = True


def histograms() -> list[Family]:
    """Return the families that `family="histogram"` stands for."""
    return [Regular(), GuidedIrregular(), GuidedDyadic()]
