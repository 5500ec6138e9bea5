"""Resampling for censored times, which holds however the groups were censored or entered."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.comparison.arms import WELL_OBSERVED, Arm
from statsel.comparison.contrast import Contrast
from statsel.comparison.resampling import UNITS, Resampler, SignFlips, contrasted, local_weights
from statsel.comparison.scales import Scales, cell_starts
from statsel.density.survival.kaplan_meier import RiskSets
from statsel.numerics.leverage import residual_room

LEAST_SHARE = 0.02  # of a group at risk; a risk up to a later time is all but certain in every group


@dataclass(frozen=True, eq=False)
class Pooled:
    """The event `times` at which groups can differ, the pooled sums at each, and where each cell of them starts.

    After the first `observed` cells, no two groups have many rows at risk.
    """

    times: Floats
    at_risk: Floats
    events: Floats
    starts: Ints
    observed: int

    @classmethod
    def of(cls, arms: list[Arm]) -> "Pooled":
        """Keep the times at which two groups are at risk and someone survives."""
        times = np.unique(np.concatenate([arm.kaplan_meier.times for arm in arms]))
        at_risk, events, groups = np.zeros((3, len(times)))
        for own_risk, own_events in (arm.table(times) for arm in arms):
            at_risk, events, groups = at_risk + own_risk, events + own_events, groups + (own_risk > 0)
        kept = (groups > 1) & (at_risk > events * (1 + 1e-9))
        starts = cell_starts(_event_rows(arms, times[kept]))
        well = np.sum([_well_observed(arm, times[kept][starts]) for arm in arms], axis=0) > 1
        observed = int(np.flatnonzero(well)[-1]) + 1 if well.any() else len(starts)
        return cls(times[kept], at_risk[kept], events[kept], starts, observed)

    def by_cell(self, amounts: Floats) -> Floats:
        """Return the sums in each cell of what each time holds."""
        return np.add.reduceat(amounts, self.starts)

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """The first and the last time of each cell."""
        return self.times[self.starts], self.times[np.r_[self.starts[1:], len(self.times)] - 1]


def _well_observed(arm: Arm, times: Floats) -> Bools:
    rows = RiskSets(times, arm.time, arm.entry).total(arm.repeats)
    most = rows.max(initial=0)
    return np.asarray(rows > max(min(WELL_OBSERVED, most / 4), LEAST_SHARE * most))


def _event_rows(arms: list[Arm], times: Floats) -> Floats:
    return np.asarray(sum(_event_sums(arm, times, arm.repeats) for arm in arms))


def _event_sums(arm: Arm, times: Floats, amounts: Floats) -> Floats:
    hit, position = arm.hits(RiskSets(times, arm.time))
    return np.bincount(position, amounts[hit], len(times)).astype(float)


class RiskSetDraws(Resampler):
    """Deals each event again among those who were then at risk. Permuting rows would need equal censoring.

    A small group whose events come early soon has few at risk, and so too small a variance. The data are therefore
    judged by no less than the mean of that variance and the one that the events realised.
    """

    def __init__(self, arms: list[Arm], pooled: Pooled) -> None:
        self.lower, self.upper = pooled.bounds
        self.events, groups = pooled.by_cell(pooled.events), contrasted(len(arms))
        ties = (pooled.at_risk - pooled.events) / np.maximum(pooled.at_risk - 1, 1)
        sums = []
        for at_risk, events in (arms[group].table(pooled.times) for group in groups):
            share = at_risk / pooled.at_risk
            expected = pooled.events * share
            spreads = expected * (1 - share), events * (1 - share) ** 2 + (pooled.events - events) * share**2
            sums.append([pooled.by_cell(each) for each in (events, expected, *np.multiply(spreads, ties))])
        observed, self.expected, variances, realised = np.array(sums).transpose(1, 0, 2)
        binomial = self.expected * (1 - self.expected / self.events)
        self.shrink = np.sqrt(np.divide(variances, binomial, out=np.zeros_like(binomial), where=binomial > 0))
        scales = Scales.of_hazards(self.events, variances.sum(axis=0), pooled.observed)
        self.contrasts = [
            Contrast(
                scales,
                own - expected,
                scales.basis**2 @ variance,
                scales.sums(variance),
                scales.sums(self.events),
                scales.sums(expected),
                floors=(scales.basis**2 @ ((variance + seen) / 2), np.zeros(len(scales.start))),
                freedom=1 - expected.sum() / self.events.sum(),
            )
            for own, expected, variance, seen in zip(observed, self.expected, variances, realised, strict=True)
        ]

    def draw(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        left, rest = np.repeat(self.events.astype(np.int64)[:, None], count, axis=1), self.events
        for expected, shrink in zip(self.expected, self.shrink, strict=True):
            taken = rng.binomial(left, (expected / np.maximum(rest, 1e-300)).clip(0, 1)[:, None])
            yield (taken - expected[:, None]) * shrink[:, None]
            left, rest = left - taken, rest - expected


def score_flips(arms: list[Arm], pooled: Pooled, rng: np.random.Generator) -> SignFlips:
    """Return the resampler of weighted or clustered times, which flips the log-rank scores of Lin and Wei (1989).

    A unit that is much of the weight at risk pulls the pooled hazard toward its own events, which hides its score. So
    scores are scaled for their leverage, as are the residuals of weighted means.
    """
    units, amounts, pieces = _units(arms, rng)
    hazard, groups, cells = pooled.events / pooled.at_risk, contrasted(len(arms)), len(pooled.starts)
    cell_of = np.repeat(np.arange(cells + 1), np.diff(np.r_[pooled.starts, len(hazard), len(hazard) + 1]))

    def by_cell_and_unit(position: Ints, unit: Ints, amount: Floats) -> Floats:
        index = cell_of[position] * len(pieces) + unit
        return np.bincount(index, amount, (cells + 1) * len(pieces)).reshape(cells + 1, -1).astype(float)

    def lived(until: Ints, unit: Ints, amount: Floats, steps: Floats) -> Floats:
        """The sum of `steps` over the times before `until`: whole cells, and part of the last."""
        running = np.r_[0, steps.cumsum()]
        part = running[until] - running[np.r_[pooled.starts, len(steps)][cell_of[until]]]
        beyond = by_cell_and_unit(until, unit, amount)[:0:-1].cumsum(axis=0)[::-1]
        return np.asarray(beyond * pooled.by_cell(steps)[:, None] + by_cell_and_unit(until, unit, amount * part)[:-1])

    leverage = np.zeros((cells, len(pieces)))
    for arm, unit in zip(arms, units, strict=True):
        sets = RiskSets(pooled.times, arm.time, arm.entry)
        leverage += lived(sets.until, unit, arm.totals, hazard)
        if sets.since is not None:
            leverage -= lived(sets.since, unit, arm.totals, hazard)
    leverage /= pooled.by_cell(pooled.events)[:, None] * pieces
    room = residual_room(leverage, (leverage**2 @ pieces.astype(float))[:, None])

    def influence(index: int) -> Floats:
        share, total = arms[groups[index]].table(pooled.times)[0] / pooled.at_risk, np.zeros((cells, len(pieces)))
        for group, (arm, unit, amount) in enumerate(zip(arms, units, amounts, strict=True)):
            score, sets = (group == groups[index]) - share, RiskSets(pooled.times, arm.time, arm.entry)
            hit, position = arm.hits(sets)
            total += by_cell_and_unit(position, unit[hit], amount[hit] * score[position])[:-1]
            total -= lived(sets.until, unit, amount, score * hazard)
            if sets.since is not None:
                total += lived(sets.since, unit, amount, score * hazard)
        return np.asarray(total / np.sqrt(room))

    squares = [_event_sums(arm, pooled.times, arm.totals * arm.weights) for arm in arms]
    excess, noise, everyone = [], np.zeros((len(groups), 2, cells)), np.sum(squares, axis=0)
    for group, variances in zip(groups, noise, strict=True):
        own = np.array([*arms[group].table(pooled.times), squares[group]])
        excess.append(pooled.by_cell(own[1] - hazard * own[0]))
        for at_risk, events, squared in (own, (np.array([pooled.at_risk, pooled.events, everyone]) - own).clip(0)):
            heaviness = local_weights(pooled.by_cell(events), pooled.by_cell(squared))
            scores = (1 - at_risk / pooled.at_risk) ** 2
            variances += [heaviness * pooled.by_cell(hazard * at_risk * scores), pooled.by_cell(squared * scores)]
    events = pooled.by_cell(_event_rows(arms, pooled.times))
    scales = Scales.of_hazards(events, noise[:, 0].sum(axis=0), pooled.observed)
    return SignFlips(*pooled.bounds, scales, excess, influence, pieces, noise, np.zeros(cells))


def _units(arms: list[Arm], rng: np.random.Generator) -> tuple[list[Ints], list[Floats], Ints]:
    """Return each row's unit and the weight that it brings, and the independent rows in each unit."""
    splits = np.cumsum([len(arm.time) for arm in arms])
    if arms[0].cluster is not None:
        unit = np.unique(np.concatenate([arm.cluster for arm in arms]), return_inverse=True)[1] % UNITS
        return np.split(unit, splits[:-1]), [arm.totals for arm in arms], np.ones(unit.max() + 1, np.intp)
    unit = np.arange(splits[-1]) % (2 * UNITS)
    amounts = [arm.weights * np.sqrt(arm.repeats) * rng.choice([-1.0, 1.0], len(arm.time)) for arm in arms]
    pieces = np.bincount(unit, np.concatenate([arm.repeats for arm in arms])).clip(1, 63).astype(np.intp)
    return np.split(unit, splits[:-1]), amounts, pieces
