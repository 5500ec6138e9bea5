"""Every kind of result, as saved now and as saved by a release."""

import copy
import gzip
import html
import json
import pickle
import subprocess
import sys
from dataclasses import MISSING, fields
from pathlib import Path

import numpy as np
import pytest
from examples import EXAMPLES, answers
from matplotlib.figure import Figure

import statsel as ss
from statsel.density.univariate.families import kernel
from statsel.density.univariate.families.adaptive import path
from statsel.persistence.schema import SCHEMA
from statsel.persistence.schema.record import attributes
from statsel.selection import paths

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
        simulated = where.startswith("joint") and where.endswith("/cdf")  # SciPy integrates a normal law to 1e-5
        assert found == pytest.approx(expected, rel=1e-6, abs=5e-5 if simulated else 1e-12, nan_ok=True), where
    else:
        assert found == expected, where


def stored(stem):
    """Return the recorded answers, without the diagnostics that a group saved with its rows left for later."""
    if not stem.startswith("grouped") or stem.endswith(("dask", "no-data")):
        return RECORDED[stem]
    groups = copy.deepcopy(RECORDED[stem])
    for group in groups.values():
        del group["candidates"]["diff_se"]
        for name in ("oracle", "conf_band", "get_prediction", "test_modes"):
            group.pop(name, None)
    return groups


@pytest.fixture
def retuned(monkeypatch):
    monkeypatch.setattr(kernel, "PER_OCTAVE", 8)
    monkeypatch.setattr(path, "CAUTIONS", np.array([0.5, 1.0, 2.0, 3.0]))
    monkeypatch.setattr(paths, "DEFAULT_FACTOR", 2.0)


@pytest.mark.parametrize("stem", RECORDED)
def test_a_file_in_format_1_gives_its_answers_whatever_the_constants(stem, retuned):
    result = ss.load(FORMAT_1 / f"{stem}.statsel")
    expected = stored(stem)
    if expected.get("atoms") and "modes" in expected:  # modes now include the point masses
        expected = expected | {"modes": sorted([*expected["modes"], *result.atoms.index])}
    assert_same(answers(result, expected), expected, stem)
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
    assert_same(answers(copies[2]), answers(result), example)
    assert {str(twin.summary()) for twin in copies} == {str(result.summary())}
    without_data = copies[-1]
    section = result.to_document()
    if "-" not in example:
        without_data.plot(Figure().add_subplot())
        page = html.unescape(ss.Report(without_data).as_html())
        assert all(text in page for text in (*section.findings, section.methods, section.provenance.data_hash))


@pytest.mark.parametrize("stem", ["grouped", "grouped-auto"])
def test_diagnostics_left_for_later_are_computed_afresh_and_say_so(stem, retuned, tmp_path):
    loaded = ss.load(FORMAT_1 / f"{stem}.statsel")
    group = loaded["odd"]
    assert "afresh" in str(group.summary()) and "afresh" in " ".join(group.to_document().findings)
    assert np.isfinite(group.oracle.table["diff_se"]).all() and len(group.oracle.table) != len(group.candidates)
    assert group.candidates["diff_se"].drop(group.selected).isna().all()
    group.plot_criterion(Figure().add_subplot())
    loaded.save(tmp_path / "again", data=False)
    assert "afresh" not in str(ss.load(tmp_path / "again")["odd"].summary())


def test_the_schema_holds_every_field_that_has_no_default():
    for name, record in SCHEMA.items():
        listed = set(attributes(f"{record.fields} {record.rows}").values())
        own = {field.name: field for field in fields(record.cls)}
        assert listed <= own.keys(), name
        assert all(field.default is not MISSING for attribute, field in own.items() if attribute not in listed), name
        assert all(hasattr(record.cls, attribute) for attribute in attributes(record.kept).values()), name
