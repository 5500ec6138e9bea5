"""A report on any number of results."""

from collections.abc import Iterable, Mapping
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

from statsel.errors import StatselError
from statsel.options import choice, refuse_unknown
from statsel.report import formats
from statsel.report import template_context as manuscript
from statsel.report.entries import Outline, Reportable, checked_labels, paragraphs
from statsel.report.files import PathLike, as_path
from statsel.report.grid import LONGEST_CELL
from statsel.report.text import shorten


class Report:
    """Results with the analyst's own words, tables and figures, to be saved as HTML, PDF, Word or LaTeX.

    The report opens with every result's findings. A section for each result follows, with its data, figures, tables
    and methods. It closes with the references, what is needed to repeat each fit, and an appendix of diagnostics.

    Parameters
    ----------
    results
        A list of results of any kinds, text, data frames and Matplotlib figures. A pair `(heading, result)` gives a
        result your own heading, and `(caption, item)` gives a table or a figure its caption; so does a dict. Text
        opens the section of the result after it, and after the last result it makes a closing discussion. A table or
        a figure stays with the text or the result before it.
    title, author, date
        The lines at the top. With one result, the title defaults to what was estimated.
    introduction
        Text that follows the findings.
    labels
        What to call each column in sentences, tables and axes, as in `{"waiting": "Wait (minutes)"}`.
    details
        Whether to add the appendix, which says how each estimate was selected and how far that can be trusted.

    Notes
    -----
    All text is printed as it stands, never as markup. An empty line starts a new paragraph.

    Examples
    --------
    >>> import statsel
    >>> mass = statsel.DensitySelection([3.1, 4.7, 2.2, 8.9, 5.3, 4.1]).fit()
    >>> report = Report(["Six birds were weighed.", mass], title="Survey of 2024", labels={"x": "body mass"})
    >>> "The median of body mass is" in report.as_html()
    True
    """

    def __init__(
        self,
        results: Iterable[Any] | Mapping[str, Any] | Reportable,
        *,
        title: str | None = None,
        author: str | None = None,
        date: object = None,
        introduction: str | None = None,
        labels: Mapping[Any, str] | None = None,
        details: bool = True,
        **unknown: Any,
    ) -> None:
        refuse_unknown("Report", unknown, ("title", "author", "date", "introduction", "labels", "details"))
        if details not in (True, False):
            raise StatselError(f"details={details!r:.60} cannot be used. Pass True for the appendix, or False.")
        self.title, self.author, self.date, self.introduction = title, author, date, introduction
        self.details = details
        self._outline = Outline.of(results, checked_labels(labels))

    def save(
        self, path: PathLike, *, template: PathLike | None = None, fragment: bool = False, paper: str = "a4"
    ) -> Path:
        """Write the report, whole or not at all, and return its path.

        Parameters
        ----------
        path
            A name that ends in .html, .pdf, .docx or .tex. LaTeX's figures go into a folder beside it.
        template
            A Jinja file that extends "report.html", "report.tex" or (for PDF) "report.typ" and overrides its blocks.
            For Word, a .docx file whose styles, page, headers and footers the report takes.
        fragment
            For LaTeX: leave out the preamble and the title, so that another document can `\\input` the file.
        paper
            "a4" or "letter".

        Warns
        -----
        StatselWarning
            If a character cannot be drawn.
        """
        target = as_path(path)
        suffix = target.suffix.lower()
        if suffix not in formats.WRITERS:
            raise StatselError(f"{str(target)!r} does not name a format. End the name in .html, .pdf, .docx or .tex.")
        if fragment and suffix != ".tex":
            raise StatselError("fragment=True applies only to LaTeX. End the name in .tex, or leave the option out.")
        choice("paper", paper, ("a4", "letter"))
        formats.WRITERS[suffix](self._job(template, fragment=fragment, paper=paper), target)
        return target

    def as_html(self, *, template: PathLike | None = None) -> str:
        """Return the page that `save` writes as HTML.

        Parameters
        ----------
        template
            A Jinja file that extends "report.html".
        """
        return formats.html(self._job(template, paper="a4"))

    def _job(self, template: PathLike | None, **options: Any) -> formats.Job:
        return formats.Job(
            partial(self._values, **options), None if template is None else as_path(template, "template")
        )

    def _values(self, typesetter: manuscript.Typesetter, **options: Any) -> dict[str, Any]:
        sections = self._outline.sections()
        chapters = typesetter.chapters(sections)
        closing = typesetter.items(self._outline.closing)
        default = chapters[0].title if len(chapters) == 1 else "Statistical report"
        return options | {
            "title": shorten(str(self.title or default), LONGEST_CELL),
            "author": self.author or "",
            "date": self.date or "",
            "introduction": paragraphs(self.introduction or ""),
            "chapters": chapters,
            "closing": closing,
            "discussion": manuscript.paragraphs_of(closing),
            "references": manuscript.references(chapters),
            "versions": manuscript.versions(),
            "appendix": typesetter.appendix([section for _, section, _ in sections]) if self.details else [],
        }

    def __repr__(self) -> str:
        count = len(self._outline.entries)
        return f"<Report of {count:,} result{'s' if count > 1 else ''}>"

    def _repr_html_(self) -> str:
        """Return the page in a frame, so that its styles and the notebook's leave each other alone."""
        page = escape(self.as_html().replace("<head>", '<head><base href="about:srcdoc">', 1))
        style = "width: 100%; height: 40rem; border: 1px solid #c9ced4; resize: vertical"
        return f'<iframe title="Report" style="{style}" srcdoc="{page}"></iframe>'
