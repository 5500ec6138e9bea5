"""Tables in a Word document, ruled as in the other formats."""

from collections.abc import Sequence

import numpy as np
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Pt

from statsel.report.grid import SHORT_TABLE, Grid, signed
from statsel.report.text import width
from statsel.report.word_styles import STYLES, element

CHARACTER = 0.62  # a letter's width as a share of the type's size, even in a wide font that stands in for ours
PADDING = 3  # points on each side of a cell
WRAPS_FROM = 20  # characters; a wider column wraps before the type shrinks
SMALLEST_TYPE = 5  # points


def add_table(document: Document, grid: Grid) -> None:
    """Add a table as wide as the text, in smaller type if it would not fit otherwise."""
    rows = [grid.header, *grid.rows] if grid.header else grid.paired
    flush_right = grid.numeric if grid.header else [False, len(rows[0]) == 4] * (len(rows[0]) // 2)
    room, usual = document._block_width, STYLES["Table Text"].size
    size, widths = _layout(rows, room.pt, usual)
    table, style = document.add_table(0, len(widths)), document.styles["Table Text"].style_id
    table.autofit = False
    for column, share in zip(table.columns, widths, strict=True):
        column.width = Pt(share)
    rules = (element(side, val="single", sz=8) for side in ("top", "bottom"))
    table._tbl.tblPr.xpath("w:tblLayout")[0].addprevious(element("tblBorders", *rules))
    margins = (element(side, w=20 * PADDING, type="dxa") for side in ("left", "right"))
    table._tbl.tblPr.xpath("w:tblLayout")[0].addnext(element("tblCellMar", *margins))
    for number, texts in enumerate(rows):
        row, heads = table.add_row(), bool(grid.header) and not number
        row._tr.get_or_add_trPr().extend([element("cantSplit"), *[element("tblHeader")] * heads])
        if not grid.header and len(texts) == 4:  # two facts side by side
            row.cells[2].paragraphs[0].paragraph_format.left_indent = Pt(4 * PADDING)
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


def _layout(rows: Sequence[Sequence[str]], room: float, usual: float) -> tuple[float, list[float]]:
    """Return the size of the type and the columns' widths, in points. Spare room goes first to columns that wrap."""
    natural = np.array([max(map(width, column)) + 1.0 for column in zip(*rows, strict=True)])
    least, inner = np.minimum(natural, WRAPS_FROM), max(room - 2 * PADDING * len(natural), room / 2)
    size = float(np.clip(int(2 * inner / (CHARACTER * least.sum())) / 2, SMALLEST_TYPE, usual))
    spare = max(inner / (CHARACTER * size) - least.sum(), 0)
    shares = least + (natural - least) * min(spare / max((natural - least).sum(), 1), 1)
    return size, (shares / shares.sum() * inner + (room - inner) / len(shares)).tolist()
