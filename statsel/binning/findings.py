"""What the counts of one variable show of its shape."""

import numpy as np

from statsel.binning.univariate import UnivariateData
from statsel.data.codes import LEAST_DISTINCT, LEAST_ROWS, LEAST_SHARE, set_apart
from statsel.data.findings import Finding, RepeatedFarValue
from statsel.recording.axis import Axis
from statsel.recording.findings import Clusters, Edge, FarValues, InDays
from statsel.recording.recorded import Recorded


def shape_findings(binned: UnivariateData) -> list[Finding]:
    """Return far values, separate clusters, edges and units."""
    cells, axis = binned.cells, binned.axis
    found: list[Finding] = []
    if binned.outcomes:
        return found
    if runs := [cells.points[cluster.cells] for cluster in binned.clusters if cluster.far]:
        far = np.concatenate(runs)
        found.append(FarValues(axis, far[np.argsort(-np.abs(far - binned.densest[0]), kind="stable")], binned.spread))
    if len(near := [cluster.cells for cluster in binned.clusters if not cluster.far]) > 1:
        found.append(Clusters(axis, [(cells.left[run.start], cells.right[run.stop - 1]) for run in near]))
    ends = cells.points[[binned.bulk.start, binned.bulk.stop - 1]]
    ends[np.abs(ends) < 2e-3 * binned.spread] = 0
    for side, dense, end, bound in zip(("lower", "upper"), binned.edges, ends, axis.support, strict=True):
        if dense and np.isinf(bound):
            found.append(Edge(axis, side, end, binned.spread))
    return [*found, InDays(axis)] if axis.scale.density_unit else found


def suspect_codes(recorded: Recorded, axis: Axis) -> list[Finding]:
    """Return the values that many rows repeat, far from all the others."""
    values, counts = recorded.values, recorded.counts * recorded.single
    if counts.max() < LEAST_ROWS or len(values) < LEAST_DISTINCT:
        return []
    rows = float(recorded.counts.sum())
    return [
        RepeatedFarValue(axis.name, axis.scale.describe(code), round(count), count / rows)
        for code in set_apart(values)
        if (count := counts[values.searchsorted(code)]) >= max(LEAST_ROWS, LEAST_SHARE * rows)
    ]
