"""The binned sample of one variable."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.binning.base import BinnedData
from statsel.binning.cells import Cells
from statsel.binning.shape import CLUSTER_SIZE, edge_powers, finest_scale, is_edge, separations
from statsel.data.rows import screen
from statsel.data.sample import Chunk
from statsel.recording.axis import Axis, on_turn
from statsel.recording.intervals import Spreading
from statsel.recording.lattice import Lattice
from statsel.recording.model import Recording
from statsel.recording.outcomes import Outcomes

LEAST_BANDWIDTH = 0.6  # in recording units; a Gaussian kernel any narrower draws the rounding as a comb


class Cluster(NamedTuple):
    """A run of cells that wide gaps set apart. It is `far` when it has too few observations to fit."""

    cells: slice
    far: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class UnivariateData(BinnedData):
    """The continuous part of one variable. Point masses are held apart, in `atoms`.

    Attributes
    ----------
    lattice
        The recorded values, if they are evenly spaced.
    resolution
        The typical width below which nothing is known: the recording unit, or the width of a counting cell.
    gridded
        Whether the cells are counting cells, each holding many distinct values.
    atoms, atom_shares
        The point masses, and their shares of all the data.
    circle_start
        Where a circular variable's turn begins. All cells lie within one period from here.
    copies
        The number of rows that count as one independent observation.
    recording, spread_from
        What the record means and, if its values were spread over these cells, their own sums and that map.
    """

    axis: Axis
    cells: Cells
    lattice: Lattice | None = None
    resolution: float = 0.0
    gridded: bool = False
    atoms: Floats
    atom_shares: Floats
    circle_start: float = 0.0
    copies: float = 1.0
    recording: Recording | None = None
    spread_from: tuple[BinnedData, Spreading] | None = None

    @property
    def outcomes(self) -> Outcomes | None:
        """The possible values of a discrete variable, whose cells and axis are then on the scale of their codes."""
        return self.recording.outcomes if self.recording else None

    def dequantise(self, values: Floats, u: Floats) -> Floats:
        """Return each value moved to the share `u` of what it stands for. Point masses stay, and outcomes are coded."""
        return self.recording.dequantise(values, u) if self.recording else values

    @property
    def interpolated(self) -> bool:
        """Whether the cells are arbitrary slices of the weight, through which an edge may as well pass."""
        return self.gridded or self.spread_from is not None

    @property
    def observations(self) -> BinnedData:
        return self.spread_from[0] if self.spread_from else self

    def from_observations(self, weights: Floats) -> Floats:
        return self.spread_from[1].apply(weights) if self.spread_from else weights

    @cached_property
    def shared(self) -> dict[type, Any]:
        """What one family worked out from these counts and others can use, by its type."""
        return {}

    @cached_property
    def running(self) -> Floats:
        """The running sum of the weights."""
        return self.weight.cumsum()

    def quantiles(self, levels: Floats | list[float]) -> Floats:
        """Return quantiles of the continuous part."""
        return self.cells.quantiles(self.running, np.asarray(levels))

    @cached_property
    def densest(self) -> tuple[float, float]:
        """The middle of the densest stretch, and the standard deviation of a normal density as high."""
        return finest_scale(self.cells, self.running, self.n_eff)

    @cached_property
    def spread(self) -> float:
        """A standard deviation that far values do not move, and that is never below the densest stretch's."""
        low, high = self.quantiles([0.1, 0.9] if self.n_eff >= 30 else [0.25, 0.75])
        return max(float(high - low) / (2.563 if self.n_eff >= 30 else 1.349), self.densest[1])

    @cached_property
    def clusters(self) -> list[Cluster]:
        """The runs of cells between wide gaps, from left to right."""
        if self.axis.period:
            return [Cluster(slice(0, len(self.cells)), False)]
        running = np.append(0, self.observed.cumsum())
        bounds = [0, *separations(self.cells, running, 0, len(self.cells)), len(self.cells)]
        sizes = np.diff(running[bounds])
        widths = self.cells.right[np.array(bounds[1:]) - 1] - self.cells.left[bounds[:-1]]
        sizes *= (widths > 0) | ~widths.any()  # a pile at one value has no shape to fit
        scattered = (sizes < 0.05 * running[-1]) & (widths > 100 * widths[sizes.argmax()])
        far = (sizes < sizes.max()) & ((sizes < CLUSTER_SIZE) | scattered)
        return [Cluster(slice(*ends), bool(apart)) for ends, apart in zip(pairwise(bounds), far, strict=True)]

    @cached_property
    def bulk(self) -> slice:
        """The cells from the first cluster that is not far to the last."""
        near = [cluster.cells for cluster in self.clusters if not cluster.far]
        return slice(near[0].start, near[-1].stop)

    @cached_property
    def end_powers(self) -> tuple[float, float]:
        """For each end of the bulk, the power of the distance with which the mass near it grows."""
        whole = self.bulk == slice(0, len(self.cells))
        running = self.running if whole else self.weight[self.bulk].cumsum()
        return edge_powers(self.cells.take(self.bulk), running, self.n_eff * running[-1])

    @property
    def edges(self) -> tuple[bool, bool]:
        """Whether the data stay dense up to the lower and the upper end of the bulk."""
        return (False, False) if self.axis.period else is_edge(self.end_powers, self.n_eff)

    @property
    def possible(self) -> tuple[float, float]:
        """Where the variable can be: as declared, or else on the side of zero that all its values are on."""
        return self.recording.bounds if self.recording else self.axis.support

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The same, drawn in to an edge of the data or to a point mass at their end. An open end is infinite."""
        if self.outcomes or self.axis.period:
            return self.possible
        ends, outermost = [], (self.bulk.start == 0, self.bulk.stop == len(self.cells))
        for side, (sign, last) in enumerate(((-1, self.cells.left[0]), (1, self.cells.right[-1]))):
            end, last, atom = sign * self.possible[side], sign * last, (sign * self.atoms).max(initial=-np.inf)
            if np.isfinite(self.axis.support[side]):
                pass
            elif last - self.resolution <= atom < last + self.spread / 4:
                end = max(atom, last)
            elif self.edges[side] and outermost[side] and atom < last and end - last > 0.05 * self.spread:
                end = max(sign * self.span[side], last)
            ends.append(float(sign * end) + 0.0)
        return ends[0], ends[1]

    @cached_property
    def span(self) -> tuple[float, float]:
        """The interval for families that need one: the support where declared, else the bulk and one spacing."""
        if self.axis.period:
            return self.circle_start, self.circle_start + self.axis.period
        cells = self.cells.take(self.bulk)
        ends = np.array([cells.left[0], cells.right[-1]])
        if not self.lattice:
            outermost = min(10.0, self.n_eff - 1)
            share = (outermost + 0.5) / self.n_eff
            before, through = (
                self.running[self.bulk.start] - self.weight[self.bulk.start],
                self.running[self.bulk.stop - 1],
            )
            inner = self.quantiles([min(before + share, through), max(through - share, before + 1e-6)])
            ends += np.maximum(np.abs(inner - ends) / outermost, np.abs(np.spacing(ends))) * [-1, 1]
            ends = ends.clip(*self.possible)
        low, high = np.where(np.isfinite(self.axis.support), self.axis.support, ends)
        return float(low), float(high)

    @property
    def pattern(self) -> Array:
        if self.resolution or self.spread_from:
            return self.observations.units
        gaps = np.diff(self.cells.points[:33])
        return np.append(self.units, gaps[1:] > 1.01 * gaps[:-1])

    def locate(self, chunk: Chunk) -> tuple[Chunk, Ints]:
        chunk = screen(chunk)[0]
        values = chunk.columns[0]
        if self.axis.period:
            values = on_turn(values, self.circle_start, self.axis.period)
        continuous = ~np.isin(values, self.atoms)
        if self.spread_from and self.recording:
            return chunk.take(continuous), self.recording.recorded.nearest(values[continuous])
        values = self.outcomes.code(values) if self.outcomes else values
        borders = self.cells.right[:-1] + (self.cells.left[1:] - self.cells.right[:-1]) / 2
        return chunk.take(continuous), borders.searchsorted(values[continuous], "right")
