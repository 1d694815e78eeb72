"""Partitions of a Dask array, as far as sums over clusters describe them. Two passes give those exactly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from dcluster.data import NOISE
from dcluster.data.large.chunks import map_chunks
from dcluster.distances.nearest import nearest_rows
from dcluster.measures.indices.partition import Moments, Partition, SharedData, Undefined
from dcluster.measures.indices.scatter import Scatter, SummedScatter
from dcluster.parallel import one_native_thread

MOST_SCATTER_VALUES = 2**22  # of all clusters' matrices
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Completion:
    """A labeling without noise, and a point for each of its clusters.

    Attributes:
        labeling: Its position among those of the pass; None for all rows as one cluster.
        clustered: Rows and their labels, the nearest of which a noise row follows. Without them, the noise
            is the last cluster.
        centres: A row of each cluster in the first pass, so that equal rows have no spread; then the means.
    """

    labeling: int | None
    clustered: tuple[np.ndarray, np.ndarray] | None
    centres: np.ndarray

    def labels(self, X: np.ndarray, labelings: Sequence[np.ndarray]) -> np.ndarray:
        labels = (
            np.zeros(len(X), np.intp) if self.labeling is None else labelings[self.labeling].astype(np.intp)
        )
        if self.clustered and (is_noise := labels == NOISE).any():
            labels[is_noise] = self.clustered[1][nearest_rows(X[is_noise], self.clustered[0])]
        return labels % len(self.centres)


class SummedPartition(Partition):
    """Of the rows, it has just the first, from which centroids are measured."""

    def __init__(
        self, rows: SharedData, sizes: np.ndarray, moments: Moments, matrices: np.ndarray | None
    ) -> None:
        self.rows, self.sizes, self.moments, self._matrices = rows, sizes, moments, matrices
        self.n_rows, (self.n_clusters, self.n_features) = int(sizes.sum()), moments.centroids.shape

    @cached_property
    def scatter(self) -> Scatter:
        if self._matrices is None:
            raise Undefined(f"the clusters' scatter matrices would have over {MOST_SCATTER_VALUES:,} entries")
        return SummedScatter(self._matrices, self.sizes)


def summed_partitions(
    X: Any, labelings: Sequence[Any], completions: Sequence[Completion], first: np.ndarray, *, scatter: bool
) -> list[SummedPartition]:
    """One for each completion. `first` is the first row of X."""
    completions = [Completion(None, None, first[None]), *completions]
    sizes, sums = _added(_count, completions, X, labelings, "Finding centroids")
    means = [
        replace(each, centres=each.centres + total / np.maximum(n, 1)[:, None])
        for each, n, total in zip(completions, sizes, sums, strict=True)
    ]
    rows, found = SharedData(first[None]), []
    spreads = _added(_spread, (means, scatter), X, labelings, "Finding spreads")
    for start, each, n, squares, deviations, matrices in zip(
        completions, means, sizes, *spreads, strict=True
    ):
        # A cluster that was measured from another's row has a rounded mean, around which equal rows spread.
        varies = squares > n[:, None] * (_ROUNDING * (each.centres - start.centres)) ** 2
        squares, deviations = squares * varies, deviations * varies.any(axis=1)
        matrices = matrices * varies[:, None] * varies[..., None] if matrices.size else matrices
        moments = Moments(*(values[n > 0] for values in (each.centres - first, squares, deviations)))
        found.append(SummedPartition(rows, n[n > 0], moments, matrices[n > 0] if matrices.size else None))
    rows.whole = found[0]
    return found[1:]


def _added(function: Any, given: Any, X: Any, labelings: Sequence[Any], label: str) -> list[list[np.ndarray]]:
    """The sums over the chunks of each of `function`'s arrays, and within that by completion."""
    chunks = map_chunks(function, given, X, *labelings, label=label)
    totals = next(chunks)
    for chunk in chunks:
        totals = [[a + b for a, b in zip(*both, strict=True)] for both in zip(totals, chunk, strict=True)]
    return [[*each] for each in zip(*totals, strict=True)]


def _members(labels: np.ndarray, n_clusters: int) -> csc_array:
    return csc_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)), (n_clusters, len(labels)))


def _count(completions: list[Completion], _: int, X: np.ndarray, *labelings: np.ndarray) -> list[Any]:
    found = []
    for each in completions:
        labels, count = each.labels(X, labelings), len(each.centres)
        sums = _members(labels, count) @ (X - each.centres[labels])
        found.append((np.bincount(labels, minlength=count), sums))
    return found


@one_native_thread()
def _spread(given: tuple[list[Completion], bool], _: int, X: np.ndarray, *labelings: np.ndarray) -> list[Any]:
    (completions, scatter), found = given, []
    for each in completions:
        labels, count = each.labels(X, labelings), len(each.centres)
        centred, members, matrices = X - each.centres[labels], _members(labels, count), np.empty(0)
        if scatter and count * X.shape[1] ** 2 <= MOST_SCATTER_VALUES:
            ends = np.bincount(labels, minlength=count).cumsum()[:-1]
            matrices = np.array([own.T @ own for own in np.split(centred[labels.argsort()], ends)])
        centred **= 2
        found.append((members @ centred, members @ np.sqrt(centred.sum(axis=1)), matrices))
    return found
