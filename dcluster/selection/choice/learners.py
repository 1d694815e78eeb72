"""Candidates that are learned from the constraints, and scored on them by cross-validation."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from dcluster.algorithms.constrained.constraints import WeightedConstraints
from dcluster.algorithms.constrained.logistic import fit_logistic, imitate
from dcluster.algorithms.constrained.mixture import fit_mixture
from dcluster.algorithms.constrained.models import Linear, SoftClusters, one_hot, take_fits
from dcluster.algorithms.constrained.projection import fit_projected, learn_directions
from dcluster.data.tables.sampling import sample_rows
from dcluster.parallel import map_threads, spans
from dcluster.selection.answers.groups import KnownGroups
from dcluster.selection.choice.classifiers import SPARSE, classifiers
from dcluster.selection.choice.ensemble import Features, FittedRows, Learned
from dcluster.selection.choice.features import feature_spaces
from dcluster.selection.choice.likelihood import agreement, look_random
from dcluster.selection.limits import Limits
from dcluster.selection.pool.pool import Pool

FOLDS = 5
MANY_CLUSTERS = 8  # with more clusters than this, few random pairs are must-links
_TRAINING_ROWS, _ROWS_PER_CLUSTER, _FEWEST_OF_A_KIND = 500, 12, 4
_FROM_SCRATCH, _MOST_CLUSTERS = 15, 300  # between these counts of clusters, learners only refine candidates


@dataclass(frozen=True)
class LearnedCandidate:
    """A candidate that was fitted to the constraints.

    `held_out` is the probability that each constraint's rows are together, by the fold that left them out.
    `is_supervised` marks a classifier of the known groups.
    """

    algorithm: str
    view: str
    params: dict[str, Any]
    member: Learned
    held_out: np.ndarray
    is_supervised: bool = False


_FitTask = Callable[[], list[LearnedCandidate]]
"""A fit whose random draws are made, so that it can run on any thread at any time."""


def learn(
    pool: Pool,
    evidence: np.ndarray,
    constraints: WeightedConstraints,
    groups: KnownGroups | None,
    limits: Limits,
    seed: int,
) -> tuple[list[LearnedCandidate], Mapping[str, Features]]:
    """The learned candidates, and their features by name. `evidence` is that of the pool's candidates.

    Nothing is learned from pairs unless there are a few must-links and a few cannot-links.
    """
    is_enough = min(constraints.must.sum(), (~constraints.must).sum()) >= _FEWEST_OF_A_KIND
    counts = _counts(pool, evidence + pool.log_prior, constraints, limits) if is_enough else set()
    if not (counts or groups):
        return [], {}
    learning = _Learners(
        pool, constraints, seed, max(_TRAINING_ROWS, _ROWS_PER_CLUSTER * max(counts, default=0))
    )
    tasks = [each for count in sorted(counts) for each in learning.tasks(count)]
    tasks += learning.supervised(groups) if groups else ()
    learned = [each for made in map_threads(call, tasks) for each in made]
    return learned, {" ".join(name): features for name, features in learning.spaces.items()}


def _counts(pool: Pool, merits: np.ndarray, constraints: WeightedConstraints, limits: Limits) -> set[int]:
    """The numbers of clusters to learn: a few small ones, and perhaps the best fine candidate's."""
    most = min(limits.most(pool.n_rows), pool.n_rows // 4)
    likely, few = _likely_counts(pool.labels[merits.argmax()], constraints), min(most, _FROM_SCRATCH)
    together = constraints.together(pool.labels)
    is_cut_finely = pool.shares[merits.argmax()] < 1 / MANY_CLUSTERS
    if (pool.kind.uses_link_rate or is_cut_finely) and not look_random(together, pool.shares, constraints):
        # Among picked pairs, the share of must-links says nothing about the number of clusters. Ignoring it
        # helps on embeddings of many classes, with asked pairs.
        likely = {int(pool.n_clusters[merits.argmax()])}
        few *= min(likely) <= _FROM_SCRATCH
    counts = {max(limits.fewest, min(count, few)) for count in likely} if limits.fewest <= few else set()
    is_fine = (pool.n_clusters > _FROM_SCRATCH) & (pool.n_clusters <= min(most, _MOST_CLUSTERS))
    if is_fine.any() and (is_fine[merits.argmax()] or max(likely) > _FROM_SCRATCH):
        counts.add(int(pool.n_clusters[is_fine][merits[is_fine].argmax()]))
    return counts


def _likely_counts(best: np.ndarray, constraints: WeightedConstraints) -> set[int]:
    """The numbers of clusters that the constraints suggest.

    Among k clusters of one size, one random pair in k is a must-link; unequal sizes make it more. Pairs
    need not be random, so the sizeable clusters of the pool's best candidate are counted too.
    """
    even = 1 / constraints.must.mean()
    sizes = np.bincount(best)
    counts = {round(even), max(3, round(1.4 * even))}
    sizeable = int((sizes >= 0.02 * sizes.sum()).sum())
    return counts | {sizeable} if sizeable > max(counts) else counts


class _Learners:
    """What the learners share: folds, features, and starts that are picked within each fold."""

    def __init__(self, pool: Pool, constraints: WeightedConstraints, seed: int, n_training: int) -> None:
        self._views = pool.kind.learning_views
        self._constraints, self._rng = constraints, np.random.default_rng(seed)
        self._fold_of, weights = constraints.folds(FOLDS, self._rng)
        self._weights = np.vstack([weights, constraints.weights])
        training_rows = sample_rows(pool.n_rows, n_training)
        positions = np.concatenate([constraints.ends, training_rows])
        self._pool, self._counts = pool.labels[:, positions], pool.n_clusters
        self.spaces = feature_spaces(pool, self._views, training_rows)
        rows = FittedRows(pool, positions)
        self._features = {name: rows.features(features) for name, features in self.spaces.items()}

    def tasks(self, n_clusters: int) -> Iterator[_FitTask]:
        """The fits of all pairwise learners, for one number of clusters."""
        if n_clusters > _FROM_SCRATCH:
            yield from self._refinements(n_clusters)
            return
        projected = list(self._projected(n_clusters))
        yield lambda: projected
        labels = [
            each.member.model.memberships(self._features[each.view, "linear"]).argmax(axis=1)
            for each in projected
        ]
        starts = {"projection": self._best(np.stack(labels, axis=1))}
        if len(pool := self._pool[self._counts == n_clusters]):
            starts["pool"] = self._best(np.broadcast_to(pool, (FOLDS + 1, *pool.shape)))
        memberships = one_hot(np.concatenate([*starts.values()]), n_clusters)
        for view in self._views:
            for kind in ("tied", "full"):
                yield partial(self._mixture, view, kind, [*starts], memberships)
        for space, Z in self._features.items():
            if space[1] not in ("leading", "values"):
                noise = 0.5 * self._rng.standard_normal((1, n_clusters, Z.shape[1] + 1), dtype=np.float32)
                yield partial(self._logistic, space, [*starts, "random"], memberships, noise)

    def supervised(self, groups: KnownGroups) -> Iterator[_FitTask]:
        """The fits of the groups' classifiers. Each fold trains on the rows of its training constraints."""
        rows, first, inverse = np.unique(self._constraints.ends, return_index=True, return_inverse=True)
        classes = groups.classes[groups.rows.searchsorted(rows)]
        is_seen = np.array([np.bincount(inverse, np.tile(each, 2)) > 0 for each in self._weights])
        seen = is_seen[:, classes >= 0]
        features = {name: Z[first[classes >= 0]] for name, Z in self._features.items()}

        def validated(
            algorithm: str, space: tuple[str, str], fit: Callable[[], SoftClusters]
        ) -> list[LearnedCandidate]:
            params = {"n_clusters": groups.n_groups, "features": space[1]}
            return [replace(self._cross_validated(algorithm, space, params, fit()), is_supervised=True)]

        for classifier in classifiers(features, classes[classes >= 0], groups.n_groups, seen, self._rng):
            yield partial(validated, *classifier)

    def _refinements(self, n_clusters: int) -> Iterator[_FitTask]:
        """Mixtures that start from the pool. Constraints cannot find many clusters, but can move borders."""
        pool = self._pool[self._counts == n_clusters]
        memberships = one_hot(self._best(np.broadcast_to(pool, (FOLDS + 1, *pool.shape))), n_clusters)
        for view in self._views:
            yield partial(self._mixture, view, "tied", ["pool"], memberships)

    def _projected(self, n_clusters: int) -> Iterator[LearnedCandidate]:
        for view in self._views:
            Z = self._features[view, "linear"]
            directions = learn_directions(Z, self._constraints.must, self._weights)
            for count in sorted({min(count, Z.shape[1]) for count in (1, 2, 4, 8)}):
                model = fit_projected(
                    Z[2 * len(self._constraints) :], directions[:, :count], n_clusters, self._rng
                )
                params = {"n_clusters": n_clusters, "n_components": count}
                yield self._cross_validated("projected-kmeans", (view, "linear"), params, model)

    def _mixture(
        self, view: str, kind: str, starts: list[str], memberships: np.ndarray
    ) -> list[LearnedCandidate]:
        space = view, "linear" if kind == "tied" else "leading"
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
            self._cross_validated(algorithm, space, params | {"start": start}, take_fits(model, slice(*span)))
            for start, span in zip(starts, spans(model.shape[0], FOLDS + 1), strict=True)
        ]

    def _cross_validated(
        self, algorithm: str, space: tuple[str, str], params: dict[str, Any], model: SoftClusters
    ) -> LearnedCandidate:
        m = len(self._constraints)
        q = model.memberships(self._features[space][: 2 * m])
        held_out = (q[..., :m] * q[..., m:]).sum(axis=1)[self._fold_of, np.arange(m)]
        return LearnedCandidate(algorithm, space[0], params, Learned(" ".join(space), model), held_out)
