"""Clustered rows reduced to one value for each cluster, which are independent."""

from dataclasses import replace

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.data.matrix import Matrix
from statsel.errors import TooLittleData, present


def by_cluster(matrix: Matrix, *, plain_means: bool) -> Matrix:
    """Return a matrix with a row for each cluster within each group, or `matrix` if it has no clusters.

    The rows are jackknife pseudo-values, centred on the mean of all rows: their mean is that mean, and its standard
    error is the jackknife's. With `plain_means` they are the clusters' means, which the theorems need.
    """
    if matrix.n_clusters is None:
        return matrix
    if matrix.n_clusters < 2:
        raise TooLittleData("cluster has one value, so nothing shows how clusters differ. Pass two or more clusters.")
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


def crossed(units: Matrix) -> bool:
    """Whether some cluster of `by_cluster` has rows in several groups."""
    return units.n_clusters is not None and int(units.sizes.sum()) > units.n_clusters


def influence(units: Matrix) -> Floats:
    """Return what each row of `by_cluster` adds to the error of its group's mean. The squares sum to its variance."""
    values, groups = present(units.values), present(units.groups)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = _group_totals(np.nan_to_num(values), groups, len(units.levels)) / units.counts
        scaled = (values - means[groups]) / np.sqrt(units.counts * (units.counts - 1.0))[groups]
    return np.where(np.isfinite(scaled), scaled, 0)
