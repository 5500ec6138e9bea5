"""The analyst's own tables and figures, the appendix, Word and notebooks."""

import html
import re

import docx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from docx.shared import Pt
from matplotlib.figure import Figure
from programs import compile_latex, pdf_text

import statsel as ss

NAME = r"""[a]*_$x$ <w:p>"&'`#{y} \input 5%"""


@pytest.fixture(scope="module")
def fit():
    return ss.DensitySelection(pd.Series(np.random.default_rng(0).normal(size=200), name="wait"), family="kernel").fit()


@pytest.fixture
def axes():
    ax = Figure(figsize=(4, 2)).subplots()
    ax.plot(np.arange(5000), "o")
    ax.set_xlabel("wait")
    return ax


def word_text(path):
    document = docx.Document(path)
    cells = (cell.text for table in document.tables for row in table.rows for cell in row.cells)
    return "\n".join([*(paragraph.text for paragraph in document.paragraphs), *cells])


READERS = {
    "html": lambda path: html.unescape(path.read_text(encoding="utf-8")),
    "pdf": pdf_text,
    "tex": lambda path: compile_latex(path)[0],
    "docx": word_text,
}


@pytest.mark.parametrize("suffix", READERS)
def test_every_format_shows_exhibits_labels_and_the_appendix(suffix, fit, axes, tmp_path):
    table = pd.DataFrame({"Source": ["R&D #1"], "wait": [2.5]})
    report = ss.Report([fit, ("Origins", table), "Lastly.", ("Dots", axes)], labels={"wait": "Wait (min)"})
    text = READERS[suffix](report.save(tmp_path / f"r.{suffix}"))
    order = ["median of Wait (min)", "Origins", "Lastly.", "Dots", "Reproducibility", "Oracle diagnostics"]
    places = [text.rindex(part) for part in order]
    assert places == sorted(places) and "R&D #1" in text
    assert axes.get_xlabel() == "wait" and not axes.lines[0].get_rasterized()


def test_details_can_be_left_out(fit):
    full, brief = (ss.Report(fit, details=details).as_html() for details in (True, False))
    assert all(words in full and words not in brief for words in ("Appendix", "Candidates", "Near-ties"))
    assert "sampling noise" in full and "bandwidth" not in full.partition('id="findings"')[2].partition("</section>")[0]


@pytest.mark.parametrize(
    ("table", "cells"),
    [
        (pd.DataFrame({"a": ["x", None], "year": [1999, 2024], "p": [0.5, 0.25]}), "a year p x 1999 0.50 2024 0.25"),
        (pd.Series([1 / 3], pd.Index([("u", 2)], name=("g", "wait")), name="m"), "g W m u 2 0.3333"),
        (pd.DataFrame([[1.0]], ["wait"], pd.MultiIndex.from_tuples([("wait", "sd")])), "W, sd W 1"),
        (
            pd.DataFrame({"d": pd.to_datetime(["2024-03-01", None]), "n": pd.array([None, 12345])}),
            "d n 2024-03-01 12,345",
        ),
        (pl.DataFrame({"k": ["v"], "ok": [True]}), "k ok v yes"),
    ],
)
def test_a_table_keeps_the_form_of_its_values(fit, table, cells):
    page = ss.Report([table, fit], labels={"wait": "W"}, details=False).as_html()
    first = page[page.index("<thead>") : page.index("</table>")]
    assert " ".join(re.sub("<[^>]*>", " ", first).split()) == cells


def test_word_keeps_text_as_text_and_repeats_itself(fit, tmp_path):
    report = ss.Report([NAME + "\x00", (NAME, fit), (NAME, pd.DataFrame({NAME: [NAME]}))], title=NAME * 20, author=NAME)
    first, second = (report.save(tmp_path / name, paper="letter") for name in ("a.docx", "b.docx"))
    document = docx.Document(first)
    assert word_text(first).count(NAME) > 5 and first.read_bytes() == second.read_bytes()
    assert document.sections[0].page_width.inches == pytest.approx(8.5)
    assert "median of wait" in document.inline_shapes[0]._inline.docPr.get("descr")


def test_word_takes_the_styles_of_a_template(fit, tmp_path):
    ours = docx.Document()
    ours.styles["Title"].font.size = Pt(40)
    ours.sections[0].header.paragraphs[0].text = "Draft"
    ours.add_paragraph("Old text")
    ours.save(tmp_path / "ours.docx")
    path = ss.Report(fit, details=False).save(tmp_path / "r.docx", template=tmp_path / "ours.docx")
    made = docx.Document(path)
    assert made.paragraphs[0].style.font.size == Pt(40) and made.sections[0].header.paragraphs[0].text == "Draft"
    assert "Old text" not in word_text(path)
    with pytest.raises(ss.StatselError, match="template"):
        ss.Report(fit).save(tmp_path / "r.docx", template=__file__)


def test_a_template_may_still_read_text_as_strings(fit, tmp_path):
    (tmp_path / "own").write_text(
        '{% extends "report.html" %}'
        '{% block chapter %}{{ chapter.text[0] }}|{{ chapter.parts|join(",") }}{% endblock %}'
        "{% block discussion %}{{ discussion[0] }}|{% endblock %}"
    )
    page = ss.Report(["Before", fit, "After"]).as_html(template=tmp_path / "own")
    assert "Before|Data,Results,Methods" in page and "After|" in page and "Near-ties" in page


def test_a_notebook_shows_a_report_in_a_frame_of_its_own(fit):
    shown = ss.Report(fit, title='"><b>', details=False)._repr_html_()
    assert shown.count("<") == 2 and "The median of wait" in html.unescape(shown)
    assert "<table" in fit._repr_html_() and "<table" in fit.oracle._repr_html_()
