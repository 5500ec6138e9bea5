"""How noisy the weights in a binning's bins are."""

from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats
from statsel.binning.univariate import UnivariateData
from statsel.density.univariate.families.adaptive.binning import Binning
from statsel.density.univariate.families.adaptive.filter_bank import smooth
from statsel.recording.dispersion import noise_factor

FEWEST_CLUMPED = 500  # observations; fewer cannot show clumps
BALANCING_STEPS = 8
MOST_EXPOSURE = 30  # times the typical one; a fit leaks across a steeper fall, as beside one very heavy row


class Noise(NamedTuple):
    """What turns binned weights into counts that are about as noisy as Poisson ones.

    Attributes
    ----------
    exposure
        The independent observations that a unit of weight stands for, in each bin: n for plain data.
    lumpiness
        A bin's own variance against its count, which is large where one heavy row lies, and 0 for plain data.
    clumping
        The factor by which clumps of nearly equal values lowered the exposure.
    """

    exposure: Floats
    lumpiness: Floats | float
    clumping: float

    @classmethod
    def of(cls, binning: Binning, binned: UnivariateData, weights: Floats) -> "Noise":
        """Measure the noise of a binned sample whose binned `weights` are given."""
        typical, bins = binning.n_eff / weights.sum(), len(weights)
        exposure: Floats = np.full(bins, typical)
        lumpiness: Floats | float = 0.0
        if np.ptp(binned.sum_sq_weights[binning.run] / binned.weight[binning.run]) * typical > 1e-6:
            (squares,) = binning.binned(binned.sum_sq_weights[None])
            near, near_squares = np.maximum(smooth(np.array([weights, squares]), bins / 16, binning.circular), 0)
            exposure = (near + 1e-3 / typical / bins) / (near_squares + 1e-3 / typical**2 / bins)
            exposure = np.minimum(exposure, MOST_EXPOSURE * typical)
            lumpiness = exposure * squares / np.maximum(weights, 1e-9 / typical)
        if binning.coarse or binning.n_eff < FEWEST_CLUMPED:
            return cls(exposure, lumpiness, 1.0)
        clumping = noise_factor(weights * exposure)
        return cls(exposure / clumping, lumpiness, round(clumping, 6))

    def balanced(self, masses: Floats, total: Floats) -> Floats:
        """Return each row of `masses` scaled to its `total`. Noisy bins take up the difference, as they caused it."""
        give = self.exposure.min() / self.exposure
        for _ in range(BALANCING_STEPS if np.ndim(self.lumpiness) else 0):  # Newton's method on a tilt
            sums = masses.sum(axis=1)
            if np.abs(sums / total - 1).max() < 1e-4:
                break
            tilt = np.log(total / sums) * sums / (masses @ give)
            masses = masses * np.exp(np.outer(tilt.clip(-3, 3), give))
        return np.asarray(masses * (total / masses.sum(axis=1))[:, None])
