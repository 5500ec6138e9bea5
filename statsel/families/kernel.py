"""Parzen estimators."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

import numpy as np

from statsel.arrays import Array, Floats
from statsel.criteria.paths import Path, ends_note
from statsel.data.scale import Scale
from statsel.estimates.curve import Curve
from statsel.families.base import Family, Request, candidate_list, one_axis
from statsel.families.linear import LinePath, MultiplierPath, with_far_values
from statsel.families.shapes import KERNELS, Shape, named_shape, tabulate
from statsel.families.spectrum import Spectrum, covered_length
from statsel.options import choice, number
from statsel.results.storable import storable
from statsel.tally.base import Tally
from statsel.tally.cells import Cells
from statsel.tally.line import LEAST_BANDWIDTH, LineTally

PER_OCTAVE = 6  # neighbouring bandwidths then differ by under 1% in risk
OCTAVES = 7  # at most, in one range
STRETCH = 8.0
TAIL = 0.002
GRID_ENTRIES = 2**22  # candidates times nodes
AVERAGING_SIZE = 5000  # fewer values are binned more finely


@storable("kernel")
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
    def shape(self) -> Shape:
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

    def path(self, tally: Tally, request: Request) -> Path:
        return KernelPath(self, self.line(tally), request)


def _bandwidth(value: Any) -> float | tuple[Any, ...]:
    if isinstance(value, tuple):
        return tuple(map(_bandwidth, value))
    is_time = isinstance(value, timedelta | np.timedelta64)
    return number("bandwidths", Scale("duration").length(value, "bandwidths") if is_time else value, 0)


def default_bandwidths(tally: LineTally, request: Request, equivalent: float = 1.0) -> tuple[Floats, bool, bool]:
    """Return a range of bandwidths, and whether it could go finer and coarser."""
    rate = tally.size**-0.2 * equivalent
    width = tally.axis.period or float(tally.cells.right[tally.bulk.stop - 1] - tally.cells.left[tally.bulk.start])
    middle, scale = tally.densest
    floor = max(
        LEAST_BANDWIDTH * tally.grain * equivalent,
        scale * equivalent / tally.size / 4,
        64 * float(np.spacing(abs(middle))),
    )
    shift = STRETCH**-request.stretch
    low = max(scale * rate / (32 if request.overfit else 8) * shift, floor)
    high = max(min(2 * tally.spread * rate * max(shift, 1), low * 2**OCTAVES, width * equivalent), 2 * low)
    steps = np.arange(int(PER_OCTAVE * np.log2(high / low) + 1e-6) + 2)
    return low * 2 ** (steps / PER_OCTAVE), low > floor, high < width * equivalent


class KernelPath(MultiplierPath, LinePath):
    """Kernel estimators at several bandwidths, scored from one transform of the binned data."""

    tally: LineTally
    family = "kernel"

    def __init__(self, family: Kernel, tally: LineTally, request: Request) -> None:
        self.tally, self.shape, self.label = tally, family.shape, family.label
        self.given = family.bandwidths is not None
        if self.given:
            self.bandwidths, self.finer, self.coarser = (
                np.array(one_axis("bandwidths", family.bandwidths)),
                False,
                False,
            )
        else:
            self.bandwidths, self.finer, self.coarser = default_bandwidths(tally, request, self.shape.equivalent)
        self.tuning = {"bandwidth": self.bandwidths}
        if family.kernel != "gaussian":
            self.family = f"{self.label} kernel"
        smooth = self.shape.transform is not None
        least, reach = self.bandwidths.min() / self.shape.equivalent, self.shape.reach * self.bandwidths.max()
        most = max(2**15, GRID_ENTRIES // len(self.bandwidths)) if self.given else 2**15
        step = least / (1.5 if smooth else 3)
        if tally.binned and not self.given:
            # The outermost values would take most of the grid, and add nearly nothing to the sums.
            most = int(np.clip((np.ptp(tally.quantiles([TAIL, 1 - TAIL])) + 4 * reach) / step, 2**12, most))
        else:  # as near to the exact sums as the grid allows; many values average the binning error out
            finest = least / (64 if smooth else 4096) if self.given else step * (tally.size / AVERAGING_SIZE) ** 0.5
            step = min(step, max(finest, covered_length(tally.cells, reach) / min(0.9 * most, 2**16)))
        self.spectrum = Spectrum.under(tally, reach, step, most)
        self.multipliers = self.shape.multipliers(self.bandwidths / self.spectrum.step, self.spectrum.circle)
        self.norms = self.spectrum.norms

    def features_of(self, cells: Cells, weights: Floats) -> Array:
        return self.spectrum.coefficients(self.spectrum.binned(cells, weights))

    def products(self, first: Array, second: Array) -> Floats:
        products: Floats = (first * second.conj()).real * self.norms
        return products

    @property
    def noise(self) -> Floats:
        return self.spectrum.noise(self.tally.cells, self.tally.square) * self.norms

    def heights(self, index: int, features: Array) -> tuple[Cells, Floats]:
        places, half = self.spectrum.nodes()[0], self.spectrum.step / 2
        mesh = Cells(np.maximum(places - half, places[0]), np.minimum(places + half, places[-1]), places)
        return mesh, self.spectrum.synthesis(features * self.multipliers[index])

    def estimate(self, index: int) -> Curve:
        return kernel_curve(self.tally, self.shape, float(self.bandwidths[index]))

    def describe(self, index: int) -> str:
        article = "an" if self.label[0] == "E" else "a"
        bandwidth = self.tally.axis.scale.describe_length(self.bandwidths[index])
        return f"{article} {self.label} kernel with bandwidth {bandwidth}"

    def stretch(self, index: int) -> int:
        return int(self.finer and index < 2) - int(self.coarser and index == len(self) - 1)

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        notes = []
        if (covered := self.tally.weight[self.tally.cells.within(*self.spectrum.window)].sum()) < 1 - 3 * TAIL:
            notes.append(
                f"The data are too spread out for one bandwidth; it was scored on the densest {covered:.1%}. "
                "Compare family='auto'."
            )
        if not self.given and index == 0 and self.tally.grain and not self.finer:
            return [*notes, "The selected bandwidth is the smallest that the data's resolution allows."]
        return notes + ends_note("bandwidth", self.bandwidths, index, given=self.given)


def kernel_curve(tally: LineTally, shape: Shape, bandwidth: float) -> Curve:
    """Return the kernel estimate as a density."""
    reach = shape.full_reach * bandwidth
    extent = covered_length(tally.cells, reach)
    step = bandwidth / shape.equivalent / (24 if shape.transform else 96)
    step = max(min(step, extent / 1024), min(extent / (2**12 if tally.binned else 2**16), 4 * step))
    spectrum = Spectrum.under(tally, reach, step, 2**20)
    coefficients = spectrum.coefficients(spectrum.binned(tally.cells, tally.weight[None]))
    heights = spectrum.synthesis(
        coefficients * shape.multipliers(np.array([bandwidth / spectrum.step]), spectrum.circle)
    )[0]
    knots, beside_cut = spectrum.nodes()
    heights[beside_cut | (np.abs(heights) < 1e-15 * heights.max())] = 0  # rounding noise
    covered = tally.cells.within(*spectrum.window)
    curve = Curve.density(knots, heights / tally.weight[covered].sum())
    return with_far_values(curve, tally, covered, np.sqrt(3) * bandwidth)
