"""The values of one variable in groups."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.comparison.counts import Counter, Counts
from statsel.comparison.curves import Curve, Estimate, degrees_of_freedom, difference, discount, share_interval
from statsel.comparison.reading import Rows
from statsel.comparison.regions import Region
from statsel.comparison.resampling import UNITS, Permutation, Resampler, SignFlips, contrasted, local_weights, nearby
from statsel.comparison.scales import Scales
from statsel.comparison.subject import Pair, Subject, cluster_notes, empty_groups, refuse_missing
from statsel.data.codes import SAMPLED_ROWS, repeated_far_values
from statsel.data.findings import Dropped, RepeatedFarValue, Weightless
from statsel.data.rows import LARGEST, total_weight, weighting
from statsel.data.sample import Chunk
from statsel.errors import StatselError, TooLittleData

LEAST_ROUNDED = 5  # distinct values; fewer are categories, not a rounded measurement
CHECKPOINTS = 64  # at which the design effect of the distribution function is found
PIECES = 2 * UNITS  # the units into which weighted rows are gathered


@dataclass(frozen=True, eq=False, kw_only=True)
class Values(Subject):
    """The counts of each group, and the `unit` that the values are multiples of, or zero."""

    counts: Counts
    unit: float

    @property
    def calibration(self) -> str:
        return "permutation" if self.counts.exchangeable else "sign flips"

    def resampler(self, groups: Sequence[int], rng: np.random.Generator) -> Resampler | None:
        counts = self.counts.of_groups(list(groups)).occupied().coarse()
        if len(counts.lower) < 2:
            return None
        if counts.exchangeable:
            return Permutation(counts.lower, counts.upper, counts.rows)
        scales = Scales.of_values(counts.rows.sum(axis=0), counts.lower, counts.upper)
        return sign_flips(counts, scales, None, rng)

    def shares(self, pair: Pair, region: Region) -> tuple[Estimate, Estimate]:
        return share_of(self.counts, pair[0], region), share_of(self.counts, pair[1], region)

    @cached_property
    def curves(self) -> list[Curve]:
        """Each group's distribution function."""
        return [_curve(self.counts.of_groups([group]).occupied()) for group in range(len(self.sizes))]

    def quantile_differences(self, pair: Pair, q: Floats, z: float) -> Estimate:
        """With rounded values, the interval holds both the recorded quantiles' difference and the unrounded one."""
        recorded, unrounded = (
            difference(*(self.curves[group].quantiles(q, z, unit) for group in pair[::-1])) for unit in (0, self.unit)
        )
        return np.array([recorded[0], np.minimum(recorded[1], unrounded[1]), np.maximum(recorded[2], unrounded[2])])


def count_rows(rows: Rows, missing: str) -> tuple[Counter, dict[str, Any]]:
    """Check and count the rows. Return their counter, and the fields of `Values`."""
    sample = rows.sample if rows.grouping is None else rows.sample.mapped(_without_unlabelled)
    name, scale, counter = sample.names[0], sample.scales[0], Counter(sample, len(rows.levels))
    census, dropped = counter.census, counter.census.missing + rows.unlabelled
    refuse_missing(dropped, missing)
    if census.rows < 2:
        raise TooLittleData(f"{name!r} has {census.rows} usable rows, and a comparison needs at least 2. Supply more.")
    if max(-census.low[0], census.high[0]) > LARGEST:
        raise StatselError(
            f"{name!r} runs from {census.low[0]:g} to {census.high[0]:g}. Mark infinite or stray values as missing "
            "with NaN, or rescale it."
        )
    counts = counter.fine()
    present = counts.rows.sum(axis=1) > 0
    counts = counts.of_groups(np.flatnonzero(present).tolist())
    for weights in counts.weights:
        total_weight(weights)
    findings = [found for found in (Dropped(dropped), Weightless(census.weightless)) if found.rows]
    findings += weighting(census.rows, float(counts.sizes.sum())) + _far_values(name, rows, counts)  # type: ignore[arg-type]
    notes, n_clusters = [*map(str, findings), *empty_groups(rows.levels, present)], None
    if counter.clustered:
        n_clusters = None if counter.cluster_numbers is None else len(counter.cluster_numbers)
        notes += cluster_notes(n_clusters, np.array([_units(counts, group) for group in range(len(counts.sums))]))
    digest = hashlib.sha256(counts.lower.tobytes() + counts.rows.tobytes() + counts.weights.astype("f4").tobytes())
    return counter, {
        "name": name,
        "scale": scale,
        "grouping": rows.grouping,
        "levels": [level for level, kept in zip(rows.levels, present, strict=True) if kept],
        "sizes": counts.rows.sum(axis=1),
        "n_dropped": dropped,
        "n_clusters": n_clusters,
        "notes": tuple(notes),
        "data_hash": digest.hexdigest()[:16],
        "counts": counts,
        "unit": _unit(counts),
    }


def _without_unlabelled(chunk: Chunk) -> Chunk:
    if chunk.labels is None or chunk.labels.min(initial=0) >= 0:
        return chunk
    return chunk._replace(columns=(np.where(chunk.labels < 0, np.nan, chunk.columns[0]), *chunk.columns[1:]))


def _far_values(name: str, rows: Rows, counts: Counts) -> list[Any]:
    """Look for codes such as -9999 among evenly spaced ranks, and return them with their true counts."""
    pooled = counts.rows.sum(axis=0)
    n, scale = min(int(pooled.sum()), SAMPLED_ROWS), rows.sample.scales[0]
    cells = pooled.cumsum().searchsorted((np.arange(n) + 0.5) * (pooled.sum() / n))
    found: list[Any] = repeated_far_values([name], counts.lower[cells, None], {0: scale})
    if not found:
        return found
    repeated = np.unique(cells[1:][np.diff(cells) == 0])
    held = {
        scale.describe(float(counts.lower[c])): int(pooled[c]) for c in repeated if counts.lower[c] == counts.upper[c]
    }
    return [
        RepeatedFarValue(name, f.value, held[f.value], held[f.value] / pooled.sum()) for f in found if f.value in held
    ]


def _unit(counts: Counts) -> float:
    """Return the step of the lattice that tied values lie on, or zero."""
    gaps = np.diff(counts.lower)
    if len(gaps) < LEAST_ROUNDED - 1 or counts.rows.sum(axis=0).max() < 2 or (counts.lower < counts.upper).any():
        return 0.0
    steps = gaps / max(gaps.min(), gaps.max() * 1e-9)
    return float(gaps.sum() / steps.round().sum()) if np.allclose(steps, steps.round(), 1e-5, 0) else 0.0


def _units(counts: Counts, group: int) -> int:
    return int(np.count_nonzero(counts.clusters(group).sum(axis=0)))


def _df(counts: Counts, group: int) -> float:
    """Return the degrees of freedom of a group's variances: its effective number of units, less one."""
    if counts.by_cluster is None:
        return (
            np.inf
            if counts.exchangeable
            else degrees_of_freedom(counts.weights[group].sum(), counts.squares[group].sum())
        )
    weights = counts.clusters(group).sum(axis=0)
    return degrees_of_freedom(weights.sum(), weights @ weights)


def _effective_sizes(counts: Counts, group: int, start: Ints, stop: Ints) -> Floats:
    """Return the rows that would give a group's share in each run of cells as precisely as it is known."""
    weights, squares = (np.r_[0, each[group].cumsum()] for each in (counts.weights, counts.squares))
    share, size = (weights[stop] - weights[start]) / weights[-1], counts.sizes[group]
    if counts.by_cluster is None:
        inside = squares[stop] - squares[start]
        variance = inside * (1 - share) ** 2 + (squares[-1] - inside) * share**2
    else:
        table = counts.clusters(group)
        totals = table.sum(axis=0)
        inside = np.array([table[first:last].sum(axis=0) for first, last in zip(start, stop, strict=True)])
        units = np.count_nonzero(totals)
        leverage = np.maximum(1 - totals / weights[-1], 1 / units)  # the jackknife's correction
        variance = np.square((inside - np.outer(share, totals)) / leverage).sum(axis=1) * (1 - 1 / units)
    binomial = share * (1 - share) * weights[-1] ** 2
    found = np.divide(
        binomial, variance, out=np.full(len(share), size), where=(variance > 0) & (binomial > 1e-9 * variance)
    )
    return np.asarray(np.minimum(found, counts.rows[group].sum()))


def _curve(counts: Counts) -> Curve:
    """Return the curve of a lone group. A tail, where few units show the design effect, takes that of the middle."""
    running = counts.weights[0].cumsum()
    cdf, size = running / running[-1], np.full(len(running), counts.rows.sum())
    if not counts.exchangeable:
        marks = np.unique(cdf.searchsorted(np.arange(1, CHECKPOINTS) / CHECKPOINTS))
        sizes = _effective_sizes(counts, 0, 0 * marks, marks + 1)
        size = np.interp(cdf, cdf[marks], np.minimum(sizes, np.interp(0.5, cdf[marks], sizes)))
    return Curve(counts.lower, counts.upper, cdf, size, _df(counts, 0))


def share_of(counts: Counts, group: int, region: Region) -> Estimate:
    """Return a group's share of a region, with its interval."""
    start, stop = counts.lower.searchsorted([region.lower]), counts.upper.searchsorted([region.upper], "right")
    share, size = counts.weights[group, start[0] : stop[0]].sum() / counts.weights[group].sum(), counts.sizes[group]
    if not counts.exchangeable:
        size = min(size, _effective_sizes(counts, group, start, stop)[0]) * discount(region.z, _df(counts, group))
    return share_interval(share, size, region.z)


def sign_flips(counts: Counts, scales: Scales, null: Floats | None, rng: np.random.Generator) -> SignFlips:
    """Return the resampler of weighted or clustered rows, against each other or the `null` probabilities."""
    totals, mix = counts.weights.sum(axis=1, keepdims=True), counts.sizes / counts.sizes.sum()
    shares = counts.weights / totals
    centre = mix @ shares if null is None else null
    amounts, pieces = _units_of_rows(counts, rng) if counts.by_cluster is None else _units_of_clusters(counts)

    def own(group: int) -> Floats:
        table = amounts(group) / totals[group]
        return np.asarray(table - np.outer(centre, table.sum(axis=0)))

    groups = contrasted(len(shares))
    pooled = 0.0 if null is not None else sum(share * own(group) for group, share in enumerate(mix))
    squares = counts.squares / totals**2
    heaviness = np.array([local_weights(*each) for each in zip(shares, squares, strict=True)])
    if null is not None:  # under the null, what a stretch lacks is the weight of rows that it missed, of any size
        lacking = 1 - np.minimum(nearby(shares[0]) / nearby(null), 1)
        heaviness += lacking * np.maximum(squares.sum() - heaviness, 0)
    factors = (np.eye(len(mix))[groups] - mix * (null is None)) ** 2
    noise = np.stack([factors @ (heaviness * centre), factors @ squares], axis=1)
    excess, bounds = [shares[group] - centre for group in groups], (counts.lower, counts.upper)
    return SignFlips(*bounds, scales, excess, lambda i: own(groups[i]) - pooled, pieces, noise, centre)


def _units_of_clusters(counts: Counts) -> tuple[Any, Ints]:
    assert counts.by_cluster is not None
    used = np.unique(counts.by_cluster[0] % UNITS)
    return lambda group: counts.clusters(group).toarray()[:, used], np.ones(len(used), np.intp)


def _units_of_rows(counts: Counts, rng: np.random.Generator) -> tuple[Any, Ints]:
    """Make one unit of a group's rows in a cell. Past `PIECES` of those, distant ones share a unit."""
    cell, group = np.nonzero(counts.squares.T)
    unit, squares = np.arange(len(cell)) % PIECES, counts.squares[group, cell]
    amount = np.sqrt(squares) * rng.choice([-1.0, 1.0], len(cell))
    pieces = np.bincount(unit, counts.weights[group, cell] ** 2 / squares).clip(1, 63).round().astype(np.intp)
    return partial(_scattered, (len(counts.lower), len(pieces)), group, cell, unit, amount), pieces


def _scattered(shape: tuple[int, int], group: Ints, cell: Ints, unit: Ints, amount: Floats, which: int) -> Floats:
    table, own = np.zeros(shape), group == which
    table[cell[own], unit[own]] = amount[own]
    return table
