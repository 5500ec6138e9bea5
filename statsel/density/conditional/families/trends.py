"""How the location and the scale of a response change with the conditioning variables."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats
from statsel.density.conditional.covariates import Covariate
from statsel.density.conditional.data import ConditionalData
from statsel.density.conditional.families.additive import Additive
from statsel.density.conditional.families.boosting import TreeRows
from statsel.density.conditional.families.losses import CAP, HUBER, LocationLoss, ScaleLoss, huber
from statsel.density.conditional.families.stacking import stack
from statsel.density.conditional.mesh import Nodes, Points
from statsel.density.conditional.standardiser import Standardiser

LOG_NORMAL = 0.41  # log E|Z| − E log|Z| for a normal Z
LOCATION_SHARE, SCALE_SHARE = 1 / 5, 1 / 30  # the most degrees of freedom that a term has for each observation
SETTLING_ROUNDS = 2  # after the last change to the model's form
MOST_ROUNDS = 9
SCALE_ROUNDS = 3
MOST_TERMS = 24  # of an additive model, whose cost grows with their square; other variables are left to the trees
SCREENING_BINS = 6
FALSE_TERMS = 3  # screening lets fewer irrelevant variables through than this, and usually none
LEAST_TREE_ROWS = 30


class Trend(NamedTuple):
    """A standardiser, and the `location` and the `scale` that it gives each row.

    `edf` are the degrees of freedom by which a row's own response flatters these. The `axes` break at the jumps that
    were found, and `model` is the additive part of the location.
    """

    standardiser: Standardiser
    location: Floats
    scale: Floats
    edf: float
    axes: list[Nodes]
    model: Additive | None = None

    @classmethod
    def none(cls, rows: int, axes: list[Nodes]) -> "Trend":
        """Return the trend that leaves the response as it is."""
        return cls(Standardiser(), np.zeros(rows), np.ones(rows), 0.0, axes)

    @property
    def varies(self) -> bool:
        """Whether the location or the scale changes with x."""
        return self.standardiser.location.varies or self.standardiser.log_scale.varies

    def residuals(self, y: Floats) -> Floats:
        """Return the standardised response."""
        return (self.standardiser.forward(y) - self.location) / self.scale


def nodes_along(binned: ConditionalData, count: int) -> list[Nodes]:
    """Return about `count` nodes for each variable."""
    return [Nodes(j, each.spaced(count), each.levels is not None) for j, each in enumerate(binned.covariates)]


def spline_nodes(binned: ConditionalData) -> list[Nodes]:
    """Return nodes so fine that the penalty alone decides the smoothing."""
    count = 32 if binned.n_eff < 1000 else 64 if binned.n_eff < 200_000 else 128
    return nodes_along(binned, count // (2 if len(binned.covariates) > 2 and count > 32 else 1))


def fitted_nodes(binned: ConditionalData, points: Points) -> list[Nodes]:
    """Return nodes along the fitted location, if `points` have one after the conditioning variables and it varies."""
    columns = [Covariate.of("", binned.line.axis.scale, None, each) for each in points.columns[len(binned.x) :]]
    return [Nodes(len(binned.x), each.spaced(16)) for each in columns if each.span]


def tree_rows(binned: ConditionalData, points: Points, y: Floats, weights: Floats, seed: int) -> TreeRows | None:
    """Return the rows to grow trees on, if there are variables to interact and rows enough to show it."""
    if sum(each.span > 0 for each in binned.covariates) < 2 or weights @ weights > 1 / LEAST_TREE_ROWS:
        return None
    times = binned.labels if binned.gap and len(y) == len(binned.y) else None
    sample = TreeRows.of(binned, points.columns[: len(binned.x)], y, weights, times, seed)
    for fitted in points.columns[len(binned.x) :]:
        sample = sample.extended(fitted)
    return sample if sample.splittable else None


def screened(points: Points, axes: list[Nodes], weights: Floats, response: Floats) -> list[Nodes]:
    """Return `axes` if they are few, and else those that forward selection finds, by the means in coarse bins.

    It runs on the response, and then on the size of what is left, which shows a changing spread and also
    interactions that have no effect on average. A variable must gain more than nearly all irrelevant ones.
    """
    if len(axes) <= MOST_TERMS:
        return axes
    counts = np.array([len(nodes) if nodes.categorical else min(len(nodes), SCREENING_BINS) for nodes in axes])
    bins = [points.among(nodes).nearest * count // len(nodes) for nodes, count in zip(axes, counts, strict=True)]
    masses, chosen = [np.bincount(each, weights) + 1e-300 for each in bins], list[int]()
    for _ in range(2):
        residuals = response - weights @ response
        while len(chosen) < MOST_TERMS:
            pull = weights * residuals
            means = [np.bincount(each, pull) / mass for each, mass in zip(bins, masses, strict=True)]
            gains = np.array([mass @ mean**2 for mass, mean in zip(masses, means, strict=True)])
            deviates = np.sqrt(2 * gains / (pull @ pull + 1e-300)) - np.sqrt(2 * counts - 3)  # Fisher's, of chi-square
            deviates[chosen] = -np.inf
            if deviates[best := int(deviates.argmax())] < np.sqrt(2 * np.log(len(axes) / FALSE_TERMS)):
                break
            chosen.append(best)
            residuals = residuals - means[best][bins[best]]
        response = np.abs(residuals)
    return [axes[j] for j in sorted(chosen)]


def fit_trend(binned: ConditionalData, points: Points, axes: list[Nodes], weights: Floats, form: Standardiser) -> Trend:
    """Fit a robust additive location and scale of `form`'s g(y) in turn, adding the jumps and the pairs that show."""
    g, size, axes = form.forward(binned.y), 1 / float(weights @ weights), list(axes)
    low, middle, high = form.forward(binned.line.quantiles([0.05, 0.5, 0.95]))
    used = screened(points, axes, weights, g.clip(2 * low - middle, 2 * high - middle))
    location = Additive.over(points, used, float(middle), size, LOCATION_SHARE)
    residuals = g - middle
    residuals = g - location.step(weights * huber(residuals / (high - low + 1e-100) * HUBER), residuals)
    least = max(1e-7 * float(high - low), 1e-100)
    typical = max(float(np.exp(weights @ np.log(np.abs(residuals) + least))), least)
    scale = Additive.over(points, used, np.log(typical) + LOG_NORMAL, size, SCALE_SHARE, ranked=True)
    logs = np.log(np.abs(residuals) / typical + 0.01)
    spread = np.exp(scale.step(weights, logs))
    remaining = SETTLING_ROUNDS
    for done in range(MOST_ROUNDS):
        spread = np.maximum(spread, least)
        trust = weights * huber(residuals / spread) * (typical / spread) ** 2
        residuals = g - location.step(trust, residuals)
        excess = np.minimum(np.abs(residuals) / spread, CAP) - 1
        before, spread = spread, np.exp(scale.step(weights, excess))
        remaining -= 1
        if done < MOST_ROUNDS - SETTLING_ROUNDS:
            if jump := location.jump(trust, residuals) or scale.jump(weights, excess - np.log(spread / before)):
                axes[jump[0]] = axes[jump[0]].broken([jump[1]])
                location.move_to(axes[jump[0]])
                scale.move_to(axes[jump[0]])
                residuals, remaining = g - location.surface(points), SETTLING_ROUNDS
            if done == 0 and len(used) > 1 and location.add_pairs(_pair_nodes(binned, used), trust, residuals):
                remaining = SETTLING_ROUNDS + 1
        if remaining <= 0 and weights @ np.abs(np.log(spread / before)) < 0.1:
            break
    standardiser = replace(form, location=location.surface, log_scale=scale.surface)
    return Trend(standardiser, *standardiser.at(points, binned.bounds), location.edf + scale.edf, axes, location)


def _pair_nodes(binned: ConditionalData, used: list[Nodes]) -> list[Nodes]:
    coarse = nodes_along(binned, 7 if binned.n_eff < 2000 else 12)
    return [coarse[nodes.column] for nodes in used]


def with_trees(binned: ConditionalData, trend: Trend, sample: TreeRows, weights: Floats) -> Trend:
    """Stack an additive trend's location with trees, and then a scale fitted to the held-out residuals."""
    assert trend.model is not None
    g, typical = trend.standardiser.forward(binned.y), np.exp(weights @ np.log(trend.scale))
    location = stack(sample, LocationLoss(g, trend.scale, trend.scale / typical), weights, trend.model)
    standardiser = replace(trend.standardiser, location=location.function)
    centres = standardiser.within(location.values, binned.bounds)
    loss = ScaleLoss(np.maximum(np.abs(g - centres), 1e-3 * trend.scale))
    points = trend.model.points.extended(centres)
    axes = [*trend.axes, *fitted_nodes(binned, points)]
    start = float(weights @ np.log(loss.sizes)) + LOG_NORMAL
    logs = np.log(loss.sizes / np.exp(start - LOG_NORMAL) + 0.01)
    axes = screened(points, axes, weights, logs)
    model = Additive.over(points, axes, start, trend.model.size, SCALE_SHARE, ranked=True)
    logs = model.step(weights, logs)
    for _ in range(SCALE_ROUNDS - 1):
        logs = model.step(weights, loss.working(logs)[1])
    columns = model.columns | trend.model.columns | {len(sample.columns)}
    scale = stack(sample.extended(centres).only(columns), loss, weights, model)
    standardiser = replace(standardiser, log_scale=scale.function)
    return Trend(standardiser, centres, standardiser.scale(scale.values), 0.0, trend.axes, trend.model)
