"""What every result for censored times offers: curves, quantiles and means, with their intervals."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.data.frames import Frame
from statsel.density.common.result import SelectionResult
from statsel.density.survival.bands import Interval, Limits
from statsel.density.survival.conditional_hazard import RowLifetimes
from statsel.density.survival.follow_up import FollowUp
from statsel.density.survival.lifetime import Lifetime
from statsel.density.survival.terms import SurvTerms
from statsel.errors import StatselError, present
from statsel.options import Seed, choice, generator, levels, probability, shape
from statsel.recording.axis import Axis

F = TypeVar("F", bound=Callable[..., Any])

BAND_POINTS = 200
NEVER = np.array(np.inf)
_PARAMETERS = {
    "t": "Times: numbers, or durations if the data were.",
    "q": "Levels from 0 to 1.",
    "until": "The end of the time that counts; by default the last observed time.",
    "alpha": "The chance that an interval misses.",
    "exog": "With covariates, a frame or a dict of their values. Intervals and bands take one value of each.",
}


def _takes(method: F) -> F:
    """Add the Parameters that these methods share to a docstring."""
    names = [name for name in method.__code__.co_varnames[: method.__code__.co_argcount] if name in _PARAMETERS]
    listed = "".join(f"\n        {name}\n            {_PARAMETERS[name]}" for name in names)
    method.__doc__ = f"{(method.__doc__ or '').rstrip()}\n\n        Parameters\n        ----------{listed}\n        "
    return method


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CensoredResult(SelectionResult):
    """The distribution of the time to an event of any of the `causes`.

    Past the last observed time the data say nothing. There the density is zero, `sf` stays as it is, the hazard is
    NaN, and quantiles are infinite.
    """

    axis: Axis
    follow_up: FollowUp
    n_events: int
    causes: tuple[Any, ...] = ()

    @abstractmethod
    def _law(self, exog: Any) -> Lifetime | RowLifetimes:
        """Return the lifetime, or one for each row of `exog`."""

    @abstractmethod
    def _limits(self, exog: Any) -> Limits:
        """Return the confidence limits of one lifetime."""

    @abstractmethod
    def _incidences(self, times: Floats, exog: Any) -> list[Floats]:
        """Return each cause's cumulative incidence."""

    def _at(self, method: Callable[[Floats], Floats], t: Any) -> Any:
        times = self.axis.scale.to_number(t, "t")
        return np.where(np.isnan(times), np.nan, method(times))[()]

    @_takes
    def pdf(self, t: Any, exog: Any = None) -> Any:
        """Return the density at `t`. It leaves out point masses."""
        return self._at(self._law(exog).pdf, t)

    @_takes
    def logpdf(self, t: Any, exog: Any = None) -> Any:
        """Return the logarithm of the density, which is -inf where the estimate vanishes."""
        with np.errstate(divide="ignore"):
            return np.log(self._at(self._law(exog).pdf, t))

    @_takes
    def sf(self, t: Any, exog: Any = None) -> Any:
        """Return the probability of outlasting `t`."""
        return self._at(self._law(exog).sf, t)

    @_takes
    def cdf(self, t: Any, exog: Any = None) -> Any:
        """Return the probability of an event by `t`."""
        return 1 - self._at(self._law(exog).sf, t)

    @_takes
    def hazard(self, t: Any, exog: Any = None) -> Any:
        """Return the rate of events among those who last until `t`. For a histogram it is events over exposure."""
        law = self._law(exog)
        return self._at(lambda times: np.where(times > self.follow_up.last, np.nan, law.hazard(times)), t)

    @_takes
    def cumulative_hazard(self, t: Any, exog: Any = None) -> Any:
        """Return −log sf(t)."""
        with np.errstate(divide="ignore"):
            return 0 - np.log(self._at(self._law(exog).sf, t))

    @_takes
    def cumulative_incidence(self, t: Any, exog: Any = None) -> pd.DataFrame:
        """Return the probability of an event of each cause by `t`, a column each. With `sf` they add to one."""
        times = self.axis.scale.to_number(t, "t")
        found = self._incidences(times, exog)
        times = np.broadcast_to(times, found[0].shape).ravel()
        values = np.where(np.isnan(times), np.nan, np.reshape(found, (len(found), -1)))
        return pd.DataFrame(values.T, self._index(times), list(self.causes or ["event"]))

    @_takes
    def rarity(self, t: Any, exog: Any = None) -> Any:
        """Return the probability of an event time at least as unlikely as `t`. A small value marks an anomaly.

        Point masses count as the likeliest times. To rank the times past the follow-up, and only for that, the
        last hazard is taken to go on.
        """
        return self._at(self._law(exog).rarity, t)

    def _quantiles(self, law: Lifetime | RowLifetimes, q: Floats) -> Floats:
        found = np.where(q > 1 - law.sf(NEVER).round(15), np.inf, law.ppf(np.nan_to_num(q)))
        return np.where(np.isnan(q), np.nan, found)

    @_takes
    def ppf(self, q: Any, exog: Any = None) -> Any:
        """Return the quantiles at the levels `q`: inf, or NaT, for those that lie past the last observed time."""
        return self.axis.scale.from_number(self._quantiles(self._law(exog), levels("q", q)))

    @_takes
    def isf(self, q: Any, exog: Any = None) -> Any:
        """Return the times that a share `q` outlast."""
        return self.ppf(1 - levels("q", q), exog)

    @_takes
    def median(self, exog: Any = None) -> Any:
        """Return the median time. `quantiles(0.5)` gives its interval."""
        return self.ppf(0.5, exog)

    def rvs(self, size: int | tuple[int, ...] | None = None, *, exog: Any = None, rng: Seed = 0) -> Any:
        """Return random draws. Those that outlast the follow-up are inf or NaT.

        Parameters
        ----------
        size
            The shape of the draws; by default one, or one for each row of `exog`.
        exog
            With covariates, a frame or a dict of their values.
        rng
            A seed or a NumPy Generator.
        """
        law, counts = self._law(exog), shape("size", size)
        if isinstance(law, RowLifetimes):
            counts = law.sf(np.full(counts, np.nan)).shape
        return self.axis.scale.from_number(self._quantiles(law, generator(rng).random(counts)))

    def _ends(self, law: Lifetime | RowLifetimes, until: Any) -> Floats:
        ends = np.array(self.follow_up.last) if until is None else self.axis.scale.to_number(until, "until")
        known = np.finfo(float).max if self._complete(law) else self.follow_up.last
        if not ((ends >= 0) & (ends <= known)).all():
            last = self.axis.scale.describe(self.follow_up.last)
            raise StatselError(f"until={until!r} cannot be used. Pass a time from 0 to the last one observed, {last}.")
        return ends

    @staticmethod
    def _complete(law: Lifetime | RowLifetimes) -> bool:
        """Whether no mass is left past the follow-up."""
        return not (law.sf(NEVER).round(15) > 0).any()

    @_takes
    def restricted_mean(self, until: Any = None, exog: Any = None) -> Any:
        """Return the mean time lived up to `until`: the area under `sf`. `restricted_means` gives its interval."""
        law = self._law(exog)
        return self.axis.scale.from_number(law.area(self._ends(law, until)))

    @_takes
    def mean(self, exog: Any = None) -> Any:
        """Return the mean time, which is known only if no mass lies past the last observed time."""
        if not self._complete(law := self._law(exog)):
            raise StatselError(
                f"The mean is unknown, since a mass of {np.nanmax(law.sf(NEVER)):.2g} lies somewhere past the last "
                "observed time. Use restricted_mean(), or median()."
            )
        return self.axis.scale.from_number(law.area(law.ppf(np.array(1.0))))

    def predict(self, data: Any) -> pd.Series:
        """Return the density at each row's time, after applying the formula; NaN where a value is missing.

        Parameters
        ----------
        data
            A frame with the columns of the time and of any covariates.
        """
        frame, formula = Frame(data), present(self.model.formula)
        density = self.pdf(SurvTerms.of(formula).time.evaluate(frame), data if formula.right else None)
        return pd.Series(density, frame.index, name="density")

    def _index(self, times: Floats) -> pd.Index:
        return pd.Index(self.axis.scale.from_number(times.copy()), name=self.axis.name)

    def _frame(
        self, name: str, estimate: Floats, limits: Interval, index: pd.Index, *, times: bool = False
    ) -> pd.DataFrame:
        """Return limits that are widened, where need be, to hold the estimate."""
        estimate = estimate.ravel()
        columns = {
            name: estimate,
            "ci_lower": np.minimum(limits[0], estimate),
            "ci_upper": np.maximum(limits[1], estimate),
        }
        return pd.DataFrame({key: self.axis.scale.from_number(v) if times else v for key, v in columns.items()}, index)

    def _survival_limits(self, limits: Limits, times: Floats, alpha: float, *, together: bool) -> Interval:
        """Past the follow-up, survival may have fallen to nothing."""
        low, high = limits.survival(times, probability("alpha", alpha), together=together)
        return np.where(times > self.follow_up.last, 0, low), high

    def conf_band(self, alpha: float = 0.05, *, x: Any = None, curve: str = "sf", exog: Any = None) -> pd.DataFrame:
        """Return a band that holds the whole true curve, in the columns `sf` or `hazard`, `ci_lower` and `ci_upper`.

        Parameters
        ----------
        alpha
            About the chance that the band misses the curve anywhere.
        x
            The times; by default a grid from the first event to when few rows are left.
        curve
            "sf", or "hazard", which must be smooth for its band to hold.
        exog
            With covariates, a dict with one value of each.
        """
        curve, limits, seen = choice("curve", curve, ("sf", "hazard")), self._limits(exog), self.follow_up
        grid = np.linspace(seen.times[0], seen.thin if seen.thin > seen.times[0] else seen.last, BAND_POINTS)
        times = grid if x is None else self.axis.scale.to_number(x, "x").ravel()
        estimate = np.asarray(getattr(self, curve)(self.axis.scale.from_number(times), exog))
        if curve == "sf":
            return self._frame(
                curve, estimate, self._survival_limits(limits, times, alpha, together=True), self._index(times)
            )
        return self._frame(curve, estimate, limits.hazard(times, probability("alpha", alpha)), self._index(times))

    @_takes
    def tail_probabilities(self, t: Any, alpha: float = 0.05, exog: Any = None) -> pd.DataFrame:
        """Return the probability of outlasting each time, with its own interval: `estimate`, `ci_lower`, `ci_upper`."""
        times = self.axis.scale.to_number(t, "t").ravel()
        limits = self._survival_limits(self._limits(exog), times, alpha, together=False)
        return self._frame("estimate", self.sf(self.axis.scale.from_number(times), exog), limits, self._index(times))

    @_takes
    def quantiles(self, q: Any = (0.25, 0.5, 0.75), alpha: float = 0.05, exog: Any = None) -> pd.DataFrame:
        """Return quantiles with their intervals: `estimate`, `ci_lower` and `ci_upper`, inf or NaT if not reached."""
        q = levels("q", q).ravel()
        limits = self._limits(exog).quantiles(q, probability("alpha", alpha))
        return self._frame("estimate", self._quantiles(self._law(exog), q), limits, pd.Index(q, name="q"), times=True)

    @_takes
    def restricted_means(self, until: Any = None, alpha: float = 0.05, exog: Any = None) -> pd.DataFrame:
        """Return the mean time lived up to each of `until`, with its interval: `estimate`, `ci_lower`, `ci_upper`."""
        ends = self._ends(law := self._law(exog), until).ravel()
        limits = self._limits(exog).area(ends, probability("alpha", alpha))
        return self._frame("estimate", law.area(ends), limits, self._index(ends), times=True)

    @property
    def kaplan_meier(self) -> pd.DataFrame:
        """Kaplan–Meier after each event time (a few thousand at most), its error and the rows at risk."""
        survival, error, at_risk = self.follow_up.at(self.follow_up.times)
        columns = {"survival": survival, "se": error, "at_risk": np.rint(at_risk).astype(int)}
        return pd.DataFrame(columns, self._index(self.follow_up.times))
