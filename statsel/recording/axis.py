"""A variable, and what the user declared about it."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats
from statsel.data.scale import Scale


@dataclass(frozen=True)
class Axis:
    """A variable's name and scale, with its declared options. An open end of the support is infinite."""

    name: str = "x"
    scale: Scale = Scale()  # noqa: RUF009 (frozen)
    support: tuple[float, float] = (-np.inf, np.inf)
    resolution: float | None = None
    period: float | None = None
    discrete: bool | None = None


def on_turn(angles: Floats, start: float, period: float) -> Floats:
    """Return angles moved onto the turn that begins at `start`."""
    with np.errstate(invalid="ignore"):
        return start + (angles - start) % period
