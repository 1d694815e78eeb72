"""From a pool and constraints to one clustering."""

import math
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from dcluster.data import ConstraintSet
from dcluster.errors import InputError
from dcluster.hashing import derive_seed
from dcluster.measures.external import ari, canonical
from dcluster.parallel import map_threads, one_native_thread
from dcluster.selection.answers.constraints import fewest_wrong
from dcluster.selection.answers.groups import MOST_GROUPS, KnownGroups
from dcluster.selection.choice.blend import Blend, best_blend
from dcluster.selection.choice.clustering import Clustering
from dcluster.selection.choice.conforming import Conformed, conform, within_limits
from dcluster.selection.choice.corrections import Trust, correct
from dcluster.selection.choice.ensemble import FittedRows, Pooled, VoteTransfer
from dcluster.selection.choice.likelihood import agreement
from dcluster.selection.choice.outliers import OutlierRule
from dcluster.selection.choice.posterior import Posterior
from dcluster.selection.choice.regrouping import regrouped
from dcluster.selection.limits import Limits
from dcluster.selection.pool.candidates import is_given
from dcluster.selection.pool.pool import Pool
from dcluster.selection.views.islands import undisputed

VERSION = 9
"""Raise it when the same pool and constraints give another choice or other questions, to have them redone."""

ENOUGH_CONSTRAINTS = 20  # fewer cannot confirm a clustering

_UNAIDED_TEMPERATURE = 0.03  # turns ratings into weights when there are no constraints
_MEMBERS, _STARTS = 30, 6
_GROUPED = 0.8  # the share of the constrained rows that must be in groups, to train classifiers on them
_WORTH_BLENDING = 0.005  # the least gain in expected ARI over the leader


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice:
    """The chosen clustering, and how each candidate fared: first the pool's, then the learned ones.

    Attributes:
        nearest: Each row's cluster, also if it `is_outlier`.
        numbers: The label of each of `clustering`'s clusters, or -1 if no row is in it.
        rank: The rank of the candidate that was picked, or that leads the blend.
        n_moved: How many rows their constraints moved out of the cluster that `clustering` gives them.
        satisfied: How many constraints each candidate satisfies, cross-validated if it is learned.
        agreements: Each candidate's ARI on the constraints, likewise.
        similarities: Each candidate's ARI with the result.
    """

    nearest: np.ndarray
    is_outlier: np.ndarray
    clustering: Clustering
    outlier_rule: OutlierRule | None
    numbers: np.ndarray
    trust: Trust
    rank: int
    n_moved: int
    chooser: "Chooser"
    satisfied: np.ndarray
    agreements: np.ndarray
    similarities: np.ndarray
    seconds: float = 0.0

    @cached_property
    def labels(self) -> np.ndarray:
        """Each row's cluster, or -1 for an outlier. A row of only gaps gets the largest cluster."""
        labels, links = np.where(self.is_outlier, np.int32(-1), self.nearest), self.chooser.constraints
        if len(blank := self.chooser.pool.views.blank):
            unknown = np.setdiff1d(blank, np.vstack([links.must_link, links.cannot_link]))
            labels[unknown] = np.bincount(self.nearest[self.compared_rows]).argmax()
        return labels

    @property
    def compared_rows(self) -> np.ndarray:
        """The pool's `compared_rows`, and one row of each chosen cluster."""
        return np.union1d(self.chooser.pool.compared_rows, np.unique(self.nearest, return_index=True)[1])

    @property
    def n_judging(self) -> int:
        """How many constraints the candidates were scored on. Of very many, only a subset is used."""
        return len(self.chooser.posterior.constraints)

    @property
    def method(self) -> str:
        """Whether the result combines candidates, or is the leading one alone."""
        return "consensus" if self.clustering.is_combined else "single"

    @property
    def confidence(self) -> float:
        return float(self.chooser.weights @ self.similarities)

    @property
    def mistakes(self) -> float | None:
        """The estimated share of the constraints that are wrong, if they are enough to tell."""
        is_known = self.n_judging >= ENOUGH_CONSTRAINTS and not math.isnan(self.trust.mistakes)
        links = self.chooser.constraints
        return max(self.trust.mistakes, fewest_wrong(links) / len(links)) if is_known else None


def confidence_word(confidence: float, agreement: float, n_constraints: int) -> str:
    """The confidence as a word. Candidates may agree and all be wrong, so "high" needs constraints too."""
    weakest = np.fmin(confidence, agreement)
    is_checked = n_constraints >= ENOUGH_CONSTRAINTS and not math.isnan(agreement)
    return "high" if weakest >= 0.85 and is_checked else "moderate" if weakest >= 0.5 else "low"


def choose(
    pool: Pool,
    constraints: ConstraintSet,
    *,
    limits: Limits,
    seed: int,
    pick: int | None = None,
    named: Collection[np.ndarray] = (),
) -> Choice:
    """The best clustering, or else the candidate of rank `pick`.

    Each of the `named` groups of rows gets a cluster of its own. `constraints` must include their pairs.
    """
    started, chooser = time.perf_counter(), Chooser(pool, constraints, limits, seed, named)
    choice = chooser.best() if pick is None else chooser.candidate(pick)
    return replace(choice, seconds=time.perf_counter() - started)


class Chooser:
    """A pool's candidates and the learned ones, weighed by the constraints.

    Attributes:
        scores: The log evidence of each candidate, or its expected ARI if there are no constraints.
        weights: Each candidate's share of the vote.
        order: The candidates, by rank.
    """

    @one_native_thread()
    def __init__(
        self,
        pool: Pool,
        constraints: ConstraintSet,
        limits: Limits,
        seed: int,
        named: Collection[np.ndarray] = (),
    ) -> None:
        self._islands = np.full(pool.n_rows, -1)
        if islands := pool.views.geometry.islands:  # their constraints say nothing of the other rows
            self._islands = undisputed(islands.of_rows(pool.views.X), constraints)
            links = constraints.must_link, constraints.cannot_link
            constraints = ConstraintSet(*(each[(self._islands[each] < 0).all(axis=1)] for each in links))
            named = [rows for rows in named if (self._islands[rows] < 0).all()]
        self.pool, self.constraints, self.limits = pool, constraints, limits
        self._named = sorted(named, key=np.min)
        groups = KnownGroups.of(constraints, self._named)
        are_classes = len(named) > 1 or groups.coverage >= _GROUPED
        is_allowed = 2 <= groups.n_groups <= min(MOST_GROUPS, limits.counts[1] if limits.counts else math.inf)
        self._groups = groups if are_classes and is_allowed else None
        seed = derive_seed(seed, constraints.digest)
        is_supervised = self._groups is not None and groups.n_groups >= limits.fewest
        self.posterior = Posterior(
            pool, constraints, limits=limits, seed=seed, groups=groups if is_supervised else None
        )
        if len(constraints):
            self.scores, self.weights = self.posterior.scores, self.posterior.weights
        else:
            self.scores, self.weights = pool.expected, softmax(pool.expected / _UNAIDED_TEMPERATURE)
        self.order = np.argsort(-self.weights, kind="stable")

    @one_native_thread()
    def best(self) -> Choice:
        """Blend the likely candidates, and let constraints move their rows. Without any, take the leader."""
        posterior, ensemble = self.posterior, self.posterior.ensemble(self.weights, _MEMBERS)
        if not len(self.constraints):
            return self._as_it_is(self._place(Clustering(ensemble, None)), 1)
        memberships = ensemble.memberships(posterior.compared)
        starts = posterior.compared_labels[self.order[: min(_STARTS, len(ensemble.members))]]
        blend = _blend(ensemble.votes(memberships), starts, self.limits)
        clustering, targets = Clustering(ensemble, blend), None
        if self._groups:
            supervised = [each.member for each in posterior.learned if each.is_supervised]
            clustering, targets = regrouped(clustering, self._groups, supervised, self.pool, self.limits)
        placed = self._place(clustering)
        transfer = VoteTransfer.of(ensemble, memberships, placed.labels[self.pool.compared_rows])
        labels, trust = correct(
            placed.labels, self.pool, ensemble, transfer, self.constraints, posterior.constraints
        )
        for rows, cluster in zip(self._named, () if targets is None else targets, strict=False):
            if cluster in placed.labels or not (self.limits.counts or self.limits.min_size):
                labels[rows] = cluster
        return self._choice(placed, within_limits(labels, placed.labels, self.limits), trust, 1)

    @one_native_thread()
    def candidate(self, rank: int) -> Choice:
        """One candidate, by its place in the ranking. Constraints move none of its rows."""
        return self._as_it_is(self.placed(rank), rank)

    def placed(self, rank: int) -> Conformed:
        """The candidate of that rank, brought within the limits."""
        if rank > len(self.order):
            raise InputError(f"There is no candidate of rank {rank:,}: the ranking has {len(self.order):,}.")
        weights = 1.0 * (np.arange(len(self.order)) == self.order[rank - 1])
        return self._place(Clustering(self.posterior.ensemble(weights, 1), None))

    def _place(self, clustering: Clustering) -> Conformed:
        """Label all rows within the limits. A small cluster stays if it has a constraint or is the user's."""
        leader, rows = clustering.ensemble.members[0], np.arange(self.pool.n_rows)
        protected = np.union1d(self.constraints.must_link, self.constraints.cannot_link)
        if isinstance(leader, Pooled) and not clustering.is_combined:
            protected = rows if is_given(self.pool.fits[leader.candidate]) else protected
        labels = np.concatenate(map_threads(clustering.place, FittedRows.in_blocks(self.pool, rows)))
        return conform(clustering, labels, self.pool, self.limits, protected, self._islands)

    def _as_it_is(self, placed: Conformed, rank: int) -> Choice:
        return self._choice(placed, placed.labels, Trust(math.nan, 1.0), rank)

    def _choice(self, placed: Conformed, labels: np.ndarray, trust: Trust, rank: int) -> Choice:
        posterior, outlier_rule, is_outlier = self.posterior, None, np.zeros(len(labels), bool)
        if self.limits.outliers:
            least = self.limits.smallest(np.bincount(labels))
            outlier_rule = OutlierRule.of(self.pool, labels, placed.was_small, least)
            is_outlier = outlier_rule.excludes(self.pool.views.main, labels)
            is_outlier[np.concatenate([self.constraints.must_link.ravel(), *self._named])] = False
        numbers = np.full(placed.clustering.n_slots, -1, np.int32)
        numbers[labels] = canonical(labels)
        judging, joined, rows = posterior.constraints, posterior.together > 0.5, self.pool.compared_rows
        similarities = np.array([ari(each, labels[rows]) for each in posterior.compared_labels])
        if not placed.clustering.is_combined:  # the result is that candidate, though the limits changed it
            similarities[self.order[rank - 1]] = ari(placed.labels[rows], labels[rows])
        return Choice(
            nearest=numbers[labels],
            is_outlier=is_outlier,
            clustering=placed.clustering,
            outlier_rule=outlier_rule,
            numbers=numbers,
            trust=trust,
            rank=rank,
            n_moved=int((labels != placed.labels).sum()),
            chooser=self,
            satisfied=(joined == judging.must).sum(axis=1),
            agreements=agreement(joined, judging.must, np.ones((1, len(judging))))[0],
            similarities=similarities,
        )


def _blend(votes: np.ndarray, starts: np.ndarray, limits: Limits) -> Blend | None:
    """The best blend, unless it is hardly better than the leader, whose labels are the first start.

    Blending helps on numeric and mixed tables, where no one candidate is close to the classes.
    """
    blend = best_blend(votes, starts, limits.counts and limits.fewest)
    is_better = blend and blend.expected_ari > Blend.of(votes, starts[0]).expected_ari + _WORTH_BLENDING
    return blend if is_better else None
