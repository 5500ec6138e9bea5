"""From recorded times to the spells at risk that a smooth hazard is fitted to.

An event recorded at a whole period t happened in the period that ends at t, and a row censored at t outlasted that
period. This is how Kaplan–Meier reads them, so the two agree at every recorded time.
"""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.density.survival.data import SurvivalData
from statsel.density.survival.kaplan_meier import RiskSets
from statsel.errors import present
from statsel.recording.lattice import Lattice

MOST_PIECES = 16  # into which tied events are split, to fill their period evenly
GOLDEN = 0.6180339887498949  # its multiples fill the unit interval evenly
SLACK = 0.1  # in periods: a time printed this little short of a period's end has reached it


@dataclass(frozen=True, eq=False)
class Spells:
    """Rows in continuous time, each a `share` of a `cell`. Events at the point masses, `atoms`, have the cause 0."""

    cell: Ints
    share: Floats
    time: Floats
    cause: Ints
    entry: Floats | None
    atoms: Floats

    @classmethod
    def of(cls, binned: SurvivalData, risk: Floats | None = None) -> "Spells":
        """Place each event within its period. `risk` is each cell's hazard relative to the others'."""
        line, happened = present(binned.events), binned.cause > 0
        atoms = np.union1d(line.atoms, binned.time[happened & (binned.time <= binned.start)])
        if np.isin(binned.kaplan_meier.times, atoms).all():
            atoms = atoms[atoms <= binned.start]
        smooth = happened & ~np.isin(binned.time, atoms)
        if line.lattice is None:
            cells = np.arange(len(smooth))
            return cls(cells, np.ones(len(cells)), binned.time, binned.cause * smooth, binned.entry, atoms)
        pieces = np.where(smooth, np.minimum(binned.count, MOST_PIECES), 1).astype(np.intp)
        cell = np.repeat(np.arange(len(pieces)), pieces)
        position = np.arange(len(cell)) - (pieces.cumsum() - pieces)[cell]
        u = (position + (0.5 + cell * GOLDEN) % 1) / pieces[cell]
        entry = None if binned.entry is None else _floored(binned.entry, line.lattice, binned.start)[cell]
        time, moved = _floored(binned.time, line.lattice, binned.start)[cell], smooth[cell]
        earliest = binned.start if entry is None else entry[moved]
        rates = _period_hazards(binned, smooth, risk)[cell[moved]]
        time[moved] = _within_period(binned.time[cell[moved]], line.lattice, earliest, rates, u[moved])
        return cls(cell, 1 / pieces[cell], time, binned.cause[cell] * moved, entry, atoms)

    def weigh(self, weights: Floats) -> Floats:
        """Return the spells' parts of the cells' weights."""
        return np.asarray(weights[self.cell] * self.share)


def _floored(times: Floats, lattice: Lattice, start: float) -> Floats:
    """Return the end of the last period that was completed: an event in a later one would not have been recorded."""
    return np.maximum(lattice.at(np.floor((times - lattice.origin) / lattice.unit + SLACK)), start)


def _period_hazards(binned: SurvivalData, smooth: Bools, risk: Floats | None) -> Floats:
    """Return, for each cell of events, the cumulative hazard over the period in which they happen."""
    steps = binned.kaplan_meier
    rates = -np.log1p(-steps.events / (steps.at_risk + 0.5 / binned.n_eff))
    step = np.where(smooth, steps.times.searchsorted(binned.time), 0)
    if risk is None:
        return np.asarray(rates[step])
    exposed = RiskSets(steps.times, binned.time, binned.entry).total(binned.weight * risk)
    return np.asarray((rates * steps.at_risk / np.maximum(exposed, 1e-300))[step] * risk)


def _within_period(times: Floats, lattice: Lattice, earliest: Floats | float, rates: Floats, u: Floats) -> Floats:
    """Return the quantiles `u` of the time of an event, given its period and a constant hazard there."""
    end = lattice.at(lattice.index(times))
    end = np.where(end > earliest + SLACK * lattice.unit, end, times)
    begin, rates = np.maximum(end - lattice.unit, earliest), rates.clip(1e-6, 30)
    return np.asarray(begin - (end - begin) * np.log1p(u * np.expm1(-rates)) / rates)
