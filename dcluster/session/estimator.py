"""`select` as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from dcluster.algorithms.common.validation import check_count, check_matrix
from dcluster.aliases import Candidates, Labels, Location, MetricName, MissingValues, Pairs, TableLike
from dcluster.data.tables.arrays import is_sparse
from dcluster.data.tables.frames import as_column, as_frame
from dcluster.preprocess.checksums import row_hashes
from dcluster.selection.model import Model
from dcluster.selection.model.certainty import favouring
from dcluster.selection.model.gaps import GapLabeller
from dcluster.session.selection import Selection
from dcluster.session.session import Session

if TYPE_CHECKING:
    from distributed import Client


class ClusterSelector(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """`select` as a scikit-learn estimator: it chooses a clustering, and places new rows in it.

    `transform` gives each cluster's probability, so the selector can also be an inner step of a pipeline.

    Parameters
    ----------
    n_clusters : int or (int, int), default=None
        The number of clusters, or a range as (fewest, most). By default it is chosen too.
    metric, text, text_model, weights, missing, not_missing
        How rows are read and compared, as for `select`.
    min_cluster_size, outliers
        What becomes of small clusters and of far rows, as for `select`.
    candidates, default_pool
        What is chosen among, as for `select`.
    workers, out, time_budget, random_state
        How the candidates are fitted and kept, as for `select`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster.
    n_clusters_ : int
        The number of clusters.
    selection_ : Selection or None
        What `select` returned; None if `n_clusters` is 1, which leaves nothing to choose.
    model_ : Model or None
        That selection's model, or None likewise.
    classifier_ : object
        Its `predict` places rows. It is `model_`, if there is one.
    n_features_in_, feature_names_in_
        The number of fitted columns, and their names if X was a DataFrame that named them all by text.

    Examples
    --------
    >>> import dcluster
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], shuffle=False, random_state=0)
    >>> selector = dcluster.ClusterSelector(n_clusters=3)
    >>> selector.fit_predict(X, cannot_link=[(0, 89)])[::30].tolist()
    [0, 1, 2]
    >>> selector.predict([[0, 8]]).tolist()
    [2]
    >>> selector.transform([[0, 8]]).round(1).tolist()
    [[0.0, 0.0, 1.0]]
    """

    labels_: np.ndarray
    selection_: Selection | None
    model_: Model | None

    def __init__(
        self,
        n_clusters: int | tuple[int, int] | None = None,
        *,
        metric: MetricName = "auto",
        min_cluster_size: int | None = None,
        outliers: bool = False,
        text: str | Sequence[str] | None = None,
        text_model: Location | None = None,
        weights: Mapping[str, float] | None = None,
        missing: MissingValues | None = None,
        not_missing: MissingValues | None = None,
        candidates: Candidates | None = None,
        default_pool: bool = True,
        workers: int | None = None,
        out: Location | None = None,
        time_budget: float | None = None,
        random_state: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.min_cluster_size = min_cluster_size
        self.outliers = outliers
        self.text = text
        self.text_model = text_model
        self.weights = weights
        self.missing = missing
        self.not_missing = not_missing
        self.candidates = candidates
        self.default_pool = default_pool
        self.workers = workers
        self.out = out
        self.time_budget = time_budget
        self.random_state = random_state

    def fit(
        self,
        X: TableLike,
        y: object = None,
        *,
        must_link: Pairs | None = None,
        cannot_link: Pairs | None = None,
        labels: Labels | None = None,
        by_index: bool | None = None,
        client: "Client | None" = None,
    ) -> Self:
        """Choose the clustering.

        Parameters
        ----------
        X : array-like, DataFrame, sparse matrix or list of str
            The rows. A DataFrame may have categories and gaps.
        y : object, default=None
            Ignored. Pass the classes of some rows as `labels`.
        must_link, cannot_link, labels, by_index, client
            As for `select`.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        frame = as_frame(X)
        if frame is not None and any(isinstance(name, str) for name in frame.columns):
            frame = frame.rename(columns=str)  # scikit-learn refuses names of mixed types
        X = X if frame is None else frame
        X = check_matrix(self, X) if _is_array(X) else validate_data(self, X, skip_check_array=True)
        n_rows = X.shape[0] if is_sparse(X) else len(X)
        if not isinstance(self.n_clusters, tuple | list | range):
            check_count("n_clusters", 2 if self.n_clusters is None else self.n_clusters, rows=n_rows)
        if self.n_clusters == 1:
            self.selection_, self.model_, self.labels_ = None, None, np.zeros(n_rows, dtype=np.int32)
            self.n_clusters_, self.classifier_ = 1, DummyClassifier().fit(X, self.labels_)
            return self
        session = Session(
            X,
            must_link=must_link,
            cannot_link=cannot_link,
            labels=labels,
            by_index=by_index,
            client=client,
            **self.get_params(deep=False),
        )
        self.selection_ = found = session.result()
        result = session.keep()
        self.labels_, self.n_clusters_ = found.labels, found.n_clusters
        self.model_ = self.classifier_ = found.model
        self._hashes, first = np.unique(row_hashes(result.task.dataset.unfilled), return_index=True)
        self._parts, self._known = result.model, result.fitted_labels[first]
        return self

    def fit_predict(self, X: TableLike, y: object = None, **kwargs: object) -> np.ndarray:
        """Call `fit`, and return `labels_`.

        Parameters
        ----------
        X : array-like, DataFrame, sparse matrix or list of str
            The rows, as for `fit`.
        y : object, default=None
            Ignored.
        **kwargs
            Passed to `fit`.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Each row's cluster.
        """
        return ClusterMixin.fit_predict(self, X, y, **kwargs)

    def predict(self, X: TableLike) -> np.ndarray:
        """The cluster of each row. A fitted row keeps its label, even if its constraints moved it.

        Parameters
        ----------
        X : array-like, DataFrame, sparse matrix or list of str
            Rows of the kind that was fitted. A DataFrame's columns are matched by name.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Each row's cluster.
        """
        X = self._checked(X)
        if self.model_ is None:
            return self.classifier_.predict(X)
        return np.concatenate(self._parts.apply(self._labels, X))

    def transform(self, X: TableLike) -> np.ndarray:
        """The probability of each cluster, for each row.

        Parameters
        ----------
        X : array-like, DataFrame, sparse matrix or list of str
            As for `predict`.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_clusters)
            Column j is cluster j, as in `Model.predict_proba`. A row's highest is that of the cluster that
            `predict` gives, unless the row is an outlier.
        """
        X = self._checked(X)
        if self.model_ is None:
            return self.classifier_.predict_proba(X)
        return self._parts.by_number(np.vstack(self._parts.apply(self._memberships, X)))

    @property
    def _n_features_out(self) -> int:
        return 1 if self.model_ is None else int(self._parts.labeller.clusters[-1]) + 1

    def _labels(self, labeller: GapLabeller, matrix: np.ndarray) -> np.ndarray:
        is_fitted, labels = self._fitted_labels(matrix)
        return np.where(is_fitted, labels, labeller.labels(matrix))

    def _memberships(self, labeller: GapLabeller, matrix: np.ndarray) -> np.ndarray:
        found, (is_fitted, labels) = labeller.memberships(matrix), self._fitted_labels(matrix)
        own = labeller.labeller.clusters.searchsorted(labels)
        return favouring(found.T, np.where(is_fitted & (labels >= 0), own, found.argmax(axis=1))).T

    def _fitted_labels(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which encoded rows equal a fitted one, and that one's label."""
        hashes = row_hashes(matrix)
        at = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        return self._hashes[at] == hashes, self._known[at]

    def _checked(self, X: Any) -> Any:
        """X, validated as scikit-learn expects unless it is a table or has to hold categories."""
        check_is_fitted(self)
        is_table = not _is_array(X) or (self.model_ and not self._parts.encoder.is_plain)
        return X if is_table else check_matrix(self, X, reset=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.pairwise = True, self.metric == "precomputed"
        return tags


def _is_array(X: Any) -> bool:
    return as_frame(X) is None and as_column(X) is None and not is_sparse(X)
