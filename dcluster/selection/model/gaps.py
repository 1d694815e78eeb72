"""Labelling rows that have gaps, with a certainty that allows for what is not known of them."""

from dataclasses import dataclass

import numpy as np

from dcluster.parallel import spans
from dcluster.preprocess import Encoder
from dcluster.preprocess.columns.vectors import gap_rows
from dcluster.selection.model.certainty import favouring
from dcluster.selection.model.following import Levels
from dcluster.selection.model.labeller import Labeller
from dcluster.selection.views.views import BLOCK_ROWS


@dataclass(frozen=True, eq=False)
class GapLabeller:
    """The methods of a `Labeller`, for encoded rows with NaN for their gaps.

    A row's label is that of the filled row. Its probabilities are a mean over several donors' values, as in
    multiple imputation. A row of only gaps gets the clusters' shares, and so the largest cluster.
    """

    encoder: Encoder
    labeller: Labeller

    def labels(self, X: np.ndarray) -> np.ndarray:
        guess = self.labeller.clusters[self.labeller.shares.argmax()]
        return np.where(self.encoder.is_blank(X), guess, self.labeller.labels(self.encoder.fill(X)))

    def memberships(self, X: np.ndarray) -> np.ndarray:
        found = self.labeller.memberships(self.encoder.fill(X))
        for rows in self._incomplete(X):
            found[rows] = self._averaged(X[rows], found[rows].argmax(axis=1))
        found[self.encoder.is_blank(X)] = self.labeller.shares
        return found

    def labels_and_certainty(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        clusters = self.labeller.clusters
        labels, certainty = self.labeller.labels_and_certainty(self.encoder.fill(X))
        for rows in self._incomplete(X):
            if len(rows := rows[labels[rows] >= 0]):
                certainty[rows] = self._averaged(X[rows], clusters.searchsorted(labels[rows])).max(axis=1)
        is_blank = self.encoder.is_blank(X)
        labels[is_blank], certainty[is_blank] = (
            clusters[self.labeller.shares.argmax()],
            self.labeller.shares.max(),
        )
        return labels, certainty

    def at_levels(self, levels: Levels, X: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        """(rows, levels), for rows that are in those `clusters`."""
        return levels.place(self.labeller.in_view(self.encoder.fill(X)), clusters, self.encoder.is_blank(X))

    def _incomplete(self, X: np.ndarray) -> list[np.ndarray]:
        """The rows that donors fill, in blocks."""
        if not self.encoder.donors:
            return []
        rows = gap_rows(X)
        rows = rows[~self.encoder.is_blank(X[rows])]
        return [rows[start:stop] for start, stop in spans(len(rows), BLOCK_ROWS)]

    def _averaged(self, X: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """The mean probabilities over the donors, as (rows, clusters), with each `chosen` cluster on top."""
        donors = self.encoder.donors
        assert donors
        draws = donors.nearest(X).T
        found = self.labeller.memberships(np.vstack([donors.lend(X, each) for each in draws]))
        return favouring(found.reshape(len(draws), len(X), -1).mean(axis=0).T, chosen).T
