"""The three kinds of histogram, under one penalty."""

from dataclasses import dataclass

from statsel.families.base import Family
from statsel.families.dyadic import Dyadic
from statsel.families.irregular import Irregular
from statsel.families.regular import Regular
from statsel.results.storable import storable


@storable("guided-irregular")
@dataclass(frozen=True, eq=False)
class GuidedIrregular(Irregular):
    """Irregular histograms, which a bare fit scores as it does regular ones."""

    guided = True


@storable("guided-dyadic")
@dataclass(frozen=True, eq=False)
class GuidedDyadic(Dyadic):
    """Dyadic histograms, which a bare fit of one variable scores as it does regular ones."""

    guided = True


def histograms() -> list[Family]:
    """Return the families that `family="histogram"` stands for."""
    return [Regular(), GuidedIrregular(), GuidedDyadic()]
