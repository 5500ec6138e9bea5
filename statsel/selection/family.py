"""What a family of estimators is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from statsel import limits
from statsel.arrays import Floats, Ints
from statsel.binning.univariate import UnivariateData
from statsel.errors import StatselError
from statsel.recording.axis import Axis
from statsel.selection.paths import Path

T = TypeVar("T")


@dataclass(frozen=True)
class PathOptions:
    """What a fit asks of a family's default candidates.

    `overfit` asks for some that are far too complex. `stretch` counts the times that the range was extended, toward
    finer candidates if it is positive. `seed` serves any randomness inside a search.
    """

    overfit: bool = False
    stretch: int = 0
    seed: int = 0


class Family(ABC):
    """A recipe for candidates. Subclasses are frozen dataclasses."""

    @abstractmethod
    def path(self, binned: Any, request: PathOptions) -> Path:
        """Return the candidates for the binned sample of its kind of model."""

    def cuts(self, axis: Axis) -> Floats:
        """Return the points at which the rows must be counted exactly."""
        return np.empty(0)

    @property
    def default_histogram(self) -> bool:
        """Whether the candidates are histograms whose cells the user left open."""
        return False


@dataclass(frozen=True, eq=False)
class PathBuilder(Family):
    """A family that is just a function."""

    build: Callable[[Any, PathOptions], Path]

    def path(self, binned: Any, request: PathOptions) -> Path:
        return self.build(binned, request)


@dataclass(frozen=True)
class FamilyTable:
    """What users' families mean for one kind of model: for each type, a function that returns its versions."""

    refusal: str
    names: str
    versions: Mapping[type, Callable[[Any], Sequence[Family]]]

    def adapt(self, families: Sequence[Family]) -> list[Family]:
        """Return the versions of the families. A default histogram that has none gives way to one that has."""
        adapted: list[Family] = []
        histogram = any(family.default_histogram and isinstance(family, tuple(self.versions)) for family in families)
        for family in families:
            if entry := next((entry for kind, entry in self.versions.items() if isinstance(family, kind)), None):
                adapted += entry(family)
            elif not (histogram and family.default_histogram):
                raise StatselError(f"The {type(family).__name__} family {self.refusal}. Use {self.names}.")
        return adapted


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


def per_axis(name: str, candidate: Any, dimensions: int) -> tuple[Any, ...]:
    """Return a candidate, which is one value or a tuple, as one value for each variable."""
    if not isinstance(candidate, tuple):
        return (candidate,) * dimensions
    if len(candidate) != dimensions:
        raise StatselError(
            f"In {name}, the tuple {candidate} means one value per variable, and the data have {dimensions}. "
            "Use a list for several candidates."
        )
    return candidate


def one_axis(name: str, candidates: list[Any]) -> list[Any]:
    """Return candidates for one variable, where a tuple can hold only one value."""
    return [per_axis(name, candidate, 1)[0] for candidate in candidates]


def whole_numbers(largest: int, ratio: float = 1.06) -> Ints:
    """Return 1, 2, ... up to `largest`, thinning out to steps of about `ratio`."""
    steps = int(np.log(largest) / np.log(ratio)) + 2
    return np.unique(np.rint(np.geomspace(1, largest, steps)).astype(np.intp))


def finest_division(binned: UnivariateData, request: PathOptions, usual: float, most: int) -> tuple[int, bool]:
    """Return how many cells or basis functions the finest candidate has, and whether there could be more.

    `usual` is their number per standard deviation of the densest stretch.
    """
    low, high = binned.span
    if binned.resolution:
        most = min(most, round((high - low) / binned.resolution))
    most = max(1, min(most, int(binned.n_eff)))
    wanted = usual * (high - low) / binned.densest[1] * 4.0 ** max(request.stretch, 0) * (3 if request.overfit else 1)
    return int(min(max(wanted, 8), most)), wanted < most
