"""What a density of several variables can do, and sums of such densities."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.density.common.curve import Curve

BLOCK_ENTRIES = 2**18  # of a temporary array, to stay in cache
CDF_DRAWS = 2**16  # give a standard error of at most 0.002


class Joint(ABC):
    """A density of unit mass. Points are finite arrays of shape (d, N)."""

    @abstractmethod
    def pdf(self, x: Floats) -> Floats:
        """Return the density at each point."""

    def logpdf(self, x: Floats) -> Floats:
        """Return the logarithm of the density at each point."""
        with np.errstate(divide="ignore"):
            return np.log(self.pdf(x))

    @abstractmethod
    def cdf(self, x: Floats) -> Floats:
        """Return the mass that is at or below each point on every axis."""

    @abstractmethod
    def rvs(self, count: int, rng: np.random.Generator) -> Floats:
        """Return random points."""

    @abstractmethod
    def marginal(self, axes: Sequence[int]) -> "Joint":
        """Return the density of some of the variables, in the order given."""

    @abstractmethod
    def curve(self, axis: int) -> Curve:
        """Return the density of one variable, given that it is at no point mass."""

    @property
    def terms(self) -> int:
        """The number of terms that the density at a point is a sum of, which sets its cost."""
        return 1

    def atoms(self, axis: int) -> tuple[Floats, Floats]:
        """Return one variable's point masses, in order, and their shares."""
        return np.empty(0), np.empty(0)


@dataclass(frozen=True, eq=False)
class Boxes:
    """The cells of a partition: their corners, (d, D), and the rows and the share of the mass in each."""

    lower: Floats
    upper: Floats
    counts: Floats
    shares: Floats

    def __add__(self, other: "Boxes") -> "Boxes":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Boxes(*(np.concatenate(pair, axis=-1) for pair in pairs))


@dataclass(frozen=True, eq=False)
class Blend(Joint):
    """A weighted sum of densities. If it was fitted cell by cell, it remembers the `cells`."""

    parts: tuple[Joint, ...]
    shares: Floats
    cells: Boxes | None = None

    @property
    def terms(self) -> int:
        return sum(part.terms for part in self.parts)

    def pdf(self, x: Floats) -> Floats:
        return np.asarray(self.shares @ np.array([part.pdf(x) for part in self.parts]))

    def logpdf(self, x: Floats) -> Floats:
        return log_sum(np.log(self.shares)[:, None] + np.array([part.logpdf(x) for part in self.parts]))

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(self.shares @ np.array([part.cdf(x) for part in self.parts]))

    def rvs(self, count: int, rng: np.random.Generator) -> Floats:
        sizes = rng.multinomial(count, self.shares / self.shares.sum())
        points = np.concatenate([part.rvs(size, rng) for part, size in zip(self.parts, sizes, strict=True)], axis=1)
        return points[:, rng.permutation(count)]

    def marginal(self, axes: Sequence[int]) -> "Blend":
        return Blend(tuple(part.marginal(axes) for part in self.parts), self.shares)

    def curve(self, axis: int) -> Curve:
        shares = self.shares * [1 - part.atoms(axis)[1].sum() for part in self.parts]
        return Curve.mixture([part.curve(axis) for part in self.parts], shares / shares.sum())

    def atoms(self, axis: int) -> tuple[Floats, Floats]:
        values, masses = zip(*(part.atoms(axis) for part in self.parts), strict=True)
        return values[0], self.shares @ np.array(masses)  # the parts have the same ones


def log_sum(logs: Floats) -> Floats:
    """Return the logarithm of the sum of exponentials along the first dimension. `logs` is overwritten."""
    top = logs.max(axis=0)
    logs -= np.where(np.isfinite(top), top, 0)
    np.exp(np.maximum(logs, -100, out=logs), out=logs)  # underflow is slow
    return np.asarray(top + np.log(logs.sum(axis=0)))


def cdf_of_draws(density: Joint, x: Floats) -> Floats:
    """Return the distribution function of a fixed set of draws."""
    draws = density.rvs(CDF_DRAWS, np.random.default_rng(0))
    return in_blocks(lambda points: (draws[:, None] <= points[:, :, None]).all(axis=0).mean(axis=1), x, CDF_DRAWS)


def in_blocks(function: Callable[[Array], Floats], x: Array, entries: int) -> Floats:
    """Return a function of points, which needs so many `entries` of memory for each, a block at a time."""
    size = max(BLOCK_ENTRIES // entries, 1)
    return np.concatenate([function(x[:, start : start + size]) for start in range(0, max(x.shape[1], 1), size)])


def draw(shares: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Return positions drawn in proportion to `shares`."""
    running = shares.cumsum()
    return np.asarray(running.searchsorted(rng.random(count) * running[-1], "right"))
