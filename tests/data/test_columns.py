"""Every type of column gives the numbers that it holds."""

import datetime as dt
from decimal import Decimal
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from statsel import DensitySelection, StatselError
from statsel.data.columns import group_labels_of, label_column, numeric_column, numeric_columns
from statsel.data.frames import Frame

GAPPED = [3, None, 1, 120]
BIG = [2**62 + 3, None, 2**62 + 1, 2**62 + 120]
DECIMALS = [None if value is None else Decimal(value) for value in GAPPED]


@pytest.fixture(autouse=True, params=[False, True], ids=["default", "pandas-3-rules"])
def pandas_rules(request):
    if not request.param or not pd.__version__.startswith("2"):
        yield
        return
    with pd.option_context("future.infer_string", True, "mode.copy_on_write", True):
        yield


def masked(values, dtype):
    return np.ma.array([value or 0 for value in values], mask=[value is None for value in values], dtype=dtype)


PANDAS_TYPES = ["float32", "Int8", "UInt64", "Float32", "object", "category", "int16[pyarrow]", "double[pyarrow]"]
NUMBERS = [
    GAPPED,
    tuple(GAPPED),
    DECIMALS,
    [3, pd.NA, Decimal(1), np.float32(120)],
    *(pd.Series(GAPPED, dtype=dtype) for dtype in PANDAS_TYPES),
    pd.Series([3, np.nan, 1, 120], dtype="Sparse[float]"),
    pd.Series(DECIMALS, dtype=pd.ArrowDtype(pa.decimal128(9, 2))),
    pd.Index(GAPPED, dtype="Int64"),
    pd.array(GAPPED, dtype="int64[pyarrow]"),
    *(np.array([3, np.nan, 1, 120], dtype) for dtype in ("f2", "f4", ">f8", np.longdouble)),
    *(masked(GAPPED, dtype) for dtype in ("i1", "u8", "f2", "f4", ">i4", object)),
    *(pl.Series(GAPPED).cast(dtype) for dtype in (pl.Int8, pl.UInt64, pl.Int128, pl.Float32, pl.Decimal(9, 2))),
    pa.array(GAPPED),
    pa.array(GAPPED).dictionary_encode(),
    pa.chunked_array([GAPPED[:2], GAPPED[2:]], pa.float32()),
]


@pytest.mark.parametrize("values", NUMBERS)
def test_numbers_of_every_type(values):
    column = numeric_column(values, "x")
    assert column.scale.plain
    np.testing.assert_array_equal(column.floats, [3, np.nan, 1, 120])
    np.testing.assert_array_equal(column.scale.to_number(values), [3, np.nan, 1, 120])


@pytest.mark.parametrize(
    "values",
    [
        BIG,
        [np.nan if value is None else value for value in BIG],
        [value and Decimal(value) for value in BIG],
        *(pd.Series(BIG, dtype=dtype) for dtype in ("Int64", "UInt64", "object", "int64[pyarrow]")),
        pd.Series(BIG, dtype="Int64").astype("category"),
        masked(BIG, "i8"),
        pl.Series(BIG),
        pa.array(BIG),
    ],
)
def test_integers_above_2_to_the_53_keep_every_digit(values):
    column = numeric_column(values, "x")
    np.testing.assert_array_equal(column.floats, [2, np.nan, 0, 119])
    np.testing.assert_array_equal(column.scale.to_number(values), column.floats)
    assert column.scale.from_number(2.0) == BIG[0]


ZONES = [
    None,
    "UTC",
    "Europe/Paris",
    "-03:30",
    ZoneInfo("Asia/Tokyo"),
    dt.timezone(dt.timedelta(hours=5, minutes=45)),
    dt.timezone(dt.timedelta(hours=2), "shop time"),
    dateutil.tz.tzoffset(None, -7200),
    dateutil.tz.tzutc(),
]


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_dates_come_back_exactly_and_in_their_zone(zone, unit):
    dates = pd.Series(pd.to_datetime(["2024-07-01 12:34:56", None, "2021-01-05 00:00:01"])).dt.as_unit(unit)
    dates = dates.dt.tz_localize(zone)
    for values in (dates, dates.astype(object), dates.astype("category"), dates[::-1]):
        column = numeric_column(values, "t")
        back = column.scale.from_number(column.values)
        assert [str(moment) for moment in back] == [str(moment) for moment in values]
        assert column.scale == numeric_column(dates, "t").scale


DAYS = [dt.date(2024, 3, 1), None, dt.date(2024, 1, 1)]


@pytest.mark.parametrize(
    "values",
    [
        DAYS,
        [dt.datetime(2024, 3, 1), pd.NaT, dt.date(2024, 1, 1)],
        *(np.array(DAYS, "M8[D]").astype(f"M8[{unit}]") for unit in ("M", "D", "h", "us")),
        pd.Series(pd.PeriodIndex(["2024-03", None, "2024-01"], freq="M")),
        pd.Series(DAYS, dtype="date32[pyarrow]"),
        pd.Series(DAYS, dtype="date32[pyarrow]").astype("timestamp[ms][pyarrow]"),
        pl.Series(DAYS),
        pl.Series(DAYS).cast(pl.Datetime("ms", "UTC")),
        pa.array(DAYS),
    ],
)
def test_dates_of_every_type_count_days(values):
    column = numeric_column(values, "t")
    np.testing.assert_array_equal(column.values, [60, np.nan, 0])
    assert column.scale.from_number(60.0).date() == DAYS[0]


def test_dates_beyond_the_reach_of_nanoseconds():
    column = numeric_column([dt.date(1066, 10, 14), dt.date(9999, 12, 31)], "t")
    assert [moment.year for moment in column.scale.from_number(column.values)] == [1066, 9999]


SPANS = [dt.timedelta(hours=6), None, dt.timedelta(hours=18)]


@pytest.mark.parametrize(
    "values",
    [
        SPANS,
        np.array(SPANS, "m8[h]"),
        pd.Series(SPANS, dtype="duration[s][pyarrow]"),
        pl.Series(SPANS),
        pa.array(SPANS),
        [dt.time(6), None, dt.time(18)],
        pl.Series([dt.time(6), None, dt.time(18)]),
    ],
)
def test_durations_of_every_type_count_days(values):
    column = numeric_column(values, "t")
    np.testing.assert_array_equal(column.values, [0.25, np.nan, 0.75])
    assert column.scale.from_number(0.25) == SPANS[0]


@pytest.mark.parametrize(
    "values",
    [
        ["1", "2"],
        [1.0, "n/a"],
        [1j, 2j],
        [10**400, 1],
        [[1, 2], [3]],
        [[1, 2], 3],
        [dt.date(2024, 1, 1), 3],
        [pd.Timestamp("2024", tz="UTC"), pd.Timestamp("2024")],
        pd.Series(["a", None], dtype="string"),
        pd.cut([1, 2, 3], 2),
        pl.Series([[1], [2]]),
        pa.array([{"a": 1}]),
        np.zeros((2, 2, 2)),
        {1.0, 2.0},
        "data.csv",
        3.0,
        None,
    ],
)
def test_what_is_not_a_quantity_is_refused(values):
    with pytest.raises(StatselError):
        numeric_columns(values)


def test_a_date_scale_refuses_plain_numbers():
    scale = numeric_column(DAYS, "t").scale
    for values in (3.0, [3, None], pd.Series([3], dtype=object)):
        with pytest.raises(StatselError, match="Timestamp"):
            scale.to_number(values)


def test_every_kind_of_frame_gives_one_fit(rng):
    frame = pd.DataFrame({"x": rng.lognormal(size=120), "g": rng.choice(["b", "a"], 120)})
    table = pa.Table.from_pandas(frame)
    polars = pl.from_arrow(table).with_columns(pl.col("g").cast(pl.Categorical))
    others = [table, table.to_batches()[0], polars, polars.lazy(), frame.to_dict("list"), frame.to_records(index=False)]
    others += [frame.convert_dtypes(), frame.convert_dtypes(dtype_backend="pyarrow")]

    def fit(data):
        result = DensitySelection.from_formula("~ log(x) | g", data, "x < 9 & g != 'c'", family="kernel").fit()
        return [(level, each.pdf(0.1)) for level, each in result.items()]

    expected = fit(frame)
    assert [fit(data) for data in others] == [expected] * len(others)


def test_series_in_a_dict_are_matched_by_label():
    frame = Frame({"a": pd.Series([1, 2], ["p", "q"]), "b": pd.Series([20, 10], ["q", "p"]), "c": 5})
    assert (frame["b"].tolist(), frame["c"].tolist()) == ([10, 20], [5, 5])


def test_labels_keep_a_declared_order_and_combine():
    size = pl.Series(["S", "L", None, "S"], dtype=pl.Enum(["S", "M", "L"]))
    assert label_column(size, "size").levels == ["S", "L"]
    both = group_labels_of({"size": size, "k": pd.Series([2, 1, 1, 1])})
    assert (both.levels, both.codes.tolist()) == ([("S", 1), ("S", 2), ("L", 1)], [1, 2, -1, 0])
