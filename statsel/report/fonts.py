"""The fonts that can draw a report's characters."""

import unicodedata
import warnings
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from matplotlib import font_manager, get_data_path

from statsel.errors import StatselWarning

BASE = "DejaVu Sans"  # ships with Matplotlib, and covers Latin, Greek, Cyrillic and most symbols
FOLDER = Path(get_data_path(), "fonts", "ttf")
NAMED_CHARACTERS = 8
_PLACEHOLDERS = ("Last", ".Last", "STIXNonUni", "cm")  # fonts whose glyphs are not the characters that they stand at


class Coverage(NamedTuple):
    """The installed fonts that some text needs beyond `BASE`, as their files by family, and what none of them has."""

    fonts: dict[str, Path]
    missing: set[str]


def coverage(text: str) -> Coverage:
    """Return the fonts that draw `text`."""
    visible = {char for char in set(text) if not char.isascii() and unicodedata.category(char) not in ("Cf", "Zs")}
    missing, fonts = visible - _drawn(FOLDER / "DejaVuSans.ttf", visible), {}
    if missing:
        _list_new_fonts()
    for entry in sorted(font_manager.fontManager.ttflist, key=lambda entry: (entry.name, entry.fname)):
        regular = entry.style == "normal" and entry.weight in (400, "normal")
        if regular and not entry.name.startswith(_PLACEHOLDERS) and (drawn := _drawn(Path(entry.fname), missing)):
            fonts[entry.name] = Path(entry.fname)
            missing -= drawn
    return Coverage(fonts, missing)


def warn_of(missing: Collection[str], remedy: str) -> None:
    """Warn the caller of `Report.save` of characters that could not be drawn, if there are any."""
    if missing:
        named = ", ".join(f"{char!r} (U+{ord(char):04X})" for char in sorted(missing)[:NAMED_CHARACTERS])
        more = f" and {len(missing) - NAMED_CHARACTERS:,} more" if len(missing) > NAMED_CHARACTERS else ""
        warnings.warn(f"The report has no glyph for {named}{more}. {remedy}", StatselWarning, stacklevel=4)


@cache
def _list_new_fonts() -> None:
    """Tell Matplotlib of fonts that were installed after it made its list, which it never renews."""
    listed = {entry.fname for entry in font_manager.fontManager.ttflist}
    for file in sorted(set(font_manager.findSystemFonts()) - listed):
        with suppress(OSError, RuntimeError):  # a font of bitmaps, or a damaged one
            font_manager.fontManager.addfont(file)


def _drawn(file: Path, characters: set[str]) -> set[str]:
    if not characters or not file.is_file():  # Matplotlib's list of fonts outlives the fonts
        return set()
    font = font_manager.get_font(str(file))
    return {char for char in characters if font.get_char_index(ord(char))}
