"""The scales on which mixtures are fitted: the variables' own, their logarithms, and their normal scores.

Clusters and straight ridges are simplest on the first, products and ratios on the second. The third takes skew, tails
and edges from each variable's own estimate, and leaves the mixture only their dependence.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.joint.families.em import WeightedPoints
from statsel.density.joint.gaussians import Gaussians, normal_cdf, normal_scores
from statsel.density.joint.margins import Margin
from statsel.density.joint.mixture import Chart, ChartedMixture, Reading, read
from statsel.density.joint.warps import Scores, Stretch

Kind = Literal["own", "log", "scores"]

FEW_VALUES = 8  # a discrete variable with no more is taken as categories, except in normal scores
WRAPPED = 2  # the most circular variables that are wrapped around; each triples the cost of the density
SKEWED = 1.15  # the ratio of the upper tail's length to the lower one's, from which logarithms are tried
KNEE, LOG_KNEE = 0.5, 100.0  # spreads; a smaller knee would squeeze a Gaussian's tail into a pole at the bound
IMPUTED, IMPUTING_SWEEPS = 2**22, (3, 12)  # draws in all, within a least and a greatest number of sweeps
INDICATORS, ROWS_PER_INDICATOR = 30, 20  # the most states that those draws follow
NINE_TENTHS = 3.29  # standard deviations hold so much of a normal density
BACKSTOP_WIDTH = 3.0  # spreads


@dataclass(frozen=True, eq=False)
class View:
    """A chart for each variable. `parameters` counts those of the margins that normal scores were taken under."""

    charts: tuple[Chart, ...]
    parameters: float

    @property
    def scored(self) -> bool:
        """Whether every quantity enters by its normal scores."""
        return all(isinstance(chart.warp, Scores | None) for chart in self.charts)

    def cloud(self, recorded: Floats, spread: Floats, weights: Floats, rng: np.random.Generator) -> WeightedPoints:
        """Return points as EM takes them. Counts start from their `spread` places."""
        reading, lines = read(self.charts, recorded), zip(self.charts, spread, strict=True)
        points = np.reshape([chart.warp.forward(x)[0] for chart, x in lines if chart.warp], (-1, len(weights)))
        stated = [axis for axis, chart in enumerate(self.charts) if chart.states.size]
        states = reading.states[stated]
        sizes = (len(self.charts[axis].states) + 1 for axis in stated)
        overall = tuple(
            np.bincount(own, weights, size) / weights.sum() for own, size in zip(states, sizes, strict=True)
        )
        if not reading.exact.all():
            known = np.concatenate([points, _indicators(states, overall)])
            points = _imputed(known, reading, weights, rng)[: len(points)]
        turns = np.array([chart.warp.turn for chart in self.charts if chart.warp])
        return WeightedPoints(points, weights, states, overall, turns)


def _indicators(states: Ints, overall: tuple[Floats, ...]) -> Floats:
    """Return which points are in each of the commonest states, apart from each variable's very commonest."""
    others = [
        (share, own, int(s))
        for own, shares in enumerate(overall)
        for s in np.argsort(-shares)[1:]
        if (share := shares[s])
    ]
    chosen = sorted(others, reverse=True)[: min(INDICATORS, states.shape[1] // ROWS_PER_INDICATOR)]
    return np.array([states[own] == state for _, own, state in chosen], float).reshape(-1, states.shape[1])


def _imputed(points: Floats, reading: Reading, weights: Floats, rng: np.random.Generator) -> Floats:
    """Draw the coordinates that are known only to an interval given the others, by Gibbs sampling (Hoff, 2007).

    Drawn on their own, they would weaken every association. Rows past those of the `reading` are known.
    """
    unknown = np.isinf(reading.lower) & np.isinf(reading.upper)
    points[: len(unknown)][unknown] = rng.standard_normal(unknown.sum())
    for _ in range(int(np.clip(IMPUTED // (~reading.exact).sum(), *IMPUTING_SWEEPS)) * (len(points) > 1)):
        means = np.average(points, axis=1, weights=weights)
        covariance = np.cov(points, aweights=weights, ddof=0)
        precision = np.linalg.inv(covariance + 1e-4 * np.diag(covariance.diagonal() + 1))
        for line in np.flatnonzero(~reading.exact.all(axis=1)):
            rows, own = (~reading.exact[line]).nonzero()[0], precision[line, line]
            centre = points[line, rows] - (precision[line] @ points - precision[line] @ means)[rows] / own
            ends = reading.lower[line, rows], reading.upper[line, rows]
            low, high = (normal_cdf((end - centre) * np.sqrt(own)) for end in ends)
            points[line, rows] = (centre + normal_scores(rng.uniform(low, high)) / np.sqrt(own)).clip(*ends)
    return points


def _spread(margin: Margin) -> tuple[Floats, float]:
    """Return the 5%, 50% and 95% quantiles, and the standard deviation that they suggest."""
    quantiles = margin.curve.ppf(np.array([0.05, 0.5, 0.95]))
    return quantiles, float(quantiles[2] - quantiles[0]) / NINE_TENTHS


def _stretch(margin: Margin, bounds: tuple[float, float], knees: tuple[float, float]) -> Stretch:
    """Return the map with these knees, given in spreads, standardised on the variable."""
    quantiles, spread = _spread(margin)
    if margin.axis.period:
        return Stretch(_cut(margin) + margin.axis.period / 2, spread, period=margin.axis.period)
    inner = _inner(margin.values, bounds[0], spread), _inner(margin.values, bounds[1], -spread)
    bare = Stretch(0.0, 1.0, bounds, (knees[0] * spread, knees[1] * spread), inner=inner)
    first, middle, last = bare.forward(quantiles.clip(*bounds))[0].tolist()
    return replace(bare, centre=middle, scale=(last - first) / NINE_TENTHS)


def _inner(values: Floats, bound: float, inward: float) -> float:
    """Return a point just inside a bound, short of the nearest value that is not at it."""
    gaps = np.abs(values - bound) / abs(inward)
    return float(bound + inward * min(gaps[gaps > 0].min() / 4, 0.1 if gaps.min() == 0 else 0.001))


def _cut(margin: Margin) -> float:
    """Return the place on a circle around which the data are thinnest."""
    start, period = margin.curve.knots[0], margin.axis.period or 0.0
    masses = np.diff(margin.curve.cdf(start + period * np.arange(33) / 32))
    return float(start + period * ((masses + np.roll(masses, 1) + np.roll(masses, -1)).argmin() + 0.5) / 32)


def _is_skewed(margin: Margin) -> bool:
    low, middle, high = margin.curve.ppf(np.array([0.025, 0.5, 0.975]))
    return bool(np.isfinite(margin.bounds[0]) and high - middle > SKEWED * (middle - low))


def _chart(margin: Margin, kind: Kind) -> Chart:
    if margin.line is None or (kind != "scores" and margin.discrete and len(margin.codes) <= FEW_VALUES):
        return Chart(margin.codes, None, discrete=True)
    start, period = float(margin.curve.knots[0]), margin.axis.period
    if kind == "scores" or margin.discrete or margin.has_far_values:
        cut = float(margin.curve.cdf(np.array(_cut(margin)))) if period else 0.0
        return Chart(margin.atoms, Scores(margin.padded, period, cut), margin.discrete, start)
    warp = _stretch(margin, margin.bounds, (LOG_KNEE if kind == "log" and _is_skewed(margin) else KNEE, KNEE))
    return Chart(margin.atoms, warp, False, start)


def _view(margins: Sequence[Margin], kind: Kind) -> View:
    circles = np.cumsum([bool(margin.axis.period) for margin in margins])
    charts = tuple(
        _chart(margin, "scores" if margin.axis.period and count > WRAPPED else kind)
        for margin, count in zip(margins, circles, strict=True)
    )
    scored = [margin for margin, chart in zip(margins, charts, strict=True) if isinstance(chart.warp, Scores)]
    return View(charts, sum(margin.parameters for margin in scored))


def views_of(margins: Sequence[Margin]) -> list[View]:
    """Return the views that differ for these variables. The first takes normal scores."""
    scores, own = _view(margins, "scores"), _view(margins, "own")
    pairs = zip(scores.charts, own.charts, strict=True)
    views = [scores, own] if any(type(a.warp) is not type(b.warp) for a, b in pairs) else [scores]
    stretched = [margin for margin, chart in zip(margins, own.charts, strict=True) if isinstance(chart.warp, Stretch)]
    return views + ([_view(margins, "log")] if any(map(_is_skewed, stretched)) else [])


def backstop(margins: Sequence[Margin]) -> ChartedMixture:
    """Return a wide density of independent variables, which is positive wherever they can be."""
    charts = [_chart(margin, "scores") for margin in margins]
    for axis, margin in enumerate(margins):
        if margin.line is not None and not margin.axis.period:
            warp = _stretch(margin, margin.line.possible, (BACKSTOP_WIDTH, BACKSTOP_WIDTH))
            charts[axis] = replace(charts[axis], warp=replace(warp, scale=warp.knees[0]))
    d = sum(chart.warp is not None for chart in charts)
    chances = [np.append(np.ones(len(chart.states)), chart.warp is not None)[None] for chart in charts]
    gaussians = Gaussians(np.ones(1), np.zeros((1, d)), np.eye(d)[None])
    return ChartedMixture(tuple(charts), gaussians, tuple(each / each.sum() for each in chances))
