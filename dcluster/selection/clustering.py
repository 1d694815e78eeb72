"""The chosen clustering as a rule, which places fitted rows and new ones alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dcluster.algorithms.constrained.spaces import Space
from dcluster.distances.nearest import NearestRows
from dcluster.selection.blend import Blend
from dcluster.selection.ensemble import Ensemble, Rows, member_labels


@dataclass(frozen=True, eq=False)
class Absorption:
    """A row of one of the `clusters` gets the label of the nearest of some `rows` of a view."""

    clusters: np.ndarray
    view: str
    rows: np.ndarray
    labels: np.ndarray

    def apply(self, labels: np.ndarray, rows: Rows) -> None:
        if (leaving := np.isin(labels, self.clusters)).any():
            labels[leaving] = self.labels[self._search.nearest(rows.view(self.view)[leaving])]

    @cached_property
    def _search(self) -> NearestRows:
        return NearestRows(self.rows)


@dataclass(frozen=True, eq=False)
class Split:
    """The rows of `cluster` that lie below 0 on an axis of a view go to the cluster `new`."""

    cluster: int
    new: int
    axis: Space
    view: str = "standard"


@dataclass(frozen=True, eq=False)
class Clustering:
    """An ensemble's blend, or else its leader, then any absorption and splits. It numbers no cluster."""

    ensemble: Ensemble
    blend: Blend | None
    splits: tuple[Split, ...] = ()
    absorption: Absorption | None = None

    def place(self, rows: Rows, memberships: np.ndarray | None = None) -> np.ndarray:
        """Each row's cluster. Give the ensemble's `memberships` of the rows if they are at hand."""
        ensemble = self.ensemble
        if self.blend:
            memberships = ensemble.memberships(rows) if memberships is None else memberships
            labels = self.blend.place(memberships, np.sqrt(ensemble.shares.T))
        else:
            labels = member_labels(ensemble.members[0], ensemble.features, rows).astype(np.intp)
        if self.absorption:
            self.absorption.apply(labels, rows)
        for split in self.splits:
            below = split.axis.transform(rows.view(split.view))[:, 0] < 0
            labels[below & (labels == split.cluster)] = split.new
        return labels

    @property
    def n_slots(self) -> int:
        """How many values `place` can give. Some may have no fitted row."""
        return len(self.splits) + (len(self.blend.costs) if self.blend else self.ensemble.members[0].shape[1])
