"""No row appears or vanishes on a guess."""

import io
import re
import zipfile

import openpyxl
import pandas as pd
import pytest

from dcluster.data.formats import parse, read_table
from dcluster.data.tables.layout import Layout
from dcluster.errors import InputError
from dcluster.preprocess import read_dataset

TREES = "name,height,girth\nred oak,21,3\nelm,34,4\nash,18,2\nyew,9,7\nfir,43,4\n"


def workbook(rows, *merged):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("text", "n_rows", "note"),
    [
        ("u,v\n-2,3\n2,-3\n-5,1\n5,-1\n0,0\n", 5, ""),
        ("u,v\n1,6\n2,7\n3,8\n4,9\n5,10\n15,40\n", 5, "skipped the totals"),
        ("u,v\n-9.25,8\n7.5,-6.25\n3,1\n1,2\n2.25,4.75\n", 4, "skipped the totals"),
        ("u,v,size\n1,5,low\n3,9,high\n2,7,average\n2,6,average\n", 4, ""),
        (TREES + "Mean,25,4\n", 5, "skipped the totals"),
        (TREES + "Total,125,\n", 5, "skipped the totals"),
        (TREES + "Total (5 trees),125,\n", 5, "skipped the totals"),
        (TREES + "white oak,,\n", 6, ""),
        (TREES + "a very old oak,NA,NA\n", 6, ""),
        (TREES + "Source: parks,,\n", 5, "remarks"),
        (TREES + "Measured in the spring.,,\n", 5, "remarks"),
    ],
)
def test_a_last_row_is_skipped_only_if_it_is_plainly_no_point(write, text, n_rows, note):
    dataset = read_dataset(write(text.replace(",", ";")))
    assert len(dataset.X) == n_rows
    assert re.search(note, " ".join(dataset.treatment).replace(", line", " line"))


@pytest.mark.parametrize(
    "row", [",m,cm", "text,(feet),[hands]", ",years,-", "-,-,-", ",kg/m2,°C", "text,NTU,mSv", ",ells,spans"]
)
def test_plain_units_are_skipped(write, row):
    assert len(read_dataset(write(TREES.replace("\n", f"\n{row}\n", 1))).X) == 5


@pytest.mark.parametrize(
    "row",
    [
        "box,unknown,unknown",
        "box,n/d,n/d",
        "box,n/k,n/k",
        "box,-,-",
        "box,tall,thin",
        ",lost,lost",
        "box,(null),[missing]",
        "box,<1%,<5%",
    ],
)
def test_other_words_in_the_first_row_are_refused_with_the_setting_that_decides(write, row):
    path = write(TREES.replace("\n", f"\n{row}\n", 1))
    with pytest.raises(InputError, match=f"line 2: '{re.escape(row.split(',')[1])}'.* --units"):
        read_dataset(path)
    assert len(read_dataset(path, units=True).X) == 5


@pytest.mark.parametrize("as_sheet", [False, True])
def test_unknown_units_above_numbers_alone_are_skipped_when_told(write, as_sheet):
    rows = [["height", "girth"], ["ells", "spans"], [21, 3], [34, 4], [18, 2]]
    path = write(workbook(rows) if as_sheet else "".join(f"{a},{b}\n" for a, b in rows))
    with pytest.raises(InputError, match=r"'ells'.* give --units"):
        read_dataset(path)
    dataset = read_dataset(path, units=True)
    assert (dataset.feature_names, dataset.X.tolist()) == (("height", "girth"), rows[2:])


def test_a_row_that_looks_like_units_is_kept_when_told(write):
    path = write(TREES.replace("\n", "\nbox,m,cm\n", 1))
    assert len(read_dataset(path, units=False, nominal=["height", "girth"]).X) == 6
    with pytest.raises(InputError, match=r"line 2: 'm'(?!.*--units)"):
        read_dataset(path, units=False)


@pytest.mark.parametrize(
    ("text", "message", "n_footers", "n_rows"),
    [
        ("u;v\n1;0\n0;1\n1;0\n0;1\n2;2\n", "line 6 .* by chance", 1, 4),
        ("u,v,size\n1,5,low\n3,9,high\n5,1,low\n7,8,average\n", "line 5 is named like a total", 1, 3),
        (TREES + "Total,999,99\nSource: parks,,\n", "line 7 is named like a total", 2, 5),
        (TREES + "Measured in the spring,,\n", "line 7 may be a remark", 1, 5),
        ("name,u\noak,1\nelm,2\nash,4\nSource: parks,\n", "line 5 may be a remark", 1, 3),
    ],
)
def test_a_doubtful_last_row_is_skipped_or_kept_as_told(write, text, message, n_footers, n_rows):
    path = write(text)
    with pytest.raises(
        InputError, match=f"{message}.*--skip-footer {n_footers} .*--skip-footer {n_footers - 1}"
    ):
        read_dataset(path)
    assert len(read_dataset(path, skip_footer=n_footers).X) == n_rows
    assert len(read_dataset(path, skip_footer=n_footers - 1).X) == n_rows + 1


def test_lines_of_another_width_below_the_table_are_skipped_as_told(write):
    path = write(TREES + "All,1,2\n\nPrinted on Monday\nPage 1, of 1\n")
    with pytest.raises(InputError, match=r"line 9: 1 values.* --skip-footer 2"):
        read_dataset(path)
    assert [len(read_dataset(path, skip_footer=count).X) for count in (2, 3)] == [6, 5]
    with pytest.raises(InputError, match="empty above the skipped rows"):
        read_dataset(path, skip_footer=9)


@pytest.mark.parametrize(
    ("content", "place", "kept"),
    [
        ("v\n3\n\n5\n \n8\n\n", "line 3", ["3", "", "5", "", "8"]),
        ("v\n\n3\n5\n8\n", "line 2", ["", "3", "5", "8"]),
        ("w,v\n1.5,3\n1,5\n,\n1,8\n", "line 4", ["3", "5", "", "8"]),
        (workbook([["v"], [3], [], [5], [8]]), "row 3", ["3", "", "5", "8"]),
        (workbook([["w", "v"], [9, 3], [], [2, 5], [4, 8]]), "row 3", ["3", "", "5", "8"]),
    ],
    ids=range(5),
)
def test_an_empty_row_that_may_be_missing_values_is_kept_or_skipped_as_told(write, content, place, kept):
    path = write(content)
    with pytest.raises(InputError, match=f"{place} is empty.*--empty-rows"):
        read_dataset(path)
    assert read_dataset(path, empty_rows="skip").X[:, -1].tolist() == [3, 5, 8]
    assert read_table(str(path), Layout(empty_rows="keep")).column("v").to_pylist() == kept


@pytest.mark.parametrize(
    "text",
    [
        "\nv\n3\n5\n8\n9\n\n\n",
        "v\n\n3\n\n5\n\n8\n\n9\n",
        "w,v\n1,3\n\n1,5\n1,8\n1,9\n,\n",
        "id,v\n9,3\n,\n2,5\n4,8\n7,9\n",
        "w,v\noak,3\n,\nelm,5\nash,8\nfir,9\n",
        "w,v\n1,3\n1,5\n1,8\n1,9\n,\nTotal,25\n",
    ],
)
def test_an_empty_row_that_is_plainly_no_point_is_skipped(write, text):
    assert read_dataset(write(text)).X[:, -1].tolist() == [3, 5, 8, 9]


def test_empty_rows_that_are_kept_hide_no_total(write):
    assert len(read_dataset(write(TREES + "Total,125,20\n,,\n"), empty_rows="keep").X) == 5


def test_a_lone_name_above_other_names_may_be_a_title_or_a_row():
    text = b"Anna,,\nBob,2,3\nEve,4,1\n"
    with pytest.raises(InputError, match=r"'Anna' may be a title.*--skip-rows 0.*--skip-rows 1"):
        parse(text, "f", Layout(header=False))
    assert [len(parse(text, "f", Layout(header=False, skip_rows=n))) for n in (0, 1)] == [3, 2]


def test_a_first_row_with_only_its_name_is_no_title():
    assert parse(b"p9,,\np1,2,3\np2,4,1\np3,5,5\n", "f").column("column1").to_pylist() == [
        "p9",
        "p1",
        "p2",
        "p3",
    ]


def test_a_header_that_leaves_remarks_unnamed_is_not_taken_for_a_title():
    text = b"tree,bark,\nyew,flaky,ask again\noak,rough,\nash,smooth,\nelm,rough,\n"
    with pytest.raises(InputError, match=r"row of 'tree'.* --skip-rows"):
        parse(text, "f")
    assert parse(text, "f", Layout(skip_rows=0)).column("tree").to_pylist() == ["yew", "oak", "ash", "elm"]


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        (TREES.replace("elm", '"elm').replace("yew", 'yew"'), None),
        (TREES.replace("elm", '"elm').replace("yew", '"old" yew "x'), None),
        ('tree,bark\noak,rough\n"elm,rough\nash,smooth\nyew",flaky\nfir,flaky\n', None),
        ('text\nso, well\n"it began\nand went on\nto the end"\nfine\n', "tab"),
    ],
)
def test_rows_between_stray_quotes_are_read_as_told(text, separator):
    with pytest.raises(InputError, match=r"lines 3 to 5: .*--no-quotes"):
        parse(text.encode(), "f", Layout(separator=separator))
    for quotes, n_rows in ((False, 5), (True, 3)):
        assert len(parse(text.encode(), "f", Layout(separator=separator, quotes=quotes))) == n_rows


@pytest.mark.parametrize("other", [{}, {"n": [1, 2, 4]}, {"kind": ["a", "b", "a"]}])
@pytest.mark.parametrize("text", ["Dear Sir,\nit broke", "well, then\nso, no", "one\n\ntwo", 'a "b"\nc'])
def test_a_cell_of_several_lines_needs_no_setting(text, other):
    frame = pd.DataFrame({"text": ["fine", text, text]} | other)
    assert parse(frame.to_csv(index=False).encode(), "f").column("text").to_pylist() == [*frame.text]


@pytest.mark.parametrize("name", ["message", "short message"])
def test_texts_of_equal_length_are_one_column(name):
    texts = ["my parcel is late", "the box was wet", "please send another one"]
    assert parse("\n".join([name, *texts]).encode(), "f").data.to_pydict() == {name: texts}


def test_lines_of_words_are_cut_at_spaces_as_told():
    text = b"tree bark leaf\noak rough lobed\nash smooth paired\n"
    with pytest.raises(InputError, match=r"--separator 'tab'.*--separator space"):
        parse(text, "f")
    assert parse(text, "f", Layout(separator="space")).names == ["tree", "bark", "leaf"]
    assert parse(text, "f", Layout(separator="tab", header=True)).names == ["tree bark leaf"]
    assert parse(b'"tree" "bark" "leaf"\n"oak" "rough" "lobed"\n', "f").names == ["tree", "bark", "leaf"]


def test_every_cell_of_a_merged_range_has_its_value(write):
    rows = [
        ["Trees"],
        ["park", "u", "v"],
        ["east", 1, 2],
        [None, 3],
        ["west", 5, 6],
        [None, 7],
        ["Source: the town"],
    ]
    content = workbook(rows, "A1:C1", "A3:A4", "B4:C4", "A5:A6", "C5:C6", "A7:C7")
    dataset = read_dataset(write(content), target="park")
    assert (dataset.X.tolist(), dataset.y.tolist()) == ([[1, 2], [3, 3], [5, 6], [7, 6]], [0, 0, 1, 1])


def test_a_merged_range_adds_rows_only_to_a_single_column(write):
    column = workbook([["park"], ["east"], [], ["west"]], "A2:A3")
    assert read_table(str(write(column))).column("park").to_pylist() == ["east", "east", "west"]
    tall_header = workbook([["u", "v"], [], [1, 2], [3, 5]], "A1:A2", "B1:B2")
    assert read_dataset(write(tall_header)).X.tolist() == [[1, 2], [3, 5]]


def test_a_strict_workbook_is_read(write):
    strict, usual = io.BytesIO(), zipfile.ZipFile(io.BytesIO(workbook([["u", "v"], [1, 2], [3, 5]])))
    with zipfile.ZipFile(strict, "w") as archive:
        for name in usual.namelist():
            old = rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument|drawingml)/2006"
            archive.writestr(name, re.sub(old, rb"purl.oclc.org/ooxml/\1", usual.read(name)))
    assert read_dataset(write(strict.getvalue())).X.tolist() == [[1, 2], [3, 5]]
