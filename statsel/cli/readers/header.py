"""Finding the header among a file's first rows, from the names that it must have."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, NoReturn

from statsel.cli.readers.request import FileRequest
from statsel.errors import StatselError

HEAD_ROWS = 200  # how far down a header may be
ROWS_CHECKED = 10  # the rows under a header that must have its shape
COMMENT = r"^#+(\s|$)"
NO_HEADER = "The file has no row of column names. Add one above the data."

Splitter = Callable[[int], list[str]]  # one way to cut the row at a position into cells


class Header(NamedTuple):
    """A row that may be the header, the splitter that gave its `cells`, the rows `below` it, and how well it suits."""

    row: int
    splitter: int
    cells: list[str]
    below: list[int]
    merit: tuple[bool, bool, int, bool]


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number under some convention."""
    return re.fullmatch(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*", cell) is not None


def width_of(cells: Sequence[str]) -> int:
    """Return the number of cells up to the last that holds anything."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1].strip()), 0)


def find_header(rows: Mapping[int, str], splitters: Sequence[Splitter], request: FileRequest) -> Header | None:
    """Return the header among `rows`, which are not blank and come with their first text.

    A title or a comment may mention the columns too. So of the rows above the first numbers that have all the names,
    the header is the one with the shape of the rows below, then one that is no comment, then the one with most cells.
    """
    best, comments = None, {row for row, text in rows.items() if re.match(COMMENT, text)}
    for row in list(rows)[:HEAD_ROWS]:
        if best and best.merit[0] and row not in comments and any(map(is_number, splitters[best.splitter](row))):
            break
        below = list(islice((later for later in rows if later > row and later not in comments), ROWS_CHECKED))
        for which, split in enumerate(splitters):
            if not (width := width_of(cells := split(row))) or not request.found_in(cells):
                continue
            if {row, row + 1} <= comments and re.search(r"\w", rows[row + 1]) and len(split(row + 1)) != len(cells):
                continue  # running text
            shaped = sum(width_of(each) - 1 <= width <= len(each) for each in map(split, below))  # R names its rows
            named = sum(bool(cell.strip()) for cell in cells)
            merit = 2 * shaped >= len(below), row not in comments, named, not any(map(is_number, cells))
            if not best or merit > best.merit or (request.named and merit == best.merit and row > best.row):
                best = Header(row, which, cells, below, merit)
    return best


def refuse_headless(rows: Mapping[int, str], splitters: Sequence[Splitter], request: FileRequest) -> NoReturn:
    """Say which column is absent from the likeliest header, or that there is none."""
    if not rows:
        raise StatselError("The file is empty. It needs a row of column names, and data under it.")
    requests = [FileRequest("~ ."), *(FileRequest("~ .", options={name: "either"}) for name in request.named[:8])]
    headers = filter(None, (find_header(rows, splitters, each) for each in requests))
    if found := [header for header in headers if not all(map(is_number, header.cells))]:
        request.aliases(max(found, key=lambda header: header.merit).cells)
    raise StatselError(NO_HEADER)
