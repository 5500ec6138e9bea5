"""The selected distribution of censored times given covariates."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.density.conditional.covariates import Covariate
from statsel.density.conditional.exog import Reach, read_exog, warn_if_far
from statsel.density.survival import conditional_document as document
from statsel.density.survival.bands import PosteriorLimits, normal_radius
from statsel.density.survival.conditional_hazard import ConditionalHazard, RowLifetimes
from statsel.density.survival.curves import CensoredResult
from statsel.density.survival.ratios import HazardRatios
from statsel.errors import StatselError, present
from statsel.options import probability
from statsel.report.document import Figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConditionalSurvivalResult(CensoredResult):
    """The hazard and survival at every value of the covariates, and the record of how they were chosen.

    `exog` is a frame or a dict of the right-hand columns. Its values broadcast with each other and with the first
    argument, as in NumPy. A missing value gives NaN, an unseen category an error, and a far value a warning.

    Examples
    --------
    >>> from statsel import DensitySelection
    >>> rng = np.random.default_rng(1)
    >>> dose = rng.random(3000)
    >>> life = rng.exponential(2**dose)
    >>> data = {"time": np.minimum(life, 3), "died": life < 3, "dose": dose}
    >>> result = DensitySelection.from_formula("Surv(time, died) ~ dose", data).fit()
    >>> str(result.params["effects"]), result.sf(1, exog={"dose": [0.1, 0.9]}).round(1)
    ('proportional', array([0.4, 0.6]))
    """

    estimate: ConditionalHazard
    reach: Reach
    ratios: HazardRatios

    @property
    def covariates(self) -> tuple[Covariate, ...]:
        """Where the values of each covariate lie."""
        return self.estimate.effects.covariates

    def _columns(self, exog: Any) -> list[Floats]:
        return read_exog(exog, present(self.model.formula).right, self.covariates)

    def _law(self, exog: Any) -> RowLifetimes:
        columns = self._columns(exog)
        known = ~np.isnan(columns).any(axis=0)
        warn_if_far([column[known] for column in columns], self.covariates, self.reach)
        return RowLifetimes(self.estimate, columns)

    def _limits(self, exog: Any) -> PosteriorLimits:
        columns = self._columns(exog)
        if columns[0].size != 1 or np.isnan(columns).any():
            raise StatselError(
                "Intervals and bands are for one subject at a time. Give exog one value of each covariate."
            )
        return PosteriorLimits(self.estimate.draws([column.ravel() for column in columns]), self.follow_up)

    def _incidences(self, times: Floats, exog: Any) -> list[Floats]:
        law = self._law(exog)
        return [law.incidence(times, cause) for cause in range(len(self.estimate.causes))]

    def hazard_ratios(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return Cox's hazard ratios, each adjusted for the others: `estimate`, `ci_lower`, `ci_upper` and `pvalue`.

        A number's is per unit, and a category's against the first. They take every effect as a line on the
        log-hazard that holds at all times, so they summarise curves that may be richer. Each cause has its own.

        Parameters
        ----------
        alpha
            The chance that each interval misses.
        """
        logs, errors = self.ratios.logs.ravel(), self.ratios.errors.ravel()
        index = pd.Index(self.ratios.names(self.covariates), name="term")
        if len(self.causes) > 1:
            index = pd.MultiIndex.from_product([self.causes, index], names=["cause", "term"])
        ends = logs[:, None] + np.outer(errors, [0, -1, 1]) * normal_radius(probability("alpha", alpha))
        with np.errstate(over="ignore"):
            table = pd.DataFrame(np.exp(ends), index, ["estimate", "ci_lower", "ci_upper"])
        return table.assign(pvalue=[math.erfc(abs(z) / 2**0.5) for z in logs / errors])

    @property
    def scored_on(self) -> str:
        return "the likelihood"

    @property
    def loss_name(self) -> str:
        """What the criterion measures."""
        return "log loss"

    @property
    def criterion_name(self) -> str:
        """How the loss was estimated."""
        return self.selection.scheme.describe().replace("least squares", "likelihood")

    def plot(self, ax: "Axes | None" = None, *, along: str | None = None, exog: Any = None, **style: Any) -> "Axes":
        """Draw survival, or with competing risks each cause's incidence, at several values of one covariate.

        Parameters
        ----------
        ax
            The axes to draw on; by default a new figure.
        along
            The covariate that varies; by default the one with the clearest effect.
        exog
            A dict of values for any covariates, with one or several for `along`. The others stay at their median or
            commonest category.
        **style
            Matplotlib's line options, such as `color` and `label`.
        """
        from statsel.density.survival.plots import plot_profiles

        return plot_profiles(document.Profiles.of(self, along, exog), "sf", ax, style)

    def plot_hazard(
        self, ax: "Axes | None" = None, *, along: str | None = None, exog: Any = None, **style: Any
    ) -> "Axes":
        """Draw the hazard at several values of one covariate.

        Parameters
        ----------
        ax, along, exog, **style
            As for `plot`.
        """
        from statsel.density.survival.plots import plot_profiles

        return plot_profiles(document.Profiles.of(self, along, exog), "hazard", ax, style)

    def plot_ratios(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the hazard ratios with their 95% intervals.

        Parameters
        ----------
        ax
            The axes to draw on; by default a new figure.
        """
        from statsel.density.survival.plots import plot_ratios

        return plot_ratios(document.quoted_ratios(self), ax)

    @classmethod
    def plot_together(cls, results: Mapping[str, Self], title: str, ax: "Axes | None", **style: Any) -> "Axes":
        from statsel.density.survival.plots import plot_profiles

        return plot_profiles(document.Profiles.of_groups(results, title), "sf", ax, style)

    @classmethod
    def plot_hazards_together(cls, results: Mapping[str, Self], title: str, ax: "Axes | None", **style: Any) -> "Axes":
        """Draw the hazard of each group's typical subject, with `title` over their names."""
        from statsel.density.survival.plots import plot_profiles

        return plot_profiles(document.Profiles.of_groups(results, title), "hazard", ax, style)

    @property
    def subject(self) -> str:
        return f"Survival and hazard of {self.axis.name} given {', '.join(each.name for each in self.covariates)}"

    def data_facts(self) -> list[tuple[str, Any]]:
        facts = [("No. events", self.n_events), ("No. censored", self.nobs - self.n_events)]
        return [*facts, ("Effects", str(self.selection.tuning["effects"]))]

    def findings(self) -> list[str]:
        return document.findings(self)

    def key_figures(self) -> dict[str, Any]:
        return {"events": self.n_events}

    def estimate_tables(self) -> list[Any]:
        return document.tables(self)

    def figures(self) -> list[Figure]:
        return document.figures(self)

    def method_details(self) -> tuple[str, list[str]]:
        return document.method_details(self)
