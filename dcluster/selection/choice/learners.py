"""Candidates that are learned from the constraints, and scored on them by cross-validation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from operator import call
from typing import Any

import numpy as np

from dcluster.algorithms.constrained.constraints import WeightedConstraints
from dcluster.algorithms.constrained.logistic import fit_logistic, imitate
from dcluster.algorithms.constrained.mixture import fit_mixture
from dcluster.algorithms.constrained.models import Linear, SoftClusters, one_hot, take_fits
from dcluster.algorithms.constrained.projection import fit_projected, learn_directions
from dcluster.algorithms.hierarchical.dendrogram import components
from dcluster.parallel import map_threads, spans
from dcluster.selection.choice.basis import Basis
from dcluster.selection.choice.classifiers import SPARSE, Classifier, classifiers
from dcluster.selection.choice.ensemble import FittedRows, Learned
from dcluster.selection.choice.likelihood import agreement
from dcluster.selection.choice.local.graph import ParentGraph
from dcluster.selection.limits import Limits
from dcluster.selection.pool.similarity import together_share

FOLDS = 5
_FEWEST_OF_A_KIND, _MOST_FROM_PAIRS, _MOST_CLASSES = 4, 15, 50
_COVARIANCES = {"linear": "tied", "leading": "full"}  # of the mixture in each space that has one
_ROWS_TO_A_CLASS = 3  # fewer answered rows can neither teach a classifier nor judge it
_LINKED_ROWS, _LINKED_SHARE = 5, 0.6
_EXAMPLES = 2  # a cluster with fewer answered rows lends its most central ones to the classifiers


@dataclass(frozen=True)
class LearnedCandidate:
    """A candidate that was fitted to the constraints.

    `held_out` is the probability that each constraint's rows are together, by the fold that left them out.
    """

    algorithm: str
    view: str
    params: dict[str, Any]
    member: Learned
    held_out: np.ndarray


_FitTask = Callable[[], list[LearnedCandidate]]
"""A fit whose random draws are made, so that it can run on any thread at any time."""


class Learners:
    """What the learners share: folds, features, and starts that are picked within each fold.

    Attributes:
        rows: The constrained rows, in order.
        seen: (fits, rows), which of them each fit learns from. The last fit has all.
    """

    def __init__(self, basis: Basis, constraints: WeightedConstraints, limits: Limits, seed: int) -> None:
        self._basis, self._constraints, self._limits = basis, constraints, limits
        self._views, self._rng = (
            [*dict.fromkeys(view for view, _ in basis.spaces)],
            np.random.default_rng(seed),
        )
        self._fold_of, weights = constraints.folds(FOLDS, self._rng)
        self._weights = np.vstack([weights, constraints.weights])
        self.rows, ends = np.unique(constraints.ends, return_inverse=True)
        self.seen = np.array([np.bincount(ends, np.tile(each, 2)) > 0 for each in self._weights])

    def from_pairs(self, estimate: np.ndarray) -> list[LearnedCandidate]:
        """Candidates that are fitted to the pairs. `estimate` is a first clustering of some rows."""
        tasks = [each for count in sorted(self._counts(estimate)) for each in self._tasks(count)]
        return [each for made in map_threads(call, tasks) for each in made]

    def from_classes(self, graph: ParentGraph, estimate: np.ndarray) -> list[LearnedCandidate]:
        """Classifiers of the nodes' estimated clusters. A fold trains on the rows of its constraints.

        Scattered pairs do not settle their rows' classes, so most rows must be linked with several others.
        """
        answered, count, pool = graph.nodes(self.rows), int(estimate.max()) + 1, self._basis.pool
        if (
            not self._limits.fewest
            <= count
            <= min(_MOST_CLASSES, len(answered) // _ROWS_TO_A_CLASS, self._limits.most(pool.n_rows))
        ):
            return []
        ends = self.rows.searchsorted(self._constraints.ends)
        linked = components(ends.reshape(2, -1).T, len(self.rows))
        if np.mean(np.bincount(linked)[linked] >= _LINKED_ROWS) < _LINKED_SHARE:
            return []
        lacking = (_EXAMPLES - np.bincount(estimate[answered], minlength=count)).clip(min=0)
        others = np.setdiff1d(np.arange(len(estimate)), answered)
        lent = (others[estimate[others] == cluster][: lacking[cluster]] for cluster in range(count))
        taught = np.concatenate([answered, *lent])
        seen = np.hstack([self.seen, np.ones((FOLDS + 1, len(taught) - len(answered)), bool)])
        rows = FittedRows(pool, graph.rows[taught])
        features = {name: rows.features(space) for name, space in self._basis.spaces.items()}

        def fitted(each: Classifier) -> LearnedCandidate:
            params, Z = {"n_clusters": count, "features": each.space[1]}, features[each.space][ends]
            return self._cross_validated(each.algorithm, each.space, params, each.fit(), Z)

        return map_threads(fitted, classifiers(features, estimate[taught], count, seen, self._rng))

    def _counts(self, estimated: np.ndarray) -> set[int]:
        """The numbers of clusters to learn from pairs: none without a few of each kind.

        Among k clusters of one size, one random pair in k is a must-link; unequal sizes make it more. Pairs
        need not be random, so the sizeable clusters of the estimate count too.
        """
        must, limits, n_rows = self._constraints.must, self._limits, self._basis.pool.n_rows
        most = min(limits.most(n_rows), n_rows // 4, _MOST_FROM_PAIRS)
        if min(must.sum(), (~must).sum()) < _FEWEST_OF_A_KIND or limits.fewest > most:
            return set()
        counts = {round(1 / must.mean()), max(3, round(1.4 / must.mean()))}
        sizeable = int((np.bincount(estimated) >= 0.02 * len(estimated)).sum())
        counts = {max(limits.fewest, min(count, most)) for count in (*counts, max(sizeable, *counts))}
        estimate = 1 / together_share(estimated[None])[0]
        fewest = min(limits.most(n_rows), estimate / self._basis.pool.kind.most_coarsening)
        return {count for count in counts if count >= fewest}

    @cached_property
    def _positions(self) -> np.ndarray:
        """The rows that the pairwise learners see: the constraints' ends, and then some others."""
        return np.concatenate([self._constraints.ends, self._basis.training_rows])

    @cached_property
    def _features(self) -> dict[tuple[str, str], np.ndarray]:
        rows = FittedRows(self._basis.pool, self._positions)
        return {name: rows.features(features) for name, features in self._basis.spaces.items()}

    def _tasks(self, n_clusters: int) -> Iterator[_FitTask]:
        """The fits of all pairwise learners, for one number of clusters."""
        projected = list(self._projected(n_clusters))
        yield lambda: projected
        labels = [
            each.member.model.memberships(self._features[each.view, "linear"]).argmax(axis=1)
            for each in projected
        ]
        starts = {"projection": self._best(np.stack(labels, axis=1))}
        pooled = self._basis.pool
        if len(pool := pooled.labels[np.ix_(pooled.n_clusters == n_clusters, self._positions)]):
            starts["pool"] = self._best(np.broadcast_to(pool, (FOLDS + 1, *pool.shape)))
        memberships = one_hot(np.concatenate([*starts.values()]), n_clusters)
        for space, Z in self._features.items():
            if space[1] in _COVARIANCES:
                yield partial(self._mixture, space, [*starts], memberships)
            if space[1] not in ("leading", "values"):
                noise = 0.5 * self._rng.standard_normal((1, n_clusters, Z.shape[1] + 1), dtype=np.float32)
                yield partial(self._logistic, space, [*starts, "random"], memberships, noise)

    def _projected(self, n_clusters: int) -> Iterator[LearnedCandidate]:
        for view in self._views:
            Z = self._features[view, "linear"]
            directions = learn_directions(Z, self._constraints.must, self._weights)
            for count in sorted({min(count, Z.shape[1]) for count in (1, 2, 4, 8)}):
                model = fit_projected(
                    Z[2 * len(self._constraints) :], directions[:, :count], n_clusters, self._rng
                )
                params = {"n_clusters": n_clusters, "n_components": count}
                yield self._cross_validated("projected-kmeans", (view, "linear"), params, model, Z)

    def _mixture(
        self, space: tuple[str, str], starts: list[str], memberships: np.ndarray
    ) -> list[LearnedCandidate]:
        kind = _COVARIANCES[space[1]]
        Z, weights = self._features[space], np.tile(self._weights, (len(starts), 1))
        model = fit_mixture(Z, self._constraints.must, weights, memberships, tied=kind == "tied")
        params = {"n_clusters": memberships.shape[1], "covariance_type": kind}
        return self._by_start("constrained-em", space, params, model, starts)

    def _logistic(
        self, space: tuple[str, str], starts: list[str], memberships: np.ndarray, noise: np.ndarray
    ) -> list[LearnedCandidate]:
        Z = self._features[space]
        model = fit_logistic(
            Z[: 2 * len(self._constraints)],
            self._constraints.must,
            np.tile(self._weights, (len(starts), 1)),
            Linear(np.concatenate([imitate(Z, memberships).coefficients, noise.repeat(FOLDS + 1, axis=0)])),
            anchors=np.repeat([0.7 * (start == "pool") for start in starts], FOLDS + 1),
            sparse=space[1] in SPARSE,
        )
        params = {"n_clusters": memberships.shape[1], "features": space[1]}
        return self._by_start("pairwise-logistic", space, params, model, starts)

    def _best(self, labels: np.ndarray) -> np.ndarray:
        """For each fold, the one of its labelings, (folds, choices, rows), that best fits its constraints."""
        m, must = len(self._constraints), self._constraints.must
        together = labels[..., :m] == labels[..., m : 2 * m]
        scores = [
            agreement(each, must, own[None])[0] for each, own in zip(together, self._weights, strict=True)
        ]
        return labels[np.arange(len(labels)), np.argmax(scores, axis=1)]

    def _by_start(
        self,
        algorithm: str,
        space: tuple[str, str],
        params: dict[str, Any],
        model: SoftClusters,
        starts: list[str],
    ) -> list[LearnedCandidate]:
        return [
            self._cross_validated(
                algorithm,
                space,
                params | {"start": start},
                take_fits(model, slice(*span)),
                self._features[space],
            )
            for start, span in zip(starts, spans(model.shape[0], FOLDS + 1), strict=True)
        ]

    def _cross_validated(
        self,
        algorithm: str,
        space: tuple[str, str],
        params: dict[str, Any],
        model: SoftClusters,
        Z: np.ndarray,
    ) -> LearnedCandidate:
        """The candidate, given features `Z` that start with those of the constraints' ends."""
        m = len(self._constraints)
        q = model.memberships(Z[: 2 * m])
        held_out = (q[..., :m] * q[..., m:]).sum(axis=1)[self._fold_of, np.arange(m)]
        return LearnedCandidate(algorithm, space[0], params, Learned(" ".join(space), model), held_out)
