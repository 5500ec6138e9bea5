"""The selected distribution of censored times."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.density.common.histogram import PartitionedCurve
from statsel.density.common.result import NoCells
from statsel.density.survival import document
from statsel.density.survival.bands import HazardCounts, UnsmoothedLimits
from statsel.density.survival.curves import CensoredResult
from statsel.density.survival.hazard_table import HazardTable
from statsel.density.survival.lifetime import Lifetime, WeightedLifetime
from statsel.errors import StatselError
from statsel.report.document import Figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SurvivalResult(CensoredResult):
    """The density, hazard and survival function of a time, and the record of how they were chosen.

    Past the last observed time the data say nothing. There the density is zero, `sf` stays at `tail_mass`, the
    hazard is NaN, and quantiles are infinite.

    Examples
    --------
    >>> from statsel import DensitySelection
    >>> life = np.random.default_rng(1).exponential(size=5000)
    >>> data = {"time": np.minimum(life, 2), "died": life < 2}
    >>> result = DensitySelection.from_formula("Surv(time, died) ~ 1", data).fit()
    >>> result.hazard([0, 1]).round(1), round(result.tail_mass, 1)
    (array([1., 1.]), 0.1)
    """

    lifetime: Lifetime
    by_cause: HazardTable | None = None
    counts: HazardCounts | None = None

    @property
    def tail_mass(self) -> float:
        """The probability of outlasting the last observed time."""
        return self.lifetime.tail_mass

    def _law(self, exog: Any) -> Lifetime:
        if exog is not None:
            raise StatselError("This fit has no covariates, so exog does not apply. Leave it out.")
        return self.lifetime

    def _limits(self, exog: Any) -> UnsmoothedLimits:
        return UnsmoothedLimits(self.follow_up, self.counts)

    def _incidences(self, times: Floats, exog: Any) -> list[Floats]:
        law, table = self._law(exog), self.by_cause
        if table is None:
            return [1 - law.sf(times)]
        return [table.incidence(np.array(0), times, cause) for cause in range(len(self.causes))]

    @property
    def atoms(self) -> pd.Series:
        """The point masses, by time."""
        times, shares = self.lifetime.masses
        return pd.Series(shares, self._index(times), name="mass")

    @property
    def _partition(self) -> tuple[WeightedLifetime, PartitionedCurve]:
        lifetime = self.lifetime
        if isinstance(lifetime, WeightedLifetime) and isinstance(lifetime.within.curve, PartitionedCurve):
            return lifetime, lifetime.within.curve
        raise NoCells(f"The estimate is {self.selection.description}, which has no cells. Use family='histogram'.")

    @property
    def edges(self) -> Any:
        """The edges of a selected partition."""
        return self.axis.scale.from_number(self._partition[1].edges.copy())

    @property
    def cells(self) -> pd.DataFrame:
        """The cells of a selected partition: their bounds, events, mean density and hazard."""
        (lifetime, curve), edges = self._partition, self.edges
        share = lifetime.within.continuous_share * (1 - lifetime.tail)
        density = np.diff(curve.cdf(curve.edges)) / np.diff(curve.edges) * share
        columns = {"lower": edges[:-1], "upper": edges[1:], "count": np.rint(curve.counts).astype(int)}
        return pd.DataFrame(columns | {"density": density, "hazard": lifetime.rates})

    @property
    def scored_on(self) -> str:
        return "the density" if isinstance(self.lifetime, WeightedLifetime) else "the hazard"

    def plot(self, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw survival over Kaplan–Meier with its band, or each cause's incidence, and the numbers at risk.

        Parameters
        ----------
        ax
            The axes to draw on; by default a new figure.
        **style
            Matplotlib's line options, such as `color` and `label`.
        """
        from statsel.density.survival.plots import plot_survival

        return plot_survival({"": self}, "", ax, style)

    def plot_hazard(self, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw the hazard with its band, or that of each cause, for as long as several rows are at risk.

        Parameters
        ----------
        ax
            The axes to draw on; by default a new figure.
        **style
            Matplotlib's line options, such as `color` and `label`.
        """
        from statsel.density.survival.plots import plot_curves

        return plot_curves({"": self}, "hazard", "", ax, style)

    def plot_density(self, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw the density.

        Parameters
        ----------
        ax
            The axes to draw on; by default a new figure.
        **style
            Matplotlib's line options, such as `color` and `label`.
        """
        from statsel.density.survival.plots import plot_curves

        return plot_curves({"": self}, "density", "", ax, style)

    @classmethod
    def plot_together(cls, results: Mapping[str, Self], title: str, ax: "Axes | None", **style: Any) -> "Axes":
        from statsel.density.survival.plots import plot_survival

        return plot_survival(results, title, ax, style)

    @classmethod
    def plot_hazards_together(cls, results: Mapping[str, Self], title: str, ax: "Axes | None", **style: Any) -> "Axes":
        """Draw several groups' hazards in one picture, with `title` over their names."""
        from statsel.density.survival.plots import plot_curves

        return plot_curves(results, "hazard", title, ax, style)

    @property
    def subject(self) -> str:
        return (
            f"{'Cumulative incidence' if len(self.causes) > 1 else 'Survival function'} and hazard of {self.axis.name}"
        )

    def data_facts(self) -> list[tuple[str, Any]]:
        return document.data_facts(self)

    def findings(self) -> list[str]:
        return document.findings(self)

    @classmethod
    def findings_together(cls, results: Mapping[str, Self], grouping: str) -> list[str]:
        """Return what several groups of the variable `grouping` show side by side."""
        return document.findings_together(results, grouping)

    def key_figures(self) -> dict[str, Any]:
        return document.key_figures(self)

    def estimate_tables(self) -> list[Any]:
        return document.tables(self)

    def figures(self) -> list[Figure]:
        return document.figures(self)

    def method_details(self) -> tuple[str, list[str]]:
        return document.method_details(self)
