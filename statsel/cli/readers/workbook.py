"""Excel workbooks, cut into cells."""

import re
import warnings
from collections.abc import Callable, Iterator
from datetime import timedelta
from decimal import Decimal
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import openpyxl
import pandas as pd

from statsel.cli.readers.header import HEAD_ROWS, Splitter, find_header, refuse_headless, width_of
from statsel.cli.readers.request import FileRequest, Format
from statsel.cli.readers.sheet import Sheet
from statsel.cli.readers.spellings import UNCALCULATED
from statsel.errors import StatselError, suggestion
from statsel.progress import progress


def read_workbook(path: Path, request: FileRequest, declared: Format) -> Sheet:
    """Return the cells under the header, from the one sheet that has the requested columns."""
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # of styles, which touch no value
            return _sheet_in(file, request, declared)
    except StatselError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise StatselError(f"The file is not a readable workbook ({error}). Save it again as .xlsx or CSV.") from None


def _sheet_in(file: Any, request: FileRequest, declared: Format) -> Sheet:
    opened = partial(openpyxl.load_workbook, file, read_only=True, keep_links=False)
    stale = re.search(rb'fullCalcOnLoad="(1|true)"', ZipFile(file).read("xl/workbook.xml"))
    sheets, calculated = _chosen_sheets(opened(), declared.sheet), cache(partial(opened, data_only=True))
    rows = partial(_rows, calculated, (None, 0) if stale else (None,), declared)  # XlsxWriter stores zeros
    heads = {name: _head(rows(sheet)) for name, sheet in sheets.items()}
    found = {name: header for name, head in heads.items() if (header := find_header(*head, request))}
    if not found:
        refuse_headless(*max(heads.values(), key=lambda head: len(head[0]), default=({}, [])), request)
    if len(found := {name: header for name, header in found.items() if header.below} or found) > 1:
        raise StatselError(f"The sheets {', '.join(map(repr, found))} all have these columns. Pass --sheet NAME.")
    ((name, header),) = found.items()
    width = width_of(header.cells)
    below = ((number, cells[:width]) for number, cells in rows(sheets[name]) if number > header.row)
    return Sheet.of_rows(header.cells[:width], below, "", "row")


def _head(rows: Iterator[tuple[int, list[str]]]) -> tuple[dict[int, str], list[Splitter]]:
    """Return the first rows as `find_header` takes them. A sheet is a grid, so no row ends early."""
    head = dict(islice((row for row in rows if row[1]), HEAD_ROWS))
    width = max(map(len, head.values()), default=0)
    return {row: cells[0] for row, cells in head.items()}, [lambda row: head[row] + [""] * (width - len(head[row]))]


def _chosen_sheets(book: Any, name: str | None) -> dict[str, Any]:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if name is None:
        return {title: sheet for title, sheet in sheets.items() if sheet.sheet_state == "visible"}
    if name not in sheets:
        listed = ", ".join(map(repr, sheets))
        raise StatselError(f"There is no sheet {name!r}.{suggestion(name, sheets)} The sheets are {listed}.")
    return {name: sheets[name]}


def _rows(calculated: Callable[[], Any], unset: Any, declared: Format, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's number and cells, and one empty row for each gap. A formula gives its stored result."""
    total, results, filled = vars(sheet).setdefault("declared_rows", sheet.max_row or 0), None, False
    sheet.reset_dimensions()  # some programs declare too few rows
    for number, row in enumerate(progress(sheet.iter_rows(), "Reading", total), 1):
        if results is None and any(cell.data_type == "f" for cell in row):
            calculated()[sheet.title].reset_dimensions()
            results = calculated()[sheet.title].iter_rows(min_row=number)
        pairs = zip(row, next(results) if results else row, strict=True)
        cells = [_text(shown, unset if cell.data_type == "f" else (), declared.decimal or ".") for cell, shown in pairs]
        before, filled = filled, any(map(str.strip, cells)) and not declared.skips(number)
        if filled or before:
            yield number, cells * filled


def _text(cell: Any, unset: Any, decimal: str) -> str:
    """Return a cell as text that can be read in only one way. A percentage is as shown, which is how CSV has it."""
    value, unit = cell.value, ""
    if value in unset and cell.data_type == "n":
        return UNCALCULATED
    if type(value) in (int, float) and cell.has_style and re.match(r'([^"\\%]|"[^"]*"|\\.)*%', cell.number_format):
        value, unit = float(Decimal(repr(value)) * 100), "%"
    if isinstance(value, float):
        return re.sub(r"\.\d{3}$", r"\g<0>0", repr(value)).replace(".", decimal) + unit  # 1.2340 is no thousand
    return "" if value is None else str(pd.Timedelta(value) if isinstance(value, timedelta) else value)
