"""Checks of an estimator's data and parameters, which raise `InputError`, or warn of far rows."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from dcluster.algorithms.base import ANY_METRIC
from dcluster.data.tables.arrays import LARGEST_VALUE
from dcluster.distances.metric import Metric
from dcluster.distances.spaces import Points
from dcluster.errors import InputError
from dcluster.parallel import spans
from dcluster.warn import warn

_RANGE = f"Scale the data to between {1 / LARGEST_VALUE:g} and {LARGEST_VALUE:g}."
# How many times the others' sum of squares the far rows must have, to mislead:
SWAMPS_VARIANCES = 10.0  # a method that regularises by a share of the variance of all rows
SWAMPS_DIGITS = 1e6  # any method, by rounding

_FEW, _MANY = 0.05, 1 / 3  # of the rows
_GAP_OF_FEW = 10.0  # A long tail has no such step between one distance and the next.
_GAP_OF_MANY = 1000.0  # as that of a code for missing values, and not of a distant cluster
_MEDIAN_ROWS, _BLOCK_ROWS = 64, 4096


def check_rows(estimator: BaseEstimator, X: Any, *, swamping: float = SWAMPS_DIGITS) -> np.ndarray:
    """The rows to fit on, after `check_matrix` and `check_scale`."""
    X = check_matrix(estimator, X)
    check_scale(X, swamping)
    return X


def check_matrix(estimator: BaseEstimator, X: Any, *, reset: bool = True) -> np.ndarray:
    """X as a finite float64 matrix. The estimator learns its features, as scikit-learn expects."""
    try:
        return validate_data(estimator, X, dtype=np.float64, order="C", reset=reset)
    except ValueError as error:
        raise InputError(str(error)) from None


def check_new_rows(estimator: BaseEstimator, X: Any) -> np.ndarray:
    """Rows for a fitted estimator, whose features they must have."""
    check_is_fitted(estimator)
    X = check_matrix(estimator, X, reset=False)
    check_size(X)
    return X


def check_size(X: np.ndarray) -> None:
    """Refuse values whose squares overflow."""
    if (largest := max(X.max(), -X.min())) > LARGEST_VALUE:
        raise InputError(f"X has values as large as {largest:.3g}, whose squares overflow. {_RANGE}")


def check_scale(X: np.ndarray, swamping: float = SWAMPS_DIGITS) -> None:
    """Refuse rows whose squared distances overflow or vanish. Warn of `FarRows` that are so `swamping`."""
    check_size(X)
    least = 1 / LARGEST_VALUE
    if np.abs(X[-1] - X[0]).max() < least and 0 < (extent := np.ptp(X, axis=0).max()) < least:
        raise InputError(f"The rows of X differ by at most {extent:.3g}, whose square vanishes. {_RANGE}")
    if swamping < np.inf and len((found := FarRows.of(X, swamping)).rows):
        warn(f"{found}, which can hide the clusters among those. Remove such rows, or transform the data.")


def check_space(X: np.ndarray, metric: Any) -> Points:
    """Checked rows under an estimator's `metric`."""
    check_choice("metric", metric, ("euclidean", *ANY_METRIC))
    return Metric(metric).space(X)


def check_count(name: str, value: Any, *, least: int = 1, rows: int | None = None) -> None:
    """Require a whole number that is at least `least`, and no more than the number of `rows`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if rows is not None and int(value) > rows:
        raise InputError(f"{name}={value} is more than the number of rows (n_samples={rows}).")


def check_number(name: str, value: Any, low: float, high: float) -> None:
    """Require a number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Require one of `choices`."""
    if value not in list(choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_flag(name: str, value: Any) -> None:
    """Require True or False."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r}.")


class FarRows(NamedTuple):
    """Any rows so far out that their squares swamp the rest, and the ball around the median of the rest."""

    rows: np.ndarray
    centre: np.ndarray
    radius: float
    gap: float  # the distance of the nearest far row, in radii

    @classmethod
    def of(cls, X: np.ndarray, swamping: float) -> "FarRows":
        """The few rows beyond a gap, if their sum of squares is over `swamping` times that of the others."""
        some = np.sort(X[:: len(X) // _MEDIAN_ROWS + 1], axis=0)
        centre = some[len(some) // 2]
        steps = (X[start:stop] - centre for start, stop in spans(len(X), _BLOCK_ROWS))
        squares = np.concatenate([np.einsum("ij,ij->i", step, step) for step in steps])
        n_few, n_many = (max(1, int(share * len(X))) for share in (_FEW, _MANY))
        n_near = max(len(X) - n_many, min(len(X), 3))
        highest = np.sort(np.partition(squares, n_near - 1)[n_near - 1 :])
        gaps = np.where(np.arange(len(highest) - 1, 0, -1) <= n_few, _GAP_OF_FEW, _GAP_OF_MANY)
        for at in np.flatnonzero((highest[:-1] > 0) & (highest[:-1] < highest[1:] / gaps**2)):
            is_far = squares > highest[at]
            if squares[is_far].sum() / swamping > squares[~is_far].sum():
                radius, beyond = np.sqrt(highest[at : at + 2]).tolist()
                return cls(np.flatnonzero(is_far), centre, radius, beyond / radius)
        return cls(np.empty(0, np.intp), centre, float(np.sqrt(highest[-1])), 1.0)

    def __str__(self) -> str:
        more = f" and {len(self.rows) - 1:,} more are" if len(self.rows) > 1 else " is"
        return f"Row {self.rows[0]}{more} {self.gap:,.3g} times as far from the median as any other"
