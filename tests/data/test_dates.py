import datetime

import numpy as np
import pandas as pd
import pytest

from dcluster import InputError
from dcluster.preprocess import as_dataset, read_dataset

DAYS = [18262, 18292, 18294]  # 1 January, 31 January and 2 February 2020
STAMPS = pd.to_datetime(DAYS, unit="D")


def dated(cells):
    return as_dataset(pd.DataFrame({"day": cells}), numeric=["day"])


@pytest.mark.parametrize(
    "cells",
    [
        STAMPS,
        STAMPS.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        [stamp.date() for stamp in STAMPS],
        pd.Categorical(STAMPS.strftime("%Y-%m-%d")),
        *map(
            STAMPS.strftime, ["%Y/%m/%d", "%d/%m/%Y", "%m-%d-%y", "%d.%m.%Y 00:00", "%d %b %Y", "%B %d, %Y"]
        ),
        STAMPS.strftime("%m/%d/%Y 12:00 AM"),
        STAMPS.strftime("%Y-%m-%dT02:00:00+02:00"),
    ],
)
def test_each_form_of_date_becomes_days(cells):
    dataset = dated(cells)
    assert dataset.X[:, 0].tolist() == DAYS
    assert dataset.blocks[0].kind == "numeric"


def test_dates_are_left_out_unless_asked_for(write):
    path = write("x,day\n1,2020-01-01 12:00\n5,\n2,2020-01-03 12:00\n")
    assert "holds dates; to use them, give --numeric 'day'" in read_dataset(path).treatment[0]
    for dataset in read_dataset(path, numeric=["day"]), read_dataset(path, used=["DAY"]):
        assert np.array_equal(dataset.unfilled[:, 1], [18262.5, np.nan, 18264.5], equal_nan=True)
        assert "filled 1 missing values of 'day' from other rows" in dataset.treatment


def test_an_arff_date_can_be_used(write):
    head = "@relation r\n@attribute x numeric\n@attribute day date\n@data\n"
    path = write(head + "1,2020-01-01T00:00:00\n2,2020-01-31T00:00:00\n", "data.arff")
    assert read_dataset(path, numeric=["day"]).X[:, 1].tolist() == DAYS[:2]


@pytest.mark.parametrize(("fitted", "day"), [("31/01/2020", 18293), ("01/31/2020", 18263)])
def test_new_rows_are_read_in_the_fitted_order(fitted, day):
    encoder = dated([fitted, "01/01/2020"]).encoder
    assert encoder.transform(pd.DataFrame({"day": ["01/02/2020"]}))[0].tolist() == [[day]]
    assert encoder.transform(pd.DataFrame({"day": [datetime.date(2020, 1, 1)]}))[0].tolist() == [DAYS[:1]]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2020", "01/02/2020"], "row 1: '01/02/2020' in column 'day' may have the day or the month"),
        (["13/01/2020", "14/01/2020", "01/15/2020"], "row 2.*not a date with the day first"),
        (["2020-01-01", "2020-01-02", "today"], "row 2: 'today' in column 'day' is not a date"),
        (["2020-01-01", "2020-02-30"], "row 1.*is not a date"),
    ],
)
def test_unclear_dates_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        dated(cells)


FRAME = pd.DataFrame(
    {"x": np.arange(120) % 7, "id": range(120), "class": ["a", "b"] * 60, "one": 1, "note": None}
).assign(code=[f"c{i % 90}" for i in range(120)], remark=[f"remark number {i}" for i in range(120)])


def test_used_columns_are_kept_whatever_they_look_like():
    assert [block.name for block in as_dataset(FRAME).blocks] == ["x"]
    dataset = as_dataset(FRAME, used=["id", "class", "code"])
    assert [block.name for block in dataset.blocks] == ["x", "id", "class", "code"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("one", "is constant"), ("note", "is empty"), ("remark", "--text 'remark'"), ("y", "no column 'y'")],
)
def test_a_used_column_that_makes_no_feature_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        as_dataset(FRAME, used=[name])


def test_a_used_column_has_no_other_role(write):
    with pytest.raises(InputError, match="'id' is the id, so it cannot make features"):
        read_dataset(write(FRAME.to_csv(index=False)), id="id", used=["id"])
