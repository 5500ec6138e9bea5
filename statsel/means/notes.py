"""What a fit of means has to say about the data."""

from functools import partial

import numpy as np

from statsel.arrays import Floats
from statsel.data.matrix import Matrix
from statsel.subgaussian.fit import BOUNDED, Estimates, MeanEstimator
from statsel.subgaussian.wording import data_notes, name_of, remark, sigma_notes

HEAVY_TILT = 0.7  # beyond it, one or two values hold most of the variance
FEW = 10  # values, below which a sample says little about its own tail


def series_name(matrix: Matrix, position: int) -> str:
    """Return the name of a column, of a group, or of a column within a group."""
    column, group = divmod(position, len(matrix.levels))
    parts = [matrix.names[column]] if matrix.grouping is None or len(matrix.names) > 1 else []
    return ", ".join(parts + ([name_of(matrix.levels[group])] if matrix.grouping is not None else []))


def notes_on(matrix: Matrix, found: Estimates, estimator: MeanEstimator, sigma: Floats | None) -> list[str]:
    """Return the notes of a fit."""
    name, unit = partial(series_name, matrix), "clusters" if matrix.n_clusters else "values"
    notes = data_notes(matrix, plain_means=sigma is not None)
    aside = np.isnan(found.estimate)
    constant = (found.low == found.high) & (found.n > 1) & ~aside & ~found.binary & (sigma is None)
    notes += remark(aside, name, f"Too few {unit} for this method and level, so not estimated: {{}}.")
    notes += remark(
        ~aside & (found.n == 1) & ~found.binary, name, f"With one of its {unit} only, there is no interval for: {{}}."
    )
    notes += remark(constant & (found.spread == 0), name, "Constant, so its interval has no width: {}.")
    notes += remark(constant & (found.spread > 0), name, "Constant, so given the spread within the other groups: {}.")
    if sigma is None:
        notes += remark(
            found.n_outliers > 0,
            name,
            f"Wild {unit}, far beyond all the others, were pulled in to the others' range for: {{}}. Check them. "
            "If they are real and may recur, the interval is too narrow, and the ordinary mean is the better guide.",
        )
        notes += remark(
            (np.abs(found.skewness) > HEAVY_TILT) & ~found.binary & ~aside,
            name,
            f"One or two {unit} hold most of the variance, so the interval is long on their side for: {{}}.",
        )
        notes += remark(
            (found.n > 1) & (found.n < FEW) & ~found.binary & ~aside,
            name,
            f"Fewer than {FEW} {unit} can miss a long tail altogether, and the interval then covers too rarely: {{}}.",
        )
    if estimator.method in BOUNDED:
        return notes + sigma_notes(found, sigma, name)
    return notes + (["Zeros and ones are a proportion, and have Wilson's interval."] if found.binary.any() else [])
