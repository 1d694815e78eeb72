"""The rows of a large dataset on which its clustering is chosen."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from dcluster.data.large.chunks import map_chunks
from dcluster.data.tables.arrays import is_lazy
from dcluster.data.tables.limits import MAX_CELLS
from dcluster.data.tables.sampling import sample_rows, some_of_each
from dcluster.errors import InputError
from dcluster.hashing import digest
from dcluster.preprocess import Dataset
from dcluster.preprocess.datasets.subsets import take
from dcluster.selection.answers.answers import Answers, Groups, groups_of
from dcluster.selection.large.distant import distant_groups, islands_of, screening_view
from dcluster.selection.limits import Limits
from dcluster.selection.views.geometry import Geometry
from dcluster.selection.views.islands import Islands
from dcluster.selection.views.views import Views

SAMPLED_ABOVE, RANDOM_ROWS = 200_000, 10_000
MOST_HELD = 2_000_000  # rows: of a sample, of labels.csv, and of the labels in the table `labels`

_OF_A_DISTANT_GROUP, _SMALL_SHARE = 20, 0.01  # a larger group has enough random rows
_LABELLED_ROWS, _FEWEST_OF_A_CLASS = 20_000, 20


@dataclass(frozen=True, eq=False)
class Sample:
    """Random rows, the rows that the user has said something about, and some of each small, distant group.

    Attributes:
        whole: All rows, which may be in chunks.
        dataset: The sampled ones, in memory.
        rows: Their numbers in `whole`, ascending.
        weights: How many rows each stands for.
        islands: The distant groups, if there are any.
        named: The rows that are in it only because the user said something about them.
    """

    whole: Dataset
    dataset: Dataset
    rows: np.ndarray
    weights: np.ndarray
    islands: Islands | None
    named: np.ndarray

    @classmethod
    def draw(
        cls,
        whole: Dataset,
        said: Answers,
        limits: Limits,
        metric: str,
        weights: Mapping[str, float] | None,
    ) -> Self:
        """Draw the sample. It depends on the rows, and not on how they are chunked."""
        n_rows, named = len(whole.X), _thinned(said).rows
        if len(named) > MOST_HELD:
            raise InputError(f"The constraints name {len(named):,} rows, and the limit is {MOST_HELD:,}.")
        random = sample_rows(n_rows, RANDOM_ROWS)
        stands_for = dict.fromkeys(named.tolist(), 1.0) | dict.fromkeys(random.tolist(), n_rows / len(random))
        dataset = take(whole, random)
        scaler = screening_view(Views(dataset.X, Geometry.of(dataset, metric, weights)))
        groups = distant_groups(whole.X, dataset.X, scaler, limits.min_size or 0, _SMALL_SHARE * n_rows)
        for group in groups:
            stands_for |= dict.fromkeys(_some(group.rows, _OF_A_DISTANT_GROUP).tolist(), 1.0)
        rows, counts = map(np.array, zip(*sorted(stands_for.items()), strict=True))
        dataset = take(whole, rows) if len(rows) > len(random) else dataset
        islands = islands_of(groups, scaler, dataset.X) if groups else None
        if islands:
            found = islands.of_rows(dataset.X)
            sizes = np.array([group.size for group in groups])
            counts = np.where(found < 0, counts, sizes[found] / np.bincount(found + 1)[found + 1])
        dataset = replace(
            dataset,
            data_hash=digest(whole.data_hash, dataset.data_hash, len(groups)),
            target_hash=whole.target_hash and digest(whole.target_hash, dataset.target_hash),
        )
        return cls(whole, dataset, rows, counts * n_rows / counts.sum(), islands, np.setdiff1d(named, random))

    @property
    def n_rows(self) -> int:
        """The number of rows of the whole dataset."""
        return len(self.whole.X)

    def suits(self, said: Answers) -> bool:
        """Whether a new sample for these answers would have the same rows."""
        rows = _thinned(said).rows
        return bool(np.isin(rows, self.rows).all() and np.isin(self.named, rows).all())

    def answers(self, said: Answers) -> Answers:
        """The answers with their rows numbered within the sample, which must hold them."""
        return _thinned(said).renumbered(self.rows.searchsorted, len(self.rows))

    def limits(self, limits: Limits) -> Limits:
        """The limits for the sample: sizes are scaled down, and a few clusters are set aside for islands."""
        if self.islands and (counts := limits.counts):
            spare = min(len(self.islands.radii), max(counts[0] // 4, 1), counts[0] - 2)
            limits = replace(limits, counts=(counts[0] - spare, counts[1]), for_islands=spare)
        if (least := limits.min_size) is None or least == 1:
            return limits
        share = min(RANDOM_ROWS, self.n_rows) / self.n_rows
        return replace(
            limits, min_size=max(2, min(math.ceil(least * share), len(self.rows) // limits.fewest))
        )


def needs_sample(dataset: Dataset, metric: str = "auto") -> bool:
    is_too_wide = is_lazy(dataset.X) and dataset.X.size > MAX_CELLS and metric != "precomputed"
    return len(dataset.X) > SAMPLED_ABOVE or (is_too_wide and len(dataset.X) > RANDOM_ROWS)


def labelled_groups(dataset: Dataset) -> Groups:
    """The rows of each class of the target. Of a large dataset, only those that its sample will keep."""
    names = [*dataset.class_names]
    if not needs_sample(dataset):
        return groups_of(np.asarray(dataset.y), names)
    most, rows, classes = _most_of_a_class(len(names)), np.empty(0, np.int64), np.empty(0, np.int64)
    for more in map_chunks(_some_labelled, most, dataset.y[:, None], label="Finding labelled rows"):
        rows, classes = np.append(rows, more[0]), np.append(classes, more[1])
        kept = some_of_each(rows, classes, most)
        rows, classes = rows[kept], classes[kept]
    return {name: rows[positions] for name, positions in groups_of(classes, names).items()}


def _some_labelled(most: int, start: int, y: np.ndarray) -> tuple[Any, Any]:
    rows = np.flatnonzero(y[:, 0] >= 0)
    rows = rows[some_of_each(start + rows, y[rows, 0], most)]
    return start + rows, y[rows, 0]


def _most_of_a_class(n_classes: int) -> int:
    return max(_FEWEST_OF_A_CLASS, _LABELLED_ROWS // max(n_classes, 1))


def _thinned(said: Answers) -> Answers:
    """The answers, with a capped number of labelled rows for each class."""
    most = _most_of_a_class(len(said.labelled))
    return replace(said, labelled={name: _some(rows, most) for name, rows in said.labelled.items()})


def _some(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[some_of_each(rows, np.zeros(len(rows)), most)]
