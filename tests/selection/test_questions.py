"""Questions one at a time, and what their answers make of the result."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs, make_classification
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

import dcluster
from dcluster.algorithms.constrained.forest import fit_forest
from dcluster.algorithms.constrained.logistic import fit_classes
from dcluster.algorithms.constrained.models import one_hot
from dcluster.data import ConstraintSet
from dcluster.measures.external import ari
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.answers.constraints import answered
from dcluster.selection.answers.correlation_clustering import divided
from dcluster.selection.answers.groups import KnownGroups
from dcluster.selection.choice.choose import choose
from dcluster.selection.limits import Limits
from dcluster.selection.questions import Questions
from tests.selection.test_choice import pool_of
from tests.support import small

X, Y = make_blobs(120, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)


def ask(session, y, count, lies=()):
    pairs = []
    for number in range(count):
        pairs.append(pair := session.next_pair())
        session.answer(*pair, (y[pair[0]] == y[pair[1]]) != (number in lies))
    return pairs


def test_the_forest_and_the_regression_are_scikit_learns():
    Z, y = make_classification(600, 6, n_informative=4, n_classes=3, random_state=0)
    Z, seen = (Z / 4).astype(np.float32), np.ones((1, 100), bool)
    ours = fit_forest(Z[:100], y[:100], 3, seen, 400, 0).memberships(Z)[0].T
    theirs = ExtraTreesClassifier(400, max_features=3, random_state=0).fit(Z[:100], y[:100]).predict_proba(Z)
    assert np.abs(ours - theirs).mean() < 0.03
    ours = fit_classes(Z[:100], one_hot(y[:100], 3), seen, spread=2, sparse=False).memberships(Z)[0].T
    assert np.abs(ours - LogisticRegression(C=4).fit(Z[:100], y[:100]).predict_proba(Z)).max() < 0.02


@given(st.integers(0, 10**6))
def test_contradictory_links_are_divided_as_well_as_by_trying_all_ways(seed):
    rng = np.random.default_rng(seed)
    ends = rng.permutation([*combinations(range(6), 2)])[:12]
    ends, signs = np.unique(ends, return_inverse=True)[1].reshape(-1, 2), rng.choice([1, -1], 12)
    every, found = np.array([*product(range(4), repeat=6)]), divided(ends, signs)
    assert (
        signs @ (found[ends[:, 0]] == found[ends[:, 1]])
        >= ((every[:, ends[:, 0]] == every[:, ends[:, 1]]) @ signs).max()
    )


@given(st.integers(0, 10**6))
def test_groups_of_true_answers_are_pure_and_of_different_classes(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(4, size=25)
    groups = KnownGroups.of(answered(rng.permutation([*combinations(range(25), 2)])[:70], y))
    classes = [{*y[groups.rows[groups.chains == g]]} for g in range(groups.n_groups)]
    assert len(set().union(*classes)) == sum(map(len, classes)) == groups.n_groups >= 2
    links = groups.links.tocoo()
    assert np.array_equal(groups.chains[links.row] == groups.chains[links.col], links.data > 0)


def test_pairs_find_a_border_that_no_candidate_has_and_depend_on_the_answers_alone():
    rows = np.random.default_rng(0).normal(size=(400, 4))
    y, session = rows[:, 0] + rows[:, 1] > 0.6, small.Session(rows)
    pairs = ask(session, y, 40)
    assert ari(y, session.result().labels) > 0.8
    must, cannot = (
        [pair for pair in pairs[:20] if (y[pair[0]] == y[pair[1]]) == same] for same in (True, False)
    )
    assert small.Session(rows, must_link=must, cannot_link=cannot).next_pair() == pairs[20]


@pytest.mark.parametrize("seed", [1, 2])
def test_a_small_class_that_the_unaided_result_lacks_is_looked_for(seed):
    rows, y = make_blobs([300, 300, 8], centers=[[0, 0], [9, 0], [4, 12]], random_state=seed)
    session = small.Session(rows)
    assert session.result().n_clusters == 2
    assert 2 in y[ask(session, y, 12)]
    assert ari(y, session.result().labels) == 1


@pytest.mark.filterwarnings("ignore:The constraints contradict")
@pytest.mark.parametrize("lie", [0, 2, 9])
def test_a_wrong_answer_is_asked_again_in_another_form_and_listed(lie):
    session = small.Session(X)
    pairs = ask(session, Y, 30, {lie})
    assert len(set(pairs)) == 30
    assert ari(Y, session.result().labels) == 1
    assert [*session.doubtful()[["a", "b"]].itertuples(index=False)] == [pairs[lie]]


def test_with_many_classes_a_few_answers_settle_the_cut():
    fine = np.arange(960) // 8
    rows = np.random.default_rng(0).normal(size=(960, 3))
    pool, answers = pool_of(rows, [fine // size for size in (1, 2, 4, 8)]), Answers(960)
    for _ in range(16):
        a, b = pair = Questions(pool, Limits(), 0).pair(answers)
        answers = answers.then(Answer(pair, bool(fine[a] // 4 == fine[b] // 4)))
    assert ari(fine // 4, choose(pool, answers.constraints, limits=Limits(), seed=0).labels) > 0.95


def test_named_groups_get_their_own_clusters_and_unnamed_clusters_stay(tmp_path):
    session = small.Session(X)
    left, right = (np.flatnonzero((Y == 0) & (side * X[:, 0] > 0.5))[:5] for side in (-1, 1))
    for name, rows in {"left": left, "right": right, 7: np.flatnonzero(Y == 1)[:5]}.items():
        for row in rows:
            session.place(row, name)
    found = session.result()
    names = np.array([*map(found.names.get, found.labels)])
    assert ({*names[left]}, {*names[right]}, {*names[Y == 1]}) == ({"left"}, {"right"}, {"7"})
    assert {*names[Y == 0]} == {"left", "right"}
    assert not {*names[Y == 2]} & {"left", "right", "7"}
    found.model.save(tmp_path / "model")
    assert np.array_equal(dcluster.load_model(tmp_path / "model").predict(X), found.labels)


@pytest.mark.parametrize("n_clusters", [2, 5])
def test_the_number_of_clusters_outranks_the_named_groups(n_clusters):
    labels = np.where(np.arange(120) < 15, Y, -1)
    assert small.select(X, labels=labels, n_clusters=n_clusters).n_clusters == n_clusters


def test_a_misplaced_row_is_listed_and_comes_again_once():
    session, stray = small.Session(X), 99
    for row in range(40):
        session.place(row, Y[row])
    session.place(stray, wrong := (Y[stray] + 1) % 3)
    assert session.doubtful().to_numpy().tolist() == [[stray, None, wrong]]
    assert session.next_row() == stray
    session.place(stray, wrong)
    assert session.next_row() != stray


def test_the_trend_tells_what_moved_and_when_to_stop():
    session, coarse = small.Session(X), Y == 2
    assert str(session.trend()) == "There are no answers yet."
    ask(session, coarse, 8)
    assert session.trend() == (8, pytest.approx(1 / 3), False)
    ask(session, coarse, 24)
    assert (
        str(session.trend())
        == "The last 10 answers moved no row to another cluster. More are unlikely to help."
    )


def test_a_named_group_adopts_the_rows_that_pairs_join_to_it():
    groups = KnownGroups.of(ConstraintSet([(1, 5), (5, 6)], [(1, 2), (9, 2)]), [np.array([2]), np.array([1])])
    assert dict(zip(groups.rows.tolist(), groups.chains.tolist(), strict=True)) == {
        1: 1,
        2: 0,
        5: 1,
        6: 1,
        9: 2,
    }
