"""Numbers as people write them, read from Arrow columns of text in which a missing value is null."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

SAMPLE_CELLS = 1_000  # enough to show how a column is written; the rest are then held to that

MISSING_LABELS = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n")
MISSING = (
    *MISSING_LABELS, "none", "nil", "missing", "unknown", "nat", "-nan", "n.a.", "n.a", "n/d", "n.d.", "#na", "#nv",
    "#null!", "(null)", "(blank)", ".", "..", "...", "-", "--", "---", "–", "—", "?",
)  # fmt: skip

UNCALCULATED = "=0?"  # stands for a workbook's formula that has no stored result
NOT_A_NUMBER = (
    "which is text where a number is needed. Correct it, pass it to --na if it means a missing value, or pass "
    "--skip-lines {line} if the row is not data. Leaving out a bound such as <0.5 would bias the result."
)

_INTEGERS = ("int64", "uint64")
_CLEAR_DECIMAL = re.compile(r"(?m)^-?(\d+[.,](\d\d?|\d{4,})|0[.,]\d+)$")  # which cannot be a thousand
_SYMBOL = r"[$€£¥₹%]"
_GAP = r"[ '’\x{a0}\x{202f}\x{2009}]"


def _pattern(decimal: str, thousands: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}([{thousands}]\d{{3}})+|[1-9]\d?([{thousands}]\d\d)+[{thousands}]\d{{3}}"
    whole += rf"|[1-9]\d{{0,2}}({_GAP}\d{{3}})+"
    return rf"(?i)^[-+]?((({whole})([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|inf|infinity)$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


class Misread(Exception):
    """A cell that cannot be read, or not in one way only. `problem` continues a sentence that quotes it."""

    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = row, problem


def matches(cells: Any, pattern: str) -> Any:
    """Return which cells match a regular expression; null where they are missing."""
    return pc.match_substring_regex(cells, pattern)


def mostly(mask: Any) -> bool:
    """Whether at least half of the values that are not null are true."""
    return bool(pc.mean(mask).as_py() >= 0.5)


def first_true(mask: Any) -> int | None:
    """Return the position of the first true value, if there is one."""
    position: int = pc.index(mask, True).as_py()
    return None if position < 0 else position


def refuse_first(mask: Any, problem: str) -> None:
    """Refuse the first cell that `mask` marks, if any."""
    if (row := first_true(mask)) is not None:
        raise Misread(row, problem)


def _bare(cells: Any) -> Any:
    """Return cells without a sign of currency or per cent, with plain digits and a plain minus in front."""
    if pc.any(matches(cells, "[０-９]")).as_py():
        cells = pc.if_else(matches(cells, r"\p{No}"), cells, pc.utf8_normalize(cells, "NFKC"))  # 2² is not 22
    if not pc.any(matches(cells, rf"^[−–(]|-$|{_SYMBOL}")).as_py():
        return cells
    cells = pc.replace_substring_regex(cells, "^[−–]", "-")
    cells = pc.replace_substring_regex(cells, rf"^([-+(]?){_SYMBOL}{_GAP}?|{_GAP}?{_SYMBOL}(\)?)$", r"\1\2")
    return pc.replace_substring_regex(cells, r"^\((.+)\)$|^(.+)-$", r"-\1\2")  # as accounts write a loss


def _fits(cells: Any) -> dict[str, Any]:
    """Return, for each decimal mark, which cells are numbers under it."""
    return {mark: matches(cells, pattern) for mark, pattern in _PATTERNS.items()}


def are_numbers(cells: Any) -> Any:
    """Return which cells are numbers under either decimal mark."""
    return pc.or_(*_fits(_bare(cells)).values())


def marks_shown(cells: Any) -> set[str]:
    """Return the decimal marks under which all of `cells` are numbers."""
    return {mark for mark, fits in _fits(_bare(cells)).items() if pc.all(fits, min_count=0).as_py()}


def _cast(cells: Any, kinds: tuple[str, ...]) -> Any:
    """Return cells as the first of `kinds` that Arrow can read them all as, or None."""
    for kind in kinds:
        with suppress(pa.ArrowInvalid):
            cells[:SAMPLE_CELLS].cast(kind)  # to fail sooner
            return cells.cast(kind)
    return None


def plain_numbers(cells: Any, sample: Any, declared: str | None) -> Any:
    """Return a column as numbers if it holds only digits and a decimal mark that `sample` leaves no doubt of."""
    text = "\n".join(sample.to_pylist())
    if "." not in text and "," not in text:
        return _cast(cells, _INTEGERS)
    clear = _CLEAR_DECIMAL.search(text)
    mark = declared or (clear and re.sub("[^.,]", "", clear[0]))
    if mark == "," and not pc.any(pc.match_substring(cells, ".")).as_py():
        return _cast(pc.replace_substring(cells, ",", "."), ("float64",))
    return _cast(cells, ("float64",)) if mark == "." else None


def read_numbers(cells: Any, declared: str | None, marks: Callable[[], set[str]], sep: str, remarks: list[str]) -> Any:
    """Return a column as numbers. `1,234` is settled by the user's mark, other columns' `marks` or the separator."""
    bare = _bare(cells)
    fits = _fits(bare)
    refuse_first(pc.invert(pc.or_(*fits.values())), NOT_A_NUMBER)
    _check_symbols(cells, remarks)
    mark = declared or _decimal_mark(bare, fits, marks, sep, remarks)
    refuse_first(pc.invert(fits[mark]), f"whereas its decimal mark is {mark!r}. Write all its numbers in one way.")
    digits = pc.replace_substring_regex(bare, rf"^\+|{_GAP}|[{',' if mark == '.' else '.'}]", "")
    return _cast(pc.replace_substring(digits, ",", "."), (*_INTEGERS, "float64"))


def _check_symbols(cells: Any, remarks: list[str]) -> None:
    if (row := first_true(matches(cells, _SYMBOL))) is None:
        return
    symbols = pc.replace_substring_regex(cells, f"[^{_SYMBOL[1:]}", "")
    symbol = symbols[row].as_py()
    other = pc.not_equal(symbols, symbol)
    if "%" not in symbol:  # accounts often show the currency on some rows only
        other = pc.and_(other, pc.not_equal(symbols, ""))
    refuse_first(other, f"whereas other rows are in {symbol}. Write all its numbers in one unit.")
    remarks.append(f"is in {symbol}, and was read without that sign")


def _decimal_mark(cells: Any, fits: dict[str, Any], marks: Callable[[], set[str]], sep: str, remarks: list[str]) -> str:
    point, comma = (pc.sum(fits[mark], min_count=0).as_py() for mark in ".,")
    if point != comma or point < len(cells) - cells.null_count:
        return "." if point >= comma else ","
    marked = matches(cells, "[.,]")
    if (row := first_true(marked)) is None:
        return "."
    used = {mark for mark in ".," if pc.any(pc.match_substring(cells, mark)).as_py()}
    evidence, uniform = marks(), pc.all(marked).as_py()
    # Only thousands, or a fixed number of decimals, keep the zero of 1.230; and fixed decimals would not leave 987.
    if used == {"."} and evidence != {","} and sep != ";":
        if uniform or evidence == {"."} or not pc.any(matches(cells, r"\.\d\d0$")).as_py():
            return "."
    elif len(evidence) == 1 or (used == {","} and sep == ";" and uniform and not evidence):
        (mark,) = evidence or {","}
        remarks.append(f"holds {cells[row].as_py()}, read with the decimal mark {mark!r} as the file suggests")
        return mark
    raise Misread(row, "whose mark may be for decimals or for thousands. Pass --decimal , or --decimal . to say which.")
