"""Bringing a clustering within the limits: small clusters are dissolved, and wide ones cut in two."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from dcluster.algorithms.spaces import Centring, Space
from dcluster.data.tables.sampling import sample_rows
from dcluster.errors import RunError
from dcluster.selection.choice.clustering import Absorption, Clustering, Isolation, Split
from dcluster.selection.choice.ensemble import FittedRows
from dcluster.selection.limits import Limits
from dcluster.selection.pool.pool import COMPARED_ROWS, Pool

_AXIS_ROWS = 5000


class Conformed(NamedTuple):
    """A clustering within the limits, its labels, and a mask of the rows whose cluster was too small."""

    clustering: Clustering
    labels: np.ndarray
    was_small: np.ndarray


def conform(
    clustering: Clustering,
    labels: np.ndarray,
    pool: Pool,
    limits: Limits,
    protected: np.ndarray,
    named: np.ndarray,
    islands: np.ndarray,
) -> Conformed:
    """Dissolve the clusters that are too small or too many, and split others until there are enough.

    Without a `min_size`, a cluster with one of the `protected` rows is never too small. One with a `named`
    row is the last to be too many. `islands` has each row's island or -1. Each island becomes a cluster, as
    far as the limits leave room.
    """
    is_ordinary, before, labels = islands < 0, labels, labels.copy()
    sizes = np.bincount(labels[is_ordinary], minlength=labels.max() + 1)
    order = pool.views.order
    surplus = _surplus(pd.unique(labels[order]), sizes, limits, labels[protected], labels[named])
    dissolved = np.union1d(surplus, labels[sizes[labels] == 0])
    if len(dissolved):
        kept = order[~np.isin(labels[order], dissolved)]
        kept = kept[
            np.union1d(np.arange(len(kept))[:COMPARED_ROWS], np.unique(labels[kept], return_index=True)[1])
        ]
        absorption = Absorption(dissolved, pool.views.geometry.view, pool.views.main[kept], labels[kept])
        absorption.apply(labels, FittedRows(pool, np.arange(pool.n_rows)))
        clustering = replace(clustering, absorption=absorption)
    if (all_islands := pool.views.geometry.islands) and not is_ordinary.all():
        room = limits.counts and limits.counts[1] - len(np.unique(labels))
        standing, clusters = np.unique(islands[~is_ordinary])[:room], np.full(len(all_islands.radii), -1)
        clusters[standing] = clustering.n_slots + np.arange(len(standing))
        isolation = Isolation(all_islands, clusters)
        isolation.apply(labels, FittedRows(pool, np.arange(pool.n_rows)))
        clustering = replace(clustering, isolation=isolation)
    for _ in range(len(np.unique(labels)), limits.fewest + limits.for_islands):
        clustering = _split_widest(clustering, labels, pool, limits)
    small = dissolved[sizes[dissolved] < limits.smallest(sizes)]
    return Conformed(clustering, labels, np.isin(before, small) & is_ordinary)


def within_limits(corrected: np.ndarray, placed: np.ndarray, limits: Limits) -> np.ndarray:
    """`corrected`, with rows back in their `placed` cluster where their move breaks a limit."""
    while True:
        sizes = np.bincount(corrected, minlength=placed.max() + 1)
        count, is_small = np.count_nonzero(sizes), sizes < (limits.min_size or 1)
        is_short = is_small & ((sizes > 0) | (count < limits.fewest + limits.for_islands))
        is_new = np.bincount(placed, minlength=len(sizes)) == 0
        is_barred = is_new & (is_small | bool(limits.counts and count > limits.counts[1]))
        if not (returning := (is_short[placed] | is_barred[corrected]) & (corrected != placed)).any():
            return corrected
        corrected = np.where(returning, placed, corrected)


def _surplus(
    clusters: np.ndarray, sizes: np.ndarray, limits: Limits, protected: np.ndarray, named: np.ndarray
) -> np.ndarray:
    """The clusters that are too small or too many. Without a `min_size`, at least two stay.

    Of two that are equally large, the earlier in `clusters` stays.
    """
    order = clusters[np.argsort(-sizes[clusters], kind="stable")][: np.count_nonzero(sizes)]
    stays = sizes[order] >= limits.smallest(sizes)
    stays[0] = True
    if limits.min_size is None:
        stays |= np.isin(order, protected)
        stays[np.flatnonzero(~stays)[: max(0, 2 - stays.sum())]] = True
    if limits.counts:
        ranked = np.lexsort((~np.isin(order, named), ~stays))
        stays[ranked[limits.counts[1] :]] = False
    return np.sort(order[~stays])


def _split_widest(clustering: Clustering, labels: np.ndarray, pool: Pool, limits: Limits) -> Clustering:
    """Cut the widest cluster across its longest axis. `labels` change in place."""
    X, least = pool.views.main, limits.min_size or 1
    in_order = labels[pool.views.order]
    members = [pool.views.order[in_order == cluster] for cluster in pd.unique(in_order)]
    if not (members := [rows for rows in members if len(rows) >= 2 * least]):
        raise RunError(
            f"No clustering was found with {limits.fewest + limits.for_islands:,} clusters of at least "
            f"{least:,} rows. Allow smaller clusters, or fewer."
        )
    rows = max(members, key=lambda rows: (len(rows) * X[rows].var(axis=0).sum(), len(rows)))
    axis = Space().principal(X[rows[sample_rows(len(rows), _AXIS_ROWS)]], 1)
    along = axis.transform(X[rows])[:, 0]
    order, n_below = np.argsort(along, kind="stable"), np.count_nonzero(along < 0)
    count = np.clip(n_below, least, len(rows) - least)  # even if the rows are all equal
    if count != n_below:
        axis = axis.then(Centring(along[order[count - 1 : count + 1]].mean(keepdims=True), 1.0))
    split = Split(int(labels[rows[0]]), clustering.n_slots, axis, pool.views.geometry.view)
    labels[rows[order[:count]]] = split.new
    return replace(clustering, splits=(*clustering.splits, split))
