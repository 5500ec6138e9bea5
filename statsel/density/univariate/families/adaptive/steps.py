"""A step function as one more parametric start, found by binary segmentation (Scott and Knott, 1974)."""

import numpy as np

from statsel.arrays import Floats
from statsel.density.univariate.families.adaptive.parametric import ParametricFits

MOST_STEPS = 24
SEARCH_COST = 2.5  # in log-likelihood, for the choice of a step's place beyond its price as a parameter
PATIENCE = 2  # steps that fail to pay, after which the search ends


class _Segmentation:
    """The Poisson log-likelihood of counts at one level between two bins, from running sums."""

    def __init__(self, counts: Floats, sizes: Floats) -> None:
        self.counts, self.sizes = np.append(0, counts.cumsum()), np.append(0, sizes.cumsum())

    def best_cut(self, start: int, stop: int) -> tuple[float, int]:
        """Return the greatest gain from cutting a run of bins in two, and where."""
        if stop - start < 2:
            return -np.inf, start
        counts, sizes = (sums[start + 1 : stop + 1] - sums[start] for sums in (self.counts, self.sizes))
        before = _likelihood(counts, sizes)
        gains = before[:-1] + _likelihood(counts[-1] - counts[:-1], sizes[-1] - sizes[:-1])
        best = int(gains.argmax())
        return float(gains[best] - before[-1]), start + 1 + best


def _likelihood(counts: Floats, sizes: Floats) -> Floats:
    return np.asarray(counts * np.log((np.maximum(counts, 0) + 1e-12) / np.maximum(sizes, 1e-300)))


def fit_steps(counts: Floats, sizes: Floats, penalty_per_parameter: float) -> ParametricFits:
    """Return the step function of greatest penalised likelihood, on bins that expect `sizes` per unit of density."""
    search, price = _Segmentation(counts, sizes), 2 * penalty_per_parameter + SEARCH_COST
    offers = {(0, len(counts)): search.best_cut(0, len(counts))}
    cuts: list[int] = []
    scores = [0.0]
    while len(cuts) < MOST_STEPS and len(cuts) - np.argmax(scores) < PATIENCE:
        start, stop = max(offers, key=offers.__getitem__)
        gain, cut = offers.pop((start, stop))
        if gain == -np.inf:
            break
        offers |= {run: search.best_cut(*run) for run in ((start, cut), (cut, stop))}
        cuts.append(cut)
        scores.append(scores[-1] + gain - price)
    edges, position = [0, *sorted(cuts[: np.argmax(scores)]), len(counts)], 1
    while position < len(edges) - 1:  # an early cut may lie between two real steps, or be needed no more
        gain, edges[position] = search.best_cut(edges[position - 1], edges[position + 1])
        if gain < price:
            del edges[position]
        else:
            position += 1
    lengths, steps = np.diff(edges), len(edges) - 2
    shares = sizes / np.repeat(np.diff(search.sizes[edges]), lengths)
    means = shares * np.repeat(np.diff(search.counts[edges]), lengths)
    slopes = means * (np.repeat(np.arange(len(lengths)), lengths) == np.arange(len(lengths))[:, None])
    name = f"a density of {steps + 1} flat steps" if steps else "a uniform density"
    cost = SEARCH_COST * steps if steps else np.inf  # the exponential families have the uniform density already
    return ParametricFits([name], means[None], 2 * shares[None], np.array([2.0 * steps]), np.array([cost]), [slopes])
