"""Fitted scalings of a matrix."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Affine:
    """Steps that subtract an origin from each column and divide by a unit. Both are (steps, columns)."""

    origins: np.ndarray
    units: np.ndarray

    @classmethod
    def identity(cls, n_columns: int) -> "Affine":
        return cls(np.empty((0, n_columns)), np.empty((0, n_columns)))

    def then(self, origin: np.ndarray, spread: np.ndarray) -> "Affine":
        """With one more step. A column without spread keeps its unit."""
        return Affine(
            np.vstack([self.origins, origin]), np.vstack([self.units, np.where(spread > 0, spread, 1)])
        )

    def transform(self, X: np.ndarray) -> np.ndarray:
        """The scaled rows. Without a step, that is `X` itself."""
        scaled = np.array(X, np.float64) if len(self.origins) else X
        for origin, unit in zip(self.origins, self.units, strict=True):
            scaled -= origin
            scaled /= unit
        return scaled


@dataclass(frozen=True, eq=False)
class Ranks:
    """Each column's distinct values in order, and their ranks from 0 to 1. Other values are interpolated."""

    values: tuple[np.ndarray, ...]
    ranks: tuple[np.ndarray, ...]

    def transform(self, X: np.ndarray) -> np.ndarray:
        scaled = np.empty(X.shape)
        for j, knots in enumerate(zip(self.values, self.ranks, strict=True)):
            order = X[:, j].argsort()  # Sorted values are found several times faster.
            scaled[order, j] = np.interp(X[order, j], *knots)
        return scaled


Scaler = Affine | Ranks


def unit_rows(X: np.ndarray) -> np.ndarray:
    """Each row at length 1, so that cosine distance is half the squared distance. A row of zeros stays."""
    largest = np.maximum(X.max(axis=1, keepdims=True), -X.min(axis=1, keepdims=True))
    rows = X / np.where(largest > 0, largest, 1)  # or the squares of tiny values would vanish
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1)[:, None]
    return rows
