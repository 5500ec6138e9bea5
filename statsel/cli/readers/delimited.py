"""CSV, TSV and their kin, cut into cells."""

import csv
import io
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from statsel.cli.readers.header import HEAD_ROWS, ROWS_CHECKED, find_header, is_number, refuse_headless
from statsel.cli.readers.request import FileRequest, Format
from statsel.cli.readers.sheet import Sheet
from statsel.errors import StatselError
from statsel.progress import progress

ONE_COLUMN = "\x1f"  # a separator that text does not hold, which leaves a decimal comma whole
SEPARATORS = ("\t", ";", ",", "|", ONE_COLUMN, " ")


def read_delimited(path: Path, request: FileRequest, declared: Format) -> Sheet:
    """Return the cells under the header, whose separator is the one that shows the requested columns."""
    text = _decoded(path, declared.encoding)
    if declared.skip_lines:
        text = "\n".join("" if declared.skips(number) else line for number, line in enumerate(text.split("\n"), 1))
    head = list(islice(_lines(text), 5 * HEAD_ROWS))
    separators = (declared.sep,) if declared.sep else SEPARATORS
    splitters = [cache(partial(_cells_at, head, separator)) for separator in separators]
    rows = [position for position, line in enumerate(head) if line.strip(" \t\n,;|")]
    if (header := find_header(rows, splitters, request)) is None:
        refuse_headless(rows, splitters, request)
    separator = separators[header.splitter] if len(header.cells) > 1 or declared.sep else ONE_COLUMN
    start = header.row + 1 + sum(cell.count("\n") for cell in header.cells)
    below = [splitters[header.splitter](row) for row in [row for row in rows if row >= start][:ROWS_CHECKED]]
    names = [""] * _has_row_names(header.cells, below, separator) + header.cells
    body = text[sum(map(len, head[:start])) :]
    records = partial(_records, body, separator, start, len(names))
    width = len(names) if separator == ONE_COLUMN or not below else max(len(names), len(below[0]))
    if (columns := _regular_columns(body, separator, width)) is None:
        return Sheet.of_rows(names, records(), separator, "line")
    trimmed = [pc.utf8_trim_whitespace(column) for column in columns]
    return Sheet(names, trimmed, lambda: np.array([line for line, _ in records()]), separator)


def _decoded(path: Path, encoding: str) -> str:
    try:
        return path.read_text(encoding).removeprefix("\ufeff")
    except LookupError:
        raise StatselError(f"--encoding {encoding} is not known. Use a name such as utf-8, cp1252 or utf-16.") from None
    except UnicodeError:
        raise StatselError(
            f"The file is not {encoding} text. Pass --encoding, such as cp1252 for Excel's CSV on Western Windows "
            "or utf-16 for its Unicode text."
        ) from None


def _lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _reader(lines: Iterator[str], separator: str, *, strict: bool) -> Any:
    lines = (line.strip() + "\n" for line in lines) if separator == " " else lines
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _cells_at(head: list[str], separator: str, row: int) -> list[str]:
    try:
        return next(_reader(islice(head, row, row + ROWS_CHECKED), separator, strict=False), [])
    except csv.Error:
        return []


def _has_row_names(header: list[str], below: list[list[str]], separator: str) -> bool:
    """Whether each row starts with a name that has no heading, as R's write.table leaves it."""
    if separator in (",", ONE_COLUMN) or not all(len(row) == len(header) + 1 and row[-1].strip() for row in below):
        return False
    names = [row[0] for row in below]
    counted = all(map(str.isdecimal, names)) and names == sorted(names, key=lambda name: (len(name), name))
    return len(set(names)) == len(names) > 1 and (counted or not any(map(is_number, names)))


def _regular_columns(body: str, separator: str, width: int) -> list[pa.ChunkedArray] | None:
    """Return the columns by Arrow's parser, if every row is one line of `width` cells."""
    quoted = '"' in body
    if separator == " " or (quoted and f'{separator} "' in body):
        return None
    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(body.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=max(2**22, 4096 * width)),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except ValueError:
        return None
    # A quote that is never closed swallows the lines after it, which only the strict parser notices.
    unsure = quoted and len(table) != body.count("\n", 0, len(body.rstrip("\n"))) + 1
    return None if unsure else list(table.columns)


def _records(body: str, separator: str, start: int, width: int) -> Iterator[tuple[int, list[str]]]:
    """Yield the line and the cells of each row, by Python's parser."""
    lines = progress(io.StringIO(body, newline="\n"), "Reading", body.count("\n"))
    reader, line = _reader(lines, separator, strict=True), start + 1
    try:
        for cells in reader:
            if separator == " " and 0 < len(cells) < width and is_number(cells[-1]):
                raise StatselError(f"On line {line}, a cell is lacking and spaces cannot show which. Write NA for it.")
            if cells:
                yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise StatselError(
            f"On line {line}, a quoted cell does not end as it should ({error}). "
            f'Close it, write a quote inside it as "", or pass --skip-lines {line}.'
        ) from None
