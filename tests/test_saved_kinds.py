"""Every kind of result, saved now and as kept in tests/saved."""

import copy
import html
import json
import pickle
import re
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from saved.make import HERE, KINDS, values

import statsel as ss


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_in_format_1_still_loads(kind):
    path = HERE / f"{kind}.statsel"
    assert json.loads(zipfile.ZipFile(path).read("statsel.json"))["format"] == 1
    result = ss.load(path)
    assert values(kind, result) == pytest.approx(json.loads(path.with_suffix(".json").read_text()), rel=1e-9)
    assert result.to_document().title in str(result.summary())


def test_a_fresh_process_finds_the_classes():
    script = "import sys, statsel\nfor path in sys.argv[1:]: print(type(statsel.load(path)).__name__)"
    paths = [HERE / f"{kind}.statsel" for kind in KINDS]
    printed = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True, check=True).stdout
    assert printed.split() == [type(ss.load(path)).__name__ for path in paths]


@pytest.mark.parametrize("kind", KINDS)
def test_every_copy_says_the_same(kind, tmp_path):
    result = KINDS[kind][0]()
    copies = [pickle.loads(pickle.dumps(result)), copy.deepcopy(result)]
    for data in (True, False):
        result.save(tmp_path / "r.statsel", data=data)
        copies.append(ss.load(tmp_path / "r.statsel"))
    for twin in copies:
        assert values(kind, twin) == values(kind, result)
        assert str(twin.summary()) == str(result.summary())
    without_data = copies[-1]
    without_data.plot(Figure().add_subplot())
    page, section = html.unescape(ss.Report(without_data).as_html()), result.to_document()
    assert all(text in page for text in (*section.findings, section.methods, section.provenance.data_hash))


def test_no_two_classes_share_a_name_in_the_file():
    sources = [path.read_text(encoding="utf-8") for path in Path(ss.__file__).parent.rglob("*.py")]
    names = Counter(re.findall(r'^@storable\("(.*)"\)', "\n".join(sources), re.MULTILINE))
    assert "density-result" in names and [name for name, count in names.items() if count > 1] == []
