"""Views of a Dask array: a pass or two for the columns' statistics, and then scaling as chunks are read."""

from typing import Any

import numpy as np

from dcluster.data.chunks import Chunks
from dcluster.errors import InputError
from dcluster.preprocess.scalers import Affine

_BITS = 40  # A chunk's sum of 40-bit numbers fits an int64.


def apply_view_chunked(X: Any, view: str) -> Any:
    """`apply_view` for a Dask array. The result is the same for every chunking."""
    if view == "raw":
        return X
    if view not in ("minmax", "standard"):
        raise InputError(
            f"The {view} view needs whole columns, and this data is read in chunks. Use minmax or standard."
        )
    chunks = Chunks.from_dask(X)
    low, high = chunks.fold(_ends, _outer_ends, None, label="Finding ranges")
    scaler = Affine.identity(len(low)).then(low, high - low)
    if view == "standard":
        mean = _mean(chunks, scaler, 1)
        scaler = scaler.then(mean, np.sqrt(_mean(chunks, scaler.then(mean, np.ones_like(mean)), 2)))
    return X.rechunk({1: -1}).map_blocks(scaler.transform, meta=np.empty((0, 0)))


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
