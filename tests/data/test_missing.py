"""What is a gap, and what fills it."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from dcluster.data.cells.missing import Missing
from dcluster.errors import InputError
from dcluster.preprocess import as_dataset, read_dataset
from dcluster.preprocess.columns.donors import N_DRAWS

AGES = [23, 31, 38, 44, 52, 60]


@pytest.fixture
def gaps(write):
    """The cells of a column that are read as gaps."""

    def gaps(cells, **settings):
        path = write(pd.DataFrame({"x": np.arange(len(cells)) / 2, "c": cells}).to_csv(index=False))
        return [cells[row] for row in read_dataset(path, **settings).filled.get("c", [])]

    return gaps


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (AGES, [999]),
        (AGES, [-9999, 9999]),
        (AGES, [998, 999]),
        (AGES, [-999.25]),
        (AGES, ["999.0"]),
        ([1, 2, 3, 4, 5], [97, 98, 99]),
        ([0, 800, 25_000, 190_000], [-99]),
        (AGES, [".", ".a", "._", "#NULL!", "\\N", "*", "NaN"]),
    ],
)
def test_plain_codes_and_marks_are_gaps(gaps, values, codes):
    assert gaps([*values, *codes]) == codes


@pytest.mark.parametrize(
    "values",
    [
        [*AGES, 99],
        [*AGES, 1000],
        [299, 499, 999],
        [9.99, 19.99, 99.99],
        [-120, -99, 5, 40],
        [0, 0, 999],
        [99, 999],
    ],
)
def test_a_number_that_fits_its_column_or_is_no_code_is_real(gaps, values):
    assert gaps(values) == []


def test_a_user_says_what_is_a_gap_and_what_is_real(gaps):
    cells = [*AGES, 0, 999]
    assert gaps(cells, missing_values=[0], not_missing=[999]) == [0]
    assert gaps(cells, missing_values=["x=0"]) == [999]
    assert gaps(cells, missing_values={"C": [0]}, not_missing=[0, "x=999"]) == [0, 999]
    assert gaps([*AGES, "Refused"], missing_values="refused") == ["Refused"]
    with pytest.raises(InputError, match=r"line 8: 'Refused' .* --missing 'Refused'"):
        gaps([*AGES, "Refused"])
    with pytest.raises(InputError, match="no column 'age'"):
        gaps(cells, missing_values=["age=0"])


def test_a_column_that_is_mostly_a_code_is_refused_until_the_user_decides(gaps):
    with pytest.raises(InputError, match=r"Most of column 'c' is 999.*--missing '999'.*--not-missing '999'"):
        gaps(cells := [*AGES, *[999] * 7])
    assert (gaps(cells, missing_values=999), gaps(cells, not_missing=999)) == ([999] * 7, [])


def test_a_code_is_known_when_float32_has_rounded_it():
    frame = pd.DataFrame({"c": [*AGES, -999.9, 0.1]}, dtype=np.float32)
    assert as_dataset(frame).filled["c"].tolist() == [6]
    assert as_dataset(frame, missing=Missing.of(0.1, -999.9)).filled["c"].tolist() == [7]


def test_the_note_names_the_code_and_the_way_back(write):
    path = write(pd.DataFrame({"age": [*AGES, 999]}).to_csv(index=False))
    assert "since 999 is a code" in (note := read_dataset(path).treatment[0])
    assert "--not-missing '999'" in note
    assert read_dataset(path, missing="drop").X.ravel().tolist() == AGES


def test_codes_are_found_in_every_kind_of_input_and_in_new_rows(write, monkeypatch):
    X = np.random.default_rng(0).normal(size=(600, 2)).round(2)
    coded, expected = X.copy(), X.copy()
    coded[[3, 599], [0, 1]], expected[[3, 599], [0, 1]] = (-9999, 5), np.nan
    frame, five = pd.DataFrame(coded, columns=["a", "b"]), Missing.of([5])
    for given_as in (coded, frame, frame.astype(np.float32).astype(str)):
        assert_array_equal(as_dataset(given_as, missing=five).unfilled, expected)
    for clean, new in ((X, coded), (pd.DataFrame(X, columns=["a", "b"]), frame)):
        assert_array_equal(as_dataset(clean, missing=five).encoder.encode(new)[0], expected)
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", "1")
    path = write(frame.to_parquet(row_group_size=100), "x.parquet")
    for large in (
        read_dataset(path, missing_values=[5]),
        as_dataset(da.from_array(coded, 100), missing=five),
    ):
        assert_array_equal(large.unfilled.compute(), expected)


def holed(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4)) * [1, 10, 100, 1000]
    return pd.DataFrame(np.where(rng.random(X.shape) < 0.2, np.nan, X), columns=[*"abcd"])


@given(st.integers(0, 999), st.sampled_from([12, 80, 2500]))
def test_a_gap_gets_a_value_of_its_column_whatever_the_order_of_the_rows(seed, n_rows):
    frame = holed(seed, n_rows)
    dataset, order = as_dataset(frame), np.random.default_rng(seed).permutation(n_rows)
    assert_array_equal(dataset.unfilled, frame)
    assert all(np.isin(dataset.X[:, j], frame[name]).all() for j, name in enumerate(frame))
    assert_array_equal(as_dataset(frame.iloc[order]).X, dataset.X[order])
    assert_array_equal(dataset.encoder.transform(frame[5:9])[0], dataset.X[5:9])


def test_the_donors_are_the_nearest_in_the_columns_that_a_row_has():
    donors, rows = as_dataset(holed(0, 300)).encoder.donors, holed(1, 60).dropna(subset="a").to_numpy()
    for row, found in zip(rows, donors.nearest(rows), strict=True):
        has, scaled = ~np.isnan(row), donors.rows / donors.units
        distances = cdist([(row / donors.units)[has]], scaled[:, has])[0]
        assert np.allclose(np.sort(distances[found]), np.sort(distances)[:N_DRAWS])
        spread = cdist(*[scaled[found][:, ~has]] * 2).sum(axis=1)
        assert spread[0] == pytest.approx(spread.min())
