"""What the linear families of several variables share."""

from abc import abstractmethod
from typing import Self

import numpy as np

from statsel.arrays import Array, Floats
from statsel.binning.univariate import LEAST_BANDWIDTH
from statsel.density.joint.data import JointData
from statsel.errors import StatselError
from statsel.selection.family import PathOptions
from statsel.selection.paths import LinearPath

STRETCH = 3.0


class JointPath(LinearPath):
    """Linear estimators of a joint density."""

    binned: JointData

    @abstractmethod
    def against_own(self, index: int) -> tuple[Floats, Floats]:
        """Return `against`, for one of this path's own candidates."""

    def against(self: Self, other: LinearPath, index: int) -> tuple[Floats, Floats]:
        if other is not self:
            raise StatselError("For a joint density, method='pco' takes one family. Pass one, or another method.")
        return self.against_own(index)


def supports(binned: JointData) -> Floats:
    """Return the declared ends of every variable, (d, 2)."""
    return np.array([axis_grid.axis.support for axis_grid in binned.axis_grids])


def bandwidth_range(binned: JointData, request: PathOptions) -> tuple[Floats, Floats, Floats]:
    """Return, for each variable, the least bandwidth that its resolution allows, and the ends of the default range."""
    scale, spread, step = (
        np.array([getattr(r, name) for r in binned.axis_grids]) for name in ("scale", "spread", "step")
    )
    rate, shift = binned.n_eff ** (-1 / (4 + binned.dimensions)), STRETCH**-request.stretch
    floor = np.maximum(LEAST_BANDWIDTH * step, 1e-3 * scale * rate)
    low = np.maximum(scale * rate * shift / (8 if request.overfit else 3), floor)
    return floor, low, np.maximum(np.minimum(2 * spread * rate * max(shift, 1), 32 * low), 2 * low)


def bandwidth_tuning(binned: JointData, bandwidths: Floats) -> dict[str, Array]:
    """Return the table's columns for bandwidths (H, d): their geometric mean, and each variable's."""
    own = {
        f"bandwidth {axis_grid.axis.name}": each
        for axis_grid, each in zip(binned.axis_grids, bandwidths.T, strict=True)
    }
    return {"bandwidth": np.exp(np.log(bandwidths).mean(axis=1)), **own}


def describe_bandwidths(binned: JointData, bandwidths: Floats) -> str:
    """Return one bandwidth for each variable, in words."""
    pairs = zip(binned.axis_grids, bandwidths.tolist(), strict=True)
    return ", ".join(f"{axis_grid.axis.scale.describe_length(h)} in {axis_grid.axis.name}" for axis_grid, h in pairs)
