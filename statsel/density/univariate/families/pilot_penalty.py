"""A penalty that compares histograms of different kinds fairly.

The ideal penalty of a histogram ĥ is 2(Pₙ - P)ĥ, whether or not a search found it. A smooth estimate is much closer
to P than any histogram is, so it can stand in for P. The choice then varies far less than under a penalty that only
counts cells, which is kept with a small weight for detail that the smooth misses.
"""

from collections.abc import Sequence

import numpy as np

from statsel.arrays import Floats
from statsel.binning.univariate import UnivariateData
from statsel.density.common.curve import Curve
from statsel.density.univariate.families.adaptive.path import MOST_PARAMETRIC
from statsel.density.univariate.families.auto import smooth
from statsel.density.univariate.families.partition import between_values, weights_between
from statsel.selection.family import whole_numbers

OWN_SHARE = 0.15  # of the family's own penalty; benchmarks/histograms.py
PARAMETRIC_GUIDE = 5_000  # with more observations, the bands alone are far closer to the truth than any histogram
LEVEL_DEVIATIONS = 3.5  # of a chi-square statistic, within which the data count as level


def is_level(binned: UnivariateData) -> bool:
    """Whether no even partition departs from a single cell by more than chance."""
    low, high = binned.span
    for bins in whole_numbers(int(4 * binned.n_eff ** (1 / 3)), 1.5)[1:].tolist():
        edges = between_values(np.linspace(low, high, bins + 1), binned)
        weights, df = weights_between(binned.cells, binned.weight, edges), len(edges) - 2
        expected = np.diff(edges) / (high - low) * weights.sum()
        squares = weights_between(
            binned.cells, binned.sum_sq_weights, edges
        )  # one heavy row makes only its own cell noisy
        share = np.divide(squares, weights, out=np.full(len(weights), 1 / binned.n_eff), where=squares * weights > 0)
        chi_square = ((weights - expected) ** 2 / (expected * share)).sum()
        if chi_square > df + LEVEL_DEVIATIONS * (np.sqrt(2 * df) + 1):
            return False
    return True


def guided_penalty(binned: UnivariateData, partitions: Sequence[Floats], weights: Floats, own: Floats) -> Floats:
    """Return the penalty of each histogram. `weights` are those of all their cells in turn."""
    if Curve not in binned.shared:
        span = np.array(binned.span)
        level = Curve.steps(span, binned.weight[binned.bulk].sum() / np.diff(span))
        most = (
            MOST_PARAMETRIC if all(binned.edges) else PARAMETRIC_GUIDE
        )  # steps may fit a nearly level density exactly
        binned.shared[Curve] = level if is_level(binned) else smooth(binned, most)[0]
    edges, ends = np.concatenate(partitions), np.cumsum([len(each) for each in partitions])
    expected, widths = (
        np.delete(np.diff(values), ends[:-1] - 1) for values in (binned.shared[Curve].cdf(edges), edges)
    )
    starts = np.append(0, ends[:-1] - np.arange(1, len(ends)))
    optimism = 2 * np.add.reduceat(weights / widths * (weights - expected), starts)
    return np.asarray((1 - OWN_SHARE) * optimism + OWN_SHARE * own)
