"""Sentences on what a tally of one variable shows."""

from functools import partial

import numpy as np

from statsel.tally.line import LineTally

LISTED = 4


def _listing(items: list[str], total: int) -> str:
    return ", ".join(items) + (f" and {total - len(items):,} more" if total > len(items) else "")


def describe_atoms(tally: LineTally) -> list[str]:
    """Return a note on the point masses, if there are any."""
    if not tally.atoms.size:
        return []
    largest = np.argsort(-tally.atom_shares)[:LISTED]
    show = partial(tally.axis.scale.describe, spread=tally.spread)
    listed = _listing([f"{show(tally.atoms[i])} ({tally.atom_shares[i]:.1%})" for i in largest], len(tally.atoms))
    what = "is a point mass" if len(tally.atoms) == 1 else "are point masses"
    return [f"There {what} at {listed}. The density describes the other rows; cdf includes everything."]


def describe_shape(tally: LineTally) -> list[str]:
    """Return notes on far values, separate clusters, edges and units."""
    cells, axis, notes = tally.cells, tally.axis, []
    show = partial(axis.scale.describe, spread=tally.spread)
    far = [i for cluster in tally.clusters if cluster.far for i in range(cluster.cells.start, cluster.cells.stop)]
    if far:
        farthest = sorted(far, key=lambda i: -abs(cells.points[i] - tally.densest[0]))[:LISTED]
        listed = _listing([show(cells.points[i]) for i in farthest], len(far))
        notes.append(
            f"Far outliers lie at {listed}. They keep their share, but do not set the smoothing; check them for typos."
        )
    if len(near := [cluster.cells for cluster in tally.clusters if not cluster.far]) > 1:
        ends = [(cells.left[run.start], cells.right[run.stop - 1]) for run in near[:LISTED]]
        spans = [
            f"{axis.scale.describe(low, high - low)} to {axis.scale.describe(high, high - low)}" for low, high in ends
        ]
        notes.append(f"The data form {len(near)} well separated clusters: {_listing(spans, len(near))}.")
    ends_of_bulk = cells.points[[tally.bulk.start, tally.bulk.stop - 1]]
    ends_of_bulk[np.abs(ends_of_bulk) < 2e-3 * tally.spread] = 0
    for side, dense, end, bound in zip(("lower", "upper"), tally.edges, ends_of_bulk, axis.support, strict=True):
        if dense and np.isinf(bound):
            notes.append(
                f"The data stay dense up to their {side} edge, near {show(end)}. If a bound is known, pass support=."
            )
    if axis.scale.density_unit:
        notes.append(f"{axis.name} holds {axis.scale.kind}s, so the density is per day and lengths are in days.")
    return notes
