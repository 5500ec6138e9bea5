"""Many numeric columns as one matrix, with the group and the cluster of each row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from statsel import limits
from statsel.arrays import Array, Bools, Floats, Ints
from statsel.data.columns import (
    Labels,
    label_column,
    weight_values,
)
from statsel.data.design import Design
from statsel.data.frames import per_row
from statsel.data.matrix_columns import Block, block_of_data, block_of_design
from statsel.data.rows import screen, squarable
from statsel.data.sample import ArraySample, Chunk
from statsel.data.scale import Scale
from statsel.data.snapshot import unchanged
from statsel.errors import StatselError, TooLittleData, present, suggestion
from statsel.options import choice

if TYPE_CHECKING:
    from statsel.subgaussian.streamed import Reduced

Missing = Literal["drop", "raise"]
BATCH_ENTRIES = 2**19  # keeps an estimator's temporaries small
REPEATED_VALUES = 2**20  # up to this many, frequency weights are applied by repeating the rows


class RowOptions(NamedTuple):
    """The options that have a value for each row, as the user gave them or as Series."""

    cluster: Any = None
    weights: Any = None
    freq_weights: Any = None


@dataclass(frozen=True, eq=False)
class Matrix:
    """Rows of floats, where NaN is a missing value. A *series* is one column within one group.

    `scales` has the columns that are not plain numbers. `counts` has a row for each group and a column for each
    column. `rows` are in use for some column, and `dropped` are left out of some column. All of these count a
    row as often as its frequency weight, `repeats`. Data that are read in parts leave no rows, only `reduced`.
    """

    names: list[str]
    scales: dict[int, Scale]
    grouping: str | None
    levels: list[Any]
    counts: Ints
    rows: int
    dropped: int
    unlabelled: int
    sizes: Ints
    n_clusters: int | None
    values: Floats | None
    groups: Ints | None
    clusters: Ints | None
    weights: Floats | None = None
    repeats: Floats | None = None
    weighted: bool = False
    weightless: int = 0
    reduced: "Reduced | None" = None

    @classmethod
    def of_data(cls, data: Any, options: RowOptions, missing: str) -> "Matrix":
        """Read an array, a list, a Series or a frame."""
        block = block_of_data(data)
        index = data.index if isinstance(data, pd.Series | pd.DataFrame) else None
        beside = (_beside(data, name, value, len(block[1]), index) for name, value in options._asdict().items())
        return cls.of_block(block, None, RowOptions(*beside), missing)

    @classmethod
    def of_design(cls, design: Design, options: RowOptions, missing: str) -> "Matrix":
        """Read the left side of a formula. All the terms after the ~ define groups."""
        options = RowOptions(*(design.option(name, value) for name, value in options._asdict().items()))
        groups = design.labels(design.formula.right + design.formula.groups)
        if groups is not None and options.freq_weights is None:
            refuse_lone_groups(groups.name, len(groups.levels), int((groups.codes >= 0).sum()))
        return cls.of_block(block_of_design(design), groups, options, missing)

    @classmethod
    def of_block(cls, block: Block, groups: Labels | None, options: RowOptions, missing: str) -> "Matrix":
        """Check the values, and drop the rows that have no group, no cluster or no weight."""
        limits.enforce(len(block[0]), limits.HYPOTHESES, "columns", "Analyse fewer at a time.")
        clusters = None if options.cluster is None else label_column(options.cluster, "cluster")
        sampling, repeats = (weight_values(getattr(options, name), name) for name in ("weights", "freq_weights"))
        matrix = cls.screened(block, groups, clusters, [squarable(sampling), repeats], missing)
        refuse_empty(matrix.rows)
        matrix.table()  # records what later reads are checked against
        small = matrix.repeats is not None and int(matrix.sizes.sum()) * len(matrix.names) <= REPEATED_VALUES
        return matrix.repeated() if small else matrix

    @classmethod
    def screened(
        cls, block: Block, groups: Labels | None, clusters: Labels | None, weights: list[Array | None], missing: str
    ) -> "Matrix":
        """Return the usable rows, of which there may be none. `weights` are the sampling and the frequency weights."""
        choice("missing", missing, ("drop", "raise"))
        names, values, scales = block
        sampling, repeats = (None if each is None else np.asarray(each, float) for each in weights)
        known = {labels.name: labels.codes >= 0 for labels in (groups, clusters) if labels is not None}
        given = {"weights": sampling, "freq_weights": repeats}
        known |= {name: ~np.isnan(each) for name, each in given.items() if each is not None}
        kept = _labelled_rows(known, missing)
        unlabelled, weightless = 0 if kept is None else _rows_in(~kept, repeats), 0
        if sampling is not None or repeats is not None:
            place = np.arange(len(values), dtype=float)
            chunk, census = screen(
                Chunk((place if kept is None else np.where(kept, place, np.nan),), sampling, repeats)
            )
            kept, weightless = np.isin(np.arange(len(values)), chunk.columns[0].astype(np.intp)), census.weightless
        labels = [None if each is None else each.codes for each in (groups, clusters)]
        beside: list[Any] = [*labels, sampling, repeats]
        if kept is not None and not kept.all():
            values, beside = values[kept], [None if each is None else each[kept] for each in beside]
        group, cluster, sampling, repeats = beside
        absent, levels = _absent(names, values, missing), [None] if groups is None else groups.levels
        if group is None:
            sizes = np.array([len(values) if repeats is None else int(repeats.sum())])
        else:
            sizes = np.bincount(group, repeats, len(levels)).astype(np.intp)
        empty, partial = (
            (0, 0) if absent is None else (_rows_in(gaps, repeats) for gaps in (absent.all(1), absent.any(1)))
        )
        return cls(
            names, scales, None if groups is None else groups.name, levels,
            _counts(sizes, group, absent, len(names), repeats),
            int(sizes.sum()) - empty, partial + unlabelled, unlabelled, sizes,
            None if cluster is None else int(np.count_nonzero(np.bincount(cluster))), values, group, cluster,
            sampling, repeats, sampling is not None, weightless,
        )  # fmt: skip

    def repeated(self) -> "Matrix":
        """Return the matrix with each row as often as its frequency weight."""
        if self.repeats is None:
            return self
        remedy = "Use the default method, which needs only the counts."
        limits.enforce(self.repeats.sum() * len(self.names), limits.LOADED_VALUES, "repeated values", remedy)
        rows = np.repeat(np.arange(len(self.repeats)), self.repeats.astype(np.intp))
        held = {name: getattr(self, name) for name in ("values", "groups", "clusters", "weights")}
        return replace(self, repeats=None, **{name: each[rows] for name, each in held.items() if each is not None})

    @property
    def independent(self) -> bool:
        """Whether the rows are independent and of equal weight."""
        return self.n_clusters is None and not self.weighted

    @property
    def complete(self) -> bool:
        """Whether no value is missing."""
        return self.dropped == self.unlabelled

    def table(self) -> Floats:
        """Return the values for a result that reads them later. They must have been kept, and not edited since."""
        return unchanged(present(self.values))

    def by_group(self) -> Floats:
        """Return the rows, one group after another."""
        values = present(self.values)
        if self.groups is None:
            return values
        return values[np.argsort(self.groups.astype(np.min_scalar_type(len(self.levels))), kind="stable")]

    def batches(self) -> Iterator[tuple[Ints, Floats]]:
        """Yield series of equal length, as their positions in `counts.T.ravel()` and their values, one in each row."""
        series = self.by_group().T
        if self.complete and len(self.levels) == 1:
            step = max(BATCH_ENTRIES // series.shape[1], 1)
            for start in range(0, len(series), step):
                yield (
                    np.arange(start, min(start + step, len(series))),
                    np.ascontiguousarray(series[start : start + step]),
                )
            return
        flat = series.ravel() if self.complete else series[~np.isnan(series)]
        lengths = self.counts.T.ravel()
        starts = np.cumsum(lengths) - lengths
        for length in np.unique(lengths[lengths > 0]):
            positions = np.flatnonzero(lengths == length)
            yield positions, np.lib.stride_tricks.sliding_window_view(flat, length)[starts[positions]]

    def per_column(self, option: str, value: Any, kind: Literal["value", "difference", "spread"]) -> Floats:
        """Return an option given once, once for each column, or by column name. A spread must be positive."""
        if isinstance(value, Mapping) or (isinstance(value, pd.Series) and not isinstance(value.index, pd.RangeIndex)):
            value = self._by_name(option, {str(name): entry for name, entry in value.items()})
        given = np.asarray(value, dtype=object if self.scales else None)
        if given.ndim > 1 or (given.ndim and len(given) != len(self.names)):
            raise StatselError(
                f"{option} has shape {given.shape} for {len(self.names):,} columns. Give one, or one each."
            )
        given = np.broadcast_to(given, len(self.names)).copy()
        for column, scale in self.scales.items():
            as_length = kind != "value" or scale.kind == "duration"
            given[column] = (scale.length if as_length else scale.to_number)(given[column], option)
        try:
            numbers = given.astype(float, casting="unsafe" if given.dtype == object else "same_kind")
        except (TypeError, ValueError):
            numbers = np.full(1, np.nan)
        positive = kind == "spread"
        if not np.isfinite(numbers).all() or (positive and (numbers <= 0).any()):
            raise StatselError(f"{option}={value!r:.60} cannot be used. Pass finite numbers{' above 0' * positive}.")
        return numbers

    def _by_name(self, option: str, given: dict[str, Any]) -> list[Any]:
        for name in self.names:
            if name not in given:
                raise StatselError(f"{option} has no entry for {name!r}.{suggestion(name, given)} Give one per column.")
        return [given[name] for name in self.names]

    def restore(self, numbers: Floats) -> Array:
        """Return values, an equal number for each column in turn, as dates or durations where the columns are."""
        if not self.scales:
            return numbers
        parts = list(numbers.reshape(len(self.names), -1))
        for column, scale in self.scales.items():
            parts[column] = scale.from_number(parts[column])
        restored: Array = pd.Series([value for part in parts for value in part]).array
        return restored

    def digest(self) -> str:
        """Return a hash of the values, groups and clusters that does not depend on the order of the rows."""
        return self.as_sample().digest() if self.reduced is None else self.reduced.digest

    def as_sample(self) -> ArraySample:
        """Return the rows, with their groups and clusters as further columns."""
        columns = (*self.table().T, *(codes for codes in (self.groups, self.clusters) if codes is not None))
        return ArraySample(("",) * len(columns), tuple(self.scales.values()), columns, self.weights, self.repeats)

    def known_range(self, bounds: Any) -> Floats:
        """Return the lower and the upper bound of each column, in two rows, and refuse values outside them."""
        by_name = isinstance(bounds, Mapping)
        pairs = self._by_name("bounds", {str(name): pair for name, pair in bounds.items()}) if by_name else [bounds]
        if not all(isinstance(pair, tuple | list | np.ndarray) and len(pair) == 2 for pair in pairs):
            raise StatselError(
                f"bounds={bounds!r:.60} cannot be used. Pass (low, high), or such a pair by column name."
            )
        sides = zip(*pairs, strict=True)
        low, high = (self.per_column("bounds", list(side) if by_name else side[0], "value") for side in sides)
        if not ((low < high) & (high / 2 - low / 2 < 1e300)).all():
            raise StatselError(f"bounds={bounds!r:.60} cannot be used. Pass (low, high), with low below high.")
        if self.values is not None and (outside := (self.values < low) | (self.values > high)).any():
            column = int(outside.any(axis=0).argmax())
            example = self.scales.get(column, Scale()).describe(float(self.values[outside[:, column].argmax(), column]))
            raise StatselError(
                f"{outside[:, column].sum():,} values of {self.names[column]!r}, such as {example}, lie outside its "
                "bounds. Pass the range that the values can take, or correct them."
            )
        return np.array([low, high])


def refuse_lone_groups(name: str, groups: int, rows: int) -> None:
    """Refuse a grouping that gives most rows a group of their own."""
    if groups > max(1, 0.75 * rows):
        raise StatselError(
            f"{name!r} has {groups:,} values in {rows:,} rows, so it defines no "
            "groups to average over. Group by a category, or cut it into intervals with pandas.qcut."
        )


def refuse_empty(rows: int) -> None:
    """Refuse data with no usable row."""
    if not rows:
        raise TooLittleData("The data hold no value that is not missing. Pass at least two.")


def _beside(data: Any, option: str, value: Any, rows: int, index: pd.Index | None) -> pd.Series | None:
    if isinstance(value, str) and hasattr(data, "columns"):
        raise StatselError(f"{option}={value!r} names a column. Use from_formula('. ~ 1', data, {option}={value!r}).")
    return None if value is None else per_row(option, value, rows, index)


def _rows_in(marked: Any, repeats: Floats | None) -> int:
    return int(marked.sum() if repeats is None else np.nan_to_num(repeats[marked], nan=1, posinf=1).sum())


def _labelled_rows(factors: Mapping[str, Bools], missing: str) -> Bools | None:
    """Return the rows that have every label, or None if all do."""
    labelled = None
    for name, known in factors.items():
        if known.all():
            continue
        if missing == "raise":
            raise StatselError(f"{(~known).sum():,} rows have no {name!r}. Fill them, or pass missing='drop'.")
        labelled = known if labelled is None else labelled & known
    return labelled


def _absent(names: list[str], values: Floats, missing: str) -> Bools | None:
    """Return where values are missing, or None if none is. Refuse infinite ones."""
    with np.errstate(all="ignore"):
        if np.isfinite(values.sum()):
            return None
    if (infinite := np.isinf(values).sum(axis=0)).any():
        worst = infinite.argmax()
        raise StatselError(
            f"{names[worst]!r} has {infinite[worst]:,} infinite values, so it has no mean. Replace them with NaN."
        )
    absent: Bools = np.isnan(values)
    if missing == "raise" and (gaps := absent.sum(axis=0)).any():
        raise StatselError(
            f"{gaps.max():,} rows of {names[gaps.argmax()]!r} have a missing value. Fill them, or pass missing='drop'."
        )
    return absent if absent.any() else None


def _counts(sizes: Ints, groups: Ints | None, absent: Bools | None, columns: int, repeats: Floats | None) -> Ints:
    counts = np.repeat(sizes[:, None], columns, axis=1)
    if absent is not None:
        row, column = absent.nonzero()
        cell = column if groups is None else groups[row] * columns + column
        np.subtract.at(counts.ravel(), cell, 1 if repeats is None else repeats[row].astype(np.intp))
    return counts
