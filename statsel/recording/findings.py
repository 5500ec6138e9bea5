"""What was found in one variable."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats
from statsel.data.findings import Finding
from statsel.recording.axis import Axis

LISTED = 4


def _listing(items: list[str], total: int) -> str:
    return ", ".join(items) + (f" and {total - len(items):,} more" if total > len(items) else "")


@dataclass(frozen=True)
class Ties(Finding):
    """What a variable's ties were taken to mean."""

    meaning: str

    def __str__(self) -> str:
        return self.meaning


@dataclass(frozen=True, eq=False)
class PointMasses(Finding):
    """Single values with their shares of all the data. `spread` sets the digits shown."""

    axis: Axis
    values: Floats
    shares: Floats
    spread: float

    def __str__(self) -> str:
        largest, show = np.argsort(-self.shares)[:LISTED], self.axis.scale.describe
        listed = [f"{show(self.values[i], self.spread)} ({self.shares[i]:.1%})" for i in largest]
        what = "is a point mass" if len(self.values) == 1 else "are point masses"
        return (
            f"There {what} at {_listing(listed, len(self.values))}. "
            "The density describes the other rows; cdf includes everything."
        )


@dataclass(frozen=True, eq=False)
class FarValues(Finding):
    """Outliers, the farthest first."""

    axis: Axis
    values: Floats
    spread: float

    def __str__(self) -> str:
        listed = _listing([self.axis.scale.describe(v, self.spread) for v in self.values[:LISTED]], len(self.values))
        return (
            f"Far outliers lie at {listed}. They keep their share, but do not set the smoothing; check them for typos."
        )


@dataclass(frozen=True)
class Clusters(Finding):
    """The ends of runs of values that wide gaps set apart."""

    axis: Axis
    spans: list[tuple[float, float]]

    def __str__(self) -> str:
        show, count = self.axis.scale.describe, len(self.spans)
        listed = [f"{show(low, high - low)} to {show(high, high - low)}" for low, high in self.spans[:LISTED]]
        return f"The data form {count} well separated clusters: {_listing(listed, count)}."


@dataclass(frozen=True)
class Edge(Finding):
    """An end, "lower" or "upper", up to which the data stay dense."""

    axis: Axis
    side: str
    place: float
    spread: float

    def __str__(self) -> str:
        near = self.axis.scale.describe(self.place, self.spread)
        return f"The data stay dense up to their {self.side} edge, near {near}. If a bound is known, pass support=."


@dataclass(frozen=True)
class InDays(Finding):
    """A variable of dates or durations."""

    axis: Axis

    def __str__(self) -> str:
        return f"{self.axis.name} holds {self.axis.scale.kind}s, so the density is per day and lengths are in days."
