"""The model for means of heavy-tailed data."""

from dataclasses import dataclass
from typing import Any, Literal

from statsel.arrays import Floats
from statsel.data.matrix import Matrix, Missing
from statsel.errors import StatselError
from statsel.means.notes import notes_on
from statsel.means.result import RobustMeanResult
from statsel.options import Seed, choice, generator, integer, probability, refuse_unknown
from statsel.results.calls import describe_call, describe_seed
from statsel.subgaussian.fit import BOUNDED, MeanEstimator, estimate_means, guaranteed_method
from statsel.subgaussian.reading import OPTIONS, known_limits, read_matrix, shown_options
from statsel.subgaussian.summaries import summarise


@dataclass(frozen=True, eq=False, init=False, repr=False)
class RobustMean:
    """The mean of each column, for data that may be skewed or heavy-tailed.

    Parameters
    ----------
    data
        An array, a list, a Series or a frame, of numbers, dates or durations. A Dask collection or a pyarrow
        dataset is read in parts.
    sigma
        A known bound on the standard deviation: one value, one for each column, or a mapping by column name.
        It makes the intervals finite-sample.
    bounds
        Known limits `(low, high)` of the values, or a mapping of such pairs by column name. Like `sigma`, they give
        finite-sample guarantees.
    cluster
        A label for each row. Rows with the same label may depend on each other.
    weights
        Sampling weights. The errors are those of a survey, also with `cluster`.
    freq_weights
        How many times each row was observed.
    missing
        "drop" drops and counts missing values, column by column; "raise" refuses them.

    Examples
    --------
    >>> result = RobustMean([2.1, 1.7, 2.4, 1.9, 2.2, 1.8, 2.0, 9999.0]).fit()
    >>> round(float(result.params.iloc[0]), 1), result.guarantee
    (2.1, 'asymptotic')
    """

    call: str
    matrix: Matrix
    sigma: Floats | None
    bounds: Floats | None = None

    def __init__(
        self, data: Any, *, sigma: Any = None, bounds: Any = None,
        cluster: Any = None, weights: Any = None, freq_weights: Any = None, missing: Missing = "drop", **unknown: Any,
    ) -> None:  # fmt: skip
        refuse_unknown("RobustMean", unknown, OPTIONS)
        options = dict(zip(OPTIONS, (sigma, bounds, cluster, weights, freq_weights, missing), strict=True))
        call = describe_call("RobustMean", "data", **shown_options(options))
        self._fill(call, read_matrix(None, data, None, options), options)

    @classmethod
    def from_formula(
        cls, formula: str, data: Any, subset: Any = None, *, sigma: Any = None, bounds: Any = None,
        cluster: Any = None, weights: Any = None, freq_weights: Any = None, missing: Missing = "drop", **unknown: Any,
    ) -> "RobustMean":  # fmt: skip
        """Return the means that a formula describes.

        Parameters
        ----------
        formula
            `y ~ 1` for one mean, `a + b ~ 1` for several, `y ~ group` for one in each group and `y ~ g + h` for one
            in each combination. A dot stands for every other column.
        data
            A pandas, polars, pyarrow or Dask frame, a pyarrow dataset, or a dict of columns.
        subset
            The rows to use: a condition such as "age >= 18", or one boolean per row.
        sigma, bounds, cluster, weights, freq_weights, missing
            As for `RobustMean`. Options with a value for each row may name a column.

        Examples
        --------
        >>> frame = {"delay": [1, 2, 3, 6, 7, 8], "carrier": list("aaabbb")}
        >>> RobustMean.from_formula("delay ~ carrier", frame).fit().params.to_dict()
        {'a': 2.0, 'b': 7.0}
        """
        refuse_unknown("from_formula", unknown, OPTIONS)
        options = dict(zip(OPTIONS, (sigma, bounds, cluster, weights, freq_weights, missing), strict=True))
        call = describe_call("RobustMean.from_formula", repr(formula), "data", subset=subset, **shown_options(options))
        model = cls.__new__(cls)
        model._fill(call, read_matrix(formula, data, subset, options), options)
        return model

    def _fill(self, call: str, matrix: Matrix, options: dict[str, Any]) -> None:
        sigma, bounds = known_limits(matrix, options)
        vars(self).update(call=call, matrix=matrix, sigma=sigma, bounds=bounds)

    @property
    def guaranteed(self) -> bool:
        """Whether enough is known of the data for finite-sample intervals."""
        return self.sigma is not None or self.bounds is not None

    def fit(
        self, method: str | None = None, *, alpha: float = 0.05, blocks: int | None = None,
        radius: Literal["exact", "2e"] | None = None, rng: Seed = 0, **unknown: Any,
    ) -> RobustMeanResult:  # fmt: skip
        """Estimate the means.

        Parameters
        ----------
        method
            "auto", "lee_valiant", or "mom" (median of means), "lepski", "catoni" and "betting", which have
            finite-sample limits. The default is "catoni" with `sigma`, "betting" with `bounds`, and "auto" otherwise.
        alpha
            The intervals have level 1 - alpha. Every method but "auto" and "lepski" is tuned for it.
        blocks
            The number of blocks of "mom", or of the pilot of "lee_valiant". By default it suits `alpha`.
        radius
            For "mom": "exact" (the default) inverts the binomial tail, and "2e" is the textbook's 2eσ/√⌊n/k⌋.
        rng
            A seed or a Generator, for the blocks and for the order of the bets.
        """
        refuse_unknown("fit", unknown, ("method", "alpha", "blocks", "radius", "rng"))
        estimator = self._estimator(method, probability("alpha", alpha), blocks, radius)
        summaries, _ = summarise(self.matrix)
        found = estimate_means(
            self.matrix, summaries, estimator, (self.sigma, self.bounds), generator(rng), estimator.level
        )
        options = describe_call("fit", method=estimator.method, alpha=estimator.level, blocks=blocks, radius=radius)
        return RobustMeanResult(
            model=self, nobs=self.matrix.rows, n_dropped=self.matrix.dropped, call=f"{self.call}.{options}",
            notes=tuple(notes_on(self.matrix, found, estimator, self.sigma, self.guaranteed)), seed=describe_seed(rng),
            estimator=estimator, found=found,
        )  # fmt: skip

    def _estimator(self, method: Any, alpha: float, blocks: Any, radius: Any) -> MeanEstimator:
        method = method if method is None else choice("method", method, ("auto", *BOUNDED, "betting", "lee_valiant"))
        method = guaranteed_method("method", method, self.sigma, self.bounds)
        if self.guaranteed and method in ("auto", "lee_valiant"):
            known = "sigma" if self.sigma is not None else "bounds"
            raise StatselError(f"method={method!r} has no use for {known}. Leave one of them out.")
        if blocks is not None and method not in ("mom", "lee_valiant"):
            raise StatselError(f"blocks does not apply to method={method!r}. Leave it out, or use method='mom'.")
        if radius is not None and method != "mom":
            raise StatselError(f"radius does not apply to method={method!r}. Leave it out, or use method='mom'.")
        exact = radius is None or choice("radius", radius, ("exact", "2e")) == "exact"
        return MeanEstimator(method, alpha, 2, None if blocks is None else integer("blocks", blocks, 1), exact)

    def digest(self) -> str:
        """Return a hash of the data."""
        return self.matrix.digest()

    def __repr__(self) -> str:
        return self.call
