"""One table of a summary, as statsmodels' `SimpleTable`. Importing this is slow."""

from typing import Any, Protocol

from statsmodels.iolib.table import SimpleTable

from statsel.report.grid import grid_of


class Printable(Protocol):
    """A summary of one table."""

    @property
    def blocks(self) -> Any: ...
    def as_text(self) -> str: ...
    def as_html(self) -> str: ...
    def as_latex(self) -> str: ...
    def as_csv(self) -> str: ...


class SummaryTable(SimpleTable):  # type: ignore[misc]
    """A `SimpleTable` that prints through statsel's templates, since statsmodels does not escape names.

    As in statsmodels, `data` holds the header and the rows as text.
    """

    def __init__(self, summary: Printable) -> None:
        self._summary = summary
        grid = grid_of(summary.blocks[0])
        rows = [list(row) for row in (grid.header, *grid.rows) if row]
        super().__init__(rows or [[""]], title=grid.title)

    def as_text(self, **formats: Any) -> str:
        return self._summary.as_text()

    def as_html(self, **formats: Any) -> str:
        return self._summary.as_html()

    def as_latex_tabular(self, center: bool = True, **formats: Any) -> str:
        return self._summary.as_latex()

    def as_csv(self, **formats: Any) -> str:
        return self._summary.as_csv()
