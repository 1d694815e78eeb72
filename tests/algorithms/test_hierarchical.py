import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from dcluster import InputError
from dcluster.algorithms import DBSCAN, Agglomerative, Genie
from dcluster.algorithms.hierarchical.mst import spanning_tree

X, _ = make_blobs([60, 25, 10], cluster_std=[2, 1, 3], random_state=0)


@pytest.mark.parametrize("linkage", ["single", "average", "complete", "ward"])
def test_linkages_equal_scikit_learn(linkage):
    model = Agglomerative(linkage=linkage).prepare(X)
    assert hierarchy.is_valid_linkage(model.linkage_)
    for k in (1, 2, 7, len(X)):
        expected = AgglomerativeClustering(k, linkage=linkage).fit_predict(X)
        assert adjusted_rand_score(expected, model.set_params(n_clusters=k).cut()) == 1


@pytest.mark.parametrize("linkage", ["average", "complete", "ward"])
def test_other_trees_equal_scipy_with_ties_and_equal_rows_too(linkage):
    random = np.random.default_rng(0)
    for rows in (X, X[:2], np.zeros((5, 2)), random.integers(3, size=(300, 3)).astype(float)):
        tree = Agglomerative(linkage=linkage).fit(rows).linkage_
        np.testing.assert_allclose(tree, hierarchy.linkage(rows, linkage), rtol=1e-12)


def test_distances_that_overflow_are_refused():
    with pytest.raises(ValueError, match="overflow"):
        Agglomerative().fit(X * 1e300)


def test_single_linkage_tree_equals_scipy():
    np.testing.assert_allclose(Agglomerative(linkage="single").fit(X).linkage_, hierarchy.linkage(X))


@pytest.mark.parametrize("threshold", [0, 0.1, 0.3, 0.5, 1])
def test_genie_follows_its_definition(threshold):
    model = Genie(gini_threshold=threshold).prepare(X)
    edges, labels = spanning_tree(X)[0].tolist(), np.arange(len(X))
    for k in range(len(X), 1, -1):
        sizes = np.unique(labels, return_counts=True)[1]
        forced = np.abs(sizes[:, None] - sizes).sum() / 2 > threshold * (k - 1) * len(X)
        edge = next(e for e in edges if not forced or np.bincount(labels)[labels[e]].min() == sizes.min())
        edges.remove(edge)
        labels[labels == labels[edge[0]]] = labels[edge[1]]
        found = model.set_params(n_clusters=k - 1).cut()
        np.testing.assert_array_equal(found[:, None] == found, labels[:, None] == labels)


def test_dbscan_radius_makes_the_asked_share_core_at_any_scale():
    model = DBSCAN(eps_quantile=0.6, min_samples=4).fit(X)
    core = (np.linalg.norm(X[:, None] - X, axis=2) <= model.eps_).sum(axis=1) >= 4
    assert core.mean() == pytest.approx(0.6, abs=0.02)
    assert (model.labels_[core] >= 0).all()
    np.testing.assert_array_equal(model.labels_, DBSCAN(eps_quantile=0.6, min_samples=4).fit_predict(X * 1e6))
    np.testing.assert_array_equal(model.labels_, DBSCAN(eps=model.eps_, min_samples=4).fit_predict(X))


def test_dbscan_on_identical_rows():
    assert not DBSCAN().fit_predict(np.ones((20, 2))).any()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Genie(0), "n_clusters must be a whole number"),
        (Genie(2.5), "n_clusters must be a whole number"),
        (Genie(96), "more than the number of rows"),
        (Genie(gini_threshold=2), "gini_threshold must be a number from 0 to 1"),
        (Agglomerative(linkage="median"), "linkage must be one of"),
        (DBSCAN(eps_quantile=95), "eps_quantile"),
    ],
)
def test_bad_parameters(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(X)
