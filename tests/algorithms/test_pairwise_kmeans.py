import doctest
from itertools import combinations, product

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.datasets import load_iris, make_blobs

from dcluster.algorithms import COPKMeans, KMeans, MPCKMeans, PCKMeans
from dcluster.algorithms.pairwise_kmeans import estimators
from dcluster.algorithms.pairwise_kmeans.assignment import Assigner
from dcluster.algorithms.pairwise_kmeans.closure import ConstraintGraph
from dcluster.algorithms.pairwise_kmeans.search import starts
from dcluster.data import as_constraints, sample_constraints
from dcluster.errors import InputError
from dcluster.measures.external import ari

METRICS = [{"metric_type": kind, "per_cluster": own} for kind in ("diag", "full") for own in (False, True)]
VARIANTS = [COPKMeans(n_init=3), PCKMeans(n_init=3), *(MPCKMeans(n_init=3, **each) for each in METRICS)]


def links(y, size, seed, wrong=0.0):
    drawn = sample_constraints(y, size, seed)
    pairs = np.vstack([drawn.must_link, drawn.cannot_link])
    must = np.equal(*y[pairs].T) != (np.random.default_rng(seed).random(len(pairs)) < wrong)
    return {"must_link": pairs[must], "cannot_link": pairs[~must]}


def graph_of(X, must_link=None, cannot_link=None):
    return ConstraintGraph.of(as_constraints(must_link, cannot_link, len(X)), X)


def violations(labelings, must_link, cannot_link):
    split = sum(labelings[..., a] != labelings[..., b] for a, b in must_link)
    return split + sum(labelings[..., a] == labelings[..., b] for a, b in cannot_link)


def half_squares(X, labelings):
    members = labelings[..., None, :] == np.arange(labelings.max() + 1)[:, None]
    explained = ((members @ X) ** 2).sum(axis=-1) / members.sum(axis=-1).clip(min=1)
    return ((X**2).sum() - explained.sum(axis=-1)) / 2


@pytest.mark.filterwarnings("ignore:.*COP-k-means")
@pytest.mark.parametrize("n_clusters", [2, 3])
def test_small_problems_mostly_reach_the_optimum_of_all_labelings(n_clusters):
    every, hits = np.array([*product(range(n_clusters), repeat=7)]), []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        X, given = rng.normal(size=(7, 2)), links(rng.integers(n_clusters, size=7), 7, seed, wrong=0.2)
        squares, broken = half_squares(X, every), violations(every, **given)
        soft = PCKMeans(n_clusters, weight=0.7, infer_constraints=False).fit(X, **given)
        value = half_squares(X, soft.labels_) + 0.7 * violations(soft.labels_, **given)
        assert soft.details_["objective"] == pytest.approx(value)
        hard = COPKMeans(n_clusters).fit(X, **given)
        assert hard.details_["n_violated"] == violations(hard.labels_, **given) == broken.min()
        hits.append(np.isclose(value, (squares + 0.7 * broken).min()))
        hits.append(np.isclose(half_squares(X, hard.labels_), squares[broken == broken.min()].min()))
    assert np.mean(hits) >= 0.8  # like k-means, they can end in a local optimum


@pytest.mark.parametrize("metric", METRICS, ids=str)
def test_mpck_means_ends_at_the_papers_objective_and_metric_update(metric):
    X, y = make_blobs(40, 2, centers=[(0, 0), (5, 1)], random_state=1)
    given, w = links(y, 40, 0, wrong=0.2), 0.02
    model = MPCKMeans(2, weight=w, infer_constraints=False, **metric).fit(X, **given)
    labels, is_diagonal = model.labels_, metric["metric_type"] == "diag"
    A = [np.diag(each) if is_diagonal else each for each in model.metrics_]
    gaps = np.array([a - b for a, b in combinations(X, 2)])
    widest = [gaps[pdist(X, "mahalanobis", VI=each).argmax()] for each in A]

    scatter, n_joined, sizes = np.zeros((2, 2, 2)), np.zeros(2), np.bincount(labels)
    for residual, c in zip(X - model.cluster_centers_[labels], labels, strict=True):
        scatter[c] += np.outer(residual, residual)
    for a, b in given["must_link"]:
        if labels[a] != labels[b]:
            scatter += w / 2 * np.outer(X[a] - X[b], X[a] - X[b])
    for a, b in given["cannot_link"]:
        if labels[a] == labels[b]:
            scatter[labels[a]] -= w * np.outer(X[a] - X[b], X[a] - X[b])
            n_joined[labels[a]] += 1

    def total(c, farthest):
        return scatter[c] + w * n_joined[c] * np.outer(farthest, farthest)

    value = sum(np.sum(A[c] * total(c, widest[c])) - sizes[c] * np.log(np.linalg.det(A[c])) for c in (0, 1))
    assert 0 < n_joined.sum() < model.details_["n_violated"]
    assert model.details_["objective"] == pytest.approx(value)

    # The update used the farthest pair under the metric before it, which the model does not keep.
    own = [0] if metric["per_cluster"] else [0, 1]
    updates = np.array([sum(total(c, gap) for c in own) / sizes[own].sum() for gap in gaps])
    errors = updates * (np.eye(2) if is_diagonal else 1) - np.linalg.inv(A[0])
    assert np.abs(errors).max(axis=(1, 2)).min() < 1e-4


@pytest.mark.parametrize("seed", range(5))
def test_no_single_row_can_improve_an_assignment(seed):
    rng = np.random.default_rng(seed)
    graph = graph_of(rng.normal(size=(30, 2)), **links(rng.integers(3, size=30), 60, seed, wrong=0.2))
    costs, penalties = rng.random((len(graph.rows), 3)), rng.random((60, 3))

    def total(labels):
        paid = np.take_along_axis(penalties, labels[graph.pairs], axis=1).mean(axis=1)
        return costs[np.arange(len(labels)), labels].sum() + paid @ (
            np.equal(*labels[graph.pairs].T) != graph.must
        )

    labels, cost = Assigner(graph).assign(costs, penalties, rng.integers(3, size=len(costs)))
    assert cost == pytest.approx(total(labels))
    nodes = np.arange(len(labels))
    assert min(total(np.where(nodes == i, c, labels)) for i in nodes for c in range(3)) >= cost - 1e-9


def test_the_closure_holds_what_follows_and_no_more():
    closed = graph_of(np.zeros((7, 1)), [(0, 1), (1, 2), (3, 4)], [(2, 3), (5, 6)]).closed()
    assert closed.pairs[closed.must].tolist() == [[0, 1], [0, 2], [1, 2], [3, 4]]
    assert closed.pairs[~closed.must].tolist() == [*map(list, product((0, 1, 2), (3, 4))), [5, 6]]


def test_a_large_closure_is_sampled_and_keeps_the_given_constraints():
    y = np.arange(3000) % 2
    chain = [(row, row + 2) for row in range(2998)]
    closed = graph_of(np.zeros((3000, 1)), chain, [(0, 1)]).closed()
    assert 20_000 < len(closed.pairs) < 23_000
    assert not closed.violated(y).any()
    assert {*chain, (0, 1)} <= set(map(tuple, closed.pairs.tolist()))


def test_a_contradiction_cuts_the_longest_must_link_and_stops_inference():
    graph = graph_of(np.array([[0.0], [1], [9], [10]]), [(0, 1), (1, 2), (2, 3)], [(0, 3)])
    assert (graph.neighbourhood.tolist(), len(graph.closed().pairs)) == ([0, 0, 1, 1], 4)


def test_the_first_starts_are_the_papers():
    X, random = np.array([[0.0], [1], [2], [3], [4], [20], [22], [50], [99]]), np.random.RandomState(0)
    must_link = [(0, 1), (1, 2), (3, 4), (5, 6)]
    many = starts(X, graph_of(X, must_link), 2, random)
    assert [next(many).ravel().tolist() for _ in range(2)] == [[1, 3.5], [1, 21]]
    few = starts(X, graph_of(X, must_link, [(0, 7), (3, 7), (5, 7), (0, 8)]), 4, random)
    assert next(few).ravel().tolist() == [1, 3.5, 21, 50]


@pytest.mark.parametrize("seed", range(5))
def test_cop_kmeans_satisfies_any_feasible_constraints_for_two_clusters(seed):
    rng = np.random.default_rng(seed)
    X, given = rng.normal(size=(100, 3)), links(rng.integers(2, size=100), 120, seed)
    assert violations(COPKMeans(2, on_infeasible="raise", n_init=1).fit_predict(X, **given), **given) == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"must_link": [(0, 1), (1, 2)], "cannot_link": [(0, 2)]}, "contradict each other"),
        ({"cannot_link": [(0, 1), (1, 2), (0, 2)]}, "no clustering with n_clusters=2"),
    ],
)
def test_cop_kmeans_warns_or_raises_when_it_cannot_satisfy_all(given, message):
    X = np.arange(6.0)[:, None]
    with pytest.warns(UserWarning, match=f"{message}.* violate 1 of 3"):
        assert len(set(COPKMeans(2).fit_predict(X, **given))) == 2
    with pytest.raises(InputError, match=message):
        COPKMeans(2, on_infeasible="raise").fit(X, **given)


@pytest.mark.filterwarnings("ignore:.*COP-k-means")
@pytest.mark.parametrize("estimator", VARIANTS, ids=str)
def test_constraints_help_on_iris_and_wrong_ones_are_survived(estimator):
    X, y = load_iris(return_X_y=True)
    given = links(y, 200, 0)
    estimator.set_params(n_clusters=3).fit(X, **given)
    assert ari(y, estimator.labels_) > ari(y, KMeans(3).fit_predict(X)) + 0.1
    free = np.setdiff1d(np.arange(150), np.vstack([*given.values()]))
    assert estimator.predict(X[free]).tolist() == estimator.labels_[free].tolist()
    assert ari(y, estimator.fit(X, **links(y, 200, 0, wrong=0.15)).predict(X)) > 0.5


@pytest.mark.filterwarnings("ignore:.*COP-k-means", "error::RuntimeWarning")
@pytest.mark.parametrize("estimator", VARIANTS, ids=str)
def test_degenerate_data_and_any_constraints_give_consecutive_labels(estimator):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        n = rng.integers(2, 9)
        X = rng.integers(rng.integers(1, 4), size=(n, rng.integers(1, 12))) * 10.0 ** rng.integers(-6, 7)
        given = links(np.zeros(n, int), rng.integers(12), seed, wrong=rng.choice([0, 0.5, 1]))
        labels = estimator.set_params(n_clusters=rng.integers(1, n + 1)).fit_predict(X, **given)
        assert set(estimator.predict(X)) <= set(labels) == set(range(len(estimator.cluster_centers_)))
        assert np.isfinite(estimator.details_["objective"])


def test_the_default_weight_of_pck_means_follows_the_scale_of_the_data():
    X, y = load_iris(return_X_y=True)
    small, large = (PCKMeans(3).fit_predict(X * scale, **links(y, 60, 0, 0.2)) for scale in (2**-10, 2**10))
    assert small.tolist() == large.tolist()


@pytest.mark.parametrize(
    "estimator",
    [
        COPKMeans(on_infeasible="skip"),
        PCKMeans(weight=-1),
        MPCKMeans(metric_type="tied"),
        MPCKMeans(reg_covar=0),
    ],
    ids=str,
)
def test_a_bad_parameter_is_refused(estimator):
    with pytest.raises(InputError, match="must be"):
        estimator.fit(np.eye(3))


def test_the_docstrings_examples():
    failed, attempted = doctest.testmod(estimators)
    assert (failed, attempted > 0) == (0, True)
