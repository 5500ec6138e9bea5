"""Ties that rounding does not explain: point masses, heaps and duplicated rows."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from statsel.arrays import Bools, Floats, Ints
from statsel.recording.lattice import FEW_GAPS, find_lattice

ATOM_RATIO = 5  # a point mass has at least this many times the rows of the values around it
ATOM_SHARE, RARE_ATOM_RATIO = 0.005, 40  # a value with a smaller share must stand out more
HEAPED_SHARE = 0.06  # milder heaping is not worth the loss of detail, and counts as noise
BLOCK = 64  # cells over which the noise is measured
MOST_NOISE = 10.0  # beyond this, jagged counts are more likely real detail than copies
HEAP_MULTIPLES = (2, 3, 4, 5, 6, 7, 10, 12, 15, 20, 25, 30, 50, 60, 100)


def surrounding(counts: Floats) -> Floats:
    """Return the count to expect at each value from three neighbours a side, of which one may be a spike itself."""
    padded = np.concatenate([np.zeros(3), counts, np.zeros(3)])
    around = sliding_window_view(padded, 7)[:, [0, 1, 2, 4, 5, 6]]
    typical: Floats = np.maximum(np.sort(around, axis=1)[:, -2], 1)
    padded[3:-3] = np.where(counts >= 4 * ATOM_RATIO * typical, 0, counts)
    flank = 0.6 * np.maximum(padded[2:-4], padded[4:-2])  # a steep flank is no spike
    np.maximum(typical, flank, out=typical)
    return typical


def stand_out(counts: Floats, usual: Floats, rows: float) -> Bools:
    """Return which values are point masses, given the `usual` count around each."""
    ratio = np.where(counts >= ATOM_SHARE * rows, ATOM_RATIO, RARE_ATOM_RATIO)
    outstanding: Bools = (counts >= ratio * usual) & (counts > usual + 6 * np.sqrt(usual))
    return outstanding


def on_multiples(values: Floats, period: float, unit: float) -> Bools:
    """Return which values are multiples of `period`."""
    steps = values / period
    return np.asarray(np.abs(steps - np.rint(steps)) < max(0.25 * unit / period, 1e-6))


def among_heaps(values: Floats, counts: Floats, spikes: Bools, period: float, unit: float, rows: float) -> Bools:
    """Return which of the `spikes` are point masses even beside the heaps at multiples of `period`."""
    heaps = (spikes | on_multiples(values, period, unit)).nonzero()[0]
    lone = np.zeros(len(values), bool)
    lone[heaps] = stand_out(counts[heaps], surrounding(counts[heaps]), rows)
    return lone & spikes & (counts >= ATOM_SHARE * rows)


def heap_period(values: Floats, counts: Floats, usual: Floats, rows: float, spread: float, unit: float) -> float | None:
    """Return the round number, or the converted unit, at whose multiples rows pile up, if there is one.

    `usual` is the count to expect at each value from its neighbours, and `spread` a robust standard deviation.
    """
    excess = counts - usual
    raised = excess > np.sqrt(usual) + 0.2 * usual
    if raised.sum() < 4 or excess[raised].sum() < HEAPED_SHARE * rows:
        return None
    decade = 10.0 ** np.floor(np.log10(spread))
    periods = {decade * digit / 10**power for digit in (1, 2.5, 5) for power in range(4)}
    periods |= {unit * multiple for multiple in HEAP_MULTIPLES}
    tall = stand_out(counts, usual, rows)
    if tall.sum() > FEW_GAPS and (own := find_lattice(values[tall], counts[tall])):  # whole pounds among kilograms
        periods.add(own.unit)
    best, strongest = None, 5.0
    for period in sorted(p for p in periods if 1.9 * unit < p <= spread):
        on = on_multiples(values, period, unit)
        heaps = np.rint(values[on & raised] / period)
        if len(heaps) < 4 or np.median(np.diff(heaps)) > 1 or excess[on].sum() < HEAPED_SHARE * rows:
            continue
        bounded = np.minimum(excess[on], np.sort(excess[on])[-3])  # a point mass or two is not heaping
        if (evidence := bounded.sum() / np.sqrt(1.5 * usual[on].sum())) > strongest:
            best, strongest = float(period), evidence
    return best


def dispersion(counts: Floats) -> Floats | float:
    """Return how many times noisier than independent rows each of these equal cells is: 1, unless clearly more.

    Noise shows alike in differences of every order, whereas narrow peaks fade from the higher ones. Differences are
    capped, so that a few real edges cannot decide.
    """
    busy = (np.convolve(counts, np.ones(3), "same")[4:-4] >= 3).nonzero()[0] + 4
    if len(busy) < 25:
        return 1.0
    width = len(busy) // max(len(busy) // BLOCK, 1)
    places = busy[: len(busy) // width * width].reshape(-1, width)
    rows = counts[places].sum(axis=1) / counts[places].sum()
    level, robust = _noise_levels(counts, places, 8)
    if robust @ rows < max(1.4, 1 + 13 * np.sqrt(rows @ rows / width)):
        return 1.0
    if robust @ rows < 0.4 * _noise_levels(counts, places, 4)[1] @ rows:
        return 1.0
    level = np.clip(np.minimum(level, 3 * robust), 1, MOST_NOISE)
    level = np.convolve(np.pad(level, 1, "edge"), [0.25, 0.5, 0.25], "valid")
    return np.interp(np.arange(len(counts)), places.mean(axis=1), level)


def _noise_levels(counts: Floats, places: Ints, order: int) -> tuple[Floats, Floats]:
    """Return the mean squared standardised difference in each row of `places`, as it is and with the largest capped."""
    difference = np.array([(-1) ** k * math.comb(order, k) for k in range(order + 1)], float)
    squares = np.convolve(counts, difference, "same")[places] ** 2 / np.convolve(counts, difference**2, "same")[places]
    squares.sort(axis=1)
    capped = np.minimum(squares, squares[:, int(0.8 * places.shape[1]), None])
    return squares.mean(axis=1), capped.mean(axis=1) / 0.678  # the capped mean of a chi-square variable
