"""COP-k-means, PCK-means and MPCK-means as scikit-learn estimators."""

from abc import ABC, abstractmethod
from itertools import islice
from typing import Literal

import numpy as np
from sklearn.utils import check_random_state

from dcluster.algorithms.common.clusterer import Constrained
from dcluster.algorithms.common.copies import labels_if_too_few_in
from dcluster.algorithms.common.validation import (
    check_choice,
    check_count,
    check_flag,
    check_new_rows,
    check_number,
    check_rows,
)
from dcluster.algorithms.pairwise_kmeans.closure import ConstraintGraph
from dcluster.algorithms.pairwise_kmeans.objectives import FixedPenalty, LearnedMetric, Objective, nearest
from dcluster.algorithms.pairwise_kmeans.search import search, starts
from dcluster.aliases import MatrixLike, Pairs
from dcluster.data import as_constraints
from dcluster.errors import InputError
from dcluster.warn import warn

_MOST_WEIGHT = 1e100


class _PairwiseKMeans(Constrained, ABC):
    """Minimises an objective from several starts, and keeps the best."""

    n_clusters: int
    n_init: int
    max_iter: int
    random_state: int | None

    def _fit(self, X: MatrixLike, must_link: Pairs | None, cannot_link: Pairs | None) -> None:
        X = check_rows(self, X)
        check_count("n_clusters", self.n_clusters, rows=len(X))
        check_count("n_init", self.n_init)
        check_count("max_iter", self.max_iter)
        labels_if_too_few_in(X, self.n_clusters)  # only to warn: cannot-links may part equal rows
        mean = X.mean(axis=0)
        X = X - mean
        given = ConstraintGraph.of(as_constraints(must_link, cannot_link, len(X)), X)
        graph, objective = self._problem(X, given)
        centres = starts(X, graph, self.n_clusters, check_random_state(self.random_state))
        run = search(X, graph, objective, islice(centres, self.n_init), self.max_iter)
        n_violated = int(given.violated(run.labels).sum())
        self._check_outcome(given, n_violated)

        used, self.labels_ = np.unique(run.labels, return_inverse=True)
        self.cluster_centers_, self.n_iter_ = run.centres[used] + mean, run.n_iter
        self._roots = run.roots if run.roots is None or len(run.roots) == 1 else run.roots[used]
        self.details_ = {"objective": run.value, "n_violated": n_violated}

    def predict(self, X: MatrixLike) -> np.ndarray:
        return nearest(check_new_rows(self, X), self.cluster_centers_, self._roots)

    @abstractmethod
    def _problem(self, X: np.ndarray, given: ConstraintGraph) -> tuple[ConstraintGraph, Objective]:
        """Check the method's own parameters, and give the constraints that count and what to minimise."""

    def _check_outcome(self, given: ConstraintGraph, n_violated: int) -> None:
        """Soft constraints may be violated."""


class COPKMeans(_PairwiseKMeans):
    """k-means in which every constraint must hold.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    on_infeasible : {"warn", "raise"}, default="warn"
        What to do if no clustering is found that satisfies every constraint. "warn" gives the one that
        violates fewest, with a warning. "raise" raises a `ValueError`: the paper's method fails.
    n_init : int, default=10
        The number of starts. Of those that violate fewest, the least sum of squares is kept.
    max_iter : int, default=100
        The most iterations from one start.
    random_state : int or None, default=0
        Seeds the starts.

    Attributes
    ----------
    labels_, cluster_centers_, n_iter_
        As for `PCKMeans`.
    details_ : dict
        `n_violated`, the number of violated constraints, and `objective`: half of the sum of squares, plus
        more than that can ever be for each violation.

    References
    ----------
    Wagstaff, Cardie, Rogers and Schrödl (2001). Constrained k-means clustering with background
    knowledge. ICML.

    Examples
    --------
    >>> from dcluster.algorithms import COPKMeans
    >>> X = [[0], [1], [4], [9], [10]]
    >>> COPKMeans(2).fit_predict(X, must_link=[(0, 1)], cannot_link=[(1, 2)]).tolist()
    [0, 0, 1, 1, 1]
    >>> COPKMeans(2).fit(X, cannot_link=[(1, 2)]).predict([[2], [8]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        on_infeasible: Literal["warn", "raise"] = "warn",
        n_init: int = 10,
        max_iter: int = 100,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.on_infeasible = on_infeasible
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    def _problem(self, X: np.ndarray, given: ConstraintGraph) -> tuple[ConstraintGraph, Objective]:
        check_choice("on_infeasible", self.on_infeasible, ("warn", "raise"))
        # Centres lie among the rows, so no saving in the sum of squares pays for a violation of this weight.
        return given, FixedPenalty(X, given, 4 * len(X) * (X**2).sum(axis=1).max() or 1.0)

    def _check_outcome(self, given: ConstraintGraph, n_violated: int) -> None:
        if not n_violated:
            return
        problem = (
            f"COP-k-means found no clustering with n_clusters={self.n_clusters} that meets every constraint"
            if given.is_consistent
            else "The constraints contradict each other, so COP-k-means cannot satisfy them all"
        )
        if self.on_infeasible == "raise":
            raise InputError(f"{problem}.")
        warn(f"{problem}. Its labels violate {n_violated:,} of {len(given.pairs):,}.")


class PCKMeans(_PairwiseKMeans):
    """k-means with a penalty for each violated constraint.

    It minimises half of the sum of squared distances to the centres, plus `weight` for each violation.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    weight : float, default=None
        The paper's w, in the squared units of X. None takes the mean squared distance of the rows from their
        mean, so that the scale of X does not matter.
    infer_constraints : bool, default=True
        Whether to add the constraints that follow by transitivity. None are added if the given ones
        contradict each other.
    n_init : int, default=10
        The number of starts. The one with the least objective is kept.
    max_iter : int, default=100
        The most iterations from one start.
    random_state : int or None, default=0
        Seeds the starts.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Each cluster's centre.
    n_iter_ : int
        The iterations from the start that was kept.
    details_ : dict
        `objective`, and `n_violated`, the number of given constraints that are violated.

    References
    ----------
    Basu, Banerjee and Mooney (2004). Active semi-supervision for pairwise constrained clustering. SDM.

    Examples
    --------
    >>> from dcluster.algorithms import PCKMeans
    >>> X = [[0], [1], [4], [9], [10]]
    >>> PCKMeans(2).fit(X, cannot_link=[(1, 2)]).details_["n_violated"]
    0
    >>> PCKMeans(2, weight=1).fit(X, cannot_link=[(1, 2)]).details_["n_violated"]
    1
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        weight: float | None = None,
        infer_constraints: bool = True,
        n_init: int = 10,
        max_iter: int = 100,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.weight = weight
        self.infer_constraints = infer_constraints
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    def _problem(self, X: np.ndarray, given: ConstraintGraph) -> tuple[ConstraintGraph, Objective]:
        weight = (float(X.var(axis=0).sum()) or 1.0) if self.weight is None else self.weight
        if self.weight is not None:
            check_number("weight", weight, 0, _MOST_WEIGHT)
        check_flag("infer_constraints", self.infer_constraints)
        graph = given.closed() if self.infer_constraints else given
        return graph, FixedPenalty(X, graph, weight)


class MPCKMeans(_PairwiseKMeans):
    """k-means with penalties for violated constraints, under Mahalanobis metrics that it learns.

    A violated must-link costs more the farther apart its rows are, and a violated cannot-link the nearer.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    weight : float, default=0.2
        The paper's w, which multiplies every penalty. Its experiments use 1.
    metric_type : {"diag", "full"}, default="diag"
        "diag" learns a weight for each feature, and "full" a whole matrix.
    per_cluster : bool, default=False
        Whether each cluster has a metric of its own.
    reg_covar : float, default=1e-6
        The share of each feature's variance that is added to the diagonal of an inverse metric.
    infer_constraints, n_init, max_iter, random_state
        As for `PCKMeans`.

    Attributes
    ----------
    labels_, cluster_centers_, n_iter_, details_
        As for `PCKMeans`.

    References
    ----------
    Bilenko, Basu and Mooney (2004). Integrating constraints and metric learning in semi-supervised
    clustering. ICML.

    Examples
    --------
    >>> from dcluster.algorithms import MPCKMeans
    >>> X = [[0, 0.0], [5, 0.1], [9, 0.0], [0, 1.0], [4, 1.1], [9, 1.0]]
    >>> model = MPCKMeans(2).fit(X, must_link=[(0, 2), (3, 5)], cannot_link=[(0, 3)])
    >>> model.labels_.tolist(), model.predict([[7, 0.2]]).tolist()
    ([0, 0, 0, 1, 1, 1], [0])
    >>> model.metrics_.argmax(axis=1).tolist()  # the second feature counts most
    [1, 1]
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        weight: float = 0.2,
        metric_type: Literal["diag", "full"] = "diag",
        per_cluster: bool = False,
        reg_covar: float = 1e-6,
        infer_constraints: bool = True,
        n_init: int = 10,
        max_iter: int = 100,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.weight = weight
        self.metric_type = metric_type
        self.per_cluster = per_cluster
        self.reg_covar = reg_covar
        self.infer_constraints = infer_constraints
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    @property
    def metrics_(self) -> np.ndarray:
        """The learned matrix of each cluster, or its diagonal if `metric_type` is "diag"."""
        assert self._roots is not None
        metrics = self._roots**2 if self._roots.ndim == 2 else self._roots @ self._roots.mT
        return np.broadcast_to(metrics, (len(self.cluster_centers_), *metrics.shape[1:]))

    def _problem(self, X: np.ndarray, given: ConstraintGraph) -> tuple[ConstraintGraph, Objective]:
        check_number("weight", self.weight, 0, _MOST_WEIGHT)
        check_choice("metric_type", self.metric_type, ("diag", "full"))
        check_flag("per_cluster", self.per_cluster)
        check_number("reg_covar", self.reg_covar, 1e-12, 1e3)
        check_flag("infer_constraints", self.infer_constraints)
        graph = given.closed() if self.infer_constraints else given
        is_diagonal = self.metric_type == "diag"
        return graph, LearnedMetric(X, graph, self.weight, is_diagonal, self.per_cluster, self.reg_covar)
