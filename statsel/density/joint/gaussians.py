"""Sums of Gaussian densities: a few with their own covariances, or one on each point of the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd

from statsel.arrays import Floats, Ints
from statsel.density.common.curve import Curve
from statsel.density.common.multivariate import Joint, cdf_of_draws, draw, in_blocks, log_sum
from statsel.errors import present

LARGEST_SCORE = 6.0  # the normal tables stop here, where 1e-9 of the mass is left
CURVE_SCORES = np.linspace(-LARGEST_SCORE, LARGEST_SCORE, 401)
NARROW, PEAK_SCORES = 0.1, np.linspace(-5, 5, 41)  # a component narrower than this gets knots of its own
MOST_TURNS = 100  # of reflection between two ends; a kernel 50 times wider than its support is a mistake
MERGED_FROM = 2**12  # bumps, past which a marginal merges those that nearly coincide


@cache
def _normal_table() -> tuple[Floats, Floats]:
    scores = np.linspace(-LARGEST_SCORE, LARGEST_SCORE, 4801)
    return scores, np.array([math.erfc(-z / math.sqrt(2)) / 2 for z in scores.tolist()])


def normal_cdf(z: Floats) -> Floats:
    """Return the standard normal distribution function, to 1e-6, without the import time of SciPy."""
    return np.interp(z, *_normal_table(), left=0.0, right=1.0)


def normal_scores(levels: Floats) -> Floats:
    """Return the inverse of `normal_cdf`."""
    return np.asarray(np.interp(levels, *_normal_table()[::-1]))


def bell(squares: Floats) -> Floats:
    """Return exp(-squares/2), in place. It is cut to zero at about 1e-260, since underflow is slow."""
    np.minimum(squares, 1200.0, out=squares)
    squares *= -0.5
    np.exp(squares, out=squares)
    squares -= np.exp(-599.0)
    return np.maximum(squares, 0, out=squares)


@dataclass(frozen=True, eq=False)
class Gaussians(Joint):
    """A mixture with k `shares`, `means` (k, d) and `covariances` (k, d, d)."""

    shares: Floats
    means: Floats
    covariances: Floats

    @cached_property
    def roots(self) -> Floats:
        """The Cholesky factors of the covariances."""
        return np.linalg.cholesky(self.covariances)

    @cached_property
    def whitening(self) -> Floats:
        """The inverses of the `roots`."""
        return np.linalg.inv(self.roots)

    def log_parts(self, x: Floats) -> Floats:
        """Return the log of each component's part, (k, N), of the density of as many coordinates as x has."""
        d = len(x)
        white = self.whitening[:, :d, :d] @ (x - self.means[:, :d, None])
        logs: Floats = np.einsum("kdn,kdn->kn", white, white)
        logs *= -0.5
        widths = np.sqrt(2 * np.pi) * np.einsum("kii->ki", self.roots)[:, :d]
        logs += (np.log(self.shares) - np.log(widths).sum(axis=1))[:, None]
        return logs

    def logpdf(self, x: Floats) -> Floats:
        return in_blocks(lambda points: log_sum(self.log_parts(points)), x, self.means.size)

    def pdf(self, x: Floats) -> Floats:
        return np.exp(self.logpdf(x))

    def cdf(self, x: Floats) -> Floats:
        from scipy.stats import multivariate_normal

        total = np.zeros(x.shape[1])
        for share, mean, covariance in zip(self.shares, self.means, self.covariances, strict=True):
            deviations = np.sqrt(covariance.diagonal())
            law = multivariate_normal(cov=covariance / np.outer(deviations, deviations), seed=0, allow_singular=True)
            total += share * law.cdf(((x.T - mean) / deviations).clip(-10, 10))
        return total

    def rvs(self, count: int, rng: np.random.Generator) -> Floats:
        return self.draws_from(draw(self.shares, count, rng), rng)

    def draws_from(self, component: Ints, rng: np.random.Generator) -> Floats:
        """Return a random point from each of the given components."""
        points = rng.standard_normal((self.means.shape[1], len(component)))
        members = np.split(component.argsort(), np.bincount(component, minlength=len(self.shares)).cumsum()[:-1])
        for mean, root, own in zip(self.means, self.roots, members, strict=True):
            points[:, own] = mean[:, None] + root @ points[:, own]
        return points

    def marginal(self, axes: Sequence[int]) -> "Gaussians":
        return Gaussians(self.shares, self.means[:, axes], self.covariances[:, axes][:, :, axes])

    def around(self, axis: int, scores: Floats) -> Floats:
        """Return, a row for each component, the places on one axis at these standard scores."""
        return np.asarray(self.means[:, axis, None] + np.sqrt(self.covariances[:, axis, axis, None]) * scores)

    def curve(self, axis: int) -> Curve:
        knots = np.unique(self.around(axis, CURVE_SCORES))
        return unit_curve(knots, self.marginal([axis]).pdf(knots[None]))


def unit_curve(knots: Floats, heights: Floats) -> Curve:
    """Return the curve through these heights, scaled to unit mass."""
    return Curve(knots, heights / Curve(knots, heights).mass)


@dataclass(frozen=True, eq=False)
class Copula(Joint):
    """A `mixture` for the normal scores of the variables, each under its own curve in `margins`.

    No fit gives one now, but files in format 1 hold them.
    """

    mixture: Gaussians
    margins: tuple[Curve, ...]

    def warp(self, x: Floats, limit: float = LARGEST_SCORE) -> tuple[Floats, Floats]:
        """Return the normal scores of points, cut off at `limit`, and their derivatives."""
        scores, slopes = np.empty((2, *x.shape))
        for axis, (margin, values) in enumerate(zip(self.margins, x, strict=True)):
            scores[axis] = normal_scores(margin.cdf(values)).clip(-limit, limit)
            slopes[axis] = margin.pdf(values) * np.sqrt(2 * np.pi) * np.exp(scores[axis] ** 2 / 2)
        return scores, slopes

    def pdf(self, x: Floats) -> Floats:
        scores, slopes = self.warp(x, 4.0)  # at a hard edge the score is infinite, and the density must not be
        density: Floats = self.mixture.pdf(scores) * slopes.prod(axis=0)
        return density

    def cdf(self, x: Floats) -> Floats:
        scores = self.warp(x)[0]
        return self.mixture.cdf(np.where(np.abs(scores) < LARGEST_SCORE, scores, 100 * scores))

    def rvs(self, count: int, rng: np.random.Generator) -> Floats:
        levels = normal_cdf(self.mixture.rvs(count, rng))
        return np.array([margin.ppf(each) for margin, each in zip(self.margins, levels, strict=True)])

    def marginal(self, axes: Sequence[int]) -> "Copula":
        return Copula(self.mixture.marginal(axes), tuple(self.margins[axis] for axis in axes))

    def curve(self, axis: int) -> Curve:
        margin, mixture = self.margins[axis], self.mixture
        narrow = mixture.covariances[:, axis, axis] < NARROW**2
        around = mixture.around(axis, PEAK_SCORES)[narrow]
        extra = np.setdiff1d(margin.ppf(normal_cdf(np.append(CURVE_SCORES, around))), margin.knots)
        knots = np.concatenate([margin.knots, extra])
        order = knots.argsort(kind="stable")
        scores = normal_scores(margin.cdf(knots[order])).clip(-4.0, 4.0)
        ratio = mixture.marginal([axis]).pdf(scores[None]) * np.exp(scores**2 / 2)
        return unit_curve(knots[order], np.concatenate([margin.heights, margin.pdf(extra)])[order] * ratio)


def kernel_matrix(x: Floats, y: Floats, root: Floats, support: Floats) -> Floats:
    """Return the Gaussian kernel between points (..., d, N) and (..., d, M), as (..., N, M).

    `root` is the Cholesky factor of its covariance. It must be diagonal if `support`, (d, 2), has a finite end, at
    which the kernel is reflected.
    """
    origin, inverse = y[..., :1], np.linalg.inv(root)
    u, v = inverse @ (x - origin), inverse @ (y - origin)
    bounded = np.isfinite(support).any(axis=1)
    squares = np.zeros((*u.shape[:-2], u.shape[-1], v.shape[-1]))
    gaps = np.empty_like(squares)
    for axis in np.flatnonzero(~bounded):
        np.subtract(u[..., axis, :, None], v[..., axis, None, :], out=gaps)
        squares += np.square(gaps, out=gaps)
    values = bell(squares)
    for axis in np.flatnonzero(bounded):
        first, second = x[..., axis, :, None], y[..., axis, None, :]
        values *= sum(
            bell(((first - image) / root[axis, axis]) ** 2) for image in images(second, support[axis], root[axis, axis])
        )
    values /= (np.sqrt(2 * np.pi) * root.diagonal()).prod()
    return values


def images(values: Floats, ends: Floats, bandwidth: float) -> list[Floats]:
    """Return values and their reflections in the finite `ends`: with two, as many as a kernel can reach from."""
    found = [values, *(2 * end - values for end in ends[np.isfinite(ends)])]
    length = float(ends[1] - ends[0])
    for turn in range(1, min(int(2 * bandwidth / length + 0.5), MOST_TURNS) + 1):
        shift = 2 * length * turn
        found += [values - shift, values + shift, found[1] - shift, found[2] + shift]
    return found


@dataclass(frozen=True, eq=False)
class GaussianKDE(Joint):
    """One Gaussian kernel, as in `kernel_matrix`, on each of `centres` (d, K). Those are rows of the data."""

    centres: Floats | None
    shares: Floats
    root: Floats
    support: Floats

    def pdf(self, x: Floats) -> Floats:
        centres = present(self.centres)
        inside = ((x >= self.support[:, :1]) & (x <= self.support[:, 1:])).all(axis=0)
        heights = np.zeros(x.shape[1])
        size = min(len(self.shares), 2**12)
        for start in range(0, len(self.shares), size):
            some, shares = centres[:, start : start + size], self.shares[start : start + size]
            heights += in_blocks(lambda p: kernel_matrix(p, some, self.root, self.support) @ shares, x, size)  # noqa: B023
        return heights * inside

    def cdf(self, x: Floats) -> Floats:
        if np.tril(self.root, -1).any():
            return cdf_of_draws(self, x)

        def block(points: Floats) -> Floats:
            masses = np.ones((points.shape[1], len(self.shares)))
            for values, centres, h, ends in zip(
                points, present(self.centres), self.root.diagonal(), self.support, strict=True
            ):
                upper = values.clip(*ends)[:, None]
                masses *= sum(
                    normal_cdf((upper - c) / h) - normal_cdf((ends[0] - c) / h) for c in images(centres, ends, h)
                )
            return masses @ self.shares

        return in_blocks(block, x, len(self.shares))

    def rvs(self, count: int, rng: np.random.Generator) -> Floats:
        points = present(self.centres)[:, draw(self.shares, count, rng)]
        points += self.root @ rng.standard_normal(points.shape)
        low, high = self.support.T[:, :, None]
        while ((points < low) | (points > high)).any():
            points = np.where(points < low, 2 * low - points, np.where(points > high, 2 * high - points, points))
        return points

    def marginal(self, axes: Sequence[int]) -> "GaussianKDE":
        axes = list(axes)
        centres, shares = present(self.centres)[axes], self.shares
        root = np.linalg.cholesky(self.root[axes] @ self.root[axes].T)
        if len(shares) > MERGED_FROM and len(axes) <= 2:
            steps = np.rint(np.linalg.inv(root) * (8 / len(axes) ** 2) @ (centres - centres[:, :1]))
            group = pd.factorize(steps[0] * (np.ptp(steps[-1]) + 1) + steps[-1])[0]
            totals: Floats = np.bincount(group, shares).astype(float)
            centres, shares = np.array([np.bincount(group, shares * row) for row in centres]) / totals, totals
        return GaussianKDE(centres, shares, root, self.support[axes])

    def curve(self, axis: int) -> Curve:
        single = self.marginal([axis])
        step, centres = single.root[0, 0] / 8, present(single.centres)[0]
        nodes = np.unique(np.unique(np.rint((centres - centres[0]) / step))[:, None] + np.arange(-48, 49))
        knots = np.unique((centres[0] + step * nodes).clip(*self.support[axis]))
        return unit_curve(knots, single.pdf(knots[None]))
