"""Many numeric columns as one matrix, with the group and the cluster of each row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from statsel import limits
from statsel.arrays import Array, Bools, Floats, Ints
from statsel.data.columns import Column, Labels, default_names, label_column, numeric_column, numeric_columns
from statsel.data.design import Design
from statsel.data.frames import per_row
from statsel.data.sample import ArraySample
from statsel.data.scale import Scale
from statsel.errors import StatselError, TooLittleData, present, suggestion
from statsel.options import choice

Missing = Literal["drop", "raise"]
Block = tuple[list[str], Floats, dict[int, Scale]]
BATCH_ENTRIES = 2**19  # keeps an estimator's temporaries small
FEW_COLUMNS = 8  # up to this many, reading a frame column by column costs less than selecting them together


@dataclass(frozen=True, eq=False)
class Matrix:
    """Rows of floats, where NaN is a missing value. A *series* is one column within one group.

    `scales` has the columns that are not plain numbers. `counts` has a row for each group and a column for each
    column. `rows` are in use for some column, and `dropped` are left out of some column.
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

    @classmethod
    def of_data(cls, data: Any, cluster: Any, missing: str) -> "Matrix":
        """Read an array, a list, a Series or a frame."""
        block = _block_of_data(data)
        index = data.index if isinstance(data, pd.Series | pd.DataFrame) else None
        clusters = None if cluster is None else _clusters_beside(data, cluster, len(block[1]), index)
        return cls.of_block(block, None, clusters, missing)

    @classmethod
    def of_design(cls, design: Design, cluster: Any, missing: str) -> "Matrix":
        """Read the left side of a formula. All the terms after the ~ define groups."""
        clusters = design.option("cluster", cluster)
        groups = design.labels(design.formula.right + design.formula.groups)
        if groups is not None and len(groups.levels) > max(1, 0.75 * (groups.codes >= 0).sum()):
            raise StatselError(
                f"{groups.name!r} has {len(groups.levels):,} values in {len(groups.codes):,} rows, so it defines no "
                "groups to average over. Group by a category, or cut it into intervals with pandas.qcut."
            )
        return cls.of_block(_block_of_design(design), groups, clusters, missing)

    @classmethod
    def of_block(cls, block: Block, groups: Labels | None, cluster: pd.Series | None, missing: str) -> "Matrix":
        """Check the values, and drop the rows that have no group or no cluster."""
        choice("missing", missing, ("drop", "raise"))
        names, values, scales = block
        limits.enforce(len(names), limits.HYPOTHESES, "columns", "Analyse fewer at a time.")
        clusters = None if cluster is None else label_column(cluster, "cluster")
        codes = [None if labels is None else labels.codes for labels in (groups, clusters)]
        labelled = _labelled_rows([labels for labels in (groups, clusters) if labels is not None], missing)
        unlabelled = 0 if labelled is None else len(labelled) - int(labelled.sum())
        if labelled is not None:
            values, codes = values[labelled], [None if code is None else code[labelled] for code in codes]
        absent = _absent(names, values, missing)
        levels = [None] if groups is None else groups.levels
        sizes = np.array([len(values)]) if codes[0] is None else np.bincount(codes[0], minlength=len(levels))
        empty, partial = (0, 0) if absent is None else (int(absent.all(1).sum()), int(absent.any(1).sum()))
        if len(values) == empty:
            raise TooLittleData("The data hold no value that is not missing. Pass at least two.")
        return cls(
            names, scales, None if groups is None else groups.name, levels,
            _counts(sizes, codes[0], absent, len(names)),
            len(values) - empty, partial + unlabelled, unlabelled, sizes,
            None if codes[1] is None else int(np.count_nonzero(np.bincount(codes[1]))), values, *codes,
        )  # fmt: skip

    @property
    def complete(self) -> bool:
        """Whether no value is missing."""
        return self.dropped == self.unlabelled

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
        columns = (*present(self.values).T, *(codes for codes in (self.groups, self.clusters) if codes is not None))
        return ArraySample(("",) * len(columns), tuple(self.scales.values()), columns).digest()


def shown_options(sigma: Any, cluster: Any, missing: str) -> dict[str, Any]:
    """Return the options of a model of means for its printed call, with None for those left as they were."""
    return {"sigma": sigma, "cluster": cluster, "missing": None if missing == "drop" else missing}


def _clusters_beside(data: Any, cluster: Any, rows: int, index: pd.Index | None) -> pd.Series:
    if isinstance(cluster, str) and hasattr(data, "columns"):
        raise StatselError(f"cluster={cluster!r} names a column. Use from_formula('. ~ 1', data, cluster={cluster!r}).")
    return per_row("cluster", cluster, rows, index)


def _stacked(columns: Sequence[Column]) -> Block:
    values = columns[0].floats[None] if len(columns) == 1 else np.array([column.floats for column in columns])
    scales = {position: column.scale for position, column in enumerate(columns) if not column.scale.plain}
    return [column.name for column in columns], values.T, scales


def _in_bulk(table: Any) -> Floats | None:
    """Return an array or a pandas frame as floats in one step, if they hold its values exactly."""
    if type(table) is np.ndarray and table.ndim == 2:
        kinds = {table.dtype}
    elif isinstance(table, pd.DataFrame):
        kinds = set(table.dtypes)
    else:
        return None
    if not table.size or not all(isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in kinds):
        return None
    values: Floats = table.to_numpy(float) if isinstance(table, pd.DataFrame) else table.astype(float, copy=False)
    inexact = any(kind.kind in "iu" for kind in kinds) and (np.abs(values) >= 2**53).any()
    return None if inexact else values


def _block_of_data(data: Any) -> Block:
    values = _in_bulk(data)
    if values is not None:
        names = list(map(str, data.columns)) if isinstance(data, pd.DataFrame) else default_names(values.shape[1])
        if len(set(names)) == len(names):
            return names, values, {}
    return _stacked(numeric_columns(data))


def _block_of_design(design: Design) -> Block:
    terms, table = design.formula.left, design.frame.native
    places = {name: place for place, name in enumerate(design.frame.names)}
    wide = len(terms) > FEW_COLUMNS and isinstance(table, pd.DataFrame) and len(places) == table.shape[1]
    if wide and all(term.column in places for term in terms):
        names = [term.name for term in terms]
        if (values := _in_bulk(table.iloc[:, [places[name] for name in names]])) is not None:
            return names, values if design.kept is None else values[design.kept], {}
    return _stacked([numeric_column(design.values(term), term.name) for term in terms])


def _labelled_rows(factors: list[Labels], missing: str) -> Bools | None:
    """Return the rows that have every label, or None if all do."""
    labelled = None
    for factor in factors:
        if (known := factor.codes >= 0).all():
            continue
        if missing == "raise":
            raise StatselError(f"{(~known).sum():,} rows have no {factor.name!r}. Fill them, or pass missing='drop'.")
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


def _counts(sizes: Ints, groups: Ints | None, absent: Bools | None, columns: int) -> Ints:
    counts = np.repeat(sizes[:, None], columns, axis=1)
    if absent is not None:
        row, column = absent.nonzero()
        np.subtract.at(counts.ravel(), column if groups is None else groups[row] * columns + column, 1)
    return counts
