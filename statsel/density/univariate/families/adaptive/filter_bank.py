"""Smoothing of binned counts, and their split into bands of detail half an octave apart."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from statsel.arrays import Array, Floats
from statsel.numerics.kernels import fourth_order_transform, gaussian_transform

FINEST = 1.0  # bandwidth, in bins
WINDOW = 5.0  # a band's energy is averaged with a Gaussian kernel of this many bandwidths
KERNEL_FACTOR = 1.3  # on the optimal penalty, for the plain smooth


def _transform(values: Floats, circular: bool) -> Array:
    """Return the coefficients of values on a circle, or else of values followed by their mirror image."""
    return np.fft.rfft(values if circular else np.concatenate([values, values[..., ::-1]], axis=-1))


def _inverse(coefficients: Array, bins: int, circular: bool) -> Floats:
    return np.fft.irfft(coefficients, bins if circular else 2 * bins)[..., :bins]


def _frequencies(bins: int, circular: bool) -> Floats:
    return 2 * np.pi * np.fft.rfftfreq(bins if circular else 2 * bins)


def smooth(values: Floats, bandwidth: float, circular: bool) -> Floats:
    """Return each row smoothed by a Gaussian kernel, whose bandwidth is in bins."""
    bins = values.shape[-1]
    return _inverse(
        _transform(values, circular) * gaussian_transform(bandwidth * _frequencies(bins, circular)), bins, circular
    )


class FilterBank(NamedTuple):
    """Filters for so many bins, a row for each bandwidth. The bands add up to the identity."""

    bandwidths: Floats
    gaussians: Floats
    squared_error: Floats  # of each Gaussian smooth, per unit of power and up to a constant
    penalties: Floats
    bands: Floats
    windows: Floats
    gains: Floats  # the variance of a band, per unit of variance in the counts
    peaks: Floats  # the weight that a band gives to a bin's own count


@lru_cache(maxsize=16)
def bank(bins: int, circular: bool) -> FilterBank:
    """Return the filters from the finest detail to about a third of the grid."""
    bandwidths = FINEST * 2 ** (np.arange(-1, max(int(2 * np.log2(bins / FINEST / 3)), 1)) / 2)
    scaled = np.outer(bandwidths, _frequencies(bins, circular))
    smooths = fourth_order_transform(scaled)
    smooths[0] = 1
    bands = smooths - np.vstack([smooths[1:], 0 * smooths[0]])
    gaussians, windows = gaussian_transform(scaled), gaussian_transform(WINDOW * scaled)
    return FilterBank(
        bandwidths,
        gaussians,
        gaussians * (gaussians - 2),
        2 * KERNEL_FACTOR * gaussians.sum(axis=1),
        bands,
        windows,
        (bands**2).mean(axis=1),
        bands.mean(axis=1),
    )


def plain_smooth(counts: Floats, circular: bool) -> tuple[Floats, Floats]:
    """Return a Gaussian smooth of each row of counts, and the weight that it gives a bin's own count.

    Bandwidths are averaged by their penalised risk, which is steadier than picking one.
    """
    bins = counts.shape[1]
    filters, copies = bank(bins, circular), 1 if circular else 2
    coefficients = _transform(counts, circular)
    power = np.abs(coefficients) ** 2 / (counts.sum(axis=1, keepdims=True) * copies)
    risks = power @ filters.squared_error.T + filters.penalties
    weights = np.exp((risks.min(axis=1, keepdims=True) - risks) / copies)
    multipliers = weights @ filters.gaussians / weights.sum(axis=1, keepdims=True)
    return np.maximum(_inverse(coefficients * multipliers, bins, circular), 0), multipliers.mean(axis=1)


def detail(counts: Floats, starts: Floats, lumpiness: Floats | float, circular: bool) -> tuple[Floats, Floats]:
    """Return the bands of what the starts miss, and the ratio of local noise to local energy.

    `counts` are (S, G) and `starts` (S, C, G), for S subsamples and C levels of caution. Both results are (S, C, J, G).
    """
    bins = counts.shape[1]
    filters, missed = bank(bins, circular), _transform(counts[:, None] - starts, circular)
    bands = _inverse(missed[..., None, :] * filters.bands, bins, circular)
    energy = _inverse(_transform(bands * bands, circular) * filters.windows, bins, circular)
    variance = _transform(np.maximum((counts + starts.mean(axis=1)) / 2, counts * lumpiness), circular)
    noise = _inverse(variance[:, None, None] * filters.windows, bins, circular) * filters.gains[:, None]
    return bands, np.maximum(noise, 1e-9) / np.maximum(energy, 1e-12)
