"""What every density result has as the record of a choice."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd

from statsel.criteria.paths import Path
from statsel.criteria.selection import Selection
from statsel.families.base import Request
from statsel.report.document import Facts, Figure, Provenance, Section
from statsel.results.base import Result
from statsel.results.storable import present

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.report.summary import Summary


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SelectionResult(Result):
    """A selected estimate. Its model's problem has the `sample`, the `tally` and the `settings` that gave it.

    `size` is the effective number of observations.
    """

    selection: Selection
    requests: tuple[Request, ...]
    size: float

    KEPT: ClassVar[tuple[str, ...]] = ("_candidates", "data_hash")

    @property
    @abstractmethod
    def subject(self) -> str:
        """What was estimated, such as "Density of price"."""

    @abstractmethod
    def data_facts(self) -> list[tuple[str, Any]]:
        """Return what the head of the summary says of the data, after their number."""

    @abstractmethod
    def findings(self) -> list[str]:
        """Return what the estimate shows, in plain sentences."""

    @abstractmethod
    def figures(self) -> list[Figure]:
        """Return the report's pictures of the estimate."""

    @abstractmethod
    def key_figures(self) -> dict[str, Any]:
        """Return the few figures that a table of groups shows for this one."""

    @classmethod
    @abstractmethod
    def plot_together(cls, results: Mapping[str, Self], title: str, ax: "Axes | None") -> Any:
        """Draw several groups' estimates in one picture, with `title` over their names."""

    def method_details(self) -> tuple[str, list[str]]:
        """Return the end of the methods paragraph, and the references that it cites."""
        return "The estimate shown is that estimator, made non-negative with unit mass.", []

    def estimate_tables(self) -> list[Any]:
        """Return tables that describe the estimate."""
        return []

    @property
    def selected(self) -> int:
        """The winner's position in `candidates`."""
        return self.selection.selected

    @property
    def params(self) -> pd.Series:
        """The winner's tuning."""
        tuning = self.selection.tuning
        return pd.Series(
            tuning,
            dtype=None if len(tuning) == 1 else object,
            name=self.selection.scores[self.selection.owner].family,
        )

    @property
    def candidates(self) -> pd.DataFrame:
        """A row for each candidate: its family, tuning, empirical risk, penalty and criterion, and the gap to the winner."""
        return self._candidates.copy()

    @cached_property
    def _candidates(self) -> pd.DataFrame:
        return self.selection.table()

    @cached_property
    def data_hash(self) -> str:
        """A hash of the data that depends neither on row order nor on chunking."""
        return str(present(self.model.problem.sample).digest())

    def paths(self) -> list[Path]:
        """Return the candidates again, rebuilt from the tally."""
        problem = self.model.problem
        pairs = zip(problem.settings.families, self.requests, strict=True)
        return [family.path(present(problem.tally), request) for family, request in pairs]

    def plot_criterion(self, ax: "Axes | None" = None) -> "Axes":
        """Draw every candidate's criterion against its tuning, with the winner marked."""
        from statsel.density.criterion_plot import plot_criterion

        return plot_criterion(self, ax)

    def summary(self) -> "Summary":
        from statsel.density.document import candidates_table, head
        from statsel.report.summary import Summary

        blocks = [head(self), *self.estimate_tables(), candidates_table(self)]
        return Summary(self.subject, blocks, [f"Selected: {self.selection.description}.", *self.notes])

    def to_document(self) -> Section:
        from statsel.density.document import candidates_table, criterion_figure, head, methods

        paragraph, references = methods([self])
        return Section(
            title=self.subject,
            findings=self.findings(),
            data=Facts("Data and selection", head(self).items),
            notes=self.notes,
            figures=self.figures(),
            tables=[*self.estimate_tables(), candidates_table(self)],
            diagnostics=[criterion_figure(self)] * (len(self.selection.criterion) > 1),
            methods=paragraph,
            references=references,
            provenance=Provenance(self.call, self.seed, self.data_hash),
        )
