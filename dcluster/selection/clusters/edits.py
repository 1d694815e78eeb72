"""The edits. Each gives a new state of the clusters, in which only the rows that it names have moved."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from dcluster.errors import InputError
from dcluster.selection.clusters.clusters import Clusters, Level
from dcluster.selection.clusters.numbers import renumbered
from dcluster.selection.explain.names import Name

MOST_MOVED = 10_000  # rows, each of which the model has to hold


def renamed(clusters: Clusters, cluster: int, name: str) -> Clusters:
    return replace(clusters, names={**clusters.names, cluster: Name(name)})


def merged(clusters: Clusters, numbers: Sequence[int], name: str | None) -> Clusters:
    """The clusters as one, under the first number. Without a `name`, it gets a generated one."""
    if len(numbers) == len(clusters.numbers):
        raise InputError("At least two clusters have to remain.")
    first = numbers[0]
    names = {cluster: each for cluster, each in clusters.names.items() if cluster not in numbers}
    return replace(
        clusters,
        homes=np.where(np.isin(clusters.homes, numbers), np.int32(first), clusters.homes),
        names=names | ({first: Name(name)} if name else {}),
        held=clusters.held.difference(numbers) | {first},
        moved={row: first if cluster in numbers else cluster for row, cluster in clusters.moved.items()},
    )


def split(clusters: Clusters, cluster: int, parts: np.ndarray, rows: np.ndarray) -> Clusters:
    """The cluster cut into the `parts` of the fitted rows, from 0 for the largest. `rows` are their numbers.

    The largest keeps the number and the user's name. A part of only moved rows becomes their home.
    """
    numbers = np.append(cluster, clusters.numbers[-1] + np.arange(1, parts.max() + 1)).astype(np.int32)
    homes = np.where(clusters.homes == cluster, numbers[parts], clusters.homes)
    inside = np.flatnonzero(np.isin(rows, [row for row, own in clusters.moved.items() if own == cluster]))
    moved = {
        **clusters.moved,
        **dict(zip(rows[inside].tolist(), numbers[parts[inside]].tolist(), strict=True)),
    }
    labels = replace(clusters, moved=moved).with_moves(homes, rows)
    while (is_homeless := ~np.isin(labels, homes)).any():
        homes[is_homeless] = labels[is_homeless]
    names = {number: name for number, name in clusters.names.items() if number != cluster or name.is_given}
    return replace(
        clusters, homes=homes, moved=moved, names=names, held=clusters.held.union(numbers.tolist())
    )


def moved(clusters: Clusters, rows: Iterable[int], cluster: int) -> Clusters:
    """`rows` are numbered as in the whole data."""
    everything = {**clusters.moved, **dict.fromkeys(rows, cluster)}
    if len(everything) > MOST_MOVED:
        raise InputError(
            f"At most {MOST_MOVED:,} rows can be moved in all, and this would make {len(everything):,}. "
            "Split and merge clusters instead."
        )
    return replace(clusters, moved=everything)


def replaced(clusters: Clusters, homes: np.ndarray, pick: int | None, *, follows: bool = True) -> Clusters:
    """Another clustering in their place: the candidate of rank `pick`, which is held, or else the choice.

    If it `follows` them, a cluster that stays much the same keeps its number and name.
    """
    homes = renumbered(homes, clusters.homes) if follows else homes
    held = frozenset(np.unique(homes).tolist() if pick else ())
    names = clusters.names_for(homes) if follows else {}
    return Clusters(
        homes=homes,
        chosen=clusters.chosen,
        basis=clusters.basis,
        names=names,
        held=held,
        pick=pick,
        n_replaced=clusters.n_replaced + 1,
    )


def at_level(clusters: Clusters, levels: Sequence[Level], level: int, moves: Mapping[int, int]) -> Clusters:
    """One of the `levels` as the clusters. `moves` has the moved rows' clusters at that level."""
    homes, names = levels[level]
    return replace(
        clusters,
        homes=homes,
        names=names,
        held=frozenset(np.unique(homes).tolist()),
        moved=moves,
        coarser=tuple(reversed(levels[:level])),
        finer=tuple(levels[level + 1 :]),
    )
