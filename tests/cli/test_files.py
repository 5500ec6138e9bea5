"""Files as people save them give the clean file's columns, or an error that names the line."""

import contextlib
import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statsel import StatselError
from statsel.cli.readers.files import read_file
from statsel.cli.readers.request import FileRequest, Format

CLEAN = {"mass": [3.5, 1200.25, np.nan, -0.125], "site": ["a", "b", "a", "b"]}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def read(content, formula="mass ~ 1 | site", name="d.csv", **declared):
        if isinstance(content, dict):
            book, name = openpyxl.Workbook(), "d.xlsx"
            book.remove(book.active)
            for title, rows in content.items():
                sheet = book.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            book.save(folder / name)
        else:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_file(folder / name, FileRequest(formula), Format(**declared))[0]

    return read


@pytest.mark.parametrize(
    "content",
    [
        "mass,site\n3.5,a\n1200.25,b\n,a\n-0.125,b",
        "\ufeffMass ; SITE\r\n3,5;a\r\n1.200,25;b\r\n#N/A;a\r\n−0,125;b\r\n",
        "sep=;\nsite;mass;\na;3,5;\nb;1\u202f200,25;\na;-;\nb;-1,25E-1;\n",
        'Mass, by site\n"Year",2024\n\n,,\nsite, mass\na, +3.5\n\n,\nb, "1,200.25"\na, n/a\nb, -.125\n\n\n',
        "mass\tsite\r3.5\ta\r1200.25\tb\rNULL\ta\r-0.125\tb\r",
        '"mass" "site"\n"1" 3.5 "a"\n"2" 1200.25 "b"\n"3" NA "a"\n"4" -0.125 "b"\n',
        "site|mass\na|$3.50\nb|$1,200.25\na\nb|-$0.125\nSource: the lab\n",
        "mass,site\n3.5,a,\n1200.25,b,\n# a second file\nmass,site\n.,a,\n-0.125,b,\n",
        'mass,"long\nremark",site\n3.5,"two\nlines",a\n1200.25,5" nail,b\n?,,a\n-0.125,"""x""",b\n',
        {
            "About": [["Mass"], ["by site"]],
            "Data": [
                ["Survey"],
                [],
                [None, " Mass", "site"],
                [None, 3.5, "a"],
                [None, "1200.25", "b"],
                [],
                [None, "NA", "a"],
                [None, -0.125, "b", "a remark"],
            ],
        },
    ],
)
def test_layouts_give_the_clean_table(read, content):
    pd.testing.assert_frame_equal(read(content)[list(CLEAN)], pd.DataFrame(CLEAN), check_dtype=False)


def moments(*texts):
    return [pd.Timestamp(text) for text in texts]


@pytest.mark.parametrize(
    ("content", "declared", "expected"),
    [
        ("x\n72,25\n80\n1,234", {}, [72.25, 80, 1.234]),
        ("X\n\nx\n1.234\n2.500", {}, [1.234, 2.5]),
        ("x\n1,234\n2,345,678", {}, [1234, 2345678]),
        ("x\n1,234\n987", {"decimal": "."}, [1234, 987]),
        ("x\n1,234\n987", {"decimal": ","}, [1.234, 987]),
        ("x;y\n1.234;0,5\n987;2", {}, [1234, 987]),
        ('x,y\n"1,234",0.5\n987,2', {}, [1234, 987]),
        ("x;y\n3,600;79\n1,800;54", {}, [3.6, 1.8]),
        ("x\n($1,200.50)\n3-\n３．５", {}, [-1200.5, -3, 3.5]),
        ("x\n12%\n7,5 %", {}, [12, 7.5]),
        ("x\n9007199254740993\n9007199254740995", {}, [2**53 + 1, 2**53 + 3]),
        ("x\n1\n-999\nlost", {"na": ("-999", "Lost")}, [1]),
        ("x\nkg\n1\n2\nend", {"skip_lines": (range(2, 3), range(5, 9))}, [1, 2]),
        ("x\n1\n2\n2\n3\n8", {"keep_totals": True}, [1, 2, 2, 3, 8]),
        ("x,é\n1,2".encode("utf-16"), {"encoding": "utf-16"}, [1]),
        ("x\nTRUE\nfalse", {}, [True, False]),
        ("x\n2024-03-01\n2024-03-02 10:30", {}, moments("2024-03-01", "2024-03-02 10:30")),
        ("x\n1/3/2024\n13/3/2024", {}, moments("2024-03-01", "2024-03-13")),
        ("x\n3/1/2024 1:05 PM\n3/13/2024 9:00 AM", {}, moments("2024-03-01 13:05", "2024-03-13 09:00")),
        ("x\n01.03.2024\n02.03.2024", {}, moments("2024-03-01", "2024-03-02")),
        ('x\n"Mar 1, 2024"\n2 March 2024', {}, moments("2024-03-01", "2024-03-02")),
        ("x\n12:30", {"date_format": "%M:%S"}, [pd.Timedelta("750s")]),
        ("x\n01/03/24", {"date_format": "%d/%m/%y"}, moments("2024-03-01")),
        ("x\n2024-03-01T01:00+01:00\n2024-07-01T02:00+02:00", {}, moments("2024-03-01 00:00Z", "2024-07-01 00:00Z")),
        ("x\n1:30:00\n2 days 00:00:00", {}, [pd.Timedelta("90min"), pd.Timedelta("2D")]),
        ({"S": [["x"], [1.234], [987], [2.5]]}, {}, [1.234, 987, 2.5]),
        ({"S": [["x"], [1.234], ["2,5"]]}, {"decimal": ","}, [1.234, 2.5]),
        ({"S": [["x"], [dt.date(2024, 3, 1)]], "T": [["x"], [1]]}, {"sheet": "S"}, moments("2024-03-01")),
    ],
)
def test_spellings(read, content, declared, expected):
    assert read(content, "~ x", **declared)["x"].dropna().tolist() == expected


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("Title\n\nx\n987\n1,234", "line 5, 'x' holds '1,234'.*--decimal"),
        ("x;y\n987;1\n1.234;2", "line 3.*--decimal"),
        ("x\n987\n1.230", "line 3.*--decimal"),
        ("x\n1.5\n2.5\n3,5", "line 4.*decimal mark is '.'"),
        ("x,y\n1,2\n\n<0.5,3\n4,5", "line 4, 'x' holds '<0.5'.*--skip-lines 4"),
        ('y,x\n"a\nb",1\nc,2\nd,O.5\ne,1', "line 5.*text"),
        ("x\n" + "1.5\n" * 3_000 + "1.5.2\n2", "line 3002"),
        ("x\n$1\n€2", "line 3.*one unit"),
        ("x\n5%\n0.05", "line 3.*one unit"),
        ("y,x\na,1\nb,2\nGrand total,3", "line 4.*totals"),
        ("y,x\na,1\nSubtotal,1\nb,2\nSubtotal,2", "line 3.*totals"),
        ("y,x\n1,1\n2,5\n3,2\n4,2\nRows,4", "line 6.*footer"),
        ("x\n1.5\n2\n2\n3\n8.5", "line 6.*sums"),
        ("x,y\n1,2\n3,6,79", "line 3.*more cells"),
        ('x,y\n1,"open\n2,b\n3,c\n', "line 2.*quoted"),
        ("x y\n1 2\n3\n4 5\n6 7", "line 3.*NA"),
        ("x\n01/02/2024\n03/04/2024", "line 2.*--date-format"),
        ("x\n13/02/2024\n02/14/2024", "line 3.*order"),
        ("x\n2024-02-01\n2024-02-30", "line 3.*not a date"),
        ("x\n12:30\n14:00", "line 2.*hours or minutes"),
        ("Title\nxx;y\n1;2", "no column 'x'. Did you mean 'xx'"),
        ("X,y, X\n1,2,3", "Columns 1 and 3"),
        ("1,2\n3,4", "no row of column names"),
        ("x\n", "no data"),
        ("", "empty"),
        ("x,é\n1,2".encode("cp1252"), "--encoding"),
        ({"S": [["x"], [1]], "T": [["x"], [2]]}, "--sheet"),
        ({"S": [["t"], [], ["x"], [1], [2], ["#DIV/0!"], [3]]}, "row 6"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_is_ambiguous_names_its_cause_and_line(read, content, says):
    with pytest.raises(StatselError, match=says):
        read(content, "~ x")


def test_labels_stay_as_they_are_written(read):
    frame = read("x,a,b,c,d\n1,01,None,1.1,10\n2,1,10,1.10,9\n3,2,20,2,NA", "x ~ 1 | a + b + c + d")
    assert frame.iloc[:2, 1:].to_numpy().tolist() == [["01", "None", "1.1", 10], ["1", "10", "1.10", 9]]


def test_accents_are_one_label_however_encoded_and_case_gets_a_note(tmp_path):
    (tmp_path / "d.csv").write_text("x,g\n1,s\u00fcd\n2,su\u0308d\n3,\n4,S\u00fcd", "utf-8")
    frame, (note,) = read_file(tmp_path / "d.csv", FileRequest("x ~ 1 | g"), Format())
    assert frame["g"].dropna().tolist() == ["süd", "süd", "Süd"] and "different labels" in note


def test_a_dot_reads_every_named_column_that_is_not_removed(read):
    text = "Assay\n;id;a;b\n0;p;1,5;2\n1;q;2,5;4\n"
    assert read(text, ". - id ~ 1").drop(columns="id").to_dict("list") == {"a": [1.5, 2.5], "b": [2, 4]}
    with pytest.raises(StatselError, match=r"line 3, 'id'.*write \. - `id`"):
        read(text, ". ~ 1")


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=4),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", ".")]),
)
def test_written_numbers_come_back_exactly(read, numbers, marks):
    frame = pd.DataFrame({"x": numbers, "y": 0.5})
    assert read(frame.to_csv(sep=marks[0], decimal=marks[1]), "~ x")["x"].tolist() == numbers


PIECES = [
    *'xy\n\n\n,,;\t "0159.-/:#%e\r\0',
    "x,y\n",
    "NA",
    "2024-01-31",
    "1/13/2024",
    "1:00:00",
    "Total",
    "inf",
    "true",
]


@settings(max_examples=400)
@given(
    st.sampled_from(["", "x\n", "x,y\n", "x;y\n1;2\n", "y x\n"]),
    st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=16).map("".join),
    st.sampled_from(["~ x", ". ~ 1", "x ~ y", "x ~ 1 | y"]),
)
def test_any_text_gives_a_frame_or_a_statsel_error(read, start, text, formula):
    with contextlib.suppress(StatselError):
        assert len(read(start + text, formula)) >= 1


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_damaged_files_give_a_frame_or_a_statsel_error(read, tmp_path, rng, suffix):
    path = tmp_path / f"whole.{suffix}"
    getattr(pd.DataFrame(CLEAN), "to_excel" if suffix == "xlsx" else "to_parquet")(path)
    whole, refused = np.frombuffer(path.read_bytes(), np.uint8), 0
    for trial in range(60):
        damaged = whole.copy() if trial % 6 else whole[: rng.integers(1, len(whole))].copy()
        damaged[rng.integers(len(damaged), size=3)] = rng.integers(256, size=3)
        try:
            read(damaged.tobytes(), name=f"d.{suffix}")
        except StatselError:
            refused += 1
    assert refused >= 10
