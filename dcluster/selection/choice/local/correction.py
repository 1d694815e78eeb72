"""The consensus as a rule for any rows: the candidates' vote, plus what it missed at the nearest nodes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dcluster.distances.nearest import NearestRows
from dcluster.selection.choice.ensemble import RowBatch
from dcluster.selection.choice.local.draws import placed
from dcluster.selection.choice.local.graph import closeness

_NEIGHBOURS = 10
_SAME = 1e-4  # of the distance to the farthest neighbour. A text may embed with other rounding.
_UNANIMOUS, _ROUNDING = 0.95, 1e-3


@dataclass(frozen=True, eq=False)
class Correction:
    """Tells how many *mates* a row has in each cluster: nodes that it is expected to share a class with.

    A node has its own. Any other row has those that an ensemble gives it, corrected as its neighbours are.

    Attributes:
        matrix: (clusters, voters), which turns the ensemble's memberships into mates.
        sizes: Each cluster's number of nodes.
        threshold: The probability above which joining two rows raises the expected ARI.
        spread: The share of its neighbours' residuals that a new row gets.
        rows: The distinct nodes, in the `view`.
        residuals: (rows, clusters), their mates less those by the ensemble.
        safe: For each cluster, the mates by the ensemble above which no node was put elsewhere. Such rows
            need no search.
    """

    matrix: np.ndarray
    sizes: np.ndarray
    threshold: float
    spread: float
    view: str
    rows: np.ndarray
    residuals: np.ndarray
    safe: np.ndarray

    @classmethod
    def of(
        cls,
        matrix: np.ndarray,
        sizes: np.ndarray,
        threshold: float,
        spread: float,
        view: str,
        X: np.ndarray,
        voted: np.ndarray,
        mates: np.ndarray,
    ) -> Self:
        """Fit to nodes X, with their `voted` and own `mates` as (nodes, clusters). Equals are averaged."""
        rows, first, position, counts = np.unique(
            X, axis=0, return_index=True, return_inverse=True, return_counts=True
        )
        means, voted = np.zeros((len(rows), len(matrix)), np.float32), voted[first]
        np.add.at(means, position.ravel(), mates)
        means /= counts[:, None]
        labels = placed(means, sizes, threshold)
        means[np.arange(len(rows)), labels] += _ROUNDING * sizes[labels]  # no tie is left to rounding
        is_overruled = placed(voted, sizes, threshold) != labels
        safe = np.maximum(voted[is_overruled].max(axis=0, initial=0) + _ROUNDING * sizes, _UNANIMOUS * sizes)
        return cls(matrix, sizes, threshold, spread, view, rows, means - voted, safe)

    def mates(self, rows: RowBatch, memberships: np.ndarray) -> np.ndarray:
        """(clusters, rows), given the ensemble's memberships of the rows."""
        mates = self.matrix @ memberships
        if len(unsafe := np.flatnonzero((mates <= self.safe[:, None]).all(axis=0))):
            count = int(np.clip(len(self.rows) // len(mates), 2, _NEIGHBOURS))
            distances, neighbours = self._search.neighbours(rows.view(self.view)[unsafe], count)
            is_node = distances[:, :1] <= _SAME * distances[:, -1:]
            weights = np.where(is_node, np.arange(count) == 0, self.spread * closeness(distances))
            mates[:, unsafe] += sum(
                own * self.residuals[near].T for own, near in zip(weights.T, neighbours.T, strict=True)
            )
        return mates

    def place(self, mates: np.ndarray) -> np.ndarray:
        return placed(mates.T, self.sizes, self.threshold)

    @cached_property
    def _search(self) -> NearestRows:
        return NearestRows(self.rows)
