"""Series estimators: projections on a basis, and Fourier series with decreasing weights."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from statsel import limits
from statsel.arrays import Array, Floats, Ints
from statsel.binning.cells import Cells
from statsel.binning.univariate import UnivariateData
from statsel.density.common.curve import Curve
from statsel.density.univariate.families.linear import MultiplierPath, UnivariatePath, with_far_values
from statsel.density.univariate.families.partition import PartitionPath, between_values, with_far_cells
from statsel.density.univariate.families.regular import MOST_BINS, even_edges
from statsel.errors import StatselError
from statsel.numerics.bases import BASES
from statsel.numerics.kernels import call
from statsel.options import choice, integer
from statsel.selection.diagnostics.evaluations import KernelValues, PointEvaluations
from statsel.selection.family import Family, PathOptions, candidate_list, finest_division, one_axis, whole_numbers
from statsel.selection.paths import Path, ends_note

MOST_TERMS = 512  # by default
BASIS_ENTRIES = 2**23  # functions times points
Basis = Callable[[Floats, int], Floats]
SERIES_POINTS = 128  # read at once


class SeriesPath(MultiplierPath, UnivariatePath):
    """Weighted series in a `basis` that is orthonormal on [0, 1], stretched over the binned sample's span."""

    binned: UnivariateData

    def __init__(
        self, binned: UnivariateData, family: str, basis: Basis, multipliers: Floats, tuning: dict[str, Array], *,
        given: bool, finer: bool = False,
    ) -> None:  # fmt: skip
        self.binned, self.family, self.basis, self.multipliers, self.tuning = (
            binned,
            family,
            basis,
            multipliers,
            tuning,
        )
        self.given, self.finer = given, finer
        self.low, self.high = binned.span
        size = multipliers.shape[1]
        self.limit = min(BASIS_ENTRIES // size, 2**15) if given else max(1024, 16 * size)

    def _at(self, points: Floats, size: int | None = None) -> Floats:
        width = self.high - self.low
        values = self.basis(np.clip((points - self.low) / width, 0, 1), size or self.multipliers.shape[1])
        return values / math.sqrt(width)

    def _on_nodes(self, cells: Cells, weights: Floats) -> tuple[Floats, Floats]:
        return cells.on_nodes(weights, self.low, self.high, self.limit)

    @cached_property
    def _at_data(self) -> Floats:
        return self._at(self._on_nodes(self.binned.cells, self.binned.weight[None])[0])

    def features_of(self, cells: Cells, weights: Floats) -> Floats:
        points, weights = self._on_nodes(cells, weights)
        return weights @ (self._at_data if cells is self.binned.cells else self._at(points)).T

    @property
    def noise(self) -> Floats:
        square = self._on_nodes(self.binned.cells, self.binned.sum_sq_weights[None])[1][0]
        noise: Floats = np.einsum("jp,jp,p->j", self._at_data, self._at_data, square)
        return noise

    def _series(self, index: int, features: Array, middles: bool) -> tuple[Floats, Floats]:
        size = int(np.flatnonzero(self.multipliers[index])[-1]) + 1
        knots = even_edges(self.low, self.high, min(max(2048, 32 * size), 2**14))
        points = (knots[1:] + knots[:-1]) / 2 if middles else knots
        return knots, (features * self.multipliers[index])[:, :size] @ self._at(points, size)

    def heights(self, index: int, features: Array) -> tuple[Cells, Floats]:
        knots, heights = self._series(index, features, middles=True)
        return Cells.between(knots[:-1], knots[1:]), heights

    def estimate(self, index: int) -> Curve:
        covered = self.binned.cells.within(self.low, self.high)
        knots, (heights,) = self._series(index, self.whole / self.binned.weight[covered].sum(), middles=False)
        if (mass := Curve(knots, heights).mass) < 0.5:
            raise StatselError(
                f"The selected series has a mass of {mass:.2g}, so it is no density. "
                "Put the constant function first in the basis."
            )
        return with_far_values(Curve.density(knots, heights), self.binned, covered, self.binned.spread)

    @property
    def terms_at_points(self) -> int:
        return int(self.multipliers.shape[1])

    def at_points(self, at: PointEvaluations, which: Ints) -> KernelValues:
        if self not in at.read:
            batches = np.array_split(at.points, len(at.points) // SERIES_POINTS + 1)
            at.read[self] = np.concatenate([self.features_of(Cells.at(at), np.eye(len(at))) for at in batches])
        basis = at.read[self]
        multipliers = np.concatenate(at.multipliers(self.multipliers, which))
        products = (basis[at.first] * basis[at.second], basis * self.whole, basis**2)
        return KernelValues(*((multipliers @ part.T).reshape(len(which), 2, -1) for part in products))

    def describe(self, index: int) -> str:
        name = {"cosine": "cosine", "basis": "of the user's", "pinsker": "tapered Fourier"}.get(
            self.family, self.family.title()
        )
        return f"a series of {self.tuning['dimension'][index]} {name} functions"

    def stretch(self, index: int) -> int:
        return int(self.finer and self.tuning["dimension"][index] > 0.7 * self.multipliers.shape[1])

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        return ends_note("dimension", self.tuning["dimension"], index, given=self.given, least=1)


def _most_terms(binned: UnivariateData, request: PathOptions) -> tuple[int, bool]:
    return finest_division(binned, request, binned.n_eff**0.2, MOST_TERMS)


@dataclass(frozen=True, eq=False)
class Projection(Family):
    """Projections on the first functions of a basis, over the support or else over the range of the data.

    Parameters
    ----------
    basis
        "fourier", "cosine", "haar", "legendre", or a list of functions of x in data units, usually with the
        constant first. They need not be orthonormal.
    dimensions
        The candidate numbers of functions. By default a range that suits the data.

    Examples
    --------
    >>> Projection("legendre", dimensions=range(1, 5))
    Projection(basis='legendre', dimensions=[1, 2, 3, 4])
    """

    basis: str | Sequence[Callable[[Floats], Any]]
    dimensions: Any = None

    def __post_init__(self) -> None:
        most = limits.BASIS_FUNCTIONS
        if isinstance(self.basis, str):
            choice("basis", self.basis, BASES)
        elif isinstance(self.basis, Sequence) and self.basis and all(map(callable, self.basis)):
            limits.enforce(len(self.basis), most, "basis functions", "Use fewer.")
            object.__setattr__(self, "basis", list(self.basis))
            most = len(self.basis)
        else:
            raise StatselError(
                f"basis must be one of {', '.join(map(repr, BASES))} or a list of functions of x; got "
                f"{self.basis!r:.60}."
            )
        listed = candidate_list("dimensions", self.dimensions, lambda value: value)
        object.__setattr__(
            self,
            "dimensions",
            listed and [integer("dimensions", d, 1, most) for d in one_axis("dimensions", listed)],
        )

    def path(self, binned: UnivariateData, request: PathOptions) -> Path:
        line, given = binned, self.dimensions is not None or not isinstance(self.basis, str)
        dimensions, finer = self._dimensions(line, request)
        tuning = {"dimension": dimensions}
        if self.basis == "haar":
            partitions = [
                with_far_cells(between_values(_haar_edges(*line.span, int(d)), line), line) for d in dimensions
            ]
            return PartitionPath(line, "haar", partitions, tuning, given=given, finer=finer)
        multipliers = (np.arange(dimensions.max()) < dimensions[:, None]).astype(float)
        if isinstance(self.basis, str):
            return SeriesPath(line, self.basis, BASES[self.basis], multipliers, tuning, given=given, finer=finer)
        return SeriesPath(
            line,
            "basis",
            orthonormalised(self.basis[: dimensions.max()], *line.span),
            multipliers,
            tuning,
            given=True,
        )

    def _dimensions(self, binned: UnivariateData, request: PathOptions) -> tuple[Ints, bool]:
        if self.dimensions is not None:
            return np.array(self.dimensions), False
        if not isinstance(self.basis, str):
            return np.arange(1, len(self.basis) + 1), False
        if self.basis == "haar":
            most, finer = finest_division(binned, request, 2 * binned.n_eff ** (1 / 3), MOST_BINS)
            return 2 ** np.arange(most.bit_length()), finer
        most, finer = _most_terms(binned, request)
        return np.unique(whole_numbers(most, 1.04) - 1 | 1) if self.basis == "fourier" else whole_numbers(
            most, 1.04
        ), finer


def _haar_edges(low: float, high: float, dimension: int) -> Floats:
    """The first Haar functions span the histograms on a dyadic partition whose first cells are halved once more."""
    level = 1 << dimension.bit_length() - 1
    fine = even_edges(low, high, 2 * level)
    return np.concatenate([fine[: 2 * (dimension - level)], fine[2 * (dimension - level) :: 2]])


def orthonormalised(functions: Sequence[Callable[[Floats], Any]], low: float, high: float) -> Basis:
    """Return a basis of [0, 1] whose first functions span what the user's first functions span from `low` to `high`."""

    def raw(u: Floats, size: int) -> Floats:
        return np.array(
            [call(f, f"basis function {j}", low + u * (high - low)) for j, f in enumerate(functions[:size])]
        )

    nodes, weights = np.polynomial.legendre.leggauss(4)
    panels = 2**12 if len(functions) <= 512 else 2**11
    u = ((np.arange(panels)[:, None] + (nodes + 1) / 2) / panels).ravel()
    weighted = raw(u, len(functions)) * np.sqrt(np.tile(weights, panels) / 2 / panels)
    triangle = np.linalg.qr(weighted.T, mode="r")
    if (repeated := np.abs(np.diag(triangle)) <= 1e-9 * np.linalg.norm(weighted, axis=1)).any():
        raise StatselError(
            f"Basis function {repeated.argmax()} is a combination of those before it over the data's range. Remove it."
        )
    return partial(_combined, raw, np.linalg.inv(triangle * np.sign(np.diag(triangle))[:, None]).T)


def _combined(raw: Basis, combination: Floats, u: Floats, size: int) -> Floats:
    return combination[:size, :size] @ raw(u, size)


@dataclass(frozen=True, eq=False)
class Pinsker(Family):
    """Fourier series with decreasing weights.

    Parameters
    ----------
    tapers
        The candidates, each the weights 1 ≥ ω₁ ≥ ω₂ ≥ ... ≥ 0 of the frequencies 1, 2, ... By default Pinsker's
        weights 1 - (l/(p + 1))^β, for β = 2 and 4 and a range of p that suits the data.

    Examples
    --------
    >>> Pinsker([[1, 0.5], [1, 1, 0.6, 0.2]]).tapers
    [[1.0, 0.5], [1.0, 1.0, 0.6, 0.2]]
    """

    tapers: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "tapers", candidate_list("tapers", self.tapers, _taper))

    def path(self, binned: UnivariateData, request: PathOptions) -> Path:
        line, tapers, finer = binned, self.tapers, False
        tuning: dict[str, Array] = {}
        if tapers is None:
            most, finer = _most_terms(line, request)
            pairs = [(0, 2)] + [(p, beta) for beta in (2, 4) for p in whole_numbers(max(most // 2, 1))]
            tapers = [1 - (np.arange(1, p + 1) / (p + 1)) ** beta for p, beta in pairs]
            tuning["smoothness"] = np.array([beta for _, beta in pairs])
        dimensions = np.array([2 * len(taper) + 1 for taper in tapers])
        multipliers = np.zeros((len(tapers), dimensions.max()))
        for row, taper in zip(multipliers, tapers, strict=True):
            row[: 2 * len(taper) + 1] = np.append(1, np.repeat(taper, 2))
        tuning = {"dimension": dimensions, **tuning}
        return SeriesPath(
            line, "pinsker", BASES["fourier"], multipliers, tuning, given=self.tapers is not None, finer=finer
        )


def _taper(values: Any) -> list[float]:
    weights = np.array(values)
    if weights.ndim != 1 or weights.dtype.kind not in "fiu" or not (np.diff(weights, prepend=1, append=0) <= 0).all():
        raise StatselError(
            f"Each taper must be weights that fall from at most 1 to at least 0, as in [[1, 0.5]]; got {values!r:.60}."
        )
    limits.enforce(2 * len(weights), limits.BASIS_FUNCTIONS, "basis functions", "Use shorter tapers.")
    return [float(weight) for weight in weights]
