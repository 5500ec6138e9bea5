"""The selected distribution of right-censored times."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.data.frames import Frame
from statsel.density.common.histogram import PartitionedCurve
from statsel.density.common.result import NoCells, SelectionResult
from statsel.density.survival import document
from statsel.density.survival.follow_up import FollowUp
from statsel.density.survival.lifetime import Lifetime, WeightedLifetime
from statsel.errors import StatselError, present
from statsel.options import Seed, generator, levels, shape
from statsel.recording.axis import Axis
from statsel.report.document import Figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MEAN_LEVELS = (np.arange(2**14) + 0.5) / 2**14


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SurvivalResult(SelectionResult):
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

    axis: Axis
    lifetime: Lifetime
    follow_up: FollowUp
    n_events: int

    @property
    def tail_mass(self) -> float:
        """The probability of outlasting the last observed time."""
        return self.lifetime.tail_mass

    def _at(self, method: Callable[[Floats], Floats], t: Any) -> Any:
        times = self.axis.scale.to_number(t, "t")
        return np.where(np.isnan(times), np.nan, method(times))[()]

    def pdf(self, t: Any) -> Any:
        """Return the density at `t`. It leaves out the point masses in `atoms`."""
        return self._at(self.lifetime.pdf, t)

    def logpdf(self, t: Any) -> Any:
        """Return the logarithm of the density, which is -inf where the estimate vanishes."""
        with np.errstate(divide="ignore"):
            return np.log(self.pdf(t))

    def sf(self, t: Any) -> Any:
        """Return the probability of outlasting `t`."""
        return self._at(self.lifetime.sf, t)

    def cdf(self, t: Any) -> Any:
        """Return the probability of an event by `t`."""
        return 1 - self.sf(t)

    def hazard(self, t: Any) -> Any:
        """Return the rate of events among those who last until `t`. For a histogram it is events over exposure."""
        return self._at(lambda times: np.where(times > self.follow_up.last, np.nan, self.lifetime.hazard(times)), t)

    def cumulative_hazard(self, t: Any) -> Any:
        """Return −log sf(t)."""
        with np.errstate(divide="ignore"):
            return 0 - np.log(self.sf(t))

    def ppf(self, q: Any) -> Any:
        """Return the quantiles at the levels `q`: inf, or NaT, for those that lie past the last observed time."""
        q = levels("q", q)
        found = np.where(q > 1 - self.tail_mass, np.inf, self.lifetime.ppf(np.nan_to_num(q)))
        return self.axis.scale.from_number(np.where(np.isnan(q), np.nan, found))

    def rvs(self, size: int | tuple[int, ...] | None = None, *, rng: Seed = 0) -> Any:
        """Return random draws. A share `tail_mass` of them outlast the follow-up, and are inf or NaT."""
        return self.ppf(generator(rng).random(shape("size", size)))

    def restricted_mean(self, until: Any = None) -> Any:
        """Return the mean time lived up to `until`, by default the last observed time: the area under `sf`."""
        end = self.follow_up.last if until is None else float(self.axis.scale.to_number(until, "until"))
        if not 0 <= end <= (self.follow_up.last if self.tail_mass else np.inf):
            last = self.axis.scale.describe(self.follow_up.last)
            raise StatselError(f"until={until!r} cannot be used. Pass a time from 0 to the last one observed, {last}.")
        outlasting = float(self.lifetime.sf(np.array(end)))
        earlier = self.lifetime.ppf(MEAN_LEVELS * (1 - outlasting)).mean() * (1 - outlasting)
        return self.axis.scale.from_number(earlier + end * outlasting)

    def mean(self) -> Any:
        """Return the mean time, which is known only if no mass lies past the last observed time."""
        if self.tail_mass:
            raise StatselError(
                f"The mean is unknown, since a mass of {self.tail_mass:.2g} lies somewhere past the last observed "
                "time. Use restricted_mean(), or ppf(0.5)."
            )
        return self.axis.scale.from_number(self.lifetime.ppf(MEAN_LEVELS).mean())

    def predict(self, data: Any) -> pd.Series:
        """Return the density at each row's time, after applying the formula; NaN where it is missing."""
        frame = Frame(data)
        return pd.Series(
            self.pdf(present(self.model.formula).left[0].arguments[0].evaluate(frame)), frame.index, name="density"
        )

    @property
    def atoms(self) -> pd.Series:
        """The point masses, by time."""
        times, shares = self.lifetime.masses
        return pd.Series(shares, pd.Index(self.axis.scale.from_number(times), name=self.axis.name), name="mass")

    @property
    def kaplan_meier(self) -> pd.DataFrame:
        """The Kaplan–Meier estimate after each event time (about 2,000 at most), its error and the rows at risk."""
        times = self.follow_up.times
        survival, error, at_risk = self.follow_up.at(times)
        index = pd.Index(self.axis.scale.from_number(times.copy()), name=self.axis.name)
        return pd.DataFrame({"survival": survival, "se": error, "at_risk": np.rint(at_risk).astype(int)}, index)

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

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the survival function over Kaplan–Meier, with the numbers at risk."""
        from statsel.density.survival.plots import plot_survival

        return plot_survival({"": self}, "", ax)

    def plot_hazard(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the hazard, for as long as several rows are at risk."""
        from statsel.density.survival.plots import plot_curve

        return plot_curve(self, "hazard", ax)

    def plot_density(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the density."""
        from statsel.density.survival.plots import plot_curve

        return plot_curve(self, "density", ax)

    @classmethod
    def plot_together(cls, results: Mapping[str, Self], title: str, ax: "Axes | None") -> "Axes":
        from statsel.density.survival.plots import plot_survival

        return plot_survival(results, title, ax)

    @property
    def subject(self) -> str:
        return f"Survival function and hazard of {self.axis.name}"

    def data_facts(self) -> list[tuple[str, Any]]:
        return document.data_facts(self)

    def findings(self) -> list[str]:
        return document.findings(self)

    def key_figures(self) -> dict[str, Any]:
        return {"events": self.n_events, **dict(zip(("25%", "median", "75%"), document.quartiles(self), strict=True))}

    def estimate_tables(self) -> list[Any]:
        return [document.survival_table(self)]

    def figures(self) -> list[Figure]:
        return document.figures(self)

    def method_details(self) -> tuple[str, list[str]]:
        return document.method_details(self)
