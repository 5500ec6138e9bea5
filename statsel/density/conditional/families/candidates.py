"""The ways in which the default completes a trend: a density for its residuals, and how their shape changes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.binning.count import bin_univariate
from statsel.data.sample import ArraySample
from statsel.data.scale import Scale
from statsel.density.common.curve import Curve
from statsel.density.conditional.data import ConditionalData
from statsel.density.conditional.distribution import FINE_LEVELS, ConditionalCurve, Slices
from statsel.density.conditional.families.boosting import TreeRows
from statsel.density.conditional.families.chances import fit_logits
from statsel.density.conditional.families.experts import fit_experts
from statsel.density.conditional.families.forest import GUIDING_COSINES, fit_forest
from statsel.density.conditional.families.ratios import ConditionalRatio, relevant_mesh
from statsel.density.conditional.families.trends import Trend, screened
from statsel.density.conditional.mesh import Mesh, Nodes, Points, interpolate
from statsel.density.conditional.shapes import FLAT, ClassRatios, ForestRatios, RatioRows, Ratios
from statsel.density.conditional.standardiser import Standardiser
from statsel.density.univariate.families.auto import smooth
from statsel.recording.axis import Axis
from statsel.selection.paths import DEFAULT_FACTOR

SCALE_STEPS = 12
MOST_MIXTURE_NODES = 512
MIXTURE_SENSITIVITY = 1.5  # a mixture's parameter flatters it this many times as much as a normal density's
LEAST_LEAF, LEAST_RESIDUAL_LEAF = 4.0, 8.0  # rows in a forest's leaf, for the response itself and for residuals
MOST_CLASSES = 10
BLOCK = 4096  # rows whose ratios are tabulated at once


class Candidate(NamedTuple):
    """An estimate, the contrast at every observation, and by how much its own observations flatter it.

    `optimism` is that amount for the contrast, and `flattery` the share of a loss of the location. `ratios` gives
    the shape at some observations; like the trend, it comes from fits that left them out, where there are such.
    """

    curve: ConditionalCurve
    trend: Trend
    ratios: Callable[[Ints], RatioRows]
    contrasts: Floats
    optimism: float
    flattery: float

    def slices(self, rows: Ints) -> Slices:
        """Return the estimate at some observations."""
        return Slices(self.curve, self.trend.location[rows], self.trend.scale[rows], self.ratios(rows))


class Residuals(NamedTuple):
    """A trend, the values `z` that it leaves, their density, and its optimism as a share of its squared norm."""

    trend: Trend
    z: Floats
    base: Curve
    optimism: float
    unit: float


@dataclass(frozen=True, eq=False)
class Fitter:
    """Fits candidates to the observations that have these `weights`."""

    binned: ConditionalData
    points: Points
    weights: Floats
    seed: int

    def residuals(self, trend: Trend, least: float = -np.inf) -> Residuals:
        """Return the density of what a trend leaves, which cannot fall below `least`."""
        binned, line, z = self.binned, self.binned.line, trend.residuals(self.binned.y)
        unit = 0.0 if trend.varies else binned.unit
        if trend.varies or self.weights is not binned.weight:
            support = (least, np.inf) if trend.varies else binned.bounds
            axis = Axis("residual", support=support, resolution=0.0, discrete=False)
            values, weights = z[self.weights > 0], self.weights[self.weights > 0]
            line = bin_univariate(
                ArraySample((axis.name,), (Scale(),), (values,), weights if np.ptp(weights) else None), axis
            )
            line = replace(line, sum_sq_weights=line.sum_sq_weights * binned.copies)
        base, penalty = smooth(line)
        norm = np.diff(base.knots) @ (base.heights[1:] ** 2 + base.heights[:-1] ** 2) / 2
        return Residuals(trend, z, base, float(penalty / norm), unit)

    def smoothed(self, left: Residuals, *, changing: bool = True) -> Candidate:
        """Return the candidate whose shape changes smoothly with a few variables, or not at all."""
        departure = ConditionalRatio(left.base, left.z, self.weights, left.unit)
        mesh = relevant_mesh(self.binned, left.trend, self.points, departure) if changing else Mesh()
        ratios, optimism = departure.fit(mesh, mesh.nearest(self.points))
        optimism += left.trend.edf * departure.sensitivity * departure.noise
        return self._on_mesh(left, departure, ratios, left.optimism + DEFAULT_FACTOR * optimism)

    def mixture(self, plain: Candidate) -> Candidate | None:
        """Return a mixture of regressions on the variables that the plain candidate uses, if they are few."""
        shape, y = plain.curve.ratios, self.binned.y
        assert isinstance(shape, Ratios)
        if (mesh := shape.mesh).size > MOST_MIXTURE_NODES or all(nodes.categorical for nodes in mesh.axes):
            return None
        first = ConditionalRatio(plain.curve.base, y, self.weights, 0.0)
        table = first.table(mesh, mesh.nearest(self.points))
        centre, unit = self.binned.line.densest[0], self.binned.line.spread
        nearby = shape.heights[:, 1::2] * first.masses
        experts = fit_experts(mesh, table, nearby, (first.middles - centre) / unit, 1 / first.noise)
        if experts is None:
            return None
        knots = np.union1d(first.edges, np.linspace(first.edges[0] - unit, first.edges[-1] + unit, 200))
        overall = table.sum(axis=1) @ experts.parts((knots - centre) / unit).sum(axis=0)
        base = Curve(knots, overall / np.trapezoid(overall, knots))
        departure = ConditionalRatio(base, y, self.weights, 0.0)
        parts = experts.parts((departure.middles - centre) / unit).sum(axis=0)
        ratios = departure.ratios(mesh, parts / (table.sum(axis=1) @ parts))
        left = Residuals(plain.trend._replace(edf=float(experts.parameters)), y, base, 0.0, 0.0)
        return self._on_mesh(left, departure, ratios, MIXTURE_SENSITIVITY * experts.parameters * departure.noise)

    def forest(self, left: Residuals, sample: TreeRows) -> Candidate | None:
        """Return the candidate whose shape a forest follows, if it changes."""
        varies, levels, count = left.trend.varies, left.base.cdf(left.z), len(sample.columns)
        waves = (np.cos(np.pi * k * levels) for k in range(1, GUIDING_COSINES + 1))
        columns = {
            nodes.column for wave in waves for nodes in screened(self.points, left.trend.axes, self.weights, wave)
        }
        columns |= {count} | (left.trend.model.columns if left.trend.model else set())
        sample = (sample.extended(left.trend.location) if varies else sample).only(columns)
        found = fit_forest(sample, levels, LEAST_RESIDUAL_LEAF if varies else LEAST_LEAF) if sample.splittable else None
        if found is None:
            return None
        forest, coefficients = found
        return self._by_rows(left, forest, lambda rows: forest.table(coefficients[rows]), left.optimism)

    def classes(self, left: Residuals) -> Candidate | None:
        """Return the candidate with a logit for each value of a discrete response, or for each of a few runs."""
        codes = np.rint(left.z)
        values, inverse = np.unique(codes, return_inverse=True)
        running = np.bincount(inverse, self.weights).cumsum()
        tops = np.unique(running.searchsorted(np.arange(1, MOST_CLASSES) / MOST_CLASSES))
        tops = np.arange(len(values)) if len(values) <= MOST_CLASSES else np.union1d(tops, np.maximum(tops - 1, 0)[:1])
        cuts = values[tops[tops < len(values) - 1]] + 0.5
        if not cuts.size:
            return None
        outcomes = cuts.searchsorted(codes)
        fits, edf = fit_logits(self.binned, self.points, outcomes, self.weights, range(len(cuts)), self.seed)
        shape = ClassRatios(np.r_[0, left.base.cdf(cuts), 1], tuple(fit.function for fit in fits))
        optimism = left.optimism + DEFAULT_FACTOR * 2 * edf * float(self.weights @ self.weights) / (len(cuts) + 1)
        left = left._replace(trend=left.trend._replace(edf=edf / len(cuts)))
        return self._by_rows(left, shape, lambda rows: shape.table([fit.values[rows] for fit in fits]), optimism)

    def _on_mesh(self, left: Residuals, departure: ConditionalRatio, ratios: Ratios, optimism: float) -> Candidate:
        node = ratios.mesh.nearest(self.points)
        heights, norms = departure.on_rows(ratios, node)
        squares = _squares(
            left.trend.standardiser, left.trend.location, left.trend.scale, norms, departure.middles, node
        )
        return self._candidate(
            left, ratios, lambda rows: ratios.rows(self.points.take(rows)), heights, squares, optimism
        )

    def _by_rows(
        self, left: Residuals, shape: ForestRatios | ClassRatios, table: Callable[[Ints], Ratios], optimism: float
    ) -> Candidate:
        """Return the candidate whose ratio at some observations is given by `table`."""
        trend, levels = left.trend, np.union1d(FINE_LEVELS[::2], shape.knots)
        middles = (levels[1:] + levels[:-1]) / 2
        z = left.base.ppf(middles)
        norms = left.base.pdf(z) * np.diff(levels)
        piece = shape.knots.searchsorted(middles, "right").clip(1, len(shape.knots) - 1) - 1
        past = (middles - shape.knots[piece]) / np.maximum(np.diff(shape.knots)[piece], 1e-300)
        hats = np.eye(len(shape.knots))[:, piece] * (1 - past) + np.eye(len(shape.knots))[:, piece + 1] * past
        heights, squares = left.base.pdf(left.z), np.empty(len(left.z))
        for rows in np.array_split(np.arange(len(squares)), -(-len(squares) // BLOCK)):
            ratios, corners = table(rows).one_each()
            heights[rows] *= ratios.at(corners, left.base.cdf(left.z[rows]))[0]
            own = (ratios.heights @ hats) ** 2 * norms
            squares[rows] = _squares(
                trend.standardiser, trend.location[rows], trend.scale[rows], own, z, rows - rows[0]
            )
        return self._candidate(left, shape, lambda rows: table(rows).one_each(), heights, squares, optimism)

    def _candidate(
        self,
        left: Residuals,
        shape: Ratios | ForestRatios | ClassRatios,
        ratios: Callable[[Ints], RatioRows],
        heights: Floats,
        squares: Floats,
        optimism: float,
    ) -> Candidate:
        """Pack an estimate, given the density of z at each row, and the integral of the squared density of y."""
        trend, weights = left.trend, self.weights
        stretch = trend.standardiser.slope(self.binned.y) / trend.scale
        norm = max(weights @ squares, (weights @ heights) * (weights @ stretch))  # noise counts more where y is crowded
        curve = ConditionalCurve(trend.standardiser, left.base, shape, self.binned.bounds)
        flattery = max(trend.edf * float(weights @ weights), (optimism - left.optimism) / 2)
        return Candidate(curve, trend, ratios, squares - 2 * heights * stretch, optimism * float(norm), flattery)


def changes_shape(candidate: Candidate) -> bool:
    """Whether more than a location and a scale change with x."""
    return candidate.curve.ratios is not FLAT


def _squares(form: Standardiser, location: Floats, scale: Floats, norms: Floats, z: Floats, node: Ints) -> Floats:
    """Return ∫ f(y | x)² dy for each row, from each node's integrals of the squared density of z around some `z`.

    The slope of a logarithm is exp(−g), and that of a logit is proportional to 2 + exp(g) + exp(−g).
    """
    if form.origin is None:
        return np.asarray(norms.sum(axis=1).take(node) / scale)
    falling = _tilted(norms, z, node, scale) * np.exp(-location)
    if form.ceiling is None:
        return falling / scale
    rising = _tilted(norms, -z, node, scale) * np.exp(location)
    return np.asarray((2 * norms.sum(axis=1).take(node) + falling + rising) / (form.ceiling - form.origin) / scale)


def _tilted(norms: Floats, z: Floats, node: Ints, scale: Floats) -> Floats:
    """Return Σ norms[node] · exp(−scale · z) for each row, by interpolation in the scale."""
    steps = Nodes(0, np.geomspace(scale.min(), scale.max() * 1.001, SCALE_STEPS))
    table = np.log(norms @ np.exp(np.clip(-np.outer(z, steps.points), -200, 200)) + 1e-300)
    corners = [(node * SCALE_STEPS + index, weight) for index, weight in steps.place(scale).corners]
    return np.exp(interpolate(table.ravel(), corners))
