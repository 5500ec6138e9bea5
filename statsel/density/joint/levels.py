"""Heights of a joint density that can be compared, and the mass below each: the rarity of a point."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats
from statsel.density.common.multivariate import Joint

DRAWS = 2**13, 2**15  # the fewest and the most; a rarity's standard error is then at most 0.006 and 0.003
TERMS = 2**24  # in the density at all the draws
TIED = 1e-9  # log heights that differ by less are equal


def log_heights(density: Joint, points: Floats, logs: Floats | None = None) -> Floats:
    """Return the log density, or the `logs` given for it, with each point mass as high as its variable's mode.

    A mass and a density have different units. This way, a row at a point mass is judged by its other values.
    """
    heights = density.logpdf(points) if logs is None else logs.copy()
    for axis, values in enumerate(points):
        atoms, shares = density.atoms(axis)
        if atoms.size:
            curve = density.curve(axis)
            peak = curve.pdf(curve.ppf(np.linspace(0.01, 0.99, 99))).max() * (1 - shares.sum())
            for atom, share in zip(atoms, shares, strict=True):
                heights[values == atom] += np.log(peak / share)
    return heights


@dataclass(frozen=True, eq=False)
class Levels:
    """The sorted log heights of a density at a fixed set of its own draws (Hyndman, 1996)."""

    heights: Floats

    @classmethod
    def of(cls, density: Joint) -> "Levels":
        """Draw from a density."""
        count = int(np.clip(TERMS // density.terms, *DRAWS))
        return cls(np.sort(log_heights(density, density.rvs(count, np.random.default_rng(0)))))

    def rarity(self, heights: Floats) -> Floats:
        """Return the mass at or below each log height. Below all the draws, it falls in proportion to the height."""
        count = self.heights.searchsorted(heights + TIED, "right")
        least = self.heights[np.isfinite(self.heights)][0]
        return np.where(heights < least, np.exp(np.minimum(heights - least, 0)), count) / len(self.heights)
