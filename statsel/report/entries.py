"""The list that the analyst gives a report, sorted into results and what goes around them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from matplotlib.artist import Artist

from statsel.errors import StatselError
from statsel.report.document import Block, OwnFigure, Section, Table
from statsel.report.grid import FOLDED_ROWS

MOST_COLUMNS = 40  # of a user's table; more cannot be read on a page


@runtime_checkable
class Reportable(Protocol):
    """Anything that can describe itself for a report, as every result can."""

    def to_document(self) -> Section: ...


@dataclass(frozen=True)
class Entry:
    """A result under the analyst's `heading`, with what they put `before` it and the exhibits straight `after` it."""

    before: list[Block]
    heading: str | None
    result: Reportable
    after: list[Block] = field(default_factory=list)


@dataclass(frozen=True)
class Outline:
    """The results of a report, and the discussion that closes it."""

    entries: list[Entry]
    closing: list[Block]
    labels: Mapping[str, str]

    @classmethod
    def of(cls, given: Any, labels: Mapping[str, str]) -> "Outline":
        """Sort what `Report` was given."""
        entries: list[Entry] = []
        waiting: list[Block] = []
        for each in _listed(given):
            heading, item = each if isinstance(each, tuple) and len(each) == 2 else (None, each)
            if isinstance(each, str):
                waiting += paragraphs(each)
            elif isinstance(heading, Reportable) or _is_exhibit(heading):
                raise StatselError("In a pair, the heading or caption comes first, as in ('Waits', result).")
            elif isinstance(item, Reportable):
                entries.append(Entry(waiting, None if heading is None else str(heading), item))
                waiting = []
            elif _is_exhibit(item):
                place = entries[-1].after if entries and not waiting else waiting
                place.append(_exhibit(item, "" if heading is None else str(heading), labels))
            else:
                remedy = "Pass results, text, data frames, Matplotlib figures or (heading, item) pairs."
                remedy = "Call its fit() first." if hasattr(item, "fit") else remedy
                raise StatselError(f"A report cannot hold a {type(item).__name__} ({item!r:.60}). {remedy}")
        if not entries:
            raise StatselError("The report has no result. Pass at least one, as in Report([model.fit()]).")
        return cls(entries, waiting, labels)

    def sections(self) -> list[tuple[list[Block], Section, list[Block]]]:
        """Return each result's section, between what comes before it and after it."""
        return [(entry.before, self._section(entry), entry.after) for entry in self.entries]

    def _section(self, entry: Entry) -> Section:
        with_labels = getattr(entry.result, "_labelled_document", None) if self.labels else None
        section: Section = with_labels(self.labels) if with_labels else entry.result.to_document()
        return section if entry.heading is None else replace(section, title=entry.heading)


def checked_labels(labels: Any) -> dict[str, str]:
    """Return the option `labels` as a dict from the text of each name."""
    given = labels.to_dict() if isinstance(labels, pd.Series) else {} if labels is None else labels
    if not isinstance(given, Mapping) or not all(isinstance(label, str) and label for label in given.values()):
        raise StatselError(
            f"labels={labels!r:.60} cannot be used. Pass a dict from columns to text, as in {{'t': 'Time (days)'}}."
        )
    return {str(name): label for name, label in given.items()}


def paragraphs(text: str) -> list[str]:
    """Return the paragraphs of `text`, which empty lines divide."""
    parts = (re.sub(r"\s*\n\s*", " ", part.strip()) for part in re.split(r"\n\s*\n", str(text)))
    return [part for part in parts if part]


def _listed(given: Any) -> Iterable[Any]:
    if isinstance(given, Reportable | str) or _is_exhibit(given):  # first, since a result by group is a mapping too
        return [given]
    if isinstance(given, Mapping):
        return given.items()
    return given if isinstance(given, Iterable) else [given]


def _canvas(item: Any) -> Any:
    """Return the whole figure of a figure, of axes, of an array of axes or of a seaborn grid; else None."""
    if isinstance(item, np.ndarray) and item.dtype == object and item.size:
        item = item.flat[0]
    drawn = item if isinstance(item, Artist) else getattr(item, "figure", None)
    return drawn.get_figure(root=True) if isinstance(drawn, Artist) else None


def _is_table(item: Any) -> bool:
    if isinstance(item, pd.Series):  # which may as well hold results
        return not (item.dtype == object and any(isinstance(value, Reportable) for value in item))
    return isinstance(item, pd.DataFrame) or hasattr(item, "to_pandas")


def _is_exhibit(item: Any) -> bool:
    return _is_table(item) or _canvas(item) is not None


def _exhibit(item: Any, caption: str, labels: Mapping[str, str]) -> Table | OwnFigure:
    if not _is_table(item):
        return OwnFigure(_canvas(item), caption, labels)
    first = item[:FOLDED_ROWS].to_pandas() if hasattr(type(item), "to_pandas") else item.iloc[:FOLDED_ROWS]
    frame = first.to_frame("" if first.name is None else first.name) if isinstance(first, pd.Series) else first
    if not 0 < frame.shape[1] <= MOST_COLUMNS:
        raise StatselError(
            f"The table {caption!r:.60} has {frame.shape[1]:,} columns, and a page holds 1 to {MOST_COLUMNS}. "
            "Choose the columns to show, or transpose it."
        )
    index = frame.index
    numbering = (
        index.names == [None] and index.dtype.kind == "i"
    )  # the positions of rows, which mean nothing to readers
    stubs = [] if numbering else [index.get_level_values(level) for level in range(index.nlevels)]
    names = [*(stub.name for stub in stubs), *frame.columns]
    columns = [*(_cells(stub.to_series()) for stub in stubs), *(_cells(column) for _, column in frame.items())]
    if stubs and stubs[0].isin(list(labels)).any():  # a row for each variable, as in a table of correlations
        columns[0] = [_name(name, labels) for name in stubs[0]]
    header = [_name(name, labels) for name in names]
    return Table(caption, header, list(zip(*columns, strict=True)), omitted=len(item) - len(frame))


def _name(name: Any, labels: Mapping[str, str]) -> str:
    parts = (str(part) for part in (name if isinstance(name, tuple) else (name,)) if part is not None)
    return ", ".join(labels.get(part, part) for part in parts if part)


def _cells(column: pd.Series) -> list[Any]:
    """Return a column's values. Years, and numbers that the analyst has rounded, keep their form."""
    known = column.dropna()
    shown: Any = column
    if column.dtype.kind in "mM" or (column.dtype.kind in "iu" and known.between(1000, 9999).all()):
        shown = column.astype(str)
    elif column.dtype.kind == "f" and (known.abs() < 1e12).all():
        decimals = next((count for count in range(5) if (known.round(count) == known).all()), None)
        comma = "" if decimals == 0 and known.between(1000, 9999).all() else ","
        shown = column if decimals is None else [f"{value:{comma}.{decimals}f}" for value in column.fillna(0)]
    return [None if missing else value for value, missing in zip(shown, column.isna(), strict=True)]
