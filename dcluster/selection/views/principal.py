"""The `principal` view: PCA of each vector, beside any other columns."""

from dataclasses import dataclass, replace

import numpy as np

from dcluster.algorithms.spaces import Projection, Space, principal_axes
from dcluster.preprocess.columns.blocks import located
from dcluster.preprocess.scaling.scalers import Affine, unit_rows
from dcluster.selection.views.geometry import LONG_VECTOR, Geometry
from dcluster.selection.views.tables import Subset, balanced

COMPONENTS = 100
WORTH_IN_COLUMNS = 30  # the weight of a vector: about the effective dimension of an embedding

_EXACT_SIDE = 1500  # of the largest covariance or Gram matrix that is decomposed whole


@dataclass(frozen=True)
class UnitRows:
    """Scales each row to length 1."""

    def transform(self, X: np.ndarray) -> np.ndarray:
        return unit_rows(X)


@dataclass(frozen=True, eq=False)
class SideBySide:
    """Concatenates the features of several spaces, like scikit-learn's `FeatureUnion`."""

    parts: tuple[Space, ...]

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([part.transform(X) for part in self.parts])


def principal(X: np.ndarray, geometry: Geometry) -> Space:
    """The principal components of each long vector, with a variance of 1, beside the other columns."""
    if len(geometry.blocks) == 1:
        return _reduction(X, geometry.metric)
    parts, others = [], []
    for block, span in located(geometry.blocks):
        features = Subset(np.arange(span.start, span.stop))
        if block.kind == "vector" and block.width >= LONG_VECTOR:
            parts.append(_scaled(features, _reduction(X[:, span], geometry.metric), X, block.weight))
        else:
            others.append((block, features.positions))
    if others:
        features, rest = Subset(np.concatenate([each for _, each in others])), tuple(b for b, _ in others)
        table = balanced(features.transform(X), replace(geometry, blocks=rest))
        parts.append(_scaled(features, table, X, 1 / WORTH_IN_COLUMNS))
    return Space((SideBySide(tuple(parts)),))


def _scaled(features: Subset, space: Space, X: np.ndarray, weight: float) -> Space:
    space = Space((features, *space.steps))
    width = space.transform(X[:1]).shape[1]
    return space.then(Affine.identity(width).then(np.zeros(width), np.full(width, weight**-0.5)))


def _reduction(X: np.ndarray, metric: str) -> Space:
    """PCA with a total variance of 1. Under cosine, rows are scaled to length 1 before and after."""
    unit = (UnitRows(),) if metric == "cosine" else ()
    rows = Space(unit).transform(X)
    mean = rows.mean(axis=0)
    centred = rows - mean
    largest = np.abs(centred).max() or 1.0
    centred /= largest
    axes = _leading_axes(centred)
    spread = np.sqrt(((centred @ axes) ** 2).sum() / len(X)) or 1.0
    return Space((*unit, Projection(mean, axes / (largest * spread)), *unit))


def _leading_axes(centred: np.ndarray) -> np.ndarray:
    if min(centred.shape) > _EXACT_SIDE:
        from sklearn.utils.extmath import randomized_svd

        return np.ascontiguousarray(randomized_svd(centred, COMPONENTS, random_state=0)[2].T)
    return np.ascontiguousarray(principal_axes(centred, COMPONENTS, drop_flat=False)[1])
