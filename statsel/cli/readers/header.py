"""Finding the header among a file's first rows, from the names that it must have."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn

from statsel.cli.readers.request import FileRequest
from statsel.errors import StatselError

HEAD_ROWS = 200  # how far down a header may be
ROWS_CHECKED = 10  # the rows under a header that must be as wide
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*")

Splitter = Callable[[int], list[str]]
"""One way to cut a file's rows into cells. It takes a row's position."""


class Header(NamedTuple):
    """A row that may be the header, the splitter that gave its `cells`, and how well it suits."""

    row: int
    splitter: int
    cells: list[str]
    merit: tuple[bool, int, bool]


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number under some convention."""
    return _NUMBER.fullmatch(cell) is not None


def find_header(rows: Sequence[int], splitters: Sequence[Splitter], request: FileRequest) -> Header | None:
    """Return the header among `rows`, which are not blank.

    A title may mention the columns too. So of the rows above the first numbers that have all the names, the header is
    the one that the rows below are wide enough for, and then the one with most cells.
    """
    best = None
    for place, row in enumerate(rows[:HEAD_ROWS]):
        if best and best.merit[0] and any(map(is_number, splitters[best.splitter](row))):
            break
        for which, split in enumerate(splitters):
            if request.found_in(cells := split(row)) and any(map(str.strip, cells)):
                below = [split(later) for later in rows[place + 1 : place + 1 + ROWS_CHECKED]]
                header = Header(row, which, cells, _merit(cells, below))
                lower = best is not None and bool(request.named) and header.merit == best.merit and row > best.row
                best = header if best is None or header.merit > best.merit or lower else best
    return best


def _merit(cells: list[str], below: list[list[str]]) -> tuple[bool, int, bool]:
    named = [position for position, cell in enumerate(cells) if cell.strip()]
    fits = 2 * sum(len(row) > named[-1] for row in below) >= len(below)
    return fits, len(named), not any(map(is_number, cells))


def refuse_headless(rows: Sequence[int], splitters: Sequence[Splitter], request: FileRequest) -> NoReturn:
    """Say which column is absent from the likeliest header, or that there is none."""
    if not rows:
        raise StatselError("The file is empty. It needs a row of column names, and data under it.")
    headers = [find_header(rows, splitters, FileRequest("~ ."))]
    headers += [
        find_header(rows, splitters, FileRequest("~ .", options={name: "either"})) for name in request.named[:8]
    ]
    found = [header for header in headers if header and not all(map(is_number, header.cells))]
    if found:
        request.aliases(max(found, key=lambda header: header.merit).cells)
    raise StatselError("The file has no row of column names. Add one above the data.")
