"""The few least and greatest values of a column, which show proportions, rare events and codes for missing values."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats

KEPT = 4  # distinct values at each end
FEWEST_TWO_VALUED = 20  # fewer rows may take just two values by chance


@dataclass(frozen=True, eq=False)
class Ends:
    """Up to `KEPT` distinct values from each end of a column, in ascending order, with their counts."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, values: Floats, repeats: Floats | None = None) -> "Ends":
        """Return the ends of `values`, which may hold NaN."""
        known = ~np.isnan(values)
        if repeats is None:
            distinct, counts = np.unique(values[known], return_counts=True)
        else:
            distinct, position = np.unique(values[known], return_inverse=True)
            counts = np.bincount(position, repeats[known], len(distinct))
        kept = slice(None) if len(distinct) <= 2 * KEPT else np.r_[:KEPT, -KEPT:0]
        return cls(distinct[kept], counts[kept].astype(float))

    def __add__(self, other: "Ends") -> "Ends":
        return Ends.of(np.concatenate([self.values, other.values]), np.concatenate([self.counts, other.counts]))

    def two_values(self, *, clustered: bool) -> tuple[float, float] | None:
        """Return the codes of failure and success, if the column is a proportion.

        The rows of one cluster may share an amount, so with clusters only zeros and ones count.
        """
        if np.isin(self.values, (0, 1)).all():
            return 0.0, 1.0
        if not clustered and len(self.values) == 2 and self.counts.min() > 1 and self.counts.sum() >= FEWEST_TWO_VALUED:
            return float(self.values[0]), float(self.values[1])
        return None

    def mostly_one_value(self, rows: float) -> bool:
        """Whether the least or the greatest value is that of half of the `rows` or more."""
        return bool(len(self.counts) and max(self.counts[0], self.counts[-1]) >= max(rows / 2, 2))
