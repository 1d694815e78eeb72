"""The likeliest candidates with their weights, as soft clusterings of any rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dcluster.algorithms.constrained.models import SoftClusters, one_hot, take_fits
from dcluster.algorithms.spaces import Space
from dcluster.parallel import spans
from dcluster.selection.pool.pool import Pool
from dcluster.selection.views.views import BLOCK_ROWS


@dataclass(frozen=True, eq=False)
class Features:
    """A learner's input: a pipeline over a view, or over the labels of some `candidates` of the pool."""

    view: str
    space: Space
    candidates: tuple[int, ...] = ()


class RowBatch(ABC):
    """Some rows, fitted or new, in each form that a candidate may need."""

    def __init__(self) -> None:
        self._features: dict[Features, np.ndarray] = {}

    @abstractmethod
    def encoded(self) -> np.ndarray:
        """The encoded rows, before any view."""

    @abstractmethod
    def view(self, name: str) -> np.ndarray:
        """The rows in a view."""

    @abstractmethod
    def labels(self, candidate: int) -> np.ndarray:
        """The rows' clusters under a candidate of the pool."""

    def features(self, features: Features) -> np.ndarray:
        """The rows' features, which are computed once."""
        if features not in self._features:
            labels = [self.labels(candidate) for candidate in features.candidates]
            source = np.array(labels, np.int16).T if labels else self.view(features.view)
            self._features[features] = features.space.transform(source)
        return self._features[features]


class FittedRows(RowBatch):
    """Rows of a pool's dataset, by their positions."""

    def __init__(self, pool: Pool, positions: np.ndarray) -> None:
        super().__init__()
        self._pool, self._positions = pool, positions

    @classmethod
    def in_blocks(cls, pool: Pool, positions: np.ndarray) -> Iterator[Self]:
        return (cls(pool, positions[start:stop]) for start, stop in spans(len(positions), BLOCK_ROWS))

    def encoded(self) -> np.ndarray:
        return self._pool.views.X[self._positions]

    def view(self, name: str) -> np.ndarray:
        return self._pool.views.view(name)[self._positions]

    def labels(self, candidate: int) -> np.ndarray:
        return self._pool.labels[candidate, self._positions]


@dataclass(frozen=True)
class Pooled:
    """A candidate of the pool, by its position there."""

    candidate: int
    n_clusters: int

    @property
    def shape(self) -> tuple[int, int]:
        """The member's number of fits, and its number of clusters."""
        return 1, self.n_clusters


@dataclass(frozen=True, eq=False)
class Learned:
    """A candidate that was learned on the named features: a fit for each fold, and last one on all folds."""

    features: str
    model: SoftClusters

    @property
    def shape(self) -> tuple[int, int]:
        """The member's number of fits, and its number of clusters."""
        return self.model.shape


Member = Pooled | Learned


def member_labels(member: Member, features: Mapping[str, Features], rows: RowBatch) -> np.ndarray:
    """Each row's cluster under one candidate."""
    if isinstance(member, Pooled):
        return rows.labels(member.candidate)
    last = take_fits(member.model, slice(-1, None))
    return last.memberships(rows.features(features[member.features]))[0].argmax(axis=0)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Candidates, the likeliest first, with weights that add up to 1.

    Each cluster of each of their fits is a *voter*. Arrays over voters are in the order of the members.
    """

    members: tuple[Member, ...]
    weights: np.ndarray
    features: Mapping[str, Features]

    @cached_property
    def shares(self) -> np.ndarray:
        """For each voter, its fit's share of the weight, as a column."""
        fits, clusters = np.array([member.shape for member in self.members]).T
        return np.repeat(self.weights / fits, fits * clusters).astype(np.float32)[:, None]

    @cached_property
    def is_pooled(self) -> np.ndarray:
        """For each voter, whether it is of the pool."""
        return np.concatenate(
            [np.full(np.prod(each.shape), isinstance(each, Pooled)) for each in self.members]
        )

    @property
    def candidates(self) -> set[int]:
        """The candidates of the pool whose labels the ensemble needs."""
        own = {member.candidate for member in self.members if isinstance(member, Pooled)}
        return own.union(*(features.candidates for features in self.features.values()))

    def fits(self, rows: RowBatch) -> Iterator[np.ndarray]:
        """Each member's memberships, (fits, clusters, rows)."""
        for member in self.members:
            if isinstance(member, Pooled):
                yield one_hot(rows.labels(member.candidate)[None], member.n_clusters)
            else:
                yield member.model.memberships(rows.features(self.features[member.features]))

    def memberships(self, rows: RowBatch) -> np.ndarray:
        """Each row's membership of each voter: (voters, rows)."""
        return np.vstack([each.reshape(-1, each.shape[2]) for each in self.fits(rows)])


@dataclass(frozen=True, eq=False)
class VoteTransfer:
    """Turns an ensemble's memberships into those of one clustering.

    Each voter passes its weight on to the clusters, in proportion to the rows that it shares with them.

    Attributes:
        clusters: The clusters' labels, sorted.
        sizes: Each cluster's share of the rows.
        matrix: (clusters, voters), to multiply memberships with.
    """

    clusters: np.ndarray
    sizes: np.ndarray
    matrix: np.ndarray

    @classmethod
    def of(cls, ensemble: Ensemble, memberships: np.ndarray, labels: np.ndarray) -> Self:
        """Fit to the `memberships` and the `labels` of the same rows."""
        clusters, positions = np.unique(labels, return_inverse=True)
        members = one_hot(positions, len(clusters))
        shared = members @ memberships.T + 1e-6
        matrix = shared / shared.sum(axis=0) * ensemble.shares.T
        return cls(clusters, members.mean(axis=1, dtype=np.float64), matrix)
