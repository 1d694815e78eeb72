import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from dcluster.algorithms.centroids.lloyd import kmeans, lloyd


def assert_same(run, expected):
    np.testing.assert_array_equal(run.labels, expected.labels_)
    np.testing.assert_allclose(run.centres, expected.cluster_centers_, rtol=1e-9, atol=1e-9)
    assert run.inertia == pytest.approx(expected.inertia_)


@pytest.mark.parametrize("seed", range(12))
def test_a_seed_gives_the_fit_of_scikit_learn(seed):
    random = np.random.default_rng(seed)
    n_rows, n_features, k, n_init = random.integers([40, 1, 1, 1], [700, 30, 12, 4]).tolist()
    X = make_blobs(n_rows, n_features, cluster_std=4.0, random_state=seed)[0] + 1e4 * (seed % 2)
    assert_same(kmeans(X, k, n_init, seed), KMeans(k, n_init=n_init, random_state=seed).fit(X))


def test_a_cluster_that_falls_empty_is_filled_as_by_scikit_learn():
    X = make_blobs(100, random_state=0)[0]
    start = np.vstack([X[:2], [1e3, 1e3]])
    run = lloyd(X, start, 1e-4)
    assert set(run.labels) == {0, 1, 2}
    assert_same(run, KMeans(3, init=start, n_init=1).fit(X))
