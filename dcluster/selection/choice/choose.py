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
from dcluster.measures.external import ari, canonical
from dcluster.parallel import map_threads, one_native_thread
from dcluster.selection.choice.clustering import Clustering
from dcluster.selection.choice.conforming import Conformed, conform, within_limits
from dcluster.selection.choice.corrected import Corrected, corrected
from dcluster.selection.choice.ensemble import FittedRows, Pooled
from dcluster.selection.choice.likelihood import agreement
from dcluster.selection.choice.outliers import OutlierRule
from dcluster.selection.choice.posterior import Posterior
from dcluster.selection.limits import Limits
from dcluster.selection.pool.candidates import is_given
from dcluster.selection.pool.pool import Pool
from dcluster.selection.views.islands import undisputed

VERSION = 12
"""Raise it when the same pool and constraints give another choice or other questions, to have them redone."""

ENOUGH_CONSTRAINTS = 20  # fewer cannot confirm a clustering

_UNAIDED_TEMPERATURE = 0.03  # turns ratings into weights when there are no constraints


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice:
    """The chosen clustering, and how each candidate fared: first the pool's, then the learned ones.

    Attributes:
        nearest: Each row's cluster, also if it `is_outlier`.
        numbers: The label of each of `clustering`'s clusters, or -1 if no row is in it.
        corrected: What the answers made of the candidates, unless the result is one as it is.
        rank: The rank of the candidate that was picked, or 1.
        satisfied: How many constraints each candidate satisfies, cross-validated if it is learned.
        agreements: Each candidate's ARI on the constraints, likewise.
        similarities: Each candidate's ARI with the result.
    """

    nearest: np.ndarray
    is_outlier: np.ndarray
    clustering: Clustering
    outlier_rule: OutlierRule | None
    numbers: np.ndarray
    corrected: Corrected | None
    rank: int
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
        return int(self.chooser.posterior.is_said.sum())

    @property
    def method(self) -> str:
        """Whether the result is the leading candidate alone, or a consensus of corrected ones."""
        is_leader = self.similarities[self.chooser.order[self.rank - 1]] == 1
        return "consensus" if self.corrected and not is_leader else "single"

    @property
    def n_moved(self) -> int:
        """How many answered rows are not where the candidates' vote puts them."""
        return self.corrected.n_moved if self.corrected else 0

    @cached_property
    def confidence(self) -> float:
        """The result's mean ARI with the posterior's draws, or without answers with the candidates."""
        if not len(self.chooser.constraints):
            return float(self.chooser.weights @ self.similarities)
        draws = self.chooser.posterior.draws
        return float(np.mean([ari(each, self.nearest[draws.graph.rows]) for each in draws.labels[::4]]))

    @property
    def mistakes(self) -> float | None:
        """The estimated share of the constraints that are wrong, if they are enough to tell."""
        if self.n_judging < ENOUGH_CONSTRAINTS:
            return None
        draws, labels = self.chooser.posterior.draws, np.zeros_like(self.nearest)
        labels[draws.graph.rows] = draws.closest.labels
        return max(draws.mistakes, float(self.chooser.constraints.violated_by(labels).mean()))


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
        self.posterior = Posterior(pool, constraints, self._named, limits=limits, seed=seed)
        if len(constraints):
            self.scores, self.weights = self.posterior.scores, self.posterior.weights
        else:
            self.scores, self.weights = pool.expected, softmax(pool.expected / _UNAIDED_TEMPERATURE)
        self.order = np.argsort(-self.weights, kind="stable")

    @one_native_thread()
    def best(self) -> Choice:
        """The consensus of the corrected candidates, unless the unaided result leads and fits all answers."""
        if not len(self.constraints) or (self.order[0] == 0 and self._satisfies_all(self.pool.labels[0])):
            return self.candidate(1)
        found = corrected(self.posterior, self.pool, self._named)
        placed = self._place(found.clustering)
        labels = placed.labels.copy()
        labels[found.rows] = found.labels
        return self._choice(placed, within_limits(labels, placed.labels, self.limits), found, 1)

    @one_native_thread()
    def candidate(self, rank: int) -> Choice:
        """One candidate, by its place in the ranking. Constraints move none of its rows."""
        placed = self.placed(rank)
        return self._choice(placed, placed.labels, None, rank)

    def placed(self, rank: int) -> Conformed:
        """The candidate of that rank, brought within the limits."""
        if rank > len(self.order):
            raise InputError(f"There is no candidate of rank {rank:,}: the ranking has {len(self.order):,}.")
        return self._place(Clustering(self.posterior.ensemble(self.order[[rank - 1]]), None))

    def _satisfies_all(self, labels: np.ndarray) -> bool:
        is_each_named_once = len({labels[rows[0]] for rows in self._named}) == len(self._named)
        return is_each_named_once and not self.constraints.violated_by(labels).any()

    def _place(self, clustering: Clustering) -> Conformed:
        """Label all rows within the limits. A small cluster stays if it has a constraint or is the user's."""
        leader, rows = clustering.ensemble.members[0], np.arange(self.pool.n_rows)
        protected = np.union1d(self.constraints.must_link, self.constraints.cannot_link)
        if isinstance(leader, Pooled) and not clustering.is_combined:
            protected = rows if is_given(self.pool.fits[leader.candidate]) else protected
        labels = np.concatenate(map_threads(clustering.place, FittedRows.in_blocks(self.pool, rows)))
        named = np.concatenate([rows[:0], *self._named])
        return conform(clustering, labels, self.pool, self.limits, protected, named, self._islands)

    def _choice(self, placed: Conformed, labels: np.ndarray, found: Corrected | None, rank: int) -> Choice:
        posterior, outlier_rule, is_outlier = self.posterior, None, np.zeros(len(labels), bool)
        if self.limits.outliers:
            least = self.limits.smallest(np.bincount(labels))
            outlier_rule = OutlierRule.of(self.pool, labels, placed.was_small, least)
            is_outlier = outlier_rule.excludes(self.pool.views.main, labels)
            is_outlier[np.concatenate([self.constraints.must_link.ravel(), *self._named])] = False
        numbers = np.full(placed.clustering.n_slots, -1, np.int32)
        numbers[labels] = canonical(labels)
        must, rows = posterior.constraints.must[posterior.is_said], self.pool.compared_rows
        joined = posterior.together[:, posterior.is_said] > 0.5
        similarities = np.array([ari(each, labels[rows]) for each in posterior.compared_labels])
        if not placed.clustering.is_combined:  # the result is that candidate, though the limits changed it
            similarities[self.order[rank - 1]] = ari(placed.labels[rows], labels[rows])
        return Choice(
            nearest=numbers[labels],
            is_outlier=is_outlier,
            clustering=placed.clustering,
            outlier_rule=outlier_rule,
            numbers=numbers,
            corrected=found,
            rank=rank,
            chooser=self,
            satisfied=(joined == must).sum(axis=1),
            agreements=agreement(joined, must, np.ones((1, len(must))))[0],
            similarities=similarities,
        )
