"""What every registered algorithm promises the grid and scikit-learn."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from dcluster import InputError
from dcluster.algorithms.registry import load_estimator, parameters, registered

X, Y = make_blobs(120, centers=[(0, 0), (12, 0), (0, 12)], random_state=0)
COUNTED = [
    name for name in registered() if "n_clusters" in parameters(load_estimator(registered()[name].estimator))
]

# The checks fit some forty times. These settings shorten a search, and change nothing else.
BRIEF = {"generations": 20, "n_resamples": 3}


def make(name, **params):
    algorithm = registered()[name]
    estimator = load_estimator(algorithm.estimator)
    wanted = BRIEF | {"random_state": 0} | params
    return estimator(**{key: wanted[key] for key in wanted.keys() & parameters(estimator)}, **algorithm.fixed)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", registered())
def test_scikit_learns_checks(name):
    assert not [check for check in check_estimator(make(name), on_fail=None) if check["status"] == "failed"]


@pytest.mark.parametrize("name", registered())
def test_it_finds_three_far_blobs_in_a_pipeline_and_does_so_again(name):
    first, second = (
        make_pipeline(StandardScaler(), make(name, n_clusters=3)).fit_predict(X) for _ in range(2)
    )
    assert np.array_equal(first, second)
    assert adjusted_rand_score(Y, first) > 0.8


@pytest.mark.parametrize(
    "name", [name for name, each in registered().items() if "n_clusters" in each.cut_parameters]
)
def test_a_cut_equals_a_fit_whatever_was_cut_before(name):
    shared = make(name).prepare(X)
    for n_clusters in (5, 2, 3):
        cut = shared.set_params(n_clusters=n_clusters).cut()
        assert np.array_equal(cut, make(name, n_clusters=n_clusters).fit_predict(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", registered())
def test_huge_and_tiny_scales_give_the_clustering_of_the_ordinary_one(name):
    ordinary = make(name, n_clusters=3).fit_predict(X)
    for scale in (2.0**490, 2.0**-490):
        assert adjusted_rand_score(ordinary, make(name, n_clusters=3).fit_predict(X * scale)) == 1


@pytest.mark.parametrize("name", registered())
def test_scales_that_cannot_be_squared_are_refused(name):
    for scale in (1e300, -1e155, 1e-155, 1e-300):
        with pytest.raises(InputError, match=r"Scale the data to between 1e-150 and 1e\+150"):
            make(name).fit(X * scale)


@pytest.mark.parametrize("name", registered())
def test_a_far_outlier_is_named_once_and_hides_no_cluster(name):
    with pytest.warns(UserWarning, match="Row 120 is .* times as far") as heard:
        labels = make(name, n_clusters=4).fit_predict(np.r_[X, [[1e9, 1e9]]])
    assert len(heard) == 1
    assert adjusted_rand_score(Y, labels[:-1]) > (
        0.4 if name == "hgpa" else 0.8
    )  # which cuts into equal parts


@pytest.mark.parametrize("name", COUNTED)
@pytest.mark.parametrize(("n_distinct", "n_clusters"), [(6, 8), (1, 2)])
def test_more_clusters_than_distinct_rows_give_one_for_each_and_a_warning(name, n_distinct, n_clusters):
    which = np.arange(60) % n_distinct
    with pytest.warns(ConvergenceWarning, match="distinct"):
        fitted = make(name, n_clusters=n_clusters).fit(X[which])
    assert adjusted_rand_score(which, fitted.labels_) == 1
    if hasattr(fitted, "predict"):
        assert np.array_equal(fitted.predict(X[which]), fitted.labels_)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", registered())
def test_equal_rows_share_a_cluster_and_collinear_columns_do_no_harm(name):
    rows = np.tile(np.c_[X, X.sum(axis=1), np.ones(len(X))], (2, 1))
    first, second = make(name, n_clusters=3).fit_predict(rows).reshape(2, -1)
    assert np.array_equal(first, second)
    assert adjusted_rand_score(Y, first) > 0.8


@pytest.mark.parametrize("name", registered())
def test_it_has_estimates_and_a_docs_entry(name):
    algorithm = registered()[name]
    params = parameters(load_estimator(algorithm.estimator)) | dict(algorithm.fixed)
    for estimate in (algorithm.seconds, algorithm.memory):
        assert 0 < estimate(1000, 5, params) <= estimate(100_000, 5, params)
    assert f"`{name}`" in (Path(__file__).parents[2] / "docs/reference/algorithms.md").read_text()
