"""Scatter matrices and their determinants."""

import math
from functools import cached_property

import numpy as np

# The least eigenvalue of a correlation matrix that rounding cannot explain.
_SINGULAR = 1e-11


class Scatter:
    """The scatter matrices of some clusters. A log-determinant is NaN where the matrix is singular."""

    def __init__(self, clusters: list[np.ndarray]) -> None:
        shifted = (cluster - cluster[0] for cluster in clusters)  # makes a constant feature exactly 0
        self._centred = [cluster - cluster.mean(axis=0) for cluster in shifted]
        self._n_features = clusters[0].shape[1]

    @cached_property
    def pooled(self) -> np.ndarray:
        """The sum of the clusters' matrices."""
        centred = np.vstack(self._centred)
        return centred.T @ centred

    @cached_property
    def pooled_log_det(self) -> float:
        rank_bound = sum(len(cluster) - 1 for cluster in self._centred)
        return _log_det(self.pooled) if rank_bound >= self._n_features else math.nan

    @cached_property
    def covariance_log_dets(self) -> np.ndarray:
        """Of each cluster's covariance matrix, with its size as the divisor."""
        dets = [_log_det(c.T @ c / len(c)) if len(c) > self._n_features else math.nan for c in self._centred]
        return np.array(dets)


class SummedScatter(Scatter):
    """From each cluster's matrix, and its size."""

    def __init__(self, matrices: np.ndarray, sizes: np.ndarray) -> None:
        self.pooled = matrices.sum(axis=0)
        self.pooled_log_det = _log_det(self.pooled)
        self.covariance_log_dets = np.array(
            [_log_det(each / n) for each, n in zip(matrices, sizes, strict=True)]
        )


def _log_det(matrix: np.ndarray) -> float:
    """Singularity is judged on the correlations, so that the features' units play no part."""
    scale = np.sqrt(matrix.diagonal())
    if not (scale.all() and np.isfinite(scale).all()):
        return math.nan
    eigenvalues = np.linalg.eigvalsh(matrix / scale / scale[:, None])
    if eigenvalues[0] <= _SINGULAR:
        return math.nan
    return np.log(eigenvalues).sum() + 2 * np.log(scale).sum()
