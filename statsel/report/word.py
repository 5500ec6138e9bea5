"""A report as a Word document, in Word's own styles, so that its headings, captions and tables can be edited."""

import io
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Emu, Inches
from docx.text.paragraph import Paragraph as WordParagraph

from statsel.report.pictures import Picture
from statsel.report.template_context import Chapter, Item, NumberedFigure, Paragraph
from statsel.report.text import plain
from statsel.report.word_styles import add_field, blank_document, set_paper
from statsel.report.word_tables import add_table

LONGEST_PROPERTY = 255  # characters in a document's title or author


class WordDocument:
    """Writes what the templates of the other formats do. `pictures` holds each figure under its `source`."""

    def __init__(self, template: Path | None, pictures: Mapping[str, Picture]) -> None:
        self._document, self._pictures, self._own_page = blank_document(template), pictures, template is not None

    def write(self, values: Mapping[str, Any]) -> None:
        """Add the report, from the values that templates read."""
        if not self._own_page:
            set_paper(self._document, values["paper"])
        chapters, title = values["chapters"], values["title"]
        several = len(chapters) > 1
        self._front(values, several)
        self._under("Introduction", 1, map(Paragraph, values["introduction"]))
        for chapter in chapters:
            if headed := several or chapter.title != title:
                self._add(f"{chapter.number}. {chapter.title}" if several else chapter.title, "Heading 1")
            self._show(chapter.opening)
            for heading, items in chapter.parts.items():
                self._under(heading, 2 if headed else 1, items)
        self._under("Discussion", 1, values["closing"])
        self._back(values["references"], chapters, values["versions"])
        if values["appendix"]:
            self._add("Appendix", "Heading 1")
        for details in values["appendix"]:
            if several:
                self._add(f"{details.number}. {details.title}", "Heading 2")
            self._show(details.items)

    def content(self) -> bytes:
        """Return the file. Its parts bear no dates, so that the same report gives the same bytes."""
        dated, undated = io.BytesIO(), io.BytesIO()
        self._document.save(dated)
        with zipfile.ZipFile(dated) as source, zipfile.ZipFile(undated, "w") as target:
            for name in source.namelist():
                target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
        return undated.getvalue()

    def _front(self, values: Mapping[str, Any], several: bool) -> None:
        properties = self._document.core_properties
        properties.title, properties.author = (plain(values[key])[:LONGEST_PROPERTY] for key in ("title", "author"))
        self._add(values["title"], "Title")
        if byline := " · ".join(str(values[key]) for key in ("author", "date") if values[key]):
            self._add(byline, "Subtitle")
        self._add("Findings", "Heading 1")
        for chapter in values["chapters"]:
            self._add(" ".join(chapter.findings), "Findings", lead=f"{chapter.lead} " if several else "")

    def _back(self, references: Sequence[str], chapters: Sequence[Chapter], versions: str) -> None:
        if references:
            self._add("References", "Heading 1")
        for reference in references:
            self._add(reference, "Bibliography")
        self._add("Reproducibility", "Heading 1")
        for chapter in chapters:
            record = chapter.provenance
            if len(chapters) > 1:
                self._add("", "Note", lead=f"{chapter.number}. {chapter.title}").paragraph_format.keep_with_next = True
            self._add(record.call, "Code")
            self._add(f"Seed: {record.seed}. Hash of the data: {record.data_hash}.", "Note")
        self._add(f"Written with {versions}.", "Note")

    def _under(self, heading: str, level: int, items: Iterable[Item]) -> None:
        if listed := list(items):
            self._add(heading, f"Heading {level}")
            self._show(listed)

    def _show(self, items: Iterable[Item]) -> None:
        for item in items:
            if isinstance(item, Paragraph):
                self._add(item.text, "Body Text")
            elif isinstance(item, NumberedFigure):
                self._figure(item)
            else:
                self._caption("Table", item.number, item.grid.title).paragraph_format.keep_with_next = True
                add_table(self._document, item.grid)
                self._add(item.grid.footnote, "Note")  # even if empty: Word would join two tables that touch

    def _figure(self, figure: NumberedFigure) -> None:
        holder = self._add("", "Body Text")
        holder.alignment, holder.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
        content = io.BytesIO(self._pictures[figure.source].content)
        width = min(Inches(figure.width), Emu(int(0.96 * self._document._block_width)))
        holder.add_run().add_picture(content, width=width)._inline.docPr.set("descr", plain(figure.alt))
        self._caption("Figure", figure.number, figure.caption)

    def _caption(self, kind: str, number: int, text: str) -> WordParagraph:
        caption = self._add("", "Caption", lead=f"{kind} ")
        add_field(caption, rf"SEQ {kind} \* ARABIC", str(number), bold=True)
        caption.add_run(". ").bold = True
        caption.add_run(plain(text))
        return caption

    def _add(self, text: str, style: str, *, lead: str = "") -> WordParagraph:
        paragraph = self._document.add_paragraph(style=style)
        if lead:
            paragraph.add_run(plain(lead)).bold = True
        if text:
            paragraph.add_run(plain(text))
        return paragraph
