"""Data with clusters is told from data without, whatever labels were fitted to it."""

import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine, make_circles, make_moons
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from dcluster.algorithms import KMeans
from dcluster.errors import InputError
from dcluster.preprocess.columns.blocks import Block, numeric_blocks
from dcluster.selection.explain.structure import Evidence, find_evidence
from tests.benchmarks import structure as families


def numeric(X):
    return numeric_blocks([f"x{i}" for i in range(X.shape[1])])


def evidence(X, labels, blocks=None):
    """`labels` may be a number of k-means clusters."""
    labels = KMeans(labels, n_init=2).fit_predict(X) if isinstance(labels, int) else labels
    return find_evidence(X, labels, blocks or numeric(X), 0)


def components(X):
    X = families.unit(X) - families.unit(X).mean(axis=0)
    X = X @ np.linalg.svd(X, full_matrices=False)[2][:100].T
    return X, (Block("vector", "vector", X.shape[1]),)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    "family", [f for f in families.WITHOUT if f not in ("unit vectors", "mixed, independent")]
)
def test_slices_of_data_without_clusters_are_no_structure(family):
    for rows, n_clusters in (50, 2), (200, 6):
        assert not evidence(families.generate(family, rows, 0), n_clusters)


def test_the_poles_that_normalising_makes_are_no_structure(random):
    X, blocks = components(random.normal(size=(1000, 30)) / np.arange(1, 31))
    assert evidence(X, 2, numeric(X))
    assert not evidence(X, 2, blocks)


def test_topics_among_unit_vectors_are_structure(random):
    X, blocks = components(
        random.normal(size=(300, 200)) + 0.5 * random.normal(size=(6, 200))[np.arange(300) % 6]
    )
    assert evidence(X, 6, blocks)


@pytest.mark.parametrize(
    "record",
    [
        np.round,
        lambda x: np.log1p(np.round(6 * np.exp(x))),
        lambda x: np.clip(x, -1.4, 1.4),
        lambda x: np.where(x < 0, 0, x + 5),
    ],
    ids=["rounded", "log of counts", "clipped", "often zero"],
)
def test_ties_are_no_structure(record, random):
    X = record(random.normal(size=(2000, 1)))
    assert not any(evidence(X, k) for k in (2, 5))


def test_a_wide_gap_among_few_values_is_structure(random):
    X = random.choice([1.0, 2, 3, 20, 21, 22], size=(200, 1))
    assert evidence(X, 2).kind == "valley"


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_real_classes_are_structure(load):
    assert evidence(scale(load().data), 3)


def test_a_valley_in_one_of_many_columns_is_found_and_named(random):
    X, labels = random.normal(size=(150, 200)), np.repeat([3, 8], 75)
    X[labels == 8, 17] += 8
    found = evidence(scale(X), labels)
    assert found == Evidence("valley", (3, 8))
    assert "between clusters 3 and 8" in str(found)


def test_curved_clusters_are_structure():
    assert evidence(*make_moons(400, noise=0.1, random_state=0)).kind == "valley"
    assert evidence(*make_circles(200, noise=0.04, factor=0.5, random_state=0))


def test_clusters_too_small_for_a_valley_make_a_bottleneck(random):
    labels = np.arange(48) % 6
    X = random.normal(size=(48, 30)) + 3 * random.normal(size=(6, 30))[labels]
    assert evidence(X, labels).kind == "bottleneck"


def test_very_wide_data_is_judged_alike(random):
    labels = np.arange(60) % 2
    X = random.normal(size=(60, 1200))
    assert not evidence(X, 2)
    assert evidence(X + labels[:, None], labels)


def test_categories_are_structure_only_if_they_go_together(random):
    (first, other), x = random.integers(3, size=(2, 300)), random.normal(size=300)
    blocks = Block("x", "numeric"), Block("first", "nominal", 3), Block("second", "nominal", 3)

    def table(second):
        return scale(np.column_stack([x, np.eye(3)[first], np.eye(3)[second]]))

    assert not evidence(table(other), first, blocks)
    assert not evidence(table(other), 3 * first + other, blocks)
    dependent = table(np.where(random.random(300) < 0.7, first, other))
    assert evidence(dependent, first, blocks).kind == "dependence"
    assert not evidence(dependent, (dependent[:, 0] > 0).astype(int), blocks)


@pytest.mark.parametrize("labels", [[0] * 40, [0] * 20 + [-1] * 20, [0] * 39 + [1], range(40)])
def test_one_cluster_or_crumbs_are_no_structure(labels, random):
    X = random.normal(size=(40, 3))
    assert find_evidence(X, np.array(labels), numeric(X), 0) is None
    assert find_evidence(np.ones_like(X), np.array(labels), numeric(X), 0) is None


def test_the_threads_change_nothing_and_the_data_is_left_alone():
    X, labels = make_moons(300, noise=0.08, random_state=0)
    X = X.round(1)
    before, first = X.copy(), evidence(X, labels)
    with threadpool_limits(2):
        assert first == evidence(X, labels) == Evidence("valley", (0, 1))
    assert np.array_equal(X, before)


def test_a_mismatch_of_shapes_is_named():
    with pytest.raises(InputError, match="5 labels and 2 features"):
        find_evidence(np.ones((4, 2)), np.arange(5), numeric_blocks("xy"), 0)
