"""Parzen estimators, selected as in Lerasle, Magalhães and Reynaud-Bouret (2016)."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.binning.cells import Cells
from statsel.binning.univariate import LEAST_BANDWIDTH, UnivariateData
from statsel.data.scale import Scale
from statsel.density.common.curve import Curve
from statsel.density.univariate.families.fft_grid import FFTGrid, covered_length
from statsel.density.univariate.families.linear import MultiplierPath, UnivariatePath, with_far_values
from statsel.numerics.kernels import KERNELS, KernelFunction, named_shape, tabulate
from statsel.options import choice, number
from statsel.selection.diagnostics.evaluations import KernelValues, PointEvaluations
from statsel.selection.family import Family, PathOptions, candidate_list, one_axis
from statsel.selection.paths import Path, ends_note

PER_OCTAVE = 6  # neighbouring bandwidths then differ by under 1% in risk
OCTAVES = 7  # at most, in one range
STRETCH = 8.0
TAIL = 0.002
GRID_ENTRIES = 2**22  # candidates times nodes
AVERAGING_SIZE = 5000  # fewer values are binned more finely


@dataclass(frozen=True, eq=False)
class Kernel(Family):
    """The textbook kernel estimator, reflected at a declared support.

    Parameters
    ----------
    kernel
        "gaussian", "epanechnikov", "biweight", "triangular", "uniform", "fourth_order", or any even function,
        which is scaled to unit mass and, if it has one, to unit variance.
    bandwidths
        The candidates: the kernel's standard deviation in data units. A tuple holds one value per variable.
        By default a range that suits the data, extended while the winner is at its end.

    Examples
    --------
    >>> Kernel("epanechnikov", bandwidths=[0.1, 0.2, 0.4])
    Kernel(kernel='epanechnikov', bandwidths=[0.1, 0.2, 0.4])
    """

    kernel: str | Callable[[Floats], Any] = "gaussian"
    bandwidths: Any = None

    def __post_init__(self) -> None:
        if not callable(self.kernel):
            choice("kernel", self.kernel, KERNELS)
        object.__setattr__(self, "bandwidths", candidate_list("bandwidths", self.bandwidths, _bandwidth))

    @cached_property
    def shape(self) -> KernelFunction:
        """The kernel function."""
        return tabulate(self.kernel) if callable(self.kernel) else named_shape(self.kernel)

    @property
    def label(self) -> str:
        """The kernel's name."""
        return (
            "user's"
            if callable(self.kernel)
            else self.kernel.replace("_", "-").replace("gau", "Gau").replace("epa", "Epa")
        )

    def path(self, binned: UnivariateData, request: PathOptions) -> Path:
        return KernelPath(self, binned, request)


def _bandwidth(value: Any) -> float | tuple[Any, ...]:
    if isinstance(value, tuple):
        return tuple(map(_bandwidth, value))
    is_time = isinstance(value, timedelta | np.timedelta64)
    return number("bandwidths", Scale("duration").length(value, "bandwidths") if is_time else value, 0)


def default_bandwidths(
    binned: UnivariateData, request: PathOptions, equivalent: float = 1.0
) -> tuple[Floats, bool, bool]:
    """Return a range of bandwidths, and whether it could go finer and coarser."""
    rate = binned.n_eff**-0.2 * equivalent
    width = binned.axis.period or float(binned.cells.right[binned.bulk.stop - 1] - binned.cells.left[binned.bulk.start])
    middle, scale = binned.densest
    floor = max(
        LEAST_BANDWIDTH * binned.resolution * equivalent,
        scale * equivalent / binned.n_eff / 4,
        64 * float(np.spacing(abs(middle))),
    )
    shift = STRETCH**-request.stretch
    low = max(scale * rate / (32 if request.overfit else 8) * shift, floor)
    high = max(min(2 * binned.spread * rate * max(shift, 1), low * 2**OCTAVES, width * equivalent), 2 * low)
    steps = np.arange(int(PER_OCTAVE * np.log2(high / low) + 1e-6) + 2)
    return low * 2 ** (steps / PER_OCTAVE), low > floor, high < width * equivalent


class KernelPath(MultiplierPath, UnivariatePath):
    """Kernel estimators at several bandwidths, scored from one transform of the binned data."""

    binned: UnivariateData
    family = "kernel"

    def __init__(self, family: Kernel, binned: UnivariateData, request: PathOptions) -> None:
        self.binned, self.shape, self.label = binned, family.shape, family.label
        self.given = family.bandwidths is not None
        if self.given:
            self.bandwidths, self.finer, self.coarser = (
                np.array(one_axis("bandwidths", family.bandwidths)),
                False,
                False,
            )
        else:
            self.bandwidths, self.finer, self.coarser = default_bandwidths(binned, request, self.shape.equivalent)
        self.tuning = {"bandwidth": self.bandwidths}
        if family.kernel != "gaussian":
            self.family = f"{self.label} kernel"
        smooth = self.shape.transform is not None
        least, reach = self.bandwidths.min() / self.shape.equivalent, self.shape.reach * self.bandwidths.max()
        most = max(2**15, GRID_ENTRIES // len(self.bandwidths)) if self.given else 2**15
        step = least / (1.5 if smooth else 3)
        if binned.gridded and not self.given:
            # The outermost values would take most of the grid, and add nearly nothing to the sums.
            most = int(np.clip((np.ptp(binned.quantiles([TAIL, 1 - TAIL])) + 4 * reach) / step, 2**12, most))
        else:  # as near to the exact sums as the grid allows; many values average the binning error out
            finest = least / (64 if smooth else 4096) if self.given else step * (binned.n_eff / AVERAGING_SIZE) ** 0.5
            step = min(step, max(finest, covered_length(binned.cells, reach) / min(0.9 * most, 2**16)))
        self.fft_grid = FFTGrid.under(binned, reach, step, most)
        self.multipliers = self.shape.multipliers(self.bandwidths / self.fft_grid.step, self.fft_grid.circle)
        self.norms = self.fft_grid.norms

    def features_of(self, cells: Cells, weights: Floats) -> Array:
        return self.fft_grid.coefficients(self.fft_grid.binned(cells, weights))

    def products(self, first: Array, second: Array) -> Floats:
        products: Floats = (first * second.conj()).real * self.norms
        return products

    @property
    def noise(self) -> Floats:
        return self.fft_grid.noise(self.binned.cells, self.binned.sum_sq_weights) * self.norms

    def heights(self, index: int, features: Array) -> tuple[Cells, Floats]:
        places, half = self.fft_grid.nodes()[0], self.fft_grid.step / 2
        mesh = Cells(np.maximum(places - half, places[0]), np.minimum(places + half, places[-1]), places)
        return mesh, self.fft_grid.synthesis(features * self.multipliers[index])

    def estimate(self, index: int) -> Curve:
        return kernel_curve(self.binned, self.shape, float(self.bandwidths[index]))

    @property
    def terms_at_points(self) -> int:
        return 0

    def at_points(self, at: PointEvaluations, which: Ints) -> KernelValues:
        fft_grid, circle = self.fft_grid, self.fft_grid.circle
        multipliers = at.multipliers(self.multipliers, which)
        blur = np.sinc(
            np.arange(circle // 2 + 1) / circle * self.binned.resolution / fft_grid.step
        )  # values are spread
        by_lag = np.fft.irfft(multipliers * (blur**2 / fft_grid.step), circle)
        smoothed = fft_grid.synthesis((multipliers * (blur * self.whole[0])).reshape(2 * len(which), -1))
        node = np.rint(np.interp(at.points, fft_grid.real, fft_grid.squeezed) / fft_grid.step).astype(np.intp)
        covered = (at.points >= fft_grid.window[0]) & (at.points <= fft_grid.window[1])

        def between(i: Ints, j: Ints) -> Floats:
            found = by_lag.take((node[i] - node[j]) % circle, axis=2)
            if fft_grid.mirrored:
                found += by_lag.take((node[i] + node[j]) % circle, axis=2)
            found[..., ~(covered[i] & covered[j])] = 0
            return found

        each = np.arange(len(node))
        mean = smoothed.reshape(len(which), 2, -1).take(node, axis=2) * covered
        return KernelValues(between(at.first, at.second), mean, between(each, each))

    def describe(self, index: int) -> str:
        article = "an" if self.label[0] == "E" else "a"
        bandwidth = self.binned.axis.scale.describe_length(self.bandwidths[index])
        return f"{article} {self.label} kernel with bandwidth {bandwidth}"

    def stretch(self, index: int) -> int:
        return int(self.finer and index < 2) - int(self.coarser and index == len(self) - 1)

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        notes = []
        if (covered := self.binned.weight[self.binned.cells.within(*self.fft_grid.window)].sum()) < 1 - 3 * TAIL:
            notes.append(
                f"The data are too spread out for one bandwidth; it was scored on the densest {covered:.1%}. "
                "Compare family='auto'."
            )
        if not self.given and index == 0 and self.binned.resolution and not self.finer:
            return [*notes, "The selected bandwidth is the smallest that the data's resolution allows."]
        return notes + ends_note("bandwidth", self.bandwidths, index, given=self.given)


def kernel_curve(binned: UnivariateData, shape: KernelFunction, bandwidth: float) -> Curve:
    """Return the kernel estimate as a density."""
    reach = shape.full_reach * bandwidth
    extent = covered_length(binned.cells, reach)
    step = bandwidth / shape.equivalent / (24 if shape.transform else 96)
    step = max(min(step, extent / 1024), min(extent / (2**12 if binned.gridded else 2**16), 4 * step))
    fft_grid = FFTGrid.under(binned, reach, step, 2**20)
    coefficients = fft_grid.coefficients(fft_grid.binned(binned.cells, binned.weight[None]))
    heights = fft_grid.synthesis(
        coefficients * shape.multipliers(np.array([bandwidth / fft_grid.step]), fft_grid.circle)
    )[0]
    knots, beside_cut = fft_grid.nodes()
    heights[beside_cut | (np.abs(heights) < 1e-15 * heights.max())] = 0  # rounding noise
    covered = binned.cells.within(*fft_grid.window)
    curve = Curve.density(knots, heights / binned.weight[covered].sum())
    return with_far_values(curve, binned, covered, np.sqrt(3) * bandwidth)
