"""Words as printable text."""

import re
import textwrap
import unicodedata

_BREAKS = re.compile("\r\n|[\t\n\v\f\r\x85\u2028\u2029]")
# Controls, marks that reverse the text after them, lone surrogates, and the two characters that XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_ASCII = {
    "–": "-", "−": "-", "—": "--", "’": "'", "′": "'", "…": "...", "·": "*", "×": "x", "±": "+/-", "≥": ">=", "≤": "<=",
    "≠": "!=", "≈": "~", "√": "sqrt", "∞": "inf", "‖": "||", "²": "^2", "³": "^3", "Σ": "sum", "∫": "integral ",
}  # fmt: skip


def plain(value: object) -> str:
    r"""Return `value` as one line, with whatever cannot be printed spelled out.

    >>> print(plain("net\nmass\x1b[0m"))
    net mass\x1b[0m
    """
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], _BREAKS.sub(" ", str(value)))


def encodable(text: str, encoding: str) -> str:
    r"""Return `text` with the characters that `encoding` lacks spelled out, so that different labels stay different.

    >>> print(encodable("α ≤ 0.05 in 東京 and Köln", "cp1252"))
    alpha <= 0.05 in \u6771\u4eac and Köln
    """
    return re.sub(r"[^\x00-\x7f]", lambda found: _spelled(found[0], encoding), text)


def _spelled(char: str, encoding: str) -> str:
    if char.encode(encoding, "ignore").decode(encoding):
        return char
    if greek := re.fullmatch(r"GREEK SMALL LETTER (\w+)", unicodedata.name(char, "")):
        return greek[1].lower().replace("lamda", "lambda")
    return _ASCII.get(char) or ascii(char)[1:-1]


def shorten(text: str, most: int) -> str:
    """Return `text` in at most `most` characters. Both ends are kept, since long names often differ at the end.

    >>> shorten("concentration at site 12", 15)
    'concent…site 12'
    """
    if len(text) <= most:
        return text
    tail = (most - 1) // 2
    return f"{text[: most - 1 - tail]}…{text[-tail:]}"


def width(text: str) -> int:
    """Return the number of terminal columns that `text` takes."""
    if text.isascii():
        return len(text)
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)


def wrap(text: str, columns: int) -> list[str]:
    """Return `text` as one or more lines of at most `columns` terminal columns."""
    if width(text) <= columns:
        return [text]
    lines = textwrap.wrap(text, columns, break_on_hyphens=False) or [""]
    if max(map(width, lines)) > columns:
        return textwrap.wrap(text, max(columns // 2, 1), break_on_hyphens=False)
    return lines


def listing(items: list[str], most: int | None = None) -> str:
    """Return "a, b and c", with the number of any items past the `most`."""
    if most and len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most} others"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]
