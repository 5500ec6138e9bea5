"""What summaries and reports say of a comparison."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statsel.comparison.known import AgainstKnown
from statsel.comparison.lifetimes import Lifetimes
from statsel.comparison.overview import effect_name, plot_overview
from statsel.comparison.plots import MOST_COMPARISONS, SIZE, plot_both, shown_comparisons
from statsel.comparison.sentences import by_interest, findings
from statsel.comparison.values import Values
from statsel.report.document import Facts, Figure, Provenance, Section, Table
from statsel.report.summary import Summary
from statsel.subgaussian.wording import ZOU, name_of, percent

if TYPE_CHECKING:
    from statsel.comparison.result import DistributionTestResult

SHOWN = 30  # rows in print
FEW_COMPARISONS = 6  # with more, the table of quantiles has only the median

_CALIBRATIONS = {
    "permutation": "permutations of the labels",
    "simulation": "samples from the null distribution",
    "risk sets": "redrawings of each event among those then at risk, which allows for unequal censoring",
    "sign flips": "random sign changes of each independent unit's score (Kline and Santos, 2012)",
}
_REFERENCES = {
    "Chan and Walther": "Chan, H. P. and Walther, G. (2013). Detection with the scan and the average likelihood ratio. "
    "Statistica Sinica 23, 409–428.",
    "Cox": "Cox, D. R. (1972). Regression models and life-tables. Journal of the Royal Statistical Society B 34, "
    "187–220.",
    "Fromont": "Fromont, M., Laurent, B., Lerasle, M. and Reynaud-Bouret, P. (2012). Kernels based tests with "
    "non-asymptotic bootstrap approaches for two-sample problems. Conference on Learning Theory.",
    "Goeman": "Goeman, J. J. and Solari, A. (2010). The sequential rejection principle of familywise error control. "
    "Annals of Statistics 38, 3782–3810.",
    "Kline": "Kline, P. and Santos, A. (2012). A score based approach to wild bootstrap inference. Journal of "
    "Econometric Methods 1, 23–41.",
    "Zou": ZOU,
}


def _title(result: "DistributionTestResult") -> str:
    subject = result.subject
    if isinstance(subject, AgainstKnown):
        return f"Distribution of {subject.name} against {subject.null_name}"
    what = f"Survival ({subject.name})" if isinstance(subject, Lifetimes) else f"Distribution of {subject.name}"
    return f"{what} compared by {subject.grouping}"


def _head(result: "DistributionTestResult") -> list[tuple[str, Any]]:
    subject, control = result.subject, result.model.control
    items: list[tuple[str, Any]] = [("No. observations", result.nobs), ("No. dropped", result.n_dropped)]
    items += [("No. groups", len(subject.levels))] if subject.grouping is not None else []
    items += [("No. clusters", subject.n_clusters)] if subject.n_clusters else []
    items += [("Control", name_of(subject.levels[control]))] if control is not None else []
    items += [("Resampling", subject.calibration), ("Resamples", result.B)]
    return [*items, ("Error rate", percent(result.alpha)), ("p-value", result.pvalue)]


def _values(result: "DistributionTestResult", numbers: Any) -> list[Any]:
    """Return values of the variable as a table shows them."""
    scale = result.subject.scale
    return [x if scale.plain or not np.isfinite(x) else scale.describe(x) for x in map(float, numbers)]


def _rows(frame: pd.DataFrame) -> list[list[Any]]:
    return [list(row) for row in frame.reset_index().itertuples(False, None)]


def _clearest_first(result: "DistributionTestResult", table: Table) -> Table:
    """Return a table that is too long to print whole with the clearest comparisons on top."""
    if len(table.rows) <= SHOWN:
        return table
    labels = result.labels
    rank = {labels[position]: place for place, position in enumerate(by_interest(result))}
    return replace(table, rows=sorted(table.rows, key=lambda row: rank[row[0]]))


def _groups(result: "DistributionTestResult") -> Table:
    subject = result.subject
    assert isinstance(subject, Values | Lifetimes)
    columns = {"n": subject.sizes} | ({"events": subject.events} if isinstance(subject, Lifetimes) else {})
    rows = [
        [
            "data" if subject.grouping is None else name_of(level),
            *(int(counts[group]) for counts in columns.values()),
            *_values(result, subject.curves[group].quantiles(np.array([0.25, 0.5, 0.75]), 0.0)[0]),
        ]
        for group, level in enumerate(subject.levels)
    ]
    note = "A quantile is blank if the curve does not reach it." * any(row[-1] != row[-1] for row in rows)
    return Table("Groups", [subject.grouping or "", *columns, "25%", "median", "75%"], rows, note, SHOWN)


def _regions(result: "DistributionTestResult") -> Table:
    table = result.region_numbers
    table = table.assign(**{end: _values(result, table[end]) for end in ("lower", "upper")})
    table = table.set_index(result.labels[table.pop("comparison").to_numpy()])
    what = "the share of values in the interval, ends included"
    if isinstance(result.subject, Lifetimes):
        what = "the risk of the event in the interval, for those who last until it"
    note = (
        f"difference is in {what}; baseline is that of the second side named. The chance of any false region is at "
        f"most {percent(result.alpha)}, and the intervals hold together."
    )
    return Table("Regions shown to differ", ["", *table.columns], _rows(table), note, SHOWN)


def _tables(result: "DistributionTestResult") -> list[Table]:
    return [_groups(result), *(_clearest_first(result, table) for table in _differences(result))]


def _differences(result: "DistributionTestResult") -> list[Table]:
    level, days = (
        percent(1 - result.alpha),
        "" if result.subject.scale.kind == "number" else " Differences are in days.",
    )
    header, tables = ["", "estimate", "ci_lower", "ci_upper"], []
    if len(result.sides) > 1:
        tests = pd.concat([result.pvalues_adj, result.reject], axis=1)
        note = f"The chance of any false rejection is at most {percent(result.alpha)}."
        tables.append(Table("Comparisons", ["", *tests.columns], _rows(tests), note, SHOWN))
    tables += [_regions(result)] if len(result.region_numbers) else []
    if isinstance(subject := result.subject, Lifetimes):
        alone, means = f"Each interval has level {level} on its own.", result.restricted_mean_differences()
        title = f"Differences in mean time free of the event, up to {subject.scale.describe_length(subject.last.min())}"
        note = f"Each is the hazard of the first side named over that of the second. {alone}"
        tables.append(Table("Hazard ratios", header, _rows(result.hazard_ratios()), note, SHOWN))
        return [*tables, Table(title, header, _rows(means.iloc[:, :3]), alone + days, SHOWN)]
    quantiles = (
        result.quantile_differences() if len(result.sides) <= FEW_COMPARISONS else result.quantile_differences(0.5)
    )
    rows = _rows(quantiles)
    for row in rows:
        row[-4] = percent(row[-4])
    header = [""] * (len(result.sides) > 1) + ["quantile", *header[1:]]
    title = "Differences in quantiles" + f", {result.labels[0]}" * (len(result.sides) == 1)
    return [*tables, Table(title, header, rows, f"The intervals hold together at level {level}.{days}", SHOWN)]


def _figure(result: "DistributionTestResult") -> Figure:
    curves = (
        "Kaplan–Meier curves" if isinstance(result.subject, Lifetimes) else f"The distribution of {result.subject.name}"
    )
    marked = ", with the regions shown to differ and their differences in percentage points"
    shown, count = len(shown_comparisons(result)), len(result.sides)
    caption = (
        f"Left: {curves.replace('The', 'the', 1)}{marked * bool(len(result.region_numbers))}. "
        "Right: the differences in quantiles, with "
        f"{percent(1 - result.alpha)} bands that hold together."
    ) + f" Only the clearest {shown} of the {count:,} comparisons are drawn." * (shown < count)
    return Figure(partial(plot_both, result, style={}), caption, f"{curves}, and differences in quantiles.", SIZE)


def _overview(result: "DistributionTestResult") -> list[Figure]:
    if len(result.sides) <= MOST_COMPARISONS:
        return []
    what = f"The {effect_name(result)}"
    caption = f"{what}, of each row against each column. Pairs that are not shown to differ in any way are grey."
    if result.model.control is not None:
        caption = (
            f"{what}, of each group against {result.sides[0][0]}, with {percent(1 - result.alpha)} intervals. Groups "
            "that are shown to differ from it in any way are red."
        )
    return [Figure(partial(plot_overview, result), caption, f"{what} for every comparison.", (6.4, 4.4))]


def _methods(result: "DistributionTestResult") -> str:
    subject = result.subject
    tests = "smooth tests of the ranks and scans over windows of every width"
    if isinstance(subject, Lifetimes):
        tests = "the log-rank test, its versions weighted for crossing hazards, and scans over windows of time"
    return (
        f"The likelihood ratios of {tests} were averaged (Chan and Walther, 2013), and calibrated together (Fromont "
        f"et al., 2012) by up to {result.B:,} {_CALIBRATIONS[subject.calibration]}. Regions were found by "
        "sequential rejection (Goeman and Solari, 2010). Intervals for differences in shares and quantiles combine "
        "those of each side (Zou and Donner, 2008)."
    ) + " Hazard ratios are from the partial likelihood (Cox, 1972)." * isinstance(subject, Lifetimes)


def summary(result: "DistributionTestResult") -> Summary:
    """Return the printed summary."""
    return Summary(_title(result), [Facts("", _head(result)), *_tables(result)], result.notes)


def section(result: "DistributionTestResult") -> Section:
    """Return the section of a report."""
    methods, level = _methods(result), percent(1 - result.alpha)
    words = {
        "ci_lower": f"{level} lower",
        "ci_upper": f"{level} upper",
        "pvalue_adj": "adjusted p",
        "reject": "differs",
    }
    words |= {"lower": "from", "upper": "to"}
    return Section(
        title=_title(result),
        findings=findings(result),
        data=Facts("Data and method", _head(result)),
        notes=result.notes,
        figures=[*_overview(result), _figure(result)],
        tables=[replace(table, header=[words.get(name, name) for name in table.header]) for table in _tables(result)],
        diagnostics=[],
        methods=methods,
        references=[reference for author, reference in _REFERENCES.items() if f"({author}" in methods],
        provenance=Provenance(result.call, result.seed, result.subject.data_hash),
    )
