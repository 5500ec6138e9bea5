"""What the counts of one variable show of its shape."""

import numpy as np

from statsel.binning.univariate import UnivariateData
from statsel.data.findings import Finding
from statsel.recording.findings import Clusters, Edge, FarValues, InDays


def shape_findings(binned: UnivariateData) -> list[Finding]:
    """Return far values, separate clusters, edges and units."""
    cells, axis = binned.cells, binned.axis
    found: list[Finding] = []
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
