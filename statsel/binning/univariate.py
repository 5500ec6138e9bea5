"""The binned sample of one variable."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.binning.base import BinnedData
from statsel.binning.cells import Cells
from statsel.binning.shape import CLUSTER_SIZE, EDGE_POWER, edge_powers, finest_scale, separations
from statsel.data.rows import screen
from statsel.data.sample import Chunk
from statsel.recording.axis import Axis, on_turn
from statsel.recording.lattice import Lattice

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
    """

    axis: Axis
    cells: Cells
    lattice: Lattice | None = None
    resolution: float = 0.0
    gridded: bool = False
    atoms: Floats
    atom_shares: Floats
    circle_start: float = 0.0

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
        running = np.concatenate([[0], self.units.cumsum()]).astype(float)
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
        if self.axis.period or self.n_eff < 30:
            return False, False
        return self.end_powers[0] < EDGE_POWER, self.end_powers[1] < EDGE_POWER

    @property
    def never_negative(self) -> bool:
        """Whether no value is negative, on a scale whose zero means something and which has no declared bound."""
        scale = self.axis.scale
        natural = scale.kind != "date" and scale.origin == 0 and not self.axis.period and np.isinf(self.axis.support[0])
        return bool(natural and self.cells.points[0] >= 0)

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
            if self.never_negative:
                ends[0] = max(ends[0], 0)
        low, high = np.where(np.isfinite(self.axis.support), self.axis.support, ends)
        return float(low), float(high)

    @property
    def pattern(self) -> Array:
        if self.resolution:
            return self.units
        gaps = np.diff(self.cells.points[:33])
        return np.append(self.units, gaps[1:] > 1.01 * gaps[:-1])

    def locate(self, chunk: Chunk) -> tuple[Chunk, Ints]:
        chunk = screen(chunk)[0]
        values = chunk.columns[0]
        if self.axis.period:
            values = on_turn(values, self.circle_start, self.axis.period)
        continuous = ~np.isin(values, self.atoms)
        borders = self.cells.right[:-1] + (self.cells.left[1:] - self.cells.right[:-1]) / 2
        return chunk.take(continuous), borders.searchsorted(values[continuous], "right")
