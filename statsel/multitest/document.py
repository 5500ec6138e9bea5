"""What summaries and reports say of a multiple test."""

from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Ints
from statsel.multitest.corrections import CORRECTIONS
from statsel.multitest.plots import MOST_NAMED
from statsel.report.document import Facts, Figure, Provenance, Section, Table
from statsel.report.numbers import format_value
from statsel.report.summary import Summary
from statsel.subgaussian.wording import ESTIMATORS, NAMED, SOURCES, as_text, counted, name_of, percent

if TYPE_CHECKING:
    import pandas as pd

    from statsel.multitest.result import MultipleTestResult

BETA = 0.2  # the chance of a miss at which separation rates are quoted
SHOWN, LISTED = 25, 10_000  # rows in print, and rows that a page can unfold
SHOWN_STEPS = 10

_HOLM = (
    "Holm, 1979",
    "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of Statistics 6.",
)
_ROMANO = (
    "Romano and Wolf, 2005",
    "Romano, J. P. and Wolf, M. (2005). Exact and approximate stepdown methods for multiple hypothesis testing. "
    "Journal of the American Statistical Association 100.",
)
_WESTFALL = (
    "Westfall and Young, 1993",
    "Westfall, P. H. and Young, S. S. (1993). Resampling-Based Multiple Testing. Wiley.",
)
_LANGSRUD = ("Langsrud, 2005", "Langsrud, Ø. (2005). Rotation tests. Statistics and Computing 15.")
_BENJAMINI = (
    "Benjamini and Hochberg, 1995",
    "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false discovery rate: a practical and powerful approach "
    "to multiple testing. Journal of the Royal Statistical Society B 57.",
)
_SEPARATION = (
    "Fromont et al., 2016",
    "Fromont, M., Lerasle, M. and Reynaud-Bouret, P. (2016). Family-wise separation rates for multiple testing. "
    "Annals of Statistics 44.",
)
_RATES = {"FWER": "family-wise error rate", "FDR": "false discovery rate"}


def _test_name(result: "MultipleTestResult") -> str:
    evidence = result.evidence
    if evidence is None:
        return "given"
    if result.test not in ("t", "auto", "permutation"):
        return ESTIMATORS[str(result.test)]
    if result.subject.kind == "pairs":
        return "Welch's t, stretched for skewness"
    if evidence.root is not None:
        return "Welch's F"
    return "Welch's t" if evidence.groups is not None and evidence.groups.max() == 2 else "Student's t"


def _head(result: "MultipleTestResult") -> list[tuple[str, Any]]:
    items: list[tuple[str, Any]] = []
    if result.evidence is not None:
        items = [("No. observations", result.nobs), ("No. dropped", result.n_dropped)]
    items += [("No. tested", result.n_tests), ("No. rejected", int(np.count_nonzero(result.step)))]
    items += [("Method", result.method)]
    if result.evidence is not None:
        items += [("Test", _test_name(result)), ("Alternative", result.alternative)]
    if result.maxima is not None:
        items += [("Resampling", f"{result.maxima.scheme}, B = {result.maxima.values.shape[1]:,}")]
    return [*items, (result.error_rate, percent(result.alpha)), ("Guarantee", result.guarantee)]


def _ranking(result: "MultipleTestResult") -> Ints:
    """Return the positions of the first hypotheses to list: the strongest, if they are many."""
    if len(result.raw) <= SHOWN:
        return np.arange(len(result.raw))
    near = np.arange(len(result.raw)) if len(result.raw) <= LISTED else np.argpartition(result.raw, LISTED)[:LISTED]
    return near[np.lexsort((result.raw[near], result.adjusted[near]))]


def _hypotheses_table(result: "MultipleTestResult") -> Table:
    positions = _ranking(result)
    frame = result.summary_frame().iloc[positions]
    rows = [[name_of(label), *row] for label, *row in frame.itertuples(name=None)]
    if result.subject.kind == "means" and (scales := result.model.matrix.scales):
        for row, column in zip(rows, positions.tolist(), strict=True):
            row[1:] = [as_text(scales.get(column), value) for value in row[1:]]
    notes = [f"The estimate is the {result.subject.effect}."] if result.evidence is not None else []
    notes += [
        f"The intervals hold together at {percent(1 - result.alpha)} ({result.guarantee})."
    ] * result.has_intervals
    notes += (
        ["n counts clusters."] if result.evidence is not None and result.model.matrix.n_clusters is not None else []
    )
    notes += ["The strongest evidence comes first."] if len(result.raw) > SHOWN else []
    return Table("Hypotheses", ["", *frame], rows, " ".join(notes), SHOWN, len(result.raw) - len(rows))


def _steps_table(result: "MultipleTestResult") -> list[Table]:
    counts = np.bincount(result.step)[1:]
    left = result.n_tests - np.cumsum(counts) + counts
    rows = [[str(number + 1), int(left[number]), int(count)] for number, count in enumerate(counts)]
    return [Table("Steps", ["step", "hypotheses left", "rejected"], rows, shown=SHOWN_STEPS)] if len(rows) > 1 else []


def _has_rates(result: "MultipleTestResult") -> bool:
    return result.evidence is not None and result.error_rate == "FWER"


def _varied(rates: "pd.Series") -> bool:
    return bool(rates.max() > 1.1 * rates.median())


def _rates(result: "MultipleTestResult") -> list[Facts]:
    if not _has_rates(result):
        return []
    each, every = result.separation_rates(BETA), result.separation_rate(BETA)
    items: list[tuple[str, Any]] = [("Any one effect", float(each.max())), ("All effects at once", every)]
    items += [("Median hypothesis", float(each.median()))] * _varied(each)
    items += [("Kind", "upper bound" if result.guarantee == "finite-sample" else "estimate")]
    if result.subject.minimax is not None and (bound := result.minimax_rate(BETA)) > 0:
        items += [("Minimax lower bound", bound), ("Ratio to the bound", every / bound)]
    return [Facts(f"Smallest effect found with {percent(1 - BETA)} power", items)]


def _findings(result: "MultipleTestResult") -> list[str]:
    rejected = [position for position in _ranking(result).tolist() if result.step[position]]
    count = int(np.count_nonzero(result.step))
    sentence = (
        f"{f'{count:,}' if count else 'None'} of {counted(result.n_tests, 'hypothesis', 'hypotheses')} "
        f"{'were' if count > 1 else 'was'} rejected at a {_RATES[result.error_rate]} of {percent(result.alpha)}"
    )
    names = "; ".join(name_of(result.subject.labels[position]) for position in rejected[:NAMED])
    findings = [sentence + ("." if not count else f"{', among them' if count > NAMED else ':'} {names}.")]
    if _has_rates(result) and count < result.n_tests:
        rates = result.separation_rates(BETA)
        opening, rate = ("For the median hypothesis, an", rates.median()) if _varied(rates) else ("An", rates.max())
        findings.append(
            f"{opening} effect of {format_value(float(rate), 3)} would have "
            f"been found with {'at least' if result.guarantee == 'finite-sample' else 'about'} {percent(1 - BETA)} "
            "probability. Smaller effects may have been missed."
        )
    return findings


def _methods(result: "MultipleTestResult") -> tuple[str, list[str]]:
    if result.maxima is not None:
        sources = [_WESTFALL if result.maxima.scheme == "permutation" else _ROMANO]
        sources += [_LANGSRUD] if result.maxima.scheme == "rotation" else []
        how = f"the step-down maximum over {result.maxima.values.shape[1]:,} resamples by {result.maxima.scheme}"
    else:
        sources = ([_HOLM] if result.method == "holm" else []) + ([_BENJAMINI] if result.method == "fdr_bh" else [])
        how = CORRECTIONS[result.method][0]
    how += f" ({'; '.join(cited for cited, _ in sources)})" if sources else ""
    text = f"We adjusted {counted(result.n_tests, 'p-value')}."
    if result.evidence is not None:
        sources += [SOURCES[result.test]] if result.test in SOURCES else []
        cited = f" ({sources[-1][0]})" if result.test in SOURCES else ""
        side = "two-sided" if result.alternative == "two-sided" else f"one-sided ({result.alternative})"
        text = f"We tested that {result.subject.hypotheses}, by {side} tests on {_test_name(result)}{cited}."
    text += f" The {_RATES[result.error_rate]} was held at {percent(result.alpha)} by {how}."
    if result.evidence is not None:
        text += " This holds at any sample size." if result.guarantee == "finite-sample" else " This is asymptotic."
    if _has_rates(result):
        sources.append(_SEPARATION)
        text += f" Power is given as a separation rate ({_SEPARATION[0]})."
    return text, [reference for _, reference in sources]


def _figure(result: "MultipleTestResult") -> Figure:
    caption = "The p-values in ascending order."
    height = 3.4
    if result.has_intervals:
        caption = "Each estimate against the threshold of the first step. Later steps may reject some within it."
        height = max(1.8, 1.2 + 0.17 * result.n_tests) if result.n_tests <= MOST_NAMED else height
    alt = f"{np.count_nonzero(result.step):,} of {result.n_tests:,} hypotheses are marked as rejected."
    return Figure(lambda canvas: result.plot(canvas.add_subplot()), caption, alt, (6.4, height))


def summary(result: "MultipleTestResult") -> Summary:
    """Return the printed summary."""
    blocks: list[Facts | Table] = [
        Facts("", _head(result)),
        _hypotheses_table(result),
        *_steps_table(result),
        *_rates(result),
    ]
    opening = [f"Hypotheses: {result.subject.hypotheses}."] if result.evidence is not None else []
    return Summary(result.subject.title, blocks, [*opening, *result.notes])


def section(result: "MultipleTestResult") -> Section:
    """Return the section of a report."""
    paragraph, references = _methods(result)
    return Section(
        title=result.subject.title,
        findings=_findings(result),
        data=Facts("Data and procedure", _head(result)),
        notes=result.notes,
        figures=[_figure(result)],
        tables=[_hypotheses_table(result)],
        diagnostics=[*_rates(result), *_steps_table(result)],
        methods=paragraph,
        references=references,
        provenance=Provenance(result.call, result.seed, result.data_hash),
    )
