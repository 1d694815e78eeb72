"""What the answers make of a pool: a weight for each candidate, and partitions that correct the likeliest."""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, softmax

from dcluster.algorithms.constrained.constraints import WeightedConstraints
from dcluster.data import ConstraintSet
from dcluster.hashing import derive_seed
from dcluster.selection.choice.basis import Basis
from dcluster.selection.choice.ensemble import (
    Ensemble,
    Features,
    FittedRows,
    Learned,
    Member,
    Pooled,
    member_labels,
)
from dcluster.selection.choice.learners import LearnedCandidate, Learners
from dcluster.selection.choice.likelihood import log_evidence
from dcluster.selection.choice.local.draws import Draws
from dcluster.selection.choice.local.evidence import Evidence
from dcluster.selection.choice.local.graph import ParentGraph, evenly_drawn
from dcluster.selection.choice.local.prior import Guide
from dcluster.selection.limits import Limits
from dcluster.selection.pool.pool import Pool
from dcluster.selection.pool.similarity import mutual_ari, together_share

_MOST_CONSTRAINTS = 1000
_TEMPERATURE = 2.0  # divides the log evidence, so that several good candidates guide the chains
_UNAIDED = 0.45  # the unaided result's share of the pool's prior
_TOO_FEW = 40  # the power by which a candidate's prior falls if it has fewer clusters than there are names
_LEARNED_ODDS = 2.0  # of all learned candidates against the pool
_CONVINCING = 0.5  # a candidate with a higher rating is taken to show real clusters
_REFUTING = 0.3  # unless the leader violates more than this share of the constraints
_LEARNED_PENALTY = 10.0  # the log odds that a learner loses for each unit of rating that it gives up
_LEADS, _SHARPNESS = (
    3,
    2,
)  # a row may follow so many of a learned guide's clusters, by this power of their odds
_MOST_WORK = 400_000  # chains, times nodes and constraints


class Effort(NamedTuple):
    """How many chains to run, how many draws to take of each, and whether to fit the slow learners."""

    chains: int
    draws: int
    learns_pairs: bool = False


FIRST, QUICK, THOROUGH = Effort(4, 3), Effort(10, 5), Effort(24, 8, learns_pairs=True)


class Posterior:
    """The candidates, first the pool's and then the learned ones, and the draws that they guide.

    A first estimate corrects the pool's candidates alone. It tells the learners which classes there are.

    Attributes:
        constraints: The constraints that train and score the candidates. Of very many, a random subset.
        together: (candidates, constraints), the probability that a constraint's rows share a cluster. For a
            learned candidate it is that of a fit which did not see the constraint.
        scores: Each candidate's log evidence.
        weights: Each candidate's tempered posterior probability.
    """

    def __init__(
        self,
        pool: Pool,
        constraints: ConstraintSet,
        named: Collection[np.ndarray] = (),
        *,
        limits: Limits,
        seed: int,
        effort: Effort = THOROUGH,
        also: np.ndarray | None = None,
    ) -> None:
        self._pool, self._basis, self._effort, self._fewest = pool, pool.derived(Basis), effort, limits.fewest
        self._said, self._also = (constraints, named), () if also is None else (also,)
        self._seed = derive_seed(seed, constraints.digest)
        self.constraints = weighted = WeightedConstraints.of(constraints, most=_MOST_CONSTRAINTS)
        self.members: list[Member] = [*map(Pooled, range(len(pool.labels)), pool.n_clusters.tolist())]
        self.together = weighted.together(pool.labels)
        self.scores = log_evidence(self.together, pool.shares, weighted)
        prior = (1 - _UNAIDED) * softmax(pool.log_prior)
        prior[0] += _UNAIDED
        prior *= np.minimum(1, pool.n_clusters / max(1, len(named))) ** _TOO_FEW
        logs = self.scores / _TEMPERATURE + np.log(prior / prior.sum() + 1e-300)
        self.weights = softmax(logs)
        self.learned: list[LearnedCandidate] = []
        self._learned_labels = np.empty((0, len(pool.compared_rows)), np.int16)
        if len(constraints):
            self._learners = Learners(self._basis, weighted, limits, self._seed)
            self._learn(logsumexp(logs))

    @cached_property
    def graph(self) -> ParentGraph:
        """The parent graph, with all answered rows and the `also` ones."""
        constraints, named = self._said
        rows = constraints.must_link.ravel(), constraints.cannot_link.ravel(), *named, *self._also
        return self._basis.graph.including(np.concatenate(rows), self._pool)

    @cached_property
    def compared_labels(self) -> np.ndarray:
        """Each candidate's labels on the pool's `compared_rows`."""
        return np.vstack([self._pool.labels[:, self._pool.compared_rows], self._learned_labels])

    @cached_property
    def guides(self) -> np.ndarray:
        """The candidate that guides each chain."""
        return self._guiding(self._effort)

    @cached_property
    def draws(self) -> Draws:
        return self._draw(self.guides, self._effort)

    def ensemble(self, candidates: np.ndarray) -> Ensemble:
        """The candidates, each weighted by how often it is listed. The likeliest comes first."""
        distinct, counts = np.unique(candidates, return_counts=True)
        order = np.argsort(-self.weights[distinct], kind="stable")
        members = tuple(self.members[i] for i in distinct[order])
        used = {m.features: self._features[m.features] for m in members if isinstance(m, Learned)}
        return Ensemble(members, counts[order] / counts.sum(), used)

    @cached_property
    def _features(self) -> dict[str, Features]:
        return {" ".join(name): features for name, features in self._basis.spaces.items()}

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.of(self.graph, *self._said)

    def _learn(self, pooled: float) -> None:
        """Add the learned candidates, and weigh them against the pool, whose log weight is `pooled`."""
        estimate = self._draw(self._guiding(FIRST), FIRST).consensus
        self.learned = self._learners.from_classes(self.graph, estimate)
        self.learned += self._learners.from_pairs(estimate) if self._effort.learns_pairs else []
        if not self.learned:
            return
        members, held_out = (
            [each.member for each in self.learned],
            np.array([e.held_out for e in self.learned]),
        )
        self._learned_labels = np.array(
            [member_labels(m, self._features, self._basis.compared) for m in members]
        )
        scores = log_evidence(held_out, together_share(self._learned_labels), self.constraints)
        logs = scores / _TEMPERATURE + self._learned_prior()
        share = min(expit(logsumexp(logs) - pooled), self._pool.kind.most_learned)
        self.members += members
        self.together, self.scores = np.vstack([self.together, held_out]), np.append(self.scores, scores)
        self.weights = np.append((1 - share) * self.weights, share * softmax(logs))

    def _guiding(self, effort: Effort) -> np.ndarray:
        count = np.clip(_MOST_WORK // (len(self.graph.rows) + len(self._said[0])), 2, effort.chains)
        keys = np.array([member.shape[1] + 10_000 * isinstance(member, Learned) for member in self.members])
        return evenly_drawn(self.weights, keys, count)

    def _draw(self, guides: np.ndarray, effort: Effort) -> Draws:
        made = {candidate: self._guide(self.members[candidate]) for candidate in set(guides)}
        each = [made[candidate] for candidate in guides]
        return Draws.of(self.graph, self.evidence, each, effort.draws, self._fewest, self._seed)

    def _guide(self, member: Member) -> Guide:
        """A learned candidate guides an answered row by a fold that did not see it, if there is one."""
        if isinstance(member, Pooled):
            labels = self._pool.labels[member.candidate, self.graph.rows, None].astype(np.intp)
            return Guide(labels, np.ones(labels.shape, np.float32))
        features, answered = self._features[member.features], self._learners.rows
        batches = self._basis.batches(self.graph)
        chances = np.hstack(
            [member.model.memberships(rows.features(features)).mean(axis=0) for rows in batches]
        ).T
        fits = member.model.memberships(self._answered.features(features))
        chances[self.graph.nodes(answered)] = fits[
            self._learners.seen.argmin(axis=0), :, range(len(answered))
        ]
        chances **= _SHARPNESS
        clusters = np.argsort(-chances, axis=1, kind="stable")[:, :_LEADS]
        return Guide(
            clusters, np.take_along_axis(chances, clusters, axis=1) / chances.sum(axis=1, keepdims=True)
        )

    @cached_property
    def _answered(self) -> FittedRows:
        return FittedRows(self._pool, self._learners.rows)

    def _learned_prior(self) -> np.ndarray:
        """The learners' log prior. It falls as they depart from convincing clusters.

        This helps on shapes. The plainest clusters, such as those of a nominal column, need not be the ones
        that the user means, so the constraints can refute them.
        """
        pool, must = self._pool, self.constraints.must
        best = np.argsort(-pool.expected, kind="stable")[:40:4]
        is_refuted = np.count_nonzero(self.together[best[0]] != must) > _REFUTING * len(must)
        convincing = best[(pool.expected[best] > _CONVINCING) & (not is_refuted)]
        compared = np.vstack([pool.labels[np.ix_(convincing, pool.compared_rows)], self._learned_labels])
        likeness = mutual_ari(compared[:, ::2])[len(convincing) :, : len(convincing)]
        ratings = (pool.expected[convincing] * likeness).max(axis=1, initial=_CONVINCING)
        shortfalls = pool.expected[convincing].max(initial=_CONVINCING) - ratings
        return np.log(_LEARNED_ODDS / len(ratings)) - _LEARNED_PENALTY * shortfalls
