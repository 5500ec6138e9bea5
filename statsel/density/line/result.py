"""The selected density of one variable."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.data.frames import Frame, is_frame
from statsel.density.result import SelectionResult
from statsel.errors import StatselError
from statsel.estimates.distribution import Distribution
from statsel.estimates.histogram import PartitionedCurve
from statsel.options import Seed, generator, levels, shape
from statsel.report.document import Figure
from statsel.results.storable import storable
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

    KEPT = (*SelectionResult.KEPT, "backdrop")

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

    def figures(self) -> list[Figure]:
        caption = f"The estimated density of {self.axis.name}, over a plain histogram of the data."
        return [Figure(lambda canvas: self.plot(canvas.add_subplot()), caption, " ".join(self.findings()))]


class NoCells(StatselError, AttributeError):
    """Cells were asked of a smooth estimate. As an AttributeError, it lets `hasattr` answer."""
