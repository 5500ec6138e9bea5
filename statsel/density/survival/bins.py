"""Bins of time, the events and exposure in them, and the bases in which a log-hazard is smooth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Floats
from statsel.density.survival.data import Exposure, SurvivalData
from statsel.density.survival.periods import Spells
from statsel.errors import present

SHIFTS = (0.1, 1.0)  # δ as a share of the median event time; one nearer zero is added
WIDE_GAPS = 4
FEW_BINS = 36  # no more than these are thinned


@dataclass(frozen=True, eq=False)
class Bins:
    """Bins that resolve both the events and the whole follow-up. Of many edges, every `thinning`-th is kept."""

    binned: SurvivalData
    spells: Spells
    thinning: int = 1

    @cached_property
    def _events(self) -> tuple[Floats, Floats]:
        """The sorted times of the events from the start, and their running weight."""
        happened = np.flatnonzero(self.spells.cause)
        happened = happened[self.spells.time[happened].argsort(kind="stable")]
        return self.spells.time[happened] - self.binned.start, self.spells.weigh(self.binned.weight)[happened].cumsum()

    @property
    def n_events(self) -> int:
        """The number of events."""
        return present(self.binned.events).nobs

    @cached_property
    def quantiles(self) -> Floats:
        """Evenly spaced quantiles of the event times, from the start."""
        (times, running), count = self._events, int(np.clip(self.n_events**0.5, 24, 96))
        found = times[running.searchsorted(running[-1] * (np.arange(count) + 0.5) / count)]
        return np.asarray(np.maximum(found, 1e-12 * times[-1]))

    @property
    def _sparse(self) -> Floats:
        """Edges where events are too rare for the quantiles: toward both ends of them, and of their widest gaps."""
        times = self.binned.kaplan_meier.times - self.binned.start
        gaps = np.diff(times)
        widest = gaps.argpartition(-min(WIDE_GAPS, len(gaps)))[-WIDE_GAPS:]
        local = np.minimum(widest + 20, len(gaps)), np.maximum(widest - 20, 0)
        widest = widest[gaps[widest] > (times[local[0]] - times[local[1]]) / 2]
        steps = 4 ** np.arange(int(np.log(len(times) / len(self.quantiles) + 1) / np.log(4)) + 1) - 1
        firsts, lasts = (
            (np.r_[0, widest + 1][:, None] + steps).ravel(),
            (np.r_[widest, len(gaps)][:, None] - steps).ravel(),
        )
        near = times[np.r_[firsts, lasts].clip(0, len(gaps))]
        typical = np.median(gaps)
        approach = times[0] - np.geomspace(typical, max(times[0], typical), 12)[1:-1]
        return np.asarray(
            np.r_[near + np.repeat([-1, 1], len(firsts)) * typical / 2, approach[approach > times[0] / 2]]
        )

    @cached_property
    def edges(self) -> Floats:
        """The edges, from the start to the last time. They fall on the ends of whole periods."""
        quantiles, start = self.quantiles, self.binned.start
        end = max(self.binned.last, self.spells.time.max())
        spaced = np.linspace(0, end - start, 32), np.geomspace(quantiles[0] / 16, end - start, 32)
        inner = self.spells.periods.nearest(start + np.r_[quantiles, self._sparse, *spaced])
        edges = np.unique(np.r_[start, inner[(inner > start) & (inner < end)], end])
        inner = edges[1:-1][np.diff(edges)[1:] > 1e-9 * edges[1:-1]]
        return np.asarray(np.r_[start, inner[:: min(self.thinning, len(inner) // FEW_BINS + 1)], end])

    @cached_property
    def widths(self) -> Floats:
        """The bins' widths."""
        return np.diff(self.edges)

    @property
    def middles(self) -> Floats:
        """The bins' middles."""
        return self.edges[:-1] + self.widths / 2

    @cached_property
    def exposure(self) -> Exposure:
        """Where each spell is at risk."""
        return Exposure(self.edges, self.spells.time, self.spells.entry)

    def count(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the events in each bin, a row for each cause, and the time at risk."""
        weights, size = self.spells.weigh(weights), len(self.widths)
        slots = self.spells.cause * size + self.exposure.bins
        events = np.bincount(slots, weights, (self.binned.causes + 1) * size).reshape(-1, size)[1:].astype(float)
        return events, np.maximum(self.exposure.total(weights), events.sum(axis=0) * self.widths / 8)

    def scales(self, times: Floats) -> Floats:
        """Return `times` on five scales from 0 to 1: three of log(t + δ), the plain one and the events' ranks."""
        start, median = self.binned.start, np.median(self.quantiles)
        times, end = times - start, self.edges[-1] - start
        least = max(min(self.quantiles[0] / 4, 0.01 * median), 0.0 if self.binned.entry is None else start)
        shifts = np.array([least, *(median * shift for shift in SHIFTS)])[:, None]
        logs = np.log1p(times / shifts) / np.log1p(end / shifts)
        marks = np.r_[0, np.quantile(self.quantiles, np.arange(9) / 8), end]
        ranks = (np.interp(times, marks, np.linspace(0, 1, len(marks))) + logs[2]) / 2
        first, last = self._events[0][[0, -1]]
        plain = np.interp(times, [max(first - (last - first) / 4, 0), end], [0, 1])
        return np.vstack([logs, plain, ranks])

    @property
    def sines(self) -> int:
        """The number of sines that resolve what so many events can show."""
        return int(np.clip(3 * self.n_events**0.25, 12, 36))


def spline_basis(u: Floats, sines: int) -> Floats:
    """Return 1, a line, and sines that shrink as 1/k², at `u`. A ridge on the sines makes a cubic smoothing spline."""
    u, k = u[..., None], np.arange(1, sines + 1)
    return np.concatenate([np.ones_like(u), u - 0.5, np.sin(np.pi * k * u) / k**2], axis=-1)
