"""The metrics, and the scalings that reduce cosine to Euclidean distance and Gower to Manhattan."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from dcluster.data.tables.notes import Action
from dcluster.errors import InputError, suggest
from dcluster.preprocess.columns.blocks import Blocks, located
from dcluster.preprocess.scaling.scalers import Affine, unit_rows
from dcluster.warn import warn

if TYPE_CHECKING:
    from dcluster.preprocess.datasets.dataset import Dataset

METRICS = ("auto", "euclidean", "cosine", "manhattan", "gower", "precomputed")

ROUNDING = 1e-6
"""The share of its largest distance by which a matrix may miss symmetry and zero, as float32 ones do."""

_FEWEST_ROWS = 3  # of a matrix that is unlikely to look like distances by chance


def check_metric(metric: Any) -> str:
    if not isinstance(metric, str) or metric not in METRICS:
        raise InputError(f"There is no metric {metric!r}. {suggest(str(metric), METRICS)}")
    return metric


def check_metric_views(metric: Any, views: Iterable[str]) -> None:
    if check_metric(metric) == "precomputed" and (scaled := [view for view in views if view != "raw"]):
        raise InputError(f"Precomputed distances cannot be scaled, so their view is raw, not {scaled[0]}.")


def resolve_metric(metric: Any, blocks: Blocks, *, is_sparse: bool = False) -> str:
    """The metric that a name stands for: "auto" is cosine for vectors, and Gower's for categories."""
    if check_metric(metric) != "auto":
        return metric
    kinds = {block.kind for block in blocks}
    return "cosine" if is_sparse or "vector" in kinds else "gower" if "nominal" in kinds else "euclidean"


def looks_like_distances(X: Any) -> bool:
    """Whether the features are a square, symmetric array with a zero diagonal."""
    is_square = isinstance(X, np.ndarray) and X.ndim == 2 and len(X) == X.shape[1] >= _FEWEST_ROWS
    return bool(is_square and X.dtype.kind in "iuf" and X.any() and distance_fault(X) is None)


def warn_if_distances(X: Any, say: Callable[[str], None] = warn) -> None:
    if looks_like_distances(X):
        say(
            "The data is square and symmetric with a zero diagonal, like a matrix of distances, but is used "
            'as features. If it holds distances, give metric="precomputed" (--metric precomputed).'
        )


def as_distances(D: np.ndarray) -> np.ndarray:
    """A finite matrix as exact distances: itself, or a copy without the rounding that was allowed."""
    if fault := distance_fault(D):
        raise InputError(f"The precomputed matrix does not hold distances: {fault}.")
    if D.min() < 0 or D.diagonal().any() or not np.array_equal(D, D.T):
        D = np.minimum(D, D.T)
        np.fill_diagonal(np.maximum(D, 0, out=D), 0)
    return D


def check_distance_table(dataset: "Dataset") -> None:
    """Refuse a table that is no matrix of distances, even if its encoding is. Chunks are not read."""
    (n_rows, n_columns), fault = dataset.X.shape, None
    if words := [block.name for block in dataset.blocks if block.kind == "nominal"]:
        fault = f"column {words[0]!r} holds text. If it names the rows, give it as the id (--id)"
    elif gaps := [name for name, rows in dataset.filled.items() if len(rows)]:
        fault = f"column {gaps[0]!r} has no value in row {dataset.filled[gaps[0]][0]}"
        if any(note.action is Action.BLANKED for note in dataset.notes):
            fault += ". If a distance such as 999 is real, give it as --not-missing"
    elif n_rows != n_columns or isinstance(dataset.X, np.ndarray):
        fault = distance_fault(dataset.X)
        if n_columns == n_rows + 1:
            fault = f"{fault}. If a column names the rows, give it as the id (--id)"
        elif n_rows == n_columns + 1:
            fault = f"{fault}. If the first line names the columns, say so (--header)"
    if fault:
        raise InputError(f"The precomputed matrix in {dataset.source} does not hold distances: {fault}.")


def distance_fault(D: np.ndarray) -> str | None:
    """Why a finite matrix is not one of distances, if it is not."""
    if D.shape[0] != D.shape[1]:
        return f"it must be square, but has {D.shape[0]:,} rows and {D.shape[1]:,} columns"
    slack = ROUNDING * max(D.max(), 0)
    if D.min() < -slack:
        i, j = np.unravel_index(D.argmin(), D.shape)
        return f"it must not be negative, but has {D[i, j]:g} in row {i}, column {j}"
    if D[i := D.diagonal().argmax(), i] > slack:
        return f"its diagonal must be zero, but has {D[i, i]:g} in row {i}, as similarities would"
    for start in range(0, len(D), 256):
        uneven = D[start : start + 256] > D[:, start : start + 256].T + slack
        if uneven.any():
            i, j = np.argwhere(uneven)[0] + [start, 0]
            return (
                f"it must be symmetric, but has {D[i, j]:g} in row {i}, column {j}, "
                f"and {D[j, i]:g} in row {j}, column {i}"
            )
    return None


def directions(X: np.ndarray, widened: bool = False) -> np.ndarray:
    """`unit_rows`, in which rows of zeros lie at cosine distance 0 from each other and 1 from all others.

    They point along one more feature, which is added if there are any, or if `widened`.
    """
    rows, is_zero = unit_rows(X), ~X.any(axis=1)
    return np.column_stack([rows, is_zero]) if widened or is_zero.any() else rows


def gower_scaler(X: np.ndarray, blocks: Blocks, *, as_mean: bool = True) -> Affine:
    """The scaling under which Manhattan distance is Gower's (1971): a weighted mean over the columns.

    Numbers differ by their share of the range, categories by 0 or 1, and vectors by the mean over features.
    Unless it is taken `as_mean`, it is their weighted sum, in which a mismatch is exactly its weight.
    """
    total = sum(block.weight for block in blocks) if as_mean else 1.0
    units = np.ptp(X, axis=0)
    for block, features in located(blocks):
        if block.kind == "nominal":  # two rows differ in two of its features, if it has several
            units[features] = np.where(units[features] > 0, units[features], 1) * min(block.width, 2)
        units[features] *= total / block.weight * (block.width if block.kind == "vector" else 1)
    return Affine.identity(X.shape[1]).then(X.min(axis=0), units)
