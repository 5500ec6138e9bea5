"""The families of one variable, by name. The other models' tables say what these mean for them."""

from collections.abc import Callable
from typing import Any

from statsel.density.univariate.families.auto import Auto
from statsel.density.univariate.families.dyadic import Dyadic
from statsel.density.univariate.families.histogram import histograms
from statsel.density.univariate.families.irregular import Irregular
from statsel.density.univariate.families.kernel import Kernel
from statsel.density.univariate.families.projection import Pinsker, Projection
from statsel.density.univariate.families.regular import Regular
from statsel.errors import StatselError
from statsel.options import choice
from statsel.selection.family import Family

NAMED: dict[str, Callable[[], Family | list[Family]]] = {
    "auto": Auto,
    "kernel": Kernel,
    "fourier": lambda: Projection("fourier"),
    "cosine": lambda: Projection("cosine"),
    "haar": lambda: Projection("haar"),
    "legendre": lambda: Projection("legendre"),
    "pinsker": Pinsker,
    "regular": Regular,
    "irregular": Irregular,
    "dyadic": Dyadic,
    "histogram": histograms,
}


def resolve(family: Any) -> tuple[Family, ...]:
    """Return the `family` option, which is a name, an object or a list of them, as objects."""
    if isinstance(family, list | tuple) and family:
        return tuple(each for member in family for each in resolve(member))
    if isinstance(family, Family):
        return (family,)
    if isinstance(family, str):
        return resolve(NAMED[choice("family", family, NAMED)]())
    raise StatselError(
        f"family={family!r} cannot be used. Pass a name, an object such as statsel.families.Kernel(), "
        "or a list of them."
    )
