"""Views of a Dask array: a pass or two for the columns' statistics, and then scaling as chunks are read."""

from typing import Any

import numpy as np

from dcluster.data.large.chunks import Chunks
from dcluster.preprocess.scaling.scalers import Affine

QUANTILE_ROWS = 200_000  # the scaler keeps every value that it was fitted on

_BITS = 40  # A chunk's sum of 40-bit numbers fits an int64.


def fit_affine(chunks: Chunks, *, standard: bool) -> Affine:
    """The scaler of the minmax view, or of the standard one. It is the same for every chunking."""
    low, high = chunks.fold(_ends, _outer_ends, None, label="Finding ranges")
    scaler = Affine.identity(len(low)).then(low, high - low)
    if standard:
        mean = _mean(chunks, scaler, 1)
        scaler = scaler.then(mean, np.sqrt(_mean(chunks, scaler.then(mean, np.ones_like(mean)), 2)))
    return scaler


def scaled_chunks(X: Any, scaler: Any, width: int | None = None) -> Any:
    """`scaler.transform` of a Dask array, which gives rows of that `width` if it changes theirs."""
    X = X.rechunk({1: -1})
    return X.map_blocks(scaler.transform, chunks=(X.chunks[0], (width or X.shape[1],)), meta=np.empty((0, 0)))


def _ends(block: np.ndarray, _: None) -> np.ndarray:
    return np.array([block.min(axis=0), block.max(axis=0)])


def _outer_ends(ends: list[np.ndarray], _: None) -> np.ndarray:
    return _ends(np.concatenate(ends), None)


def _mean(chunks: Chunks, scaler: Affine, power: int) -> np.ndarray:
    total = chunks.fold(_fixed_point_sum, _add, (scaler, power), label="Finding moments")
    return (total / (chunks.shape[0] << 2 * _BITS)).astype(np.float64)


def _fixed_point_sum(block: np.ndarray, given: tuple[Affine, int]) -> np.ndarray:
    """Column sums of values in [-1, 1] as Python integers, which add up the same in any order."""
    scaler, power = given
    rest, total = scaler.transform(block), 0
    rest **= power
    for _ in range(2):
        rest *= 2.0**_BITS
        whole = rest.astype(np.int64)
        rest -= whole
        total = (total << _BITS) + whole.sum(axis=0).astype(object)
    return np.asarray(total)


def _add(sums: list[np.ndarray], _: object) -> np.ndarray:
    return np.sum(sums, axis=0)
