"""The model that compares distributions."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np

from statsel import limits
from statsel.comparison.aggregation import run_family
from statsel.comparison.known import AgainstKnown, null_name
from statsel.comparison.reading import WEIGHTS, Rows, rows_of_data, rows_of_design, rows_of_stream
from statsel.comparison.result import DistributionTestResult
from statsel.comparison.subject import Pair, Subject
from statsel.comparison.values import Values, count_rows
from statsel.data.design import Design
from statsel.data.frames import is_streamed
from statsel.errors import StatselError, TooLittleData, suggestion
from statsel.options import Seed, choice, generator, integer, number, probability, refuse_unknown
from statsel.results.calls import describe_call, describe_seed

COMPARISONS = 2_000  # in one family; each is resampled on its own
RESAMPLES = 999
ALL_RESAMPLES = 4_000_000  # B times the comparisons
_DEFAULTS = dict.fromkeys(("control", "null", "weights", "freq_weights", "cluster", "resolution")) | {"missing": "drop"}


@dataclass(frozen=True, eq=False, init=False, repr=False)
class DistributionTest:
    """Do distributions differ, where, and by how much? Compare groups with `from_formula`, or data with a `null`.

    Parameters
    ----------
    data
        One variable: an array, a list, a Series, or a Dask collection, which is counted part by part.
    null
        A distribution with `cdf` and `ppf`, such as `scipy.stats.norm(0, 1)`. It must not be fitted to these data.
    weights
        Sampling weights, whose scale does not matter.
    freq_weights
        The number of times that each row occurs.
    cluster
        A label for each row. Clusters are taken as independent, and the rows within each are not.
    resolution
        The unit that the values were rounded to. By default it is found from the data; 0 takes them as exact.
    missing
        "drop" drops and counts rows with a missing value; "raise" refuses them.

    Examples
    --------
    >>> from scipy import stats
    >>> x = np.random.default_rng(1).standard_t(3, size=500)
    >>> DistributionTest(x, null=stats.norm()).fit().pvalue
    0.001
    """

    subject: Subject
    pairs: list[Pair]
    control: int | None
    call: str

    def __init__(
        self,
        data: Any,
        *,
        null: Any = None,
        weights: Any = None,
        freq_weights: Any = None,
        cluster: Any = None,
        resolution: float | None = None,
        missing: Literal["drop", "raise"] = "drop",
        **unknown: Any,
    ) -> None:
        refuse_unknown("DistributionTest", unknown, list(_DEFAULTS)[1:])
        given = (None, null, weights, freq_weights, cluster, resolution, missing)
        options = dict(zip(_DEFAULTS, given, strict=True))
        _check(options, grouped=False)
        rows = rows_of_stream(None, data, None, options) if is_streamed(data) else rows_of_data(data, options)
        self._fill(_subject(rows, options), None, describe_call("DistributionTest", "data", **_changed(options)))

    @classmethod
    def from_formula(cls, formula: str, data: Any, subset: Any = None, **options: Any) -> "DistributionTest":
        """Return the comparison that a formula describes.

        Parameters
        ----------
        formula
            `y ~ group`, `y ~ g + h` for every combination, `Surv(time, event) ~ group` for censored times,
            `Surv(entry, exit, event) ~ group` with delayed entry, or `y ~ 1` with a `null`.
        data
            A pandas, polars, pyarrow or Dask frame, a pyarrow dataset, or a dict of columns.
        subset
            The rows to use: a condition such as "age >= 18", or one boolean per row.
        **options
            `control` names the group that each other one is compared with; by default every two are compared.
            The rest are as for `DistributionTest`. Options with one value per row may name a column.

        Examples
        --------
        >>> frame = {"y": [*range(20), *range(15, 35)], "arm": ["a"] * 20 + ["b"] * 20}
        >>> DistributionTest.from_formula("y ~ arm", frame).fit().reject.to_dict()
        {'b - a': True}
        """
        refuse_unknown("from_formula", {name: v for name, v in options.items() if name not in _DEFAULTS}, _DEFAULTS)
        options = _DEFAULTS | options
        if is_streamed(data):
            subject = _subject(rows_of_stream(str(formula), data, subset, options), options)
        else:
            design = Design.build(formula, data, subset, {name: options[name] for name in (*WEIGHTS, "cluster")})
            if any(term.function == "Surv" for term in design.formula.left):
                from statsel.comparison.lifetimes import Lifetimes

                _check(options, grouped=bool(design.formula.right or design.formula.groups), censored=True)
                subject = Lifetimes.of(design, options)
            else:
                subject = _subject(rows_of_design(design, options), options)
        model = cls.__new__(cls)
        call = describe_call("DistributionTest.from_formula", repr(formula), "data", subset=subset, **_changed(options))
        model._fill(subject, options["control"], call)
        return model

    def _fill(self, subject: Subject, control: Any, call: str) -> None:
        count, position = len(subject.levels), None
        _enforce_comparisons(count, subject.grouping, control)
        if isinstance(subject, AgainstKnown):
            pairs = [(0, 0)]
        elif count < 2:
            raise TooLittleData(
                f"{subject.grouping!r} has only one group with usable rows, {subject.levels[0]!r}. Supply another."
            )
        elif control is None:
            pairs = list(combinations(range(count), 2))
        else:
            position = _position(control, subject)
            pairs = [(position, group) for group in range(count) if group != position]
        vars(self).update(subject=subject, pairs=pairs, control=position, call=call)

    def fit(
        self, *, alpha: float = 0.05, B: int | None = None, rng: Seed = 0, **unknown: Any
    ) -> DistributionTestResult:
        """Test the hypothesis as a whole, each comparison, and where they differ.

        Parameters
        ----------
        alpha
            The chance of any false claim, among the comparisons and among the regions.
        B
            The number of resamples: by default 999, or 10 / `alpha` if that is more. No p-value is below 1 / (B + 1).
        rng
            A seed or a NumPy Generator.
        """
        refuse_unknown("fit", unknown, ("alpha", "B", "rng"))
        alpha = probability("alpha", alpha)
        draws = max(RESAMPLES, int(np.ceil(10 / alpha)) - 1) if B is None else integer("B", B, 1)
        if (draws + 1) * alpha < 1:
            raise StatselError(f"B={B} resamples give no p-value as small as alpha={alpha:g}. Pass a larger B.")
        remedy = "Pass a smaller B or a larger alpha."
        limits.enforce(draws, limits.RESAMPLES, "resamples", remedy)
        limits.enforce(draws * len(self.pairs), ALL_RESAMPLES, "resamples over all the comparisons", remedy)
        pvalue, adjusted, found = run_family(self.subject, self.pairs, alpha, draws, generator(rng))
        return DistributionTestResult(
            model=self,
            nobs=int(self.subject.sizes.sum()),
            n_dropped=self.subject.n_dropped,
            notes=self.subject.notes,
            call=f"{self.call}.{describe_call('fit', alpha=None if alpha == 0.05 else alpha, B=B)}",
            seed=describe_seed(rng),
            alpha=alpha,
            B=draws,
            pvalue=pvalue,
            adjusted=adjusted,
            found=found,
        )

    def __repr__(self) -> str:
        return f"<{self.call}>"


def _check(options: Mapping[str, Any], *, grouped: bool, censored: bool = False) -> None:
    """Refuse options that do not go with the formula."""
    choice("missing", options["missing"], ("drop", "raise"))
    if censored and (not grouped or options["null"] is not None or options["resolution"] is not None):
        raise StatselError(
            "Censored times are compared between groups, with no null or resolution. Write 'Surv(time, event) ~ group'."
        )
    if grouped and options["null"] is not None:
        raise StatselError("null goes with one sample, not with groups. Write 'y ~ 1', and pick a group with subset=.")
    if not grouped and (options["null"] is None or options["control"] is not None):
        raise StatselError(
            "One sample is compared with a known distribution, and has no control. Pass null=, such as "
            "scipy.stats.norm(0, 1), or compare groups with DistributionTest.from_formula('y ~ group', data)."
        )


def _subject(rows: Rows, options: Mapping[str, Any]) -> Subject:
    _check(options, grouped=rows.grouping is not None)
    _enforce_comparisons(len(rows.levels), rows.grouping, options["control"])
    unit = options["resolution"]
    if unit is not None:
        unit = number("resolution", rows.sample.scales[0].length(unit, "resolution"), 0, closed=True)
    if rows.grouping is None:
        return AgainstKnown.of(rows, options["null"], options["missing"], unit)
    return Values(**count_rows(rows, options["missing"])[1] | ({} if unit is None else {"unit": unit}))


def _enforce_comparisons(groups: int, grouping: str | None, control: Any) -> None:
    remedy = f"{grouping!r} has {groups:,} values. Merge them, as with pandas.qcut"
    remedy += ", or name a control=." if control is None else "."
    limits.enforce(groups * (groups - 1) // 2 if control is None else groups - 1, COMPARISONS, "comparisons", remedy)


def _position(control: Any, subject: Subject) -> int:
    """Return the place of the control among the groups, which may be named by its text."""
    equal = [(level == control) is True for level in subject.levels]
    for matches in (equal, [str(level) == str(control) for level in subject.levels]):
        if any(matches):
            return matches.index(True)
    listed = ", ".join(f"{level!r:.40}" for level in subject.levels[:10]) + ", ..." * (len(subject.levels) > 10)
    raise StatselError(
        f"control={control!r:.60} is no group of {subject.grouping!r} with usable rows."
        f"{suggestion(control, subject.levels)} Choose from {listed}."
    )


def _changed(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options as a call shows them."""
    shown = dict(options, missing=None if options["missing"] == "drop" else options["missing"])
    return shown | {"null": None if options["null"] is None else _Written(null_name(options["null"]))}


class _Written(str):
    """Text that a call shows without quotes."""

    __repr__ = str.__str__
