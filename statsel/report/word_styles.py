"""The page and the styles of a Word document."""

from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.exceptions import OpcError
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph

from statsel.errors import StatselError

PAPERS = {"a4": (210, 297), "letter": (215.9, 279.4)}  # millimetres
MARGIN = 25
INK, GREY = "1C1F23", "555C64"


class Style(NamedTuple):
    """A paragraph's type, and the space around it, in points."""

    size: float
    before: float = 0
    after: float = 6
    bold: bool = False
    color: str = INK
    font: str = "Calibri"
    hanging: float = 0
    with_next: bool = False


STYLES = {
    "Title": Style(22, after=8, bold=True),
    "Subtitle": Style(11, color=GREY),
    "Heading 1": Style(14, 16, 6, bold=True, with_next=True),
    "Heading 2": Style(11.5, 12, 4, bold=True, with_next=True),
    "Body Text": Style(11),
    "Findings": Style(11),
    "Caption": Style(9.5, 6, 6),
    "Table Text": Style(9, 1.5, 1.5),
    "Note": Style(8.5, 3, 6, color=GREY),
    "Bibliography": Style(10, after=4, hanging=15),
    "Code": Style(8.5, 0, 0, font="Consolas", with_next=True),
}


def blank_document(template: Path | None) -> Document:
    """Return an empty document in our styles, or in those of the user's `template` where it has them."""
    try:
        document = docx.Document(None if template is None else str(template))
    except (OSError, OpcError, BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise StatselError(
            f"The template {str(template)!r} cannot be used: {error}. For Word, pass a .docx file with your styles."
        ) from error
    document.element.body.clear_content()
    for name, style in STYLES.items():
        if template is None and name in document.styles:
            document.styles[name].delete()
        if name not in document.styles:
            _add_style(document, name, style)
    if template is None:
        document.core_properties.comments = ""
        for setting in document.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']"):
            setting.set(qn("w:val"), "15")  # or Word opens it as a file of 2010
        footer = document.sections[0].footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
        add_field(footer, "PAGE", "1")
    return document


def set_paper(document: Document, paper: str) -> None:
    """Give the document its paper and margins."""
    page = document.sections[0]
    page.page_width, page.page_height = map(Mm, PAPERS[paper])
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(MARGIN)


def element(tag: str, *children: Any, **attributes: object) -> Any:
    """Return an element of Word's XML, for what python-docx has no method."""
    made = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): str(value) for name, value in attributes.items()})
    made.extend(children)
    return made


def add_field(paragraph: Paragraph, instruction: str, value: str, *, bold: bool | None = None) -> None:
    """Add a number that Word keeps up to date."""
    run = paragraph.add_run(value)
    run.bold = bold
    paragraph._p.append(element("fldSimple", run._r, instr=instruction))


def _add_style(document: Document, name: str, style: Style) -> None:
    made: Any = document.styles.add_style(
        name, WD_STYLE_TYPE.PARAGRAPH, builtin=name not in ("Findings", "Code", "Note", "Table Text")
    )
    made.quick_style = True
    made.font.name, made.font.size, made.font.bold = style.font, Pt(style.size), style.bold
    made.font.color.rgb = RGBColor.from_string(style.color)
    layout = made.paragraph_format
    layout.space_before, layout.space_after, layout.line_spacing = Pt(style.before), Pt(style.after), 1.05
    layout.left_indent, layout.first_line_indent = Pt(style.hanging), Pt(-style.hanging)
    layout.keep_with_next, layout.widow_control = style.with_next, True
    if name.startswith("Heading"):
        made.element.get_or_add_pPr().append(element("outlineLvl", val=int(name[-1]) - 1))
