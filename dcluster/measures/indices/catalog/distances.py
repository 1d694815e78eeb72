"""Indices built on the distances between rows."""

import math
from functools import partial

import numpy as np

from dcluster.measures.indices.base import index
from dcluster.measures.indices.needs import Needs
from dcluster.measures.indices.partition import Partition, Undefined, ratio

_ALL_EQUAL = "all distances are equal"
_TOUCHING = "two clusters share a point"
_by_sums = partial(index, needs=Needs.SUMS, by_distances=True, is_mean=True)


@_by_sums("higher", "Rousseeuw 1987")
def silhouette(p: Partition) -> float:
    """The mean of (b - a) / max(a, b): a row's mean distance to its own cluster is a, to the next b."""
    return p.pairs.silhouette


@_by_sums("higher", "Milligan 1981", _ALL_EQUAL)
def point_biserial(p: Partition) -> float:
    """The correlation, over pairs of rows, between their distance and their being in different clusters."""
    within, between, n_pairs = p.pairs.within.sum(), p.pairs.between, p.n_within + p.n_between
    mean_square = p.rows.squared_distances / n_pairs
    variance = mean_square - ((within + between) / n_pairs) ** 2
    if variance <= 1e-12 * mean_square:
        raise Undefined(_ALL_EQUAL)
    difference = between / p.n_between - within / p.n_within
    return min(difference * math.sqrt(p.n_within * p.n_between / variance) / n_pairs, 1.0)


@_by_sums("lower", "Barton's slides")
def within_between(p: Partition) -> float:
    """The sum of the distances within clusters over the sum of those between them."""
    return p.pairs.within.sum() / p.pairs.between


@_by_sums("lower", "McClain and Rao 1975")
def mcclain_rao(p: Partition) -> float:
    """The mean distance within clusters over the mean distance between them."""
    return within_between(p) * p.n_between / p.n_within


@_by_sums("lower", "Barton's slides")
def compactness(p: Partition) -> float:
    """The size-weighted mean of the clusters' mean inner distances, singletons left out."""
    plural = p.sizes > 1
    return (2 * p.pairs.within[plural] / (p.sizes[plural] - 1)).sum() / p.sizes[plural].sum()


@index("lower", "Xie and Beni 1991, in the crisp form of Desgraupes 2017", _TOUCHING, needs=Needs.EXTREMES)
def xie_beni(p: Partition) -> float:
    """W / n over the least squared distance between rows of different clusters."""
    return ratio(p.within_squares / p.n_rows, p.pairs.separation**2, _TOUCHING)


@index("lower", "Handl and Knowles 2007", needs=Needs.NEIGHBORS, by_distances=True)
def connectivity(p: Partition) -> float:
    """The sum of 1 / j wherever a row's j-th neighbour, j <= 10, is in another cluster."""
    outside = np.count_nonzero(p.labels[p.rows.neighbors] != p.labels[:, None], axis=0)
    return (outside / np.arange(1, len(outside) + 1)).sum()
