"""Penalties that calibrate themselves: the slope heuristic (Birgé and Massart, 2007) and the comparison to
overfitting (Lacour, Massart and Rivoirard, 2017).
"""

from collections.abc import Sequence

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.selection.paths import LinearPath


def winners_by_factor(risk: Floats, shape: Floats) -> tuple[Floats, Ints]:
    """Follow the minimiser of risk + C·shape as C grows from 0. Return where each winner starts, and the winners."""
    winner = int(np.lexsort((shape, risk))[0])
    factors, winners = [0.0], [winner]
    while (simpler := (shape < shape[winner]).nonzero()[0]).size:
        crossings = (risk[simpler] - risk[winner]) / (shape[winner] - shape[simpler])
        winner = int(simpler[np.lexsort((shape[simpler], crossings))[0]])
        factors.append(float(crossings.min()))
        winners.append(winner)
    return np.array(factors), np.array(winners)


def jump(risk: Floats, shape: Floats, complexity: Floats) -> float | None:
    """Return the factor on `shape` at which the winner's complexity drops most, if it ever drops."""
    factors, winners = winners_by_factor(risk, shape)
    return float(factors[1 + np.diff(complexity[winners]).argmin()]) if len(winners) > 1 else None


def slope_penalty(risk: Floats, k_diagonal: Floats, a_diagonal: Floats) -> tuple[Floats, str]:
    """Return the optimal penalty with its constant calibrated from the jump, and a note on how that went."""
    optimal, minimal = 2 * k_diagonal, 2 * k_diagonal - a_diagonal
    fallback = "so the slope heuristic does not apply and the optimal penalty was used with C = 1."
    if (minimal <= 0).any():
        return optimal, f"The minimal penalty is not positive, {fallback}"
    found = jump(risk, optimal, a_diagonal)
    if found is None:
        return optimal, f"The selected complexity shows no jump, {fallback}"
    expected = float((minimal / optimal)[a_diagonal.argmax()])
    note = f"The complexity jumps at {found:.3g} times the optimal penalty, where theory expects {expected:.3g}."
    if not 1 / 3 < found / expected < 3:
        note += " So large a gap means that the candidates do not reach overfitting, and the calibration is unreliable."
    return found * optimal**2 / minimal, note


def search_slope_penalty(risk: Floats, variance: Floats) -> tuple[Floats, str]:
    """Return twice the minimal penalty of a search, and a note on it.

    A search gives up its overfitting in several steps rather than in one jump, so the minimal constant is taken as
    the one by which the variance has fallen halfway, on a logarithmic scale, to that of the simplest winner.
    """
    factors, winners = winners_by_factor(risk, variance)
    if len(winners) == 1:
        return 2 * variance, "The selected complexity shows no jump, so the slope heuristic used the constant 2."
    minimal = float(factors[(variance[winners] <= np.sqrt(variance[winners[0]] * variance[winners[-1]])).argmax()])
    return 2 * minimal * variance, f"The complexity jumps at the constant {minimal:.3g}, so twice that was used."


def overfitting_criteria(paths: Sequence[LinearPath], factor: float) -> list[Floats]:
    """Return each path's distance to the most complex candidate of all, plus its penalty."""
    overfit = max(paths, key=lambda path: path.diagonal[1].max())
    index = int(overfit.diagonal[1].argmax())
    products = [path.against(overfit, index) for path in paths]
    return [
        path.sums[1] - 2 * product + overfit.sums[1][index] + 2 * factor * diagonal
        for path, (product, diagonal) in zip(paths, products, strict=True)
    ]
