"""A choice with all that follows from it: the labels of all rows, the model and the explanations."""

import math
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dcluster.algorithms.constrained.constraints import WeightedConstraints
from dcluster.data.tables.arrays import is_lazy
from dcluster.measures.overlap import Overlap, overlaps
from dcluster.selection.answers.answers import Answers
from dcluster.selection.choice.choose import Choice
from dcluster.selection.choice.corrections import propagate
from dcluster.selection.choice.ranking import ranking_rows
from dcluster.selection.explain import Card, cards_of
from dcluster.selection.explain.alternatives import Comparison
from dcluster.selection.explain.structure import Evidence, evidence_in
from dcluster.selection.large.all_rows import ChunkLabeller, Labelled, overlap_of_all
from dcluster.selection.large.profiles import Totals
from dcluster.selection.large.sample import MOST_HELD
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
        n_reassigned: How many rows changed their cluster since the folder's last choice.
        last_pass: What the last pass over all rows found, if the choice was made on a sample.
    """

    fitted: FittedTask
    choice: Choice
    answers: Answers
    options: Options | None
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
        return ranking_rows(self.fitted.pool, self.choice, self.answers.constraints)

    @cached_property
    def model(self) -> ModelParts:
        task, labeller = self.task, Labeller.of(self.fitted.pool, self.choice, self.fitted.rules)
        return ModelParts(task.encoder, labeller, task.dataset.id_column, task.dataset.layout)

    @cached_property
    def labels(self) -> np.ndarray:
        """The cluster of every row of the data, sampled or not."""
        if not self.task.sample:
            return self.choice.labels.copy()
        found = self.last_pass and self.last_pass.labels
        return np.asarray(self._label_all(with_certainty=False).labels if found is None else found, np.int32)

    @cached_property
    def certainty(self) -> np.ndarray:
        """The probability of each of `labels`."""
        if not self.task.sample:
            return self._fitted_certainty
        found = self.last_pass and self.last_pass.certainty
        return np.asarray(self._label_all(with_certainty=True).certainty if found is None else found)

    @cached_property
    def totals(self) -> Totals:
        """The clusters' sizes and sums, over all rows."""
        if self.task.sample:
            return self.counts().totals
        return Totals.of_all(self.task.dataset.X, self.choice.labels)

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
        task, certainty = self.task, self._fitted_certainty if with_certainty else None
        return ChunkLabeller(
            self._labeller, task.dataset.X[0], task.records.numbers, self.choice.labels, certainty
        )

    @cached_property
    def violated(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of fitted rows whose constraint is violated, in order, and which are must-links."""
        constraints = self.answers.constraints
        pairs = np.vstack([constraints.must_link, constraints.cannot_link])
        is_must = np.arange(len(pairs)) < len(constraints.must_link)
        first, second = self.choice.labels[pairs.T]
        broken = np.flatnonzero(((first == second) & (first >= 0)) != is_must)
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
        return Comparison(self.choice)

    @cached_property
    def evidence(self) -> Evidence | None:
        """What shows that the data has clusters, if anything does."""
        view = self.ranking[self.choice.rank - 1]["view"]
        return evidence_in(self.task.views, view, self.choice.nearest, self.task.seed)

    @cached_property
    def cards(self) -> list[Card]:
        return cards_of(self.task.records, self.choice.labels, self.answers.groups, self.totals.sizes)

    @property
    def _labeller(self) -> GapLabeller:
        return GapLabeller(self.model.encoder, self.model.labeller)

    @cached_property
    def _fitted_certainty(self) -> np.ndarray:
        """The model's certainty of each fitted row, updated by the row's own constraints."""
        labeller, X, choice = self._labeller, self.task.dataset.unfilled, self.choice
        certainty = labeller.labels_and_certainty(X)[1]
        if len(constraints := self.answers.constraints) and not math.isnan(choice.trust.mistakes):
            weighted = WeightedConstraints.of(constraints)
            rows = np.unique(weighted.pairs)
            after = propagate(labeller.memberships(X[rows]).T, weighted, choice.trust.mistakes)[0]
            own = labeller.labeller.clusters.searchsorted(choice.nearest[rows])
            certainty[rows] = after[own, range(len(rows))]
        return np.where(choice.labels < 0, 0.0, certainty)

    def _label_all(self, *, with_certainty: bool) -> Labelled:
        labelling = self.labelling(with_certainty=with_certainty)
        with self._computing_chunks():
            self.last_pass = labelling.of_all(self.task.whole)
        return self.last_pass

    def _computing_chunks(self) -> AbstractContextManager[None]:
        return self.options.computing_chunks() if self.options else nullcontext()
