"""Bringing a clustering within the limits: crumbs join their neighbours, and wide clusters are cut in two."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dcluster.algorithms.constrained.spaces import Centring, Space
from dcluster.data.sampling import sample_rows
from dcluster.errors import RunError
from dcluster.selection.clustering import Absorption, Clustering, Split
from dcluster.selection.ensemble import FittedRows
from dcluster.selection.limits import Limits
from dcluster.selection.pool import Pool

_AXIS_ROWS = 5000


class Conformed(NamedTuple):
    """A clustering within the limits, the labels that it gives, and which rows came from crumbs."""

    clustering: Clustering
    labels: np.ndarray
    was_crumb: np.ndarray


def conform(
    clustering: Clustering, labels: np.ndarray, pool: Pool, limits: Limits, spared: np.ndarray
) -> Conformed:
    """Unless a least size was given, a cluster with one of the `spared` rows is no crumb."""
    sizes, before, labels = np.bincount(labels), labels, labels.copy()
    if len(doomed := _surplus(labels, limits, spared)):
        kept = np.flatnonzero(~np.isin(labels, doomed))
        kept = np.union1d(
            np.intersect1d(kept, pool.sample), kept[np.unique(labels[kept], return_index=True)[1]]
        )
        absorption = Absorption(doomed, pool.views.geometry.view, pool.views.main[kept], labels[kept])
        absorption.apply(labels, FittedRows(pool, np.arange(pool.n_rows)))
        clustering = replace(clustering, absorption=absorption)
    for _ in range(len(np.unique(labels)), limits.fewest):
        clustering = _split_widest(clustering, labels, pool, limits)
    return Conformed(clustering, labels, np.isin(before, doomed[sizes[doomed] < limits.smallest(sizes)]))


def within_limits(corrected: np.ndarray, placed: np.ndarray, limits: Limits) -> np.ndarray:
    """`corrected`, but for the moves that left too few clusters, or too small a one."""
    while True:
        sizes = np.bincount(corrected, minlength=placed.max() + 1)
        is_short = (sizes < (limits.min_size or 1)) & (
            (sizes > 0) | (np.count_nonzero(sizes) < limits.fewest)
        )
        if not (returning := is_short[placed] & (corrected != placed)).any():
            return corrected
        corrected = np.where(returning, placed, corrected)


def _surplus(labels: np.ndarray, limits: Limits, spared: np.ndarray) -> np.ndarray:
    """The clusters that are too small or too many. By default, a crumb stays if it is the second."""
    sizes = np.bincount(labels)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    stays = sizes[order] >= limits.smallest(sizes)
    stays[0] = True
    if limits.min_size is None:
        stays |= np.isin(order, labels[spared])
        stays[np.flatnonzero(~stays)[: max(0, 2 - stays.sum())]] = True
    if limits.counts:
        stays &= stays.cumsum() <= limits.counts[1]
    return np.sort(order[~stays])


def _split_widest(clustering: Clustering, labels: np.ndarray, pool: Pool, limits: Limits) -> Clustering:
    """Cut the widest cluster across its longest axis. `labels` change in place."""
    X, least = pool.views.main, limits.min_size or 1
    members = [np.flatnonzero(labels == cluster) for cluster in np.unique(labels)]
    if not (members := [rows for rows in members if len(rows) >= 2 * least]):
        raise RunError(
            f"No clustering was found with {limits.fewest:,} clusters of at least {least:,} rows. "
            "Allow smaller clusters, or fewer."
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
