import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import linalg
from scipy.sparse.linalg import ArpackNoConvergence
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import SpectralClustering
from sklearn.datasets import load_breast_cancer, load_wine, make_blobs, make_circles
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import minmax_scale

from dcluster.algorithms import Spectral
from dcluster.algorithms.graphs.spectral import embedding
from dcluster.algorithms.graphs.spectral.graphs import Kernel, neighbour_graph
from dcluster.errors import InputError

WINE, CANCER = minmax_scale(load_wine().data), minmax_scale(load_breast_cancer().data)
either_affinity = pytest.mark.parametrize("affinity", ["knn", "rbf"])


def blobs(centres, sizes):
    return make_blobs(sizes, centers=[[x, 0] for x in centres], shuffle=False, random_state=0)


def assert_leading_eigenpairs(graph, weights):
    degrees = np.diag(weights.sum(axis=1))
    values, vectors = embedding.embed(graph, 10)
    np.testing.assert_allclose(values, linalg.eigvalsh(weights, degrees)[:-11:-1], atol=1e-6)
    vectors /= np.sqrt(np.diag(vectors.T @ degrees @ vectors))
    np.testing.assert_allclose(vectors.T @ degrees @ vectors, np.eye(10), atol=1e-6)
    np.testing.assert_allclose(weights @ vectors, degrees @ vectors * values, atol=1e-4)


def neighbour_weights(X, k):
    directed = kneighbors_graph(X, k).toarray()
    return (directed + directed.T) / 2


def give_up(*args, **kwargs):
    raise ArpackNoConvergence("no convergence", [], [])


@pytest.mark.parametrize(
    "X",
    [WINE, CANCER, np.random.default_rng(0).normal(size=(900, 30)), blobs([0, 50, 100], [400, 60, 9])[0]],
    ids=["direct", "factorised", "lanczos", "disconnected"],
)
def test_every_solver_finds_the_neighbour_graphs_eigenpairs(X):
    assert_leading_eigenpairs(neighbour_graph(X, 8), neighbour_weights(X, 8))


@pytest.mark.parametrize("X", [WINE, CANCER], ids=["direct", "factorised"])
@pytest.mark.parametrize("lanczos_works", [True, False])
def test_every_solver_finds_the_kernels_eigenpairs(X, lanczos_works, monkeypatch):
    if not lanczos_works:
        monkeypatch.setattr(embedding, "eigsh", give_up)
    weights = squareform(np.exp(-0.5 * (pdist(X) / (0.5 * np.median(pdist(X)))) ** 2))
    assert_leading_eigenpairs(Kernel(X, np.arange(len(X)), 0.5).graph(), weights)


def test_lapack_failing_on_a_subset_is_survived(monkeypatch):
    def eigh(matrix, subset_by_index=None, **options):
        if subset_by_index:
            raise linalg.LinAlgError("Internal Error.")
        return np.linalg.eigh(matrix)

    monkeypatch.setattr(linalg, "eigh", eigh)
    assert_leading_eigenpairs(neighbour_graph(WINE, 8), neighbour_weights(WINE, 8))


def test_the_last_resort_says_that_it_is_approximate(monkeypatch):
    monkeypatch.setattr(embedding, "eigsh", give_up)
    with pytest.warns(ConvergenceWarning, match="approximate"):
        assert_leading_eigenpairs(neighbour_graph(CANCER, 8), neighbour_weights(CANCER, 8))


@pytest.mark.parametrize(("X", "k"), [(WINE, 3), (CANCER, 2)])
def test_partitions_match_scikit_learns(X, k):
    theirs = SpectralClustering(k, affinity="nearest_neighbors", n_neighbors=11, random_state=0)
    assert ari(Spectral(k).fit_predict(X), theirs.fit_predict(X)) > 0.95
    theirs = SpectralClustering(k, gamma=0.5 / (0.6 * np.median(pdist(X))) ** 2, random_state=0)
    assert ari(Spectral(k, affinity="rbf", width=0.6).fit_predict(X), theirs.fit_predict(X)) > 0.95


@pytest.mark.parametrize("params", [{}, {"affinity": "rbf", "width": 0.4, "n_landmarks": 400}])
def test_a_cut_does_not_depend_on_the_other_cuts(params):
    shared = Spectral(**params).prepare(CANCER)
    for k in (25, 2, 11, 10, 2):
        alone = Spectral(k, **params).fit_predict(CANCER)
        np.testing.assert_array_equal(shared.set_params(n_clusters=k).cut(), alone)


@pytest.mark.parametrize(
    ("X", "width"),
    [
        (make_circles(1200, factor=0.4, noise=0.05, random_state=0)[0], 0.08),
        (make_blobs([900, 300], n_features=10, cluster_std=5, random_state=0)[0], 0.4),
    ],
)
def test_landmarks_give_nearly_the_exact_partition(X, width):
    exact, sampled = (Spectral(affinity="rbf", width=width, n_landmarks=n).fit(X) for n in (1200, 400))
    assert (exact.details_["nodes"], sampled.details_["nodes"]) == (1200, 400)
    assert ari(exact.labels_, sampled.labels_) > 0.98


@either_affinity
@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
@pytest.mark.parametrize("sizes", [[100, 100], [190, 15]])
def test_blobs_far_apart_in_any_unit(affinity, scale, sizes):
    X, truth = blobs([0, 1000], sizes)
    assert ari(truth, Spectral(affinity=affinity, width=0.4).fit_predict(X * scale)) == 1


@pytest.mark.parametrize("params", [{}, {"affinity": "rbf", "width": 0.001, "n_landmarks": 200}])
def test_spare_components_are_joined_near_ones_first(params):
    X, truth = blobs([0, 40, 1000, 1060], [90, 80, 70, 60])
    assert ari(truth // 2, Spectral(2, **params).fit_predict(X)) == 1


def test_a_small_component_is_joined_before_two_large_ones():
    X, truth = blobs([0, 30, 75], [200, 200, 12])
    assert ari(truth > 0, Spectral(2).fit_predict(X)) == 1


def test_isolated_rows_go_with_their_nearest_cluster():
    X, truth = blobs([0, 12], [100, 100])
    spectral = Spectral(affinity="rbf").fit(np.vstack([X, [[-1e3, 0], [1e6, 0]]]))
    assert spectral.details_["nodes"] == 200
    assert ari([*truth, 0, 1], spectral.labels_) == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_diffuse_cluster_is_not_taken_for_outliers(seed):
    centres = [[0] * 10, [4] * 10, [100] * 10]
    X, truth = make_blobs([20, 300, 60], centers=centres, cluster_std=[0.8, 1, 2], random_state=seed)
    assert ari(truth, Spectral(3, affinity="rbf").fit_predict(X)) == 1


def test_a_remote_pair_leaves_the_other_clusters_intact():
    X, truth = blobs([0, 9], [100, 100])
    labels = Spectral(3, affinity="rbf").fit_predict(np.vstack([X, [[0, 1e3], [50, 1e3]]]))
    assert ari([*truth, 2, 2], labels) == 1


def test_a_kernel_whose_every_weight_underflows():
    X, truth = make_blobs(200, n_features=2000, centers=2, random_state=0)
    spectral = Spectral(affinity="rbf", width=0.004)
    assert np.exp(-0.5 * (pdist(X).min() / np.median(pdist(X)) / spectral.width) ** 2) == 0
    assert ari(truth, spectral.fit_predict(X)) == 1


@either_affinity
def test_every_row_repeated_more_often_than_it_has_neighbours(affinity):
    X, truth = blobs([0, 15], [20, 20])
    assert ari(truth.repeat(15), Spectral(affinity=affinity).fit_predict(X.repeat(15, axis=0))) == 1


@either_affinity
def test_identical_rows_make_one_cluster(affinity):
    with pytest.warns(ConvergenceWarning, match="Only 1 of 3"):
        assert not Spectral(3, affinity=affinity).fit_predict(np.ones((400, 2))).any()


def test_too_few_rows_for_the_neighbours_warns():
    with pytest.warns(UserWarning, match="only 5 neighbours"):
        Spectral().fit(WINE[:6])


@either_affinity
@pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")
@given(
    X=arrays(np.float64, st.tuples(st.integers(4, 30), st.just(2)), elements=st.sampled_from([0, 1, 3, 1e6])),
    k=st.integers(1, 4),
    width=st.sampled_from([1e-4, 0.15, 100]),
)
def test_degenerate_data_gets_labels_that_keep_copies_together(affinity, X, k, width):
    labels = Spectral(k, affinity=affinity, n_neighbors=2, width=width).fit_predict(X)
    assert set(labels) <= set(range(k))
    assert len(np.unique(np.column_stack([X, labels]), axis=0)) == len(np.unique(X, axis=0))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"affinity": "rfb"}, "affinity must be one of"),
        ({"width": 0}, "width must be"),
        ({"n_neighbors": 0}, "n_neighbors must be"),
        ({"n_clusters": 179}, "more than the number of rows"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises(InputError, match=message):
        Spectral(**params).fit(WINE)
