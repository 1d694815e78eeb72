"""`dcluster.score`, users' own indices, and the gap statistic."""

import sys

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from dcluster import InputError, score
from dcluster.measures.gap import gap
from dcluster.measures.indices import DEFAULT, estimate_seconds, expand_names, resolve, score_labelings

X, TRUTH = make_blobs(60, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
HALVES = (X[:, 0] > 4).astype(int)

OWN_INDICES = """
calls = []

def largest_cluster(X, labels):
    calls.append(1)
    X[:] = 0
    return max((labels == c).sum() for c in set(labels))

largest_cluster.direction = "lower"

def broken(X, labels):
    raise KeyError("oops")

def infinite(X, labels):
    return float("inf")

def sideways(X, labels): ...

sideways.direction = "up"
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    (tmp_path / "own_indices.py").write_text(OWN_INDICES)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "own_indices.py"
    sys.modules.pop("own_indices", None)


@pytest.mark.parametrize(
    ("labelings", "keys"),
    [
        ([TRUTH, list(HALVES)], [0, 1]),
        (np.array([TRUTH, HALVES]), [0, 1]),
        (da.from_array(np.array([TRUTH, HALVES]), chunks=(1, 20)), [0, 1]),
        ((labels for labels in (TRUTH, HALVES)), [0, 1]),
        ({"a": TRUTH.astype(str), ("b", 2): HALVES > 0}, ["a", ("b", 2)]),
        (pd.DataFrame({"a": pd.Categorical(TRUTH), "b": HALVES * 1.0}), ["a", "b"]),
        (TRUTH, [0]),
        (pd.Series(TRUTH), [0]),
        ([], []),
    ],
)
def test_forms_of_labelings(labelings, keys):
    found = score(pd.DataFrame(X), labelings, DEFAULT)
    assert (list(found.index), tuple(found.columns)) == (keys, DEFAULT)
    expected = score_labelings(X, np.array([TRUTH, HALVES]), DEFAULT).values
    np.testing.assert_array_equal(found.to_numpy(), expected[: len(keys)])


def test_missing_labels_are_noise():
    found = score(X, [[None, *TRUTH[1:]], [-1, *TRUTH[1:]]], DEFAULT)
    assert found.iloc[0].tolist() == found.iloc[1].tolist()
    assert found.attrs["noise_share"] == {0: 1 / 60, 1: 1 / 60}


def test_all_leaves_out_what_needs_a_refit():
    assert "gap" not in score(X, TRUTH).columns
    assert expand_names(["gap", "all", "dunn"]) == ["gap", *expand_names("all")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, TRUTH, ["silhuette"]), "Did you mean 'silhouette'"),
        ((X, TRUTH, [len]), "by its name"),
        ((X, TRUTH, ["no_such_module:f"]), "Cannot import"),
        ((X, TRUTH, ["math:pi"]), "must be a function"),
        ((X, TRUTH, ["own_indices:sideways"]), "direction must be"),
        ((X, [TRUTH[1:]]), "59 labels, but X has 60"),
        ((X, np.c_[TRUTH, HALVES]), "transpose"),
        ((X, None), "labelings must be"),
        ((np.where(X > 9, np.nan, X), TRUTH), "finite"),
    ],
)
@pytest.mark.usefixtures("own")
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        score(*arguments)


def test_exact_scores_refuse_more_than_a_worker_can_hold():
    with pytest.raises(InputError, match="Score a sample"):
        score(da.zeros((1 << 28, 4)), da.zeros(1 << 28, dtype=np.int32), exact=True)


@pytest.mark.usefixtures("own")
def test_own_indices_are_contained_and_equal_labelings_are_scored_once():
    names = [f"own_indices:{name}" for name in ("largest_cluster", "broken", "infinite")]
    found = score(X, [TRUTH, 5 - TRUTH, HALVES], [*names, "davies_bouldin"])
    assert found[names[0]].tolist() == [20, 20, 40]
    assert len(sys.modules["own_indices"].calls) == 2
    assert found.attrs["reasons"][1] == {names[1]: "KeyError: 'oops'", names[2]: "the result is inf"}
    assert found["davies_bouldin"].equals(score(X, [TRUTH, TRUTH, HALVES])["davies_bouldin"])
    assert [resolve(name).direction for name in names[:2]] == ["lower", "higher"]


def test_the_version_of_an_own_index_follows_its_source(own):
    before = resolve("own_indices:broken").version
    own.write_text(OWN_INDICES.replace("oops", "another"))
    del sys.modules["own_indices"]
    assert resolve("own_indices:broken").version != before


def test_estimates_grow_with_the_work():
    assert estimate_seconds(["deviation"], 10**5, 8, 10) < 1 < estimate_seconds(DEFAULT, 10**5, 8, 10)


def chosen_by_gap(data):
    refits = [KMeans(k, n_init=2, random_state=0).fit_predict for k in range(1, 6)]
    values, errors = np.transpose([gap(data, refit(data), refit, 0) for refit in refits])
    return 1 + np.argmax(values[:-1] >= values[1:] - errors[1:])


def test_the_gap_finds_three_clusters_or_none():
    assert chosen_by_gap(X) == 3
    assert chosen_by_gap(np.random.default_rng(0).random((200, 2))) == 1


def test_the_gap_follows_its_formula():
    references = []

    def halve(data):
        references.append(data)
        return data[:, 0] > 4

    def log_within(data):
        return np.log(
            sum(part.var(axis=0).sum() * len(part) for part in (data[data[:, 0] > 4], data[data[:, 0] <= 4]))
        )

    found = gap(X, HALVES, halve, 1)
    logs = [log_within(reference) for reference in references]
    assert found == pytest.approx((np.mean(logs) - log_within(X), np.std(logs) * np.sqrt(1.1)))
    assert all((X.min(0) <= r.min(0)).all() and (r.max(0) <= X.max(0)).all() for r in references)
    assert np.isnan(gap(X, np.full(60, -1), halve, 1)).all()


def test_from_labels_alone_the_gap_refits_kmeans():
    expected, _ = gap(X, TRUTH, KMeans(3, n_init=3, random_state=0).fit_predict, 0)
    assert score(X, TRUTH, "gap").loc[0, "gap"] == pytest.approx(expected)
