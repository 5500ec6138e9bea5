"""Tables in a Word document, ruled as in the other formats."""

from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Emu, Pt

from statsel.report.grid import SHORT_TABLE, WIDEST_COLUMN, Grid, signed
from statsel.report.text import width
from statsel.report.word_styles import STYLES, element

CHARACTER = 0.62  # a letter's width as a share of the type's size, even in a wide font that stands in for ours
PADDING = 2.5  # characters beside the text of a cell
SMALLEST_TYPE = 5  # points


def add_table(document: Document, grid: Grid) -> None:
    """Add a table as wide as the text, in smaller type if it would not fit otherwise."""
    rows = [grid.header, *grid.rows] if grid.header else grid.paired
    flush_right = grid.numeric if grid.header else [False, len(rows[0]) == 4] * (len(rows[0]) // 2)
    needs = [min(max(map(width, column)), 1.5 * WIDEST_COLUMN) + PADDING for column in zip(*rows, strict=True)]
    room, usual = document._block_width, STYLES["Table Text"].size
    size = max(SMALLEST_TYPE, int(2 * room.pt / (CHARACTER * sum(needs))) / 2)
    widths = [Emu(int(room * need / sum(needs))) for need in needs]
    table, style = document.add_table(0, len(needs)), document.styles["Table Text"].style_id
    table.autofit = False
    for column, share in zip(table.columns, widths, strict=True):
        column.width = share
    rules = (element(side, val="single", sz=8) for side in ("top", "bottom"))
    table._tbl.tblPr.xpath("w:tblLayout")[0].addprevious(element("tblBorders", *rules))
    for number, texts in enumerate(rows):
        row, heads = table.add_row(), bool(grid.header) and not number
        row._tr.get_or_add_trPr().extend([element("cantSplit"), *[element("tblHeader")] * heads])
        together = heads or (len(rows) <= SHORT_TABLE and (number < len(rows) - 1 or bool(grid.footnote)))
        for cell, text, right in zip(row.cells, texts, flush_right, strict=True):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style  # by its id, since a search by name for each cell is slow
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if right else None
            paragraph.paragraph_format.keep_with_next = together or None
            run = paragraph.add_run(signed(text))
            run.bold, run.font.size = heads or None, Pt(size) if size < usual else None
            if heads:
                cell._tc.get_or_add_tcPr().append(element("tcBorders", element("bottom", val="single", sz=4)))
