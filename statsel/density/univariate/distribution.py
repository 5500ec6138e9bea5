"""A distribution of one variable, in the user's own values."""

from collections.abc import Callable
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
    """The methods of a frozen distribution in `scipy.stats`.

    They take and return values on the formula's scale, in any shape, and dates as dates.
    """

    axis: Axis
    distribution: Distribution

    @property
    def discrete(self) -> bool:
        """Whether the variable takes only separate values, each with its probability `pmf`."""
        return self.distribution.outcomes is not None

    @property
    def atoms(self) -> pd.Series:
        """The point masses beside the curve, by value. A discrete variable has none: see `pmf`."""
        values = pd.Index(self.axis.scale.from_number(self.distribution.atoms), name=self.axis.name)
        return pd.Series(self.distribution.shares, values, name="mass", copy=True)

    def pdf(self, x: Any) -> Any:
        """Return the density, which leaves out `atoms`. For a discrete variable, it spreads `pmf` around each value.

        Parameters
        ----------
        x
            Values of the variable.
        """
        return self.distribution.pdf(self.axis.scale.to_number(x))[()]

    def logpdf(self, x: Any) -> Any:
        """Return the logarithm of the density, which is -inf where the estimate vanishes.

        Parameters
        ----------
        x
            Values of the variable.
        """
        with np.errstate(divide="ignore"):
            return np.log(self.pdf(x))

    def pmf(self, x: Any) -> Any:
        """Return the probability of exactly each value: an outcome of a discrete variable, or a point mass.

        Parameters
        ----------
        x
            Values of the variable.
        """
        return self.distribution.pmf(self.axis.scale.to_number(x))[()]

    def cdf(self, x: Any) -> Any:
        """Return the probability of a value at most `x`, point masses included.

        Parameters
        ----------
        x
            Values of the variable.
        """
        return self.distribution.cdf(self.axis.scale.to_number(x))[()]

    def sf(self, x: Any) -> Any:
        """Return the probability of a value above `x`.

        Parameters
        ----------
        x
            Values of the variable.
        """
        return 1 - self.cdf(x)

    def rarity(self, x: Any) -> Any:
        """Return the probability of a value at least as unlikely as `x`.

        It is uniform on new data, so `rarity(x) >= 0.05` is the 95% highest-density region, and a small value is an
        anomaly. Point masses count as the likeliest values.

        Parameters
        ----------
        x
            Values of the variable.
        """
        return self.distribution.rarity(self.axis.scale.to_number(x))[()]

    def ppf(self, q: Any) -> Any:
        """Return the least values at which the cdf reaches `q`.

        Parameters
        ----------
        q
            Probabilities.
        """
        return self.axis.scale.from_number(self.distribution.ppf(levels("q", q)))

    def isf(self, q: Any) -> Any:
        """Return the values that are exceeded with probability `q`.

        Parameters
        ----------
        q
            Probabilities.
        """
        return self.ppf(1 - levels("q", q))

    def interval(self, confidence: Any) -> tuple[Any, Any]:
        """Return the ends of the range that holds a share of the distribution, with equal tails.

        Parameters
        ----------
        confidence
            The share.
        """
        share = levels("confidence", confidence)
        return self.ppf((1 - share) / 2), self.ppf((1 + share) / 2)

    def rvs(self, size: int | tuple[int, ...] | None = None, *, rng: Seed = 0) -> Any:
        """Return random draws.

        Parameters
        ----------
        size
            Their number or shape; by default a single one.
        rng
            A seed or a NumPy Generator.
        """
        return self.ppf(generator(rng).random(shape("size", size)))

    def median(self) -> Any:
        """Return the estimate's median."""
        return self.ppf(0.5)

    def _mean(self, what: str) -> float:
        if self.axis.period:
            raise StatselError(f"A circular variable has no ordinary {what}. Use modes, or ppf.")
        middle = float(self.distribution.ppf(np.array(0.5)))
        return middle + self.distribution.moment(1, middle)

    def mean(self) -> Any:
        """Return the estimate's mean."""
        return self.axis.scale.from_number(self._mean("mean"))

    def var(self) -> float:
        """Return the estimate's variance. For dates and durations it is in days squared."""
        return self.distribution.moment(2, self._mean("variance"))

    def std(self) -> float:
        """Return the estimate's standard deviation. For dates and durations it is in days."""
        return float(np.sqrt(self.var()))

    def expect(
        self, func: Callable[[Any], Any] | None = None, lb: Any = None, ub: Any = None, conditional: bool = False
    ) -> float:
        """Return the expected value of a function of the variable.

        Parameters
        ----------
        func
            A function of one value, or of an array of them; by default the value itself.
        lb, ub
            The least and the greatest value to include.
        conditional
            Whether to divide by the probability of lying from `lb` to `ub`.
        """
        scale = self.axis.scale
        low = -np.inf if lb is None else float(scale.to_number(lb, "lb"))
        high = np.inf if ub is None else float(scale.to_number(ub, "ub"))
        numbers, masses = self.distribution.quadrature(low, high)
        try:
            found = numbers if func is None else np.broadcast_to(func(scale.from_number(numbers)), masses.shape)
        except (TypeError, ValueError):  # it takes one value at a time
            found = np.array([func(value) for value in scale.from_number(numbers)] if func else [])
        if conditional and not masses.sum() > 0:
            raise StatselError(f"The estimate has no mass from lb={lb!r} to ub={ub!r}. Widen that range.")
        return float(masses @ found / (masses.sum() if conditional else 1))
