"""Parametric fits to binned counts, and their average."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats

STRAYS = 0.5  # observations that a fit may leave unexplained, so that one stray value cannot veto it


class ParametricFits(NamedTuple):
    """M fits to G bins.

    `means` are the fitted counts, and `leverage` spreads each fit's parameters over the bins that they govern; both
    are (M, G). `log_prior_cost` is what a fit owes, in log-likelihood, for being one of many of its kind.
    """

    names: list[str]
    means: Floats
    leverage: Floats
    parameters: Floats
    log_prior_cost: Floats

    @classmethod
    def joined(cls, parts: Sequence["ParametricFits"]) -> "ParametricFits":
        """Return the fits of all the parts."""
        names, *arrays = zip(*parts, strict=True)
        return cls([name for listed in names for name in listed], *map(np.concatenate, arrays))


def log_likelihood(counts: Floats, means: Floats) -> Floats:
    """Return the Poisson log-likelihood of each row of means, up to a constant."""
    likelihood: Floats = np.log(means + STRAYS / len(counts)) @ counts - means.sum(axis=-1)
    return likelihood
