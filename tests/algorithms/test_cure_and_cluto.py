import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn.datasets import make_blobs, make_moons

from dcluster import InputError
from dcluster.algorithms import CURE, ClutoGraph
from dcluster.algorithms.hierarchical.dendrogram import cut_linkage
from dcluster.measures.external import ari

BLOBS, BLOB = make_blobs(600, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
OUTLIERS = [[80, 80], [-90, 0], [0, -70]]


@pytest.mark.parametrize(("shrink", "linkage"), [(0, "single"), (1, "centroid")])
@pytest.mark.parametrize("k", [2, 5, 20])
def test_cure_spans_single_and_centroid_linkage(shrink, linkage, k):
    X = np.random.default_rng(k).random((80, 3))
    labels = CURE(k, shrink=shrink, n_representatives=80, prune_outliers=False).fit_predict(X)
    assert ari(labels, cut_linkage(hierarchy.linkage(X, linkage), k)) == 1


def test_cure_representatives_are_scattered_and_shrunk():
    X = [[0], [1], [2], [6], [11]]
    model = CURE(1, n_representatives=3, shrink=0.5, prune_outliers=False).fit(X)
    assert model.representatives_[0].ravel().tolist() == [2, 5, 7.5]


def test_cure_sets_outliers_aside():
    X = np.vstack([BLOBS, OUTLIERS])
    assert ari(BLOB, CURE(3).fit_predict(X)[:600]) > 0.99
    assert ari(BLOB, CURE(3, prune_outliers=False).fit_predict(X)[:600]) == 0


def test_cure_labels_the_rows_outside_its_sample():
    assert ari(BLOB, CURE(3, sample_size=90).fit_predict(BLOBS)) > 0.99
    with pytest.raises(InputError, match="sample_size"):
        CURE(3, sample_size=2).fit(BLOBS)


def test_cluto_graph_follows_shapes():
    X, y = make_moons(1000, noise=0.08, random_state=0)
    assert ari(y, ClutoGraph(2).fit_predict(X)) > 0.98


def test_cluto_graph_calls_small_components_noise():
    labels = ClutoGraph(3).fit_predict(np.vstack([BLOBS, OUTLIERS]))
    assert labels[600:].tolist() == [-1] * 3
    assert ari(BLOB, labels[:600]) > 0.98


@pytest.mark.parametrize("estimator", [CURE, ClutoGraph])
@pytest.mark.parametrize(("rows", "k"), [(1, 1), (2, 2), (4, 2), (7, 7), (100, 45)])
def test_as_many_clusters_as_asked(estimator, rows, k):
    assert set(estimator(k).fit_predict(BLOBS[:rows])) - {-1} == set(range(k))


def test_identical_rows():
    assert not CURE(1).fit_predict(np.ones((9, 2))).any()
    with pytest.warns(UserWarning, match="distinct rows"):
        found = CURE(3).fit([[1, 2], [0, 0], [1, 2]]).representatives_
    assert np.array_equal(found, [[[1, 2]], [[0, 0]]])
