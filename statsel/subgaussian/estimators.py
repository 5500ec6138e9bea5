"""The sub-Gaussian estimators of a mean. Each takes a matrix and estimates the mean of every row."""

import math

import numpy as np

from statsel.arrays import Floats, Ints

NEWTON_STEPS = 200  # a handful is usual; halving a bracket is the fallback
LARGEST_ARGUMENT = 1e150  # whose square is finite. Holding ψ level beyond it keeps Catoni's bound


def block_medians(series: Floats, blocks: Ints, rng: np.random.Generator) -> Floats:
    """Return the median of the means of k random blocks, with a column for each k in `blocks`.

    Blocks differ in size by one value at most, and every value is used.
    """
    n = series.shape[1]
    shuffled = series[:, rng.permutation(n)]
    edges = [np.arange(k + 1) * n // k for k in blocks]
    cuts = np.unique(np.concatenate(edges))[:-1]
    pieces = np.add.reduceat(shuffled, cuts, axis=1)
    means = (np.add.reduceat(pieces, np.searchsorted(cuts, edge[:-1]), axis=1) / np.diff(edge) for edge in edges)
    return np.column_stack([np.median(each, axis=1) for each in means])


def lepski(series: Floats, radii: Floats, rng: np.random.Generator) -> Floats:
    """Return the midpoint of the longest run of median-of-means intervals, up to the last, that intersect.

    `radii` has a row for each series and a column for each number of blocks, from 1.
    """
    medians = block_medians(series, np.arange(1, radii.shape[1] + 1), rng)
    lower = np.maximum.accumulate((medians - radii)[:, ::-1], axis=1)
    upper = np.minimum.accumulate((medians + radii)[:, ::-1], axis=1)
    last = np.arange(len(series)), (lower <= upper).sum(axis=1) - 1
    midpoint: Floats = (lower[last] + upper[last]) / 2
    return midpoint


def catoni(series: Floats, a: Floats, start: Floats) -> Floats:
    """Return the μ at which Σ ψ(a(y - μ)) = 0, where ψ(u) = sign(u) ln(1 + |u| + u²/2)."""
    with np.errstate(over="ignore"):
        scaled = np.clip((series - start[:, None]) * a[:, None], -LARGEST_ARGUMENT, LARGEST_ARGUMENT)
    low, high, root = scaled.min(axis=1), scaled.max(axis=1), np.zeros(len(series))
    for _ in range(NEWTON_STEPS):
        u = scaled - root[:, None]
        size = np.abs(u)
        growth = size + u * u / 2
        total = np.copysign(np.log1p(growth), u).sum(axis=1)
        low, high = np.where(total > 0, root, low), np.where(total < 0, root, high)
        step = total / ((1 + size) / (1 + growth)).sum(axis=1)
        done = np.abs(step) <= 1e-12 * (1 + np.abs(root))
        root = np.where(done | ((low < root + step) & (root + step < high)), root + step, (low + high) / 2)
        if done.all():
            break
    return start + root / a


def lee_valiant(series: Floats, pilot: Floats, level: float) -> Floats:
    """Return the mean after taking max(1, ln(1/level)/3) values' worth of weight off those farthest from `pilot`."""
    mass = max(1.0, -math.log(level) / 3)
    top = math.ceil(mass)
    deviation = series - pilot[:, None]
    farthest = np.abs(deviation).max(axis=1, keepdims=True)
    squares = np.square(deviation / np.where(farthest > 0, farthest, 1))
    split = np.partition(squares, -top, axis=1)
    # Σ min(a·square, 1) is the least over j of j + a·(the sum without the j largest), so a is the largest solution.
    without = split[:, :-top].sum(axis=1, keepdims=True) + np.cumsum(np.sort(split[:, -top:], axis=1), axis=1)[:, ::-1]
    a = ((mass - np.arange(top)) / np.maximum(without, 1e-300)).max(axis=1, keepdims=True)
    estimate: Floats = pilot + (deviation * (1 - np.minimum(a * squares, 1))).mean(axis=1)
    return estimate
