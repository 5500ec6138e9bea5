"""From a CSV, TSV, xlsx or Parquet file to the columns that a command needs."""

import unicodedata
from collections import Counter
from collections.abc import Container
from contextlib import suppress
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
from statsel.cli.readers.header import NO_HEADER, is_number
from statsel.cli.readers.request import FileRequest, Format, Role
from statsel.cli.readers.sheet import TELLING_COLUMNS, Sheet
from statsel.cli.readers.spellings import SAMPLE_CELLS, Misread, first_true, matches, mostly
from statsel.data.blocks import BLOCK_ROWS, Parts
from statsel.data.columns import sort_of
from statsel.data.frames import as_series, stored_index
from statsel.errors import StatselError

STREAMED_VALUES = 2**23  # Parquet with more values than this is streamed, where the command can do that
MEASURED = ("quantity", "variable")
_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".dta", ".sav", ".rds", ".json", ".gz", ".zip", ".feather")


def read_file(
    path: Path, request: FileRequest, declared: Format, *, stream: bool = False
) -> tuple[pd.DataFrame | Parts, list[str]]:
    """Return the requested columns, and notes on what was decided. With `stream`, large Parquet stays on disk."""
    suffix, notes = path.suffix.lower(), list[str]()
    if suffix in _OTHER_FORMATS:
        raise StatselError(f"{suffix} files cannot be read. Unpack or save the data as CSV, xlsx or Parquet.")
    try:
        if path.is_dir() or suffix in (".parquet", ".parq", ".pq"):
            data = _read_parquet(path, request, declared, notes, stream)
        elif suffix in (".xlsx", ".xlsm"):
            from statsel.cli.readers.workbook import read_workbook

            data = _columns_of(read_workbook(path, request, declared), request, declared, notes)
        else:
            data = _columns_of(read_delimited(path, request, declared, notes), request, declared, notes)
    except (OSError, pa.ArrowException, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise StatselError(f"Cannot read {path}: {reason}. Check that it is there and whole.") from None
    if isinstance(data, dict):  # columns that the formula only removes were not read, and stand empty
        data = pd.DataFrame(data | {name: np.nan for name in request.named if name not in data}, copy=False)
    return data, notes


def _columns_of(sheet: Sheet, request: FileRequest, declared: Format, notes: list[str]) -> dict[str, pd.Series]:
    if not request.named and all(map(is_number, sheet.header)):
        raise StatselError(NO_HEADER)
    aliases = request.aliases(sheet.header)
    roles, cells = request.roles(aliases), sheet.tidied(notes)
    if not declared.keep_totals:
        cells.refuse_labelled_totals({position for position, name in enumerate(aliases) if name in roles})
    reader, texts = _Reader(cells, declared, notes, request.named), dict(zip(aliases, cells.columns, strict=False))
    columns = {name: reader.column(name, texts[name], role) for name, role in roles.items()}
    if not declared.keep_totals:
        cells.refuse_sums([columns[name] for name in [name for name in roles if roles[name] in MEASURED] or roles])
    return columns


def _read_parquet(path: Path, request: FileRequest, declared: Format, notes: list[str], stream: bool) -> Any:
    from statsel.data.datasets import DatasetParts, open_parquet

    dataset = open_parquet(path)
    index = set(stored_index(dataset.schema)) - set(request.named)
    aliases = ["" if name in index else name for name in request.aliases(dataset.schema.names)]
    roles, parts = request.roles(aliases), DatasetParts(dataset, aliases)
    values = (rows := dataset.count_rows()) * len(roles)
    wide = request.compares and rows <= BLOCK_ROWS and values <= limits.LOADED_VALUES  # tests can resample these rows
    if stream and values > STREAMED_VALUES and not (wide or declared.na) and request.countable(aliases):
        return parts
    remedy = "This call cannot be streamed. Save the rows and columns that it needs as a smaller file."
    limits.enforce(values, limits.LOADED_VALUES, "values to load", remedy)
    table = parts.load(list(roles))
    reader = _Reader(Sheet([], [], np.arange(1, len(table) + 1), unit="row"), declared, notes, request.named)
    return {name: reader.column(name, table[name], role) for name, role in roles.items()}


@dataclass(eq=False)
class _Reader:
    """Turns a sheet's columns into values."""

    sheet: Sheet
    declared: Format
    notes: list[str]
    named: Container[str]

    def column(self, name: str, cells: Any, role: Role) -> pd.Series:
        """Return text as numbers, dates, durations, truth values or labels. A type that Parquet stored is kept."""
        remarks, values, absent = list[str](), cells, Counter[str]()
        if self.sheet.columns or (cells.type in (pa.string(), pa.large_string()) and role in MEASURED):
            values = self._read(name, cells if self.sheet.columns else pc.utf8_trim_whitespace(cells), role, remarks)
            lost = cells.filter(pa.array(np.asarray(as_series(values, name).isna()))).value_counts()
            absent.update({each["values"]: each["counts"] for each in lost.to_pylist()})
        series = as_series(values, name)
        for code in self.declared.na:  # -999 also stands for -999.0, and reaches stored values
            with suppress(ValueError, TypeError):
                coded = (series == (float(code) if sort_of(series) == "numbers" else code)).fillna(False).astype(bool)
                series, absent = series.mask(coded) if coded.any() else series, absent + Counter({code: coded.sum()})
        if listed := ", ".join(f"{text!r:.30} (in {n:,} of its cells)" for text, n in absent.most_common(6) if text):
            advice = ". If a dash is zero, write 0" * bool(absent.keys() & set("-–—"))
            advice += ". If that is a label, pass it to --not-na" * (sort_of(series) == "texts")
            remarks.append(f"was read as missing where it holds {listed}{advice}")
        self.notes += [f"{name!r} {remark}." for remark in remarks]
        return series

    def _read(self, name: str, texts: Any, role: Role, remarks: list[str]) -> Any:
        if (row := first_true(pc.equal(texts, spellings.UNCALCULATED))) is not None:
            self.sheet.refuse(row, f"{name!r} holds a formula that was never calculated. Open and save it in Excel.")
        try:
            if role == "label":
                return self._labels(texts, remarks)
            if (values := self._typed(cells := self._without(texts, spellings.MISSING), remarks)) is not None:
                return values
            if role == "quantity":
                spellings.refuse_first(pc.invert(spellings.are_numbers(cells)), spellings.NOT_A_NUMBER)
            return _as_text(self._without(texts, spellings.MISSING_LABELS), remarks)
        except Misread as fault:
            hint = "" if name in self.named else f" To leave the column out, write . - `{name:.60}` in the formula."
            self.sheet.refuse(fault.row, f"{name!r} holds {texts[fault.row].as_py()!r:.60}, {fault.problem}{hint}")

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
        sample, declared = cells.drop_null()[:SAMPLE_CELLS], self.declared
        if not len(sample):
            return cells.cast(pa.float64())
        if declared.date_format and (dates := times.read_formatted(cells, sample, declared.date_format)) is not None:
            return dates
        if (numbers := spellings.plain_numbers(cells, sample, declared.decimal)) is not None:
            return numbers
        if mostly(spellings.are_numbers(sample)):
            return spellings.read_numbers(cells, declared.decimal, lambda: self._marks, self.sheet.separator, remarks)
        if mostly(matches(sample, times.DURATION)):
            return times.read_durations(cells)
        if mostly(matches(sample, times.TIME_LIKE)):
            return times.read_dates(cells)
        lowered = pc.ascii_lower(cells)
        return pc.equal(lowered, "true") if set(lowered.unique()[:4].to_pylist()) <= {"true", "false", None} else None

    def _without(self, texts: Any, missing: tuple[str, ...]) -> Any:
        """Return cells with null for the spellings of a missing value."""
        given, kept = ({*map(_ascii_lower, option)} for option in (self.declared.na, self.declared.not_na))
        absent = pc.is_in(pc.ascii_lower(texts), pa.array({*missing, *given} - kept, pa.string()))
        return pc.if_else(absent, None, texts) if pc.any(absent).as_py() else texts

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks that the file's columns show beyond doubt."""
        samples = (column[:SAMPLE_CELLS] for column in self.sheet.columns[:TELLING_COLUMNS])
        shown = [spellings.marks_shown(self._without(sample, spellings.MISSING)) for sample in samples]
        return {mark for marks in shown if len(marks) == 1 for mark in marks}


def _as_text(cells: Any, remarks: list[str]) -> Any:
    """Return labels with accents and spaces written in one way, and remark on two that differ only in case."""
    distinct = cells.unique().drop_null()
    written = distinct.to_pylist()
    labels = [" ".join(unicodedata.normalize("NFC", label).split()) for label in written]
    seen: dict[str, str] = {}
    for label in labels:
        if (other := seen.setdefault(label.casefold(), label)) != label:
            remarks.append(f"holds both {other!r:.40} and {label!r:.40}, which count as different labels")
            break
    return cells if labels == written else pa.array(labels).take(pc.index_in(cells, distinct))


def _ascii_lower(text: str) -> str:
    return text.strip().encode(errors="replace").lower().decode()
