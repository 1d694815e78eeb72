import json
import pickle

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score

from dcluster import InputError
from dcluster.algorithms import MOCK
from dcluster.algorithms.hierarchical.dendrogram import components
from dcluster.algorithms.multiobjective.mock import search
from dcluster.algorithms.multiobjective.mock.encoding import Encoding, Tree, initial_genomes, lloyd
from dcluster.algorithms.multiobjective.mock.front import attainment_distance, control_sides, ranks
from dcluster.measures.external import canonical

QUICK = {"generations": 100, "max_clusters": 12}


@pytest.fixture(scope="module")
def blobs():
    return make_blobs(240, centers=[[0, 0], [9, 0], [0, 9], [30, 30]], random_state=0)


def objectives(X, labels, squared=False):
    """The two objectives straight from their definitions."""
    centroids = np.array([X[labels == label].mean(axis=0) for label in labels])
    distances = np.linalg.norm(X - centroids, axis=1)
    neighbours = np.argsort(cdist(X, X), axis=1)[:, 1:11]
    connectivity = ((labels[neighbours] != labels[:, None]) / np.arange(1, 11)).sum()
    return (distances**2).mean() if squared else distances.sum(), connectivity


def decoded(links):
    labels = np.empty(len(links), dtype=np.int32)
    search.decode(np.array(links, dtype=np.int32)[:, None], np.zeros(len(links), dtype=np.uint8), labels)
    return labels


def test_links_decode_to_their_components():
    assert decoded([1, 0, 3, 1, 5, 4, 7, 6]).tolist() == [0, 0, 0, 0, 1, 1, 2, 2]
    for links in np.random.default_rng(0).integers(30, size=(50, 30)):
        assert (decoded(links) == components(np.column_stack([np.arange(30), links]), 30)).all()


def test_the_tree_is_minimal_and_its_ranks_are_exact(blobs):
    X, _ = blobs
    tree, distances = Tree.of(X, 3), cdist(X, X)
    assert tree.length.sum() == pytest.approx(minimum_spanning_tree(distances).sum())
    place, rows = distances.argsort(axis=1).argsort(axis=1), np.arange(len(X))
    assert (tree.rank == place[rows, tree.parent]).all()
    assert (tree.degree == np.minimum(place[rows, tree.parent], place[tree.parent, rows])).all()


def test_the_first_genomes_cut_the_interesting_links_one_by_one(blobs):
    X, truth = blobs
    tree = Tree.of(X, 10)
    encoding = Encoding.of(X, tree, None)
    genomes = initial_genomes(X, tree, encoding, 10, np.random.default_rng(0))
    labels = [encoding.node_labels(genome)[encoding.node_of] for genome in genomes]
    assert len(genomes) == 20
    assert [found.max() + 1 for found in labels[:4]] == [1, 2, 3, 4]
    assert adjusted_rand_score(truth, labels[3]) == 1


def test_lloyd_follows_the_textbook():
    X = np.random.default_rng(0).normal(size=(700, 3))
    centres = X[:6].copy()
    for _ in range(10):
        expected = cdist(X, centres).argmin(axis=1)
        centres = np.array([X[expected == c].mean(axis=0) for c in range(6)])
    assert (lloyd(X.T.copy(), X[:6].copy()) == expected).all()


def test_crossover_takes_each_gene_from_either_parent():
    child = np.zeros(10_000, dtype=np.uint8)
    search.cross(child, np.ones_like(child), np.random.default_rng(0))
    assert child.mean() == pytest.approx(0.5, abs=0.02)
    assert (child[1:] == child[:-1]).mean() == pytest.approx(0.5, abs=0.02)


def test_genes_mutate_at_their_own_rates():
    rates = np.array([[0.9, 0.9, 0.02], [0.1, 0.1, 0.5], [0.01, 0.01, 0.2], [0.3, 0.6, 0.3]])
    hazard, rng = search.mutation_hazard(rates), np.random.default_rng(0)
    children = np.full((5000, 4), 2, dtype=np.uint8)
    for child in children:
        search.mutate(child, rates, hazard, rng)
    assert (children != 2).mean(axis=0) == pytest.approx(rates[:, 2], abs=0.02)


def test_the_archive_keeps_to_its_capacity_and_stays_non_dominated():
    X, rng = np.random.default_rng(0).random((120, 2)), np.random.default_rng(1)
    tree = Tree.of(X, 10)
    encoding = Encoding.of(X, tree, None)
    initial, hazard = (
        initial_genomes(X, tree, encoding, 20, rng),
        search.mutation_hazard(encoding.problem.rates),
    )
    genomes, values = search.pesa2(encoding.problem, hazard, initial, 100, 15, 20, rng)
    assert len(genomes) == 15
    assert (np.diff(values[values[:, 1].argsort(), 0]) < 0).all()
    for genome, value in zip(genomes, values, strict=True):
        assert value[:2] == pytest.approx(objectives(X, encoding.node_labels(genome)[encoding.node_of]))


def test_evolution_improves_on_the_first_genomes():
    X = np.random.default_rng(0).random((150, 2))
    first, last = (
        MOCK(generations=g, max_clusters=12, n_controls=1).fit(X).front_[["deviation", "connectivity"]]
        for g in (0, 200)
    )
    assert (attainment_distance(first.to_numpy(), last.to_numpy()) == 0).all()
    assert (attainment_distance(last.to_numpy(), first.to_numpy()) > 0).mean() > 0.5


@pytest.mark.parametrize("delta", [0, 80, "auto"])
def test_the_front_holds_what_it_says(blobs, delta):
    X, truth = blobs
    mock = MOCK(delta=delta, **QUICK).fit(X)
    front = mock.front_
    for member, labels in zip(front.itertuples(), mock.front_labels_, strict=True):
        assert (member.deviation, member.connectivity) == pytest.approx(objectives(X, labels, bool(delta)))
        assert member.n_clusters == labels.max() + 1 <= 12
    assert (np.diff(front["deviation"]) < 0).all()
    assert (np.diff(front["connectivity"]) > 0).all()
    assert adjusted_rand_score(truth, mock.labels_) == 1
    details = json.loads(json.dumps(mock.details_))
    assert details["score"] == front["score"].max()
    assert max(details["front"]["score"]) == round(details["score"], 5)
    assert (np.diff(details["controls"]["deviation"]) <= 0).all()
    assert set(mock.control_fronts_["control"]) == {0, 1, 2}


def test_the_reduced_encoding_has_few_genes(blobs):
    X, truth = blobs
    encoding = Encoding.of(X, Tree.of(X, 10), 3)
    assert (canonical(encoding.node_of) == canonical(truth)).all()


def test_it_finds_rings():
    X, truth = make_circles(300, factor=0.3, noise=0.02, random_state=0)
    assert adjusted_rand_score(truth, MOCK(2, **QUICK).fit_predict(X)) == 1


def test_the_attainment_distance_is_to_the_nearest_step():
    controls = np.array([[0.2, 0.8], [0.6, 0.4]])
    points = np.array([[0.1, 0.9], [0.3, 0.0], [0.7, 0.5]])
    assert attainment_distance(points, controls) == pytest.approx([0.1, 0.5, 0.0])


def test_runners_up_are_the_local_maxima():
    scores, counts = np.array([0.5, 0.9, 0.8, 0.2, 0.3, np.nan]), np.array([2, 3, 3, 4, 5, 6])
    assert ranks(scores, counts).tolist() == [2, 0, 5, 3, 1, 4]


def test_control_boxes_follow_the_principal_axes():
    X = np.array([[4, 0, 7], [-4, 0, 7], [0, 1, 7], [0, -1, 7.0]])
    assert control_sides(X, "range") == pytest.approx([1, 1 / 4])
    assert control_sides(X, "eigenvalues") == pytest.approx([1, 1 / 16])


def test_cuts_reach_every_member_and_equal_fresh_fits(blobs):
    X, _ = blobs
    mock = pickle.loads(pickle.dumps(MOCK(**QUICK).prepare(X)))
    for rank, labels in zip(mock.front_["rank"], mock.front_labels_, strict=True):
        assert (mock.set_params(rank=rank).cut() == labels).all()
    assert (mock.set_params(rank=0, n_clusters=6).cut() == MOCK(6, **QUICK).fit_predict(X)).all()
    assert not mock.front_.equals(MOCK(random_state=1, **QUICK).fit(X).front_)
    with pytest.raises(InputError, match="rank=999"):
        mock.set_params(rank=999).cut()


def test_a_number_of_clusters_that_the_front_lacks_is_reached_by_merging(blobs):
    X, truth = blobs
    mock = MOCK(2, **QUICK).fit(X)
    assert mock.front_["n_clusters"].min() > 2
    assert adjusted_rand_score(truth == 3, mock.labels_) == 1
    assert mock.details_["score"] is None
    assert mock.details_["deviation"] == pytest.approx(objectives(X, mock.labels_)[0])


def test_identical_rows_are_one_cluster():
    assert not MOCK(**QUICK).fit_predict(np.ones((30, 2))).any()
    with pytest.warns(UserWarning, match="distinct rows"):
        MOCK(3, **QUICK).fit(np.ones((30, 2)))


@pytest.mark.parametrize(
    "params",
    [
        {"n_clusters": 60},
        {"rank": -1},
        {"delta": 101},
        {"delta": "x"},
        {"control": "x"},
        {"n_neighbors": 300},
    ],
)
def test_bad_parameters_are_named(blobs, params):
    with pytest.raises(InputError, match=next(iter(params))):
        MOCK(**params).fit(blobs[0])
