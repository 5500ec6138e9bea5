"""Normal equations that may be singular but for a small ridge."""

import numpy as np

from statsel.arrays import Floats

DAMPING = 1e-14  # some tens of times the rounding error of an entry


def damped_solve(systems: Floats, sides: Floats, start: Floats | None = None) -> Floats:
    """Solve positive systems (..., p, p) for `sides` (..., p), with a pull toward `start`, or toward zero.

    A fixed ridge is lost in the rounding of large entries. The pull grows with them, so the system stays regular,
    and it biases nothing once an iteration has settled at `start`. The systems are overwritten.
    """
    diagonal = np.einsum("...ii->...i", systems)
    pull = DAMPING * diagonal
    diagonal += pull
    return np.linalg.solve(systems, (sides if start is None else sides + pull * start)[..., None])[..., 0]
