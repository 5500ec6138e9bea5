"""The bins on which one cluster of the data is smoothed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Bools, Floats
from statsel.binning.cells import Cells
from statsel.binning.shape import edge_powers, finest_scale, is_edge
from statsel.binning.univariate import UnivariateData

# Lengths are in standard deviations of the densest stretch.
EVEN_RANGE = 14.0  # data that span less get even bins
KNEE = 3.0  # otherwise bins widen from about here
MARGIN = 0.2  # past an open end, as a share of the range at n = 100
NEAR_BOUND = 8.0  # an edge within this many spacings of a declared bound is taken to be that bound


@dataclass(frozen=True, eq=False)
class Binning:
    """Bins that are even near the densest point and widen through long tails, and never split a rounded value.

    Positions count from `centre` in units of `scale`. Neither depends on the data's units.

    Attributes
    ----------
    run, cells
        The cluster's cells, as a slice of the binned sample's and in themselves.
    n_eff
        The effective number of observations.
    reach, quartiles, spacings
        The least and greatest value, the three quartiles, and the gap between neighbouring values at each end.
    closed
        Whether each end is an edge of the density. Past any other lies an empty margin.
    coarse
        Whether some bins are as narrow as the recording unit allows.
    """

    run: slice
    cells: Cells
    n_eff: float
    centre: float
    scale: float
    edges: Floats
    reach: Floats
    quartiles: Floats
    spacings: Floats
    closed: tuple[bool, bool]
    circular: bool
    coarse: bool

    @classmethod
    def of(cls, binned: UnivariateData, run: slice, refinement: int = 1) -> "Binning":
        """Lay out bins for one cluster."""
        cells, weight, square = binned.cells.take(run), binned.weight[run], binned.sum_sq_weights[run]
        whole = len(cells) == len(binned.cells)
        running = binned.running if whole else weight.cumsum()
        size = round(float(running[-1] ** 2 / square.sum()), 6)
        centre, scale = binned.densest if whole else finest_scale(cells, running, size)
        outermost = min(10.0, size / 4)
        level = min((outermost + 0.5) / size, 0.5)
        marks = (cells.quantiles(running, np.array([level, 1 - level, 0.25, 0.5, 0.75])) - centre) / scale
        reach = (np.array([cells.left[0], cells.right[-1]]) - centre) / scale
        spacings = np.abs(marks[:2] - reach) / outermost
        slack = np.maximum(spacings - binned.resolution / scale, 0)  # how far past the last value an edge may lie
        bins = refinement * (256 if size < 2_000 else 512 if size < 200_000 else 1024)
        if binned.axis.period:
            closed = True, True
            edges: Floats = (np.linspace(*binned.span, bins + 1) - centre) / scale
        else:
            powers = binned.end_powers if run == binned.bulk else edge_powers(cells, running, size)
            dense = np.array(is_edge(powers, size))
            bounds = (np.array(binned.axis.support) - centre) / scale
            closed, edges = _edges(reach, slack, dense, bounds, size, bins)
        places = _unsplit(centre + scale * edges, binned) if binned.resolution else None
        return cls(
            run=run,
            cells=cells,
            n_eff=size,
            centre=centre,
            scale=scale,
            edges=edges if places is None else (places - centre) / scale,
            reach=reach,
            quartiles=marks[2:],
            spacings=spacings,
            closed=closed,
            circular=bool(binned.axis.period),
            coarse=places is not None,
        )

    @cached_property
    def middles(self) -> Floats:
        """The bins' middles."""
        return (self.edges[1:] + self.edges[:-1]) / 2

    @cached_property
    def widths(self) -> Floats:
        """The bins' widths."""
        return self.edges[1:] - self.edges[:-1]

    @property
    def spread(self) -> float:
        """The standard deviation of a normal density with these quartiles, and at least the densest stretch's."""
        return max(float(self.quartiles[2] - self.quartiles[0]) / 1.349, 0.5)

    def binned(self, weights: Floats) -> Floats:
        """Return the weight in each bin, for each row of weights on the whole binned sample."""
        below = np.zeros((len(weights), len(self.edges)))
        below[:, 1:-1] = self.cells.below(weights[:, self.run], self.centre + self.scale * self.edges[1:-1])
        below[:, -1] = weights[:, self.run].sum(axis=1)
        return np.maximum(below[:, 1:] - below[:, :-1], 0)


def _edges(
    reach: Floats, spacings: Floats, dense: Bools, bounds: Floats, size: float, bins: int
) -> tuple[tuple[bool, bool], Floats]:
    outward = np.array([-1.0, 1.0])
    knee = KNEE if reach[1] - reach[0] > EVEN_RANGE else 10 * KNEE
    warped = np.arcsinh(reach / knee)
    margin = min((warped[1] - warped[0]) * MARGIN * (100 / size) ** (0.2 if size > 30 else 0.55), 5)
    ends = np.where(dense, reach + outward * spacings / 2, knee * np.sinh(warped + outward * margin))
    bounded = outward * (bounds - ends) <= dense * NEAR_BOUND * spacings
    ends = np.where(bounded, bounds, ends)
    low, high = np.arcsinh(ends / knee)
    edges = knee * np.sinh(low + (high - low) / bins * np.arange(bins + 1))
    edges[[0, -1]] = ends
    closed = np.logical_or(dense, bounded)
    return (bool(closed[0]), bool(closed[1])), edges


def _unsplit(places: Floats, binned: UnivariateData) -> Floats | None:
    """Return bin edges with none inside a recorded value's cell, if some bins are narrower than those cells."""
    if binned.interpolated and not binned.lattice:
        return None
    cells, inner, width = binned.cells, places[1:-1], (places[2:] - places[:-2]) / 2
    cell = np.minimum(cells.right.searchsorted(inner), len(cells) - 1)
    left, right = cells.left[cell], cells.right[cell]
    splits = (inner > left) & (inner < right) & (not binned.interpolated)
    if not (splits & (width < right - left)).any() and not (binned.lattice and width.min() < binned.lattice.unit):
        return None
    moved = np.where(inner - left < right - inner, left, right)
    inner = np.sort(np.where(splits, moved, binned.lattice.between(inner) if binned.lattice else inner))
    apart = np.diff(inner, prepend=places[0]) > 0.3 * width
    return np.concatenate([places[:1], inner[apart & (inner < places[-1] - 0.3 * width[-1])], places[-1:]])
