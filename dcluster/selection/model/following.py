"""What lets a model follow the edits of its clustering, and place rows at other levels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from dcluster.distances.nearest import NearestRows, nearest_rows

_VOTERS = 8


@dataclass(frozen=True, eq=False)
class Division:
    """Maps rows from `parents` to `labels`. Where a parent has several, a row follows its nearest guide.

    Attributes:
        parents: With `labels`, one entry for each guide. A parent that is not divided has one entry.
        guides: Points in the main view, for the first entries. A divided parent's are all among those.
    """

    parents: np.ndarray
    labels: np.ndarray
    guides: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, parents: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> Self:
        """A division that gives the rows of X their labels, but for copies whose labels differ.

        The guides are `rows`, and any others that those would misplace.
        """
        guides, divided, whole = [X[:0]], [], []
        for parent in np.unique(parents).tolist():
            members = np.flatnonzero(parents == parent)
            if len(parts := np.unique(own := labels[members])) == 1:
                whole.append((parent, parts[0]))
                continue
            first = np.isin(members, rows)
            first[0] |= not first.any()
            points, taught = _consistent(X[members[first]], own[first], X[members], own)
            guides.append(points)
            divided += [(parent, label) for label in taught]
        above, below = np.array(divided + whole, np.int32).T
        return cls(above, below, np.vstack(guides))

    def place(self, X: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """Each row's label. A row with the parent -1 gets -1."""
        labels = np.full(len(X), -1, np.int32)
        for parent in np.unique(parents[parents >= 0]).tolist():
            (own, search), rows = self._parts[parent], parents == parent
            labels[rows] = own[search.nearest(X[rows])] if search else own[0]
        return labels

    def passed_on(self, X: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """The labels' probabilities from the parents', both as (clusters in order, rows)."""
        clusters, everyone = np.unique(self.labels), np.arange(len(X))
        found = np.zeros((len(clusters), len(X)))
        for chances, (labels, search) in zip(probabilities, self._parts.values(), strict=True):
            count = int(np.clip(len(labels) // (4 * len(np.unique(labels))), 1, _VOTERS))
            votes = labels[search.neighbours(X, count)[1].T] if search else labels[:, None]
            for vote in clusters.searchsorted(votes):
                found[vote, everyone] += chances / len(votes)
        return found

    @cached_property
    def _parts(self) -> dict[int, tuple[np.ndarray, NearestRows | None]]:
        entries = {
            parent: np.flatnonzero(self.parents == parent) for parent in np.unique(self.parents).tolist()
        }
        return {
            parent: (self.labels[own], NearestRows(self.guides[own]) if own[0] < len(self.guides) else None)
            for parent, own in entries.items()
        }


@dataclass(frozen=True, eq=False)
class Amendment:
    """From the chosen clusters to the edited ones.

    Attributes:
        shares: Each edited cluster's share of the rows, with that of rows of only gaps on top.
        pins: The moved rows in the main view, and in `pinned` their clusters.
    """

    division: Division
    shares: np.ndarray
    pins: np.ndarray
    pinned: np.ndarray

    def of_pins(self, X: np.ndarray, tolerance: float) -> np.ndarray:
        """The cluster of each row that is a moved one, and -1 for the others."""
        if not len(self.pins):
            return np.full(len(X), -1)
        distances, nearest = NearestRows(self.pins).neighbours(X, 1)
        return np.where(distances[:, 0] <= tolerance, self.pinned[nearest[:, 0]], -1)


@dataclass(frozen=True, eq=False)
class Levels:
    """The nested levels of a model, the coarsest first.

    Attributes:
        division: From the model's clusters to those of the finest level.
        ancestors: (levels, finest clusters), each one's cluster at every level.
        names: For each level, its clusters' names.
        own: The position of the model's own clusters.
        largest: For each of those, its largest cluster at the finest level, which takes rows of only gaps.
    """

    division: Division
    ancestors: np.ndarray
    names: tuple[Mapping[int, str], ...]
    own: int
    largest: np.ndarray

    def place(self, X: np.ndarray, clusters: np.ndarray, is_blank: np.ndarray) -> np.ndarray:
        """(rows, levels), for rows in the main view and their `clusters`. An outlier is -1 at each level."""
        finest = np.where(is_blank, self.largest[clusters], self.division.place(X, clusters))
        return np.where(clusters < 0, np.int32(-1), self.ancestors[:, finest]).T

    def table(self) -> pd.DataFrame:
        """A line for each cluster of each level."""
        above = [[None] * self.ancestors.shape[1], *self.ancestors.tolist()]
        parents = [dict(zip(own, others, strict=True)) for others, own in pairwise(above)]
        lines = [
            (level, cluster, name, parents[level][cluster])
            for level, names in enumerate(self.names)
            for cluster, name in names.items()
        ]
        return pd.DataFrame(lines, columns=["level", "cluster", "name", "parent"]).astype({"parent": "Int64"})


def _consistent(
    guides: np.ndarray, taught: np.ndarray, X: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The guides and their labels, with rows of X added until none is misplaced (Hart, 1968)."""
    is_free = np.ones(len(X), bool)
    while (is_wrong := is_free & (taught[nearest_rows(X, guides)] != labels)).any():
        guides, taught = np.vstack([guides, X[is_wrong]]), np.append(taught, labels[is_wrong])
        is_free &= ~is_wrong
    return guides, taught
