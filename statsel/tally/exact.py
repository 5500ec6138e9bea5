"""Cells for data whose distinct values are all known: heaps and point masses first, then rounding, then duplicates."""

from dataclasses import replace

import numpy as np

from statsel.arrays import Bools, Floats
from statsel.errors import TooLittleData
from statsel.tally.cells import Cells
from statsel.tally.counted import NO_ATOMS, Counted, heaping_note, noise_notes, rounding_note
from statsel.tally.line import Axis
from statsel.tally.rounding import Lattice, find_lattice, local_units
from statsel.tally.ties import among_heaps, dispersion, heap_period, stand_out, surrounding
from statsel.tally.values import Values

FEWEST_ROUNDED, FEWEST_DUPLICATED = 4, 10  # distinct values that can show a density when there are many ties


def from_values(found: Values, axis: Axis, *, regroup: bool) -> Counted:
    """Return the cells for all the distinct values. With `regroup`, values may move onto their lattice."""
    if axis.resolution == 0 or (axis.resolution is None and found.counts.max() == 1):
        return Counted(Cells.at(found.values), found.sums, [])
    if axis.resolution:
        lattice: Lattice | None = Lattice(float(found.values[found.counts.argmax()]), axis.resolution)
    else:
        lattice = find_lattice(found.values, found.counts)
    if lattice and regroup:
        found = found.merged(lattice.index(found.values))
    _refuse_few(found, axis, FEWEST_ROUNDED)
    rows = float(found.counts.sum())
    spikes = stand_out(found.counts, surrounding(found.counts), rows)
    if regroup and not axis.resolution and (period := _heaping(found, lattice)):
        lone = among_heaps(found.values, found.counts, spikes, period, lattice.unit if lattice else 0, rows)
        found, atoms = _without(found, lone)
        return replace(_heaped(found, axis, period, lattice.unit if lattice else 0), atoms=atoms)
    found, atoms = _without(found, spikes)
    if len(found.values) < 2:
        raise TooLittleData(
            f"Apart from its point masses, {axis.name!r} has too few values for a density. Tabulate it."
        )
    if found.counts.max() == 1 and not axis.resolution:
        return Counted(Cells.at(found.values), found.sums, [], atoms)
    counted = _tied(found, lattice, axis, regroup)
    return replace(counted, atoms=atoms + counted.atoms if counted.atoms.values.size else atoms)


def _without(found: Values, atoms: Bools) -> tuple[Values, Values]:
    return (found.take(~atoms), found.take(atoms)) if atoms.any() else (found, NO_ATOMS)


def _refuse_few(found: Values, axis: Axis, least: int) -> None:
    distinct = len(found.values)
    if distinct < 2 or (distinct < least and found.counts.sum() > 3 * distinct and not axis.resolution):
        raise TooLittleData(
            f"{axis.name!r} takes only {distinct} distinct value{'s' * (distinct > 1)} at its resolution, too few to "
            "show a density. Tabulate them instead, or pass the resolution= that they were rounded to."
        )


def _heaping(found: Values, lattice: Lattice | None) -> float | None:
    if len(found.values) < 12 or found.counts.max() < 4:
        return None
    padded = np.concatenate([found.counts[1:2], found.counts, found.counts[-2:-1]])
    usual = np.maximum((padded[:-2] + padded[2:]) / 2, 0.8 * np.maximum(padded[:-2], padded[2:]))
    return heap_period(
        found.values, found.counts, usual, found.counts.sum(), found.spread, lattice.unit if lattice else 0
    )


def _heaped(found: Values, axis: Axis, period: float | None, unit: float) -> Counted:
    """Round everything to the heaps' period, and again while heaps remain, as at tens among fives."""
    low, high = found.values[0] - unit / 2, found.values[-1] + unit / 2
    while period:
        lattice = Lattice(0.0, period)
        merged = found.merged(lattice.index(found.values))
        coarse = Values(lattice.at(lattice.index(merged.values)), merged.sums)
        period = _heaping(coarse, lattice)
    left, right = coarse.values - lattice.unit / 2, coarse.values + lattice.unit / 2
    if found.values[0] != coarse.values[0] or found.values[0] == 0:  # an end cell reaches no further than its values
        left[0] = max(left[0], min(low, right[0] - lattice.unit / 4))
    if found.values[-1] != coarse.values[-1]:
        right[-1] = min(right[-1], max(high, left[-1] + lattice.unit / 4))
    noise = dispersion(coarse.counts)
    notes = [heaping_note(axis, lattice.unit), *noise_notes(noise, coarse.counts)]
    return Counted(
        Cells(left, right, coarse.values.clip(left, right)), coarse.sums, notes, NO_ATOMS, lattice, lattice.unit, noise
    )


def _tied(found: Values, lattice: Lattice | None, axis: Axis, regroup: bool) -> Counted:
    """Spread tied values over their recording unit, or count rows as copies where no unit explains them."""
    values, counts = found.values, found.counts
    adjacent = np.diff(values) < 1.5 * lattice.unit if lattice else np.zeros(len(values) - 1, bool)
    dense = bool(axis.resolution) or counts[1:] @ adjacent > 0.97 * counts[1:].sum()
    units = None if dense else local_units(values, counts, lattice.unit if lattice else 0)
    if units is not None:
        grain = float(units[counts.cumsum().searchsorted(counts.sum() / 2)])
        note = f"Values are rounded to a unit that varies, typically {axis.scale.describe_length(grain)}."
    else:
        tied, beside = counts @ (counts - 1) / 2, (counts[1:] * counts[:-1]) @ adjacent
        explained = dense or adjacent.mean() >= 0.3 or tied <= beside + 3 * np.sqrt(beside) + 2
        if lattice is None or not explained:
            return _duplicated(found, axis)
        grain, units, note = lattice.unit, np.full(len(values), lattice.unit), rounding_note(axis, lattice.unit)
    centres = lattice.at(lattice.index(values)) if lattice and regroup else values
    left, right, gaps = centres - units / 2, centres + units / 2, np.diff(centres)
    touching = gaps < 1.3 * np.maximum(units[1:], units[:-1])
    left[1:][touching] = right[:-1][touching] = (centres[:-1] + gaps / 2)[touching]
    noise = _copies(counts)
    return Counted(
        Cells(left, right, values), found.sums, [note, *noise_notes(noise, counts)], NO_ATOMS, lattice, grain, noise
    )


def _duplicated(found: Values, axis: Axis) -> Counted:
    """Copies fall on any value alike, so a far higher count is a point mass, even right beside another."""
    _refuse_few(found, axis, FEWEST_DUPLICATED)
    found, atoms = _without(found, stand_out(found.counts, np.quantile(found.counts, [0.9]), found.counts.sum()))
    rows = int(found.counts.sum())
    note = (
        f"Duplicated rows: {rows - len(found.values):,} of {rows:,} repeat another's value, which rounding does not "
        "explain. Copies add weight, but count as one observation."
    )
    return Counted(Cells.at(found.values), found.sums, [note] * (rows > len(found.values)), atoms, noise=found.counts)


def _copies(counts: Floats) -> Floats | float:
    """Return how often rounded rows were repeated: a factor common to all counts, and any excess noise."""
    common = int(np.gcd.reduce(counts.astype(np.int64))) if len(counts) >= 12 and np.ptp(counts) else 1
    return common * dispersion(counts / common)
