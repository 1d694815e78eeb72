"""How likely a row is to belong to each cluster."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dcluster.data.tables.sampling import sample_rows
from dcluster.selection.choice.choose import Choice
from dcluster.selection.choice.corrections import sharpened
from dcluster.selection.choice.ensemble import Ensemble, FittedRows, Pooled, RowBatch, VoteTransfer
from dcluster.selection.model.candidates import SavedCandidates
from dcluster.selection.pool.pool import COMPARED_ROWS, Pool

_NEIGHBOURS = 8


@dataclass(frozen=True, eq=False)
class Smoothing:
    """The pool's votes for some fitted rows, as (clusters, rows), and the view in which to find neighbours.

    The pool's candidates give hard labels, so they would all be sure of a row on a border that they share.
    Their part of a row's memberships is therefore averaged with that of its neighbours.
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
    """The ensemble's votes as probabilities of the chosen clusters, as sharp as constraints allow."""

    transfer: VoteTransfer
    sharpness: float
    smoothing: Smoothing | None

    @classmethod
    def of(cls, pool: Pool, choice: Choice) -> Self:
        ensemble, smoothing = choice.clustering.ensemble, None
        rows = choice.compared_rows
        memberships = ensemble.memberships(FittedRows(pool, rows))
        transfer = VoteTransfer.of(ensemble, memberships, choice.nearest[rows])
        if pooled := [member.candidate for member in ensemble.members if isinstance(member, Pooled)]:
            sampled = memberships[:, rows.searchsorted(sample_rows(pool.n_rows, COMPARED_ROWS))]
            smoothing = Smoothing(pool.fits[pooled[0]].view, transfer.matrix * ensemble.is_pooled @ sampled)
        return cls(transfer, choice.trust.sharpness, smoothing)

    def of_rows(
        self, rows: RowBatch, memberships: np.ndarray, ensemble: Ensemble, candidates: SavedCandidates
    ) -> np.ndarray:
        """The probabilities as (clusters, rows), from the ensemble's memberships."""
        total = self.transfer.matrix @ memberships
        if self.smoothing:
            pooled = self.transfer.matrix * ensemble.is_pooled @ memberships
            total += self.smoothing.smooth(pooled, rows, candidates) - pooled
        return sharpened(total.clip(min=0), self.transfer.sizes, self.sharpness)


def favouring(probabilities: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The probabilities, with each row's `chosen` cluster as its likeliest.

    A blend places rows to suit the ARI, which now and then is not in the likeliest cluster. The chosen one
    then shares the lead with those that were ahead of it.
    """
    rows = np.arange(len(chosen))
    is_ahead = probabilities >= probabilities[chosen, rows]
    shared = (probabilities * is_ahead).sum(axis=0) / is_ahead.sum(axis=0)
    probabilities = np.where(is_ahead, np.nextafter(shared, 0), probabilities)
    probabilities[chosen, rows] = shared
    return probabilities
