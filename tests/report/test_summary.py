import csv
import html
import io
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.iolib.table import SimpleTable

from statsel.report.document import Facts, Table
from statsel.report.numbers import format_column, format_value
from statsel.report.summary import Summary
from statsel.report.text import width

NAME = r"<i>a_b</i> & 5% \input{x} #1"


def number(text):
    return float(text.replace(",", ""))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300), max_size=30))
def test_a_column_keeps_four_digits_at_any_scale(values):
    assert [number(text) for text in format_column(values)] == pytest.approx(values, rel=5.01e-4, abs=1e-320)


@pytest.mark.parametrize("count", [2, 10, 40])
@pytest.mark.parametrize(("start", "step"), [(1.7e9, 0.01), (-0.0253, 1e-9), (3e-12, 1e-20), (4e20, 1e12)])
def test_near_values_are_told_apart(start, step, count):
    values = start + step * np.arange(count)
    assert [number(text) for text in format_column(values)] == pytest.approx(values, rel=0, abs=0.51 * step)


def test_an_interval_is_told_from_its_estimate_and_rounding_error_is_not():
    row = ["t", 1.7e9 + 0.014, 1.7e9 + 0.003, 1.7e9 + 0.025]
    cells = Summary("", [Table("", ["", "mean", "ci_lower", "ci_upper"], [row])]).tables[0].data[1]
    assert cells[1:] == ["1,700,000,000.014", "1,700,000,000.003", "1,700,000,000.025"]
    assert format_column([0.1 + 0.2, 0.3]) == ["0.3000", "0.3000"]
    assert format_value((np.inf, np.nan, -0.0, np.True_)) == "inf, , 0, yes"


@given(st.text(max_size=400), st.text(max_size=400))
def test_text_keeps_to_the_page_and_prints_no_control_character(name, words):
    blocks = [Facts(name, [(name, words), ("n", 5)]), Table(name, [name, "mean"], [[words, 1.5]], note=words)]
    lines = str(Summary(name, blocks, [words])).split("\n")
    assert max(map(width, lines)) == 78
    assert not any(ord(char) < 32 or 127 <= ord(char) < 160 for char in "".join(lines))


def test_facts_share_the_line_unevenly_and_a_long_one_goes_below():
    lines = str(Summary("", [Facts("", [("a", "x" * 45), ("long", "y " * 50), ("b", 2)])])).splitlines()
    assert lines[1] == f"a: {'x' * 45}    b:{2:>24}" and lines[2].startswith("long: y y")


def test_a_table_grows_wide_only_for_its_numbers():
    lines = str(Summary("", [Table("", ["", *"abcdefghij"], [[2020, *[-1.234e-9] * 10], ["漢字", *range(10)]])]))
    assert {width(line) for line in lines.splitlines()} == {124}
    assert "2020 " in lines and lines.count("-1.234e-09") == 10


def test_names_stay_text_in_a_summary_and_in_each_of_its_tables():
    summary = Summary(NAME, [Facts(NAME, [(NAME, NAME)]), Table(NAME, [NAME, "x"], [[NAME, 1.0]], NAME)], [NAME])
    assert all(isinstance(table, SimpleTable) for table in summary.tables)
    for page in (summary._repr_html_(), *(table._repr_html_() for table in summary.tables)):
        assert "<i>" not in page and NAME in html.unescape(page)
    for source in (summary.as_latex(), *(table._repr_latex_() for table in summary.tables)):
        assert r"\input" not in source and r"a\_b" in source and r"5\%" in source


def test_csv_has_full_numbers_and_no_formulas():
    names = ["=1+1", "+x", "-x", "@x", "\t=x", "-2+3"]
    summary = Summary("=t", [Table("", ["=h", "v"], [[name, -1 / 3] for name in names], shown=1)], ["=n"])
    cells = [cell for row in csv.reader(io.StringIO(summary.as_csv())) for cell in row]
    assert cells.count(repr(-1 / 3)) == len(names)
    assert all(cell.startswith("'") for cell in cells if cell not in ("v", repr(-1 / 3)))
    assert "'=1+1" in summary.tables[0].as_csv()


def test_long_tables_say_what_they_leave_out():
    summary = Summary("", [Table("", ["", "p"], [[f"g{i}", i / 7] for i in range(50)], shown=3, omitted=1000)])
    assert "g2" in str(summary) and "g3" not in str(summary) and "first 3 of 1,050 rows" in str(summary)
    assert "g49" in summary.as_html().partition("<details>")[2]


def test_printing_a_summary_imports_nothing_slow():
    script = (
        "import sys, numpy, statsel\n"
        "x = numpy.random.default_rng(0).normal(size=300)\n"
        "print(statsel.DensitySelection(x).fit(method='vfold', V=10).summary())\n"
        "print(sorted({'scipy', 'statsmodels', 'matplotlib'} & set(sys.modules)))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "No. observations" in printed and printed.endswith("[]\n")
