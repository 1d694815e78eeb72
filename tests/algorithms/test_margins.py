"""The active learners, and the oracle's names for rows."""

from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.datasets import make_blobs
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from dcluster import BudgetSpent, Oracle
from dcluster.algorithms.questions.margins import extra_trees, extra_trees_rounds, logistic

both = pytest.mark.parametrize("learner", [logistic, extra_trees])


def naming(y, budget, rows=None):
    """An oracle, and the list of the rows that it has named."""
    asked, rows = [], range(len(y)) if rows is None else rows
    return Oracle(lambda a, b: y[a] == y[b], rows, budget, name=lambda r: asked.append(r) or y[r]), asked


@both
def test_separate_classes_are_found_from_the_askable_rows(learner):
    X, y = make_blobs(120, 8, centers=4, random_state=0)
    oracle, asked = naming(y, 17, rows=range(0, 120, 2))
    assert adjusted_rand_score(y, learner(X, oracle)) == 1
    assert len(asked) == 17
    assert not (np.array(asked) % 2).any()


def test_a_round_names_the_smallest_margins():
    X, y = make_blobs(150, centers=3, cluster_std=3, random_state=0)
    (_, _), (first, _), (second, _) = extra_trees_rounds(X, naming(y, 15)[0], 3)
    assert (len(first), len(second)) == (10, 15)
    chances = ExtraTreesClassifier(random_state=3).fit(scale(X)[first], y[first]).predict_proba(scale(X))
    margins = np.array([sorted(row)[-1] - sorted(row)[-2] for row in chances])
    assert margins[second[10:]].max() <= np.delete(margins, second).min() + 1e-6


@both
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("X", "y", "budget", "n_asked"),
    [
        pytest.param(np.eye(12), "aabbccaabbcc", 0, 0, id="no budget"),
        pytest.param(np.eye(12), "aabbccaabbcc", 3, 3, id="small budget"),
        pytest.param(np.eye(1), "a", 20, 0, id="one row"),
        pytest.param(np.eye(2), "ab", 20, 2, id="two rows"),
        pytest.param(np.zeros((6, 2)), "aabbcc", 20, 6, id="equal rows"),
        pytest.param(np.eye(14), "a" * 14, 12, 12, id="one class"),
        pytest.param(np.eye(21), range(21), 21, 21, id="a class for each row"),
    ],
)
def test_named_rows_keep_their_classes_in_odd_cases(learner, X, y, budget, n_asked):
    oracle, asked = naming(y, budget)
    labels = learner(X, oracle)
    assert (len(labels), len(asked), oracle.left) == (len(X), n_asked, 0)
    assert all((labels[a] == labels[b]) == (y[a] == y[b]) for a, b in combinations(asked, 2))


def test_the_pairs_of_named_rows_say_what_the_names_do():
    y = np.random.default_rng(0).integers(4, size=30)
    oracle, _ = naming(y, 30)
    for row in range(29, -1, -1):
        oracle.name(row)
    must, cannot = oracle.constraints.must_link, oracle.constraints.cannot_link
    _, groups = connected_components(coo_array((np.ones(len(must)), must.T), (30, 30)), directed=False)
    assert (adjusted_rand_score(y, groups), len(must)) == (1, 26)
    assert sorted(map(sorted, y[cannot].tolist())) == [*map(list, combinations(range(4), 2))]


def test_names_and_pairs_share_the_budget():
    oracle, asked = naming("aabbc", 3, rows=range(4))
    assert [oracle.name(0), oracle.name(2), oracle.name(0), oracle.ask(0, 2)] == ["a", "b", "a", False]
    assert (asked, oracle.left) == ([0, 2], 1)
    assert oracle.ask(2, 3)
    with pytest.raises(BudgetSpent):
        oracle.name(1)
    with pytest.raises(ValueError, match="row 4 is not among"):
        oracle.name(4)
    with pytest.raises(ValueError, match="only about pairs"):
        Oracle(lambda a, b: True, range(4), 3).name(0)
