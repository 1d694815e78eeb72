"""From a pool and constraints to one clustering."""

import time
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from dcluster.data import ConstraintSet
from dcluster.hashing import derive_seed
from dcluster.measures.external import ari, canonical
from dcluster.parallel import map_threads, one_native_thread
from dcluster.selection.blend import Blend, best_blend
from dcluster.selection.clustering import Clustering, split_widest
from dcluster.selection.corrections import Trust, correct
from dcluster.selection.ensemble import BLOCK_ROWS, FittedRows, VoteTransfer
from dcluster.selection.learners import LearnedCandidate
from dcluster.selection.likelihood import agreement
from dcluster.selection.pool import Pool
from dcluster.selection.posterior import Posterior

VERSION = 5
"""Raise it when the same pool and constraints give another choice or other questions, to have them redone."""

ENOUGH_CONSTRAINTS = 20  # to check a clustering against

_UNAIDED_TEMPERATURE = 0.03
_MEMBERS, _STARTS = 30, 6
_WORTH_BLENDING = 0.005  # of expected ARI


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice:
    """The result, and what became of the candidates: the pool's, then the learned ones.

    Attributes:
        numbers: The label of each of `clustering`'s clusters, or -1 if no row is in it.
        n_moved: The rows that their own constraints moved out of the cluster that `clustering` gives them.
        n_judging: The constraints that the candidates were judged on: all, or a sample of very many.
        scores: The log evidence of each candidate, or its expected ARI if there are no constraints.
        weights: Its share of the vote.
        satisfied: The constraints that it satisfies; if it is learned, in the fits that left them out.
        agreements: Its ARI on the constraints, likewise.
        similarities: Its ARI with the result.
    """

    labels: np.ndarray
    clustering: Clustering
    numbers: np.ndarray
    trust: Trust
    n_moved: int
    n_judging: int
    learned: list[LearnedCandidate]
    scores: np.ndarray
    weights: np.ndarray
    satisfied: np.ndarray
    agreements: np.ndarray
    similarities: np.ndarray
    seconds: float

    @property
    def method(self) -> str:
        """Whether the result combines candidates, or is the leading one alone."""
        return "consensus" if self.clustering.blend else "single"

    @property
    def confidence(self) -> float:
        return float(self.weights @ self.similarities)

    @property
    def mistakes(self) -> float | None:
        """The estimated share of the constraints that are wrong, if they are enough to tell."""
        return self.trust.mistakes if self.n_judging >= ENOUGH_CONSTRAINTS else None

    def renumbered(self, numbers: np.ndarray) -> Self:
        """With `numbers[c]` in place of each label c."""
        numbers = np.append(numbers, -1).astype(np.int32)
        return replace(self, labels=numbers[self.labels], numbers=numbers[self.numbers])


@one_native_thread()
def choose(pool: Pool, constraints: ConstraintSet, *, n_clusters: int | None, seed: int) -> Choice:
    """Weigh the candidates by the constraints, blend the likely ones, and let constraints move their rows."""
    started = time.perf_counter()
    posterior = Posterior(
        pool, constraints, n_clusters=n_clusters, seed=derive_seed(seed, constraints.digest)
    )
    judging, joined = posterior.constraints, posterior.together > 0.5
    if len(constraints):
        scores, weights = posterior.scores, posterior.weights
        clustering, placed, labels, trust = _guided(pool, posterior, constraints, n_clusters)
    else:
        scores, weights = pool.expected, softmax(pool.expected / _UNAIDED_TEMPERATURE)
        clustering, trust = Clustering(posterior.ensemble(weights, _MEMBERS), None), Trust(0.0, 1.0)
        placed = labels = pool.labels[weights.argmax()]
    numbers = np.full(clustering.n_slots, -1, np.int32)
    numbers[labels] = canonical(labels)
    return Choice(
        labels=numbers[labels],
        clustering=clustering,
        numbers=numbers,
        trust=trust,
        n_moved=int((labels != placed).sum()),
        n_judging=len(judging),
        learned=posterior.learned,
        scores=scores,
        weights=weights,
        satisfied=(joined == judging.must).sum(axis=1),
        agreements=agreement(joined, judging.must, np.ones((1, len(judging))))[0],
        similarities=np.array([ari(each, labels[pool.sample]) for each in posterior.sampled]),
        seconds=time.perf_counter() - started,
    )


def _guided(
    pool: Pool, posterior: Posterior, constraints: ConstraintSet, n_clusters: int | None
) -> tuple[Clustering, np.ndarray, np.ndarray, Trust]:
    """The clustering, the labels that it gives, those after the constraints' corrections, and their trust."""
    ensemble, fewest = posterior.ensemble(posterior.weights, _MEMBERS), n_clusters or 2
    memberships = ensemble.memberships(posterior.sample)
    best = np.argsort(-posterior.weights, kind="stable")[: min(_STARTS, len(ensemble.members))]
    clustering = Clustering(
        ensemble, _blend(ensemble.votes(memberships), posterior.sampled[best], n_clusters)
    )
    blocks = np.array_split(np.arange(pool.n_rows), -(-pool.n_rows // BLOCK_ROWS))
    placed = np.concatenate(map_threads(lambda rows: clustering.place(FittedRows(pool, rows)), blocks))
    for _ in range(len(np.unique(placed)), fewest):  # a learned cluster stayed empty
        clustering = split_widest(clustering, placed, pool.views.view("standard"))

    transfer = VoteTransfer.of(ensemble, memberships, placed[pool.sample])
    labels, trust = correct(placed, pool, ensemble, transfer, constraints, posterior.constraints)
    while len(kept := np.unique(labels)) < fewest:
        labels = np.where(np.isin(placed, kept), labels, placed)
    return clustering, placed, labels, trust


def _blend(votes: np.ndarray, starts: np.ndarray, n_clusters: int | None) -> Blend | None:
    """The best blend, unless it is hardly better than the leader, whose labels are the first start."""
    blend = best_blend(votes, starts, n_clusters)
    is_better = blend and blend.expected_ari > Blend.of(votes, starts[0]).expected_ari + _WORTH_BLENDING
    return blend if is_better else None
