"""The recording unit of values that have ties."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats
from statsel.data.rows import LARGEST

TOLERANCE = 0.1  # in units: whole seconds printed to 0.001 minute are off by up to 0.06
ON_LATTICE = 0.9  # the share of values that must lie within the tolerance
FEW_GAPS = 8  # fewer gaps could pass the tolerance by chance, so they must fit closely
SLIP = 0.01  # of a long gap; values closer than this, such as 9.56 and 9.5599, may be one value printed two ways


@dataclass(frozen=True)
class Lattice:
    """The values `origin + k * unit`."""

    origin: float
    unit: float

    def index(self, values: Floats) -> Floats:
        """Return the k nearest to each value. Halves go up, whatever their rounding error."""
        return np.floor((values - self.origin) / self.unit + (0.5 + 1e-6))

    def at(self, index: Floats) -> Floats:
        """Return the value for each k."""
        return self.origin + index * self.unit

    def between(self, edges: Floats) -> Floats:
        """Return the nearest points that lie halfway between two values."""
        return self.at(np.floor((edges - self.origin) / self.unit + 1e-6) + 0.5)


def find_lattice(values: Floats, counts: Floats) -> Lattice | None:
    """Return the coarsest lattice that nearly all the sorted distinct `values` lie close to."""
    gaps = np.sort(np.diff(values))
    noise = max(16 * np.spacing(abs(values[len(values) // 2])), 1e-14 * gaps[len(gaps) // 2], 1 / LARGEST)
    gaps = gaps[gaps > noise]  # 0.1 + 0.2 and 0.3 are one value
    slips = int(gaps.searchsorted(SLIP * gaps[3 * len(gaps) // 4])) if len(gaps) > 2 * FEW_GAPS else 0
    without_slips = _lattice_of(gaps[slips:], values, counts) if slips > 0.1 * len(gaps) else None
    return without_slips or _lattice_of(gaps, values, counts)


def _lattice_of(gaps: Floats, values: Floats, counts: Floats) -> Lattice | None:
    gaps = gaps[: max(FEW_GAPS, 3 * len(gaps) // 4)]
    if not len(gaps):
        return None
    tolerance = TOLERANCE if len(gaps) >= FEW_GAPS else 1e-3
    guesses = [*gaps[[len(gaps) // 2, len(gaps) // 5, len(gaps) // 20]], gaps[0], _common_divisor(gaps)]
    for guess in dict.fromkeys(guesses):
        if (unit := _fit_unit(gaps, guess, tolerance)) and (lattice := _anchor(values, counts, unit)):
            return lattice
    return None


def _common_divisor(gaps: Floats) -> float:
    """Run Euclid's algorithm on sorted gaps, for a lattice so sparsely filled that no two values are neighbours."""
    unit, shortest = float(gaps[0]), gaps[: len(gaps) // 2 + 1]
    while unit > 1e-3 * gaps[0]:
        rests = np.abs(shortest - np.rint(shortest / unit) * unit)
        if not (rests := rests[rests > 1e-3 * unit]).size:
            return unit
        unit = float(rests.min())
    return float(gaps[0])


def _fit_unit(gaps: Floats, unit: float, tolerance: float) -> float | None:
    """Sharpen a guess on ever longer gaps, and return it if the gaps are its multiples."""
    for longest in (3.5, 30, 1e3, np.inf):
        steps = np.rint(gaps / unit)
        near = (np.abs(gaps / unit - steps) < 2 * TOLERANCE) & (steps > 0) & (steps < longest)
        if near.any():
            unit = float(gaps[near].sum() / steps[near].sum())
    fits = (np.abs(gaps / unit - np.rint(gaps / unit)) < tolerance) & (gaps > unit / 2)
    return unit if fits.mean() >= ON_LATTICE and gaps[-1] < 1e9 * unit else None


def _anchor(values: Floats, counts: Floats, unit: float) -> Lattice | None:
    """Fit the lattice to the central values, and return it if it does not drift away from them."""
    trim = len(values) // 10
    origin = float(values[trim + counts[trim : len(values) - trim].argmax()])
    offsets = values[trim : len(values) - trim] - origin
    for reach in (30, np.inf):
        steps = np.rint(offsets / unit)
        near = (np.abs(offsets / unit - steps) < 2 * TOLERANCE) & (np.abs(steps) < reach)
        if (leverage := steps[near] @ steps[near]) > 0:
            unit = float(offsets[near] @ steps[near] / leverage)
    if abs((short := float(f"{unit:.6g}")) / unit - 1) < 1e-9:
        unit = short
    misfit = np.abs(offsets / unit - np.rint(offsets / unit))
    return Lattice(origin, unit) if np.mean(misfit < 1.5 * TOLERANCE) >= ON_LATTICE else None
