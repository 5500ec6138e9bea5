"""Cells for data whose distinct values are all known: heaps and point masses first, then rounding, then duplicates."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from statsel.arrays import Bools, Floats
from statsel.binning.cells import Cells
from statsel.binning.counted import NO_ATOMS, Counted, heaping_note, noise_notes, rounding_note
from statsel.data.values import DistinctValues
from statsel.errors import TooLittleData
from statsel.recording.axis import Axis
from statsel.recording.lattice import Lattice, find_lattice, local_units
from statsel.recording.ties import among_heaps, dispersion, heap_period, on_multiples, stand_out, surrounding

FEWEST_ROUNDED, FEWEST_DUPLICATED = 4, 10  # distinct values that can show a density when there are many ties
# Ties are favourite values if, as copies, they would leave few observations, and only such a share of their number.
FEW_AS_COPIES = 50
UNEVEN, VERY_UNEVEN = 0.7, 0.35  # a bootstrap sample leaves 0.8; off any lattice, copies are likelier
PER_FAVOURITE = 1.5  # observations; with more, single values start to show as peaks
PEAK_SHARE = 0.15  # of the rows, within a tenth of the heaps' period; a smooth density has under 0.1


def from_values(found: DistinctValues, axis: Axis, *, regroup: bool) -> Counted:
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
    if regroup and not axis.resolution and (period := _heaping(found, lattice)) and not _blunts(period, found, spikes):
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
    return _tied(found, atoms, lattice, axis, regroup)


def _without(found: DistinctValues, atoms: Bools) -> tuple[DistinctValues, DistinctValues]:
    return found.take(~atoms), found.take(atoms)


def _refuse_few(found: DistinctValues, axis: Axis, least: int) -> None:
    distinct = len(found.values)
    if distinct < 2 or (distinct < least and found.counts.sum() > 3 * distinct and not axis.resolution):
        raise TooLittleData(
            f"{axis.name!r} takes only {distinct} distinct value{'s' if distinct > 1 else ''} at its resolution, "
            "too few to show a density. Tabulate them instead, or pass the resolution= that they were rounded to."
        )


def _heaping(found: DistinctValues, lattice: Lattice | None) -> float | None:
    if len(found.values) < 12 or found.counts.max() < 4:
        return None
    padded = np.concatenate([found.counts[1:2], found.counts, found.counts[-2:-1]])
    usual = np.maximum((padded[:-2] + padded[2:]) / 2, 0.8 * np.maximum(padded[:-2], padded[2:]))
    return heap_period(
        found.values, found.counts, usual, found.counts.sum(), found.spread, lattice.unit if lattice else 0
    )


def _blunts(period: float, found: DistinctValues, spikes: Bools) -> bool:
    """Whether rounding to `period` would flatten a narrow peak of many values, such as wages just over a minimum."""
    running = np.r_[0, (found.counts * ~(spikes | on_multiples(found.values, period, 0))).cumsum()]
    within = running[found.values.searchsorted(found.values + period / 10)] - running[:-1]
    return bool(within.max() > PEAK_SHARE * found.counts.sum())


def _heaped(found: DistinctValues, axis: Axis, period: float | None, unit: float) -> Counted:
    """Round everything to the heaps' period, and again while heaps remain, as at tens among fives."""
    low, high = found.values[0] - unit / 2, found.values[-1] + unit / 2
    while period:
        lattice = Lattice(0.0, period)
        merged = found.merged(lattice.index(found.values))
        coarse = DistinctValues(lattice.at(lattice.index(merged.values)), merged.sums)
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


def _tied(found: DistinctValues, atoms: DistinctValues, lattice: Lattice | None, axis: Axis, regroup: bool) -> Counted:
    """Spread tied values over their recording unit, or count rows as copies where no unit explains them."""
    values, counts = found.values, found.counts
    adjacent = np.diff(values) < 1.5 * lattice.unit if lattice else np.zeros(len(values) - 1, bool)
    dense = bool(axis.resolution) or counts[1:] @ adjacent > 0.97 * counts[1:].sum()
    units = None if dense else local_units(values, counts, lattice.unit if lattice else 0)
    if units is not None:
        resolution = _middle(units, counts)
        note = f"Values are rounded to a unit that varies, typically {axis.scale.describe_length(resolution)}."
    else:
        tied, beside = counts @ (counts - 1) / 2, (counts[1:] * counts[:-1]) @ adjacent
        explained = dense or adjacent.mean() >= 0.3 or tied <= beside + 3 * np.sqrt(beside) + 2
        if lattice is None or not explained:
            return _unexplained(found, atoms, lattice, axis)
        resolution, units, note = lattice.unit, np.full(len(values), lattice.unit), rounding_note(axis, lattice.unit)
    centres = lattice.at(lattice.index(values)) if lattice and regroup else values
    noise = _copies(counts)
    notes = [note, *noise_notes(noise, counts)]
    return Counted(_spread(values, centres, units), found.sums, notes, atoms, lattice, resolution, noise)


def _middle(units: Floats, counts: Floats) -> float:
    """Return the unit of the median row."""
    return float(units[counts.cumsum().searchsorted(counts.sum() / 2)])


def _spread(values: Floats, centres: Floats, units: Floats) -> Cells:
    """Return cells of these widths, which meet halfway where they would overlap or nearly touch."""
    left, right, gaps = centres - units / 2, centres + units / 2, np.diff(centres)
    touching = gaps < 1.3 * np.maximum(units[1:], units[:-1])
    left[1:][touching] = right[:-1][touching] = (centres[:-1] + gaps / 2)[touching]
    return Cells(left, right, values)


def _unexplained(found: DistinctValues, atoms: DistinctValues, lattice: Lattice | None, axis: Axis) -> Counted:
    """Copies fall on any value alike, so a far higher count is a point mass, even right beside another."""
    _refuse_few(found, axis, FEWEST_DUPLICATED)
    found, more = _without(found, stand_out(found.counts, np.quantile(found.counts, [0.9]), found.counts.sum()))
    atoms += more
    rows, distinct = int(found.counts.sum()), len(found.values)
    as_copies = rows**2 / (found.counts @ found.counts)
    if as_copies < min(FEW_AS_COPIES, (UNEVEN if lattice else VERY_UNEVEN) * distinct):
        return replace(_favourites(found, axis), atoms=atoms)
    note = (
        f"Duplicated rows: {rows - distinct:,} of {rows:,} repeat another's value, which rounding does not "
        "explain. Copies add weight, but count as one observation."
    )
    return Counted(Cells.at(found.values), found.sums, ([note] if rows > distinct else []), atoms, noise=found.counts)


def _favourites(found: DistinctValues, axis: Axis) -> Counted:
    """Spread values of very uneven popularity over their steps. Taken as copies, they would leave almost no data."""
    rows, distinct, gaps = float(found.counts.sum()), len(found.values), np.diff(found.values)
    units = np.median(sliding_window_view(np.pad(gaps, 2, "reflect"), 4), axis=1)
    resolution, size = _middle(units, found.counts), min(PER_FAVOURITE * distinct, rows)
    note = (
        f"Values take only {distinct:,} uneven steps, typically {axis.scale.describe_length(resolution)} apart. "
        f"Each was spread over its step, and the rows count as {size:,.0f} observations."
    )
    cells = _spread(found.values, found.values, units)
    if found.values[0] >= 0:
        cells = replace(cells, left=np.maximum(cells.left, 0))
    return Counted(cells, found.sums, [note], resolution=resolution, noise=rows / size)


def _copies(counts: Floats) -> Floats | float:
    """Return how often rounded rows were repeated: a factor common to all counts, and any excess noise."""
    common = int(np.gcd.reduce(counts.astype(np.int64))) if len(counts) >= 12 and np.ptp(counts) else 1
    return common * dispersion(counts / common)
