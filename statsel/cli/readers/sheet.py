"""A file's cells as text, and the rows among them that are not data."""

import re
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from statsel import limits
from statsel.arrays import Bools, Ints
from statsel.cli.readers.header import is_number
from statsel.cli.readers.request import plain_name
from statsel.cli.readers.spellings import MISSING
from statsel.errors import StatselError

END_ROWS = 8  # the last rows, where footnotes and totals stand
PADDING_CELLS = 20_000_000  # the empty cells that may be added to short rows
_REMARK = re.compile(r"(?i)\*+ ?\w\w|©|(sources?|notes?|copyright)\s*:|(generated|exported|printed) (on|by|at|from)\b")
_TOTAL = re.compile(r"(?i)(grand |sub[- ]?)?totals?\b.{0,30}|.{1,30} total|(sum|summe|gesamt|mean|average|median)\W*")
_KEEP = "If it is not data, pass --skip-lines {line}; if it is, pass --keep-totals."


@dataclass(frozen=True, eq=False)
class Sheet:
    """A header, and Arrow columns of trimmed text, of which any beyond the header must be empty.

    `find_lines` returns the line that each row starts on. It may be slow, and is called only for a message.
    """

    header: list[str]
    columns: list[Any]
    find_lines: Callable[[], Ints]
    separator: str = ""
    unit: str = "line"

    @classmethod
    def of_rows(cls, header: list[str], rows: Iterable[tuple[int, list[str]]], separator: str, unit: str) -> "Sheet":
        """Return the sheet of numbered rows. A short row's last cells are empty."""
        width, lines, cells, padding = len(header) + 1, [], [], 0
        for line, row in rows:
            lines.append(line)
            if len(row) >= width:
                row[width - 1 :] = [" ".join(row[width - 1 :])]
            elif (padding := padding + width - 1 - len(row)) > PADDING_CELLS:
                limits.enforce(padding, PADDING_CELLS, "cells lacking from short rows", "Fill them, or pass --sep.")
            cells += row
            cells += [""] * (width - len(row))
        flat = pc.utf8_trim_whitespace(pa.array(cells, pa.large_string()))
        columns = [flat.take(np.arange(first, len(cells), width)) for first in range(width)]
        return cls(header, columns, lambda: np.array(lines, np.intp), separator, unit)

    def __len__(self) -> int:
        return len(self.columns[0])

    def row(self, row: int) -> list[str]:
        """Return the cells of one row."""
        return [column[row].as_py() for column in self.columns]

    def refuse(self, row: int, problem: str) -> NoReturn:
        """Raise an error about a row. In `problem`, the last "{line}" stands for its line."""
        line = str(self.find_lines()[row])
        raise StatselError(f"On {self.unit} {line}, {line.join(problem.rsplit('{line}', 1))}")

    def without(self, unwanted: Bools) -> "Sheet":
        """Return the sheet without some rows."""
        if not unwanted.any():
            return self
        kept = pa.array(~unwanted)
        columns = [column.filter(kept) for column in self.columns]
        return replace(self, columns=columns, find_lines=lambda: self.find_lines()[~unwanted])

    def tidied(self, notes: list[str]) -> "Sheet":
        """Return the sheet without blank rows, repeated headers, comments and footnotes, which `notes` records."""
        blank = np.ones(len(self), bool)
        for column in self.columns:
            if blank.any():
                blank &= np.asarray(pc.equal(column, ""))
        sheet = self.without(blank | self._repeated_headers())
        remarks = sheet._remarks()
        if remarks.any():
            first = sheet.row(int(remarks.argmax()))[0]
            notes.append(f"{remarks.sum():,} comment or footnote {self.unit}(s) left out, such as {first!r:.60}.")
        sheet = sheet.without(remarks)
        if not len(sheet):
            raise StatselError("The file has no data under its header.")
        for column in sheet.columns[len(self.header) :]:
            if (row := pc.index(pc.not_equal(column, ""), True).as_py()) >= 0:
                sheet.refuse(
                    row,
                    f"there are more cells than the header's {len(self.header)}. "
                    "Put quotes around any value that holds the separator, or pass --skip-lines {line}.",
                )
        return sheet

    def _repeated_headers(self) -> Bools:
        names = [plain_name(cell) for cell in self.header]
        first = next(position for position, name in enumerate(names) if name)
        repeated = np.zeros(len(self), bool)
        if not is_number(names[first]):
            name = self.header[first].strip()
            for row in np.flatnonzero(pc.is_in(self.columns[first], pa.array([name, "\ufeff" + name]))):
                repeated[row] = list(map(plain_name, self.row(int(row))[: len(names)])) == names
        return repeated

    def _remarks(self) -> Bools:
        remarks = np.array(pc.starts_with(self.columns[0], "# "))
        if remarks.mean() > 0.5 if len(self) else False:  # these are labels, such as "# 12"
            remarks[:] = False
        for row in self.last_rows():
            first, *others = self.row(row)
            words = len(self.header) > 1 and re.search(r"[^\W\d]{3}", first) and first.casefold() not in MISSING
            if not remarks[row] and not (((words and not any(others)) or _REMARK.match(first)) and self._lone(0, row)):
                break
            remarks[row] = True
        return remarks

    def last_rows(self) -> range:
        """Return the rows where footnotes and totals stand, from the last one up."""
        return range(len(self) - 1, max(len(self) - 1 - END_ROWS, 0), -1)

    def _lone(self, position: int, row: int) -> bool:
        """Whether no other row has the same cell."""
        column = self.columns[position]
        return bool(pc.sum(pc.equal(column, column[row])).as_py() == 1)

    def refuse_labelled_totals(self, read: Container[int]) -> None:
        """Refuse a first or last row that calls itself a total, or has a word where the first column has numbers.

        In a column that is `read`, a word such as "Total" that other rows have too is a label like any other.
        """
        above = self.columns[0][: min(len(self) // 2, 100)]
        numbered = len(self.header) > 1 and len(above) > 1 and all(map(is_number, above.to_pylist()))
        for row in (0, *reversed(self.last_rows())):
            for position, cell in enumerate(self.row(row)):
                unread = position not in read and "total" in cell.casefold()
                if _TOTAL.fullmatch(cell) and (unread or self._lone(position, row)):
                    self.refuse(row, f"{cell!r:.60} looks like a row of totals. {_KEEP}")
        last = self.row(len(self) - 1)[0]
        if numbered and re.match(r"\W*[^\W\d]{3}|\D*$", last) and last.casefold() not in MISSING:
            self.refuse(len(self) - 1, f"the text {last!r:.60} stands under numbers, as in a footer. {_KEEP}")

    def refuse_sums(self, quantities: Sequence[Any]) -> None:
        """Refuse a last row that holds the sum of the rows above in every column of numbers."""
        numbers = (each.to_numpy(float, na_value=np.nan) for each in quantities if each.dtype.kind in "fi")
        summed = (_ends_in_sum(values) for values in numbers if not np.isnan(values[-1]))
        if next(summed, False) and all(summed):
            self.refuse(len(self) - 1, f"the numbers are the sums of those above, as in a row of totals. {_KEEP}")


def _ends_in_sum(values: Any) -> bool:
    above = values[:-1][np.isfinite(values[:-1])]
    with np.errstate(all="ignore"):
        total = above.sum()
        if np.count_nonzero(above) < 4 or not abs(total) > 1.5 * np.abs(above).max():
            return False
        return bool(abs(values[-1] - total) <= 1e-3 * abs(total))
