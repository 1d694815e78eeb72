"""The chosen clustering as a rule, which labels fitted rows and new ones alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dcluster.algorithms.spaces import Space
from dcluster.distances.nearest import NearestRows
from dcluster.selection.choice.blend import Blend
from dcluster.selection.choice.ensemble import Ensemble, RowBatch, member_labels
from dcluster.selection.choice.local.correction import Correction
from dcluster.selection.views.islands import Islands


@dataclass(frozen=True, eq=False)
class Regrouping:
    """Moves each row of `clusters` to its likeliest known group. Groups are numbered from `first`.

    `matrix` is (groups, voters), to multiply the ensemble's memberships with.
    """

    clusters: np.ndarray
    first: int
    matrix: np.ndarray

    def apply(self, labels: np.ndarray, memberships: np.ndarray) -> None:
        is_moved = np.isin(labels, self.clusters)
        labels[is_moved] = self.first + (self.matrix @ memberships).argmax(axis=0)[is_moved]


@dataclass(frozen=True, eq=False)
class Absorption:
    """Dissolves `clusters`: each of their rows takes the label of its nearest neighbour in `rows`."""

    clusters: np.ndarray
    view: str
    rows: np.ndarray
    labels: np.ndarray

    def apply(self, labels: np.ndarray, rows: RowBatch) -> None:
        if (leaving := np.isin(labels, self.clusters)).any():
            labels[leaving] = self.labels[self._search.nearest(rows.view(self.view)[leaving])]

    @cached_property
    def _search(self) -> NearestRows:
        return NearestRows(self.rows)


@dataclass(frozen=True, eq=False)
class Isolation:
    """Moves each island's rows to its cluster in `clusters`, unless that is -1."""

    islands: Islands
    clusters: np.ndarray

    def of_rows(self, rows: RowBatch) -> np.ndarray:
        """Each row's cluster, or -1 if it stays where it is."""
        return np.append(self.clusters, -1)[self.islands.of_rows(rows.encoded())]

    def apply(self, labels: np.ndarray, rows: RowBatch) -> None:
        np.copyto(labels, found := self.of_rows(rows), where=found >= 0)


@dataclass(frozen=True, eq=False)
class Split:
    """Moves the rows of `cluster` that lie below 0 on `axis` to the cluster `new`."""

    cluster: int
    new: int
    axis: Space
    view: str = "standard"


@dataclass(frozen=True, eq=False)
class Clustering:
    """Labels rows by the correction, or else by the ensemble's leader, and then applies any later steps.

    Only a model of format 3 or earlier has a `blend` or a `regrouping`.
    """

    ensemble: Ensemble
    blend: Blend | None
    splits: tuple[Split, ...] = ()
    absorption: Absorption | None = None
    regrouping: Regrouping | None = None
    isolation: Isolation | None = None
    correction: Correction | None = None

    @property
    def is_combined(self) -> bool:
        """Whether other candidates than the leader have a say."""
        return bool(self.correction or self.blend or self.regrouping)

    def voters(self, rows: RowBatch) -> np.ndarray:
        """(voters, rows): the rows' mates in the corrected clusters, or else the ensemble's memberships."""
        memberships = self.ensemble.memberships(rows)
        return self.correction.mates(rows, memberships) if self.correction else memberships

    def place(self, rows: RowBatch, memberships: np.ndarray | None = None) -> np.ndarray:
        """Each row's cluster. Give its `voters` as `memberships` if they are at hand."""
        ensemble = self.ensemble
        if memberships is None:
            memberships = self.voters(rows) if self.is_combined else np.empty(0)
        if self.correction:
            labels = self.correction.place(memberships)
        elif self.blend:
            labels = self.blend.place(memberships, np.sqrt(ensemble.shares.T))
        else:
            labels = member_labels(ensemble.members[0], ensemble.features, rows).astype(np.intp)
        if self.regrouping:
            self.regrouping.apply(labels, memberships)
        if self.absorption:
            self.absorption.apply(labels, rows)
        if self.isolation:
            self.isolation.apply(labels, rows)
        for split in self.splits:
            below = split.axis.transform(rows.view(split.view))[:, 0] < 0
            labels[below & (labels == split.cluster)] = split.new
        return labels

    @property
    def n_slots(self) -> int:
        """How many values `place` can give. Some may have no fitted row."""
        own = len(self.blend.costs) if self.blend else self.ensemble.members[0].shape[1]
        own = len(self.correction.matrix) if self.correction else own
        own += len(self.regrouping.matrix) if self.regrouping else 0
        own += int((self.isolation.clusters >= 0).sum()) if self.isolation else 0
        return own + len(self.splits)
