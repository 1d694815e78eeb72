"""Choosing on a sample, and labelling all rows with what was chosen."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans

import dcluster
from dcluster.algorithms.registry import resolve
from dcluster.measures.external import ari
from dcluster.preprocess import as_dataset
from dcluster.selection.limits import Limits
from dcluster.selection.pool.fits import Fit, Method
from dcluster.selection.pool.pool import RatedFits
from dcluster.selection.task import Task
from tests.support import small
from tests.support.tables import crowd, hints

X, Y = crowd()
FAR = np.flatnonzero(Y == 3)


def is_apart(labels, rows):
    return np.array_equal(np.flatnonzero(labels == labels[rows[0]]), rows)


@pytest.mark.parametrize("distance", [40.0, 99_999.0])
def test_distant_groups_get_clusters_and_do_not_squeeze_the_others(distance, tmp_path):
    X, y = crowd(far=(20, 300), distance=distance)
    found = small.select(X)
    assert len(found._result.fitted.task.dataset.X) < 10_100
    assert is_apart(found.labels, np.flatnonzero(y == 3))
    assert is_apart(found.labels, np.flatnonzero(y == 4))
    assert ari(y, found.labels) > 0.999
    assert found.describe().n_rows.tolist() == np.bincount(found.labels).tolist()

    found.model.save(tmp_path / "model")
    new = dcluster.load_model(tmp_path / "model").assign(X[y >= 3] + 0.1)
    assert_array_equal(new.cluster, found.labels[y >= 3])
    assert new.certainty.min() > 0.95


@pytest.mark.parametrize("seed", range(5))
def test_long_tails_rare_flags_and_rare_categories_are_no_distant_groups(seed):
    rng, n = np.random.default_rng(seed), len(X)
    frame = pd.DataFrame({"a": rng.lognormal(0, 1.5, n), "b": rng.standard_t(2, n), "c": rng.poisson(0.3, n)})
    frame = frame.assign(
        flag=rng.random(n) < 0.002, kind=rng.choice(["x", "y", "z"], n, p=[0.6, 0.399, 0.001])
    )
    assert Task.of(as_dataset(frame)).sample.islands is None


def test_a_distant_group_in_a_mixed_table_with_gaps():
    frame = pd.DataFrame(X, columns=[*"abc"]).assign(kind=np.array([*"pqrp"])[Y])
    frame.loc[::1000, "kind"] = None
    with pytest.warns(UserWarning, match="encoded"):
        found = small.select(frame)
    assert is_apart(found.labels, FAR)
    assert ari(Y, found.labels) > 0.99


@pytest.mark.parametrize(
    ("given", "n_clusters", "stands"),
    [
        ({"n_clusters": 3}, 3, False),
        ({"n_clusters": 4}, 4, True),
        ({"n_clusters": 6}, 6, True),
        ({"n_clusters": (2, 9)}, 4, True),
        ({"min_cluster_size": 31}, 3, False),
        ({"outliers": True}, 4, True),
        ({"must_link": [(FAR[0], np.argmin(Y))]}, 3, False),
        ({"must_link": [FAR[:2]], "cannot_link": [(FAR[0], row) for row in range(9)]}, 4, True),
    ],
)
def test_limits_and_constraints_have_the_last_word_on_a_distant_group(given, n_clusters, stands):
    found = small.select(X, **given)
    assert found.n_clusters == len(set(found.labels.tolist()) - {-1}) == n_clusters
    assert len(found.violated) == 0
    assert (set(Y[found.labels == found.labels[FAR].max()]) == {3}) == stands


def test_a_named_row_names_its_distant_group():
    session = small.Session(X)
    for row in (*range(6), FAR[-1]):
        session.place(row, ["a", "b", "c", "odd"][Y[row]])
    found = session.result()
    assert is_apart(found.labels, FAR)
    assert found.names[found.labels[FAR[0]]] == "odd"


def test_the_result_is_the_same_in_memory_and_in_any_chunks():
    given, frame = hints(Y, 40), pd.DataFrame(X, columns=[*"abc"])
    held = small.select(X, **given)
    assert held.satisfied == 40
    for lazy in da.from_array(X, (70_001, 2)), dd.from_pandas(frame, npartitions=5):
        found = small.select(lazy, **given)
        assert_array_equal(found._result.fitted.task.sample.rows, held._result.fitted.task.sample.rows)
        assert_array_equal(found.labels, held.labels)
        assert found.cbo == held.cbo
        assert_array_equal(found.model.predict(lazy), held.labels)


def test_means_and_cbo_are_those_of_all_rows():
    X = np.random.default_rng(0).normal(size=(len(Y), 2)) + 2 * Y[:, None]
    given = hints(Y, 100)
    found = small.select(da.from_array(X, (50_000, 2)), **given)
    for row in found._result.totals.profiles():
        column = X[:, row["position"]]
        assert_allclose(
            [row["mean"], row["overall_mean"]], [column[found.labels == row["cluster"]].mean(), column.mean()]
        )

    unit = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    assert found.cbo == pytest.approx(dcluster.cbo(unit, **given))
    ends = np.unique([*given["must_link"], *given["cannot_link"]])
    assert np.isin(ends, found._result.fitted.task.sample.rows).all()


def test_rows_go_by_their_numbers_in_the_data_and_any_row_can_be_answered():
    session = small.Session(X)
    sampled = session.task.sample.rows
    a, b = session.next_pair()
    assert {a, b} <= set(sampled)
    session.answer(a, b, Y[a] == Y[b])
    c, d = np.setdiff1d(np.flatnonzero(Y == 0), sampled)[-2:]
    session.answer(c, d, True)
    session.answer(c, np.flatnonzero(Y == 0)[0], True)
    session.answer(d, np.flatnonzero(Y == 0)[0], False)
    with pytest.warns(UserWarning, match=f"contradict(.|\n)*{d}"):
        found = session.result()
    assert found.satisfied == 3
    assert set(found.violated[["a", "b"]].to_numpy().ravel()) <= {c, d, np.flatnonzero(Y == 0)[0]}
    assert found.suggest(5).max() > len(sampled)
    assert all((found.labels[rows] == cluster).all() for cluster, rows in found.describe().typical.items())


@pytest.mark.slow
def test_a_column_of_vectors_in_large_parquet(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    vectors = (rng.normal(size=(4, 16))[Y] + 0.2 * rng.normal(size=(len(Y), 16))).astype(np.float32)
    pd.DataFrame({"embedding": [*vectors]}).to_parquet(tmp_path / "x.parquet", row_group_size=50_000)
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", "1000")
    found = small.select(tmp_path / "x.parquet")
    assert found.metric == "cosine"
    assert is_apart(found.labels, FAR)
    assert ari(Y, found.labels) > 0.99


@pytest.mark.parametrize(
    ("sample", "rating", "border", "leader"),
    [
        (1000, 0.895, 0.0, "kmeans"),
        (4000, 0.895, 0.0, "ward"),  # which saw most rows itself
        (1000, 0.850, 0.0, "ward"),
        (1000, 0.895, 0.2, "ward"),  # which found something else
    ],
)
def test_a_leader_that_saw_few_rows_yields_to_a_twin_with_a_rule(sample, rating, border, leader):
    x = np.random.default_rng(0).normal(size=5000)
    frayed = np.where(abs(x) < 0.1, -1, x > 0)
    fits = [Fit.of(Method.of(resolve(name), sample), {}, "raw", "", seed=0) for name in ("ward", "kmeans")]
    ranked = RatedFits(fits, np.array([frayed, x > border]), np.array([0.9, rating])).eligible(Limits())
    assert ranked.fits[0].method.algorithm.name == leader
    assert ranked.expected[0] == 0.9


def test_a_session_that_is_interrupted_while_it_draws_a_new_sample_goes_on_rightly():
    class Interrupted(KMeans):
        def fit_predict(self, X):
            if interruptions:
                raise interruptions.pop()
            return super().fit_predict(X)

    interruptions = []
    session = dcluster.Session(X, candidates=Interrupted(3, n_init=3), default_pool=False)
    a, b = np.setdiff1d(np.flatnonzero(Y == 0), session.task.sample.rows)[:2]
    session.answer(a, b, True)
    interruptions.append(KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        session.result()
    assert ari(Y, session.result().labels) > 0.99
