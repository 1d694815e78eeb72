"""One partition of the rows, with everything that the indices read from it. Each part is computed once."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from dcluster.distances import distance_block
from dcluster.distances.neighbours import find_neighbours
from dcluster.distances.spaces import ALL, Points, Space, between, stripes
from dcluster.jit import kernel
from dcluster.measures.indices.pairs import PairSummary
from dcluster.measures.indices.ranks import RankSummary
from dcluster.measures.indices.scatter import Scatter
from dcluster.parallel import map_threads, spans

N_NEIGHBORS = 10  # as the summary of the index `connectivity` says
_BLOCK_SIZE = 1 << 20
_SAME_DISTANCE = 1e-11
# Centroids closer than this share of their clusters' radii differ by rounding alone.
_COINCIDENT = 1e-12
_MOST_VALUES = 1 << 24  # in all centroids of sparse rows, which are dense

# Reasons why an index has no value.
ALL_EQUAL = "all rows are equal"
TOO_CLOSE = "the rows differ by too little to square; scale the data"
NO_SPREAD = "the rows of every cluster are equal"
SINGULAR_CLUSTER = "the covariance matrix of a cluster is singular"
NEEDS_DENSE = "it would need a dense copy of the sparse rows"


class Undefined(ArithmeticError):
    """The index has no value for this partition. The message is the reason, and is stored."""


def ratio(numerator: float, denominator: float, reason: str) -> float:
    """A quotient that is undefined, for the given reason, where the denominator is 0."""
    if denominator == 0:
        raise Undefined(reason)
    return numerator / denominator


class Moments(NamedTuple):
    """Sums over each cluster."""

    centroids: np.ndarray  # (clusters, features), measured from the first row of the data
    squares: np.ndarray  # (clusters, features): the squared deviations from the centroid
    deviations: np.ndarray  # (clusters,): the distances to the centroid


class SharedData:
    """The data, and what its partitions share."""

    def __init__(self, points: Points) -> None:
        self.points = points
        self.reference_log_within: dict[int, float] = {}  # for the gap statistic, by number of clusters

    @property
    def X(self) -> np.ndarray:
        """The dense rows. Of spaces, only sparse Euclidean ones reach an index that asks for them."""
        if isinstance(self.points, Space):
            raise Undefined(NEEDS_DENSE)
        return self.points

    @cached_property
    def squared_distances(self) -> float:
        """Their sum over all pairs of rows."""
        points = self.points
        if not isinstance(points, Space):
            return len(points) * self.whole.within_squares
        blocks = (slice(*span) for span in stripes(len(points), len(points)))
        return sum(map_threads(lambda rows: np.square(between(points, rows, ALL)).sum(), blocks)) / 2

    @cached_property
    def shifted(self) -> np.ndarray:
        """The rows as measured from the first, like centroids, so that a large offset costs no digits."""
        return self.X - self.X[0]

    @cached_property
    def whole(self) -> "Partition":
        """All rows as one cluster."""
        return Partition(self, np.zeros(len(self.points), dtype=np.int32))

    @cached_property
    def neighbors(self) -> np.ndarray:
        """Each row's nearest rows. Distances that differ by rounding alone tie, and the earlier row leads."""
        distances, rows = find_neighbours(self.points, min(2 * N_NEIGHBORS, len(self.points) - 1))
        farther = np.diff(distances, prepend=0.0) > _SAME_DISTANCE * distances
        return np.take_along_axis(rows, np.lexsort((rows, farther.cumsum(axis=1)))[:, :N_NEIGHBORS], axis=1)


class Partition:
    """Labels 0, 1, ... without noise."""

    # Set by the passes over the distances, if an index names the need.
    pairs: PairSummary
    ranks: RankSummary
    dbcv: float

    def __init__(self, rows: SharedData, labels: np.ndarray) -> None:
        self.rows, self.labels = rows, labels
        self.n_rows, self.n_features = rows.points.shape
        self.sizes = np.bincount(self.labels)
        self.n_clusters = len(self.sizes)

    @property
    def X(self) -> np.ndarray:
        return self.rows.X

    @property
    def n_within(self) -> int:
        """The number of pairs of rows inside clusters."""
        return (int(self.sizes @ self.sizes) - self.n_rows) // 2

    @property
    def n_between(self) -> int:
        return self.n_rows * (self.n_rows - 1) // 2 - self.n_within

    @cached_property
    def order(self) -> np.ndarray:
        """The rows, cluster by cluster."""
        return np.argsort(self.labels, kind="stable")

    @cached_property
    def scatter(self) -> Scatter:
        return Scatter(np.split(self.X[self.order], np.cumsum(self.sizes)[:-1]))

    @cached_property
    def moments(self) -> Moments:
        if isinstance(self.rows.points, Space):
            return _sparse_moments(self.rows.points.X, self.labels, self.sizes)
        shape = (self.n_clusters, self.n_features)
        moments = Moments(np.zeros(shape), np.zeros(shape), np.zeros(self.n_clusters))
        _fill_moments(self.X, self.labels, self.sizes, moments)
        return moments

    @cached_property
    def radii(self) -> np.ndarray:
        """Each cluster's mean distance to its centroid."""
        return self.moments.deviations / self.sizes

    @cached_property
    def within_squares(self) -> float:
        """W: the summed squared distances from rows to their centroids."""
        return float(self.moments.squares.sum())

    @cached_property
    def centroid_offsets(self) -> np.ndarray:
        """The centroids, measured from the mean of all rows."""
        whole = self.rows.whole
        offsets = self.moments.centroids - whole.moments.centroids
        if np.abs(offsets).max() <= _COINCIDENT * whole.radii[0]:
            raise Undefined("all centroids coincide")
        return offsets

    @cached_property
    def between_squares(self) -> np.ndarray:
        """Each feature's part of B: the summed squared distances from rows' centroids to the mean."""
        return (self.sizes[:, None] * self.centroid_offsets**2).sum(axis=0)

    def distances_to_centroids(self, points: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Blocks of the distances from `points`, measured from the first row, to every centroid."""
        for start, stop in spans(len(points), max(1, _BLOCK_SIZE // self.n_clusters)):
            yield slice(start, stop), distance_block(points[start:stop], self.moments.centroids)

    def centroid_gaps(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Blocks of the distances between centroids, with NaN from each to itself."""
        for clusters, gaps in self.distances_to_centroids(self.moments.centroids):
            np.fill_diagonal(gaps[:, clusters], np.nan)
            if (gaps <= _COINCIDENT * (self.radii[clusters, None] + self.radii)).any():
                raise Undefined("two centroids coincide")
            yield clusters, gaps

    @cached_property
    def least_gap(self) -> float:
        return min(np.nanmin(gaps) for _, gaps in self.centroid_gaps())

    @cached_property
    def greatest_gap(self) -> float:
        blocks = self.distances_to_centroids(self.centroid_offsets + self.rows.whole.moments.centroids)
        return max(gaps.max() for _, gaps in blocks)


@kernel()
def _fill_moments(X: np.ndarray, labels: np.ndarray, sizes: np.ndarray, moments: Moments) -> None:
    """Each cluster is measured from one of its rows, so that equal rows have a spread of exactly 0."""
    centroids, squares, deviations = moments
    anchors = np.empty_like(sizes)
    n_rows, n_features = X.shape
    for i in range(n_rows):
        anchors[labels[i]] = i
    for i in range(n_rows):
        c = labels[i]
        for f in range(n_features):
            centroids[c, f] += X[i, f] - X[anchors[c], f]
    for c in range(len(sizes)):
        for f in range(n_features):
            centroids[c, f] /= sizes[c]
    for i in range(n_rows):
        c, total = labels[i], 0.0
        for f in range(n_features):
            step = X[i, f] - X[anchors[c], f] - centroids[c, f]
            squares[c, f] += step * step
            total += step * step
        deviations[c] += np.sqrt(total)
    for c in range(len(sizes)):
        for f in range(n_features):
            centroids[c, f] += X[anchors[c], f] - X[0, f]


def _sparse_moments(X: sparse.csr_array, labels: np.ndarray, sizes: np.ndarray) -> Moments:
    """From the stored values. Each cluster is measured from its sparsest row, so equal rows spread by 0."""
    shape = len(sizes), X.shape[1]
    if shape[0] * shape[1] > _MOST_VALUES:
        raise Undefined(NEEDS_DENSE)
    anchors = X[np.lexsort((np.diff(X.indptr), labels))[np.cumsum(sizes) - sizes]]
    steps = (X - anchors[labels]).tocoo()
    cells = labels[steps.row].astype(np.int64) * shape[1] + steps.col

    def by_cell(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(cells, values, shape[0] * shape[1]).reshape(shape)

    means = by_cell(steps.data) / sizes[:, None]
    own = means.ravel()[cells]
    stored = (steps.data - own) ** 2
    squares = by_cell(stored) + (sizes[:, None] - by_cell(None)) * means**2
    by_row = (means**2).sum(axis=1)[labels] + np.bincount(steps.row, stored - own**2, len(labels))
    deviations = np.bincount(labels, np.sqrt(np.maximum(by_row, 0)))
    return Moments(means + (anchors.toarray() - X[[0]].toarray()), squares, deviations)
