"""The selected density of one variable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.binning.univariate import UnivariateData
from statsel.data.frames import Frame, is_frame
from statsel.density.common.histogram import PartitionedCurve
from statsel.density.common.result import NoCells, SelectionResult
from statsel.density.univariate.diagnostics import peaks
from statsel.density.univariate.diagnostics.band import Band
from statsel.density.univariate.diagnostics.empirical import EmpiricalCdf
from statsel.density.univariate.diagnostics.mode_test import ModeTest, mode_pvalues
from statsel.density.univariate.diagnostics.prediction import Prediction
from statsel.density.univariate.diagnostics.truth import Truth
from statsel.density.univariate.distribution import UnivariateDistribution
from statsel.density.univariate.families.adaptive.path import AdaptivePath
from statsel.density.univariate.families.histogram import histograms
from statsel.density.univariate.families.kernel import Kernel
from statsel.errors import StatselError
from statsel.options import levels, probability
from statsel.report.document import Figure
from statsel.selection.diagnostics.rivals import Rivals
from statsel.selection.paths import Path

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DensityResult(SelectionResult, UnivariateDistribution):
    """A distribution, and the record of how it was chosen."""

    DRAWN_GROUPS: ClassVar[int] = 20  # as ridges

    @property
    def binned(self) -> UnivariateData:
        """The counts that were fitted."""
        return cast(UnivariateData, self.problem.binned)

    def predict(self, data: Any) -> pd.Series:
        """Return the density for each row of a frame, after applying the formula; NaN where a value is missing.

        Parameters
        ----------
        data
            A frame with the columns that the formula names. If the formula has no transform, plain values will do.
        """
        values, index = data, getattr(data, "index", None)
        if is_frame(data):
            frame, formula = Frame(data), self.model.formula
            only = formula is None and len(frame.names) == 1
            values = formula.left[0].evaluate(frame) if formula else frame[frame.names[0] if only else self.axis.name]
            index = frame.index
        elif self.model.formula and self.model.formula.left[0].column is None:
            raise StatselError(
                f"predict applies {self.axis.name}, so it needs a frame. For values on that scale, use pdf."
            )
        return pd.Series(np.ravel(self.pdf(values)), index if isinstance(index, pd.Index) else None, name="density")

    def get_prediction(self, x: Any) -> Prediction:
        """Return the density at `x`, whose `summary_frame(alpha=)` has pointwise intervals that allow for bias.

        Parameters
        ----------
        x
            Values of the variable, on the formula's scale.

        Examples
        --------
        >>> from statsel import DensitySelection, densities
        >>> result = DensitySelection(densities.gaussian.rvs(1000)).fit()
        >>> list(result.get_prediction([0.0, 1.0]).summary_frame(alpha=0.1))
        ['density', 'ci_lower', 'ci_upper']
        """
        return Prediction(self.axis, self.distribution, self._band, np.ravel(self.axis.scale.to_number(x)))

    def conf_band(self, alpha: float = 0.05, *, x: Any = None) -> pd.DataFrame:
        """Return a band that holds the whole true density with probability about 1 - `alpha`, if that is smooth.

        It has the columns `density`, `ci_lower` and `ci_upper`, at `x` or else on a grid across the data.

        Parameters
        ----------
        alpha
            The chance that the band misses the true density somewhere.
        x
            The values at which to give the band.
        """
        at = self.distribution.off_curve(self._band.knots) if x is None else np.ravel(self.axis.scale.to_number(x))
        return self._band_at(at).summary_frame(alpha)

    def _band_at(self, numbers: Floats) -> Prediction:
        return Prediction(self.axis, self.distribution, self._band, numbers, simultaneous=True)

    @cached_property
    def _band(self) -> Band:
        return Band.of(self.binned)

    @cached_property
    def _empirical(self) -> EmpiricalCdf:
        return EmpiricalCdf.of(self.binned)

    def quantiles(self, q: Any = (0.25, 0.5, 0.75), alpha: float = 0.05) -> pd.DataFrame:
        """Return quantiles of the true distribution: `estimate`, `ci_lower` and `ci_upper`, with a row for each.

        The intervals hold one at a time, and assume no shape. An end that the data cannot bound is that of the support.

        Parameters
        ----------
        q
            The levels.
        alpha
            The chance that an interval misses.

        Examples
        --------
        >>> from statsel import DensitySelection, densities
        >>> DensitySelection(densities.gaussian.rvs(10_000)).fit().quantiles(0.84).round().to_numpy()
        array([[1., 1., 1.]])
        """
        q, distribution = np.ravel(levels("q", q)), self.distribution
        limits = self._empirical.level_limits(q, probability("alpha", alpha))
        ends = self._empirical.inverse(limits)
        if outcomes := distribution.outcomes:
            ends = outcomes.value(np.rint(ends))
        elif self._rounded:  # within a unit only the estimate knows the slope
            ends = np.sort([*ends, *distribution.ppf(limits.clip(0, 1))], axis=0)[[0, -1]]
        table = _interval_table(distribution.ppf(q), ends.clip(*self._possible))
        return pd.DataFrame({name: self.axis.scale.from_number(v) for name, v in table.items()}, pd.Index(q, name="q"))

    def tail_probabilities(self, x: Any, alpha: float = 0.05) -> pd.DataFrame:
        """Return the true probability of exceeding each value: `estimate`, `ci_lower` and `ci_upper`.

        Parameters
        ----------
        x
            Values of the variable.
        alpha
            The chance that an interval misses. The intervals hold one at a time, and assume no shape.
        """
        numbers, distribution = np.ravel(self.axis.scale.to_number(x)), self.distribution
        places = distribution.outcomes.floor(numbers) + 0.5 if distribution.outcomes else distribution.on_turn(numbers)
        fitted, alpha = distribution.cdf(numbers), probability("alpha", alpha)
        shares = [self._empirical.at(places), *([fitted] if self._rounded else [])]
        limits = np.concatenate([self._empirical.share_limits(each, alpha) for each in shares])
        table = _interval_table(1 - fitted, np.sort(1 - limits, axis=0)[[0, -1]])
        return pd.DataFrame(table, pd.Index(self.axis.scale.from_number(numbers), name=self.axis.name))

    @property
    def _rounded(self) -> bool:
        return self._empirical.resolution > 0 and not self.discrete

    @property
    def _possible(self) -> tuple[float, float]:
        outcomes = self.distribution.outcomes
        return (outcomes.values[0], outcomes.values[-1]) if outcomes and not outcomes.even else self.axis.support

    def hdr(self, level: float = 0.95) -> pd.DataFrame:
        """Return the shortest region that holds this share of the estimate: its intervals' `lower`, `upper` and `mass`.

        A point mass is an interval of no width. On a circle, `upper` may lie past the end of the turn.

        Parameters
        ----------
        level
            The probability that the region must hold.
        """
        lower, upper, mass = peaks.highest_density(self.distribution, probability("level", level))
        show = self.axis.scale.from_number
        return pd.DataFrame({"lower": show(lower), "upper": show(upper), "mass": mass})

    @property
    def modes(self) -> Any:
        """The point masses and the peaks that stand out, in order. `test_modes` says how many peaks are real."""
        return self.axis.scale.from_number(
            np.union1d(peaks.modes(self.distribution, self.size), self.distribution.atoms)
        )

    def test_modes(self, alpha: float = 0.05) -> ModeTest:
        """Test whether the density has at most 1, 2, ... modes, point masses aside. The estimate plays no part.

        Parameters
        ----------
        alpha
            The chance of claiming more modes than there are.
        """
        return ModeTest(self._mode_pvalues.copy(), alpha)

    @cached_property
    def _mode_pvalues(self) -> pd.Series:
        return mode_pvalues(self.binned)

    def true_losses(self, truth: Any, paths: Sequence[Path] | None = None) -> Floats:
        if self.discrete:
            raise StatselError("truth= is a density, and this fit is discrete. Fit with discrete=False.")
        paths, knots = paths or self.paths(), self.distribution.curve.knots
        known = Truth.of(truth, (knots[0], knots[0] + self.axis.period) if self.axis.period else None)
        return np.concatenate([known.losses(path, self.distribution.continuous_share) for path in paths])

    @property
    def _partition(self) -> PartitionedCurve:
        if not isinstance(self.distribution.curve, PartitionedCurve):
            raise NoCells(f"The estimate is {self.selection.description}, which has no cells. Use family='histogram'.")
        return self.distribution.curve

    @property
    def edges(self) -> Any:
        """The edges of a selected partition, ready for `plt.hist(bins=...)`."""
        return self.axis.scale.from_number(self.distribution.off_curve(self._partition.edges.copy()))

    @property
    def cells(self) -> pd.DataFrame:
        """The cells of a selected partition: their bounds, rows and mean density."""
        curve, edges = self._partition, self.edges
        density = (
            np.diff(curve.cdf(curve.edges))
            / np.diff(self.distribution.off_curve(curve.edges))
            * self.distribution.continuous_share
        )
        return pd.DataFrame(
            {
                "lower": edges[:-1],
                "upper": edges[1:],
                "count": np.rint(curve.counts).astype(int),
                "density": density,
            }
        )

    def plot(self, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw the estimate over a plain histogram of all the rows, with each point mass and its share.

        Parameters
        ----------
        ax
            The axes to draw on; by default those of a new figure.
        **style
            `color`, `label` and Matplotlib's other options for the line.
        """
        from statsel.density.univariate.plots import plot_density

        return plot_density(self, self.backdrop, ax, **style)

    def plot_band(self, ax: "Axes | None" = None, *, alpha: float = 0.05, **style: Any) -> "Axes":
        """Draw the estimate as `plot` does, inside its simultaneous band. A discrete one is drawn without.

        Parameters
        ----------
        ax, **style
            As for `plot`.
        alpha
            The chance that the band misses the true density somewhere.
        """
        from statsel.density.univariate.plots import outline, positions, view
        from statsel.selection.diagnostics.plots import add_band

        ax, x = self.plot(ax, **style), outline(self.distribution, *view(self.distribution))[0]
        return ax if self.discrete else add_band(ax, positions(self.axis.scale, x), self._band_at(x).conf_int(alpha))

    @classmethod
    def plot_together(cls, results: Mapping[str, Self], title: str, ax: "Axes | None", **style: Any) -> "Axes":
        from statsel.density.univariate.group_plots import plot_densities

        return plot_densities(results, title, ax, **style)

    def key_figures(self) -> dict[str, Any]:
        from statsel.density.univariate.document import quantile_texts

        return dict(zip(("25%", "median", "75%"), quantile_texts(self)[1:4], strict=True))

    @cached_property
    def backdrop(self) -> tuple[Floats, Floats]:
        """The edges and heights of the plain histogram that plots draw behind the estimate."""
        from statsel.density.univariate.plots import backdrop

        return backdrop(self.binned, self.distribution)

    @property
    def subject(self) -> str:
        return f"{'Distribution' if self.discrete else 'Density'} of {self.axis.name}"

    def data_facts(self) -> list[tuple[str, Any]]:
        from statsel.density.univariate.document import data_facts

        return data_facts(self)

    def findings(self) -> list[str]:
        from statsel.density.univariate.document import findings

        return findings(self)

    def estimate_tables(self) -> list[Any]:
        from statsel.density.univariate.document import quantile_table

        return [quantile_table(self)]

    def method_details(self) -> tuple[str, list[str]]:
        from statsel.density.univariate.document import method_details

        return method_details(self)

    def figures(self) -> list[Figure]:
        from statsel.density.univariate.document import figures

        return figures(self)

    def _rivals(self) -> Rivals:
        alone = all(scores.family == AdaptivePath.family for scores in self.selection.scores)
        return {"kernel": [Kernel()], "histogram": histograms()} if alone and not self.discrete else {}


def _interval_table(estimate: Floats, ends: Floats) -> dict[str, Floats]:
    return {"estimate": estimate, "ci_lower": np.minimum(ends[0], estimate), "ci_upper": np.maximum(ends[1], estimate)}
