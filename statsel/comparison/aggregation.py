"""The aggregated test of some groups, calibrated once for all its parts (Fromont and others, 2012)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats
from statsel.comparison.contrast import log_sum
from statsel.comparison.regions import Region, Scan, find_regions
from statsel.comparison.resampling import Resampler
from statsel.comparison.subject import Pair, Subject
from statsel.multitest.step_down import TIE, StepDownMaxT
from statsel.progress import progress

BLOCK = 256  # resamples at a time, whose windows then stay in cache
ENOUGH = 100  # resamples that beat the data, per thousand asked for; the p-value is then known to a tenth of itself


@dataclass(frozen=True, eq=False)
class Outcome:
    """The `statistic`, its `resampled` values, and for a single contrast the `scan` of its windows."""

    statistic: float
    resampled: Floats
    pvalue: float
    scan: Scan | None


def aggregate(resampler: Resampler, B: int, rng: np.random.Generator, *, stop_above: float = 1.0) -> Outcome:
    """Run the test. Resampling stops early once the p-value is sure to be large, and above `stop_above`.

    That p-value is Besag and Clifford's (1991), which is exact too.
    """
    observed = [contrast.excess[:, None] for contrast in resampler.contrasts]
    statistics, local = _statistic(resampler, observed, observed=True)
    statistic, scan = float(statistics[0]), Scan(resampler, local[:, 0]) if len(observed) == 1 else None
    to_beat, enough = statistic - TIE * max(abs(statistic), 1), max(ENOUGH, ENOUGH * B // 1000)
    resampled = np.empty(0)
    for done in range(0, B, BLOCK):
        statistics, local = _statistic(resampler, resampler.draw(min(BLOCK, B - done), rng))
        resampled = np.r_[resampled, statistics]
        beaten = np.flatnonzero(resampled >= to_beat)
        if len(beaten) >= enough and (pvalue := enough / (int(beaten[enough - 1]) + 1)) > stop_above:
            return Outcome(statistic, resampled, pvalue, None)
        if scan:
            scan.add(local)
    return Outcome(statistic, resampled, (len(beaten) + 1) / (B + 1), scan)


def _statistic(resampler: Resampler, excesses: Iterable[Floats], *, observed: bool = False) -> tuple[Floats, Floats]:
    """Return the log of the mean likelihood ratio for each column, and the last contrast's terms for its windows.

    Among several groups, either any one differs from the rest, or they all differ in the same smooth way.
    """
    priors = np.log([chance for *_, chance in resampler.contrasts[0].scales.alternatives])[:, None]
    alone, together = [], np.zeros_like(priors)
    for contrast, excess in zip(resampler.contrasts, excesses, strict=True):
        excess = np.ascontiguousarray(excess, float if observed else np.float32)  # only the data's can be vast
        smooth, local = contrast.smooth(excess, observed=observed), contrast.local(excess, observed=observed)
        alone.append(np.logaddexp(log_sum(smooth + priors), log_sum(local)))
        together = together + contrast.freedom * smooth
    if len(alone) == 1:
        return alone[0], local
    return np.logaddexp(log_sum(np.array(alone)) - np.log(len(alone)), log_sum(together + priors)), local


def run_family(
    subject: Subject, pairs: list[Pair], alpha: float, B: int, rng: np.random.Generator
) -> tuple[float, Floats, list[list[Region]]]:
    """Return the p-value of all the groups together, the adjusted p-value of each pair, and its regions.

    Each pair is resampled on its own, so a third group that differs cannot disturb it. No pair is rejected unless the
    whole is, and no region unless its pair is.
    """
    outcomes: dict[int, Outcome] = {}
    for index, pair in enumerate(progress(pairs, "Comparing groups", len(pairs))):
        if resampler := subject.resampler(pair, rng):
            outcomes[index] = aggregate(resampler, B, rng, stop_above=alpha if len(pairs) == 1 else 1.0)
    adjusted = np.ones(len(pairs))
    adjusted[list(outcomes)] = [outcome.pvalue for outcome in outcomes.values()]
    if len(subject.levels) > 3 and outcomes:  # of three groups that are not all alike, at most one pair is
        family = StepDownMaxT(np.array([outcome.statistic for outcome in outcomes.values()]))
        family.add(np.array([outcome.resampled for outcome in outcomes.values()]).T)
        adjusted[list(outcomes)] = family.adjusted()
    pvalue = float(adjusted[0])
    if len(pairs) > 1:
        resampler = subject.resampler(range(len(subject.levels)), rng)
        pvalue = aggregate(resampler, B, rng, stop_above=alpha).pvalue if resampler else 1.0
        adjusted = np.maximum(adjusted, pvalue)
    regions = {}
    if adjusted.min() <= alpha:
        scans = [outcome.scan for outcome in outcomes.values() if outcome.scan]
        regions = dict(zip(outcomes, find_regions(scans, alpha), strict=True))
    return pvalue, adjusted, [regions[index] if p <= alpha else [] for index, p in enumerate(adjusted)]
