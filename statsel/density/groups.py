"""One problem for each group."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statsel.arrays import Ints
from statsel.data.columns import Labels, rows_by_label
from statsel.data.findings import Dropped
from statsel.data.formula import Term
from statsel.density.common.problem import Problem, RowWeights
from statsel.density.common.settings import Settings
from statsel.errors import StatselError, TooLittleData, present
from statsel.persistence.pickling import LIVE
from statsel.progress import progress
from statsel.results.base import Result
from statsel.selection.loop import Fit

if TYPE_CHECKING:
    from statsel.data.stream import Stream


@dataclass(frozen=True, eq=False)
class GroupedProblem(Problem):
    """Each group's problem, or else the reason why it has none. `unlabelled` rows belong to no group.

    `repeated` holds each group's number of rows, where frequency weights make it differ from what `codes` show.
    """

    name: str
    problems: dict[Any, Problem | str]
    unlabelled: int
    codes: Ints | None
    stream: "Stream | None" = field(default=None, metadata=LIVE)
    repeated: Ints | None = None

    @classmethod
    def of(
        cls,
        groups: Labels,
        values: Mapping[Term, pd.Series],
        weights: RowWeights,
        settings: Settings,
        build: Callable[[Mapping[Term, pd.Series], RowWeights], Problem],
    ) -> "GroupedProblem":
        """Split the rows, and `build` a problem from each group's."""
        problems: dict[Any, Problem | str] = {}
        parts = zip(groups.levels, rows_by_label(groups), strict=True)
        for level, rows in progress(parts, "Reading groups", len(groups.levels)):
            try:
                problems[level] = build(
                    {term: series.iloc[rows] for term, series in values.items()}, weights.take(rows)
                )
            except TooLittleData as error:
                problems[level] = str(error)
        repeats = None if weights.repeats is None else np.nan_to_num(weights.repeats, nan=1, posinf=1, neginf=1)
        sizes = np.bincount(groups.codes + 1, repeats, len(problems) + 1).astype(np.intp)
        problem = cls.checked(groups.name, problems, int(sizes[0]), settings, groups.codes)
        return problem if repeats is None else replace(problem, repeated=sizes[1:])

    @classmethod
    def checked(
        cls,
        name: str,
        problems: dict[Any, Problem | str],
        unlabelled: int,
        settings: Settings,
        codes: Ints | None = None,
    ) -> "GroupedProblem":
        """Return the problem, unless missing labels are refused."""
        if unlabelled and settings.missing == "raise":
            raise StatselError(f"{unlabelled:,} rows have no {name!r}. Fill them, or pass missing='drop'.")
        return cls(name, problems, unlabelled, codes)

    @property
    def rows(self) -> int:
        return 0 if self.codes is None else len(self.codes)

    def solve(self, fit: Fit) -> Result:
        from statsel.density.grouped_result import GroupedResult

        outcomes = self._outcomes(fit)
        results = {level: outcome for level, outcome in outcomes.items() if not isinstance(outcome, str)}
        failures = {level: outcome for level, outcome in outcomes.items() if isinstance(outcome, str)}
        if not results:
            reason = next(iter(failures.values()), "Every label is missing.")
            raise StatselError(f"No group of {self.name!r} can be fitted. {reason}")
        notes = [str(Dropped(self.unlabelled, self.name))] if self.unlabelled else []
        notes += [f"The group {level!r} was not fitted: {reason}" for level, reason in failures.items()]
        unfitted = sum(size for level, size in self._sizes().items() if level in failures)
        return GroupedResult(
            **fit.record,
            nobs=int(np.sum([result.nobs for result in results.values()])),
            n_dropped=self.unlabelled + unfitted + int(np.sum([result.n_dropped for result in results.values()])),
            notes=tuple(notes),
            name=self.name,
            results=results,
            failures=failures,
        )

    def _sizes(self) -> Mapping[Any, int]:
        """Return the number of rows in each group."""
        if self.stream is not None:
            return self.stream.layout.repeated
        counted = np.bincount(present(self.codes) + 1, minlength=len(self.problems) + 1)[1:]
        return dict(zip(self.problems, (counted if self.repeated is None else self.repeated).tolist(), strict=True))

    def _outcomes(self, fit: Fit) -> dict[Any, Result | str]:
        """Return each group's result, or the reason why it has none."""
        labels = {}
        if fit.labels is not None and self.codes is not None:
            members = rows_by_label(Labels(self.name, self.codes, list(self.problems)))
            labels = {level: fit.labels[rows] for level, rows in zip(self.problems, members, strict=True)}

        def outcome(level: Any) -> Result | str:
            if isinstance(problem := self.problems[level], str):
                return problem
            own = {"model": fit.record["model"].of_group(problem), "call": f"{fit.record['call']}[{level!r}]"}
            try:
                return problem.solve(replace(fit, labels=labels.get(level), record=fit.record | own))
            except TooLittleData as error:
                return str(error)

        if self.stream is not None:
            return self.stream.each(outcome, "Fitting groups")
        return {level: outcome(level) for level in progress(self.problems, "Fitting groups", len(self.problems))}
