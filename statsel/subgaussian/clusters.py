"""Clustered rows reduced to one value for each cluster, for the estimators that need independent values."""

from dataclasses import replace

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.data.matrix import Matrix
from statsel.errors import present


def by_cluster(matrix: Matrix, *, plain_means: bool) -> Matrix:
    """Return a matrix with a row for each cluster within each group, or `matrix` if it has no clusters.

    The rows are jackknife pseudo-values, centred on the mean of all rows: their mean is that mean, and its standard
    error is the jackknife's. With `plain_means` they are the clusters' means, which the theorems need.
    """
    if matrix.n_clusters is None:
        return matrix
    values, clusters = present(matrix.values), present(matrix.clusters)
    span = int(clusters.max()) + 1
    keys = clusters if matrix.groups is None else matrix.groups * span + clusters
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    groups, clusters = np.divmod(keys[order[starts]], span)
    values = values[order]
    absent = np.isnan(values)
    # The value nearest to zero in the range: it removes an offset, and no wild value can carry it off.
    anchor = np.clip(0, np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0))
    sums = np.add.reduceat(np.where(absent, 0, values - anchor), starts)
    sizes = np.add.reduceat(~absent, starts, dtype=float)
    counts = _group_totals(sizes > 0, groups, len(matrix.levels))
    with np.errstate(invalid="ignore", divide="ignore"):
        units = sums / sizes if plain_means else _pseudo_values(sums, sizes, groups, counts)
    return replace(
        matrix,
        values=np.where(sizes > 0, units + anchor, np.nan),
        groups=None if matrix.groups is None else groups,
        clusters=clusters,
        counts=counts.astype(np.intp),
        sizes=np.bincount(groups, minlength=len(matrix.levels)),
    )


def _group_totals(values: Array, groups: Ints, count: int) -> Floats:
    totals = np.zeros((count, values.shape[1]))
    np.add.at(totals, groups, values)
    return totals


def _pseudo_values(sums: Floats, sizes: Floats, groups: Ints, counts: Floats) -> Floats:
    total, rows = (_group_totals(each, groups, len(counts))[groups] for each in (sums, sizes))
    mean, clusters = total / rows, counts[groups]
    pull = np.where((sizes > 0) & (clusters > 1), (clusters - 1) * (sums - sizes * mean) / (rows - sizes), 0)
    pseudo: Floats = mean + pull - (_group_totals(pull, groups, len(counts)) / counts)[groups]
    return pseudo
