"""Lloyd's iterations under an objective with constraints, from several starts."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dcluster.algorithms.common.rules import cheapest
from dcluster.algorithms.pairwise_kmeans.assignment import Assigner
from dcluster.algorithms.pairwise_kmeans.closure import ConstraintGraph
from dcluster.algorithms.pairwise_kmeans.objectives import Objective
from dcluster.jit import kernel


class Run(NamedTuple):
    """The labels, the centres and roots of metrics that gave them, and the objective's value there."""

    labels: np.ndarray
    centres: np.ndarray
    roots: np.ndarray | None
    value: float
    n_iter: int


def search(
    X: np.ndarray, graph: ConstraintGraph, objective: Objective, starts: Iterable[np.ndarray], max_iter: int
) -> Run:
    """The run of least objective. Each ends when it meets labels that it has had before."""
    assigner, is_free = Assigner(graph), np.ones(len(X), bool)
    is_free[graph.rows] = False

    def descend(centres: np.ndarray) -> Run:
        terms, linked, seen = objective.start(centres), None, set()
        for n_iter in range(max_iter + 1):
            labels, least = cheapest(terms.costs)
            linked, paid = assigner.assign(terms.costs.T[graph.rows].copy(), terms.penalties, linked)
            labels[graph.rows] = linked
            key = labels.astype(np.min_scalar_type(len(centres))).tobytes()
            if key in seen or n_iter == max_iter:
                break
            seen.add(key)
            centres = _centres(X, labels, len(centres))
            terms = objective.update(centres, labels, terms)
        return Run(labels, centres, terms.roots, paid + float(least[is_free].sum()), n_iter)

    return min(map(descend, starts), key=lambda run: run.value)


def _centres(X: np.ndarray, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """The means. An empty cluster restarts from a row that is far from its own mean."""
    sizes = np.bincount(labels, minlength=n_clusters)
    centres = _sums(X, labels, n_clusters) / sizes.clip(min=1)[:, None]
    if n_empty := (sizes == 0).sum():
        centres[sizes == 0] = X[np.linalg.norm(X - centres[labels], axis=1).argsort(kind="stable")[-n_empty:]]
    return centres


@kernel()
def _sums(X: np.ndarray, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    sums = np.zeros((n_clusters, X.shape[1]))
    for i in range(len(X)):
        total, row = sums[labels[i]], X[i]
        for f in range(len(row)):
            total[f] += row[f]
    return sums
