"""The base class of the estimators."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from dcluster.aliases import MatrixLike


class Clusterer(ClusterMixin, BaseEstimator):
    """A scikit-learn clusterer, with the types and the docstrings that all of ours share."""

    labels_: np.ndarray
    n_features_in_: int
    feature_names_in_: np.ndarray

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Cluster the rows of X.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers. They are not scaled here.
        y : object, default=None
            Ignored.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        raise NotImplementedError

    def fit_predict(self, X: MatrixLike, y: object = None, **kwargs: object) -> np.ndarray:
        """Call `fit`, and return `labels_`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, as for `fit`.
        y : object, default=None
            Ignored.
        **kwargs
            Passed to `fit`, such as `must_link` where it takes that.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Each row's cluster.
        """
        return super().fit_predict(X, y, **kwargs)
