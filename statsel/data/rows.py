"""The checks on rows as they are read, and the sums that rows add to a cell."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.data.findings import Dropped, Finding, Weighting, Weightless
from statsel.data.sample import Chunk
from statsel.errors import StatselError, TooLittleData

LARGEST = 1e150  # squares of larger values overflow


@dataclass(frozen=True)
class Census:
    """The rows kept, dropped as missing and skipped for a weight of zero, and each column's range."""

    rows: int
    missing: int
    weightless: int
    low: tuple[float, ...]
    high: tuple[float, ...]

    def __add__(self, other: "Census") -> "Census":
        return Census(
            self.rows + other.rows,
            self.missing + other.missing,
            self.weightless + other.weightless,
            tuple(map(min, self.low, other.low)),
            tuple(map(max, self.high, other.high)),
        )

    @property
    def clean(self) -> bool:
        """Whether every row was kept, so that later passes need not check them."""
        return not (self.missing or self.weightless)

    def check(self, names: tuple[str, ...], missing: str) -> list[Finding]:
        """Refuse data that have no density, and return the rows left out."""
        listed = ", ".join(map(repr, names))
        if self.missing and missing == "raise":
            raise StatselError(
                f"{self.missing:,} rows of {listed} have a missing value. Supply the values, or pass missing='drop'."
            )
        if self.rows < 2:
            raise TooLittleData(
                f"{listed} has {self.rows} usable row{'s' if self.rows != 1 else ''}"
                f"{f' ({self.missing:,} are missing)' * bool(self.missing)}; a density needs at least 2. "
                "Supply more data."
            )
        for name, low, high in zip(names, self.low, self.high, strict=True):
            if np.isinf(low) or np.isinf(high):
                raise StatselError(
                    f"{name!r} holds inf or -inf. Correct what made them, such as a division by zero. "
                    "If you mark them as missing with NaN, the result describes the other rows only."
                )
            if not 1 / LARGEST < high - low < LARGEST and low != high:
                raise StatselError(
                    f"{name!r} runs from {low:g} to {high:g}, a range that floats cannot square. "
                    "Rescale it, or remove the stray values."
                )
            if high - low <= 4 * np.spacing(max(-low, high)):
                raise TooLittleData(f"{name!r} is constant, so it has no density. Report its one value instead.")
        return [found for found in (Dropped(self.missing), Weightless(self.weightless)) if found.rows]


def screen(chunk: Chunk) -> tuple[Chunk, Census]:
    """Drop a chunk's missing and weightless rows, and count what is left."""
    missing = weightless = 0
    low = [column.min(initial=np.inf) for column in chunk.columns]
    extras = {name: v for name, v in (("weights", chunk.weights), ("freq_weights", chunk.repeats)) if v is not None}
    least = [values.min(initial=1) for values in extras.values()]
    if any(value != value for value in low) or not all(value > 0 for value in least):
        absent = np.logical_or.reduce([np.isnan(values) for values in (*chunk.columns, *extras.values())])
        keep = np.logical_and.reduce([~absent, *(values != 0 for values in extras.values())])
        if chunk.repeats is not None:  # every row left out must be counted as one or the other, or `clean` is wrong
            absent &= chunk.repeats != 0
        lost = absent if chunk.repeats is None else np.nan_to_num(chunk.repeats[absent], nan=1, posinf=1).clip(1)
        missing, weightless = int(lost.sum()), int((~keep & ~absent).sum())
        chunk = chunk.take(keep)
        low = [column.min(initial=np.inf) for column in chunk.columns]
    _check_weights(chunk)
    rows = len(chunk.columns[0]) if chunk.repeats is None else int(chunk.repeats.sum())
    high = tuple(float(column.max(initial=-np.inf)) for column in chunk.columns)
    return chunk, Census(rows, missing, weightless, tuple(map(float, low)), high)


def squarable(weights: Array | None) -> Array | None:
    """Return sampling weights, rescaled if their squares would vanish or overflow."""
    if weights is None or weights.dtype != float:
        return weights
    largest = np.fmax.reduce(weights, initial=0.0)
    return weights / largest if 0 < largest < np.inf and not 1e-30 < largest < 1e30 else weights


def _check_weights(chunk: Chunk) -> None:
    for name, values in (("weights", chunk.weights), ("freq_weights", chunk.repeats)):
        if values is not None and not 1 / LARGEST < values.min(initial=1) <= values.max(initial=1) < LARGEST:
            stray = values[(values < 0) | (values >= LARGEST)]
            if stray.size:
                raise StatselError(
                    f"{name} holds {stray[0]:g}. Weights must be finite and not negative; correct or rescale them."
                )
    if chunk.repeats is not None and (stray := chunk.repeats[chunk.repeats != np.rint(chunk.repeats)]).size:
        raise StatselError(
            f"freq_weights holds {stray[0]:g}, which is not a count. For sampling weights, use weights=."
        )


def row_sums(chunk: Chunk) -> list[Floats]:
    """Return what each row adds to a cell's count, weight and squared weight.

    The list stops where the rest would repeat it: it is empty for plain rows, which add 1 to all three, and holds
    only the count without sampling weights.
    """
    if chunk.weights is None:
        return [] if chunk.repeats is None else [chunk.repeats]
    if chunk.repeats is None:
        return [np.ones_like(chunk.weights), chunk.weights, chunk.weights**2]
    return [chunk.repeats, chunk.repeats * chunk.weights, chunk.repeats * chunk.weights**2]


def sum_by_cell(chunk: Chunk, cell: Ints, cells: int) -> Array:
    """Return the sums of `row_sums` in each cell. The first row is the count; the last, the squared weight."""
    if amounts := row_sums(chunk):
        return np.array([np.bincount(cell, amount, cells) for amount in amounts])
    counts = np.zeros((1, cells), np.intp)
    np.add.at(counts[0], cell, 1)  # faster than bincount, which first scans for the range
    return counts


def weight_of(sums: Array) -> Floats:
    """Return the weights among sums laid out as by `sum_by_cell`."""
    weights: Floats = sums[len(sums) // 2].astype(float, copy=False)
    return weights


def weighting(rows: float, n_eff: float) -> list[Finding]:
    """Return a finding if sampling weights make the rows count for noticeably fewer observations."""
    return [Weighting(rows, n_eff)] if n_eff < 0.995 * rows else []


def total_weight(weights: Floats) -> float:
    """Return the sum of the cells' weights, which must be large enough to square."""
    if (total := float(weights.sum())) < 1 / LARGEST:
        raise StatselError(
            f"The weights add up to {total:g}, too little for floats to square. Multiply them by a constant."
        )
    return total
