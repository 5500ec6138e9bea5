"""What every group's result answers, as one table."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from statsel.errors import StatselError


class GroupTables(Mapping[Any, Any]):
    """A mapping from the groups of the variable `name` to their results."""

    name: str

    @property
    def _groups(self) -> pd.Index:
        return pd.Index(list(self), name=self.name, tupleize_cols=False)

    def _member(self, result: Any, method: str) -> Any:
        if not hasattr(result, method):
            raise StatselError(f"{result.subject} has no {method}. See what one group's result offers.")
        return getattr(result, method)

    def _each(self, method: str, *arguments: Any, **options: Any) -> Any:
        answers = [self._member(result, method)(*arguments, **options) for result in self.values()]
        if np.ndim(answers[0]):
            return pd.DataFrame(map(list, answers), self._groups)
        return pd.Series(answers, self._groups, name=method)

    def _across(self, method: str, at: Any, options: dict[str, Any]) -> Any:
        if np.ndim(at) > 1:
            raise StatselError(
                f"By group, {method} takes one value or a list of them. Ask one group's result for more."
            )
        table = self._each(method, at, **options)
        return table.set_axis(list(at), axis=1) if np.ndim(at) and len(at) == table.shape[1] else table

    def _stacked(self, method: str, *arguments: Any, **options: Any) -> pd.DataFrame:
        frames = [self._member(result, method)(*arguments, **options) for result in self.values()]
        table = pd.concat(frames)
        inner = [table.index.get_level_values(level) for level in range(table.index.nlevels)]
        return table.set_axis(pd.MultiIndex.from_arrays([self._groups.repeat(list(map(len, frames))), *inner]))

    def pdf(self, x: Any, **options: Any) -> Any:
        """Return the density, with a row for each group and a column for each of `x`.

        Parameters
        ----------
        x
            Values of the variable.
        **options
            As for one group's result, such as `exog`.
        """
        return self._across("pdf", x, options)

    def pmf(self, x: Any, **options: Any) -> Any:
        """Return the probability of a value, with a row for each group and a column for each of `x`.

        Parameters
        ----------
        x
            Values of the variable.
        **options
            As for one group's result, such as `exog`.
        """
        return self._across("pmf", x, options)

    def cdf(self, x: Any, **options: Any) -> Any:
        """Return the probability of at most a value, with a row for each group and a column for each of `x`.

        Parameters
        ----------
        x
            Values of the variable.
        **options
            As for one group's result, such as `exog`.
        """
        return self._across("cdf", x, options)

    def sf(self, x: Any, **options: Any) -> Any:
        """Return the probability of exceeding a value, with a row for each group and a column for each of `x`.

        Parameters
        ----------
        x
            Values of the variable.
        **options
            As for one group's result, such as `exog`.
        """
        return self._across("sf", x, options)

    def ppf(self, q: Any, **options: Any) -> Any:
        """Return the quantiles, with a row for each group and a column for each of `q`.

        Parameters
        ----------
        q
            Probabilities.
        **options
            As for one group's result, such as `exog`.
        """
        return self._across("ppf", q, options)

    def isf(self, q: Any, **options: Any) -> Any:
        """Return the upper quantiles, with a row for each group and a column for each of `q`.

        Parameters
        ----------
        q
            Probabilities.
        **options
            As for one group's result, such as `exog`.
        """
        return self._across("isf", q, options)

    def mean(self, **options: Any) -> Any:
        """Return each group's mean.

        Parameters
        ----------
        **options
            As for one group's result, such as `exog`.
        """
        return self._each("mean", **options)

    def median(self, **options: Any) -> Any:
        """Return each group's median.

        Parameters
        ----------
        **options
            As for one group's result, such as `exog`.
        """
        return self._each("median", **options)

    def var(self, **options: Any) -> Any:
        """Return each group's variance.

        Parameters
        ----------
        **options
            As for one group's result, such as `exog`.
        """
        return self._each("var", **options)

    def std(self, **options: Any) -> Any:
        """Return each group's standard deviation.

        Parameters
        ----------
        **options
            As for one group's result, such as `exog`.
        """
        return self._each("std", **options)

    def expect(self, func: Callable[[Any], Any] | None = None, **options: Any) -> Any:
        """Return each group's expected value of a function.

        Parameters
        ----------
        func
            A function of the variable.
        **options
            As for one group's result, such as `exog`.
        """
        return self._each("expect", func, **options)

    def interval(self, confidence: float, **options: Any) -> Any:
        """Return the ends of the range that holds a share of each group.

        Parameters
        ----------
        confidence
            The share of the distribution.
        **options
            As for one group's result, such as `exog`.
        """
        return self._each("interval", confidence, **options).set_axis(["lower", "upper"], axis=1)

    def quantiles(self, q: Any = (0.25, 0.5, 0.75), alpha: float = 0.05, **options: Any) -> pd.DataFrame:
        """Return quantiles with their intervals, by group and level.

        Parameters
        ----------
        q
            Probabilities.
        alpha
            The chance that an interval misses.
        **options
            As for one group's result, such as `exog`.
        """
        return self._stacked("quantiles", q, alpha, **options)

    def tail_probabilities(self, x: Any, alpha: float = 0.05, **options: Any) -> pd.DataFrame:
        """Return the probabilities of exceeding values with their intervals, by group and value.

        Parameters
        ----------
        x
            Values of the variable.
        alpha
            The chance that an interval misses.
        **options
            As for one group's result, such as `exog`.
        """
        return self._stacked("tail_probabilities", x, alpha, **options)

    def hazard(self, t: Any, **options: Any) -> Any:
        """Return the hazard of censored times, with a row for each group and a column for each of `t`.

        Parameters
        ----------
        t
            Times.
        **options
            As for one group's result, such as `exog`.
        """
        return self._across("hazard", t, options)

    def cumulative_hazard(self, t: Any, **options: Any) -> Any:
        """Return the cumulative hazard, with a row for each group and a column for each of `t`.

        Parameters
        ----------
        t
            Times.
        **options
            As for one group's result, such as `exog`.
        """
        return self._across("cumulative_hazard", t, options)

    def cumulative_incidence(self, t: Any, **options: Any) -> pd.DataFrame:
        """Return the chance of each competing cause, by group and time.

        Parameters
        ----------
        t
            Times.
        **options
            As for one group's result, such as `exog`.
        """
        return self._stacked("cumulative_incidence", t, **options)

    def restricted_means(self, until: Any = None, alpha: float = 0.05, **options: Any) -> pd.DataFrame:
        """Return the mean times lived with their intervals, by group.

        Parameters
        ----------
        until
            The end of the time counted; by default each group's last.
        alpha
            The chance that an interval misses.
        **options
            As for one group's result, such as `exog`.
        """
        return self._stacked("restricted_means", until, alpha, **options)

    def hazard_ratios(self, alpha: float = 0.05, **options: Any) -> pd.DataFrame:
        """Return the covariates' hazard ratios with their intervals, by group.

        Parameters
        ----------
        alpha
            The chance that an interval misses.
        **options
            As for one group's result, such as `exog`.
        """
        return self._stacked("hazard_ratios", alpha, **options)
