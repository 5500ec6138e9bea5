"""What the censored times show without smoothing: Kaplan–Meier, and the numbers at risk."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from statsel.arrays import Floats
from statsel.density.survival.data import SurvivalData
from statsel.density.survival.lifetime import Lifetime
from statsel.recording.axis import Axis

MOST_STEPS = 2000  # of Kaplan–Meier that a result keeps
WELL_OBSERVED = 10  # rows at risk; with fewer, a hazard is mostly extrapolation


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Kaplan–Meier's `survival` after each of `times`, with Greenwood's `error`, and the rows `at_risk` at `marks`.

    `thin` is the time after which few rows are at risk. Of very many event times, only some are kept.
    """

    times: Floats
    survival: Floats
    error: Floats
    last: float
    thin: float
    marks: Floats
    at_risk: Floats

    @classmethod
    def of(cls, binned: SurvivalData) -> "FollowUp":
        """Summarise a binned sample."""
        events = binned.weight[: len(binned.event_times)]
        exposed = np.maximum(binned.at_risk(binned.weight, binned.event_times), events)
        relative = np.sqrt(
            (binned.sum_sq_weights[: len(events)] / (exposed * np.maximum(exposed - events, 1e-12))).cumsum()
        )
        kept = _some(len(events))
        marks = np.union1d(binned.event_times[kept], binned.censoring_times[_some(len(binned.censoring_times))])
        marks = np.union1d(marks, round_times(binned.last))
        at_risk = binned.at_risk(binned.count, marks)
        thin = marks[np.count_nonzero(at_risk >= min(WELL_OBSERVED, binned.nobs / 2)) - 1]
        survival = binned.survival[kept]
        return cls(
            binned.event_times[kept], survival, survival * relative[kept], binned.last, float(thin), marks, at_risk
        )

    def at(self, times: Floats) -> tuple[Floats, Floats, Floats]:
        """Return Kaplan–Meier, its standard error and the rows at risk."""
        step = self.times.searchsorted(times, "right")
        at_risk = np.append(self.at_risk, 0)[self.marks.searchsorted(times)]
        return np.r_[1, self.survival][step], np.r_[0, self.error][step], at_risk

    def remarks(self, lifetime: Lifetime, axis: Axis) -> list[str]:
        """Return notes on the point masses, and on the mass past the last time."""
        show, notes = partial(axis.scale.describe, spread=None), []
        atoms, shares = lifetime.masses
        if atoms.size:
            listed = ", ".join(f"{show(atoms[i])} ({shares[i]:.1%})" for i in np.argsort(-shares)[:4])
            notes.append(
                f"Events pile up at {listed}{', ...' if len(atoms) > 4 else ''}. These point masses are in sf and cdf, "
                "but not in the density or the hazard."
            )
        if lifetime.tail_mass >= 5e-5:
            own = f" (by Kaplan–Meier, {self.survival[-1]:.2%})" if lifetime.tail_mass != self.survival[-1] else ""
            notes.append(
                f"A mass of {lifetime.tail_mass:.2%}{own} lies past the last observed time, {show(self.last)}. "
                "The data do not say where, so it is reported as tail_mass and not spread."
            )
        return notes


def _some(count: int) -> np.typing.NDArray[np.intp]:
    """Return all of so many positions, or else an even choice and the last few."""
    even = np.linspace(0, count - 1, min(count, MOST_STEPS)).round().astype(np.intp)
    return np.union1d(even, np.arange(max(count - 100, 0), count))


def round_times(end: float) -> Floats:
    """Return four to eight round times from zero to at most `end`."""
    decade = 10.0 ** np.floor(np.log10(end / 7))
    step = next(decade * digit for digit in (1, 2, 5, 10) if end / (decade * digit) < 8)
    return np.asarray(step * np.arange(int(end / step) + 1))
