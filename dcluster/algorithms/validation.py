"""Checks of an estimator's data and parameters, which raise `InputError`."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from dcluster.algorithms.base import ANY_METRIC
from dcluster.distances.metric import Metric
from dcluster.distances.spaces import Points
from dcluster.errors import InputError


def check_rows(estimator: BaseEstimator, X: Any, *, reset: bool = True) -> np.ndarray:
    """X as a finite float64 matrix. The estimator learns its features, as scikit-learn expects."""
    try:
        return validate_data(estimator, X, dtype=np.float64, order="C", reset=reset)
    except ValueError as error:
        raise InputError(str(error)) from None


def check_new_rows(estimator: BaseEstimator, X: Any) -> np.ndarray:
    """`check_rows` for a fitted estimator, whose features X must have."""
    check_is_fitted(estimator)
    return check_rows(estimator, X, reset=False)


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
