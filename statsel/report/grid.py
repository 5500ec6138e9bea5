"""Tables whose cells have become text, ready for any template."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from numbers import Integral
from typing import Any

from statsel.report.document import Facts, Table
from statsel.report.numbers import format_column, format_value
from statsel.report.text import plain, shorten, width

PRINTED_ROWS = 100  # for a table that does not say how many to show
FOLDED_ROWS = 10_000  # about a megabyte of HTML
LONGEST_CELL = 300  # characters; a row must fit on a page
LONGEST_CAPTION = 1_200  # a caption or a note must fit there too
WIDEST_COLUMN = 36  # characters; on paper, a wider column wraps
WIDEST_FACTS = 88  # characters in two facts that are set side by side on paper
SHORT_TABLE = 12  # rows that are not parted across pages

NUMBER = re.compile(r"[-+−]?(\d[\d,]*\.?\d*(e[-+]?\d+)?%?|inf)")


@dataclass(frozen=True)
class Grid:
    """A table as text. Facts have no `header`, and a label and a value in each row.

    `rows` are always shown, `folded` ones on request, and `total` counts the rows that exist.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    folded: Sequence[Sequence[str]] = ()
    total: int = 0
    note: str = ""

    def spelled(self, spell: Callable[[str], str]) -> "Grid":
        """Return the grid with `spell` applied to the text that is always shown."""
        header, *rows = (list(map(spell, row)) for row in (self.header, *self.rows))
        return replace(self, title=spell(self.title), header=header, rows=rows, note=spell(self.note))

    @property
    def numeric(self) -> list[bool]:
        """Whether each column holds numbers, and so is set flush right. The first column names the rows."""
        columns = [[row[i] for row in self.rows if row[i]] for i in range(len(self.header))]
        return [
            i > 0 and 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) >= len(cells)
            for i, cells in enumerate(columns)
        ]

    @property
    def wrapped(self) -> list[bool]:
        """Whether each column is so wide that it must wrap on paper."""
        return [size > WIDEST_COLUMN for size in self._sizes]

    @property
    def wrapping_share(self) -> float:
        """The share of a line that each column that wraps can have."""
        taken = sum(size + 2 for size, wraps in zip(self._sizes, self.wrapped, strict=True) if not wraps)
        return round(max(0.32, (0.94 - taken / WIDEST_FACTS) / max(sum(self.wrapped), 1)), 2)

    @property
    def longest(self) -> int:
        """The width of the longest cell."""
        return max(self._sizes, default=0)

    @property
    def paired(self) -> Sequence[Sequence[str]]:
        """The rows of facts, two to a line if there are several and they fit."""
        middle = (len(self.rows) + 1) // 2
        pairs = zip_longest(self.rows[:middle], self.rows[middle:], fillvalue=("", ""))
        lines = [[*left, *right] for left, right in pairs]
        return lines if middle > 1 and sum(Grid("", (), lines)._sizes) <= WIDEST_FACTS else self.rows

    @property
    def _sizes(self) -> list[int]:
        return [max(map(width, column)) for column in zip(*filter(None, (self.header, *self.rows)), strict=True)]

    @property
    def footnote(self) -> str:
        """The note, and how many rows are shown if some are not."""
        shown = f"Showing the first {len(self.rows):,} of {self.total:,} rows." if self.total > len(self.rows) else ""
        return f"{self.note} {shown}".strip()


def grid_of(block: Facts | Table, *, fold: bool = False) -> Grid:
    """Return `block` as text. With `fold`, rows past those shown are kept too, up to a bound."""
    if isinstance(block, Facts):
        pairs = [(_cell(name), _cell(format_value(value))) for name, value in block.items]
        return Grid(_cell(block.title), (), pairs)
    shown = PRINTED_ROWS if block.shown is None else block.shown
    return Grid(
        _cell(block.title),
        [_cell(name) for name in block.header],
        _texts(block.rows[:shown]),
        _texts(block.rows[shown:FOLDED_ROWS]) if fold else (),
        len(block.rows) + block.omitted,
        shorten(plain(block.note), LONGEST_CAPTION),
    )


def _texts(rows: Sequence[Sequence[Any]]) -> list[tuple[str, ...]]:
    if not len(rows):
        return []
    names, *columns = zip(*rows, strict=True)
    stubs = [str(name) if isinstance(name, Integral) else name for name in names]  # a year takes no comma
    values = [row[1:] for row in rows]
    texts = [format_column(stubs), *(format_column(column, values) for column in columns)]
    return [tuple(map(_cell, row)) for row in zip(*texts, strict=True)]


def _cell(text: str) -> str:
    return shorten(plain(text), LONGEST_CELL)


def signed(cell: str) -> str:
    """Return a cell for typesetting: a negative number gets a true minus sign."""
    return "−" + cell[1:] if cell.startswith("-") and NUMBER.fullmatch(cell) else cell
