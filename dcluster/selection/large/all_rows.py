"""A clustering that was chosen on a sample, applied to all rows a chunk at a time."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from dcluster.data import ConstraintSet
from dcluster.data.large.chunks import map_chunks
from dcluster.data.tables.arrays import is_lazy
from dcluster.data.tables.sampling import sample_rows
from dcluster.measures.external import count_matches
from dcluster.measures.overlap import Overlap, overlaps
from dcluster.preprocess import apply_view
from dcluster.preprocess.scaling.chunked_views import scaled_chunks
from dcluster.selection.large.profiles import Totals
from dcluster.selection.large.sample import MOST_HELD, Sample
from dcluster.selection.model.gaps import GapLabeller
from dcluster.selection.pool.fits import compact
from dcluster.selection.views.views import Transformer, Views

MOST_OVERLAP_CONSTRAINTS = 1000  # each of whose ends is compared with every row


class Labelled(NamedTuple):
    """What is known of some consecutive rows once they are labelled. The arrays may be left out.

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
class Labelling:
    """What a task needs. The sampled `rows` keep their `labels` and `certainty`, which constraints affect.

    Without a `certainty`, none is computed. The chunks have NaN for their gaps.
    """

    labeller: GapLabeller
    origin: np.ndarray
    rows: np.ndarray
    labels: np.ndarray
    certainty: np.ndarray | None

    def of_chunk(self, start: int, X: np.ndarray, y: np.ndarray | None) -> Labelled:
        own = slice(*self.rows.searchsorted([start, start + len(X)]))
        if self.certainty is None:
            labels, certainty = self.labeller.labels(X), None
        else:
            labels, certainty = self.labeller.labels_and_certainty(X)
            certainty[self.rows[own] - start] = self.certainty[own]
        labels[self.rows[own] - start] = self.labels[own]
        return self.counted(X, y, labels, certainty)

    def counted(
        self, X: np.ndarray, y: np.ndarray | None, labels: np.ndarray, certainty: np.ndarray | None
    ) -> Labelled:
        n_slots = int(self.labeller.labeller.clusters[-1]) + 1
        totals = Totals.of(self.labeller.encoder.fill(X), labels, n_slots, self.origin)
        return Labelled(
            totals, Counter() if y is None else count_matches(y, labels), compact(labels), certainty
        )


class AllRows:
    """Makes each pass when its result is first needed.

    Args:
        labelling: Gives what a task needs, with certainties or without.
    """

    def __init__(self, sample: Sample, labelling: Callable[[bool], Labelling]) -> None:
        self.sample, self.labelling = sample, labelling
        self.found: Labelled | None = None

    @property
    def labelled(self) -> Labelled:
        """With the labels, unless it was set to one without."""
        return self.found or self._label(with_certainty=False)

    @property
    def labels(self) -> np.ndarray:
        found = self.labelled.labels
        return np.asarray(self._label(with_certainty=False).labels if found is None else found, np.int32)

    @property
    def certainty(self) -> np.ndarray:
        found = self.found and self.found.certainty
        return np.asarray(self._label(with_certainty=True).certainty if found is None else found)

    def _label(self, *, with_certainty: bool) -> Labelled:
        whole, labelling = self.sample.whole, self.labelling(with_certainty)
        with self.sample.running():
            chunks = map_chunks(Labelling.of_chunk, labelling, whole.unfilled, whole.y, label="Labelling")
            self.found = Labelled.joined(chunks)
        return self.found


def overlap_of_all(sample: Sample, views: Views, constraints: ConstraintSet) -> Overlap:
    """The CBO of constraints between sampled rows, whose radii are those among all rows."""
    pairs = sample.rows[np.vstack([constraints.must_link, constraints.cannot_link])]
    used = sample_rows(len(pairs), len(pairs) if sample.n_rows <= MOST_HELD else MOST_OVERLAP_CONSTRAINTS)
    is_must, X, view = used < len(constraints.must_link), sample.whole.X, views.geometry.shown
    with sample.running():
        if view == "minmax":
            rows = apply_view(X, view)
        elif is_lazy(X):
            rows = scaled_chunks(X, views.scaler(view), views.view(view).shape[1])
        else:
            rows = np.vstack([*map_chunks(_transform, views.scaler(view), X, label="")])
        return overlaps(rows, [ConstraintSet(pairs[used[is_must]], pairs[used[~is_must]])])[0]


def _transform(scaler: Transformer, _: int, X: np.ndarray) -> np.ndarray:
    return scaler.transform(X)
