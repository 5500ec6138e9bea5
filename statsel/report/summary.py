"""A result's tables and notes."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from statsel.report import monospace
from statsel.report.document import Facts, Table
from statsel.report.grid import grid_of
from statsel.report.render import render
from statsel.report.text import encodable, plain, width, wrap


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """Prints as text and shows as HTML in a notebook. `oracle` holds a density's diagnostics.

    Examples
    --------
    >>> summary = Summary("Lengths", [Table("", ["", "mean"], [["=cod", 71.25]])])
    >>> summary.tables[0].data
    [['', 'mean'], ['=cod', '71.25']]
    >>> summary.as_csv().splitlines()
    ['Lengths', '', ',mean', "'=cod,71.25"]
    """

    title: str
    blocks: Sequence[Facts | Table]
    notes: Sequence[str] = ()
    oracle: object = None

    @property
    def tables(self) -> list[Any]:
        """The tables, as statsmodels `SimpleTable`s."""
        from statsel.report.simple_table import SummaryTable

        return [SummaryTable(Summary("", [block])) for block in self.blocks]

    def as_text(self, encoding: str = "utf-8") -> str:
        """Return the summary as text. Characters that `encoding` lacks are spelled out.

        Parameters
        ----------
        encoding
            The encoding in which the text will be written, such as "ascii".
        """
        spell, tables = partial(encodable, encoding=encoding), []
        for grid in (grid_of(block).spelled(spell) for block in self.blocks):
            lines = monospace.table_lines(grid)
            rule = "=" * max([monospace.PAGE, *map(width, lines)])
            note = wrap(grid.footnote, monospace.PAGE) if grid.footnote else []
            tables.append({"title": monospace.centred(grid.title), "rule": rule, "lines": lines, "note": note})
        margin = len(f"[{len(self.notes)}] ")
        notes = [wrap(spell(plain(note)), monospace.PAGE - margin) for note in self.notes]
        title = monospace.centred(spell(plain(self.title)))
        return render("summary.txt", title=title, tables=tables, notes=notes, margin=margin).rstrip()

    def as_html(self) -> str:
        """Return the summary as a fragment of HTML."""
        return self._render("summary.html", fold=True)

    def as_latex(self) -> str:
        """Return the summary as a fragment of LaTeX, which needs the packages amssymb, array, booktabs and graphicx."""
        return self._render("summary.tex", fold=False)

    def as_csv(self) -> str:
        """Return the summary as CSV, with numbers in full. A spreadsheet runs none of its text as a formula."""
        from statsel.report.spreadsheet import as_csv

        return as_csv(self.title, self.blocks, self.notes)

    def _render(self, template: str, *, fold: bool) -> str:
        grids = [grid_of(block, fold=fold) for block in self.blocks]
        return render(template, title=self.title, grids=grids, notes=self.notes)

    def __repr__(self) -> str:
        return self.as_text(getattr(sys.stdout, "encoding", None) or "utf-8")  # on Windows, often a code page

    _repr_html_ = as_html
