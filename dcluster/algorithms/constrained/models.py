"""Fitted batches of soft clusterings. Rows lie along the last axis, and all is float32."""

from dataclasses import dataclass

import numpy as np

from dcluster.algorithms.constrained.forest import Forest

_LOG_FLOOR = -30.0  # exp and matmul are many times slower on what underflows


def softmax(scores: np.ndarray) -> np.ndarray:
    """Memberships from log scores of shape (fits, clusters, rows). It overwrites them."""
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(np.maximum(scores, _LOG_FLOOR, out=scores), out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return scores


def one_hot(labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Labels of shape (..., rows) as memberships of shape (..., clusters, rows)."""
    return (labels[..., None, :] == np.arange(n_clusters)[:, None]).astype(np.float32)


def with_ones(Z: np.ndarray) -> np.ndarray:
    """The columns of Z as rows, and a last row of ones."""
    return np.vstack([Z.T, np.ones(len(Z))], dtype=np.float32)


@dataclass(frozen=True)
class Linear:
    """Clusters with flat borders. `coefficients` is (fits, clusters, features + 1)."""

    coefficients: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        """The number of fits, and of clusters."""
        return self.coefficients.shape[0], self.coefficients.shape[1]

    def memberships(self, Z: np.ndarray) -> np.ndarray:
        fits, clusters, width = self.coefficients.shape
        return softmax((self.coefficients.reshape(-1, width) @ with_ones(Z)).reshape(fits, clusters, -1))


@dataclass(frozen=True)
class Quadratic:
    """Gaussian clusters. A row z scores `offsets` - |`maps` (z, 1)|^2 / 2."""

    maps: np.ndarray
    offsets: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        """The number of fits, and of clusters."""
        return self.offsets.shape[0], self.offsets.shape[1]

    def memberships(self, Z: np.ndarray) -> np.ndarray:
        fits, clusters, features, width = self.maps.shape
        mapped = (self.maps.reshape(-1, width) @ with_ones(Z)).reshape(fits, clusters, features, -1)
        squares = np.einsum("bkdn,bkdn->bkn", mapped, mapped)
        return softmax(self.offsets[..., None] - squares / 2)


SoftClusters = Linear | Quadratic | Forest


def take_fits(model: SoftClusters, fits: slice) -> SoftClusters:
    """Some of the fits of a batch."""
    return type(model)(*(array[fits] for array in vars(model).values()))
