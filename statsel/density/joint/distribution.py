"""A joint distribution in the user's own variables, and its marginals."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.data.frames import Frame, is_frame
from statsel.density.common.curve import Curve
from statsel.density.common.distribution import Distribution
from statsel.density.common.multivariate import Blend
from statsel.density.univariate.distribution import UnivariateDistribution
from statsel.errors import StatselError, suggestion
from statsel.options import Seed, generator, shape
from statsel.recording.axis import Axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HUGE = 1e150  # stands for infinity, and can be squared


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class JointDistribution:
    """The distribution of several variables.

    Methods take points as an array with one entry per variable along its last dimension, or as a frame or a dict
    with the variables' names. Values are on the formula's scale, and dates are dates.
    """

    axes: tuple[Axis, ...]
    density: Blend

    @property
    def names(self) -> list[str]:
        """The variables, in order."""
        return [axis.name for axis in self.axes]

    @cached_property
    def _support(self) -> Floats:
        return np.array([axis.support for axis in self.axes]).T[:, :, None]

    def _columns(self, x: Any) -> list[Any]:
        if isinstance(x, Mapping | pd.Series) and all(name in x for name in self.names):
            return [x[name] for name in self.names]
        if is_frame(x):
            frame = Frame(x)
            return [frame[name] for name in self.names]
        try:
            points = np.asarray(x, None if all(axis.scale.plain for axis in self.axes) else object)
        except ValueError as error:
            raise StatselError(f"x cannot be read as points: {error}") from error
        if points.shape[-1:] != (len(self.axes),):
            raise StatselError(
                f"x has shape {points.shape}, but a point has {len(self.axes)} values: {', '.join(self.names)}. "
                "Pass one row for each point, or a frame with those columns."
            )
        return [points[..., position] for position in range(len(self.axes))]

    def _at(self, columns: list[Any], cumulative: bool = False) -> Any:
        numbers = np.broadcast_arrays(*(a.scale.to_number(c, a.name) for a, c in zip(self.axes, columns, strict=True)))
        points = np.array(numbers).reshape(len(self.axes), -1).clip(-HUGE, HUGE)
        known, values = ~np.isnan(points).any(axis=0), np.full(points.shape[1], np.nan)
        if known.any():
            points, (low, high) = points[:, known], self._support
            with np.errstate(over="ignore"):
                if cumulative:
                    values[known] = self.density.cdf(points).clip(0, 1)
                else:
                    values[known] = self.density.pdf(points) * ((points >= low) & (points <= high)).all(axis=0)
        return values.reshape(numbers[0].shape)[()]

    def pdf(self, x: Any) -> Any:
        """Return the density at each point; NaN where a value is missing."""
        return self._at(self._columns(x))

    def logpdf(self, x: Any) -> Any:
        """Return the logarithm of the density, which is -inf where the estimate vanishes."""
        with np.errstate(divide="ignore"):
            return np.log(self.pdf(x))

    def cdf(self, x: Any) -> Any:
        """Return the probability that every variable is at most its value in each point."""
        return self._at(self._columns(x), cumulative=True)

    def rvs(self, size: int | tuple[int, ...] | None = None, *, rng: Seed = 0) -> Any:
        """Return random points, one per row: an array, or a frame if some variable is not a plain number."""
        counts = shape("size", size)
        points = self.density.rvs(int(np.prod(counts)), generator(rng)).clip(*self._support)
        if all(axis.scale.plain for axis in self.axes):
            return points.T.reshape(*counts, len(self.axes))
        return pd.DataFrame({a.name: a.scale.from_number(values) for a, values in zip(self.axes, points, strict=True)})

    def marginal(self, *variables: Any) -> "Marginal | JointDistribution":
        """Return the distribution of some of the variables, given by name or position, with the others integrated out.

        Examples
        --------
        >>> from statsel import DensitySelection
        >>> frame = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 3)), columns=["a", "b", "c"])
        >>> result = DensitySelection(frame).fit()
        >>> round(float(result.marginal("b").cdf(0.0)), 1), result.marginal("c", "a").names
        (0.5, ['c', 'a'])
        """
        if len(variables) == 1 and isinstance(variables[0], list | tuple):
            variables = tuple(variables[0])
        chosen = [self._position(variable) for variable in variables]
        if not chosen or len(set(chosen)) < len(chosen):
            raise StatselError(f"marginal takes one or more of {self.names}, each once; got {list(variables)}.")
        if len(chosen) == 1:
            distribution = Distribution(self.curves[chosen[0]], np.empty(0), np.empty(0))
            return Marginal(axis=self.axes[chosen[0]], distribution=distribution)
        return JointDistribution(axes=tuple(self.axes[a] for a in chosen), density=self.density.marginal(chosen))

    def _position(self, variable: Any) -> int:
        if isinstance(variable, str) and variable in self.names:
            return self.names.index(variable)
        if isinstance(variable, int | np.integer) and -len(self.axes) <= variable < len(self.axes):
            return int(variable) % len(self.axes)
        raise StatselError(
            f"There is no variable {variable!r}.{suggestion(variable, self.names)} Choose from {self.names}."
        )

    @cached_property
    def curves(self) -> list[Curve]:
        """Each variable's own density, as arrays."""
        return [self.density.curve(axis) for axis in range(len(self.axes))]

    def plot(self, ax: "Axes | None" = None) -> Any:
        """Draw the contours of two variables, or of every pair of more, and return the axes or their array."""
        from statsel.density.joint.plots import plot_joint

        return plot_joint(self, None, ax)

    def __repr__(self) -> str:
        return f"<joint distribution of {', '.join(self.names)}>"


class Marginal(UnivariateDistribution):
    """The distribution of one variable of a joint estimate."""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the density."""
        from statsel.density.joint.plots import plot_marginal

        return plot_marginal(self.axis, self.distribution.curve, ax)

    def __repr__(self) -> str:
        return f"<marginal distribution of {self.axis.name}>"
