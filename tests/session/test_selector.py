import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import check_estimator

import dcluster
from dcluster.measures.external import ari
from tests.support.tables import customers, hints


@pytest.mark.usefixtures("small_pool")
def test_it_takes_some_labels_and_places_new_rows():
    X, y = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    selector = clone(dcluster.ClusterSelector(2))
    labels = selector.fit_predict(X, labels=np.where(np.arange(90) < 20, y == 2, -1))
    assert ari(y == 2, labels) == 1
    assert selector.predict([[0.1, 9.1], [9.1, 0.1]]).tolist() == [labels[y == 2][0], labels[y == 1][0]]


@pytest.mark.usefixtures("small_pool")
def test_a_row_that_its_constraints_moved_keeps_its_label():
    X, y = make_blobs(100, centers=[[0, 0], [2.5, 0]], random_state=0)
    selector = dcluster.ClusterSelector().fit(X, **hints(y, 60))
    assert selector.selection_.n_moved > 0
    assert selector.predict(X).tolist() == selector.labels_.tolist()


@pytest.mark.usefixtures("small_pool")
@pytest.mark.filterwarnings("ignore:X")
def test_it_takes_categories_and_gaps():
    (frame, y), (new, classes) = customers(), customers(30, seed=1)
    frame.loc[3, "spend"] = new.loc[3, "visits"] = np.nan
    selector = dcluster.ClusterSelector().fit(frame)
    assert ari(y, selector.labels_) == 1
    assert selector.feature_names_in_.tolist() == list(frame)
    assert selector.predict(new[new.columns[::-1]]).tolist() == selector.labels_[classes].tolist()
    assert dcluster.ClusterSelector(1).fit(frame).predict(new).tolist() == [0] * 30


@pytest.mark.usefixtures("small_pool")
def test_column_names_may_mix_numbers_and_text():
    X, y = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    frame = pd.DataFrame(X, columns=[0, "b"])
    assert ari(y, dcluster.ClusterSelector().fit(frame).predict(frame)) == 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_it_passes_the_checks_of_scikit_learn_with_the_real_pool():
    checks = check_estimator(dcluster.ClusterSelector(), on_fail=None, on_skip=None)
    assert {each["check_name"]: each["exception"] for each in checks if each["status"] == "failed"} == {}
