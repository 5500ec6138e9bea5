"""A report's parts, numbered and in order, as the templates read them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
from platform import python_version
from typing import ClassVar

from statsel.progress import progress
from statsel.report.document import Facts, Figure, Provenance, Section, Table
from statsel.report.grid import LONGEST_CAPTION, LONGEST_CELL, Grid, grid_of
from statsel.report.text import shorten

LIBRARIES = ("numpy", "scipy", "pandas", "statsmodels", "matplotlib")
RUN_IN_NOTES = 3  # more would make a wall of text
LARGEST_FIGURE = (6.3, 7.5)  # inches that fit on a page, with a caption

_ADVICE = re.compile(r"\. (?:[^.]*, pass|Pass|Compare) [a-z_]+=[^.]*\.$")


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar[str] = "paragraph"
    text: str


@dataclass(frozen=True)
class NumberedTable:
    kind: ClassVar[str] = "table"
    number: int
    grid: Grid


@dataclass(frozen=True)
class NumberedFigure:
    """`source` is what the format needs to show the picture, and `width` is in inches."""

    kind: ClassVar[str] = "figure"
    number: int
    source: str
    caption: str
    alt: str
    width: float


Item = Paragraph | NumberedTable | NumberedFigure


@dataclass(frozen=True)
class Chapter:
    """One result. `text` is the analyst's, and `parts` holds the items under each subheading."""

    number: int
    title: str
    findings: Sequence[str]
    text: Sequence[str]
    parts: dict[str, list[Item]]
    references: Sequence[str]
    provenance: Provenance


class Typesetter:
    """Numbers tables and figures as they come. `place` draws a figure, given its number, and returns its source."""

    def __init__(self, place: Callable[[Figure, int], str], *, fold: bool = False) -> None:
        self._place, self._fold = place, fold
        self._tables = self._figures = 0

    def chapters(self, sections: Sequence[tuple[Sequence[str], Section]]) -> list[Chapter]:
        """Return a chapter for each section and the analyst's paragraphs that open it."""
        steps = progress(sections, "Drawing", len(sections))
        return [self._chapter(number, text, section) for number, (text, section) in enumerate(steps, start=1)]

    def _chapter(self, number: int, text: Sequence[str], section: Section) -> Chapter:
        contents: dict[str, Sequence[Facts | Table | Figure | str]] = {
            "Data": [section.data, *_run_in([_for_the_reader(note) for note in section.notes])],
            "Results": [*section.figures, *section.tables],
            "Diagnostics": section.diagnostics,
            "Methods": [section.methods],
        }
        items = {
            heading: list(map(self._item, filter(_says_something, blocks))) for heading, blocks in contents.items()
        }
        parts = {heading: part for heading, part in items.items() if part}
        title = shorten(section.title, LONGEST_CELL)
        return Chapter(number, title, section.findings, text, parts, section.references, section.provenance)

    def _item(self, block: Facts | Table | Figure | str) -> Item:
        if isinstance(block, str):
            return Paragraph(block)
        if isinstance(block, Figure):
            self._figures += 1
            shrink = min(1, *(most / size for most, size in zip(LARGEST_FIGURE, block.size, strict=True)))
            source, caption = self._place(block, self._figures), shorten(block.caption, LONGEST_CAPTION)
            return NumberedFigure(self._figures, source, caption, block.alt, round(block.size[0] * shrink, 2))
        self._tables += 1
        return NumberedTable(self._tables, grid_of(block, fold=self._fold))


def references(chapters: Iterable[Chapter]) -> list[str]:
    """Return what the chapters cite, once each and in alphabetical order."""
    return sorted({reference for chapter in chapters for reference in chapter.references}, key=str.casefold)


@cache
def versions() -> str:
    """Return the software that is writing the report."""
    libraries = ", ".join(f"{name} {metadata.version(name)}" for name in LIBRARIES)
    return f"statsel {import_module('statsel').__version__}, Python {python_version()}, {libraries}"


def _says_something(block: Facts | Table | Figure | str) -> bool:
    return bool(block.items if isinstance(block, Facts) else block)


def _for_the_reader(note: str) -> str:
    """Return a note without a closing sentence that tells the analyst which option to pass."""
    return _ADVICE.sub(".", note)


def _run_in(sentences: Sequence[str]) -> list[str]:
    """Return a few sentences as one paragraph, and many as one each."""
    return [" ".join(sentences)] if len(sentences) <= RUN_IN_NOTES else list(sentences)
