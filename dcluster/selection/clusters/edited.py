"""A choice with its edits, and what follows from them for the fitted rows."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from dcluster.distances.nearest import follow_nearest
from dcluster.hashing import array_digest, digest
from dcluster.measures.external import ari
from dcluster.selection.answers.answers import Answers
from dcluster.selection.choice.choose import Choice
from dcluster.selection.choice.ranking import ranking_rows
from dcluster.selection.clusters.amending import levels_of
from dcluster.selection.clusters.clusters import Clusters, Edit
from dcluster.selection.clusters.edits import replaced
from dcluster.selection.clusters.levels import Ladder, ladder_of
from dcluster.selection.clusters.refining import objections
from dcluster.selection.explain import Card, Profiles
from dcluster.selection.explain.alternatives import Comparison
from dcluster.selection.explain.names import Name, with_group_names
from dcluster.selection.explain.structure import Evidence, evidence_in
from dcluster.selection.model.following import Levels
from dcluster.selection.task import FittedTask, Task


@dataclass(eq=False, kw_only=True)
class EditedChoice:
    """Computes each part when it is first read.

    Attributes:
        answers: Those that led to the choice, about the fitted rows.
        clusters: The choice's clusters as the user has them, after the `edits`.
        is_remembered: Whether the session keeps the numbers and names from one result to the next.
    """

    fitted: FittedTask
    choice: Choice
    answers: Answers
    clusters: Clusters
    edits: tuple[Edit, ...] = ()
    is_remembered: bool = False

    @property
    def task(self) -> Task:
        return self.fitted.task

    def edited(self, clusters: Clusters, choice: Choice | None = None) -> Self:
        """The result with other clusters, and perhaps with another of the candidates as its choice."""
        return replace(self, choice=choice or self.choice, clusters=clusters)

    def alternative(self, rank: int) -> Self:
        """The result of taking the candidate of that rank."""
        choice = self.choice.chooser.candidate(rank)
        homes = Clusters.of(choice).homes
        return self.edited(replaced(self.named_clusters, homes, rank, follows=self.is_remembered), choice)

    @cached_property
    def nearest(self) -> np.ndarray:
        """Each fitted row's cluster, also if it is an outlier."""
        return self.clusters.with_moves(self.clusters.homes, self.task.records.numbers)

    @cached_property
    def drawn(self) -> np.ndarray:
        """The labels that go with the views, where a row of only gaps is a copy of some other row."""
        labels = self.nearest.copy()
        labels[self.task.views.blank] = -1
        return follow_nearest(self.task.views.main, labels)

    @cached_property
    def fitted_labels(self) -> np.ndarray:
        """Each fitted row's cluster, or -1 for an outlier. An edited cluster is never all outliers."""
        is_inside = (self.choice.labels >= 0) | self._is_moved
        is_inside |= ~np.isin(self.nearest, self.nearest[is_inside])
        return np.where(is_inside, self.nearest, np.int32(-1))

    @property
    def digest(self) -> str:
        """A hash of the clusters with their names, and of the choice behind them."""
        arrays = self.choice.labels, self.clusters.homes
        own = sorted(self.clusters.moved.items()), [*self.name_texts.items()]
        return digest([*map(array_digest, arrays)], own, self.choice.rank, self.choice.method)

    @cached_property
    def sample_cards(self) -> list[Card]:
        """The cards, with sizes that are estimated if the choice was made on a sample."""
        return self._profiles.cards(self.names)

    @cached_property
    def names(self) -> dict[int, Name]:
        return self._profiles.names(
            with_group_names(self.clusters.names, self.clusters.homes, self.answers.groups)
        )

    @property
    def name_texts(self) -> dict[int, str]:
        return {cluster: name.text for cluster, name in self.names.items()}

    @property
    def named_clusters(self) -> Clusters:
        """The `clusters` with their generated names. The names of groups stay with the answers."""
        generated = {cluster: name for cluster, name in self.names.items() if not name.is_given}
        return replace(self.clusters, names=generated | self.clusters.given)

    @cached_property
    def ladder(self) -> Ladder:
        clusters = replace(self.clusters, names=self.names)
        is_inside = (self.fitted_labels >= 0) & ~self._is_moved
        is_inside[self.task.views.blank] = False
        return ladder_of(clusters, self.task.records, is_inside)

    @cached_property
    def fitted_levels(self) -> np.ndarray:
        """Each fitted row's cluster at each level, as (rows, levels)."""
        found = np.column_stack([level.labels for level in self.ladder.levels])
        rows = np.flatnonzero(self._is_moved | (self.fitted_labels < 0))
        if len(rows):
            is_blank = np.isin(rows, self.task.views.blank)
            found[rows] = self._levels.place(self.task.views.main[rows], self.fitted_labels[rows], is_blank)
        return found

    @cached_property
    def ranking(self) -> list[dict[str, Any]]:
        """A row for each candidate, the best first."""
        choice, pool = self.choice, self.fitted.pool
        if self.edits:
            own = self.drawn[pool.compared_rows]
            similarities = np.array([ari(each, own) for each in choice.chooser.posterior.compared_labels])
            choice = replace(choice, similarities=similarities)
        return ranking_rows(pool, choice, self.answers.constraints)

    @cached_property
    def violated(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of fitted rows whose constraint is violated, in order, and which are must-links."""
        pairs, is_must = self.answers.constraints.stacked
        broken = np.flatnonzero(self.answers.constraints.violated_by(self.fitted_labels))
        broken = broken[np.lexsort(pairs[broken].T[::-1])]
        return pairs[broken], is_must[broken]

    @cached_property
    def objection(self) -> str | None:
        """A sentence on the answers or options since that speak against an edit, if there are any."""
        if not self.edits:
            return None
        if (
            self.clusters.asked != self.task.asked_digest
            and ari(self.clusters.homes, self.clusters.chosen) < 1
        ):
            return "The limits or the pick have changed since the last edit, and the edits take precedence."
        if not len(pairs := objections(self.clusters, self.fitted_labels, self.answers)):
            return None

        def together(clusters: Clusters) -> list[bool]:
            return np.equal(*clusters.with_moves(clusters.homes, self.task.records.numbers)[pairs.T]).tolist()

        blamed = [edit for edit in self.edits if together(edit.before) != together(edit.after)] or self.edits
        subject = "Later answers speak" if len(pairs) > 1 else "A later answer speaks"
        return f"{subject} against an edit, which stays: {blamed[-1].text}."

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison(self.choice.chooser, self.drawn, partial(getattr, self, "name_texts"))

    @cached_property
    def evidence(self) -> Evidence | None:
        """What shows that the data has clusters, if anything does."""
        view = self.ranking[self.choice.rank - 1]["view"]
        return evidence_in(self.task.views, view, self.drawn, self.task.seed)

    @property
    def _is_moved(self) -> np.ndarray:
        return np.isin(self.task.records.numbers, [*self.clusters.moved])

    @cached_property
    def _profiles(self) -> Profiles:
        return Profiles(self.task.records, self.fitted_labels)

    @cached_property
    def _levels(self) -> Levels:
        return levels_of(self.ladder, self.task)
