"""Mixtures of normal densities, grown one component at a time and fitted to binned counts by damped scoring.

Several mixtures are fitted side by side. Their parameters have shape (M, 3, K): the log count, the mean and the log
standard deviation of each of K components.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.density.univariate.families.adaptive.binning import Binning
from statsel.density.univariate.families.adaptive.parametric import STRAYS, ParametricFits, log_likelihood

MOST_COMPONENTS = 12
STEPS = 7  # of scoring after each new component
NEAR_MISS = 0.6  # growth goes on past one component that fails to pay, if it earns this share of its price
SETTLED = 0.4  # or fewer, once a step gains less than about half this in log-likelihood
DAMPING, RELAXATION = 0.3, 0.4  # the damping of the first step, and its factor from one step to the next
LEAST_SPREAD = 0.3  # a prior keeps components from shrinking far below this share of the densest stretch's spread
WARP_PRIOR_COST = 1.5
PROMISE = 0.4  # no component is tried unless it promises this share of its penalty
CHANCE_BUMP = 2.0  # the log-likelihood ratio that the best of many windows has by chance, beyond that of one
COUNT_PRIOR = 1.0
_LOG_ROOT_TAU = 0.5 * np.log(2 * np.pi)
_STEP_LIMITS = np.array([1.0, 1.0, 2.0])[:, None]


@lru_cache(maxsize=16)
def _windows(bins: int) -> tuple[Ints, Ints]:
    """Return the first and the past-the-last bin of overlapping windows of many widths."""
    widths = np.unique(np.rint(np.geomspace(max(bins / 256, 1) * 2, max(bins / 2, 2), 10)).astype(int))
    starts = [np.arange(0, bins - width + 1, max(width // 4, 1)) for width in widths]
    return np.concatenate(starts), np.concatenate([start + width for start, width in zip(starts, widths, strict=True)])


def _coordinates(binning: Binning) -> tuple[Floats, list[str]]:
    """Return the bins' edges as they are and, for skewed or heavy-tailed data, on a scale that draws in the tails."""
    median = binning.quartiles[1]
    below, above = np.maximum(np.abs(binning.reach - median), 1e-3)
    if binning.circular:
        return binning.edges[None], [""]
    if above > 3 * below:
        warped = np.arcsinh((binning.edges - binning.reach[0]) / (0.3 * below) + 0.5)
    elif below > 3 * above:
        warped = np.arcsinh((binning.edges - binning.reach[1]) / (0.3 * above) - 0.5)
    elif below + above > 12 * binning.spread:
        warped = np.arcsinh((binning.edges - median) / (1.5 * binning.spread))
    else:
        return binning.edges[None], [""]
    return np.array([binning.edges, warped]), ["", " on a logarithmic scale"]


@dataclass(frozen=True, eq=False)
class Mixtures:
    """The bins on M scales, each of which gets its own sequence of mixtures. `tied` ones have a single variance."""

    scales: list[str]
    edges: Floats
    middles: Floats
    sizes: Floats
    prior_spread: Floats
    least_log_spread: Floats
    truncated: bool
    period: float | None
    tied: Bools

    @classmethod
    def on(cls, binning: Binning, exposure: Floats) -> "Mixtures":
        """Return the mixtures for a binning."""
        edges, scales = _coordinates(binning)
        tied = np.arange(2) > 0 if len(scales) == 1 else np.zeros(len(scales), bool)
        if tied.any():
            edges, scales = edges.repeat(2, axis=0), ["", " of one width"]
        widths = edges[:, 1:] - edges[:, :-1]
        densest = min(int(binning.edges.searchsorted(0.0)), len(binning.widths) - 1)
        prior_spread = LEAST_SPREAD * widths[:, densest, None] / binning.widths[densest]
        sizes = widths * exposure / exposure.mean()
        least = np.log(0.6 * np.sort(widths)[:, [widths.shape[1] // 50 if binning.coarse else 0]])
        truncated = any(binning.closed) or bool(np.ptp(exposure))
        period = float(binning.edges[-1] - binning.edges[0]) if binning.circular else None
        return cls(
            scales, edges, (edges[:, 1:] + edges[:, :-1]) / 2, sizes, prior_spread, least, truncated, period, tied
        )

    def _around(self, offsets: Floats) -> Floats:
        """Return differences between positions, taken the short way round a circle."""
        return offsets if self.period is None else offsets - self.period * np.rint(offsets / self.period)

    def _single(self, counts: Floats) -> Floats:
        """Return one component with the mean and variance of the counts."""
        total = counts.sum()
        mean = self._around(self.middles) @ counts / total  # position 0 is the densest point
        variance = self._around(self.middles - mean[:, None]) ** 2 @ counts / total
        log_spread = np.maximum(0.5 * np.log(variance + 1e-300), self.least_log_spread[:, 0])
        return np.array([np.full(len(mean), np.log(total)), mean, log_spread]).T[..., None]

    def fit(self, counts: Floats, penalty: float) -> ParametricFits:
        """Return ever larger mixtures, until more components no longer gain their `penalty` per parameter."""
        total, scales = counts.sum(), np.arange(len(self.scales))
        theta, slopes, z = self._scored(self._single(counts), scales, counts, 3 * self.truncated)
        likelihood = log_likelihood(counts, slopes[:, 0].sum(axis=1))
        found, scores = [], []
        for size in range(1, MOST_COMPONENTS + 1):
            found.append(self._as_fits(slopes))
            penalised = likelihood - penalty * found[-1].parameters
            scores.append(float(penalised.max()))
            behind, parts = size - 1 - scores.index(max(scores)), slopes[:, 0]
            hopeless = behind > 1 or (size > 2 and scores[-1] < max(scores) - 3 * penalty * (1 - NEAR_MISS))
            if hopeless or size == MOST_COMPONENTS or 6 * (size + 1) > total:
                break
            bumped, bump_gain = self._with_bump(theta, parts, counts)
            split, split_gain = _with_split(theta, parts, z, counts)
            if np.maximum(bump_gain - CHANCE_BUMP, split_gain)[penalised.argmax()] < PROMISE * 3 * penalty:
                break
            theta, slopes, z = self._scored(
                np.concatenate([bumped, split]), np.concatenate([scales, scales]), counts, STEPS
            )
            likelihood = log_likelihood(counts, slopes[:, 0].sum(axis=1))
            better = scales + len(scales) * (likelihood[len(scales) :] > likelihood[: len(scales)])
            theta, slopes, z, likelihood = theta[better], slopes[better], z[better], likelihood[better]
        return ParametricFits.joined(found)

    def _as_fits(self, slopes: Floats) -> ParametricFits:
        parts, size = slopes[:, 0], slopes.shape[2]
        name = f"a mixture of {size} normal densities" if size > 1 else "a normal density"
        parameters = np.where(self.tied, 2.0 * size, 3.0 * size - 1)
        leverage = ((parameters / size)[:, None, None] / (parts.sum(axis=2)[:, None] + 1e-9) @ parts)[:, 0]
        costs = np.where(self.tied, 0 if size > 1 else np.inf, WARP_PRIOR_COST * np.arange(len(parts)))
        costs[0] += np.inf if size == 1 and self.period is None else 0  # the exponential families have it already
        free = [
            np.vstack([*each[:2], each[2].sum(axis=0)]) if tied else each.reshape(3 * size, -1)
            for each, tied in zip(slopes, self.tied, strict=True)
        ]
        return ParametricFits(
            [name + scale for scale in self.scales], parts.sum(axis=1), leverage, parameters, costs, free
        )

    def _scored(self, theta: Floats, scales: Ints, counts: Floats, steps: int) -> tuple[Floats, Floats, Floats]:
        """Return improved parameters, the slopes of the counts in them (M, 3, K, G), and the bins' standard scores.

        The slopes in the log counts are the components' counts themselves.
        """
        middles, sizes = self.middles[scales, None], self.sizes[scales, None]
        prior_spread, least = self.prior_spread[scales], self.least_log_spread[scales]
        fits, _, size = theta.shape
        slopes = np.empty((fits, 3, size, len(counts)))  # of the counts in each parameter; a mean moves in its sd
        jacobian, parts = slopes.reshape(fits, 3 * size, -1), slopes[:, 0]
        settled, damping, floor = False, DAMPING, STRAYS / len(counts)
        stiffness = np.multiply.outer(self.tied[scales] * 30 * counts.sum(), np.eye(size) - 1 / size)
        theta[:, 2] += self.tied[scales, None] * (theta[:, 2].mean(axis=1, keepdims=True) - theta[:, 2])
        for step in range(steps + 1):
            precision = np.exp(-theta[:, 2])
            z = self._around(middles - theta[:, 1, :, None]) * precision[..., None]
            squares = np.minimum(z * z, 200)
            np.multiply(
                np.exp((theta[:, 0] - theta[:, 2] - _LOG_ROOT_TAU)[..., None] - 0.5 * squares), sizes, out=parts
            )
            np.multiply(parts, z, out=slopes[:, 1])
            np.multiply(parts, squares - 1, out=slopes[:, 2])
            if step == steps or settled:
                break
            means = parts.sum(axis=1) + floor
            ratio, masses, narrowness = counts / means, parts.sum(axis=2), (prior_spread * precision) ** 2
            gradient = (jacobian @ (ratio - 1)[..., None]).reshape(theta.shape)
            gradient[:, 0] += COUNT_PRIOR * (1 - size * masses / (masses.sum(axis=1, keepdims=True) + 1e-9))
            gradient[:, 2] += narrowness
            information = (jacobian * ((ratio + 1) / (2 * means))[:, None]) @ jacobian.transpose(0, 2, 1)
            extra = masses[:, None] * (damping * _STEP_LIMITS) + 1
            extra[:, 2] += 2 * narrowness
            information.reshape(fits, -1)[:, :: 3 * size + 1] += extra.reshape(fits, -1)
            information[:, 2 * size :, 2 * size :] += stiffness
            change = np.linalg.solve(information, gradient.reshape(fits, -1, 1)).reshape(theta.shape)
            change /= np.maximum(np.abs(change * _STEP_LIMITS).max(axis=1, keepdims=True), 1)
            change[:, 2] += self.tied[scales, None] * (change[:, 2].mean(axis=1, keepdims=True) - change[:, 2])
            settled = bool(np.einsum("mpk,mpk->m", change, gradient).max() < SETTLED)
            change[:, 1] /= precision
            theta = theta + change
            np.maximum(theta[:, 2], least, out=theta[:, 2])
            damping *= RELAXATION
        return theta, slopes, z

    def _with_bump(self, theta: Floats, parts: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Add a component over the window whose count most exceeds the fit. Return also the likelihood ratio there."""
        first, last = _windows(len(counts))
        running = np.zeros((len(theta) + 1, len(counts) + 1))
        np.cumsum(np.vstack([counts, parts.sum(axis=1)]), axis=1, out=running[:, 1:])
        sums = running.take(last, axis=1) - running.take(first, axis=1)
        expected = sums[1:] + 0.3
        observed = np.maximum(sums[0], expected)
        gains = observed * (np.log(observed / expected) - 1) + expected
        window, each = gains.argmax(axis=1), np.arange(len(theta))
        low, high = self.edges[each, first[window]], self.edges[each, last[window]]
        mass = np.maximum(1.5 * (observed - expected)[each, window], 1)
        bump = np.array([np.log(mass), (low + high) / 2, np.log((high - low) / 2.8)]).T
        grown = np.concatenate([theta, bump[..., None]], axis=2)
        grown[:, 0, :-1] += np.log(np.maximum(1 - mass / running[0, -1], 0.3))[:, None]
        return grown, gains[each, window]


def _with_split(theta: Floats, parts: Floats, z: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Split the component whose residuals are most skewed or kurtotic: side by side, or one inside the other.

    Return also the gain in log-likelihood that the score test expects.
    """
    residuals = parts * (counts / (parts.sum(axis=1) + STRAYS / len(counts)) - 1)[:, None]
    masses, squares = parts.sum(axis=2) + 1, z * z
    skew = (residuals * z * (squares - 3)).sum(axis=2) / np.sqrt(6 * masses)
    kurtosis = (residuals * (squares * (squares - 6) + 3)).sum(axis=2) / np.sqrt(24 * masses)
    worst = np.arange(len(theta)), (skew**2 + kurtosis**2).argmax(axis=1)
    lean, nested = np.tanh(4 * skew[worst] / np.sqrt(masses[worst])), kurtosis[worst] > np.abs(skew[worst])
    half = theta[worst[0], :, worst[1]] - np.array([np.log(2), 0, 0.2])
    apart = np.zeros_like(half)
    apart[:, 1] = np.where(nested, 0.1 * np.sign(lean), 0.6) * np.exp(half[:, 2] + 0.2)
    apart[:, 2] = np.where(nested, 0.35, 0.25 * lean)
    grown = np.concatenate([theta, (half - apart)[..., None]], axis=2)
    grown[worst[0], :, worst[1]] = half + apart
    return grown, (skew[worst] ** 2 + kurtosis[worst] ** 2) / 2
