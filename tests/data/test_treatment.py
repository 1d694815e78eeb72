"""What becomes of each kind of column, and that nothing happens to one without a word."""

import pandas as pd
import pytest

from dcluster.data import DatasetSpec
from dcluster.errors import InputError
from dcluster.preprocess import load_dataset

X = [1, 2, 3, 4, 5, 6, 7, 9]


@pytest.fixture
def load(write):
    def load(cells, name="c", **settings):
        text = pd.DataFrame({"x": X, name: cells}).to_csv(index=False)
        return load_dataset(DatasetSpec(path=write(text), **settings))

    return load


def test_missing_numbers_get_the_median_if_asked(load):
    dataset = load([1, "?", 2, "", 10, "NA", "nan", " n/a "], missing="median")
    assert dataset.X[:, 1].tolist() == [1, 2, 2, 2, 10, 2, 2, 2]
    assert dataset.treatment == ("filled 5 missing values of 'c' with its median",)


def test_incomplete_rows_can_be_dropped(load):
    dataset = load([1, "?", 2, "", 10, 3, 4, 5], missing="drop")
    assert dataset.X[:, 0].tolist() == [1, 3, 5, 6, 7, 9]
    assert dataset.treatment == ("dropped 2 rows with missing values",)


def test_nominal_columns_become_indicators(load):
    dataset = load([*"abaabab", "?"])
    assert dataset.feature_names == ("x", "c=a", "c=b", "c=(missing)")
    assert dataset.X[[0, 1, 7], 1:].tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    assert "encoded nominal 'c'" in dataset.treatment[0]
    assert load(["true", "false"] * 4).X[:2, 1:].tolist() == [[1], [0]]


def test_columns_can_be_retyped(load, write):
    assert load([1, 2, 3, "more"] * 2, nominal=["c"]).X.shape == (8, 5)
    path = write("@relation r\n@attribute year {58,60,65}\n@data\n58\n65\n60\n", "a.arff")
    assert load_dataset(DatasetSpec(path=path)).X.shape == (3, 3)
    for numeric in (["year"], "year", "all"):
        assert load_dataset(DatasetSpec(path=path, numeric=numeric)).X.ravel().tolist() == [58, 65, 60]


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("c", [7] * 8, "is constant"),
        ("c", ["same"] * 8, "is constant"),
        ("c", [""] * 8, "is empty"),
        ("c", list("abcdefgh"), "like an id or free text"),
        ("c", ["2015-02-04 17:51", "2015-02-05"] * 4, "dates"),
        ("c", ["4 Feb 2015", "March 3, 2016"] * 4, "dates"),
        ("ID", [*range(7), 0], "looks like an id"),
        ("CustomerID", [*range(7), 0], "looks like an id"),
        ("seen", [20240102, 20240115] * 4, "dates"),
        ("start_date", [45293, 45306] * 4, "dates"),
        ("Class", [0, 1] * 4, "looks like a target"),
    ],
)
def test_what_is_no_feature_is_left_out_with_a_word(load, name, cells, reason):
    dataset = load(cells, name)
    assert dataset.feature_names == ("x",)
    (note,) = dataset.treatment
    assert note.startswith(f"left out {name!r}")
    assert reason in note


@pytest.mark.parametrize(
    ("name", "cells", "sign"),
    [
        ("true_label", [0, 1] * 6, "column of classes"),
        ("timestamp", [1.7e9, 1.8e9] * 6, "like a date"),
    ],
)
def test_a_doubtful_feature_is_used_with_a_word(write, name, cells, sign):
    dataset = load_dataset(DatasetSpec(path=write(pd.DataFrame({name: cells}).to_csv(index=False))))
    (note,) = dataset.treatment
    assert sign in note


@pytest.mark.parametrize(
    ("name", "cells", "features"),
    [
        ("zip", ["01067", "10115", "80331", "01067"], ["zip=01067", "zip=10115", "zip=80331"]),
        ("storeId", [3, 8, 20, 3], ["storeId=3", "storeId=8", "storeId=20"]),
        ("month", ["01", "02", "11", "12"], ["month"]),
        ("income", [45293, 45306, 41000, 39000], ["income"]),
        ("colour", ["red", "RED", "red", "blue"], ["colour=red"]),
        ("agrees", ["no", "No", "no", "yes"], ["agrees=yes"]),
        ("region", ["EU", "NA", "APAC", ""], ["region=APAC", "region=EU", "region=NA", "region=(missing)"]),
        ("region", ["Asia", "NA", "Europe", "."], ["region=Asia", "region=Europe", "region=(missing)"]),
        ("ok", ["TRUE", "NA", "FALSE", "NA"], ["ok=FALSE", "ok=TRUE", "ok=(missing)"]),
        ("r", ["EMEA", "NA", "LATAM", "Other"], ["r=EMEA", "r=LATAM", "r=NA", "r=Other"]),
        ("sales_to_date", [45293, 45306, 41000, 39000], ["sales_to_date"]),
        ("suffix", [".c", ".h"] * 2, ["suffix=.h"]),
    ],
)
def test_the_cells_show_what_is_a_category(load, name, cells, features):
    assert load(cells * 2, name).feature_names == ("x", *features)


def test_numbers_with_a_unit_are_refused_unless_they_are_few_enough_for_categories(load):
    with pytest.raises(InputError, match=r"line 2: '1.5 kg' in column 'c' is not a number"):
        load([f"{each + 0.5} kg" for each in X])
    assert load(["36 months", "60 months"] * 4).feature_names == ("x", "c=60 months")


def test_short_codes_that_differ_in_case_alone_are_refused_unless_they_are_declared(load):
    with pytest.raises(InputError, match=r"line 3: 'Aa' in column 'c' may be 'AA' typed anew.*--nominal"):
        load(["AA", "Aa", "aa", "AA"] * 2)
    assert load(["AA", "Aa", "aa", "AA"] * 2, nominal=["c"]).feature_names == ("x", "c=AA", "c=Aa", "c=aa")


def test_a_column_that_counts_the_rows_is_left_out_unless_it_is_asked_for_or_alone(write):
    path = write(pd.DataFrame({"patient": range(101, 113), "x": [1.5, 2] * 6}).to_csv(index=False))
    assert load_dataset(DatasetSpec(path=path)).feature_names == ("x",)
    assert load_dataset(DatasetSpec(path=path, numeric=["patient"])).feature_names == ("patient", "x")
    assert load_dataset(DatasetSpec(path=path, drop=["x"])).feature_names == ("patient",)


@pytest.mark.parametrize(
    ("columns", "settings", "found"),
    [
        ({"id": range(1, 9)}, {}, "id"),
        ({"Member ID": [*"abcdefgh"]}, {}, "Member ID"),
        ({"order_id": range(8), "store_id": [1, 2] * 4, "nr": range(8)}, {}, "order_id"),
        ({"order_id": range(8), "id": range(8)}, {}, "id"),
        ({"order_id": range(8), "payment_id": range(8)}, {}, None),
        ({"id": [*range(7), 0]}, {}, None),
        ({"id": [*range(7), None]}, {}, None),
        ({"email": [*"abcdefgh"]}, {}, None),
        ({"id": range(8)}, {"drop": ["id"]}, None),
    ],
)
def test_the_one_column_that_is_plainly_the_id_is_used(write, columns, settings, found):
    path = write(pd.DataFrame({"x": X} | columns).to_csv(index=False))
    dataset = load_dataset(DatasetSpec(path=path, **settings))
    assert (dataset.id_column, dataset.name_header) == (found, found or "row")
    assert not found or dataset.ids.tolist() == [*map(str, columns[found])]


@pytest.mark.parametrize(("last", "found"), [(4999, "order_id"), (7, None)])
def test_an_id_of_data_in_chunks_is_checked_in_all_rows(write, monkeypatch, last, found):
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", "1")
    monkeypatch.setattr("dcluster.preprocess.datasets.survey.MOST_VALUES", 1)
    frame = pd.DataFrame({"order_id": [*range(4999), last], "x": [1.5, 2] * 2500})
    assert load_dataset(DatasetSpec(path=write(frame.to_parquet(), "x.parquet"))).id_column == found


def test_row_numbers_get_a_name_that_the_data_does_not_have(load):
    assert load([1, 2] * 4, "Row").name_header == "row_number"


def test_the_summary_stays_short(write):
    frame = pd.DataFrame({f"x{i}": [1, None, 2] for i in range(40)})
    lines = load_dataset(DatasetSpec(path=write(frame.assign(z=X[:3]).to_csv(index=False)))).summary()
    assert lines[0].startswith("read 3 rows of 41 features: 'x0', 'x1', ")
    assert (len(lines), lines[-1]) == (8, "filled 34 more columns likewise")


def test_a_type_overrules_a_suspicious_name(load):
    assert load(range(8), "id", numeric=["id"]).feature_names == ("x", "id")


def test_identical_rows_keep_their_columns(write):
    assert load_dataset(DatasetSpec(path=write("x,y\n1,2\n1,2\n"))).X.tolist() == [[1, 2], [1, 2]]


@pytest.mark.parametrize(
    ("cells", "settings", "message"),
    [
        ([1, 2, 3, "four", 5, 6, 7, 8], {}, "line 5: 'four' in column 'c' is not a number"),
        (["10%", "20%"] * 4, {}, "line 2: '10%'"),
        (["a", "b"] * 4, {"numeric": "all"}, "line 2: 'a'"),
        ([1, "-inf", 3, 4, 5, 6, 7, 8], {}, "line 3: column 'c' has -inf"),
        ([1, 1e200, 3, 4, 5, 6, 7, 8], {}, "line 3: column 'c' has 1e"),
        (X, {"target": "cc"}, "target: there is no column 'cc'. Did you mean 'c'"),
        (X, {"drop": ["x", "c"]}, "no column to use"),
        (["?"] * 8, {"target": "c"}, "gives no row a class"),
        (list("abcdefga"), {"id": "c"}, "line 9: the id 'a' .* used before"),
        ([*"abcdefg", ""], {"id": "c"}, "line 9: the id .* is missing"),
    ],
)
def test_what_would_be_misread_is_refused(load, cells, settings, message):
    with pytest.raises(InputError, match=message):
        load(cells, **settings)


def test_a_measurement_is_no_target(write):
    path = write(pd.DataFrame({"x": range(300), "price": range(300)}).to_csv(index=False))
    with pytest.raises(InputError, match="300 different values"):
        load_dataset(DatasetSpec(path=path, target="price"))


def test_noise_and_unlabelled_rows_are_no_class(load):
    dataset = load(["b", "noise", "a", "?", "b", "Noise", "-1", "a"], target="c")
    assert dataset.y.tolist() == [1, -1, 0, -1, 1, -1, -1, 0]
    assert (dataset.n_classes, dataset.n_noise) == (2, 4)


def test_minus_one_and_one_are_two_classes(load):
    assert load([-1, 1] * 4, target="c").y.tolist() == [0, 1] * 4


def test_numeric_classes_are_sorted_and_merged_as_numbers(load):
    assert load(["10", "2", "2.0", "1"] * 2, target="c").class_names == ("1", "2", "10")


def test_ids_keep_their_leading_zeros(load):
    ids = [f"00{i}" for i in range(8)]
    assert load(ids, id="c").ids.tolist() == ids


def test_a_label_is_no_part_of_the_data_hash(load):
    one, other = load([0, 1] * 4, target="c"), load([1, 0] * 4, target="c")
    assert one.data_hash == other.data_hash
    assert one.target_hash != other.target_hash
