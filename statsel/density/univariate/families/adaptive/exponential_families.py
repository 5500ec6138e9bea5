"""Laws whose log density is linear in a few statistics, all fitted at once by Newton's method.

The law is cut off where the binning is closed, so the normal statistics also give half-normal and exponential shapes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats
from statsel.density.univariate.families.adaptive.binning import Binning
from statsel.density.univariate.families.adaptive.parametric import ParametricFits
from statsel.numerics.solving import damped_solve

STATISTICS = 3  # at most, beside the constant
STEPS = 6
FEWEST = 12  # observations that can tell any other law from the normal
ORIGINS = (1.5, 5.0, 15.0, 50.0)  # where a skewed law may start, in spacings beyond the last value
TAIL_SCALES = (0.7, 1.4, 2.8)  # of the heavy-tailed laws, in standard deviations
BLUNTNESS = (0.05, 0.5)  # of the peak of a hyperbolic law; 0 would be Laplace's
JOINTS = (-0.5, 0.3)  # where the halves of a lopsided normal meet, toward the longer tail
LOG_PRIOR_COST = {"lopsided": 0.7, "skewed": 1.4, "bounded": 2.5, "power tails": 1.4, "exponential tails": 1.7}
_OUTSIDE = -60.0  # the log density beyond a law's origin


class _ExponentialFamily(NamedTuple):
    name: str
    statistics: list[Floats]
    log_prior_cost: float = 0.0
    inside: Floats | None = None


def _on_circle(binning: Binning) -> Iterator[_ExponentialFamily]:
    angle = 2 * np.pi * binning.middles / (binning.edges[-1] - binning.edges[0])
    yield _ExponentialFamily("a uniform density", [])
    yield _ExponentialFamily("a von Mises density", [np.cos(angle), np.sin(angle)])
    yield _ExponentialFamily("an axial density", [np.cos(2 * angle), np.sin(2 * angle)], 1.0)


def _logs(binning: Binning, side: int, spacings: float) -> tuple[Floats, Floats]:
    """Return the log distance from an origin beyond one end of the data, and which bins lie on the data's side."""
    sign = 1 - 2 * side
    origin = binning.reach[side] - sign * max(spacings * binning.spacings[side], 0.5 * binning.widths[-side])
    distance = sign * (binning.middles - (origin if spacings else binning.edges[-side])) / binning.spread
    inside = distance > 0
    return np.log(np.where(inside, distance, 1)), inside.astype(float)


def _on_line(binning: Binning) -> Iterator[_ExponentialFamily]:
    z = (binning.middles - binning.quartiles[1]) / binning.spread
    if all(binning.closed):
        yield _ExponentialFamily("a uniform density", [])
    if any(binning.closed):
        yield _ExponentialFamily("an exponential density", [z])
    yield _ExponentialFamily("a normal density", [z, z * z])
    if binning.n_eff < FEWEST:
        return
    short = int(binning.quartiles[1] > binning.reach.mean())  # the side with the shorter tail
    for joint in (z - place * (1 - 2 * short) for place in JOINTS):  # a normal with another spread on each side
        yield _ExponentialFamily(
            "a lopsided normal density", [z, z * z, joint * np.sqrt(joint**2 + 0.3)], LOG_PRIOR_COST["lopsided"]
        )
    near, far = (
        [_logs(binning, side, spacings) for spacings in (0.0,) * binning.closed[side] + origins]
        for side, origins in ((short, ORIGINS[binning.n_eff < 30 :]), (1 - short, ORIGINS[::2]))
    )
    for log, inside in near:
        yield _ExponentialFamily("a lognormal density", [log, log * log], LOG_PRIOR_COST["skewed"], inside)
        yield _ExponentialFamily("a gamma density", [log, z], LOG_PRIOR_COST["skewed"], inside)
        yield _ExponentialFamily("a skewed density", [log, z, log * log], LOG_PRIOR_COST["skewed"], inside)
    for log, inside in near[:3]:
        for other, also in far[:2]:
            yield _ExponentialFamily("a beta density", [log, other], LOG_PRIOR_COST["bounded"], inside * also)
    for t in (z / scale for scale in TAIL_SCALES):  # Student's t, and its slopes in location and in scale
        bell = 1 / (1 + t * t)
        yield _ExponentialFamily(
            "a density with power tails", [np.log(bell), t * bell, bell], LOG_PRIOR_COST["power tails"]
        )
    for root in (np.sqrt(z * z + bluntness**2) for bluntness in BLUNTNESS):
        yield _ExponentialFamily(
            "a density with exponential tails", [root, z / np.sqrt(root**2 + 0.05)], LOG_PRIOR_COST["exponential tails"]
        )


@dataclass(frozen=True, eq=False)
class ExponentialFamilies:
    """M laws on a binning's G bins: `design` is (M, 4, G), and `offset` the log count that goes with no statistic."""

    laws: list[_ExponentialFamily]
    design: Floats
    offset: Floats

    @classmethod
    def on(cls, binning: Binning, exposure: Floats) -> "ExponentialFamilies":
        """Return the laws that suit a binning."""
        laws = list(_on_circle(binning) if binning.circular else _on_line(binning))
        design = np.zeros((len(laws), 1 + STATISTICS, len(binning.middles)))
        design[:, 0] = 1
        inside = np.ones(design.shape[::2])
        for position, law in enumerate(laws):
            for row, statistic in enumerate(law.statistics, start=1):
                design[position, row] = statistic
            if law.inside is not None:
                inside[position] = law.inside
        design /= np.maximum(np.abs(design).max(axis=2, keepdims=True), 1e-9)
        return cls(laws, design * inside[:, None], np.log(binning.widths * exposure) + _OUTSIDE * (1 - inside))

    def fit(self, counts: Floats, pilot: Floats) -> ParametricFits:
        """Fit every law by maximum likelihood, starting from a `pilot` smooth of the counts."""
        design, transposed = self.design, self.design.transpose(0, 2, 1)
        ceiling, ridge = np.log(counts.sum()) + 1, 1e-10 * np.eye(1 + STATISTICS)

        def solve(weights: Floats, residuals: Floats) -> Floats:
            systems = (design * weights[..., None, :]) @ transposed + ridge
            change: Floats = (damped_solve(systems, (design @ residuals[..., None])[..., 0])[:, None] @ design)[:, 0]
            return change

        pilot = pilot + 0.01
        log_means = self.offset + solve(pilot, pilot * (np.log(pilot) - self.offset))
        for step in range(STEPS):
            means = np.exp(np.clip(log_means, _OUTSIDE, ceiling))
            floor = counts / 2 ** (step + 1)  # damps the early steps
            log_means += solve(np.maximum(means, floor), counts - means)
        means = np.exp(np.clip(np.nan_to_num(log_means, nan=_OUTSIDE), _OUTSIDE, ceiling))
        parameters = np.array([len(law.statistics) for law in self.laws], float)
        log_prior_cost = np.array([law.log_prior_cost for law in self.laws])
        leverage = means * ((parameters + (log_prior_cost > 0)) / means.sum(axis=1))[:, None]
        return ParametricFits(
            [law.name for law in self.laws], means, leverage, parameters, log_prior_cost, list(design * means[:, None])
        )
