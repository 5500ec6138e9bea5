"""Tables as CSV that a spreadsheet can open safely."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from statsel.report.document import Facts, Table
from statsel.report.grid import NUMBER
from statsel.report.text import plain

_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def as_csv(title: str, blocks: Sequence[Facts | Table], notes: Sequence[str]) -> str:
    """Return the title, each table and the notes, with an empty line between them."""
    parts: list[Sequence[Sequence[Any]]] = [([[title]] if title else [])]
    parts += [*(list(_rows(block)) for block in blocks), [[note] for note in notes]]
    return "\n".join(_lines(rows) for rows in parts if rows)


def _rows(block: Facts | Table) -> Iterator[Sequence[Any]]:
    if block.title:
        yield [block.title]
    if isinstance(block, Facts):
        yield from block.items
        return
    yield block.header
    yield from block.rows
    if note := (block.note + (f" {block.omitted:,} more rows are left out." if block.omitted else "")).strip():
        yield [note]


def _lines(rows: Sequence[Sequence[Any]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows([_cell(value) for value in row] for row in rows)
    return buffer.getvalue()


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, float | np.floating) and np.isnan(value)):
        return ""
    if isinstance(value, int | float | np.number):
        return str(value)
    text = plain(", ".join(map(str, value)) if isinstance(value, tuple) else value)
    runs = text.lstrip().startswith(_FORMULA_STARTS) and not NUMBER.fullmatch(text)
    return "'" * runs + text
