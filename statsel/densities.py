"""Standard test densities, each with `pdf`, `cdf`, `ppf`, `rvs` and `support` as in SciPy.

`MARRON_WAND` holds, by name and in their published order, the fifteen normal mixtures of Marron and Wand (1992),
*Exact mean integrated squared error*, Annals of Statistics 20. Each is also an attribute, such as `claw`.
`L` and `S` are the two settings on [0, 1] of Arlot and Lerasle (2016), *Choice of V for V-fold cross-validation in
least-squares density estimation*, JMLR 17.

Examples
--------
>>> from statsel import densities
>>> densities.claw.rvs(500, random_state=1).shape
(500,)
>>> round(float(densities.L.cdf(1 / 3)), 4)
0.1852
"""

from collections.abc import Iterable
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

from statsel.arrays import Floats
from statsel.density.common.curve import Curve
from statsel.numerics.roots import bisect
from statsel.options import generator, levels, shape

BISECTIONS = 60  # narrow the bracket of a quantile to the spacing of floats
NORMAL_REACH = 9.0  # standard deviations, past which the mass is below the spacing of floats at one


@dataclass(frozen=True, eq=False, repr=False)
class Mixture:
    """Normal components, and a piecewise linear `curve` with the rest of the mass.

    With a curve, the density lives on the curve's range, and the normal components must be negligible outside it.
    """

    name: str
    weights: Floats
    means: Floats
    sds: Floats
    curve: Curve | None = None

    @classmethod
    def of(cls, name: str, normals: Iterable[tuple[float, float, float]], curve: Curve | None = None) -> "Mixture":
        """Return the mixture of components given as (weight, mean, standard deviation).

        >>> Mixture.of("pair", [(0.5, -1, 0.2), (0.5, 1, 0.2)])
        <density 'pair'>
        """
        weights, means, sds = np.array(list(normals), float).reshape(-1, 3).T
        return cls(name, weights, means, sds, curve)

    def support(self) -> tuple[float, float]:
        """Return the ends of the range of values."""
        return (-np.inf, np.inf) if self.curve is None else (float(self.curve.knots[0]), float(self.curve.knots[-1]))

    def pdf(self, x: Any) -> Any:
        """Return the density at `x`."""
        x, (low, high) = np.asarray(x, float), self.support()
        density = np.zeros(x.shape) if self.curve is None else self.curve.pdf(x)
        for weight, mean, sd in zip(self.weights, self.means, self.sds, strict=True):
            density = density + weight / (sd * np.sqrt(2 * np.pi)) * np.exp(-0.5 * ((x - mean) / sd) ** 2)
        return np.where((x < low) | (x > high), 0.0, density)[()]

    def cdf(self, x: Any) -> Any:
        """Return the probability of a value at most `x`."""
        from scipy.special import ndtr

        x, (low, high) = np.asarray(x, float), self.support()
        mass = np.zeros(x.shape) if self.curve is None else self.curve.cdf(x)
        for weight, mean, sd in zip(self.weights, self.means, self.sds, strict=True):
            mass = mass + weight * ndtr((x - mean) / sd)
        return np.where(x <= low, 0.0, np.where(x >= high, 1.0, np.minimum(mass, 1)))[()]

    def ppf(self, q: Any) -> Any:
        """Return the quantiles at the levels `q`."""
        q, ends = levels("q", q), self.support()
        reach = NORMAL_REACH * self.sds
        bracket = ends if self.curve else ((self.means - reach).min(), (self.means + reach).max())
        high = bisect(lambda x: self.cdf(x) < q, np.full(q.shape, bracket[0]), bracket[1], BISECTIONS)[1]
        return np.select([q == 0, q == 1, np.isnan(q)], [*ends, np.nan], high)[()]

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = 0) -> Any:
        """Return random draws, from a seed or a NumPy Generator."""
        rng, dimensions = generator(random_state), shape("size", size)
        uniform = rng.random(dimensions).ravel()
        component = self.weights.cumsum().searchsorted(uniform)
        if self.curve is None:
            component = np.minimum(component, len(self.weights) - 1)
        normal = component < len(self.weights)
        draws = np.empty(len(uniform))
        draws[normal] = rng.normal(self.means[component[normal]], self.sds[component[normal]])
        if self.curve is not None:
            draws[~normal] = self.curve.ppf(uniform[~normal] - self.weights.sum())
        return draws.clip(*self.support()).reshape(dimensions)[()]

    def __repr__(self) -> str:
        return f"<density {self.name!r}>"


gaussian = Mixture.of("gaussian", [(1, 0, 1)])
skewed_unimodal = Mixture.of("skewed_unimodal", [(1 / 5, 0, 1), (1 / 5, 1 / 2, 2 / 3), (3 / 5, 13 / 12, 5 / 9)])
strongly_skewed = Mixture.of("strongly_skewed", [(1 / 8, 3 * ((2 / 3) ** j - 1), (2 / 3) ** j) for j in range(8)])
kurtotic_unimodal = Mixture.of("kurtotic_unimodal", [(2 / 3, 0, 1), (1 / 3, 0, 1 / 10)])
outlier = Mixture.of("outlier", [(1 / 10, 0, 1), (9 / 10, 0, 1 / 10)])
bimodal = Mixture.of("bimodal", [(1 / 2, -1, 2 / 3), (1 / 2, 1, 2 / 3)])
separated_bimodal = Mixture.of("separated_bimodal", [(1 / 2, -3 / 2, 1 / 2), (1 / 2, 3 / 2, 1 / 2)])
skewed_bimodal = Mixture.of("skewed_bimodal", [(3 / 4, 0, 1), (1 / 4, 3 / 2, 1 / 3)])
trimodal = Mixture.of("trimodal", [(9 / 20, -6 / 5, 3 / 5), (9 / 20, 6 / 5, 3 / 5), (1 / 10, 0, 1 / 4)])
claw = Mixture.of("claw", [(1 / 2, 0, 1), *((1 / 10, j / 2 - 1, 1 / 10) for j in range(5))])
double_claw = Mixture.of(
    "double_claw",
    [(49 / 100, -1, 2 / 3), (49 / 100, 1, 2 / 3), *((1 / 350, (j - 3) / 2, 1 / 100) for j in range(7))],
)
asymmetric_claw = Mixture.of(
    "asymmetric_claw", [(1 / 2, 0, 1), *((2.0 ** (1 - j) / 31, j + 1 / 2, 2.0**-j / 10) for j in range(-2, 3))]
)
asymmetric_double_claw = Mixture.of(
    "asymmetric_double_claw",
    [
        *((46 / 100, side, 2 / 3) for side in (-1, 1)),
        *((1 / 300, -j / 2, 1 / 100) for j in (1, 2, 3)),
        *((7 / 300, j / 2, 7 / 100) for j in (1, 2, 3)),
    ],
)
smooth_comb = Mixture.of("smooth_comb", [(2 ** (5 - j) / 63, (65 - 96 / 2**j) / 21, 32 / 63 / 2**j) for j in range(6)])
discrete_comb = Mixture.of(
    "discrete_comb",
    [*((2 / 7, (12 * j - 15) / 7, 2 / 7) for j in range(3)), *((1 / 21, 2 * j / 7, 1 / 21) for j in (8, 9, 10))],
)

MARRON_WAND = MappingProxyType({
    density.name: density
    for density in (
        gaussian, skewed_unimodal, strongly_skewed, kurtotic_unimodal, outlier, bimodal, separated_bimodal,
        skewed_bimodal, trimodal, claw, double_claw, asymmetric_claw, asymmetric_double_claw, smooth_comb,
        discrete_comb,
    )
})  # fmt: skip

L = Mixture.of("L", [], Curve(np.array([0, 1 / 3, 1]), np.array([0, 10 / 9, 4 / 3])))
S = Mixture.of(
    "S", [(0.05, j / 10, 1 / 60) for j in (1, 2, 3, 4)], Curve(np.array([0, 1 / 2, 1]), np.array([0, 0, 0.8 * 4]))
)
