"""What every binned sample has: the weight in each cell, and how noisy that weight is."""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.data.findings import Finding
from statsel.data.sample import Chunk


@dataclass(frozen=True, eq=False, kw_only=True)
class BinnedData:
    """Sums over the rows in each of K cells. Families and criteria see the data only through these.

    Attributes
    ----------
    weight
        Each cell's share of the data. The shares add to one.
    sum_sq_weights
        The sum, over the cell's independent observations, of their squared shares: count / n² for plain
        data. Copies of a row are one observation.
    count
        The number of rows in each cell.
    nobs, n_dropped
        The rows used, and those dropped for a missing value.
    findings
        What was found in the data.
    """

    weight: Floats
    sum_sq_weights: Floats
    count: Floats
    nobs: int
    n_dropped: int
    findings: tuple[Finding, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        """The findings in words."""
        return tuple(map(str, self.findings))

    @cached_property
    def n_eff(self) -> float:
        """The effective number of observations, which is n for plain data."""
        return round(1 / float(self.sum_sq_weights.sum()), 6)

    @cached_property
    def units(self) -> Ints:
        """The number of equal observations that would give each cell's sums. Folds are drawn from these."""
        ratio = np.divide(
            self.weight**2, self.sum_sq_weights, out=np.ones_like(self.weight), where=self.sum_sq_weights > 0
        )
        return np.maximum(np.rint(ratio), 1).astype(np.intp)

    @property
    def observed(self) -> Floats:
        """The observations in each cell, which need not be whole if they were spread over cells."""
        return self.units.astype(float) if self.observations is self else self.weight**2 / self.sum_sq_weights

    @property
    def pattern(self) -> Array:
        """Whole numbers that differ from sample to sample, but not with row order or the data's units."""
        return self.units

    def generator(self, seed: int) -> np.random.Generator:
        """Return the generator for this binned sample's folds.

        Cells are sorted, so the seed alone would hold out the same ranks of every sample, which is not a random split.
        """
        return np.random.default_rng([seed, zlib.crc32(self.pattern.astype("<i8").tobytes())])

    def quantile_of(self, values: Floats, level: float) -> float:
        """Return a quantile, over the data, of something that has one value in each cell."""
        order = values.argsort()
        return float(values[order[self.weight[order].cumsum().searchsorted(level)]])

    def training_part(self, held_out: Floats) -> tuple[Floats, Floats]:
        """Return the `weight` and the `sum_sq_weights` of what is not held out, as if it were all the data."""
        kept = 1 - held_out / self.weight
        kept *= (kept > 1e-9) / (1 - held_out.sum())
        return self.weight * kept, self.sum_sq_weights * kept / (1 - held_out.sum())

    def evaluations(self) -> tuple[Ints | slice, Floats]:
        """Return cells that stand for all in a variance, and the part of `sum_sq_weights` that each stands for."""
        return slice(None), self.sum_sq_weights

    def locate(self, chunk: Chunk) -> tuple[Chunk, Ints]:
        """Return the rows of a chunk that this binned sample counts, and the cell of each."""
        raise NotImplementedError

    @property
    def observations(self) -> "BinnedData":
        """The sums from which folds are drawn, and to whose cells `locate` refers."""
        return self

    def from_observations(self, weights: Floats) -> Floats:
        """Return weights on the cells of `observations` as weights on these cells, row by row."""
        return weights
