"""Cells for data with too many distinct values to keep: fine counts, and exact values only where a cell stands out."""

import numpy as np

from statsel.arrays import Bools, Floats
from statsel.binning.counted import NO_ATOMS, Counted, heaping_note, noise_notes, rounding_note
from statsel.binning.grid import CountingGrid, count_on, heaviest_values, thinned
from statsel.data.rows import Census
from statsel.data.sample import Sample
from statsel.data.values import DistinctValues
from statsel.recording.axis import Axis
from statsel.recording.lattice import Lattice, find_lattice
from statsel.recording.ties import among_heaps, dispersion, heap_period, stand_out


def from_grid(sample: Sample, census: Census, pilot: DistinctValues, axis: Axis, cuts: Floats) -> Counted:
    """Return the cells for a sample of which `pilot` holds some distinct values."""
    tied = pilot.counts.max() > 1 and axis.resolution != 0
    lattice = Lattice(float(pilot.values[0]), axis.resolution) if axis.resolution else None
    lattice = lattice or (find_lattice(pilot.values, pilot.counts) if tied else None)
    grid = CountingGrid.around(pilot, census, lattice, cuts)
    sums, reach = count_on(grid, sample, census)
    notes, atoms = [rounding_note(axis, lattice.unit)] if lattice else [], NO_ATOMS
    if axis.resolution != 0 and (spikes := _spikes(grid, sums[0], reach, census)).any():
        heavy, unit = heaviest_values(grid, sample, spikes), lattice.unit if lattice else 0.0
        cell = grid.locate(heavy.values)[0]
        dominant = heavy.counts > 0.1 * sums[0, cell]
        rest = sums[0] - np.bincount(cell, heavy.counts * dominant, grid.size)
        usual = np.maximum(np.quantile(pilot.counts, 0.9), rest[cell] * unit / grid.step)
        lone = stand_out(heavy.counts, usual, census.rows) & dominant
        may_heap = not axis.resolution and not cuts.size
        if period := may_heap and heap_period(heavy.values, heavy.counts, usual, census.rows, pilot.spread, unit):
            lone = among_heaps(heavy.values, heavy.counts, lone, period, unit, census.rows)
            lattice, notes = Lattice(0.0, period), [heaping_note(axis, period)]
            grid = CountingGrid.around(pilot, census, lattice, cuts)
            sums, reach = count_on(grid, sample, census)
        atoms = heavy.take(lone)
        for row, amounts in zip(sums, atoms.sums, strict=True):
            np.subtract.at(row, grid.locate(atoms.values)[0], amounts)
    noise = 1.0
    if tied and (copies := float(pilot.counts @ pilot.counts / pilot.counts.sum())) > 1.2:
        counts = sums[0, : grid.even or None]
        noise = min(copies, float((dispersion(counts) * counts).sum() / counts.sum()))
    cells, sums = thinned(grid, sums, reach, lattice.unit / 2 if lattice else 0.0, census)
    return Counted(cells, sums, notes + noise_notes(noise, sums[0]), atoms, lattice, grid.step, noise)


def _spikes(grid: CountingGrid, counts: Floats, reach: Floats, census: Census) -> Bools:
    """Return which cells may hold a point mass."""
    spikes = np.zeros(grid.size, bool)
    even, outer = counts[: grid.even], counts[grid.even :]
    if grid.even:
        padded = np.concatenate([[0, 0], even, [0, 0]])
        beside = np.maximum(np.minimum(padded[:-4], padded[1:-3]), np.minimum(padded[3:-1], padded[4:]))
        excess = even - 1.5 * beside - 10
        spikes[: grid.even] = (excess > 0) & (excess**2 > 36 * beside) & (even > 1e-4 * census.rows)
    spikes[grid.even :] = (outer > 10) & ((reach[0] == reach[1]) | (outer > 0.005 * census.rows))
    return spikes
