"""A conditioning variable: where its values lie, and where to put nodes along it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statsel import limits
from statsel.arrays import Array, Bools, Floats
from statsel.data.columns import holds_labels, label_column, numeric_column
from statsel.data.scale import Scale
from statsel.data.values import run_starts

FEW_VALUES = 512  # up to this many distinct values are remembered, which is enough for all categories
RANK_SHARE = 0.6  # of the nodes follow the quantiles; the others are spread evenly
FAR_SPANS = 3  # a value this many central ranges beyond the centre's ends counts as at that distance
LANDMARKS = 200
NEAR = 0.1  # of the range: a value any further from all the data is far


@dataclass(frozen=True, eq=False)
class Covariate:
    """A conditioning variable. Categories have `levels`, and their values are positions among these.

    Attributes
    ----------
    profile
        Evenly spaced quantiles, whose ends leave out far values.
    percentiles
        The values at 0%, 1%, ..., 100%.
    landmarks
        Values of the data: all the distinct ones if they are `few`, and otherwise enough to show where data lie.
    typical
        The median, or the commonest category.
    near
        The distance from all the data past which a value is far.
    """

    name: str
    scale: Scale
    levels: list[Any] | None
    profile: Floats
    percentiles: Floats
    landmarks: Floats
    few: bool
    typical: float
    near: float

    @classmethod
    def of(cls, name: str, scale: Scale, levels: list[Any] | None, values: Floats) -> "Covariate":
        """Describe `values`, none of which is missing."""
        values = np.sort(values)
        rows = len(values)
        profile = values[np.linspace(0, rows - 1, int(np.clip(rows // 40, 2, 64)) + 1).astype(np.intp)]
        trim = max(rows // 100, int(rows >= 10))
        low, high = values[trim], values[rows - 1 - trim]
        if high > low and levels is None:
            reach = FAR_SPANS * (high - low)
            profile[0] = values[values.searchsorted(low - reach)]
            profile[-1] = values[values.searchsorted(high + reach, "right") - 1]
        starts = run_starts(values)
        if len(starts) <= FEW_VALUES:
            landmarks = values[starts]
        else:
            landmarks = values[values.searchsorted(np.linspace(profile[0], profile[-1], LANDMARKS)).clip(0, rows - 1)]
        landmarks = np.unique(landmarks[(landmarks >= profile[0]) & (landmarks <= profile[-1])])
        typical = values[rows // 2 if levels is None else starts[np.diff(starts, append=rows).argmax()]]
        percentiles = values[np.linspace(0, rows - 1, 101).round().astype(np.intp)].clip(profile[0], profile[-1])
        near = max(NEAR, 4 / rows) * float(profile[-1] - profile[0])
        return cls(
            name, scale, levels, profile, percentiles, landmarks, len(starts) <= FEW_VALUES, float(typical), near
        )

    @property
    def span(self) -> float:
        """The range of the values, without far ones."""
        return float(self.profile[-1] - self.profile[0])

    def spaced(self, count: int) -> Floats:
        """Return about `count` points, closer where the data are denser; every code if these are categories."""
        if self.levels is not None:
            return np.arange(float(len(self.levels)))
        if not self.span:
            return np.asarray(self.profile[0] + np.array([0, 1 + abs(self.profile[0])]))
        if self.few and len(self.landmarks) <= count:
            return self.landmarks
        even = (self.profile - self.profile[0]) / self.span
        along = RANK_SHARE * np.linspace(0, 1, len(even)) + (1 - RANK_SHARE) * even
        return np.unique(np.interp(np.linspace(0, 1, count), along, self.profile))

    def far(self, values: Floats) -> Bools:
        """Return which values lie far from all the data, beyond their ends or in a wide gap."""
        after = self.landmarks.searchsorted(values).clip(0, len(self.landmarks) - 1)
        distance = np.minimum(np.abs(values - self.landmarks[after]), np.abs(values - self.landmarks[after - 1]))
        return np.asarray(distance > self.near)

    def describe(self, value: float) -> str:
        """Return a value as text."""
        return self.scale.describe(value, self.span) if self.levels is None else str(self.levels[int(value)])


def read_covariate(values: pd.Series, name: str) -> tuple[Array, Scale, list[Any] | None]:
    """Return a column as numbers, with their scale, and the categories if the numbers are codes."""
    if not holds_labels(values):
        column = numeric_column(values, name)
        return column.values, column.scale, None
    labels = label_column(values, name)
    remedy = "If it holds numbers, convert it with pandas.to_numeric; otherwise merge the rare categories."
    limits.enforce(len(labels.levels), limits.CATEGORIES, f"categories of {name!r}", remedy)
    return np.where(labels.codes < 0, np.nan, labels.codes), Scale(), labels.levels
