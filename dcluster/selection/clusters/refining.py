"""Bringing edited clusters up to date with a later choice: its borders count, and the edits stay."""

from collections import Counter
from collections.abc import Set
from dataclasses import replace

import numpy as np

from dcluster.distances.nearest import NearestRows, follow_nearest
from dcluster.selection.answers.answers import Answers
from dcluster.selection.clusters.clusters import Clusters
from dcluster.selection.clusters.numbers import renumbered, shared_rows
from dcluster.selection.explain.names import group_clusters
from dcluster.selection.task import Task

_BULK = 1 / 3  # of an old or a new cluster. Fewer rows than this between the two have crossed a border.
_MOST_CHANGE = 1 / 4  # of a kept cluster, that it may lose or gain
_NEIGHBOURS = 10
_MOST_SETTLED = 2000  # pairs


def refined(edited: Clusters, fresh: Clusters, task: Task, answers: Answers) -> Clusters:
    """The kept clusters of `edited` with the borders of the `fresh` choice, and elsewhere its clusters.

    A cluster that only has a name or a moved row is no decision about its extent. If the answers or the
    limits ask for another, it gives way to its successor in the choice, as long as there is one.
    """
    refinement = _Refinement(edited, fresh.homes, task, answers)
    homes, loose = refinement.around(edited.kept), edited.kept - edited.held
    yielding = (
        loose
        if task.pick or task.limits.counts or task.limits.min_size
        else loose & refinement.contested(homes)
    )
    while yielding:
        freer = refinement.around(edited.kept - yielding)
        if not (lost := yielding.difference(np.unique(freer).tolist())):
            homes = freer
            break
        yielding -= lost
    homes = refinement.settled(homes)
    moved = {row: cluster for row, cluster in edited.moved.items() if cluster in edited.kept}
    labels = replace(edited, moved=moved).with_moves(homes, task.records.numbers)
    homes = np.where(np.isin(homes, labels), homes, labels)  # the choice may make a cluster of moved rows
    present = edited.kept.intersection(np.unique(homes).tolist())
    return replace(
        edited,
        homes=homes,
        chosen=fresh.chosen,
        basis=fresh.basis,
        names={cluster: name for cluster, name in edited.given.items() if cluster in present},
        held=edited.held.intersection(present),
        moved=moved,
        pick=None,
    )


def with_answers(clusters: Clusters, labels: np.ndarray, answers: Answers) -> Clusters:
    """Newly edited clusters, with the groups that they hold and the constraints that their `labels` break."""
    found = group_clusters(clusters.homes, answers.groups)
    groups = {group: cluster for group, cluster in found.items() if cluster in clusters.kept}
    for cluster, name in clusters.given.items():
        if name.text in found and cluster not in groups.values():  # the name was a group's elsewhere
            groups[f"{name.text} ({cluster})"] = cluster
    strays = [rows[labels[rows] != found[str(group)]] for group, rows in answers.groups.items()]
    broken = answers.constraints.stacked[0][answers.constraints.violated_by(labels)]
    overruled = np.vstack([broken, *(np.column_stack([rows, rows]) for rows in strays)])
    return replace(clusters, groups=groups, overruled=overruled)


def objections(clusters: Clusters, labels: np.ndarray, answers: Answers) -> np.ndarray:
    """The pairs of rows whose constraint the `labels` break and the choice satisfies.

    An edit that broke a constraint has overruled it, and groups that were merged count as one.
    """
    constraints = answers.constraints
    pairs = constraints.stacked[0]
    is_grouped = group_homes(clusters, answers) >= 0
    is_grouped[clusters.ungrouped] = True
    is_implied = is_grouped[pairs].all(axis=1) & ~_among(pairs, answers.pairs.stacked[0])
    is_against = constraints.violated_by(labels) & ~constraints.violated_by(clusters.chosen)
    return pairs[is_against & ~is_implied & ~_among(pairs, clusters.overruled)]


def group_homes(clusters: Clusters, answers: Answers) -> np.ndarray:
    """For each row in a named group, the kept cluster that the group stands for. Otherwise -1."""
    named = {name.text: cluster for cluster, name in clusters.given.items()}
    homes = np.full(answers.n_rows, -1)
    for group, rows in answers.groups.items():
        if (cluster := clusters.groups.get(str(group), named.get(str(group)))) in clusters.kept:
            homes[rows] = cluster
    return homes


class _Refinement:
    """The steps from the clusters as they were edited to those that go with a new choice."""

    def __init__(self, edited: Clusters, chosen: np.ndarray, task: Task, answers: Answers) -> None:
        self._edited, self._chosen, self._answers = replace(edited, chosen=chosen), chosen, answers
        self._X, self._is_moved = task.views.main, np.isin(task.records.numbers, [*edited.moved])
        self._stayed = _stayed(edited.chosen, chosen)

    def around(self, fixed: Set[int]) -> np.ndarray:
        """The `fixed` clusters, and the choice's for all other rows.

        A row that crossed a border of the choice follows the nearest row in its new cluster that did not.
        """
        old, chosen = self._edited.homes, self._chosen
        unchanged = np.where(np.isin(old, [*fixed]), old, old.max() + 1 + chosen)
        homes = np.where(self._stayed, unchanged, -1)
        for cluster in np.unique(chosen[~self._stayed]):
            rows = np.flatnonzero(chosen == cluster)
            homes[rows] = (
                follow_nearest(self._X[rows], homes[rows]) if self._stayed[rows].any() else unchanged[rows]
            )
        for cluster in fixed:
            was, now = old == cluster, (homes == cluster) & (old >= 0)
            for rows in (was & ~now, now & ~was):
                if (rows & ~self._is_moved).sum() >= _MOST_CHANGE * (was & ~self._is_moved).sum():
                    homes[rows] = unchanged[rows]
        return renumbered(homes, old, fixed)

    def contested(self, homes: np.ndarray) -> set[int]:
        """The clusters that two answers object to, or one that moving a border row does not satisfy."""
        counts = Counter(cluster for ends in homes[self._objections(homes)].tolist() for cluster in {*ends})
        lasting = homes[self._objections(self.settled(homes))]
        return {cluster for cluster, count in counts.items() if count > 1} | {*lasting.ravel().tolist()}

    def settled(self, homes: np.ndarray) -> np.ndarray:
        """The homes with named rows in their groups, and border rows where their later answers put them."""
        homes, wanted = homes.copy(), group_homes(self._edited, self._answers)
        wanted[self._edited.ungrouped] = -1
        for row in np.flatnonzero((wanted >= 0) & (wanted != homes)).tolist():
            if self._can_leave(row, homes):
                homes[row] = wanted[row]
        pairs = self._objections(homes)[:_MOST_SETTLED]
        is_deep = (np.isin(homes[pairs], [*self._edited.held]) & self._stayed[pairs]).all(axis=1)
        pairs = pairs[~(is_deep & np.equal(*homes[pairs.T]))]  # those are against a merge, and of no border
        if len(rows := np.setdiff1d(pairs, np.flatnonzero(wanted >= 0))):
            self._shift(rows, pairs, homes)
        return homes

    def _shift(self, rows: np.ndarray, pairs: np.ndarray, homes: np.ndarray) -> None:
        """Give each row the cluster nearby that breaks the fewest of `pairs` and of the satisfied ones.

        Rows that crossed a border go first, and may join any partner. Then come those nearest a border.
        """
        constraints = self._answers.constraints
        known, is_must = constraints.stacked
        is_counted = ~constraints.violated_by(homes) | _among(known, pairs)
        distances, around = NearestRows(self._X).neighbours(self._X[rows], min(_NEIGHBOURS + 1, len(homes)))
        to_border = np.where(homes[around] != homes[rows, None], distances, np.inf).min(axis=1)
        for i in np.lexsort((to_border, self._stayed[rows])):
            row, own = rows[i], is_counted & (known == rows[i]).any(axis=1)
            partners = homes[known[own].sum(axis=1) - row]
            options = np.concatenate(
                [homes[[row]], homes[around[i]], partners[: 0 if self._stayed[row] else None]]
            )
            n_broken = ((options[:, None] == partners) != is_must[own]).sum(axis=1)
            if self._can_leave(row, homes):
                homes[row] = options[n_broken.argmin()]

    def _can_leave(self, row: int, homes: np.ndarray) -> bool:
        return int(np.count_nonzero((homes == homes[row]) & ~self._is_moved)) > 1

    def _objections(self, homes: np.ndarray) -> np.ndarray:
        """Those that moving a row could meet: a row that the user moved stays."""
        pairs = objections(self._edited, homes, self._answers)
        return pairs[~self._is_moved[pairs].any(axis=1)]


def _stayed(earlier: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Which rows crossed no border: they are the bulk, or the largest part, of their old or new cluster."""
    shared = np.pad(shared_rows(earlier, chosen), ((0, 1), (0, 0)))  # the last is for new rows, of -1
    of_new, of_old = (
        shared >= np.minimum(shared.max(axis, keepdims=True), _BULK * shared.sum(axis, keepdims=True))
        for axis in (0, 1)
    )
    return ((of_new | of_old) & (shared > 0))[earlier, chosen]


def _among(pairs: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.isin(pairs @ [2**32, 1], others @ [2**32, 1])
