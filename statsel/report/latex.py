"""Text that pdflatex prints as it stands."""

import re
import unicodedata
from functools import cache

from markupsafe import Markup

from statsel.report.grid import Grid

LONGEST_WORD = 24  # characters; a longer word may break anywhere
WIDEST_COLUMN = 30  # characters; a wider column of text wraps

# The braced ones would otherwise start an option of the command before them.
_ASCII = {
    "\\": r"\textbackslash{}", "{": r"\{", "}": r"\}", "$": r"\$", "&": r"\&", "#": r"\#", "%": r"\%", "_": r"\_",
    "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "<": r"\textless{}", ">": r"\textgreater{}",
    "|": r"\textbar{}", "`": r"\textasciigrave{}", "'": r"\textquotesingle{}", "[": "{[}", "]": "{]}", "*": "{*}",
}  # fmt: skip
_LIGATURES = re.compile(r"([-,])(?=\1)")


def escape(text: str) -> str:
    r"""Return LaTeX that prints `text`. A character that pdflatex lacks is printed as its code point.

    >>> print(escape("5% of α_1"))
    5\% of \ensuremath{\alpha}\_1
    """
    return " ".join(map(_word, unicodedata.normalize("NFC", text).split(" ")))


def column_types(grid: Grid) -> Markup:
    """Return the argument of a table's `tabular`."""
    longest = [max(len(row[i]) for row in (grid.header, *grid.rows)) for i in range(len(grid.header))]
    wrapped = r">{\raggedright\arraybackslash}p{0.32\linewidth}"
    return Markup(
        "".join(
            wrapped if size > WIDEST_COLUMN else "r" if number else "l"
            for size, number in zip(longest, grid.numeric, strict=True)
        )
    )


def _word(word: str) -> str:
    parts = [_command(char) or f"{{[}}U+{ord(char):04X}{{]}}" for char in word]
    return _LIGATURES.sub(r"\1{}", (r"\hspace{0pt}" * (len(word) > LONGEST_WORD)).join(parts))


@cache
def _command(char: str) -> str | None:
    if char.isascii():
        return _ASCII.get(char, char)
    from pylatexenc.latexencode import get_builtin_uni2latex_dict

    return get_builtin_uni2latex_dict().get(ord(char))
