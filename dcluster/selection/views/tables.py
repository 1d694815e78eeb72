"""Views of a mixed table, in which a column counts as much as its weight, whatever its type.

The mean squared difference of two rows is 2 in a standardised column, as it is between two categories.
One-hot features are not standardised, which would make an outlier of each row in a rare category.
"""

from dataclasses import dataclass

import numpy as np

from dcluster.algorithms.spaces import Clip, Space
from dcluster.preprocess import fit_view
from dcluster.preprocess.scaling.scalers import Affine
from dcluster.selection.views.geometry import Geometry

_SKEWED = 1.0
_KNEES = (3.0, 1.0, 0.3, 0.1, 0.03, 0.01)  # in standard deviations
_FARTHEST = 3.0  # likewise


@dataclass(frozen=True, eq=False)
class AsinhScaler:
    """asinh((x - origin) / knee) for some `columns`: linear up to the knee, and logarithmic past it."""

    columns: np.ndarray
    origins: np.ndarray
    knees: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> "AsinhScaler":
        """Fit to the skewed columns of a min-max scaled `X`, with the knees that leave the least skew."""
        skews = _skews(X)
        columns = np.flatnonzero((np.abs(skews) > _SKEWED) & ~_is_binary(X))
        origins, spreads = 1.0 * (skews[columns] < 0), X[:, columns].std(axis=0)
        left = [np.abs(_skews(np.arcsinh((X[:, columns] - origins) / (k * spreads)))) for k in _KNEES]
        return cls(columns, origins, np.array(_KNEES)[np.argmin(left, axis=0)] * spreads)

    def transform(self, X: np.ndarray) -> np.ndarray:
        compressed = X.copy()
        compressed[:, self.columns] = np.arcsinh((X[:, self.columns] - self.origins) / self.knees)
        return compressed


def has_long_tails(X: np.ndarray) -> bool:
    """Whether a third of the features are strongly skewed."""
    unit = fit_view(X, "minmax").transform(X)
    return bool(np.mean((np.abs(_skews(unit)) > 2 * _SKEWED) & ~_is_binary(unit)) >= 1 / 3)


def balanced(X: np.ndarray, geometry: Geometry) -> Space:
    """Compress long tails, standardise and clip. A column with two values is treated as nominal."""
    minmax = fit_view(X, "minmax")
    asinh = AsinhScaler.of(unit := minmax.transform(X))
    compressed, is_binary = asinh.transform(unit), _is_binary(unit)
    standard = Affine.identity(X.shape[1]).then(
        compressed.mean(axis=0), np.where(is_binary, 1, compressed.std(axis=0))
    )
    return Space((minmax, asinh, standard, Clip(_FARTHEST), _scaling(_shares(geometry, is_binary))))


def ranked(X: np.ndarray, geometry: Geometry) -> Space:
    """Ranks, scaled like `balanced`: their variance is 1/12, and those of a binary column lie 1/2 apart."""
    is_binary = _is_binary(X)
    return Space(
        (fit_view(X, "quantile"), _scaling(_shares(geometry, is_binary) * np.where(is_binary, 4, 12)))
    )


def numbers(X: np.ndarray, geometry: Geometry) -> Space:
    return Space((Subset(np.flatnonzero(~_is_nominal(geometry))),))


def categories(X: np.ndarray, geometry: Geometry) -> Space:
    return Space((_scaling(np.where(_is_nominal(geometry), 3.0, 1.0)),))


@dataclass(frozen=True, eq=False)
class Subset:
    """Selects features by position."""

    positions: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X.take(self.positions, axis=1)


def _shares(geometry: Geometry, is_binary: np.ndarray) -> np.ndarray:
    """What each feature's squared difference is multiplied by. Two categories differ in two indicators."""
    blocks = geometry.blocks
    is_indicator = geometry.per_feature([block.kind == "nominal" and block.width > 1 for block in blocks])
    weights = geometry.per_feature([b.weight / (b.width if b.kind == "vector" else 1) for b in blocks])
    return weights * np.where(is_binary & ~is_indicator, 2, 1)


def _scaling(shares: np.ndarray) -> Affine:
    return Affine.identity(len(shares)).then(np.zeros(len(shares)), shares**-0.5)


def _is_nominal(geometry: Geometry) -> np.ndarray:
    return geometry.per_feature([block.kind == "nominal" for block in geometry.blocks])


def _is_binary(X: np.ndarray) -> np.ndarray:
    return (np.equal(X, X.min(axis=0)) | np.equal(X, X.max(axis=0))).all(axis=0)


def _skews(X: np.ndarray) -> np.ndarray:
    deviations = X - X.mean(axis=0)
    squares = deviations * deviations
    return (squares * deviations).mean(axis=0) / np.maximum(squares.mean(axis=0), 1e-30) ** 1.5
