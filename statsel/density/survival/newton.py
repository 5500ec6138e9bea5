"""Penalised likelihood by Newton's method, with the ridges set by marginal likelihood (MacKay, 1992)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints

FIXED = 0  # the block whose variances are not tuned
FAITH = 2.0  # the degrees of freedom that a block's typical variance counts for; set with benchmarks/survival_brier.py
UNDERSMOOTHING = 2.5  # on prior standard deviations, for bands; set with benchmarks/survival_bands.py
TUNED_STEPS = 3
UPDATES_PER_STEP = 1
MOST_STEPS = 40
TOLERANCE = 0.25  # in log likelihood


class Quadratic(NamedTuple):
    """A log likelihood, its gradient, and the information."""

    value: float
    gradient: Floats
    information: Floats


class Prior(NamedTuple):
    """Each coefficient's `typical` standard deviation. Those of a `block` are scaled by one factor."""

    typical: Floats
    block: Ints

    @classmethod
    def of(cls, *parts: "Prior") -> "Prior":
        """Return the prior of several sets of coefficients, whose blocks stay apart."""
        offsets = np.cumsum([0, *(part.block.max(initial=0) for part in parts)])
        blocks = [np.where(part.block == FIXED, FIXED, part.block + k) for part, k in zip(parts, offsets, strict=False)]
        return cls(np.concatenate([part.typical for part in parts]), np.concatenate(blocks))


class Posterior(NamedTuple):
    """The mode, its covariance, the effective degrees of freedom and the prior variances that were used."""

    theta: Floats
    covariance: Floats
    edf: float
    variances: Floats


def maximise(
    likelihood: Callable[[Floats], Quadratic],
    theta: Floats,
    prior: Prior,
    variances: Floats | None = None,
    tolerance: float = TOLERANCE,
) -> Posterior:
    """Return the posterior, starting from `theta` and `variances`."""
    variances = prior.typical**2 if variances is None else variances
    here = likelihood(theta)
    for count in range(MOST_STEPS):
        target, updates = here.information @ theta + here.gradient, UPDATES_PER_STEP * (count < TUNED_STEPS)
        for left in range(updates * prior.block.any(), -1, -1):
            covariance = np.linalg.inv(here.information + np.diag(1 / variances))
            mode = covariance @ target
            if left:
                variances = _tuned(prior, mode, 1 - covariance.diagonal() / variances)
        step = mode - theta
        if step @ (here.gradient - theta / variances) < 2 * tolerance:
            theta = mode
            break
        least = here.value - theta @ (theta / variances) / 2 - tolerance
        for size in 0.4 ** np.arange(8):
            moved = theta + size * step
            if (value := (there := likelihood(moved)).value - moved @ (moved / variances) / 2) > least:
                break
        else:
            break
        theta, here = moved, there
        if count >= TUNED_STEPS and size < 1 and value < least + tolerance:
            break  # a shortened step gained nothing: the likelihood is too rough here for more steps to help
    return Posterior(theta, covariance, float(len(theta) - covariance.diagonal() @ (1 / variances)), variances)


def _tuned(prior: Prior, mode: Floats, determined: Floats) -> Floats:
    squares, freedom = (np.bincount(prior.block, each) + FAITH for each in ((mode / prior.typical) ** 2, determined))
    factors = squares / np.maximum(freedom, FAITH)
    factors[FIXED] = 1
    return np.asarray(prior.typical**2 * factors[prior.block])


def widened(posterior: Posterior) -> tuple[Floats, Floats]:
    """Return about the mode and covariance under wider priors, which shrink less and so leave little bias."""
    precision = np.linalg.inv(posterior.covariance)
    covariance = np.linalg.inv(precision - np.diag((1 - UNDERSMOOTHING**-2) / posterior.variances))
    return covariance @ (precision @ posterior.theta), covariance


def gaussian_draws(covariance: Floats, count: int, seed: int = 0) -> Floats:
    """Return the same centred draws on every call, in opposite pairs."""
    sizes, axes = np.linalg.eigh(covariance)
    root = (axes * np.sqrt(np.maximum(sizes, 0))) @ axes.T
    draws = np.random.default_rng(seed).standard_normal((count // 2, len(root))) @ root
    return np.concatenate([draws, -draws])
