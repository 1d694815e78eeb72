"""Estimators that build a tree once and cut it at any number of clusters."""

from typing import Any, Literal, Self

import numpy as np

from dcluster.algorithms.common.clusterer import Cuttable
from dcluster.algorithms.common.copies import distinct_labels, labels_if_too_few
from dcluster.algorithms.common.validation import check_choice, check_count, check_rows, check_space
from dcluster.algorithms.hierarchical.chain import chain_linkage
from dcluster.algorithms.hierarchical.dendrogram import cut_linkage, to_linkage
from dcluster.algorithms.hierarchical.mst import spanning_tree
from dcluster.aliases import EstimatorMetric, MatrixLike
from dcluster.distances.spaces import Cosine, Space, chord_to_cosine
from dcluster.errors import InputError


class TreeClusterer(Cuttable):
    """A `Cuttable` whose `prepare` leaves a tree over all rows in `linkage_`."""

    n_clusters: Any
    linkage_: np.ndarray

    def prepare(self, X: MatrixLike) -> Self:
        X = check_rows(self, X)
        self.linkage_, self._distinct = self._grow(X), distinct_labels(X)
        return self

    def cut(self) -> np.ndarray:
        check_count("n_clusters", self.n_clusters, rows=len(self.linkage_) + 1)
        few = labels_if_too_few(self.n_clusters, self._distinct)
        self.labels_ = cut_linkage(self.linkage_, self.n_clusters) if few is None else few
        return self.labels_

    def _grow(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class Agglomerative(TreeClusterer):
    """Single, average, complete or Ward linkage.

    Single linkage is read off the minimum spanning tree. The others hold all distances: 8 n^2 bytes.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    linkage : {"single", "average", "complete", "ward"}, default="ward"
        The distance between two clusters: that of their nearest rows, the mean over all pairs of rows, that
        of their farthest rows, or the rise in the sum of squares.
    metric : {"euclidean", "cosine", "manhattan", "precomputed"}, default="euclidean"
        Ward's linkage takes only "euclidean". Under "manhattan" and "precomputed", single linkage holds all
        distances too.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row.
    linkage_ : ndarray of shape (n_merges, 4)
        The tree, in SciPy's format.
    n_features_in_, feature_names_in_
        The number of fitted columns, and their names if X was a DataFrame that named them all by text.

    Examples
    --------
    >>> from dcluster.algorithms import Agglomerative
    >>> X = [[0], [1], [5], [7], [20], [23]]
    >>> model = Agglomerative(2, linkage="average").prepare(X)
    >>> model.cut().tolist()
    [0, 0, 0, 0, 1, 1]
    >>> model.set_params(n_clusters=3).cut().tolist()  # the same tree
    [0, 0, 1, 1, 2, 2]
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        linkage: Literal["single", "average", "complete", "ward"] = "ward",
        metric: EstimatorMetric = "euclidean",
    ) -> None:
        self.n_clusters = n_clusters
        self.linkage = linkage
        self.metric = metric

    def _grow(self, X: np.ndarray) -> np.ndarray:
        check_choice("linkage", self.linkage, ("single", "average", "complete", "ward"))
        points = check_space(X, self.metric)
        if self.linkage == "ward" and isinstance(points, Space):
            raise InputError(f"Ward's linkage needs the euclidean metric, not {self.metric}.")
        if len(X) == 1 or (self.linkage == "single" and not isinstance(points, Space)):
            return to_linkage(*spanning_tree(X))
        if self.linkage == "single" and isinstance(points, Cosine):
            joins, chords = spanning_tree(points.X)
            return to_linkage(joins, chord_to_cosine(chords))
        return chain_linkage(points, self.linkage)
