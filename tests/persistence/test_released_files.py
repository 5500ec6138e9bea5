"""Every kind of result, as saved now and as saved by a release."""

import copy
import gzip
import html
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from examples import EXAMPLES, answers
from matplotlib.figure import Figure

import statsel as ss

FORMAT_1 = Path(__file__).parent / "format1"
RECORDED = json.loads(gzip.decompress((FORMAT_1 / "answers.json.gz").read_bytes()))


def assert_same(found, expected, where=""):
    if isinstance(expected, dict):
        assert set(expected) <= set(found), where
        for name, value in expected.items():
            assert_same(found[name], value, f"{where}/{name}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for one, other in zip(found, expected, strict=True):
            assert_same(one, other, where)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-12, nan_ok=True), where
    else:
        assert found == expected, where


@pytest.mark.parametrize("stem", RECORDED)
def test_a_file_in_format_1_gives_its_answers(stem):
    result = ss.load(FORMAT_1 / f"{stem}.statsel")
    assert_same(answers(result, RECORDED[stem]), RECORDED[stem])
    assert result.to_document().title in str(result.summary())


def test_a_fresh_process_finds_the_classes():
    script = "import sys, statsel\nfor path in sys.argv[1:]: print(type(statsel.load(path)).__name__)"
    paths = sorted(FORMAT_1.glob("*.statsel"))
    printed = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True, check=True).stdout
    assert printed.split() == [type(ss.load(path)).__name__ for path in paths]


@pytest.mark.parametrize("example", EXAMPLES)
def test_every_copy_says_the_same(example, tmp_path):
    result = EXAMPLES[example]()
    copies = [pickle.loads(pickle.dumps(result)), copy.deepcopy(result)]
    for data in (True, False):
        result.save(tmp_path / "r.statsel", data=data)
        copies.append(ss.load(tmp_path / "r.statsel"))
    assert_same(answers(copies[2]), answers(result))
    assert {str(twin.summary()) for twin in copies} == {str(result.summary())}
    without_data = copies[-1]
    without_data.plot(Figure().add_subplot())
    section = result.to_document()
    if "-" not in example:
        page = html.unescape(ss.Report(without_data).as_html())
        assert all(text in page for text in (*section.findings, section.methods, section.provenance.data_hash))
