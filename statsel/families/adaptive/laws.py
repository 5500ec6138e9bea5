"""Laws whose log density is linear in a few statistics, all fitted at once by Newton's method.

The law is cut off where the chart is closed, so the normal statistics also give half-normal and exponential shapes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats
from statsel.families.adaptive.chart import Chart
from statsel.families.adaptive.starts import Starts
from statsel.families.solving import damped_solve

STATISTICS = 3  # at most, beside the constant
STEPS = 6
FEWEST = 12  # observations that can tell any other law from the normal
ORIGINS = (1.5, 5.0, 15.0, 50.0)  # where a skewed law may start, in spacings beyond the last value
TAIL_SCALES = (0.7, 1.4, 2.8)  # of the heavy-tailed laws, in standard deviations
BLUNTNESS = (0.05, 0.5)  # of the peak of a hyperbolic law; 0 would be Laplace's
JOINTS = (-0.5, 0.3)  # where the halves of a lopsided normal meet, toward the longer tail
HANDICAP = {"lopsided": 0.7, "skewed": 1.4, "bounded": 2.5, "power tails": 1.4, "exponential tails": 1.7}
_OUTSIDE = -60.0  # the log density beyond a law's origin


class _Law(NamedTuple):
    name: str
    statistics: list[Floats]
    handicap: float = 0.0
    inside: Floats | None = None


def _on_circle(chart: Chart) -> Iterator[_Law]:
    angle = 2 * np.pi * chart.middles / (chart.edges[-1] - chart.edges[0])
    yield _Law("a uniform density", [])
    yield _Law("a von Mises density", [np.cos(angle), np.sin(angle)])
    yield _Law("an axial density", [np.cos(2 * angle), np.sin(2 * angle)], 1.0)


def _logs(chart: Chart, side: int, spacings: float) -> tuple[Floats, Floats]:
    """Return the log distance from an origin beyond one end of the data, and which bins lie on the data's side."""
    sign = 1 - 2 * side
    origin = chart.reach[side] - sign * max(spacings * chart.spacings[side], 0.5 * chart.widths[-side])
    distance = sign * (chart.middles - (origin if spacings else chart.edges[-side])) / chart.spread
    inside = distance > 0
    return np.log(np.where(inside, distance, 1)), inside.astype(float)


def _on_line(chart: Chart) -> Iterator[_Law]:
    z = (chart.middles - chart.quartiles[1]) / chart.spread
    if all(chart.closed):
        yield _Law("a uniform density", [])
    if any(chart.closed):
        yield _Law("an exponential density", [z])
    yield _Law("a normal density", [z, z * z])
    if chart.size < FEWEST:
        return
    short = int(chart.quartiles[1] > chart.reach.mean())  # the side with the shorter tail
    for joint in (z - place * (1 - 2 * short) for place in JOINTS):  # a normal with another spread on each side
        yield _Law("a lopsided normal density", [z, z * z, joint * np.sqrt(joint**2 + 0.3)], HANDICAP["lopsided"])
    near, far = (
        [_logs(chart, side, spacings) for spacings in (0.0,) * chart.closed[side] + origins]
        for side, origins in ((short, ORIGINS[chart.size < 30 :]), (1 - short, ORIGINS[::2]))
    )
    for log, inside in near:
        yield _Law("a lognormal density", [log, log * log], HANDICAP["skewed"], inside)
        yield _Law("a gamma density", [log, z], HANDICAP["skewed"], inside)
        yield _Law("a skewed density", [log, z, log * log], HANDICAP["skewed"], inside)
    for log, inside in near[:3]:
        for other, also in far[:2]:
            yield _Law("a beta density", [log, other], HANDICAP["bounded"], inside * also)
    for t in (z / scale for scale in TAIL_SCALES):  # Student's t, and its slopes in location and in scale
        bell = 1 / (1 + t * t)
        yield _Law("a density with power tails", [np.log(bell), t * bell, bell], HANDICAP["power tails"])
    for root in (np.sqrt(z * z + bluntness**2) for bluntness in BLUNTNESS):
        yield _Law(
            "a density with exponential tails", [root, z / np.sqrt(root**2 + 0.05)], HANDICAP["exponential tails"]
        )


@dataclass(frozen=True, eq=False)
class Laws:
    """M laws on a chart's G bins: `design` is (M, 4, G), and `offset` the log count that goes with no statistic."""

    laws: list[_Law]
    design: Floats
    offset: Floats

    @classmethod
    def on(cls, chart: Chart, exposure: Floats) -> "Laws":
        """Return the laws that suit a chart."""
        laws = list(_on_circle(chart) if chart.circular else _on_line(chart))
        design = np.zeros((len(laws), 1 + STATISTICS, len(chart.middles)))
        design[:, 0] = 1
        inside = np.ones(design.shape[::2])
        for position, law in enumerate(laws):
            for row, statistic in enumerate(law.statistics, start=1):
                design[position, row] = statistic
            if law.inside is not None:
                inside[position] = law.inside
        design /= np.maximum(np.abs(design).max(axis=2, keepdims=True), 1e-9)
        return cls(laws, design * inside[:, None], np.log(chart.widths * exposure) + _OUTSIDE * (1 - inside))

    def fit(self, counts: Floats, pilot: Floats) -> Starts:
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
        handicap = np.array([law.handicap for law in self.laws])
        leverage = means * ((parameters + (handicap > 0)) / means.sum(axis=1))[:, None]
        return Starts([law.name for law in self.laws], means, leverage, parameters, handicap)
