"""Densities with a known form, seeded samples from them, and the integrated squared error."""

import zlib
from functools import cache

import numpy as np
from scipy import stats

from statsel import densities


class Blend:
    """A mixture of SciPy distributions."""

    def __init__(self, weights, parts):
        self.shares, self.parts = np.divide(weights, sum(weights)), parts

    def pdf(self, x):
        return sum(share * part.pdf(x) for share, part in zip(self.shares, self.parts, strict=True))

    def rvs(self, size, random_state):
        counts = random_state.multinomial(size, self.shares)
        return np.concatenate(
            [part.rvs(k, random_state=random_state) for part, k in zip(self.parts, counts, strict=True)]
        )


# Most of these are neither normal mixtures nor any of the laws that the default starts from.
OTHERS = {
    "logistic": stats.logistic(),
    "Gumbel": stats.gumbel_r(),
    "Weibull 1.5": stats.weibull_min(1.5),
    "inverse Gaussian": stats.invgauss(0.7),
    "log-logistic": stats.fisk(3),
    "skew normal": stats.skewnorm(6),
    "Student 2": stats.t(2),
    "asymmetric Laplace": stats.laplace_asymmetric(2),
    "half normal": stats.halfnorm(),
    "triangle": stats.triang(0.3),
    "trapezoid": stats.trapezoid(0.15, 0.7),
    "steps": Blend([2, 1, 2], [stats.uniform(0, 1), stats.uniform(1, 2), stats.uniform(3, 0.5)]),
    "exponential with a bump": Blend([3, 1], [stats.expon(), stats.norm(3, 0.3)]),
    "two Laplace peaks": Blend([2, 1], [stats.laplace(0, 0.5), stats.laplace(3, 0.3)]),
    "three betas": Blend([1, 2, 1], [stats.beta(2, 12), stats.beta(9, 9), stats.beta(30, 4)]),
    "four Gumbel peaks": Blend(
        [3, 2, 1, 1], [stats.gumbel_r(0, 0.5), stats.gumbel_r(3, 0.4), stats.gumbel_l(6, 0.3), stats.gumbel_r(8, 0.6)]
    ),
}
TRUTHS = {**densities.MARRON_WAND, **OTHERS}
SIZES = (100, 1_000, 10_000)


def samples(name, n, replicates):
    """Return seeded samples."""
    rng = np.random.default_rng([zlib.crc32(name.encode()), n])
    return [TRUTHS[name].rvs(n, random_state=rng) for _ in range(replicates)]


@cache
def _quadrature(name):
    draws = samples(name, 200_000, 1)[0]
    low, high = np.quantile(draws, [0.001, 0.999])
    grid = np.union1d(np.linspace(1.5 * low - 0.5 * high, 1.5 * high - 0.5 * low, 4000), np.sort(draws)[::100])
    return grid, TRUTHS[name].pdf(grid)


def error(name, pdf):
    """Return the integrated squared error of a function."""
    grid, truth = _quadrature(name)
    return np.trapezoid((pdf(grid) - truth) ** 2, grid)


def geometric_mean(values, axis=None):
    return np.exp(np.mean(np.log(values), axis=axis))
