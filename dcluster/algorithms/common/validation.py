"""Checks of an estimator's data and parameters, which raise `InputError`."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from dcluster.algorithms.base import ANY_METRIC
from dcluster.algorithms.common.far_rows import SWAMPS_DIGITS, FarRows
from dcluster.data.tables.arrays import LARGEST_VALUE
from dcluster.distances.metric import Metric
from dcluster.distances.spaces import Points
from dcluster.errors import InputError
from dcluster.warn import warn

_RANGE = f"Scale the data to between {1 / LARGEST_VALUE:g} and {LARGEST_VALUE:g}."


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
