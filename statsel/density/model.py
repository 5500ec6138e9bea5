"""The model that users start from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, cast

import pandas as pd

from statsel import limits
from statsel.arrays import Ints
from statsel.data.columns import label_column
from statsel.data.design import Design
from statsel.data.formula import Formula
from statsel.data.frames import is_streamed, per_row
from statsel.density.common.problem import Problem
from statsel.density.common.settings import Settings
from statsel.density.kinds import kind_of
from statsel.density.reading import Resolver, problem_of_data, problem_of_design, row_weights
from statsel.density.univariate.families.table import resolve
from statsel.options import Seed, generator, refuse_unknown
from statsel.persistence.pickling import LIVE
from statsel.results.calls import describe_call, describe_seed
from statsel.selection.loop import Fit
from statsel.selection.scheme import Scheme

if TYPE_CHECKING:
    from statsel.density.common.result import SelectionResult
    from statsel.density.conditional.result import ConditionalResult
    from statsel.density.conditional.transition import TransitionResult
    from statsel.density.grouped_result import GroupedResult
    from statsel.density.joint.result import JointResult
    from statsel.density.survival.conditional_result import ConditionalSurvivalResult
    from statsel.density.survival.result import SurvivalResult
    from statsel.density.univariate.result import DensityResult

AnyResult: TypeAlias = (
    "DensityResult | JointResult | ConditionalResult | TransitionResult | "
    "SurvivalResult | ConditionalSurvivalResult | GroupedResult"
)

_DEFAULTS = {
    "family": "auto", "support": None, "resolution": None, "period": None,
    "weights": None, "freq_weights": None, "missing": "drop", "discrete": None,
}  # fmt: skip
_WEIGHTS = ("weights", "freq_weights")


@dataclass(frozen=True, eq=False, init=False, repr=False)
class DensitySelection:
    """Data, and the families of density estimators to choose from.

    Parameters
    ----------
    data
        An array, a list, a Series or a frame, of numbers, dates or durations. Several columns give a joint density.
        Dask collections and pyarrow datasets are counted part by part, and never loaded.
    family
        A name, an object from `statsel.families`, or a list of them to compete under one criterion.
    support
        `(low, high)` with None for an open end, or one such pair per column.
    resolution
        The unit that values were rounded to. By default it is found from the data; 0 takes every value as exact
        and every row as independent.
    period
        The length of one turn of a circular variable.
    weights
        Sampling weights, whose scale does not matter.
    freq_weights
        The number of times that each row occurs.
    missing
        "drop" drops and counts rows with a missing value; "raise" refuses them.
    discrete
        Whether the variable takes only separate values. By default it does if it looks like a count, or takes only a
        few uneven values.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.random.default_rng(1).normal(size=1000)
    >>> result = DensitySelection(x, family="kernel").fit(method="vfold", V=10)
    >>> result.nobs, round(float(result.cdf(0.0)), 1)
    (1000, 0.5)
    """

    problem: Problem
    settings: Settings
    formula: Formula | None
    call: str
    per_row: Callable[[str, Any], Any] | None = field(default=None, metadata=LIVE)

    def __init__(
        self,
        data: Any,
        *,
        family: Any = "auto",
        support: Any = None,
        resolution: Any = None,
        period: Any = None,
        weights: Any = None,
        freq_weights: Any = None,
        missing: Literal["drop", "raise"] = "drop",
        discrete: Any = None,
        **unknown: Any,
    ) -> None:
        refuse_unknown("DensitySelection", unknown, _DEFAULTS)
        options = dict(
            zip(_DEFAULTS, (family, support, resolution, period, weights, freq_weights, missing, discrete), strict=True)
        )
        settings = Settings.of(resolve(family), support, resolution, period, missing, discrete)
        if is_streamed(data):
            problem, _, resolver = _streamed(None, data, None, settings, options)
        else:
            problem, resolver = problem_of_data(data, settings, weights, freq_weights)
        self._fill(problem, settings, None, describe_call("DensitySelection", "data", **_changed(options)), resolver)

    @classmethod
    def from_formula(cls, formula: str, data: Any, subset: Any = None, **options: Any) -> "DensitySelection":
        """Return the model that a formula describes.

        Parameters
        ----------
        formula
            `x ~ 1` for a density, `x + y ~ 1` for a joint one, `y ~ x` for a conditional one, `y ~ lag(y)` for a
            transition density, `Surv(time, event) ~ 1` for censored times, which also take covariates. Add
            `| group` for one fit per group.
        data
            A pandas, polars, pyarrow or Dask frame, a pyarrow dataset, or a dict of columns.
        subset
            The rows to use: a condition such as "age >= 18", or one boolean per row.
        **options
            As for `DensitySelection`. Options with one value per row may name a column.

        Examples
        --------
        >>> frame = pd.DataFrame({"mass": [3.1, 4.7, 2.2, 8.9, 5.3, None]})
        >>> DensitySelection.from_formula("~ log(mass)", frame).fit().n_dropped
        1
        """
        refuse_unknown("from_formula", {name: v for name, v in options.items() if name not in _DEFAULTS}, _DEFAULTS)
        options = _DEFAULTS | options
        settings = Settings.of(
            resolve(options["family"]),
            *(options[name] for name in ("support", "resolution", "period", "missing", "discrete")),
        )
        if is_streamed(data):
            problem, parsed, resolver = _streamed(str(formula), data, subset, settings, options)
        else:
            weighting = {name: options[name] for name in _WEIGHTS}
            design = Design.build(formula, data, subset, weighting)
            design = kind_of(design.formula).settled(design)
            shared = kind_of(design.formula).shared(design, settings) if design.formula.groups else settings
            problem = problem_of_design(design, shared, row_weights(design.option, **weighting))
            parsed, resolver = design.formula, design.option
        call = describe_call("DensitySelection.from_formula", repr(formula), "data", subset=subset, **_changed(options))
        model = cls.__new__(cls)
        model._fill(problem, settings, parsed, call, resolver)
        return model

    def of_group(self, problem: Problem) -> "DensitySelection":
        """Return the model of one group, whose problem is given."""
        model = type(self).__new__(type(self))
        model._fill(problem, self.settings, self.formula, self.call, None)
        return model

    def _compare(self, result: "SelectionResult", others: Sequence[Any] | Mapping[Any, Any]) -> pd.DataFrame:
        from statsel.density.compare import compare

        return compare(result, others)

    def _fill(self, *values: Any) -> None:
        vars(self).update(zip(self.__dataclass_fields__, values, strict=True))

    def fit(
        self,
        method: str | None = None,
        *,
        V: int | None = None,
        p: int | None = None,
        B: int | None = None,
        folds: Any = None,
        repeats: int | None = None,
        target: Literal["loss", "penalty"] | None = None,
        C: float | None = None,
        penalty: Callable[[pd.DataFrame], Any] | None = None,
        rng: Seed = 0,
        **unknown: Any,
    ) -> "AnyResult":
        """Score the candidates, and return the best as a distribution and a record of the choice.

        Parameters
        ----------
        method
            "vfold", "loo", "lpo", "holdout", "montecarlo", "penalty", "slope" or "pco". By default each family's
            own penalty, which is the fastest and involves no random folds.
        V
            The number of folds (10).
        repeats
            The number of random partitions into folds to average over (1).
        folds
            A fold label for each row, instead of random folds.
        p
            The number of rows left out (a fifth of them).
        B
            The number of Monte-Carlo splits (20).
        target
            Whether resampling estimates the "loss" (the default) or the ideal "penalty".
        C
            The factor on a penalty (1).
        penalty
            A function from the table of candidates to their penalties, instead of the optimal one.
        rng
            A seed or a NumPy Generator.
        """
        options = {
            "V": V,
            "p": p,
            "B": B,
            "folds": folds,
            "repeats": repeats,
            "target": target,
            "C": C,
            "penalty": penalty,
        }
        scheme = Scheme.of(method, **options, **unknown)
        labels = None
        if folds is not None:
            labels, count = self._fold_labels(folds)
            scheme = replace(scheme, V=count)
        call = f"{self.call}.{describe_call('fit', method=method, **options)}"
        record = {"model": self, "call": call, "seed": describe_seed(rng)}
        seed = rng if type(rng) is int and rng >= 0 else int(generator(rng).integers(2**63))
        return cast("AnyResult", self.problem.solve(Fit(scheme, labels, seed, record)))

    def _fold_labels(self, folds: Any) -> tuple[Ints, int]:
        values = self.per_row("folds", folds) if self.per_row else per_row("folds", folds, self.problem.rows)
        labels = label_column(values, "folds")
        limits.enforce(len(labels.levels), limits.FOLDS, "folds", "Use fewer labels, or method='loo'.")
        return labels.codes, len(labels.levels)

    def __repr__(self) -> str:
        return f"<{self.call}>"


def _streamed(
    formula: str | None, data: Any, subset: Any, settings: Settings, options: dict[str, Any]
) -> tuple[Problem, Formula, Resolver]:
    from statsel.density.streaming import problem_of_stream, refuse_per_row

    row_options = {"subset": subset} | {name: options[name] for name in _WEIGHTS}
    return *problem_of_stream(formula, data, settings, row_options), refuse_per_row


def _changed(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if not (isinstance(value, str) and value == _DEFAULTS[name])}
