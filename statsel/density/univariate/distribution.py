"""A distribution of one variable, in the user's own values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statsel.density.common.distribution import Distribution
from statsel.errors import StatselError
from statsel.options import Seed, generator, levels, shape
from statsel.recording.axis import Axis


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UnivariateDistribution:
    """Methods take and return values on the formula's scale, in any shape, and dates as dates."""

    axis: Axis
    distribution: Distribution

    def pdf(self, x: Any) -> Any:
        """Return the density at `x`. It leaves out the point masses in `atoms`."""
        return self.distribution.pdf(self.axis.scale.to_number(x))[()]

    def logpdf(self, x: Any) -> Any:
        """Return the logarithm of the density, which is -inf where the estimate vanishes."""
        with np.errstate(divide="ignore"):
            return np.log(self.pdf(x))

    def cdf(self, x: Any) -> Any:
        """Return the probability of a value at most `x`, point masses included."""
        return self.distribution.cdf(self.axis.scale.to_number(x))[()]

    def sf(self, x: Any) -> Any:
        """Return the probability of a value above `x`."""
        return 1 - self.cdf(x)

    def ppf(self, q: Any) -> Any:
        """Return the quantiles at the levels `q`."""
        return self.axis.scale.from_number(self.distribution.ppf(levels("q", q)))

    def rvs(self, size: int | tuple[int, ...] | None = None, *, rng: Seed = 0) -> Any:
        """Return random draws."""
        return self.ppf(generator(rng).random(shape("size", size)))

    def mean(self) -> Any:
        """Return the estimate's mean."""
        if self.axis.period:
            raise StatselError("A circular variable has no ordinary mean. Use modes, or ppf.")
        middle = float(self.distribution.ppf(np.array(0.5)))
        return self.axis.scale.from_number(middle + self.distribution.moment(1, middle))

    @property
    def atoms(self) -> pd.Series:
        """The point masses, by value."""
        values = pd.Index(self.axis.scale.from_number(self.distribution.atoms), name=self.axis.name)
        return pd.Series(self.distribution.shares, values, name="mass", copy=True)
