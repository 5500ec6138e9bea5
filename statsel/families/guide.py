"""A penalty that compares histograms of different kinds fairly.

The ideal penalty of a histogram ĥ is 2(Pₙ - P)ĥ, whether or not a search found it. A smooth estimate is much closer
to P than any histogram is, so it can stand in for P. The choice then varies far less than under a penalty that only
counts cells, which is kept with a small weight for detail that the smooth misses.
"""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from statsel.arrays import Floats
from statsel.estimates.curve import Curve
from statsel.families.adaptive.path import MOST_PARAMETRIC, AdaptivePath
from statsel.families.base import Request, whole_numbers
from statsel.families.partition import between_values, weights_between
from statsel.tally.line import LineTally

OWN_SHARE = 0.15  # of the family's own penalty; benchmarks/histograms.py
PARAMETRIC_GUIDE = 5_000  # with more observations, the bands alone are far closer to the truth than any histogram
LEVEL_DEVIATIONS = 3.5  # of a chi-square statistic, within which the data count as level

_GUIDES: WeakKeyDictionary[LineTally, Curve] = WeakKeyDictionary()


def smooth(tally: LineTally, most_parametric: float = MOST_PARAMETRIC) -> tuple[Curve, float]:
    """Return the default smooth estimate, and its penalty."""
    path = AdaptivePath(tally, Request(), most_parametric)
    index = int((path.empirical_risk + path.own_penalty).argmin())
    return path.estimate(index), float(path.own_penalty[index])


def is_level(tally: LineTally) -> bool:
    """Whether no even partition departs from a single cell by more than chance."""
    low, high = tally.span
    for bins in whole_numbers(int(4 * tally.size ** (1 / 3)), 1.5)[1:].tolist():
        edges = between_values(np.linspace(low, high, bins + 1), tally)
        weights, freedom = weights_between(tally.cells, tally.weight, edges), len(edges) - 2
        expected = np.diff(edges) / (high - low) * weights.sum()
        squares = weights_between(tally.cells, tally.square, edges)  # one heavy row makes only its own cell noisy
        share = np.divide(squares, weights, out=np.full(len(weights), 1 / tally.size), where=squares * weights > 0)
        chi_square = ((weights - expected) ** 2 / (expected * share)).sum()
        if chi_square > freedom + LEVEL_DEVIATIONS * (np.sqrt(2 * freedom) + 1):
            return False
    return True


def guided_penalty(tally: LineTally, partitions: Sequence[Floats], weights: Floats, own: Floats) -> Floats:
    """Return the penalty of each histogram. `weights` are those of all their cells in turn."""
    if tally not in _GUIDES:
        span = np.array(tally.span)
        level = Curve.steps(span, tally.weight[tally.bulk].sum() / np.diff(span))
        most = MOST_PARAMETRIC if all(tally.edges) else PARAMETRIC_GUIDE  # steps may fit a nearly level density exactly
        _GUIDES[tally] = level if is_level(tally) else smooth(tally, most)[0]
    edges, ends = np.concatenate(partitions), np.cumsum([len(each) for each in partitions])
    expected, widths = (np.delete(np.diff(values), ends[:-1] - 1) for values in (_GUIDES[tally].cdf(edges), edges))
    starts = np.append(0, ends[:-1] - np.arange(1, len(ends)))
    optimism = 2 * np.add.reduceat(weights / widths * (weights - expected), starts)
    return np.asarray((1 - OWN_SHARE) * optimism + OWN_SHARE * own)
