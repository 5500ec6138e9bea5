"""From recorded times to the spells at risk that a smooth hazard is fitted to.

An event recorded at a whole period t happened in the period that ends at t, and a row censored at t outlasted that
period. This is how Kaplan–Meier reads them, so the two agree at every recorded time. Heaps are spread both ways first.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.density.survival.data import SurvivalData
from statsel.density.survival.kaplan_meier import RiskSets
from statsel.errors import present
from statsel.numerics.golden import golden_sequence
from statsel.recording.model import Recording
from statsel.recording.outcomes import Outcomes

MOST_PIECES = 128  # into which tied events are split, to fill their period or their heap evenly
SLACK = 0.1  # in periods: the most that printing a time is taken to move it from a period's end
REACH = 0.03  # of the events at one recorded time may lie before its `extent`, and as many after
EXTENT_PLACES = 60


@dataclass(frozen=True, eq=False)
class Periods:
    """What the recorded times of a sample stand for."""

    binned: SurvivalData

    @property
    def recording(self) -> Recording:
        """How the times of the events were recorded."""
        return present(present(self.binned.events).recording)

    @cached_property
    def ends(self) -> Outcomes | None:
        """The ends of the periods, if there are any. Those of uneven periods, such as visits, begin at the start."""
        outcomes, lattice, start = self.recording.outcomes, self.recording.recorded.lattice, self.binned.start
        if outcomes is None:
            return None if lattice is None else Outcomes(lattice.at(np.arange(2.0)), True)
        return outcomes if outcomes.even else Outcomes(np.union1d(outcomes.values, start), False)

    @property
    def exact(self) -> bool:
        """Whether every time stands for itself."""
        return self.ends is None and self.recording.intervals is None

    @cached_property
    def atoms(self) -> Floats:
        """The point masses. Events at the very start are one, since no time at risk comes before them."""
        times, start = self.binned.kaplan_meier.times, self.binned.start
        atoms = np.isin(times, present(self.binned.events).atoms) | (times <= start)
        return times[times <= start if atoms.all() else atoms]

    def nearest(self, times: Floats) -> Floats:
        """Return the nearest ends of periods."""
        return self._snapped(times, 0.5)

    def completed(self, times: Floats) -> Floats:
        """Return the end of the last period that was outlasted: an event in a later one would not have been seen."""
        return self._snapped(times, self._slack)

    @cached_property
    def _slack(self) -> float:
        """How far short of a period's end a time may be printed, to judge by those of the events."""
        codes = np.zeros(1) if self.ends is None else self.ends.code(self.binned.kaplan_meier.times)
        return min(2 * float(np.quantile(np.abs(codes - np.rint(codes)), 0.9, method="lower")) + 1e-6, SLACK)

    def _snapped(self, times: Floats, slack: float) -> Floats:
        if self.ends is None:
            return times
        snapped = np.maximum(self.ends.value(np.floor(self.ends.code(times) + slack)), self.binned.start)
        return snapped if self.ends.even else np.where(times > self.ends.values[-1], times, snapped)

    def placed(self, times: Floats, u: Floats, earliest: Floats | float, rates: Floats | float = 0.0) -> Floats:
        """Return events' true times, drawn by `u` from 0 to 1, given their periods' cumulative hazard, `rates`."""
        ends, last, moved = self.ends, self.binned.last, times
        if self.recording.intervals is not None:
            moved = self.recording.dequantise(times, u)
            moved = np.where(moved > last + self.recording.resolution / 2, 2 * last - moved, moved)
            u = u if ends is None else (ends.code(moved) + 0.5) % 1
        if ends is None:
            return np.where(moved > earliest, moved, times)
        codes = np.floor(ends.code(moved) + 0.5)
        end = np.where(codes > ends.code(np.asarray(earliest)) + SLACK, ends.value(codes), times)
        begin, rates = np.maximum(ends.value(ends.code(end) - 1), earliest), np.clip(rates, 1e-6, 30)
        return np.asarray(begin - (end - begin) * np.log1p(u * np.expm1(-rates)) / rates)

    def extent(self, times: Floats) -> Floats | None:
        """Return, for sorted event times, how early and how late those events may have been. Both rows are sorted."""
        if self.exact:
            return None
        heaped = self.recording.intervals is not None  # the units of a heap are not placed in order, so many are tried
        shares = (np.arange(EXTENT_PLACES) + 0.5) / EXTENT_PLACES if heaped else [0.0]
        places = [self.placed(times, np.full(len(times), u), self.binned.start) for u in shares]
        early, late = np.quantile(places, [REACH, 1 - REACH], axis=0)
        fixed = np.isin(times, self.recording.atoms.values)
        early, late = np.where(fixed, times, (np.minimum(early, times), np.maximum(late, times)))
        return np.array([np.minimum.accumulate(early[::-1])[::-1], np.maximum.accumulate(late)])


@dataclass(frozen=True, eq=False)
class Spells:
    """Rows in continuous time, each a `share` of a `cell`. Events at point masses have the cause 0."""

    periods: Periods
    cell: Ints
    share: Floats
    time: Floats
    cause: Ints
    entry: Floats | None

    @classmethod
    def of(cls, binned: SurvivalData, risk: Floats | None = None) -> "Spells":
        """Place each event within its period. `risk` is each cell's hazard relative to the others'."""
        periods = Periods(binned)
        smooth = (binned.cause > 0) & ~np.isin(binned.time, periods.atoms)
        if periods.exact:
            cells = np.arange(len(smooth))
            return cls(periods, cells, np.ones(len(cells)), binned.time, binned.cause * smooth, binned.entry)
        pieces = np.where(smooth, np.minimum(binned.count, MOST_PIECES), 1).astype(np.intp)
        cell = np.repeat(np.arange(len(pieces)), pieces)
        position = np.arange(len(cell)) - (pieces.cumsum() - pieces)[cell]
        u = (position + (0.5 + golden_sequence(cell) * (pieces[cell] < MOST_PIECES)) % 1) / pieces[cell]
        entry = None if binned.entry is None else periods.completed(binned.entry)[cell]
        time, moved = periods.completed(binned.time)[cell], smooth[cell]
        earliest = binned.start if entry is None else entry[moved]
        rates = _period_hazards(binned, smooth, risk)[cell[moved]] if periods.recording.intervals is None else 0.0
        time[moved] = periods.placed(binned.time[cell[moved]], u[moved], earliest, rates)
        return cls(periods, cell, 1 / pieces[cell], time, binned.cause[cell] * moved, entry)

    @property
    def atoms(self) -> Floats:
        """The point masses."""
        return self.periods.atoms

    def weigh(self, weights: Floats) -> Floats:
        """Return the spells' parts of the cells' weights."""
        return np.asarray(weights[self.cell] * self.share)


def _period_hazards(binned: SurvivalData, smooth: Bools, risk: Floats | None) -> Floats:
    """Return, for each cell of events, the cumulative hazard over the period in which they happen."""
    steps = binned.kaplan_meier
    rates = -np.log1p(-steps.events / (steps.at_risk + 0.5 / binned.n_eff))
    step = np.where(smooth, steps.times.searchsorted(binned.time), 0)
    if risk is None:
        return np.asarray(rates[step])
    exposed = RiskSets(steps.times, binned.time, binned.entry).total(binned.weight * risk)
    return np.asarray((rates * steps.at_risk / np.maximum(exposed, 1e-300))[step] * risk)
