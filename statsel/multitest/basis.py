"""A sample turned into the values of orthonormal functions, whose means are the coefficients of its density."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from statsel import limits
from statsel.arrays import Floats
from statsel.data.columns import Column, numeric_columns
from statsel.data.matrix_columns import Block
from statsel.errors import StatselError
from statsel.numerics.bases import BASES
from statsel.options import choice, integer, number

CHUNK_ENTRIES = 2**18  # evaluated at a time
GRID = 4_097  # points at which the user's functions are examined


@dataclass(frozen=True, eq=False)
class BasisFacts:
    """The functions that were tested. `peak` has their largest absolute values, `known` exactly or from a grid.

    `ceiling` bounds the density over the uniform one.
    """

    name: str
    variable: str
    support: str
    peak: Floats
    known: bool
    ceiling: float = np.inf


def basis_block(x: Any, basis: Any, p: Any, support: Any, sigma: Any) -> tuple[Block, BasisFacts, Floats | None]:
    """Return the functions at `x`, what is known of them, and the bound on their standard deviations from `sigma`."""
    columns = numeric_columns(x)
    if len(columns) != 1:
        raise StatselError(f"x has {len(columns)} columns, and a basis describes one. Pass that column.")
    (column,), (low, high) = columns, _ends(columns[0], support)
    functions, names, peak = _named(basis, p) if isinstance(basis, str) else _given(basis, p, low, high)
    remedy = "Test fewer functions, or a random sample of the values."
    limits.enforce(len(column.values) * len(names), limits.BASIS_VALUES, "values times basis functions", remedy)
    u = (column.floats - low) / (high - low)
    values, step = np.empty((len(names), len(u))), max(CHUNK_ENTRIES // len(names), 1)
    for start in range(0, len(u), step):
        values[:, start : start + step] = functions(np.nan_to_num(u[start : start + step]), len(names) + 1)[1:]
    values[:, np.isnan(u)] = np.nan
    ends = " to ".join(column.scale.describe(end, high - low) for end in (low, high))
    known = isinstance(basis, str)
    facts = BasisFacts(basis if known else "given", column.name, ends, peak, known)
    if sigma is None:
        return (names, values.T, {}), facts, None
    deviations = _deviations(sigma, high - low, facts)
    return (names, values.T, {}), replace(facts, ceiling=float(sigma) ** 2 * (high - low)), deviations


def _ends(column: Column, support: Any) -> tuple[float, float]:
    pair = isinstance(support, tuple | list | np.ndarray) and len(support) == 2 and all(e is not None for e in support)
    low, high = (float(column.scale.to_number(end, "support")) for end in support) if pair else (np.nan, np.nan)
    if not (np.isfinite(high - low) and low < high):
        raise StatselError(f"support={support!r:.60} cannot be used. Pass (low, high), both finite and in that order.")
    if (outside := (column.floats < low) | (column.floats > high)).any():
        example = column.scale.describe(float(column.floats[outside.argmax()]))
        raise StatselError(
            f"{outside.sum():,} values of {column.name!r}, such as {example}, lie outside support={support!r}. "
            "Pass the interval on which the density would be uniform."
        )
    return low, high


def _named(basis: str, p: Any) -> tuple[Any, list[str], Floats]:
    choice("basis", basis, BASES)
    index = np.arange(1, integer("p", p, 1, limits.BASIS_FUNCTIONS) + 1)
    if basis == "haar":
        level = np.log2(index).astype(int)
        names = [f"part {j - 2**depth + 1} of {2**depth}" for j, depth in zip(index, level, strict=True)]
        return BASES[basis], names, 2 ** (level / 2)
    if basis == "legendre":
        return BASES[basis], [f"degree {j}" for j in index], np.sqrt(2 * index + 1)
    names = [f"cos {j}" if basis == "cosine" else f"{'cos' if j % 2 else 'sin'} {(j + 1) // 2}" for j in index]
    return BASES[basis], names, np.full(len(index), np.sqrt(2))


def _given(basis: Any, p: Any, low: float, high: float) -> tuple[Any, list[str], Floats]:
    from statsel.density.univariate.families.projection import orthonormalised
    from statsel.numerics.kernels import call

    if not (isinstance(basis, Sequence) and basis and all(map(callable, basis))):
        listed = ", ".join(map(repr, BASES))
        raise StatselError(f"basis must be one of {listed} or a list of functions of x; got {basis!r:.60}.")
    limits.enforce(len(basis), limits.BASIS_FUNCTIONS, "basis functions", "Use fewer.")
    grid = np.linspace(0, 1, GRID)
    varying = list(basis[int(np.ptp(call(basis[0], "basis function 0", low + grid * (high - low))) == 0) :])
    if not varying:
        raise StatselError("basis holds only the constant, whose coefficient is always 1. Add other functions.")
    count = integer("p", len(varying) if p is None else p, 1, len(varying))
    functions = orthonormalised([np.ones_like, *varying[:count]], low, high)
    return functions, [f"function {j + 1}" for j in range(count)], np.abs(functions(grid, count + 1)[1:]).max(axis=1)


def _deviations(sigma: Any, width: float, facts: BasisFacts) -> Floats:
    """A density below σ² is below σ²·width times the uniform one, which bounds the variance of each function."""
    bound = number("sigma", sigma, 0) * np.sqrt(width)
    if bound < 1 - 1e-9:
        raise StatselError(
            f"sigma={sigma!r} is impossible: sigma² bounds the density, which reaches {1 / width:.4g} somewhere on "
            f"this support. Pass more than {width**-0.5:.4g}, or leave sigma out."
        )
    return np.minimum(facts.peak, bound) if facts.known else np.full(len(facts.peak), bound)
