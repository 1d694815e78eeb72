"""The metrics, and the scalings that reduce cosine to Euclidean distance and Gower to Manhattan."""

from typing import Any

import numpy as np

from dcluster.errors import InputError, suggest
from dcluster.preprocess.blocks import Blocks, located
from dcluster.preprocess.scalers import Affine
from dcluster.warn import warn

METRICS = ("auto", "euclidean", "cosine", "manhattan", "gower", "precomputed")

ROUNDING = 1e-6
"""The share of its largest distance by which a matrix may miss symmetry and zero, as float32 ones do."""

_FEWEST_ROWS = 3  # of a matrix that is unlikely to look like distances by chance


def check_metric(metric: Any) -> str:
    if not isinstance(metric, str) or metric not in METRICS:
        raise InputError(f"There is no metric {metric!r}. {suggest(str(metric), METRICS)}")
    return metric


def warn_if_distances(X: Any) -> None:
    """Warn if the features are a square, symmetric matrix with a zero diagonal. Other types pass."""
    if not (isinstance(X, np.ndarray) and X.ndim == 2 and len(X) == X.shape[1] >= _FEWEST_ROWS):
        return
    if X.dtype.kind in "iuf" and X.any() and distance_fault(X) is None:
        warn(
            "The data is square and symmetric with a zero diagonal, like a matrix of distances, but is used "
            'as features. If it holds distances, give metric="precomputed" (--metric precomputed).'
        )


def distance_fault(D: np.ndarray) -> str | None:
    """Why a finite matrix is not one of distances, if it is not."""
    if D.shape[0] != D.shape[1]:
        return f"it must be square, but has {D.shape[0]:,} rows and {D.shape[1]:,} columns"
    slack = ROUNDING * max(D.max(), 0)
    if D.min() < -slack:
        i, j = np.unravel_index(D.argmin(), D.shape)
        return f"it must not be negative, but has {D[i, j]:g} in row {i}, column {j}"
    if D[i := D.diagonal().argmax(), i] > slack:
        return f"its diagonal must be zero, but has {D[i, i]:g} in row {i}, as similarities would"
    for start in range(0, len(D), 256):
        uneven = D[start : start + 256] > D[:, start : start + 256].T + slack
        if uneven.any():
            i, j = np.argwhere(uneven)[0] + [start, 0]
            return (
                f"it must be symmetric, but has {D[i, j]:g} in row {i}, column {j}, "
                f"and {D[j, i]:g} in row {j}, column {i}"
            )
    return None


def unit_rows(X: np.ndarray) -> np.ndarray:
    """Each row at length 1, so that cosine distance is half the squared distance. A row of zeros stays."""
    largest = np.maximum(X.max(axis=1, keepdims=True), -X.min(axis=1, keepdims=True))
    rows = X / np.where(largest > 0, largest, 1)  # or the squares of tiny values would vanish
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1)[:, None]
    return rows


def gower_scaler(X: np.ndarray, blocks: Blocks) -> Affine:
    """The scaling under which Manhattan distance is Gower's (1971): a weighted mean over the columns.

    Numbers differ by their share of the range, categories by 0 or 1, and vectors by the mean over features.
    """
    units, total = np.ptp(X, axis=0), sum(block.weight for block in blocks)
    for block, features in located(blocks):
        if block.kind == "nominal":
            units[features] = min(block.width, 2)
        units[features] *= total / block.weight * (block.width if block.kind == "vector" else 1)
    return Affine.identity(X.shape[1]).then(X.min(axis=0), units)
