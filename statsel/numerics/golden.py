"""The golden ratio sequence, which stands in for random numbers where a result must not depend on a seed."""

import numpy as np

from statsel.arrays import Array, Floats

GOLDEN = (5**0.5 - 1) / 2


def golden_sequence(positions: Array) -> Floats:
    """Return its terms at whole `positions`. Any run of them fills [0, 1) evenly, in step with no period."""
    return np.asarray(positions * GOLDEN % 1)
