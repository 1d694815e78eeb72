"""The number and the size of the clusters, and outliers."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as ari

import dcluster
from dcluster.data import ConstraintSet
from dcluster.errors import InputError, RunError
from dcluster.selection.choice.choose import choose
from dcluster.selection.limits import Limits
from dcluster.selection.pool.pool import RatedFits
from tests.selection.test_choice import NONE, pool_of
from tests.support import small
from tests.support.tables import hints


@pytest.mark.parametrize("seed", range(10))
def test_any_limits_are_kept_and_the_model_agrees(seed):
    rng = np.random.default_rng(seed)
    X, y = make_blobs(rng.integers(3, 60, size=6), n_features=4, cluster_std=1.5, random_state=seed)
    fewest, least = int(rng.integers(2, 6)), int(rng.integers(1, 12))
    most = fewest + int(rng.integers(3))
    given = hints(y, 80, seed) if seed % 2 else {}
    found = small.select(
        X, n_clusters=(fewest, most), min_cluster_size=least, outliers=seed % 3 == 0, **given
    )
    for each in (found, *found.alternatives):
        sizes = np.bincount(each.labels[each.labels >= 0])
        assert fewest <= len(sizes) == each.n_clusters <= most
        assert sizes.min() >= least
        differs = each.model.predict(X) != each.labels
        assert np.count_nonzero(differs & (each.model.predict(X) >= 0) & (each.labels >= 0)) <= each.n_moved
        assert given or not differs.any()


def test_small_clusters_join_their_neighbours_unless_they_are_asked_for():
    X, y = make_blobs([200, 200, 2], centers=[[0, 0], [9, 0], [9, 9]], shuffle=False, random_state=0)
    pool = pool_of(X, [y])
    assert choose(pool, NONE, limits=Limits(), seed=0).labels.tolist() == y.clip(max=1).tolist()
    assert choose(pool, NONE, limits=Limits(min_size=1), seed=0).labels.tolist() == y.tolist()
    named = ConstraintSet([(400, 401)], [])
    assert choose(pool, named, limits=Limits(), seed=0).labels.tolist() == y.tolist()


def test_a_giant_with_small_clusters_yields_to_a_clustering_that_is_rated_far_lower():
    rows = np.arange(1400)
    giant = np.where(rows < 70, 1 + rows % 19, 0)
    fits = pool_of(rows[:, None] * 1.0, [giant, rows % 3]).fits
    rated = RatedFits(fits, np.array([giant, rows % 3]), np.array([0.8, 0.1]))
    assert rated.eligible(Limits()).labels[0].max() == 2
    assert rated.eligible(Limits(min_size=4)).labels[0].max() == 2
    assert rated.eligible(Limits(min_size=1)).labels[0].max() == 19


def test_outliers_are_left_out_only_on_request_also_among_new_rows(tmp_path):
    X, y = make_blobs(300, centers=[[0, 0], [12, 0], [0, 12]], cluster_std=[0.3, 1, 1], random_state=0)
    X[:4] = [[25, 25], [25.1, 25], [-9, 5], [-2.5, -2.5]]
    assert small.select(X, n_clusters=3).labels.min() == 0
    found = small.select(X, n_clusters=3, outliers=True, must_link=[(2, 10 + y[10:].argmin())], out=tmp_path)
    assert (found.labels[:4] < 0).tolist() == [True, True, False, True]
    assert np.mean(found.labels[4:] < 0) < 0.03
    assert found.n_clusters == 3
    assert ari(y[4:], found.labels[4:]) > 0.95
    assert not found.certainty[found.labels < 0].any()
    new = dcluster.load_model(tmp_path).assign([[40, -9], [12, 0]])
    assert new.cluster.tolist() == [-1, found.labels[y == 1][-1]]
    assert dcluster.open_results(tmp_path).table("assignments").cluster.tolist() == found.labels.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": (5, 3)}, "upper end of n_clusters must be a whole number of at least 5"),
        ({"n_clusters": (1, 3)}, "at least 2, not 1"),
        ({"n_clusters": (2, 3, 4)}, r"a range as \(fewest, most\)"),
        ({"n_clusters": 4, "min_cluster_size": 6}, "need 24 rows, and the data has 20"),
        ({"min_cluster_size": 0.1}, "min_cluster_size must be a whole number"),
        ({"outliers": "yes"}, "outliers must be true or false"),
        ({"pick": 0}, "rank to pick must be"),
    ],
)
def test_wrong_limits_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        dcluster.select(make_blobs(20, random_state=0)[0], **options)


def test_limits_that_no_clustering_meets_are_named():
    X, y = make_blobs([45, 45, 10], centers=[[0, 0], [9, 0], [9, 4]], random_state=0)
    with pytest.raises(RunError, match="3 clusters of at least 30 rows"):
        choose(pool_of(X, [y]), NONE, limits=Limits((3, 3), 30), seed=0)


def test_far_groups_under_the_least_size_are_outliers_and_make_no_alternative():
    X, y = make_blobs([100, 100, 20, 20], centers=[[0, 0], [9, 0], [30, 30], [-30, 30]], random_state=0)
    found = small.select(X, min_cluster_size=30, outliers=True, candidates=y)
    assert (found.labels[y >= 2] == -1).all()
    assert ari(y[y < 2], found.labels[y < 2]) > 0.9
    assert all(ari(found.labels[y < 2], each.labels[y < 2]) < 0.8 for each in found.alternatives)


@pytest.mark.parametrize("limits", [{}, {"min_cluster_size": 1}, {"n_clusters": (2, 9)}])
def test_a_limit_that_does_not_bind_keeps_two_names_of_equal_rows_apart(limits):
    X, _ = make_blobs(90, centers=[[0, 0], [9, 0]], random_state=0)
    X[1] = X[0]
    found = small.select(X, labels=["a", "b", *[None] * 88], **limits)
    assert [found.names[label] for label in found.labels[:2]] == ["a", "b"]


@pytest.mark.parametrize("seed", range(3))
def test_of_too_many_clusters_the_named_ones_stay_and_must_links_hold(seed):
    X, y = make_blobs([60, 60, 12, 12], centers=[[0, 0], [20, 0], [10, 14], [10, -14]], random_state=seed)
    rows = [np.flatnonzero(y == cluster) for cluster in range(4)]
    labels = np.full(len(y), None)
    labels[rows[0][:2]], labels[rows[2][:2]], labels[rows[3][:2]] = "large", "north", "south"
    chain = [*zip(rows[1], rows[1][1:], strict=False)]
    found = small.select(
        X, labels=labels, must_link=chain, cannot_link=[(rows[0][0], rows[1][0])], n_clusters=3
    )
    assert [found.names[found.labels[rows[each][0]]] for each in (0, 2, 3)] == ["large", "north", "south"]
    assert len({*found.labels[rows[1]]}) == 1


def test_names_in_one_cluster_stay_apart_while_the_count_has_room_for_them():
    X, _ = make_blobs(120, centers=4, random_state=141, center_box=(-20, 20))
    labels = np.full(120, None)
    labels[rows := [100, 118, 89]] = "a", "b", "c"
    found = small.select(X, labels=labels, n_clusters=4)
    assert (found.n_clusters, [found.names[each] for each in found.labels[rows]]) == (4, ["a", "b", "c"])
