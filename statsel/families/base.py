"""What a family of estimators is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from statsel import limits
from statsel.arrays import Floats, Ints
from statsel.criteria.paths import Path
from statsel.errors import StatselError
from statsel.results.storable import storable
from statsel.tally.base import Tally
from statsel.tally.line import Axis, LineTally

T = TypeVar("T")


@storable("request")
@dataclass(frozen=True)
class Request:
    """What a fit asks of a family's default candidates.

    `overfit` asks for some that are far too complex. `stretch` counts the times that the range was extended, toward
    finer candidates if it is positive. `seed` serves any randomness inside a search.
    """

    overfit: bool = False
    stretch: int = 0
    seed: int = 0


class Family(ABC):
    """A recipe for candidates. Subclasses are frozen, storable dataclasses."""

    @abstractmethod
    def path(self, tally: Tally, request: Request) -> Path:
        """Return the candidates for a tally."""

    def cuts(self, axis: Axis) -> Floats:
        """Return the points at which the rows must be counted exactly."""
        return np.empty(0)

    def line(self, tally: Tally) -> LineTally:
        """Return `tally`, which must be that of one variable."""
        if not isinstance(tally, LineTally):
            raise StatselError(
                f"The {type(self).__name__} family is for the density of one variable. "
                "Use 'auto', 'kernel', 'regular', 'dyadic' or 'histogram' here."
            )
        return tally


def candidate_list(name: str, values: Any, check: Callable[[Any], T]) -> list[T] | None:
    """Return a tuning option as a list of checked candidates. A single value, or a tuple, is one candidate."""
    if values is None:
        return None
    several = isinstance(values, Iterable) and not isinstance(values, tuple | str) and getattr(values, "ndim", 1) > 0
    listed = values if several else [values]
    if hasattr(listed, "__len__"):
        limits.enforce(len(listed), limits.CANDIDATES, f"candidates in {name}", "Use a coarser list.")
    if not (checked := [check(value) for value in listed]):
        raise StatselError(f"{name} is empty. Give at least one candidate, or leave it out for the default ones.")
    return checked


def one_axis(name: str, candidates: list[Any]) -> list[Any]:
    """Return candidates for one variable, where a tuple can hold only one value."""
    for candidate in candidates:
        if isinstance(candidate, tuple) and len(candidate) != 1:
            raise StatselError(
                f"In {name}, the tuple {candidate} means one value per variable, but there is one variable. "
                "Use a list for several candidates."
            )
    return [candidate[0] if isinstance(candidate, tuple) else candidate for candidate in candidates]


def whole_numbers(largest: int, ratio: float = 1.06) -> Ints:
    """Return 1, 2, ... up to `largest`, thinning out to steps of about `ratio`."""
    steps = int(np.log(largest) / np.log(ratio)) + 2
    return np.unique(np.rint(np.geomspace(1, largest, steps)).astype(np.intp))


def finest_division(tally: LineTally, request: Request, usual: float, most: int) -> tuple[int, bool]:
    """Return how many cells or basis functions the finest candidate has, and whether there could be more.

    `usual` is their number per standard deviation of the densest stretch.
    """
    low, high = tally.span
    if tally.grain:
        most = min(most, round((high - low) / tally.grain))
    most = max(1, min(most, int(tally.size)))
    wanted = usual * (high - low) / tally.densest[1] * 4.0 ** max(request.stretch, 0) * (3 if request.overfit else 1)
    return int(min(max(wanted, 8), most)), wanted < most
