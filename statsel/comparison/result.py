"""The result of comparing distributions."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.comparison.curves import difference, simultaneous_z
from statsel.comparison.known import AgainstKnown
from statsel.comparison.regions import Region
from statsel.comparison.subject import Subject
from statsel.errors import StatselError, present
from statsel.options import levels, number, probability
from statsel.report.document import Section
from statsel.results.base import Result
from statsel.subgaussian.wording import name_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.comparison.lifetimes import Lifetimes
    from statsel.comparison.model import DistributionTest
    from statsel.report.summary import Summary

INTERVAL = ["estimate", "ci_lower", "ci_upper"]
QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DistributionTestResult(Result):
    """Whether distributions differ, where, and by how much.

    Every difference is the later group less the earlier, a group less the control, or the data less the null.

    Attributes
    ----------
    pvalue
        For the hypothesis that all the groups have one distribution, or that the data have the null's.
    alpha, B
        The error rate that is held, and the number of resamples.

    Examples
    --------
    >>> from statsel import DistributionTest
    >>> frame = {"y": [0] * 60 + [1] * 40 + [0] * 30 + [1] * 70, "arm": ["a"] * 100 + ["b"] * 100}
    >>> DistributionTest.from_formula("y ~ arm", frame).fit().regions.iloc[:, :4]
      comparison  lower  upper  difference
    0      b - a    0.0    0.0        -0.3
    1      b - a    1.0    1.0         0.3
    """

    model: "DistributionTest"
    alpha: float
    B: int
    pvalue: float
    adjusted: Floats
    found: list[list[Region]]

    @property
    def subject(self) -> Subject:
        """What was compared."""
        return self.model.subject

    @cached_property
    def sides(self) -> list[tuple[str, str]]:
        """The names of the earlier and the later side of each comparison."""
        if isinstance(self.subject, AgainstKnown):
            return [("null", "data")]
        names = [name_of(level) for level in self.subject.levels]
        return [(names[earlier], names[later]) for earlier, later in self.model.pairs]

    @property
    def labels(self) -> pd.Index:
        """The comparisons, as in "B - A"."""
        return pd.Index([f"{later} - {earlier}" for earlier, later in self.sides], name="comparison")

    @property
    def pvalues_adj(self) -> pd.Series:
        """The p-value of each comparison, adjusted for all of them."""
        return pd.Series(self.adjusted, self.labels, name="pvalue_adj", copy=True)

    @property
    def reject(self) -> pd.Series:
        """Whether each comparison shows a difference. The chance of any false one is at most `alpha`."""
        return pd.Series(self.adjusted <= self.alpha, self.labels, name="reject")

    @property
    def params(self) -> pd.Series:
        """The differences in medians."""
        return pd.Series(self.quantile_differences(0.5)["estimate"].to_numpy(), self.labels, name="median difference")

    @cached_property
    def region_numbers(self) -> pd.DataFrame:
        """`regions` with each comparison as its position, and the bounds as plain numbers."""
        rows = []
        for position, (pair, regions) in enumerate(zip(self.model.pairs, self.found, strict=True)):
            for region in regions:
                earlier, later = self.subject.shares(pair, region)
                estimate, low, high = difference(later, earlier).tolist()
                if estimate * region.sign > 0:  # a risk can contradict a hazard where few are at risk
                    if self.subject.SIGN_IS_SHOWN:
                        low, high = (max(low, 0), high) if region.sign > 0 else (low, min(high, 0))
                    rows.append((position, region.lower, region.upper, estimate, low, high, earlier[0]))
        columns = ["comparison", "lower", "upper", "difference", "ci_lower", "ci_upper", "baseline"]
        return pd.DataFrame(rows, columns=columns, dtype=float).astype({"comparison": int})

    @property
    def regions(self) -> pd.DataFrame:
        """The intervals, ends included, that are shown to differ. The chance of any false one is at most `alpha`.

        `difference` is in probability, from the `baseline` of the earlier group, control or null. The intervals from
        `ci_lower` to `ci_upper` hold together. For censored times, it is the hazards that are shown to differ, and
        the probability is the risk of the event in the interval for one who has lasted until it.
        """
        table = self.region_numbers
        bounds = {name: self.subject.scale.from_number(table[name].to_numpy()) for name in ("lower", "upper")}
        return table.assign(comparison=self.labels[table["comparison"].to_numpy()], **bounds)

    def quantile_differences(self, q: Any = QUANTILES, alpha: float | None = None) -> pd.DataFrame:
        """Return differences in quantiles, with intervals that hold together over all of `q` and all comparisons.

        Parameters
        ----------
        q
            Probabilities strictly between 0 and 1.
        alpha
            The chance that any interval misses; by default that of the fit.

        Returns
        -------
        DataFrame
            `estimate`, `ci_lower` and `ci_upper` by `q`, and first by comparison if there are several. Dates and
            durations differ by days. A bound that the data do not give is infinite.
        """
        q = levels("q", q).ravel()
        if not len(q) or not ((q > 0) & (q < 1)).all():
            raise StatselError("q must lie strictly between 0 and 1. Pass levels such as [0.1, 0.5, 0.9].")
        z = simultaneous_z(q, self._level(alpha) / len(self.model.pairs))
        found = np.hstack([self.subject.quantile_differences(pair, q, z) for pair in self.model.pairs])
        index = pd.Index(q, name="q")
        return pd.DataFrame(
            found.T, pd.MultiIndex.from_product([self.labels, index]) if len(self.sides) > 1 else index, INTERVAL
        )

    def hazard_ratios(self, alpha: float | None = None) -> pd.DataFrame:
        """Return each comparison's hazard ratio for censored times. If the hazards cross, it is only an average.

        Parameters
        ----------
        alpha
            The chance that each interval misses, taken alone; by default that of the fit.
        """
        return (self._hazard_ratios if alpha is None else self._ratios(self._level(alpha))).copy()

    def restricted_mean_differences(self, horizon: Any = None, alpha: float | None = None) -> pd.DataFrame:
        """Return the differences in mean time free of the event up to a `horizon`, for censored times.

        Parameters
        ----------
        horizon
            By default the last time to which every group was followed. It cannot be later.
        alpha
            The chance that each interval misses, taken alone; by default that of the fit.
        """
        default = horizon is None and alpha is None
        return (self._restricted_means if default else self._means(horizon, self._level(alpha))).copy()

    def _level(self, alpha: float | None) -> float:
        return self.alpha if alpha is None else probability("alpha", alpha)

    @property
    def _lifetimes(self) -> "Lifetimes":
        from statsel.comparison.lifetimes import Lifetimes

        if not isinstance(self.subject, Lifetimes):
            raise StatselError("This is for censored times. Write the formula as 'Surv(time, event) ~ group'.")
        return self.subject

    @cached_property
    def _hazard_ratios(self) -> pd.DataFrame:
        return self._ratios(self.alpha)

    @cached_property
    def _restricted_means(self) -> pd.DataFrame:
        return self._means(None, self.alpha)

    def _ratios(self, alpha: float) -> pd.DataFrame:
        from statsel.comparison.effects import hazard_ratio

        arms, robust = present(self._lifetimes.arms), self._lifetimes.surveyed
        found = [hazard_ratio([arms[a], arms[b]], alpha, robust=robust) for a, b in self.model.pairs]
        return pd.DataFrame(found, self.labels, INTERVAL)

    def _means(self, horizon: Any, alpha: float) -> pd.DataFrame:
        from statsel.comparison.effects import restricted_mean_difference

        subject = self._lifetimes
        arms, last, show = present(subject.arms), float(subject.last.min()), subject.scale.describe
        end = last if horizon is None else number("horizon", subject.scale.length(horizon, "horizon"), subject.start)
        if end > last:
            raise StatselError(f"horizon={show(end)} is past the last time of a group. Pass at most {show(last)}.")
        found = np.full((len(self.sides), 3), np.nan)
        if end > subject.start:
            found[:] = [
                restricted_mean_difference([arms[a], arms[b]], subject.start, end, alpha) for a, b in self.model.pairs
            ]
        return pd.DataFrame(found, self.labels, INTERVAL).assign(horizon=subject.scale.from_number(end))

    def plot(self, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw the densities, or the survival curves, with the regions that differ.

        Parameters
        ----------
        ax
            Where to draw. By default a new figure, which also gets `plot_quantile_differences` beside it.
        **style
            Matplotlib's line options, such as `color` and `linewidth`, for the groups' curves.
        """
        from statsel.comparison.plots import plot_both, plot_curves

        return plot_both(self, None, style) if ax is None else plot_curves(self, ax, style)

    def plot_quantile_differences(self, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw the differences in quantiles, with a band that holds at all of them together.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        **style
            Matplotlib's line options, such as `color` and `label`.
        """
        from statsel.comparison.plots import plot_quantiles

        return plot_quantiles(self, ax, style)

    def summary(self) -> "Summary":
        from statsel.comparison.document import summary

        return summary(self)

    def to_document(self) -> Section:
        from statsel.comparison.document import section

        return section(self)
