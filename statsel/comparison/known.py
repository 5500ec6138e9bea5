"""One sample against a known distribution."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from statsel.arrays import Floats
from statsel.comparison.counts import Counts
from statsel.comparison.curves import Estimate
from statsel.comparison.reading import Rows
from statsel.comparison.regions import Region
from statsel.comparison.resampling import Multinomial, Resampler
from statsel.comparison.scales import CELLS, RAREST, Scales
from statsel.comparison.subject import Pair
from statsel.comparison.values import Values, count_rows, share_of, sign_flips
from statsel.errors import StatselError
from statsel.persistence.pickling import LIVE

_TAIL = np.geomspace(1e-9, 1e-3, 61)[:-1]
STORED_LEVELS = np.r_[_TAIL, np.arange(1, 1000) / 1000, 1 - _TAIL[::-1]]  # the quantiles that a saved result keeps


@dataclass(frozen=True, eq=False, kw_only=True)
class AgainstKnown(Values):
    """One group, counted also in `cells` that have known `probabilities`. In a pair, the null comes first.

    `null` is the user's object, which a saved file replaces by its `null_quantiles` at `STORED_LEVELS`.
    """

    cells: Counts
    probabilities: Floats
    null_name: str
    null_quantiles: Floats
    null: Any = field(default=None, metadata=LIVE)

    @classmethod
    def of(cls, rows: Rows, null: Any, missing: str, resolution: float | None) -> "AgainstKnown":
        """Count the rows between quantiles of `null`. Under a continuous one, rounded values stand for their cells."""
        quantiles = _quantiles(null, STORED_LEVELS)
        counter, fields = count_rows(rows, missing)
        if not fields["scale"].plain:
            raise StatselError(f"null is a distribution of numbers, and {fields['name']!r} is not. Convert it first.")
        n, values = counter.census.rows, fields["counts"].lower
        unit = (0.0 if (np.diff(quantiles) == 0).any() else fields["unit"]) if resolution is None else resolution
        fields["unit"] = unit
        count = int(np.clip(n, 32, CELLS))
        tail = 2 ** -np.arange(np.log2(count / 3), np.log2(n / RAREST), 0.5).clip(max=40)
        edges = _quantiles(null, np.unique(np.r_[tail, np.arange(1, count) / count, 1 - tail]))
        below = np.nextafter(edges[0], -np.inf) - 1e-9 * abs(edges[0])  # what lies under a point mass is a cell too
        edges = np.unique(np.r_[below, edges] if edges[0] == edges[1] else edges)
        if unit:
            edges = values[0] + unit * (np.unique(np.floor((edges - values[0]) / unit)[:, None] + [0, -1]) + 0.5)
            shown = fields["scale"].describe_length(unit)
            fields["notes"] += (f"The values are taken as rounded to the nearest {shown}, and so is the null.",)
        cdf = np.r_[0, np.maximum.accumulate(np.asarray(null.cdf(edges), float).clip(0, 1)), 1]
        if np.isnan(cdf).any():
            raise StatselError("null.cdf gives NaN. Check its parameters.")
        above, upper = np.nextafter(edges, np.inf), np.r_[edges, np.inf]
        cells = counter.count(above)
        if not unit:  # a cell starts at the first value that can occur in it, or did
            possible = _quantiles(null, np.minimum(cdf[1:-1] + 1e-12, STORED_LEVELS[-1]))
            above = np.minimum(possible, cells.lower[1:]).clip(above, upper[1:])
        cells = replace(cells, lower=np.r_[-np.inf, above], upper=upper)
        wanted = (np.diff(cdf) > 0) | cells.rows.any(axis=0)
        return cls(
            **fields,
            cells=cells.occupied(wanted),
            probabilities=np.diff(cdf)[wanted],
            null_name=null_name(null),
            null_quantiles=quantiles,
            null=null,
        )

    @property
    def calibration(self) -> str:
        return "simulation" if self.counts.exchangeable else "sign flips"

    def resampler(self, groups: Sequence[int], rng: np.random.Generator) -> Resampler:
        cells, p = self.cells, np.maximum(self.probabilities, 1e-9 / self.sizes[0])  # what cannot happen is very rare
        if cells.exchangeable:
            return Multinomial(cells.lower, cells.upper, cells.rows[0], p / p.sum())
        return sign_flips(cells, Scales.of_known(p * self.sizes[0]), p / p.sum(), rng)

    def shares(self, pair: Pair, region: Region) -> tuple[Estimate, Estimate]:
        inside = (self.cells.lower >= region.lower) & (self.cells.upper <= region.upper)
        return np.full(3, self.probabilities[inside].sum()), share_of(self.cells, 0, region)

    def quantile_differences(self, pair: Pair, q: Floats, z: float) -> Estimate:
        return np.asarray(self.curves[0].quantiles(q, z, self.unit) - self.quantiles_of_null(q))

    def quantiles_of_null(self, q: Floats) -> Floats:
        """Return the null's quantiles, which after loading are interpolated between the stored ones."""
        return np.interp(q, STORED_LEVELS, self.null_quantiles) if self.null is None else _quantiles(self.null, q)


def _quantiles(null: Any, q: Floats) -> Floats:
    inverse = getattr(null, "ppf", None) or getattr(null, "icdf", None)
    if not callable(inverse) or not callable(getattr(null, "cdf", None)):
        raise StatselError(
            f"null={null!r:.60} is no distribution. Pass one with cdf and ppf, such as scipy.stats.norm(0, 1); to "
            "compare two samples, put them in one frame and use from_formula('y ~ group', frame)."
        )
    try:
        found = np.asarray(inverse(q), float)
    except TypeError as error:
        raise StatselError(f"null lacks its parameters ({error}). Pass them, as in scipy.stats.gamma(2).") from None
    if found.shape != q.shape or not np.isfinite(found).all():
        raise StatselError("null has no finite quantiles. Check its parameters, and give one value for each.")
    return found


def null_name(null: Any) -> str:
    """Return a frozen SciPy distribution as it is written, and anything else as "the null"."""
    if not hasattr(null, "dist"):
        return "the null distribution"
    given = [*(f"{value:.6g}" for value in null.args), *(f"{name}={value:.6g}" for name, value in null.kwds.items())]
    return f"{null.dist.name}({', '.join(given or ['0, 1'])})"  # with no parameters given, the location and scale
