"""Whether an estimate agrees with its own data, in the manner of Davies and Kovac (2004)."""

import numpy as np

from statsel.arrays import Floats

DEVIATIONS = 3.3  # standard errors of the empirical cdf
STRAYS = 4.0  # observations, which matter where the cdf is near 0 or 1
SLACK = 0.014  # of the mass, which no reader would miss


def allowance(below: Floats, rows: float, lump: float = 0.0) -> Floats:
    """Return how far a cdf may lie from the empirical one, `below`, of so many rows.

    Copies are not discounted: whatever ties mean, the estimate must look like the rows. Only a typical `lump` of tied
    rows may be spread out.
    """
    spread = np.sqrt(np.maximum(below * (1 - below), 0))
    return np.asarray(spread * (DEVIATIONS / np.sqrt(rows) + lump) + STRAYS / rows + SLACK)
