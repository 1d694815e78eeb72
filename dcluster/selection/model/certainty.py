"""How likely a row is to belong to each cluster."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dcluster.data.tables.sampling import sample_rows
from dcluster.selection.choice.choose import Choice
from dcluster.selection.choice.ensemble import Ensemble, FittedRows, RowBatch, VoteTransfer
from dcluster.selection.model.candidates import SavedCandidates
from dcluster.selection.pool.pool import COMPARED_ROWS, Pool

_NEIGHBOURS = 8
_DOUBT = 0.01  # no row's cluster is quite certain
_SHARPNESS = 1.5  # the power of the draws' odds that calibrates them on unseen rows


@dataclass(frozen=True, eq=False)
class Smoothing:
    """The pool's votes for some fitted rows, as (clusters, rows), and the view in which to find neighbours.

    The pool's candidates give hard labels, so they would all be sure of a row on a border that they share.
    Their part of a row's memberships is therefore averaged with that of its neighbours. These are found in
    the main view, since a layout has already drawn each row in among one cluster's rows.
    """

    view: str
    memberships: np.ndarray

    def smooth(self, own: np.ndarray, rows: RowBatch, candidates: SavedCandidates) -> np.ndarray:
        count = int(np.clip(self.memberships.shape[1] // (4 * len(self.memberships)), 1, _NEIGHBOURS))
        distances, neighbours = candidates.search(self.view, COMPARED_ROWS).neighbours(
            rows.view(self.view), count
        )
        ratios = np.nan_to_num(distances / distances[:, -1:], nan=1.0)
        weights = np.exp(-(ratios**2), dtype=np.float32) * (distances > 0)  # the row itself is counted once
        around = np.einsum("crn,rn->cr", self.memberships[:, neighbours], weights)
        return (own + around) / (1 + weights.sum(axis=1))


@dataclass(frozen=True, eq=False)
class Probabilities:
    """A clustering's votes as probabilities of the chosen clusters."""

    transfer: VoteTransfer
    sharpness: float
    smoothing: Smoothing | None

    @classmethod
    def of(cls, pool: Pool, choice: Choice) -> Self:
        ensemble, smoothing = choice.clustering.ensemble, None
        rows = choice.compared_rows
        memberships = choice.clustering.voters(FittedRows(pool, rows))
        if choice.clustering.correction:
            return cls(_by_overlap(memberships, choice.nearest[rows]), _SHARPNESS, None)
        transfer = VoteTransfer.of(ensemble, memberships, choice.nearest[rows])
        if ensemble.is_pooled.any():
            sampled = memberships[:, rows.searchsorted(sample_rows(pool.n_rows, COMPARED_ROWS))]
            smoothing = Smoothing(pool.views.geometry.view, transfer.matrix * ensemble.is_pooled @ sampled)
        return cls(transfer, 1.0, smoothing)

    def of_rows(
        self, rows: RowBatch, memberships: np.ndarray, ensemble: Ensemble, candidates: SavedCandidates
    ) -> np.ndarray:
        """The probabilities as (clusters, rows), from the ensemble's memberships."""
        total = self.transfer.matrix @ memberships
        if self.smoothing:
            pooled = self.transfer.matrix * ensemble.is_pooled @ memberships
            total += self.smoothing.smooth(pooled, rows, candidates) - pooled
        return sharpened(total.clip(min=0), self.transfer.sizes, self.sharpness)


def _by_overlap(memberships: np.ndarray, labels: np.ndarray) -> VoteTransfer:
    """Passes each corrected cluster's probability on to the clusters that its rows have within the limits."""
    clusters, positions = np.unique(labels, return_inverse=True)
    shared = np.full((len(clusters), len(memberships)), 1e-6)
    np.add.at(shared, (positions, memberships.argmax(axis=0)), 1)
    return VoteTransfer(clusters, np.bincount(positions) / len(labels), shared / shared.sum(axis=0))


def sharpened(memberships: np.ndarray, sizes: np.ndarray, sharpness: float) -> np.ndarray:
    """Probabilities from memberships, whose ratio to the clusters' `sizes` is raised to a power."""
    odds = sizes[:, None] * (memberships / sizes[:, None] + 1e-9) ** sharpness
    return (1 - _DOUBT) * odds / odds.sum(axis=0) + _DOUBT / len(sizes)


def favouring(probabilities: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The probabilities, with each row's `chosen` cluster as its likeliest.

    Rows are placed to suit the ARI, which now and then is not in the likeliest cluster. The chosen one
    then shares the lead with those that were ahead of it.
    """
    rows = np.arange(len(chosen))
    is_ahead = probabilities >= probabilities[chosen, rows]
    shared = (probabilities * is_ahead).sum(axis=0) / is_ahead.sum(axis=0)
    probabilities = np.where(is_ahead, np.nextafter(shared, 0), probabilities)
    probabilities[chosen, rows] = shared
    return probabilities
