"""What summaries and reports say of the estimators and of the data, for means and for tests alike."""

from collections.abc import Callable
from typing import Any

import numpy as np

from statsel.arrays import Bools, Floats
from statsel.data.matrix import Matrix
from statsel.data.scale import Scale
from statsel.subgaussian.fit import Estimates

NAMED = 5  # the names that a note lists
DOUBTFUL_SIGMA = 2.0  # a standard deviation this many times its bound deserves a remark

ESTIMATORS = {
    "mom": "median of means",
    "lepski": "median of means, by Lepski's method",
    "catoni": "Catoni's estimator",
    "lee_valiant": "Lee and Valiant's estimator",
}
_DEVROYE = (
    "Devroye et al., 2016",
    "Devroye, L., Lerasle, M., Lugosi, G. and Oliveira, R. I. (2016). Sub-Gaussian mean estimators. "
    "Annals of Statistics 44.",
)
SOURCES = {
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


def percent(share: float) -> str:
    """Return a level as a percentage, with all of its digits."""
    return f"{100 * share:.12g}%"


def remark(marked: Bools, label: Callable[[int], Any], sentence: str) -> list[str]:
    """Return `sentence` with the first few `marked` names in place of its {}, or nothing if none is marked."""
    positions = np.flatnonzero(marked)
    if not len(positions):
        return []
    names = "; ".join(name_of(label(position)) for position in positions[:NAMED].tolist())
    return [sentence.format(names + (f" and {len(positions) - NAMED:,} more" if len(positions) > NAMED else ""))]


def data_notes(matrix: Matrix, *, plain_means: bool) -> list[str]:
    """Return what was done about missing values, clusters and units."""
    notes = [f"Dropped {counted(matrix.unlabelled, 'row')} with no group or cluster."] if matrix.unlabelled > 0 else []
    if gaps := int((matrix.sizes[:, None] - matrix.counts).sum()):
        each = ", each from its own column only" if len(matrix.names) > 1 else ""
        notes.append(f"Dropped {counted(gaps, 'missing value')}{each}.")
    if matrix.n_clusters is not None:
        how = "every cluster counts once, whatever its size" if plain_means else "errors come from the jackknife"
        notes.append(f"The {matrix.n_clusters:,} clusters are taken as independent, and their rows are not: {how}.")
    if any(scale.kind != "number" for scale in matrix.scales.values()):
        notes.append("Differences and errors of dates and durations are in days.")
    return notes


def sigma_notes(found: Estimates, sigma: Floats | None, label: Callable[[int], Any]) -> list[str]:
    """Return what a finite-sample radius rests on. `sigma` has a bound for each column."""
    if sigma is None:
        return [
            "No sigma was given, so the sample's standard deviation stands in for it and the theorem does not apply."
        ]
    return remark(
        found.sd > DOUBTFUL_SIGMA * np.repeat(sigma, len(found.sd) // len(sigma)),
        label,
        "The guarantee needs sigma to bound the standard deviation, and the sample's is over twice sigma for: {}.",
    )
