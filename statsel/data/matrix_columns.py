"""Many numeric columns read as one array of floats."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.data.columns import Column, default_names, numeric_column, numeric_columns
from statsel.data.design import Design
from statsel.data.scale import Scale
from statsel.data.snapshot import snapshot

Block = tuple[list[str], Floats, dict[int, Scale]]
"""The names of the columns, their values, and the scales of those that are not plain numbers."""

FEW_COLUMNS = 8  # up to this many, reading a frame column by column costs less than selecting them together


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
    return None if inexact else snapshot(values, table)


def block_of_data(data: Any) -> Block:
    """Return the columns of an array, a list, a Series or a frame."""
    values = _in_bulk(data)
    if values is not None:
        names = list(map(str, data.columns)) if isinstance(data, pd.DataFrame) else default_names(values.shape[1])
        if len(set(names)) == len(names):
            return names, values, {}
    return _stacked(numeric_columns(data))


def block_of_design(design: Design) -> Block:
    """Return the columns on the left side of a formula."""
    terms, table = design.formula.left, design.frame.native
    places = {name: place for place, name in enumerate(design.frame.names)}
    wide = len(terms) > FEW_COLUMNS and isinstance(table, pd.DataFrame) and len(places) == table.shape[1]
    if wide and all(term.column in places for term in terms):
        names = [term.name for term in terms]
        if (values := _in_bulk(table.iloc[:, [places[name] for name in names]])) is not None:
            return names, values if design.kept is None else values[design.kept], {}
    return _stacked([numeric_column(design.values(term), term.name) for term in terms])
