"""The examples in the README and in docs/ run, and their links lead somewhere."""

import re
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    namespace = {"__name__": "__main__"}
    for example in EXAMPLE.findall(page.read_text("utf-8")):
        exec(compile(example, page.name, "exec"), namespace)
    pyplot.close("all")


def test_readme_prints_the_result_that_it_shows(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    example = EXAMPLE.findall(PAGES[0].read_text("utf-8"))[0]
    exec(example, {})
    pyplot.close("all")
    shown = " ".join(re.findall(r"^# (.*)", example, re.MULTILINE))
    assert capsys.readouterr().out.split() == shown.split()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_scripts_exist(page):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+\.\w+)", text):
        assert (page.parent / target).exists(), target
    for script in re.findall(r"\b(?:benchmarks|reports|tests)/[\w/]+\.py", text):
        assert (ROOT / script).exists(), script
