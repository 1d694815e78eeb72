"""Recognising well-separated blobs, which need no rating.

Scaling squeezes far-apart blobs into thin lines along the columns that are noise. Every chance gap in such a
line looks like a valley to the network. A Gaussian mixture has no units, and gains nothing by cutting there.
"""

import numpy as np
from scipy.special import xlogy

from dcluster.algorithms.common.means import averaging
from dcluster.data.tables.sampling import sample_rows
from dcluster.measures.external import canonical

_ROWS = 2000
_CHANCE = 6.0  # nats: what the best of a pool's cuts may gain on noise


def are_blobs(X: np.ndarray, labelings: np.ndarray, separated: np.ndarray) -> bool:
    """Whether `separated` has several clusters, and no labeling fits a Gaussian mixture clearly better."""
    rows = sample_rows(len(X), _ROWS)
    X, own = X[rows], canonical(separated[rows])
    if not own.any():
        return False
    X = X[:, np.ptp(X, axis=0) > 0]
    rounding = np.array([np.median(np.diff(np.unique(column))) for column in X.T]) ** 2 / 12
    bar = _code_length(X, own, rounding) - _CHANCE
    rivals = (canonical(each[rows]) for each in labelings if each.min() >= 0)
    return all(_code_length(X, each, rounding) > bar for each in rivals)


def _code_length(X: np.ndarray, labels: np.ndarray, rounding: np.ndarray) -> float:
    """The nats that the labels, the means and the rows take, under one shared diagonal covariance."""
    sizes, (n, width) = np.bincount(labels), X.shape
    variances = ((X - (averaging(labels) @ X)[labels]) ** 2).sum(axis=0) / max(n - len(sizes), 1)
    of_rows = n * np.log(variances + rounding).sum() / 2
    return float(of_rows - xlogy(sizes, sizes / n).sum() + (width + 1) * np.log1p(sizes).sum() / 2)
