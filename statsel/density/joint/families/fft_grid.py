"""An even grid under two variables, on which smoothing is a product of Fourier coefficients."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from statsel.arrays import Array, Bools, Floats, Ints
from statsel.binning.axis_grid import AxisGrid
from statsel.density.joint.data import JointData, grid_shape
from statsel.density.univariate.families.fft_grid import fast_length

NEAR_STEP = 1.1  # a step that is longer by less is not worth refining


@dataclass(frozen=True)
class Side:
    """`intervals` steps from `start`, for the values within `window`. A `mirrored` side reflects at both ends."""

    start: float
    step: float
    intervals: int
    mirrored: bool
    window: tuple[float, float]

    @classmethod
    def under(
        cls, values: Floats, weights: Floats, support: tuple[float, float], reach: float, step: float, most: int
    ) -> "Side":
        """Lay out at most `most` steps for kernels that vanish past `reach`: over the heaviest stretch, if not all."""
        step = max(step, 4 * reach / most)
        first, last, room = float(values.min()), float(values.max()), most * step - 2 * reach
        if last - first > room:
            order = values.argsort()
            ranked, running = values[order], weights[order].cumsum()
            ends = ranked.searchsorted(ranked + room, "right") - 1
            best = int((running[ends] - running + weights[order]).argmax())
            first, last = float(ranked[best]), float(ranked[ends[best]])
        low, high = max(first - reach, support[0]), min(last + reach, support[1])
        intervals = fast_length((high - low) / step)
        return cls(low, (high - low) / intervals, intervals, low == support[0] or high == support[1], (first, last))

    @property
    def circle(self) -> int:
        """The nodes on the circle that the transform runs over."""
        return self.intervals * (1 + self.mirrored)

    @property
    def nodes(self) -> Floats:
        """The nodes' places, both ends included."""
        return self.start + self.step * np.arange(self.intervals + 1)

    @property
    def room(self) -> float:
        """The length beyond the values at each end, unless the side reflects."""
        return 0.0 if self.mirrored else self.window[0] - self.start

    def refined(self, step: float) -> "Side":
        """Return the same stretch, in steps no longer than `step`."""
        intervals = fast_length(self.intervals * self.step / step) if step < self.step / NEAR_STEP else self.intervals
        return replace(self, step=self.step * self.intervals / intervals, intervals=intervals)

    def closed(self, gridded: Floats, axis: int) -> Floats:
        """Return weights on the nodes as weights on the circle."""
        gridded = gridded.swapaxes(0, axis)
        if self.mirrored:
            circle = np.concatenate([gridded, gridded[-2:0:-1]])
            circle[[0, self.intervals]] *= 2
        else:
            circle = gridded[:-1]
            circle[0] += gridded[-1]
        return circle.swapaxes(0, axis)


def _clear_of_lattice(axis_grid: AxisGrid, step: float, most: int) -> float:
    """Return a step that does not beat against the spacing of rounded values: well below it, if it is near."""
    if axis_grid.cells or step > 2.5 * axis_grid.resolution:
        return step
    return min(step, max(axis_grid.resolution / 4, axis_grid.length / (0.75 * most)))


class FFTGrid2D:
    """The Fourier coefficients of a binned sample's points that lie within both sides' windows."""

    def __init__(self, binned: JointData, reach: Floats, steps: Floats, most: int) -> None:
        self.binned = binned
        near, weights = binned.points[:, binned.near], binned.weight[binned.near]
        self.sides: list[Side] = []
        for axis, axis_grid in enumerate(binned.axis_grids):
            step = _clear_of_lattice(axis_grid, float(steps[axis]), most)
            self.sides.append(Side.under(near[axis], weights, axis_grid.axis.support, float(reach[axis]), step, most))
            start, stop = self.sides[-1].window
            if not axis and not (within := (near[0] >= start) & (near[0] <= stop)).all():
                near, weights = near[:, within], weights[within]  # or the two windows might share no point
        low, high = np.array([side.window for side in self.sides]).T[:, :, None]
        self.covered: Bools = ((binned.points >= low) & (binned.points <= high)).all(axis=0) & ~binned.far
        first, second = self.sides
        self.cycles = np.fft.fftfreq(first.circle), np.fft.rfftfreq(second.circle)
        self.angles = [2 * np.pi / side.step * cycles for side, cycles in zip(self.sides, self.cycles, strict=True)]

    @cached_property
    def _shares(self) -> tuple[Ints, Floats]:
        """The four nodes around each point, and its share for each."""
        nodes, shares = [], []
        for side, values in zip(self.sides, self.binned.points, strict=True):
            position = (values[self.covered] - side.start) / side.step
            lower = np.minimum(position.astype(np.intp), side.intervals - 1)
            nodes.append(np.array([lower, lower + 1]))
            shares.append(np.array([1 + lower - position, position - lower]))
        return (nodes[0][:, None] * (self.sides[1].intervals + 1) + nodes[1]).ravel(), shares[0][:, None] * shares[1]

    def gridded(self, weights: Floats) -> Floats:
        """Return weights on the binned sample's points, shared among the nodes."""
        if self.binned.gridded:
            return self._spread(weights)
        (nodes, shares), (rows, columns) = self._shares, (side.intervals + 1 for side in self.sides)
        return np.bincount(nodes, (shares * weights[self.covered]).ravel(), rows * columns).reshape(rows, columns)  # type: ignore[return-value]

    def _spread(self, weights: Floats) -> Floats:
        """Spread each counting cell evenly. Sharing its middle between nodes would draw a moiré pattern."""
        shape = grid_shape(self.binned.axis_grids)
        dense = np.zeros(shape, np.float32)  # counting cells blur far more than these digits do
        dense.ravel()[self.binned.keys] = weights * self.covered
        dense = dense[1:-1, 1:-1]
        for axis_grid, side in zip(self.binned.axis_grids, self.sides, strict=True):
            borders = side.start + side.step * (np.arange(side.intervals + 2) - 0.5)
            borders[[0, -1]] = axis_grid.span
            dense = _rebinned(np.ascontiguousarray(dense), axis_grid.grid, borders).T
        return cast(Floats, dense)

    def coefficients(self, weights: Floats) -> Array:
        """Return the transform of weights on the binned sample's points."""
        return np.fft.rfft2(self.sides[0].closed(self.sides[1].closed(self.gridded(weights), 1), 0))

    @cached_property
    def norms(self) -> Floats:
        """The factors that turn products of coefficients into an integral, and undo the blur of binning."""
        norms = [
            1 / (side.step * side.circle * (1 + side.mirrored) * (1 - 2 / 3 * np.sin(np.pi * cycles) ** 2))
            for side, cycles in zip(self.sides, self.cycles, strict=True)
        ]
        norms[1][1:-1] *= 2
        return np.asarray(np.outer(*norms))

    def noise(self) -> Floats:
        """Return the part of each squared coefficient, times `norms`, that pairs an observation with itself."""
        unblur = np.outer(*(1 - 2 / 3 * np.sin(np.pi * cycles) ** 2 for cycles in self.cycles))
        if not any(side.mirrored for side in self.sides):
            return np.asarray(self.binned.sum_sq_weights[self.covered].sum() * self.norms * unblur)
        first, second = (
            2 + 2 * np.cos(4 * np.pi * np.outer(np.arange(side.intervals + 1), cycles))
            if side.mirrored
            else np.ones((side.intervals + 1, 1))
            for side, cycles in zip(self.sides, self.cycles, strict=True)
        )
        return np.asarray(first.T @ self.gridded(self.binned.sum_sq_weights) @ second * self.norms * unblur)

    def smooth(self, spectrum: Array, steps: Floats) -> tuple[list[Side], Floats]:
        """Return sides with at most these steps, and at their nodes the surface that has a spectrum on this grid.

        It is sharpened just enough to undo binning and interpolation.
        """
        first, second = fine = [side.refined(float(step)) for side, step in zip(self.sides, steps, strict=True)]
        sharpening = [
            (1 / (np.sinc(cycles) * np.sinc(cycles * new.step / old.step)) ** 2 / new.step).astype(spectrum.real.dtype)
            for old, new, cycles in zip(self.sides, fine, self.cycles, strict=True)
        ]
        spectrum, half = spectrum * sharpening[0][:, None] * sharpening[1], (len(spectrum) + 1) // 2
        gap = np.zeros((first.circle - len(spectrum), spectrum.shape[1]), spectrum.dtype)
        columns = np.fft.ifft(np.concatenate([spectrum[:half], gap, spectrum[half:]]), axis=0)
        heights = np.fft.irfft(columns.take(np.arange(first.intervals + 1), axis=0, mode="wrap"), second.circle)
        return fine, (heights[:, : second.intervals + 1] if second.mirrored else np.hstack([heights, heights[:, :1]]))


def _rebinned(weights: Array, edges: Floats, borders: Floats) -> Array:
    """Return rows of weights, each spread evenly between two `edges`, as they fall between `borders`."""
    cuts = np.union1d(edges, borders.clip(edges[0], edges[-1]))
    source, target = edges.searchsorted(cuts[:-1], "right") - 1, borders[1:-1].searchsorted(cuts[:-1], "right")
    shares = (np.diff(cuts) / np.diff(edges)[source]).astype(weights.dtype)[:, None]
    turn, found = (
        np.arange(len(target)) - target.searchsorted(target),
        np.zeros((len(borders) - 1, weights.shape[1]), weights.dtype),
    )
    for step in range(turn.max() + 1):  # no target occurs twice in one turn
        now = (turn == step).nonzero()[0]
        found[target[now]] += weights[source[now]] * shares[now]
    return found
