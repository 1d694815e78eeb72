"""Rows under a metric other than the Euclidean one, met a block of distances at a time."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from dcluster.distances.exact import distance_block
from dcluster.parallel import spans

Positions = slice | np.ndarray
ALL = slice(None)

_BLOCK_VALUES = 2**22


@dataclass(frozen=True, eq=False)
class Space(ABC):
    """Checked rows, and the distances between them."""

    X: Any
    metric: str

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape

    def __len__(self) -> int:
        return self.shape[0]

    @abstractmethod
    def between(self, rows: Positions, others: Positions) -> np.ndarray:
        """A new matrix of the distances from `rows` to `others`. A pair has one value in every block."""

    @abstractmethod
    def paired(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The distance from each row of `first` to its counterpart. It may round unlike `between`."""

    def euclidean(self) -> Any:
        """The rows as points whose centroids mean something under the metric, or None."""
        return None


Points = np.ndarray | Space
"""Rows in memory. A plain matrix has Euclidean distances."""


def between(points: Points, rows: Positions, others: Positions) -> np.ndarray:
    """`Space.between`, for a plain matrix too."""
    if isinstance(points, Space):
        return points.between(rows, others)
    return distance_block(points[rows], points[others])


def stripes(n_rows: int, width: int) -> list[tuple[int, int]]:
    """Spans of rows that make blocks of about 32 MiB, with `width` values for each row."""
    return spans(n_rows, _BLOCK_VALUES // width + 1)


def chord_to_cosine(chords: np.ndarray) -> np.ndarray:
    """Turn Euclidean distances between unit rows into 1 - cos, in place."""
    chords *= chords
    chords /= 2
    return chords


class Cosine(Space):
    """Unit rows, which may be a Dask array. The Euclidean searches order them as cosine distance does."""

    def between(self, rows: Positions, others: Positions) -> np.ndarray:
        return chord_to_cosine(distance_block(self.X[rows], self.X[others]))

    def paired(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return _summed_differences(self.X, first, second, np.square) / 2

    def euclidean(self) -> Any:
        return self.X


@dataclass(frozen=True, eq=False)
class Manhattan(Space):
    """Summed absolute differences. Gower's mean divides last, so that equal counts of mismatches tie."""

    divisor: float = 1.0

    def between(self, rows: Positions, others: Positions) -> np.ndarray:
        block = cdist(self.X[rows], self.X[others], "cityblock")
        return np.divide(block, self.divisor, out=block)

    def paired(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return _summed_differences(self.X, first, second, np.abs) / self.divisor


class Precomputed(Space):
    """A matrix of distances."""

    def between(self, rows: Positions, others: Positions) -> np.ndarray:
        every = np.arange(len(self))
        return self.X[np.ix_(every[rows], every[others])] + 0.0  # -0.0 would sort apart by its bits

    def paired(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self.X[first, second] + 0.0


def _summed_differences(X: np.ndarray, first: np.ndarray, second: np.ndarray, term: np.ufunc) -> np.ndarray:
    sums = np.empty(len(first))
    for start, stop in stripes(len(first), X.shape[1]):
        sums[start:stop] = term(X[first[start:stop]] - X[second[start:stop]]).sum(axis=1)
    return sums
