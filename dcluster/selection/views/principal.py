"""The `principal` view: PCA of each vector, beside any other columns."""

from dataclasses import dataclass, replace

import numpy as np

from dcluster.algorithms.spaces import Projection, Space, principal_axes
from dcluster.preprocess import fit_view
from dcluster.preprocess.columns.blocks import located
from dcluster.preprocess.scaling.scalers import Affine, unit_rows
from dcluster.selection.views.geometry import LONG_VECTOR, Geometry
from dcluster.selection.views.tables import Subset, balanced
from dcluster.selection.views.tails import AsinhScaler

COMPONENTS = 100
WORTH_IN_COLUMNS = 30  # the weight of a vector: about the effective dimension of an embedding

_EXACT_SIDE = 1500  # of the largest covariance or Gram matrix that is decomposed whole
_OF_THE_TOTAL = 0.4  # the median row's; a lower total gives the noisy low counts less weight
_WIDEST_RANGE = 6  # in standard deviations


@dataclass(frozen=True)
class UnitRows:
    """Scales each row to length 1."""

    def transform(self, X: np.ndarray) -> np.ndarray:
        return unit_rows(X)


@dataclass(frozen=True)
class LogShares:
    """log(1 + count), after each row of counts is scaled to one `total`. Negative values count as 0."""

    total: float

    def transform(self, X: np.ndarray) -> np.ndarray:
        counts = X.clip(min=0)
        totals = counts.sum(axis=1, keepdims=True)
        counts *= self.total / np.where(totals > 0, totals, 1)
        return np.log1p(counts, out=counts)


@dataclass(frozen=True, eq=False)
class SideBySide:
    """Concatenates the features of several spaces, like scikit-learn's `FeatureUnion`."""

    parts: tuple[Space, ...]

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([part.transform(X) for part in self.parts])


def principal(X: np.ndarray, geometry: Geometry) -> Space:
    """The principal components of each long vector, with a variance of 1, beside the other columns."""
    if len((geometry := geometry.as_vectors()).blocks) == 1:
        return _of_one_vector(X, geometry)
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


def _of_one_vector(X: np.ndarray, geometry: Geometry) -> Space:
    """The components of the logarithms of counts; or of the columns as they are, on one scale, or both."""
    metric, share = geometry.metric, geometry.traits.scaled_share
    if geometry.traits.is_counts:
        totals = X.sum(axis=1)
        logs = LogShares(_OF_THE_TOTAL * float(np.median(totals[totals > 0])))
        X = logs.transform(X)
        # Directions alone scatter a cluster that lies between others, and distances alone follow the noise.
        metrics = sorted({metric, "euclidean"})
        return Space((logs, _joined([(_reduction(X, each), 1 / len(metrics)) for each in metrics], X)))
    if not share:
        return _reduction(X, metric)
    scaling = _on_one_scale(X)
    scaled = Space((*scaling.steps, *_reduction(scaling.transform(X), metric).steps))
    if share == 1:
        return scaled
    return Space((_joined([(_reduction(X, metric), 1 - share), (scaled, share)], X),))


def _joined(parts: list[tuple[Space, float]], X: np.ndarray) -> SideBySide:
    return SideBySide(tuple(_weighted(space, X, weight) for space, weight in parts))


def _on_one_scale(X: np.ndarray) -> Space:
    """Compress long tails and standardise. A column that rarely varies is scaled by its range instead."""
    minmax = fit_view(X, "minmax")
    asinh = AsinhScaler.of(unit := minmax.transform(X))
    values = asinh.transform(unit)
    spreads = np.maximum(values.std(axis=0), np.ptp(values, axis=0) / _WIDEST_RANGE)
    return Space((minmax, asinh, Affine.identity(X.shape[1]).then(values.mean(axis=0), spreads)))


def _scaled(features: Subset, space: Space, X: np.ndarray, weight: float) -> Space:
    return _weighted(Space((features, *space.steps)), X, weight)


def _weighted(space: Space, X: np.ndarray, weight: float) -> Space:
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
