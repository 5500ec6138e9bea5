"""A report on any number of results."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from statsel.errors import StatselError
from statsel.options import choice, refuse_unknown
from statsel.report import formats
from statsel.report import template_context as manuscript
from statsel.report.document import Section
from statsel.report.files import PathLike, as_path
from statsel.report.grid import LONGEST_CELL
from statsel.report.render import render
from statsel.report.text import shorten


@runtime_checkable
class Reportable(Protocol):
    """Anything that can describe itself for a report, as every result can."""

    def to_document(self) -> Section: ...


Entry = Reportable | tuple[str, Reportable] | str


class Report:
    """Results and the analyst's own words, to be saved as HTML, LaTeX or PDF.

    The report opens with every result's findings. A section for each result follows, with its data, figures, tables,
    diagnostics and methods. It closes with the references, and with what is needed to repeat each fit.

    Parameters
    ----------
    results
        A list of results of any kinds. A pair `(heading, result)` gives a result your own heading, and so does a dict
        from headings to results. A string in the list opens the section of the result after it; strings after the
        last result make a closing discussion.
    title, author, date
        The lines at the top. With one result, the title defaults to what was estimated.
    introduction
        Text that follows the findings.

    Notes
    -----
    All text is printed as it stands, never as markup. An empty line starts a new paragraph.

    Examples
    --------
    >>> import statsel
    >>> mass = statsel.DensitySelection([3.1, 4.7, 2.2, 8.9, 5.3, 4.1]).fit()
    >>> report = Report(["Six birds were weighed.", ("Body mass", mass)], title="Survey of 2024")
    >>> "<p>Six birds were weighed.</p>" in report.as_html()
    True
    """

    def __init__(
        self,
        results: Iterable[Entry] | Mapping[str, Reportable] | Reportable,
        *,
        title: str | None = None,
        author: str | None = None,
        date: object = None,
        introduction: str | None = None,
        **unknown: Any,
    ) -> None:
        refuse_unknown("Report", unknown, ("title", "author", "date", "introduction"))
        self.title, self.author, self.date, self.introduction = title, author, date, introduction
        self._results: list[tuple[list[str], str | None, Reportable]] = []
        self._discussion: list[str] = []
        for entry in _entries(results):
            if isinstance(entry, str):
                self._discussion += _paragraphs(entry)
            else:
                self._results.append((self._discussion, *_headed(entry)))
                self._discussion = []
        if not self._results:
            raise StatselError("The report has no result. Pass at least one, as in Report([model.fit()]).")

    def save(
        self, path: PathLike, *, template: PathLike | None = None, fragment: bool = False, paper: str = "a4"
    ) -> Path:
        """Write the report, whole or not at all, and return its path.

        Parameters
        ----------
        path
            A name that ends in .html, .pdf or .tex. LaTeX's figures go into a folder beside it.
        template
            A Jinja file that extends "report.html", "report.tex" or (for PDF) "report.typ" and overrides its blocks.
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
            raise StatselError(f"{str(target)!r} does not name a format. End the name in .html, .pdf or .tex.")
        if fragment and suffix != ".tex":
            raise StatselError("fragment=True applies only to LaTeX. End the name in .tex, or leave the option out.")
        choice("paper", paper, ("a4", "letter"))
        formats.WRITERS[suffix](partial(self._fill, template, fragment=fragment, paper=paper), target)
        return target

    def as_html(self, *, template: PathLike | None = None) -> str:
        """Return the page that `save` writes as HTML."""
        return formats.html(partial(self._fill, template, paper="a4"))

    def _fill(self, template: PathLike | None, name: str, typesetter: manuscript.Typesetter, **options: Any) -> str:
        override = None if template is None else as_path(template, "template")
        chapters = typesetter.chapters([(text, _section(heading, result)) for text, heading, result in self._results])
        default = chapters[0].title if len(chapters) == 1 else "Statistical report"
        return render(
            name,
            override,
            title=shorten(str(self.title or default), LONGEST_CELL),
            author=self.author or "",
            date=self.date or "",
            introduction=_paragraphs(self.introduction or ""),
            chapters=chapters,
            discussion=self._discussion,
            references=manuscript.references(chapters),
            versions=manuscript.versions(),
            **options,
        )

    def __repr__(self) -> str:
        return f"<Report of {len(self._results):,} result{'s' if len(self._results) > 1 else ''}>"


def _entries(results: Any) -> Iterable[Any]:
    if isinstance(results, Reportable | str):  # first, since a result by group is a mapping too
        return [results]
    if isinstance(results, Mapping):
        return results.items()
    return results if isinstance(results, Iterable) else [results]


def _headed(entry: Any) -> tuple[str | None, Reportable]:
    heading, result = entry if isinstance(entry, tuple) and len(entry) == 2 else (None, entry)
    if not isinstance(result, Reportable) or isinstance(heading, Reportable):
        remedy = "Call its fit() first." if hasattr(result, "fit") else "Pass results, text or (heading, result) pairs."
        raise StatselError(f"A report cannot hold a {type(entry).__name__} ({entry!r:.60}). {remedy}")
    return None if heading is None else str(heading), result


def _section(heading: str | None, result: Reportable) -> Section:
    section = result.to_document()
    return section if heading is None else replace(section, title=heading)


def _paragraphs(text: str) -> list[str]:
    paragraphs = (re.sub(r"\s*\n\s*", " ", part.strip()) for part in re.split(r"\n\s*\n", str(text)))
    return [paragraph for paragraph in paragraphs if paragraph]
