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
from dcluster.selection.views.tails import AsinhScaler, is_binary

_FARTHEST = 3.0  # standard deviations


def balanced(X: np.ndarray, geometry: Geometry) -> Space:
    """Compress long tails, standardise and clip. A column with two values is treated as nominal."""
    minmax = fit_view(X, "minmax")
    asinh = AsinhScaler.of(unit := minmax.transform(X))
    compressed, is_flag = asinh.transform(unit), is_binary(unit)
    standard = Affine.identity(X.shape[1]).then(
        compressed.mean(axis=0), np.where(is_flag, 1, compressed.std(axis=0))
    )
    return Space((minmax, asinh, standard, Clip(_FARTHEST), _scaling(_shares(geometry, is_flag))))


def ranked(X: np.ndarray, geometry: Geometry) -> Space:
    """Ranks, scaled like `balanced`: their variance is 1/12, and those of a binary column lie 1/2 apart."""
    is_flag = is_binary(X)
    return Space((fit_view(X, "quantile"), _scaling(_shares(geometry, is_flag) * np.where(is_flag, 4, 12))))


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


def _shares(geometry: Geometry, is_flag: np.ndarray) -> np.ndarray:
    """What each feature's squared difference is multiplied by. Two categories differ in two indicators."""
    blocks = geometry.blocks
    is_indicator = geometry.per_feature([block.kind == "nominal" and block.width > 1 for block in blocks])
    weights = geometry.per_feature([b.weight / (b.width if b.kind == "vector" else 1) for b in blocks])
    return weights * np.where(is_flag & ~is_indicator, 2, 1)


def _scaling(shares: np.ndarray) -> Affine:
    return Affine.identity(len(shares)).then(np.zeros(len(shares)), shares**-0.5)


def _is_nominal(geometry: Geometry) -> np.ndarray:
    return geometry.per_feature([block.kind == "nominal" for block in geometry.blocks])
