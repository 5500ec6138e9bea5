"""The options of DensitySelection, checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from statsel.data.scale import Scale
from statsel.errors import StatselError
from statsel.options import choice, number
from statsel.recording.axis import Axis
from statsel.selection.family import Family


@dataclass(frozen=True, eq=False)
class Settings:
    """The families, the treatment of missing rows, and what the user declared about the variables."""

    families: tuple[Family, ...]
    support: Any = None
    resolution: Any = None
    period: Any = None
    missing: str = "drop"
    discrete: Any = None

    @classmethod
    def of(
        cls,
        families: tuple[Family, ...],
        support: Any,
        resolution: Any,
        period: Any,
        missing: Any,
        discrete: Any = None,
    ) -> "Settings":
        """Check what can be checked without the data."""
        return cls(families, support, resolution, period, choice("missing", missing, ("drop", "raise")), discrete)

    def axes(self, names: Sequence[str], scales: Sequence[Scale]) -> list[Axis]:
        """Return each variable with its share of the options, each of which holds one value or one per variable."""
        pair = _listed(self.support) and len(self.support) == 2 and not any(map(_listed, self.support))
        supports = [self.support] * len(names) if pair else _per_axis("support", self.support, names)
        units, periods = (
            _per_axis("resolution", self.resolution, names),
            _per_axis("period", self.period, names),
        )
        kinds = _per_axis("discrete", self.discrete, names)
        return [_axis(*options) for options in zip(names, scales, supports, units, periods, kinds, strict=True)]


def _listed(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _per_axis(option: str, value: Any, names: Sequence[str]) -> list[Any]:
    if not _listed(value):
        return [value] * len(names)
    if len(value) != len(names):
        example = "a pair (low, high)" if option == "support" else "one value"
        raise StatselError(
            f"{option} has {len(value)} entries for {len(names)} variable(s). "
            f"Give {example}, or one for each of {list(names)}."
        )
    return list(value)


def _axis(name: str, scale: Scale, support: Any, resolution: Any, period: Any, discrete: Any) -> Axis:
    if not isinstance(discrete, bool | np.bool_ | None):
        raise StatselError(f"discrete={discrete!r} cannot be used. Pass True, False, or None to find it from the data.")
    if discrete and period is not None:
        raise StatselError(
            f"{name!r} is both discrete and circular. Leave out period=, or discrete= for a smooth curve."
        )
    discrete = None if discrete is None else bool(discrete)
    if resolution is not None:
        resolution = number("resolution", scale.length(resolution, "resolution"), 0, closed=True)
    if period is not None:
        period = number("period", scale.length(period, "period"), 0)
    if support is None:
        return Axis(name, scale, resolution=resolution, period=period, discrete=discrete)
    if not _listed(support) or len(support) != 2:
        raise StatselError(f"support={support!r} cannot be used. Pass (low, high), with None for an open end.")
    low, high = (
        default if end is None else float(scale.to_number(end, "support"))
        for end, default in zip(support, (-np.inf, np.inf), strict=True)
    )
    if not low < high:
        raise StatselError(f"support={support!r} is empty. Pass (low, high) with low below high.")
    if period is not None and (np.isfinite(low) or np.isfinite(high)):
        raise StatselError(f"{name!r} has both a support and a period, but a circle has no ends. Leave one out.")
    return Axis(name, scale, (low, high), resolution, period, discrete)
