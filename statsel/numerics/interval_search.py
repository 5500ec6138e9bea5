"""The partition of a line into intervals with the least total cost.

Among G break points, `costs[..., i, j]` is the cost of the interval from point i to point j. It must be inf where
j <= i, and may be inf for any interval that is forbidden. A partition is its points, from 0 to G - 1.
"""

import numpy as np

from statsel.arrays import Floats, Ints

PATIENCE = 6


def differences(running: Floats) -> Floats:
    """Return the sum in every interval, [..., i, j], from the sum below each point."""
    return running[..., None, :] - running[..., :, None]


def best_partitions(costs: Floats) -> list[Ints]:
    """Return the exact optimum for each of several problems, (H, G, G), in G² steps each.

    Examples
    --------
    >>> inf = np.inf
    >>> best_partitions(np.array([[[inf, 1, 3], [inf, inf, 1], [inf, inf, inf]]]))
    [array([0, 1, 2])]
    """
    problems, points = costs.shape[:2]
    best, previous = np.zeros((problems, points)), np.zeros((problems, points), np.intp)
    for end in range(1, points):
        totals = best[:, :end] + costs[:, :end, end]
        previous[:, end], best[:, end] = totals.argmin(axis=1), totals.min(axis=1)
    partitions = []
    for links in previous.tolist():
        chain = [points - 1]
        while chain[-1]:
            chain.append(links[chain[-1]])
        partitions.append(np.array(chain[::-1]))
    return partitions


def best_by_size(costs: Floats, most: int, least_gain: float = -np.inf) -> list[Ints]:
    """Return the exact optimum of one problem, (G, G), with 1, 2, ... cells: up to `most`, while there is one.

    This takes G² steps for each size, and serves penalties that do not add over cells. It stops early once the last
    `PATIENCE` cells together have lowered the cost by less than `least_gain` each.
    """
    arriving, ends = np.ascontiguousarray(costs.T), np.arange(len(costs))
    best, totals = arriving[:, 0], np.empty_like(arriving)
    links: list[list[int]] = []
    partitions: list[Ints] = []
    optima: list[float] = []
    while len(partitions) < most and best[-1] < np.inf:
        chain = [len(costs) - 1]
        for previous in reversed(links):
            chain.append(previous[chain[-1]])
        partitions.append(np.array([0, *chain[::-1]]))
        optima.append(best[-1])
        if len(optima) > PATIENCE and optima[-1 - PATIENCE] - optima[-1] < PATIENCE * least_gain:
            break
        starts = np.add(arriving, best, out=totals).argmin(axis=1)
        best = totals[ends, starts]
        links.append(starts.tolist())
    return partitions
