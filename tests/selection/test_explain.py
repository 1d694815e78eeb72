"""Descriptions, against pandas and two SQL engines."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsClassifier

from dcluster.preprocess import as_dataset
from dcluster.selection import explain
from dcluster.selection.explain.sketch import sketch
from dcluster.selection.task import Task
from tests.support import small

pytestmark = pytest.mark.filterwarnings("ignore:X. ")

AMOUNT, KIND = 'amount"; drop table t; --', "it's"


def table(seed, n_rows=150):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n_rows)
    kinds = np.array(["o'clock", 'a "b"', "100%", None])[np.where(rng.random(n_rows) < 0.8, y + seed % 2, 0)]
    amounts = rng.normal(3 * y) * 10.0 ** rng.integers(-9, 9)
    return pd.DataFrame(
        {
            AMOUNT: np.where(rng.random(n_rows) < 0.1, np.nan, amounts),
            KIND: kinds,
            "n": rng.poisson(1 + 3 * (y == 1)),
            "flag": (y == 2) ^ (rng.random(n_rows) < 0.1),
        }
    ), y


def cards(frame, labels, **reading):
    return explain.cards_of(Task.of(as_dataset(frame, **reading)).records, labels)


def in_both_engines(frame, expression):
    query = f"select {expression} from t"
    with closing(sqlite3.connect(":memory:")) as lite, duckdb.connect() as duck:
        frame.to_sql("t", lite, index=False)
        duck.register("t", frame)
        first, second = ([value for (value,) in engine.execute(query).fetchall()] for engine in (lite, duck))
    assert first == second
    return np.array(first, object)


def check_rule(frame, card, labels):
    caught = in_both_engines(frame, f"coalesce({card.rule.sql}, false)").astype(bool)
    is_member = labels == card.cluster
    assert (card.rule.recall, card.rule.precision) == pytest.approx(
        (caught[is_member].mean(), is_member[caught].mean())
    )


@given(st.integers(0, 1000))
def test_a_rule_catches_in_sql_what_it_says(seed):
    frame, y = table(seed)
    for card in cards(frame, y):
        check_rule(frame, card, y)
        assert min(card.rule.recall, card.rule.precision) > 0.5


def test_describe_has_medians_and_percentages_and_the_case_gives_the_names():
    frame, y = table(3)
    frame.index = frame.index.map("r{}".format)
    labels = pd.Series(np.array(["x'); --", "B", "C"])[y], frame.index)
    found = small.select(frame, labels=labels[:60], by_index=True)
    described, by_cluster = found.describe(), frame.groupby(found.labels)
    assert {*described.name} == {*labels}
    assert described.n_rows.tolist() == by_cluster.size().tolist()
    assert described.share.sum() == pytest.approx(1)
    assert described[f"median {AMOUNT}"].tolist() == by_cluster[AMOUNT].median().tolist()
    assert described[f"% {KIND}=(missing)"].tolist() == pytest.approx(
        100 * by_cluster[KIND].agg(lambda c: c.isna().mean())
    )
    assert all(
        (found.assignments.cluster[rows] == cluster).all() for cluster, rows in described.typical.items()
    )
    assert np.mean(in_both_engines(frame, found.sql()) == described.name[found.labels].to_numpy()) > 0.85
    assert np.mean(in_both_engines(frame, found.sql(names=False)) == found.labels) > 0.85


def test_a_box_is_found_with_round_bounds_and_dates_stay_dates():
    rng = np.random.default_rng(0)
    days = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(20, size=400), "D"))
    frame = pd.DataFrame(
        {"size": rng.integers(10, size=400), "day": days.dt.strftime("%Y-%m-%d"), "noise": rng.random(400)}
    )
    y = ((frame["size"] >= 4) & (frame.day < "2020-01-12")).to_numpy().astype(int)
    card = cards(frame, y, used=["day"])[1]
    assert {*card.rule.text.split(" and ")} == {"size >= 4", "day before 2020-01-12"}
    assert {*card.name.split(", ")} == {"high size", "early day"}
    check_rule(frame, card, y)


def test_texts_have_key_words_and_examples_and_no_vector_is_named():
    rng = np.random.default_rng(0)
    topics = np.array([["refund", "money", "charged"], ["password", "login", "locked"]])
    y = np.arange(80) % 2
    frame = pd.DataFrame(
        {
            "ticket": [
                f"Please help with the {' and '.join(rng.choice(topics[c], 2, False)).upper()} {i}"
                for i, c in enumerate(y)
            ]
        }
    )
    found = small.select(frame, text="ticket", text_model="tfidf", labels=np.where(np.arange(80) < 30, y, -1))
    described = found.describe()
    assert [{*words} for words in described.key_words] == [*map(set, topics)]
    assert described.examples[0] == frame.ticket[described.typical[0]].tolist()
    assert described.columns[-1] == "examples"
    for card in cards(frame, y, text="ticket", text_model="tfidf"):
        assert {*card.name.split(", ")} == {*topics[card.cluster]}
        check_rule(frame, card, y)


def test_a_sample_of_many_rows_keeps_small_clusters_and_true_sizes(monkeypatch):
    monkeypatch.setattr(explain, "MOST_ROWS", 300)
    X, y = make_blobs([4000, 2000, 3], centers=[[0, 0], [9, 0], [0, 30]], random_state=0)
    found = cards(X, y)
    assert [card.n_rows for card in found] == [4000, 2000, 3]
    assert found[2].rule[2:] == (1, 1)
    assert found[0].traits[0].overall == pytest.approx(np.median(X[:, 0]), abs=0.2)


@pytest.mark.parametrize(("n_clusters", "method"), [(3, "discriminant"), (25, "layout")])
def test_a_good_clustering_looks_good_where_principal_axes_mix_it(n_clusters, method):
    X, y = make_blobs(750, 12, centers=n_clusters, cluster_std=2.0, random_state=0)
    X = np.hstack([X, 12 * np.random.default_rng(0).normal(size=(750, 2))])
    places, used = sketch(X, y)
    assert used == method
    assert KNeighborsClassifier().fit(places[::2], y[::2]).score(places[1::2], y[1::2]) > 0.9
