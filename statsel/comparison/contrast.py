"""The evidence that one group differs from the rest, from its excess in each cell.

Each test gives a likelihood ratio against a normal prior for its effect, and the statistic is their weighted mean.
A mean of likelihood ratios has the greatest mean power (Wald, 1943). Its level comes from resampling, not the prior.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Floats
from statsel.comparison.scales import SIGNAL, SLOPE, Scales

NORMAL_COUNT = 100  # from this expected count up, a window's deviance is as good as its squared z-score
_NEGLIGIBLE = -60.0  # a log ratio this far below the largest adds nothing, and further down exp is slow


@dataclass(frozen=True, eq=False)
class Contrast:
    """One group's `excess` over its expectation in each cell, and what standardises it.

    Attributes
    ----------
    smooth_variance, variance
        The null variance of each component and of each window.
    trials, expected
        If a window's count is like a binomial one: its trials, and its expectation.
    floors
        The least variances of the components and windows as observed, where theirs are estimated from the rows.
    freedom
        What the group adds to the degrees of freedom among all the groups: 1 less its share.
    """

    scales: Scales
    excess: Floats
    smooth_variance: Floats
    variance: Floats
    trials: Floats | None = None
    expected: Floats | None = None
    floors: tuple[Floats, Floats] | None = None
    freedom: float = 1.0

    @cached_property
    def offsets(self) -> Floats:
        """Each window's log likelihood ratio at a deviance of zero, its prior probability included."""
        return np.asarray(np.log(self.scales.prior) - np.log1p(SIGNAL) / 2, np.float32)

    @cached_property
    def _smooth(self) -> tuple[Floats, Floats, Floats]:
        """The standardised components, and the slopes and offsets that take their squares to log ratios."""
        precision = inverse(self.smooth_variance)
        prior = np.zeros((len(self.scales.alternatives), len(precision)))
        for row, (components, variance, _) in zip(prior, self.scales.alternatives, strict=True):
            row[list(components)] = variance * (precision[list(components)] > 0)
        basis = (self.scales.basis * np.sqrt(precision)[:, None]).astype(np.float32)
        return basis, prior / (1 + prior) / 2, -np.log1p(prior).sum(axis=1, keepdims=True) / 2

    def smooth(self, excess: Floats, *, observed: bool = False) -> Floats:
        """Return the log likelihood ratio of each smooth alternative, for each column of `excess`."""
        basis, slopes, offsets = self._smooth
        if observed and self.floors:
            slopes = slopes * self.smooth_variance * inverse(np.maximum(self.smooth_variance, self.floors[0]))
        return np.asarray(slopes @ np.square(basis @ excess, dtype=float) + offsets)

    def local(self, excess: Floats, *, observed: bool = False) -> Floats:
        """Return the log likelihood ratio of each window, its prior included, for each column of `excess`."""
        variance = np.maximum(self.variance, self.floors[1]) if observed and self.floors else self.variance
        factor, terms = SLOPE * inverse(variance), self.scales.sums(excess)
        few = 0
        if self.trials is not None and self.expected is not None:
            expected, others = self.expected, self.trials - self.expected
            few = int(np.flatnonzero(np.minimum(expected, others) < NORMAL_COUNT).max(initial=-1)) + 1
            terms[:few] = _half_deviance(terms[:few], expected[:few]) + _half_deviance(-terms[:few], others[:few])
            factor[:few] *= 2 * (expected * others * inverse(self.trials))[:few]
        np.square(terms[few:], out=terms[few:])
        terms *= factor.astype(np.float32)[:, None]
        terms += self.offsets[:, None]
        return terms


def inverse(values: Floats) -> Floats:
    """Return reciprocals, with zero for what is zero but for rounding error."""
    return np.divide(1, values, out=np.zeros(len(values)), where=values > max(1e-18 * values.max(initial=0), 1e-30))


def _half_deviance(excess: Floats, expected: Floats) -> Floats:
    """Return x log(x / expected), where x is the count."""
    mean = np.maximum(expected, 1e-12).astype(np.float32)[:, None]
    count = np.maximum(excess + mean, np.float32(1e-12))
    ratio = count / mean
    np.log(ratio, out=ratio)
    ratio *= count
    return np.asarray(ratio)


def log_sum(terms: Floats) -> Floats:
    """Return the logarithm of the sum of the exponentials in each column."""
    top = terms.max(axis=0)
    shifted = terms - top
    np.exp(np.maximum(shifted, _NEGLIGIBLE, out=shifted), out=shifted)
    return np.asarray(top + np.log(shifted.sum(axis=0)), float)
