"""The hypotheses of a family as means of series, or differences of two, and the evidence on them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from statsel import limits
from statsel.arrays import Bools, Floats, Ints
from statsel.data.matrix import Matrix
from statsel.errors import StatselError, suggestion
from statsel.multitest.evidence import Evidence
from statsel.multitest.group_moments import degrees_of_freedom, statistic
from statsel.multitest.ratios import Ratios
from statsel.subgaussian.betting import BettingMargin
from statsel.subgaussian.calibration import ContrastMargin
from statsel.subgaussian.fit import Estimates, refuse_level
from statsel.subgaussian.margins import DifferenceMargin, Margin, StudentMargin
from statsel.subgaussian.radii import Bound
from statsel.subgaussian.summaries import Summaries
from statsel.subgaussian.wording import NEGLIGIBLE, name_of

FEW_COUNTS = 200  # more counts either pass 1, or are so rare that binomial limits serve
BETTING_PAIRS = 20_000  # each holds a table of limits
CENTRE_STEPS, CENTRE_HALVINGS = 3, 5  # to find the mean that several groups would share, which need not be precise


@dataclass(frozen=True, eq=False)
class Layout:
    """Which means each hypothesis is about. It has a `column`, and compares the group `second` with `first`.

    Those are None for one mean, and for all the groups of a column together. `means` and `sizes` have a row for each
    column and a column for each group, `shares` marks the columns of zeros and ones, and `robust` those whose `means`
    are not the ordinary ones.
    """

    column: Ints
    first: Ints | None = None
    second: Ints | None = None
    means: Floats | None = None
    sizes: Ints | None = None
    shares: Bools | None = None
    robust: Bools | None = None

    @classmethod
    def of_pairs(cls, matrix: Matrix, control: int | None) -> "Layout":
        """Return every pair of groups, or each other group with the `control`, for one column after another."""
        k, columns = len(matrix.levels), len(matrix.names)
        count = k * (k - 1) // 2 if control is None else k - 1
        limits.enforce(columns * count, limits.PAIRS, "pairs", "Compare fewer groups or columns, or name a control.")
        first, second = (
            np.triu_indices(k, 1) if control is None else (np.full(count, control), np.delete(np.arange(k), control))
        )
        return cls(np.repeat(np.arange(columns), count), np.tile(first, columns), np.tile(second, columns))

    def series(self, groups: int) -> tuple[Ints, Ints]:
        """Return the positions of the two series of each comparison."""
        assert self.first is not None and self.second is not None
        return self.column * groups + self.first, self.column * groups + self.second

    def described(self, matrix: Matrix, means: Floats, found: Summaries) -> "Layout":
        """Return the layout with the `means` that were compared."""
        shares = ((found.failure == 0) & (found.success == 1))[:: found.groups]
        moved = (np.abs(means - found.mean) > NEGLIGIBLE * found.se).reshape(-1, found.groups)
        robust = np.asarray(moved.any(axis=1))
        return replace(self, means=means.reshape(-1, found.groups), sizes=matrix.counts.T, shares=shares, robust=robust)


def control_group(matrix: Matrix, control: Any) -> int | None:
    """Return the position of the group `control`, given as its label or as that label's text."""
    if control is None:
        return None
    if matrix.grouping is None:
        raise StatselError("control names a group, and there are none. Use a formula such as 'y ~ group'.")
    names = [name_of(level) for level in matrix.levels]
    wanted = tuple(control) if isinstance(control, list) else control
    try:
        return matrix.levels.index(wanted) if wanted in matrix.levels else names.index(name_of(wanted))
    except ValueError:
        listed = ", ".join(f"{name!r:.40}" for name in names[:12]) + (", ..." if len(names) > 12 else "")
        raise StatselError(
            f"control={control!r:.60} is no group of {matrix.grouping!r}.{suggestion(control, names)} "
            f"The groups are {listed}."
        ) from None


def one_sample(found: Summaries, null: Floats, *, plain: bool, least_variance: float) -> Evidence:
    """Return the tests of single means. A constant column is tested only if it has a known `least_variance`."""
    short = found.n < 2
    if least_variance:
        found = replace(found, se=np.where(found.se == 0, np.sqrt(least_variance / np.maximum(found.n, 1)), found.se))
    # A few counts can be all zeros and ones. They are no proportion if the null value is one or more, and beside
    # other counts they get Student's limits as well as the binomial ones.
    found = replace(found, failure=np.where((found.failure <= null) & (null < found.success), found.failure, np.nan))
    if found.n.max() < FEW_COUNTS and ((found.low == 0) & ~found.proportion & (found.se > 0)).any():
        found = replace(found, independent=False)
    margin = _student(found.se, found.df) if plain else found.margin(shared=True)
    return Evidence(found.centre, found.centre, null, margin, found.n, (found.se == 0) & ~short, short)


def _student(se: Floats, df: Floats) -> StudentMargin:
    return StudentMargin(se, df, np.zeros(len(se)))


def independent_pairs(found: Summaries, layout: Layout, null: Floats, *, plain: bool, ratio: bool) -> Evidence:
    """Return the tests of differences between groups that share no cluster."""
    first, second = layout.series(found.groups)
    each = (found.without_skewness() if plain else found).margin(shared=True, subtracted=True)
    both = ContrastMargin.of(each.take(first), each.take(second))
    difference = found.centre[second] - found.centre[first]
    short = (found.n[first] < 2) | (found.n[second] < 2)
    return Evidence(
        difference, difference, null, _student(both.se, both.df) if plain else both, found.n[first] + found.n[second],
        (both.se == 0) & ~short, short,
        ratios=Ratios(found.centre[second], found.centre[first], both.second, both.first) if ratio else None,
    )  # fmt: skip


def all_groups(found: Summaries, *, plain: bool) -> tuple[Evidence, Floats]:
    """Return the tests that all the groups of a column have one mean, and their p-values.

    The `plain` test is Welch's F. The other sums the squares of each group's calibrated normal score about the common
    mean, as Alexander and Govern (1994) do with Student's.
    """
    from scipy.special import chdtrc, ndtri, stdtr

    k, usable = found.groups, found.has_error
    se, mean = np.where(usable, found.borrowed_se(between=True), np.nan), np.where(usable, found.centre, np.nan)
    count = np.where(usable, found.df + 1, 0).reshape(-1, k).T
    groups, low = (count > 1).sum(axis=0), np.fmin.reduce(mean.reshape(-1, k), axis=1)
    spread, unit = np.fmax.reduce(mean.reshape(-1, k), axis=1) - low, np.fmax.reduce(se.reshape(-1, k), axis=1)
    short = groups < 2
    constant = (unit == 0) & ~short
    with np.errstate(all="ignore"):
        offset, units = np.nan_to_num(mean - np.repeat(low, k)), np.repeat(unit, k)
        errors = np.where(usable, np.maximum(np.square(se / units), 1e-200), np.inf).reshape(-1, k).T
        root = np.where(short | constant, np.nan, statistic((offset / units).reshape(-1, k).T, errors, count))
        df = np.where(short | constant, 1, degrees_of_freedom(errors, count))
        widest = unit * np.sqrt(np.sort(np.where(count > 1, errors, 0), axis=0)[-2:].sum(axis=0))
    n = found.n.reshape(-1, k).sum(axis=1)
    evidence = Evidence(spread, spread, np.zeros(len(n)), _student(widest, df), n, constant, short, groups, root)
    welch = evidence.pvalues("two-sided")
    if plain:
        return evidence, welch
    margin, effective = found.margin(shared=True), se
    with np.errstate(all="ignore"):
        for step in range(CENTRE_STEPS + 1):
            weight = np.nan_to_num(np.square(units / effective)).clip(max=1e200).reshape(-1, k)
            distance = offset - np.repeat((weight * offset.reshape(-1, k)).sum(axis=1) / weight.sum(axis=1), k)
            t = margin.statistic(distance) if step == CENTRE_STEPS else margin.statistic(distance, CENTRE_HALVINGS)
            effective = np.where(t > 1, np.abs(distance) / t, margin.extent(np.ones(len(t)), -np.sign(distance)))
            effective = np.where(usable, effective, np.nan)
        scores = np.where(usable, ndtri(np.maximum(stdtr(margin.df, -t), 1e-300)), 0).reshape(-1, k)
        return evidence, np.maximum(chdtrc(groups - 1, np.square(scores).sum(axis=1)), welch)


def guaranteed_pairs(
    found: Estimates, groups: int, layout: Layout, null: Floats, alpha: float, *, method: str, ratio: bool
) -> Evidence:
    """Return the tests of differences from the finite-sample margins of the two means."""
    first, second = layout.series(groups)
    estimate = found.estimate[second] - found.estimate[first]
    short, margin = np.isnan(estimate), found.margin
    constant = np.zeros(len(short), bool)
    both: Margin
    if isinstance(margin, BettingMargin):
        limits.enforce(len(first), BETTING_PAIRS, "pairs with bounds", "Compare fewer groups, or name a control.")
        both = margin.take(second).less(margin.take(first))
    else:
        assert isinstance(margin, Bound)
        level = alpha / max(int((~short).sum()), 1)
        needed = 2 * np.maximum(margin.smallest_level[first], margin.smallest_level[second])[~short]
        if len(needed) and needed.min() > level:
            raise refuse_level(alpha, float(needed.min()) * alpha / level, int(found.n.max()), f"pairs of {method!r}")
        constant = (margin.sigma[first] == 0) & (margin.sigma[second] == 0) & ~short
        both = DifferenceMargin.of(margin.take(second), margin.take(first), level)
    ratios = (
        Ratios(found.estimate[second], found.estimate[first], margin.take(second), margin.take(first))
        if ratio
        else None
    )
    return Evidence(estimate, estimate, null, both, found.n[first] + found.n[second], constant, short, ratios=ratios)
