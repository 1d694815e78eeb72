import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

from dcluster.algorithms import Leiden
from dcluster.algorithms.graphs.fuzzy_graph import fuzzy_graph
from dcluster.algorithms.graphs.leiden import communities


def modularity(W, labels, resolution=1.0):
    degrees = W.sum(axis=1)
    return (
        (W - resolution * np.outer(degrees, degrees) / W.sum()) * (labels == labels[:, None])
    ).sum() / W.sum()


def partitions(n):
    if n == 0:
        yield []
        return
    for earlier in partitions(n - 1):
        yield from ([*earlier, label] for label in range(max(earlier, default=-1) + 2))


def test_small_graphs_get_nearly_the_modularity_of_the_best_of_all_partitions():
    every, shortfalls = np.array([*partitions(7)]), []
    for seed in range(12):
        W = np.triu(np.random.default_rng(seed).random((7, 7)) ** 6, 1)
        W += W.T
        found = communities(sparse.csr_array(W), 1.0, seed)
        shortfalls.append(max(modularity(W, labels) for labels in every) - modularity(W, found))
    assert np.median(shortfalls) < 1e-12
    assert max(shortfalls) < 0.03


@pytest.mark.parametrize("resolution", [0.2, 1, 8])
def test_communities_are_connected(resolution):
    graph = fuzzy_graph(np.random.default_rng(0).normal(size=(300, 5)), 5)
    labels = communities(graph, resolution, 0)
    inside = graph.toarray() * (labels == labels[:, None])
    assert connected_components(sparse.csr_array(inside))[0] == labels.max() + 1


def test_the_graph_has_umaps_weights():
    X = np.array([[0.0], [1], [3], [7]])
    # With two neighbours the nearer weighs 1, and both add up to log2(3).
    second = np.log2(3) - 1
    expected = [[0, 1, 2 * second - second**2, 0], [1, 0, 1, second], [0, 1, 0, 1], [0, second, 1, 0]]
    expected[2][0] = expected[0][2]
    np.testing.assert_allclose(fuzzy_graph(X, 2).toarray(), expected, atol=1e-4)


def test_shapes_are_found_and_any_count_is_met():
    X, y = make_moons(300, noise=0.05, random_state=0)
    assert adjusted_rand_score(y, Leiden(2).fit_predict(X)) == 1
    apart = Leiden().prepare(make_blobs(100, centers=5, cluster_std=0.01, random_state=0)[0])
    for count in (1, 3, 5, 17, 100):
        assert apart.set_params(n_clusters=count).cut().max() + 1 == count
