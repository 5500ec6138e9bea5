"""The result of estimating means."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from statsel.arrays import Floats, Ints
from statsel.options import Seed, probability, refuse_unknown
from statsel.report.document import Section
from statsel.results.base import Result
from statsel.subgaussian.fit import Estimates, MeanEstimator, refuse_level
from statsel.subgaussian.radii import Bound

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.means.model import RobustMean
    from statsel.multitest.result import MultipleTestResult
    from statsel.report.summary import Summary


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RobustMeanResult(Result):
    """A mean for each column, for each group, or for each column within each group.

    Examples
    --------
    >>> from statsel import RobustMean
    >>> result = RobustMean(np.arange(100) % 3, sigma=1.0).fit(alpha=0.001)
    >>> result.guarantee, result.conf_int().round(2).to_numpy().tolist()
    ('finite-sample', [[0.57, 1.41]])
    """

    model: "RobustMean"
    estimator: MeanEstimator
    found: Estimates

    @property
    def method(self) -> str:
        """The estimator."""
        return self.estimator.method

    @property
    def alpha(self) -> float:
        """One less the level of the intervals, unless another is asked for."""
        return self.estimator.level

    @property
    def guarantee(self) -> str:
        """Either "finite-sample", if a theorem gives the intervals their level at this n, or "asymptotic"."""
        return "finite-sample" if self.model.guaranteed else "asymptotic"

    @cached_property
    def labels(self) -> pd.Index:
        """The index of the tables: the columns, the groups, or both."""
        matrix = self.model.matrix
        if matrix.grouping is None:
            return pd.Index(matrix.names)
        groups = pd.Index(matrix.levels, name=matrix.grouping, tupleize_cols=False)
        if len(matrix.names) == 1:
            return groups
        return pd.MultiIndex.from_product([matrix.names, groups], names=["variable", matrix.grouping])

    @cached_property
    def data_hash(self) -> str:
        """A hash of the data that does not depend on the order of the rows."""
        return str(self.model.digest())

    @property
    def params(self) -> pd.Series:
        """The estimated means."""
        return pd.Series(self.model.matrix.restore(self.found.estimate), self.labels, name="estimate", copy=True)

    def is_share(self, column: int) -> bool:
        """Return whether a column holds zeros and ones, whose mean is a rate.

        Parameters
        ----------
        column
            The position of the column.
        """
        at, summaries = column * len(self.model.matrix.levels), self.found.summaries
        return bool(
            self.found.binary[at] and (summaries is None or (summaries.failure[at], summaries.success[at]) == (0, 1))
        )

    def bounds(self, alpha: float | None = None) -> tuple[Floats, Floats]:
        """Return the ends of `conf_int` as arrays of plain numbers.

        Parameters
        ----------
        alpha
            As for `conf_int`.
        """
        alpha, found = self.alpha if alpha is None else probability("alpha", alpha), self.found
        below, above = found.margin.reach(alpha, 2)
        lower, upper = found.centre - below, found.centre + above
        if isinstance(found.margin, Bound):
            if (smallest := float(found.margin.smallest_level[~np.isnan(found.estimate)].min())) > alpha:
                raise refuse_level(alpha, smallest, int(found.n.max()), f"this fit of {self.method!r}")
        elif found.summaries is not None:
            if not self.model.guaranteed:
                lower = np.where(lower < found.summaries.failure, found.summaries.failure, lower)
                upper = np.where(upper > found.summaries.success, found.summaries.success, upper)
        elif found.binary.any():  # as the first release computed it
            lower, upper = np.where(found.binary, wilson(found.centre, found.n, alpha), (lower, upper))
        return np.minimum(lower, found.estimate), np.maximum(upper, found.estimate)

    def conf_int(self, alpha: float | None = None) -> pd.DataFrame:
        """Return an interval for each mean, taken alone, of level 1 - `alpha`; by default that of the fit.

        Another level changes the interval and not the estimate.

        Parameters
        ----------
        alpha
            The chance that an interval misses its mean.
        """
        lower, upper = map(self.model.matrix.restore, self.bounds(alpha))
        return pd.DataFrame({"ci_lower": lower, "ci_upper": upper}, self.labels)

    def summary_frame(self, alpha: float | None = None) -> pd.DataFrame:
        """Return a row for each mean, with the ordinary mean beside it.

        `extreme` is the value farthest from the ordinary mean, and `mean_without` is that mean without it. Like
        `n` and `sd`, they describe the rows, with their weights, whether or not the rows are clustered.

        Parameters
        ----------
        alpha
            As for `conf_int`.
        """
        found, matrix = self.found, self.model.matrix
        extreme = np.where(found.high - found.mean >= found.mean - found.low, found.high, found.low)
        n = matrix.counts.T.ravel()
        columns: dict[str, Any] = {"n": n}
        if not matrix.complete:
            columns["dropped"] = np.tile(matrix.sizes, len(matrix.names)) - n
        if matrix.n_clusters is not None:
            columns["clusters"] = found.n
        lower, upper = self.bounds(alpha)
        values = {"estimate": found.estimate, "ci_lower": lower, "ci_upper": upper, "mean": found.mean}
        columns |= {name: matrix.restore(numbers) for name, numbers in values.items()} | {"sd": found.sd}
        columns |= {"extreme": matrix.restore(extreme), "mean_without": matrix.restore(found.without)}
        return pd.DataFrame(columns, self.labels)

    def pairwise(
        self, method: str | None = None, *, control: Any = None, effect: Literal["difference", "ratio"] = "difference",
        alpha: float | None = None, alternative: str = "two-sided", B: int | None = None, rng: Seed = 0, **unknown: Any,
    ) -> "MultipleTestResult":  # fmt: skip
        """Compare every two groups, or each with a control, within every column, as one family of tests.

        After the default method, the effects are those of the ordinary means, as in `MultipleTest`.

        Parameters
        ----------
        method
            The correction, as for `MultipleTest.fit`. The default is "holm", or "maxT" against a control where the
            intervals are asymptotic.
        control
            The group that each of the others is compared with.
        effect
            "difference", the later group less the earlier or the control, or "ratio".
        alpha
            The error rate to hold; by default that of the fit.
        alternative, B, rng
            As for `MultipleTest.fit`.
        """
        from statsel.means.pairs import compare_pairs
        from statsel.multitest.procedure import Procedure

        refuse_unknown("pairwise", unknown, ("method", "control", "effect", "alpha", "alternative", "B", "rng"))
        test = "auto" if self.method == "lee_valiant" else self.method
        method = "holm" if method is None and control is None else method
        how = Procedure.checked(method, test, self.alpha if alpha is None else alpha, alternative, B, effect)
        return compare_pairs(self, how, control, rng)

    def plot(self, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw a forest plot: each estimate with its interval, and the ordinary mean beside it.

        Parameters
        ----------
        ax
            The axes to draw on; by default a new figure has a panel for each column, and the first is returned.
        **style
            `color`, `label` and Matplotlib's other line options.
        """
        from statsel.means.plots import plot_means

        return plot_means(self, ax, style)

    def summary(self) -> "Summary":
        from statsel.means.document import summary

        return summary(self)

    def to_document(self) -> Section:
        from statsel.means.document import section

        return section(self)


def wilson(share: Floats, n: Ints, alpha: float) -> tuple[Floats, Floats]:
    """Return Wilson's interval for a proportion, which keeps its width when no event was seen."""
    k = NormalDist().inv_cdf(alpha / 2) ** 2 / np.maximum(n, 1)
    share = np.clip(share, 0, 1)
    middle, radius = (share + k / 2) / (1 + k), np.sqrt(k * share * (1 - share) + k * k / 4) / (1 + k)
    return np.maximum(middle - radius, 0), np.minimum(middle + radius, 1)
