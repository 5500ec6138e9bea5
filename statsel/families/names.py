"""Families by name."""

from collections.abc import Callable
from typing import Any

from statsel.errors import StatselError
from statsel.families.auto import Auto
from statsel.families.base import Family
from statsel.families.dyadic import Dyadic
from statsel.families.histogram import histograms
from statsel.families.irregular import Irregular
from statsel.families.kernel import Kernel
from statsel.families.projection import Pinsker, Projection
from statsel.families.regular import Regular
from statsel.options import choice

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
