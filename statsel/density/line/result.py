"""The selected density of one variable."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.data.frames import Frame, is_frame
from statsel.density.diagnostics import peaks
from statsel.density.diagnostics.band import Band
from statsel.density.diagnostics.mode_test import ModeTest, mode_pvalues
from statsel.density.diagnostics.prediction import Prediction
from statsel.density.diagnostics.truth import Truth
from statsel.density.result import SelectionResult
from statsel.errors import StatselError
from statsel.estimates.distribution import Distribution
from statsel.estimates.histogram import PartitionedCurve
from statsel.options import Seed, generator, levels, probability, shape
from statsel.report.document import Figure
from statsel.results.storable import present, storable
from statsel.tally.line import Axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@storable("density-result")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DensityResult(SelectionResult):
    """A distribution, and the record of how it was chosen.

    Methods take and return values on the formula's scale, in any shape, and dates as dates.
    """

    axis: Axis
    distribution: Distribution

    KEPT = (*SelectionResult.KEPT, "backdrop", "_band", "_mode_pvalues")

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

    def predict(self, data: Any) -> pd.Series:
        """Return the density for each row of a frame, after applying the formula; NaN where a value is missing."""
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
        """
        at = self._band.knots if x is None else np.ravel(self.axis.scale.to_number(x))
        return self._band_at(at).summary_frame(alpha)

    def _band_at(self, numbers: Floats) -> Prediction:
        return Prediction(self.axis, self.distribution, self._band, numbers, simultaneous=True)

    @cached_property
    def _band(self) -> Band:
        return Band.of(present(self.model.problem.tally))

    def hdr(self, level: float = 0.95) -> pd.DataFrame:
        """Return the shortest region that holds this share of the estimate: its intervals' `lower`, `upper` and `mass`.

        A point mass is an interval of no width. On a circle, `upper` may lie past the end of the turn.
        """
        lower, upper, mass = peaks.highest_density(self.distribution, probability("level", level))
        show = self.axis.scale.from_number
        return pd.DataFrame({"lower": show(lower), "upper": show(upper), "mass": mass})

    @property
    def modes(self) -> Any:
        """Where the estimate has peaks that stand out, from left to right. `test_modes` says how many are real."""
        return self.axis.scale.from_number(peaks.modes(self.distribution, self.size))

    def test_modes(self, alpha: float = 0.05) -> ModeTest:
        """Test whether the density has at most 1, 2, ... modes, point masses aside. The estimate plays no part."""
        return ModeTest(self._mode_pvalues.copy(), alpha)

    @cached_property
    def _mode_pvalues(self) -> pd.Series:
        return mode_pvalues(present(self.model.problem.tally))

    def true_losses(self, truth: Any) -> Floats:
        paths, knots = self.paths(), self.distribution.curve.knots
        known = Truth.of(truth, (knots[0], knots[0] + self.axis.period) if self.axis.period else None)
        return np.concatenate([known.losses(path, self.distribution.continuous_share) for path in paths])

    @property
    def atoms(self) -> pd.Series:
        """The point masses, by value."""
        values = pd.Index(self.axis.scale.from_number(self.distribution.atoms), name=self.axis.name)
        return pd.Series(self.distribution.shares, values, name="mass", copy=True)

    @property
    def _partition(self) -> PartitionedCurve:
        if not isinstance(self.distribution.curve, PartitionedCurve):
            raise NoCells(f"The estimate is {self.selection.description}, which has no cells. Use family='histogram'.")
        return self.distribution.curve

    @property
    def edges(self) -> Any:
        """The edges of a selected partition, ready for `plt.hist(bins=...)`."""
        return self.axis.scale.from_number(self._partition.edges.copy())

    @property
    def cells(self) -> pd.DataFrame:
        """The cells of a selected partition: their bounds, rows and mean density."""
        curve, edges = self._partition, self.edges
        density = np.diff(curve.cdf(curve.edges)) / np.diff(curve.edges) * self.distribution.continuous_share
        return pd.DataFrame(
            {
                "lower": edges[:-1],
                "upper": edges[1:],
                "count": np.rint(curve.counts).astype(int),
                "density": density,
            }
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from statsel.density.line.plots import plot_density

        return plot_density(self, ax)

    def plot_band(self, ax: "Axes | None" = None, *, alpha: float = 0.05) -> "Axes":
        """Draw the estimate as `plot` does, inside its simultaneous band."""
        from statsel.density.diagnostics.plots import add_band
        from statsel.density.line.plots import outline, positions, view

        x = outline(self.distribution, *view(self.distribution))[0]
        limits = self._band_at(x).conf_int(alpha)
        return add_band(self.plot(ax), positions(self.axis.scale, x), limits)

    @classmethod
    def plot_together(cls, results: Mapping[str, Self], title: str, ax: "Axes | None") -> "Axes":
        from statsel.density.line.plots import plot_densities

        return plot_densities(results, title, ax)

    def key_figures(self) -> dict[str, Any]:
        from statsel.density.line.document import quantile_texts

        return dict(zip(("25%", "median", "75%"), quantile_texts(self)[1:4], strict=True))

    @cached_property
    def backdrop(self) -> tuple[Floats, Floats]:
        """The edges and heights of the plain histogram that plots draw behind the estimate."""
        from statsel.density.line.plots import backdrop

        return backdrop(self)

    @property
    def subject(self) -> str:
        return f"Density of {self.axis.name}"

    def data_facts(self) -> list[tuple[str, Any]]:
        from statsel.density.line.document import data_facts

        return data_facts(self)

    def findings(self) -> list[str]:
        from statsel.density.line.document import findings

        return findings(self)

    def estimate_tables(self) -> list[Any]:
        from statsel.density.line.document import quantile_table

        return [quantile_table(self)]

    def method_details(self) -> tuple[str, list[str]]:
        if "caution" not in self.selection.tuning:
            return super().method_details()
        return (
            "That estimate averages parametric densities and normal mixtures by their penalised likelihood, and adds "
            "what they miss, scale by scale, wherever it stands clear of the sampling noise. The candidates differ in "
            "how much evidence they ask of a parameter or a detail."
        ), []

    def figures(self) -> list[Figure]:
        caption = (
            f"The estimated density of {self.axis.name}, over a plain histogram of the data. "
            "The dotted lines bound a 95% band for the whole curve."
        )
        return [Figure(lambda canvas: self.plot_band(canvas.add_subplot()), caption, " ".join(self.findings()))]


class NoCells(StatselError, AttributeError):
    """Cells were asked of a smooth estimate. As an AttributeError, it lets `hasattr` answer."""
