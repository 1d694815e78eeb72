"""The nearest of some rows to each of others."""

import numpy as np
from scipy.spatial import KDTree

from dcluster.distances.exact import squared_distance
from dcluster.distances.lanes import WIDTH, load, lowest_bit
from dcluster.distances.lists import Lists, offer
from dcluster.distances.screen import DEPTH, margin, pack, stream, stream_buffer, tile
from dcluster.errors import InputError
from dcluster.jit import kernel
from dcluster.parallel import map_threads, spans

_TREE_FEATURES = 6
_BLOCK_ROWS = 2**14


class NearestRows:
    """Rows that are ready to be searched, exactly. A query's result does not depend on the other queries."""

    def __init__(self, rows: np.ndarray) -> None:
        self._rows = np.require(rows, np.float64, ["C", "W"])
        self._tree = KDTree(self._rows) if rows.shape[1] <= _TREE_FEATURES else None
        if self._tree is None:
            self._centre, self._streamed = self._rows.mean(axis=0), stream_buffer(*rows.shape)
            stream(self._rows, 0, len(rows), self._centre, self._streamed)

    def nearest(self, queries: np.ndarray) -> np.ndarray:
        """For each query, the position of a nearest row."""
        return self.neighbours(queries, 1)[1][:, 0]

    def neighbours(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The distances from each query to its k nearest rows, ascending, and those rows' positions."""
        if queries.shape[1:] != self._rows.shape[1:] or k > len(self._rows):  # the kernel checks no bounds
            raise InputError(f"Cannot find {k} of {self._rows.shape} rows for {queries.shape} queries.")
        found = Lists.empty(len(queries), k)

        def search(span: tuple[int, int]) -> None:
            block = np.require(queries[slice(*span)], np.float64, ["C", "W"])
            distances, positions = (each[slice(*span)] for each in found)
            if self._tree is not None:
                distances[:], positions[:] = self._tree.query(block, range(1, k + 1))
                positions[positions == len(self._rows)] = 0  # the distance overflowed
                return
            _scan(block, pack(block, self._centre), self._rows, self._streamed, Lists(distances, positions))
            np.sqrt(distances, out=distances)

        map_threads(search, spans(len(queries), _BLOCK_ROWS))
        return found


@kernel()
def _scan(queries: np.ndarray, packed: tuple, rows: np.ndarray, streamed: np.ndarray, found: Lists) -> None:
    """Screen all pairs in float32, and measure those that could enter a query's list."""
    (panels, norms), (squares, positions) = packed, found
    ceilings = np.full(len(norms), np.inf, np.float32)
    ceilings[len(queries) :] = -np.inf
    for panel in range(len(panels)):
        for row in range(0, len(rows), DEPTH):
            estimates, ceiling = tile(panels, panel, streamed, row), load(ceilings, (panel * WIDTH,))
            far = 0
            for r in range(DEPTH):
                far |= (ceiling < estimates[r]) << (r * WIDTH)
            near = ~far
            while near:
                bit = lowest_bit(near)
                near &= near - 1
                i, j = panel * WIDTH + bit % WIDTH, row + bit // WIDTH
                if i < len(queries) and j < len(rows):
                    last = offer(squares, positions, i, squared_distance(queries, i, rows, j), j)
                    ceilings[i] = last + margin(last, norms[i], rows.shape[1]) - norms[i]


def nearest_rows(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each query, the position of a nearest one among `rows`."""
    return NearestRows(rows).nearest(queries)


def follow_nearest(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The labels, with each noise row in the cluster of the nearest row that has one."""
    noise, labels = labels < 0, labels.copy()
    if noise.any():
        labels[noise] = labels[~noise][nearest_rows(X[noise], X[~noise])]
    return labels


def all_clustered(X: np.ndarray, labelings: np.ndarray) -> np.ndarray:
    """Each labeling after `follow_nearest`. One that is all noise becomes a single cluster."""
    return np.array([follow_nearest(X, each) if each.max() >= 0 else each + 1 for each in labelings])
