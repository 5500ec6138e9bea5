"""The result of a multiple test."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from statsel.arrays import Array, Floats, Ints
from statsel.errors import StatselError
from statsel.multitest import separation
from statsel.multitest.corrections import CORRECTIONS, correction_steps
from statsel.multitest.evidence import Evidence
from statsel.multitest.hypotheses import HypothesisFamily
from statsel.multitest.maximum import NORMAL, Maxima
from statsel.options import choice, probability
from statsel.report.document import Section
from statsel.results.base import Result
from statsel.subgaussian.margins import StudentMargin, student_quantile

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.report.summary import Summary

# The first release widened its intervals where two effects explained this share of their columns' variance.
STRONG_EFFECT = 0.25


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MultipleTestResult(Result):
    """The decisions on a family of hypotheses.

    Attributes
    ----------
    method, test, alpha, alternative
        The procedure. `test` is None for given p-values.
    guarantee
        "finite-sample" if a theorem bounds the error rate at this n, else "asymptotic".

    Examples
    --------
    >>> from statsel import MultipleTest
    >>> result = MultipleTest.from_pvalues({"a": 0.01, "b": 0.02, "c": 0.3}).fit()
    >>> result.steps, result.pvalues_adj.tolist()
    ([['a'], ['b']], [0.03, 0.04, 0.3])
    """

    subject: HypothesisFamily
    method: str
    test: str | None
    alpha: float
    alternative: str
    guarantee: str
    raw: Floats
    adjusted: Floats
    evidence: Evidence | None = None
    maxima: Maxima | None = None
    resampled_steps: Ints | None = None

    def _series(self, values: Array, name: str) -> pd.Series:
        return pd.Series(values, self.subject.labels, name=name, copy=True)

    @property
    def params(self) -> pd.Series:
        """The estimates: means, differences, ratios or coefficients; for several groups, the range of their means.

        Given p-values stand for themselves.
        """
        return self.pvalues if self.evidence is None else self._series(self.restore(self.evidence.effect), "estimate")

    @property
    def pvalues(self) -> pd.Series:
        """The p-value of each hypothesis taken alone. It is NaN for one that was not tested."""
        return self._series(self.raw, "pvalue")

    @property
    def pvalues_adj(self) -> pd.Series:
        """The least error rate at which each hypothesis is rejected."""
        return self._series(self.adjusted, "pvalue_adj")

    @property
    def reject(self) -> pd.Series:
        """Whether each hypothesis is rejected, which is whether `pvalues_adj <= alpha`."""
        return self._series(self.adjusted <= self.alpha, "reject")

    @property
    def error_rate(self) -> str:
        """What is controlled: "FWER", the chance of any false rejection, or "FDR", their expected share."""
        return "FWER" if self.method == "maxT" else CORRECTIONS[self.method][1]

    @property
    def n_tests(self) -> int:
        """The number of hypotheses that were tested."""
        return int(np.count_nonzero(~np.isnan(self.raw)))

    @cached_property
    def step(self) -> Ints:
        """The step, from 1, at which each hypothesis was rejected, or 0."""
        if self.resampled_steps is None:
            return correction_steps(self.raw, self.adjusted, self.method, self.alpha)
        step = self.resampled_steps * (self.adjusted <= self.alpha)
        return np.searchsorted(np.union1d(step, [0]), step)

    @property
    def steps(self) -> list[list[Any]]:
        """The labels that each step rejected. Methods other than "maxT" and "holm" count as one step."""
        rejected = np.flatnonzero(self.step)
        order = rejected[np.argsort(self.step[rejected], kind="stable")]
        parts = np.split(order, np.flatnonzero(np.diff(self.step[order])) + 1)
        return [self.subject.labels[part].tolist() for part in parts if len(part)]

    @cached_property
    def data_hash(self) -> str:
        """A hash of the data."""
        return str(self.model.digest())

    def restore(self, numbers: Floats) -> Array:
        """Return one value for each hypothesis in the data's own type: means of dates are dates."""
        return self.model.matrix.restore(numbers) if self.subject.kind == "means" else numbers

    @property
    def has_intervals(self) -> bool:
        """Whether `conf_int` is defined."""
        return self.evidence is not None and self.evidence.root is None and self.error_rate == "FWER"

    def _family_wise(self, what: str) -> Evidence:
        if self.error_rate != "FWER":
            raise StatselError(
                f"{what} is defined for the FWER, and method={self.method!r} controls the FDR. Fit with method='holm'."
            )
        if self.evidence is None:
            raise StatselError(f"{what} needs estimates, and only p-values were given. Test the data themselves.")
        return self.evidence

    def _level(self, alpha: float) -> float:
        """Return the p-value at which the first step rejects."""
        if self.maxima is None or self.maxima.scheme != NORMAL:
            return alpha / self.n_tests
        one_sided = self.alternative != "two-sided" or (self.evidence is not None and self.evidence.root is not None)
        return self.maxima.level(alpha, 1 if one_sided else 2)

    def thresholds(self, alpha: float | None = None) -> tuple[Floats, Floats]:
        """Return how far above and how far below its null value each estimate must lie for the first step to reject.

        Parameters
        ----------
        alpha
            The error rate; by default that of the fit.
        """
        evidence = self._family_wise("A threshold")
        alpha = self.alpha if alpha is None else probability("alpha", alpha)
        tested, sides = evidence.tested, 2 if self.alternative == "two-sided" else 1
        margin, both = evidence.margin.take(tested), np.full((2, len(self.raw)), np.nan)
        if evidence.root is not None:
            raise StatselError(
                "A test of several groups has no single effect to bound. For intervals of the differences, "
                "use RobustMean.from_formula(...).fit().pairwise()."
            )
        if self.maxima is None or not isinstance(margin, StudentMargin):
            both[:, tested] = margin.reach(self._level(alpha), sides)
            if np.isinf(both[0, tested]).all():
                raise StatselError(f"alpha={alpha:g} is too small for this fit. Fit again with it, to learn the limit.")
        else:
            t = (evidence.centre - evidence.null)[tested] / margin.se
            strong = np.abs(t) > np.sqrt(evidence.n[tested] * STRONG_EFFECT / (1 - STRONG_EFFECT))
            family = len(tested) if self.maxima.scheme == "permutation" and strong.sum() > 1 else 1
            least = student_quantile(alpha / sides / family, margin.df)
            both[:, tested] = [margin.se * np.maximum(size, least) for size in self.maxima.critical(alpha)]
        return both[0], both[1]

    def bounds(self, alpha: float | None = None) -> tuple[Floats, Floats]:
        """Return the ends of `conf_int` as arrays of plain numbers.

        Parameters
        ----------
        alpha
            As for `conf_int`.
        """
        evidence, sides = self._family_wise("A simultaneous interval"), 2 if self.alternative == "two-sided" else 1
        above, below = self.thresholds(alpha)
        lower, upper, least = evidence.centre - above, evidence.centre + below, -np.inf
        if evidence.ratios is not None:
            ends = evidence.ratios.interval(evidence.margin, self._level(self.alpha if alpha is None else alpha), sides)
            (lower, upper), least = np.where(np.isnan(above), np.nan, ends), 0.0
        lower = np.minimum(lower, least if self.alternative == "smaller" else evidence.effect)
        return lower, np.maximum(upper, np.inf if self.alternative == "larger" else evidence.effect)

    def conf_int(self, alpha: float | None = None) -> pd.DataFrame:
        """Return intervals that all hold at once, but for a chance of `alpha`.

        They are those of the first step. One that excludes the null value is a rejection, and later steps may reject
        more. A one-sided test leaves one end open.

        Parameters
        ----------
        alpha
            The chance that any interval misses; by default that of the fit.
        """
        lower, upper = map(self.restore, self.bounds(alpha))
        return pd.DataFrame({"ci_lower": lower, "ci_upper": upper}, self.subject.labels)

    def summary_frame(self) -> pd.DataFrame:
        """Return a row for each hypothesis: its estimate, statistic, p-values, decision and simultaneous interval."""
        columns: dict[str, Any] = {}
        if (evidence := self.evidence) is not None:
            columns = {"n": evidence.n, **({} if evidence.clusters is None else {"clusters": evidence.clusters})}
            columns["estimate"] = self.restore(evidence.effect)
            if (statistic := evidence.statistic) is not None:
                columns |= {"t": statistic} if evidence.root is None else {"F": statistic**2}
        columns |= {"pvalue": self.raw, "pvalue_adj": self.adjusted, "reject": self.adjusted <= self.alpha}
        if self.has_intervals:
            columns |= {name: ends.array for name, ends in self.conf_int().items()}
        return pd.DataFrame(columns, self.subject.labels)

    def _rates(self, beta: float, *, joint: bool) -> Floats:
        evidence = self._family_wise("A separation rate")
        return separation.rates_of(self, evidence, self._level(self.alpha), probability("beta", beta), joint=joint)

    def separation_rate(self, beta: float = 0.2, *, effects: Literal["all", "one"] = "all") -> float:
        """Return the smallest effect that this test finds but for a chance of `beta`, in the data's units.

        It is an upper bound if `guarantee` is "finite-sample", and an estimate otherwise.

        Parameters
        ----------
        beta
            The chance of a miss.
        effects
            "all": every effect of this size is found, however many there are. "one": any given one is.
        """
        return float(self._rates(beta, joint=choice("effects", effects, ("all", "one")) == "all").max())

    def separation_rates(self, beta: float = 0.2) -> pd.Series:
        """Return the separation rate of each hypothesis for one effect. Use it for columns in different units.

        Parameters
        ----------
        beta
            The chance of a miss.
        """
        rates = np.full(len(self.raw), np.nan)
        rates[~np.isnan(self.raw)] = self._rates(beta, joint=False)
        return self._series(rates, "separation_rate")

    def minimax_rate(self, beta: float = 0.2) -> float:
        """Return an effect below which no test at this level, of any kind, has power 1 - `beta` against all.

        Parameters
        ----------
        beta
            The chance of a miss.
        """
        self._family_wise("A minimax rate")
        if self.subject.minimax is None:
            raise StatselError(
                "The lower bound is known for the coefficients of a basis, and for column means with sigma. "
                "Use separation_rate() here."
            )
        sigma, n, cap = self.subject.minimax
        return min(cap, sigma * separation.minimax_rate(self.n_tests, n, self.alpha, probability("beta", beta)))

    def plot(self, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw the effects: a forest plot of a few, a matrix of many pairs, or a volcano plot of many columns.

        Given p-values are drawn in ascending order.

        Parameters
        ----------
        ax
            The axes to draw on. By default a new figure has a panel for each column, and the first is returned.
        **style
            `color`, `label` and Matplotlib's other line options.
        """
        from statsel.multitest.plots import plot_tests

        return plot_tests(self, ax, style)

    def summary(self) -> "Summary":
        from statsel.multitest.document import summary

        return summary(self)

    def to_document(self) -> Section:
        from statsel.multitest.document import section

        return section(self)
