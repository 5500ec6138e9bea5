"""Kernel estimators of two variables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.criteria.paths import DEFAULT_FACTOR, ends_note
from statsel.estimates.gaussians import Bumps
from statsel.estimates.joint import Blend, Joint
from statsel.estimates.surface import Surface
from statsel.families.base import Request
from statsel.families.depth import per_axis
from statsel.families.joint.base import JointPath, bandwidth_range, bandwidth_tuning, describe_bandwidths, supports
from statsel.families.joint.waves import Waves
from statsel.families.kernel import Kernel
from statsel.families.mesh import with_far_rows
from statsel.families.shapes import Shape, fourth_order_transform, gaussian_transform
from statsel.tally.joint import JointTally

PER_OCTAVE = 3  # on each axis; the best pair is then within about 2% of the best risk
NODES, FINE_NODES = 512, 1024  # at most, per axis: to score default candidates; for given ones and the estimate
STEEPEST = 0.98  # correlation of a kernel; a thinner one would need too fine a grid
RINGS = 100  # per factor e in squared frequency, within which a tilted kernel's transform is taken as constant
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
    def of(cls, waves: Waves, covariance: Floats, scales: Floats, transform: Callable[[Floats], Floats]) -> "Tilted":
        """Return the kernels with `covariance` times each squared scale."""
        squares = np.clip(_squared_frequencies(waves, covariance), 1e-8, 1e3)
        rings = (np.log(squares / 1e-8) * RINGS + 0.5).astype(np.intp).ravel()
        return cls(rings, transform(np.outer(scales, 1e-4 * np.exp(np.arange(rings.max() + 1) / RINGS / 2))))

    def total(self, products: Floats, power: int) -> Floats:
        """Return the sum of products of coefficients under each candidate's transform, raised to `power`."""
        return self.table**power @ np.bincount(self.rings, products.ravel())


def _squared_frequencies(waves: Waves, covariance: Floats) -> Floats:
    first, second = waves.angles[0][:, None], waves.angles[1]
    squares = (2 * covariance[0, 1] * first + covariance[1, 1] * second) * second
    squares += covariance[0, 0] * first**2
    return squares  # type: ignore[no-any-return]


def _transforms(shape: Shape, waves: Waves, axis: int, bandwidths: Floats) -> Floats:
    side = waves.sides[axis]
    table = shape.multipliers(bandwidths / side.step, side.circle)
    return table if axis else np.concatenate([table, table[:, -2:0:-1]], axis=1)


class PlanePath(JointPath):
    """Every pair of bandwidths from two ranges, then Gaussian kernels tilted to follow the data's own contours.

    With `sharpened`, kernels of the fourth order compete too.
    """

    family = "kernel"

    def __init__(self, family: Kernel, tally: JointTally, request: Request, *, sharpened: bool = False) -> None:
        self.tally, self.shape, self.label, self.given = (
            tally,
            family.shape,
            family.label,
            family.bandwidths is not None,
        )
        self.floor, low, high = (each * self.shape.equivalent for each in bandwidth_range(tally, request))
        if self.given:
            self.bandwidths = np.array([per_axis("bandwidths", each, tally) for each in family.bandwidths], float)
            low, high = self.bandwidths.min(axis=0), self.bandwidths.max(axis=0)
        else:
            counts = np.ceil(PER_OCTAVE * np.log2(high / low)).astype(int) + 1
            ranges = [least * 2 ** (np.arange(count) / PER_OCTAVE) for least, count in zip(low, counts, strict=True)]
            self.bandwidths = np.stack(np.meshgrid(*ranges, indexing="ij"), axis=-1).reshape(-1, 2)
        self.ends = np.array([low, self.bandwidths.max(axis=0)])
        steps = low / self.shape.equivalent / ((8 if self.given else 0.8) * (1 if self.shape.transform else 2))
        if tally.binned and not self.given:
            steps = np.maximum(steps, [ruler.graded_length / ruler.cells for ruler in tally.rulers])
        elif self.given:
            steps = np.clip(np.ptp(tally.points[:, tally.near], axis=1) / NODES, steps, 8 * steps)
        self.waves = Waves(
            tally, self.shape.reach * high * (1 if self.given else 0.7), steps, FINE_NODES if self.given else NODES
        )
        values, rows = zip(*(np.unique(each, return_inverse=True) for each in self.bandwidths.T), strict=True)
        tables = tuple(_transforms(self.shape, self.waves, axis, each) for axis, each in enumerate(values))
        self.groups: list[Upright | Tilted] = [Upright(tables, rows)]
        self.correlations, self.orders = np.zeros(len(self.bandwidths)), np.full(len(self.bandwidths), 2)
        self.upright = len(self.bandwidths)
        if not self.given and family.kernel == "gaussian":
            self._tilt(sharpened)
        self.tuning = bandwidth_tuning(tally, self.bandwidths) | {"correlation": self.correlations}
        if sharpened:
            self.tuning["order"] = self.orders

    def _tilt(self, sharpened: bool) -> None:
        """Add kernels shaped as the inverse covariance of the density's gradient, which is best for an ellipse."""
        waves, power = self.waves, self._power
        upright = self.groups[0]
        criterion = upright.total(power, 2) - 2 * upright.total(power - DEFAULT_FACTOR * self._noise, 1)
        self.pilot = int(criterion.argmin())
        covariance, (first, second) = np.diag(self.bandwidths[self.pilot] ** 2), waves.angles
        least = np.maximum(self.floor, [0.8 * side.step for side in waves.sides])
        for _ in range(0 if any(side.mirrored for side in waves.sides) else 2):
            smoothed = power * np.exp(-np.minimum(_squared_frequencies(waves, covariance), 50))
            across = (
                first
                @ smoothed
                @ second
                / np.sqrt(first**2 @ smoothed.sum(axis=1) * (smoothed.sum(axis=0) @ second**2))
            )
            correlation, widths = float(np.clip(-across, -STEEPEST, STEEPEST)), self.bandwidths[self.pilot]
            covariance = np.outer(widths, widths) * [[1, correlation], [correlation, 1]] / (1 - correlation**2) ** 0.8
        widths = np.sqrt(covariance.diagonal())
        correlation = float(covariance[0, 1] / widths.prod())
        for order, transform in [(2, gaussian_transform), (4, fourth_order_transform)][: 1 + sharpened]:
            scales = TILTED_SCALES * (order / 2) ** 0.6
            scales = scales[scales * np.sqrt(1 - correlation**2) >= (least / widths).max() * (order / 2) ** 0.6]
            self.groups.append(Tilted.of(waves, covariance, scales, transform))
            self.bandwidths = np.concatenate([self.bandwidths, np.outer(scales, widths)])
            self.correlations = np.append(self.correlations, np.full(len(scales), correlation))
            self.orders = np.append(self.orders, np.full(len(scales), order))

    @cached_property
    def _noise(self) -> Floats:
        return self.waves.noise()

    @cached_property
    def _power(self) -> Floats:
        return self._products(self.whole[0], self.whole[0])

    def _products(self, first: Array, second: Array) -> Floats:
        products: Floats = (first.real * second.real + first.imag * second.imag) * self.waves.norms
        return products

    def _totals(self, products: Floats, power: int = 1) -> Floats:
        return np.concatenate([group.total(products, power) for group in self.groups])

    def features(self, weights: Floats) -> Array:
        return np.array([self.waves.coefficients(row) for row in weights])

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
        multipliers = self._multipliers(self.waves, index)
        return self._totals(self._power * multipliers), self._totals(self._noise * multipliers)

    def _covariance(self, index: int) -> Floats:
        widths, correlation = self.bandwidths[index], self.correlations[index]
        return np.outer(widths, widths) * np.array([[1, correlation], [correlation, 1]])

    def _multipliers(self, waves: Waves, index: int) -> Floats:
        if index < self.upright:
            return np.outer(*(_transforms(self.shape, waves, a, self.bandwidths[index, a : a + 1]) for a in (0, 1)))
        transform = gaussian_transform if self.orders[index] == 2 else fourth_order_transform
        return transform(np.sqrt(_squared_frequencies(waves, self._covariance(index))))

    def estimate(self, index: int) -> Blend:
        tally, widths = self.tally, self.bandwidths[index]
        thinnest = (
            widths
            * np.sqrt(1 - self.correlations[index] ** 2)
            / self.shape.equivalent
            / (self.orders[index] / 2) ** 0.6
        )
        per_bandwidth = (8 if self.given else 2 if tally.binned else 3) * (1 if self.shape.transform else 2)
        fitting = np.ptp(tally.points[:, tally.near], axis=1) / (0.75 * FINE_NODES)
        steps = np.clip(fitting, thinnest / per_bandwidth, thinnest / 1.5)
        waves = Waves(tally, min(self.shape.full_reach, self.shape.reach + 1.5) * widths, steps, FINE_NODES)
        heights = waves.smooth(self._multipliers(waves, index)) / tally.weight[waves.covered].sum()
        knots = tuple(side.nodes.clip(*ends) for side, ends in zip(waves.sides, supports(tally), strict=True))
        density: Joint = Surface.density(knots, heights)
        if (strays := ~waves.covered & ~tally.far).any():
            shares = np.array([tally.weight[waves.covered].sum(), tally.weight[strays].sum()])
            bumps = Bumps(tally.points[:, strays], tally.weight[strays] / shares[1], np.diag(widths), supports(tally))
            density = Blend((density, bumps), shares / shares.sum())
        return with_far_rows(tally, density)

    def describe(self, index: int) -> str:
        label = self.label if self.orders[index] == 2 else "fourth-order"
        tilt = f" and correlation {self.correlations[index]:.2f}" * bool(self.correlations[index])
        bandwidths = describe_bandwidths(self.tally, self.bandwidths[index])
        return f"{'an' if label[0] == 'E' else 'a'} {label} kernel with bandwidths {bandwidths}{tilt}"

    def _widths(self, index: int) -> Floats:
        """Return the bandwidths of a winner, or of the upright kernel that a tilted one was shaped from."""
        return self.bandwidths[index if index < self.upright else self.pilot]  # type: ignore[no-any-return]

    def stretch(self, index: int) -> int:
        if self.given:
            return 0
        widths, lengths = self._widths(index), np.array([ruler.length for ruler in self.tally.rulers])
        if ((widths <= self.ends[0] * 1.01) & (widths > self.floor * 1.01)).any():
            return 1
        return -int(((widths >= self.ends[1]) & (widths < lengths)).any() and (widths > 4 * self.ends[0]).all())

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        if self.given:
            return ends_note("bandwidth", self.tuning["bandwidth"], index, given=True)
        covered = float(self.tally.weight[self.waves.covered | self.tally.far].sum())
        spread_out = f"The data are too spread out for one bandwidth; it was scored on the densest {covered:.1%}."
        finest = "A selected bandwidth is the smallest that the data's resolution, or their counting grid, allows."
        return [spread_out] * (covered < 0.999) + [finest] * bool((self._widths(index) <= self.floor * 1.01).any())
