"""An even grid under the data, on which smoothing is a product of Fourier or cosine coefficients."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Array, Floats
from statsel.binning.cells import Cells
from statsel.binning.univariate import UnivariateData


def fast_length(least: float) -> int:
    """Return the least number of the form 2ᵏ, 3·2ᵏ or 5·2ᵏ, and at least 16, that reaches `least`."""
    power = 1 << max(int(np.ceil(least)) - 1, 15).bit_length()
    return next(length for length in (5 * power // 8, 3 * power // 4, power) if length >= max(least, 16))


def covered_length(cells: Cells, reach: float) -> float:
    """Return about how much of the line lies within `reach` of the cells."""
    return 2 * reach + float(np.minimum(cells.points[1:] - cells.points[:-1], 2 * reach).sum())


@dataclass(frozen=True, eq=False)
class FFTGrid:
    """`intervals` steps of `step` from zero, along a line from which the middles of wide gaps were cut.

    The line's kept stretches run between successive pairs of `real`, and lie at `squeezed` on the grid. A `mirrored`
    grid reflects at both ends; any other joins them. Cells outside `window` are left out.
    """

    real: Floats
    squeezed: Floats
    intervals: int
    step: float
    mirrored: bool
    window: tuple[float, float]
    widest: float

    @classmethod
    def under(cls, binned: UnivariateData, reach: float, step: float, most: int) -> "FFTGrid":
        """Lay out a grid no coarser than `step` for kernels that vanish past `reach`.

        If that would take more than `most` steps, only the cells around the densest part are covered.
        """
        if period := binned.axis.period:
            intervals, ends = fast_length(min(period / step, most)), np.array(binned.span)
            return cls(ends, ends - ends[0], intervals, period / intervals, False, (-np.inf, np.inf), np.inf)
        cells, window = _narrowed(binned.cells, 2 * reach), (-np.inf, np.inf)
        step = max(step, 4 * reach / most)
        gaps = cells.left[1:] - cells.right[:-1]
        if cells.right[-1] - cells.left[0] + 2 * reach > most * step:
            along = np.concatenate([[0], (np.minimum(gaps, 2 * reach) + (cells.right - cells.left)[1:]).cumsum()])
            last = along.searchsorted(along + most * step - 2 * reach, "right") - 1
            first = int((binned.running[last] - binned.running + binned.weight).argmax())
            if last[first] - first + 1 < len(cells):
                window = (float(cells.points[first]), float(cells.points[last[first]]))
                cells, gaps = cells.take(slice(first, last[first] + 1)), gaps[first : last[first]]
        wide = (gaps > 2 * reach).nonzero()[0]
        low, high = (
            max(cells.left[0] - reach, binned.axis.support[0]),
            min(cells.right[-1] + reach, binned.axis.support[1]),
        )
        real = np.concatenate(
            [
                [low],
                np.column_stack([cells.right[wide] + reach, cells.left[wide + 1] - reach]).ravel(),
                [high],
            ]
        )
        lengths = real[1:] - real[:-1]
        lengths[1::2] = 0
        squeezed = np.concatenate([[0], lengths.cumsum()])
        intervals = fast_length(squeezed[-1] / step)
        mirrored = low == binned.axis.support[0] or high == binned.axis.support[1]
        return cls(real, squeezed, intervals, float(squeezed[-1] / intervals), bool(mirrored), window, 2 * reach)

    @property
    def circle(self) -> int:
        """The nodes on the circle that the transform runs over."""
        return self.intervals * (1 + self.mirrored)

    def binned(self, cells: Cells, weights: Floats) -> Floats:
        """Return the weights on the grid's nodes, both ends included."""
        run = cells.within(*self.window)
        cells = _narrowed(cells.take(run), self.widest)
        if len(self.real) == 2:
            return cells.binned(weights[:, run], self.real[0], self.step, self.intervals + 1)
        points = np.interp(cells.points, self.real, self.squeezed)
        ends = (
            (points, points)
            if cells.exact
            else (np.interp(end, self.real, self.squeezed) for end in (cells.left, cells.right))
        )
        return Cells(*ends, points).binned(weights[:, run], 0.0, self.step, self.intervals + 1)  # type: ignore[call-arg]

    def coefficients(self, binned: Floats) -> Array:
        """Return the transform of binned weights."""
        if self.mirrored:
            return np.fft.rfft(binned, self.circle).real
        binned[:, 0] += binned[:, -1]
        return np.fft.rfft(binned[:, :-1])

    @property
    def norms(self) -> Floats:
        """The factors that turn products of coefficients into an integral."""
        norms = np.full(self.circle // 2 + 1, 2 / (self.step * self.intervals))
        norms[[0, -1]] /= 2
        return norms

    def noise(self, cells: Cells, square: Floats) -> Floats:
        """Return the part of each squared coefficient that pairs an observation with itself."""
        cycles = np.arange(self.circle // 2 + 1) / self.circle
        total = square[cells.within(*self.window)].sum()
        if not self.mirrored:
            return np.asarray(total * cells.binned_noise(cycles))
        doubled = np.zeros(len(cycles))  # cos² is (1 + cos at twice the frequency)/2
        doubled[: self.intervals // 2 + 1] = self.coefficients(self.binned(cells, square[None]))[0, ::2]
        return np.asarray((total * cells.binned_noise(cycles) + doubled) / 2)

    def synthesis(self, coefficients: Array) -> Floats:
        """Return the density at the nodes, both ends included."""
        values = np.fft.irfft(coefficients, self.circle) * ((1 + self.mirrored) / self.step)
        return values[:, : self.intervals + 1] if self.mirrored else np.concatenate([values, values[:, :1]], axis=1)

    def nodes(self) -> tuple[Floats, Array]:
        """Return the nodes' places on the real line, and which nodes lie beside a cut."""
        along = self.step * np.arange(self.intervals + 1)
        stretch = self.squeezed[2::2].searchsorted(along, "right")
        places = np.minimum(self.real[::2][stretch] + (along - self.squeezed[::2][stretch]), self.real[-1])
        places[-1] = self.real[-1]
        beside = np.zeros(len(along), bool)
        beside[1:] = stretch[1:] != stretch[:-1]
        beside[:-1] |= beside[1:]
        return places, beside


def _narrowed(cells: Cells, widest: float) -> Cells:
    """Return the cells with any that is wider than `widest` reduced to its point."""
    if cells.exact or not (wide := cells.right - cells.left > widest).any():
        return cells
    return Cells(np.where(wide, cells.points, cells.left), np.where(wide, cells.points, cells.right), cells.points)
