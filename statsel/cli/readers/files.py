"""From a CSV, TSV, xlsx or Parquet file to the columns that a command needs."""

import unicodedata
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from statsel import limits
from statsel.cli.readers import spellings, times
from statsel.cli.readers.delimited import read_delimited
from statsel.cli.readers.header import is_number
from statsel.cli.readers.request import FileRequest, Format, Role
from statsel.cli.readers.sheet import Sheet
from statsel.cli.readers.spellings import SAMPLE_CELLS, Hints, Misread, matches
from statsel.data.formula import subset_columns
from statsel.data.frames import as_series
from statsel.data.parts import DatasetParts, Parts
from statsel.data.stream_design import needs_rows
from statsel.errors import StatselError

STREAMED_VALUES = 2**23  # Parquet with more values than this is streamed, where the command can do that
HINTING_COLUMNS = 50  # the columns that are searched for the file's decimal mark
_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".dta", ".sav", ".rds", ".json", ".gz", ".zip", ".feather")


def read_file(
    path: Path, request: FileRequest, declared: Format, *, stream: bool = False
) -> tuple[pd.DataFrame | Parts, list[str]]:
    """Return the requested columns, and notes on what was decided. With `stream`, large Parquet stays on disk."""
    suffix, notes = path.suffix.lower(), list[str]()
    if suffix in _OTHER_FORMATS:
        raise StatselError(f"{suffix} files cannot be read. Save the data as CSV, xlsx or Parquet.")
    with _unreadable_refused(path):
        if path.is_dir() or suffix in (".parquet", ".parq", ".pq"):
            return _read_parquet(path, request, declared, notes, stream), notes
        if suffix in (".xlsx", ".xlsm"):
            from statsel.cli.readers.workbook import read_workbook

            sheet = read_workbook(path, request, declared)
        else:
            sheet = read_delimited(path, request, declared)
    return _frame_of(sheet, request, declared, notes), notes


@contextmanager
def _unreadable_refused(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise StatselError(f"Cannot read {path}: {reason}. Check that it is there and whole.") from None


def _frame_of(sheet: Sheet, request: FileRequest, declared: Format, notes: list[str]) -> pd.DataFrame:
    if not request.named and all(map(is_number, sheet.header)):
        raise StatselError("The file has no row of column names. Add one above the data.")
    aliases = request.aliases(sheet.header)
    roles, cells = request.roles(aliases), sheet.tidied(notes)
    if not declared.keep_totals:
        cells.refuse_labelled_totals({position for position, name in enumerate(aliases) if name in roles})
    reader, texts = _Reader(cells, declared, notes, request.named), dict(zip(aliases, cells.columns, strict=False))
    columns = {name: reader.column(name, texts[name], role) for name, role in roles.items()}
    if not declared.keep_totals:
        measured = [name for name, role in roles.items() if role == "quantity"]
        cells.refuse_sums([columns[name] for name in measured or roles])
    return _table(columns, request)


def _table(columns: dict[str, pd.Series], request: FileRequest) -> pd.DataFrame:
    """Return the columns as a frame. Those that the formula only removes were not read, and stand empty."""
    return pd.DataFrame(columns | {name: np.nan for name in request.named if name not in columns}, copy=False)


def _read_parquet(path: Path, request: FileRequest, declared: Format, notes: list[str], stream: bool) -> Any:
    import pyarrow.dataset

    path.stat()  # for the system's own words on a missing file
    dataset = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
    aliases = request.aliases(dataset.schema.names)
    roles, stored = request.roles(aliases), dict(zip(aliases, dataset.schema.names, strict=True))
    values = dataset.count_rows() * len(roles)
    countable = stream and not needs_rows(request.parsed(aliases)) and not subset_columns(request.subset)[1]
    if countable and values > STREAMED_VALUES and not declared.na:
        return DatasetParts(dataset, aliases)
    remedy = "Only a plain or joint density, without lags, --folds or --na, is streamed. Use one, or fewer rows."
    limits.enforce(values, limits.LOADED_VALUES, "values to load", remedy)
    table = dataset.to_table(columns=[stored[name] for name in roles])
    reader = _Reader(Sheet([], [], lambda: np.arange(1, len(table) + 1), unit="row"), declared, notes, request.named)
    return _table({name: reader.stored(name, table[stored[name]], role) for name, role in roles.items()}, request)


@dataclass(eq=False)
class _Reader:
    """Turns a sheet's columns of text into values."""

    sheet: Sheet
    declared: Format
    notes: list[str]
    named: Container[str]

    def stored(self, name: str, values: Any, role: Role) -> pd.Series:
        """Return a column that has a type of its own. Only text that must be a quantity is read further."""
        text = pa.types.is_string(values.type) or pa.types.is_large_string(values.type)
        if (text and role == "quantity") or self.declared.na:
            return self.column(name, pc.utf8_trim_whitespace(values.cast(pa.string())), role)
        return as_series(values, name)

    def column(self, name: str, texts: Any, role: Role) -> pd.Series:
        """Return a column as numbers, dates, durations, truth values or else text."""
        remarks: list[str] = []
        try:
            values = self._labels(texts, remarks) if role == "label" else self._values(texts, role, remarks)
        except Misread as fault:
            hint = "" if name in self.named else f" To leave the column out, write . - `{name:.60}` in the formula."
            self.sheet.refuse(fault.row, f"{name!r} holds {texts[fault.row].as_py()!r:.60}, {fault.problem}{hint}")
        self.notes += [f"{name!r} {remark}." for remark in remarks]
        return as_series(values, name)

    def _values(self, texts: Any, role: Role, remarks: list[str]) -> Any:
        cells = self._without(texts, spellings.MISSING)
        if (values := self._typed(cells, remarks)) is not None:
            return values
        if role == "quantity":
            spellings.refuse_first(pc.invert(spellings.are_numbers(cells)), spellings.NOT_A_NUMBER)
        return _as_text(self._without(texts, spellings.MISSING_LABELS), remarks)

    def _labels(self, texts: Any, remarks: list[str]) -> Any:
        """Return labels as values, so that they sort as such, unless that would change or merge any."""
        cells = self._without(texts, spellings.MISSING_LABELS)
        distinct = cells.unique().drop_null()
        if not pc.any(matches(distinct, r"^0\d+$|[$€£¥₹%]")).as_py():
            with suppress(Misread):
                values = self._typed(distinct, [])
                if values is not None and as_series(values, "").nunique() == len(distinct):
                    return self._typed(cells, [])
        return _as_text(cells, remarks)

    def _typed(self, cells: Any, remarks: list[str]) -> Any:
        """Return cells as what most of the first ones are, or None if that is text."""
        sample, date_format = cells.drop_null()[:SAMPLE_CELLS], self.declared.date_format
        if not len(sample):
            return cells.cast(pa.float64())
        if date_format and times.follows(sample, date_format):
            return times.read_formatted(cells, date_format)
        if (numbers := spellings.plain_numbers(cells, sample, self.declared.decimal)) is not None:
            return numbers
        if _mostly(spellings.are_numbers(sample)):
            hints = Hints(self.declared.decimal, lambda: self._marks, self.sheet.separator)
            return spellings.read_numbers(cells, hints, remarks)
        if _mostly(matches(sample, times.DURATION)):
            return times.read_durations(cells)
        if _mostly(matches(sample, times.TIME_LIKE)):
            return times.read_dates(cells)
        lowered = pc.ascii_lower(cells)
        return pc.equal(lowered, "true") if set(lowered.unique()[:4].to_pylist()) <= {"true", "false", None} else None

    def _without(self, texts: Any, missing: tuple[str, ...]) -> Any:
        """Return cells with null for the spellings of a missing value."""
        absent = pc.is_in(pc.ascii_lower(texts), pa.array([*missing, *map(_ascii_lower, self.declared.na)]))
        return pc.if_else(absent, None, texts) if pc.any(absent).as_py() else texts

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks that the file's columns show beyond doubt."""
        samples = (column[:SAMPLE_CELLS] for column in self.sheet.columns[:HINTING_COLUMNS])
        shown = [spellings.marks_shown(self._without(sample, spellings.MISSING)) for sample in samples]
        return {mark for marks in shown if len(marks) == 1 for mark in marks}


def _as_text(cells: Any, remarks: list[str]) -> Any:
    """Return labels with each accent encoded in one way, and remark on two that differ only in case."""
    distinct = cells.unique().drop_null()
    written = distinct.to_pylist()
    labels = [unicodedata.normalize("NFC", label) for label in written]
    seen: dict[str, str] = {}
    for label in labels:
        if (other := seen.setdefault(label.casefold(), label)) != label:
            remarks.append(f"holds both {other!r:.40} and {label!r:.40}, which count as different labels")
            break
    return cells if labels == written else pa.array(labels).take(pc.index_in(cells, distinct))


def _mostly(mask: Any) -> bool:
    return bool(pc.mean(mask).as_py() >= 0.5)


def _ascii_lower(text: str) -> str:
    return text.strip().encode(errors="replace").lower().decode()
