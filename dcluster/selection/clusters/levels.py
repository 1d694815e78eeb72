"""The clusters among coarser and finer levels, each with names."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dcluster.distances.nearest import follow_nearest
from dcluster.selection.clusters.clusters import Clusters, Level
from dcluster.selection.clusters.nesting import nested_labelings
from dcluster.selection.clusters.numbers import much_the_same, shared_rows
from dcluster.selection.explain import names_of
from dcluster.selection.explain.names import Name
from dcluster.selection.explain.records import Records
from dcluster.selection.model.following import Division


class Ladder(NamedTuple):
    """Strictly nested levels, the coarsest first, and the position of the clusters themselves.

    `centres` place rows at the finest level, if that was made by them and is not a remembered one.
    """

    levels: list[Level]
    own: int
    centres: Division | None


def ladder_of(clusters: Clusters, records: Records, is_inside: np.ndarray) -> Ladder:
    """The levels that the clusters remember, fitted to them as they are now; or else new ones.

    `is_inside` marks the rows that are in their home: no outliers, not moved out, and not blank.
    """
    own = Level(clusters.homes, clusters.names)
    levels, position, centres = [own], 0, None
    for level in clusters.coarser:
        if _count(labels := _above(level.labels, levels[0].labels)) < _count(levels[0].labels):
            levels.insert(0, _named(labels, level, records))
            position += 1
    for level in clusters.finer:
        labels = _below(np.where(is_inside, level.labels, -1), levels[-1].labels, records.views.main)
        if _count(labels) > _count(levels[-1].labels):
            levels.append(_named(labels, level, records))
    if len(levels) == 1:
        found, centres = nested_labelings(records.views, clusters.homes, is_inside)
        position = next(i for i, labels in enumerate(found) if labels is clusters.homes)
        levels = [
            own if labels is clusters.homes else Level(labels, names_of(records, labels)) for labels in found
        ]
    levels = _with_blanks(levels, position, records.views.blank)
    return Ladder(_inheriting(levels, position), position, centres)


def _above(remembered: np.ndarray, fine: np.ndarray) -> np.ndarray:
    """Each fine cluster goes whole to the remembered one that has most of it. A new one stays alone."""
    shared = np.pad(shared_rows(fine, remembered), ((0, 0), (0, 1)))
    alone = shared.shape[1] - 2 + np.cumsum(~shared.any(axis=1) & (np.bincount(fine) > 0))
    return np.where(shared.any(axis=1), shared.argmax(axis=1), alone).astype(np.int32)[fine]


def _below(remembered: np.ndarray, coarse: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Each remembered cluster stays in the coarse one that has most of it. Other rows join their nearest."""
    parents = np.append(shared_rows(remembered, coarse).argmax(axis=1), -1)
    labels = np.where(parents[remembered] == coarse, remembered, np.int32(-1))
    for cluster in np.unique(coarse[labels < 0]):
        rows = coarse == cluster
        is_new = (labels[rows] < 0).all()
        labels[rows] = (
            max(labels.max(), remembered.max()) + 1 if is_new else follow_nearest(X[rows], labels[rows])
        )
    return labels


def _named(labels: np.ndarray, earlier: Level, records: Records) -> Level:
    same = much_the_same(labels, earlier.labels)
    known = {cluster: name for cluster, name in earlier.names.items() if name.is_given or cluster in same}
    return Level(labels, names_of(records, labels, known))


def _with_blanks(levels: list[Level], own: int, blank: np.ndarray) -> list[Level]:
    """The levels, with each row of only gaps in the largest of the finest clusters within its own."""
    homes, finest = levels[own].labels, levels[-1].labels
    like = np.arange(len(homes))
    clusters, firsts = np.unique(finest, return_index=True)
    like[blank] = firsts[clusters.searchsorted(shared_rows(homes, finest).argmax(axis=1)[homes[blank]])]
    return [Level(labels[like], names) for labels, names in levels]


def _inheriting(levels: Sequence[Level], own: int) -> list[Level]:
    """The levels, where a cluster with the very rows of one of level `own` has its name, if that is free."""
    labels, names = levels[own]
    sizes = np.bincount(labels)

    def renamed(level: Level) -> Mapping[int, Name]:
        shared = shared_rows(level.labels, labels)
        twins = np.argwhere((shared == sizes) & (shared == shared.sum(axis=1, keepdims=True)) & (shared > 0))
        inherited = {new: names[old] for new, old in twins.tolist() if not level.names[new].is_given}
        taken = {name.text for cluster, name in level.names.items() if cluster not in inherited}
        found = {
            **level.names,
            **{cluster: name for cluster, name in inherited.items() if name.text not in taken},
        }
        return found if len({name.text for name in found.values()}) == len(found) else level.names

    return [Level(level.labels, renamed(level)) for level in levels]


def _count(labels: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(labels)))
