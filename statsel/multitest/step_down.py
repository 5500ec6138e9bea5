"""Step-down maxT (Westfall and Young, 1993), from blocks of resampled scores that are never held together."""

import numpy as np

from statsel.arrays import Floats, Ints

TIE = 1e-4  # scores this close count as equal: single precision may round the same arrangement differently


class StepDownMaxT:
    """Hypotheses in ascending order of their scores, and the records of each resample along that order.

    A record is a resampled score above all those before it. About ln p records give a resample's maximum over the
    lowest m hypotheses for every m, which is all that stepping down needs.
    """

    def __init__(self, scores: Floats) -> None:
        self.order = np.argsort(scores, kind="stable")
        self.scores = scores[self.order] - TIE * np.maximum(np.abs(scores[self.order]), 1)
        self._blocks: list[tuple[Ints, Floats]] = []

    def add(self, resampled: Floats) -> None:
        """Take in a block of resamples, one in each row."""
        running = np.take(resampled, self.order, axis=1)
        np.maximum.accumulate(running, axis=1, out=running)
        rises = np.ones(running.shape, bool)
        np.greater(running[:, 1:], running[:, :-1], out=rises[:, 1:])
        at = np.flatnonzero(rises)
        self._blocks.append(((at % len(self.order)).astype(np.int32), running.ravel()[at]))

    def _records(self) -> tuple[Ints, Ints, Floats]:
        """Return where each record starts and stops being the maximum, and its value."""
        starts, values = (np.concatenate(parts) for parts in zip(*self._blocks, strict=True))
        stops = np.roll(starts, -1)
        return starts, np.where(stops == 0, len(self.order), stops), values.astype(float)

    def maxima(self) -> Floats:
        """Return each resample's maximum over all hypotheses, in ascending order."""
        _, stops, values = self._records()
        return np.sort(values[stops == len(self.order)])

    def adjusted(self) -> Floats:
        """Return the adjusted p-values, in the order in which the scores were given."""
        starts, stops, values = self._records()
        p, resamples = len(self.order), np.count_nonzero(starts == 0)
        reach = np.clip(np.searchsorted(self.scores, values, "right"), starts, stops)
        beaten = np.cumsum(np.bincount(starts, minlength=p + 1) - np.bincount(reach, minlength=p + 1))[:p]
        adjusted = np.empty(p)
        adjusted[self.order] = np.maximum.accumulate((beaten[::-1] + 1) / (resamples + 1))[::-1]
        return adjusted

    def steps(self, alpha: float) -> Ints:
        """Return the step, from 1, at which each hypothesis is rejected at level `alpha`, or 0."""
        starts, stops, values = self._records()
        step, left, number = np.zeros(len(self.order), np.intp), len(self.order), 0
        while left:
            critical = critical_value(np.sort(values[(starts < left) & (left <= stops)]), alpha)
            if (kept := int(np.searchsorted(self.scores[:left], critical, "right"))) == left:
                break
            number += 1
            step[self.order[kept:left]], left = number, kept
        return step


def critical_value(maxima: Floats, alpha: float) -> float:
    """Return the score to exceed for a p-value of at most `alpha`, given the sorted resampled maxima."""
    allowed = np.count_nonzero(np.arange(1, len(maxima) + 1) / (len(maxima) + 1) <= alpha)
    return float(maxima[-allowed]) if allowed else np.inf
