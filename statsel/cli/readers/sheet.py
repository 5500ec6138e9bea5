"""A file's cells as text, and the rows among them that are not data."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from statsel import limits
from statsel.arrays import Bools, Ints
from statsel.cli.readers.header import COMMENT, ROWS_CHECKED, is_number
from statsel.cli.readers.spellings import MISSING, first_true, matches, mostly
from statsel.errors import StatselError

PADDING_CELLS = 20_000_000  # the empty cells that may be added to short rows
TELLING_COLUMNS = 50  # the columns that are searched for a table's shape and for its decimal mark
_VALUE = r"^\PL*\d\PL*([eE][-+]?\d+)?$"  # a number or a date, however it is written
_REMARK = r"(?i)\*+ ?\w\w|©|(sources?|notes?|copyright)\s*:|(generated|exported|printed) (on|by|at|from)\b"
_SUBTOTAL = r"(?i)^((grand |sub[- ]?)totals?\b.{0,30}|totals?\W*|[^,]{1,30} total)$"  # in any row
_TOTAL = rf"{_SUBTOTAL}|^(totals?\b.{{0,30}}|(sum|summe|gesamt|mean|average|median)\W*)$"  # at the ends
_KEEP = "If it is not data, pass --skip-lines {line}; if it is, pass --keep-totals."


@dataclass(frozen=True, eq=False)
class Sheet:
    """A header, Arrow columns of trimmed text, of which any beyond the header must be empty, and each row's line."""

    header: list[str]
    columns: list[Any]
    lines: Ints
    separator: str = ""
    unit: str = "line"

    @classmethod
    def of_rows(cls, header: list[str], rows: Iterable[tuple[int, list[str]]], separator: str, unit: str) -> "Sheet":
        """Return the sheet of numbered rows. A short row's last cells are empty."""
        width, lines, cells, padding = len(header) + 1, [], [], 0
        for line, row in rows:
            lines.append(line)
            if (padding := padding + max(width - 1 - len(row), 0)) > PADDING_CELLS:
                limits.enforce(padding, PADDING_CELLS, "cells lacking from short rows", "Fill them, or pass --sep.")
            cells += [*row[: width - 1], *[""] * (width - 1 - len(row)), " ".join(row[width - 1 :])]
        flat = pc.utf8_trim_whitespace(pa.array(cells, pa.large_string()))
        columns = [flat.take(np.arange(first, len(cells), width)) for first in range(width)]
        return cls(header, columns, np.array(lines, np.intp), separator, unit)

    def row(self, row: int) -> list[str]:
        """Return the cells of one row."""
        return [column[row].as_py() for column in self.columns]

    def refuse(self, row: int, problem: str) -> NoReturn:
        """Raise an error about a row. In `problem`, the last "{line}" stands for its line."""
        line = str(self.lines[row])
        raise StatselError(f"On {self.unit} {line}, {line.join(problem.rsplit('{line}', 1))}")

    def tidied(self, notes: list[str]) -> "Sheet":
        """Return the table alone: the run of rows of one shape, without blank rows, comments and repeated headers."""
        blank = np.ones(len(self.lines), bool)
        for column in self.columns:
            blank = blank & np.asarray(pc.equal(column, "")) if blank.any() else blank
        aside = np.array(matches(self.columns[0], COMMENT), bool)
        aside &= not aside.any() or aside[~blank].mean() < 0.5 or len(self.header) == 1  # else labels, as "# 12"
        named = [(column, name.strip()) for column, name in zip(self.columns, self.header, strict=False)][:3]
        again = np.all([pc.is_in(column, pa.array([name, "\ufeff" + name])) for column, name in named], axis=0)
        again &= ~blank & (not all(is_number(name) for _, name in named))
        rows = np.flatnonzero(~blank & ~aside)
        aside[rows[self._end(rows, np.diff(np.cumsum(blank)[rows], prepend=0) > 0, again[rows]) :]] = True
        aside[rows[:1]] |= len(self.header) > 1 and any(
            not "".join(self.row(row)).strip("-=:") for row in rows[:1]
        )  # a rule
        for left_out, what in ((aside, "comment or footnote"), (again & ~aside, "repeated header")):
            if left_out.any():
                first = " ".join(self.row(int(left_out.argmax()))).strip()
                notes.append(f"{left_out.sum():,} {what} {self.unit}(s) left out, such as {first!r:.60}.")
        if not (kept := ~(blank | aside | again)).any():
            raise StatselError("The file has no data under its header.")
        columns = self.columns if kept.all() else [column.filter(pa.array(kept)) for column in self.columns]
        sheet = replace(self, columns=columns, lines=self.lines[kept])
        for column in columns[len(self.header) :]:
            if (row := first_true(pc.not_equal(column, ""))) is not None:
                remedy = "Give each column one name, and put quotes around any value that holds the separator."
                sheet.refuse(row, f"there are more cells than the header's {len(self.header)}. {remedy}")
        return sheet

    def _end(self, rows: Ints, after_gap: Bools, header: Bools) -> int:
        """Return how many of `rows` are the table's. A gap ends it if the next row has not its shape; so do remarks."""
        gaps = np.flatnonzero(after_gap[1:]) + 1
        end = int(gaps[header[gaps] | ~self._shaped(rows[gaps], rows)].min(initial=len(rows)))
        if end < len(rows) and (header[end:].any() or self._shaped(rows[end:], rows).any()):
            line, last = self.lines[rows[end]], self.lines[rows[end + header[end:].argmax()]]
            self.refuse(
                rows[end],
                f"another table starts. Pass --skip-lines {line}- for the first, --skip-lines 1-{line - 1} for the "
                f"next, or --skip-lines {line}-{last} if the same columns go on.",
            )
        while end > 1:
            first, *others = self.row(rows[end - 1])
            words = len(self.header) > 1 and re.search(r"[^\W\d]{3}", first) and first.casefold() not in MISSING
            if not ((words and not any(others)) or re.match(_REMARK, first)) or self._count(0, first) > 1:
                break
            end -= 1
        return end

    def _shaped(self, rows: Ints, table: Ints) -> Bools:
        """Return which of `rows` have more values than words in the columns where the `table` starts with values."""
        votes, voters = np.zeros(len(rows), int), 0
        for column in self.columns[:TELLING_COLUMNS] if len(rows) else ():
            if mostly(matches(column.take(table[: min(ROWS_CHECKED, len(table) // 2 + 1)]), _VALUE)):
                cells, voters = column.take(rows), voters + 1
                valued = pc.or_(matches(cells, _VALUE), pc.is_in(pc.ascii_lower(cells), pa.array(MISSING)))
                votes += np.where(valued, 1, -1) * np.asarray(pc.not_equal(cells, ""))
        return (votes > 0) | (not voters)

    def _count(self, position: int, cell: str) -> int:
        return int(pc.sum(pc.equal(self.columns[position], cell)).as_py())

    def refuse_labelled_totals(self, read: Container[int]) -> None:
        """Refuse a row that calls itself a total, or a last one with a word where the first column has numbers.

        A label that every row has marks no total. Nor does one that several have, in a column that is `read`.
        """
        size = len(self.lines)
        ends = np.unique([0, *range(max(size - ROWS_CHECKED, 0), size)])
        for position, column in enumerate(self.columns):
            labels = position < 2 and not is_number(column[0].as_py())  # where subtotals are named
            inner = np.flatnonzero(matches(column, _SUBTOTAL)) if labels else ends[:0]
            for row in np.union1d(inner[:ROWS_CHECKED], ends[np.asarray(matches(column.take(ends), _TOTAL))]):
                count = self._count(position, cell := column[row].as_py())
                if count == 1 < size or (count < size and position not in read and "total" in cell.casefold()):
                    subset = f"--subset '`{self.header[position].strip()}` != \"{cell}\"'"
                    remedy = _KEEP if count == 1 else _KEEP.replace("--skip-lines {line}", subset)
                    self.refuse(row, f"{cell!r:.60} looks like a row of totals. {remedy}")
        above, last = self.columns[0][: min(size // 2, 100)].to_pylist(), self.row(size - 1)[0]
        numbered = len(self.header) > 1 and len(above) > 1 and all(map(is_number, above))
        if numbered and re.match(r"\W*[^\W\d]{3}|\D*$", last) and last.casefold() not in MISSING:
            self.refuse(size - 1, f"the text {last!r:.60} stands under numbers, as in a footer. {_KEEP}")

    def refuse_sums(self, quantities: Sequence[Any]) -> None:
        """Refuse a last row that holds the sum of the rows above in every column of numbers."""
        numbers = (each.to_numpy(float, na_value=np.nan) for each in quantities if each.dtype.kind in "fi")
        summed = (_ends_in_sum(values) for values in numbers if not np.isnan(values[-1]))
        if next(summed, False) and all(summed):
            self.refuse(-1, f"the numbers are the sums of those above, as in a row of totals. {_KEEP}")


def _ends_in_sum(values: Any) -> bool:
    above = values[:-1][np.isfinite(values[:-1])]
    with np.errstate(all="ignore"):
        telling = np.count_nonzero(above) >= 4 and abs(total := above.sum()) > 1.5 * np.abs(above).max()
        return bool(telling and abs(values[-1] - total) <= 1e-3 * abs(total))
