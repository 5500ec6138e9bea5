"""The lie of the data: their scales, separate clusters, far values and edges."""

import numpy as np

from statsel.arrays import Floats
from statsel.binning.cells import Cells
from statsel.data.rows import LARGEST

FINEST_RATIO = 1e-30  # of the densest stretch's scale to the bulk's; it keeps heights and slopes finite
FAR_GAP = 3  # a gap this many times the span of the data before it sets far values apart
CLUSTER_GAP = 2  # a gap this many times the narrower side's span separates two clusters
CLUSTER_SIZE = 10  # the observations that a cluster needs to be fitted on its own
EDGE_POWER = 1.3  # the mass within t of an end grows as t^power: 1 at a jump, 2 where the density rises linearly
TAIL_WAY = 0.69  # how far in from the end, as `edge_powers` measures it, the values of a normal tail lie


def finest_scale(cells: Cells, running: Floats, size: float) -> tuple[float, float]:
    """Return the middle of the densest stretch, and the standard deviation of a normal density as high."""
    share = min(0.5, max(1 / 32, 4 / size**0.5))
    steps = round(4 / share)
    quantiles = cells.quantiles(running, np.arange(steps + 1) / steps)
    widths = quantiles[4:] - quantiles[:-4]
    if not widths.any():  # one value has nearly all the weight
        return float(quantiles[2]), float(cells.right[-1] - cells.left[0]) / 4
    densest = int(np.where(widths > 0, widths, np.inf).argmin())
    least = max(FINEST_RATIO * (quantiles[-2] - quantiles[1]), 1 / LARGEST)
    return float(quantiles[densest + 2]), float(max(widths[densest] * steps / 4 / np.sqrt(2 * np.pi), least))


def separations(cells: Cells, running: Floats, start: int, stop: int, depth: int = 4) -> list[int]:
    """Return the cells that follow a wide gap. `running` counts observations from zero, before each cell."""
    size = running[stop] - running[start]
    if size < 6 or stop - start < 4 or depth == 0:
        return []
    tail = 0.1 if size >= 30 else 0.25
    first, last = running.searchsorted(running[start] + size * np.array([tail, 1 - tail])) - 1
    if last <= first:
        return []
    left, right = cells.left, cells.right
    after = first + 1 + int((left[first + 1 : last + 1] - right[first:last]).argmax())
    if min(running[after] - running[start], running[stop] - running[after]) >= CLUSTER_SIZE:
        shares = np.array([0.05, 0.95])
        sides = [running[a] + (running[b] - running[a]) * shares for a, b in ((start, after), (after, stop))]
        spans = [right[b] - left[a] for a, b in running.searchsorted(sides) - 1]
        if left[after] - right[after - 1] > CLUSTER_GAP * min(spans) > 0:
            before = separations(cells, running, start, after, depth - 1)
            return [*before, after, *separations(cells, running, after, stop, depth - 1)]
    cuts = []
    inner = left[start + 1 : first + 1]
    if (far := (inner - right[start:first] > FAR_GAP * (right[last] - inner)).nonzero()[0]).size:
        cut = start + 1 + int(far[-1])
        cuts += [*separations(cells, running, start, cut, depth - 1), cut]
    inner = right[last : stop - 1]
    if (far := (left[last + 1 : stop] - inner > FAR_GAP * (inner - left[first])).nonzero()[0]).size:
        cut = last + 1 + int(far[0])
        cuts += [int(cut), *separations(cells, running, cut, stop, depth - 1)]
    return cuts


def edge_powers(cells: Cells, running: Floats, size: float) -> tuple[float, float]:
    """Return, for each end, the power of the distance with which the mass near it grows.

    It is about 1 where the data stay dense up to the end, less at a pole, and 2 or more where they thin out. A power
    of a puts the outermost observations, on average, a/(a + 1) of the way from the end to the innermost of them.
    """
    outermost = _outermost(size)
    steps = max(2, min(int(outermost), 64))
    levels = (np.arange(1, steps + 1) * outermost / steps + 0.5 * cells.exact) / size
    quantiles = cells.quantiles(running, np.concatenate([levels, 1 - levels])).reshape(2, steps)
    distances = np.abs(quantiles - [[cells.left[0]], [cells.right[-1]]]) + 1e-300
    way = distances[:, :-1].mean(axis=1) / distances[:, -1]
    low, high = way / np.maximum(1 - way, 1e-3)
    return float(low), float(high)


def is_edge(powers: tuple[float, float], size: float) -> tuple[bool, bool]:
    """Return whether each end is an edge. Few observations must show it more clearly, as a tail can look abrupt."""
    error = (12 * max(_outermost(size) - 1, 1)) ** -0.5
    way = min(EDGE_POWER / (1 + EDGE_POWER), TAIL_WAY - 3 * error)
    return powers[0] < way / (1 - way) and size >= 30, powers[1] < way / (1 - way) and size >= 30


def _outermost(size: float) -> float:
    """Return the number of observations that show what an end is like."""
    return float(min(0.4 * size, 5 * size**0.45))
