import json

import numpy as np
import pytest
from sklearn import cluster, datasets
from sklearn.preprocessing import minmax_scale

from dcluster.measures.external import ari
from dcluster.selection.pool.rating import expected_ari, network
from dcluster.selection.pool.rating.features import FEATURES
from tests.benchmarks import unaided


def pool_for(X):
    """Labelings and the names of their algorithms."""
    pool = [
        (cluster.AgglomerativeClustering(k, linkage=linkage).fit_predict(X), linkage)
        for linkage in ("single", "ward", "average")
        for k in (2, 3, 4, 5, 8)
        if k < len(X)
    ]
    pool += [(cluster.DBSCAN(eps, min_samples=4).fit_predict(X), "dbscan") for eps in (0.02, 0.04)]
    return np.array([labels for labels, _ in pool]), [name for _, name in pool]


SHAPES = {
    "moons": datasets.make_moons(400, noise=0.05, random_state=0),
    "rings": datasets.make_circles(400, noise=0.04, factor=0.5, random_state=0),
    "near and far blobs": datasets.make_blobs(
        400, centers=[[0, 0], [6, 0], [30, 9], [30, 15]], random_state=0
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_the_choice_is_the_truth_on_shapes_it_was_not_trained_on(name):
    X, truth = SHAPES[name]
    labelings, algorithms = pool_for(X := minmax_scale(X))
    assert ari(truth, labelings[np.nanargmax(expected_ari(X, labelings, algorithms))]) > 0.95


def test_neither_the_order_of_the_pool_nor_the_names_of_clusters_change_a_bit():
    labelings, algorithms = pool_for(X := minmax_scale(SHAPES["moons"][0]))
    renamed = np.where(labelings < 0, -1, 99 - labelings)
    expected = expected_ari(X, labelings, algorithms)
    np.testing.assert_array_equal(expected_ari(X, renamed[::-1], algorithms[::-1])[::-1], expected)


def test_a_sample_stands_for_large_data(monkeypatch):
    monkeypatch.setattr(network, "MAX_ROWS", 250)
    X, truth = SHAPES["near and far blobs"]
    labelings, algorithms = pool_for(X := minmax_scale(X))
    assert ari(truth, labelings[np.nanargmax(expected_ari(X, labelings, algorithms))]) > 0.95


def test_certain_chances_give_the_adjusted_rand_index():
    truth, labels = np.random.default_rng(0).integers(3, size=(2, 30))
    a, b = pairs = np.array(np.triu_indices(30, 1))
    oracle = network.Network(*map(np.array, ([0], [1], [[1]], [0], [200], [-100])))
    found = network.PairSample(
        pairs, 1.0 * (truth[a] == truth[b])[:, None], [0], (labels[a] == labels[b])[None]
    )
    assert found.expected_ari(oracle) == pytest.approx([ari(truth, labels)])


@pytest.mark.parametrize(
    "X",
    [
        np.array([[0.0], [0.1], [1.0]]),
        np.repeat(np.eye(2), 20, axis=0),
        np.random.default_rng(0).integers(2, size=(60, 3)) * 1.0,
        np.random.default_rng(0).random((12, 300)),
    ],
)
def test_awkward_data_scores_all_but_the_degenerate(X):
    n = len(X)
    labelings = np.array(
        [np.arange(n) >= n // 2, np.arange(n) % 2, np.zeros(n), np.arange(n), np.full(n, -1)], int
    )
    assert np.isfinite(expected_ari(X, labelings, list("abcde"))).tolist() == [True] * 2 + [False] * 3
    assert np.isnan(expected_ari(0 * X, labelings, list("abcde"))).all()
    assert np.isnan(expected_ari(X, labelings[2:], list("cde"))).all()


def test_the_networks_file_names_its_features_and_how_it_was_made():
    stored = json.loads(network.WEIGHTS.read_text())
    labelings, algorithms = pool_for(X := minmax_scale(SHAPES["moons"][0][:60]))
    assert network.sample_pairs(X, labelings, algorithms, 0).features.shape[1] == len(FEATURES)
    assert (stored["features"], stored["made"]) == ([*FEATURES], unaided.MADE)
