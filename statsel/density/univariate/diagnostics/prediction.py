"""The density at chosen points, with its intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.density.common.distribution import Distribution
from statsel.density.univariate.diagnostics.band import Band
from statsel.options import probability
from statsel.recording.axis import Axis, on_turn


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """The estimate at the points `x`. Its intervals hold one point at a time, or all at once if `simultaneous`."""

    axis: Axis
    distribution: Distribution
    band: Band
    x: Floats
    simultaneous: bool = False

    @property
    def predicted_mean(self) -> Floats:
        """The estimated density at each point."""
        return self.distribution.pdf(self.x)

    def conf_int(self, alpha: float = 0.05) -> Floats:
        """Return the lower and upper limit for each point, in two columns. They always hold the estimate.

        Parameters
        ----------
        alpha
            The chance that an interval misses the true density.
        """
        x, density, (low, high) = self.x, self.predicted_mean, self.axis.support
        if self.axis.period:
            x = on_turn(x, self.band.knots[0], self.axis.period)
        places, factor = self.distribution.on_curve(x)
        limits = self.band.limits(places, probability("alpha", alpha), simultaneous=self.simultaneous)
        lower, upper = np.where((x < low) | (x > high), 0, limits) * factor
        return np.column_stack([np.minimum(lower, density), np.maximum(upper, density)])

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return `density`, `ci_lower` and `ci_upper`, indexed by the points.

        Parameters
        ----------
        alpha
            The chance that an interval misses the true density.
        """
        lower, upper = self.conf_int(alpha).T
        index = pd.Index(self.axis.scale.from_number(self.x), name=self.axis.name)
        return pd.DataFrame({"density": self.predicted_mean, "ci_lower": lower, "ci_upper": upper}, index)

    def __repr__(self) -> str:
        return f"<Prediction of the density of {self.axis.name} at {len(self.x):,} points>"
