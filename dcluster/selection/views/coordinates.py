"""Euclidean coordinates that approximate another metric, so that every algorithm can run under it.

This is landmark MDS (de Silva and Tenenbaum, 2004). It is exact for distances that points in a Euclidean
space can have, and keeps the Euclidean part of others.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from dcluster.algorithms.spaces import Projection, Space
from dcluster.data.tables.sampling import sample_rows
from dcluster.preprocess.datasets.metrics import gower_scaler
from dcluster.preprocess.scaling.scalers import Affine
from dcluster.selection.views.geometry import Geometry
from dcluster.selection.views.principal import UnitRows
from dcluster.selection.views.tables import Subset

_LANDMARKS, _MOST_AXES = 600, 40
_KEPT = 0.995  # of the variance


@dataclass(frozen=True, eq=False)
class ManhattanTo:
    """Each row's Manhattan distances to some landmarks."""

    landmarks: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        return cdist(X, self.landmarks, "cityblock")


@dataclass(frozen=True)
class Squares:
    """The squares of values, in a `unit` that keeps them in range."""

    unit: float

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (X / self.unit) ** 2


def coordinates(X: np.ndarray, geometry: Geometry) -> Space:
    """Unit rows for cosine, and landmark MDS for other metrics. Precomputed rows may come in any order."""
    weights = geometry.per_feature([block.weight for block in geometry.blocks])
    origin, landmarks = np.zeros(X.shape[1]), sample_rows(len(X), _LANDMARKS)
    if geometry.metric == "cosine":
        return Space((Affine.identity(X.shape[1]).then(origin, weights**-0.5), UnitRows()))
    if geometry.metric == "precomputed":
        space = Space((Subset(X[landmarks].argmin(axis=1)),))  # a row's own column has its 0
    else:
        weighing = Affine.identity(X.shape[1]).then(origin, 1 / weights)
        scaler = gower_scaler(X, geometry.blocks) if geometry.metric == "gower" else weighing
        space = Space((scaler, ManhattanTo(scaler.transform(X[landmarks]))))
    among = space.transform(X[landmarks])
    squaring = Squares(float(among.max()) or 1.0)
    return space.then(squaring).then(_scaling(squaring.transform(among)))


def _scaling(squares: np.ndarray) -> Projection:
    """The projection from a row's squared distances to the landmarks, to its coordinates."""
    mean = squares.mean(axis=0)
    variances, axes = np.linalg.eigh((mean + mean[:, None] - mean.mean() - squares) / 2)
    variances, axes = variances[::-1].clip(min=1e-30), axes[:, ::-1]
    count = min(_MOST_AXES, 1 + int(np.searchsorted(variances.cumsum(), _KEPT * variances.sum())))
    return Projection(mean, axes[:, :count] / (-2 * np.sqrt(variances[:count])))
