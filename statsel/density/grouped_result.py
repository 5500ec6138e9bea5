"""One density result for each group."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statsel.data.columns import group_labels_of, rows_by_label
from statsel.data.frames import Frame
from statsel.density.group_tables import GroupTables
from statsel.density.univariate.result import DensityResult
from statsel.errors import StatselError, present, suggestion
from statsel.report.document import Facts, Figure, Provenance, Section, Table
from statsel.results.base import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.density.model import DensitySelection
    from statsel.report.summary import Summary

SHOWN_GROUPS = 30
NOTED_GROUPS = 12
LEADING_NOTES = 6  # on single groups; more would bury the results, and go to the appendix
TOLD_GROUPS = 3  # a sentence for each; with more groups, the last sentence says which were left out


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GroupedResult(Result, GroupTables):
    """A mapping from each group to its result. `failures` gives the reason for each group that has none."""

    model: "DensitySelection"
    name: str
    results: dict[Any, Any]
    failures: dict[Any, str]

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __getitem__(self, level: Any) -> Any:
        if level in self.failures:
            raise NoSuchGroup(f"The group {level!r} was not fitted: {self.failures[level]}")
        if level not in self.results:
            listed = ", ".join(map(repr, islice(self.results, 10)))
            raise NoSuchGroup(
                f"{self.name!r} has no group {level!r}.{suggestion(level, self.results)} Its groups include {listed}."
            )
        return self.results[level]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    @property
    def params(self) -> pd.Series:
        """The selected tuning, by group and name."""
        entries = {(level, name): v for level, result in self.items() for name, v in result.selection.tuning.items()}
        return pd.Series(entries).rename_axis([self.name, None])

    def predict(self, data: Any) -> pd.Series:
        """Return the density for each row of a frame under its own group's fit; NaN if its group is missing.

        Parameters
        ----------
        data
            A frame with the columns that the formula reads, those of the groups included.
        """
        frame, formula = Frame(data), present(self.model.formula)
        groups = group_labels_of({term.name: term.evaluate(frame) for term in formula.groups})
        needed = {name: frame[name] for term in (*formula.left, *formula.right) for name in term.columns}
        density = np.full(frame.rows, np.nan)
        for level, rows in zip(groups.levels, rows_by_label(groups), strict=True):
            if level not in self.failures:
                density[rows] = self[level].predict({name: series.iloc[rows] for name, series in needed.items()})
        return pd.Series(density, frame.index, name="density")

    def _largest(self, count: int) -> dict[Any, Any]:
        kept = set(sorted(self, key=lambda level: -self[level].nobs)[:count])
        return {level: result for level, result in self.items() if level in kept}

    def _drawn(self) -> tuple[dict[str, Any], str]:
        """Return the largest groups that one picture can hold, and a title that says if those are not all."""
        drawn = {_text(level): result for level, result in self._largest(self._first.DRAWN_GROUPS).items()}
        return drawn, self.name + (f" (largest {len(drawn)} of {len(self):,})" if len(drawn) < len(self) else "")

    def plot(self, ax: "Axes | None" = None, **style: Any) -> Any:
        """Draw the groups' estimates together: the largest, if there are too many.

        Parameters
        ----------
        ax
            The axes to draw on; by default those of a new figure.
        **style
            Matplotlib's options for the lines.
        """
        return self._first.plot_together(*self._drawn(), ax, **style)

    def plot_hazard(self, ax: "Axes | None" = None, **style: Any) -> Any:
        """Draw the groups' hazards together, if the times are censored.

        Parameters
        ----------
        ax, **style
            As for `plot`.
        """
        return self._member(self._first, "plot_hazards_together")(*self._drawn(), ax, **style)

    @property
    def _first(self) -> Any:
        return next(iter(self.values()))

    @property
    def subject(self) -> str:
        """What was estimated."""
        return f"{self._first.subject}, by {self.name}"

    def _facts(self) -> list[tuple[str, Any]]:
        items = [("No. observations", self.nobs), ("No. dropped", self.n_dropped), ("No. groups", len(self))]
        return items + [("Groups not fitted", len(self.failures))] * bool(self.failures)

    def _table(self, *, figures: bool = True, selected: bool = True) -> Table:
        """Return a row for each group, with the key figures of its estimate, or what was selected, or both."""

        def columns(result: Any) -> dict[str, Any]:
            found = {"n": result.nobs} | (result.key_figures() if figures else {})
            return found | ({"selected": result.selection.description} if selected else {})

        rows = [[_text(level), *columns(result).values()] for level, result in self.items()]
        title = "Groups" if figures else "The estimate selected in each group"
        return Table(title, [self.name, *columns(self._first)], rows, shown=SHOWN_GROUPS)

    def _sorted_notes(self) -> tuple[list[str], list[str]]:
        """Return the notes on all the groups, and those on only some. A note that several share is given once."""
        groups_of: dict[str, list[str]] = {}
        for level, result in self._largest(NOTED_GROUPS).items():
            for note in result.notes:
                groups_of.setdefault(note, []).append(_text(level))
        common = [*self.notes[:NOTED_GROUPS]]
        common += [f"In all, {len(self.failures):,} groups were not fitted."] * (len(self.notes) > NOTED_GROUPS)
        common += [note for note, levels in groups_of.items() if len(levels) == len(self)]
        some = [f"{'; '.join(levels)}: {note}" for note, levels in groups_of.items() if len(levels) < len(self)]
        cut = f"Notes are shown for the {NOTED_GROUPS} largest groups; each group's result has its own."
        return common, some + [cut] * (len(self) > NOTED_GROUPS)

    def summary(self) -> "Summary":
        from statsel.report.summary import Summary

        head = Facts("", [*self._facts(), ("Method", self._first.criterion_name)])
        return Summary(self.subject, [head, self._table()], list(chain(*self._sorted_notes())))

    def _findings(self) -> list[str]:
        from statsel.density.univariate.document import group_findings, has_telling_median

        lost = [f"No estimate could be made for {len(self.failures):,} more of the groups."] if self.failures else []
        named = {_text(level): result for level, result in self.items()}
        if hasattr(self._first, "findings_together"):
            return [*self._first.findings_together(named, self.name), *lost]
        if all(isinstance(each, DensityResult) and has_telling_median(each) for each in self.values()):
            return group_findings(named, self.name) + lost
        told = self._largest(TOLD_GROUPS if len(self) <= TOLD_GROUPS else TOLD_GROUPS - 1)
        findings = [f"{self.name} = {_text(level)}: {result.findings()[0]}" for level, result in told.items()]
        some = [f"These are the {len(told)} largest of the {len(self):,} groups."] if len(told) < len(self) else []
        return findings + some + lost

    def _figure(self, alt: str) -> Figure:
        from statsel.density.univariate.group_plots import height_for

        drawn = min(len(self), self._first.DRAWN_GROUPS)
        some = f" Only the {drawn} largest of the {len(self):,} groups are drawn." if drawn < len(self) else ""
        caption = f"The estimate for each value of {self.name}.{some}"
        height = height_for(drawn) if isinstance(self._first, DensityResult) else Figure.size[1]
        return Figure(lambda canvas: self.plot(canvas.add_subplot()), caption, alt, (Figure.size[0], height))

    def to_document(self) -> Section:
        from statsel.density.common.document import methods

        findings, (notes, some) = self._findings(), self._sorted_notes()
        notes, later = (notes + some, []) if len(some) <= LEADING_NOTES else (notes, some)
        paragraph, references = methods(list(self.values()))
        digest = hashlib.sha256(repr([(level, result.data_hash) for level, result in self.items()]).encode())
        return Section(
            title=self.subject,
            findings=findings,
            data=Facts("The rows that were used", self._facts()),
            notes=notes,
            figures=[self._figure(" ".join(findings))],
            tables=[self._table(selected=False)],
            diagnostics=[self._table(figures=False), *later],
            methods=paragraph,
            references=references,
            provenance=Provenance(self.call, self.seed, digest.hexdigest()[:16]),
        )


class NoSuchGroup(StatselError, KeyError):
    """A group that has no result. As a KeyError, it lets `in` and `get` answer."""

    __str__ = ValueError.__str__


def _text(level: Any) -> str:
    return (
        ", ".join(map(_text, level))
        if isinstance(level, tuple)
        else f"{level:.12g}"
        if isinstance(level, float)
        else str(level)
    )
