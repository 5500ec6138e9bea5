"""The elementary tests: one estimate, margin and p-value for each hypothesis."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.data.matrix import Matrix
from statsel.errors import StatselError, TooLittleData, present
from statsel.multitest.group_moments import GroupMoments, degrees_of_freedom, statistic
from statsel.subgaussian.clusters import crossed, influence
from statsel.subgaussian.fit import Estimates, MeanEstimator, estimate_means
from statsel.subgaussian.margins import DifferenceMargin, Margin, StudentMargin

SMALLEST_PVALUE = 1e-300  # no finite sample gives a p-value of zero


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the data say of each hypothesis. The `margin` is about the `centre`, which is compared with `null`.

    `groups` counts the means that each hypothesis compares. With more than two, the estimate is their range, the
    margin's standard error is that of the least precise difference, and `root` is the root of Welch's F.
    `constant` and `short` mark the hypotheses that cannot be tested.
    """

    estimate: Floats
    centre: Floats
    null: Floats
    margin: Margin
    n: Ints
    constant: Bools
    short: Bools
    groups: Ints | None = None
    root: Floats | None = None

    @property
    def tested(self) -> Ints:
        """The positions of the hypotheses that are tested."""
        return np.flatnonzero(~(self.constant | self.short))

    @property
    def statistic(self) -> Floats | None:
        """Student's or Welch's t, or the root of Welch's F. Sub-Gaussian tests have none."""
        if self.root is not None or not isinstance(self.margin, StudentMargin):
            return self.root
        with np.errstate(all="ignore"):
            return np.where(self.constant | self.short, np.nan, (self.centre - self.null) / self.margin.se)

    def pvalues(self, alternative: str) -> Floats:
        """Return each hypothesis's own p-value, or NaN if it is not tested."""
        tested, pvalues = self.tested, np.full(len(self.n), np.nan)
        if not len(tested):
            raise TooLittleData("Every column is constant or has too few values, so nothing can be tested. Add data.")
        margin, distance = self.margin.take(tested), (self.centre - self.null)[tested]
        if self.root is not None and self.groups is not None and isinstance(margin, StudentMargin):
            from scipy.special import fdtrc

            found = fdtrc(self.groups[tested] - 1, margin.df, self.root[tested] ** 2)
        elif alternative == "two-sided":
            found = margin.pvalue(distance, 2)
        else:
            found, agrees = margin.pvalue(distance, 1), (distance > 0) == (alternative == "larger")
            found = np.where(agrees, found, 1 - found if isinstance(margin, StudentMargin) else 1)
        pvalues[tested] = np.clip(found, SMALLEST_PVALUE, 1)
        return pvalues


def panel_of(units: Matrix) -> GroupMoments:
    """Return the panel of the groups that have two rows or more, or of their difference if they share clusters."""
    if crossed(units):
        differences = _shared_differences(units)
        return GroupMoments.of(differences, np.array([len(differences)]))
    values, large = units.by_group(), units.sizes > 1
    if large.sum() < min(len(large), 2):
        what = "clusters" if units.n_clusters else "rows"
        raise TooLittleData(
            f"A test needs two or more {what}{' in each of two groups' if len(large) > 1 else ''}. Add data."
        )
    return GroupMoments.of(values if large.all() else values[np.repeat(large, units.sizes)], units.sizes[large])


def _shared_differences(units: Matrix) -> Floats:
    """Return a row for each cluster, whose mean and standard error are those of the difference of two groups."""
    if len(units.levels) > 2:
        raise StatselError(
            f"Clusters span the {len(units.levels):,} groups of {units.grouping!r}, and no joint test allows for that. "
            "Compare two groups with subset=, or all pairs with RobustMean.from_formula(...).fit().pairwise()."
        )
    values, second = present(units.values), present(units.groups) == 1
    _, cluster = np.unique(present(units.clusters), return_inverse=True)
    errors, seen = np.zeros((2, int(cluster.max()) + 1, len(units.names)))
    np.add.at(errors, cluster, influence(units) * np.where(second, 1, -1)[:, None])
    np.add.at(seen, cluster, ~np.isnan(values))
    count, enough = (seen > 0).sum(axis=0), (units.counts > 1).all(axis=0)
    means = np.array([np.nansum(values[rows], axis=0) for rows in (~second, second)]) / np.maximum(units.counts, 1)
    return np.where((seen > 0) & enough, means[1] - means[0] + errors * np.sqrt(count * (count - 1.0)), np.nan)


def student_evidence(group_moments: GroupMoments, null: Floats, least_variance: float = 0.0) -> Evidence:
    """Return Student's or Welch's tests. A constant column is tested only if it has a known `least_variance`."""
    k, count, errors = len(group_moments.sizes), group_moments.count, group_moments.errors
    groups = (count > 1).sum(axis=0)
    short, constant = groups < min(k, 2), group_moments.overall_variance == 0
    root = None
    with np.errstate(all="ignore"):
        df = np.where(short | (constant & (k > 1)), 1, degrees_of_freedom(errors, count))
        mean = np.where(count > (k > 2), group_moments.mean, np.nan)
        if k <= 2:
            estimate = (
                group_moments.anchor + group_moments.unit * mean[0]
                if k == 1
                else group_moments.unit * (mean[1] - mean[0])
            )
        else:
            estimate = group_moments.unit * (np.fmax.reduce(mean) - np.fmin.reduce(mean))
            root = np.where(short | constant, np.nan, statistic(group_moments.mean, errors, count))
        se = group_moments.unit * np.sqrt(np.sort(np.where(count > 1, errors, 0), axis=0)[-2:].sum(axis=0))
        if least_variance:
            se, constant = np.where(constant, np.sqrt(least_variance / count[0]), se), np.zeros_like(constant)
    margin = StudentMargin(se, df, np.zeros(len(se)))
    n = count.sum(axis=0).astype(np.intp)
    return Evidence(estimate, estimate, null, margin, n, constant & ~short, short, groups, root)


def bounded_evidence(
    units: Matrix, null: Floats, sigma: Floats | None, test: str, alpha: float, sides: int, rng: np.random.Generator,
    *, skip_constant: bool,
) -> tuple[Evidence, Estimates]:  # fmt: skip
    """Return sub-Gaussian tests. The estimator is tuned once, for the first step, to keep the successor monotone."""
    k = len(units.levels)
    if k > 2:
        raise StatselError(
            f"test={test!r} compares two groups, and {units.grouping!r} has {k:,}. Use the default test, "
            f"or RobustMean.from_formula(...).fit(method={test!r}).pairwise()."
        )
    values = present(units.values)
    constant = (np.fmin.reduce(values) == np.fmax.reduce(values)) & skip_constant
    level = alpha / max(int((~constant & (units.counts > 1).all(axis=0)).sum()), 1)
    found = estimate_means(units, MeanEstimator(test, level / k, sides), sigma, rng, alpha)
    estimate, margin = found.estimate, found.margin
    if k == 2:
        first, second = np.arange(len(estimate)).reshape(-1, 2).T
        estimate = estimate[second] - estimate[first]
        margin = DifferenceMargin.of(margin.take(second), margin.take(first), level)
    short = np.isnan(estimate)
    if sigma is None:
        constant |= (found.spread.reshape(-1, k) == 0).all(axis=1)
    return Evidence(estimate, estimate, null, margin, units.counts.sum(axis=0), constant & ~short, short), found
