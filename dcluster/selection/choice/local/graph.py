"""The order of the rows, from central to marginal, and the earlier rows that each may follow."""

from dataclasses import dataclass
from heapq import heappop, heappush
from typing import Self

import numpy as np
from scipy.special import softmax

from dcluster.data.tables.sampling import sample_rows
from dcluster.distances import distance_block
from dcluster.distances.nearest import NearestRows
from dcluster.jit import kernel
from dcluster.parallel import spans
from dcluster.selection.pool.pool import Pool

MOST_ROWS = 4000  # to order. Other rows join the graph when they have an answer, and have no followers.

_PARENTS, _NEIGHBOURS, _VOTERS = 16, 10, 40
_RATING_SCALE = 0.25  # wide, so that coarse and fine candidates all vote on which rows are alike
_BY_DISTANCE, _BY_VOTES = 4.5, 3.0  # log odds: of the nearest parent over the farthest, and of all votes
_VOTES_IN_ORDER = 0.5


@dataclass(frozen=True, eq=False)
class ParentGraph:
    """Rows as *nodes*, which are numbered in their order.

    Attributes:
        rows: Each node's row.
        parents: (nodes, choices), earlier nodes.
        weights: The probability of following each of `parents`. It is 0 where there are too few.
    """

    rows: np.ndarray
    parents: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, pool: Pool) -> Self:
        """The graph of up to `MOST_ROWS` rows, and of one row of each cluster that those miss."""
        rows = np.union1d(sample_rows(pool.n_rows, MOST_ROWS), pool.compared_rows)
        rows = pool.views.order[np.isin(pool.views.order, rows)]
        voters = evenly_drawn(softmax(pool.expected / _RATING_SCALE), pool.n_clusters, _VOTERS)
        X, labels = pool.views.main[rows], pool.labels[np.ix_(voters, rows)].astype(np.int16)
        order = _greedy_medoids(_similarities(X, np.ascontiguousarray(labels)))
        X, labels = X[order], labels[:, order]
        parents, distances = _earlier_neighbours(X)
        votes = (labels[:, parents] == labels[:, :, None]).mean(axis=0)
        return cls(rows[order], parents, closeness(distances, _BY_VOTES * votes))

    def including(self, rows: np.ndarray, pool: Pool) -> "ParentGraph":
        """The graph with any of `rows` that it lacks as its last nodes."""
        if not len(rows := np.setdiff1d(rows, self.rows)):
            return self
        X = pool.views.main
        distances, parents = NearestRows(X[self.rows]).neighbours(X[rows], self.parents.shape[1])
        return ParentGraph(
            np.append(self.rows, rows),
            np.vstack([self.parents, parents.astype(np.int32)]),
            np.vstack([self.weights, closeness(distances)]),
        )

    def nodes(self, rows: np.ndarray) -> np.ndarray:
        """The node of each row, which must be in the graph."""
        order = self.rows.argsort()
        return order[self.rows.searchsorted(rows, sorter=order)]


def closeness(distances: np.ndarray, bonus: np.ndarray | float = 0.0) -> np.ndarray:
    """Probabilities of neighbours from their ascending `distances`, of which the last may be infinite.

    They fall from the nearest to the farthest by the same factor, whatever the density and the dimension.
    """
    is_finite = np.isfinite(distances)
    distances = np.where(is_finite, distances, 0)
    gaps = (distances - distances[:, :1]).clip(min=0)
    logs = bonus - _BY_DISTANCE * gaps / np.maximum(gaps.max(axis=1, keepdims=True), 1e-300)
    return softmax(np.where(is_finite, logs, -99), axis=1).astype(np.float32)


def evenly_drawn(weights: np.ndarray, keys: np.ndarray, count: int) -> np.ndarray:
    """`count` positions by systematic sampling along `keys`, each about as often as its weight says."""
    order = np.argsort(keys, kind="stable")
    return order[weights[order].cumsum().searchsorted((np.arange(count) + 0.5) / count)]


def _similarities(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How well each row stands for each other one: by distance, also of their surroundings, and by votes."""
    around = X[NearestRows(X).neighbours(X, min(_NEIGHBOURS, len(X) // 4))[1]].mean(axis=1)
    Z = np.hstack([_standardised(X), _standardised(around)]).astype(np.float32)
    products = Z @ Z.T.copy()
    _to_similarities(products, products.diagonal().copy(), labels, _VOTES_IN_ORDER / len(labels))
    return products


def _standardised(X: np.ndarray) -> np.ndarray:
    """The rows, centred and scaled so that their mean squared distance is 1/2."""
    X = X - X.mean(axis=0)
    X /= np.abs(X).max() or 1.0
    return X / (2 * np.sqrt((X**2).sum() / len(X)) or 1.0)


@kernel()
def _to_similarities(products: np.ndarray, norms: np.ndarray, labels: np.ndarray, vote: float) -> None:
    votes = np.zeros(len(norms), np.int16)
    for i, row in enumerate(products):
        votes[:] = 0
        for own in labels:
            label = own[i]
            for j in range(len(own)):
                votes[j] += own[j] == label
        for j in range(len(row)):
            row[j] = max(1 + 2 * row[j] - norms[i] - norms[j], 0) + vote * votes[j]


@kernel(fastmath=True)
def _greedy_medoids(similarities: np.ndarray) -> np.ndarray:
    """All rows, each the one that adds most to the similarity of all rows with their best earlier one.

    A row's gain can only fall, so it is computed again only if its last one would lead (Minoux, 1978).
    """
    n = len(similarities)
    order, served = np.zeros(n, np.int64), np.zeros(n, np.float32)
    heap, done = [(np.float32(-1e30), row) for row in range(n)], 0
    while heap:
        row, gain = heappop(heap)[1], np.float32(0)
        own = similarities[row]
        for other in range(n):
            gain += max(own[other] - served[other], np.float32(0))
        if heap and gain < -heap[0][0]:
            heappush(heap, (-gain, row))
        else:
            order[done], done = row, done + 1
            np.maximum(served, own, served)
    return order


def _earlier_neighbours(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest earlier rows and their distances. The first rows' are padded with 0 and infinity."""
    count = min(_PARENTS, len(X) - 1)
    parents, distances = np.zeros((len(X), count), np.int32), np.full((len(X), count), np.inf)
    for start, stop in spans(len(X), 256):
        block = distance_block(X[start:stop], X[: max(stop, count + 1)])
        block[np.arange(block.shape[1]) >= np.arange(start, stop)[:, None]] = np.inf
        near = block.argpartition(count - 1, axis=1)[:, :count]
        near = np.take_along_axis(near, np.take_along_axis(block, near, 1).argsort(axis=1, kind="stable"), 1)
        distances[start:stop] = np.take_along_axis(block, near, 1)
        parents[start:stop] = near * np.isfinite(distances[start:stop])
    return parents, distances
