"""A report as HTML, LaTeX, PDF or Word."""

import base64
import json
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup

from statsel.errors import StatselError
from statsel.report import fonts, latex
from statsel.report.document import Figure, OwnFigure
from statsel.report.files import atomically, write_together, writing
from statsel.report.pictures import Picture, draw
from statsel.report.render import render, typst_string
from statsel.report.template_context import Typesetter


@dataclass(frozen=True)
class Job:
    """A report to write. `values` gives what templates read, as set by a Typesetter, and `template` is the user's."""

    values: Callable[[Typesetter], dict[str, Any]]
    template: Path | None

    def fill(self, name: str, typesetter: Typesetter) -> str:
        """Return the template `name`, filled with the report."""
        return render(name, self.template, **self.values(typesetter))


MOST_FLOATS = 8  # figures that may wait for the next page of a PDF; each costs another layout
_INSTALL_A_FONT = "Install a font that has them, or save as HTML, which uses the reader's fonts."


def html(job: Job) -> str:
    """Return one page that holds its own figures."""

    def place(figure: Figure | OwnFigure, number: int) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(draw(figure, "svg").content).decode()

    return job.fill("report.html", Typesetter(place, fold=True))


def save_html(job: Job, path: Path) -> None:
    """Write the page."""
    with atomically(path) as file:
        file.write(html(job).encode())


def save_latex(job: Job, path: Path) -> None:
    """Write the source, and its figures as PDF files in a folder beside it."""
    folder = _figure_folder(path)
    pictures: dict[str, Picture] = {}

    def place(figure: Figure | OwnFigure, number: int) -> str:
        name = f"{folder}/figure-{number}.pdf"
        pictures[name] = draw(figure, "pdf")
        return Markup(name)

    source = job.fill("report.tex", Typesetter(place))
    fonts.warn_of(latex.undrawn(source), "pdflatex lacks them and prints their code points. Save as PDF or HTML.")
    fonts.warn_of(fonts.coverage("".join(picture.text for picture in pictures.values())).missing, _INSTALL_A_FONT)
    if pictures:
        with writing(path.parent / folder):
            (path.parent / folder).mkdir(exist_ok=True)
    write_together({path: source.encode()} | {path.parent / name: each.content for name, each in pictures.items()})


def save_pdf(job: Job, path: Path) -> None:
    """Write the pages, typeset by Typst."""

    def place(figure: Figure | OwnFigure, number: int) -> str:
        return Markup(typst_string(draw(figure, "svg").content.decode()))

    with atomically(path) as file:
        source = job.fill("report.typ", Typesetter(place))
        coverage = fonts.coverage(source)
        fonts.warn_of(coverage.missing, _INSTALL_A_FONT)
        file.write(_typeset(source, coverage))


def save_word(job: Job, path: Path) -> None:
    """Write a Word document, with its figures as pixels."""
    from statsel.report.word import WordDocument

    pictures: dict[str, Picture] = {}

    def place(figure: Figure | OwnFigure, number: int) -> str:
        pictures[str(number)] = draw(figure, "png")
        return str(number)

    with atomically(path) as file:
        document = WordDocument(job.template, pictures)
        document.write(job.values(Typesetter(place)))
        fonts.warn_of(fonts.coverage("".join(picture.text for picture in pictures.values())).missing, _INSTALL_A_FONT)
        file.write(document.content())


def _typeset(source: str, coverage: fonts.Coverage) -> bytes:
    import typst

    folders: list[Any] = sorted({str(fonts.FOLDER), *(str(file.parent) for file in coverage.fonts.values())})
    waiting: list[str] = []

    def options() -> dict[str, Any]:
        inputs = {"fonts": "\n".join([fonts.BASE, *coverage.fonts]), "waiting": " ".join(waiting)}
        return {"font_paths": folders, "ignore_system_fonts": True, "sys_inputs": inputs}

    try:
        for _ in range(MOST_FLOATS):  # one at a time, since each moves all the pages after it
            if not (stranded := json.loads(typst.query(source.encode(), "<stranded>", "value", **options()))):
                break
            waiting.append(stranded[0])
        pages: bytes = typst.compile(source.encode(), **options())
    except RuntimeError as error:
        raise StatselError(f"Typst could not set the report: {error}. Check the template, or save as HTML.") from error
    return pages


def _figure_folder(path: Path) -> str:
    """Return a name that TeX can read, and that no other report in the same place has."""
    stem = re.sub(r"[^A-Za-z0-9_-]", "-", path.stem)[:80]
    return f"{stem}-figures" if stem == path.stem else f"{stem}-{zlib.crc32(ascii(path.stem).encode()):08x}-figures"


WRITERS = {".html": save_html, ".htm": save_html, ".tex": save_latex, ".pdf": save_pdf, ".docx": save_word}
