"""What is drawn of each group's distribution: its density and point masses, or the shares of its few values."""

from typing import Any, NamedTuple

import numpy as np

from statsel.arrays import Floats
from statsel.comparison.known import STORED_LEVELS, AgainstKnown
from statsel.comparison.values import Values
from statsel.density.model import DensitySelection
from statsel.errors import StatselError

POINTS = 600
FEW_VALUES = 30  # in view; up to here each gets its own share
STAND_INS = 20_000  # evenly spaced quantiles, from which the density of many rows is drawn
NOTHING = np.empty(0)


class Outline(NamedTuple):
    """A `density` at `x`, and the `shares` of single `values`. Either may be empty."""

    x: Floats
    density: Floats
    values: Floats
    shares: Floats


def view(subject: Values, groups: list[int], bounds: Floats) -> tuple[float, float]:
    """Return the stretch worth showing. It reaches the nearer of each region's `bounds`, unless that is far out."""
    levels = np.array([0.001, 0.05, 0.95, 0.999])
    marks = [subject.curves[group].quantiles(levels, 0.0)[0] for group in groups]
    if isinstance(subject, AgainstKnown):
        marks.append(subject.quantiles_of_null(levels))
    (first, lower), (upper, last) = np.min(marks, axis=0)[:2], np.max(marks, axis=0)[2:]
    margin = (upper - lower) / 2 or last - first or 1.0
    low, high = max(first, lower - margin), min(last, upper + margin)
    near = bounds[(bounds[:, 1] > low - 4 * margin) & (bounds[:, 0] < high + 4 * margin)]
    low, high = min(low, near[:, 1].min(initial=low)), max(high, near[:, 0].max(initial=high))
    pad = 0.04 * (high - low) or margin
    return float(low - pad), float(high + pad)


def outlines(subject: Values, groups: list[int], low: float, high: float) -> list[Outline]:
    """Return the outline of each group, after that of the null if there is one."""
    counts, x = subject.counts, np.linspace(low, high, POINTS)
    inside = (counts.upper >= low) & (counts.lower <= high)
    few = inside.sum() <= FEW_VALUES and counts.rows[:, inside].sum() >= 3 * inside.sum()
    found = []
    if isinstance(subject, AgainstKnown):
        found.append(_of_null(subject, x))
        few = not len(found[0].x)
    for group in groups:
        shares = counts.weights[group, inside] / counts.weights[group].sum()
        masses = Outline(NOTHING, NOTHING, counts.lower[inside][shares > 0], shares[shares > 0])
        try:
            found.append(masses if few else _smoothed(subject, group, x))
        except StatselError:  # these values have no density, so they are drawn as they are
            found.append(masses)
    return found


def _smoothed(subject: Values, group: int, x: Floats) -> Outline:
    """Fit the default density to a group's values, or to their quantiles where they were counted in cells."""
    own, curve = subject.counts.of_groups([group]).occupied(), subject.curves[group]
    if (own.lower == own.upper).all():
        weights = None if own.exchangeable else own.weights[0] / own.rows[0]
        model = DensitySelection(own.lower, freq_weights=own.rows[0], weights=weights)
    else:
        count = int(np.clip(own.sizes[0], 2, STAND_INS))
        model = DensitySelection(curve.inverse((np.arange(count) + 0.5) / count))
    fit: Any = model.fit()
    return Outline(x, fit.pdf(x), fit.distribution.atoms, fit.distribution.shares)


def _of_null(subject: AgainstKnown, x: Floats) -> Outline:
    """Return the null as its stored quantiles show it, since a saved result has nothing else."""
    quantiles, cells = subject.null_quantiles, subject.cells
    if np.mean(np.diff(quantiles) == 0) > 0.5:
        single = (cells.lower == cells.upper) & (cells.lower >= x[0]) & (cells.lower <= x[-1])
        return Outline(NOTHING, NOTHING, cells.upper[single], subject.probabilities[single])
    steps = np.diff(quantiles)
    middles, heights = (quantiles[:-1] + steps / 2)[steps > 0], np.diff(STORED_LEVELS)[steps > 0] / steps[steps > 0]
    return Outline(x, np.interp(x, middles, heights, 0, 0), NOTHING, NOTHING)
