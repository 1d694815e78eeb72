"""A clustering that was chosen on a sample, applied to all rows a chunk at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from dcluster.data import ConstraintSet
from dcluster.data.large.chunks import map_chunks
from dcluster.data.tables.arrays import is_lazy
from dcluster.data.tables.sampling import sample_rows
from dcluster.measures.external import count_matches
from dcluster.measures.overlap import Overlap, overlaps
from dcluster.preprocess import Dataset, apply_view
from dcluster.preprocess.scaling.views import scaled_chunks
from dcluster.selection.large.profiles import Totals
from dcluster.selection.large.sample import MOST_HELD, Sample
from dcluster.selection.model.following import Levels
from dcluster.selection.model.gaps import GapLabeller
from dcluster.selection.pool.fits import compact
from dcluster.selection.views.views import Transformer, Views

MOST_OVERLAP_CONSTRAINTS = 1000  # since each of their rows is compared with every row


class Labelled(NamedTuple):
    """The totals of some consecutive rows, and their labels and certainties if those were kept.

    `matches` counts the rows of each true class and cluster, if there is a target.
    """

    totals: Totals
    matches: Counter[tuple[int, int]]
    labels: np.ndarray | None
    certainty: np.ndarray | None

    @classmethod
    def joined(cls, chunks: Iterator[Self]) -> Self:
        totals, matches, *first = next(chunks)
        arrays = [first]
        for chunk in chunks:
            totals, matches = totals + chunk.totals, matches + chunk.matches
            arrays.append([chunk.labels, chunk.certainty])
        columns = zip(*arrays, strict=True)
        return cls(totals, matches, *(None if each[0] is None else np.concatenate(each) for each in columns))


@dataclass(frozen=True, eq=False)
class ChunkLabeller:
    """What a Dask task needs to label a chunk, which has NaN for its gaps.

    The `rows`, which were sampled or moved, keep their `labels` and `certainty`. If `certainty` is None,
    none is computed for the other rows either.
    """

    labeller: GapLabeller
    origin: np.ndarray
    rows: np.ndarray
    labels: np.ndarray
    certainty: np.ndarray | None

    def of_all(self, whole: Dataset) -> Labelled:
        """Label every row, in one pass over the chunks."""
        return Labelled.joined(
            map_chunks(ChunkLabeller.of_chunk, self, whole.unfilled, whole.y, label="Labelling")
        )

    def of_chunk(self, start: int, X: np.ndarray, y: np.ndarray | None) -> Labelled:
        own = slice(*self.rows.searchsorted([start, start + len(X)]))
        if self.certainty is None:
            labels, certainty = self.labeller.labels(X), None
        else:
            labels, certainty = self.labeller.labels_and_certainty(X)
            certainty[self.rows[own] - start] = self.certainty[own]
        labels[self.rows[own] - start] = self.labels[own]
        return self.counted(X, y, labels, certainty)

    def levels_of_all(self, whole: Dataset, levels: Levels) -> np.ndarray:
        """Every row's cluster at each level, as (rows, levels)."""
        return np.vstack([*map_chunks(_at_levels, (self, levels), whole.unfilled, label="Labelling")])

    def counted(
        self, X: np.ndarray, y: np.ndarray | None, labels: np.ndarray, certainty: np.ndarray | None
    ) -> Labelled:
        n_slots = int(self.labeller.labeller.clusters[-1]) + 1
        totals = Totals.of(self.labeller.encoder.fill(X), labels, n_slots, self.origin)
        return Labelled(
            totals, Counter() if y is None else count_matches(y, labels), compact(labels), certainty
        )


def _at_levels(given: tuple[ChunkLabeller, Levels], start: int, X: np.ndarray) -> np.ndarray:
    labelling, levels = given
    labels = np.asarray(labelling.of_chunk(start, X, None).labels, np.int32)
    return labelling.labeller.at_levels(levels, X, labels)


def overlap_of_all(sample: Sample, views: Views, constraints: ConstraintSet) -> Overlap:
    """The CBO of constraints between sampled rows, whose radii are those among all rows."""
    pairs = sample.rows[np.vstack([constraints.must_link, constraints.cannot_link])]
    used = sample_rows(len(pairs), len(pairs) if sample.n_rows <= MOST_HELD else MOST_OVERLAP_CONSTRAINTS)
    is_must, X, view = used < len(constraints.must_link), sample.whole.X, views.geometry.shown
    if view == "minmax":
        rows = apply_view(X, view)
    elif is_lazy(X):
        rows = scaled_chunks(X, views.scaler(view), views.view(view).shape[1])
    else:
        rows = np.vstack([*map_chunks(_transform, views.scaler(view), X, label="")])
    return overlaps(rows, [ConstraintSet(pairs[used[is_must]], pairs[used[~is_must]])])[0]


def _transform(scaler: Transformer, _: int, X: np.ndarray) -> np.ndarray:
    return scaler.transform(X)
