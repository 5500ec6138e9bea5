"""The first three moments of each row of a matrix, in one pass, and the taming of wild values."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats, Ints

CHUNK = 2**15  # values; a chunk and its two temporaries stay in cache
PROBE = 15  # values whose median anchors the sums, so that a huge offset costs no digits
SAFE_SPAN = (1e-80, 1e80)  # the ranges whose cubes neither underflow nor overflow
WILD = 20.0  # a wild value lies this many times the root sum of squares of the others from the median
MOST_WILD = 3  # ⌈ln 20⌉: the values that a sub-Gaussian estimator can ignore at the 5% level
VALUES_PER_WILD = 5  # fewer values cannot tell what is wild


@dataclass(frozen=True, eq=False)
class Moments:
    """`norm` is the root sum of squares about the mean. `skewness`, from -1 to 1, is the skewness of the *mean*."""

    mean: Floats
    norm: Floats
    skewness: Floats
    low: Floats
    high: Floats


def moments(series: Floats) -> Moments:
    """Return the moments of each row.

    >>> found = moments(1e9 + np.array([[0.0, 0, 3]]))
    >>> float(found.mean[0] - 1e9), round(float(found.norm[0] ** 2), 9)
    (1.0, 6.0)
    """
    n = series.shape[1]
    probe = np.sort(series[:, :: max(1, n // PROBE)], axis=1)
    anchor = probe[:, probe.shape[1] // 2]
    with np.errstate(all="ignore"):
        low, high, sums = _power_sums(series, anchor)
        span = np.maximum(high - anchor, anchor - low)
        unit = np.where((span > SAFE_SPAN[1]) | ((span > 0) & (span < SAFE_SPAN[0])), span, 1.0)
        if (unit != 1).any():
            sums = _power_sums((series - anchor[:, None]) / unit[:, None], np.zeros(len(series)))[2]
        shift = sums[0] / n
        squares = np.maximum(sums[1] - shift * sums[0], 0)
        cubes = sums[2] - 3 * shift * sums[1] + 2 * n * shift**3
        skewness = np.where(squares > 0, cubes / squares**1.5, 0.0)
    return Moments(anchor + unit * shift, unit * np.sqrt(squares), skewness, low, high)


def _power_sums(series: Floats, anchor: Floats) -> tuple[Floats, Floats, Floats]:
    low, high, sums = anchor, anchor, np.zeros((3, len(series)))
    width = max(CHUNK // len(series), 256)
    for start in range(0, series.shape[1], width):
        chunk = series[:, start : start + width]
        low, high = np.minimum(low, chunk.min(axis=1)), np.maximum(high, chunk.max(axis=1))
        first = chunk - anchor[:, None]
        second = first * first
        sums += first.sum(axis=1), second.sum(axis=1), np.vecdot(first, second)
    return low, high, sums


def mean_without_farthest(series: Floats, raw: Moments) -> Floats:
    """Return the mean of each row without the value farthest from it."""
    n = series.shape[1]
    if n == 1:
        return np.full(len(series), np.nan)
    farthest = np.where(raw.high - raw.mean >= raw.mean - raw.low, raw.high, raw.low)
    without: Floats = raw.mean - (farthest - raw.mean) / (n - 1)
    for row in np.flatnonzero(
        np.abs(raw.skewness) > 0.99 * (n - 2) / np.sqrt(n * (n - 1))
    ):  # subtraction would lose the others
        without[row] = np.delete(series[row], (series[row] == farthest[row]).argmax()).mean()
    return without


def winsorized(series: Floats, raw: Moments) -> tuple[Moments, Ints]:
    """Return the moments with wild values pulled in to the range of the others, and the number of those values.

    A column that is mostly one value has no wild values: the few others are all that it has to tell.
    """
    n_outliers = np.zeros(len(series), np.intp)
    most = min(MOST_WILD, series.shape[1] // VALUES_PER_WILD)
    # Wild values hold nearly all of the sum of squares, so the farthest of them holds about a third or more.
    suspects = np.flatnonzero(np.maximum(raw.high - raw.mean, raw.mean - raw.low) > 0.5 * raw.norm)
    if not (most and len(suspects)):
        return raw, n_outliers
    rows = series[suspects]
    middle = rows.shape[1] // 2
    distance = np.abs(rows - np.partition(rows, middle, axis=1)[:, middle, None])
    n_outliers[suspects], edge = _count_wild(np.sort(distance, axis=1), most)
    if not n_outliers.any():
        return raw, n_outliers
    bulk = np.where(distance <= edge[:, None], rows, np.nan)
    series = series.copy()
    series[suspects] = np.clip(rows, np.nanmin(bulk, axis=1, keepdims=True), np.nanmax(bulk, axis=1, keepdims=True))
    return moments(series), n_outliers


def _count_wild(distance: Floats, most: int) -> tuple[Ints, Floats]:
    """Return how many of each row's sorted distances are wild, and the largest that is not."""
    typical = distance[:, distance.shape[1] // 2, None]
    with np.errstate(all="ignore"):
        running = np.sqrt(np.cumsum(np.square(distance / typical), axis=1)[:, -most - 1 : -1]) * typical
        apart = (distance[:, -most:] / WILD > running) & (typical > 0)
    count = np.where(apart.any(axis=1), most - apart.argmax(axis=1), 0)
    return count, distance[np.arange(len(distance)), -1 - count]
