import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import dcluster
from dcluster.measures.external import ari
from tests.support import small
from tests.support.tables import customers, hints


def test_it_takes_some_labels_and_places_new_rows():
    X, y = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    selector = clone(small.ClusterSelector(2))
    labels = selector.fit_predict(X, labels=np.where(np.arange(90) < 20, y == 2, -1))
    assert ari(y == 2, labels) == 1
    assert selector.predict([[0.1, 9.1], [9.1, 0.1]]).tolist() == [labels[y == 2][0], labels[y == 1][0]]


def test_a_row_that_its_constraints_moved_keeps_its_label():
    X, y = make_blobs(100, centers=[[0, 0], [2.5, 0]], random_state=0)
    selector = small.ClusterSelector().fit(X, **hints(y, 60))
    assert selector.selection_.n_moved > 0
    assert selector.predict(X).tolist() == selector.labels_.tolist()
    assert selector.transform(X).argmax(axis=1).tolist() == selector.labels_.tolist()


@pytest.mark.filterwarnings("ignore:X")
def test_it_takes_categories_and_gaps():
    (frame, y), (new, classes) = customers(), customers(30, seed=1)
    frame.loc[3, "spend"] = new.loc[3, "visits"] = np.nan
    selector = small.ClusterSelector().fit(frame)
    assert ari(y, selector.labels_) == 1
    assert selector.feature_names_in_.tolist() == list(frame)
    assert selector.predict(new[new.columns[::-1]]).tolist() == selector.labels_[classes].tolist()
    assert small.ClusterSelector(1).fit(frame).predict(new).tolist() == [0] * 30


def test_column_names_may_mix_numbers_and_text():
    X, y = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    frame = pd.DataFrame(X, columns=[0, "b"])
    assert ari(y, small.ClusterSelector().fit(frame).predict(frame)) == 1


def test_it_can_be_an_inner_step_of_a_pipeline():
    X, y = make_blobs(150, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    steps = make_pipeline(StandardScaler(), small.ClusterSelector(), LogisticRegression())
    steps.set_output(transform="pandas").fit(X[:100], y[:100])
    assert steps.score(X[100:], y[100:]) == 1
    features = steps[:-1].transform(X[100:])
    assert features.columns.tolist() == ["clusterselector0", "clusterselector1", "clusterselector2"]
    np.testing.assert_allclose(features.sum(axis=1), 1)
    assert dcluster.ClusterSelector(1).fit_transform(X).tolist() == [[1.0]] * 150


@pytest.mark.filterwarnings("ignore:The candidate")
def test_column_j_of_transform_is_cluster_j_also_if_numbers_skip(tmp_path):
    X, _ = make_blobs(
        120, centers=[[x, y] for x in (0, 40, 80) for y in (0, 9)], shuffle=False, random_state=0
    )
    small.ClusterSelector(6, out=tmp_path).fit(X)
    selector = small.ClusterSelector(3, out=tmp_path, random_state=1).fit(X)
    assert selector.transform(X).argmax(axis=1).tolist() == selector.labels_.tolist()
    assert len(selector.get_feature_names_out()) == selector.labels_.max() + 1 > 3


def test_its_candidates_can_be_searched_over_like_any_parameter():
    X, y = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    selector = dcluster.ClusterSelector(candidates=KMeans(2), default_pool=False)
    search = GridSearchCV(selector, {"candidates__n_clusters": [2, 3]}, scoring="adjusted_rand_score", cv=2)
    assert search.fit(X, y).best_estimator_.n_clusters_ == 3


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_it_passes_the_checks_of_scikit_learn_with_the_real_pool():
    checks = check_estimator(dcluster.ClusterSelector(), on_fail=None, on_skip=None)
    assert {each["check_name"]: each["exception"] for each in checks if each["status"] == "failed"} == {}
