"""The SQL finds each cluster in the user's own table, however a database has loaded it."""

import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest

from dcluster.preprocess import as_dataset, read_dataset
from dcluster.selection.explain import as_sql, cards_of
from dcluster.selection.task import Task

GROUPS = np.arange(60) % 2


def table_of(first, second):
    """A column whose cells tell the group, beside one that does not."""
    cells = [
        (first, second)[group][row // 2 % len((first, second)[group])] for row, group in enumerate(GROUPS)
    ]
    return pd.DataFrame({"c": cells, "noise": np.random.default_rng(0).normal(size=60)})


def sql_of(dataset):
    return f"select {as_sql(cards_of(Task.of(dataset).records, GROUPS), by_name=False)} from t"


def in_sqlite(sql, table):
    table.to_sql("t", database := sqlite3.connect(":memory:"))
    return [value for (value,) in database.execute(sql)]


def in_duckdb(sql, table):
    database = duckdb.connect()
    (database.from_df(table) if isinstance(table, pd.DataFrame) else database.read_csv(table)).create("t")
    return [value for (value,) in database.execute(sql).fetchall()]


@pytest.mark.parametrize(
    ("first", "second", "settings"),
    [
        (["01067"], ["20095", "04277"], {}),
        (["01067"], ["20095", "04277"], {"nominal": ["c"]}),
        (["01", "02"], ["09", "11"], {}),
        (["hut ", "hut"], ["barn  ", " tower"], {}),
        (["True"], ["False"], {}),
        (["TRUE"], ["FALSE", ""], {}),
        (["Yes", "No"], [""], {}),
        (["TRUE", "NA"], ["FALSE"], {}),
        (["NA"], ["EU", "APAC"], {}),
        (["NA", "", "n/a"], ["Europe"], {}),
        (["red", "Red", "RED"], ["Öl", "öl"], {}),
        (["1"], ["0", "NA"], {}),
        (["1", "2.0"], ["3", "."], {"nominal": ["c"]}),
        (["31/01/2020", "2/2/2020"], ["1/03/2020", "13/1/2021"], {"numeric": ["c"]}),
        (["2020-01-31", "2020-02-02"], ["2020-03-01"], {"numeric": ["c"]}),
    ],
)
def test_a_file(tmp_path, first, second, settings):
    table_of(first, second).to_csv(path := str(tmp_path / "t.csv"), index=False)
    sql = sql_of(read_dataset(path, **settings))
    assert in_duckdb(sql, path) == GROUPS.tolist()
    for loaded in (pd.read_csv(path), pd.read_csv(path, dtype={"c": str}, keep_default_na=False)):
        assert in_sqlite(sql, loaded) == GROUPS.tolist()


@pytest.mark.parametrize(
    "table",
    [
        table_of([True], [False]),
        table_of([1], [0]),
        table_of(["9", "8"], ["10", "200"]),
        table_of(["007"], ["8", "012"]),
        table_of([True], [False]).astype({"c": "category"}),
        table_of(["low"], ["mid", "high"]).astype({"c": pd.CategoricalDtype(["low", "mid", "high"], True)}),
        table_of([pd.Timestamp("2020-01-01 08:30").time()], [pd.Timestamp("2020-01-01 17:00").time()]),
    ],
)
def test_a_dataframe(table):
    sql = sql_of(as_dataset(table))
    assert in_duckdb(sql, table) == in_sqlite(sql, table) == GROUPS.tolist()


def test_a_heading_keeps_its_spaces_and_line_breaks(tmp_path):
    table_of([1.5], [30]).rename(columns={"c": "net  weight\n(kg)"}).to_csv(
        path := str(tmp_path / "t.csv"), index=False
    )
    sql = sql_of(read_dataset(path))
    assert in_duckdb(sql, path) == in_sqlite(sql, pd.read_csv(path)) == GROUPS.tolist()


@pytest.mark.parametrize("heading", [" c", "c ", ' "c"'])
def test_a_heading_keeps_the_spaces_around_it(tmp_path, heading):
    rows = table_of([1.5], [30])[["noise", "c"]].to_csv(index=False, header=False)
    (path := tmp_path / "t.csv").write_text(f"noise,{heading}\n{rows}")
    sql, loaded = sql_of(read_dataset(path)), pd.read_csv(path)
    assert in_duckdb(sql, loaded) == in_sqlite(sql, loaded) == GROUPS.tolist()


@pytest.mark.parametrize("heading", [" c ", "net\nweight"])
def test_a_heading_in_a_sheet(tmp_path, heading):
    table = table_of([1.5], [30]).rename(columns={"c": heading})
    table.to_excel(path := tmp_path / "t.xlsx", index=False)
    assert in_sqlite(sql_of(read_dataset(path)), pd.read_excel(path)) == GROUPS.tolist()


@pytest.mark.parametrize(
    ("first", "second", "marks"),
    [
        (["2,25", "2,31"], ["2,75", "2,9"], {"decimal": ","}),
        (["950,5", "1.200,25"], ["11.000", "2.100.000,5"], {"decimal": ",", "thousands": "."}),
        (["950.5", "1,200.25"], ["11,000", "2,100,000.5"], {"thousands": ","}),
        (["950,5", "1 200,25"], ["11 000", "12 000,5"], {"decimal": ",", "thousands": " "}),
        (["950.5", "1'200.25"], ["11'000", "12'000.5"], {"thousands": "'"}),
        (["\N{MINUS SIGN}20.5", "\N{MINUS SIGN}30"], ["\N{MINUS SIGN}2.5", "4"], {}),
    ],
)
def test_numbers_as_people_write_them(tmp_path, first, second, marks):
    table_of(first, second)[["c"]].assign(n=np.arange(60) % 7).to_csv(
        path := str(tmp_path / "t.csv"), index=False, sep=";"
    )
    sql = sql_of(read_dataset(path))
    assert in_duckdb(sql, path) == GROUPS.tolist()
    for loaded in (pd.read_csv(path, sep=";"), pd.read_csv(path, sep=";", **marks)):
        assert in_duckdb(sql, loaded) == in_sqlite(sql, loaded) == GROUPS.tolist()


def test_decomposed_accents(tmp_path):
    table = table_of(["O\u0308l"], ["cre\u0300me"]).rename(columns={"c": "varie\u0301te\u0301"})
    table.to_csv(path := str(tmp_path / "t.csv"), index=False)
    sql = sql_of(read_dataset(path))
    assert in_duckdb(sql, path) == in_sqlite(sql, pd.read_csv(path)) == GROUPS.tolist()


def test_durations():
    table = table_of(pd.to_timedelta(["5min", "1h"]), pd.to_timedelta(["2D", "3D"]))
    assert in_duckdb(sql_of(as_dataset(table)), table) == GROUPS.tolist()


@pytest.mark.parametrize("gap", ["999", "NA", "."])
def test_a_gap_passes_no_test_of_its_number(tmp_path, gap):
    table = table_of(["1.5", "2"], ["30", "100"])
    table.loc[0, "c"] = gap
    table.to_csv(path := str(tmp_path / "t.csv"), index=False)
    sql = sql_of(read_dataset(path))
    assert in_duckdb(sql, path) == in_sqlite(sql, pd.read_csv(path)) == [None, *GROUPS[1:]]


def test_words_with_capitals_that_sqlite_does_not_lower():
    table = table_of(["Äpfel", "äpfel", "ÄPFEL"], ["Привет", "ПРИВЕТ", "привет"])
    table["c"] += [f" {row * 7919}" for row in range(60)]
    sql = sql_of(as_dataset(table[["c"]], text="c", text_model="tfidf"))
    assert in_duckdb(sql, table) == in_sqlite(sql, table) == GROUPS.tolist()
