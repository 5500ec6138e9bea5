"""Risk sets, and the estimates that need no smoothing (Kaplan and Meier, 1958; Aalen and Johansen, 1978)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.data.values import run_starts
from statsel.numerics.leverage import residual_room

NEGLIGIBLE = 1e-12  # of the greatest weight at risk


class RiskSets:
    """Who is at risk at each of the sorted `times`: the rows with entry < t ≤ time."""

    def __init__(self, times: Floats, time: Floats, entry: Floats | None = None) -> None:
        self.times = times
        self.until: Ints = times.searchsorted(time, "right")
        self.since: Ints | None = None if entry is None else times.searchsorted(entry, "right")

    def total(self, values: Floats) -> Floats:
        """Return, at each time, the sum of `values` over the rows at risk."""
        size = len(self.times) + 1
        change = np.bincount(self.until, values, size)
        if self.since is not None:
            change -= np.bincount(self.since, values, size)
        return np.asarray(change[:0:-1].cumsum()[::-1], float)

    def met(self, amounts: Floats) -> Floats:
        """Return, for each row, the sum of `amounts` over the times at which it is at risk."""
        running = np.concatenate([np.zeros((1, *amounts.shape[1:])), amounts.cumsum(axis=0)])
        return running[self.until] if self.since is None else running[self.until] - running[self.since]


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """At each distinct event time: the weight `at_risk`, that of the `events`, and the events' squared weights.

    With sampling weights, `robust` is the jackknife's variance of log survival.
    """

    times: Floats
    at_risk: Floats
    events: Floats
    squares: Floats
    robust: Floats | None = None

    @classmethod
    def of(
        cls,
        time: Floats,
        event: Array,
        entry: Floats | None = None,
        weights: Floats | None = None,
        squares: Floats | None = None,
    ) -> "KaplanMeier":
        """Count rows with no missing value, in any order. Any `event` above zero is one.

        `weights` count repeats of a row, unless `squares` gives each row's sum of squared sampling weights.
        """
        weights, happened = np.ones(len(time)) if weights is None else weights, event > 0
        times = np.sort(time[happened])
        sets = RiskSets(times[run_starts(times)], time, entry)
        events, squared = (
            np.bincount(sets.until[happened] - 1, values[happened], len(sets.times)).astype(float)
            for values in (weights, weights if squares is None else squares)
        )
        at_risk = sets.total(weights)
        # With delayed entry the sums are differences, whose rounding error must not leave anyone alive.
        return cls(sets.times, np.where(at_risk > events * (1 + 1e-9), at_risk, events), events, squared)

    @cached_property
    def hazards(self) -> Floats:
        """The share of those at risk who have the event, at each time."""
        return self.events / np.maximum(self.at_risk, np.finfo(float).tiny)

    @cached_property
    def survival(self) -> Floats:
        """The estimate just after each time."""
        return np.cumprod(1 - self.hazards)

    @cached_property
    def greenwood(self) -> Floats:
        """Each time's term in Greenwood's variance of log survival; zero where no one is left."""
        pairs = self.at_risk * (self.at_risk - self.events)
        return np.divide(self.squares, pairs, out=np.zeros(len(pairs)), where=pairs > 0)

    @property
    def error(self) -> Floats:
        """The standard error of `survival`."""
        variance = self.greenwood.cumsum()
        if self.robust is not None:
            variance = np.maximum.accumulate(np.maximum(variance, self.robust))
        return np.asarray(self.survival * np.sqrt(variance))

    def surveyed(
        self, time: Floats, event: Array, entry: Floats | None, weights: Floats, squares: Floats
    ) -> "KaplanMeier":
        """Add the infinitesimal jackknife's variance (Efron, 1981), given the rows that were counted.

        Greenwood's sees a heavy row only once it has had its event, though it holds the curve up until then.
        """
        sets, left = RiskSets(self.times, time, entry), self.at_risk - self.events
        each = np.divide(squares, weights, out=np.zeros(len(weights)), where=weights > 0)
        shares = np.minimum(each / self.at_risk.max(), 1)
        squares = squares / residual_room(shares, squares.sum() / weights.sum() ** 2)
        slope = np.divide(1, left, out=np.zeros(len(left)), where=left > NEGLIGIBLE * self.at_risk.max())
        running, happened, hazards = np.r_[0, np.cumsum(slope * self.hazards)], event > 0, self.hazards

        def sums(values: Floats) -> tuple[Floats, Floats]:
            return np.bincount(sets.until[happened] - 1, values[happened], len(left)).astype(float), sets.total(values)

        # A row at risk has lost the rise of `running` since it entered. Each time adds slope × (event - hazard).
        ended, exposed = sums(squares)
        cross = -running[:-1] * (ended - hazards * exposed)
        if sets.since is not None:
            late_ended, late_exposed = sums(squares * running[sets.since])
            cross += late_ended - hazards * late_exposed
        own = ended * (1 - 2 * hazards) + exposed * hazards**2
        return replace(self, robust=np.cumsum(slope * (slope * own + 2 * cross)))

    def incidence(self, shares: Floats) -> tuple[Floats, Floats]:
        """Return a cause's cumulative incidence and its standard error, given its share of the events at each time.

        The variance is that of the delta method, as in Marubini and Valsecchi (1995). With sampling weights it is
        at least that of a proportion among as many equal rows as would give survival its error.
        """
        before, own = np.r_[1, self.survival[:-1]], self.hazards * shares
        F = np.cumsum(before * own)
        unit = np.divide(
            self.squares, self.events * self.at_risk, out=np.zeros(len(F)), where=self.events * self.at_risk > 0
        )
        g, cross = self.greenwood, before * own * unit
        variance = F**2 * g.cumsum() - 2 * F * np.cumsum(F * g) + np.cumsum(F**2 * g)
        variance += np.cumsum(before * (1 - own) * cross) - 2 * (F * cross.cumsum() - np.cumsum(F * cross))
        if self.robust is not None:
            alive = self.survival
            per_row = np.divide(self.error**2, alive * (1 - alive), out=np.zeros(len(F)), where=alive * (1 - alive) > 0)
            variance = np.maximum(variance, F * (1 - F) * np.maximum.accumulate(np.minimum(per_row, 1)))
        return F, np.sqrt(np.maximum(variance, 0))
