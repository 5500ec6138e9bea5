"""Kernel estimators of two variables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.density.common.multivariate import Blend, Joint
from statsel.density.common.product import Surface
from statsel.density.joint.data import JointData
from statsel.density.joint.families.base import (
    JointPath,
    bandwidth_range,
    bandwidth_tuning,
    describe_bandwidths,
    supports,
)
from statsel.density.joint.families.fft_grid import FFTGrid2D
from statsel.density.joint.families.grid import with_far_rows
from statsel.density.joint.gaussians import GaussianKDE
from statsel.density.univariate.families.kernel import Kernel
from statsel.numerics.kernels import KernelFunction, gaussian_transform
from statsel.selection.family import PathOptions, per_axis
from statsel.selection.paths import DEFAULT_FACTOR, ends_note

PER_OCTAVE = 3  # on each axis; the best pair is then within about 2% of the best risk
NODES, FINE_NODES = 512, 1024  # at most, per axis: to score default candidates; for the estimate
STEEPEST = 0.98  # correlation of a kernel; a thinner one would need too fine a grid
RINGS = 100  # per factor e in squared frequency, within which a tilted kernel's transform is taken as constant
LEAST_STEPS = 0.8  # of the scoring grid in a bandwidth
STRAINED = 1.2  # the factor by which its steps may grow if it then covers all the data
NEARLY_ALL = 0.999
TILTED_SCALES = 2 ** (np.arange(-3, 7) / 6)


@dataclass(frozen=True, eq=False)
class Upright:
    """Product kernels. Each axis has a table of transforms, and candidates are pairs of `rows` in those."""

    tables: tuple[Floats, ...]
    rows: tuple[Ints, ...]

    def total(self, products: Floats, power: int) -> Floats:
        """Return the sum of products of coefficients under each candidate's transform, raised to `power`."""
        return (self.tables[0] ** power @ products @ (self.tables[1] ** power).T)[self.rows]


@dataclass(frozen=True, eq=False)
class Tilted:
    """Elliptical kernels of one shape. Each frequency lies on a ring, and `table` holds the transforms by ring."""

    rings: Ints
    table: Floats

    @classmethod
    def of(cls, fft_grid: FFTGrid2D, covariance: Floats, scales: Floats) -> "Tilted":
        """Return the kernels with `covariance` times each squared scale."""
        squares = np.clip(_squared_frequencies(fft_grid, covariance), 1e-8, 1e3)
        rings = (np.log(squares / 1e-8) * RINGS + 0.5).astype(np.intp).ravel()
        return cls(rings, gaussian_transform(np.outer(scales, 1e-4 * np.exp(np.arange(rings.max() + 1) / RINGS / 2))))

    def total(self, products: Floats, power: int) -> Floats:
        """Return the sum of products of coefficients under each candidate's transform, raised to `power`."""
        return self.table**power @ np.bincount(self.rings, products.ravel())


def _squared_frequencies(fft_grid: FFTGrid2D, covariance: Floats) -> Floats:
    first, second = fft_grid.angles[0][:, None], fft_grid.angles[1]
    squares = (2 * covariance[0, 1] * first + covariance[1, 1] * second) * second
    squares += covariance[0, 0] * first**2
    return np.asarray(squares)


def _transforms(shape: KernelFunction, fft_grid: FFTGrid2D, axis: int, bandwidths: Floats) -> Floats:
    side = fft_grid.sides[axis]
    table = shape.multipliers(bandwidths / side.step, side.circle)
    return table if axis else np.concatenate([table, table[:, -2:0:-1]], axis=1)


class PlanePath(JointPath):
    """Every pair of bandwidths from two ranges, then Gaussian kernels tilted to follow the data's own contours."""

    family = "kernel"

    def __init__(self, family: Kernel, binned: JointData, request: PathOptions) -> None:
        self.binned, self.shape, self.label = binned, family.shape, family.label
        self.given = family.bandwidths is not None
        self.floor, low, high = (each * self.shape.equivalent for each in bandwidth_range(binned, request))
        if self.given:
            self.bandwidths = np.array(
                [per_axis("bandwidths", each, binned.dimensions) for each in family.bandwidths], float
            )
        else:
            counts = np.ceil(PER_OCTAVE * np.log2(high / low)).astype(int) + 1
            ranges = [least * 2 ** (np.arange(count) / PER_OCTAVE) for least, count in zip(low, counts, strict=True)]
            self.bandwidths = np.stack(np.meshgrid(*ranges, indexing="ij"), axis=-1).reshape(-1, 2)
        self.ends = np.array([self.bandwidths.min(axis=0), self.bandwidths.max(axis=0)])
        self.fft_grid = self._scoring_grid()
        values, rows = zip(*(np.unique(each, return_inverse=True) for each in self.bandwidths.T), strict=True)
        tables = tuple(_transforms(self.shape, self.fft_grid, axis, each) for axis, each in enumerate(values))
        self.groups: list[Upright | Tilted] = [Upright(tables, rows)]
        self.correlations = np.zeros(len(self.bandwidths))
        self.upright = len(self.bandwidths)
        if not self.given and family.kernel == "gaussian":
            self._tilt()
        self.tuning = bandwidth_tuning(binned, self.bandwidths) | {"correlation": self.correlations}

    def _scoring_grid(self) -> FFTGrid2D:
        """Return a grid that just resolves default candidates, or that comes near to the exact sums for given ones."""
        binned, shape, (low, high) = self.binned, self.shape, self.ends
        least = low / shape.equivalent / (1 if shape.transform else 2)
        if self.given:
            steps = np.clip(np.ptp(binned.points[:, binned.near], axis=1) / NODES, least / 8, least)
            return FFTGrid2D(binned, shape.reach * high, steps, 2 * FINE_NODES)
        counted = [
            axis_grid.graded_length / axis_grid.cells if binned.gridded else 0.0 for axis_grid in binned.axis_grids
        ]
        reach, steps = 0.65 * shape.reach * high, np.maximum(least / LEAST_STEPS, counted)
        covering = ([axis_grid.length for axis_grid in binned.axis_grids] + 2 * reach) / (NODES - 1)
        return FFTGrid2D(
            binned, reach, np.where(covering < STRAINED * steps, np.maximum(steps, covering), steps), NODES
        )

    @property
    def resolved(self) -> bool:
        """Whether the grid is fine enough for the narrowest candidate, and covers nearly all the data."""
        fine = all(
            LEAST_STEPS * side.step <= least for side, least in zip(self.fft_grid.sides, self.ends[0], strict=True)
        )
        return fine and self._covered > NEARLY_ALL

    @property
    def _covered(self) -> float:
        return float(self.binned.weight[self.fft_grid.covered | self.binned.far].sum())

    def _contour_shape(self, widths: Floats) -> Floats:
        """Return `widths` as a covariance, tilted against the density's gradient, which is best for an ellipse."""
        covariance, (first, second) = np.diag(widths**2), self.fft_grid.angles
        for _ in range(0 if any(side.mirrored for side in self.fft_grid.sides) else 2):
            smoothed = self._power * np.exp(-np.minimum(_squared_frequencies(self.fft_grid, covariance), 50))
            roughness = (first**2 @ smoothed.sum(axis=1)) ** 0.5 * (second**2 @ smoothed.sum(axis=0)) ** 0.5
            r = float(np.clip(-first @ smoothed @ second / max(roughness, 1e-300), -STEEPEST, STEEPEST))
            covariance = np.outer(widths, widths) * [[1, r], [r, 1]] / (1 - r**2) ** 0.8  # at about the same noise
        return covariance

    def _tilt(self) -> None:
        """Add elliptical kernels at several sizes, shaped from the best upright one."""
        fft_grid, upright = self.fft_grid, self.groups[0]
        criterion = upright.total(self._power, 2) - 2 * upright.total(self._power - DEFAULT_FACTOR * self._noise, 1)
        self.pilot = int(criterion.argmin())
        covariance = self._contour_shape(self.bandwidths[self.pilot])
        least = np.maximum(self.floor, [LEAST_STEPS * side.step for side in fft_grid.sides])
        widths = np.sqrt(covariance.diagonal())
        correlation = float(covariance[0, 1] / widths.prod())
        scales = TILTED_SCALES[TILTED_SCALES * np.sqrt(1 - correlation**2) >= (least / widths).max()]
        self.groups.append(Tilted.of(fft_grid, covariance, scales))
        self.bandwidths = np.concatenate([self.bandwidths, np.outer(scales, widths)])
        self.correlations = np.append(self.correlations, np.full(len(scales), correlation))

    @cached_property
    def _noise(self) -> Floats:
        return self.fft_grid.noise()

    @cached_property
    def _power(self) -> Floats:
        return self._products(self.whole[0], self.whole[0])

    def _products(self, first: Array, second: Array) -> Floats:
        products: Floats = (first.real * second.real + first.imag * second.imag) * self.fft_grid.norms
        return products

    def _totals(self, products: Floats, power: int = 1) -> Floats:
        return np.concatenate([group.total(products, power) for group in self.groups])

    def features(self, weights: Floats) -> Array:
        return np.array([self.fft_grid.coefficients(row) for row in weights])

    def pair(self, first: Array, second: Array) -> tuple[Floats, Floats]:
        sums = np.array([[self._totals(p, 1), self._totals(p, 2)] for p in map(self._products, first, second)])
        return sums[:, 0], sums[:, 1]

    @cached_property
    def sums(self) -> tuple[Floats, Floats]:
        return self._totals(self._power, 1), self._totals(self._power, 2)

    @cached_property
    def diagonal(self) -> tuple[Floats, Floats]:
        return self._totals(self._noise, 1), self._totals(self._noise, 2)

    def against_own(self, index: int) -> tuple[Floats, Floats]:
        multipliers = self._multipliers(self.fft_grid, index)
        return self._totals(self._power * multipliers), self._totals(self._noise * multipliers)

    def _covariance(self, index: int) -> Floats:
        widths, correlation = self.bandwidths[index], self.correlations[index]
        return np.asarray(np.outer(widths, widths) * np.array([[1, correlation], [correlation, 1]]))

    def _multipliers(self, fft_grid: FFTGrid2D, index: int) -> Floats:
        if index < self.upright:
            return np.outer(*(_transforms(self.shape, fft_grid, a, self.bandwidths[index, a : a + 1]) for a in (0, 1)))
        return gaussian_transform(np.sqrt(_squared_frequencies(fft_grid, self._covariance(index))))

    def _scoring_grid_serves(self, thinnest: Floats, reach: Floats) -> bool:
        """Whether a kernel's estimate can come from the coefficients that scored it, which spares a transform."""
        steps, room = np.array([(side.step, side.room) for side in self.fft_grid.sides]).T
        whole = (self.fft_grid.covered | self.binned.far).all()
        return bool(self.binned.gridded and whole and (thinnest >= steps).all() and (room >= reach).all())

    def estimate(self, index: int) -> Blend:
        binned, widths = self.binned, self.bandwidths[index]
        thinnest = widths * np.sqrt(1 - self.correlations[index] ** 2) / self.shape.equivalent
        per_bandwidth = (8 if self.given else 2 if binned.gridded else 3) * (1 if self.shape.transform else 2)
        fitting = np.ptp(binned.points[:, binned.near], axis=1) / (0.75 * FINE_NODES)
        steps = np.clip(fitting, thinnest / per_bandwidth, thinnest / 1.5)
        reach, fft_grid = min(self.shape.full_reach, self.shape.reach + 1.5) * widths, self.fft_grid
        if self._scoring_grid_serves(thinnest, self.shape.reach * widths):
            coefficients = self.whole[0]
        else:
            fft_grid = FFTGrid2D(binned, reach, steps, FINE_NODES)
            coefficients, steps = fft_grid.coefficients(binned.weight), np.full(2, np.inf)
        multipliers = self._multipliers(fft_grid, index) / binned.weight[fft_grid.covered].sum()
        sides, heights = fft_grid.smooth(coefficients * multipliers.astype(coefficients.real.dtype), steps)
        knots = tuple(side.nodes.clip(*ends) for side, ends in zip(sides, supports(binned), strict=True))
        density: Joint = Surface.density(knots, heights)
        if (strays := ~fft_grid.covered & ~binned.far).any():
            shares = np.array([binned.weight[fft_grid.covered].sum(), binned.weight[strays].sum()])
            bumps = GaussianKDE(
                binned.points[:, strays], binned.weight[strays] / shares[1], np.diag(widths), supports(binned)
            )
            density = Blend((density, bumps), shares / shares.sum())
        return with_far_rows(binned, density)

    def describe(self, index: int) -> str:
        tilt = f" and correlation {self.correlations[index]:.2f}" if self.correlations[index] else ""
        bandwidths = describe_bandwidths(self.binned, self.bandwidths[index])
        return f"{'an' if self.label[0] == 'E' else 'a'} {self.label} kernel with bandwidths {bandwidths}{tilt}"

    def _widths(self, index: int) -> Floats:
        """Return the bandwidths of a winner, or of the upright kernel that a tilted one was shaped from."""
        return np.asarray(self.bandwidths[index if index < self.upright else self.pilot])

    def stretch(self, index: int) -> int:
        if self.given:
            return 0
        widths, lengths = self._widths(index), np.array([axis_grid.length for axis_grid in self.binned.axis_grids])
        if ((widths <= self.ends[0] * 1.01) & (widths > self.floor * 1.01)).any():
            return 1
        return -int(((widths >= self.ends[1]) & (widths < lengths)).any() and (widths > 4 * self.ends[0]).all())

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        if self.given:
            return ends_note("bandwidth", self.tuning["bandwidth"], index, given=True)
        covered = self._covered
        spread_out = f"The data are too spread out for one bandwidth; it was scored on the densest {covered:.1%}."
        finest = "A selected bandwidth is the smallest that the data's resolution, or their counting grid, allows."
        return ([spread_out] if covered < NEARLY_ALL else []) + (
            [finest] if (self._widths(index) <= self.floor * 1.01).any() else []
        )
