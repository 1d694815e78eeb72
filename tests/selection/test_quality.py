"""The real pool on real data. The floors are 0.04 to 0.1 below what it reaches."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.metrics import adjusted_rand_score

import dcluster
from tests.support.tables import hints


@pytest.mark.parametrize(
    ("load", "unaided", "guided", "unseen"),
    [(load_iris, 0.55, 0.92, 0.75), (load_wine, 0.65, 0.92, 0.85), (load_breast_cancer, 0.65, 0.9, 0.85)],
)
def test_quality_without_constraints_with_100_and_on_unseen_rows(load, unaided, guided, unseen):
    X, y = load(return_X_y=True)
    is_fitted = np.arange(len(y)) % 10 >= 3
    session, classes = dcluster.Session(X[is_fitted]), y[is_fitted]
    assert adjusted_rand_score(classes, session.result().labels) > unaided
    for kind, pairs in hints(classes, 100).items():
        for a, b in pairs:
            session.answer(a, b, kind == "must_link")
    found = session.result()
    assert found.n_failed == 0
    assert adjusted_rand_score(classes, found.labels) > guided
    assert adjusted_rand_score(y[~is_fitted], found.model.predict(X[~is_fitted])) > unseen
