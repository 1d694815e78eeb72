"""The clusters as a person has them: their rows, numbers and names, and which of them edits made."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from dcluster.selection.choice.choose import Choice
from dcluster.selection.clusters.numbers import much_the_same
from dcluster.selection.explain.names import Name


class Level(NamedTuple):
    """A labeling of the fitted rows, and its clusters' names."""

    labels: np.ndarray
    names: Mapping[int, Name]


@dataclass(frozen=True, eq=False, kw_only=True)
class Clusters:
    """A state of the clusters. Arrays are over the fitted rows, with -1 for a row that was not there then.

    Attributes:
        homes: Each row's cluster, also if it is an outlier or was moved out of it.
        chosen: Each row's cluster in the choice that this state goes with.
        basis: A hash of that choice and of the pool and the answers behind it.
        asked: A hash of the limits and the pick under which the last edit was made.
        names: The user's names, and generated ones, which stay while they are true.
        held: The clusters that a merge, a split, an alternative or a level made.
        moved: The cluster of each row that was moved, by the row's number in the whole data.
        groups: The cluster of each named group of answers that lies in a `kept` one.
        overruled: The pairs of rows whose constraint an edit broke. A row twice stands for its group.
        coarser: The levels above, the nearest first, if they are remembered. `finer` are those below.
        pick: The rank of the alternative that was taken, while the answers are the same.
        n_replaced: How often another clustering has taken the place of all edits so far.
    """

    homes: np.ndarray
    chosen: np.ndarray
    basis: str = ""
    asked: str = ""
    names: Mapping[int, Name] = field(default_factory=dict)
    held: frozenset[int] = frozenset()
    moved: Mapping[int, int] = field(default_factory=dict)
    groups: Mapping[str, int] = field(default_factory=dict)
    overruled: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))
    coarser: tuple[Level, ...] = ()
    finer: tuple[Level, ...] = ()
    pick: int | None = None
    n_replaced: int = 0

    @classmethod
    def of(cls, choice: Choice, basis: str = "") -> Self:
        """The choice as it is."""
        homes = np.where(choice.is_outlier, choice.nearest, choice.labels)
        return cls(homes=homes, chosen=homes, basis=basis)

    @cached_property
    def numbers(self) -> list[int]:
        return np.unique(self.homes[self.homes >= 0]).tolist()

    @property
    def given(self) -> dict[int, Name]:
        """The names that edits gave."""
        return {cluster: name for cluster, name in self.names.items() if name.is_given}

    @cached_property
    def kept(self) -> frozenset[int]:
        """The clusters that later answers must not dissolve: held, renamed, or given a row."""
        return self.held.union(self.given, self.moved.values()).intersection(self.numbers)

    @property
    def ungrouped(self) -> np.ndarray:
        """The rows that an edit took out of the cluster of their named group."""
        return self.overruled[np.equal(*self.overruled.T), 0]

    def with_moves(self, labels: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """A copy of the labels of some rows, whose `numbers` ascend, with the moved ones moved."""
        rows, clusters = np.array([*self.moved.items()], np.int64).reshape(-1, 2).T
        labels, is_there = labels.copy(), np.isin(rows, numbers)
        labels[numbers.searchsorted(rows[is_there])] = clusters[is_there]
        return labels

    def names_for(self, homes: np.ndarray) -> dict[int, Name]:
        """The names of the clusters that have much the same rows in `homes`."""
        same = much_the_same(homes, self.homes)
        return {cluster: name for cluster, name in self.names.items() if cluster in same}

    def on_rows(self, positions: np.ndarray) -> Self:
        """The state for other rows. `positions` has each one's place among the present rows, or -1."""

        def at(labels: np.ndarray) -> np.ndarray:
            return np.where(positions < 0, np.int32(-1), labels[positions])

        def known(levels: tuple[Level, ...]) -> tuple[Level, ...]:
            return tuple(Level(at(labels), names) for labels, names in levels if at(labels).max() >= 0)

        places = np.full(len(self.homes) + 1, -1)
        places[positions] = np.arange(len(positions))
        pairs = np.sort(places[self.overruled], axis=1)
        return replace(
            self,
            homes=at(self.homes),
            chosen=at(self.chosen),
            basis="",
            overruled=pairs[pairs[:, 0] >= 0],
            coarser=known(self.coarser),
            finer=known(self.finer),
        )


class Edit(NamedTuple):
    """What an edit did, in words, and how many answers there were by then."""

    text: str
    n_answers: int
    before: Clusters
    after: Clusters
