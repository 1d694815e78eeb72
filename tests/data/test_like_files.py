"""A table records how it was read, and that settles what a like file leaves open."""

import io

import pandas as pd
import pytest

from dcluster.data.cells.numerals import respell
from dcluster.data.formats import read_table
from dcluster.data.formats.footers import without_footers
from dcluster.data.labels.companions import read_like
from dcluster.data.tables.columns import as_numbers
from dcluster.data.tables.layout import UNKNOWN, Layout
from dcluster.errors import InputError


def book(**sheets):
    with pd.ExcelWriter(buffer := io.BytesIO()) as writer:
        for name, rows in sheets.items():
            pd.DataFrame(rows).to_excel(writer, sheet_name=name, header=False, index=False)
    return buffer.getvalue()


def finished(table, given=UNKNOWN):
    return without_footers(respell(table, table.names, given.decimal), table.names)


def read_next(write, first, settings, content, given=UNKNOWN):
    fitted = finished(read_table(str(write(first, "first")), Layout(**settings)), Layout(**settings))
    usual = Layout.model_validate_json(fitted.layout.model_dump_json())
    table = read_like(str(write(content, "next")), usual, lambda each: each.names == fitted.names, given)
    assert table.names == fitted.names
    return finished(table, given)


def numbers(table):
    return [as_numbers(column).tolist() for column in table.data.columns]


# A first file, its settings, and a like file that holds the one row 1450, 3.
CASES = {
    "decimal": ("x;y\n647;1\n1.547;2\n", {"decimal": ","}, "x;y\n1.450;3\n"),
    "a proven comma": ("x;y\n647;1,75\n1.547;2\n", {}, "x;y\n1.450;3\n"),
    "a proven point": ('x,y\n647,1.75\n"1,547",2\n', {}, 'x,y\n"1,450",3\n'),
    "header": ("7,5\n6.5,8\n9,4\n", {"header": True}, "7,5\n1450.0,3\n"),
    "header and semicolons": ("7;5\n6;8\n9;4\n", {"header": True}, "7;5\n1450;3\n"),
    "no header": ("0;1\n1;0\n", {"header": False}, "1450;3\n"),
    "two values a line": ("1,5\n2,7\n", {"separator": ","}, "1450,3\n"),
    "units": ("x,y\nells,spans\n1,2\n3,5\n", {"units": True}, "x,y\nells,spans\n1450,3\n"),
    "units with a number": ("x,y\nells,1\n1,2\n3,5\n", {"units": True}, "x,y\nells,1\n1450,3\n"),
    "skip_rows": ("a,b\n1,1\nx,y\n1,2\n3,5\n", {"skip_rows": 2}, "a,b\n1,1\nx,y\n1450,3\n"),
    "skip_footer": ("x,y\n1,2\n3,5\nPrinted\n", {"skip_footer": 1}, "x,y\n1450,3\nPrinted\n"),
    "empty_rows": ("x,y\n1,2\n,\n1,5\n", {"empty_rows": "skip"}, "x,y\n,\n1450,3\n"),
    "separator": ("x:y\n1:2\n3:5\n", {"separator": ":"}, "x:y\n1450:3\n"),
    "encoding": (
        "łąka,y\n1,2\n".encode("cp1250"),
        {"encoding": "cp1250"},
        "łąka,y\n1450,3\n".encode("cp1250"),
    ),
    "UTF-16": (
        "x,y\n1,2\n".encode("utf-16-le"),
        {"encoding": "utf-16-le"},
        "x,y\n1450,3\n".encode("utf-16-le"),
    ),
    "sheet": (
        book(a=[["x", "y"], [8, 9]], b=[["x", "y"], [1, 2]]),
        {"sheet": "b"},
        book(a=[["x", "y"], [8, 9]], b=[["x", "y"], [1450, 3]]),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_like_file_needs_no_setting(write, case):
    assert numbers(read_next(write, *CASES[case])) == [[1450], [3]]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("as_parquet", [False, True])
def test_a_clean_file_is_still_read_as_it_is(write, case, as_parquet):
    first, settings, _ = CASES[case]
    names = read_table(str(write(first)), Layout(**settings)).names
    frame = pd.DataFrame([[1.452, 3.125], [2.375, 4.875], [5.625, 1.125]], columns=names)
    content = frame.to_parquet() if as_parquet else frame.to_csv(index=False)
    assert numbers(read_next(write, first, settings, content)) == frame.T.to_numpy().tolist()


def test_the_file_comes_before_the_usual_layout_and_a_setting_before_both(write):
    first, settings, like = CASES["decimal"]
    assert numbers(read_next(write, first, settings, "x;y\n1.450;3.5\n")) == [[1.45], [3.5]]
    assert numbers(read_next(write, first, settings, like, Layout(decimal="."))) == [[1.45], [3]]
    with pytest.raises(InputError, match="--decimal"):
        read_next(write, first, settings, like.replace(";", "\t"))


@pytest.mark.parametrize("encoding", ["cp1250", "utf-8", "utf-16"])
def test_the_usual_encoding_holds_for_cells_too(write, encoding):
    table = read_next(write, "x,y\n1,a\n", {"encoding": "cp1250"}, "x,y\n1,Łódź\n".encode(encoding))
    assert table.column("y").to_pylist() == ["Łódź"]


@pytest.mark.parametrize("header", ["x\n", ""])
def test_a_single_column_stays_one(write, header):
    assert numbers(read_next(write, f"{header}1,5\n2,7\n", {"decimal": ","}, f"{header}1,2\n")) == [[1.2]]
    settings = {"separator": "tab", "header": bool(header)}
    table = read_next(write, f"{header}a b\nc, d\n", settings, f"{header}well, then\n")
    assert table.data.column(0).to_pylist() == ["well, then"]


def test_a_doubtful_total_is_treated_as_before(write):
    text = "x,y\n1,2\n3,5\n4,4\nTotal,99\n"
    assert [len(read_next(write, text, {"skip_footer": n}, text)) for n in (0, 1)] == [4, 3]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1\n2\n", {"header": True}),
        ("1.5,2\n3,4\n", {"separator": ",", "decimal": ".", "header": False}),
        (
            "Bäume\n\nx;y\nm;cm\n1,75;2\n3;4\nSource: me;\n".encode("cp1252"),
            {"separator": ";", "decimal": ",", "header": True, "units": True, "skip_rows": 2}
            | {"skip_footer": 1, "encoding": "Windows-1252"},
        ),
        (book(a=[["x"], [1.5]]), {"header": True, "sheet": "a"}),
    ],
    ids=range(4),
)
def test_the_layout_has_only_what_the_file_showed(write, content, expected):
    assert finished(read_table(str(write(content)))).layout == Layout(**expected)


def test_typed_formats_have_no_layout(write):
    for content in (pd.DataFrame({"x": ["1.5"]}).to_parquet(), "@attribute x real\n@data\n1\n"):
        assert finished(read_table(str(write(content)))).layout is None


@pytest.mark.parametrize(
    ("content", "is_padded"),
    [
        ("x,y\n1, a\n", True),
        ("y,x\n a,1\n", True),
        ('x,y\n1, "a"\n', True),
        ("x, y\n1,a \n", False),
        ('x,y\n1,"a, ""b"", c"\n', False),
        ("x y\n1.5  2\n", False),
        (book(a=[["x"], ["a "]]), True),
        (book(a=[["x "], ["a b"]]), False),
    ],
    ids=range(8),
)
def test_dropped_spaces_are_recorded(write, content, is_padded):
    assert read_table(str(write(content))).writing.is_padded == is_padded
