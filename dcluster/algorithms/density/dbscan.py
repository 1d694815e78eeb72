"""DBSCAN with a radius taken from the data."""

from typing import Self

import numpy as np
from sklearn import cluster

from dcluster.algorithms.common.clusterer import Clusterer
from dcluster.algorithms.common.validation import check_count, check_number, check_rows, check_space
from dcluster.aliases import EstimatorMetric, MatrixLike
from dcluster.distances.given import as_space
from dcluster.distances.neighbours import find_neighbours
from dcluster.distances.spaces import Points, Space


class DBSCAN(Clusterer):
    """scikit-learn's DBSCAN (Ester et al., 1996), with a radius that means the same on any dataset.

    Parameters
    ----------
    eps : float, default=None
        The radius, in the units of the metric. If None, it is `eps_factor` times the `eps_quantile` quantile
        of the distances to the (`min_samples` - 1)-th neighbour.
    eps_quantile : float, default=0.95
        The share of rows that are core points, when `eps_factor` is 1.
    eps_factor : float, default=1.0
        Multiplies that quantile. Above 1, it reaches the radii beyond the largest such distance.
    min_samples : int, default=10
        The rows, itself included, within the radius of a core point.
    metric : {"euclidean", "cosine", "manhattan", "precomputed"}, default="euclidean"
        With "precomputed", X is the square matrix of distances.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row; -1 is noise.
    eps_ : float
        The radius used.
    details_ : dict
        That radius, as `eps`.

    Examples
    --------
    >>> from dcluster.algorithms import DBSCAN
    >>> X = [[0], [1], [2], [10], [11], [12], [30]]
    >>> model = DBSCAN(min_samples=2, eps_quantile=0.5).fit(X)
    >>> model.labels_.tolist(), round(model.eps_, 3)
    ([0, 0, 0, 1, 1, 1, -1], 1.0)
    """

    def __init__(
        self,
        *,
        eps: float | None = None,
        eps_quantile: float = 0.95,
        eps_factor: float = 1.0,
        min_samples: int = 10,
        metric: EstimatorMetric = "euclidean",
    ) -> None:
        self.eps = eps
        self.eps_quantile = eps_quantile
        self.eps_factor = eps_factor
        self.min_samples = min_samples
        self.metric = metric

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        points = check_space(check_rows(self, X), self.metric)
        check_count("min_samples", self.min_samples)
        if self.eps is not None:
            check_number("eps", self.eps, 0, np.inf)
        self.eps_ = self._radius(points) if self.eps is None else float(self.eps)
        self.details_ = {"eps": self.eps_}
        radius, metric = max(self.eps_, float(np.finfo(np.float64).tiny)), self.metric
        if metric == "cosine":
            radius, metric = (2 * radius) ** 0.5, "euclidean"  # between unit rows
        # A tree measures each distance directly, so that rows far from the origin lose no precision.
        search = "brute" if metric == "precomputed" else "kd_tree"
        found = cluster.DBSCAN(radius, min_samples=self.min_samples, metric=metric, algorithm=search)
        self.labels_ = found.fit_predict(points.X if isinstance(points, Space) else points)
        return self

    def _radius(self, X: Points) -> float:
        check_number("eps_quantile", self.eps_quantile, 0, 1)
        check_number("eps_factor", self.eps_factor, 0, np.inf)
        if len(X) == 1:
            return 0.0
        reach = find_neighbours(as_space(X), min(max(self.min_samples - 1, 1), len(X) - 1))[0][:, -1]
        # On a lattice the quantile is a distance that many pairs share. Rounding must not split them.
        return float(self.eps_factor * np.quantile(reach, self.eps_quantile) * (1 + 1e-9))
