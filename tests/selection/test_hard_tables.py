"""Counts, amounts that are often 0, wide tables, units, and small or many well-separated groups."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_circles, make_moons

import dcluster
from dcluster.algorithms.hierarchical.well_separated import WellSeparated
from dcluster.measures.external import ari
from dcluster.preprocess import as_dataset
from dcluster.selection.pool.rating.blobs import are_blobs
from dcluster.selection.pool.rating.small_groups import with_small_groups
from dcluster.selection.task import Task
from dcluster.selection.views.principal import LogShares
from dcluster.selection.views.tails import has_long_tails
from dcluster.selection.views.traits import is_counts, traits_of
from tests.benchmarks.hard_tables import balances, far_blobs, gene_counts, labels_of, many_blobs, rare_group
from tests.support.tables import embeddings


def views_planned(X):
    return {fit.view for fit in Task.of(as_dataset(X)).planned}


def test_hundreds_of_separated_blobs_are_counted_in_any_units():
    X, y = many_blobs(0, 200)
    model = WellSeparated().fit(X * np.geomspace(1e-6, 1e6, 8))
    assert ari(y, model.labels_) == 1
    np.testing.assert_array_equal(WellSeparated().fit_predict(X), model.labels_)


@pytest.mark.parametrize("draw", ["normal", "uniform", "poisson"])
@pytest.mark.parametrize("width", [1, 3, 40])
def test_one_cloud_has_no_gap_and_neither_have_whole_numbers(draw, width):
    X = getattr(np.random.default_rng(0), draw)(size=(500, width))
    assert not WellSeparated().fit_predict(X).any()


def test_copies_of_a_row_are_no_cluster():
    X = np.random.default_rng(0).normal(size=(40, 5)).repeat(10, axis=0)
    assert not WellSeparated().fit_predict(X).any()


def test_a_small_group_is_set_apart_unless_that_costs_the_large_clusters():
    y = np.repeat([0, 1, 2], [600, 385, 15])
    X, merged, coarse = np.zeros((1000, 1)), np.minimum(y, 1), y // 2
    assert with_small_groups(np.array([0.9, 0.89]), X, np.array([merged, y]), coarse).argmax() == 1
    assert with_small_groups(np.array([0.9, 0.3]), X, np.array([merged, coarse]), coarse).tolist() == [
        0.9,
        0.3,
    ]


def test_two_far_blobs_are_not_cut_along_a_column_of_noise():
    X, y = make_blobs([60, 30], centers=[[20, 5], [50, 5]], shuffle=False, random_state=0)
    assert ari(y, dcluster.select(X.round(1)).labels) == 1


@pytest.mark.parametrize(("n_rows", "k", "n_noise"), [(30, 2, 3), (45, 3, 6), (600, 3, 1)])
def test_far_blobs_are_found_beside_any_noise(n_rows, k, n_noise):
    X, y = far_blobs(1, n_rows, k, n_noise)
    assert ari(y, labels_of(X)) == 1


def test_a_separated_group_of_two_touching_blobs_is_no_blob():
    y = np.arange(150) % 3
    X, coarse = np.random.default_rng(0).normal(size=(150, 2)) + np.c_[[0, 4, 30]][y] * [1, 0], y // 2
    assert are_blobs(X, np.array([coarse, y]), y, y)
    assert not are_blobs(X, np.array([coarse, y]), coarse, y)
    assert not are_blobs(X, np.array([0 * y]), 0 * y, y)


@pytest.mark.slow
def test_five_hundred_clusters_are_found():
    X, y = many_blobs(0, 500)
    assert ari(y, labels_of(X)) > 0.99


@pytest.mark.slow
def test_a_group_of_one_percent_is_found_among_many_rows():
    X, y = rare_group(0, 190_000)
    assert ari(y, labels_of(X)) > 0.999


def test_counts_are_told_from_pixels_ratings_and_fractions():
    counts, rng = gene_counts(0, 200, 60)[0], np.random.default_rng(0)
    assert is_counts(counts)
    assert not is_counts(counts / 3)
    pixels = rng.normal(0, 200, (200, 60)).round().clip(0, 255)
    assert not is_counts(pixels)
    assert not is_counts(pixels * np.r_[10, np.ones(59)])
    assert not is_counts(np.column_stack([rng.integers(3, size=(200, 59)), counts[:, 0]]))


def test_log_shares_ignore_the_total_and_take_any_new_row():
    rows = LogShares(4).transform(np.array([[1.0, 3], [10, 30], [0, 0], [-5, 4]]))
    np.testing.assert_allclose(rows, np.log1p([[1, 3], [1, 3], [0, 0], [0, 4]]))


@pytest.mark.parametrize(
    "make",
    [
        lambda: gene_counts(0, 300, 300, k=3),
        lambda: gene_counts(3, 300, 80, k=3),
        lambda: balances(0, 300),
        lambda: embeddings(300, topics=12, width=80),
    ],
)
def test_the_classes_are_found_and_a_saved_model_finds_them_in_new_rows(make, tmp_path):
    X, y = make()
    found = dcluster.select(X[:240])
    found.model.save(tmp_path)
    labels = dcluster.load_model(tmp_path).predict(X)
    np.testing.assert_array_equal(labels[:240], found.labels)
    assert found.n_failed == 0
    assert min(ari(y[:240], found.labels), ari(y[240:], labels[240:])) > 0.85


def test_the_zeros_of_an_amount_stand_apart_and_those_of_a_count_do_not():
    X = balances(0, 300, held=2, others=9)[0]
    assert has_long_tails(X)
    assert not has_long_tails(np.random.default_rng(0).geometric(0.2, (300, 1)).clip(max=14) - 1.0)


def test_one_more_column_changes_the_shares_of_the_ratings_little():
    X = np.random.default_rng(0).normal(size=(200, 130))
    traits = [traits_of(X[:, :width]) for width in range(20, 131)]
    assert np.abs(np.diff([each.vector_share for each in traits])).max() < 0.06
    assert (
        np.abs(np.diff([(each.table_share, each.scaled_share) for each in traits[5:]], axis=0)).max() < 0.06
    )
    assert views_planned(X[:, :95]) == views_planned(X[:, :96]) == views_planned(X[:, :101] + 9)


@pytest.mark.parametrize("width", [95, 96])
def test_clusters_that_differ_in_level_are_found_in_either_kind_of_data(width):
    y = np.arange(150) % 3
    X = 1.5 * (y[:, None] - 1) + np.random.default_rng(0).normal(size=(150, width))
    assert ari(y, labels_of(X)) == 1


def test_two_columns_give_one_result_at_any_ratio_of_their_ranges():
    X = np.random.default_rng(0).random((100, 2))
    np.testing.assert_array_equal(labels_of(X * [5, 1]), labels_of(X * [500, 1]))


@pytest.mark.parametrize("width", [5, 40])
def test_the_unit_of_a_column_does_not_change_the_result(width):
    X = np.random.default_rng(0).normal(size=(80, width))
    np.testing.assert_array_equal(labels_of(X), labels_of(X * np.r_[1000, np.ones(width - 1)]))


def test_segments_by_zeros_are_found_beside_a_category():
    X, y = balances(0)
    frame = pd.DataFrame(X).add_prefix("b").assign(region=np.random.default_rng(9).choice([*"abc"], len(y)))
    assert ari(y, labels_of(frame)) == 1


def test_a_gap_in_the_numbers_counts_in_a_mixed_table():
    rng, y = np.random.default_rng(0), np.arange(150) % 2
    frame = pd.DataFrame(8 * y[:, None] + rng.normal(size=(150, 3))).add_prefix("x")
    desk = rng.choice([*"ab"], 150)
    assert ari(y, labels_of(frame.assign(desk=desk, floor=np.where(rng.random(150) < 0.9, desk, "a")))) == 1


@pytest.mark.parametrize("shape", [partial(make_circles, factor=0.4), make_moons], ids=["rings", "moons"])
def test_shapes_beside_a_far_blob_are_not_taken_for_one_blob(shape):
    X, y = shape(150, noise=0.04, random_state=0)
    blob = np.random.default_rng(0).normal(size=(150, 2)) * 0.55 + 6
    assert ari(np.append(y, [2] * 150), dcluster.select(np.vstack([X, blob])).labels) == 1
