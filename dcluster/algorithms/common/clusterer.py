"""The base classes of the estimators. A method that overrides one of theirs inherits its docstring."""

import inspect
import re
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from dcluster.algorithms.common.rules import DecisionRule
from dcluster.algorithms.common.validation import check_new_rows
from dcluster.aliases import MatrixLike, Pairs

_SHARED_ATTRIBUTES = """n_features_in_, feature_names_in_
    The number of fitted columns, and their names if X was a DataFrame that named them all by text.
"""


class Clusterer(ClusterMixin, BaseEstimator):
    """A scikit-learn clusterer, with the types and the docstrings that all of ours share."""

    labels_: np.ndarray
    n_features_in_: int
    feature_names_in_: np.ndarray

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Add the attributes that every estimator has to the section Attributes of our docstrings."""
        super().__init_subclass__(**kwargs)
        if cls.__doc__ and cls.__module__.startswith("dcluster.algorithms."):
            section = r"Attributes\n-+\n(.+\n)+"
            cls.__doc__ = re.sub(section, rf"\g<0>{_SHARED_ATTRIBUTES}", inspect.cleandoc(cls.__doc__))

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Cluster the rows of X.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers. They are not scaled here. `KPrototypes` and `LatentClass` also take a DataFrame's
            text, categorical and Boolean columns, or a matrix in which those are one-hot encoded.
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


class Cuttable(Clusterer):
    """A clusterer whose costly part, such as a tree or an embedding, serves many clusterings.

    The grid prepares once, then alternates `set_params` of the registration's `cut_parameters` with `cut`.
    So `prepare` must read none of those, and a cut must not depend on the cuts taken before it.
    """

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        self.prepare(X).cut()
        return self

    def prepare(self, X: MatrixLike) -> Self:
        """Build the tree, graph or front that serves every `n_clusters`. Call `cut` for labels.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, as for `fit`.

        Returns
        -------
        self : object
            The estimator, ready for `cut`.
        """
        raise NotImplementedError

    def cut(self) -> np.ndarray:
        """Cluster what `fit` or `prepare` built, for the current `n_clusters`.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Each row's cluster. They also become `labels_`.
        """
        raise NotImplementedError


class Inductive(Clusterer):
    """A clusterer that can place rows that it was not fitted on: by default, with its `rule_`."""

    rule_: DecisionRule

    def predict(self, X: MatrixLike) -> np.ndarray:
        """The nearest or most likely cluster of each row of X.

        No constraint applies, so a row that had some may have another cluster in `labels_`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the fitted features. They must be a DataFrame if the fit was on one with categories.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Each row's cluster.
        """
        X = check_new_rows(self, X)
        return self.rule_.predict(X)


class Constrained(Inductive):
    """A clusterer that learns from must-link and cannot-link constraints."""

    def fit(
        self,
        X: MatrixLike,
        y: object = None,
        *,
        must_link: Pairs | None = None,
        cannot_link: Pairs | None = None,
    ) -> Self:
        """Cluster the rows of X, guided by constraints.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers. They are not scaled here.
        y : object, default=None
            Ignored.
        must_link, cannot_link : array-like of shape (n_pairs, 2), default=None
            Pairs of row numbers that belong together, and pairs that do not.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._fit(X, must_link, cannot_link)
        return self

    def _fit(self, X: MatrixLike, must_link: Pairs | None, cannot_link: Pairs | None) -> None:
        raise NotImplementedError
