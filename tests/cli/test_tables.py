"""The reader finds where a table starts and ends, keeps stored types, and says what it took to be missing."""

import datetime as dt
import re
import shlex
import zipfile

import openpyxl
import pandas as pd
import pytest

import statsel as ss
from statsel import cli
from statsel.cli.readers.files import read_file
from statsel.cli.readers.request import FileRequest, Format


@pytest.fixture
def read(tmp_path):
    def read(content, formula="~ x", **declared):
        path = tmp_path / "d.csv" if isinstance(content, str) else content
        if isinstance(content, str):
            path.write_text(content, "utf-8")
        frame, notes = read_file(path, FileRequest(formula), Format(**declared))
        return frame, " ".join(notes)

    return read


@pytest.mark.parametrize(
    "content",
    [
        "#  t  x  y\n1990 1.5 7\n1991 2.5 8\n# a pause\n1992 4.5 9\n",
        "#t x y\n1990 1.5 7\n1991 2.5 8\n1992 4.5 9\n",
        "# x,y\n1.5,7\n2.5,8\n4.5,9\n",
        "# the x column\n# is in grams, we think\nt x y\n1990 1.5 7\n1991 2.5 8\n1992 4.5 9\n",
        "# mass, x, site, and more\nt,x\n# after warm-up\n1,1.5\n2,2.5\n3,4.5\n",
        '"x"\n"1" 1.5\n"2" 2.5\n"3" 4.5\n',
        "x\n1 1.5\n2 2.5\n3 4.5\n",
        '"x","y"\n"31",1.5,7\n"4",2.5,8\n"12",4.5,9\n',
        "x\ty\nTP53\t1.5\t7\nKRAS\t2.5\t8\nMYC\t4.5\t9\n",
        'land,series,x\nA,"Population, total",1.5\nB,"Population, total",2.5\nC,"Population, total",4.5\n',
        "series,x\nTotal rain,1.5\nTotal rain,2.5\nTotal rain,4.5\n",
        "t,x\n1,1.5\n\n2,2.5\n3,4.5\n\nx: mass (0 is none, 9 is most), in g\n\nThe office, 2025\n",
        "t,x\n-,-\n1,1.5\n2,2.5\nt,x\n3,4.5\n",
    ],
)
def test_the_table_is_found_among_comments_row_names_and_legends(read, content):
    assert read(content)[0]["x"].tolist() == [1.5, 2.5, 4.5]


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (
            "#    decimal  monthly\n#    date  x  days\n1958 1958.2 315.7 9\n1958 1958.3 317.4 8\n",
            "no column|more cells",
        ),
        ("# date  x\n1958 1958.2 315.7\n1959 1959.2 317.4\n1960 1960.2 318.0\n", "more cells"),
        ("# here x rises\n# over the years, as is known\n1958 1958.2 315.7\n1959 1959.2 317.4\n", "no column|no row"),
        ("mass, g,x,y\n1,2,3\n4,5,6\n", "4 names.*3 cells"),
        ("t x flag\n1 1.5 a\n2.5 b\n", "line 3.*fewer cells"),
        ("t,x\n1,1.5\n2,2.5\n\nYearly\n1,9\n2,8\n", "line 5, another table"),
        ("t,x\n1,1.5\n2,2.5\n\nyear,gold\n1,9\n2,8\n", "line 5, another table"),
        ("g,x\na,1\nb,2\nEast Total,3\n" + "c,1\n" * 20, "line 4.*totals"),
        ("x\n2024-03-01 10:00 CST\n2024-03-01 11:00 CST", "offset"),
    ],
)
def test_a_table_of_unclear_shape_is_refused(read, content, says):
    with pytest.raises(ss.StatselError, match=says):
        read(content)


@pytest.mark.parametrize(
    ("content", "means"),
    [
        ("t,x\n1,1\n2,2\n3,6\n\nYearly\nt,x\n1,10\n2,30\n", [3, 20, 9.8]),
        ("sex,x\nTotal,9\nm,4\nf,5\nTotal,3\nm,1\nf,2\n", [3]),
    ],
)
def test_the_advice_of_a_refusal_gives_the_right_answer(tmp_path, capsys, content, means):
    (tmp_path / "d.csv").write_text(content)
    command = ["mean", str(tmp_path / "d.csv"), "x ~ 1", "--save", str(tmp_path / "r.statsel")]
    with pytest.raises(SystemExit):
        cli.main(command)
    remedies = re.findall(r"--skip-lines [\d-]+|--subset '[^']+'", capsys.readouterr().err)
    for remedy, mean in zip(remedies, means, strict=True):
        cli.main([*command, *shlex.split(remedy)])
        assert ss.load(tmp_path / "r.statsel").summary_frame()["mean"].iloc[0] == pytest.approx(mean)


@pytest.mark.parametrize("zone", ["GMT+0200", "UTC+02:00", "GMT+2", "GMT+0200 (Eastern European Standard Time)"])
@pytest.mark.parametrize("day", ["2024-03-01", "Fri Mar 01 2024"])
def test_an_offset_from_greenwich_keeps_its_sign(read, day, zone):
    assert read(f"x\n{day} 10:00:00 {zone}\n")[0]["x"].tolist() == [pd.Timestamp("2024-03-01 08:00Z")]


def test_what_was_read_as_missing_is_named_and_can_be_kept(read):
    content = "x,g\n -  ,NA\n5.5,EU\n-,NA\n-999.00,NA\n,EU\n"
    frame, notes = read(content, "x ~ 1 | g", na=("-999",))
    assert frame["x"].dropna().tolist() == [5.5]
    assert all(part in notes for part in ("'-' (in 2 of", "'-999' (in 1 of", "'NA' (in 3 of", "zero", "--not-na"))
    assert read(content, "x ~ 1 | g", not_na=("NA",))[0]["g"].tolist() == ["NA", "EU", "NA", "NA", "EU"]


def test_a_no_break_space_makes_no_new_label(read):
    assert read("x,g\n1,New York\n2,New\xa0York\n", "x ~ 1 | g")[0]["g"].nunique() == 1


def workbook(path, rows, stored=None, style=None):
    """Write a workbook, with the `stored` result in each formula's cell if there is one."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell in book.active["A"] if style else ():
        cell.number_format = style
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in members.items():
            archive.writestr(
                name, xml if stored is None else re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>%d</v>" % stored, xml)
            )
    return path


def test_formulas_give_their_stored_results_or_are_refused(read, tmp_path):
    rows = [["y", "x"], [1, 2.5], [], [2, "=A4+5"], [3, 1.5]]
    assert read(workbook(tmp_path / "d.xlsx", rows, 7))[0]["x"].tolist() == [2.5, 7, 1.5]
    for stored in (None, 0):
        with pytest.raises(ss.StatselError, match=r"row 4.*never calculated"):
            read(workbook(tmp_path / "d.xlsx", rows, stored))
        assert read(tmp_path / "d.xlsx", "~ y")[0]["y"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(("style", "expected"), [("0.0%", [7, 12.5, 100]), ('0.00"%"', [0.07, 0.125, 1])])
def test_percentages_in_a_workbook_are_as_shown(read, tmp_path, style, expected):
    assert read(workbook(tmp_path / "d.xlsx", [["x"], [0.07], [0.125], [1]], style=style))[0]["x"].tolist() == expected


def test_a_sheet_whose_last_column_starts_empty(read, tmp_path):
    rows = [["a", "b"], *([j % 3, j if j > 12 else None] for j in range(15))]
    assert read(workbook(tmp_path / "d.xlsx", rows), ". ~ 1")[0].count().to_dict() == {"a": 15, "b": 2}


def test_parquet_keeps_its_types_under_na_and_its_index_apart(read, tmp_path):
    frame = pd.DataFrame(
        {
            "x": [1.5, -999.0, 2.5],
            "wait": pd.to_timedelta([1, 2, 3], "h"),
            "end": pd.Series([dt.datetime(2024, 3, 1), dt.datetime(9999, 12, 31), None], dtype="M8[us]"),
            "level": pd.Categorical(["low", "high", "low"], ["low", "high"], ordered=True),
        }
    )
    frame.set_axis(pd.Index([4, 9, 7], name="id")).to_parquet(tmp_path / "d.parquet")
    found = read(tmp_path / "d.parquet", ". ~ level", na=("-999", "9999-12-31"))[0]
    frame.loc[1, ["x", "end"]] = None
    pd.testing.assert_frame_equal(found, frame)
    assert read(tmp_path / "d.parquet", "~ id")[0]["id"].tolist() == [4, 9, 7]


def test_a_joint_density_gets_words_as_labels_and_stored_digits_as_numbers(read, tmp_path):
    pd.DataFrame({"g": ["a", "b"], "x": ["1.5", "2.5"]}).to_parquet(tmp_path / "d.parquet")
    assert read(tmp_path / "d.parquet", "g + x ~ 1")[0].to_dict("list") == {"g": ["a", "b"], "x": [1.5, 2.5]}
