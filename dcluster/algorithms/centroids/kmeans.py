"""k-means."""

from typing import Self

import numpy as np

from dcluster.algorithms.centroids.lloyd import kmeans
from dcluster.algorithms.common.clusterer import Inductive
from dcluster.algorithms.common.rules import Centres
from dcluster.algorithms.common.validation import check_count, check_rows
from dcluster.aliases import MatrixLike


class KMeans(Inductive):
    """Lloyd's k-means as in scikit-learn, in float64 and with several starts by default.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    n_init : int, default=10
        The number of k-means++ starts. The one with the least sum of squares is kept.
    random_state : int or None, default=0
        Seeds the starts.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Each cluster's mean.
    rule_ : object
        Those centres, as `predict` uses them.
    details_ : dict
        `inertia`, the sum of squared distances from the rows to their centres.

    Examples
    --------
    >>> from dcluster.algorithms import KMeans
    >>> X = [[0, 0], [1, 0], [2, 3], [20, 9], [21, 8], [25, 7]]
    >>> model = KMeans(2).fit(X)
    >>> model.labels_.tolist(), model.predict([[19, 9]]).tolist()
    ([1, 1, 1, 0, 0, 0], [0])
    >>> model.cluster_centers_.round(1).tolist()
    [[22.0, 8.0], [1.0, 1.0]]
    """

    def __init__(self, n_clusters: int = 2, *, n_init: int = 10, random_state: int | None = 0) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        X = check_rows(self, X)
        check_count("n_clusters", self.n_clusters, rows=len(X))
        check_count("n_init", self.n_init)
        self.labels_, self.cluster_centers_, inertia = kmeans(
            X, self.n_clusters, self.n_init, self.random_state
        )
        self.rule_ = Centres(self.cluster_centers_)
        if not np.bincount(self.labels_, minlength=self.n_clusters).all():
            self.labels_ = self.rule_.predict(X).astype(np.int32)  # of equal centres, the same one
        self.details_ = {"inertia": inertia}
        return self
