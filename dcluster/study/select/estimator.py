"""`select` as a scikit-learn estimator."""

import os
from typing import Any, Self

import numpy as np
import pandas as pd
from distributed import Client
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from dcluster.algorithms.validation import check_count, check_rows
from dcluster.distances.nearest import sample_rows
from dcluster.study.select.selection import Selection
from dcluster.study.select.workflow import select

_TRIAL_ROWS, _TRAINING_ROWS = 4000, 50_000


class ClusterSelector(ClusterMixin, BaseEstimator):
    """Chooses a clustering as `dcluster.select` does, whose parameters these are, and places new rows in it.

    Attributes:
        labels_: Each row's cluster.
        n_clusters_: Their number.
        selection_: What `select` returned; None if `n_clusters` is 1, which leaves nothing to choose.
        classifier_: What `predict` uses: of a few classifiers, the one that best reproduces `labels_` on
            rows that it was not trained on.
    """

    selection_: Selection | None

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        workers: int | None = None,
        out: str | os.PathLike[str] | None = None,
        time_budget: float | None = None,
        random_state: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.workers = workers
        self.out = out
        self.time_budget = time_budget
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        labels: Any = None,
        client: Client | None = None,
    ) -> Self:
        """Choose the clustering. `y` is ignored; pass the classes of some rows as `labels`."""
        X = check_rows(self, X)
        check_count("n_clusters", 2 if self.n_clusters is None else self.n_clusters, rows=len(X))
        if self.n_clusters == 1:
            self.selection_, self.labels_ = None, np.zeros(len(X), dtype=np.int32)
        else:
            hints = {"must_link": must_link, "cannot_link": cannot_link, "labels": labels}
            self.selection_ = select(X, **hints, client=client, **self.get_params())
            self.labels_ = self.selection_.labels
        self.n_clusters_ = int(self.labels_.max()) + 1
        self.classifier_ = _imitator(X, self.labels_, self.random_state)
        self._hashes, first = np.unique(_hashes(X), return_index=True)
        self._known = self.labels_[first]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each row. One that was fitted keeps its own."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        hashes = _hashes(X)
        at = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        return np.where(self._hashes[at] == hashes, self._known[at], self.classifier_.predict(X))


def _hashes(X: np.ndarray) -> np.ndarray:
    return pd.util.hash_pandas_object(pd.DataFrame(X), index=False).to_numpy()


def _imitator(X: np.ndarray, labels: np.ndarray, seed: int) -> BaseEstimator:
    classifiers = [
        make_pipeline(StandardScaler(), KNeighborsClassifier(1)),
        KNeighborsClassifier(1),
        ExtraTreesClassifier(50, random_state=seed),
        make_pipeline(StandardScaler(), LogisticRegression(C=10, max_iter=1000)),
    ]
    rows = np.random.default_rng(seed).permutation(len(X))[:_TRIAL_ROWS]
    test, train = np.split(rows, [len(rows) // 4])
    best = classifiers[0]
    if np.ptp(labels[train]):
        best = max(
            classifiers,
            key=lambda each: clone(each).fit(X[train], labels[train]).score(X[test], labels[test]),
        )
    rows = np.union1d(sample_rows(len(X), _TRAINING_ROWS), np.unique(labels, return_index=True)[1])
    return best.fit(X[rows], labels[rows])
