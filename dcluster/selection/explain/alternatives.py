"""Alternative clusterings: good candidates that really differ from the result, and how they differ."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dcluster.algorithms.multiobjective.members import contingency
from dcluster.errors import RunError
from dcluster.measures.external import ari
from dcluster.selection.choice.choose import Chooser
from dcluster.selection.explain.names import quoted
from dcluster.selection.pool.rating.compression import Compression
from dcluster.selection.views.columns import DiscreteColumns
from dcluster.text import listing

MOST_ALTERNATIVES = 5

_DIFFERENT = 0.6  # two clusterings with a lower ARI really differ
_LARGEST_SHARE = 0.9  # of the rows in one cluster
_NESTED = 0.85  # the share of the rows whose coarse cluster follows from their fine one
_NOTABLE, _SETTLED = 0.15, 0.9  # shares of a column's entropy that a clustering explains
_NAMED = 3  # the most columns that a sentence names

# Levels of Goodman and Kruskal's lambda: the share of wrong guesses at a row's cluster that a column avoids.
_RESTATED, _TELLING = 0.97, 0.7


class Alternative(NamedTuple):
    """A candidate's rank, its number of clusters, a sentence on how it differs, and its labels."""

    rank: int
    n_clusters: int
    difference: str
    labels: np.ndarray


class Comparison:
    """Compares the result with the table's columns and the other candidates, on a subset of the rows.

    `names` gives those of the result's clusters. It is called only for the alternatives.
    """

    def __init__(self, chooser: Chooser, labels: np.ndarray, names: Callable[[], Mapping[int, str]]) -> None:
        self._chooser, self._names, pool = chooser, names, chooser.pool
        self._labels = labels[pool.compared_rows]
        blocks = () if pool.views.geometry.metric == "precomputed" else pool.views.geometry.blocks
        self._columns = DiscreteColumns.of(pool.views.X[pool.compared_rows], blocks)
        self._has_others = len(pool.views.geometry.blocks) > 1

    @cached_property
    def restated(self) -> str | None:
        """The column whose values alone tell each row's cluster, if there is one."""
        return self._restated(self._labels)

    @cached_property
    def alternatives(self) -> list[Alternative]:
        """The best candidates that differ from the result and from each other.

        If the result restates a column, the first is the best one that does not.
        """
        taken = [self._labels]
        found: list[Alternative] = []
        for rank, raw in self._contenders():
            if len(found) == MOST_ALTERNATIVES:
                break
            if not _is_new(raw, taken) or (whole := self._within_limits(rank)) is None:
                continue
            if _is_new(labels := whole[self._chooser.pool.compared_rows], taken):
                taken.append(labels)
                found.append(Alternative(rank, len(np.unique(labels)), self._difference(labels), whole))
        return found

    @property
    def has_free(self) -> bool:
        """Whether the first alternative restates no column."""
        sampled, order = self._chooser.posterior.compared_labels, self._chooser.order
        return any(self._restated(sampled[order[each.rank - 1]]) is None for each in self.alternatives[:1])

    def _within_limits(self, rank: int) -> np.ndarray | None:
        """The labels that picking this rank would give, or None if they cannot meet the user's limits."""
        try:
            return self._chooser.placed(rank).labels
        except RunError:
            return None

    def _contenders(self) -> Iterator[tuple[int, np.ndarray]]:
        limits, sampled = self._chooser.limits, self._chooser.posterior.compared_labels
        is_whole = len(self._labels) == self._chooser.pool.n_rows
        ranked = [
            (rank, labels)
            for rank, labels in enumerate(sampled[self._chooser.order], 1)
            if limits.n_sizeable(labels) >= limits.fewest or not is_whole
        ]
        if self.restated is not None and (free := [e for e in ranked if self._is_free(e[1])]):
            yield free[0] if len(self._chooser.constraints) else max(free, key=self._merit_otherwise())
        yield from ranked

    def _is_free(self, labels: np.ndarray) -> bool:
        return _is_new(labels, [self._labels]) and self._restated(labels) is None

    def _merit_otherwise(self) -> Callable[[tuple[int, np.ndarray]], float]:
        """A function that scores a (rank, labels) by the columns that the result leaves unexplained."""
        views, rows = self._chooser.pool.views, self._chooser.pool.compared_rows
        is_open = self._columns.explained(self._labels) < _SETTLED
        columns = replace(self._columns, weights=self._columns.weights * is_open)
        coder = Compression.of(columns, views.scaler("balanced").transform(views.X[rows]))
        return lambda candidate: coder.saving(candidate[1])

    def _restated(self, labels: np.ndarray) -> str | None:
        return _restated_column(self._columns, labels) if self._has_others else None

    def _difference(self, labels: np.ndarray) -> str:
        own, theirs = (self._chooser.limits.n_sizeable(each) for each in (self._labels, labels))
        gains, by = self._columns.explained(labels) - self._columns.explained(self._labels), "by"
        table, names = _table(self._labels, labels), {c: quoted(name) for c, name in self._names().items()}
        if theirs < own and _purity(self._labels, labels) >= _NESTED and (joined := _joined(table, names)):
            text, gains, by = f"Coarser: joins {joined}", -gains, "ignoring"
        elif theirs > own and _purity(labels, self._labels) >= _NESTED and (split := _split(table, names)):
            text = f"Finer: splits {split}"
        else:
            size = " more coarsely" if theirs < own / 1.5 else " more finely" if theirs > own * 1.5 else ""
            kept = min(_purity(labels, self._labels), _purity(self._labels, labels))
            text = f"Regroups the rows{size}" if size else f"Regroups {1 - kept:.0%} of the rows"
            leaving = table.sum(axis=1) - table.max(axis=1)
            cut = [names[c] for c in np.argsort(-leaving, kind="stable")[:2].tolist() if leaving[c]]
            text += f", most of all {listing(cut)}" if cut else ""
        if (column := self._restated(labels)) is not None:
            return f"{text}, by {column!r} alone."
        leading = np.argsort(-gains, kind="stable")[:_NAMED]
        notable = [j for j in leading if gains[j] >= max(_NOTABLE, gains.max() / 2)]
        columns = dict.fromkeys(repr(self._columns.names[j]) for j in notable)
        return f"{text}, {by} {', '.join(columns)}." if columns else f"{text}."


def _is_new(labels: np.ndarray, taken: list[np.ndarray]) -> bool:
    is_balanced = np.bincount(labels).max() <= _LARGEST_SHARE * len(labels)
    return is_balanced and all(ari(labels, each) < _DIFFERENT for each in taken)


def _table(fine: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    return contingency(fine, coarse, (int(fine.max()) + 1, int(coarse.max()) + 1))


def _joined(table: np.ndarray, names: Mapping[int, str]) -> str:
    """The clusters that lie mostly in the same new one, in words. `table` counts (old, new) rows."""
    homes = np.where(table.any(axis=1), table.argmax(axis=1), -1)
    groups = [np.flatnonzero(homes == new).tolist() for new in np.argsort(-table.sum(axis=0), kind="stable")]
    listed = [listing([names[cluster] for cluster in each]) for each in groups if len(each) > 1]
    more = len(listed) - 2
    return "; ".join(listed[:2]) + f"; and {more:,} more group{'s' * (more > 1)}" * (more > 0)


def _split(table: np.ndarray, names: Mapping[int, str]) -> str:
    """The clusters that hold most of several new ones, in words."""
    counts = np.bincount(table.argmax(axis=0)[table.any(axis=0)])
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)].tolist()
    return listing([f"{names[cluster]} in {counts[cluster]}" for cluster in order]) if order else ""


def _purity(fine: np.ndarray, coarse: np.ndarray) -> float:
    """The share of the rows that are in the commonest `coarse` cluster of their `fine` one."""
    return float(_table(fine, coarse).max(axis=1).sum() / len(fine))


def _restated_column(columns: DiscreteColumns, labels: np.ndarray) -> str | None:
    """The column with one value for each cluster; or else the only column that determines the clusters."""
    if not columns.is_exact.any():
        return None
    counts, by_default = columns.counts(labels), np.bincount(labels).max()
    told = (counts.max(axis=1).sum(axis=1) - by_default) / max(len(labels) - by_default, 1)
    suspects = np.flatnonzero((told >= _RESTATED) & columns.is_exact)
    copies = suspects[counts[suspects].any(axis=1).sum(axis=1) == len(np.unique(labels))]
    if len(copies):
        return columns.names[copies[0]]
    is_alone = np.count_nonzero(told >= _TELLING) == 1
    return columns.names[suspects[0]] if len(suspects) and is_alone else None
