"""Linear estimators that the user defines."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from statsel import limits
from statsel.arrays import Array, Floats
from statsel.binning.cells import Cells
from statsel.binning.univariate import UnivariateData
from statsel.density.common.curve import Curve
from statsel.density.univariate.families.linear import UnivariatePath, with_far_values
from statsel.density.univariate.families.regular import even_edges
from statsel.errors import StatselError
from statsel.numerics.kernels import call
from statsel.selection.family import Family, PathOptions
from statsel.selection.paths import Path

MOST_POINTS = 2_000  # the cost is quadratic in these; more distinct values are binned onto this many nodes
MESH_ENTRIES = 2**22  # points times quadrature nodes
CACHED_ENTRIES = 2**24


@dataclass(frozen=True, eq=False, repr=False)
class Linear(Family):
    """Any linear estimators: the mean of K(x, Xᵢ) over the data.

    The cost is quadratic in the number of distinct values, so more than 2,000 are binned onto that many nodes.

    Parameters
    ----------
    kernels
        A function K(x, y) for each candidate's name. It should broadcast as NumPy's functions do.

    Examples
    --------
    >>> Linear({"laplace": lambda x, y: np.exp(-np.abs(x - y)) / 2})
    Linear(<laplace>)
    """

    kernels: Mapping[Any, Callable[[Floats, Floats], Any]]

    def __post_init__(self) -> None:
        if not isinstance(self.kernels, Mapping) or not self.kernels or not all(map(callable, self.kernels.values())):
            raise StatselError("Linear takes a dict from names to functions K(x, y), with at least one entry.")
        limits.enforce(len(self.kernels), limits.CANDIDATES, "candidates", "Use fewer.")
        object.__setattr__(self, "kernels", {str(name): kernel for name, kernel in self.kernels.items()})

    def __repr__(self) -> str:
        return f"Linear(<{', '.join(self.kernels):.60}>)"

    def path(self, binned: UnivariateData, request: PathOptions) -> Path:
        return CustomPath(binned, self.kernels)


class CustomPath(UnivariatePath):
    """The user's estimators, by brute force.

    Each row of features holds, for every candidate, the weights at the data's P points, the estimate at those
    points, and the estimate on a quadrature mesh. Weights elsewhere have no place among the P points, so their
    features serve only as the second argument of `pair`, and for `heights`.
    """

    family = "linear"

    def __init__(self, binned: UnivariateData, kernels: Mapping[str, Callable[[Floats, Floats], Any]]) -> None:
        self.binned, self.kernels = binned, list(kernels.items())
        self.tuning = {"name": np.array(list(kernels), object)}
        self.points, self.sum_sq_weights = self._on_nodes(binned.cells, binned.sum_sq_weights[None])
        self.edges = even_edges(*self._domain(), int(np.clip(MESH_ENTRIES // len(self.points), 2**11, 2**16)))
        self.mesh = Cells.between(self.edges[:-1], self.edges[1:])
        self.targets = np.concatenate([self.points, self.mesh.points])
        self.cache: dict[int, Floats] = {}

    def _on_nodes(self, cells: Cells, weights: Floats) -> tuple[Floats, Floats]:
        return cells.on_nodes(weights, *self.binned.span, MOST_POINTS)

    def _values(self, index: int, x: Floats, y: Floats) -> Floats:
        name, kernel = self.kernels[index]
        return call(kernel, f"The function {name!r}", x[:, None], y[None])

    def _domain(self) -> tuple[float, float]:
        """Return the span, widened at each open end until every estimate has vanished."""
        ends = list(self.binned.span)
        distances = (ends[1] - ends[0]) * np.geomspace(1e-3, 100, 101)
        sources = self.binned.quantiles(np.linspace(0, 1, 9)).clip(ends[0], ends[1])
        for side, sign in enumerate((-1, 1)):
            if np.isinf(self.binned.axis.support[side]) and not self.binned.axis.period:
                evaluations = np.concatenate([sources, ends[side] + sign * distances])
                sizes = np.array([np.abs(self._values(j, evaluations, sources)).max(axis=1) for j in range(len(self))])
                alive = (sizes[:, len(sources) :] > 1e-5 * sizes.max(axis=1, keepdims=True)).any(axis=0).nonzero()[0]
                if alive.size and alive[-1] == len(distances) - 1:
                    raise StatselError(
                        "A function K(x, y) does not vanish far from the data. "
                        "Pass the support= on which it is defined."
                    )
                ends[side] += sign * distances[alive[-1] + 1 if alive.size else 0]
        return ends[0], ends[1]

    def _matrix(self, index: int) -> Floats:
        matrix = self.cache[index] if index in self.cache else self._values(index, self.targets, self.points)
        if (len(self.cache) + 1) * matrix.size <= CACHED_ENTRIES:
            self.cache[index] = matrix
        return matrix

    def features(self, weights: Floats) -> Floats:
        weights = self._on_nodes(self.binned.cells, weights)[1]
        return np.stack([np.hstack([weights, weights @ self._matrix(j).T]) for j in range(len(self))], axis=1)

    def features_of(self, cells: Cells, weights: Floats) -> Floats:
        points, weights = cells.on_nodes(
            weights, min(cells.left[0], self.edges[0]), max(cells.right[-1], self.edges[-1]), MOST_POINTS
        )
        own: Floats = np.zeros((len(weights), len(self.points)))
        if cells.exact and len(points) == len(cells):  # values within the data's span are shared between two points
            position = np.interp(points, self.points, np.arange(len(self.points)))
            own = Cells.at(position).binned(weights, 0.0, 1.0, len(self.points))
        return np.stack(
            [np.hstack([own, weights @ self._values(j, self.targets, points).T]) for j in range(len(self))],
            axis=1,
        )

    def pair(self, first: Array, second: Array) -> tuple[Floats, Floats]:
        size = len(self.points)
        k = (first[..., :size] * second[..., size : 2 * size]).sum(axis=2)
        return k, (first[..., 2 * size :] * second[..., 2 * size :]).sum(axis=2) * (self.edges[1] - self.edges[0])

    def overlap(self, features: Array, mesh: Cells, heights: Floats) -> Floats:
        masses = np.diff(mesh.below(heights * (mesh.right - mesh.left), self.edges))
        overlap: Floats = np.einsum("shz,sz->sh", features[..., 2 * len(self.points) :], masses)
        return overlap

    @cached_property
    def diagonal(self) -> tuple[Floats, Floats]:
        size, step = len(self.points), self.edges[1] - self.edges[0]
        matrices = map(self._matrix, range(len(self)))
        k, a = np.array(
            [(m[:size].diagonal(), step * np.einsum("zp,zp->p", m[size:], m[size:])) for m in matrices]
        ).transpose(1, 0, 2)
        return k @ self.sum_sq_weights[0], a @ self.sum_sq_weights[0]

    def heights(self, index: int, features: Array) -> tuple[Cells, Floats]:
        return self.mesh, features[:, index, 2 * len(self.points) :]

    def estimate(self, index: int) -> Curve:
        covered = self.binned.cells.within(*self.binned.span)
        heights = self.heights(index, self.whole)[1][0] / self.binned.weight[covered].sum()
        knots = np.concatenate([self.edges[:1], self.mesh.points, self.edges[-1:]])
        if not (heights > 0).any():
            raise StatselError(
                f"The estimate {self.kernels[index][0]!r} is nowhere positive, so it is no density. Check its K(x, y)."
            )
        return with_far_values(
            Curve.density(knots, np.pad(heights, 1, "edge")), self.binned, covered, self.binned.spread
        )

    def describe(self, index: int) -> str:
        return f"the user's estimator {self.kernels[index][0]!r}"

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        binned = len(self.binned.cells) > MOST_POINTS
        return [f"The values were binned onto {MOST_POINTS:,} nodes, since the cost of K(x, y) is quadratic."] * binned
