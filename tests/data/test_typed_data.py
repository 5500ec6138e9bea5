"""Rows keep their partners and columns their types, through Dask, Arrow and quoted text."""

import datetime as dt
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import statsel as ss
from statsel.data.datasets import open_parquet
from statsel.data.design import Design
from statsel.data.parts import parts_of

X = np.random.default_rng(1).normal(size=120)


def digest(data, formula=None, **options):
    """Return the hash of the rows that a model reads, which depends on each value's weight."""
    build = (
        ss.DensitySelection if formula is None else lambda *a, **k: ss.DensitySelection.from_formula(formula, *a, **k)
    )
    return build(data, family="kernel", **options).fit().data_hash


def loaded(dataset, *columns):
    return parts_of(dataset).load(columns).to_pydict()


@pytest.fixture
def restarting(tmp_path):
    """A frame, and the same rows in partitions whose index starts again."""
    frame = pd.DataFrame({"x": X, "w": np.where(X > 0, 9.0, 1.0)})
    for part in range(4):
        frame[30 * part : 30 * part + 30].to_parquet(tmp_path / f"{part}.parquet", index=False)
    return frame, dd.read_parquet(tmp_path)


def test_persisted_weights_and_subsets_stay_with_their_rows(restarting):
    frame, lazy = restarting
    weights = dd.from_delayed(lazy["w"].to_delayed(optimize_graph=False)).persist()
    assert digest(lazy["x"], weights=weights) == digest(frame["x"], weights=frame["w"])
    assert digest(lazy, "~ x", subset=weights > 1) == digest(frame, "~ x", subset="w > 1")
    for other in (weights.repartition(npartitions=2), weights[weights > 1]):
        with pytest.raises(ss.StatselError, match="cannot be matched"):
            digest(lazy["x"], weights=other)


def test_series_with_known_divisions_are_matched_by_them(restarting):
    frame, _ = restarting
    x, w = dd.from_pandas(frame["x"], npartitions=3), dd.from_pandas(frame["w"], npartitions=4)
    assert digest(x, weights=w) == digest(frame["x"], weights=frame["w"])


def test_nullable_series_beside_a_dask_array():
    w = pd.Series([1, 2, None] * 40, dtype="Int64")
    for weights in (w, dd.from_pandas(w, npartitions=3), pl.from_pandas(w)):
        assert digest(da.from_array(X, 40), weights=weights) == digest(X, weights=w)


def test_files_that_change_between_passes_are_noticed(restarting, tmp_path):
    frame, _ = restarting
    result = ss.DensitySelection.from_formula("~ x", ds.dataset(tmp_path), subset="w > 1").fit()
    frame[:30].assign(w=9.0).to_parquet(tmp_path / "0.parquet", index=False)
    with pytest.raises(ss.StatselError, match=r"other rows|Cannot read"):
        _ = result.data_hash


def test_a_stored_index_is_no_variable_but_may_be_named(tmp_path):
    frame = pd.DataFrame({"x": X}, index=pd.Index(np.arange(120) ** 2, name="id"))
    frame.to_parquet(tmp_path / "d.parquet")
    for data in (pq.read_table(tmp_path / "d.parquet"), ds.dataset(tmp_path / "d.parquet")):
        assert digest(data) == digest(data, ". ~ 1") == digest(X)
        assert digest(data, "~ x", subset="id < 2500") == digest(X[:50])


def test_a_dataset_of_some_row_groups_has_only_their_rows(tmp_path):
    pq.write_table(pa.table({"x": X}), tmp_path / "d.parquet", row_group_size=40)
    whole = ds.dataset(tmp_path / "d.parquet")
    (file,) = whole.get_fragments()
    assert digest(ds.FileSystemDataset([file.subset(row_group_ids=[1])], whole.schema, whole.format)) == digest(
        X[40:80]
    )


def test_later_files_are_not_narrowed_to_the_first(tmp_path):
    pq.write_table(pa.table({"x": pa.array([1], "float32"), "t": [dt.date(2024, 1, 1)]}), tmp_path / "0.parquet")
    pq.write_table(pa.table({"x": [0.1], "t": [dt.datetime(2024, 1, 2, 18)], "new": [5]}), tmp_path / "1.parquet")
    assert loaded(ds.dataset(tmp_path), "x") == {"x": [1, 0.1]}
    assert loaded(open_parquet(tmp_path), "new") == {"new": [None, 5]}
    with pytest.raises(ss.StatselError, match=r"date32.*0\.parquet.*timestamp.*1\.parquet"):
        loaded(ds.dataset(tmp_path), "t")


def test_sparks_timestamps_do_not_wrap(tmp_path):
    ends = {"end": [dt.datetime(2024, 1, 1), dt.datetime(9999, 12, 31)]}
    pq.write_table(pa.table(ends), tmp_path / "d.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert loaded(ds.dataset(tmp_path), "end") == ends


def test_periods_are_dates_in_a_process_that_has_met_none(tmp_path):
    pd.DataFrame({"month": pd.period_range("2020-01", periods=25, freq="M")}).to_parquet(tmp_path / "d.parquet")
    code = (
        "import sys, pyarrow.dataset as ds, pyarrow.parquet as pq, statsel;"
        "both = pq.read_table(sys.argv[1]), ds.dataset(sys.argv[1]);"
        "print([statsel.DensitySelection(data, family='kernel').fit().ppf(0.3).year for data in both])"
    )
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "d.parquet"], capture_output=True, text=True)
    assert done.stdout.strip() == "[2020, 2020]", done.stderr


@pytest.mark.parametrize("keys", [["01", "1"], [9, 10], [0.5, 10.5], ["a b", None], [dt.date(2024, 1, 1)] * 2])
def test_a_folder_by_polars_keeps_its_keys(tmp_path, keys):
    pl.DataFrame({"x": [1.0, 2.0], "k": keys}).write_parquet(tmp_path / "d", partition_by="k")
    assert dict(zip(*loaded(open_parquet(tmp_path / "d"), "x", "k").values(), strict=True)) == {1: keys[0], 2: keys[1]}


@pytest.mark.parametrize("keys", [["01", "1"], [9, 10], [0.5, 10.5], ["a/b=c", None]])
def test_keys_in_folder_names_stay_apart(tmp_path, keys):
    pq.write_to_dataset(pa.table({"x": [1.0, 2.0], "k": keys}), tmp_path, partition_cols=["k"])
    assert dict(zip(*loaded(open_parquet(tmp_path), "x", "k").values(), strict=True)) == {1: keys[0], 2: keys[1]}


def test_dasks_partition_keys_can_be_compared(tmp_path):
    pd.DataFrame({"x": X, "year": np.repeat([9, 10, 11], 40)}).to_parquet(tmp_path, partition_cols=["year"])
    assert digest(dd.read_parquet(tmp_path), "~ x", subset="year >= 10") == digest(X[40:])


def test_times_of_day_through_every_door(tmp_path):
    times = [dt.time(8 + j % 10, j % 60) for j in range(120)]
    fine = pa.table({"t": pa.array(times, pa.time64("ns"))})
    pq.write_table(fine, tmp_path / "d.parquet")
    expected = digest(pd.to_timedelta([str(time) for time in times if time.hour >= 12]))
    for data in (
        {"t": times},
        fine,
        pl.from_arrow(fine),
        ds.dataset(tmp_path),
        dd.read_parquet(tmp_path, dtype_backend="pyarrow"),
    ):
        assert digest(data, "~ t", subset="t >= '12:00:00'") == expected
    result = ss.DensitySelection(times, family="kernel").fit()
    assert result.cdf(dt.time(12)) == result.cdf("12:00:00")


DAYS = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=120), "stay": pd.to_timedelta(range(120), "D")})
DAYS = DAYS.assign(utc=DAYS["day"].dt.tz_localize("UTC"), text=DAYS["day"].dt.strftime("%d.%m.%Y"), g=["a", None] * 60)


@pytest.mark.parametrize(
    ("subset", "rows"),
    [
        ("day >= '1 March 2024'", 60),
        ("day >= '31/03/2024'", 30),
        ("utc >= '2024-03-01 01:00 GMT+2'", 60),
        ("stay >= '30 days'", 90),
        ("!(g %in% c('a'))", 60),
    ],
)
def test_conditions_keep_the_rows_that_were_meant(subset, rows):
    assert Design.build("~ stay", DAYS, subset, {}).kept.sum() == rows


@pytest.mark.parametrize(
    ("subset", "says"),
    [
        ("day >= '01.03.2024'", "year first"),
        ("day >= '24-03-01'", "year first"),
        ("day >= '10:30'", "year first"),
        ("utc >= '2024-03-01 10:00 IST'", "offset"),
        ("day >= '2024-03-01 10:00+02:00'", "column has none"),
        ("stay > '30'", "no unit"),
        ("stay > 30", "'30 days'"),
        ("text >= '01.03.2024'", "as text"),
    ],
)
def test_quoted_values_are_not_guessed_at(subset, says):
    with pytest.raises(ss.StatselError, match=says):
        Design.build("~ stay", DAYS, subset, {})


def test_an_empty_grouping_column_is_named():
    with pytest.raises(ss.StatselError, match="'g' is missing in every row"):
        ss.RobustMean.from_formula("x ~ g", {"x": X, "g": [None] * len(X)})


def test_points_given_as_text_are_not_guessed_at():
    for column, text in (("day", "01/03/2024"), ("stay", "30")):
        with pytest.raises(ss.StatselError, match=r"year first|no unit"):
            ss.DensitySelection(DAYS[column], family="kernel").fit().cdf(text)
