"""Tables laid out in the columns of a terminal."""

from collections.abc import Sequence
from itertools import zip_longest

from statsel.report.grid import Grid
from statsel.report.text import width, wrap

PAGE = 78  # as in statsmodels
GAP = 2  # between the columns of a table
DIVIDE = 4  # between two columns of facts
NARROWEST_TEXT = 24  # a column of text is not squeezed below this; the table grows wider instead


def table_lines(grid: Grid) -> list[str]:
    """Return the lines of a table between its top and bottom rules."""
    if not grid.header:
        return _facts_lines(grid.rows)
    numeric = grid.numeric
    widths = _column_widths(grid, numeric)
    spare = max(PAGE - _total(widths), 0)
    gaps = [GAP + (spare + i) // (len(widths) - 1) for i in range(len(widths) - 1)]
    head = _row_lines(grid.header, widths, gaps, numeric)
    body = [line for row in grid.rows for line in _row_lines(row, widths, gaps, numeric)]
    return [*head, "-" * max(PAGE, _total(widths)), *body]


def centred(text: str) -> list[str]:
    """Return `text` as lines in the middle of the page."""
    return [" " * ((PAGE - width(line)) // 2) + line for line in wrap(text, PAGE)] if text else []


def _facts_lines(pairs: Sequence[Sequence[str]]) -> list[str]:
    """Set facts in two columns, and give each one that is too long for that lines of its own below them."""
    short, long = list(pairs), []
    while True:
        halves = short[: (len(short) + 1) // 2], short[(len(short) + 1) // 2 :]
        left, right = (max(map(_fact_width, half), default=0) for half in halves)
        if left + DIVIDE + right <= PAGE:
            break
        long.append(max(short, key=_fact_width))
        short.remove(long[-1])
    left = min(max(left, (PAGE - DIVIDE) // 2), PAGE - DIVIDE - right)
    columns = [_spread(pair, left) for pair in halves[0]], [_spread(pair, PAGE - DIVIDE - left) for pair in halves[1]]
    lines = [(first + " " * DIVIDE + second).rstrip() for first, second in zip_longest(*columns, fillvalue="")]
    for name, value in (pair for pair in pairs if pair in long):
        first, *rest = wrap(f"{name}: {value}", PAGE - GAP)
        lines += [first, *(" " * GAP + line for line in rest)]
    return lines


def _fact_width(pair: Sequence[str]) -> int:
    return width(": ".join(pair))


def _spread(pair: Sequence[str], columns: int) -> str:
    name, value = pair
    return f"{name}:{_pad(value, columns - width(name) - 1, right=True)}"


def _column_widths(grid: Grid, numeric: Sequence[bool]) -> list[int]:
    """Return each column's natural width, or less where wrapping a header or some text saves the page width."""
    cells = [max((width(row[i]) for row in grid.rows), default=1) for i in range(len(grid.header))]
    widths = [max(size, width(name)) for size, name in zip(cells, grid.header, strict=True)]
    words = [min(max(map(width, name.split()), default=1), NARROWEST_TEXT) for name in grid.header]
    headers_wrapped = list(map(max, cells, words))
    text_wrapped = [
        size if number else min(size, NARROWEST_TEXT) for size, number in zip(headers_wrapped, numeric, strict=True)
    ]
    for floors in (headers_wrapped, text_wrapped):
        for i in sorted(range(len(widths)), key=lambda i: floors[i] - widths[i]):
            widths[i] = max(floors[i], widths[i] - max(_total(widths) - PAGE, 0))
    return widths


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + GAP * (len(widths) - 1)


def _row_lines(row: Sequence[str], widths: Sequence[int], gaps: Sequence[int], numeric: Sequence[bool]) -> list[str]:
    return [
        "".join(
            " " * gap + _pad(part, size, right=right)
            for part, size, gap, right in zip(parts, widths, [0, *gaps], numeric, strict=True)
        ).rstrip()
        for parts in zip_longest(*map(wrap, row, widths), fillvalue="")
    ]


def _pad(text: str, columns: int, *, right: bool) -> str:
    space = " " * (columns - width(text))
    return space + text if right else text + space
