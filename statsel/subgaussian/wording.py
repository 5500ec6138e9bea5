"""What summaries and reports say of the estimators and of the data, for means and for tests alike."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from statsel.arrays import Bools, Floats
from statsel.data.codes import repeated_far_values
from statsel.data.findings import Weighting, Weightless
from statsel.data.matrix import Matrix
from statsel.data.scale import Scale
from statsel.report.numbers import format_value
from statsel.subgaussian.fit import Estimates
from statsel.subgaussian.summaries import Summaries

NEGLIGIBLE = 0.02  # an estimate within this many standard errors of the ordinary mean may be called the mean
NAMED = 5  # the names that a note lists
HEAVY_TILT = 0.7  # the skewness of a mean beyond which one or two values hold most of the variance
FEW = 10  # independent values, below which a sample says little about its own tail
DOUBTFUL_SIGMA = 2.0  # a standard deviation this many times its bound deserves a remark

ESTIMATORS = {
    "mom": "median of means",
    "lepski": "median of means, by Lepski's method",
    "catoni": "Catoni's estimator",
    "lee_valiant": "Lee and Valiant's estimator",
    "betting": "the ordinary mean, with limits by betting",
}
_DEVROYE = (
    "Devroye et al., 2016",
    "Devroye, L., Lerasle, M., Lugosi, G. and Oliveira, R. I. (2016). Sub-Gaussian mean estimators. "
    "Annals of Statistics 44.",
)
CALIBRATION = (
    "lengthened on the side of the longer tail by a correction of Cornish and Fisher's kind (Johnson, 1978)",
    "Johnson, N. J. (1978). Modified t tests and confidence intervals for asymmetrical populations. "
    "Journal of the American Statistical Association 73.",
)
ZOU = (
    "Zou, G. Y. and Donner, A. (2008). Construction of confidence limits about effect measures: a general approach. "
    "Statistics in Medicine 27, 1693–1702."
)
_CLOPPER = (
    "Clopper, C. J. and Pearson, E. S. (1934). The use of confidence or fiducial limits illustrated in the case of the "
    "binomial. Biometrika 26."
)
_BELL = (
    "Bell, R. M. and McCaffrey, D. F. (2002). Bias reduction in standard errors for linear regression with multi-stage "
    "samples. Survey Methodology 28."
)
SOURCES = {
    "betting": (
        "Waudby-Smith and Ramdas, 2024",
        "Waudby-Smith, I. and Ramdas, A. (2024). Estimating means of bounded random variables by betting. "
        "Journal of the Royal Statistical Society B 86.",
    ),
    "mom": _DEVROYE,
    "lepski": _DEVROYE,
    "catoni": (
        "Catoni, 2012",
        "Catoni, O. (2012). Challenging the empirical mean and empirical variance: a deviation study. "
        "Annales de l'Institut Henri Poincaré, Probabilités et Statistiques 48.",
    ),
    "lee_valiant": (
        "Lee and Valiant, 2022",
        "Lee, J. C. H. and Valiant, P. (2022). Optimal sub-Gaussian mean estimation in R. "
        "IEEE Symposium on Foundations of Computer Science.",
    ),
}

GUARANTEE = "Whether the level holds at any sample size (finite-sample) or as the sample grows (asymptotic)."


def name_of(label: Any) -> str:
    """Return a row's label as text."""
    return ", ".join(map(name_of, label)) if isinstance(label, tuple) else str(label)


def as_text(scale: Scale | None, value: Any, width: float = 0.0) -> Any:
    """Return a date or a duration with no more digits than its error warrants, and any other value as it is."""
    if scale is None or isinstance(value, int | float | np.number):
        return value
    number = float(scale.to_number(value))
    return "" if np.isnan(number) else scale.describe(number, width if width > 0 else None)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return a count with its noun."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def in_words(header: list[str], alpha: float) -> list[str]:
    """Return the names of a summary frame's columns as a report heads them."""
    words = {"ci_lower": f"{percent(1 - alpha)} lower", "ci_upper": f"{percent(1 - alpha)} upper", "n": "rows"}
    words |= {"pvalue": "p-value", "pvalue_adj": "adjusted p", "reject": "rejected", "mean_without": "mean without it"}
    return [words.get(name, name) for name in header]


def counts_and_method(head: list[tuple[str, Any]]) -> tuple[list[tuple[str, Any]], list[tuple[str, Any]]]:
    """Split the head of a summary into the counts that open it, and the settings for a report's appendix."""
    at = [name for name, _ in head].index("Method")
    return head[:at], head[at:]


def percent(share: float) -> str:
    """Return a level as a percentage, with all of its digits."""
    return f"{100 * share:.12g}%"


def rounded(value: float, error: float) -> str:
    """Return a number to the digits that its standard `error` warrants. One that is not zero keeps a digit.

    >>> rounded(1234.567, 25), rounded(0.23456, 0.004), rounded(0.0123, 5)
    ('1,235', '0.235', '0.01')
    """
    if not (0 < error < math.inf and math.isfinite(value)):
        return format_value(value)
    decimals = -math.floor(math.log10(error / 2.5))
    if 1e-6 * error < abs(value) < 10.0**-decimals:
        decimals = -math.floor(math.log10(abs(value)))
    if decimals < 7 and abs(value) < 1e15:
        return f"{round(value, decimals + (decimals < 0)) + 0.0:,.{max(decimals, 0)}f}"
    return format_value(value, max(decimals + 1 + math.floor(math.log10(abs(value) or error)), 2))


def mean_in_words(scale: Scale, share: bool, error: float, value: float) -> str:
    """Return a mean with a standard `error` as a number, a date, a duration or, for a `share`, a percentage."""
    if not scale.plain:
        return scale.describe(value, 4 * error if 0 < error < math.inf else None) if math.isfinite(value) else ""
    return f"{rounded(100 * value, 100 * error)}%" if share else rounded(value, error)


def unit_of(scale: Scale) -> str:
    """Return the unit of the differences of a column, if it is known."""
    return "" if scale.kind == "number" else "days"


def group_name(matrix: Matrix, group: Any) -> str:
    """Return a group as a sentence names it. A number or a truth value needs the name of its column."""
    level = matrix.levels[group]
    name = name_of(int(level) if isinstance(level, float) and level.is_integer() else level)
    return (
        name if isinstance(level, str) else f"({name})" if isinstance(level, tuple) else f"{matrix.grouping} = {name}"
    )


def quantity(matrix: Matrix, column: int, *, share: bool, robust: bool, guarantee: str) -> str:
    """Return the name of what is estimated. Only the ordinary mean is called the mean."""
    name = matrix.names[column]
    if robust:
        by_cluster = matrix.n_clusters is not None and guarantee == "finite-sample"
        return f"{'mean over clusters' if by_cluster else 'robust mean'} of {name}"
    return f"{'weighted ' * matrix.weighted}{'rate' if share else 'mean'} of {name}"


def remark(marked: Bools, label: Callable[[int], Any], sentence: str) -> list[str]:
    """Return `sentence` with the first few `marked` names in place of its {}, or nothing if none is marked."""
    positions = np.flatnonzero(marked)
    if not len(positions):
        return []
    names = "; ".join(name_of(label(position)) for position in positions[:NAMED].tolist())
    return [sentence.format(names + (f" and {len(positions) - NAMED:,} more" if len(positions) > NAMED else ""))]


def series_name(matrix: Matrix, position: int) -> str:
    """Return the name of a column, of a group, or of a column within a group."""
    column, group = divmod(position, len(matrix.levels))
    parts = [matrix.names[column]] if matrix.grouping is None or len(matrix.names) > 1 else []
    return ", ".join(parts + ([name_of(matrix.levels[group])] if matrix.grouping is not None else []))


def data_notes(matrix: Matrix, found: Summaries, *, plain_means: bool) -> list[str]:
    """Return what was done about missing values, weights, clusters and units, and any values that may be codes."""
    used = {"group": matrix.grouping, "cluster": matrix.n_clusters, "weight": matrix.weighted}
    lacking = " or ".join(name for name, value in used.items() if value) or "weight"
    notes = [f"Dropped {counted(matrix.unlabelled, 'row')} with no {lacking}."] if matrix.unlabelled > 0 else []
    notes += [str(Weightless(matrix.weightless))] if matrix.weightless else []
    if gaps := int((matrix.sizes[:, None] - matrix.counts).sum()):
        each = ", each from its own column only" if len(matrix.names) > 1 else ""
        notes.append(f"Dropped {counted(gaps, 'missing value')}{each}.")
    if matrix.n_clusters is not None:
        how = "every cluster counts once, whatever its size" if plain_means else "errors allow for that"
        notes.append(f"The {matrix.n_clusters:,} clusters are taken as independent, and their rows are not: {how}.")
    if matrix.weighted:
        fullest = int(matrix.counts.sum(axis=0).argmax())
        effective = np.where(found.n > 0, found.size, 0).reshape(len(matrix.names), -1)[fullest].sum()
        rows = matrix.counts[:, fullest].sum()
        lost = f"{Weighting(rows, effective)} " if round(effective) < rows else ""
        notes.append(f"{lost}The rows are weighted, and errors are those of a survey.")
    if matrix.reduced is not None:
        notes += matrix.reduced.far
    elif matrix.values is not None:
        notes += map(str, repeated_far_values(matrix.names, matrix.values, matrix.scales))
    if any(scale.kind != "number" for scale in matrix.scales.values()):
        notes.append("Differences and errors of dates and durations are in days.")
    return notes


def calibration_notes(matrix: Matrix, found: Summaries) -> list[str]:
    """Return where the default intervals and tests changed the data, or have little to go on."""
    name, unit = partial(series_name, matrix), "clusters" if matrix.n_clusters else "values"
    lone = (found.n > 1) & ~found.has_error
    usable, few = found.has_error & ~(found.proportion & found.independent), found.df + 1 < FEW - 1e-6
    return [
        *remark(lone, name, f"One of its {unit} has nearly all the weight, so the error is unknown for: {{}}."),
        *remark(
            found.n_outliers > 0,
            name,
            "Wild values, far beyond all the others, were pulled in to the others' range for: {}. Check them. "
            "If they are real and may recur, the interval is too narrow, and the ordinary mean is the better guide.",
        ),
        *remark(
            usable & (np.abs(found.skewness) > HEAVY_TILT),
            name,
            f"One or two {unit} hold most of the variance, so the interval is long on their side for: {{}}.",
        ),
        *remark(
            usable & few & (found.n < FEW),
            name,
            f"Fewer than {FEW} {unit} can miss a long tail altogether, and the interval then covers too rarely: {{}}.",
        ),
        *remark(
            usable & (found.df + 1 < np.minimum(found.n / 2, FEW)),
            name,
            f"A few {unit} hold most of the weight, so the error is poorly known and the interval wide for: {{}}.",
        ),
    ]


def sigma_notes(matrix: Matrix, found: Estimates, sigma: Floats | None) -> list[str]:
    """Return what a finite-sample radius rests on. `sigma` has a bound for each column."""
    if sigma is None:
        return [
            "No sigma was given, so the sample's standard deviation stands in for it and the theorem does not apply."
        ]
    return remark(
        (found.sd if matrix.n_clusters is None else found.spread)
        > DOUBTFUL_SIGMA * np.repeat(sigma, len(found.sd) // len(sigma)),
        partial(series_name, matrix),
        "The guarantee needs sigma to bound the standard deviation, and the sample's is over twice sigma for: {}.",
    )


def design_methods(matrix: Matrix, *, proportions: bool) -> tuple[str, list[str]]:
    """Return the sentences on proportions, weights and clusters for the default calibration, and their references."""
    text, references = "", []
    if proportions:
        text += " Proportions have exact binomial limits (Clopper and Pearson, 1934)"
        text += "." if matrix.independent else " at their effective sample size, where those are wider."
        references.append(_CLOPPER)
    if not matrix.independent:
        design = ["sampling weights"] * matrix.weighted + [f"{matrix.n_clusters or 0:,} clusters"] * bool(
            matrix.n_clusters
        )
        text += f" Standard errors and degrees of freedom allow for {' and '.join(design)} (Bell and McCaffrey, 2002)."
        references.append(_BELL)
    return text, references
