"""Every type that has an amount or an order is used as one."""

import datetime as dt
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from dcluster.errors import InputError
from dcluster.preprocess import as_dataset, read_dataset

HOURS, SIZES, ORDER = [5, 1, 20], ["medium", "small", "large"], ["small", "medium", "large"]
SECONDS, RANKS = [3600 * hours for hours in HOURS], [1, 0, 2]
DURATIONS, TIMES = [dt.timedelta(hours=each) for each in HOURS], [*map(dt.time, HOURS)]

PANDAS = [
    (pd.to_timedelta(DURATIONS), SECONDS),
    (pd.array(DURATIONS, pd.ArrowDtype(pa.duration("ms"))), SECONDS),
    (TIMES, SECONDS),
    (pd.Categorical(SIZES, ORDER, ordered=True), RANKS),
    (pd.Categorical(HOURS, ordered=True), HOURS),
    (pd.PeriodIndex(["1970-02", "1970-01", "1970-03"], freq="M"), [31, 0, 59]),
    (pd.IntervalIndex.from_tuples([(4, 6), (0, 2), (10, 30)]), HOURS),
    ([*map(Decimal, HOURS)], HOURS),
]
POLARS = [
    (pl.Series(DURATIONS), SECONDS),
    (pl.Series(TIMES), SECONDS),
    (pl.Series(SIZES, dtype=pl.Enum(ORDER)), RANKS),
    (pl.Series([*map(Decimal, HOURS)]), HOURS),
]


@pytest.mark.parametrize(("cells", "amounts"), PANDAS)
def test_pandas(write, cells, amounts):
    frame = pd.DataFrame({"c": cells})
    for dataset in (as_dataset(frame), read_dataset(write(frame.to_parquet(), "x.parquet"))):
        assert dataset.X.ravel().tolist() == amounts
        assert dataset.encoder.transform(frame[1:])[0].ravel().tolist() == amounts[1:]


@pytest.mark.parametrize(("cells", "amounts"), POLARS)
@pytest.mark.parametrize("large_values", ["1", "100"])
def test_polars(tmp_path, monkeypatch, cells, amounts, large_values):
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", large_values)
    frame = pl.DataFrame({"c": cells})
    frame.write_parquet(path := tmp_path / "x.parquet", row_group_size=2)
    for dataset in (as_dataset(frame), as_dataset(pl.scan_parquet(path)), read_dataset(path)):
        assert [float(each) for each in dataset.X[:, 0]] == amounts


@pytest.mark.parametrize(
    ("table", "amounts"),
    [
        (pa.table({"c": [pa.MonthDayNano([0, 0, each * 10**9]) for each in SECONDS]}), SECONDS),
        (pa.table({"c": pa.array(SECONDS, pa.int32()).cast(pa.time32("s"))}), SECONDS),
        (pa.table({"c": pa.array(HOURS).dictionary_encode()}), HOURS),
        (pa.table({"c": pa.DictionaryArray.from_arrays(RANKS, ORDER, ordered=True)}), RANKS),
        (pl.DataFrame({"c": HOURS}, {"c": pl.Int128}), HOURS),
    ],
)
def test_other_types(table, amounts):
    assert as_dataset(table).X.ravel().tolist() == pytest.approx(amounts)


def test_a_model_of_typed_columns_reads_them_as_text_too(write):
    frame = pd.DataFrame({"d": DURATIONS, "t": TIMES, "s": pd.Categorical(SIZES, ORDER, ordered=True)})
    dataset = as_dataset(frame)
    as_text = pd.read_csv(path := write(frame.to_csv(index=False)))
    assert dataset.encoder.transform(as_text)[0].tolist() == dataset.X.tolist()
    assert read_dataset(path, numeric=["t"]).X[:, :2].tolist() == dataset.X[:, :2].tolist()
    with pytest.raises(InputError, match="row 0: 'huge' is none of the ordered categories of 's'"):
        dataset.encoder.transform(as_text.assign(s="huge"))


def test_long_whole_numbers_keep_their_digits_as_ids():
    ids = [2**60 + each for each in range(3)]
    assert as_dataset(pd.DataFrame({"id": ids, "x": HOURS})).ids.tolist() == [*map(str, ids)]
