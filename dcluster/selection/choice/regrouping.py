"""Giving each known group one cluster of its own. Clusters that hold none of their rows stay."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from dcluster.algorithms.constrained.models import one_hot
from dcluster.selection.answers.groups import KnownGroups
from dcluster.selection.choice.clustering import Clustering, Regrouping
from dcluster.selection.choice.ensemble import FittedRows, Member
from dcluster.selection.limits import Limits
from dcluster.selection.pool.pool import Pool

_MOST_OF_A_GROUP = 500  # rows


def regrouped(
    clustering: Clustering, groups: KnownGroups, classifiers: Collection[Member], pool: Pool, limits: Limits
) -> tuple[Clustering, np.ndarray | None]:
    """The regrouped clustering and each group's cluster. If the limits forbid that, the old one and None.

    The `classifiers` vote for the groups directly. Another member's cluster votes for the groups in it.
    """
    count, ensemble = groups.n_groups, clustering.ensemble
    known = np.concatenate([np.flatnonzero(groups.classes == g)[:_MOST_OF_A_GROUP] for g in range(count)])
    rows, classes = FittedRows(pool, groups.rows[known]), groups.classes[known]
    memberships = ensemble.memberships(rows)
    labels = clustering.place(rows, memberships)
    pairings, reached = np.unique(np.stack([classes, labels]), axis=1), np.unique(labels)
    if not (clustering.blend or ensemble.members[0] in classifiers) and pairings.shape[1] == count == len(
        reached
    ):
        return clustering, pairings[1]
    others = np.setdiff1d(clustering.place(FittedRows(pool, pool.compared_rows)), reached)
    most = max(limits.most(pool.n_rows), 0 if limits.counts else count)
    if not limits.fewest <= count + len(others) <= most:
        return clustering, None
    counts = one_hot(classes, count) @ memberships.T
    matrix = counts / (counts.sum(axis=0) + 0.5)
    stops = np.cumsum([np.prod(member.shape) for member in ensemble.members])
    for member, stop in zip(ensemble.members, stops, strict=True):
        if member in classifiers:
            matrix[:, stop - np.prod(member.shape) : stop] = np.tile(np.eye(count), member.shape[0])
    regrouping = Regrouping(reached, clustering.n_slots, matrix * ensemble.shares.T)
    return replace(clustering, regrouping=regrouping), clustering.n_slots + np.arange(count)
