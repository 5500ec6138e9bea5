"""Columns of text, categories or booleans, which a joint density holds as numbered levels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statsel import limits
from statsel.arrays import Floats
from statsel.data.columns import Column, holds_labels, label_column, numeric_column, sort_of
from statsel.data.frames import as_series
from statsel.data.scale import Scale
from statsel.density.common.settings import Settings
from statsel.density.univariate.families.auto import Auto
from statsel.errors import StatselError

MOST_NUMERALS = 20  # text with more distinct numbers than this, and than words, is a column that failed to convert
UNSEEN = -1.0  # the number of a label that the data do not hold


@dataclass(frozen=True)
class Categories(Scale):
    """The map between labels and their positions in `levels`. `ordered` is None unless the column is categorical."""

    levels: tuple[Any, ...] = ()
    ordered: bool | None = None

    @classmethod
    def of(cls, series: pd.Series, name: str) -> "Categories":
        """Return the scale of a column of labels."""
        levels = label_column(series, name).levels
        numerals = int(pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce").notna().sum())
        if not isinstance(series.dtype, pd.CategoricalDtype) and numerals > max(len(levels) / 2, MOST_NUMERALS):
            numeric_column(series, name)  # numbers that were read as text: this names the value at fault
        if len(levels) > limits.CATEGORIES:
            raise StatselError(
                f"{name!r} has more categories than the limit of {limits.CATEGORIES}. "
                "Leave it out, join its rare values, or convert it to numbers or dates."
            )
        return cls(levels=tuple(levels), ordered=getattr(series.dtype, "ordered", None))

    @property
    def plain(self) -> bool:
        return False

    def to_number(self, values: Any, what: str = "x") -> Floats:
        shape = np.shape(values)
        series = as_series(values if len(shape) == 1 else np.ravel(np.asarray(values, object)), what)
        codes, labels = pd.factorize(series)
        known = {level: float(position) for position, level in enumerate(self.levels)}
        numbers: Floats = np.array([*(known.get(label, UNSEEN) for label in labels.tolist()), np.nan])[codes]
        return numbers.reshape(shape)

    def from_number(self, numbers: Any) -> Any:
        codes, levels = np.asarray(numbers).astype(np.intp), pd.Index(self.levels, tupleize_cols=False)
        if codes.ndim != 1:
            return levels.to_numpy()[codes]
        return levels[codes] if self.ordered is None else pd.Categorical.from_codes(codes, levels, self.ordered)

    def describe(self, number: float, spread: float | None = None) -> str:
        return str(self.levels[round(number)])


def is_default(settings: Settings) -> bool:
    """Whether the default is the only family."""
    return all(isinstance(family, Auto) for family in settings.families)


def is_categorical(series: pd.Series, *, default: bool) -> bool:
    """Whether to read a column as categories. Unless the family is the `default`, only text is."""
    if isinstance(series.dtype, pd.CategoricalDtype) and sort_of(series) is None:  # such as the intervals of pandas.cut
        return True
    return holds_labels(series) and (default or sort_of(series) == "texts") and sort_of(series) is not None


def table_column(values: Any, name: str, *, default: bool) -> Column:
    """Return a column of quantities or of categories as numbers."""
    series = as_series(values, name)
    if not is_categorical(series, default=default):
        return numeric_column(series, name)
    scale = Categories.of(series, name)
    return Column(name, scale.to_number(series, name), scale)
