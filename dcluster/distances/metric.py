"""A metric as it applies to one table: how it turns the table's matrix into a space."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from dcluster.data import as_matrix
from dcluster.data.large.chunks import Chunks, with_known_chunks
from dcluster.data.tables.arrays import is_lazy
from dcluster.distances.spaces import Cosine, Manhattan, Precomputed
from dcluster.distances.sparse import SparseRows
from dcluster.errors import InputError
from dcluster.hashing import digest
from dcluster.preprocess import Dataset
from dcluster.preprocess.columns.blocks import Block, Blocks
from dcluster.preprocess.datasets.metrics import (
    as_distances,
    check_distance_table,
    directions,
    gower_scaler,
    resolve_metric,
    warn_if_distances,
)
from dcluster.warn import warn

MAX_BLOCKWISE_VALUES = 2**24  # of chunked rows that are gathered, since their metric has no chunked search
MAX_MATRIX_VALUES = 2**29  # of a chunked matrix of distances


@dataclass(frozen=True)
class Metric:
    """Any metric but "auto". `blocks` are the columns of Gower's mean; without them, each feature is one."""

    name: str = "euclidean"
    blocks: Blocks = ()

    @classmethod
    def of(cls, name: str, dataset: Dataset, say: Callable[[str], None] = warn) -> "Metric":
        """What a name means for a dataset, which is checked against it. `say` gets any warning."""
        name = resolve_metric(name, dataset.blocks)
        if name == "precomputed":
            check_distance_table(dataset)
        else:
            warn_if_distances(dataset.X, say)
        return cls(name, dataset.blocks if name == "gower" else ())

    @property
    def is_euclidean(self) -> bool:
        return self.name == "euclidean"

    @property
    def has_coordinates(self) -> bool:
        """Whether Euclidean geometry applies to `coordinates`."""
        return self.name in ("euclidean", "cosine")

    def identify(self, data_hash: str, view: str) -> str:
        """A hash of the distances in one view of some data."""
        shape = [block[1:] for block in self.blocks]
        return digest(data_hash, view) if self.is_euclidean else digest(data_hash, view, self.name, shape)

    def space(self, X: Any) -> Any:
        """An array, a Dask array or a sparse matrix as a `Space`; or as it is, if dense and Euclidean."""
        if issparse(X):
            return SparseRows.of(X, self.name)
        if self.is_euclidean:
            return X
        if self.name == "cosine":
            return Cosine(_lazy_directions(X) if is_lazy(X) else directions(as_matrix(X)), self.name)
        X = as_matrix(self._gathered(X) if is_lazy(X) else X)
        if self.name == "precomputed":
            return Precomputed(as_distances(X), self.name)
        if self.name == "manhattan":
            return Manhattan(X, self.name)
        blocks = self.blocks or (Block("", "numeric"),) * X.shape[1]
        terms = gower_scaler(X, blocks, as_mean=False).transform(X)
        return Manhattan(terms, self.name, sum(block.weight for block in blocks))

    def coordinates(self, X: np.ndarray) -> np.ndarray:
        """What an estimator gets: the rows, unit rows, rows at Gower's Manhattan distances, or the matrix."""
        if self.is_euclidean:
            return X
        space = self.space(X)
        return space.X / space.divisor if self.name == "gower" else space.X

    def _gathered(self, X: Any) -> np.ndarray:
        X = with_known_chunks(X)
        most = MAX_MATRIX_VALUES if self.name == "precomputed" else MAX_BLOCKWISE_VALUES
        if X.size > most:
            raise InputError(
                f"The {self.name} metric needs all rows in memory, so it takes chunked data of at most "
                f"{most:,} values, and this has {X.size:,}. Take a sample, or use euclidean or cosine."
            )
        return X.compute()


EUCLIDEAN = Metric()


def _lazy_directions(X: Any) -> Any:
    """`directions` as chunks are read, after a pass that checks the values and looks for rows of zeros."""
    chunks = Chunks.from_dask(X := with_known_chunks(X))
    widened = any(chunks.each(_has_zero_row, "Checking rows"))
    X = (X[:, None] if X.ndim == 1 else X).astype(np.float64).rechunk({1: -1})
    shape = X.chunks[0], (X.shape[1] + widened,)
    return X.map_blocks(directions, widened, chunks=shape, meta=np.empty((0, 0)))


def _has_zero_row(block: np.ndarray, start: int) -> bool:
    return not as_matrix(block, first_row=start).any(axis=1).all()
