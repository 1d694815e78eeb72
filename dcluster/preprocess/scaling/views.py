"""Views: the scalings under which a dataset is clustered. All but raw map a constant column to zeros."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dcluster.data.large.chunks import Chunks
from dcluster.data.tables.arrays import is_lazy
from dcluster.data.tables.sampling import sample_rows
from dcluster.errors import InputError, suggest
from dcluster.preprocess.scaling.chunked_views import QUANTILE_ROWS, fit_affine, scaled_chunks
from dcluster.preprocess.scaling.scalers import Affine, Ranks, Scaler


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
        return fit_affine(Chunks.from_dask(X), standard=view == "standard")
    return _SCALERS[check_view(view)](X)


def apply_view(X: Any, view: str) -> Any:
    """`X` in a view that is fitted on all of its rows. `X` itself is left as it is."""
    if is_lazy(X):
        return X if view == "raw" else scaled_chunks(X, fit_view(X, view))
    X = np.ascontiguousarray(X, dtype=np.float64)
    return fit_view(X, view).transform(X)
