"""What leaves statsel does not depend on the terminal, on Matplotlib's settings, or on when a run is interrupted."""

import io
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import pandas as pd
import pytest

import statsel as ss
from statsel.report.document import Figure, Table
from statsel.report.pictures import draw
from statsel.report.summary import Summary


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_a_summary_prints_in_any_encoding_with_its_columns_in_line(monkeypatch, encoding):
    summary = Summary("‖s‖²", [Table("", ["site", "α"], [["東京", 1.5], ["大阪", 2.5]])], ["x ≥ 0"])
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), encoding))
    print(summary, flush=True)
    printed = stream.buffer.getvalue().decode(encoding)
    assert r"\u6771\u4eac" in printed and r"\u5927\u962a" in printed
    assert {len(line) for line in printed.splitlines() if line.startswith(("site", "\\u", "=="))} == {78}
    assert "東京" in summary.as_text()


def test_matplotlibs_time_zone_does_not_move_dates():
    hours = pd.date_range("2024-03-01", periods=9, freq="h")
    figure = Figure(lambda canvas: canvas.add_subplot().plot(hours, range(9)), "", "")
    usual = draw(figure, "svg")
    with matplotlib.rc_context({"timezone": "Asia/Tokyo"}):
        assert draw(figure, "svg") == usual and b"03-01 08" in usual.content


def test_an_interrupted_latex_report_never_mixes_two_versions(tmp_path, monkeypatch):
    section = ss.RobustMean([1.0, 2.0, 4.0, 8.0, 3.0]).fit().to_document()

    def save(word):
        figures = [Figure(lambda canvas: canvas.text(0, 0, word), word, word)] * 2
        changed = replace(section, figures=figures, diagnostics=[])
        ss.Report([SimpleNamespace(to_document=lambda: changed)]).save(tmp_path / "r.tex")

    def files(pattern):
        return {path: path.read_bytes() for path in tmp_path.rglob(pattern) if path.is_file()}

    def interrupting(source, target):
        seen.append(files("[!.]*"))
        moved = rename(source, target)
        if len(seen) == stop:
            raise KeyboardInterrupt
        return moved

    save("old")
    old, rename = files("*"), Path.replace
    monkeypatch.setattr(Path, "replace", interrupting)
    for stop in (1, 4, 6):  # noqa: B007
        seen = []
        with pytest.raises(KeyboardInterrupt):
            save("new")
        assert files("*") == old
    seen, stop = [], None
    save("new")
    assert all(state == old for state in seen if tmp_path / "r.tex" in state)
    assert files("*").keys() == old.keys() and not files("*").items() & old.items()
