"""What was found in one variable."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats
from statsel.data.findings import Finding
from statsel.recording.axis import Axis

LISTED = 4


def _listing(items: list[str], total: int) -> str:
    return ", ".join(items) + (f" and {total - len(items):,} more" if total > len(items) else "")


class Coarsening(Finding):
    """Rounding, heaps or copies: the noise of a record."""


@dataclass(frozen=True)
class Discrete(Finding):
    """A variable that takes whole steps, or only so many `values`."""

    axis: Axis
    values: int | None

    def __str__(self) -> str:
        what = "whole steps" if self.values is None else f"{self.values:,} distinct values"
        return f"{self.axis.name} takes only {what}, so it is discrete: each value has a probability of its own."


@dataclass(frozen=True)
class Rounding(Coarsening):
    """One recording unit."""

    axis: Axis
    unit: float

    def __str__(self) -> str:
        how = "were declared rounded" if self.axis.resolution else "are rounded"
        unit = self.axis.scale.describe_length(self.unit)
        return f"Values {how} to a resolution of {unit}; each was spread over its unit."


@dataclass(frozen=True)
class Heaping(Coarsening):
    """Coarse `units` with their shares of the rows, beside the `finest` unit, which is zero for exact values."""

    axis: Axis
    finest: float
    units: list[tuple[float, float]]

    def __str__(self) -> str:
        show, largest = self.axis.scale.describe_length, sorted(self.units, key=lambda each: -each[1])[:LISTED]
        listed = _listing([f"{show(unit)} ({max(share, 0.01):.0%})" for unit, share in largest], len(self.units))
        rest = f", and the rest to a resolution of {show(self.finest)}" if self.finest else ""
        return f"Values heap, as if rows were rounded to steps of {listed}{rest}. Each was spread over its step."


@dataclass(frozen=True)
class UnevenRounding(Coarsening):
    """Ties that follow no lattice, and whose noise fades over cells of some `width`."""

    axis: Axis
    width: float

    def __str__(self) -> str:
        return (
            "Some values are favoured, or rounded to uneven steps. Each was spread toward its neighbours, "
            f"and nothing finer than {self.axis.scale.describe_length(self.width)} is estimated."
        )


@dataclass(frozen=True)
class Overdispersion(Coarsening):
    """Counts that vary `factor` times as much as those of independent rows."""

    factor: float

    def __str__(self) -> str:
        return (
            "Some values repeat more often than chance and rounding explain. All the rows keep their weight, "
            f"but a detail needs {self.factor:.1f} times the evidence."
        )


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
        return f"There {what} at {_listing(listed, len(self.values))}. The curve describes the other rows."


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
