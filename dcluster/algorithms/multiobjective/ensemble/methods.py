"""CSPA, HGPA, MCLA and the score that chooses among them.

`labelings` is an integer array with a row per labeling, in which -1 marks a row that the labeling puts in
no cluster. Every row of the data is in a cluster of at least one labeling.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from dcluster.algorithms.multiobjective.ensemble.cuts import cut_graph, cut_hypergraph
from dcluster.measures.external import NOISE, nmi
from dcluster.parallel import spans

MAX_VERTICES = 2000
"""CSPA and HGPA cut a sample of the rows if more than this many differ in their labels."""
ROWS_PER_PART = 10  # a sample has at least as many

Cut = Callable[[Any, np.ndarray, int, np.random.Generator], np.ndarray]


def incidence(labelings: np.ndarray) -> sparse.csr_array:
    """The 0/1 matrix H, with a row per row of the data and a column per cluster of every labeling."""
    counts = labelings.max(axis=1) + 1
    inside = labelings.T != NOISE
    columns = (labelings.T + (np.cumsum(counts) - counts))[inside]
    starts = np.append(0, np.cumsum(inside.sum(axis=1)))
    return sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(inside), counts.sum()))


def anmi(labels: np.ndarray, labelings: np.ndarray) -> float:
    """The mean NMI of `labels` with each labeling, on the rows that it clusters and weighted by them."""
    inside = labelings != NOISE
    scores = [
        nmi(labels[rows], other[rows]) if rows.any() else 0.0
        for other, rows in zip(labelings, inside, strict=True)
    ]
    return float(np.average(scores, weights=inside.sum(axis=1)))


def cspa(labelings: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Cut the graph in which two rows are as close as the number of labelings that put them together."""

    def cut(H: Any, weights: np.ndarray, n_parts: int, rng: np.random.Generator) -> np.ndarray:
        weighted = sparse.diags_array(weights.astype(np.float64)) @ H
        return cut_graph(weighted @ weighted.T, weights, n_parts, rng)

    return _cut_rows(cut, labelings, n_clusters, rng)


def hgpa(labelings: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Cut the hypergraph whose vertices are the rows and whose hyperedges are the clusters."""
    return _cut_rows(cut_hypergraph, labelings, n_clusters, rng)


def mcla(labelings: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Group the clusters by their Jaccard similarity, and give each row to the group it is most often in.

    The groups are balanced once by their rows and once by their number of clusters, and the higher ANMI
    wins: only the second can return clusters of very unequal size.
    """
    H = incidence(labelings)
    jaccard = (H.T @ H).tocoo()
    sizes = jaccard.diagonal()
    jaccard.data /= sizes[jaccard.row] + sizes[jaccard.col] - jaccard.data
    groupings = (cut_graph(jaccard, weights, n_clusters, rng) for weights in (sizes, np.ones_like(sizes)))
    candidates = [_strongest(H, _averaging(groups), rng) for groups in groupings]
    return max(candidates, key=lambda labels: anmi(labels, labelings))


def _cut_rows(cut: Cut, labelings: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Apply a cut to the rows, of which those with the same labels throughout are one heavy vertex.

    If there are too many, it cuts a sample. Every row then joins the part with whose rows it shares most
    clusters on average.
    """
    H = incidence(labelings)
    first, vertex_of, weights = distinct_rows(labelings)
    if len(first) <= n_clusters or n_clusters == 1:
        return vertex_of % n_clusters
    limit = max(MAX_VERTICES, ROWS_PER_PART * n_clusters)
    if len(first) <= limit:
        return cut(H[first], weights, n_clusters, rng)[vertex_of]
    sample = np.sort(rng.choice(len(vertex_of), limit, replace=False))
    parts = _cut_rows(cut, labelings[:, sample], n_clusters, rng)
    return _strongest(H[first], H[sample].T @ _averaging(parts), rng)[vertex_of]


def distinct_rows(labelings: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For rows with the same labels throughout: the first of each kind, each row's kind, and their counts."""
    rows = np.ascontiguousarray(labelings.T)
    keys = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True, return_counts=True)[1:]


def _averaging(groups: np.ndarray) -> sparse.csr_array:
    """The matrix that averages columns by group."""
    return sparse.csr_array((1 / np.bincount(groups)[groups], (np.arange(len(groups)), groups)))


def _strongest(H: Any, profiles: Any, rng: np.random.Generator) -> np.ndarray:
    """For each row of H, the column of `H @ profiles` that is largest. Ties go by a random order of them."""
    order = rng.permutation(profiles.shape[1])
    profiles = sparse.csr_array(profiles[:, order])
    blocks = spans(H.shape[0], max(1, 2**22 // len(order)))
    return order[np.concatenate([(H[a:b] @ profiles).toarray().round(9).argmax(axis=1) for a, b in blocks])]


METHODS = {"mcla": mcla, "cspa": cspa, "hgpa": hgpa}
