"""A formula applied to a frame."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statsel import limits
from statsel.arrays import Bools, Ints
from statsel.data.columns import Labels, group_labels_of
from statsel.data.formula import Formula, Term, subset_columns, subset_mask
from statsel.data.frames import Frame
from statsel.errors import StatselError, TooLittleData

EMPTY_SUBSET = "subset keeps no row. Check its condition against the data."


def enforce_groups(count: int, name: str) -> None:
    """Refuse more groups than the limit."""
    limits.enforce(count, limits.GROUPS, "groups", f"Group by a column with fewer values than {name!r}.")


@dataclass(frozen=True, eq=False)
class Design:
    """Gives each term of a formula, and each per-row option, for the rows that `subset` keeps."""

    formula: Formula
    frame: Frame
    kept: Bools | None

    @classmethod
    def build(cls, formula: str, data: Any, subset: Any, per_row: Mapping[str, Any]) -> "Design":
        """Parse `formula` for `data`. A dot leaves out the columns that the `per_row` options name."""
        frame = Frame(data)
        parsed = Formula.parse(formula, frame.names, [name for name in per_row.values() if isinstance(name, str)])
        design = cls.of(parsed, frame, subset)
        if design.kept is not None and not design.kept.any():
            raise StatselError(EMPTY_SUBSET)
        return design

    @classmethod
    def of(cls, formula: Formula, frame: Frame, subset: Any) -> "Design":
        """Apply a parsed formula to a frame, of which `subset` may keep no row."""
        whole = cls(formula, frame, None)
        if subset is None:
            return whole
        lagged = subset_columns(subset, frame)[1]
        return cls(formula, frame, subset_mask(subset, frame, whole._series_codes() if lagged else None))

    def values(self, term: Term) -> pd.Series:
        """Return a term's values. Rows outside the subset are not computed, and a lag does not reach them."""
        if term.column is not None:
            return self._keep(term.evaluate(self.frame))
        frame = self.frame if self.kept is None else Frame({name: self._blank(name) for name in term.columns})
        return self._keep(term.evaluate(frame, self._series_codes() if term.lagged else None, strict=True))

    def _series_codes(self) -> Ints | None:
        """Return the group of every row of the frame, which a lag must not leave."""
        groups = {term.name: term.evaluate(self.frame) for term in self.formula.groups}
        return group_labels_of(groups).codes if groups else None

    def option(self, name: str, value: Any) -> pd.Series | None:
        """Return a per-row option, given as a column's name or as one value for each row of the frame."""
        return None if value is None else self._keep(self.frame.per_row(name, value))

    def labels(self, terms: tuple[Term, ...]) -> Labels | None:
        """Return the groups that `terms` define, if there are any terms."""
        if not terms:
            return None
        labels = group_labels_of({term.name: self.values(term) for term in terms})
        if not labels.levels and len(labels.codes):
            raise TooLittleData(f"{labels.name!r} is missing in every row, so it defines no groups. Check that column.")
        enforce_groups(len(labels.levels), labels.name)
        return labels

    def _keep(self, series: pd.Series) -> pd.Series:
        return series if self.kept is None else series[self.kept]

    def _blank(self, name: str) -> pd.Series:
        series = self.frame[name]
        whole = isinstance(series.dtype, np.dtype) and series.dtype.kind in "iub"
        return (series.convert_dtypes() if whole else series).where(self.kept)
