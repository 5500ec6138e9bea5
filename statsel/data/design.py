"""A formula applied to a frame."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statsel import limits
from statsel.arrays import Bools
from statsel.data.columns import Labels, group_labels_of
from statsel.data.formula import Formula, Term, subset_mask
from statsel.data.frames import Frame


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
        return cls(parsed, frame, None if subset is None else subset_mask(subset, frame))

    def values(self, term: Term) -> pd.Series:
        """Return a term's values. Rows outside the subset are not computed, and a lag does not reach them."""
        if term.column is not None:
            return self._keep(term.evaluate(self.frame))
        lagged = "lag" in term.expression.names and self.formula.groups
        codes = group_labels_of({g.name: g.evaluate(self.frame) for g in self.formula.groups}).codes if lagged else None
        frame = self.frame if self.kept is None else Frame({name: self._blank(name) for name in term.columns})
        return self._keep(term.evaluate(frame, codes))

    def option(self, name: str, value: Any) -> pd.Series | None:
        """Return a per-row option, given as a column's name or as one value for each row of the frame."""
        return None if value is None else self._keep(self.frame.per_row(name, value))

    def labels(self, terms: tuple[Term, ...]) -> Labels | None:
        """Return the groups that `terms` define, if there are any terms."""
        if not terms:
            return None
        labels = group_labels_of({term.name: self.values(term) for term in terms})
        remedy = f"Group by a column with fewer values than {labels.name!r}."
        limits.enforce(len(labels.levels), limits.GROUPS, "groups", remedy)
        return labels

    def _keep(self, series: pd.Series) -> pd.Series:
        return series if self.kept is None else series[self.kept]

    def _blank(self, name: str) -> pd.Series:
        series = self.frame[name]
        whole = isinstance(series.dtype, np.dtype) and series.dtype.kind in "iub"
        return (series.convert_dtypes() if whole else series).where(self.kept)
