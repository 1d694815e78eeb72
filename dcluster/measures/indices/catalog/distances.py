"""Indices built on the distances between rows."""

import math
from functools import partial

import numpy as np

from dcluster.measures.indices.base import Index
from dcluster.measures.indices.needs import Needs
from dcluster.measures.indices.partition import N_NEIGHBORS, Partition
from dcluster.measures.indices.undefined import Undefined, ratio

_ALL_EQUAL = "all distances are equal"
_TOUCHING = "two clusters share a point"


def point_biserial(p: Partition) -> float:
    within, between, n_pairs = p.pairs.within.sum(), p.pairs.between, p.n_within + p.n_between
    mean_square = p.rows.squared_distances / n_pairs
    variance = mean_square - ((within + between) / n_pairs) ** 2
    if variance <= 1e-12 * mean_square:
        raise Undefined(_ALL_EQUAL)
    difference = between / p.n_between - within / p.n_within
    return min(difference * math.sqrt(p.n_within * p.n_between / variance) / n_pairs, 1.0)


def within_between(p: Partition) -> float:
    return p.pairs.within.sum() / p.pairs.between


def compactness(p: Partition) -> float:
    plural = p.sizes > 1
    return (2 * p.pairs.within[plural] / (p.sizes[plural] - 1)).sum() / p.sizes[plural].sum()


def connectivity(p: Partition) -> float:
    outside = np.count_nonzero(p.labels[p.rows.neighbors] != p.labels[:, None], axis=0)
    return (outside / np.arange(1, len(outside) + 1)).sum()


_by_sums = partial(Index, needs=Needs.SUMS, by_distances=True, is_mean=True)

INDICES = [
    _by_sums(
        "silhouette",
        "higher",
        "The mean of (b - a) / max(a, b): a row's mean distance to its own cluster is a, to the next b.",
        lambda p: p.pairs.silhouette,
        "Rousseeuw 1987",
    ),
    _by_sums(
        "point_biserial",
        "higher",
        "The correlation, over pairs of rows, between their distance and their being in different clusters.",
        point_biserial,
        "Milligan 1981",
        _ALL_EQUAL,
    ),
    _by_sums(
        "within_between",
        "lower",
        "The sum of the distances within clusters over the sum of those between them.",
        within_between,
        "Barton's slides",
    ),
    _by_sums(
        "mcclain_rao",
        "lower",
        "The mean distance within clusters over the mean distance between them.",
        lambda p: within_between(p) * p.n_between / p.n_within,
        "McClain and Rao 1975",
    ),
    _by_sums(
        "compactness",
        "lower",
        "The size-weighted mean of the clusters' mean inner distances, singletons left out.",
        compactness,
        "Barton's slides",
    ),
    Index(
        "xie_beni",
        "lower",
        "W / n over the least squared distance between rows of different clusters.",
        lambda p: ratio(p.within_squares / p.n_rows, p.pairs.separation**2, _TOUCHING),
        "Xie and Beni 1991, in the crisp form of Desgraupes 2017",
        _TOUCHING,
        Needs.EXTREMES,
    ),
    Index(
        "connectivity",
        "lower",
        f"The sum of 1 / j wherever a row's j-th neighbour, j <= {N_NEIGHBORS}, is in another cluster.",
        connectivity,
        "Handl and Knowles 2007",
        needs=Needs.NEIGHBORS,
        by_distances=True,
    ),
]
