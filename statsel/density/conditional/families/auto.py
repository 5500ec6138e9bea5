"""The default conditional density: a trend, the density of what it leaves, and what still depends on x.

Each candidate is one way to standardise the response: not at all, by a fitted location and scale, the same for its
logarithm, or by a scale from its lower edge. The standardised values get the default density of one variable, times
a ratio that follows any remaining change of shape. Where the shape does change, a mixture of regressions competes too.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.binning.base import BinnedData
from statsel.binning.count import bin_univariate
from statsel.data.sample import ArraySample
from statsel.data.scale import Scale
from statsel.density.common.curve import Curve
from statsel.density.conditional.data import ConditionalData
from statsel.density.conditional.distribution import ConditionalCurve, Standardiser
from statsel.density.conditional.families.experts import fit_experts
from statsel.density.conditional.families.ratios import ConditionalRatio, relevant_mesh
from statsel.density.conditional.families.trends import Trend, fit_trend, spline_nodes
from statsel.density.conditional.mesh import AdditiveFunction, Nodes, Points, interpolate
from statsel.density.univariate.families.auto import Auto
from statsel.errors import TooLittleData
from statsel.recording.axis import Axis
from statsel.selection.family import Family, PathOptions
from statsel.selection.paths import DEFAULT_FACTOR, Path

LOG_RATIO = 3.0  # the logarithm is tried if the 95% point is this many times as far from the bound as the 5% point
SCALE_STEPS = 12
MANY_TIED = 0.05  # with more tied rows than this, heaps in the response would become spikes in the residuals' density
TIED_UNIT = 1.5  # times n^-0.2: the residuals are then taken as rounded to this, about a bandwidth for normal data
MOST_MIXTURE_NODES = 512
MIXTURE_SENSITIVITY = 1.5  # a mixture's parameter flatters it this many times as much as a normal density's
SLOW_VALUES = 50_000  # of the conditioning variables
PLAIN, STANDARDISED, LOGARITHM, MIXTURE = "none", "location and scale", "location and scale of log", "mixture"
FROM_EDGE = "scale from the edge"


@dataclass(frozen=True, eq=False)
class ConditionalAuto(Family):
    """What "auto" means for a conditional density."""

    def path(self, binned: BinnedData, request: PathOptions) -> Path:
        assert isinstance(binned, ConditionalData)
        return TrendPath(binned, request)


class Candidate(NamedTuple):
    """An estimate, the contrast at every observation, and by how much its own observations flatter it."""

    curve: ConditionalCurve
    contrasts: Floats
    optimism: float
    trend: Trend


class TrendPath(Path):
    """One candidate for each way to standardise. All the smoothing is chosen again on every training set."""

    binned: ConditionalData
    family = "auto"

    def __init__(self, binned: ConditionalData, request: PathOptions) -> None:
        self.binned, self.request = binned, request
        self.points, self.axes = Points(binned.x), spline_nodes(binned)
        found = self._fit_all(binned.weight, None)
        self.forms, self.fitted = list(found), list(found.values())
        self.tuning = {
            "trend": np.array(self.forms),
            "dimension": np.array([round(each.trend.edf, 1) for each in self.fitted]),
        }

    @cached_property
    def origin(self) -> float | None:
        """The point that the response's logarithm is measured from, if the logarithm is worth a try."""
        bound = self.binned.bounds[0]
        if np.isinf(bound):
            return None
        bound = 0.0 if bound > 0 and self.binned.line.axis.scale.origin == 0 else bound
        first, low, high = self.binned.line.quantiles([0.01, 0.05, 0.95]) - bound
        return float(bound - max(first / 2, 1e-6 * high)) if high > LOG_RATIO * low else None

    def _fit_all(self, weights: Floats, forms: list[str] | None) -> dict[str, Candidate]:
        """Return the candidates that differ from the plain one, and it first: those of `forms`, or all worth a try."""
        origins = {STANDARDISED: None} | ({} if self.origin is None else {LOGARITHM: self.origin})
        trends = {form: fit_trend(self.binned, self.points, self.axes, weights, at) for form, at in origins.items()}
        if LOGARITHM in trends and self.binned.line.edges[0] and trends[LOGARITHM].standardiser.location.terms:
            from_edge = Standardiser(AdditiveFunction(self.binned.bounds[0]), trends[LOGARITHM].standardiser.location)
            trends[FROM_EDGE] = trends[LOGARITHM]._replace(standardiser=from_edge)
        found = {PLAIN: self._fit(Trend(Standardiser(), 0.0, trends[STANDARDISED].axes), weights)}
        for form, trend in trends.items():
            if trend.edf:
                with suppress(TooLittleData):  # the trend leaves nothing to smooth
                    found[form] = self._fit(trend, weights, 0.0 if form == FROM_EDGE else -np.inf)
        best = min(found.values(), key=lambda each: each.contrasts @ weights + each.optimism)
        wanted = bool(best.curve.ratios.mesh.axes) if forms is None else MIXTURE in forms
        if wanted and (mixture := self._mixture(found[PLAIN], weights)):
            found[MIXTURE] = mixture
        return found

    def _fit(self, trend: Trend, weights: Floats, least: float = -np.inf) -> Candidate:
        """Return the candidate for a trend, whose standardised values cannot fall below `least`."""
        binned, standardiser = self.binned, trend.standardiser
        location, scale = standardiser.at(self.points, binned.bounds)
        z = (standardiser.forward(binned.y) - location) / scale
        plain = not trend.edf
        unit = binned.unit if plain else TIED_UNIT * binned.n_eff**-0.2 * (binned.tied > MANY_TIED)
        axis = Axis("residual", support=binned.line.axis.support if plain else (least, np.inf), resolution=unit)
        base, base_optimism = self._base(z, weights, axis, plain=plain)
        points = self.points.extended(location)
        departure = ConditionalRatio(base, z, weights, unit)
        mesh = relevant_mesh(binned, trend, points, departure)
        ratios, ratio_optimism = departure.fit(mesh, mesh.nearest(points))
        node = ratios.mesh.nearest(points)
        heights, norms = departure.on_rows(ratios, node)
        if standardiser.origin is None:
            squares = norms.sum(axis=1).take(node) / scale
        else:
            squares = _tilted(norms, departure.middles, node, scale) * np.exp(-location) / scale
        stretch = standardiser.slope(binned.y) / scale
        relative = base_optimism + DEFAULT_FACTOR * (
            ratio_optimism + trend.edf * departure.sensitivity * departure.noise
        )
        curve = ConditionalCurve(standardiser, base, ratios, binned.bounds)
        norm = max(weights @ squares, (weights @ heights) * (weights @ stretch))  # noise counts more where y is crowded
        return Candidate(curve, squares - 2 * heights * stretch, relative * float(norm), trend)

    def _mixture(self, plain: Candidate, weights: Floats) -> Candidate | None:
        """Return a mixture of regressions on the variables that the plain candidate uses, if they are few."""
        mesh, y = plain.curve.ratios.mesh, self.binned.y
        if mesh.size > MOST_MIXTURE_NODES or all(nodes.categorical for nodes in mesh.axes):
            return None
        node, first = mesh.nearest(self.points), ConditionalRatio(plain.curve.base, y, weights, 0.0)
        table, (centre, unit) = first.table(mesh, node), (self.binned.line.densest[0], self.binned.line.spread)
        nearby = plain.curve.ratios.heights[:, 1::2] * first.masses
        experts = fit_experts(mesh, table, nearby, (first.middles - centre) / unit, 1 / first.noise)
        if experts is None:
            return None
        knots = np.union1d(first.edges, np.linspace(first.edges[0] - unit, first.edges[-1] + unit, 200))
        overall = table.sum(axis=1) @ experts.parts((knots - centre) / unit).sum(axis=0)
        base = Curve(knots, overall / np.trapezoid(overall, knots))
        departure = ConditionalRatio(base, y, weights, 0.0)
        parts = experts.parts((departure.middles - centre) / unit).sum(axis=0)
        ratios = departure.ratios(mesh, parts / (table.sum(axis=1) @ parts))
        heights, norms = departure.on_rows(ratios, node)
        squares = norms.sum(axis=1).take(node)
        optimism = MIXTURE_SENSITIVITY * experts.parameters * departure.noise * float(weights @ squares)
        curve = ConditionalCurve(Standardiser(), base, ratios, self.binned.bounds)
        trend = Trend(Standardiser(), float(experts.parameters), self.axes)
        return Candidate(curve, squares - 2 * heights, optimism, trend)

    def _base(self, z: Floats, weights: Floats, axis: Axis, *, plain: bool) -> tuple[Curve, float]:
        """Return the density of the standardised values, and its optimism as a share of its squared norm."""
        line = self.binned.line
        if not (plain and weights is self.binned.weight):
            z, weights = z[weights > 0], weights[weights > 0]
            line = bin_univariate(
                ArraySample((axis.name,), (Scale(),), (z,), weights if np.ptp(weights) else None), axis
            )
        path = Auto().path(line, self.request)
        best = int((path.empirical_risk + path.own_penalty).argmin())
        return path.estimate(best), float(path.own_penalty[best] / np.abs(path.empirical_risk[best]))

    @cached_property
    def empirical_risk(self) -> Floats:
        return np.array([each.contrasts @ self.binned.weight for each in self.fitted])

    @cached_property
    def own_penalty(self) -> Floats:
        return np.array([each.optimism for each in self.fitted])

    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        tested, trained = np.empty((2, len(held_out), len(self)))
        for split, (train, test) in enumerate(map(self.binned.split, held_out)):
            found = self._fit_all(train, self.forms)
            contrasts = np.array([found.get(form, found[PLAIN]).contrasts for form in self.forms])
            tested[split], trained[split] = contrasts @ test, contrasts @ train
        return tested, trained

    @property
    def slow(self) -> bool:
        return len(self.binned.y) * len(self.binned.x) > SLOW_VALUES

    def contrasts(self, cells: Ints | slice) -> Floats:
        return np.array([each.contrasts[cells] for each in self.fitted])

    def estimate(self, index: int) -> ConditionalCurve:
        return self.fitted[index].curve

    def describe(self, index: int) -> str:
        curve, name = self.fitted[index].curve, self.binned.line.axis.name
        changing = bool(curve.ratios.mesh.axes)
        if self.forms[index] == PLAIN:
            return f"a smooth density of {name} " + ("that changes freely" if changing else "that does not change")
        if self.forms[index] == MIXTURE:
            return f"a mixture of normal regressions with {self.fitted[index].trend.edf:.0f} parameters"
        what = {
            STANDARDISED: f"location and scale of {name}",
            LOGARITHM: f"location and scale of the logarithm of {name}",
            FROM_EDGE: f"scale of {name} from its lower edge",
        }[self.forms[index]]
        return f"a fitted {what}, with residuals of {'changing' if changing else 'one'} shape"

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        pairs = zip(self.binned.covariates, self.fitted[index].trend.axes, strict=True)
        return [
            f"The distribution changes abruptly where {each.name} is {each.describe(at)}; "
            "nothing was smoothed across that point."
            for each, nodes in pairs
            for at in sorted(nodes.breaks)
        ]


def _tilted(norms: Floats, middles: Floats, node: Ints, scale: Floats) -> Floats:
    """Return Σ norms[node] · exp(−scale · middles) for each row, by interpolation in the scale."""
    steps = Nodes(0, np.geomspace(scale.min(), scale.max() * 1.001, SCALE_STEPS))
    table = np.log(norms @ np.exp(np.clip(-np.outer(middles, steps.points), -200, 200)) + 1e-300)
    corners = [(node * SCALE_STEPS + index, weight) for index, weight in steps.place(scale).corners]
    return np.exp(interpolate(table.ravel(), corners))
