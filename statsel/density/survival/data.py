"""The binned sample of censored times."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.binning.base import BinnedData
from statsel.binning.univariate import UnivariateData
from statsel.data.rows import screen
from statsel.data.sample import Chunk
from statsel.data.values import run_starts
from statsel.density.conditional.covariates import Covariate
from statsel.density.survival.kaplan_meier import KaplanMeier


@dataclass(frozen=True, eq=False, kw_only=True)
class SurvivalData(BinnedData):
    """The cells are the distinct rows, in order of time. Each is at risk after its `entry` and up to its `time`.

    Attributes
    ----------
    start
        The time from which anyone is at risk.
    cause
        0 for a censoring, and otherwise one of 1 to `causes`.
    x
        The values of each of the `covariates`.
    events
        The times of the events, counted on their own. This says how they were recorded.
    survey_squares
        With unequal sampling weights, `sum_sq_weights` before any allowance for rows that repeat too often.
    """

    time: Floats
    cause: Ints
    entry: Floats | None = None
    start: float = 0.0
    causes: int = 1
    x: tuple[Floats, ...] = ()
    covariates: tuple[Covariate, ...] = ()
    events: UnivariateData | None = None
    survey_squares: Floats | None = None

    @property
    def last(self) -> float:
        """The last observed time."""
        return float(self.time[-1])

    @property
    def censored(self) -> bool:
        """Whether any row is censored."""
        return not self.cause.all()

    @cached_property
    def kaplan_meier(self) -> KaplanMeier:
        """The unsmoothed estimate, of an event of any cause."""
        rows = self.time, self.cause, self.entry, self.weight, self.sum_sq_weights
        return KaplanMeier.of(*rows) if self.survey_squares is None else KaplanMeier.of(*rows).surveyed(*rows)

    def cause_shares(self, times: Floats) -> Floats:
        """Return each cause's share of the events at some of the event times, a row for each cause."""
        if self.causes == 1:
            return np.ones((1, len(times)))
        rows = (self.cause > 0) & np.isin(self.time, times)
        slots = (self.cause[rows] - 1) * len(times) + times.searchsorted(self.time[rows])
        events = np.bincount(slots, self.weight[rows], self.causes * len(times)).reshape(self.causes, -1)
        return np.asarray(events / np.maximum(events.sum(axis=0), np.finfo(float).tiny))

    @property
    def pattern(self) -> Array:
        gaps = np.diff(self.time[:33])
        return np.append(self.units, gaps[1:] > 1.01 * gaps[:-1])

    def locate(self, chunk: Chunk) -> tuple[Chunk, Ints]:
        """Take a chunk whose one column holds the cells, as `distinct_rows` gives them."""
        chunk = screen(chunk)[0]
        return chunk, chunk.columns[0].astype(np.intp)


def distinct_rows(columns: Sequence[Floats]) -> tuple[Ints, Ints]:
    """Return a row for each cell, in order of the first column whatever the rows' order, and the cell of each row."""
    order = columns[0].argsort()
    changes = np.zeros(len(order), bool)
    changes[run_starts(columns[0][order])] = True
    if not changes.all():
        order = np.lexsort(columns[::-1]) if len(columns) == 2 else np.lexsort((_scrambled(columns[1:]), columns[0]))
        for column in columns[1:]:
            changes[run_starts(column[order])] = True
    cell = np.empty(len(order), np.intp)
    cell[order] = changes.cumsum() - 1
    return order[changes], cell


def _scrambled(columns: Sequence[Floats]) -> Array:
    """Return a key that equal rows share, and whose order has nothing to do with their values."""
    key = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        key = (key ^ (column + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(29)
    return key


class Exposure:
    """The time that rows spend at risk in the bins between `edges`. A bin holds its upper edge."""

    def __init__(self, edges: Floats, time: Floats, entry: Floats | None = None) -> None:
        self.edges, self.widths = edges, np.diff(edges)
        self.ends = [self._place(time)] + ([] if entry is None else [self._place(entry)])

    def _place(self, times: Floats) -> tuple[Ints, Floats]:
        bins = self.edges[1:-1].searchsorted(times)
        return bins, np.clip(times - self.edges[bins], 0, self.widths[bins])

    @property
    def bins(self) -> Ints:
        """The bin in which each row leaves."""
        return self.ends[0][0]

    def total(self, weights: Floats) -> Floats:
        """Return the weighted time at risk in each bin."""
        lived = []
        for bins, past in self.ends:
            later = np.bincount(bins, weights, len(self.edges))[:0:-1].cumsum()[::-1]
            lived.append(np.bincount(bins, weights * past, len(self.widths)) + later * self.widths)
        if len(lived) == 1:
            return np.asarray(lived[0])
        return np.where(lived[0] > (1 + 1e-9) * lived[1], lived[0] - lived[1], 0)

    def integral(self, rates: Floats) -> Floats:
        """Return, for each row, the integral over its time at risk of `rates`, which has a column for each bin."""
        pieces = rates * self.widths
        before = np.zeros_like(pieces)
        np.cumsum(pieces[..., :-1], axis=-1, out=before[..., 1:])
        upper, *lower = (before.take(bins, axis=-1) + rates.take(bins, axis=-1) * past for bins, past in self.ends)
        return np.asarray(upper - lower[0] if lower else upper)
