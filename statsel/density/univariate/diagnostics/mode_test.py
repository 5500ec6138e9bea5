"""A test of the number of modes, over all scales at once (Dümbgen and Walther, 2008).

The data are cut into blocks of equal counts, and every run of blocks gets an interval for its mean density. A dip
counts when some run lies below a run on each side of it, intervals and all. The statistic is the widest that the
intervals can be while k dips still count. It is calibrated on the uniform density, the unimodal one most prone to
false dips, whose blocks have gamma widths. No bandwidth enters, and tails, edges and units do not matter.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from statsel.arrays import Floats, Ints
from statsel.binning.univariate import UnivariateData
from statsel.numerics.roots import bisect
from statsel.options import probability

MOST_BLOCKS = 128  # so a mode needs about 1% of the mass to be seen
LEAST_BLOCK = 4  # observations
LEAST_BLOCKS = 3  # a dip and its two sides
NULL_DRAWS = 999
MOST_MODES = 12
BISECTIONS = 9
BRACKET = (-2.0, 2.0)  # of the statistic, beyond which no p-value changes


@dataclass(frozen=True, eq=False, repr=False)
class ModeTest:
    """Tests of "the density has at most k modes", for k = 1, 2, ...

    Attributes
    ----------
    pvalues
        By k. They never fall as k rises, and none is below 0.001.
    alpha
        The level at which `n_modes` is read.

    Examples
    --------
    >>> from statsel import DensitySelection, densities
    >>> test = DensitySelection(densities.separated_bimodal.rvs(300)).fit().test_modes()
    >>> test.pvalue, test.n_modes
    (0.001, 2)
    """

    pvalues: pd.Series
    alpha: float = 0.05

    def __post_init__(self) -> None:
        probability("alpha", self.alpha)

    @property
    def pvalue(self) -> float:
        """The p-value of a single mode."""
        return float(self.pvalues.iloc[0])

    @property
    def n_modes(self) -> int:
        """The number of modes that the data prove, with confidence 1 - `alpha`. There may be more."""
        return 1 + int((self.pvalues <= self.alpha).sum())

    def summary_frame(self) -> pd.DataFrame:
        """Return each hypothesis with its `pvalue` and whether to `reject` it, up to the first that stands."""
        shown = self.pvalues.iloc[: self.n_modes]
        return pd.DataFrame({"pvalue": shown, "reject": shown <= self.alpha})

    def __repr__(self) -> str:
        tests = "; ".join(f"at most {k}: p = {p:.3g}" for k, p in self.pvalues.iloc[: self.n_modes].items())
        return f"<At least {self.n_modes} mode{'s' if self.n_modes > 1 else ''} at level {self.alpha:g} ({tests})>"


def mode_pvalues(binned: UnivariateData) -> pd.Series:
    """Return the p-value of "at most k modes" in a variable's continuous part, by k."""
    pvalues = np.ones(MOST_MODES)
    spacings = int(min(binned.n_eff, binned.observed.sum())) - 1
    if (blocks := min(spacings // LEAST_BLOCK, MOST_BLOCKS)) >= LEAST_BLOCKS:
        widths, weights, squares = _blocks(binned, blocks)
        observed = _statistics(np.tile(widths, (MOST_MODES, 1)), weights, squares, np.arange(1, MOST_MODES + 1))
        null = _null(blocks, float(f"{spacings / blocks:.2g}") if spacings < 100 * blocks else 100.0)
        pvalues = (1 + len(null) - null.searchsorted(observed)) / (1 + len(null))
    return pd.Series(pvalues, pd.RangeIndex(1, MOST_MODES + 1, name="modes"), name="pvalue")


def _blocks(binned: UnivariateData, count: int) -> tuple[Floats, Floats, Floats]:
    """Return the widths, weights and squared weights of blocks of about equally many observations."""
    cells, ranks = binned.cells, binned.observed.cumsum()
    if cells.exact:  # blocks run from one observation to another, and hold the later one
        last = np.unique(ranks.searchsorted(np.rint(np.linspace(1, ranks[-1], count + 1))))
        edges, sums = cells.points[last], np.array([binned.running, binned.sum_sq_weights.cumsum()])[:, last]
    else:
        edges = np.unique(cells.quantiles(ranks, np.linspace(0, 1, count + 1)))
        sums = cells.below(np.array([binned.weight, binned.sum_sq_weights]), np.nextafter(edges, np.inf))
    widths, (weights, squares) = np.diff(edges), np.diff(sums)
    if binned.axis.period:  # cut the circle where it is sparsest
        widths[-1] += binned.axis.period - (edges[-1] - edges[0])
        near = np.arange(len(widths))[:, None] + np.arange(-(count // 8), count // 8 + 1)
        cut = int((weights.take(near, mode="wrap").sum(axis=1) / widths.take(near, mode="wrap").sum(axis=1)).argmin())
        widths, weights, squares = (np.roll(part, -cut) for part in (widths, weights, squares))
    return widths, weights, squares


@lru_cache(maxsize=64)
def _null(blocks: int, size: float) -> Floats:
    """Return sorted draws of the statistic for one dip, from uniform data in blocks of this size."""
    widths = np.random.default_rng(0).gamma(size, size=(NULL_DRAWS, blocks))
    weights = np.full(blocks, 1 / blocks)
    return np.sort(_statistics(widths, weights, weights**2 / size, np.ones(NULL_DRAWS, np.intp)))


def _runs(blocks: int) -> tuple[Ints, Ints]:
    """Return the starts and stops, by stop, of runs whose lengths grow by √2, each a quarter past the one before."""
    lengths = np.unique(np.rint(2 ** np.arange(0, np.log2(0.6 * blocks), 0.5)).astype(np.intp))
    runs = [
        (stop, stop - length)
        for length in lengths.tolist()
        for stop in {*range(length, blocks, max(length // 4, 1)), blocks}
    ]
    stops, starts = np.array(sorted(runs)).T
    return starts, stops


def _statistics(widths: Floats, weights: Floats, squares: Floats, dips: Ints) -> Floats:
    """Return, for each row of block widths, how wide the intervals can be while so many dips count."""
    starts, stops = _runs(widths.shape[1])
    inside = (starts[:, None] <= np.arange(len(weights))) & (np.arange(len(weights)) < stops[:, None])
    mass = inside @ weights
    error = (np.sqrt(inside @ squares) / mass / 3)[:, None]
    root = np.cbrt(mass[:, None] / (inside @ widths.T))  # the cube root of a gamma variable is close to normal
    allowance = np.sqrt(2 * np.log(np.e * len(weights) / (stops - starts)))[:, None]  # short runs are many

    def enough(critical: Floats) -> Any:
        radius = np.maximum(allowance + critical, 0) * error
        return _turns(root * (1 - error**2 - radius), root * (1 - error**2 + radius), starts, stops) >= 2 * dips

    return bisect(enough, np.full(len(widths), BRACKET[0]), BRACKET[1], BISECTIONS)[0]


def _turns(lower: Floats, upper: Floats, starts: Ints, stops: Ints) -> Ints:
    """Count, for each column of intervals, the falls and rises in turn that runs which do not overlap prove."""
    turns, barrier = np.zeros((2, lower.shape[1]), np.intp)  # runs before the barrier may overlap the last extreme
    record = np.full((stops[-1] + 1, len(turns)), -np.inf)  # the furthest reached by each stop since the last turn
    for stop, (first, last) in enumerate(pairwise(stops.searchsorted(np.arange(1, stops[-1] + 2))), start=1):
        falling, begins = turns % 2 == 1, starts[first:last, None]
        near = np.where(falling, -upper[first:last], lower[first:last])  # flipped, to seek a peak and a fall either way
        far = np.where(falling, -lower[first:last], upper[first:last])
        record[stop] = np.maximum(record[stop - 1], np.where(begins >= barrier, near, -np.inf).max(axis=0))
        below = far < record[begins[:, 0]]
        if (turned := below.any(axis=0)).any():
            turns += turned
            barrier[turned] = np.where(below[:, turned], begins, stop).min(axis=0)
            record[:stop, turned] = -np.inf
            record[stop, turned] = np.where(below[:, turned], -far[:, turned], -np.inf).max(axis=0)
    return turns
