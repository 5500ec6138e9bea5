"""What a fit of means has to say about the data."""

from functools import partial

import numpy as np

from statsel.arrays import Floats
from statsel.data.matrix import Matrix
from statsel.subgaussian.fit import BOUNDED, Estimates, MeanEstimator
from statsel.subgaussian.wording import calibration_notes, data_notes, remark, series_name, sigma_notes


def notes_on(
    matrix: Matrix, found: Estimates, estimator: MeanEstimator, sigma: Floats | None, known: bool
) -> list[str]:
    """Return the notes of a fit. `known` says that the model has `sigma` or bounds."""
    assert found.summaries is not None
    name, unit = partial(series_name, matrix), "clusters" if matrix.n_clusters else "values"
    notes = data_notes(matrix, found.summaries, plain_means=known)
    aside = np.isnan(found.estimate)
    constant = (found.low == found.high) & (found.n > 1) & ~aside & ~found.binary & (not known)
    notes += remark(aside, name, f"Too few {unit} for this method and level, so not estimated: {{}}.")
    notes += remark(
        ~aside & (found.n == 1) & ~(found.binary & matrix.independent) & (not known),
        name,
        f"With one of its {unit} only, there is no interval for: {{}}.",
    )
    notes += remark(constant & (found.spread == 0), name, "Constant, so its interval has no width: {}.")
    notes += remark(constant & (found.spread > 0), name, "Constant, so given the spread within the other groups: {}.")
    notes += [] if known else calibration_notes(matrix, found.summaries)
    if estimator.method in BOUNDED and (sigma is not None or not known):
        return notes + sigma_notes(matrix, found, sigma)
    exact = "A column of two values is a proportion, and has Clopper and Pearson's interval."
    return notes + [exact] * bool(found.binary.any() and not known)
