"""Weighted means and their errors, from sums that add over chunks of rows.

A *unit* is a row, or all the rows of a cluster within a group. Its share of its series' weight is h, and S = Σh². The
error is the linearised one of a survey, with each residual scaled by 1/√(1 - 2h + S) so that the variance is unbiased
when the units' values are equally variable. The degrees of freedom are Satterthwaite's under the same model (Bell and
McCaffrey, 2002; Imbens and Kolesár, 2016). For clusters that is the least favourable case, that of identical rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.data.matrix import Matrix
from statsel.errors import present
from statsel.numerics.leverage import residual_room

PLAINLY_SKEWED = (1.5, 4.0)  # where the values' skewness starts to count, beyond most normal samples', and counts fully
CHUNK_ENTRIES = 2**16  # a chunk's dozen temporaries stay in cache
FEWEST_CHUNK_ROWS = 64
LEAST_SPREAD = 1e-5  # of 1 - S; below it 1 - 2h + S is lost in rounding error, and the units are as good as one


@dataclass(frozen=True, eq=False)
class Units:
    """Values sorted by group. `weights` has a column for each of theirs, or one for all; NaN is a missing value."""

    values: Floats
    groups: Ints
    weights: Floats | None = None
    repeats: Floats | None = None
    clusters: Ints | None = None

    @classmethod
    def of(cls, matrix: Matrix) -> "Units":
        """Return the rows of a matrix."""
        values = present(matrix.values)
        weights = None if matrix.weights is None else matrix.weights[:, None]
        if matrix.groups is None:
            return cls(values, np.zeros(len(values), np.intp), weights, matrix.repeats, matrix.clusters)
        order = np.argsort(matrix.groups.astype(np.min_scalar_type(len(matrix.levels))), kind="stable")
        return cls(values, matrix.groups, weights, matrix.repeats, matrix.clusters).take(order)

    def take(self, rows: Ints | slice) -> "Units":
        """Return some of the units."""
        held: list[Any] = [self.values, self.groups, self.weights, self.repeats, self.clusters]
        return Units(*(None if each is None else each[rows] for each in held))  # type: ignore[arg-type]

    def joined(self, other: "Units") -> "Units":
        """Return these clusters' units followed by the `other`'s. They are sorted again by `by_cluster`."""
        values, groups, weights, clusters = (
            np.concatenate([getattr(self, name), getattr(other, name)])
            for name in ("values", "groups", "weights", "clusters")
        )
        return Units(values, groups, weights, None, clusters)

    def chunks(self) -> Iterator["Units"]:
        """Yield the units a few at a time, and at least one chunk."""
        step = max(CHUNK_ENTRIES // self.values.shape[1], FEWEST_CHUNK_ROWS)
        return (self.take(slice(start, start + step)) for start in range(0, max(len(self.values), 1), step))

    @cached_property
    def own_weights(self) -> Floats:
        """The weight of each value, which is zero where it is missing."""
        return np.where(np.isnan(self.values), 0.0, 1.0 if self.weights is None else self.weights)

    def per_group(self, how: np.ufunc, values: Array, k: int, empty: float) -> Floats:
        """Return `values` reduced within each of `k` groups."""
        reduced = np.full((k, values.shape[1]), empty)
        starts = np.flatnonzero(np.diff(self.groups, prepend=-1))
        if len(starts):
            reduced[self.groups[starts]] = how.reduceat(values, starts, axis=0, dtype=float)
        return reduced

    def total(self, values: Array, k: int) -> Floats:
        """Return the sums of `values` in each group, with every unit as often as it repeats."""
        return self.per_group(np.add, values if self.repeats is None else values * self.repeats[:, None], k, 0.0)

    def by_cluster(self) -> "Units":
        """Return a unit for each cluster within each group: its weighted mean, with its total weight."""
        clusters = present(self.clusters)
        rows = self.take(np.lexsort((clusters, self.groups)))
        clusters = present(rows.clusters)
        new = (np.diff(rows.groups, prepend=-1) != 0) | (clusters != np.roll(clusters, 1))
        if not len(starts := np.flatnonzero(new)):
            return Units(rows.values, rows.groups, rows.own_weights, None, clusters)
        weights = rows.own_weights if rows.repeats is None else rows.own_weights * rows.repeats[:, None]
        totals, cell = np.add.reduceat(weights, starts), np.cumsum(new) - 1
        low = np.fmin.reduceat(rows.values, starts)
        with np.errstate(invalid="ignore"):
            means = low + np.add.reduceat(np.nan_to_num((rows.values - low[cell]) * (weights / totals[cell])), starts)
        return Units(means, rows.groups[starts], totals, None, clusters[starts])


@dataclass(frozen=True, eq=False)
class Totals:
    """What one pass finds, with a row for each group: counts, Σw, √Σw², weighted means and ranges."""

    count: Floats
    weight: Floats
    norm: Floats
    mean: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, units: Units, k: int) -> "Totals":
        """Return the totals of `units` in `k` groups."""
        return reduce(cls.__add__, (cls._of_chunk(chunk, k) for chunk in units.chunks()))

    @classmethod
    def _of_chunk(cls, units: Units, k: int) -> "Totals":
        weights, groups = units.own_weights, units.groups
        low, high = (units.per_group(how, units.values, k, np.nan) for how in (np.fmin, np.fmax))
        total = units.total(weights, k)
        share = weights / np.where(total > 0, total, 1)[groups]
        anchor = np.nan_to_num(np.clip(0, low, high))  # removes an offset, and no wild value can carry it off
        mean = anchor + units.total(share * np.nan_to_num(units.values - anchor[groups]), k)
        return cls(units.total(weights > 0, k), total, total * np.sqrt(units.total(share * share, k)), mean, low, high)

    def __add__(self, other: "Totals") -> "Totals":
        weight = self.weight + other.weight
        mean = self.mean + (other.mean - self.mean) * (other.weight / np.where(weight > 0, weight, 1))
        mean = np.where(self.weight > 0, mean, other.mean)
        return Totals(
            self.count + other.count, weight, np.hypot(self.norm, other.norm), mean,
            np.fmin(self.low, other.low), np.fmax(self.high, other.high),
        )  # fmt: skip

    @cached_property
    def span(self) -> Floats:
        """The unit in which residuals are summed, so that their cubes neither underflow nor overflow."""
        return np.where(self.high > self.low, self.high - self.low, 1.0)

    @cached_property
    def concentration(self) -> Floats:
        """S, the sum of the squared shares: one over Kish's effective sample size."""
        return np.square(self.norm / np.where(self.weight > 0, self.weight, 1))

    @property
    def several(self) -> Array:
        """Whether more than one unit has weight enough to show a variance."""
        return np.asarray((self.count > 1) & (1 - self.concentration > LEAST_SPREAD))

    def residuals(self, units: Units) -> tuple[Floats, Floats, Floats]:
        """Return each unit's share h, its residual in spans, and 1 - 2h + S."""
        groups = units.groups
        share = units.own_weights / np.where(self.weight > 0, self.weight, 1)[groups]
        residual = np.nan_to_num((units.values - self.mean[groups]) / self.span[groups])
        return share, residual, residual_room(share, self.concentration[groups])

    def influence(self, units: Units) -> Floats:
        """Return what each unit adds to the error of its mean, in spans. The squares sum to its variance."""
        share, residual, room = self.residuals(units)
        influence: Floats = share * residual / np.sqrt(room)
        return influence

    def products(self, units: Units) -> Floats:
        """Return, for each group, the sums of products of the columns' influences."""
        products = np.zeros((*self.mean.shape, self.mean.shape[1]))
        for chunk in units.chunks():
            influence = self.influence(chunk) * (1 if chunk.repeats is None else np.sqrt(chunk.repeats)[:, None])
            starts = np.flatnonzero(np.diff(chunk.groups, prepend=-1))
            for group, part in zip(chunk.groups[starts], np.split(influence, starts[1:]), strict=False):
                products[group] += part.T @ part
        return products

    def central_sums(self, units: Units) -> Floats:
        """Return the sums of the second pass, which `errors` reads. They add over any split of the units."""
        return reduce(np.add, map(self._central_sums, units.chunks()))

    def _central_sums(self, units: Units) -> Floats:
        share, residual, room = self.residuals(units)
        influence, b = share * residual / np.sqrt(room), share * share / room
        squares, q = influence * influence, self.concentration[units.groups] / 2 - share
        terms = [share * residual * residual, squares, squares * influence, b * b * (1 + 4 * q), b, b * q, b * q * q]
        for end in (self.low, self.high):
            at_end = units.values == end[units.groups]
            terms += [at_end, at_end * share]
        terms += [terms[0] * residual, share * share * share]
        return np.array([units.total(term, len(self.count)) for term in terms])

    def errors(self, sums: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the standard errors, the degrees of freedom and the skewness of the means."""
        _, squares, cubes, diagonal, b0, b1, b2 = sums[:7]
        with np.errstate(all="ignore"):
            df = np.square(self.concentration) / (diagonal + 2 * b0 * b2 + 2 * b1 * b1)
            se = np.where(self.high > self.low, self.span * np.sqrt(squares), 0)
            # A tail that fell on light units hardly shows in the influences, though it might as well have fallen on
            # heavy ones. The second skewness is that of a mean with these weights, of draws like these values.
            seen, shape = np.nan_to_num(cubes / squares**1.5), np.nan_to_num(sums[11] / sums[0] ** 1.5)
            expected = np.nan_to_num(shape * sums[12] / self.concentration**1.5)
            trust = np.interp(np.abs(shape), PLAINLY_SKEWED, (0, 1)) * (np.abs(expected) > np.abs(seen))
            skewness = np.where(se > 0, seen + trust * (expected - seen), 0)
        df = np.clip(np.nan_to_num(df), 1, np.maximum(self.count - 1, 1))
        return np.where(self.several, se, np.nan), df, np.clip(skewness, -1, 1)

    def description(self, sums: Floats) -> tuple[Floats, Floats]:
        """Return the standard deviations of the values, and their means without the farthest one."""
        upper = self.high - self.mean >= self.mean - self.low
        with np.errstate(all="ignore"):
            sd = self.span * np.sqrt(sums[0] / (1 - self.concentration))
            share = np.where(upper, sums[10] / sums[9], sums[8] / sums[7])
            without = self.mean - (np.where(upper, self.high, self.low) - self.mean) * share / (1 - share)
        return np.where(self.several, sd, np.nan), np.where(self.several, without, np.nan)
