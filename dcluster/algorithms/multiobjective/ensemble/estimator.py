"""The consensus of labelings, as a function and as an estimator."""

from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np

from dcluster.algorithms.base import Member
from dcluster.algorithms.centroids.kmeans import KMeans
from dcluster.algorithms.common.clusterer import Clusterer
from dcluster.algorithms.common.copies import labels_if_too_few_in
from dcluster.algorithms.common.validation import check_choice, check_count, check_rows
from dcluster.algorithms.multiobjective.ensemble.methods import METHODS, anmi
from dcluster.algorithms.multiobjective.members import (
    default_counts,
    default_members,
    read_members,
    refit,
    sampled_silhouette,
    stack_labelings,
)
from dcluster.aliases import Labelings, MatrixLike
from dcluster.measures.external import NOISE, canonical

Method = Literal["best", "cspa", "hgpa", "mcla"]


def consensus(
    labelings: Labelings,
    *,
    n_clusters: int | None = None,
    method: Method = "best",
    random_state: int | None = 0,
) -> np.ndarray:
    """One clustering that agrees with many (Strehl and Ghosh 2002). It needs no features.

    Parameters
    ----------
    labelings : list of array-like, mapping or DataFrame
        One labeling per item, or per column of a DataFrame. Labels are numbers or text, and need not match
        between labelings. -1, None and NaN leave a row out of that labeling.
    n_clusters : int, default=None
        The most clusters to return. By default, as many as the finest labeling has.
    method : {"best", "cspa", "hgpa", "mcla"}, default="best"
        "cspa" cuts the graph of how often two rows are together, "hgpa" cuts the hypergraph of the clusters,
        and "mcla" groups the clusters. "best" takes whichever has the highest average NMI with the labelings.
        "hgpa" needs the package mtkahypar, the other two need pymetis, and "best" needs both.
    random_state : int or None, default=0
        The seed.

    Returns
    -------
    labels : ndarray of shape (n_samples,)
        The cluster of each row, numbered by first appearance; -1 for a row that is in no labeling.

    Examples
    --------
    >>> import dcluster
    >>> labelings = [[1, 1, 1, 2, 2, 3, 3], list("bbbccaa"), [1, 2, None, 1, 2, None, None]]
    >>> dcluster.consensus(labelings).tolist()
    [0, 0, 0, 1, 1, 2, 2]
    """
    return _combine(stack_labelings(labelings), n_clusters, method, random_state)[0]


class Consensus(Clusterer):
    """`dcluster.consensus` as an estimator, over the `members` given to `fit`.

    Without members it combines k-means, Genie and single linkage at `n_clusters` (by default, where
    k-means has its best silhouette) and at one and two clusters more.

    Parameters
    ----------
    n_clusters : int, default=None
        The most clusters. By default, as many as the finest of the given members has.
    method : {"best", "cspa", "hgpa", "mcla"}, default="best"
        As for `dcluster.consensus`.
    random_state : int or None, default=0
        The seed.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row.
    details_ : dict
        The `method` that gave the labels, and as `anmi` the average NMI of each method that ran.

    Examples
    --------
    >>> from dcluster.algorithms import Consensus
    >>> X = [[0], [1], [3], [20], [21], [23], [50], [51], [53]]
    >>> Consensus(3).fit_predict(X).tolist()
    [0, 0, 0, 1, 1, 1, 2, 2, 2]
    """

    details_: dict[str, Any]

    def __init__(
        self, n_clusters: int | None = None, *, method: Method = "best", random_state: int | None = 0
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.random_state = random_state

    def fit(
        self, X: MatrixLike, y: object = None, *, members: Iterable[Member] | Labelings | None = None
    ) -> Self:
        """Combine the members' labels.

        Parameters
        ----------
        X, y
            As for `KMeans.fit`.
        members : iterable of Member, default=None
            Clusterings of X. Bare labelings do too. By default, those of k-means, Genie and single linkage.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        X = check_rows(self, X)
        n_clusters = self.n_clusters
        if members is None:
            check_choice("method", self.method, ("best", *METHODS))
            rng = np.random.default_rng(self.random_state)
            n_clusters = _best_count(X, rng) if n_clusters is None else n_clusters
            check_count("n_clusters", n_clusters, rows=len(X))
            if self.n_clusters and (few := labels_if_too_few_in(X, n_clusters)) is not None:
                self.labels_, self.details_ = few, {"method": self.method, "anmi": {}}
                return self
            members = default_members(X, range(n_clusters, n_clusters + 3), rng)
        labelings, _ = read_members(members, len(X))
        self.labels_, self.details_ = _combine(labelings, n_clusters, self.method, self.random_state)
        return self


def _best_count(X: np.ndarray, rng: np.random.Generator) -> int:
    counts, silhouette = default_counts(len(X)), sampled_silhouette(X, rng)
    fits = refit([KMeans(k, n_init=3) for k in counts], X, int(rng.integers(2**31)))
    return counts[np.argmax([-1.0 if labels is None else silhouette(labels) for labels in fits])]


def _combine(
    labelings: np.ndarray, n_clusters: int | None, method: str, seed: int | None
) -> tuple[np.ndarray, dict[str, Any]]:
    check_choice("method", method, ("best", *METHODS))
    n_clusters = int(labelings.max()) + 1 if n_clusters is None else n_clusters
    check_count("n_clusters", n_clusters, rows=labelings.shape[1])
    covered = (labelings != NOISE).any(axis=0)
    ordered = np.array(sorted(labelings[:, covered], key=np.ndarray.tobytes))  # their order must not matter
    results = {
        name: METHODS[name](ordered, int(n_clusters), np.random.default_rng(seed))
        for name in (METHODS if method == "best" else [method])
    }
    scores = {name: anmi(labels, ordered) for name, labels in results.items()}
    winner = max(scores, key=scores.__getitem__)
    labels = np.full(len(covered), NOISE)
    labels[covered] = results[winner]
    return canonical(labels), {"method": winner, "anmi": scores}
