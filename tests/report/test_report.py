import html
import json
import re
import sys
import warnings
from dataclasses import dataclass, replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from programs import chromium, compile_latex, pdf_text, run

import statsel as ss
from statsel.report import latex
from statsel.report.axes import label
from statsel.report.document import Facts, Figure, Provenance, Section, Table
from statsel.report.summary import Summary

NAME = r"""[a]*_$x$ <script>"&'`#{y} \input 5% ~^| -- // @z"""
LONG = "n" * 1500
NO_GLYPH = "\U0010fffd"


@dataclass
class Described:
    section: Section

    def to_document(self):
        return self.section


def described(name, **changes):
    def draw(canvas):
        ax = canvas.add_subplot()
        ax.set_yticks([0, 1], [name, "b"], parse_math=False)
        label(ax, name, "y")

    section = Section(
        title=name,
        findings=[f"Found {name}."],
        data=Facts("Data", [("n", 3), (name, name)]),
        notes=[name],
        figures=[Figure(draw, name, f"Alt {name}")],
        tables=[Table(name, [name, "mean"], [[name, -2.5e-9], [name, 1.0]], note=name)],
        diagnostics=[name],
        methods=name,
        references=[name],
        provenance=Provenance(name, "0", "abc123"),
    )
    return Described(replace(section, **changes))


@pytest.fixture(scope="module")
def awkward():
    wide = Table("Wide", ["", *(f"column {i}" for i in range(14))], [["row", *(1.234e-9 * np.arange(1, 15))]])
    long = Table("Long", ["", "p"], [[f"gene{i}", i / 3e4] for i in range(30_000)], shown=60)
    empty = [Table("Empty", ["a", "b"], []), Facts("None", [])]
    results = [described(NAME), described("größe α≤€\x00\x1b\udc80\n\nend"), described(LONG)]
    results.append(described("Tables", figures=[], tables=[wide, long, *empty]))
    return ss.Report([NAME, *results, NAME], title=NAME, author=NAME, date=NAME, introduction=NAME)


PHONE = """<iframe width="400" src="r.html" onload="
  const page = contentDocument, root = page.documentElement;
  for (const fold of page.querySelectorAll('details')) fold.open = true;
  document.title = JSON.stringify({
    sideways: root.scrollWidth - root.clientWidth,
    drawn: [...page.images].map(image => image.naturalWidth > 0 && image.alt != ''),
    broken: [...page.links].filter(link => !page.querySelector(link.hash)).length,
    scripts: page.scripts.length,
    title: page.querySelector('h1').textContent,
  })"></iframe>"""
# With this policy the browser logs an error for every request, and makes none.
NO_REQUESTS = """<meta http-equiv="Content-Security-Policy"
content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">"""


def on_a_phone(folder, page):
    (folder / "r.html").write_text(page.replace("<head>", "<head>" + NO_REQUESTS), encoding="utf-8")
    (folder / "phone.html").write_text(PHONE)
    done = chromium(folder / "phone.html", "--allow-file-access-from-files", "--enable-logging=stderr", "--dump-dom")
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", done.stdout)[1]))
    return seen | {"errors": [line for line in done.stderr.splitlines() if ":CONSOLE" in line]}


def test_html_works_offline_on_a_phone(awkward, tmp_path):
    seen = on_a_phone(tmp_path, awkward.save(tmp_path / "r.html").read_text(encoding="utf-8"))
    assert seen == {"sideways": 0, "drawn": [True] * 3, "broken": 0, "scripts": 0, "title": NAME, "errors": []}


def test_the_browser_check_sees_faults(tmp_path):
    seen = on_a_phone(tmp_path, '<head></head><h1 style="width: 600px">x</h1><img src="absent.png" alt="x">')
    assert seen["sideways"] > 0 and seen["errors"] and seen["drawn"] == [False]


def test_pdf_keeps_names_as_text_and_on_the_page(awkward, tmp_path):
    text = pdf_text(awkward.save(tmp_path / "r.pdf"))
    assert f"Found {NAME}." in text and r"größe α≤€\x00\x1b\udc80" in text
    assert "gene59" in text and "gene60" not in text and "first 60 of 30,000 rows" in text
    assert "−2.500e-09" in text and "1.728e-08" in text
    right_edges = re.findall(r'xMax="([\d.]+)"', run("pdftotext", "-bbox", tmp_path / "r.pdf", "-").stdout)
    assert max(map(float, right_edges)) < 595 - 65  # A4, less nearly all of the margin


def test_latex_compiles_with_names_as_text(awkward, tmp_path):
    text, log = compile_latex(awkward.save(tmp_path / "r.tex"))
    assert "<script>" in text and r"\input 5%" in text and "gene59" in text and "gene60" not in text
    assert "Overfull" not in log and "Missing character" not in log


def test_a_fragment_a_summary_and_every_drawable_character_compile(tmp_path):
    characters = [chr(code) for code in range(0x20, 0x2800) if code < 0x7F or latex.DRAWABLE.match(chr(code))]
    alphabet = " ".join(char for char in characters if not latex.undrawn(latex.escape(char)))
    result = described("Inner")
    part = ss.Report([alphabet, result]).save(tmp_path / "my 50% résumé.tex", fragment=True).read_text()
    assert r"\documentclass" not in part and len(alphabet) > 1000
    summary = Summary(NAME, [result.section.data, *result.section.tables], [NAME]).as_latex()
    packages = r"\usepackage[T1]{fontenc}\usepackage{amssymb,array,booktabs,caption,graphicx}"
    packages += r"\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}"
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}{packages}\begin{{document}}{part}{summary}\end{{document}}"
    )
    assert "Found Inner." in compile_latex(tmp_path / "paper.tex")[0]


@pytest.mark.parametrize("suffix", ["pdf", "tex"])
def test_a_missing_glyph_gives_a_warning(tmp_path, suffix):
    with pytest.warns(ss.StatselWarning, match=r"U\+10FFFD") as caught:
        ss.Report(described(f"a{NO_GLYPH}")).save(tmp_path / f"r.{suffix}")
    assert {(warning.category, warning.filename) for warning in caught} == {(ss.StatselWarning, __file__)}
    with warnings.catch_warnings(action="error"):
        ss.Report(described("naïve σ² ≥ 5 €")).save(tmp_path / f"r.{suffix}")


def test_parts_come_in_order_with_the_analysts_text():
    first, second = (described(name, figures=[], references=["Shared (2001)."]) for name in ("One", "Two"))
    entries = ["Before\none.\n\nAgain.", first, "Before two.", ("Renamed", second), "After."]
    page = ss.Report(entries, title="Top", introduction="Why.").as_html().partition("<body>")[2]
    order = ["Top", "Found One", "Found Two", "Contents", "Why.", "<p>Before one.</p>", "<p>Again.</p>", "Table 2"]
    order += [
        "<h2>2. Renamed",
        "Before two.",
        "Table 3",
        "After.",
        "Shared (2001)",
        "abc123",
        f"statsel {ss.__version__}",
    ]
    places = [page.index(part) for part in order]
    assert places == sorted(places) and page.count("Shared (2001)") == 1


@pytest.mark.parametrize(
    ("suffix", "template"),
    [
        ("html", '{% extends "report.html" %}{% block findings %}Checked: {{ title }}{% endblock %}'),
        ("tex", '<% extends "report.tex" %><% block findings %>Checked: << title >><% endblock %>'),
        ("pdf", '<% extends "report.typ" %><% block findings %>Checked: #<< title >><% endblock %>'),
    ],
)
def test_a_template_overrides_a_block(tmp_path, suffix, template):
    (tmp_path / "own").write_text(template)
    path = ss.Report(described("One", figures=[]), title="R&D").save(
        tmp_path / f"r.{suffix}", template=tmp_path / "own"
    )
    text = pdf_text(path) if suffix == "pdf" else path.read_text(encoding="utf-8")
    assert {"html": "Checked: R&amp;D", "tex": r"Checked: R\&D", "pdf": "Checked: R&D"}[suffix] in text
    assert "Found One" not in text and "abc123" in text


@pytest.mark.parametrize("suffix", ["html", "tex", "pdf"])
def test_a_failed_save_leaves_the_old_file(tmp_path, suffix):
    (path := tmp_path / f"r.{suffix}").write_text("old")
    with pytest.raises(ZeroDivisionError):
        ss.Report(described("x", diagnostics=[Figure(lambda canvas: 1 / 0, "", "")])).save(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_matplotlibs_settings_neither_change_nor_matter(monkeypatch):
    report = ss.Report(described("x"))
    usual = report.as_html()
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)  # importing it would now fail
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black", "savefig.bbox": "tight"}):
        settings = dict(dict.items(matplotlib.rcParams))
        assert report.as_html() == usual
        assert dict(dict.items(matplotlib.rcParams)) == settings


def test_size_does_not_grow_with_the_data(rng, awkward):
    small, large = (ss.DensitySelection(rng.normal(size=n), family="kernel").fit() for n in (500, 300_000))
    assert len(ss.Report(large).as_html()) < 1.5 * len(ss.Report(small).as_html())
    page = awkward.as_html()
    assert "gene9999<" in page and "gene10000<" not in page


def test_bad_calls_name_the_cause(tmp_path):
    report = ss.Report(described("x", figures=[]))
    (tmp_path / "folder.html").mkdir()
    (tmp_path / "bad.typ").write_text("#unknown")
    calls = {
        "no result": lambda: ss.Report(["text"]),
        r"fit\(\) first": lambda: ss.Report([ss.DensitySelection([1.0, 2.0, 4.0])]),
        "cannot hold a float": lambda: ss.Report([1.5]),
        "has 0 columns": lambda: ss.Report([pd.DataFrame()]),
        "Did you mean 'title'": lambda: ss.Report([], titel="x"),
        "does not name a format": lambda: report.save(tmp_path / "r.odt"),
        "only to LaTeX": lambda: report.save(tmp_path / "r.pdf", fragment=True),
        "paper='a9'": lambda: report.save(tmp_path / "r.pdf", paper="a9"),
        "Create its folder": lambda: report.save(tmp_path / "absent" / "r.html"),
        "not a plain file": lambda: report.save(tmp_path / "folder.html"),
        "name of a file": lambda: report.save(None),
        "template .* cannot be used": lambda: report.as_html(template=tmp_path / "absent.html"),
        "Typst could not": lambda: report.save(tmp_path / "r.pdf", template=tmp_path / "bad.typ"),
    }
    for message, call in calls.items():
        with pytest.raises(ss.StatselError, match=message):
            call()


def test_advice_on_options_stays_out_of_the_report(rng):
    result = ss.DensitySelection(rng.exponential(size=500)).fit()
    page = ss.Report([result]).as_html()
    assert "pass support=" in " ".join(result.notes)
    assert "stay dense up to their lower edge" in page and "support=" not in page


def test_text_fills_the_page_that_a_tall_figure_cannot(tmp_path):
    tall = Figure(lambda canvas: canvas.add_subplot(), "Tall picture", "", (6, 7.4))
    path = ss.Report(described("One", figures=[tall], methods="How it was done."), title="Top").save(tmp_path / "r.pdf")
    first, second = run("pdftotext", path, "-").stdout.split("\f")[:2]
    assert first.startswith("Top") and "How it was done." in first
    assert second.index("Tall picture") < second.index("References")
