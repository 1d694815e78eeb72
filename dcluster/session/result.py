"""A choice and its edits, with all that follows from them: all rows' labels, the model, the explanations."""

import math
from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from dcluster.algorithms.constrained.constraints import WeightedConstraints
from dcluster.data.tables.arrays import is_lazy
from dcluster.hashing import array_digest, digest
from dcluster.measures.external import ari
from dcluster.measures.overlap import Overlap, overlaps
from dcluster.preprocess.checksums import row_hashes
from dcluster.preprocess.datasets.subsets import take
from dcluster.selection.answers.answers import Answers
from dcluster.selection.choice.choose import Choice
from dcluster.selection.choice.corrections import propagate
from dcluster.selection.choice.ranking import ranking_rows
from dcluster.selection.clusters.amending import amended, levels_of
from dcluster.selection.clusters.clusters import Clusters, Edit
from dcluster.selection.clusters.edits import replaced
from dcluster.selection.clusters.levels import Ladder, ladder_of
from dcluster.selection.clusters.refining import objections
from dcluster.selection.explain import Card, cards_of
from dcluster.selection.explain.alternatives import Comparison
from dcluster.selection.explain.names import Name, with_group_names
from dcluster.selection.explain.structure import Evidence, evidence_in
from dcluster.selection.large.all_rows import ChunkLabeller, Labelled, overlap_of_all
from dcluster.selection.large.profiles import Totals
from dcluster.selection.large.sample import MOST_HELD
from dcluster.selection.model.following import Levels
from dcluster.selection.model.gaps import GapLabeller
from dcluster.selection.model.labeller import Labeller
from dcluster.selection.model.parts import ModelParts
from dcluster.selection.task import FittedTask, Task
from dcluster.session.options import Options

MOST_LABELLED_AT_ONCE = 10**8  # rows. The labels of more are computed when they are first read.


@dataclass(eq=False)
class Result:
    """Computes each part when it is first read. Users get it as a `Selection`.

    Attributes:
        answers: Those that led to the choice, about the fitted rows.
        options: Name the Dask cluster that labels chunked data. None for other data, so that it pickles.
        clusters: The choice's clusters as the user has them, after the `edits`.
        is_remembered: Whether the session keeps the numbers and names from one result to the next.
        n_reassigned: How many rows changed their cluster since the folder's last choice.
        last_pass: What the last pass over all rows found, if the choice was made on a sample.
    """

    fitted: FittedTask
    choice: Choice
    answers: Answers
    options: Options | None
    clusters: Clusters
    edits: tuple[Edit, ...] = ()
    is_remembered: bool = False
    n_reassigned: int | None = None
    last_pass: Labelled | None = None

    def __post_init__(self) -> None:
        if not (self.task.sample and is_lazy(self.task.whole.X)):
            self.options = None

    @property
    def task(self) -> Task:
        return self.fitted.task

    @cached_property
    def ranking(self) -> list[dict[str, Any]]:
        """A row for each candidate, the best first."""
        choice, pool = self.choice, self.fitted.pool
        if self.edits:
            own = self.nearest[pool.compared_rows]
            similarities = np.array([ari(each, own) for each in choice.chooser.posterior.compared_labels])
            choice = replace(choice, similarities=similarities)
        return ranking_rows(pool, choice, self.answers.constraints)

    def edited(self, clusters: Clusters, choice: Choice | None = None) -> "Result":
        """The result with other clusters, and perhaps with another of the candidates as its choice."""
        return replace(
            self, choice=choice or self.choice, clusters=clusters, n_reassigned=None, last_pass=None
        )

    def alternative(self, rank: int) -> "Result":
        """The result of taking the candidate of that rank."""
        choice = self.choice.chooser.candidate(rank)
        homes = Clusters.of(choice).homes
        return self.edited(replaced(self.named_clusters, homes, rank, follows=self.is_remembered), choice)

    @cached_property
    def nearest(self) -> np.ndarray:
        """Each fitted row's cluster, also if it is an outlier."""
        return self.clusters.with_moves(self.clusters.homes, self.task.records.numbers)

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
        """The `cards`, with sizes that are estimated if the choice was made on a sample."""
        known = with_group_names(self.clusters.names, self.clusters.homes, self.answers.groups)
        return cards_of(self.task.records, self.fitted_labels, known)

    @cached_property
    def cards(self) -> list[Card]:
        if not self.task.sample:
            return self.sample_cards
        counted = cards_of(self.task.records, self.fitted_labels, self.names, self.totals.sizes)
        return [replace(card, name=self.names[card.cluster].text) for card in counted]

    @cached_property
    def names(self) -> dict[int, Name]:
        return {card.cluster: Name(card.name, card.terms) for card in self.sample_cards}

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
    def levels(self) -> np.ndarray:
        """The same for every row of the data."""
        if not self.task.sample:
            return self.fitted_levels
        with self._computing_chunks():
            found = self.labelling(with_certainty=False).levels_of_all(self.task.whole, self._levels)
        found[self.task.records.numbers] = self.fitted_levels
        return found

    def moved_levels(self) -> np.ndarray:
        """The same for the moved rows, in the order of `clusters.moved`."""
        clusters = np.array([*self.clusters.moved.values()], np.int32)
        if not len(clusters):
            return self.fitted_levels[:0]
        return self._labeller.at_levels(self._levels, self._moved_rows, clusters)

    @cached_property
    def model(self) -> ModelParts:
        dataset, labeller, encoder = self.task.dataset, self._labeller.labeller, self.task.encoder
        if self.clusters.moved:
            labeller = labeller.pinning(*self._pins())
        return ModelParts(encoder, labeller, dataset.id_column, dataset.layout, self.name_texts, self._levels)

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
    def labels(self) -> np.ndarray:
        """The cluster of every row of the data, sampled or not."""
        if not self.task.sample:
            return self.fitted_labels.copy()
        found = self.last_pass and self.last_pass.labels
        return np.asarray(self._label_all(with_certainty=False).labels if found is None else found, np.int32)

    @cached_property
    def certainty(self) -> np.ndarray:
        """The probability of each of `labels`."""
        if not self.task.sample:
            return self.fitted_certainty
        found = self.last_pass and self.last_pass.certainty
        return np.asarray(self._label_all(with_certainty=True).certainty if found is None else found)

    @cached_property
    def totals(self) -> Totals:
        """The clusters' sizes and sums, over all rows."""
        if self.task.sample:
            return self.counts().totals
        return Totals.of_all(self.task.dataset.X, self.fitted_labels)

    def counts(self) -> Labelled:
        """What a pass over all rows of sampled data counted. The pass is made if there was none."""
        return self.last_pass or self._label_all(with_certainty=False)

    def compute_passes(self) -> None:
        """Make the passes over all rows now, as far as their results fit in memory."""
        n_rows = len(self.task.whole.X)
        if n_rows <= MOST_HELD:
            _ = self.certainty  # first, since its pass gives the totals too
        if n_rows <= MOST_LABELLED_AT_ONCE:
            _ = self.totals
            if len(self.answers.constraints):
                _ = self.overlap

    def labelling(self, *, with_certainty: bool) -> ChunkLabeller:
        """What a Dask task needs to label one chunk of sampled data."""
        numbers = self.task.records.numbers
        rows = np.union1d(numbers, np.array([*self.clusters.moved], numbers.dtype))
        labels, certainty, sampled = (
            np.zeros(len(rows), np.int32),
            np.ones(len(rows)),
            rows.searchsorted(numbers),
        )
        labels[sampled] = self.fitted_labels
        if with_certainty:
            certainty[sampled] = self.fitted_certainty
        labels, origin = self.clusters.with_moves(labels, rows), self.task.dataset.X[0]
        return ChunkLabeller(self._labeller, origin, rows, labels, certainty if with_certainty else None)

    @cached_property
    def violated(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of fitted rows whose constraint is violated, in order, and which are must-links."""
        pairs, is_must = self.answers.constraints.stacked
        broken = np.flatnonzero(self.answers.constraints.violated_by(self.fitted_labels))
        broken = broken[np.lexsort(pairs[broken].T[::-1])]
        return pairs[broken], is_must[broken]

    @cached_property
    def overlap(self) -> Overlap:
        """The CBO of the constraints."""
        views, constraints = self.task.views, self.answers.constraints
        if sample := self.task.sample:
            with self._computing_chunks():
                return overlap_of_all(sample, views, constraints)
        return overlaps(views.view(views.geometry.shown), [constraints])[0]

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison(self.choice.chooser, self.nearest, partial(getattr, self, "name_texts"))

    @cached_property
    def evidence(self) -> Evidence | None:
        """What shows that the data has clusters, if anything does."""
        view = self.ranking[self.choice.rank - 1]["view"]
        return evidence_in(self.task.views, view, self.choice.nearest, self.task.seed)

    @property
    def _is_moved(self) -> np.ndarray:
        return np.isin(self.task.records.numbers, [*self.clusters.moved])

    @cached_property
    def _labeller(self) -> GapLabeller:
        """The model's, but that it knows nothing of the moved rows."""
        labeller = Labeller.of(self.fitted.pool, self.choice, self.fitted.rules)
        return GapLabeller(self.task.encoder, amended(labeller, self.choice, self.clusters, self.task))

    @cached_property
    def _levels(self) -> Levels:
        return levels_of(self.ladder, self.task)

    @cached_property
    def _moved_rows(self) -> np.ndarray:
        """Encoded, with NaN for their gaps, in the order of `clusters.moved`."""
        rows, numbers = np.array([*self.clusters.moved]), self.task.records.numbers
        if np.isin(rows, numbers).all():
            return self.task.dataset.unfilled[numbers.searchsorted(rows)]
        with self._computing_chunks():
            return take(self.task.whole, np.sort(rows)).unfilled[rows.argsort().argsort()]

    def _pins(self) -> tuple[np.ndarray, np.ndarray]:
        """The moved rows, filled, and their clusters. One that has as many copies elsewhere is left out."""
        rows, clusters = self._moved_rows, np.array([*self.clusters.moved.values()], np.int32)
        hashes, others = row_hashes(rows), row_hashes(self.task.dataset.unfilled)
        is_copy = np.isin(others, hashes) & ~self._is_moved
        everywhere = np.append(hashes, others[is_copy]).tolist()
        in_cluster = Counter(
            zip(everywhere, np.append(clusters, self.fitted_labels[is_copy]).tolist(), strict=True)
        )
        in_all, own = Counter(everywhere), zip(hashes.tolist(), clusters.tolist(), strict=True)
        is_pinned = np.array([2 * in_cluster[each] > in_all[each[0]] for each in own])
        is_pinned &= ~self.task.encoder.is_blank(rows)
        return self.task.encoder.fill(rows[is_pinned]), clusters[is_pinned]

    @cached_property
    def fitted_certainty(self) -> np.ndarray:
        """The model's certainty of each fitted row, updated by the row's own constraints."""
        labeller, X, choice = self._labeller, self.task.dataset.unfilled, self.choice
        certainty = labeller.labels_and_certainty(X)[1]
        if len(constraints := self.answers.constraints) and not math.isnan(choice.trust.mistakes):
            weighted = WeightedConstraints.of(constraints)
            rows = np.unique(weighted.pairs)
            prior = labeller.memberships(X[rows]).T.clip(min=1e-6)
            after = propagate(prior, weighted, choice.trust.mistakes)[0]
            own = labeller.labeller.clusters.searchsorted(self.nearest[rows])
            certainty[rows] = after[own, range(len(rows))]
        certainty[self._is_moved] = 1.0
        return np.where(self.fitted_labels < 0, 0.0, certainty)

    def _label_all(self, *, with_certainty: bool) -> Labelled:
        labelling = self.labelling(with_certainty=with_certainty)
        with self._computing_chunks():
            self.last_pass = labelling.of_all(self.task.whole)
        return self.last_pass

    def _computing_chunks(self) -> AbstractContextManager[None]:
        return self.options.computing_chunks() if self.options else nullcontext()
