"""Overdispersion: how many times noisier some counts are than those of independent rows.

Differences of a high order cancel any smooth density and keep the noise. Their squares are winsorized, so that a few
real edges and peaks cannot decide.
"""

import math
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats

ORDER = 8
DOUBT = 2.5  # standard errors within which counts pass as Poisson
FEWEST_PLACES = 12  # fewer differences cannot tell noise from the density's own shape
STEEPEST = 2.0  # a real peak's last step up is at most so many times the one before
BUSY = 4.0  # a place with this many rows has its full say
WINSOR = 3.0  # times the median square of a normal variable; about its 92nd percentile


def garrote(excess: Floats, doubt: Floats | float) -> Floats:
    """Return the share of each excess to believe. It grows gradually from nothing at `doubt` (after Breiman, 1995)."""
    return np.asarray(1 - np.minimum(doubt / np.maximum(excess, 1e-12), 1) ** 4)


class Dispersion(NamedTuple):
    """The variance of counts over their mean, and the standard error of its logarithm."""

    factor: float
    error: float


def dispersion(counts: Floats, order: int = ORDER, fewest: int = FEWEST_PLACES) -> Dispersion:
    """Return the dispersion of the counts in a row of equal cells."""
    difference = np.array([(-1) ** k * math.comb(order, k) for k in range(order + 1)], float)
    difference /= np.linalg.norm(difference)
    if len(counts) < order + fewest:
        return Dispersion(1.0, np.inf)
    variances = np.convolve(counts, difference**2, "valid")
    busy = variances > 1e-3
    ratios = np.convolve(counts, difference, "valid")[busy] ** 2 / variances[busy]
    weights = np.minimum(variances[busy], BUSY)
    if (places := weights.sum() ** 2 / max(weights @ weights, 1e-300)) < fewest:
        return Dispersion(1.0, np.inf)
    weights /= weights.sum()
    ranked = ratios.argsort()
    median = ratios[ranked[weights[ranked].cumsum().searchsorted(0.5)]]
    ratios = np.minimum(ratios, WINSOR * max(median / 0.455, 1))
    dense = float(weights @ (variances[busy] > 1))
    factor = float(weights @ ratios / (1 - 0.14 * dense))  # what winsorizing takes from a chi-square variable
    deviation = math.sqrt(weights @ (ratios - weights @ ratios) ** 2) / max(factor, 1e-9)
    return Dispersion(factor, max(deviation, dense) * math.sqrt(order / 3 / places))  # neighbouring differences overlap


def noise_factor(counts: Floats) -> float:
    """Return the dispersion of the counts in a row of equal cells, drawn to 1 while the evidence is weak.

    Noise shows alike in differences of every order, whereas narrow peaks fade from the higher ones.
    """
    factor, error = dispersion(counts)
    excess = math.log(max(factor, 1))
    if excess <= DOUBT * error or factor < 0.4 * dispersion(counts, ORDER // 2).factor:
        return 1.0
    return math.exp(excess * garrote(np.array(excess), DOUBT * error))


def lumps_and_noise(slots: Floats, counts: Floats) -> tuple[Floats, float]:
    """Return the rows that each value has beyond what its neighbours explain, and the dispersion of the rest.

    `slots` are the values' places on a lattice. The neighbours explain as many rows as the higher of them has, and
    more if they rise toward the value, as the shoulders of a real peak do.
    """
    places = np.append(0, np.clip(np.diff(slots), 0, ORDER + 1).astype(np.intp).cumsum())  # long gaps are cut short
    row = np.bincount(places, counts).astype(float)
    padded = np.concatenate([np.zeros(2), row, np.zeros(2)])
    near, far = (padded[places + 2 + step * np.array([[-1], [1]])] for step in (1, 2))
    usual = (near + STEEPEST * np.maximum(near - far, 0)).max(axis=0)
    for end in (0, -1):  # a density may rise steeply to its edge
        usual[end] = max(
            usual[end], near[:, end].max() * np.clip(near[:, end].max() / (far[:, end].max() + 1), 1, STEEPEST) ** 2
        )
    around = np.convolve(row, np.ones(2 * ORDER + 1))[ORDER + places] - row[places]
    usual = np.maximum(usual, np.minimum(around / (2 * ORDER), usual + np.sqrt(around / ORDER) + 1))  # both may be low
    factor, excess = noise_factor(row), np.maximum(row[places] - usual, 0)
    doubt = np.sqrt(2 * np.log(20 * len(counts)) * factor * (usual + 1))  # the greatest of so many, by chance
    return excess * garrote(excess, doubt) * counts / row[places], factor
