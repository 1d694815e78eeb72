"""Changes to whole clusters, as answers: a few rows of each cluster are placed in named groups."""

from collections.abc import Hashable, Mapping

import numpy as np

from dcluster.algorithms.centroids.lloyd import kmeans
from dcluster.data.tables.sampling import sample_rows
from dcluster.errors import InputError
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.explain import central

_STAND_INS, _FEWEST, _IN_ALL = 6, 2, 240  # rows of a cluster, and of all clusters
_SAMPLE_ROWS = 500


class Edits:
    """Each method returns one step of answers. The step also pins rows of the other clusters, to keep them.

    Args:
        X: All rows, in the main view.
        names: The name of each cluster of `labels`.
    """

    def __init__(self, X: np.ndarray, labels: np.ndarray, names: Mapping[int, str], answers: Answers) -> None:
        self._X, self._labels, self._answers = X, labels, answers
        self._names = {cluster: answers.group_called(name) for cluster, name in names.items()}
        self._count = int(np.clip(_IN_ALL // len(names), _FEWEST, _STAND_INS))

    def keep(self) -> list[Answer]:
        """Pin all clusters as they are."""
        return self._step({})

    def rename(self, cluster: int, name: Hashable) -> list[Answer]:
        """Name a cluster. Giving it another cluster's name merges the two."""
        if twins := [other for other, own in self._names.items() if own == name and other != cluster]:
            return self.merge(cluster, twins[0])
        if not len(self._answers.constraints):
            return self._step(dict.fromkeys(self._holders(cluster), name))
        known = self._answers.known_groups
        members = known.rows[known.chains < known.n_groups]
        rows = self._named(cluster) or members[self._labels[members] == cluster][:1].tolist()
        return [Answer((row,), name) for row in rows or self._stand_ins(self._sample(cluster), 1)]

    def merge(self, cluster: int, into: int) -> list[Answer]:
        if cluster == into or len(self._names) < 3:
            raise InputError("At least two clusters have to remain.")
        return self._step(dict.fromkeys(self._holders(cluster), self._names[into]))

    def split(self, cluster: int) -> list[Answer]:
        """Split a cluster in two, by k-means."""
        rows = np.union1d(self._sample(cluster), named := self._named(cluster)).astype(np.intp)
        if len(np.unique(self._X[rows], axis=0)) < 2:
            raise InputError("This cluster cannot be split: its rows are all the same.")
        halves = kmeans(self._X[rows].astype(np.float64), 2, 3, 0).labels
        numbered = (f"{self._names[cluster]} ({number})" for number in range(1, len(self._names) + 3))
        names = [name for name in numbered if name not in self._names.values()]
        held = [
            *named,
            *(row for half in (0, 1) for row in self._stand_ins(rows[halves == half], self._count)),
        ]
        return self._step({row: names[halves[rows.searchsorted(row)]] for row in held}, without=cluster)

    def move(self, row: int, into: int) -> list[Answer]:
        return self._step({row: self._names[into]})

    def _step(self, placed: dict[int, Hashable], without: int | None = None) -> list[Answer]:
        held = {
            row: name for each, name in self._names.items() if each != without for row in self._holders(each)
        }
        before = {row: name for name, rows in self._answers.groups.items() for row in rows.tolist()}
        new = {row: name for row, name in held.items() if row not in before and row not in placed}
        return [Answer((row,), name) for row, name in (placed | new).items() if before.get(row) != name]

    def _holders(self, cluster: int) -> list[int]:
        """The rows that pin a cluster: those in named groups, and typical ones if they are too few."""
        named = self._named(cluster)
        return (
            named
            if len(named) >= self._count
            else [*named, *self._stand_ins(self._sample(cluster), self._count)]
        )

    def _named(self, cluster: int) -> list[int]:
        return [
            row
            for rows in self._answers.groups.values()
            for row in rows[self._labels[rows] == cluster].tolist()
        ]

    def _sample(self, cluster: int) -> np.ndarray:
        rows = np.flatnonzero(self._labels == cluster)
        return rows[sample_rows(len(rows), _SAMPLE_ROWS)]

    def _stand_ins(self, rows: np.ndarray, count: int) -> list[int]:
        """A few typical rows, one from each part of a k-means partition."""
        X = self._X[rows].astype(np.float64)
        parts = kmeans(X, min(count, len(np.unique(X, axis=0))), 1, 0).labels
        return [int(rows[parts == part][central(X[parts == part], 1)[0]]) for part in np.unique(parts)]
