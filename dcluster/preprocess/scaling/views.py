"""Views: the scalings under which a dataset is clustered. All but raw map a constant column to zeros.

For a Dask array, a pass or two finds the columns' statistics, and chunks are scaled as they are read.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from dcluster.data.large.chunks import Chunks
from dcluster.data.tables.arrays import is_lazy
from dcluster.data.tables.sampling import sample_rows
from dcluster.errors import InputError, suggest
from dcluster.preprocess.scaling.scalers import Affine, Ranks, Scaler

QUANTILE_ROWS = 200_000  # the scaler keeps every value that it was fitted on

_BITS = 40  # A chunk's sum of 40-bit numbers fits an int64.


def _raw(X: np.ndarray) -> Affine:
    return Affine.identity(X.shape[1])


def _minmax(X: np.ndarray) -> Affine:
    """(x - min) / (max - min), in [0, 1]."""
    return _raw(X).then(X.min(axis=0), np.ptp(X, axis=0))


def _standard(X: np.ndarray) -> Affine:
    """(x - mean) / standard deviation, with N in the variance's denominator."""
    minmax = _minmax(X)  # Otherwise the rounding error of a constant column's mean is scaled up to 1.
    unit = minmax.transform(X)
    return minmax.then(unit.mean(axis=0), unit.std(axis=0))


def _quantile(X: np.ndarray) -> Ranks:
    """(rank - 1) / (N - 1), in [0, 1]. Equal values share their mean rank."""
    values, counts = zip(*(np.unique(column, return_counts=True) for column in X.T), strict=True)
    ranks = ((np.cumsum(n) - (n + 1) / 2) / (len(X) - 1) if len(n) > 1 else np.zeros(1) for n in counts)
    return Ranks(values, tuple(ranks))


_SCALERS: dict[str, Callable[[np.ndarray], Scaler]] = {
    "raw": _raw,
    "minmax": _minmax,
    "standard": _standard,
    "quantile": _quantile,
}
VIEWS = tuple(_SCALERS)

VERSIONS = {"raw": 1, "minmax": 1, "standard": 1, "quantile": 1}
"""Raise a view's when its values change, so that stored fits are redone."""


def check_view(view: Any) -> str:
    if view not in VIEWS:
        raise InputError(f"There is no view {view!r}. {suggest(view, VIEWS)}")
    return view


def fit_view(X: Any, view: str) -> Scaler:
    """The scaler that puts the rows of a float64 matrix or a Dask array, and any others, into a view."""
    if is_lazy(X) and view == "quantile":
        chunks = Chunks.from_dask(X)
        X = chunks[sample_rows(chunks.shape[0], QUANTILE_ROWS)]
    elif is_lazy(X) and check_view(view) != "raw":
        return _fit_in_chunks(Chunks.from_dask(X), standard=view == "standard")
    return _SCALERS[check_view(view)](X)


def apply_view(X: Any, view: str) -> Any:
    """`X` in a view that is fitted on all of its rows. `X` itself is left as it is."""
    if is_lazy(X):
        return X if view == "raw" else scaled_chunks(X, fit_view(X, view))
    X = np.ascontiguousarray(X, dtype=np.float64)
    return fit_view(X, view).transform(X)


def _fit_in_chunks(chunks: Chunks, *, standard: bool) -> Affine:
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
