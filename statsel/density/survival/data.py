"""The binned sample of right-censored times."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.binning.base import BinnedData
from statsel.binning.univariate import UnivariateData
from statsel.data.rows import screen
from statsel.data.sample import Chunk


@dataclass(frozen=True, eq=False, kw_only=True)
class SurvivalData(BinnedData):
    """The cells are the sorted distinct `event_times`, and then the `censoring_times`.

    A subject censored at the time of an event is at risk of it. `events` counts the events on their own.
    """

    event_times: Floats
    censoring_times: Floats
    events: UnivariateData | None = None

    @property
    def last(self) -> float:
        """The last observed time."""
        return float(self.censoring_times.max(initial=self.event_times[-1]))

    @property
    def pattern(self) -> Array:
        gaps = np.diff(self.event_times[:33])
        return np.append(self.units, gaps[1:] > 1.01 * gaps[:-1])

    def before(self, weights: Floats, times: Floats) -> tuple[Floats, Floats]:
        """Return the sums of `weights` over the events, and over all the rows, strictly before each time."""
        running = np.r_[0, weights.cumsum()]
        events = running[self.event_times.searchsorted(times)]
        return events, events + (
            running[len(self.event_times) + self.censoring_times.searchsorted(times)] - running[len(self.event_times)]
        )

    def at_risk(self, weights: Floats, times: Floats) -> Floats:
        """Return the sum of `weights` over the rows that last until each time."""
        return np.asarray(np.maximum(weights.sum() - self.before(weights, times)[1], 0))

    @cached_property
    def survival(self) -> Floats:
        """The Kaplan–Meier estimate just after each event time."""
        events = self.weight[: len(self.event_times)]
        survival = np.cumprod(1 - events / np.maximum(self.at_risk(self.weight, self.event_times), events))
        survival[-1] *= bool(
            self.censoring_times.size and self.censoring_times[-1] >= self.event_times[-1]
        )  # exactly zero if no one is left
        return survival

    def exposures(self, weights: Floats, edges: Floats) -> tuple[Floats, Floats]:
        """Return the events and the time at risk between each two edges. The last cell is closed."""
        times = np.r_[self.event_times, self.censoring_times]
        cuts = np.append(edges[:-1], np.nextafter(edges[-1], np.inf))
        events, gone = self.before(weights, cuts)
        lived = np.diff(self.before(weights * np.minimum(times, edges[-1]), cuts)[1]) - edges[:-1] * np.diff(gone)
        staying = np.maximum(weights.sum() - gone[1:], 0)
        staying[staying < 1e-12 * gone[-1]] = 0  # rounding error, which a long cell would magnify
        return np.diff(events), np.maximum(lived, 0) + staying * np.diff(edges)

    def locate(self, chunk: Chunk) -> tuple[Chunk, Ints]:
        chunk = screen(chunk)[0]
        time, event = chunk.columns
        return chunk, np.where(
            event == 1,
            self.event_times.searchsorted(time),
            len(self.event_times) + self.censoring_times.searchsorted(time),
        )
