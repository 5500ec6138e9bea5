"""Columns within groups, reduced to what Student's and Welch's statistics need."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from statsel.arrays import Array, Bools, Floats, Ints

PROBE = 31  # rows whose median anchors a column, so that a huge offset costs no digits
FLAT = 1e-14  # a smaller standard deviation, relative to the mean, is rounding error


@dataclass(frozen=True, eq=False)
class GroupMoments:
    """Rows sorted by group, with each column less its `anchor` and over its `unit`. Missing values are zeros.

    `present` is None if nothing is missing. `count`, `mean` and `variance` have a row for each group.
    """

    values: Floats
    present: Bools | None
    sizes: Ints
    anchor: Floats
    unit: Floats
    count: Floats
    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, values: Floats, sizes: Ints) -> "GroupMoments":
        """Return the panel of `values`, whose groups follow each other and have the positive `sizes`."""
        absent = np.isnan(values)
        present = ~absent if absent.any() else None
        anchor = _anchor(values)
        values = np.subtract(values, anchor, order="C")
        if present is not None:
            values[absent] = 0
        unit = np.maximum(values.max(axis=0), -values.min(axis=0))
        unit[unit == 0] = 1
        values /= unit
        count = (
            np.repeat(sizes[:, None], len(unit), axis=1).astype(float) if present is None else totals(present, sizes)
        )
        mean = totals(values, sizes) / np.maximum(count, 1)
        variance = totals(np.square(_less(values, mean, sizes, present)), sizes) / np.maximum(count - 1, 1)
        variance[variance <= (FLAT * mean) ** 2] = 0
        return cls(values, present, sizes, anchor, unit, count, mean, variance)

    def take(self, columns: Ints) -> "GroupMoments":
        """Return the panel of some columns."""
        if len(columns) == len(self.unit):
            return self
        present = None if self.present is None else self.present[:, columns]
        rest = (each[..., columns] for each in (self.anchor, self.unit, self.count, self.mean, self.variance))
        return GroupMoments(self.values[:, columns], present, self.sizes, *rest)

    def shifted(self, difference: Floats) -> "GroupMoments":
        """Return the panel of two groups with `difference`, in the data's units, taken off the second."""
        values = self.values.copy() if self.present is None else np.where(self.present, self.values, np.nan)
        values[self.sizes[0] :] -= difference / self.unit
        return GroupMoments.of(values, self.sizes)

    def centred(self, columns: Bools) -> "GroupMoments":
        """Return the panel with the means of the groups taken off the marked columns."""
        if not columns.any():
            return self
        values = _less(self.values, self.mean * columns, self.sizes, self.present)
        return replace(self, values=values, mean=self.mean * ~columns)

    @cached_property
    def overall_variance(self) -> Floats:
        """The variance of each column over all the groups that have two values or more."""
        count = np.where(self.count > 1, self.count, 0)
        n = np.maximum(count.sum(axis=0), 2)
        between = count * (self.mean - (count * self.mean).sum(axis=0) / n) ** 2
        variance: Floats = ((count - 1) * self.variance + between).sum(axis=0) / (n - 1)
        return np.where(variance > (FLAT * np.abs(self.mean).max(axis=0)) ** 2, variance, 0)

    @cached_property
    def errors(self) -> Floats:
        """The squared standard error of each mean, which is infinite for fewer than two values.

        A group whose values are all the same borrows the variance of the whole column.
        """
        variance = np.where(self.variance > 0, self.variance, self.overall_variance)
        return np.where(self.count > 1, variance / np.maximum(self.count, 1), np.inf)


def totals(values: Array, sizes: Ints) -> Floats:
    """Return the sums of the rows of each group."""
    starts = np.cumsum(sizes) - sizes
    if len(sizes) > 16:
        return np.add.reduceat(values, starts, axis=0, dtype=float)
    return np.array([values[a : a + n].sum(axis=0, dtype=float) for a, n in zip(starts, sizes, strict=True)])


def _less(values: Floats, mean: Floats, sizes: Ints, present: Bools | None) -> Floats:
    residuals = values - (mean if len(sizes) == 1 else np.repeat(mean, sizes, axis=0))
    return residuals if present is None else residuals * present


def _anchor(values: Floats) -> Floats:
    probe = np.sort(values[:: max(1, len(values) // PROBE)], axis=0)
    anchor: Floats = probe[(~np.isnan(probe)).sum(axis=0) // 2, np.arange(values.shape[1])]
    if (unseen := np.isnan(anchor)).any():
        anchor[unseen] = np.nan_to_num(np.fmin.reduce(values[:, unseen], axis=0))
    return anchor


def statistic(mean: Floats, errors: Floats, count: Floats) -> Floats:
    """Return Student's t for one group, Welch's t for two, and the root of Welch's F for more.

    The first axis runs over the groups, and `errors` are the squared standard errors.
    """
    if len(mean) <= 2:
        t: Floats = (
            mean[0] / np.sqrt(errors[0]) if len(mean) == 1 else (mean[1] - mean[0]) / np.sqrt(errors[0] + errors[1])
        )
        return t
    weight = 1 / errors
    share = weight / weight.sum(axis=0)
    k = (count > 1).sum(axis=0)
    between = (weight * (mean - (share * mean).sum(axis=0)) ** 2).sum(axis=0) / (k - 1)
    root: Floats = np.sqrt(between / (1 + 2 * (k - 2) * imbalance(errors, count) / (k * k - 1)))
    return root


def imbalance(errors: Floats, count: Floats) -> Floats:
    """Return Welch's measure of how poorly the variances are known. For two groups it is 1/df."""
    weight = 1 / errors
    terms = (1 - weight / weight.sum(axis=0)) ** 2 / np.maximum(count - 1, 1)
    total: Floats = (terms * (count > 1)).sum(axis=0)
    return total


def degrees_of_freedom(errors: Floats, count: Floats) -> Floats:
    """Return the degrees of freedom of `statistic`; for Welch's F, those of its denominator."""
    if len(count) == 1:
        return np.asarray(count[0] - 1)
    df: Floats = ((count > 1).sum(axis=0) ** 2 - 1) / 3 / imbalance(errors, count)
    return df
