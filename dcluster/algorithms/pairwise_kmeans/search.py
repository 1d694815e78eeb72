"""Lloyd's iterations under an objective with constraints, and the centres that they start from."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import kmeans_plusplus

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
    X: np.ndarray, graph: ConstraintGraph, objective: Objective, origins: Iterable[np.ndarray], max_iter: int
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

    return min(map(descend, origins), key=lambda run: run.value)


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


def starts(
    X: np.ndarray, graph: ConstraintGraph, n_clusters: int, random: np.random.RandomState
) -> Iterator[np.ndarray]:
    """Centres for centred rows X, without end.

    If there are more neighbourhoods than clusters, the first are the largest ones, as in PCK-means, and the
    second come from the traversal of MPCK-means. With fewer, the first has them all. The rest are k-means++.
    """
    sizes = np.bincount(graph.neighbourhood)
    means = np.zeros((len(sizes), X.shape[1]))
    np.add.at(means, graph.neighbourhood, X[graph.rows] / sizes[graph.neighbourhood, None])
    largest = np.argsort(-sizes, kind="stable")[: (sizes > 1).sum()]
    if len(largest) > n_clusters:
        yield means[largest[:n_clusters]]
        yield _farthest_first(means[largest], sizes[largest], n_clusters)
    elif len(largest):
        yield _completed(means[largest], X, _apart_from_all(graph, largest), n_clusters, random)
    points = X.copy()
    points[graph.rows] = means[graph.neighbourhood]
    while True:
        yield kmeans_plusplus(points, n_clusters, random_state=random)[0]


def _farthest_first(means: np.ndarray, sizes: np.ndarray, n_clusters: int) -> np.ndarray:
    """From the first mean, add the one farthest from those chosen, weighing distances by both sizes."""
    chosen, reach = [0], np.full(len(means), np.inf)
    while len(chosen) < n_clusters:
        distances = np.linalg.norm(means - means[chosen[-1]], axis=1)
        reach = np.minimum(reach, sizes * sizes[chosen[-1]] * distances)
        chosen.append(int(reach.argmax()))
    return means[chosen]


def _apart_from_all(graph: ConstraintGraph, neighbourhoods: np.ndarray) -> np.ndarray:
    """The rows with a cannot-link to each of the neighbourhoods."""
    cannot = graph.pairs[~graph.must]
    nodes, others = cannot.ravel(), graph.neighbourhood[cannot[:, ::-1].ravel()]
    links = np.unique(np.column_stack([nodes, others])[np.isin(others, neighbourhoods)], axis=0)
    return graph.rows[np.flatnonzero(np.bincount(links[:, 0]) == len(neighbourhoods))]


def _completed(
    centres: np.ndarray, X: np.ndarray, apart: np.ndarray, n_clusters: int, random: np.random.RandomState
) -> np.ndarray:
    """Add one of the rows `apart`, and then rows drawn by their squared distance from the centres."""
    centres = np.vstack([centres, X[apart[:1]]])[:n_clusters]
    reach = cdist(centres, X, "sqeuclidean").min(axis=0)
    while len(centres) < n_clusters:
        drawn = X[[random.choice(len(X), p=reach / reach.sum() if reach.any() else None)]]
        centres, reach = np.vstack([centres, drawn]), np.minimum(reach, cdist(drawn, X, "sqeuclidean")[0])
    return centres
