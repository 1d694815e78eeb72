"""Constraints as weighted evidence, and their division into folds."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dcluster.algorithms.hierarchical.dendrogram import components
from dcluster.data import ConstraintSet

MISTAKES = 0.05  # the share of constraints that the learners take to be wrong; they hardly depend on it
_FULL_WEIGHT_DEGREE = 4


@dataclass(frozen=True)
class WeightedConstraints:
    """Pairs of rows, whether each is a must-link, and how much it counts.

    Constraints that share rows repeat each other: 1,225 pairs among 50 rows say no more than 50 labels do. So
    a constraint counts for 4 / c, at most 1, where its less constrained row has c constraints.
    """

    pairs: np.ndarray
    must: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, constraints: ConstraintSet, *, most: int | None = None) -> Self:
        """All of the constraints, or a fixed random choice of `most` that spares the rarer kind."""
        pairs = np.concatenate([constraints.must_link, constraints.cannot_link])
        order = np.random.default_rng(0).permutation(len(pairs))
        must = order < len(constraints.must_link)
        is_spared = np.where(must, must.cumsum(), (~must).cumsum()) <= (most or 0) // 10
        kept = np.sort(order[np.argsort(~is_spared, kind="stable")][:most])
        _, ends, counts = np.unique(pairs[kept], return_inverse=True, return_counts=True)
        fewest = counts[ends.reshape(-1, 2)].min(axis=1)
        return cls(
            pairs[kept], kept < len(constraints.must_link), np.minimum(1.0, _FULL_WEIGHT_DEGREE / fewest)
        )

    def __len__(self) -> int:
        return len(self.pairs)

    @property
    def ends(self) -> np.ndarray:
        """The first row of every constraint, then the second."""
        return self.pairs.T.ravel()

    def together(self, labelings: np.ndarray) -> np.ndarray:
        """(labelings, constraints): whether the labeling puts the constraint's rows in one cluster."""
        return labelings[:, self.pairs[:, 0]] == labelings[:, self.pairs[:, 1]]

    def folds(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The fold that judges each constraint, and each fold's weights for fitting.

        Rows are dealt into folds, constrained ones together where their group is small. A constraint is
        judged by the fold of its less constrained row. That fold is fitted without any constraint of the row,
        so it cannot deduce the answer from others. A row that many were compared with is left out of no fold.
        """
        rows, ends, degrees = np.unique(self.pairs, return_inverse=True, return_counts=True)
        ends = ends.reshape(-1, 2)
        group = components(ends, len(rows))
        is_large = np.bincount(group)[group] > len(rows) / (2 * count)
        group = np.where(is_large, len(rows) + np.arange(len(rows)), group)
        names, group = np.unique(group, return_inverse=True)
        fold = (rng.permutation(len(names)) % count)[group]
        unseen = ends[np.arange(len(ends)), (degrees[ends] + rng.random(ends.shape)).argmin(axis=1)]
        fold[np.isin(np.arange(len(rows)), unseen, invert=True)] = -1
        touches = (fold[ends] == np.arange(count)[:, None, None]).any(axis=2)
        return fold[unseen], self.weights * ~touches


def compatibility(partner: np.ndarray, must: np.ndarray, mistakes: float = MISTAKES) -> np.ndarray:
    """How likely a constraint is with its row in each cluster, given its partner's memberships."""
    return mistakes + (1 - 2 * mistakes) * np.where(must, partner, 1 - partner)
