"""What the answers make of a pool: a weight for each candidate, and partitions that correct the likeliest."""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, softmax

from dcluster.algorithms.constrained.constraints import WeightedConstraints
from dcluster.data import ConstraintSet
from dcluster.hashing import derive_seed
from dcluster.selection.answers.constraints import merged
from dcluster.selection.answers.groups import KnownGroups
from dcluster.selection.choice.basis import Basis
from dcluster.selection.choice.ensemble import Ensemble, Learned, Member, Pooled, member_labels
from dcluster.selection.choice.guides import Guides
from dcluster.selection.choice.learners import LearnedCandidate, Learners
from dcluster.selection.choice.likelihood import log_evidence
from dcluster.selection.choice.local.draws import Draws, with_groups
from dcluster.selection.choice.local.evidence import Evidence
from dcluster.selection.choice.local.graph import ParentGraph, evenly_drawn
from dcluster.selection.limits import Limits
from dcluster.selection.pool.pool import Pool
from dcluster.selection.pool.similarity import mutual_ari, together_share

_MOST_CONSTRAINTS = 1000
_GROUPED = 0.6  # once the groups hold this share of the constrained rows, the pairs that they imply count too
_TAUGHT = 50  # and once that is so many rows, the classifiers make the slow pairwise learners needless
# Both divide the log evidence, so that several good candidates guide the chains. Learned ones are told apart
# by cross-validation, which is noisier.
_TEMPERATURE, _LEARNED_TEMPERATURE = 2.0, 3.3
_UNAIDED = 0.35  # the unaided result's share of the pool's prior
_TOO_FEW = 40  # the power by which a candidate's prior falls if it has fewer clusters than there are groups
_LEARNED_ODDS = 4.0  # of the learned candidates against the pool
_CLASSIFIER_ODDS = 7.0  # for classifiers if all rows are in groups, and against them if none is
_POOL_ROWS = 7  # the pool keeps the weight of so many answered rows: on few, some learner wins by chance
_CONVINCING = 0.5  # a candidate with a higher rating is taken to show real clusters
_REFUTING = 0.3  # unless the leader violates more than this share of the constraints
_LEARNED_PENALTY = 10.0  # the log odds that a learner loses for each unit of rating that it gives up
_MOST_WORK = 400_000  # chains, times nodes and constraints


class Effort(NamedTuple):
    """How many chains to run, how many draws to take of each, and whether to fit the slow learners."""

    chains: int
    draws: int
    learns_pairs: bool = False


FIRST, QUICK, THOROUGH = Effort(4, 3), Effort(10, 5), Effort(24, 8, learns_pairs=True)


class Posterior:
    """The candidates, first the pool's and then the learned ones, and the draws that they guide.

    A first estimate corrects the pool's candidates alone, and takes the groups that pairs have revealed as if
    they were named. It tells the learners which classes there are.

    Attributes:
        groups: What the answers reveal by themselves.
        constraints: Those that train and score the candidates. Of very many, they are a random subset. To
            few, the pairs that the groups imply are added: asked pairs are the hardest, and judge poorly.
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
        self._pool, self._basis, self._effort, self._limits = pool, pool.derived(Basis), effort, limits
        self._said, self._named, self._also = constraints, named, () if also is None else (also,)
        self._seed, self.groups = derive_seed(seed, constraints.digest), KnownGroups.of(constraints, named)
        if self.groups.n_groups > max(1, len(named)) and self.groups.coverage >= _GROUPED:
            constraints = merged([constraints, self.groups.implied(_MOST_CONSTRAINTS - len(constraints))])
        self.constraints = WeightedConstraints.of(constraints, most=_MOST_CONSTRAINTS)
        self.members: list[Member] = [*map(Pooled, range(len(pool.labels)), pool.n_clusters.tolist())]
        self.together = self.constraints.together(pool.labels)
        self.scores = log_evidence(self.together, pool.shares, self.constraints)
        prior = (1 - _UNAIDED) * softmax(pool.log_prior)
        prior[0] += _UNAIDED
        prior *= self._room(pool.n_clusters)
        logs = self.scores / _TEMPERATURE + np.log(prior / prior.sum() + 1e-300)
        self.weights = softmax(logs)
        self.learned: list[LearnedCandidate] = []
        self._learned_labels = np.empty((0, len(pool.compared_rows)), np.int16)
        self._learners = (
            Learners(self._basis, self.constraints, limits, self._seed) if len(constraints) else None
        )
        if self._learners:
            self._learn(self._learners, logsumexp(logs))

    @cached_property
    def is_said(self) -> np.ndarray:
        """Which of `constraints` the user gave, as pairs or by names."""
        pairs, must, keys = self.constraints.pairs, self.constraints.must, [self._pool.n_rows, 1]
        joined, parted = (
            np.isin(pairs @ keys, each @ keys) for each in (self._said.must_link, self._said.cannot_link)
        )
        return np.where(must, joined, parted)

    @cached_property
    def graph(self) -> ParentGraph:
        """The parent graph, with all answered rows and the `also` ones."""
        return self._basis.graph.including(np.concatenate([self.groups.rows, *self._also]), self._pool)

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
        return self._draw(self.guides, self._effort, Evidence.of(self.graph, self.groups, self._named))

    def ensemble(self, candidates: np.ndarray) -> Ensemble:
        """The candidates, each weighted by how often it is listed. The likeliest comes first."""
        distinct, counts = np.unique(candidates, return_counts=True)
        order = np.argsort(-self.weights[distinct], kind="stable")
        members = tuple(self.members[i] for i in distinct[order])
        used = {m.features: self._basis.features[m.features] for m in members if isinstance(m, Learned)}
        return Ensemble(members, counts[order] / counts.sum(), used)

    def _room(self, n_clusters: np.ndarray) -> np.ndarray:
        """A factor on the prior of candidates with too few clusters. A lone unnamed row may be a slip."""
        needed = len(self._named) + sum(len(rows) > 1 for rows in self.groups.members[len(self._named) :])
        return np.minimum(1, n_clusters / max(1, needed)) ** _TOO_FEW

    def _learn(self, learners: Learners, pooled: float) -> None:
        """Add the learned candidates, and weigh them against the pool, whose log weight is `pooled`."""
        groups = self.groups.members
        first = self._draw(self._guiding(FIRST), FIRST, Evidence.of(self.graph, self.groups, groups))
        estimate = with_groups(first.consensus, [self.graph.nodes(rows) for rows in groups])
        classifiers = learners.from_classes(self.graph, estimate)
        is_taught = classifiers and self.groups.coverage >= _GROUPED and sum(map(len, groups)) >= _TAUGHT
        learns_pairs = self._effort.learns_pairs and not is_taught
        self.learned = classifiers + (learners.from_pairs(estimate) if learns_pairs else [])
        if not self.learned:
            return
        members, compared = [each.member for each in self.learned], self._basis.compared
        held_out = np.array([each.held_out for each in self.learned])
        self._learned_labels = np.array(
            [member_labels(each, self._basis.features, compared) for each in members]
        )
        scores = log_evidence(held_out, together_share(self._learned_labels), self.constraints)
        logs = scores.max() / _TEMPERATURE + (scores - scores.max()) / _LEARNED_TEMPERATURE
        logs += self._learned_prior() + np.log(self._room(np.array([m.shape[1] for m in members])) + 1e-300)
        logs[: len(classifiers)] += np.log(_CLASSIFIER_ODDS) * (2 * self.groups.coverage - 1)
        most = min(1 - _POOL_ROWS / (_POOL_ROWS + len(self.groups.rows)), self._pool.kind.most_learned)
        share = min(expit(logsumexp(logs) - pooled), most)
        self.members += members
        self.together, self.scores = np.vstack([self.together, held_out]), np.append(self.scores, scores)
        self.weights = np.append((1 - share) * self.weights, share * softmax(logs))

    def _guiding(self, effort: Effort) -> np.ndarray:
        count = np.clip(_MOST_WORK // (len(self.graph.rows) + len(self._said)), 2, effort.chains)
        keys = np.array([member.shape[1] + 10_000 * isinstance(member, Learned) for member in self.members])
        return evenly_drawn(self.weights, keys, count)

    def _draw(self, guides: np.ndarray, effort: Effort, evidence: Evidence) -> Draws:
        makes = Guides(self._basis, self.graph, self.groups.rows, self._learners)
        made = {each: makes.of(self.members[each]) for each in set(guides)}
        counts = self._limits.counts or (self._limits.fewest, len(self.graph.rows))
        return Draws.of(
            self.graph, evidence, [made[each] for each in guides], effort.draws, counts, self._seed
        )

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
