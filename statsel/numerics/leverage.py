"""How much of its own residual a heavily weighted unit hides (Bell and McCaffrey, 2002)."""

import numpy as np

from statsel.arrays import Floats

LEAST_ROOM = 1e-24  # the room vanishes when one unit has all the weight


def residual_room(share: Floats, concentration: Floats | float) -> Floats:
    """Return 1 - 2h + S: the variance of a unit's residual from the weighted mean, over that of its value.

    h is the unit's `share` of the weight, and the `concentration` S is the sum of all the squared shares.
    """
    return np.asarray(np.maximum(1 - 2 * share + concentration, np.maximum(np.square(1 - share), LEAST_ROOM)))
