"""The command line gives the API's results, one-line errors and exit codes."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import statsel as ss
from statsel import cli, limits
from statsel.cli.readers import files
from statsel.data import datasets


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(5)
    table = pd.DataFrame({"a": rng.gamma(2, size=240), "b": rng.normal(size=240), "w": rng.random(240)})
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, 240), "D")
    return table.assign(g=rng.choice(["süd", "nord"], 240), k=np.arange(240) % 12, day=days)


@pytest.fixture
def run(frame, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame.rename(columns=str.upper).to_csv("d.csv", sep=";", decimal=",", index=False)
    frame.rename(columns=str.upper).to_parquet("d.parquet", row_group_size=50)

    def run(*arguments):
        try:
            cli.main(arguments)
            code = 0
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


MODELS = {"density": "DensitySelection", "mean": "RobustMean", "test": "MultipleTest", "compare": "DistributionTest"}
CALLS = [
    ("density", "~ a | g", "--support 0 none --weights w", {"support": (0, None), "weights": "w"}, {}),
    (
        "density",
        "~ b",
        "--family kernel --family regular --method vfold -V 4 --seed 3 --subset a>1",
        {"family": ["kernel", "regular"], "subset": "a>1"},
        {"method": "vfold", "V": 4, "rng": 3},
    ),
    (
        "density",
        "~ b",
        "--support -9 9 --method vfold --folds k",
        {"support": (-9, 9)},
        {"method": "vfold", "folds": "k"},
    ),
    ("density", "~ day", "--period 28D --resolution 1", {"period": pd.Timedelta("28D"), "resolution": 1}, {}),
    ("density", "a + b ~ 1", "--support 0 none --support none none", {"support": [(0, None), (None, None)]}, {}),
    ("density", "g + a ~ 1", "", {}, {}),
    ("density", "a ~ b", "", {}, {}),
    ("mean", "a ~ g", "--method catoni --alpha 0.1", {}, {"method": "catoni", "alpha": 0.1}),
    ("density", "~ k", "--discrete", {"discrete": True}, {}),
    ("density", "~ k", "--no-discrete", {"discrete": False}, {}),
    ("mean", "a ~ g", "--weights w --freq-weights k", {"weights": "w", "freq_weights": "k"}, {}),
    ("mean", "w ~ 1", "--bounds 0 1", {"bounds": (0, 1)}, {}),
    ("test", "a + w ~ g", "--control süd --effect ratio", {"control": "süd"}, {"effect": "ratio"}),
    ("test", "w ~ g", "--bounds 0 1 --freq-weights k", {"bounds": (0, 1), "freq_weights": "k"}, {}),
    ("compare", "a ~ g", "--control süd --weights w -B 199", {"control": "süd", "weights": "w"}, {"B": 199}),
    ("compare", "a ~ 1", "--null gamma(2,scale=1.5) --seed 4", {"null": stats.gamma(2.0, scale=1.5)}, {"rng": 4}),
    ("mean", "a + b ~ 1", "--cluster k", {"cluster": "k"}, {}),
    ("test", ". - day - k ~ g", "-B 199 --rng 2", {}, {"B": 199, "rng": 2}),
    (
        "test",
        "a + w ~ 1",
        "--null 0.5 --method holm --alternative larger",
        {"null": 0.5},
        {"method": "holm", "alternative": "larger"},
    ),
]


@pytest.mark.parametrize(("command", "formula", "flags", "options", "fit"), CALLS)
def test_commands_print_the_summary_of_the_same_call(run, frame, command, formula, flags, options, fit):
    if command == "test":  # the dot's columns keep the file's spelling
        frame = frame.rename(columns=lambda name: name if name in f"{formula} {flags}".split() else name.upper())
    expected = getattr(ss, MODELS[command]).from_formula(formula, frame, **options).fit(**fit).summary().as_text()
    for file in ("d.csv", "d.parquet"):
        assert run(command, file, formula, *flags.split()) == (0, expected + "\n", "")


def test_reports_and_results_are_written(run):
    code, printed, _ = run(
        *["density", "d.csv", "~a", "--report", "r.html", "--report", "r.tex", "--title", "Lot", "--save", "r.statsel"]
    )
    assert code == 0 and "Lot" in Path("r.html").read_text("utf-8") and Path("r.tex").exists()
    assert ss.load("r.statsel").summary().as_text() + "\n" == printed


def test_a_report_takes_labels_and_leaves_out_its_appendix(run):
    command = ["density", "d.csv", "~a", "--label", "a=Wingspan", "--report"]
    assert run(*command, "long.html")[0] == run(*command, "short.html", "--report", "r.docx", "--no-details")[0] == 0
    long, short = (Path(name).read_text("utf-8") for name in ("long.html", "short.html"))
    assert "Wingspan" in short and len(short) < len(long) and Path("r.docx").read_bytes().startswith(b"PK")


def test_means_are_followed_by_their_comparisons(run, frame):
    means = ss.RobustMean.from_formula("a ~ k", frame).fit()
    expected = f"{means.summary().as_text()}\n{means.pairwise(control=3, effect='ratio').summary().as_text()}\n"
    assert run("mean", "d.csv", "a ~ k", "--control", "3", "--effect", "ratio") == (0, expected, "")


def test_large_parquet_is_streamed_and_never_loaded(run, monkeypatch):
    def answers():
        assert run("mean", "d.parquet", "a ~ g", "--weights", "w", "--save", "m.statsel")[0] == 0
        assert run("test", "d.parquet", "a + b ~ g", "--method", "holm", "--save", "t.statsel")[0] == 0
        assert run("compare", "d.parquet", "a ~ g", "-B", "199", "--save", "c.statsel")[0] == 0
        numbers = [*ss.load("m.statsel").params, *ss.load("t.statsel").params, ss.load("c.statsel").pvalue]
        return run("density", "d.parquet", "~ log(a) | g"), numbers

    loaded, numbers = answers()
    monkeypatch.setattr(files, "STREAMED_VALUES", 10)
    monkeypatch.setattr(limits, "LOADED_VALUES", 10)
    monkeypatch.setattr(datasets, "BLOCK_ROWS", 64)
    assert answers() == (loaded, pytest.approx(numbers)) and loaded[0] == 0
    for arguments in (("density", "d.parquet", "a ~ b"), ("mean", "d.parquet", "a ~ 1", "--sigma", "2")):
        code, _, error = run(*arguments)
        assert code == 1 and "streamed" in error


@pytest.mark.parametrize(
    ("arguments", "code", "says"),
    [
        ("density absent.csv ~a", 2, "does not exist"),
        ("density d.csv", 2, "FORMULA"),
        ("densty d.csv ~a", 2, "densty"),
        ("density d.csv ~a --report r.odt", 2, ".pdf"),
        ("density d.csv ~a --report absent/r.pdf", 2, "folder"),
        ("density d.csv ~a --save d.csv", 2, "overwrite"),
        ("density d.csv ~a --report r.html --label a", 2, "Body mass"),
        ("density d.csv ~a --title T", 2, "--report"),
        ("density d.csv ~a --skip-lines last", 2, "5-9"),
        ("density d.csv ~a -V ten", 2, "integer"),
        ("compare d.csv a~1 --null norm(0,-1)", 2, "scipy.stats"),
        ("compare d.csv a~1 --null describe(1)", 2, "scipy.stats"),
        ("compare d.csv a~g --control west", 1, "no group"),
        ("density d.csv ~dya", 1, "Did you mean 'DAY'"),
        ("density d.csv a", 1, "one ~"),
        ("density d.csv ~g", 1, "line 2"),
        ("density d.csv ~a --family kernal", 1, "Did you mean 'kernel'"),
        ("density d.csv ~a -V 5", 1, "does not apply"),
        ("density d.csv ~a --support low 9", 1, "support"),
        ("density d.csv ~day --period often", 1, "period"),
        ("density d.csv ~day --date-format %Q", 1, "--date-format"),
        ("density d.csv ~a --encoding morse", 1, "not known"),
        ("density . ~a", 1, "Cannot read"),
    ],
)
def test_errors_are_one_line_with_an_exit_code(run, arguments, code, says):
    outcome, printed, error = run(*arguments.split())
    assert (outcome, printed) == (code, "")
    assert error.startswith("statsel: error: ") and error.count("\n") == 1 and says in error


def test_help_lists_the_options_and_imports_nothing_slow():
    code = "import sys, statsel.cli.commands as c; c.main(['density', '--help']); sys.exit('numpy' in sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert all(word in printed for word in ("--support LOW HIGH", "--encoding", "Surv(time, event)"))


def test_a_terminal_without_unicode_still_gets_the_summary(run):
    command = [sys.executable, "-c", "from statsel.cli.commands import main; main()", "density", "d.csv", "~ a | g"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp437"}, check=True)
    assert b"nord" in done.stdout


@pytest.mark.parametrize(("style", "label"), [("csv", "東京".encode()), ("html", b"&#26481;&#20140;")])
def test_redirected_tables_keep_their_labels(run, frame, monkeypatch, style, label):
    frame.replace("nord", "東京").to_csv("d.csv")
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    run("mean", "d.csv", "a ~ g", "--format", style)
    assert label in stream.buffer.getvalue()
