"""A result's effects as its sentences and pictures need them."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.data.matrix import Matrix
from statsel.data.scale import Scale
from statsel.multitest.contrasts import Layout
from statsel.multitest.evidence import Evidence
from statsel.subgaussian.wording import group_name, quantity, unit_of

if TYPE_CHECKING:
    from statsel.multitest.result import MultipleTestResult


@dataclass(frozen=True, eq=False)
class Effects:
    """The estimates of a result that has data, with their intervals and their names."""

    result: "MultipleTestResult"
    evidence: Evidence

    @property
    def matrix(self) -> Matrix:
        """The data."""
        matrix: Matrix = self.result.model.matrix
        return matrix

    @cached_property
    def layout(self) -> Layout:
        """Which means each hypothesis is about. Files of the first release leave that to be worked out."""
        subject, columns = self.result.subject, np.arange(len(self.matrix.names))
        if subject.layout is not None:
            return subject.layout
        if subject.kind == "pairs":
            return Layout.of_pairs(self.matrix, None)
        if subject.kind != "groups" or self.evidence.root is not None:
            return Layout(columns)
        return Layout(columns, *(np.full(len(columns), group) for group in np.flatnonzero(self.matrix.sizes > 1)[:2]))

    @property
    def ratio(self) -> bool:
        """Whether the effects are ratios."""
        return self.evidence.ratios is not None

    @cached_property
    def estimate(self) -> Floats:
        """The effects."""
        return self.evidence.effect

    @cached_property
    def null(self) -> Floats:
        """The effects under the hypotheses."""
        return self.evidence.null + self.ratio

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        """The simultaneous intervals, which are NaN if the procedure has none."""
        nothing = np.full(len(self.estimate), np.nan)
        return self.result.bounds() if self.result.has_intervals else (nothing, nothing)

    @cached_property
    def error(self) -> Floats:
        """The standard error of each difference or mean, or for a test that has none half of its 95% radius."""
        margin = self.evidence.margin
        return np.asarray(margin.se if hasattr(margin, "se") else np.add(*margin.reach(0.05, 2)) / 4)

    @cached_property
    def reject(self) -> Bools:
        """The decisions."""
        return self.result.adjusted <= self.result.alpha

    @cached_property
    def strongest(self) -> Ints:
        """The tested hypotheses, from the strongest evidence to the weakest."""
        tested = self.evidence.tested
        return tested[np.lexsort((self.result.raw[tested], self.result.adjusted[tested]))]

    @cached_property
    def compared(self) -> Floats | None:
        """The two means of each comparison, in two rows."""
        layout = self.layout
        if self.evidence.compared is not None or layout.means is None or layout.first is None:
            return self.evidence.compared
        return np.array([layout.means[layout.column, each] for each in (layout.first, layout.second)])

    def labels(self, positions: Ints) -> list[Any]:
        """Return the labels of some hypotheses, with the columns' names as they are now, which a report may change."""
        given, columns = self.result.subject.labels[positions].tolist(), self.layout.column[positions].tolist()
        names = [self.matrix.names[column] for column in columns]
        if self.result.subject.kind not in ("pairs", "control"):
            return list(names)
        return [(name, each[-1]) if isinstance(each, tuple) else each for name, each in zip(names, given, strict=True)]

    def is_share(self, column: int) -> bool:
        """Whether a column is zeros and ones, whose mean is a rate."""
        return self.layout.shares is not None and bool(self.layout.shares[column])

    def scale(self, column: int) -> Scale:
        """Return the scale of a column's values."""
        return self.matrix.scales.get(column, Scale())

    def quantity(self, column: int) -> str:
        """Return what is compared in a column, such as "mean age"."""
        robust = self.layout.robust is not None and bool(self.layout.robust[column])
        return quantity(
            self.matrix, column, share=self.is_share(column), robust=robust, guarantee=self.result.guarantee
        )

    def groups(self, position: int) -> tuple[str, str]:
        """Return the names of the earlier and the later group of a comparison."""
        assert self.layout.first is not None and self.layout.second is not None
        return group_name(self.matrix, self.layout.first[position]), group_name(
            self.matrix, self.layout.second[position]
        )

    def unit(self, column: int) -> tuple[float, str]:
        """Return the factor by which a column's differences are shown, and the name of their unit."""
        return (100.0, "percentage points") if self.is_share(column) else (1.0, unit_of(self.scale(column)))
