"""Ties that rounding does not explain: point masses, heaps and duplicated rows."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from statsel.arrays import Bools, Floats

ATOM_RATIO = 5  # a point mass has at least this many times the rows of the values around it
HEAPED_SHARE = 0.03  # less heaping than this leaves no visible comb
HEAP_MULTIPLES = (2, 3, 4, 5, 6, 7, 10, 12, 15, 20, 25, 30, 50, 60, 100)


def surrounding(counts: Floats) -> Floats:
    """Return the typical count around each value: the second largest of three neighbours a side.

    At an end of the data, where counts may rise steeply, it is the nearest neighbour's count if that is larger.
    """
    around = sliding_window_view(np.pad(counts, 3), 7)[:, [0, 1, 2, 4, 5, 6]]
    typical: Floats = np.sort(around, axis=1)[:, -2]
    if len(counts) > 1:
        typical[[0, -1]] = np.maximum(typical[[0, -1]], counts[[1, -2]])
    return np.maximum(typical, 1)


def stand_out(counts: Floats, usual: Floats) -> Bools:
    """Return which values are point masses, given the `usual` count around each."""
    return (counts >= ATOM_RATIO * usual) & (counts > usual + 6 * np.sqrt(usual))


def heap_period(values: Floats, counts: Floats, usual: Floats, rows: float, spread: float, unit: float) -> float | None:
    """Return the round number at whose multiples rows pile up, if there is one.

    `usual` is the count to expect at each value from its neighbours, and `spread` a robust standard deviation.
    """
    excess = counts - usual
    raised = excess > np.sqrt(usual) + 0.2 * usual
    if raised.sum() < 4 or excess[raised].sum() < HEAPED_SHARE * rows:
        return None
    decade = 10.0 ** np.floor(np.log10(spread))
    periods = {decade * digit / 10**power for digit in (1, 2.5, 5) for power in range(4)}
    periods |= {unit * multiple for multiple in HEAP_MULTIPLES}
    best, strongest = None, 5.0
    for period in sorted(p for p in periods if 1.9 * unit < p <= spread):
        steps = values / period
        on = np.abs(steps - np.rint(steps)) * period < max(0.25 * unit, 1e-6 * period)
        heaps = np.rint(steps[on & raised])
        if len(heaps) < 4 or np.median(np.diff(heaps)) > 1 or excess[on].sum() < HEAPED_SHARE * rows:
            continue
        bounded = np.minimum(excess[on], np.sort(excess[on])[-3])  # a point mass or two is not heaping
        if (evidence := bounded.sum() / np.sqrt(1.5 * usual[on].sum())) > strongest:
            best, strongest = float(period), evidence
    return best


def dispersion(counts: Floats) -> float:
    """Return how many times noisier than independent rows the counts of equal cells are, or 1 if not clearly so."""
    difference = np.array([1.0, -4, 6, -4, 1])  # blind to any smooth trend
    if len(counts) < 30:
        return 1.0
    variance = np.convolve(counts, difference**2, "valid")
    busy = variance >= 70
    if busy.sum() < 25:
        return 1.0
    squares = np.convolve(counts, difference, "valid")[busy] ** 2 / variance[busy]
    capped = np.minimum(squares, np.quantile(squares, 0.8))  # real edges and peaks must not count
    ratio = float(capped.mean() / 0.678)  # the mean of a chi-square variable capped likewise
    return ratio if ratio > max(1.4, 1 + 11 / np.sqrt(len(squares))) else 1.0
