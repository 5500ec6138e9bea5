"""The windows in which groups are shown to differ, with the family-wise error held over all windows and pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.comparison.resampling import Resampler
from statsel.comparison.scales import SLOPE
from statsel.data.values import run_starts
from statsel.multitest.sequential import sequential_rejection
from statsel.multitest.step_down import TIE, critical_value

# Critical values of the log likelihood ratio lie in this range. Windows leave the family in these steps, which
# costs next to no power, and keeps a few numbers for each resample instead of one for each window.
RUNGS = np.arange(-4.0, 10.0, 0.5)


@dataclass(frozen=True)
class Region:
    """The values from `lower` to `upper`, the `sign` of the difference, and the `z` of a simultaneous interval."""

    lower: float
    upper: float
    sign: int
    z: float


class Scan:
    """The scores of one contrast's windows, and the resamples' maxima over the windows up to each rung of score."""

    def __init__(self, resampler: Resampler, scores: Floats) -> None:
        (contrast,) = resampler.contrasts
        self.lower, self.upper = resampler.lower, resampler.upper
        self.start, self.stop, self.offsets = contrast.scales.start, contrast.scales.stop, contrast.offsets
        self.signs = np.sign(contrast.scales.sums(contrast.excess)).astype(np.int8)
        self.scores = scores - TIE * np.maximum(np.abs(scores), 1)
        rungs = RUNGS.searchsorted(self.scores)
        order = np.argsort(rungs, kind="stable")
        self.members: list[Ints] = np.split(order, run_starts(rungs[order])[1:])
        self._blocks: list[Floats] = []

    def add(self, resampled: Floats) -> None:
        """Take in the scores of some resamples, one in each column."""
        self._blocks.append(np.maximum.accumulate([resampled[windows].max(axis=0) for windows in self.members]))

    def maxima(self, rungs: int) -> Floats:
        """Return each resample's maximum over the windows of the lowest `rungs`."""
        return np.concatenate([block[rungs - 1] for block in self._blocks])

    def regions(self, critical: float, widest: float) -> list[Region]:
        """Return the disjoint windows above `critical` that hold the most evidence, joined where they touch."""
        shown = np.flatnonzero(self.scores > critical)
        found: list[Region] = []
        last = -1
        for i in shown[_best_disjoint(self.start[shown], self.stop[shown], self.scores[shown] - critical)].tolist():
            z = float(np.sqrt(max(widest - self.offsets[i], 0) / SLOPE))
            region = Region(
                float(self.lower[self.start[i]]), float(self.upper[self.stop[i] - 1]), int(self.signs[i]), z
            )
            if self.start[i] == last and found[-1].sign == region.sign:
                before = found.pop()
                region = replace(region, lower=before.lower, z=max(z, before.z))
            found.append(region)
            last = self.stop[i]
        return found


def _best_disjoint(start: Ints, stop: Ints, gain: Floats) -> list[int]:
    """Return, from left to right, the disjoint intervals with the greatest total gain (weighted scheduling)."""
    order = np.argsort(stop, kind="stable")
    before = stop[order].searchsorted(start[order], "right").tolist()
    best = [0.0]
    for earlier, own in zip(before, gain[order].tolist(), strict=True):
        best.append(max(best[-1], best[earlier] + own))
    chosen, position = [], len(order)
    while position:
        if best[position] > best[position - 1]:
            chosen.append(int(order[position - 1]))
            position = before[position - 1]
        else:
            position -= 1
    return chosen[::-1]


def find_regions(scans: Sequence[Scan], alpha: float) -> list[list[Region]]:
    """Return the regions of each comparison, by stepping down from the resampled maxima over all of them.

    The hypotheses are the rungs. The comparisons were resampled apart, which for two-sided tests is conservative
    (Šidák, 1967).
    """
    rungs = [(index, rung) for index, scan in enumerate(scans) for rung in range(len(scan.members))]
    least = {(index, rung): scans[index].scores[scans[index].members[rung]].min() for index, rung in rungs}
    criticals: list[float] = []

    def successor(rejected: frozenset[tuple[int, int]]) -> list[tuple[int, int]]:
        left = {index: rung + 1 for index, rung in rungs if (index, rung) not in rejected}
        maxima = np.max([scans[index].maxima(count) for index, count in left.items()], axis=0)
        criticals.append(critical_value(np.sort(maxima), alpha))
        return [key for key in rungs if least[key] > criticals[-1]]

    sequential_rejection(successor, rungs)
    return [scan.regions(criticals[-1], criticals[0]) for scan in scans]
