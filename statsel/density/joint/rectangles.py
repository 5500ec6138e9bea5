"""The mass that Gaussians give to rectangles, found one coordinate at a time along their Cholesky factors."""

import numpy as np

from statsel.arrays import Bools, Floats
from statsel.density.joint.gaussians import Gaussians

LOG_ROOT = np.log(2 * np.pi) / 2
FARTHEST = 1e6  # standard scores are cut off here, so that differences of their squares stay finite
PATHS, LEAST_PATHS = 2**13, 64  # of integration, for all components together and for each


def log_sequence(gaussians: Gaussians, lower: Floats, upper: Floats, exact: Bools, leading: int) -> Floats:
    """Return the log of each component's part, (k, N), of the density at `exact` coordinates and mass between others.

    The `leading` coordinates are exact in every point. Of an interval, later coordinates are told only the mean and
    the variance (after Mendell and Elston, 1974). That is exact for one interval, and for more still sums to one.
    """
    roots, means, logs = gaussians.roots, gaussians.means[:, :, None], gaussians.log_parts(lower[:leading])
    if leading == len(lower):
        return logs
    white = gaussians.whitening[:, :leading, :leading] @ (lower[:leading] - means[:, :leading])
    expected, rest = means[:, leading:] + roots[:, leading:, :leading] @ white, roots[:, leading:, leading:]
    shocks, doubts = np.zeros((2, *expected.shape))
    for step, line in enumerate(range(leading, len(lower))):
        loadings, own = rest[:, step, None, :step], rest[:, step, step, None]
        mean = expected[:, step] + (loadings @ shocks[:, :step])[:, 0]
        deviation = np.sqrt(own**2 + (loadings**2 @ doubts[:, :step])[:, 0])
        a, b = (((end[line] - mean) / deviation).clip(-FARTHEST, FARTHEST) for end in (lower, upper))
        if exact[line].any() or np.isinf(lower[line]).all():
            mass, shift = exact[line] * (-(a**2) / 2 - LOG_ROOT - np.log(deviation)), exact[line] * a
            variance = 1.0 - exact[line]
        else:
            mass, shift, variance = _truncated(a, b)
        logs += mass
        shocks[:, step], doubts[:, step] = shift * own / deviation, 1 - (1 - variance) * (own / deviation) ** 2
    return logs


def _truncated(a: Floats, b: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the log mass, the mean and the variance of a standard normal variable between `a` and `b`."""
    from scipy.special import log_ndtr

    sign = np.where(a + b > 0, -1.0, 1.0)  # the lower tail keeps its digits
    a, b = np.minimum(sign * a, sign * b), np.maximum(sign * a, sign * b)
    top = log_ndtr(b)
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        mass = top + np.log(-np.expm1(log_ndtr(a) - top))
        at_a, at_b = (np.exp(-(end**2) / 2 - LOG_ROOT - mass) for end in (a, b))
        mean = np.nan_to_num(at_a - at_b).clip(a, b)
        return mass, sign * mean, np.nan_to_num(1 + a * at_a - b * at_b - mean**2).clip(0, 1)


def orthant(gaussians: Gaussians, limits: Floats, passed: Floats, free: Floats) -> Floats:
    """Return each component's mean, (k, N), of the product over coordinates of passed + free · (Z ≤ limit).

    `limits` is (d, N), `passed` (d, k, N) and `free` (d, k). The integral is that of Genz (1992), on a fixed lattice.
    """
    from scipy.special import ndtr, ndtri

    (k, d), roots = gaussians.means.shape, gaussians.roots
    paths = max(PATHS // k, LEAST_PATHS) if d > 1 else 1
    primes = [p for p in range(2, 8 * d) if all(p % q for q in range(2, p))]
    lattice = np.outer([1 / paths, *np.sqrt(primes[: d - 1])], np.arange(paths) + 0.5) % 1
    shocks, masses = np.empty((d, k, limits.shape[1], paths)), np.ones((k, limits.shape[1], paths))
    for line in range(d):
        mean = gaussians.means[:, line, None, None] + np.einsum("kj,jknp->knp", roots[:, line, :line], shocks[:line])
        below = ndtr((limits[line, :, None] - mean) / roots[:, line, line, None, None])
        anyway, chance = passed[line, :, :, None], free[line, :, None, None]
        total = anyway + chance * below
        masses *= total
        if line < d - 1:
            reached = lattice[line] * total
            under = reached / np.maximum(anyway + chance, 1e-300)
            levels = np.where(under <= below, under, (reached - chance * below) / np.maximum(anyway, 1e-300))
            shocks[line] = ndtri(levels.clip(1e-300, 1 - 1e-16))
    return np.asarray(masses.mean(axis=2))
