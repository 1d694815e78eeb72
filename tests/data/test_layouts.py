"""A file as people save it gives the clean file's result, or a message that names the setting to give."""

import csv
import gzip
import io
import sys
from datetime import date

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcluster.data import DataRows, DatasetSpec, read_labelings
from dcluster.data.cells.numerals import respell
from dcluster.data.formats import parse
from dcluster.data.formats.footers import without_footers
from dcluster.data.tables import limits
from dcluster.data.tables.columns import as_numbers
from dcluster.data.tables.layout import Layout
from dcluster.errors import InputError
from dcluster.preprocess import load_dataset, read_dataset

HEADER = "größe,y,kind\n"
BODY = "1.5,1200.25,a\n-2.25,30,b\n3,4.5,a\n4.5,6,b\n5,7,a\n"
CSV = HEADER + BODY
X = [[1.5, 1200.25], [-2.25, 30], [3, 4.5], [4.5, 6], [5, 7]]
GERMAN = CSV.replace(",", ";").replace(".", ",")
ROWS = [HEADER.strip().split(","), *([*row, kind] for row, kind in zip(X, "ababa", strict=True))]


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


# Each with a part of the note that has to tell of it.
FORMS = {
    "spaces": (CSV.replace(",", " "), None),
    "aligned": (" " + CSV.replace(",", " \t  ").replace("\n", " \n  "), None),
    "bars": (CSV.replace(",", "|"), None),
    "old Mac": (CSV.replace("\n", "\r"), None),
    "UTF-32": (CSV.encode("utf-32"), None),
    "decomposed accents": (CSV.replace("ö", "o\u0308"), None),
    "Windows-1252": (CSV.encode("cp1252"), "Windows-1252"),
    "quotes after spaces": (CSV.replace(",a", ', "a"').replace(",kind", ', "kind"'), None),
    "closing separators": (CSV.replace("\n", ",\n"), None),
    "closing separators in the rows": (HEADER + BODY.replace("\n", ",\n"), None),
    "closing separator in the header": (CSV.replace("\n", ",\n", 1), None),
    "sep line": ("sep=:\n" + CSV.replace(",", ":"), None),
    "comments": ("# made on Monday, by me\n#\n" + CSV, None),
    "NumPy's header": ("# " + CSV.replace(",", " "), None),
    "decimal commas": (GERMAN, "decimal comma"),
    "decimal commas and spaces": (GERMAN.replace(";", " "), "decimal comma"),
    "thousands points": (GERMAN.replace("1200", "1.200"), "decimal comma"),
    "thousands spaces": (GERMAN.replace("1200", "1\u00a0200"), "decimal comma"),
    "thousands commas": (CSV.replace("1200.25", '"1,200.25"'), "as 1200.25"),
    "typographic minus": (CSV.replace("-", "\u2212"), "as -2.25"),
    "title": ("My three plants\n\n" + CSV, "1 title row"),
    "padded title": ("Plants;;\n;;\n" + GERMAN, "1 title row"),
    "export details": ("Exported,2024-01-02\nRows,5\n" + CSV, "2 title rows"),
    "group names": ("Sizes,,Other\n" + CSV, "1 title row"),
    "units": (HEADER + "cm,kg,\n" + BODY, "line 2"),
    "total": (CSV + "11.75,1247.75,Total\n", "line 7"),
    "total in a column of numbers": (CSV + "Total:,1248,\nMean,249.6,\n", "line 7"),
    "bare total": (CSV + ",,\n11.75,1247.75,\n", "line 8"),
    "remark": (CSV + "Source: my garden,,\n", "line 7"),
    "xlsx": (workbook(data=ROWS), None),
    "xlsx with a margin": (workbook(data=[["Plants"], [], *([None, *row] for row in ROWS)]), "1 title row"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_dataset(write, form):
    content, note = FORMS[form]
    dataset = read_dataset(write(content), target="KIND")
    assert (dataset.X.tolist(), dataset.y.tolist()) == (X, [0, 1, 0, 1, 0])
    assert dataset.feature_names == ("größe", "y")
    assert note in " ".join(dataset.treatment) if note else not dataset.treatment


@pytest.mark.parametrize(
    ("content", "message", "settings", "expected"),
    [
        ('x\n"1,234"\n"2,500"\n', "line 2: '1,234' .*--decimal", {"decimal": ","}, [[1.234], [2.5]]),
        ('x\n"1,234"\n"2,500"\n', 'decimal = ","', {"decimal": "."}, [[1234], [2500]]),
        ("x\n1,5\n2,5\n", "line 2: .*--decimal ','", {"decimal": ","}, [[1.5], [2.5]]),
        (
            "Title\n1,5\n2,6\n",
            "--skip-rows 1 --separator",
            {"skip_rows": 1, "separator": ","},
            [[1, 5], [2, 6]],
        ),
        ("Title\n1.5,5\n2,6\n", "--skip-rows 1", {"skip_rows": 1}, [[1.5, 5], [2, 6]]),
        ("Ann,31\nBob,45\n", "line 1 .*--no-header", {"header": False, "id": "column1"}, [[31], [45]]),
        ("who,2020\nAnn,3\nBob,4\n", "header = true", {"header": True, "id": "who"}, [[3], [4]]),
        ("x\n1\n2\n".encode("utf-16-le"), "--encoding", {"encoding": "utf-16-le"}, [[1], [2]]),
        ("üÿ\n1\n2\n".encode("cp850"), "line 1: .*--encoding", {"encoding": "cp850"}, [[1], [2]]),
        ("x\n1\n2\nmany\n", "line 4: .*--nominal", {"nominal": "x"}, np.eye(3).tolist()),
        (workbook(one=[["x"], [1]], two=[["x"], [2]]), "--sheet 'one'", {"sheet": "Two"}, [[2]]),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
def test_an_open_question_names_the_setting_that_settles_it(write, content, message, settings, expected):
    path = write(content)
    with pytest.raises(InputError, match=message):
        read_dataset(path)
    assert load_dataset(DatasetSpec(path=path, **settings)).X.tolist() == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x;y\n1,5;1.234\n2,5;2.000\n", [[1.5, 1234], [2.5, 2000]]),
        ("x,y\n1,1.234\n2,2.000\n", [[1, 1.234], [2, 2]]),
        ('x,y\n1.5,"1,234"\n2.5,7\n', [[1.5, 1234], [2.5, 7]]),
        ("1,5;2\n2,5;3\n", [[1.5, 2], [2.5, 3]]),
        ("P1,5,1\nP2,6,2\nP3,7,4\nP4,5,1\nP5,6,2\nP6,7,4\n", [[5, 1], [6, 2], [7, 4]] * 2),
        ("My title\n1,2,3\n4,5,7\n", [[1, 2, 3], [4, 5, 7]]),
        ("1,,\n2,3,4\n5,7,8\n", [[1, 5, 6], [2, 3, 4], [5, 7, 8]]),
        ("a,u\nb,u\na,v\n", [[0, 0], [1, 0], [0, 1]]),
        ("x,y\n1,1\n2,3\n3,4\n", [[1, 1], [2, 3], [3, 4]]),
        ("# of rooms,y\n1,2\n3,5\n", [[1, 2], [3, 5]]),
    ],
)
def test_no_row_is_lost_and_no_number_misread(write, text, expected):
    assert read_dataset(write(text), missing="median").X.tolist() == expected


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("Title\n\n" + GERMAN.replace("4,5;6", "four;6"), {}, "line 7: 'four'"),
        (GERMAN.replace("4,5;6", "4.5;6"), {}, "line 5: '4.5' .* does not fit the decimal comma"),
        (CSV, {"skip_rows": 99}, "empty below the skipped rows"),
        (CSV, {"separator": "ab"}, "separator: give one character"),
        (CSV, {"encoding": "klingon"}, "encoding: 'klingon' is unknown"),
        ('[{"x": 1}]', {}, "is JSON"),
        (f"```\n{CSV}```\n", {}, "code fence"),
        (b"\xd0\xcf\x11\xe0\0", {}, "Save it as xlsx"),
        (workbook(data=[[], ["x"], [1], ["#DIV/0!"], [2]]), {}, "row 4: '#DIV/0!'"),
        (workbook(data=ROWS), {"sheet": "date"}, "Did you mean 'data'"),
        (npy(np.ones((2, 2, 2))), {}, "shape"),
        (npy(np.array([1j])), {}, "real number"),
        (npy(np.array([{}])), {}, "Object arrays"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
def test_a_fault_is_named(write, content, settings, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write(content), **settings)


def test_a_sheet_keeps_digits_and_leading_zeros(tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "x", "y", "day"], [7, 1.234, "1,5", date.min], [8, 2.125, "2,5", date.max]):
        book.active.append(row)
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "book.xlsx")
    dataset = read_dataset(tmp_path / "book.xlsx", id="id", drop="day")
    assert (dataset.ids.tolist(), dataset.X.tolist()) == (["007", "8"], [[1.234, 1.5], [2.125, 2.5]])


def test_a_workbook_without_openpyxl_names_the_extra(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InputError, match="extra 'excel'"):
        read_dataset(write(FORMS["xlsx"][0]))


def test_numpy_files(write):
    records = np.rec.fromarrays(np.transpose(X), names="u,v")
    for array in (np.array(X), np.asfortranarray(X, ">f4"), records):
        assert read_dataset(write(npy(array))).X.tolist() == X
    assert read_labelings(write(npy(np.array([4, -1, 2]))), DataRows(3))["column1"].tolist() == [1, -1, 0]


def test_standard_input_can_be_read_again(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CSV.encode()))))
    for _ in range(2):
        dataset = read_dataset("-", target="kind")
        assert (dataset.name, dataset.X.tolist()) == ("stdin", X)


def test_limits(write, monkeypatch):
    with pytest.raises(InputError, match="100,001 columns"):
        read_dataset(write("1," * limits.MAX_COLUMNS + "1\n"))
    monkeypatch.setattr(limits, "MAX_CELLS", 12)
    for text in (CSV, "x\n" + "a\nb\nc\n" * 2):
        with pytest.raises(InputError, match="over 12 cells"):
            read_dataset(write(text))
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    for content in (b"1\n" * 501, gzip.compress(b"1\n" * 501)):
        with pytest.raises(InputError, match="GiB, the limit"):
            read_dataset(write(content))


@given(
    st.lists(st.tuples(st.integers(), st.text('ab ,;|\t"\né'), st.floats(-1e9, 1e9)), min_size=2, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "A title\n\n", "# a comment\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_is_written_is_read_back(rows, separator, quoting, title, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("n", "text", "x"), *rows])
    table = parse((title + text.getvalue()).encode(encoding), "f")
    assert table.names == ["n", "text", "x"]
    read = [[cell.strip() for cell in row.values()] for row in table.data.to_pylist()]
    assert read == [[str(cell).strip() for cell in row] for row in rows]


@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=6),
    st.integers(0, 4),
    st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]),
    st.booleans(),
)
def test_a_number_is_read_as_written_or_not_at_all(wholes, digits, marks, told):
    plain = [f"{whole / 10**digits:,.{digits}f}" for whole in wholes]
    written = [number.translate(str.maketrans(",.", marks)) for number in plain]
    table = parse("\n".join(["x", *written]).encode(), "f", Layout(separator=";"))
    try:
        numbers = as_numbers(respell(table, ["x"], marks[1] if told else None).column("x"))
    except InputError:
        assert not told
        return
    assert numbers.tolist() == [float(number.replace(",", "")) for number in plain]


LAYOUTS = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(("header", "units", "quotes"), st.booleans()),
        "decimal": st.sampled_from(".,"),
        "skip_footer": st.integers(0, 2),
        "empty_rows": st.sampled_from(["keep", "skip"]),
    },
).map(Layout.of)


@given(
    st.lists(st.sampled_from([*',;\t "\n\n\r#', "1", "2.5", "x", "Total", "sep=", "NA", "é"]), max_size=30),
    LAYOUTS,
    LAYOUTS,
)
def test_any_text_is_a_table_or_an_input_error(pieces, layout, usual):
    try:
        table = parse("".join(pieces).encode(), "f", layout, usual=usual)
        table = without_footers(respell(table, table.names, layout.decimal), table.names)
    except InputError:
        return
    assert all(table.locate(row).startswith("f, line ") for row in range(len(table)))
