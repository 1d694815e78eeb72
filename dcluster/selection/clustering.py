"""The chosen clustering as a rule, which places fitted rows and new ones alike."""

from dataclasses import dataclass

import numpy as np

from dcluster.algorithms.constrained.spaces import Space
from dcluster.distances.nearest import sample_rows
from dcluster.selection.blend import Blend
from dcluster.selection.ensemble import Ensemble, Rows, member_labels

_AXIS_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Split:
    """The rows of `cluster` that lie below 0 on an axis of the standard view go to the cluster `new`."""

    cluster: int
    new: int
    axis: Space


@dataclass(frozen=True, eq=False)
class Clustering:
    """An ensemble's blend, or else its leader, and then any splits. Its clusters are not yet numbered."""

    ensemble: Ensemble
    blend: Blend | None
    splits: tuple[Split, ...] = ()

    def place(self, rows: Rows, memberships: np.ndarray | None = None) -> np.ndarray:
        """Each row's cluster. Give the ensemble's `memberships` of the rows if they are at hand."""
        ensemble = self.ensemble
        if self.blend:
            memberships = ensemble.memberships(rows) if memberships is None else memberships
            labels = self.blend.place(memberships, np.sqrt(ensemble.shares.T))
        else:
            labels = member_labels(ensemble.members[0], ensemble.features, rows).astype(np.intp)
        for split in self.splits:
            below = split.axis.transform(rows.view("standard"))[:, 0] < 0
            labels[below & (labels == split.cluster)] = split.new
        return labels

    @property
    def n_slots(self) -> int:
        """How many values `place` can give. Some may have no fitted row."""
        return len(self.splits) + (len(self.blend.costs) if self.blend else self.ensemble.members[0].shape[1])


def split_widest(clustering: Clustering, labels: np.ndarray, X: np.ndarray) -> Clustering:
    """Cut the widest cluster across its longest axis in `X`, the standard view. `labels` change in place."""
    members = [np.flatnonzero(labels == cluster) for cluster in np.unique(labels)]
    rows = max(members, key=lambda rows: (len(rows) * X[rows].var(axis=0).sum(), len(rows)))
    axis = Space().principal(X[rows[sample_rows(len(rows), _AXIS_ROWS)]], 1)
    split, along = Split(int(labels[rows[0]]), clustering.n_slots, axis), axis.transform(X[rows])[:, 0]
    count = np.clip(np.count_nonzero(along < 0), 1, len(rows) - 1)  # even if the rows are all equal
    labels[rows[np.argsort(along, kind="stable")[:count]]] = split.new
    return Clustering(clustering.ensemble, clustering.blend, (*clustering.splits, split))
