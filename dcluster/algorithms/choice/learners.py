"""Candidates that are learned from the links, each judged on links that its fit never saw."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dcluster.algorithms.choice.evidence import agreement, evidence, together_share
from dcluster.algorithms.choice.pool import LEARNING_VIEWS, Pool
from dcluster.algorithms.constrained import spaces
from dcluster.algorithms.constrained.links import Links
from dcluster.algorithms.constrained.logistic import fit_logistic, imitate
from dcluster.algorithms.constrained.mixture import fit_mixture
from dcluster.algorithms.constrained.models import Linear, Model, one_hot
from dcluster.algorithms.constrained.projection import fit_projected, learn_directions
from dcluster.algorithms.constrained.spaces import Space
from dcluster.distances.nearest import sample_rows

FOLDS = 5
_SAMPLE_ROWS, _FEWEST_OF_A_KIND, _MOST_CLUSTERS = 500, 4, 15


@dataclass(frozen=True)
class Learned:
    """A fit for each fold, and a last one on all links.

    `held_out` is the probability that each link's rows are together, by the fold that left them out.
    """

    algorithm: str
    view: str
    params: dict[str, Any]
    space: Space
    model: Model
    held_out: np.ndarray


def learn(pool: Pool, links: Links, n_clusters: int | None, seed: int) -> list[Learned]:
    """The learned candidates. There are none if links of either kind are too few."""
    if min(links.must.sum(), (~links.must).sum()) < _FEWEST_OF_A_KIND:
        return []
    most = min(_MOST_CLUSTERS, pool.labels.shape[1] // 4)
    counts = (
        {n_clusters} if n_clusters else {min(max(2, count), most) for count in _likely_counts(pool, links)}
    )
    if not 2 <= min(counts) <= most:
        return []
    learning = _Learning(pool.views, pool.labels, links, seed)
    return [each for count in sorted(counts) for each in learning.candidates(count)]


def _likely_counts(pool: Pool, links: Links) -> set[int]:
    """The numbers of clusters to learn.

    Among k clusters of one size, one random pair in k is a must-link; unequal sizes make it more. Pairs
    need not be random, so the sizeable clusters of the pool's best candidate are counted too.
    """
    even = 1 / links.must.mean()
    scores = evidence(links.together(pool.labels), together_share(pool.labels), links)
    sizes = np.bincount(pool.labels[(scores + pool.log_prior).argmax()])
    counts = {round(even), max(3, round(1.4 * even))}
    sizeable = int((sizes >= 0.02 * sizes.sum()).sum())
    return counts | {sizeable} if sizeable > max(counts) else counts


class _Learning:
    """What the learners share: folds, features, and starts that are picked on a fold's own links."""

    def __init__(self, views: Mapping[str, np.ndarray], pool: np.ndarray, links: Links, seed: int) -> None:
        self._links, self._rng = links, np.random.default_rng(seed)
        self._judge, weights = links.folds(FOLDS, self._rng)
        self._weights = np.vstack([weights, links.weights])
        sample = sample_rows(pool.shape[1], _SAMPLE_ROWS)
        rows = np.concatenate([links.ends, sample])
        self._pool, self._counts = pool[:, rows], pool.max(axis=1) + 1
        self._spaces = dict(_spaces(views, pool[self._counts <= 20], sample))
        self._features = {name: space(rows) for name, space in self._spaces.items()}

    def candidates(self, n_clusters: int) -> Iterator[Learned]:
        """Every learner's candidates with that many clusters."""
        projected = list(self._projected(n_clusters))
        yield from projected
        labels = [
            each.model.memberships(self._features[each.view, "linear"]).argmax(axis=1) for each in projected
        ]
        starts = {"projection": self._best(np.stack(labels, axis=1))}
        if len(pool := self._pool[self._counts == n_clusters]):
            starts["pool"] = self._best(np.broadcast_to(pool, (FOLDS + 1, *pool.shape)))
        memberships = one_hot(np.concatenate([*starts.values()]), n_clusters)
        yield from self._mixtures([*starts], memberships)
        yield from self._logistic([*starts], memberships)

    def _projected(self, n_clusters: int) -> Iterator[Learned]:
        for view in LEARNING_VIEWS:
            Z = self._features[view, "linear"]
            directions = learn_directions(Z, self._links.must, self._weights)
            for count in sorted({min(count, Z.shape[1]) for count in (1, 2, 4, 8)}):
                model = fit_projected(Z[2 * len(self._links) :], directions[:, :count], n_clusters, self._rng)
                params = {"n_clusters": n_clusters, "n_components": count}
                yield self._judged("projected-kmeans", (view, "linear"), params, model)

    def _mixtures(self, starts: list[str], memberships: np.ndarray) -> Iterator[Learned]:
        weights = np.tile(self._weights, (len(starts), 1))
        for view in LEARNING_VIEWS:
            for kind, features in (("tied", "linear"), ("full", "leading")):
                Z = self._features[view, features]
                model = fit_mixture(Z, self._links.must, weights, memberships, tied=kind == "tied")
                params = {"n_clusters": memberships.shape[1], "covariance_type": kind}
                yield from self._by_start("constrained-em", (view, features), params, model, starts)

    def _logistic(self, starts: list[str], memberships: np.ndarray) -> Iterator[Learned]:
        starts, n_clusters = [*starts, "random"], memberships.shape[1]
        weights = np.tile(self._weights, (len(starts), 1))
        anchors = np.repeat([0.7 * (start == "pool") for start in starts], FOLDS + 1)
        for (view, features), Z in self._features.items():
            if features == "leading":
                continue
            noise = 0.5 * self._rng.standard_normal((1, n_clusters, Z.shape[1] + 1), dtype=np.float32)
            start = np.concatenate([imitate(Z, memberships).coefficients, noise.repeat(FOLDS + 1, axis=0)])
            model = fit_logistic(
                Z[: 2 * len(self._links)],
                self._links.must,
                weights,
                Linear(start),
                anchors=anchors,
                sparse=features in ("columns", "steps"),
            )
            params = {"n_clusters": n_clusters, "features": features}
            yield from self._by_start("pairwise-logistic", (view, features), params, model, starts)

    def _best(self, labels: np.ndarray) -> np.ndarray:
        """For each fit, the one of its (fits, choices, rows) labelings that agrees best with its links."""
        m, must = len(self._links), self._links.must
        together = labels[..., :m] == labels[..., m : 2 * m]
        scores = [
            agreement(each, must, own[None])[0] for each, own in zip(together, self._weights, strict=True)
        ]
        return labels[np.arange(len(labels)), np.argmax(scores, axis=1)]

    def _by_start(
        self, algorithm: str, space: tuple[str, str], params: dict[str, Any], model: Model, starts: list[str]
    ) -> Iterator[Learned]:
        pieces = zip(*(np.split(array, len(starts)) for array in vars(model).values()), strict=True)
        for start, arrays in zip(starts, pieces, strict=True):
            yield self._judged(algorithm, space, params | {"start": start}, type(model)(*arrays))

    def _judged(
        self, algorithm: str, space: tuple[str, str], params: dict[str, Any], model: Model
    ) -> Learned:
        m = len(self._links)
        q = model.memberships(self._features[space][: 2 * m])
        held_out = (q[..., :m] * q[..., m:]).sum(axis=1)[self._judge, np.arange(m)]
        return Learned(algorithm, space[0], params, self._spaces[space], model, held_out)


def _spaces(
    views: Mapping[str, np.ndarray], pool: np.ndarray, sample: np.ndarray
) -> Iterator[tuple[tuple[str, str], Space]]:
    standard, ranks = views["standard"], views["quantile"]
    sources: dict[str, Space] = {
        "standard": lambda rows: standard[rows].clip(-8, 8),
        "quantile": ranks.__getitem__,
    }
    for view, source in sources.items():
        linear = spaces.principal(source, sample, 50)
        yield (view, "linear"), linear
        yield (view, "leading"), spaces.principal(linear, sample, 12)
        yield (view, "kernel"), spaces.gaussian_kernel(linear, sample)
        if view == "standard":
            yield (view, "whitened"), spaces.principal(linear, sample, 50, whiten=0.8)
    if standard.shape[1] <= 100:
        yield ("standard", "columns"), spaces.centred(sources["standard"], sample)
    if standard.shape[1] <= 20:
        yield ("quantile", "steps"), spaces.steps(ranks, sample)
    elif standard.shape[1] <= 100:
        yield ("quantile", "columns"), spaces.centred(sources["quantile"], sample)
    if len(pool):
        yield ("standard", "pool"), spaces.co_membership(pool[:: -(-len(pool) // 50)], sample, 40)
