"""Data read in parts give the answer that they give in memory."""

import os
import pickle
import subprocess
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pyarrow.dataset
import pytest

import statsel as ss
from statsel.data import datasets, parts, stream

LEVELS = np.array([0.02, 0.3, 0.5, 0.9])


@pytest.fixture(scope="module")
def frame():
    rng, n = np.random.default_rng(3), 80_000
    x = rng.lognormal(size=n)
    table = pd.DataFrame(
        {
            "x": np.where(rng.random(n) < 0.01, np.nan, x),
            "y": np.log(x) + rng.normal(size=n),
            "rounded": np.round(x, 1),
            "zeros": x * (rng.random(n) < 0.7),
            "big": pd.array(2**60 + rng.integers(0, 10**6, n), "Int64"),
            "when": pd.Timestamp("2024-03-01", tz="Europe/Paris") + pd.to_timedelta(np.rint(x * 1e6), "s"),
            "w": rng.random(n),
            "k": rng.integers(0, 3, n),
            "g": pd.Categorical(rng.choice(["small", "large", None], n, p=[0.3, 0.69, 0.01]), ["small", "large", "z"]),
        }
    )
    table.loc[0, ["g", "big"]] = "z", pd.NA
    return table


def assert_same(there, here):
    assert (there.nobs, there.n_dropped, there.notes) == (here.nobs, here.n_dropped, here.notes)
    if hasattr(here, "failures"):
        assert list(there) == list(here) and there.failures == here.failures
        for level in here:
            assert_same(there[level], here[level])
        return
    np.testing.assert_allclose(there.candidates["criterion"], here.candidates["criterion"], rtol=1e-8)
    at = here.rvs(5)
    np.testing.assert_allclose(there.pdf(at), here.pdf(at), rtol=1e-8)
    assert there.data_hash == here.data_hash


def fit(formula, data, **options):
    return ss.DensitySelection.from_formula(formula, data, family="kernel", **options).fit("vfold", V=5)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("~ x", {}),
        ("~ rounded", {}),
        ("~ zeros", {}),
        ("~ big", {}),
        ("~ when | g", {}),
        ("~ y", {"period": 3.0}),
        ("~ log(zeros)", {"subset": "zeros > 0 & y > -1", "weights": "w"}),
        ("~ x | g + I(y > 0)", {"freq_weights": "k"}),
        ("x + y ~ 1", {}),
        ("x + y ~ 1 | g", {"weights": "w"}),
    ],
)
def test_the_answer_does_not_depend_on_order_or_parts(frame, formula, options):
    ordered = frame.sort_values("zeros", ignore_index=True)
    assert_same(fit(formula, dd.from_pandas(ordered, npartitions=9), **options), fit(formula, frame, **options))


def test_arrays_series_and_their_weights(frame, monkeypatch):
    monkeypatch.setattr(parts, "BLOCK_ROWS", 9_000)
    x, w, lazy = frame["x"].to_numpy(), frame["w"].to_numpy(), dd.from_pandas(frame, npartitions=3)
    here = ss.DensitySelection(x, weights=w, family="kernel").fit()
    for data, weights in [
        (da.from_array(x, 30_000), da.from_array(w, 50_000)),
        (da.from_array(x[:, None], 30_000), w),
        (lazy["x"], lazy["w"]),
        (lazy["x"].to_dask_array(), lazy["w"].to_dask_array()),
    ]:
        assert_same(ss.DensitySelection(data, weights=weights, family="kernel").fit(), here)
    here = fit("~ x", frame, subset="w > 0.5")
    assert_same(fit("~ x", lazy, subset=lazy["w"] > 0.5), here)
    assert_same(fit("~ x", {"w": w, "x": da.from_array(x, 30_000)}, subset="w > 0.5"), here)


def test_a_folder_of_parquet_files_by_dask_or_by_pyarrow(frame, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "BLOCK_ROWS", 20_000)
    frame[["x", "k"]].to_parquet(tmp_path, partition_cols=["k"], row_group_size=5_000)
    here = fit("~ sqrt(x) | k", frame)
    assert_same(fit("~ sqrt(x) | k", dd.read_parquet(tmp_path)), here)
    assert_same(fit("~ sqrt(x) | k", pyarrow.dataset.dataset(tmp_path, partitioning="hive")), here)


def test_groups_share_their_passes(frame, monkeypatch):
    reads = []
    lazy = dd.from_pandas(frame[["y"]].assign(g=np.arange(len(frame)) % 30), npartitions=1)
    lazy = lazy.map_partitions(lambda part: reads.append(1) or part, meta=lazy._meta)
    result = ss.DensitySelection.from_formula("~ y | g", lazy, family="kernel").fit()
    assert len(reads) == 2
    assert len({each.data_hash for each in result.values()}) == 30 and len(reads) == 3
    monkeypatch.setattr(stream, "PASS_CELLS", 30_000)
    assert_same(ss.DensitySelection.from_formula("~ y | g", lazy, family="kernel").fit(), result)


def test_histograms_by_group_share_their_recount(frame):
    reads, table = [], frame[["y"]].assign(g=np.arange(len(frame)) % 2)
    lazy = dd.from_pandas(table, npartitions=1).map_partitions(lambda part: reads.append(1) or part, meta=table[:0])
    model = ss.DensitySelection.from_formula("~ y | g", lazy, family="regular")
    reads.clear()
    there = model.fit()
    assert len(reads) <= 1
    for level, here in ss.DensitySelection.from_formula("~ y | g", table, family="regular").fit().items():
        pd.testing.assert_frame_equal(there[level].cells, here.cells)
    assert pickle.loads(pickle.dumps(there))[1].data_hash == here.data_hash


def test_results_summarise_save_and_pickle(frame, tmp_path):
    there, here = fit("~ x", dd.from_pandas(frame, npartitions=2).map_partitions(lambda part: part)), fit("~ x", frame)
    there.save(tmp_path / "r.statsel")
    for copy in (there, ss.load(tmp_path / "r.statsel"), pickle.loads(pickle.dumps(there))):
        assert str(copy.summary()) == str(here.summary()) and copy.data_hash == here.data_hash


def unreadable(part):
    raise AssertionError("rows were read")


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda data: fit("y ~ x", data), "conditional"),
        (lambda data: fit("~ lag(y)", data), "lag"),
        (lambda data: fit("~ y", data, subset="lag(y) > 0"), "lag"),
        (lambda data: fit("Surv(x, k) ~ 1", data), "censored"),
        (lambda data: fit("~ roundde", data), "Did you mean"),
        (lambda data: fit("~ x", data, weights=np.ones(3)), "must name"),
        (lambda data: ss.DensitySelection(data.assign(**{f"c{i}": 0.0 for i in range(30)})), "limit"),
        (lambda data: ss.DensitySelection(np.arange(9.0), weights=data["w"]), "compute"),
        (lambda data: ss.DensitySelection(da.zeros((2, 2, 2))), "neither a column nor a table"),
        (lambda data: ss.DensitySelection(da.zeros(5), weights=da.ones(4)), "one value for each row"),
    ],
)
def test_what_cannot_run_in_parts_says_so_without_reading(frame, call, says):
    with pytest.raises(ss.StatselError, match=says):
        call(dd.from_pandas(frame, npartitions=2).map_partitions(unreadable, meta=frame[:0]))


def test_faults_in_the_rows_are_reported(frame):
    lazy = dd.from_pandas(frame[:2_000], npartitions=2)
    for formula, options, says in [
        ("~ log(y)", {}, "no finite value"),
        ("~ g", {}, "text"),
        ("~ x", {"subset": "y > 99"}, "keeps no row"),
        ("~ x | g", {"subset": "y > 99"}, "keeps no row"),
        ("~ y | g", {"missing": "raise"}, "rows have no 'g'"),
    ]:
        with pytest.raises(ss.StatselError, match=says):
            fit(formula, lazy, **options)
    with pytest.raises(ss.StatselError, match="in parts"):
        ss.DensitySelection(lazy["y"]).fit("vfold", folds=np.arange(2_000) % 2)


def test_dask_is_imported_only_for_dask_objects(frame, tmp_path):
    frame[:500].to_parquet(tmp_path / "d.parquet")
    code = (
        "import sys, pyarrow.dataset as ds, statsel;"
        "statsel.DensitySelection.from_formula('~ x', ds.dataset(sys.argv[1])).fit(); sys.exit('dask' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "d.parquet"], check=True)


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(parts, "watched", lambda: True)
    monkeypatch.setattr(parts, "QUIET_SECONDS", 1e-4)


def test_long_work_shows_progress(frame, terminal, capsys):
    ss.DensitySelection(da.from_array(frame["y"].to_numpy(), 20_000))
    assert "Completed" in capsys.readouterr().err


def test_a_cluster_that_loses_a_worker_midway(tmp_path, terminal, capsys):
    def block(seed, fuse=None):
        if fuse and seed == 7:
            try:
                fuse.touch(exist_ok=False)
                os._exit(1)  # this worker dies, with the counts that it holds
            except FileExistsError:
                pass
        return np.random.default_rng(seed).gamma(3, size=10_000)

    blocks = [da.from_delayed(dask.delayed(block)(seed, tmp_path / "died"), (10_000,), float) for seed in range(12)]
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path), "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, distributed.Client(cluster):
        there = ss.DensitySelection(da.concatenate(blocks), family="kernel").fit("vfold")
        here = ss.DensitySelection(np.concatenate([block(seed) for seed in range(12)]), family="kernel").fit("vfold")
        assert_same(there, here)
    assert (tmp_path / "died").exists() and "Completed" in capsys.readouterr().err
