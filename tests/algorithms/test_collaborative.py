import json

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from dcluster import InputError
from dcluster.algorithms import DBSCAN, Agglomerative, Collaborative, KMeans, Member
from dcluster.algorithms.multiobjective.collaborative.negotiation import Negotiation, vote
from dcluster.algorithms.multiobjective.collaborative.results import Workshop, similarity
from dcluster.data import sample_constraints
from tests.algorithms.multiobjective_data import fitted_members


@pytest.fixture
def workshop():
    X = np.array([0, 1, 2, 3, 4, 5, 7.5, 10.0])[:, None]
    return Workshop(X, quality=lambda labels: 1 / (labels.max() + 1), seed=0)


def test_similarity_and_agreement_by_hand(workshop):
    a, b = (workshop.result(np.array(labels)) for labels in ([0] * 4 + [1] * 4, [0, 0, 0, 1, 1, 1, 2, 2]))
    forth, back = similarity(a, b)
    assert forth == pytest.approx(np.array([[5 / 8, 5 / 24, 0], [0, 1 / 3, 1 / 2]]))
    assert back == pytest.approx(np.array([[3 / 4, 0], [5 / 36, 5 / 18], [0, 1 / 2]]))
    likeness = ((5 / 8 + 1 / 2) / 2 + (3 / 4 + 5 / 18 + 1 / 2) / 3) / 2
    agreement = Negotiation(workshop, [None, None], 0.3, 0.2, range(2, 9)).local_agreement(a, b)
    assert agreement == pytest.approx(0.7 * likeness + 0.3 * (1 / 2 + 1 / 3) / 2)


def test_the_three_changes(workshop):
    three, one = workshop.result(np.array([0, 0, 1, 1, 2, 2, 2, 2])), workshop.result(np.zeros(8, dtype=int))
    assert workshop.merge(three, np.array([0, 2])).labels.tolist() == [0, 0, 1, 1, 0, 0, 0, 0]
    assert workshop.recluster(three, 1).labels.tolist() == [0, 0, 0, 0, 1, 1, 1, 1]
    own = Agglomerative(5, linkage="single")
    assert workshop.split(one, 0, 3, own).labels.tolist() == [0, 0, 0, 0, 0, 0, 1, 2]
    for cannot_be_told in (None, DBSCAN()):
        assert workshop.split(three, 2, 2, cannot_be_told).labels.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


def test_the_majority_overrules_the_reference(workshop):
    early, middle, late = (workshop.result((np.arange(8) >= border) * 1) for border in (3, 4, 5))
    labels, consensual = vote((early, middle, late), reference=0)
    assert (labels == middle.labels).all()
    assert consensual.all()
    labels, consensual = vote((early, middle), reference=1)
    assert (labels == middle.labels).all()
    assert np.flatnonzero(~consensual).tolist() == [3]


def test_members_that_are_all_wrong_agree_on_the_truth():
    X, truth = make_blobs(200, centers=[[0, 0], [10, 0], [0, 10], [10, 10]], random_state=0)
    members = fitted_members(X, [KMeans(2), KMeans(7), Agglomerative(3), Agglomerative(6)])
    model = Collaborative().fit(X, members=members)
    details = json.loads(json.dumps(model.details_))
    assert details["agreement_after"] > details["agreement_before"]
    assert details["member_ari_before"] < 0.7 < 0.99 < details["member_ari_after"]
    assert all(adjusted_rand_score(truth, labels) == 1 for labels in [model.labels_, *model.member_labels_])
    assert model.n_iter_ < model.max_iter


def test_constraints_decide_what_the_data_leaves_open():
    X, corner = make_blobs(160, centers=[[0, 0], [7, 0], [0, 60], [7, 60]], random_state=0)
    members = fitted_members(X, [KMeans(2), KMeans(4), Agglomerative(3), Agglomerative(6)])
    assert adjusted_rand_score(corner // 2, Collaborative().fit(X, members=members).labels_) == 1
    known = sample_constraints(corner, 100, 0)
    guided = Collaborative().fit(X, members=members, must_link=known.must_link, cannot_link=known.cannot_link)
    assert adjusted_rand_score(corner, guided.labels_) > 0.95
    apart = Collaborative().fit(X, members=members, cannot_link=known.cannot_link)
    assert apart.labels_.max() + 1 >= 4


@pytest.mark.parametrize("seed", range(4))
def test_agreement_never_falls_and_the_range_holds(seed):
    rng = np.random.default_rng(seed)
    X, labelings = rng.random((60, 2)), rng.integers(-1, 4, size=(4, 60)).astype(float)
    labelings[rng.random(labelings.shape) < 0.1] = np.nan
    first, second = (
        Collaborative(min_clusters=3, max_clusters=5).fit(X, members=map(Member, labelings)) for _ in range(2)
    )
    assert first.details_["agreement_after"] >= first.details_["agreement_before"]
    assert set(first.member_labels_.max(axis=1) + 1) <= {3, 4, 5}
    assert first.labels_.min() == 0
    assert (first.labels_ == second.labels_).all()


def test_bad_input_is_named():
    X = np.arange(8.0).reshape(4, 2)
    with pytest.raises(InputError, match="2 to 100 inputs, not 1"):
        Collaborative().fit(X, members=[Member(np.array([0, 0, 1, 1]))])
    with pytest.raises(InputError, match="max_clusters"):
        Collaborative(min_clusters=3, max_clusters=2).fit(X)
    with pytest.raises(InputError, match="row"):
        Collaborative().fit(X, must_link=[(0, 9)])
