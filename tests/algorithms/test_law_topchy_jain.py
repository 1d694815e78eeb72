import json
from itertools import combinations, product

import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from dcluster import InputError
from dcluster.algorithms import Agglomerative, Genie, KMeans, LawTopchyJain, Member
from dcluster.algorithms.multiobjective.law_topchy_jain import Selection, recovery, uncontested
from dcluster.algorithms.multiobjective.members import refit
from tests.algorithms.multiobjective_data import fitted_members, kmeans_and_single_linkage, spirals_and_blobs


def test_it_mixes_algorithms_and_beats_every_input():
    X, truth = spirals_and_blobs()
    members = kmeans_and_single_linkage(X)
    model = LawTopchyJain(n_resamples=10).fit(X, members=members)
    best_input = max(adjusted_rand_score(truth, member.labels) for member in members)
    assert best_input < 0.8 < 0.9 < adjusted_rand_score(truth, model.labels_)
    sources = [type(members[at].estimator) for at in json.loads(json.dumps(model.details_))["member"]]
    assert sources == [Agglomerative, Agglomerative, KMeans, KMeans]
    assert not any(hasattr(member.estimator, "labels_") for member in members)


def test_recovery_is_the_nmi_of_two_splits():
    rng = np.random.default_rng(0)
    for _ in range(20):
        labels = rng.integers(-1, 3, 24)
        found = np.where(rng.random(24) < 0.5, labels, rng.integers(-1, 5, 24))
        expected = []
        for cluster in (labels == c for c in range(4)):  # the last is not in the sample
            union = np.isin(found, [c for c in set(found) - {-1} if cluster[found == c].mean() > 0.5])
            score = normalized_mutual_info_score(cluster, union, average_method="geometric")
            expected.append(score if union.any() else 0.0)
        assert recovery(labels, found, 4) == pytest.approx(expected, abs=1e-9)


def intervals(bounds, n):
    return np.array([(start <= np.arange(n)) & (np.arange(n) < stop) for start, stop in bounds]).T


def test_a_cluster_gives_way_only_to_one_that_crosses_it():
    cover = sparse.csc_array(intervals([(0, 20), (20, 40), (10, 30), (0, 10), (19, 40)], 40) * 1.0)
    kept = uncontested(cover, np.full(40, 1 / 40), np.array([1.0, 0.7, 0.9, 0.5, 0.6]))
    assert kept.tolist() == [True, True, False, True, True]


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_the_optimum_of_small_problems(seed):
    rng = np.random.default_rng(seed)
    cover = intervals([np.sort(rng.choice(31, 2, replace=False)) for _ in range(8)], 30)
    gains, sets = rng.random(8) * cover.mean(axis=0), [set(np.flatnonzero(column)) for column in cover.T]

    def objective(mask):
        chosen = [rows for rows, taken in zip(sets, mask, strict=True) if taken]
        overlap = sum(len(a & b) / max(len(a), len(b)) for a, b in combinations(chosen, 2))
        return gains[np.array(mask)].sum() - 2 * overlap - 0.5 * (1 - len(set().union(*chosen)) / 30)

    selection = Selection(sparse.csc_array(cover * 1.0), np.full(30, 1 / 30), gains, 2.0, 0.5)
    best = selection.search(np.eye(8, dtype=bool))
    assert selection.value(best) == pytest.approx(objective(best))
    assert objective(best) == pytest.approx(max(map(objective, product([False, True], repeat=8))))


def test_noise_and_missing_labels_follow_their_neighbours():
    X, truth = make_blobs(120, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
    members = [
        *fitted_members(X, [DBSCAN(1.0)]),
        Member(np.where(np.arange(120) < 30, np.nan, truth), KMeans(3)),
    ]
    assert (members[0].labels == -1).any()
    for member in members:
        labels = LawTopchyJain(n_resamples=3).fit(X, members=[member]).labels_
        assert adjusted_rand_score(truth, labels) == 1


def test_it_works_without_members_and_repeats_itself():
    X, truth = make_blobs(90, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
    first, second = (LawTopchyJain(n_resamples=8).fit(X) for _ in range(2))
    assert adjusted_rand_score(truth, first.labels_) == 1
    assert first.details_ == second.details_


def test_refits_share_a_tree_and_survive_too_few_rows(monkeypatch):
    X = np.random.default_rng(0).random((20, 2))
    expected = [Genie(k).fit_predict(X) for k in (2, 5)]
    prepare, calls = Genie.prepare, []
    monkeypatch.setattr(Genie, "prepare", lambda self, X: calls.append(X) or prepare(self, X))
    *found, impossible = refit([Genie(2), Genie(5), Genie(21)], X, 0)
    assert np.array_equal(found, expected)
    assert impossible is None
    assert len(calls) == 1


def test_bad_input_is_named():
    X = np.arange(8.0).reshape(4, 2)
    with pytest.raises(InputError, match="estimator"):
        LawTopchyJain().fit(X, members=[Member(np.array([0, 0, 1, 1]))])
    with pytest.raises(InputError, match="3 labels, but there are 4 rows"):
        LawTopchyJain().fit(X, members=[Member(np.array([0, 0, 1]), KMeans())])
    with pytest.raises(InputError, match="sample_share"):
        LawTopchyJain(sample_share=2).fit(X)
