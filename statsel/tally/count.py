"""From the rows of one variable to its tally, finding out on the way what its ties mean."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from statsel.arrays import Array, Floats
from statsel.data.sample import Chunk, Sample
from statsel.errors import StatselError, TooLittleData
from statsel.tally.cells import Cells
from statsel.tally.grid import Grid, count_on, heaviest_values, thinned
from statsel.tally.line import Axis, LineTally
from statsel.tally.remarks import describe_atoms, describe_shape
from statsel.tally.rounding import Lattice, find_lattice, local_units
from statsel.tally.rows import Census, screen, weight_of
from statsel.tally.ties import dispersion, heap_period, stand_out, surrounding
from statsel.tally.values import Values, survey

NO_CUTS = np.empty(0)
NO_ATOMS = Values(np.empty(0), np.empty((1, 0)))


@dataclass(eq=False)
class _Counted:
    """Cells with their sums, and what has been decided so far."""

    cells: Cells
    sums: Array
    notes: list[str]
    atoms: Values = NO_ATOMS
    lattice: Lattice | None = None
    grain: float = 0.0
    noise: Floats | float = 1.0  # the factor by which repeated rows raise a cell's variance


def count_line(sample: Sample, axis: Axis, missing: str = "drop", cuts: Floats = NO_CUTS) -> LineTally:
    """Tally a sample's one column. No cell mixes recorded values from the two sides of any of `cuts`."""
    turn = 0.0
    if axis.period:
        turn = _turn_start(sample, axis, missing)
        sample = sample.mapped(partial(_wrap, turn, axis.period))
    census, found, complete = survey(sample)
    notes = census.check((axis.name,), missing)
    check_support(axis, census.low[0], census.high[0])
    if complete:
        counted = _from_values(found, axis, regroup=not cuts.size)
    else:
        counted = _from_grid(sample, census, found, axis, cuts)
    cells = counted.cells
    if not cells.exact and np.isfinite(axis.support).any():
        cells = Cells(cells.left.clip(*axis.support), cells.right.clip(*axis.support), cells.points.clip(*axis.support))
    if axis.period:
        cells, counted.sums, turn = _close_circle(cells, counted.sums, turn, axis.period)
    weight, atom_weight = weight_of(counted.sums), weight_of(counted.atoms.sums)
    total = weight.sum()
    noise = counted.noise if np.ndim(counted.noise) == 0 else weight**2 / counted.sums[-1]
    tally = LineTally(
        weight=weight / total,
        square=np.minimum(counted.sums[-1] * noise, weight**2) / total**2,
        count=counted.sums[0],
        nobs=census.rows,
        n_dropped=census.missing,
        axis=axis,
        cells=cells,
        lattice=counted.lattice,
        grain=counted.grain,
        binned=not complete,
        atoms=counted.atoms.values,
        atom_shares=atom_weight / (total + atom_weight.sum()),
        circle_start=turn,
    )
    if len(counted.sums) > 1 and tally.size < 0.995 * census.rows:
        notes.append(f"With their weights, the {census.rows:,} rows count as {tally.size:,.0f} equal observations.")
    if tally.size < 1.5:
        raise TooLittleData(
            f"One value of {axis.name!r} has nearly all the weight, so there is no density. Check the weights."
        )
    found_notes = (*notes, *describe_atoms(tally), *counted.notes, *describe_shape(tally))
    object.__setattr__(tally, "notes", found_notes)  # in place, to keep what the remarks had it compute
    return tally


def check_support(axis: Axis, low: float, high: float) -> None:
    """Refuse data that reach outside the declared support."""
    if low < axis.support[0] or high > axis.support[1]:
        stray, bound = (low, axis.support[0]) if low < axis.support[0] else (high, axis.support[1])
        show = partial(axis.scale.describe, spread=abs(stray - bound))
        raise StatselError(
            f"{axis.name!r} holds {show(stray)}, which lies beyond the support's end at {show(bound)}. "
            "Widen support=, or leave out those rows."
        )


def _census(chunk: Chunk) -> Census:
    return screen(chunk)[1]


def _turn_start(sample: Sample, axis: Axis, missing: str) -> float:
    """Angles given from -180 to 180 are answered that way; all others from 0."""
    census = sample.reduce(_census, Census.__add__)
    census.check((axis.name,), missing)
    half = (axis.period or 0) / 2
    return -half if -half <= census.low[0] < 0 and census.high[0] <= half else 0.0


def _wrap(start: float, period: float, chunk: Chunk) -> Chunk:
    return chunk._replace(columns=(start + (chunk.columns[0] - start) % period,))


def _close_circle(cells: Cells, sums: Array, start: float, period: float) -> tuple[Cells, Array, float]:
    """Move the cut in the circle off any cell, joining the two end cells if they are the same one."""
    if len(cells) > 2 and cells.points[-1] > cells.left[0] + period:
        cells, sums = cells.take(slice(-1)), np.column_stack([sums[:, 0] + sums[:, -1], sums[:, 1:-1]])
    start = min(max(start, cells.right[-1] - period), cells.left[0])
    return (
        cells if cells.exact else replace(cells, right=np.minimum(cells.right, start + period)),
        sums,
        float(start),
    )


def _from_values(found: Values, axis: Axis, *, regroup: bool) -> _Counted:
    """Treat point masses, then rounding, then duplicates. With `regroup`, values may move onto their lattice."""
    if axis.resolution == 0 or (axis.resolution is None and found.counts.max() == 1):
        return _Counted(Cells.at(found.values), found.sums, [])
    notes = []
    if axis.resolution:
        lattice: Lattice | None = Lattice(float(found.values[found.counts.argmax()]), axis.resolution)
    else:
        lattice = find_lattice(found.values, found.counts)
    if lattice and regroup:
        found = found.merged(lattice.index(found.values))
    while regroup and not axis.resolution and (period := _heaping(found, lattice)):
        notes = [_heaping_note(axis, period)]
        found, atoms = _without(found, _lone_masses(found, period))
        lattice = Lattice(0.0, period)
        found = found.merged(lattice.index(found.values))
        found = Values(lattice.at(lattice.index(found.values)), found.sums)
        if len(atoms.values):
            return replace(_rounded(found, lattice, axis, notes, regroup), atoms=atoms)
    _refuse_few(found, axis, 4)
    found, atoms = _without(found, stand_out(found.counts, surrounding(found.counts)))
    if len(found.values) < 2:
        raise TooLittleData(
            f"Apart from its point masses, {axis.name!r} has too few values for a density. Tabulate it instead."
        )
    if found.counts.max() == 1 and not axis.resolution:
        return _Counted(Cells.at(found.values), found.sums, notes, atoms)
    return replace(_rounded(found, lattice, axis, notes, regroup), atoms=atoms)


def _without(found: Values, atoms: Array) -> tuple[Values, Values]:
    return (found.take(~atoms), found.take(atoms)) if atoms.any() else (found, NO_ATOMS)


def _lone_masses(found: Values, period: float) -> Array:
    """Return which values stand out even among the heaps."""
    steps = found.values / period
    heaps = (np.abs(steps - np.rint(steps)) < 0.01).nonzero()[0]
    lone = stand_out(found.counts, surrounding(found.counts)) & (found.counts > 0.01 * found.counts.sum())
    lone[heaps] &= stand_out(found.counts[heaps], surrounding(found.counts[heaps]))
    return lone & (np.abs(2 * steps - np.rint(2 * steps)) > 0.01) | lone & np.isin(np.arange(len(lone)), heaps)


def _heaping(found: Values, lattice: Lattice | None) -> float | None:
    if len(found.values) < 12 or found.counts.max() < 4 or (lattice and abs(lattice.index(np.zeros(1))[0]) > 1e15):
        return None
    padded = np.pad(found.counts, 1, mode="reflect")
    usual = np.maximum((padded[:-2] + padded[2:]) / 2, 0.8 * np.maximum(padded[:-2], padded[2:]))
    return heap_period(
        found.values,
        found.counts,
        usual,
        found.counts.sum(),
        _spread(found),
        lattice.unit if lattice else 0.0,
    )


def _spread(found: Values) -> float:
    low, high = Cells.at(found.values).quantiles(found.counts.cumsum(), np.array([0.1, 0.9]))
    return float((high - low) or np.ptp(found.values)) / 2.563


def _heaping_note(axis: Axis, period: float) -> str:
    return (
        f"Values heap at multiples of {axis.scale.describe_length(period)}, so all were treated as rounded to that. "
        "To keep finer detail, pass resolution=."
    )


def _refuse_few(found: Values, axis: Axis, least: int) -> None:
    distinct = len(found.values)
    if distinct < 2 or (distinct < least and found.counts.sum() > 3 * distinct and not axis.resolution):
        raise TooLittleData(
            f"{axis.name!r} takes only {distinct} distinct value{'s' * (distinct > 1)} at its resolution, too few to show a "
            "density. Tabulate them instead, or pass a resolution= that they were rounded to."
        )


def _rounded(found: Values, lattice: Lattice | None, axis: Axis, notes: list[str], regroup: bool) -> _Counted:
    """Spread tied values over their recording unit, and count rows as copies where that does not explain them."""
    values, counts = found.values, found.counts
    adjacent = np.diff(values) < 1.5 * lattice.unit if lattice else np.zeros(len(values) - 1, bool)
    units = None if axis.resolution or counts[1:] @ adjacent > 0.97 * counts[1:].sum() else local_units(values, counts)
    if units is not None and lattice and np.all(units < 1.5 * lattice.unit):
        units = None
    tied, beside = counts @ (counts - 1) / 2, (counts[1:] * counts[:-1]) @ adjacent
    if (
        units is None
        and adjacent.mean() < 0.3
        and tied > beside + 3 * np.sqrt(beside) + bool(lattice) * 2
        and not axis.resolution
    ):
        _refuse_few(found, axis, 10)
        copies = int(counts.sum() - len(counts))
        note = f"{copies:,} of {int(counts.sum()):,} rows duplicate another row's value. Copies add weight, but count as one observation."
        return _Counted(Cells.at(values), found.sums, [*notes, note], noise=counts)
    if units is None and lattice is None:
        return _Counted(Cells.at(values), found.sums, notes)
    if units is not None:
        grain = float(units[counts.cumsum().searchsorted(counts.sum() / 2)])
        notes = [
            *notes,
            f"Values are rounded to a unit that varies, typically {axis.scale.describe_length(grain)}.",
        ]
    elif lattice:
        grain, units = lattice.unit, np.full(len(values), lattice.unit)
        notes = notes or [_rounding_note(axis, grain)]
    assert units is not None
    centres = lattice.at(lattice.index(values)) if lattice and regroup else values
    borders = centres[:-1] + np.diff(centres) / 2
    left, right = centres - units / 2, centres + units / 2
    np.maximum(left[1:], borders, out=left[1:])
    np.minimum(right[:-1], borders, out=right[:-1])
    noise = _copies(counts)
    return _Counted(Cells(left, right, values), found.sums, notes + _noise_note(noise), NO_ATOMS, lattice, grain, noise)


def _rounding_note(axis: Axis, unit: float) -> str:
    how = "were declared rounded" if axis.resolution else "are rounded"
    return f"Values {how} to a resolution of {axis.scale.describe_length(unit)}; each was spread over its unit."


def _copies(counts: Floats) -> float:
    common = int(np.gcd.reduce(counts.astype(np.int64))) if len(counts) >= 12 and np.ptp(counts) else 1
    return common * dispersion(counts / common)


def _noise_note(noise: float) -> list[str]:
    return [
        f"Counts vary {noise:.1f} times as much as those of independent rows, as when rows are duplicated or values heap; "
        "the selection allows for that."
    ] * (noise > 1)


def _from_grid(sample: Sample, census: Census, pilot: Values, axis: Axis, cuts: Floats) -> _Counted:
    """Count into fine cells, and look at exact values only where a cell stands out."""
    tied = pilot.counts.max() > 1 and axis.resolution != 0
    lattice = Lattice(float(pilot.values[0]), axis.resolution) if axis.resolution else None
    lattice = lattice or (find_lattice(pilot.values, pilot.counts) if tied else None)
    grid = Grid.around(pilot, census, lattice, cuts)
    sums, reach = count_on(grid, sample, census)
    notes = [_rounding_note(axis, lattice.unit)] if lattice else []
    atoms = NO_ATOMS
    if axis.resolution != 0 and (spikes := _spikes(grid, sums[0], reach, census)).any():
        heavy = heaviest_values(grid, sample, spikes)
        cell = grid.locate(heavy.values)[0]
        rest = np.maximum(
            sums[0] - np.bincount(cell, heavy.counts * (heavy.counts > 0.1 * sums[0, cell]), grid.size), 0
        )
        usual = np.full(len(cell), np.quantile(pilot.counts, 0.99))
        if lattice:
            usual = np.maximum(usual, rest[cell] * lattice.unit / grid.step)
        unit = lattice.unit if lattice else 0.0
        period = (
            None
            if axis.resolution or cuts.size
            else heap_period(heavy.values, heavy.counts, usual, census.rows, _spread(pilot), unit)
        )
        lone = stand_out(heavy.counts, usual) & (heavy.counts > 0.1 * sums[0, cell])
        if period:
            lone &= _lone_masses(heavy, period)
            lattice, notes = Lattice(0.0, period), [_heaping_note(axis, period)]
            grid = Grid.around(pilot, census, lattice, cuts)
            sums, reach = count_on(grid, sample, census)
        atoms = heavy.take(lone)
        np.subtract.at(sums, (slice(None), grid.locate(atoms.values)[0]), atoms.sums)
    noise = 1.0
    if tied and (copies := pilot.counts @ pilot.counts / pilot.counts.sum()) > 1.2:
        noise = min(copies, dispersion(sums[0, : grid.even or None]))
    cells, sums = thinned(grid, sums, reach, lattice.unit / 2 if lattice else 0.0, census)
    return _Counted(cells, sums, notes + _noise_note(noise), atoms, lattice, grid.step, noise)


def _spikes(grid: Grid, counts: Floats, reach: Floats, census: Census) -> Array:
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
