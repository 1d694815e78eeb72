import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import homogeneity_score

from dcluster.algorithms.constrained.constraints import WeightedConstraints
from dcluster.algorithms.registry import resolve
from dcluster.data import ConstraintSet, sample_constraints
from dcluster.data.tables.sampling import sample_rows
from dcluster.measures.agreement import constraint_scores
from dcluster.measures.external import ari
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.answers.constraints import answered
from dcluster.selection.choice.choose import choose
from dcluster.selection.choice.likelihood import agreement, log_evidence
from dcluster.selection.choice.posterior import Posterior
from dcluster.selection.limits import Limits
from dcluster.selection.pool.fits import Fit, Method
from dcluster.selection.pool.pool import Pool, RatedFits
from dcluster.selection.pool.similarity import together_share
from dcluster.selection.questions import Questions
from dcluster.selection.views.views import Views
from tests.algorithms.test_constrained import stripes

NONE = ConstraintSet([], [])


def pool_of(X, labelings, expected=0.0):
    fits = [Fit.of(Method.of(resolve("single")), {}, "raw", "", seed=0)] * len(labelings)
    return Pool.of(RatedFits(fits, np.array(labelings), np.broadcast_to(expected, len(fits))), Views(X))


def kmeans(X):
    return [KMeans(k, n_init=1, random_state=0).fit_predict(X) for k in (2, 3, 4, 12)]


def exactly(n_clusters):
    return Limits(n_clusters and (n_clusters, n_clusters))


def chosen(X, constraints, *more, n_clusters=None):
    return choose(pool_of(X, [*kmeans(X), *more]), constraints, limits=exactly(n_clusters), seed=0)


def reversed_in_part(constraints, share):
    pairs = np.vstack([constraints.must_link, constraints.cannot_link])
    must = np.arange(len(pairs)) < len(constraints.must_link)
    must ^= np.random.default_rng(0).permutation(len(pairs)) < share * len(pairs)
    return ConstraintSet(pairs[must], pairs[~must])


@pytest.mark.parametrize("kinds", ["both", "must_link", "cannot_link"])
def test_the_truth_beats_coarser_and_finer_clusterings_with_either_kind_of_link(kinds):
    rows = np.arange(600)
    labelings = np.array([rows % 4, rows % 2, rows % 8, rows % 200, rows * 0, rows])
    pairs = sample_constraints(labelings[0], 200, 0)
    constraints = WeightedConstraints.of(
        ConstraintSet(
            *(getattr(pairs, k) if kinds in (k, "both") else [] for k in ("must_link", "cannot_link"))
        )
    )
    assert log_evidence(constraints.together(labelings), together_share(labelings), constraints).argmax() == 0


def test_agreement_is_the_one_that_jobs_store():
    labelings = np.random.default_rng(0).integers(3, size=(5, 100))
    pairs = sample_constraints(labelings[0], 60, 0)
    constraints = WeightedConstraints.of(pairs)
    found = agreement(constraints.together(labelings), constraints.must, np.ones((1, 60)))[0]
    np.testing.assert_allclose(found, constraint_scores(labelings, pairs)[1])


@pytest.mark.parametrize("share", [0, 0.1, 0.2])
def test_the_share_of_wrong_links_is_estimated_and_they_move_few_rows(share):
    X, y = make_blobs(300, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)
    choice = chosen(X, reversed_in_part(sample_constraints(y, 200, 0), share))
    assert choice.mistakes == pytest.approx(share, abs=0.03 if share else 0.01)
    assert ari(y, choice.labels) > 0.97


def test_pairs_that_are_listed_both_ways_are_half_wrong():
    pairs = [(row, row + 1) for row in range(15)]
    X = make_blobs(30, centers=2, random_state=0)[0]
    assert chosen(X, ConstraintSet(pairs, pairs)).mistakes == 0.5


def test_right_links_place_rows_that_the_features_cannot():
    X, y = make_blobs(100, centers=[[0, 0], [2.5, 0]], random_state=0)
    best_by_features = ari(y, (X[:, 0] > 1.25).astype(int))
    choice = chosen(X, sample_constraints(y, 200, 0))
    assert best_by_features < 0.75
    assert ari(y, choice.labels) > 0.9
    assert chosen(X, sample_constraints(y, 60, 0)).n_moved > 0  # too few to be learned as classes


def test_learned_candidates_lose_weight_by_departing_from_a_convincing_pool():
    X, y = make_blobs(200, centers=[[0, 0], [9, 0], [40, 0], [40, 9], [0, 40], [9, 40]], random_state=0)
    near = [(a, b) for a, b in np.arange(200).reshape(-1, 2) if y[a] // 2 == y[b] // 2]
    pairs = answered(np.array(near), y)  # says nothing about far clusters

    def learned_weight(rating):
        posterior = Posterior(pool_of(X, [y, y // 2], [rating, 0]), pairs, limits=exactly(2), seed=0)
        return posterior.weights[2:].sum() / posterior.weights[0]

    assert learned_weight(0.95) < learned_weight(0.5) / 20


def test_plain_clusters_that_the_links_refute_do_not_hold_the_learners_back():
    X, y = stripes()
    blobs = (X[:, 0] > 4).astype(int)
    within = [(a, b) for a, b in np.arange(100).reshape(-1, 2) if blobs[a] == blobs[b]]
    pairs = answered(np.array([*within, (100, 101), (102, 103), (104, 105), (106, 107)]), y)
    plain, modest = (Posterior(pool_of(X, [blobs], r), pairs, limits=Limits(), seed=0) for r in (0.95, 0.1))
    np.testing.assert_allclose(plain.weights, modest.weights)


def test_classes_that_no_candidate_has_are_learned():
    X, y = stripes()
    pairs = sample_constraints(np.where(np.arange(400) < 250, y, -1), 100, 0)
    choice = chosen(X, pairs)
    assert choice.chooser.weights.argmax() >= 4
    assert ari(y[250:], choice.labels[250:]) > 0.95
    assert chosen(X, pairs, n_clusters=2).labels.max() == 1


def test_a_right_shape_survives_wrong_links_and_its_noise_is_filled_in():
    X, y = make_moons(600, noise=0.05, random_state=0)
    pairs = sample_constraints(y, 200, 0)
    mistaken = reversed_in_part(pairs, 0.08)
    assert ari(y, chosen(X, mistaken, np.where(np.arange(600) % 10, y, -1)).labels) > 0.98


def test_learned_candidates_get_no_credit_for_fitting_random_links():
    rng = np.random.default_rng(0)
    choice = chosen(rng.normal(size=(300, 30)), sample_constraints(rng.integers(2, size=300), 100, 0))
    assert len(choice.chooser.posterior.learned) > 20
    assert abs(choice.agreements[4:].mean()) < 0.08


@pytest.mark.parametrize("pairs", [NONE, ConstraintSet([(0, 1)], []), ConstraintSet([(0, 1)], [(0, 1)])])
def test_few_or_senseless_constraints_still_give_a_clustering(pairs):
    choice = chosen(make_blobs(60, random_state=0)[0], pairs)
    assert choice.labels.max() >= 1
    assert choice.chooser.weights.sum() == pytest.approx(1)


def questions(pool):
    return Questions(pool, Limits(), 0)


def test_suggested_pairs_are_disputed_new_and_distinct():
    rows = np.arange(40)
    labelings = np.array([rows % 2, rows % 4, rows // 20])
    known = ConstraintSet([(0, 4), (4, 8)], [(8, 1)])
    X = np.random.default_rng(0).normal(size=(40, 2))
    pairs = questions(pool_of(X, labelings, 0.9)).pairs(Answers(40, known), 10)
    says = labelings[:, pairs[:, 0]] == labelings[:, pairs[:, 1]]
    assert np.mean(says.any(axis=0) & ~says.all(axis=0)) >= 0.7

    few, answers = questions(pool_of(X[:9], labelings[:, :9])), Answers(9, known)
    everything = {*map(tuple, few.pairs(answers, 99).tolist())}
    assert len(everything) == 7 * 6 // 2 - 1  # rows 0, 4 and 8 are one group, known to be apart from row 1
    assert not everything & {(0, 8), (0, 1), (1, 4)}
    assert few.pairs(answers.then(*(Answer(pair, None) for pair in everything)), 99).shape == (0, 2)


def test_questions_turn_to_the_border_that_the_answers_reveal():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4))
    y = (X[:, 0] > 0).astype(int)
    unrelated = pool_of(X, [(X[:, j] > 0).astype(int) for j in (1, 2, 3)])
    pairs = questions(unrelated).pairs(Answers(600, sample_constraints(y, 60, 0)), 25)
    to_border = np.abs(X[pairs, 0]).min(axis=1)
    assert np.median(to_border) < 0.2  # 0.38 for random pairs


@pytest.mark.parametrize("n_clusters", [3, 6])
def test_more_clusters_than_the_links_show_are_cut_from_the_learned_ones(n_clusters):
    X, y = stripes()
    labels = KMeans(n_clusters, n_init=1, random_state=0).fit_predict(X * [1, 0])
    pairs = sample_constraints(y, 100, 0)
    found = choose(pool_of(X, [labels]), pairs, limits=exactly(n_clusters), seed=0).labels
    assert found.max() + 1 == n_clusters
    assert homogeneity_score(y, found) > 0.9


def test_a_rare_cluster_that_the_sample_misses_survives_the_consensus():
    rng, n = np.random.default_rng(0), 20_000
    y = rng.integers(2, size=n)
    rare = np.setdiff1d(np.arange(n), sample_rows(n, 2000))[:20]
    y[rare] = 2
    blurred = [np.where((rng.random(n) < 0.1) & (y < 2), 1 - y, y) for _ in range(5)]
    against = np.flatnonzero(y == 0)[0], np.flatnonzero((y == 0) & (blurred[0] != blurred[0][y.argmin()]))[0]
    pool = pool_of(rng.normal(size=(n, 2)) + 9 * (y == 2)[:, None], blurred)
    choice = choose(pool, ConstraintSet([np.flatnonzero(y == 0)[:2], against], []), limits=Limits(), seed=0)
    assert choice.method == "consensus"
    assert np.flatnonzero(choice.labels == choice.labels[rare[0]]).tolist() == rare.tolist()


def test_as_many_clusters_as_the_labels_type_holds():
    labels = (np.arange(600) % 128).astype(np.int8)
    pool = pool_of(labels[:, None] * 1.0, [labels])
    assert (
        ari(labels, choose(pool, sample_constraints(labels, 50, 0), limits=exactly(128), seed=0).labels) == 1
    )
