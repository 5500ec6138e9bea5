"""A joint distribution in the user's own variables, and its marginals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statsel.arrays import Bools, Floats
from statsel.data.frames import Frame, is_frame
from statsel.density.common.curve import Curve
from statsel.density.common.distribution import Distribution
from statsel.density.common.multivariate import Blend
from statsel.density.joint.categories import Categories
from statsel.density.joint.levels import Levels, log_heights
from statsel.density.joint.marginal import CategoryMarginal, Marginal
from statsel.errors import StatselError, suggestion
from statsel.options import Seed, generator, shape
from statsel.recording.axis import Axis
from statsel.recording.outcomes import Outcomes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HUGE = 1e150  # stands for infinity, and can be squared
FIXED_DRAWS = 20_000  # give correlations to about 0.01
FEW_VALUES = 12  # a discrete variable with no more is drawn as categories are


def _are_whole(values: Floats) -> bool:
    return bool(((values % 1 == 0) & (np.abs(values) < 2**53)).all())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class JointDistribution:
    """The distribution of several variables.

    Methods take points as an array with one entry per variable along its last dimension, or as a frame or a dict
    with the variables' names. Values are on the formula's scale; dates are dates, and categories their labels.

    The `density` holds a discrete variable on the scale of the codes of its `outcomes`.
    """

    axes: tuple[Axis, ...]
    density: Blend
    outcomes: tuple[Outcomes | None, ...] = ()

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

    def _at(self, columns: list[Any], function: Callable[[Floats], Floats]) -> Any:
        """Return a function of the points that have no missing value, and NaN for the others."""
        numbers = np.broadcast_arrays(*(a.scale.to_number(c, a.name) for a, c in zip(self.axes, columns, strict=True)))
        points = np.array(numbers, float).reshape(len(self.axes), -1).clip(-HUGE, HUGE)
        known, values = ~np.isnan(points).any(axis=0), np.full(points.shape[1], np.nan)
        if known.any():
            with np.errstate(over="ignore"):
                values[known] = function(points if known.all() else points[:, known])
        return values.reshape(numbers[0].shape)[()]

    def _coded(self, points: Floats) -> tuple[Floats, Bools]:
        """Return points with discrete values as the codes at or below them, and which points are possible."""
        possible = ((points >= self._support[0]) & (points <= self._support[1])).all(axis=0)
        for values, outcomes in zip(points, self.outcomes, strict=False):
            if outcomes is not None:
                codes = outcomes.floor(values)
                possible &= outcomes.ceil(values) == codes
                values[:] = codes
        return points, possible

    def _pdf(self, points: Floats) -> Floats:
        points, possible = self._coded(points)
        return np.where(possible, self.density.pdf(points), 0.0)

    def _logpdf(self, points: Floats) -> Floats:
        points, possible = self._coded(points)
        return np.where(possible, self.density.logpdf(points), -np.inf)

    def _rarity(self, points: Floats) -> Floats:
        points, possible = self._coded(points)
        return np.where(possible, self._levels.rarity(log_heights(self.density, points)), 0.0)

    @cached_property
    def _levels(self) -> Levels:
        """The heights of the density at its own draws."""
        return Levels.of(self.density)

    def pdf(self, x: Any) -> Any:
        """Return the density at each point.

        For a category, a count or a value at a point mass, it is a probability along that variable.

        Parameters
        ----------
        x
            The points. One with a missing value gives NaN.
        """
        return self._at(self._columns(x), self._pdf)

    def logpdf(self, x: Any) -> Any:
        """Return the logarithm of `pdf`. For the default family it is -inf only at impossible points.

        Parameters
        ----------
        x
            The points.
        """
        return self._at(self._columns(x), self._logpdf)

    def cdf(self, x: Any) -> Any:
        """Return the probability that every variable is at most its value in each point.

        Parameters
        ----------
        x
            The points. Categories count in their sorted order, and angles from the start of their turn.
        """
        return self._at(self._columns(x), lambda points: self.density.cdf(self._coded(points)[0]).clip(0, 1))

    def rarity(self, x: Any) -> Any:
        """Return the probability of a row at least as unlikely as each point.

        It is uniform on new data, so `rarity(x) >= 0.05` is the 95% highest-density region, and a small value marks
        an anomaly. A point mass counts as the likeliest value of its variable.

        Parameters
        ----------
        x
            The points.

        Examples
        --------
        >>> from statsel import DensitySelection
        >>> result = DensitySelection(np.random.default_rng(0).normal(size=(500, 2))).fit()
        >>> (result.rarity([[0, 1], [3, -3]]) >= 0.05).tolist()
        [True, False]
        """
        return self._at(self._columns(x), self._rarity)

    def _draws(self, count: int, rng: np.random.Generator) -> Floats:
        points = self.density.rvs(count, rng)
        for values, outcomes in zip(points, self.outcomes, strict=False):
            if outcomes is not None:
                values[:] = outcomes.value(values)
        return np.asarray(points.clip(*self._support))

    def rvs(self, size: int | tuple[int, ...] | None = None, *, rng: Seed = 0) -> Any:
        """Return random points, one per row: an array, or a frame if some variable is not a plain number.

        Parameters
        ----------
        size
            The number of points, or the shape of an array of them.
        rng
            A seed or a NumPy Generator.
        """
        counts = shape("size", size)
        points = self._draws(int(np.prod(counts)), generator(rng))
        if all(axis.scale.plain for axis in self.axes):
            return points.T.reshape(*counts, len(self.axes))
        frame = pd.DataFrame({a.name: a.scale.from_number(x) for a, x in zip(self.axes, points, strict=True)})
        pairs = zip(self.axes, self.outcomes, strict=False)
        return frame.astype({a.name: int for a, own in pairs if own and a.scale.plain and _are_whole(own.values)})

    def marginal(self, *variables: Any) -> "Marginal | CategoryMarginal | JointDistribution":
        """Return the distribution of some of the variables, with the others integrated out.

        Parameters
        ----------
        *variables
            Names or positions, in the order wanted.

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
        if len(chosen) > 1:
            return self.of_some(chosen)
        if isinstance((axis := self.axes[chosen[0]]).scale, Categories):
            return CategoryMarginal(axis=axis, chances=self.chances(chosen[0]))
        return Marginal(axis=axis, distribution=self.distributions[chosen[0]])

    def of_some(self, positions: list[int]) -> "JointDistribution":
        """Return the distribution of several of the variables.

        Parameters
        ----------
        positions
            Their places in `names`.
        """
        outcomes = tuple(self.outcomes[a] for a in positions) if self.outcomes else ()
        axes, density = tuple(self.axes[a] for a in positions), self.density.marginal(positions)
        some = JointDistribution(axes=axes, density=density, outcomes=outcomes)
        if "curves" in vars(self):
            vars(some)["curves"] = [self.curves[a] for a in positions]
        return some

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

    @cached_property
    def distributions(self) -> list[Distribution]:
        """Each variable's curve with its point masses and outcomes. Categories are there by their numbers."""
        outcomes = self.outcomes or (None,) * len(self.axes)
        return [
            Distribution(self.curves[a], *self.density.atoms(a), axis.period, outcomes[a])
            for a, axis in enumerate(self.axes)
        ]

    @cached_property
    def fixed_draws(self) -> Floats:
        """The draws, (d, N), from which summaries and pictures are made."""
        return self._draws(FIXED_DRAWS, np.random.default_rng(0))

    @cached_property
    def views(self) -> Floats:
        """The stretch of each variable that is worth showing, (d, 2)."""
        from statsel.density.joint.panels import view_of

        return np.array(list(map(view_of, self.axes, self.distributions)))

    def chances(self, position: int) -> Floats:
        """Return the probability of each category of a variable.

        Parameters
        ----------
        position
            Its place in `names`.
        """
        curve = self.curves[position]
        return np.asarray(curve.pdf(np.arange(round(curve.knots[-1] + 0.5), dtype=float)))

    def few_values(self, position: int) -> Floats | None:
        """Return a variable's values as numbers, if it holds categories or is discrete with few values.

        Parameters
        ----------
        position
            Its place in `names`.
        """
        if isinstance(self.axes[position].scale, Categories):
            return np.arange(float(len(self.chances(position))))
        distribution = self.distributions[position]
        if (outcomes := distribution.outcomes) is None:
            return None
        first, last = np.rint(distribution.curve.ppf(np.array([1 / FIXED_DRAWS, 1 - 1 / FIXED_DRAWS])))
        return outcomes.value(np.arange(first, last + 1)) if last - first < FEW_VALUES else None

    def plot(self, ax: "Axes | None" = None, **style: Any) -> Any:
        """Draw two variables, or every pair of more, and return the axes or their array.

        Parameters
        ----------
        ax
            The axes to draw on, or to fill with panels; by default those of a new figure.
        **style
            `color`, `label` and Matplotlib's other line options.
        """
        from statsel.density.joint.plots import plot_joint

        return plot_joint(self, None, ax, style)

    def __repr__(self) -> str:
        return f"<joint distribution of {', '.join(self.names)}>"
