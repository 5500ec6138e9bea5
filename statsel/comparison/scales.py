"""The tests that are aggregated: smooth components of the ranks, and windows of every width.

All of them are laid out from the pooled rows, without the groups' labels. That keeps a permutation test exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints

CELLS = 512  # more distinct values than this are joined into cells of equal size, and finer ones in the tails
RAREST = 1e-6  # the rows expected in the outermost cells of a known distribution
FEWEST_ROWS = 4  # in a window away from the ends; fewer could never be significant
OVERLAP = 4  # windows of one width start this many to a width
HERMITE, COSINES = 4, 16  # the components of each kind
SIGNAL = 12.0  # the prior variance of a window's z-score, which is about what it takes to be found
SLOPE = SIGNAL / (1 + SIGNAL) / 2  # of a window's log likelihood ratio in its squared z-score


class Prior(NamedTuple):
    """How the level is shared among the tests. Only the ratios of the weights matter.

    Attributes
    ----------
    smooth
        For each smooth alternative: the components that it moves, the prior variance of each, and its weight.
        Components 0 to 3 are polynomials of the normal scores, 4 to 19 are cosines of the ranks, and 20 is a
        score for location.
    ends, inner, whole
        The weight of the windows that reach an end of the range, that of the others, and that of the whole range.
    far
        The weight of the ends in which less than one row is expected. Only a known distribution has those.
    """

    smooth: tuple[tuple[Sequence[int], float, float], ...]
    ends: float
    inner: float
    whole: float = 0.0
    far: float = 0.0


# These weights were rounded from a search for mean power on the "tuning" alternatives of benchmarks/comparisons.py.
OF_VALUES = Prior(
    (
        ([20], 10.0, 0.16),  # location, by the score that suits the pooled tails
        ([4], 10.0, 0.03),  # location, much as by the rank-sum test
        ([0], 10.0, 0.01),
        ([1], 10.0, 0.1),  # scale
        ([2], 10.0, 0.008),  # skewness
        ([3], 10.0, 0.04),  # tails
        ([0, 1], 6.0, 0.012),
        ([1, 3], 6.0, 0.01),
        ([5, 7], 6.0, 0.025),
        (range(4, 8), 4.0, 0.005),
        (range(4, 12), 2.5, 0.03),
        (range(4, 20), 1.5, 0.004),
    ),
    ends=0.5,
    inner=0.24,
)
OF_KNOWN = OF_VALUES._replace(far=0.08)
# For hazards the first component of each kind is constant. That is the log-rank test, and the second finds a crossing.
OF_HAZARDS = Prior(
    (([0], 10.0, 0.25), ([0, 1], 6.0, 0.15), ([4, 5], 6.0, 0.1), (range(4, 8), 4.0, 0.05)),
    ends=0.2,
    inner=0.1,
    whole=0.15,
)
AT_FEATURES = 0.3  # the prior weight that is added for bumps and gaps in the pooled rows, once they are plain
EVEN_ODDS = 2.0  # the likelihood ratio for such a feature at which half of that is added
FLANK = 2  # a window is judged against this many times its rows on each side
PLAIN_FEATURE = 5.0  # the z-score past which one feature is no likelier than another
TAIL_DF, TAIL_LENGTHS = np.array([30, 3, 2, 1]), (3.0, 4.2, 5.3, 12.7)  # Student's 97.5% point over its 75% point


def cell_starts(rows: Floats) -> Ints:
    """Return where each cell starts, among sorted values that hold so many `rows`. A large value is a cell alone."""
    if len(rows) <= CELLS:
        return np.arange(len(rows))
    running = np.r_[0, rows.cumsum()]
    step = running[-1] / CELLS
    tail = _shrinking(3 * step, 1.0)
    cells = running.searchsorted(np.r_[tail, step * np.arange(1, CELLS), running[-1] - tail], "right") - 1
    large = np.flatnonzero(rows >= step)
    starts = np.unique(np.r_[0, cells, large, large + 1])
    return np.asarray(starts[starts < len(rows)])


def _shrinking(largest: float, smallest: float) -> Floats:
    """Return sizes that fall by √2 each, of which there is at least one."""
    return np.asarray(largest * 2 ** (-np.arange(max(int(2 * np.log2(largest / smallest)), 0) + 1) / 2))


@dataclass(frozen=True, eq=False)
class Scales:
    """The tests on a row of cells.

    Attributes
    ----------
    rows
        The pooled rows in each cell, or the events.
    start, stop, prior
        Each window's first cell, the cell after its last, and its prior probability. Narrow windows come first.
    basis
        A row for each component, with its score for each cell.
    """

    rows: Floats
    start: Ints
    stop: Ints
    prior: Floats
    basis: Floats
    alternatives: tuple[tuple[Sequence[int], float, float], ...]

    @classmethod
    def of_known(cls, expected: Floats) -> "Scales":
        """Return the tests against a distribution under which each cell has so many `expected` rows."""
        basis = _components(expected, expected / expected.sum(), first=1)
        return cls(expected, *_windows(expected, OF_KNOWN), np.vstack([basis, basis[0]]), OF_KNOWN.smooth)

    @classmethod
    def of_values(cls, rows: Floats, lower: Floats, upper: Floats) -> "Scales":
        """Return the tests of groups. Windows in which the pooled rows have a bump or a gap get more of the prior."""
        start, stop, prior = _windows(rows, OF_VALUES)
        odds = prior / prior.sum() * _unevenness(rows, lower, upper, start, stop)
        prior = prior + AT_FEATURES * odds / (odds.sum() + EVEN_ODDS)
        mass = rows / rows.sum()
        basis = np.vstack([_components(rows, mass, first=1), _location_score(mass, lower / 2 + upper / 2)])
        return cls(rows, start, stop, prior, basis, OF_VALUES.smooth)

    @classmethod
    def of_hazards(cls, events: Floats, variance: Floats, observed: int) -> "Scales":
        """Return the tests of hazards, whose components are orthonormal under the log-rank `variance` of each cell.

        Windows keep to the first `observed` cells, since a risk that is measured on the last few rows says little.
        """
        basis = _components(events, variance / variance.sum(), first=0)
        return cls(events, *_windows(events[:observed], OF_HAZARDS), basis, OF_HAZARDS.smooth)

    def sums(self, amounts: Floats) -> Floats:
        """Return the sum in each window of `amounts`, whose first axis is the cells."""
        running = np.zeros((len(amounts) + 1, *amounts.shape[1:]), amounts.dtype)
        np.cumsum(amounts, axis=0, out=running[1:])
        sums = running[self.stop]
        sums -= running[self.start]
        return sums

    @cached_property
    def kinds(self) -> Ints:
        """For each window, 0 if it reaches an end of the range, and otherwise 1 plus its width in octaves."""
        share = np.clip(self.sums(self.rows) / self.rows.sum(), 1 / CELLS, 1)
        inner = (self.start > 0) & (self.stop < len(self.rows))
        return np.asarray(inner * (1 + np.round(-np.log2(share)).astype(np.intp)))

    def variances(self, noise: Floats, centre: Floats) -> tuple[Floats, Floats]:
        """Return the variances of the components and the windows, given each cell's `noise`.

        What a cell gains is taken from all of them in the shares `centre`, which are zero if the total is free.
        """
        inside, p = self.sums(noise), self.sums(centre)
        windows = inside * (1 - p) ** 2 + np.maximum(noise.sum() - inside, 0) * p**2
        return np.square(self.basis - (self.basis @ centre)[:, None]) @ noise, windows


def _windows(rows: Floats, weights: Prior) -> tuple[Ints, Ints, Floats]:
    """Return the windows. Each width has the same prior probability, as in Chan and Walther (2013)."""
    total = float(rows.sum())
    widths = _shrinking(2**-0.5, max(FEWEST_ROWS / total, 1 / CELLS))
    sets = [
        (weights.ends, _at_both_ends(_shrinking(0.5, 2 / total))),
        (weights.far, _at_both_ends(np.geomspace(0.5, 2 * RAREST, 7) / total)),
        (weights.whole, np.array([[0.0], [1.0]])),
    ]
    for width in widths:
        low = np.linspace(0, 1 - width, int((1 - width) / max(width / OVERLAP, 1 / CELLS, 1 / total)) + 2)
        sets.append((weights.inner / len(widths), np.array([low, low + width])))
    spans = [span for weight, span in sets if weight]
    prior = np.concatenate([np.full(span.shape[1], weight / span.shape[1]) for weight, span in sets if weight])
    low, high = np.concatenate(spans, axis=1) * total
    running = rows.cumsum()
    middles = running - rows / 2
    start, stop = middles.searchsorted(low), middles.searchsorted(high, "right")
    inside = stop <= start  # a window within one cell stands for that cell, so a point mass collects their priors
    start[inside] = np.minimum(running.searchsorted((low + high)[inside] / 2), len(rows) - 1)
    stop[inside] = start[inside] + 1
    keys, which = np.unique(start * (len(rows) + 1) + stop, return_inverse=True)
    start, stop = np.divmod(keys, len(rows) + 1)
    order = np.argsort(running[stop - 1] - running[start] + rows[start], kind="stable")
    return start[order], stop[order], np.bincount(which, prior).astype(float)[order]


def _at_both_ends(shares: Floats) -> Floats:
    return np.array([np.r_[0 * shares, 1 - shares], np.r_[shares, 1 + 0 * shares]])


def _unevenness(rows: Floats, lower: Floats, upper: Floats, start: Ints, stop: Ints) -> Floats:
    """Return the likelihood ratio for the rows in each window being spaced unlike those on its flanks.

    A group's bump or gap shows in the pooled rows too. The log of the mean of k spacings has a variance near 1/k.
    """
    edges, running = np.r_[lower[0], upper[:-1] / 2 + lower[1:] / 2, upper[-1]], np.r_[0, rows.cumsum()]
    inside = running[stop] - running[start]
    before = running.searchsorted(running[start] - FLANK * inside, "right") - 1
    after = running.searchsorted(running[stop] + FLANK * inside)
    flanked = (before >= 0) & (after < len(running))
    marks = np.array([before, start, stop, after])[:, flanked]
    counts = np.diff(running[marks], axis=0)
    spacing = np.log(np.maximum(np.diff(edges[marks], axis=0), 1e-300)) - np.log(counts)
    weights = np.array([-0.5, 1, -0.5])
    squares = (weights @ spacing) ** 2 / (weights**2 @ (1 / (counts - 0.5)))
    ratios = np.zeros(len(start))
    ratios[flanked] = np.exp(np.minimum(squares, PLAIN_FEATURE**2) * SLOPE) / np.sqrt(1 + SIGNAL)
    return ratios


def _location_score(mass: Floats, values: Floats) -> Floats:
    """Return the standardised score of Student's law with the lighter of the pooled tails, after Hogg (1974)."""
    first, lower, median, upper, last = np.interp([0.025, 0.25, 0.5, 0.75, 0.975], mass.cumsum() - mass / 2, values)
    half = max(float(upper - lower) / 2, 1e-100 * float(np.ptp(values)), 1e-300)
    df = 1 / np.interp(min(median - first, last - median) / half, TAIL_LENGTHS, 1 / TAIL_DF)
    x = (values - median) / half * 0.7  # the quartiles of these laws are near ±0.7
    score = x / (1 + x * x / df)
    score -= score @ mass
    return np.asarray(score / np.sqrt(max(score**2 @ mass, 1e-300)))


def _components(rows: Floats, mass: Floats, first: int) -> Floats:
    """Return Neyman's (1937) smooth components of the mid-ranks, from the order `first`, made orthonormal."""
    from scipy.special import ndtri

    ranks = ((rows.cumsum() - rows / 2) / rows.sum()).clip(1e-12, 1 - 1e-12)
    kinds = (
        np.polynomial.hermite_e.hermevander(ndtri(ranks), HERMITE + first - 1),
        np.cos(np.pi * ranks[:, None] * np.arange(COSINES + first)),
    )
    root, held = np.sqrt(mass[mass > 0]), mass > 0
    basis = np.zeros((HERMITE + COSINES, len(rows)))
    for offset, functions in zip((0, HERMITE), kinds, strict=True):
        found = np.linalg.qr(functions[held] * root[:, None])[0].T[first:] / root  # fewer, if the cells are few
        basis[offset : offset + len(found), held] = found
    return basis
