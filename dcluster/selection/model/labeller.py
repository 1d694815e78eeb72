"""The chosen clustering, applied to an encoded matrix in blocks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import bdtrc

from dcluster.algorithms.common.rules import DecisionRule
from dcluster.data.tables.sampling import sample_rows
from dcluster.distances.nearest import NearestRows
from dcluster.parallel import map_threads, one_native_thread, spans
from dcluster.selection.choice.choose import Choice
from dcluster.selection.choice.clustering import Clustering
from dcluster.selection.choice.outliers import OutlierRule
from dcluster.selection.model.candidates import NewRows, SavedCandidates
from dcluster.selection.model.certainty import Probabilities, favouring, sharpened
from dcluster.selection.model.following import Amendment
from dcluster.selection.pool.pool import COMPARED_ROWS, Pool
from dcluster.selection.views.views import BLOCK_ROWS

_REACH = 1.5  # times the distance within which 95% of the sampled rows have another
_SAME = 2e-5  # times the reach. Within it a row is a moved one, though a text may embed with other rounding.
_CHECKED_ROWS = 5000
MANY_FAR, _USUAL = 0.1, 0.02  # shares of rows beyond the reach


@dataclass(frozen=True, eq=False)
class Labeller:
    """Labels encoded rows. With an encoder, it makes a model.

    Attributes:
        numbers: The label of each of `clustering`'s clusters, or -1 if no fitted row is in it.
        reach: A row is far if it has no sampled row within this distance in the `view`.
        fence: The rule that marks outliers, if any are allowed. Saved models fix this name.
        amendment: Turns those labels into the ones that the user has, if they differ.
    """

    candidates: SavedCandidates
    clustering: Clustering
    numbers: np.ndarray
    probabilities: Probabilities
    reach: float
    view: str = "standard"
    fence: OutlierRule | None = None
    amendment: Amendment | None = None

    @classmethod
    @one_native_thread()
    def of(cls, pool: Pool, choice: Choice, rules: Mapping[str, DecisionRule]) -> Self:
        ensemble, view = choice.clustering.ensemble, pool.views.geometry.view
        views = [view, *(features.view for features in ensemble.features.values())]
        candidates = SavedCandidates.of(pool, ensemble.candidates, views, rules)
        distinct = np.unique(candidates.sampled(view, COMPARED_ROWS), axis=0)
        gaps = NearestRows(distinct).neighbours(distinct, min(2, len(distinct)))[0][:, -1]
        reach = _REACH * float(np.quantile(gaps, 0.95))
        probabilities = Probabilities.of(pool, choice)
        return cls(
            candidates, choice.clustering, choice.numbers, probabilities, reach, view, choice.outlier_rule
        )

    def pinning(self, X: np.ndarray, clusters: np.ndarray) -> Self:
        """A copy of an amended labeller that puts just those rows into those clusters."""
        if not (self.amendment and len(X)):
            return self
        return replace(self, amendment=replace(self.amendment, pins=self.in_view(X), pinned=clusters))

    @property
    def clusters(self) -> np.ndarray:
        """The clusters' labels, in order."""
        return np.unique(self.amendment.division.labels) if self.amendment else self._chosen

    @property
    def shares(self) -> np.ndarray:
        """Each cluster's probability for a row of which nothing is known."""
        return self.amendment.shares if self.amendment else self.probabilities.transfer.sizes

    def labels(self, X: np.ndarray) -> np.ndarray:
        return self._in_blocks(self._labels, X)

    def in_view(self, X: np.ndarray) -> np.ndarray:
        return self._in_blocks(lambda rows: rows.view(self.view), X)

    def memberships(self, X: np.ndarray) -> np.ndarray:
        """The probabilities, as (rows, `clusters`). A row's highest is that of its label."""
        return self._in_blocks(lambda rows: self._memberships(rows)[0].T, X)

    def labels_and_certainty(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's label and its probability, without holding those of all clusters."""

        def likeliest(rows: NewRows) -> np.ndarray:
            memberships, labels = self._memberships(rows)
            return np.column_stack([labels, memberships.max(axis=0) * (labels >= 0)])

        labels, certainty = self._in_blocks(likeliest, X).T
        return labels.astype(self.clusters.dtype), certainty.copy()

    def far_share(self, X: np.ndarray, fill: Callable[[np.ndarray], np.ndarray]) -> float | None:
        """The share of the rows that lie far from all clusters, if it is too large to be chance."""
        rows = NewRows(self.candidates, sample := fill(X[sample_rows(len(X), _CHECKED_ROWS)]))
        distances = self.candidates.search(self.view, COMPARED_ROWS).neighbours(rows.view(self.view), 1)[0]
        is_far = distances[:, 0] > self.reach
        if isolation := self.clustering.isolation:
            is_far &= isolation.of_rows(rows) < 0
        count = np.count_nonzero(is_far)
        is_many = count > MANY_FAR * len(sample) and bdtrc(count - 1, len(sample), _USUAL) < 0.01
        return count / len(sample) if is_many else None

    @property
    def _chosen(self) -> np.ndarray:
        """The labels before the amendment, in order."""
        return self.probabilities.transfer.clusters

    def _labels(self, rows: NewRows) -> np.ndarray:
        labels = self.numbers[self.clustering.place(rows)]
        if (labels < 0).any():
            return self._memberships(rows)[1]
        labels = self._with_outliers(rows, labels)
        if not self.amendment:
            return labels
        pinned = self.amendment.of_pins(X := rows.view(self.view), _SAME * self.reach)
        return np.where(pinned < 0, self.amendment.division.place(X, labels), pinned).astype(np.int32)

    def _memberships(self, rows: NewRows) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities, as (clusters, rows), and the labels. A row's label has the highest."""
        found = self._chosen_memberships(rows)
        labels = self._with_outliers(rows, nearest := self._chosen[found.argmax(axis=0)])
        if not self.amendment:
            return found, labels
        X, division, clusters = rows.view(self.view), self.amendment.division, self.clusters
        pinned = self.amendment.of_pins(X, _SAME * self.reach)
        nearest = np.where(pinned < 0, division.place(X, nearest), pinned).astype(np.int32)
        found = np.where(pinned < 0, division.passed_on(X, found), clusters[:, None] == pinned)
        is_outlier = (labels < 0) & (pinned < 0)
        return favouring(found, clusters.searchsorted(nearest)), np.where(is_outlier, np.int32(-1), nearest)

    def _with_outliers(self, rows: NewRows, labels: np.ndarray) -> np.ndarray:
        if self.fence is None:
            return labels
        order = self.numbers.argsort()
        slots = order[self.numbers.searchsorted(labels, sorter=order)]
        return np.where(self.fence.excludes(rows.view(self.fence.view), slots), np.int32(-1), labels)

    def _chosen_memberships(self, rows: NewRows) -> np.ndarray:
        ensemble = self.clustering.ensemble
        voters = self.clustering.voters(rows)
        labels = self.numbers[self.clustering.place(rows, voters)]
        found = self.probabilities.of_rows(rows, voters, ensemble, self.candidates)
        if (isolation := self.clustering.isolation) and (inside := isolation.of_rows(rows) >= 0).any():
            own = 1.0 * (self._chosen[:, None] == labels[inside])
            found[:, inside] = sharpened(own, self.probabilities.transfer.sizes, 1.0)
        return favouring(found, np.where(labels < 0, found.argmax(axis=0), self._chosen.searchsorted(labels)))

    @one_native_thread()
    def _in_blocks(self, function: Callable[[NewRows], np.ndarray], X: np.ndarray) -> np.ndarray:
        def of_block(span: tuple[int, int]) -> np.ndarray:
            with np.errstate(all="ignore"):  # a far row may overflow
                return function(NewRows(self.candidates, X[slice(*span)]))

        return np.concatenate(map_threads(of_block, spans(len(X), BLOCK_ROWS)))
