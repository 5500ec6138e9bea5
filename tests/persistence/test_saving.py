import copy
import datetime as dt
import io
import json
import pickle
import sys
import threading
import zipfile
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import statsel as ss
from statsel import limits
from statsel.errors import present
from statsel.persistence.pickling import LIVE
from statsel.persistence.schema import SCHEMA, Record
from statsel.results.base import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Holder(Result):
    value: Any
    rows: Any = None
    live: Any = field(default=None, metadata=LIVE)

    params = summary = plot = to_document = None

    @cached_property
    def total(self):
        return len(present(self.rows)) if isinstance(self.rows, np.ndarray | None) else 0

    @cached_property
    def undefined(self):
        raise ss.StatselError("This does not apply.")


@pytest.fixture(autouse=True)
def in_the_schema(monkeypatch):
    monkeypatch.setitem(sys.modules, "statsel.holder", sys.modules[__name__])
    monkeypatch.setattr(Holder, "__module__", "statsel.holder")
    fields = "model nobs n_dropped notes call seed value"
    monkeypatch.setitem(SCHEMA, "holder", Record("holder.Holder", fields, rows="rows", kept="total undefined"))


def holder(value, **more):
    return Holder(model=None, nobs=1, n_dropped=0, notes=(), call="", seed="0", value=value, **more)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "r.statsel"


def reloaded(result, path, **options):
    result.save(path, **options)
    return ss.load(path)


def rewrite(path, change):
    """Let `change` edit the index and the other members of a saved file."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    index = json.loads(members.pop("statsel.json"))
    change(index, members)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {"statsel.json": json.dumps(index), **members}.items():
            archive.writestr(name, content)


DATES = pd.DatetimeIndex(list(pd.date_range("2021-10-31", periods=4, freq="h", tz="Europe/Oslo")))
SCALARS = [
    None, True, 2**70, -0.0, float("nan"), -float("inf"), 1j, "é\udc80\x00", b"\xff", (1, [2, ()]), {(1, "a"): {2: 3}},
    {1}, frozenset([2]), slice(3), Decimal("1.10"), Fraction(1, 3), np.float32(0.1), np.uint64(2**63),
    np.float64("nan"), np.True_, np.datetime64("NaT", "s"), np.timedelta64(3, "D"), pd.NA, pd.NaT, DATES[3],
    pd.Timestamp("2020-01-01 00:00:00.000000001"), pd.Timestamp("2020-01-01 10:00+05:30"), pd.Timedelta(5), dt.UTC,
    dt.date(1500, 1, 2), dt.time(3, 4), dt.datetime(2020, 1, 2, 3), dt.timedelta(2, 3, 4), pd.Period("2020Q3"),
    pd.Interval(0.5, 2, "left"),
]  # fmt: skip
COLUMNS = [
    [1.5, np.nan, 3, 4], ["a", None, 1, ("b", 2)], DATES, DATES.tz_localize(None), DATES - DATES[0],
    DATES.tz_localize(None).to_period("D"), pd.cut([1, 2, 3, np.nan], 2), pd.Categorical(list("baab"), list("bca")),
    pd.interval_range(0, 4), np.array([1, 2, 3, 4], object), np.array(list(DATES), object),
    *(pd.array([1, None, 0, 1], dtype) for dtype in ("Int8", "boolean", "Float64", "int64[pyarrow]")),
    *(pd.array(["a", None, "b", "c"], dtype) for dtype in ("string[python]", "string[pyarrow]")),
]  # fmt: skip


def test_scalars_and_containers_come_back_as_they_were(path):
    assert list(map(repr, reloaded(holder(SCALARS), path).value)) == list(map(repr, SCALARS))


@pytest.mark.parametrize("zone", [ZoneInfo("Asia/Tokyo"), "Asia/Tokyo", "UTC"])
def test_time_zones_of_any_library(path, zone):
    assert str(reloaded(holder(DATES[3].tz_convert(zone)), path).value) == str(DATES[3].tz_convert(zone))


def test_pandas_objects_keep_their_types_and_labels(path):
    series = [
        pd.Series(c, pd.Index(c, getattr(c, "dtype", None), name="i"), getattr(c, "dtype", None)) for c in COLUMNS
    ]
    frame = pd.concat([column.reset_index(drop=True) for column in series], axis=1)
    frames = [frame, frame.set_index([0, 7]), frame.iloc[:0], frame[[]], frame[[1, 1]]]
    back_series, back_frames = reloaded(holder([series, frames]), path).value
    for before, after in zip(series, back_series, strict=True):
        pd.testing.assert_series_equal(after, before)
    for before, after in zip(frames, back_frames, strict=True):
        pd.testing.assert_frame_equal(after, before)


def test_arrays_of_any_layout(path):
    grid = np.arange(12.0).reshape(3, 4)
    arrays = [grid.T, grid[::2, 1], np.array(5), np.empty((0, 2), ">i2"), np.array(["ab", ""]), grid.astype(object)]
    for before, after in zip(arrays, reloaded(holder(arrays), path).value, strict=True):
        np.testing.assert_array_equal(after, before, strict=True)


def test_shared_things_are_stored_once_and_cycles_survive(path):
    inner, array = holder([]), np.arange(5)
    inner.value.append(inner)
    first, second, left, right = reloaded(holder([inner, inner, array, array]), path).value
    assert first is second is first.value[0] and left is right
    assert zipfile.ZipFile(path).namelist() == ["statsel.json", "arrays/0.npy"]


def test_raw_live_and_kept(path):
    result = holder(None, rows=np.arange(7), live="the caller's")
    full, bare = reloaded(result, path), reloaded(result, path, data=False)
    assert len(full.rows) == 7 and full.live is None
    assert bare.rows is None and bare.total == reloaded(bare, path).total == 7
    assert reloaded(holder(None, rows=threading.Lock()), path).rows is None
    with pytest.raises(ss.StatselError, match="does not apply"):
        _ = full.undefined


def test_without_data_no_row_is_in_the_file_and_the_size_is_bounded(path, rng):
    x = rng.normal(size=100_000)
    result = ss.DensitySelection(x, family="kernel").fit()
    loaded = reloaded(result, path, data=False)
    with zipfile.ZipFile(path) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert len(content) < x.nbytes / 4 and not any(value.tobytes() in content for value in x[:50])
    with pytest.raises(ss.StatselError, match="left out on saving"):
        loaded.model.fit()
    assert reloaded(result, path).model.fit().pdf(0.3) == result.pdf(0.3)


def test_a_users_function_is_pickled_but_not_saved(path, rng):
    power = 2
    family = ss.families.Kernel(lambda u: np.exp(-(np.abs(u) ** power)))
    result = ss.DensitySelection(rng.normal(size=100), family=family).fit()
    for twin in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result), copy.copy(result)):
        assert twin.model.fit().pdf(0.3) == result.pdf(0.3)
    loaded = reloaded(result, path)
    assert loaded.pdf(0.3) == result.pdf(0.3) and str(loaded.summary()) == str(result.summary())
    with pytest.raises(ss.StatselError, match=r"<lambda>.*holds no code"):
        loaded.model.fit()


def test_a_pickle_keeps_the_frame_and_leaves_behind_only_what_cannot_travel(data):
    frame = data("faithful").assign(site=np.arange(272) % 3)
    model = ss.DensitySelection.from_formula("waiting ~ 1", frame, family="kernel")
    twin = pickle.loads(pickle.dumps(model.fit()))
    assert twin.model.fit("vfold", folds="site").pdf(70) == model.fit("vfold", folds="site").pdf(70)
    lock = threading.Lock()
    twin = pickle.loads(pickle.dumps(holder({"f": lambda: lock}, live=lock)))
    with pytest.raises(ss.StatselError, match="your function"):
        twin.value["f"]()
    assert twin.live is None


def test_a_failed_save_leaves_the_old_file_and_a_repeat_gives_the_same(path, monkeypatch):
    holder(np.arange(3)).save(path)
    old = path.read_bytes()
    holder(np.arange(3)).save(path)
    with pytest.raises(ss.StatselError, match="cannot be saved"):
        holder(object()).save(path)
    monkeypatch.setattr(limits, "SAVED_BYTES", 10_000)
    with pytest.raises(ss.StatselError, match="data=False"):
        holder(np.zeros(10_000)).save(path)
    assert path.read_bytes() == old and list(path.parent.iterdir()) == [path]


def test_an_oversized_file_is_refused_before_it_is_unpacked(path, monkeypatch):
    holder(np.zeros(10_000)).save(path)
    monkeypatch.setattr(limits, "SAVED_BYTES", 10_000)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(ss.StatselError, match="past the limit"):
        ss.load(path)


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda index, _: index.update(format=3), "Upgrade statsel"),
        (lambda index, _: index.update(result=5), "holds no result"),
        (lambda index, _: index["objects"][0].update(type="collections.Counter"), "does not know"),
        (lambda index, _: index["objects"][0]["fields"].update(save=1), "unknown field 'save'"),
        (lambda index, _: index["objects"][0]["fields"].pop("value"), "'value' is missing"),
        (lambda _, members: members.update({"arrays/0.npy": npy(np.array([None]))}), "damaged"),
        (lambda _, members: members.update({"arrays/0.npy": npy(np.arange(9))[:-8]}), "stated size"),
    ],
)
def test_an_altered_file_is_refused(path, change, message):
    holder(np.arange(3)).save(path)
    rewrite(path, change)
    with pytest.raises(ss.StatselError, match=message):
        ss.load(path)


def test_a_field_added_since_the_file_was_written_gets_its_default(path):
    holder(1, rows=np.arange(2)).save(path)
    rewrite(path, lambda index, _: index["objects"][0]["fields"].pop("rows"))
    assert ss.load(path).rows is None


def test_foreign_files(path):
    arrays = io.BytesIO()
    np.savez(arrays, x=[1])
    for name in (path, path.parent):
        with pytest.raises(ss.StatselError, match="cannot be read"):
            ss.load(name)
    for content in (b"", b"a,b\n1,2\n", pickle.dumps(holder(1)), arrays.getvalue()):
        path.write_bytes(content)
        with pytest.raises(ss.StatselError, match="not a result that statsel saved"):
            ss.load(path)


def test_damage_anywhere_is_refused_or_harmless(path, rng):
    holder([np.arange(20.0), "text"]).save(path)
    sound = path.read_bytes()
    flipped = (sound[:i] + bytes([sound[i] ^ rng.integers(1, 256)]) + sound[i + 1 :] for i in range(len(sound)))
    refused = 0
    for content in (*flipped, *(sound[:end] for end in range(0, len(sound), 7))):
        path.write_bytes(content)
        try:
            array, text = ss.load(path).value
        except ss.StatselError:
            refused += 1
        else:
            assert array.tolist() == list(range(20)) and text == "text"
    assert refused > len(sound) / 2


@pytest.mark.filterwarnings("ignore:Discarding nonzero")
def test_any_json_in_any_place_raises_nothing_else(path, rng):
    def places(node):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield node, key
            if isinstance(child, dict | list):
                yield from places(child)

    def spoil(index, _):
        found = list(places(index))
        node, key = found[rng.integers(len(found))]
        node[key] = junk[rng.integers(len(junk))]

    junk = [None, -1, 10**30, "x", [], {}, [[]], {"object": 0}, {"array": 99}, {"tuple": 3}, {"zone": ["../x"]}]
    holder([SCALARS, pd.DataFrame(dict(enumerate(COLUMNS[:8])))]).save(path)
    sound, outcomes = path.read_bytes(), set()
    for _ in range(150):
        path.write_bytes(sound)
        rewrite(path, spoil)
        try:
            outcomes.add(type(ss.load(path)))
        except ss.StatselError as error:
            outcomes.add(type(error))
    assert outcomes == {Holder, ss.StatselError}


@pytest.mark.parametrize(("family", "data"), [("kernel", True), ("kernel", False), ("function", True)])
def test_a_groups_diagnostics_are_there_after_loading(rng, tmp_path, family, data):
    frame = pd.DataFrame({"x": rng.normal(size=120), "g": np.arange(120) % 2})
    family = ss.families.Kernel(lambda u: np.exp(-u * u)) if family == "function" else family
    result = ss.DensitySelection.from_formula("x ~ 1 | g", frame, family=family).fit()
    result.save(tmp_path / "r", data=data)
    assert str(ss.load(tmp_path / "r")[1].summary()) == str(result[1].summary())
