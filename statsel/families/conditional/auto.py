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
from statsel.criteria.paths import DEFAULT_FACTOR, Path
from statsel.data.sample import ArraySample
from statsel.data.scale import Scale
from statsel.errors import TooLittleData
from statsel.estimates.conditional import ConditionalCurve, Standardiser
from statsel.estimates.curve import Curve
from statsel.estimates.mesh import Nodes, Points, Surface, interpolate
from statsel.families.auto import Auto
from statsel.families.base import Family, Request
from statsel.families.conditional.departures import Departure, relevant_mesh
from statsel.families.conditional.experts import fit_experts
from statsel.families.conditional.trends import Trend, fit_trend, spline_nodes
from statsel.results.storable import storable
from statsel.tally.base import Tally
from statsel.tally.conditional import ConditionalTally
from statsel.tally.count import count_line
from statsel.tally.line import Axis

LOG_RATIO = 3.0  # the logarithm is tried if the 95% point is this many times as far from the bound as the 5% point
SCALE_STEPS = 12
MANY_TIED = 0.05  # with more tied rows than this, heaps in the response would become spikes in the residuals' density
TIED_UNIT = 1.5  # times n^-0.2: the residuals are then taken as rounded to this, about a bandwidth for normal data
MOST_MIXTURE_NODES = 512
MIXTURE_SENSITIVITY = 1.5  # a mixture's parameter flatters it this many times as much as a normal density's
SLOW_VALUES = 50_000  # of the conditioning variables
PLAIN, STANDARDISED, LOGARITHM, MIXTURE = "none", "location and scale", "location and scale of log", "mixture"
FROM_EDGE = "scale from the edge"


@storable("conditional-auto")
@dataclass(frozen=True, eq=False)
class ConditionalAuto(Family):
    """What "auto" means for a conditional density."""

    def path(self, tally: Tally, request: Request) -> Path:
        assert isinstance(tally, ConditionalTally)
        return TrendPath(tally, request)


class Candidate(NamedTuple):
    """An estimate, the contrast at every observation, and by how much its own observations flatter it."""

    curve: ConditionalCurve
    contrasts: Floats
    optimism: float
    trend: Trend


class TrendPath(Path):
    """One candidate for each way to standardise. All the smoothing is chosen again on every training set."""

    tally: ConditionalTally
    family = "auto"

    def __init__(self, tally: ConditionalTally, request: Request) -> None:
        self.tally, self.request = tally, request
        self.points, self.axes = Points(tally.x), spline_nodes(tally)
        found = self._fit_all(tally.weight, None)
        self.forms, self.fitted = list(found), list(found.values())
        self.tuning = {
            "trend": np.array(self.forms),
            "dimension": np.array([round(each.trend.freedom, 1) for each in self.fitted]),
        }

    @cached_property
    def origin(self) -> float | None:
        """The point that the response's logarithm is measured from, if the logarithm is worth a try."""
        bound = self.tally.bounds[0]
        if np.isinf(bound):
            return None
        bound = 0.0 if bound > 0 and self.tally.line.axis.scale.origin == 0 else bound
        first, low, high = self.tally.line.quantiles([0.01, 0.05, 0.95]) - bound
        return float(bound - max(first / 2, 1e-6 * high)) if high > LOG_RATIO * low else None

    def _fit_all(self, weights: Floats, forms: list[str] | None) -> dict[str, Candidate]:
        """Return the candidates that differ from the plain one, and it first: those of `forms`, or all worth a try."""
        origins = {STANDARDISED: None} | ({} if self.origin is None else {LOGARITHM: self.origin})
        trends = {form: fit_trend(self.tally, self.points, self.axes, weights, at) for form, at in origins.items()}
        if LOGARITHM in trends and self.tally.line.edges[0] and trends[LOGARITHM].standardiser.location.terms:
            from_edge = Standardiser(Surface(self.tally.bounds[0]), trends[LOGARITHM].standardiser.location)
            trends[FROM_EDGE] = trends[LOGARITHM]._replace(standardiser=from_edge)
        found = {PLAIN: self._fit(Trend(Standardiser(), 0.0, trends[STANDARDISED].axes), weights)}
        for form, trend in trends.items():
            if trend.freedom:
                with suppress(TooLittleData):  # the trend leaves nothing to smooth
                    found[form] = self._fit(trend, weights, 0.0 if form == FROM_EDGE else -np.inf)
        best = min(found.values(), key=lambda each: each.contrasts @ weights + each.optimism)
        wanted = bool(best.curve.ratios.mesh.axes) if forms is None else MIXTURE in forms
        if wanted and (mixture := self._mixture(found[PLAIN], weights)):
            found[MIXTURE] = mixture
        return found

    def _fit(self, trend: Trend, weights: Floats, least: float = -np.inf) -> Candidate:
        """Return the candidate for a trend, whose standardised values cannot fall below `least`."""
        tally, standardiser = self.tally, trend.standardiser
        location, scale = standardiser.at(self.points, tally.bounds)
        z = (standardiser.forward(tally.y) - location) / scale
        plain = not trend.freedom
        unit = tally.unit if plain else TIED_UNIT * tally.size**-0.2 * (tally.tied > MANY_TIED)
        axis = Axis("residual", support=tally.line.axis.support if plain else (least, np.inf), resolution=unit)
        base, base_optimism = self._base(z, weights, axis, plain=plain)
        points = self.points.extended(location)
        departure = Departure(base, z, weights, unit)
        mesh = relevant_mesh(tally, trend, points, departure)
        ratios, ratio_optimism = departure.fit(mesh, mesh.nearest(points))
        node = ratios.mesh.nearest(points)
        heights, norms = departure.on_rows(ratios, node)
        if standardiser.origin is None:
            squares = norms.sum(axis=1).take(node) / scale
        else:
            squares = _tilted(norms, departure.middles, node, scale) * np.exp(-location) / scale
        stretch = standardiser.slope(tally.y) / scale
        relative = base_optimism + DEFAULT_FACTOR * (
            ratio_optimism + trend.freedom * departure.sensitivity * departure.noise
        )
        curve = ConditionalCurve(standardiser, base, ratios, tally.bounds)
        norm = max(weights @ squares, (weights @ heights) * (weights @ stretch))  # noise counts more where y is crowded
        return Candidate(curve, squares - 2 * heights * stretch, relative * float(norm), trend)

    def _mixture(self, plain: Candidate, weights: Floats) -> Candidate | None:
        """Return a mixture of regressions on the variables that the plain candidate uses, if they are few."""
        mesh, y = plain.curve.ratios.mesh, self.tally.y
        if mesh.size > MOST_MIXTURE_NODES or all(nodes.categorical for nodes in mesh.axes):
            return None
        node, first = mesh.nearest(self.points), Departure(plain.curve.base, y, weights, 0.0)
        table, (centre, unit) = first.table(mesh, node), (self.tally.line.densest[0], self.tally.line.spread)
        nearby = plain.curve.ratios.heights[:, 1::2] * first.masses
        experts = fit_experts(mesh, table, nearby, (first.middles - centre) / unit, 1 / first.noise)
        if experts is None:
            return None
        knots = np.union1d(first.edges, np.linspace(first.edges[0] - unit, first.edges[-1] + unit, 200))
        overall = table.sum(axis=1) @ experts.parts((knots - centre) / unit).sum(axis=0)
        base = Curve(knots, overall / np.trapezoid(overall, knots))
        departure = Departure(base, y, weights, 0.0)
        parts = experts.parts((departure.middles - centre) / unit).sum(axis=0)
        ratios = departure.ratios(mesh, parts / (table.sum(axis=1) @ parts))
        heights, norms = departure.on_rows(ratios, node)
        squares = norms.sum(axis=1).take(node)
        optimism = MIXTURE_SENSITIVITY * experts.parameters * departure.noise * float(weights @ squares)
        curve = ConditionalCurve(Standardiser(), base, ratios, self.tally.bounds)
        trend = Trend(Standardiser(), float(experts.parameters), self.axes)
        return Candidate(curve, squares - 2 * heights, optimism, trend)

    def _base(self, z: Floats, weights: Floats, axis: Axis, *, plain: bool) -> tuple[Curve, float]:
        """Return the density of the standardised values, and its optimism as a share of its squared norm."""
        line = self.tally.line
        if not (plain and weights is self.tally.weight):
            z, weights = z[weights > 0], weights[weights > 0]
            line = count_line(ArraySample((axis.name,), (Scale(),), (z,), weights if np.ptp(weights) else None), axis)
        path = Auto().path(line, self.request)
        best = int((path.empirical_risk + path.own_penalty).argmin())
        return path.estimate(best), float(path.own_penalty[best] / np.abs(path.empirical_risk[best]))

    @cached_property
    def empirical_risk(self) -> Floats:
        return np.array([each.contrasts @ self.tally.weight for each in self.fitted])

    @cached_property
    def own_penalty(self) -> Floats:
        return np.array([each.optimism for each in self.fitted])

    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        tested, trained = np.empty((2, len(held_out), len(self)))
        for split, (train, test) in enumerate(map(self.tally.split, held_out)):
            found = self._fit_all(train, self.forms)
            contrasts = np.array([found.get(form, found[PLAIN]).contrasts for form in self.forms])
            tested[split], trained[split] = contrasts @ test, contrasts @ train
        return tested, trained

    @property
    def slow(self) -> bool:
        return len(self.tally.y) * len(self.tally.x) > SLOW_VALUES

    def contrasts(self, cells: Ints | slice) -> Floats:
        return np.array([each.contrasts[cells] for each in self.fitted])

    def estimate(self, index: int) -> ConditionalCurve:
        return self.fitted[index].curve

    def describe(self, index: int) -> str:
        curve, name = self.fitted[index].curve, self.tally.line.axis.name
        changing = bool(curve.ratios.mesh.axes)
        if self.forms[index] == PLAIN:
            return f"a smooth density of {name} " + ("that changes freely" if changing else "that does not change")
        if self.forms[index] == MIXTURE:
            return f"a mixture of normal regressions with {self.fitted[index].trend.freedom:.0f} parameters"
        what = {
            STANDARDISED: f"location and scale of {name}",
            LOGARITHM: f"location and scale of the logarithm of {name}",
            FROM_EDGE: f"scale of {name} from its lower edge",
        }[self.forms[index]]
        return f"a fitted {what}, with residuals of {'changing' if changing else 'one'} shape"

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        pairs = zip(self.tally.covariates, self.fitted[index].trend.axes, strict=True)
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
