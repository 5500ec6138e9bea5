"""What summaries and reports say of a multiple test."""

from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Ints
from statsel.multitest.corrections import CORRECTIONS
from statsel.multitest.effects import Effects
from statsel.multitest.findings import RATES, findings
from statsel.multitest.hypotheses import title_of
from statsel.multitest.plots import pictures
from statsel.report.document import Facts, Figure, Provenance, Section, Table, explained
from statsel.report.summary import Summary
from statsel.subgaussian import wording
from statsel.subgaussian.calibration import ContrastMargin, MeanMargin
from statsel.subgaussian.wording import ESTIMATORS, SOURCES, as_text, counted, name_of, percent

if TYPE_CHECKING:
    from statsel.multitest.evidence import Evidence
    from statsel.multitest.result import MultipleTestResult

BETA = 0.2  # the chance of a miss at which separation rates are quoted
SHOWN, LISTED = 25, 10_000  # rows in print, and rows that a page can unfold
LISTED_REJECTIONS = 100_000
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

_MEANINGS = {
    "Method": "The correction for making many tests at once.",
    "Test": "The test of each hypothesis.",
    "Alternative": "The direction in which a difference was sought.",
    "Resampling": "How the tests' joint behaviour under the null was simulated, and how many times.",
    "FWER": "The bound on the chance of any false rejection.",
    "FDR": "The bound on the expected share of false rejections among all rejections.",
    "Guarantee": wording.GUARANTEE,
}


def _test_name(result: "MultipleTestResult") -> str:
    evidence = result.evidence
    if evidence is None:
        return "given"
    if result.test in ESTIMATORS:
        return ESTIMATORS[result.test]
    if evidence.root is not None:
        return "Welch's F" + ", allowing for skewness" * _calibrated(result)
    name = "Student's t" if result.subject.kind in ("means", "basis") else "Welch's t"
    name = "paired t" if evidence.compared is not None else name
    return name + ", allowing for skewness" * _calibrated(result)


def _calibrated(result: "MultipleTestResult") -> bool:
    return result.test == "auto" and result.evidence is not None and not result.evidence.permuted


def _head(result: "MultipleTestResult") -> list[tuple[str, Any]]:
    items: list[tuple[str, Any]] = []
    if result.evidence is not None:
        items = [("No. observations", result.nobs), ("No. dropped", result.n_dropped)]
        items += [("No. clusters", clusters)] if (clusters := result.model.matrix.n_clusters) is not None else []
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
    most = max(LISTED, min(int(np.count_nonzero(result.step)), LISTED_REJECTIONS))
    near = np.arange(len(result.raw)) if len(result.raw) <= LISTED else np.argpartition(result.raw, most - 1)[:most]
    return near[np.lexsort((result.raw[near], result.adjusted[near]))]


def _names(result: "MultipleTestResult", positions: Ints) -> list[str]:
    given = result.subject.labels[positions]
    return list(map(name_of, given if result.evidence is None else Effects(result, result.evidence).labels(positions)))


def _title(result: "MultipleTestResult") -> str:
    subject = result.subject
    return (
        subject.title
        if subject.kind in ("basis", "pvalues")
        else title_of(result.model.matrix, subject.kind, subject.layout)
    )


def _hypotheses_table(result: "MultipleTestResult", *, for_report: bool) -> Table:
    """Return the table. A report lists every rejection, and has the two means in place of the statistics."""
    positions, frame, evidence = _ranking(result), result.summary_frame(), result.evidence
    notes = [f"The estimate is the {result.subject.effect}."] if evidence is not None else []
    if for_report and evidence is not None:
        frame = frame.drop(columns=["t", "F", "pvalue", "clusters"], errors="ignore")
        frame = frame[sorted(frame, key=lambda name: name in ("pvalue_adj", "reject"))]
        if (compared := Effects(result, evidence).compared) is not None and not result.model.matrix.scales:
            frame.insert(1, "baseline", compared[0])
            notes.append("The baseline is the mean that the other is compared with.")
    cells = frame.iloc[positions].itertuples(False, None)
    rows = [[name, *row] for name, row in zip(_names(result, positions), cells, strict=True)]
    if result.subject.kind == "means" and (scales := result.model.matrix.scales):
        for row, column in zip(rows, positions.tolist(), strict=True):
            row[1:] = [as_text(scales.get(column), value) for value in row[1:]]
    notes += [
        f"The intervals hold together at {percent(1 - result.alpha)} ({result.guarantee})."
    ] * result.has_intervals
    if evidence is not None and evidence.clusters is None and result.model.matrix.n_clusters is not None:
        notes.append("n counts clusters.")
    notes += ["The strongest evidence comes first."] if len(result.raw) > SHOWN else []
    shown = max(SHOWN, int(np.count_nonzero(result.step)) * for_report)
    header = wording.in_words(list(frame), result.alpha) if for_report else list(frame)
    return Table("Hypotheses", ["", *header], rows, " ".join(notes), shown, len(result.raw) - len(rows))


def _steps_table(result: "MultipleTestResult") -> list[Table]:
    counts = np.bincount(result.step)[1:]
    left = result.n_tests - np.cumsum(counts) + counts
    rows = [[str(number + 1), int(left[number]), int(count)] for number, count in enumerate(counts)]
    note = "Each step tests the hypotheses that are left, at a bar that is lower because they are fewer."
    return [Table("Steps", ["step", "hypotheses left", "rejected"], rows, note, SHOWN_STEPS)] if len(rows) > 1 else []


def _has_rates(result: "MultipleTestResult") -> bool:
    return result.evidence is not None and result.error_rate == "FWER"


def _rates(result: "MultipleTestResult") -> list[Facts | Table]:
    """Return the effects that would have been found. Columns may differ in units, so each has its own."""
    if not _has_rates(result):
        return []
    each, title = result.separation_rates(BETA), f"Smallest effect found with {percent(1 - BETA)} power"
    kind = "upper bound" if result.guarantee == "finite-sample" else "estimate"
    if len(result.model.matrix.names) > 1 and result.subject.kind != "basis":
        positions = _ranking(result)
        rows = [list(row) for row in zip(_names(result, positions), each.iloc[positions], strict=True)]
        note = f"Each {kind} is a distance from the null value, in its column's units."
        return [Table(title, ["", "effect"], rows, note, SHOWN_STEPS, len(each) - len(rows))]
    every = result.separation_rate(BETA)
    figures = [
        ["Any one effect", float(each.max()), f"a distance from the null value that is found ({kind})"],
        ["All effects at once", every, "every effect this large is found, however many there are"],
    ]
    if result.subject.minimax is not None and (bound := result.minimax_rate(BETA)) > 0:
        figures.append(["Minimax lower bound", bound, "no test at this level finds all smaller effects"])
        figures.append(["Ratio to the bound", every / bound, "the second figure over the third"])
    return [Table(title, ["", "value", "meaning"], figures)]


def _test_methods(result: "MultipleTestResult", evidence: "Evidence") -> tuple[str, list[str]]:
    side = "two-sided" if result.alternative == "two-sided" else f"one-sided ({result.alternative})"
    text = f"We tested that {result.subject.hypotheses}, by {side} tests on {_test_name(result)}"
    if result.test in SOURCES:
        return f"{text} ({SOURCES[result.test][0]}).", [SOURCES[result.test][1]]
    if not _calibrated(result):
        pooled = evidence.permuted and result.maxima is None
        return text + ", with p-values from the permutations of all the columns together" * pooled + ".", []
    text += f": each mean's interval is {wording.CALIBRATION[0]}."
    margin, references = evidence.margin, [wording.CALIBRATION[1]]
    if isinstance(margin, ContrastMargin):
        text += " Two means are compared by recovering their variances from those limits (Zou and Donner, 2008)."
        margin, references = margin.first, [*references, wording.ZOU]
    proportions = isinstance(margin, MeanMargin) and bool(margin.trials.any())
    design, sources = wording.design_methods(result.model.matrix, proportions=proportions)
    return text + design + " Intervals for ratios invert the same tests." * (
        evidence.ratios is not None
    ), references + sources


def _methods(result: "MultipleTestResult") -> tuple[str, list[str]]:
    if result.maxima is not None:
        sources = [_WESTFALL if result.maxima.scheme.startswith("permutation") else _ROMANO]
        how = f"the step-down maximum over {result.maxima.values.shape[1]:,} resamples, by {result.maxima.scheme}"
    else:
        sources = ([_HOLM] if result.method == "holm" else []) + ([_BENJAMINI] if result.method == "fdr_bh" else [])
        how = CORRECTIONS[result.method][0]
    how += f" ({'; '.join(cited for cited, _ in sources)})" if sources else ""
    references: list[str] = []
    text = f"We adjusted {counted(result.n_tests, 'p-value')}."
    if result.evidence is not None:
        text, references = _test_methods(result, result.evidence)
    text += f" The {RATES[result.error_rate]} was held at {percent(result.alpha)} by {how}."
    if result.evidence is not None:
        text += " This holds at any sample size." if result.guarantee == "finite-sample" else " This is asymptotic."
    if _has_rates(result):
        sources.append(_SEPARATION)
        text += f" Power is given as a separation rate ({_SEPARATION[0]})."
    return text, references + [reference for _, reference in sources]


def _figures(result: "MultipleTestResult") -> list[Figure]:
    alt = f"{np.count_nonzero(result.step):,} of {result.n_tests:,} hypotheses are marked as rejected."
    return [Figure(picture.draw, picture.caption, alt, picture.size) for picture in pictures(result)]


def summary(result: "MultipleTestResult") -> Summary:
    """Return the printed summary."""
    blocks: list[Facts | Table] = [
        Facts("", _head(result)),
        _hypotheses_table(result, for_report=False),
        *_steps_table(result),
        *_rates(result),
    ]
    opening = [f"Hypotheses: {result.subject.hypotheses}."] if result.evidence is not None else []
    return Summary(_title(result), blocks, [*opening, *result.notes])


def section(result: "MultipleTestResult") -> Section:
    """Return the section of a report."""
    paragraph, references = _methods(result)
    counts, method = wording.counts_and_method(_head(result))
    return Section(
        title=_title(result),
        findings=findings(result),
        data=Facts("What was tested", counts),
        notes=result.notes,
        figures=_figures(result),
        tables=[_hypotheses_table(result, for_report=True)],
        diagnostics=[explained("Procedure", method, _MEANINGS), *_rates(result), *_steps_table(result)],
        methods=paragraph,
        references=references,
        provenance=Provenance(result.call, result.seed, result.data_hash),
    )
