from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import dcluster
from dcluster.data import ConstraintSet
from dcluster.measures.external import ari, canonical
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.answers.groups import KnownGroups
from dcluster.selection.choice.choose import choose
from dcluster.selection.choice.guides import _aligned
from dcluster.selection.choice.local.chain import Rates, run_chain
from dcluster.selection.choice.local.draws import Draws, expected_ari
from dcluster.selection.choice.local.evidence import Evidence
from dcluster.selection.choice.local.graph import ParentGraph, _greedy_medoids
from dcluster.selection.choice.local.prior import Guide, Prior
from dcluster.selection.limits import Limits
from dcluster.selection.questions import Questions
from tests.selection.test_choice import kmeans, pool_of
from tests.support import small


def draws_of(*labelings, fewest=2, guide=0, named=()):
    labels, n = np.array(labelings, np.int32), len(labelings[0])
    graph = ParentGraph(np.arange(n), None, None)
    evidence = Evidence.of(graph, KnownGroups.of(ConstraintSet([], []), named), named)
    return Draws(
        graph, labels, np.ones(n), np.ones(1), 0.0, (fewest, n), [Guide.hard(labels[guide])], evidence
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_chain_draws_from_the_posterior_that_enumeration_gives(seed):
    rng, n, (fidelity, jumping, mistakes) = np.random.default_rng(seed), 6, (0.4, 0.1, 0.15)
    parents, leads = ((rng.random((n, width)) * np.arange(n)[:, None]).astype(np.int32) for width in (2, 1))
    weights, odds = rng.dirichlet([1, 1], n).astype(np.float32), rng.uniform(0.1, 1, n)
    chances = np.append(0, np.full(n - 1, 0.8)).astype(np.float32)[:, None]
    doubts = rng.uniform(0.3, 1, n).astype(np.float32)
    prior = Prior(1, parents, weights, leads, chances, doubts, odds, np.zeros(1, np.intp), np.zeros(n), 99.0)
    must, cannot = [(1, 4)], [(2, 5), (3, 4)]  # node 0 is the hub
    graph = ParentGraph(np.arange(n), parents, weights)
    evidence = Evidence.of(graph, KnownGroups.of(ConstraintSet(must, cannot)), [])

    exact = Counter()
    for followed in product(*(range(node + 1) for node in range(1, n))):
        labels, chance = [0], 1.0
        for node, parent in enumerate(followed, 1):
            labels.append(node if parent == node else labels[parent])
            obeying, leap = 0.8 * (1 - (1 - fidelity) * doubts[node]), jumping * doubts[node]
            local = (1 - obeying) * weights[node, parents[node] == parent].sum()
            local += obeying * (leads[node, 0] == parent)
            chance *= odds[node] if parent == node else (1 - leap) * local + leap / node
        wrong = sum(labels[a] != labels[b] for a, b in must) + sum(labels[a] == labels[b] for a, b in cannot)
        exact[tuple(canonical(np.array(labels[1:])))] += chance * (mistakes / (1 - mistakes)) ** wrong

    rates = Rates(*(np.array([[rate], [1.0]]) for rate in (fidelity, jumping, mistakes, 1.0)))
    drawn, counts = np.unique(run_chain(prior, evidence, rates, 30_000, seed)[0], axis=0, return_counts=True)
    found = Counter()
    for labels, count in zip(drawn, counts, strict=True):
        found[tuple(canonical(labels))] += count / counts.sum()
    assert sum(abs(found[each] - exact[each] / exact.total()) for each in exact) / 2 < 0.025


def test_the_lazy_order_is_the_greedy_one():
    X = np.random.default_rng(0).normal(size=(60, 3))
    similarities, order = np.exp(-cdist(X, X)).astype(np.float32), []
    for _ in range(15):
        served = similarities[order].max(axis=0, initial=0)
        order.append(int(np.maximum(similarities, served).sum(axis=1).argmax()))
    assert _greedy_medoids(similarities)[:15].tolist() == order


def test_the_first_nodes_are_one_of_each_cluster_and_parents_come_earlier():
    X, y = make_blobs(400, 5, centers=12, center_box=(-30, 30), random_state=0)
    graph = ParentGraph.of(pool_of(X, kmeans(X)))
    assert sorted(y[graph.rows[:12]]) == [*range(12)]
    assert (graph.parents[1:] < np.arange(1, 400)[:, None]).all()
    np.testing.assert_allclose(graph.weights.sum(axis=1), 1, rtol=1e-5)


def test_against_one_draw_the_expected_ari_is_the_ari():
    a = np.arange(3000) % 3
    b = np.where(np.arange(3000) % 7 == 0, 0, a)
    assert expected_ari(draws_of(a).mates(b), b)[0] == pytest.approx(adjusted_rand_score(a, b), abs=0.002)


def test_the_consensus_drops_an_ambiguous_cluster_and_keeps_a_small_clear_one():
    left, apart, right = (np.repeat([0, side, 1, 2], [400, 12, 400, 6]) for side in (0, 3, 1))
    assert sorted(np.bincount(draws_of(left, left, apart, right, right).consensus)) == [6, 400, 412]
    assert len(np.unique(draws_of(left, left, apart, right, right, fewest=4).consensus)) == 4
    assert len(np.unique(draws_of(left, left, apart, right, right, named=[np.array([400])]).consensus)) == 4


def test_the_consensus_keeps_a_minority_that_most_draws_merge():
    apart, merged = np.repeat([0, 1], [90, 10]), np.zeros(100)
    assert ari(apart, draws_of(apart, apart, merged, merged, merged).consensus) == 1


@pytest.mark.parametrize("seed", range(3))
def test_folds_that_number_their_clusters_differently_are_aligned(seed):
    rng = np.random.default_rng(seed)
    fit = rng.dirichlet(np.full(4, 0.2), 50).T
    fits = np.array([*(fit[rng.permutation(4)] for _ in range(5)), fit])
    np.testing.assert_array_equal(_aligned(fits), np.broadcast_to(fit, fits.shape))


def test_a_group_is_deduced_only_after_rows_have_borne_such_deductions_out():
    chains = [(row, row + 1) for row in (*range(7), *range(10, 17))]

    def class_of_a_row_apart_from_the_first_group(n_tests):
        known = KnownGroups.of(ConstraintSet(chains, [(0, 20), *((0, 10 + i) for i in range(n_tests))]))
        return known.classes[-1], known.classes[known.rows == 10][0]

    assert class_of_a_row_apart_from_the_first_group(1)[0] == -1
    deduced, second = class_of_a_row_apart_from_the_first_group(6)
    assert deduced == second >= 0


@pytest.mark.parametrize("seed", range(3))
def test_a_class_that_one_wrong_answer_split_is_joined_by_the_next_questions(seed):
    X, y = make_blobs(300, centers=[[0, 0], [8, 0]], random_state=seed)
    one, other, apart = np.flatnonzero(y == 0)[:5], np.flatnonzero(y == 0)[5:10], np.flatnonzero(y == 1)[:5]
    pairs = [(rows[0], row) for rows in (one, other, apart) for row in rows[1:]]
    pairs += [(one[0], apart[0]), (other[0], apart[0])]
    said = [Answer(tuple(sorted(map(int, pair))), bool(y[pair[0]] == y[pair[1]])) for pair in pairs]
    answers = Answers(300).then(*said, Answer((int(one[0]), int(other[0])), False))
    questions = Questions(pool_of(X, kmeans(X), 0.5), Limits(), 0)
    for _ in range(6):
        a, b = questions.pair(answers)
        answers = answers.then(Answer((a, b), bool(y[a] == y[b])))
    assert KnownGroups.of(answers.constraints).n_groups == 2


def test_the_ranking_counts_the_given_pairs_and_not_those_that_they_imply():
    X, y = make_blobs(90, centers=3, random_state=0)
    firsts = np.unique(y, return_index=True)[1]
    must = [(firsts[y[row]], row) for row in range(30) if row not in firsts]
    found = small.select(X, must_link=must, cannot_link=[*combinations(firsts, 2)])
    assert set(found.ranking.satisfied + found.ranking.violated) == {len(must) + 3}


def scattered_classes(seed):
    """24 blobs in 12 classes, so that a class is two blobs anywhere, and no candidate has the classes."""
    X, blobs = make_blobs(480, 4, centers=24, cluster_std=0.3, random_state=seed)
    return X, blobs, blobs % 12


@pytest.mark.parametrize("seed", range(3))
def test_a_few_must_links_join_just_their_two_clusters(seed):
    X, blobs, _ = scattered_classes(seed)
    pool, firsts = pool_of(X, [blobs], 0.9), [np.flatnonzero(blobs == blob)[:3] for blob in (0, 12)]
    labels = choose(pool, ConstraintSet(np.column_stack(firsts), []), limits=Limits(), seed=0).labels
    assert ari(np.where(blobs == 12, 0, blobs), labels) > 0.95
    assert len(set(labels[np.isin(blobs, [0, 12])])) == 1


def test_named_rows_make_classes_that_no_candidate_has():
    X, blobs, y = scattered_classes(0)
    pool, answers = pool_of(X, [blobs, *kmeans(X)], 0.5), Answers(len(X))
    questions = Questions(pool, Limits(), 0)
    for _ in range(70):
        row = questions.row(answers)
        answers = answers.then(Answer((row,), y[row]))
    choice = choose(pool, answers.constraints, limits=Limits(), seed=0, named=answers.groups.values())
    assert ari(y, choice.labels) > 0.97


def test_the_model_carries_a_correction_to_new_rows(tmp_path):
    X, y = make_blobs(900, centers=[[0, 0], [9, 0], [0, 9], [9, 9]], random_state=0)
    y = np.where(y == 3, 0, y)  # opposite corners
    found = small.select(X[:300], labels=np.where(np.arange(300) < 24, y[:300], -1))
    found.model.save(tmp_path / "model")
    model = dcluster.load_model(tmp_path / "model")
    assert np.array_equal(model.predict(X[:300]), found.labels)
    assert ari(y[300:], model.predict(X[300:])) > 0.99


def test_answers_that_the_unaided_result_satisfies_move_no_row():
    X, y = make_blobs(150, centers=3, cluster_std=2.5, random_state=1)
    unaided = small.select(X).labels
    rows = np.concatenate([np.flatnonzero(unaided == cluster)[:2] for cluster in set(unaided)])
    named = np.where(np.isin(np.arange(len(y)), rows), unaided, -1)
    assert np.array_equal(small.select(X, labels=named).labels, unaided)


@pytest.mark.parametrize("n_names", [3, 10])
def test_many_names_in_one_clear_cluster_leave_the_others_whole(n_names):
    X, y = make_blobs(120, centers=[[0, 0], [9, 0], [0, 9]], shuffle=False, random_state=0)
    labels = small.select(X, labels=np.where(np.arange(120) < n_names, np.arange(120), -1)).labels
    assert len(set(labels[:n_names])) == n_names
    assert ari(y[40:], labels[40:]) == 1


def test_a_row_is_not_shown_again_after_unsure():
    X, _ = make_blobs(120, centers=3, random_state=0)
    questions, answers = Questions(pool_of(X, kmeans(X)), Limits(), 0), Answers(120)
    for _ in range(8):
        answers = answers.then(Answer(questions.pair(answers), None))
    assert len(answers.rows) == 16
