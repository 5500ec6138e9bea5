"""Parametric fits to binned counts, and their average."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats

STRAYS = 0.5  # observations that a fit may leave unexplained, so that one stray value cannot veto it


class ParametricFits(NamedTuple):
    """M fits to G bins.

    `means` are the fitted counts, and `leverage` spreads each fit's parameters over the bins that they govern; both
    are (M, G). `log_prior_cost` is what a fit owes, in log-likelihood, for being one of many of its kind.
    `slopes` are those of each fit's counts in its parameters.
    """

    names: list[str]
    means: Floats
    leverage: Floats
    parameters: Floats
    log_prior_cost: Floats
    slopes: list[Floats]

    @classmethod
    def joined(cls, parts: Sequence["ParametricFits"]) -> "ParametricFits":
        """Return the fits of all the parts."""
        names, *arrays, slopes = zip(*parts, strict=True)
        means, leverage, parameters, costs = map(np.concatenate, arrays)
        return cls([*chain(*names)], means, leverage, parameters, costs, [*chain(*slopes)])

    def moved(self, index: int, changes: Floats) -> Floats:
        """Return one fit's counts after each row of `changes` to the data, by one step of scoring."""
        means, slopes = self.means[index], self.slopes[index]
        scores = slopes / (means + STRAYS / len(means))
        information = scores @ slopes.T
        information += np.diag(1e-6 * information.diagonal() + 1e-9)
        return np.asarray(means * np.exp((np.linalg.solve(information, scores @ changes.T).T @ scores).clip(-1, 1)))


def log_likelihood(counts: Floats, means: Floats) -> Floats:
    """Return the Poisson log-likelihood of each row of means, up to a constant."""
    likelihood: Floats = np.log(means + STRAYS / len(counts)) @ counts - means.sum(axis=-1)
    return likelihood
