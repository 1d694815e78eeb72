"""Rows brought within what float32 features, and ridges that are shares of the variance, can resolve."""

from dataclasses import dataclass

import numpy as np

from dcluster.algorithms.common.far_rows import SWAMPS_VARIANCES, FarRows
from dcluster.algorithms.spaces import Space
from dcluster.warn import warn

_SAFE_RADIUS = 1e9


@dataclass(frozen=True, eq=False)
class Box:
    """Rows measured from `centre`, held to ±`reach` in each feature, and divided by `unit`."""

    centre: np.ndarray
    reach: np.ndarray | float
    unit: float

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (X - self.centre).clip(-self.reach, self.reach) / self.unit


def bounded_space(X: np.ndarray) -> Space:
    """It has no step unless X has far rows, or an extreme scale."""
    far = FarRows.of(X, SWAMPS_VARIANCES)
    if len(far.rows):
        warn(f"{far}. Values are clipped to twice the others' greatest distance from it, in each column.")
        reach = 2 * np.abs(np.delete(X, far.rows, axis=0) - far.centre).max(axis=0)  # they still stand apart
        return Space().then(Box(far.centre, reach, far.radius))
    if not far.radius or 1 / _SAFE_RADIUS < far.radius < _SAFE_RADIUS:
        return Space()
    return Space().then(Box(far.centre, np.inf, far.radius))
