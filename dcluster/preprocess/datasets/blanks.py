"""Rows with nothing to go by. At any one point they would form a cluster, so others stand in for them."""

from dataclasses import replace

import numpy as np

from dcluster.data.tables.arrays import is_lazy
from dcluster.hashing import array_digest, digest
from dcluster.preprocess.columns.encoder import Encoder
from dcluster.preprocess.datasets.dataset import Dataset
from dcluster.preprocess.ordering import drawn_rows


def spread_blanks(dataset: Dataset) -> tuple[Dataset, np.ndarray]:
    """The dataset with a random other row in place of each blank one, and the blank rows.

    One that is filled with medians stays as it is, and so does one in chunks, which `fill_chunk` has spread.
    """
    if not (dataset.encoder and dataset.encoder.donors) or is_lazy(dataset.X):
        return dataset, np.empty(0, np.intp)
    blank = np.flatnonzero(dataset.encoder.is_blank(dataset.unfilled))
    if not 0 < len(blank) < len(dataset.X):
        return dataset, blank
    X = dataset.X.copy()
    X[blank] = drawn_rows(np.delete(X, blank, axis=0), len(blank))
    return replace(dataset, X=X, data_hash=digest(dataset.data_hash, array_digest(X))), blank


def fill_chunk(encoder: Encoder, unfilled: np.ndarray, start: int) -> np.ndarray:
    """`Encoder.fill` for the rows from `start`, with a donor for each blank one. It may change `unfilled`."""
    blank, X = np.flatnonzero(encoder.is_blank(unfilled)), encoder.fill(unfilled)
    if encoder.donors:
        X[blank] = encoder.donors.rows[(start + blank) % len(encoder.donors.rows)]
    return X
