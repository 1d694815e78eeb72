"""Recognising well-separated blobs, which need no rating.

Scaling squeezes far-apart blobs into thin lines along the columns that are noise. Every chance gap in such a
line looks like a valley to the network. A Gaussian mixture has no units, and gains nothing by cutting there.
"""

import numpy as np
from scipy.special import xlogy

from dcluster.algorithms.common.means import averaging
from dcluster.data.tables.sampling import sample_rows
from dcluster.distances import knn
from dcluster.distances.nearest import follow_nearest
from dcluster.measures.external import canonical

_ROWS = 2000
_CHANCE = 6.0  # nats: what the best of a pool's cuts may gain on noise
_NEIGHBOURS, _GAP = 6, 0.3  # a real gap cuts fewer edges to so many neighbours, over the root of the rows


def are_blobs(X: np.ndarray, labelings: np.ndarray, separated: np.ndarray, leader: np.ndarray) -> bool:
    """Whether `separated` has several clusters, and no labeling fits a Gaussian mixture clearly better.

    Rings or moons fit none better. So it also takes that the best-rated `leader` finds no real gap in them.
    """
    rows = sample_rows(len(X), _ROWS)
    X, own = X[rows], canonical(separated[rows])
    if not own.any():
        return False
    X = X[:, np.ptp(X, axis=0) > 0]
    rounding = np.array([np.median(np.diff(np.unique(column))) for column in X.T]) ** 2 / 12
    bar = _code_length(X, own, rounding) - _CHANCE
    rivals = (canonical(each[rows]) for each in labelings if each.min() >= 0)
    if any(_code_length(X, each, rounding) <= bar for each in rivals):
        return False
    X = X / np.sqrt(_variances(X, own) + rounding)
    finer = canonical(follow_nearest(X, leader[rows]))
    if finer.max() <= own.max():
        return True
    neighbours = knn(X, min(_NEIGHBOURS, len(X) - 1))[1]
    n_cut = np.count_nonzero((finer[neighbours] != finer[:, None]) & (own[neighbours] == own[:, None]))
    return bool(n_cut > _GAP * np.sqrt(len(X)))


def _variances(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each column's variance within the clusters."""
    return ((X - (averaging(labels) @ X)[labels]) ** 2).sum(axis=0) / max(len(X) - labels.max() - 1, 1)


def _code_length(X: np.ndarray, labels: np.ndarray, rounding: np.ndarray) -> float:
    """The nats that the labels, the means and the rows take, under one shared diagonal covariance."""
    sizes, (n, width) = np.bincount(labels), X.shape
    of_rows = n * np.log(_variances(X, labels) + rounding).sum() / 2
    return float(of_rows - xlogy(sizes, sizes / n).sum() + (width + 1) * np.log1p(sizes).sum() / 2)
