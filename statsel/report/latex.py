"""Text that pdflatex prints as it stands."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

LONGEST_WORD = 24  # characters; a longer word may break, so that it stays on the page

# The braced ones would otherwise start an option of the command before them.
_ASCII = {
    "\\": r"\textbackslash{}", "{": r"\{", "}": r"\}", "$": r"\$", "&": r"\&", "#": r"\#", "%": r"\%", "_": r"\_",
    "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "<": r"\textless{}", ">": r"\textgreater{}",
    "|": r"\textbar{}", "`": r"\textasciigrave{}", "'": r"\textquotesingle{}", "[": "{[}", "]": "{]}", "*": "{*}",
}  # fmt: skip
# The part of pylatexenc's table that compiles with no more than the T1 encoding and amssymb.
DRAWABLE = re.compile(
    "[\u00a0-\u0148\u014a-\u0194\u019f-\u0258\u0391-\u03ce\u03d1\u03d5\u03f5\u2000-\u2010\u2012-\u210a\u2113-\u211a"
    "\u211d-\u212b\u2190-\u2199\u21d0-\u21d5\u2200-\u221e\u2220-\u222b\u223c\u2243\u2245\u2248\u2260-\u226b"
    "\u2282-\u2287\u22c5\u2713]"
)
_LIGATURES = re.compile(r"([-,])(?=\1)")


def escape(text: str) -> str:
    r"""Return LaTeX that prints `text`. A character that pdflatex lacks is printed as its code point.

    >>> print(escape("5% of α_1"))
    5\% of {\ensuremath{\alpha}}\_1
    """
    return " ".join(map(_word, unicodedata.normalize("NFC", text).split(" ")))


def undrawn(source: str) -> set[str]:
    """Return the characters that `escape` had to print as code points in `source`."""
    return {chr(int(code, 16)) for code in re.findall(r"\\mbox\{\[U\+([0-9A-F]+)\]\}", source)}


def _word(word: str) -> str:
    pieces = _pieces(word) if len(word) > LONGEST_WORD else [word]
    escaped = ("".join(_command(char) or _code_point(char) for char in piece) for piece in pieces)
    return _LIGATURES.sub(r"\1{}", r"\allowbreak{}".join(escaped))


def _pieces(word: str) -> Iterator[str]:
    """Cut a long word after its punctuation, and every few letters where it has none."""
    for run in re.split(r"(?<=[._(=/,])(?!\d|$)", word):
        yield from re.findall(".{1,4}", run) if len(run) > LONGEST_WORD else [run]


def _code_point(char: str) -> str:
    return rf"\mbox{{[U+{ord(char):04X}]}}\allowbreak{{}}"


@cache
def _command(char: str) -> str | None:
    if char.isascii():
        return _ASCII.get(char, char)
    from pylatexenc.latexencode import get_builtin_uni2latex_dict

    command = get_builtin_uni2latex_dict().get(ord(char)) if DRAWABLE.match(char) else None
    return None if command is None else f"{{{command}}}"
