"""CSV, TSV and their kin, cut into cells."""

import csv
import io
import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from statsel.cli.readers.header import (
    COMMENT,
    HEAD_ROWS,
    ROWS_CHECKED,
    find_header,
    is_number,
    refuse_headless,
    width_of,
)
from statsel.cli.readers.request import FileRequest, Format
from statsel.cli.readers.sheet import Sheet
from statsel.errors import StatselError
from statsel.progress import progress

ONE_COLUMN = "\x1f"  # a separator that text does not hold, which leaves a decimal comma whole
SEPARATORS = ("\t", ";", ",", "|", ONE_COLUMN, " ")


def read_delimited(path: Path, request: FileRequest, declared: Format, notes: list[str]) -> Sheet:
    """Return the cells under the header, whose separator is the one that shows the requested columns."""
    text = _decoded(path, declared.encoding)
    if declared.skip_lines:
        text = "\n".join("" if declared.skips(number) else line for number, line in enumerate(text.split("\n"), 1))
    head = [line[0] for line in islice(re.finditer(r".+\n?|\n", text), 5 * HEAD_ROWS)]
    separators = (declared.sep,) if declared.sep else SEPARATORS
    splitters = [cache(partial(_cells_at, head, separator)) for separator in separators]
    rows = {position: line.lstrip() for position, line in enumerate(head) if line.strip(" \t\n,;|")}
    if (header := find_header(rows, splitters, request)) is None:
        refuse_headless(rows, splitters, request)
    start = header.row + 1 + sum(cell.count("\n") for cell in header.cells)
    below, names = [row for row in header.below if row >= start], header.cells
    separator = separators[header.splitter] if len(names) > 1 or declared.sep else ONE_COLUMN
    for each, split in zip(separators, splitters, strict=True):
        if split(header.row) == header.cells and _named_rows(names, [(rows[row], split(row)) for row in below], each):
            notes.append("Each row has one cell more than the header, so its first was taken as R's name for the row.")
            separator, names = each, ["", *names]
    body = text[sum(map(len, head[:start])) :]
    width = max([len(names), *(len(_cells_at(head, separator, row)) for row in below[:1])])
    if (columns := _regular_columns(body, separator, width)) is None:
        return Sheet.of_rows(names, _records(body, separator, start, width_of(names)), separator, "line")
    trimmed = [pc.utf8_trim_whitespace(column) for column in columns]
    return Sheet(names, trimmed, start + 1 + np.arange(len(trimmed[0])), separator)


def _decoded(path: Path, encoding: str) -> str:
    try:
        return path.read_text(encoding).removeprefix("\ufeff")
    except LookupError:
        raise StatselError(f"--encoding {encoding} is not known. Use a name such as utf-8, cp1252 or utf-16.") from None
    except UnicodeError:
        remedy = "Pass --encoding, such as cp1252 for Excel's CSV on Western Windows or utf-16 for its Unicode text."
        raise StatselError(f"The file is not {encoding} text. {remedy}") from None


def _reader(lines: Iterator[str], separator: str, *, strict: bool) -> Any:
    lines = (line.strip() + "\n" for line in lines) if separator == " " else lines
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _cells_at(head: list[str], separator: str, row: int) -> list[str]:
    try:
        cells: list[str] = next(_reader(islice(head, row, row + ROWS_CHECKED), separator, strict=False), [])
    except csv.Error:
        return []
    return cells[1:] if separator == " " and cells and re.match(COMMENT, cells[0]) else cells


def _named_rows(header: list[str], below: list[tuple[str, list[str]]], separator: str) -> bool:
    """Whether each row starts with a name that has no heading, as R's write.table leaves it. Years are no names."""
    names = [cells[0] for _, cells in below if len(cells) == len(header) + 1 and cells[-1].strip()]
    quoted, counted = all(line[0] == '"' for line, _ in below), names == [str(j + 1) for j in range(len(names))]
    worded = len(header) > 1 and all(name[:1].isalpha() for name in names)
    return len(set(names)) == len(below) > 1 and (quoted or (separator != "," and (counted or worded)))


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
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except ValueError:
        return None
    # A quote that is never closed swallows the lines after it, which only the strict parser notices.
    unsure = quoted and len(table) != body.count("\n") + (not body.endswith("\n"))
    return None if unsure else list(table.columns)


def _records(body: str, separator: str, start: int, width: int) -> Iterator[tuple[int, list[str]]]:
    """Yield the line and the cells of each row, by Python's parser."""
    lines = progress(io.StringIO(body, newline="\n"), "Reading", body.count("\n"))
    reader, line, widest = _reader(lines, separator, strict=True), start + 1, 0
    try:
        for cells in reader:
            if separator == " " and cells[:1] and re.match(COMMENT, cells[0]):
                cells = [" ".join(cells)]
            elif separator == " " and len(cells) < width and any(map(is_number, cells)):
                remedy = "Write NA for an empty cell, and put quotes around a name that has a space."
                raise StatselError(f"On line {line}, there are fewer cells than names on line {start}. {remedy}")
            yield line, cells
            line, widest = start + reader.line_num + 1, max(widest, len(cells))
    except csv.Error as error:
        remedy = f'Close it, and write a quote inside it as "". If the line is not data, pass --skip-lines {line}.'
        raise StatselError(f"On line {line}, a quoted cell does not end as it should ({error}). {remedy}") from None
    if 0 < widest < width:
        raise StatselError(f"Line {start} has {width} names, and no row has over {widest} cells. Give each column one.")
