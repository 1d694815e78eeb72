"""The clusters' sizes and means, from sums that add up over chunks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array

from dcluster.parallel import spans

MOST_FEATURES = 20  # that are listed for each cluster

_BLOCK_VALUES = 2**16


@dataclass(frozen=True, eq=False)
class Totals:
    """Each cluster's size, and its sum of `row - origin`. The outliers count as a last cluster.

    `squares` sums over all rows. The origin is one of the rows, so that a large offset costs no precision.
    """

    origin: np.ndarray
    sizes: np.ndarray
    sums: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, labels: np.ndarray, n_clusters: int, origin: np.ndarray) -> Self:
        slots = labels.astype(np.intp) % (n_clusters + 1)
        sums, squares = np.zeros((n_clusters + 1, X.shape[1])), np.zeros(X.shape[1])
        for start, stop in spans(len(X), _BLOCK_VALUES // X.shape[1] + len(sums)):
            rows, count = X[start:stop] - origin, stop - start
            sums += (
                csc_array((np.ones(count), slots[start:stop], np.arange(count + 1)), (len(sums), count))
                @ rows
            )
            squares += np.einsum("ij,ij->j", rows, rows)
        return cls(origin, np.bincount(slots, minlength=len(sums)), sums, squares)

    @classmethod
    def of_all(cls, X: np.ndarray, labels: np.ndarray) -> Self:
        return cls.of(X, labels, int(labels.max()) + 1, X[0])

    def __add__(self, other: Self) -> "Totals":
        return Totals(
            self.origin, self.sizes + other.sizes, self.sums + other.sums, self.squares + other.squares
        )

    def profiles(self) -> Iterator[dict[str, Any]]:
        """For each cluster, the features whose means differ most from those of all rows."""
        overall = self.sums.sum(axis=0) / self.sizes.sum()
        deviation = np.sqrt((self.squares / self.sizes.sum() - overall**2).clip(min=0))
        for cluster in np.flatnonzero(self.sizes[:-1]).tolist():
            means = self.sums[cluster] / self.sizes[cluster]
            effects = (means - overall) / np.where(deviation > 0, deviation, 1.0)
            for j in np.argsort(-np.abs(effects), kind="stable")[:MOST_FEATURES]:
                yield {
                    "cluster": cluster,
                    "n_rows": int(self.sizes[cluster]),
                    "position": int(j),
                    "mean": self.origin[j] + means[j],
                    "overall_mean": self.origin[j] + overall[j],
                    "effect": effects[j],
                }
