"""One problem for each group."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from statsel.arrays import Ints
from statsel.data.columns import Labels, rows_by_label
from statsel.data.formula import Term
from statsel.density.problem import Fit, Problem, RowWeights
from statsel.density.settings import Settings
from statsel.errors import StatselError, TooLittleData
from statsel.progress import progress
from statsel.results.base import Result
from statsel.results.storable import RAW, storable
from statsel.tally.rows import count_rows


@storable("grouped-problem")
@dataclass(frozen=True, eq=False)
class GroupedProblem(Problem):
    """Each group's problem, or else the reason why it has none. `unlabelled` rows belong to no group."""

    name: str
    problems: dict[Any, Problem | str]
    unlabelled: int
    codes: Ints | None = field(metadata=RAW)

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
        return cls.checked(groups.name, problems, int((groups.codes < 0).sum()), settings, groups.codes)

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

        rows: list[Ints] = []
        if fit.labels is not None and self.codes is not None:
            rows = rows_by_label(Labels(self.name, self.codes, list(self.problems)))
        results, failures = {}, {}
        for position, (level, problem) in enumerate(
            progress(self.problems.items(), "Fitting groups", len(self.problems))
        ):
            if isinstance(problem, str):
                failures[level] = problem
                continue
            record = fit.record | {
                "model": fit.record["model"].of_group(problem),
                "call": f"{fit.record['call']}[{level!r}]",
            }
            labels = fit.labels[rows[position]] if fit.labels is not None else None
            try:
                results[level] = problem.solve(replace(fit, labels=labels, record=record))
            except TooLittleData as error:
                failures[level] = str(error)
        if not results:
            reason = next(iter(failures.values()), "Every label is missing.")
            raise StatselError(f"No group of {self.name!r} can be fitted. {reason}")
        notes = [f"{count_rows(self.unlabelled)} dropped for a missing {self.name}."] * bool(self.unlabelled)
        notes += [f"The group {level!r} was not fitted: {reason}" for level, reason in failures.items()]
        return GroupedResult(
            **fit.record,
            nobs=int(np.sum([result.nobs for result in results.values()])),
            n_dropped=self.unlabelled + int(np.sum([result.n_dropped for result in results.values()])),
            notes=tuple(notes),
            name=self.name,
            results=results,
            failures=failures,
        )
