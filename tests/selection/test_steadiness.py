"""The result depends neither on the rows' order nor on a column's unit, and little on the seed."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import dcluster
from dcluster.algorithms import Leiden
from dcluster.algorithms.registry import resolve
from dcluster.measures.external import ari
from dcluster.preprocess.datasets.prepare import as_dataset
from dcluster.preprocess.ordering import sorted_order
from dcluster.selection.limits import Limits
from dcluster.selection.pool import pool
from dcluster.selection.pool.fits import Fit, Method
from dcluster.selection.views.copies import originals
from dcluster.selection.views.geometry import Geometry
from dcluster.selection.views.neighbourhoods import ByNeighbours
from dcluster.selection.views.views import Views


def table(n_rows=90):
    """Has no clusters, many tied distances, equal rows and gaps, so that any change shows."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(5, size=(n_rows, 3)) / 10, columns=[*"abc"])
    frame["kind"] = rng.choice([*"xyz"], n_rows)
    frame.loc[rng.random(n_rows) < 0.1, "b"] = np.nan
    return frame


def shuffled(n_rows):
    return np.random.default_rng(1).permutation(n_rows)


def test_rows_are_sorted_as_by_lexsort():
    X = table(300)[[*"abc"]].to_numpy()
    assert sorted_order(X).tolist() == np.lexsort(X.T[::-1]).tolist()


@pytest.mark.filterwarnings("ignore:X. encoded")
def test_a_mixed_table_gives_one_result_in_any_order_and_unit():
    frame, rows = table(), shuffled(90)
    other = frame.assign(a=frame.a * 1.8 + 32, b=frame.b * 2.54).iloc[rows]
    assert ari(dcluster.select(frame).labels[rows], dcluster.select(other).labels) == 1


@pytest.mark.parametrize(
    ("width", "options"),
    [
        (4, {"n_clusters": 5, "min_cluster_size": 9}),
        (120, {}),
        (3, {"metric": "precomputed", "n_clusters": 5}),
    ],
)
def test_noise_gives_one_result_in_any_order(width, options):
    X, rows = np.random.default_rng(0).normal(size=(60, width)), shuffled(60)
    first, second = (cdist(each, each) if "metric" in options else each for each in (X, X[rows]))
    assert ari(dcluster.select(first, **options).labels[rows], dcluster.select(second, **options).labels) == 1


@pytest.mark.slow
def test_fits_on_subsets_give_one_result_in_any_order_and_a_model_that_repeats_it():
    X, rows = np.random.default_rng(0).normal(size=(5500, 4)), shuffled(5500)
    found = dcluster.select(X)
    assert ari(found.labels[rows], dcluster.select(X[rows]).labels) == 1
    assert found.model.predict(X).tolist() == found.labels.tolist()


@pytest.mark.parametrize("view", ["minmax", "standard", "quantile", "balanced"])
def test_a_view_has_the_same_bits_in_any_order_and_unit(view):
    X, rows = table()[["a", "c"]].to_numpy(), shuffled(90)
    assert np.array_equal(Views(X).view(view)[rows], Views(X[rows] * [1.8, 1e3] + 32).view(view))


def test_sparse_rows_are_reduced_alike_in_any_order():
    X, rows = sparse.csr_array(np.random.default_rng(0).poisson(0.05, (250, 1100)) * 1.0), shuffled(250)
    assert np.array_equal(as_dataset(X).X[rows], as_dataset(X[rows]).X)


def nested_vectors(sizes, seed, spread=0.8):
    """Classes of those sizes, of which each belongs to one of two halves that lie apart."""
    rng, y = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    centres = rng.normal(size=(len(sizes), 120)) + 0.6 * rng.normal(size=(2, 120))[np.arange(len(sizes)) % 2]
    return centres[y] + spread * rng.normal(size=(len(y), 120)), y


@pytest.mark.parametrize("seed", range(2))
def test_many_classes_of_vectors_do_not_collapse_into_their_two_halves(seed):
    X, y = nested_vectors([10] * 30, seed)
    assert ari(y, dcluster.Session(X, random_state=seed).result().labels) > 0.9


def test_the_number_of_long_tailed_classes_leaves_the_large_ones_whole():
    X, y = nested_vectors([max(2, 120 // rank) for rank in range(1, 31)], 0)
    labels = dcluster.Session(X, n_clusters=30).result().labels
    assert (labels.max() + 1, ari(y, labels) > 0.9) == (30, True)


def test_copies_of_vectors_are_no_clusters():
    X, y = nested_vectors([30] * 4, 0, spread=1.5)
    copies = np.resize([1, 1, 1, 20], len(y))
    assert ari(y.repeat(copies), dcluster.Session(X.repeat(copies, axis=0)).result().labels) == 1


def test_near_copies_of_vectors_are_no_clusters_in_any_order():
    X, y = (each.repeat(5, axis=0) for each in nested_vectors([20] * 6, 0, spread=1.5))
    X, rows = X + 0.1 * np.random.default_rng(2).normal(size=X.shape), shuffled(len(y))
    labels = dcluster.Session(X).result().labels
    assert ari(y, labels) == ari(labels[rows], dcluster.Session(X[rows]).result().labels) == 1


def test_tight_classes_that_form_no_clusters_in_turn_are_no_near_copies():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 120)).repeat(5, axis=0) + 0.1 * rng.normal(size=(750, 120))
    assert len(originals(X)) == len(X)


@pytest.mark.parametrize(("rating", "chosen"), [(0.5, 2), (0.97, 0)])
def test_a_narrow_lead_yields_to_the_medoid_unless_its_rating_is_high(monkeypatch, rating, chosen):
    x = np.arange(200)
    labels = np.array([x % 2, x < 90, x < 100, x < 110], np.int8)
    fits = [Fit.of(Method.of(resolve("ward")), {}, "raw", "", seed=0)] * len(labels)
    monkeypatch.setattr(pool, "rate", lambda *_: rating + np.array([0.01, 0, 0, 0]))
    assert pool.ratings(Views(x[:, None] * 1.0), fits, labels, Limits(), 0).argmax() == chosen


def test_more_runs_of_leiden_agree_better_between_seeds():
    X = np.random.default_rng(0).normal(size=(600, 4))

    def agreement(n_init):
        found = [Leiden(n_init=n_init, random_state=seed).fit_predict(X) for seed in range(8)]
        return np.mean([ari(*pair) for pair in combinations(found, 2)])

    assert agreement(6) > agreement(1)


def test_a_new_row_between_three_clusters_is_not_laid_out_in_a_fourth():
    anchors, layout = np.eye(3, dtype=np.float32), np.array([[9.0, 0, 0], [0, 8, 0], [0, 0, 10]])
    between = np.full((1, 3), 0.3)
    assert ByNeighbours(anchors, layout, 3, is_medoid=True).transform(between).tolist() == [[0, 8, 0]]
    assert ByNeighbours(anchors, layout, 3, is_median=True).transform(between).tolist() == [[0, 0, 0]]


def test_many_fine_cuts_of_vectors_do_not_outvote_a_coarse_one_that_is_as_good(monkeypatch):
    X = np.random.default_rng(0).normal(size=(120, 128))
    views = Views(X, Geometry.of(as_dataset(X)))
    labels = np.array([np.arange(120) // 40, *(np.roll(np.arange(120) // 20, shift) for shift in range(3))])
    fits = [Fit.of(Method.of(resolve("ward")), {}, "principal", "", seed=0)] * len(labels)
    monkeypatch.setattr(pool, "rate", lambda *_: np.array([0.69, 0.7, 0.7, 0.7]))
    assert pool.ratings(views, fits, labels, Limits(), 0).argmax() == 0
