"""What the linear families of several variables share."""

from abc import abstractmethod
from typing import Self

import numpy as np

from statsel.arrays import Array, Floats
from statsel.criteria.paths import LinearPath
from statsel.errors import StatselError
from statsel.families.base import Request
from statsel.tally.joint import JointTally
from statsel.tally.line import LEAST_BANDWIDTH

STRETCH = 3.0


class JointPath(LinearPath):
    """Linear estimators of a joint density."""

    tally: JointTally

    @abstractmethod
    def against_own(self, index: int) -> tuple[Floats, Floats]:
        """Return `against`, for one of this path's own candidates."""

    def against(self: Self, other: LinearPath, index: int) -> tuple[Floats, Floats]:
        if other is not self:
            raise StatselError("For a joint density, method='pco' takes one family. Pass one, or another method.")
        return self.against_own(index)


def supports(tally: JointTally) -> Floats:
    """Return the declared ends of every variable, (d, 2)."""
    return np.array([ruler.axis.support for ruler in tally.rulers])


def bandwidth_range(tally: JointTally, request: Request) -> tuple[Floats, Floats, Floats]:
    """Return, for each variable, the least bandwidth that its resolution allows, and the ends of the default range."""
    scale, spread, step = (np.array([getattr(r, name) for r in tally.rulers]) for name in ("scale", "spread", "step"))
    rate, shift = tally.size ** (-1 / (4 + tally.dimensions)), STRETCH**-request.stretch
    floor = np.maximum(LEAST_BANDWIDTH * step, 1e-3 * scale * rate)
    low = np.maximum(scale * rate * shift / (8 if request.overfit else 3), floor)
    return floor, low, np.maximum(np.minimum(2 * spread * rate * max(shift, 1), 32 * low), 2 * low)


def bandwidth_tuning(tally: JointTally, bandwidths: Floats) -> dict[str, Array]:
    """Return the table's columns for bandwidths (H, d): their geometric mean, and each variable's."""
    own = {f"bandwidth {ruler.axis.name}": each for ruler, each in zip(tally.rulers, bandwidths.T, strict=True)}
    return {"bandwidth": np.exp(np.log(bandwidths).mean(axis=1)), **own}


def describe_bandwidths(tally: JointTally, bandwidths: Floats) -> str:
    """Return one bandwidth for each variable, in words."""
    pairs = zip(tally.rulers, bandwidths.tolist(), strict=True)
    return ", ".join(f"{ruler.axis.scale.describe_length(h)} in {ruler.axis.name}" for ruler, h in pairs)
