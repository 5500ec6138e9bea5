"""The model for testing many hypotheses at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from statsel import limits
from statsel.arrays import Floats
from statsel.data.columns import numeric_column
from statsel.data.matrix import Matrix, Missing, RowOptions
from statsel.data.sample import ArraySample
from statsel.errors import StatselError
from statsel.multitest import hypotheses as subjects
from statsel.multitest.basis import BasisFacts, basis_block
from statsel.multitest.contrasts import control_group
from statsel.multitest.corrections import adjust
from statsel.multitest.hypotheses import HypothesisFamily
from statsel.multitest.procedure import Procedure
from statsel.multitest.result import MultipleTestResult
from statsel.multitest.testing import fit_data
from statsel.options import Seed, generator, refuse_unknown
from statsel.results.calls import describe_call, describe_seed
from statsel.subgaussian.reading import OPTIONS, known_limits, read_matrix, shown_options


@dataclass(frozen=True, eq=False, init=False, repr=False)
class MultipleTest:
    """The hypotheses that each column's mean is `null`.

    Parameters
    ----------
    data
        An array or a frame with a column for each hypothesis. A Dask collection or a pyarrow dataset is read in parts.
    null
        The mean under the hypothesis: one value, one for each column, or a mapping by column name.
    sigma
        A known bound on the standard deviation, given in the same ways. It makes the tests finite-sample.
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
    >>> data = np.random.default_rng(1).exponential(size=(200, 4)) + [0, 0, 0.5, 0]
    >>> MultipleTest(data, null=1.0).fit().steps
    [['x3']]
    """

    call: str
    matrix: Matrix | None
    null: Floats
    sigma: Floats | None
    basis: BasisFacts | None
    given: pd.Series | None
    bounds: Floats | None = None
    control: int | None = None

    def __init__(
        self, data: Any, *, null: Any = 0.0, sigma: Any = None, bounds: Any = None,
        cluster: Any = None, weights: Any = None, freq_weights: Any = None, missing: Missing = "drop", **unknown: Any,
    ) -> None:  # fmt: skip
        refuse_unknown("MultipleTest", unknown, ("null", *OPTIONS))
        options = dict(zip(OPTIONS, (sigma, bounds, cluster, weights, freq_weights, missing), strict=True))
        call = describe_call("MultipleTest", "data", **_changed(null, options))
        self._read(call, read_matrix(None, data, None, options), null, options, None)

    @classmethod
    def from_formula(
        cls, formula: str, data: Any, subset: Any = None, *, control: Any = None, null: Any = 0.0,
        sigma: Any = None, bounds: Any = None, cluster: Any = None, weights: Any = None, freq_weights: Any = None,
        missing: Missing = "drop", **unknown: Any,
    ) -> "MultipleTest":  # fmt: skip
        """Return the hypotheses that a formula describes.

        Parameters
        ----------
        formula
            `a + b ~ group`: each column's mean is the same in all groups. `a + b ~ 1`: each is `null`.
            A dot stands for every other column. With two groups, effects are the second less the first in sorted
            order, or in a categorical's own, and `null` is their value under the hypothesis.
        data
            A pandas, polars, pyarrow or Dask frame, a pyarrow dataset, or a dict of columns.
        subset
            The rows to use: a condition such as "age >= 18", or one boolean per row.
        control
            A group. Each of the others is compared with it, for each column, and all those tests form one family.
        null, sigma, bounds, cluster, weights, freq_weights, missing
            As for `MultipleTest`. Options with a value for each row may name a column.

        Examples
        --------
        >>> frame = pd.DataFrame({"a": np.arange(12), "b": np.arange(12) % 3, "late": np.arange(12) >= 6})
        >>> MultipleTest.from_formula(". ~ late", frame).fit().reject.to_dict()
        {'a': True, 'b': False}
        """
        refuse_unknown("from_formula", unknown, ("control", "null", *OPTIONS))
        options = dict(zip(OPTIONS, (sigma, bounds, cluster, weights, freq_weights, missing), strict=True))
        matrix = read_matrix(formula, data, subset, options, bars=False)
        if matrix.grouping is not None and len(matrix.levels) < 2:
            raise StatselError(f"{matrix.grouping!r} has one value, so there are no groups to compare. Check the rows.")
        shown = {"subset": subset, "control": control} | _changed(null, options)
        call = describe_call("MultipleTest.from_formula", repr(formula), "data", **shown)
        return cls.__new__(cls)._read(call, matrix, null, options, control_group(matrix, control))

    @classmethod
    def from_basis(
        cls, x: Any, *, basis: Any = "fourier", p: int | None = None, support: Any = (0, 1), sigma: float | None = None,
        missing: Missing = "drop", **unknown: Any,
    ) -> "MultipleTest":  # fmt: skip
        """Return the hypotheses that the first `p` coefficients of the density of `x`, after the constant, are zero.

        All of them hold if the density is uniform. Coefficients are those of the density over the uniform one, so
        they do not depend on the units of `x`.

        Parameters
        ----------
        x
            One column of values.
        basis
            "fourier", "cosine", "haar", "legendre", or a list of functions of x, which are made orthonormal to the
            constant and to each other in their order.
        p
            The number of coefficients. For a list of functions it may be left out.
        support
            The interval `(low, high)` that holds every value.
        sigma
            The root of a known bound on the density of `x`. The named bases are bounded, and need none.
        missing
            As for `MultipleTest`.

        Examples
        --------
        >>> x = np.random.default_rng(1).power(2, size=2000)
        >>> MultipleTest.from_basis(x, basis="legendre", p=3).fit(test="catoni").steps
        [['degree 1']]
        """
        refuse_unknown("from_basis", unknown, ("basis", "p", "support", "sigma", "missing"))
        block, facts, deviations = basis_block(x, basis, p, support, sigma)
        shown = basis if isinstance(basis, str) else basis[0]
        call = describe_call("MultipleTest.from_basis", "x", basis=shown, p=p, support=support, sigma=sigma)
        matrix = Matrix.of_block(block, None, RowOptions(), missing)
        return cls.__new__(cls)._fill(call, matrix, np.zeros(len(matrix.names)), deviations, facts, None, None, None)

    @classmethod
    def from_pvalues(cls, pvalues: Any) -> "MultipleTest":
        """Return the hypotheses whose p-values are given, as an array, a Series or a mapping. NaN is no test.

        Parameters
        ----------
        pvalues
            Numbers from 0 to 1.

        Examples
        --------
        >>> MultipleTest.from_pvalues([0.001, 0.02, None, 0.04]).fit().pvalues_adj.tolist()
        [0.003, 0.04, nan, 0.04]
        """
        pvalues = pd.Series(pvalues) if isinstance(pvalues, Mapping) else pvalues
        column = numeric_column(pvalues, "pvalues")
        limits.enforce(len(column.values), limits.HYPOTHESES, "hypotheses", "Test fewer at a time.")
        if not len(column.values) or not column.scale.plain or column.values.dtype == bool:
            raise StatselError(f"pvalues={pvalues!r:.60} cannot be used. Pass one or more numbers from 0 to 1.")
        given = pd.Series(column.values.astype(float), pvalues.index if isinstance(pvalues, pd.Series) else None)
        values = given.to_numpy()
        if np.fmin.reduce(values) < 0 or np.fmax.reduce(values) > 1:
            at = int(((values < 0) | (values > 1)).argmax())
            raise StatselError(f"The p-value of {given.index[at]!r} is {values[at]}. Pass numbers from 0 to 1, or NaN.")
        return cls.__new__(cls)._fill(
            "MultipleTest.from_pvalues(pvalues)", None, np.zeros(0), None, None, given, None, None
        )

    def _read(
        self, call: str, matrix: Matrix, null: Any, options: dict[str, Any], control: int | None
    ) -> "MultipleTest":
        nulls = matrix.per_column("null", null, "value" if matrix.grouping is None else "difference")
        sigma, bounds = known_limits(matrix, options)
        return self._fill(call, matrix, nulls, sigma, None, None, bounds, control)

    def _fill(self, *values: Any) -> "MultipleTest":
        vars(self).update(zip(self.__dataclass_fields__, values, strict=True))
        return self

    def fit(
        self, method: str | None = None, *, test: str | None = None,
        effect: Literal["difference", "ratio"] = "difference", alpha: float = 0.05, alternative: str = "two-sided",
        B: int | None = None, rng: Seed = 0, **unknown: Any,
    ) -> MultipleTestResult:  # fmt: skip
        """Test the hypotheses.

        Parameters
        ----------
        method
            "maxT", the step-down maximum by resampling; "holm"; "bonferroni"; or statsmodels' "sidak", "holm-sidak",
            "simes-hochberg", "hommel", "fdr_bh", "fdr_by", "fdr_tsbh", "fdr_tsbky" and "fdr_gbs". The default is
            "maxT" for t-tests and "holm" otherwise.
        test
            "auto", the t-test with an allowance for skewness and exact limits for proportions; "t", which with a
            `method` other than "maxT" is the plain Student's or Welch's test; "permutation", for the hypothesis that
            the groups have one distribution; "betting"; or the sub-Gaussian "catoni", "mom" and "lepski". The default
            is "catoni" with `sigma`, "betting" with `bounds`, and "auto" otherwise.
        effect
            "difference" or "ratio": how two groups are compared. The null value of a ratio is 1.
        alpha
            The error rate to hold.
        alternative
            "two-sided", or "larger" or "smaller" than the null value.
        B
            The resamples of "maxT". By default 1,999, or more if `alpha` is below 0.01.
        rng
            A seed or a Generator.
        """
        refuse_unknown("fit", unknown, ("method", "test", "effect", "alpha", "alternative", "B", "rng"))
        how, random = Procedure.of(self, method, test, alpha, alternative, B, effect), generator(rng)
        fields = self._correct(how) if self.matrix is None else fit_data(self, self.matrix, how, random)
        options = describe_call("fit", **how.shown())
        return MultipleTestResult(
            model=self, call=f"{self.call}.{options}", seed=describe_seed(rng), method=how.method, test=how.test,
            alpha=how.alpha, alternative=how.alternative, **fields,
        )  # fmt: skip

    def _correct(self, how: Procedure) -> dict[str, Any]:
        assert self.given is not None
        raw = self.given.to_numpy()
        absent = int(np.count_nonzero(np.isnan(raw)))
        return {
            "subject": HypothesisFamily(
                "pvalues", "Multiple tests", "those of the p-values given", "", self.given.index
            ),
            "raw": raw,
            "adjusted": adjust(raw, how.method, how.alpha),
            "guarantee": subjects.guarantee_of(how.method, exact_tests=True),
            "notes": (*subjects.pvalue_notes(absent), *subjects.assumption_notes(how.method)),
            "nobs": len(raw) - absent,
            "n_dropped": absent,
        }

    def digest(self) -> str:
        """Return a hash of the data."""
        if self.matrix is not None:
            return self.matrix.digest()
        return ArraySample(("pvalue",), (), (np.asarray(self.given),)).digest()

    def __repr__(self) -> str:
        return self.call


def _changed(null: Any, options: dict[str, Any]) -> dict[str, Any]:
    return {"null": None if isinstance(null, int | float) and null == 0 else null} | shown_options(options)
