"""The metrics, and the scalings that reduce cosine to Euclidean distance and Gower to Manhattan."""

from typing import Any

import numpy as np

from dcluster.errors import InputError, suggest
from dcluster.preprocess.blocks import Blocks, located
from dcluster.preprocess.scalers import Affine

METRICS = ("auto", "euclidean", "cosine", "manhattan", "gower", "precomputed")


def check_metric(metric: Any) -> str:
    if not isinstance(metric, str) or metric not in METRICS:
        raise InputError(f"There is no metric {metric!r}. {suggest(str(metric), METRICS)}")
    return metric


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
