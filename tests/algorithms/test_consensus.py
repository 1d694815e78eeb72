import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from dcluster import InputError, consensus
from dcluster.algorithms import Consensus, Member
from dcluster.algorithms.multiobjective.ensemble import methods
from dcluster.algorithms.multiobjective.ensemble.cuts import cut_graph, cut_hypergraph
from dcluster.algorithms.multiobjective.members import stack_labelings
from tests.algorithms.multiobjective_data import noisy_copies

METHODS = ["cspa", "hgpa", "mcla", "best"]
EXAMPLE = [
    (1, 1, 1, 2, 2, 3, 3),
    (2, 2, 2, 3, 3, 1, 1),
    (1, 1, 2, 2, 3, 3, 3),
    (1, 2, None, 1, 2, None, None),
]


@pytest.mark.parametrize("method", METHODS)
def test_the_worked_example(method):
    assert consensus(EXAMPLE, method=method).tolist() == [0, 0, 0, 1, 1, 2, 2]


def test_anmi_weights_each_labeling_by_the_rows_it_covers():
    assert methods.anmi(np.array(EXAMPLE[0]), stack_labelings(EXAMPLE)) == pytest.approx(0.7178179549)


@pytest.mark.parametrize("method", ["cspa", "mcla", "best"])
@pytest.mark.parametrize(("n_rows", "n_clusters"), [(300, 3), (500, 10)])
def test_noisy_copies_give_the_partition_back(method, n_rows, n_clusters):
    truth, copies = noisy_copies(n_rows, n_clusters, 20, 0.3)
    assert adjusted_rand_score(truth, consensus(copies, method=method)) >= 0.95


@pytest.mark.parametrize("method", METHODS)
def test_clean_copies_give_it_back_exactly_even_with_gaps(method):
    truth, copies = noisy_copies(200, 5, 10, 0.0)
    assert adjusted_rand_score(truth, consensus(copies, method=method)) == 1
    gaps = np.where(np.random.default_rng(0).random(copies.shape) < 0.3, np.nan, copies)
    assert adjusted_rand_score(truth, consensus(gaps, method=method)) == 1


def test_mcla_returns_clusters_of_unequal_size():
    truth, rng = np.repeat([0, 1, 2], [400, 50, 50]), np.random.default_rng(0)
    copies = np.where(rng.random((15, 500)) < 0.1, rng.integers(3, size=(15, 500)), truth)
    assert adjusted_rand_score(truth, consensus(copies, method="mcla")) == 1


def test_cspa_needs_no_square_matrix():
    truth, copies = noisy_copies(60_000, 4, 20, 0.3)  # 60,000^2 weights would take 29 GB
    assert adjusted_rand_score(truth, consensus(copies, method="cspa")) >= 0.99


def halves(n):
    return (np.isin(np.arange(n), side) for side in combinations(range(n), n // 2))


def test_both_cuts_find_the_minimum_that_brute_force_finds():
    rng, side = np.random.default_rng(0), np.arange(12) % 2
    graph = np.triu(rng.random((12, 12)) + (side[:, None] == side), 1)
    found = cut_graph(graph + graph.T, np.ones(12), 2, rng)
    assert adjusted_rand_score(found, min(halves(12), key=lambda h: graph[h[:, None] != h].sum())) == 1

    H = np.array([np.isin(np.arange(12), rng.choice(12, 3, replace=False)) for _ in range(10)]).T

    def edges_cut(half):
        return (H[half].any(axis=0) & H[~half].any(axis=0)).sum()

    found = cut_hypergraph(sparse.csr_array(H), np.ones(12), 2, rng) == 1
    assert found.sum() == 6
    assert edges_cut(found) == min(map(edges_cut, halves(12)))


@pytest.mark.parametrize("method", METHODS)
def test_order_and_names_of_the_labelings_do_not_matter(method):
    _, copies = noisy_copies(60, 4, 5, 0.6)
    renamed = pd.DataFrame({f"run{i}": [f"c{9 - x}" for x in copy] for i, copy in enumerate(copies[::-1])})
    assert (consensus(copies, method=method) == consensus(renamed, method=method)).all()


def test_any_input_gives_valid_labels_in_silence(capfd):
    rng = np.random.default_rng(0)
    for _ in range(20):
        n = int(rng.integers(1, 30))
        labelings = rng.integers(-1, 4, size=(rng.integers(1, 4), n))[:, rng.geometric(0.2, n) % n]
        labelings[0, 0], k = 0, int(rng.integers(1, n + 1))
        for method in METHODS[:3]:
            labels = consensus(labelings, n_clusters=k, method=method)
            assert ((labels == -1) == (labelings == -1).all(axis=0)).all()
            assert labels.max() < k
    assert capfd.readouterr() == ("", "")


def test_the_estimator_reports_the_method_that_won():
    _, copies = noisy_copies(90, 3, 8, 0.3)
    model = Consensus().fit(np.zeros((90, 1)), members=[Member(copy) for copy in copies])
    details = json.loads(json.dumps(model.details_))
    assert set(details["anmi"]) == {"cspa", "hgpa", "mcla"}
    assert details["anmi"][details["method"]] == max(details["anmi"].values())
    assert (model.labels_ == consensus(copies, method=details["method"])).all()


def test_the_estimator_works_without_members():
    X, truth = make_blobs(150, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    assert adjusted_rand_score(truth, Consensus().fit_predict(X)) == 1


@pytest.mark.parametrize(
    ("labelings", "options", "message"),
    [
        ([], {}, "no labelings"),
        (None, {}, "list of labelings"),
        ([0, 1, 1], {}, "single label"),
        ([[0, 1], [0, 1, 1]], {}, "Labeling 1 has 3 labels"),
        ([[None, -1]], {}, "missing or noise"),
        ([[0, 1]], {"n_clusters": 3}, "n_clusters=3"),
        ([[0, 1]], {"n_clusters": 0}, "n_clusters"),
        ([[0, 1]], {"method": "vote"}, "method"),
    ],
)
def test_bad_input_is_named(labelings, options, message):
    with pytest.raises(InputError, match=message):
        consensus(labelings, **options)
