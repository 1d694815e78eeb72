"""Filling gaps from similar rows: nearest-neighbour hot-deck imputation.

A median puts all rows that lack a value on one line, where they look like a cluster. So does a mean of
neighbours, between two clusters. A value that a similar row really has lies where the data is.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dcluster.parallel import map_threads, one_native_thread, spans
from dcluster.preprocess.columns.blocks import Blocks, located
from dcluster.preprocess.ordering import drawn_rows

N_DRAWS = 8

_MOST_ROWS, _FEWEST_ROWS, _MOST_VALUES = 2000, 100, 2**18
_BLOCK_ROWS = 1024
_DECIMALS = 9  # of a squared distance, so that rounding errors break no tie


@dataclass(frozen=True, eq=False)
class Donors:
    """A sample of the fitted rows, which lend their values to rows with gaps.

    Attributes:
        rows: Encoded, and without gaps.
        units: What each feature is divided by, so that every column counts alike in a distance.
    """

    rows: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, blocks: Blocks, usual: np.ndarray) -> Self:
        """From a matrix with NaN for gaps. Neither its rows' order nor its units matter.

        `usual` has each feature's median or mean.
        """
        count = min(len(X), int(np.clip(_MOST_VALUES // X.shape[1], _FEWEST_ROWS, _MOST_ROWS)))
        rows = drawn_rows(X, count)
        is_gap = np.isnan(rows)
        centred = np.where(is_gap, 0, rows - usual)
        variances = (centred**2).sum(axis=0) / np.maximum((~is_gap).sum(axis=0), 1)
        units = np.ones(X.shape[1])
        for block, features in located(blocks):
            if block.kind != "nominal":
                units[features] = np.sqrt(variances[features].sum()) or 1
        if is_gap.any():
            _complete(rows, centred / units, variances / units**2)
        return cls(np.where(np.isnan(rows), usual, rows), units)

    def nearest(self, X: np.ndarray) -> np.ndarray:
        """(rows, up to `N_DRAWS`): the donors nearest to each row in the features that it has.

        The first of them is the most typical: the medoid in the features that the row lacks.
        """
        from dcluster.preprocess.columns.donor_search import search  # Numba takes a while to import.

        def of_block(span: tuple[int, int]) -> np.ndarray:
            return search(X[slice(*span)] / self.units, self._by_feature, min(N_DRAWS, len(self.rows)))

        return np.concatenate(map_threads(of_block, spans(len(X), _BLOCK_ROWS)))

    def lend(self, X: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """The rows with each gap filled by that row's donor."""
        return np.where(np.isnan(X), self.rows[donors], X)

    @cached_property
    def typical(self) -> np.ndarray:
        """The donor nearest to their median, for rows that have nothing to be similar in."""
        return self.rows[
            (((self.rows - np.median(self.rows, axis=0)) / self.units) ** 2).sum(axis=1).argmin()
        ]

    @cached_property
    def _by_feature(self) -> np.ndarray:
        return np.ascontiguousarray((self.rows / self.units).T)


def _complete(rows: np.ndarray, scaled: np.ndarray, variances: np.ndarray) -> None:
    """Fill each gap in place from the nearest row that has the feature.

    `scaled` has 0 for a gap. What another row lacks counts with its expected squared difference.
    """
    is_gap = np.isnan(rows)
    with one_native_thread():
        costs = 1.0 * ~is_gap @ (scaled**2 + is_gap * variances).T - 2 * scaled @ scaled.T
    costs = costs.round(_DECIMALS)
    patterns, of_feature = np.unique(is_gap, axis=1, return_inverse=True)
    for number, lacks in enumerate(patterns.T):
        if lacks.any() and not lacks.all():
            nearest = np.flatnonzero(~lacks)[costs[np.ix_(lacks, ~lacks)].argmin(axis=1)]
            features = of_feature.ravel() == number
            rows[np.ix_(lacks, features)] = rows[np.ix_(nearest, features)]
