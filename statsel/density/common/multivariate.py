"""What a density of several variables can do, and sums of such densities."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.common.curve import Curve

BLOCK_ENTRIES = 2**18  # of a temporary array, to stay in cache


class Joint(ABC):
    """A density of unit mass. Points are finite arrays of shape (d, N)."""

    @abstractmethod
    def pdf(self, x: Floats) -> Floats:
        """Return the density at each point."""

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
        """Return the density of one variable."""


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

    def pdf(self, x: Floats) -> Floats:
        return np.asarray(self.shares @ np.array([part.pdf(x) for part in self.parts]))

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(self.shares @ np.array([part.cdf(x) for part in self.parts]))

    def rvs(self, count: int, rng: np.random.Generator) -> Floats:
        sizes = rng.multinomial(count, self.shares / self.shares.sum())
        points = np.concatenate([part.rvs(size, rng) for part, size in zip(self.parts, sizes, strict=True)], axis=1)
        return points[:, rng.permutation(count)]

    def marginal(self, axes: Sequence[int]) -> "Blend":
        return Blend(tuple(part.marginal(axes) for part in self.parts), self.shares)

    def curve(self, axis: int) -> Curve:
        return Curve.mixture([part.curve(axis) for part in self.parts], self.shares)


def in_blocks(function: Callable[[Floats], Floats], x: Floats, entries: int) -> Floats:
    """Return a function of points, which needs so many `entries` of memory for each, a block at a time."""
    size = max(BLOCK_ENTRIES // entries, 1)
    return np.concatenate([function(x[:, start : start + size]) for start in range(0, max(x.shape[1], 1), size)])


def draw(shares: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Return positions drawn in proportion to `shares`."""
    running = shares.cumsum()
    return np.asarray(running.searchsorted(rng.random(count) * running[-1], "right"))
