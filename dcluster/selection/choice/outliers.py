"""Which rows lie too far from the others to belong to their cluster."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dcluster.distances.nearest import NearestRows
from dcluster.selection.pool.pool import Pool

_NEIGHBOURS = 8
_WHISKER = 2.0  # interquartile ranges above the upper quartile
_LEAST_RANGE = 0.1  # of the logarithm, for a cluster that is as even as a grid


@dataclass(frozen=True, eq=False)
class OutlierRule:
    """A row is an outlier if its `count`-th nearest neighbour in `rows` is beyond its cluster's `reach`.

    The reach is Tukey's fence on the logarithm of that distance, so a sparse cluster reaches further.
    """

    view: str
    rows: np.ndarray
    count: int
    reach: np.ndarray

    @classmethod
    def of(cls, pool: Pool, labels: np.ndarray, was_small: np.ndarray, least: int) -> Self:
        """Fit so that each cluster keeps `least` rows. Rows of small clusters are nobody's neighbours."""
        X = pool.views.main
        rows = np.unique(X[pool.compared_rows[~was_small[pool.compared_rows]]], axis=0)
        n_clusters = len(np.unique(labels))
        count = min(len(rows), int(np.clip(len(rows) // (4 * n_clusters), 2, _NEIGHBOURS)))
        distances, reach = NearestRows(rows).neighbours(X, count)[0][:, -1], np.full(labels.max() + 1, np.inf)
        for cluster in np.unique(labels):
            own = np.sort(distances[(labels == cluster) & ~was_small])
            own = own if len(own) >= least else np.sort(distances[labels == cluster])
            low, high = np.quantile(np.log(own + 1e-300), [0.25, 0.75])
            limit = np.exp(min(high + _WHISKER * max(high - low, _LEAST_RANGE), 700))
            reach[cluster] = max(limit, own[min(least, len(own)) - 1] * (1 + 1e-9))
        return cls(pool.views.geometry.view, rows, count, reach)

    def excludes(self, X: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        """For rows of its view, and their clusters before those are numbered."""
        return self._search.neighbours(X, self.count)[0][:, -1] > self.reach.take(clusters, mode="clip")

    @cached_property
    def _search(self) -> NearestRows:
        return NearestRows(self.rows)
