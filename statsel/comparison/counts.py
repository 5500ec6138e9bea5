"""Each group's rows counted in cells that all the groups share. The cells depend only on the pooled rows."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from statsel.arrays import Array, Bools, Floats, Ints
from statsel.comparison.resampling import UNITS
from statsel.comparison.scales import cell_starts
from statsel.data.columns import Labels, rows_by_label
from statsel.data.rows import Census, row_sums, screen
from statsel.data.sample import Chunk, Sample
from statsel.data.values import DistinctValues, survey

MOST_SUMS = 2**21  # groups times cells
MOST_PARTS = 8  # into which the gap between two surveyed values is cut
TAIL_CELLS = 128  # beyond the surveyed values on each side
CROWDED = 16  # times the mean count; such a cell is cut up and counted again, until its point mass stands alone
MOST_PASSES = 5
FEW_GROUPS = 4  # up to here a scan for each group is faster than a sort of the labels
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Counts:
    """Sums by group and cell.

    Attributes
    ----------
    lower, upper
        The least and the greatest value in each cell.
    sums
        For each group, the sums of `data.rows.sum_by_cell`.
    by_cluster
        With clusters, a sparse table of weights as three arrays: group × UNITS + cluster, cell, and weight.
    """

    lower: Floats
    upper: Floats
    sums: Floats
    by_cluster: tuple[Ints, Ints, Floats] | None = None

    @property
    def rows(self) -> Floats:
        """The rows of each group in each cell."""
        return self.sums[:, 0]

    @property
    def weights(self) -> Floats:
        """Their weights."""
        return self.sums[:, self.sums.shape[1] // 2]

    @property
    def squares(self) -> Floats:
        """Their squared weights."""
        return self.sums[:, -1]

    @cached_property
    def sizes(self) -> Floats:
        """Kish's effective size of each group."""
        return np.asarray(self.weights.sum(axis=1) ** 2 / self.squares.sum(axis=1))

    @cached_property
    def exchangeable(self) -> bool:
        """Whether the rows are independent, with equal weights within each group."""
        return self.by_cluster is None and bool(np.allclose(self.sizes, self.rows.sum(axis=1), rtol=1e-9))

    def clusters(self, group: int) -> Any:
        """Return a group's weights by cell (rows) and cluster (columns), as a sparse array."""
        from scipy.sparse import csr_array

        assert self.by_cluster is not None
        owner, cell, weight = self.by_cluster
        own = slice(*owner.searchsorted([group * UNITS, (group + 1) * UNITS]))
        return csr_array((weight[own], (cell[own], owner[own] % UNITS)), shape=(len(self.lower), UNITS))

    def of_groups(self, groups: list[int]) -> "Counts":
        """Return the counts of some groups, in that order."""
        if self.by_cluster is None:
            return replace(self, sums=self.sums[groups])
        owner, cell, weight = self.by_cluster
        spans = owner.searchsorted(np.add.outer(groups, [0, 1]) * UNITS)
        kept = np.concatenate([np.arange(*span) for span in spans])
        owner = np.repeat(np.arange(len(groups)), spans[:, 1] - spans[:, 0]) * UNITS + owner[kept] % UNITS
        return replace(self, sums=self.sums[groups], by_cluster=(owner, cell[kept], weight[kept]))

    def occupied(self, also: Bools | bool = False) -> "Counts":
        """Return the cells that hold a row, and those that are `also` wanted."""
        kept = self.rows.any(axis=0) | also
        return self._moved(self.lower[kept], self.upper[kept], self.sums[:, :, kept], kept.cumsum() - 1)

    def coarse(self) -> "Counts":
        """Return the cells on which the tests are made."""
        starts = cell_starts(self.rows.sum(axis=0))
        stops = np.r_[starts[1:], len(self.lower)]
        sums, cells = np.add.reduceat(self.sums, starts, axis=2), np.repeat(np.arange(len(starts)), stops - starts)
        return self._moved(self.lower[starts], self.upper[stops - 1], sums, cells)

    def _moved(self, lower: Floats, upper: Floats, sums: Floats, cells: Ints) -> "Counts":
        table = self.by_cluster
        return Counts(lower, upper, sums, None if table is None else (table[0], cells[table[1]], table[2]))


class Counter:
    """Counts a sample whose labels are its `groups`, and whose second column, if any, numbers its clusters."""

    def __init__(self, sample: Sample, groups: int) -> None:
        self.sample, self.groups = sample, groups
        self.census: Census
        self.pilot: DistinctValues
        self.census, self.pilot, self.complete = survey(sample)
        self.clustered, self.cluster_numbers = len(sample.names) > 1, None
        if self.clustered and self.census.rows:
            _, found, complete = survey(sample.mapped(_clusters_first))
            self.cluster_numbers = found.values if complete else None

    def count(self, edges: Floats) -> Counts:
        """Return the counts below the first of the sorted `edges`, and from each up to the next."""
        job = partial(_count, edges, self.groups, self.census.clean, self.cluster_numbers)
        by_group, reach, table = self.sample.reduce(job, _add)
        sums = np.zeros((self.groups, *next(iter(by_group.values())).shape))
        sums[list(by_group)] = list(by_group.values())
        if table is None:
            return Counts(-reach[0], reach[1], sums)
        table = table.tocoo()
        return Counts(-reach[0], reach[1], sums, (table.row.astype(np.intp), table.col.astype(np.intp), table.data))

    def fine(self) -> Counts:
        """Return the counts of each distinct value, or of cells far narrower than a quantile's error."""
        values, room = self.pilot.values, MOST_SUMS // self.groups
        if self.complete and len(values) <= room:
            return self.count(values).occupied()
        edges = self._edges(room)
        for _ in range(MOST_PASSES):
            counts = self.count(edges).occupied()
            rows = counts.rows.sum(axis=0)
            crowded = (rows > CROWDED * rows.sum() / min(len(edges), room)) & (counts.lower < counts.upper)
            if not crowded.any():
                break
            low, high = counts.lower[crowded], counts.upper[crowded]
            cuts = np.linspace(low, high, int(np.clip(room // 4 // len(low), 3, 257)))
            edges = np.unique(np.r_[edges, cuts.ravel(), np.nextafter(low, np.inf)])
        return counts

    def _edges(self, room: int) -> Floats:
        """Return cuts at and between the surveyed values, widening cuts beyond them, and cuts around zero."""
        values = self.pilot.values[:: -(-len(self.pilot.values) // room)]
        between = np.linspace(values[:-1], values[1:], min(room // len(values), MOST_PARTS), endpoint=False)
        tails = []
        for last, inner, end in (
            (values[0], values[8], self.census.low[0]),
            (values[-1], values[-9], self.census.high[0]),
        ):
            if reach := end - last:
                step = min(abs(last - inner), abs(reach)) / TAIL_CELLS
                tails += [last + np.sign(reach) * np.geomspace(step, abs(reach), TAIL_CELLS), np.array([end])]
        alone = np.r_[0, self.census.low[0], values[-1]]
        return np.unique(np.concatenate([between.ravel(), *tails, alone, np.nextafter(alone, np.inf)]))


def _clusters_first(chunk: Chunk) -> Chunk:
    return chunk._replace(columns=chunk.columns[::-1])


def _units(numbers: Floats, known: Floats | None) -> Ints:
    """Return each cluster's unit: by its rank among the `known` clusters, or by a hash where there are too many."""
    if known is not None:
        return np.asarray(known.searchsorted(numbers) % UNITS)
    mixed = (numbers + 0.0).view(np.uint64)
    return np.asarray((((mixed ^ mixed >> np.uint64(32)) * _MIXER >> np.uint64(40)) % UNITS).astype(np.intp))


_Tally = tuple[dict[int, Floats], Floats, Any]


def _count(edges: Floats, groups: int, clean: bool, clusters: Floats | None, chunk: Chunk) -> _Tally:
    """Sort each group's values, which finds their cells and the cells' extremes faster than a search for each."""
    chunk = chunk if clean else screen(chunk)[0]
    members: list[Any] = [slice(None)]
    if chunk.labels is not None and groups <= FEW_GROUPS:
        members = [np.flatnonzero(chunk.labels == group) for group in range(groups)]
    elif chunk.labels is not None:
        members = rows_by_label(Labels("", chunk.labels, list(range(groups))))
    amounts, size = row_sums(chunk), len(edges) + 1
    by_group, reach, cells = {}, np.full((2, size), -np.inf), np.zeros(len(chunk.columns[0]), np.intp)
    for group, rows in enumerate(members):
        if not len(values := chunk.columns[0][rows]):
            continue
        order: Array | None = values.argsort() if amounts or len(chunk.columns) > 1 else None
        values = np.sort(values) if order is None else values[order]
        marks = np.r_[0, values.searchsorted(edges), len(values)]
        counts = np.diff(marks)
        held = np.flatnonzero(counts)
        reach[:, held] = np.maximum(reach[:, held], [-values[marks[held]], values[marks[held + 1] - 1]])
        by_group[group] = counts[None].astype(float)
        if order is not None:
            rows, own = order if isinstance(rows, slice) else rows[order], np.repeat(np.arange(size), counts)
            cells[rows] = own
            if amounts:
                by_group[group] = np.array([np.bincount(own, amount[rows], size) for amount in amounts])
    if len(chunk.columns) == 1:
        return by_group, reach, None
    from scipy.sparse import csr_array

    owners = _units(chunk.columns[1], clusters) + (0 if chunk.labels is None else chunk.labels * UNITS)
    weights = amounts[len(amounts) // 2] if amounts else np.ones(len(cells))
    return by_group, reach, csr_array((weights, (owners, cells)), shape=(groups * UNITS, size))


def _add(one: _Tally, other: _Tally) -> _Tally:
    shared = {group: one[0][group] + other[0][group] for group in one[0].keys() & other[0].keys()}
    return one[0] | other[0] | shared, np.maximum(one[1], other[1]), None if one[2] is None else one[2] + other[2]
