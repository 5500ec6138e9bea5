"""Each series reduced to what the default intervals and tests need, whatever its weights and clusters."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.data.matrix import Matrix
from statsel.errors import TooLittleData, present
from statsel.subgaussian.calibration import NORMAL_DF, MeanMargin
from statsel.subgaussian.ends import Ends
from statsel.subgaussian.moments import mean_without_farthest, moments, winsorized
from statsel.subgaussian.skewness import growth_rates
from statsel.subgaussian.weighted import Totals, Units

MANY_ROWS = 50_000  # past this many, only columns whose moments suggest a point mass are searched for one
LOPSIDED = 0.2  # such a column's skewness is at least this share of its extreme's distance in standard deviations


@dataclass(frozen=True, eq=False)
class Summaries:
    """A value for each series, by column and then by group.

    `mean`, `sd`, `low`, `high` and `without` (the mean without the farthest value) describe the rows as they came.
    `centre` is the mean after `n_outliers` wild values are pulled in, and has the error `se`, `df` and `skewness`,
    from `n` independent units. `size` is the effective number of rows, given their weights. A proportion has the codes
    `failure` and `success`, which are otherwise NaN. `sparse` marks columns that are mostly one value.
    `allowance` multiplies the rates at which the errors grow towards the tail.
    """

    groups: int
    independent: bool
    n: Ints
    size: Floats
    mean: Floats
    sd: Floats
    low: Floats
    high: Floats
    without: Floats
    centre: Floats
    se: Floats
    df: Floats
    skewness: Floats
    n_outliers: Ints
    failure: Floats
    success: Floats
    sparse: Bools
    allowance: float = 1.0

    @classmethod
    def of_errors(cls, n: Ints, centre: Floats, se: Floats, df: Floats, skewness: Floats, groups: int) -> "Summaries":
        """Return the summaries of estimates of which only the errors are known."""
        described = dict.fromkeys(("mean", "sd", "low", "high", "without"), np.full(len(n), np.nan))
        errors = {"centre": centre, "se": se, "df": df, "skewness": skewness, "n_outliers": np.zeros_like(n)}
        return cls.of(groups, False, n=n, size=df + 1, **described, **errors)

    @classmethod
    def of(cls, groups: int, independent: bool, **found: Any) -> "Summaries":
        """Return the summaries with the arrays `found`, before anything is known of the ends of the columns."""
        nothing = np.full(len(found["n"]), np.nan)
        unknown: dict[str, Any] = {"failure": nothing, "success": nothing, "sparse": nothing > 0}
        return cls(groups, independent, **(unknown | found))

    @property
    def proportion(self) -> Bools:
        """Whether each series is a proportion."""
        return ~np.isnan(self.failure)

    def with_ends(self, matrix: Matrix, ends: dict[int, Ends]) -> "Summaries":
        """Return the summaries with what the `ends` of some columns show."""
        codes, sparse = np.full((2, len(matrix.names)), np.nan), np.zeros(len(matrix.names), bool)
        rows = matrix.counts.sum(axis=0)
        for column, each in ends.items():
            codes[:, column] = each.two_values(clustered=matrix.n_clusters is not None) or np.nan
            sparse[column] = each.mostly_one_value(rows[column])
        failure, success = np.repeat(codes, self.groups, axis=1)
        return replace(self, failure=failure, success=success, sparse=np.repeat(sparse, self.groups))

    def without_skewness(self) -> "Summaries":
        """Return the summaries as Student's and Welch's tests see them."""
        return replace(self, skewness=np.zeros(len(self.n)), failure=np.full(len(self.n), np.nan))

    @property
    def has_error(self) -> Bools:
        """Whether each series shows its error: it has several units, and no one of them has all the weight."""
        return np.asarray((self.n > 1) & ~np.isnan(self.se))

    def borrowed_se(self, *, between: bool) -> Floats:
        """Return the standard errors, where a constant group has the spread within the other groups of its column.

        If every group is constant, they have with `between` the spread of the whole column.
        """
        if self.groups == 1 or not (self.se == 0).any():
            return self.se
        n = np.where(self.n > 1, self.df + 1, 0).reshape(-1, self.groups)
        se, centre = (np.nan_to_num(each).reshape(n.shape) for each in (self.se, self.centre))
        df = np.maximum(n - 1, 0)
        spread = np.hypot.reduce(se * np.sqrt(n * df), axis=1) / np.sqrt(df.sum(axis=1).clip(1))
        if between:
            offsets = centre - np.take_along_axis(centre, n.argmax(axis=1)[:, None], axis=1)
            share = n / n.sum(axis=1, keepdims=True).clip(1)
            apart = (offsets - (share * offsets).sum(axis=1, keepdims=True)) * np.sqrt(share)
            spread = np.where(spread > 0, spread, np.hypot.reduce(apart, axis=1))
        return np.where(self.se == 0, np.repeat(spread, self.groups) / np.sqrt(self.df + 1), self.se)

    def margin(self, *, shared: bool, subtracted: bool = False) -> MeanMargin:
        """Return the calibrated errors. If `shared`, the series form one family, and borrow from each other.

        `subtracted` says that the tests are of differences between the groups.
        """
        exact, step = self.proportion & self.independent, np.nan_to_num(self.success - self.failure)
        shown = np.where((self.se > 0) & ~exact, self.skewness, np.nan).reshape(-1, self.groups)
        n, sparse = (self.df + 1).reshape(shown.shape), self.sparse.reshape(shown.shape)
        spread = np.where(subtracted, self.se.reshape(shown.shape) * np.sqrt(n), np.nan)
        up, down = growth_rates(shown, n, sparse, spread, shared=shared)
        with np.errstate(all="ignore"):
            share = np.clip(np.nan_to_num((self.centre - self.failure) / step), 0, 1)
            # Korn and Graubard's (1998) effective number of trials. With no event, each unit counts as one.
            trials = np.where(self.se > 0, share * (1 - share) / np.square(self.se / step), self.df + 1)
        trials = np.where(exact, self.n, np.where(self.proportion & (self.n > 1), np.minimum(trials, self.size), 0))
        se = self.borrowed_se(between=shared)
        return MeanMargin(
            np.where(exact, np.nan_to_num(se), se), np.where(exact, NORMAL_DF, self.df), self.skewness,
            self.allowance * up.ravel(), self.allowance * down.ravel(), trials.astype(float), share, step, exact,
        )  # fmt: skip


def summarise(matrix: Matrix, *, tame: bool = True) -> tuple[Summaries, Units | None]:
    """Return the summaries, and the independent units unless they are simply the rows. `tame` pulls wild values in."""
    if matrix.reduced is not None:
        return matrix.reduced.summaries, matrix.reduced.cells
    refuse_one_cluster(matrix)
    units = None
    if matrix.independent and matrix.repeats is None:
        found, _ = _unweighted(matrix, tame)
    else:
        found, units = _weighted(matrix, tame)
    values = present(matrix.values)
    ends = {column: Ends.of(values[:, column], matrix.repeats) for column in _tied_at_an_end(matrix, found).tolist()}
    return found.with_ends(matrix, ends), units


def refuse_one_cluster(matrix: Matrix) -> None:
    """Refuse clusters that cannot show their own variance."""
    if matrix.n_clusters is not None and matrix.n_clusters < 2:
        raise TooLittleData("cluster has one value, so nothing shows how clusters differ. Pass two or more clusters.")


def _unweighted(matrix: Matrix, tame: bool) -> tuple[Summaries, Floats]:
    """Return the summaries of independent rows, and the range of each series without its wild values."""
    n = matrix.counts.T.ravel()
    table, n_outliers = np.full((10, len(n)), np.nan), np.zeros(len(n), np.intp)
    for at, series in matrix.batches():
        raw = moments(series)
        calm, n_outliers[at] = winsorized(series, raw) if tame else (raw, 0)
        root = np.sqrt(series.shape[1] - 1) or np.nan
        table[:5, at] = raw.mean, raw.norm / root, raw.low, raw.high, mean_without_farthest(series, raw)
        table[5:, at] = calm.mean, calm.norm / root / np.sqrt(series.shape[1]), calm.skewness, calm.low, calm.high
    found = dict(zip(("mean", "sd", "low", "high", "without", "centre", "se", "skewness"), table, strict=False))
    found["skewness"] = np.nan_to_num(found["skewness"])
    counts = {"n": n, "size": n.astype(float), "df": np.maximum(n - 1.0, 1), "n_outliers": n_outliers}
    return Summaries.of(len(matrix.levels), matrix.independent, **found, **counts), table[8:]


def _weighted(matrix: Matrix, tame: bool) -> tuple[Summaries, Units]:
    k, rows = len(matrix.levels), Units.of(matrix)
    described = passes(rows, k)
    units, n_outliers = rows, np.zeros(matrix.counts.size, np.intp)
    if tame and matrix.repeats is None:
        alike, limits = _unweighted(matrix, tame)
        if (n_outliers := alike.n_outliers).any():
            low, high = (ends.reshape(-1, k).T[rows.groups] for ends in limits)
            units = replace(rows, values=np.clip(rows.values, low, high))
    units = units if units.clusters is None else units.by_cluster()
    found = from_sums(matrix, described, described if units is rows else passes(units, k))
    return replace(found, n_outliers=n_outliers), units


def passes(units: Units, k: int) -> tuple[Totals, Floats]:
    """Return the totals and the central sums of units in `k` groups."""
    totals = Totals.of(units, k)
    return totals, totals.central_sums(units)


def from_sums(matrix: Matrix, rows: tuple[Totals, Floats], units: tuple[Totals, Floats]) -> Summaries:
    """Return the summaries from the totals and central sums of the rows, and those of the independent units."""
    described, independent = rows[0], units[0]
    seen = described.count > 0
    found = {"mean": np.where(seen, described.mean, np.nan), "low": described.low, "high": described.high}
    found |= {
        "centre": np.where(seen, independent.mean, np.nan),
        "size": 1 / np.where(seen, described.concentration, 1),
    }
    found |= dict(zip(("sd", "without"), described.description(rows[1]), strict=True))
    found |= dict(zip(("se", "df", "skewness"), independent.errors(units[1]), strict=True))
    n = independent.count.T.ravel().astype(np.intp)
    return Summaries.of(
        len(matrix.levels),
        matrix.independent,
        n=n,
        n_outliers=np.zeros_like(n),
        **{name: each.T.ravel() for name, each in found.items()},
    )


def _tied_at_an_end(matrix: Matrix, found: Summaries) -> Ints:
    """Return the columns whose least or greatest value may be a point mass or one of only two values."""
    values, k = present(matrix.values), found.groups
    if matrix.repeats is not None:
        return np.arange(values.shape[1])
    columns = np.arange(values.shape[1])
    if len(values) > MANY_ROWS and matrix.independent:
        with np.errstate(all="ignore"):
            extreme = np.maximum(found.high - found.mean, found.mean - found.low) / found.sd
            smooth = np.abs(found.skewness) * np.sqrt(found.n) < LOPSIDED * (extreme - 1.5)
        columns = np.flatnonzero(~(smooth & (found.n_outliers == 0)).reshape(-1, k).all(axis=1))
        values = values[:, columns]
    low, high = np.fmin.reduce(found.low.reshape(-1, k), axis=1), np.fmax.reduce(found.high.reshape(-1, k), axis=1)
    tied = ((values == low[columns]).sum(axis=0) > 1) | ((values == high[columns]).sum(axis=0) > 1)
    return np.asarray(columns[tied | ((low == 0) & (high == 1))[columns]])
