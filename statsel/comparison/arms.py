"""One group's censored times, and how precisely they show anything that Kaplan–Meier estimates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.comparison.curves import Curve, degrees_of_freedom
from statsel.density.survival.kaplan_meier import KaplanMeier, RiskSets

WELL_OBSERVED = 10  # rows at risk; an event among fewer drags the whole curve down
CHECKPOINTS = 8  # times at which the design effect of a curve is found


@dataclass(frozen=True, eq=False)
class Arm:
    """Rows in order of `time`. Each stands for `repeats` rows of that sampling weight, in one numbered `cluster`."""

    time: Floats
    event: Bools
    entry: Floats | None
    weights: Floats
    repeats: Floats
    cluster: Ints | None

    @property
    def totals(self) -> Floats:
        """The weight of each row with its repeats."""
        return self.weights * self.repeats

    @cached_property
    def kaplan_meier(self) -> KaplanMeier:
        """The risk table at this group's own event times."""
        return KaplanMeier.of(self.time, self.event, self.entry, self.totals, self.totals * self.weights)

    def table(self, times: Floats) -> tuple[Floats, Floats]:
        """Return the weight at risk, and that of the events, at sorted `times`."""
        sets = RiskSets(times, self.time, self.entry)
        at_risk, (hit, position) = sets.total(self.totals), self.hits(sets)
        at_risk[at_risk < 1e-12 * self.totals.sum()] = 0  # with delayed entry, what is left of a difference
        return at_risk, np.bincount(position, self.totals[hit], len(times)).astype(float)

    def hits(self, sets: RiskSets) -> tuple[Bools, Ints]:
        """Return the rows whose event is at one of the sets' times, and the positions of those times."""
        hit = self.event & (np.r_[np.nan, sets.times][sets.until] == self.time)
        return hit, sets.until[hit] - 1

    def residuals(self, times: Floats, at_event: Floats, at_risk: Floats) -> Floats:
        """Return for each row `at_event` at its event, less the sum of `at_risk` over the `times` that it lived."""
        sets = RiskSets(times, self.time, self.entry)
        found, (hit, position) = -sets.met(at_risk), self.hits(sets)
        found[hit] += at_event[position]
        return found

    def influence(self, coefficients: Floats) -> Floats:
        """Return each row's influence on a sum of `coefficients` times the steps of −log Kaplan–Meier."""
        table = self.kaplan_meier
        left = table.at_risk - table.events
        slope = np.divide(coefficients, left, out=np.zeros(len(left)), where=left > 0)
        return self.residuals(table.times, slope, slope * table.hazards)

    @cached_property
    def df(self) -> float:
        """The degrees of freedom of a variance, from the effective number of clusters or rows."""
        if self.cluster is None:
            return degrees_of_freedom(float(self.totals.sum()), float(self.totals @ self.weights))
        weights = np.bincount(self.cluster, self.totals)
        return degrees_of_freedom(float(weights.sum()), float(weights @ weights))

    def risk(self, lower: float, upper: float) -> tuple[float, float]:
        """Return the risk of the event from `lower` to `upper`, given survival so far, and its effective size."""
        table = self.kaplan_meier
        inside = (table.times >= lower) & (table.times <= upper)
        survival = float(np.prod(1 - table.hazards[inside]))
        spread = variance([self], [self.influence(inside * survival)])
        at_risk = np.mean(self.table(np.array([lower, upper if survival else lower]))[0])
        plain = max(at_risk * self.totals.sum() / (self.totals @ self.weights), 1.0)
        return 1 - survival, survival * (1 - survival) / spread if 0 < survival < 1 and spread > 0 else plain

    def _after(self, start: float) -> Bools:
        """Return the event times that count for those who last to `start`. An event at time zero always does."""
        return self.kaplan_meier.times > (start or -1)

    def curve(self, start: float) -> Curve:
        """Return one less Kaplan–Meier for those who last to `start`, with the size that its variance implies."""
        table = self.kaplan_meier
        later = self._after(start)
        survival, logs = np.cumprod(1 - table.hazards[later]), table.greenwood[later].cumsum()
        if not later.any():
            return Curve(np.array([start]), np.array([start]), np.zeros(1), np.array([self.repeats.sum()]), least=start)
        known = (survival > 0) & (survival < 1) & (logs > 0)
        times, size = table.times[later], np.ones(len(survival))
        if known.any():
            size = np.interp(times, times[known], (1 - survival[known]) / (survival[known] * logs[known]))
            if self.cluster is not None or np.ptp(self.weights):
                marks = np.flatnonzero(known)[np.linspace(0, known.sum() - 1, CHECKPOINTS + 1).astype(np.intp)]
                steps = (later & (table.times <= times[mark]) for mark in marks)
                effects = [variance([self], [self.influence(1.0 * step)]) for step in steps] / logs[marks]
                size /= np.interp(times, times[marks], np.maximum(effects, max(np.median(effects), 1e-3)))
        return Curve(times, times, 1 - survival, size, self.df, start)

    def restricted_mean(self, start: float, horizon: float) -> tuple[float, Floats]:
        """Return the mean time lived from `start` to `horizon`, and each row's influence on it."""
        table = self.kaplan_meier
        survival = np.cumprod(np.r_[1, 1 - table.hazards * self._after(start)])
        areas = survival * np.diff(np.r_[start, table.times.clip(start, horizon), horizon])
        ahead = areas[::-1].cumsum()[::-1]
        return float(ahead[0]), -self.influence(ahead[1:] * self._after(start))


def variance(arms: list[Arm], influences: list[Floats]) -> float:
    """Return the sandwich variance of a sum of rows' influences. For plain rows and Kaplan–Meier it is Greenwood's."""
    if arms[0].cluster is None:
        return float(sum(arm.repeats @ np.square(arm.weights * own) for arm, own in zip(arms, influences, strict=True)))
    clusters = np.concatenate([arm.cluster for arm in arms])
    amounts = [arm.totals * own * np.sqrt(1 + 1 / max(arm.df, 1)) for arm, own in zip(arms, influences, strict=True)]
    return float(np.square(np.bincount(clusters, np.concatenate(amounts))).sum())
