"""Excel workbooks, cut into cells."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd

from statsel.cli.readers.header import HEAD_ROWS, find_header, refuse_headless
from statsel.cli.readers.request import FileRequest, Format
from statsel.cli.readers.sheet import Sheet
from statsel.errors import StatselError, suggestion
from statsel.progress import progress


def read_workbook(path: Path, request: FileRequest, declared: Format) -> Sheet:
    """Return the cells under the header, from the one sheet that has the requested columns."""
    with path.open("rb") as file, _damage_refused(), closing(_opened(file)) as book:
        sheets = _chosen_sheets(book, declared.sheet)
        heads = {name: dict(islice(_rows(sheet, declared), HEAD_ROWS)) for name, sheet in sheets.items()}
        headers = {name: find_header(list(head), [head.__getitem__], request) for name, head in heads.items()}
        found = {name: header for name, header in headers.items() if header is not None}
        if not found:
            head = max(heads.values(), key=len, default={})
            refuse_headless(list(head), [head.__getitem__], request)
        found = {name: header for name, header in found.items() if header.row < max(heads[name])} or found
        if len(found) > 1:
            raise StatselError(f"The sheets {', '.join(map(repr, found))} all have these columns. Pass --sheet NAME.")
        ((name, header),) = found.items()
        width = len(header.cells)
        rows = ((number, cells[:width]) for number, cells in _rows(sheets[name], declared) if number > header.row)
        return Sheet.of_rows(header.cells, rows, "", "row")


def _opened(file: Any) -> Any:
    return openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)


@contextmanager
def _damage_refused() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which do not touch the values
            yield
    except StatselError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise StatselError(f"The file is not a readable workbook ({error}). Save it again as .xlsx or CSV.") from None


def _chosen_sheets(book: Any, name: str | None) -> dict[str, Any]:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if name is None:
        return {title: sheet for title, sheet in sheets.items() if sheet.sheet_state == "visible"}
    if name not in sheets:
        listed = ", ".join(map(repr, sheets))
        raise StatselError(f"There is no sheet {name!r}.{suggestion(name, sheets)} The sheets are {listed}.")
    return {name: sheets[name]}


def _rows(sheet: Any, declared: Format) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the cells of each row that holds anything."""
    total = vars(sheet).setdefault("declared_rows", sheet.max_row or 0)
    sheet.reset_dimensions()  # some programs declare too few rows
    for number, values in enumerate(progress(sheet.iter_rows(values_only=True), "Reading", total), 1):
        cells = [_text(value, declared.decimal or ".") for value in values]
        if any(map(str.strip, cells)) and not declared.skips(number):
            yield number, cells


def _text(value: Any, decimal: str) -> str:
    """Return a cell as text that can be read in only one way."""
    if isinstance(value, float):
        text = repr(value)
        return (text + ("0" if text[-4:-3] == "." and "e" not in text else "")).replace(
            ".", decimal
        )  # 1.2340 is no thousand
    return "" if value is None else str(pd.Timedelta(value) if isinstance(value, timedelta) else value)
