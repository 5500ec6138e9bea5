"""Values too many to keep: fine counts, and exact values only where a cell stands out."""

import numpy as np

from statsel.arrays import Bools, Floats
from statsel.binning.grid import CountingGrid, count_on, heaviest_values, thinned
from statsel.data.rows import Census
from statsel.data.sample import Sample
from statsel.data.values import DistinctValues
from statsel.recording.dispersion import noise_factor
from statsel.recording.lattice import Lattice
from statsel.recording.recorded import Recorded

DOMINANT = 0.25  # of its cell's rows, which a value must have to be kept apart


def count_cells(
    sample: Sample, census: Census, pilot: DistinctValues, lattice: Lattice | None, cuts: Floats, *, ties: bool
) -> tuple[Recorded, float, float]:
    """Return the counts of a sample of which `pilot` holds some values, the cells' width, and their dispersion."""
    grid = CountingGrid.around(pilot, census, lattice, cuts)
    sums, reach = count_on(grid, sample, census)
    heavy = DistinctValues(np.empty(0), np.empty((len(sums), 0)))
    if ties and (spikes := _spikes(grid, sums[0], reach, census)).any():
        heavy = heaviest_values(grid, sample, spikes, census)
        heavy = heavy.take((heavy.counts > DOMINANT * sums[0, grid.locate(heavy.values)[0]]) & (heavy.counts > 1))
        for row, amounts in zip(sums, heavy.sums, strict=True):
            np.subtract.at(row, grid.locate(heavy.values)[0], amounts)
    light = pilot.counts[~np.isin(pilot.values, heavy.values)]
    copies = float(light @ light / max(light.sum(), 1)) if ties else 1.0
    noise = min(copies, noise_factor(sums[0, : grid.even or None])) if copies > 1 else 1.0
    cells, sums = thinned(grid, sums, reach, lattice.unit / 2 if lattice else 0.0, census)
    found = Recorded(cells.points, sums, cells.left, cells.right, np.zeros(len(cells), bool), lattice)
    if heavy.values.size:
        found = found.beside(Recorded.of(heavy.values, heavy.sums, lattice))
    return found, grid.step, noise


def _spikes(grid: CountingGrid, counts: Floats, reach: Floats, census: Census) -> Bools:
    """Return which cells may hold a heap or a point mass."""
    spikes = np.zeros(grid.size, bool)
    even, outer = counts[: grid.even], counts[grid.even :]
    if grid.even:
        padded = np.concatenate([[0, 0], even, [0, 0]])
        beside = np.maximum(np.minimum(padded[:-4], padded[1:-3]), np.minimum(padded[3:-1], padded[4:]))
        excess = even - 1.5 * beside - 10
        spikes[: grid.even] = (excess > 0) & (excess**2 > 36 * beside) & (even > 1e-4 * census.rows)
    spikes[grid.even :] = (outer > 10) & ((reach[0] == reach[1]) | (outer > 0.005 * census.rows))
    return spikes
