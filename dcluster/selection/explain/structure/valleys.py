"""Whether the density falls between two clusters and rises again.

The test counts the rows in three equal windows on a line: one in each cluster, and one between them. If the
density has a single peak, the middle one holds no fewer rows than the emptier of the others, but for chance.
The p-value is a binomial tail, multiplied by about the number of comparisons that could have been made.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import bdtr

from dcluster.algorithms.centroids.lloyd import kmeans

_LEAST_ROWS = 6  # of a cluster, for a line to be fitted to one half and tested on the other
_PIECES = (6, 12, 24)
_MOST_PIECES = 60
_MOST_PAIRS = 60
_MOST_FEATURES = 256
_MOST_CUT = 0.2  # the share of a pair's own rows that leaving out a third cluster may cost
_BINS = 24  # from one centre to the other
_WIDTHS = (2, 3, 4, 6, 8, 12, 16)  # of the windows, in bins


class Valley(NamedTuple):
    """The deepest valley: its adjusted p-value, and a cluster on each side."""

    p_value: float = np.inf
    clusters: tuple[int, int] = (0, 0)


def find_valley(X: np.ndarray, labels: np.ndarray, random: np.random.Generator) -> Valley:
    """The deepest valley between neighbouring clusters, or between neighbouring pieces of them.

    No line separates rings or moons. Their pieces, cut by k-means, are round enough for that.
    """
    found, n_pieces = [_between_pieces(X, labels, labels, random)], len(np.unique(labels))
    for wanted in _PIECES:
        pieces = _cut(X, labels, max(len(X) / wanted, 2 * _LEAST_ROWS), random)
        if pieces.max() >= n_pieces:
            found.append(_between_pieces(X, labels, pieces, random))
            n_pieces = pieces.max() + 1
    return min(found)


def _cut(X: np.ndarray, labels: np.ndarray, size: float, random: np.random.Generator) -> np.ndarray:
    """Each row's piece, of about `size` rows of one cluster."""
    pieces, count = np.empty(len(X), np.intp), 0
    for cluster in np.unique(labels):
        rows = np.flatnonzero(labels == cluster)
        k = max(1, round(len(rows) / size))
        seed = int(random.integers(2**31))
        pieces[rows] = count + (kmeans(X[rows], k, 1, seed, tol=1e-2).labels if k > 1 else 0)
        count += k
    return pieces


def _between_pieces(
    X: np.ndarray, labels: np.ndarray, pieces: np.ndarray, random: np.random.Generator
) -> Valley:
    """Count rows in windows along the linear discriminant of neighbouring pieces of different clusters.

    With many features, some line separates any two sets of rows. So each half of the rows is projected on a
    line fitted to the other half, and whether a row is counted depends on its place, never on its label.
    """
    sizes = np.bincount(pieces)
    largest = np.argsort(-sizes, kind="stable")[: min(_MOST_PIECES, np.sum(sizes >= _LEAST_ROWS))]
    members = pieces == largest[:, None]
    clusters = labels[members.argmax(axis=1)]
    if len(set(clusters)) < 2:
        return Valley()
    is_even = np.zeros(len(X), bool)
    is_even[np.lexsort((random.random(len(X)), pieces))[::2]] = True
    halves = [_Half(X, members, is_fitted) for is_fitted in (is_even, ~is_even)]
    pairs = _neighbours(halves[0].squares + halves[1].squares, clusters)
    found = [Valley()]
    n_places = max(len(pairs), len(largest) - 1)  # A border could have been put between any two pieces.
    for a, b in pairs:
        totals = np.cumsum(np.append(0, sum(half.histogram(a, b) for half in halves)))
        p_value = min(_deepest(totals[width:] - totals[:-width], width) for width in _WIDTHS)
        found.append(Valley(p_value * n_places, (int(clusters[a]), int(clusters[b]))))
    return min(found)


class _Half:
    """The clusters' centres and shared covariance from half of the rows, and all rows' products with them."""

    def __init__(self, X: np.ndarray, members: np.ndarray, is_fitted: np.ndarray) -> None:
        self.members, self.is_fitted = members, is_fitted
        rows = np.flatnonzero(is_fitted & members.any(axis=0))
        own = members[:, rows]
        X = X - X[rows].mean(axis=0)
        centres = own @ X[rows] / own.sum(axis=1, keepdims=True)
        residuals = X[rows] - centres[own.argmax(axis=0)]
        spreads = np.maximum(residuals.std(axis=0), 1e-6 * X.std(axis=0))
        features = np.argsort(-(own.sum(axis=1) @ (centres / spreads) ** 2), kind="stable")[:_MOST_FEATURES]
        X, centres, residuals = (each[:, features] / spreads[features] for each in (X, centres, residuals))
        shrinkage = len(features) / (len(features) + len(rows))
        covariance = (1 - shrinkage) * residuals.T @ residuals / len(rows) + shrinkage * np.eye(len(features))
        root = cholesky(covariance, lower=True)
        white = solve_triangular(root, centres.T, lower=True)
        self.gram = white.T @ white
        self.products = solve_triangular(root.T, white).T @ X.T
        self.squares = np.add.outer(self.gram.diagonal(), self.gram.diagonal()) - 2 * self.gram

    def histogram(self, a: int, b: int) -> np.ndarray:
        """The other half's rows along the line, from one length before a's centre to one after b's.

        Other clusters are cut away by planes parallel to the line. What is left is convex, so the cuts make
        no valley of their own, as taking only the rows of a and b would.
        """
        towards = self.products - self.products[a] - (self.gram[:, a] - self.gram[a, a])[:, None]
        along, length = towards[b], max(self.squares[a, b], 1e-12)
        shadows = (self.squares[a] + length - self.squares[b]) / (2 * length)
        heights = self.squares[a] - shadows**2 * length
        is_cut = towards - shadows[:, None] * along > heights[:, None] / 2
        is_cut[heights <= 1e-6 * (length + self.squares[a])] = False  # these lie on the line
        is_own = (self.members[a] | self.members[b]) & self.is_fitted
        is_counted = ~is_cut[is_cut[:, is_own].mean(axis=1) <= _MOST_CUT].any(axis=0) & ~self.is_fitted
        start, stop = (np.median(along[self.members[c] & ~self.is_fitted]) for c in (a, b))
        if stop <= start:
            return np.zeros(3 * _BINS, np.intp)
        return np.histogram((along[is_counted] - start) / (stop - start), 3 * _BINS, (-1, 2))[0]


def _neighbours(squares: np.ndarray, clusters: np.ndarray) -> list[tuple[int, int]]:
    """Pairs from different clusters with no centre in the ball between them (Gabriel's graph), thinned."""
    detours = (squares[:, None, :] + squares[None, :, :]).min(axis=2)
    first, second = np.nonzero(np.triu((detours >= squares * (1 - 1e-9)) & (clusters != clusters[:, None])))
    order = np.argsort(squares[first, second], kind="stable")
    order = order[:: -(-len(order) // _MOST_PAIRS) or 1]
    return list(zip(first[order].tolist(), second[order].tolist(), strict=True))


def _deepest(counts: np.ndarray, width: int) -> float:
    """The p-value of the emptiest window between the centres, against the fullest on each side of it."""
    starts = np.arange(_BINS - width // 2, 2 * _BINS - width // 2 + 1)
    before, after = np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1]
    peaks = np.minimum(before[starts - width], after[starts + width])
    least = float(bdtr(counts[starts], counts[starts] + peaks, 0.5).min())
    return least * (_BINS / width + 1) ** 2 * len(_WIDTHS)
