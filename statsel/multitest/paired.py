"""Differences between groups that share clusters, such as patients who were measured before and after."""

from dataclasses import dataclass, replace

import numpy as np

from statsel import limits
from statsel.arrays import Floats
from statsel.data.matrix import Matrix
from statsel.errors import present
from statsel.multitest.contrasts import Layout
from statsel.multitest.evidence import Evidence
from statsel.multitest.ratios import Ratios
from statsel.subgaussian.margins import StudentMargin
from statsel.subgaussian.summaries import Summaries, passes
from statsel.subgaussian.weighted import Units

MOST_CELLS = 2**27  # clusters times series, and clusters times comparisons
BATCH_ENTRIES = 2**18
FEWEST_SHARED = 0.5  # the share of a comparison's clusters that must be in both groups for the rest to be left out
CLEAR_GAIN = 0.9  # and leaving them out must cut the standard error to this share


def crossed(matrix: Matrix, cells: Units | None) -> bool:
    """Whether some cluster has rows in several groups."""
    return matrix.n_clusters is not None and len(present(cells).groups) > matrix.n_clusters


@dataclass(frozen=True, eq=False)
class _Differences:
    """For each comparison: both means and their errors, the units in each group, and the difference's errors."""

    table: Floats
    influence: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> "_Differences":
        """Compare two groups, which are the first axis, from a row for each cluster and a column for each pair."""
        rows, influence = [], np.zeros(values.shape[1:])
        for sign, each, weight in zip((-1, 1), values, weights, strict=True):
            units = Units(each, np.zeros(len(each), np.intp), weight)
            totals, sums = passes(units, 1)
            mean = np.where(totals.count[0] > 0, totals.mean[0], np.nan)
            rows += [mean, totals.errors(sums)[0][0], totals.errors(sums)[1][0], totals.count[0]]
            influence += sign * totals.span * totals.influence(units)
        se = np.hypot.reduce(influence, axis=0)
        se = np.where(se > 1e-12 * np.fmax(rows[1], rows[5]), se, 0)  # less is rounding error
        influence = influence / np.where(se > 0, se, np.inf)
        clusters = (~np.isnan(values)).any(axis=0).sum(axis=0)
        return cls(np.array([*rows, se, np.sum(influence * influence * influence, axis=0), clusters]), influence)

    @property
    def se(self) -> Floats:
        return np.asarray(self.table[8])


def paired_evidence(
    cells: Units, found: Summaries, layout: Layout, null: Floats, *, plain: bool, ratio: bool
) -> tuple[Evidence, Floats]:
    """Return the tests, and what each cluster adds to the error of each difference, in its standard errors.

    Clusters that lack one of the two groups bring in the variation between clusters, which pairing removes. If they
    are the minority and leaving them out clearly shortens the error, the comparison is made on the others.
    """
    k, (first, second) = found.groups, layout.series(found.groups)
    _, cluster = np.unique(present(cells.clusters), return_inverse=True)
    count, columns = int(cluster.max()) + 1, cells.values.shape[1]
    remedy = "Compare fewer groups or columns, or name a control."
    limits.enforce(count * max(len(first), len(found.n)), MOST_CELLS, "clusters times comparisons", remedy)
    values, weights = np.full((2, count, columns, k), np.nan)
    values[cluster, :, cells.groups], weights[cluster, :, cells.groups] = cells.values, cells.own_weights
    values, weights, step = values.reshape(count, -1), weights.reshape(count, -1), max(BATCH_ENTRIES // count, 1)
    tables, influences, unpaired = [], [], []
    for start in range(0, len(first), step):
        pair = np.array([first[start : start + step], second[start : start + step]])
        batch, weight = values[:, pair].swapaxes(0, 1), weights[:, pair].swapaxes(0, 1)
        whole, shared = _Differences.of(batch, weight), ~np.isnan(batch).any(axis=0)
        kept, better = shared.sum(axis=0), np.zeros(pair.shape[1], bool)
        part = whole
        if (kept < whole.table[10]).any():
            part = _Differences.of(np.where(shared, batch, np.nan), weight)
            better = (kept >= np.maximum(FEWEST_SHARED * whole.table[10], 3)) & (part.se < CLEAR_GAIN * whole.se)
        tables.append(np.where(better, part.table, whole.table))
        influences.append(np.where(better, part.influence, whole.influence).astype(np.float32))
        unpaired.append(np.where(better, whole.table[10] - kept, 0).astype(np.intp))
    evidence = _evidence(np.hstack(tables), columns, null, found.allowance, plain=plain, ratio=ratio)
    return replace(evidence, unpaired=np.concatenate(unpaired)), np.hstack(influences)


def _evidence(table: Floats, columns: int, null: Floats, allowance: float, *, plain: bool, ratio: bool) -> Evidence:
    bottom, bottom_se, bottom_df, bottom_n, top, top_se, top_df, top_n, se, skewness, clusters = table
    difference, df, n = top - bottom, np.minimum(bottom_df, top_df), clusters.astype(np.intp)
    each = Summaries.of_errors(n, difference, se, df, skewness, groups=len(se) // columns)
    margin = replace(replace(each, allowance=allowance).margin(shared=True), se=se)
    short = (bottom_n < 2) | (top_n < 2)
    ratios = Ratios(top, bottom, replace(margin, se=top_se), replace(margin, se=bottom_se), paired=True)
    return Evidence(
        difference, difference, null, StudentMargin(se, df, np.zeros(len(se))) if plain else margin, n,
        (se == 0) & ~short, short, ratios=ratios if ratio else None, compared=np.array([bottom, top]),
    )  # fmt: skip
