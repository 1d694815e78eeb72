"""Dunn's index and its generalisations: the least gap between two clusters over the greatest width of one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dcluster.measures.indices.base import CATALOG, Index
from dcluster.measures.indices.needs import Needs
from dcluster.measures.indices.partition import NO_SPREAD, Partition, ratio


class _Measure(NamedTuple):
    description: str
    compute: Callable[[Partition], float]
    needs: Needs = Needs.CENTROIDS
    undefined: str = ""


def _least_pooled_radius(p: Partition) -> float:
    """A pooled mean lies between its two parts, so the best pair holds the cluster of least radius."""
    tightest, deviations = p.radii.argmin(), p.moments.deviations
    return np.delete((deviations + deviations[tightest]) / (p.sizes + p.sizes[tightest]), tightest).min()


def _greatest_mean_distance(p: Partition) -> float:
    return (2 * p.pairs.within / np.maximum(p.sizes * (p.sizes - 1), 1)).max()


_GAPS = [
    _Measure("single-linkage distance", lambda p: p.pairs.separation, Needs.EXTREMES),
    _Measure("complete-linkage distance", lambda p: p.pairs.complete_linkage, Needs.LINKAGE),
    _Measure("average-linkage distance", lambda p: p.pairs.average_linkage, Needs.LINKAGE),
    _Measure("distance between centroids", lambda p: p.least_gap, undefined="; two centroids coincide"),
    _Measure("pooled mean distance to own centroids", _least_pooled_radius),
]
_WIDTHS = [
    _Measure("diameter", lambda p: p.pairs.diameter, Needs.EXTREMES),
    _Measure("mean inner distance", _greatest_mean_distance, Needs.SUMS),
    _Measure("doubled mean distance to the centroid", lambda p: 2 * p.radii.max()),
]


def _register(name: str, gap: _Measure, width: _Measure, source: str) -> None:
    def compute(p: Partition) -> float:
        return ratio(gap.compute(p), width.compute(p), NO_SPREAD)

    summary = f"The least {gap.description} of two clusters over the greatest {width.description} of one."
    needs = gap.needs | width.needs
    undefined, by_distances = NO_SPREAD + gap.undefined, Needs.CENTROIDS not in (gap.needs, width.needs)
    CATALOG.append(
        Index(name, "higher", summary, compute, source, undefined, needs, by_distances=by_distances)
    )


_register("dunn", _GAPS[0], _WIDTHS[0], "Dunn 1974")
for i, gap in enumerate(_GAPS, 1):
    for j, width in enumerate(_WIDTHS, 1):
        _register(f"gdi{i}{j}", gap, width, "Bezdek and Pal 1998")
