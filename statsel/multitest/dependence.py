"""The joint distribution of a family's normal scores, from the correlations of the estimates.

Sample correlations of unrelated columns are not zero, and would make a family look smaller than it is. So they are
shrunk towards zero by the share of their mean square that is noise (Schäfer and Strimmer, 2005). Independence is the
safe end: for two-sided tests it gives Šidák's correction.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.data.matrix import Matrix
from statsel.multitest.contrasts import Layout
from statsel.subgaussian.summaries import Summaries
from statsel.subgaussian.weighted import Totals, Units

MANY_PER_COLUMN = 200  # rows in each group, past which correlations have so little noise that sums serve
Draw = Callable[[int, np.random.Generator], Floats]
"""Returns some draws of the scores, one in each row."""


@dataclass(frozen=True, eq=False)
class Correlated:
    """Standard normal scores: random combinations of the rows of `root`, plus independent `noise` for each column."""

    root: Floats
    noise: Floats

    @classmethod
    def unrelated(cls, columns: int) -> "Correlated":
        """Return independent scores."""
        return cls(np.zeros((0, columns), np.float32), np.ones(columns, np.float32))

    @classmethod
    def of_influence(cls, influence: Floats) -> "Correlated":
        """Return scores that are related as the sums of the columns of `influence` are."""
        n, p = influence.shape
        norm = np.sqrt(np.einsum("ij,ij->j", influence, influence))
        directions = influence / np.where(norm > 0, norm, 1)
        gram = directions.T @ directions if n > p else directions @ directions.T
        squares = np.square(directions)
        noise = np.square(squares.sum(axis=1)).sum() - np.einsum("ij,ij->", squares, squares)
        signal = np.einsum("ij,ij->", gram, gram) - np.count_nonzero(norm)
        if p == 1 or n < 3 or max(noise, 0) >= signal:
            return cls.unrelated(p)
        return cls._of_root((_square_root(gram) if n > p else directions) * np.sqrt(1 - max(noise, 0) / signal))

    @classmethod
    def of_products(cls, products: Floats, n: float) -> "Correlated":
        """Return scores from the sums of products of n influences, taking the noise to be that of normal values."""
        norm = np.sqrt(np.diag(products))
        gram = products / np.maximum(np.outer(norm, norm), 1e-300)
        p = np.count_nonzero(norm)
        noise, signal = p * (p - 1) / max(n - 1, 1), np.square(gram).sum() - p
        return (
            cls.unrelated(len(norm))
            if noise >= signal
            else cls._of_root(_square_root(gram) * np.sqrt(1 - noise / signal))
        )

    @classmethod
    def _of_root(cls, root: Floats) -> "Correlated":
        return cls(root.astype(np.float32), np.sqrt(np.maximum(1 - np.square(root).sum(axis=0), 0)).astype(np.float32))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Return `count` draws, one in each row."""
        scores = rng.standard_normal((count, len(self.noise)), np.float32) * self.noise
        if len(self.root):
            scores += rng.standard_normal((count, len(self.root)), np.float32) @ self.root
        return scores


def _square_root(gram: Floats) -> Floats:
    variances, axes = np.linalg.eigh(gram)
    root: Floats = (axes * np.sqrt(np.maximum(variances, 0))).T
    return root


def within_groups(matrix: Matrix, units: Units | None) -> list[Correlated]:
    """Return the scores of each group's means. Without the rows or their products, columns count as unrelated."""
    k, p = len(matrix.levels), len(matrix.names)
    if matrix.reduced is not None and matrix.reduced.products is not None:
        return [Correlated.of_products(*each) for each in zip(matrix.reduced.products, matrix.sizes, strict=True)]
    if p == 1 or (units is None and matrix.values is None):
        return [Correlated.unrelated(p)] * k
    units = Units.of(matrix) if units is None else units
    totals = Totals.of(units, k)
    if units.repeats is not None or (units.clusters is None and matrix.sizes.min() > MANY_PER_COLUMN * p):
        products = totals.products(units)
        return [
            Correlated.of_products(*each)
            for each in zip(products, 1 / totals.concentration.max(axis=1).clip(1e-300), strict=True)
        ]
    edges = np.searchsorted(units.groups, np.arange(1, k))
    return [Correlated.of_influence(part) for part in np.split(totals.influence(units), edges)]


def of_family(groups: list[Correlated], found: Summaries, layout: Layout, tested: Ints) -> Draw:
    """Return a way to draw the scores of the `tested` hypotheses. Those of several groups together are one-sided."""
    k, se = found.groups, np.nan_to_num(found.borrowed_se(between=True), nan=np.finfo(float).tiny)

    def series(count: int, rng: np.random.Generator) -> Floats:
        if len(se) == k:
            return rng.standard_normal((count, k), np.float32)
        return np.stack([group.draw(count, rng) for group in groups], axis=2).reshape(count, -1)

    if k == 1:
        return lambda count, rng: series(count, rng)[:, tested]
    if layout.first is not None:
        first, second = (each[tested] for each in layout.series(k))
        a, b = (np.array([se[first], se[second]]) / np.hypot(se[first], se[second])).astype(np.float32)

        def differences(count: int, rng: np.random.Generator) -> Floats:
            scores = series(count, rng)
            return np.asarray(scores[:, second] * b - scores[:, first] * a)

        return differences
    errors, usable = se.reshape(-1, k)[tested], found.has_error.reshape(-1, k)[tested]
    largest = errors.max(axis=1, keepdims=True)
    direction = np.where(usable, largest / np.maximum(errors, 1e-100 * largest), 0)
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)

    def spreads(count: int, rng: np.random.Generator) -> Floats:
        from scipy.special import chdtrc, ndtri

        scores = series(count, rng).reshape(count, -1, k)[:, tested] * usable
        squares = np.square(scores).sum(axis=2) - np.square((scores * direction).sum(axis=2))
        return np.asarray(-ndtri(chdtrc(usable.sum(axis=1) - 1, np.maximum(squares, 1e-9))))

    return spreads
