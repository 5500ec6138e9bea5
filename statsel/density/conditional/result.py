"""The selected density of a response given other variables."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.data.frames import Frame
from statsel.density.common.result import NoCells, SelectionResult
from statsel.density.conditional import document
from statsel.density.conditional.broadcasting import Method, broadcast
from statsel.density.conditional.covariates import Covariate
from statsel.density.conditional.discrete import DiscreteConditionalDistribution
from statsel.density.conditional.distribution import ConditionalDistribution, PartitionedConditionalCurve
from statsel.density.conditional.exog import Reach, read_exog, warn_if_far
from statsel.density.conditional.mesh import Points
from statsel.density.conditional.overview import Overview
from statsel.density.conditional.splits import conditional_splits
from statsel.errors import present
from statsel.options import Seed, generator, levels, shape
from statsel.recording.axis import Axis
from statsel.report.document import Figure
from statsel.selection.resampling import Splits
from statsel.selection.scheme import Scheme

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.density.conditional.problem import ConditionalProblem

BLOCK = 2**16  # values evaluated at once
MEAN_BLOCK = 2**9  # fewer, since each row is integrated over hundreds of slabs


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConditionalResult(SelectionResult):
    """A distribution of the response at every value of the conditioning variables, and the record of its choice.

    `exog` is a frame or a dict of the right-hand columns. Its values broadcast with each other and with the first
    argument, as in NumPy. A missing value gives NaN, an unseen category an error, and a far value a warning.

    Examples
    --------
    >>> from statsel import DensitySelection
    >>> rng = np.random.default_rng(1)
    >>> x = rng.random(2000)
    >>> result = DensitySelection.from_formula("y ~ x", {"x": x, "y": 10 * x + rng.normal(size=2000)}).fit()
    >>> result.ppf(0.5, exog={"x": [0.2, 0.8]}).round()
    array([2., 8.])
    """

    axis: Axis
    covariates: tuple[Covariate, ...]
    reach: Reach
    distribution: ConditionalDistribution
    atom_shares: Floats
    doubtful: bool = False  # whether the dependence on the variables could be chance

    @property
    def problem(self) -> "ConditionalProblem":
        return cast("ConditionalProblem", self.model.problem)

    def _columns(self, exog: Any) -> list[Floats]:
        return read_exog(exog, self.problem.formula.right, self.covariates)

    def _apply(self, method: Method, values: Any, columns: list[Floats], block: int = BLOCK) -> Floats:
        found, known = broadcast(method, values, columns, block), ~np.isnan(columns).any(axis=0)
        warn_if_far([column[known] for column in columns], self.covariates, self.reach)
        return found

    @property
    def discrete(self) -> bool:
        """Whether the response takes only separate values, such as counts."""
        return isinstance(self.distribution, DiscreteConditionalDistribution)

    def pdf(self, y: Any, exog: Any = None) -> Any:
        """Return the density at `y`. It leaves out the point masses in `atoms`.

        Parameters
        ----------
        y
            Values of the response, which broadcast with the rows of `exog`.
        exog
            The conditioning variables, as a frame or a dict.
        """
        return self._apply(self.distribution.pdf, self.axis.scale.to_number(y, "y"), self._columns(exog))[()]

    def logpdf(self, y: Any, exog: Any = None) -> Any:
        """Return the logarithm of the density. Far from the data it keeps falling, and is -inf only past a bound.

        Parameters
        ----------
        y
            Values of the response, which broadcast with the rows of `exog`.
        exog
            The conditioning variables, as a frame or a dict.
        """
        return self._apply(self.distribution.logpdf, self.axis.scale.to_number(y, "y"), self._columns(exog))[()]

    def pmf(self, y: Any, exog: Any = None) -> Any:
        """Return the probability of exactly `y`: a value of a discrete response, or else a point mass.

        Parameters
        ----------
        y
            Values of the response, which broadcast with the rows of `exog`.
        exog
            The conditioning variables, as a frame or a dict.
        """
        return self._apply(self.distribution.pmf, self.axis.scale.to_number(y, "y"), self._columns(exog))[()]

    def cdf(self, y: Any, exog: Any = None) -> Any:
        """Return the probability of a value at most `y`.

        Parameters
        ----------
        y
            Values of the response, which broadcast with the rows of `exog`.
        exog
            The conditioning variables, as a frame or a dict.
        """
        return self._apply(self.distribution.cdf, self.axis.scale.to_number(y, "y"), self._columns(exog))[()]

    def sf(self, y: Any, exog: Any = None) -> Any:
        """Return the probability of a value above `y`.

        Parameters
        ----------
        y
            Values of the response, which broadcast with the rows of `exog`.
        exog
            The conditioning variables, as a frame or a dict.
        """
        return 1 - self.cdf(y, exog)

    def rarity(self, y: Any, exog: Any = None) -> Any:
        """Return the probability, given `exog`, of a value at least as unlikely as `y`.

        It is uniform on new rows, so a small one marks an anomaly, and the values whose rarity is at least 0.05 form
        the 95% highest-density region. Point masses count as the likeliest values.

        Parameters
        ----------
        y
            Values of the response, which broadcast with the rows of `exog`.
        exog
            The conditioning variables, as a frame or a dict.
        """
        return self._apply(
            self.distribution.rarity, self.axis.scale.to_number(y, "y"), self._columns(exog), MEAN_BLOCK
        )[()]

    def ppf(self, q: Any, exog: Any = None) -> Any:
        """Return the quantiles at the levels `q`.

        Parameters
        ----------
        q
            Levels from 0 to 1, which broadcast with the rows of `exog`.
        exog
            The conditioning variables, as a frame or a dict.
        """
        return self.axis.scale.from_number(self._apply(self.distribution.ppf, levels("q", q), self._columns(exog)))

    def rvs(self, size: int | tuple[int, ...] | None = None, *, exog: Any = None, rng: Seed = 0) -> Any:
        """Return random draws.

        Parameters
        ----------
        size
            A shape that broadcasts with the rows of `exog`. By default there is one draw for each row.
        exog
            The conditioning variables, as a frame or a dict.
        rng
            A seed or a NumPy Generator.
        """
        columns = self._columns(exog)
        counts = shape("size", size)
        if all(a == b or 1 in (a, b) for a, b in zip(counts[::-1], columns[0].shape[::-1], strict=False)):
            counts = np.broadcast_shapes(counts, columns[0].shape)
        return self.axis.scale.from_number(self._apply(self.distribution.ppf, generator(rng).random(counts), columns))

    def mean(self, exog: Any = None) -> Any:
        """Return the conditional mean.

        Parameters
        ----------
        exog
            The conditioning variables, as a frame or a dict.
        """
        means = self._apply(lambda points, _: self.distribution.mean(points), 0.0, self._columns(exog), MEAN_BLOCK)
        return self.axis.scale.from_number(means)

    @property
    def atoms(self) -> pd.Series:
        """The response's point masses, by value, as shares of all the rows. `atom_chances` gives them at each x."""
        values = pd.Index(self.axis.scale.from_number(self.distribution.atoms), name=self.axis.name)
        return pd.Series(self.atom_shares, values, name="mass", copy=True)

    def atom_chances(self, exog: Any = None) -> pd.DataFrame:
        """Return the chance of each point mass of the response, a column each, for each row of `exog`.

        Parameters
        ----------
        exog
            The conditioning variables, as a frame or a dict.
        """
        columns, distribution = self._columns(exog), self.distribution
        chances = self._apply(distribution.pmf, distribution.atoms, [column.reshape(-1, 1) for column in columns])
        return pd.DataFrame(chances, columns=self.atoms.index)

    def predict(self, data: Any) -> pd.Series:
        """Return the density for each row of a frame, after applying the formula; NaN where a value is missing.

        Parameters
        ----------
        data
            A frame with the response and the conditioning variables.
        """
        frame = Frame(data)
        return pd.Series(self.pdf(self.problem.formula.left[0].evaluate(frame), data), frame.index, name="density")

    def residuals(self, data: Any = None, *, rng: Seed = 0) -> pd.Series:
        """Return each row's probability integral, cdf(y | x), which is uniform if the estimate is right.

        At a point mass, or a value of a discrete response, the residual is drawn within the jump of the cdf.

        Parameters
        ----------
        data
            A frame with the response and the conditioning variables. By default, the rows that were fitted.
        rng
            A seed or a NumPy Generator.
        """
        if data is None:
            problem = self.problem
            y, *columns = (column.astype(float) for column in present(problem.sample).columns)
            index = problem.index
        else:
            frame = Frame(data)
            y = self.axis.scale.to_number(self.problem.formula.left[0].evaluate(frame), self.axis.name)
            columns, index = self._columns(data), frame.index
        distribution, draws = self.distribution, generator(rng)

        def integral(points: Points, values: Floats) -> Floats:
            jumps = distribution.pmf(points, values)
            return np.asarray(distribution.cdf(points, values) - jumps * draws.random(values.shape))

        return pd.Series(self._apply(integral, y, columns), index, name="residual")

    @cached_property
    def overview(self) -> Overview:
        """Which variables matter, and the values of them that summaries and plots use."""
        if self.problem.sample is None:
            return Overview.without_rows(self.covariates)
        return Overview.of(self.problem.binned, self.distribution)

    @property
    def importances(self) -> pd.Series:
        """Each variable's share of the change in the estimate when one variable is shuffled, largest first."""
        shares = pd.Series(self.overview.shares, [each.name for each in self.covariates], name="share")
        return shares.sort_values(ascending=False, kind="stable")

    @property
    def cells(self) -> pd.DataFrame:
        """The cells of a selected partition: their bounds, rows and mean density."""
        curve = self.distribution.curve
        if not isinstance(curve, PartitionedConditionalCurve):
            raise NoCells(f"The estimate is {self.selection.description}, which has no cells. Use family='dyadic'.")
        return pd.DataFrame(curve.cells)

    def splits(self, scheme: Scheme) -> Splits:
        return conditional_splits(scheme, self.problem.binned, self.fold_seed)

    def plot(self, ax: "Axes | None" = None, *, along: str | None = None, exog: Any = None, **style: Any) -> "Axes":
        """Draw a heat map with quantile curves along one variable; for categories, a density for each.

        Parameters
        ----------
        ax
            The axes to draw on. By default a new figure is made.
        along
            The variable that moves. By default, the numeric one that matters most.
        exog
            A dict of values for some variables. The others stay at a typical combination that has data.
        **style
            `color`, `label` and the other options of Matplotlib's lines.
        """
        from statsel.density.conditional.plots import plot_map

        return plot_map(self, document.Cut.of(self, along, exog), ax, style)

    def plot_slices(
        self, ax: "Axes | None" = None, *, along: str | None = None, exog: Any = None, **style: Any
    ) -> "Axes":
        """Draw the density at several values of one variable: low, middle and high ones, or those in `exog`.

        Parameters
        ----------
        ax
            The axes to draw on. By default a new figure is made.
        along
            The variable that moves. By default, the numeric one that matters most.
        exog
            A dict of values for some variables. The others stay at a typical combination that has data.
        **style
            `color`, `label` and the other options of Matplotlib's lines.
        """
        from statsel.density.conditional.plots import plot_slices

        return plot_slices(self, document.Cut.of(self, along, exog), ax, style)

    @classmethod
    def plot_together(cls, results: Mapping[str, Self], title: str, ax: "Axes | None", **style: Any) -> "Axes":
        from statsel.density.conditional.plots import plot_bands

        return plot_bands(results, title, ax, style)

    @property
    def subject(self) -> str:
        return document.subject(self)

    def data_facts(self) -> list[tuple[str, Any]]:
        return document.data_facts(self)

    def findings(self) -> list[str]:
        return document.findings(self)

    def key_figures(self) -> dict[str, Any]:
        return document.key_figures(self)

    def estimate_tables(self) -> list[Any]:
        return document.tables(self)

    def figures(self) -> list[Figure]:
        return document.figures(self)

    def method_details(self) -> tuple[str, list[str]]:
        return document.method_details(self)
