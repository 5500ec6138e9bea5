"""A report's parts, numbered and in order, as the templates read them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
from platform import python_version
from typing import ClassVar

from statsel.progress import progress
from statsel.report.document import Block, Facts, Figure, OwnFigure, Provenance, Section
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
    """One result. `opening` is what the analyst put before it, and `parts` holds the items under each subheading."""

    number: int
    title: str
    findings: Sequence[str]
    opening: Sequence[Item]
    parts: dict[str, list[Item]]
    references: Sequence[str]
    provenance: Provenance

    @property
    def lead(self) -> str:
        """The title, as it opens the paragraph of findings."""
        return self.title if self.title.endswith((".", "?", "!", ":")) else f"{self.title}."

    @property
    def text(self) -> list[str]:
        """The paragraphs of `opening`."""
        return paragraphs_of(self.opening)


@dataclass(frozen=True)
class Details:
    """What the appendix holds of the chapter with this `number` and `title`."""

    number: int
    title: str
    items: Sequence[Item]


class Typesetter:
    """Numbers tables and figures as they come. `place` draws a figure, given its number, and returns its source."""

    def __init__(self, place: Callable[[Figure | OwnFigure, int], str], *, fold: bool = False) -> None:
        self._place, self._fold = place, fold
        self._tables = self._figures = 0

    def chapters(self, sections: Sequence[tuple[Sequence[Block], Section, Sequence[Block]]]) -> list[Chapter]:
        """Return a chapter for each section, with what the analyst put before it and after its results."""
        steps = progress(sections, "Drawing", len(sections))
        return [self._chapter(number, *each) for number, each in enumerate(steps, start=1)]

    def appendix(self, sections: Sequence[Section]) -> list[Details]:
        """Return the diagnostics of the sections that have any."""
        found = [
            Details(number, shorten(section.title, LONGEST_CELL), self.items(map(_without_advice, section.diagnostics)))
            for number, section in enumerate(sections, start=1)
        ]
        return [details for details in found if details.items]

    def items(self, blocks: Iterable[Block]) -> list[Item]:
        """Return the blocks that say something, numbered."""
        return [self._item(block) for block in blocks if (block.items if isinstance(block, Facts) else block)]

    def _chapter(self, number: int, before: Sequence[Block], section: Section, after: Sequence[Block]) -> Chapter:
        contents: dict[str, Sequence[Block]] = {
            "Data": [section.data, *_run_in([_for_the_reader(note) for note in section.notes])],
            "Results": [*section.figures, *section.tables, *after],
            "Methods": [section.methods],
        }
        opening = self.items(before)
        parts = {heading: part for heading, blocks in contents.items() if (part := self.items(blocks))}
        title = shorten(section.title, LONGEST_CELL)
        return Chapter(number, title, section.findings, opening, parts, section.references, section.provenance)

    def _item(self, block: Block) -> Item:
        if isinstance(block, str):
            return Paragraph(block)
        if isinstance(block, Figure | OwnFigure):
            self._figures += 1
            shrink = min(1, *(most / size for most, size in zip(LARGEST_FIGURE, block.size, strict=True)))
            source, caption = self._place(block, self._figures), shorten(block.caption, LONGEST_CAPTION)
            return NumberedFigure(self._figures, source, caption, block.alt, round(block.size[0] * shrink, 2))
        self._tables += 1
        return NumberedTable(self._tables, grid_of(block, fold=self._fold))


def paragraphs_of(items: Iterable[Item]) -> list[str]:
    """Return the text among `items`."""
    return [item.text for item in items if isinstance(item, Paragraph)]


def references(chapters: Iterable[Chapter]) -> list[str]:
    """Return what the chapters cite, once each and in alphabetical order."""
    return sorted({reference for chapter in chapters for reference in chapter.references}, key=str.casefold)


@cache
def versions() -> str:
    """Return the software that is writing the report."""
    libraries = ", ".join(f"{name} {metadata.version(name)}" for name in LIBRARIES)
    return f"statsel {import_module('statsel').__version__}, Python {python_version()}, {libraries}"


def _without_advice(block: Block) -> Block:
    return _for_the_reader(block) if isinstance(block, str) else block


def _for_the_reader(note: str) -> str:
    """Return a note without a closing sentence that tells the analyst which option to pass."""
    return _ADVICE.sub(".", note)


def _run_in(sentences: Sequence[str]) -> list[str]:
    """Return a few sentences as one paragraph, and many as one each."""
    return [" ".join(sentences)] if len(sentences) <= RUN_IN_NOTES else list(sentences)
