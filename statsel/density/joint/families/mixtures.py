"""Gaussian mixtures, of the variables themselves or of their normal scores.

Normal scores are taken under each variable's own adaptive estimate, which carries its skew, tails and edges. The
mixture then has only their dependence to describe.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.binning.univariate import UnivariateData
from statsel.density.common.curve import Curve
from statsel.density.common.multivariate import Blend, in_blocks
from statsel.density.joint.data import JointData, evenly_drawn
from statsel.density.joint.families.base import supports
from statsel.density.joint.families.em import WeightedPoints, grow, improve, parameters
from statsel.density.joint.families.grid import with_far_rows
from statsel.density.joint.gaussians import Copula, Gaussians, normal_cdf
from statsel.density.univariate.families.pilot_penalty import smooth
from statsel.selection.family import PathOptions
from statsel.selection.paths import Path

CAUTIONS = np.array([0.5, 1.0])  # factors on the price of a parameter in Schwarz's criterion
SEARCHED = 2**12  # points that stand for the data while components are chosen; all the data then refine them
REFINING = 2**21  # points times steps
LEAK = 1e-4  # the mass that a mixture may put outside a declared support
STRAY, STRAY_ROWS = 0.03, 4  # and past the range of the data: a share, plus rows for each variable
SLOW_COORDINATES = 1500
NORM_DRAWS = 2**14


class MarginalFit(NamedTuple):
    """One variable's density, and its optimism as a share of its mean height and as a number of parameters."""

    curve: Curve
    optimism: float
    parameters: float

    @classmethod
    def of(cls, line: UnivariateData) -> "MarginalFit":
        """Fit one variable, leaving a little mass everywhere near the data so that every score is finite."""
        fitted, optimism = smooth(line)
        ends = np.array([min(line.span[0], line.cells.left[0]), max(line.span[1], line.cells.right[-1])])
        floor = 0.5 / (line.n_eff + 1)
        curve = Curve.mixture([fitted, Curve.steps(ends, 1 / np.diff(ends))], [1 - floor, floor])
        heights, optimism = curve.pdf(line.cells.points), max(optimism, 0.0)
        width = float(np.exp(-line.weight @ np.log(heights)))
        return cls(curve, optimism / float(line.weight @ heights), max(line.n_eff * optimism * width / 2 - 2, 0.0))


@dataclass(frozen=True, eq=False)
class Transform:
    """Coordinates to fit in: normal scores under `margins`, or if there are none, standardised variables."""

    cloud: WeightedPoints
    log_slopes: float  # the mean log of the Jacobian, which makes likelihoods comparable between charts
    centre: Floats
    scale: Floats
    margins: tuple[MarginalFit, ...] = ()

    @cached_property
    def searched(self) -> WeightedPoints:
        """The cloud, or an evenly drawn part of it."""
        cloud = self.cloud
        if len(cloud.weights) <= SEARCHED:
            return cloud
        chosen, counts = evenly_drawn(cloud.weights, SEARCHED)
        weights = counts * min(cloud.weights.sum() / SEARCHED, 1)
        return WeightedPoints(cloud.points[:, chosen], weights, cloud.variances[:, chosen])

    def density(self, mixture: Gaussians) -> Gaussians | Copula:
        """Return a mixture in these coordinates as a density of the variables."""
        if self.margins:
            return Copula(mixture, tuple(margin.curve for margin in self.margins))
        covariances = mixture.covariances * np.outer(self.scale, self.scale)
        return Gaussians(mixture.shares, self.centre + mixture.means * self.scale, covariances)


def _transforms(binned: JointData, weight: Floats, square: Floats) -> list[Transform]:
    margins = tuple(MarginalFit.of(binned.margin(axis, weight, square)) for axis in range(binned.dimensions))
    used = weight > 0
    points, shares, size = binned.points[:, binned.near][:, used], weight[used] / weight.sum(), 1 / square.sum()
    variances = np.array(
        [axis_grid.widths(values) ** 2 / 12 for axis_grid, values in zip(binned.axis_grids, points, strict=True)]
    )
    centre, scale = np.array([(axis_grid.centre, axis_grid.spread) for axis_grid in binned.axis_grids]).T
    plain = WeightedPoints((points - centre[:, None]) / scale[:, None], shares * size, variances / scale[:, None] ** 2)
    bare = Copula(Gaussians(np.empty(0), np.empty(0), np.empty(0)), tuple(margin.curve for margin in margins))
    scores, slopes = bare.warp(points)
    scored = WeightedPoints(scores, shares * size, np.minimum(variances * slopes**2, 1))
    return [
        Transform(plain, -float(np.log(scale).sum()), centre, scale),
        Transform(scored, float(np.log(slopes).sum(axis=0) @ shares), centre, scale, margins),
    ]


def _leak(density: Gaussians | Copula, support: Floats) -> float:
    if isinstance(density, Copula):
        return 0.0
    below = normal_cdf((support.T[:, None] - density.means) / np.sqrt(np.einsum("kii->ki", density.covariances)))
    return float(density.shares @ (below[0] + 1 - below[1]).sum(axis=1))


def squared_norm(density: Gaussians | Copula) -> float:
    """Return the integral of the squared density: by quadrature in the plane, else as the mean height at its draws."""
    if isinstance(density, Gaussians):
        return density.squared_norm()
    if len(density.margins) > 2:
        return float(density.pdf(density.rvs(NORM_DRAWS, np.random.default_rng(0))).mean())
    edges = np.linspace(-5, 5, 201)
    slopes = [_mean_slopes(margin, edges) for margin in density.margins]
    middles = np.array(np.meshgrid(*[(edges[1:] + edges[:-1]) / 2] * 2, indexing="ij")).reshape(2, -1)
    return float(slopes[0] @ density.mixture.pdf(middles).reshape(200, 200) ** 2 @ slopes[1])


def _mean_slopes(margin: Curve, edges: Floats) -> Floats:
    """Return the integral of the score's derivative over each interval of scores."""
    scores = edges[:-1, None] + np.diff(edges)[:, None] * (np.arange(8) + 0.5) / 8
    slopes = margin.pdf(margin.ppf(normal_cdf(scores))) * np.sqrt(2 * np.pi) * np.exp(scores**2 / 2)
    return np.asarray(slopes.mean(axis=1) * np.diff(edges))


@dataclass(frozen=True, eq=False)
class MixtureFit:
    """A mixture in its transform."""

    transform: Transform
    mixture: Gaussians

    @cached_property
    def density(self) -> Gaussians | Copula:
        """The density of the variables."""
        return self.transform.density(self.mixture)

    def risks(self, points: Floats, *weights: Floats) -> list[float]:
        """Return the contrast on each subsample. The first is that of the fit, and gives the density's share."""
        share, norm, heights = weights[0].sum(), squared_norm(self.density), self.density.pdf(points)
        return [float(share**2 * norm - 2 * share * each @ heights) for each in weights]

    def optimism(self, points: Floats, weight: Floats, square: Floats) -> float:
        """Return twice the mean pull of an observation on the density at its own place."""
        mixture, d, heights = self.mixture, len(points), self.density.pdf(points)

        def leverage(block: Floats) -> Floats:
            parts, q = mixture.parts(block)
            pulls = (1 + (q * q + d) / 2) / mixture.shares[:, None]
            return np.asarray((parts * pulls).sum(axis=0) / np.maximum(parts.sum(axis=0), 1e-300) - 1)

        own = 2 * float((square * heights) @ in_blocks(leverage, self.transform.cloud.points, mixture.means.size))
        return own + sum(margin.optimism for margin in self.transform.margins) * float(weight @ heights)


def fit_mixtures(binned: JointData, weight: Floats, square: Floats) -> list[MixtureFit]:
    """Return, for each level of caution, the transform and the mixture with the best penalised likelihood."""
    options, worths, extents = [], [], np.array([axis_grid.extent for axis_grid in binned.axis_grids])
    for transform in _transforms(binned, weight, square):
        size = float(transform.searched.weights.sum())
        prices, thinning = CAUTIONS * np.log(size) / 2, size / transform.cloud.weights.sum()
        most_stray = STRAY + STRAY_ROWS * binned.dimensions / size
        for mixture, likelihood in grow(transform.searched, float(prices.min())):
            density = transform.density(mixture)
            if _leak(density, supports(binned)) < LEAK and _leak(density, extents) < most_stray:
                count = parameters(mixture) + thinning * sum(margin.parameters for margin in transform.margins)
                options.append((transform, mixture))
                worths.append(likelihood + size * transform.log_slopes - prices * count)
    winners, refined = np.argmax(worths, axis=0).tolist(), {}
    for winner in set(winners):
        transform, mixture = options[winner]
        steps = int(np.clip(REFINING // len(transform.cloud.weights), 3, 60))
        refined[winner] = MixtureFit(transform, improve(mixture, transform.cloud, steps)[0])
    return [refined[winner] for winner in winners]


class MixturePath(Path):
    """The best mixture at each level of caution. Resampling repeats the whole search, the margins' included."""

    binned: JointData
    family = "mixture"

    def __init__(self, binned: JointData, request: PathOptions) -> None:
        self.binned, self.points = binned, binned.points[:, binned.near]
        self.sums = binned.weight[binned.near], binned.sum_sq_weights[binned.near]
        self.fits = fit_mixtures(binned, *self.sums)
        self.tuning = {"caution": CAUTIONS, "components": np.array([len(fit.mixture.shares) for fit in self.fits])}

    @cached_property
    def empirical_risk(self) -> Floats:
        risks = {fit: fit.risks(self.points, self.sums[0])[0] for fit in set(self.fits)}
        return np.array([risks[fit] for fit in self.fits])

    @cached_property
    def own_penalty(self) -> Floats:
        optimism = {fit: fit.optimism(self.points, *self.sums) for fit in set(self.fits)}
        return np.array([optimism[fit] for fit in self.fits])

    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        near, risks = self.binned.near, []
        for test in held_out:
            weight, square = (sums[near] for sums in self.binned.training_part(test))
            fits = fit_mixtures(self.binned, weight, square)
            scores = {fit: fit.risks(self.points, weight, test[near] / test.sum()) for fit in set(fits)}
            risks.append([scores[fit] for fit in fits])
        trained, tested = np.array(risks).transpose(2, 0, 1)
        return tested, trained

    @property
    def slow(self) -> bool:
        return self.points.size > SLOW_COORDINATES

    def contrasts(self, cells: Ints | slice) -> Floats:
        heights = {fit: fit.density.pdf(self.binned.points[:, cells]) for fit in set(self.fits)}
        return np.asarray(-2 * np.array([heights[fit] for fit in self.fits]) * ~self.binned.far[cells])

    def estimate(self, index: int) -> Blend:
        return with_far_rows(self.binned, self.fits[index].density)

    def describe(self, index: int) -> str:
        count = int(self.tuning["components"][index])
        if self.fits[index].transform.margins:
            link = "a Gaussian copula" if count == 1 else f"a mixture of {count} Gaussians in their normal scores"
            return f"adaptive smooths of each variable, joined by {link}"
        return "a Gaussian density" if count == 1 else f"a mixture of {count} Gaussian densities"
