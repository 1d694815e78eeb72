"""Views of vectors that follow their neighbour graph. A new row is placed by its nearest fitted rows.

Copies and near-copies count once, since they would fill each other's neighbourhoods and look like clusters.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dcluster.algorithms.graphs.fuzzy_graph import fuzzy_graph
from dcluster.algorithms.spaces import Space
from dcluster.distances.nearest import NearestRows
from dcluster.selection.views.copies import originals
from dcluster.selection.views.geometry import Geometry
from dcluster.selection.views.layout import lay_out
from dcluster.selection.views.principal import UnitRows

DIMENSIONS = 8

_NEIGHBOURS = 10
_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class ByNeighbours:
    """A row gets the mean of the `values` of its `count` nearest `anchors`, or their medoid.

    Only older saved models take the median of each coordinate, which can lie far from all of the values.
    """

    anchors: np.ndarray
    values: np.ndarray
    count: int
    is_median: bool = False
    is_medoid: bool = False

    def transform(self, X: np.ndarray) -> np.ndarray:
        around = self.values[self._search.neighbours(X, self.count)[1]]
        if self.is_medoid:
            around = around.astype(float)
            spreads = np.linalg.norm(around[:, :, None] - around[:, None], axis=-1).sum(axis=1)
            return around[np.arange(len(X)), spreads.argmin(axis=1)]
        return np.median(around, axis=1).astype(float) if self.is_median else around.mean(axis=1, dtype=float)

    @cached_property
    def _search(self) -> NearestRows:
        return NearestRows(self.anchors)


def smoothed(X: np.ndarray, geometry: Geometry) -> Space:
    """Each row is replaced by the mean of its neighbourhood, several times over."""
    X = X[originals(X)]
    count = _count(len(X))
    step = ByNeighbours(X.astype(np.float32), _averaged(X, count, _ROUNDS - 1), count)
    return Space((step, UnitRows()) if geometry.metric == "cosine" and len(geometry.blocks) == 1 else (step,))


def embedded(X: np.ndarray, geometry: Geometry) -> Space:
    """A UMAP layout. Rows take their neighbours' medoid, since a mean could lie between two clusters."""
    if len(distinct := originals(X)) > 1:
        X = X[distinct]
    count = _count(len(X))
    start = _averaged(X, count, 1)
    start = Space().principal(start, DIMENSIONS).transform(start)
    layout = lay_out(fuzzy_graph(X, count + 1), 4 * start)
    return Space((ByNeighbours(X.astype(np.float32), layout, 3 if count > 3 else 1, is_medoid=True),))


def _count(n_rows: int) -> int:
    return int(np.clip(n_rows // 8, 1, _NEIGHBOURS))


def _averaged(X: np.ndarray, count: int, rounds: int) -> np.ndarray:
    neighbours, values = NearestRows(X).neighbours(X, count)[1], X.astype(np.float32)
    for _ in range(rounds):
        values = values[neighbours].mean(axis=1)
    return values
