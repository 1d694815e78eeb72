"""Fitted transformers, and `Space`, a pipeline of them. Views and learners' features are built of these."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dcluster.distances import distance_block

_LANDMARKS, _KERNEL_FEATURES = 160, 60


@dataclass(frozen=True, eq=False)
class Clip:
    """Clips values to ±`limit`."""

    limit: float

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X.clip(-self.limit, self.limit)


@dataclass(frozen=True, eq=False)
class Thresholds:
    """Soft thresholds on each column of the quantile view, which let a few columns decide as in a tree."""

    quantiles: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        steps = np.tanh(np.subtract(X[..., None] * 10, self.quantiles * 10, dtype=np.float32))
        return (steps.reshape(len(X), -1) + 1) / 2


@dataclass(frozen=True, eq=False)
class Indicators:
    """One-hot encodes a matrix of labels: feature i says whether column `columns[i]` is `clusters[i]`."""

    columns: np.ndarray
    clusters: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> "Indicators":
        return cls(*np.array([(j, c) for j, labels in enumerate(X.T) for c in np.unique(labels)]).T)

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (X.T[self.columns] == self.clusters[:, None].astype(X.dtype)).T


@dataclass(frozen=True, eq=False)
class Projection:
    """Centres rows, and projects them onto the columns of `axes`."""

    mean: np.ndarray
    axes: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        if X.dtype == bool:  # indicators are many, and exact in float32
            return X.astype(np.float32) @ self.axes.astype(np.float32) - self.mean @ self.axes
        return (X - self.mean) @ self.axes


@dataclass(frozen=True, eq=False)
class Kernel:
    """Nyström features of exp(-d^2 / `width`)."""

    landmarks: np.ndarray
    width: float
    axes: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        rows, landmarks = X / np.sqrt(self.width), self.landmarks / np.sqrt(self.width)
        left = np.column_stack([2 * rows, -np.einsum("ij,ij->i", rows, rows), np.ones(len(rows))])
        right = np.vstack([landmarks.T, np.ones(len(landmarks)), -(landmarks**2).sum(axis=1)])
        exponents = (left @ right).astype(np.float32)
        return np.exp(exponents.clip(-30, 0, out=exponents), out=exponents) @ self.axes.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Centring:
    """Centres the features and divides them all by one `scale`, as float32."""

    mean: np.ndarray
    scale: float

    def transform(self, X: np.ndarray) -> np.ndarray:
        centred = (X - self.mean).astype(np.float32, copy=False)
        centred /= self.scale
        return centred


class Step(Protocol):
    """A fitted transformer whose output for a row does not depend on the other rows."""

    def transform(self, X: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Space:
    """A pipeline of fitted steps.

    `centred`, `principal` and `gaussian_kernel` fit further steps on the rows `X`, and return the longer
    pipeline. Its float32 features have mean 0 and a total variance of 1 on those rows.
    """

    steps: tuple[Step, ...] = ()

    def transform(self, X: np.ndarray) -> np.ndarray:
        for step in self.steps:
            X = step.transform(X)
        return X

    def then(self, step: Step) -> "Space":
        return Space((*self.steps, step))

    def centred(self, X: np.ndarray) -> "Space":
        Z = self.transform(X)
        return self.then(Centring(Z.mean(axis=0), float(np.sqrt(Z.var(axis=0).sum())) or 1.0))

    def principal(self, X: np.ndarray, most: int, *, whiten: float = 0.0) -> "Space":
        """At most `most` principal components. `whiten`, from 0 to 1, evens out their variances."""
        Z = self.transform(X).astype(np.float64)
        mean = Z.mean(axis=0)
        Z -= mean
        variances, axes = principal_axes(Z, most, drop_flat=True)
        axes = axes * (variances + 1e-3 * variances.mean()) ** (-whiten / 2)
        return self.then(Projection(mean, axes)).centred(X)

    def gaussian_kernel(self, X: np.ndarray) -> "Space":
        """Nyström features of an RBF kernel. Its width is half the landmarks' median squared distance."""
        landmarks = self.transform(X[:: -(-len(X) // _LANDMARKS)]).astype(np.float64)
        among = distance_block(landmarks, landmarks, squared=True)
        width = float(np.median(among[among > 0])) / 2 if among.any() else 1.0
        values, vectors = np.linalg.eigh(np.exp(-among / width))
        axes = vectors[:, -_KERNEL_FEATURES:] / np.sqrt(np.maximum(values[-_KERNEL_FEATURES:], 1e-6))
        return self.then(Kernel(landmarks, width, axes)).centred(X)


def principal_axes(centred: np.ndarray, most: int, *, drop_flat: bool) -> tuple[np.ndarray, np.ndarray]:
    """PCA: the sums of squares along at most `most` leading axes, and those axes as columns of length 1.

    A wide matrix is decomposed through its Gram matrix. Its flat axes, unless dropped, are then zero.
    """
    is_wide = centred.shape[1] > len(centred)
    squares, axes = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    if drop_flat:
        most = max(1, min(most, int(np.count_nonzero(squares > 1e-9 * squares[-1]))))
    squares, axes = squares[: -most - 1 : -1] + 1e-30, axes[:, : -most - 1 : -1]
    if not is_wide:
        return squares, axes
    axes = centred.T @ axes
    lengths = np.sqrt(squares) if drop_flat else np.linalg.norm(axes, axis=0)  # a flat one's sum may be < 0
    return squares, axes / np.where(lengths > 1e-6 * lengths[0], lengths, np.inf)
