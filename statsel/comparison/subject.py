"""What is compared: the part that values, censored times and a known distribution have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from statsel.arrays import Floats
from statsel.comparison.curves import Estimate
from statsel.comparison.regions import Region
from statsel.comparison.resampling import Resampler
from statsel.data.scale import Scale
from statsel.errors import StatselError
from statsel.persistence.pickling import Picklable

Pair = tuple[int, int]
"""The positions of the earlier group, or control, and of the later one."""

FEW_CLUSTERS = 8  # in a group; the signs of fewer give too few resamples to show much


@dataclass(frozen=True, eq=False, kw_only=True)
class Subject(Picklable, ABC):
    """A variable in groups, each of `sizes` rows, and what was found on reading it."""

    name: str
    scale: Scale
    grouping: str | None
    levels: list[Any]
    sizes: Floats
    n_dropped: int
    n_clusters: int | None
    notes: tuple[str, ...]
    data_hash: str

    SIGN_IS_SHOWN: ClassVar[bool] = True
    """Whether finding a region shows the sign of the difference in its `shares`."""

    @property
    @abstractmethod
    def calibration(self) -> str:
        """How resamples are drawn: "permutation", "simulation", "risk sets" or "sign flips"."""

    @abstractmethod
    def resampler(self, groups: Sequence[int], rng: np.random.Generator) -> Resampler | None:
        """Return the resampler of some groups, or None if their rows cannot tell them apart."""

    @abstractmethod
    def shares(self, pair: Pair, region: Region) -> tuple[Estimate, Estimate]:
        """Return the probability of a region in each group of a pair."""

    @abstractmethod
    def quantile_differences(self, pair: Pair, q: Floats, z: float) -> Estimate:
        """Return the later group's quantiles less the earlier's, with intervals at the normal score `z`."""


def cluster_notes(total: int | None, by_group: Floats) -> list[str]:
    """Return what the clusters mean for the test. `total` is None if they were too many to count."""
    counted = "clusters" if total is None else f"{total:,} clusters"
    notes = [f"The {counted} are taken as independent, and the rows within each are not."]
    if (least := int(by_group.min())) < FEW_CLUSTERS:
        notes.append(
            f"One group has only {least} cluster{'s' * (least != 1)}, so even a large difference may not be shown."
        )
    return notes


def empty_groups(levels: list[Any], present: Any) -> list[str]:
    """Return a note on the groups that have no usable row."""
    empty = [repr(level) for level, kept in zip(levels, present, strict=True) if not kept]
    return [f"Groups with no usable row were left out: {', '.join(empty)}."] if empty else []


def refuse_missing(rows: int, missing: str) -> None:
    """Refuse rows with a missing value, if the user asked for that."""
    if rows and missing == "raise":
        raise StatselError(f"{rows:,} rows have a missing value. Fill them, or pass missing='drop'.")
