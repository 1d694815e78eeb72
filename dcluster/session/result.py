"""An edited choice, applied to all rows: their labels and certainty, and the model."""

from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dcluster.data.tables.arrays import is_lazy
from dcluster.measures.overlap import Overlap, overlaps
from dcluster.preprocess.checksums import row_hashes
from dcluster.preprocess.datasets.subsets import take
from dcluster.preprocess.scaling.views import apply_view
from dcluster.selection.clusters.amending import amended
from dcluster.selection.clusters.edited import EditedChoice
from dcluster.selection.explain import Card, Profiles
from dcluster.selection.large.all_rows import ChunkLabeller, Labelled, overlap_of_all
from dcluster.selection.large.profiles import Totals
from dcluster.selection.large.sample import MOST_HELD
from dcluster.selection.model.gaps import GapLabeller
from dcluster.selection.model.labeller import Labeller
from dcluster.selection.model.parts import ModelParts
from dcluster.session.options import Options

MOST_LABELLED_AT_ONCE = 10**8  # rows. The labels of more are computed when they are first read.


@dataclass(eq=False, kw_only=True)
class Result(EditedChoice):
    """Users get it as a `Selection`.

    Attributes:
        options: Name the Dask cluster that labels chunked data. None for other data, so that it pickles.
        n_reassigned: How many rows changed their cluster since the folder's last choice.
        last_pass: What the last pass over all rows found, if the choice was made on a sample.
    """

    options: Options | None
    n_reassigned: int | None = field(default=None, init=False)
    last_pass: Labelled | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        if not (self.task.sample and is_lazy(self.task.whole.X)):
            self.options = None

    @cached_property
    def cards(self) -> list[Card]:
        if not self.task.sample:
            return self.sample_cards
        return Profiles(self.task.records, self.fitted_labels, self.totals.sizes).cards(self.names)

    @cached_property
    def levels(self) -> np.ndarray:
        """Each row's cluster at each level, as (rows, levels)."""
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
        X = self._labeller.labeller.in_view(self.task.encoder.fill(self._moved_rows))
        return self._levels.place(X, clusters, self._is_moved_blank)

    @cached_property
    def model(self) -> ModelParts:
        dataset, labeller, encoder = self.task.dataset, self._labeller.labeller, self.task.encoder
        if self.clusters.moved:
            labeller = labeller.pinning(*self._pins())
        return ModelParts(encoder, labeller, dataset.id_column, dataset.layout, self.name_texts, self._levels)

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
    def overlap(self) -> Overlap:
        """The CBO of the constraints. Its min-max view is not rounded, so that it equals a job's."""
        views, constraints = self.task.views, self.answers.constraints
        if sample := self.task.sample:
            with self._computing_chunks():
                return overlap_of_all(sample, views, constraints)
        view = views.geometry.shown
        rows = apply_view(views.unscaled, view) if view == "minmax" else views.view(view)
        return overlaps(rows, [constraints])[0]

    @cached_property
    def _labeller(self) -> GapLabeller:
        """The model's, but that it knows nothing of the moved rows."""
        labeller = Labeller.of(self.fitted.pool, self.choice, self.fitted.rules)
        return GapLabeller(self.task.encoder, amended(labeller, self.choice, self.clusters, self.task))

    @cached_property
    def _moved_rows(self) -> np.ndarray:
        """Encoded, with NaN for their gaps, in the order of `clusters.moved`."""
        rows, numbers = np.array([*self.clusters.moved]), self.task.records.numbers
        if np.isin(rows, numbers).all():
            return self.task.dataset.unfilled[numbers.searchsorted(rows)]
        with self._computing_chunks():
            return take(self.task.whole, np.sort(rows)).unfilled[rows.argsort().argsort()]

    @property
    def _is_moved_blank(self) -> np.ndarray:
        """Which of `_moved_rows` have only gaps. A fitted one has another row's categories by now."""
        blank = self.task.records.numbers[self.task.views.blank]
        return self.task.encoder.is_blank(self._moved_rows) | np.isin([*self.clusters.moved], blank)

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
        is_pinned &= ~self._is_moved_blank
        return self.task.encoder.fill(rows[is_pinned]), clusters[is_pinned]

    @cached_property
    def fitted_certainty(self) -> np.ndarray:
        """The model's certainty of each fitted row, unless the row's own answers overrule the model."""
        labeller, X, choice = self._labeller, self.task.dataset.unfilled, self.choice
        labels, certainty = labeller.labels_and_certainty(X)
        if found := choice.corrected:
            is_overruled = labels[found.rows] != self.fitted_labels[found.rows]
            certainty[found.rows[is_overruled]] = found.chances[is_overruled]
        certainty[self._is_moved] = 1.0
        return np.where(self.fitted_labels < 0, 0.0, certainty)

    def _label_all(self, *, with_certainty: bool) -> Labelled:
        labelling = self.labelling(with_certainty=with_certainty)
        with self._computing_chunks():
            self.last_pass = labelling.of_all(self.task.whole)
        return self.last_pass

    def _computing_chunks(self) -> AbstractContextManager[None]:
        return self.options.computing_chunks() if self.options else nullcontext()
