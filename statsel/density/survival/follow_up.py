"""What the censored times show without smoothing: Kaplan–Meier, and the numbers at risk."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.survival.kaplan_meier import RiskSets
from statsel.density.survival.lifetime import Lifetime
from statsel.density.survival.periods import Periods
from statsel.errors import present
from statsel.recording.axis import Axis

MOST_STEPS = 2000  # of Kaplan–Meier that a result keeps
WELL_OBSERVED = 10  # rows at risk; with fewer, a hazard is mostly extrapolation
SHAKY_START = 0.05  # the fall of Kaplan–Meier, before enough rows have entered, that deserves a note


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Kaplan–Meier's `survival` after each of `times`, with Greenwood's `error`, and the rows `at_risk` at `marks`.

    Of very many event times, only some are kept.

    Attributes
    ----------
    thin
        The time after which few rows are at risk.
    start
        The earliest entry.
    extent
        If times were recorded coarsely, how early and how late the events at each of `times` may have been.
    incidence
        With competing risks, Aalen and Johansen's estimate and its error, of shape (causes, 2, times).
    """

    times: Floats
    survival: Floats
    error: Floats
    last: float
    thin: float
    marks: Floats
    at_risk: Floats
    start: float = 0.0
    extent: Floats | None = None
    incidence: Floats | None = None

    @classmethod
    def of(cls, periods: Periods) -> "FollowUp":
        """Summarise a binned sample."""
        binned, steps = periods.binned, periods.binned.kaplan_meier
        kept, start = _some(len(steps.times)), 0.0 if binned.entry is None else binned.start
        if len(kept) < len(steps.times):  # every large step is kept, with the foot of the one before it
            large = np.flatnonzero(-np.diff(steps.survival, prepend=1) > 1 / MOST_STEPS)
            kept = np.union1d(kept, np.r_[large, large[large > 0] - 1])
        entries = np.empty(0) if binned.entry is None else binned.entry[_some(len(binned.time))]
        marks = steps.times[kept], binned.time[_some(len(binned.time))], round_times(binned.last, start), entries
        times = np.unique(np.concatenate(marks))
        at_risk = RiskSets(times, binned.time, binned.entry).total(binned.count)
        thin = times[at_risk >= min(WELL_OBSERVED, at_risk.max() / 2)][-1]
        incidence = None
        if binned.causes > 1:
            incidence = np.array([np.array(steps.incidence(row))[:, kept] for row in binned.cause_shares(steps.times)])
        curve = steps.times[kept], steps.survival[kept], steps.error[kept]
        return cls(*curve, binned.last, float(thin), times, at_risk, start, periods.extent(curve[0]), incidence)

    def at(self, times: Floats) -> tuple[Floats, Floats, Floats]:
        """Return Kaplan–Meier, its standard error and the rows at risk."""
        step = self.times.searchsorted(times, "right")
        at_risk = np.append(self.at_risk, 0)[self.marks.searchsorted(times)]
        return np.r_[1, self.survival][step], np.r_[0, self.error][step], at_risk

    def incidence_at(self, times: Floats) -> Floats:
        """Return each cause's unsmoothed incidence and its standard error, of shape (causes, 2, times)."""
        return np.pad(present(self.incidence), [(0, 0), (0, 0), (1, 0)])[..., self.times.searchsorted(times, "right")]

    def entry_remarks(self, axis: Axis) -> list[str]:
        """Return notes on what delayed entry means for the curves."""
        show = partial(axis.scale.describe, spread=None)
        notes = [f"Rows enter late, so every curve is for those who reach the earliest entry, {show(self.start)}."]
        enough = self.marks[(self.at_risk >= min(WELL_OBSERVED, self.at_risk.max())).argmax()]
        if self.at(np.nextafter([enough], 0))[0][0] < 1 - SHAKY_START:
            notes.append(
                f"Fewer than {WELL_OBSERVED} rows are at risk before {show(enough)}, and the events there lower the "
                f"whole curve. Survival from then on, sf(t) / sf({show(enough)}), is far better known."
            )
        if (empty := self.marks[(self.at_risk == 0) & (self.marks > self.start)]).size:
            notes.append(f"No one is at risk just before {show(empty[0])}. The hazard there is interpolated.")
        return notes

    def remarks(self, lifetime: Lifetime, axis: Axis) -> list[str]:
        """Return notes on the point masses, and on the mass past the last time."""
        show, notes = partial(axis.scale.describe, spread=None), []
        atoms, shares = lifetime.masses
        if atoms.size:
            listed = ", ".join(f"{show(atoms[i])} ({shares[i]:.1%})" for i in np.argsort(-shares)[:4])
            notes.append(
                f"The events at {listed}{', ...' if len(atoms) > 4 else ''} are taken as point masses. These count in "
                "survival, but not in the density or the hazard."
            )
        if lifetime.tail_mass >= 5e-5:
            smooth, observed = (f"{100 * share:.3g}%" for share in (lifetime.tail_mass, self.survival[-1]))
            own = f" (by Kaplan–Meier, {observed})" if observed != smooth else ""
            notes.append(
                f"An estimated {smooth}{own} outlast the last observed time, {show(self.last, spread=self.last)}. "
                "The data do not say by how long."
            )
        return notes


def _some(count: int) -> Ints:
    """Return all of so many positions, or else an even choice and the first and last few."""
    if count <= MOST_STEPS:
        return np.arange(count)
    ends = np.r_[:100, count - 100 : count]
    return np.union1d(np.linspace(0, count - 1, MOST_STEPS).round().astype(np.intp), ends)


def round_times(end: float, start: float = 0.0) -> Floats:
    """Return three to eight round times from about `start` to at most `end`."""
    decade = 10.0 ** np.floor(np.log10((end - start) / 7))
    step = next(decade * digit for digit in (1, 2, 5, 10) if (end - start) / (decade * digit) < 8)
    return np.asarray(step * np.arange(np.ceil(start / step - 0.01), int(end / step) + 1))
