"""The same table gives the same dataset however it is stored."""

import bz2
import gzip
import io
import lzma
import zipfile

import fsspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from dcluster.data import DatasetSpec, expand
from dcluster.data.formats import parse
from dcluster.data.tables.columns import as_numbers
from dcluster.errors import InputError
from dcluster.preprocess import load_dataset, read_dataset

CSV = "x,y,class\n0.1,5,b\n0.2,6,a\n0.3,8,b\n"
FRAME = pd.read_csv(io.StringIO(CSV))


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


FORMS = {
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zip": zipped(only=CSV),
    "tabs": CSV.replace(",", "\t"),
    "semicolons": CSV.replace(",", ";"),
    "spaces after commas": CSV.replace(",", ", "),
    "CRLF": CSV.replace("\n", "\r\n"),
    "blank lines": "\n" + CSV.replace("\n", "\n\n") + "  \n",
    "empty rows": CSV + ",,\n,,\n",
    "BOM": CSV.encode("utf-8-sig"),
    "UTF-16": CSV.encode("utf-16"),
    "capitals": CSV.replace("class", "CLASS"),
    "pandas index": FRAME.to_csv(),
    "R row names": '"x","y","class"\n"1",0.1,5,"b"\n"2",0.2,6,"a"\n"3",0.3,8,"b"\n',
    "parquet": FRAME.set_axis([9, 4, 7]).to_parquet(),
    "parquet categories": FRAME.astype({"class": "category"}).to_parquet(),
    "arff": "% c\n@relation r\n@attribute x real\n@attribute y real\n@attribute class {b,a}\n@data" + CSV[9:],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_dataset(write, form):
    plain = read_dataset(write(CSV), target="class")
    dataset = read_dataset(write(FORMS[form], "other"), target="class")
    assert dataset.X.tolist() == [[0.1, 5], [0.2, 6], [0.3, 8]]
    assert dataset.X.flags.c_contiguous
    assert (dataset.y.tolist(), dataset.y.dtype, dataset.class_names) == ([1, 0, 1], np.int32, ("a", "b"))
    assert dataset.feature_names == ("x", "y")
    assert (dataset.data_hash, dataset.target_hash) == (plain.data_hash, plain.target_hash)


@given(arrays(np.float64, 30, elements=st.floats(allow_nan=False)))
def test_floats_survive_a_csv_file_exactly(values):
    table = parse(pd.DataFrame({"x": values}).to_csv(index=False).encode(), "f")
    assert as_numbers(table.column("x")).tobytes() == values.tobytes()


@pytest.mark.parametrize(
    ("text", "first_row"),
    [("1.5,2\n3,4\n", [1.5, 2]), ("1,a\n2,b\n3,a\n", [1, 0]), ("0,1\n3.5,4\n5.5,6\n", [3.5, 4])],
)
def test_a_first_line_of_data_is_not_taken_for_a_header(write, text, first_row):
    assert read_dataset(write(text)).X[0].tolist() == first_row


def test_a_cell_may_be_a_whole_document():
    document = "many words, " * 20_000 + "and one more"
    assert parse(f'text,x\n"{document}",1\n'.encode(), "f").column("text").to_pylist() == [document]


def test_numbers_may_name_columns(write):
    assert read_dataset(write("400,402,kind\n1,2,a\n3,4,a\n5,7,a\n"), target="kind").feature_names == (
        "400",
        "402",
    )


def test_members_are_joined_in_the_order_given(write):
    path = write(zipped(a="1,2\n3,?\n", b="5,6\n7,8\n", c="1,2\n3,x\n", readme="Hello"), "data.zip")
    spec = DatasetSpec(path=path, members=["b", "a"], columns=["u", "v"], missing="drop")
    assert load_dataset(spec).X.tolist() == [[5, 6], [7, 8], [1, 2]]
    with pytest.raises(InputError, match=r"data.zip: c, line 2: 'x'"):
        load_dataset(spec.model_copy(update={"members": ("a", "c")}))
    with pytest.raises(InputError, match="no member 'd'"):
        load_dataset(DatasetSpec(path=path, members=["d"]))
    with pytest.raises(InputError, match="holds 4 files"):
        read_dataset(path)


def test_a_parquet_folder_is_read_in_natural_order(write, tmp_path):
    for part in (10, 2, 1):
        write(pd.DataFrame({"x": [part]}).to_parquet(), f"parts/class={part % 2}/part.{part}.parquet")
    write("", "parts/_SUCCESS")
    dataset = read_dataset(tmp_path / "parts", target="class")
    assert (dataset.X.ravel().tolist(), dataset.y.tolist()) == ([2, 10, 1], [0, 0, 1])
    write(pd.DataFrame({"z": [0]}).to_parquet(), "parts/class=1/part.3.parquet")
    with pytest.raises(InputError, match="same columns"):
        read_dataset(tmp_path / "parts")


def test_fsspec_urls_and_their_globs(tmp_path):
    root = f"memory://{tmp_path.name}"
    fs = fsspec.filesystem("memory")
    fs.pipe({f"{root}/a.csv": CSV.encode(), f"{root}/b.parquet": FRAME.to_parquet()})
    datasets = [load_dataset(spec) for spec in expand(DatasetSpec(path=f"{root}/*", target="class"), ".")]
    assert [dataset.name for dataset in datasets] == ["a", "b"]
    assert datasets[0].data_hash == datasets[1].data_hash


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ('""\n', "is empty"),
        ("x,y\n", "has no rows"),
        ("x,y\n1,2\n\n3\n", "line 4: 1 values, but the first line has 2"),
        ('5" pipes\n\nx,y\n1,2\n3,"\n4,5\n', "line 5: a quote"),
        ('"x,y\n1,2\n', "line 1: a quote"),
        ('x,y\n1,"a\n2,b\n3,c\n', "line 2: a quote"),
        ('x,y\n1,"two\nlines"\n2,b\nthree,b\n', "line 5: 'three'"),
        ("x,y\n1,2\n,\n3,4\n5,six\n", "line 5: 'six'"),
        ("x,x\n1,2\n", "2 columns named 'x'"),
        ("<!DOCTYPE html>\n<html>", "web page"),
        (b"\x89PNG\r\n\x1a\n\0\0", "is not text"),
        (gzip.compress(CSV.encode(), mtime=0)[:-12], "Cannot read"),
        (zipped(**{"[Content_Types].xml": ""}), "Save it as CSV"),
    ],
)
def test_a_broken_file_is_refused(write, content, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write(content))


def test_what_is_no_table_is_refused(write, tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv does not exist"):
        read_dataset(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder without Parquet"):
        read_dataset(tmp_path)
    with pytest.raises(InputError, match="Cannot read"):
        read_dataset(write(FRAME.to_parquet()[:-9], "cut.parquet"))
