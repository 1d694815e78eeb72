"""Indices built on the order of the distances.

Among all couples of a pair within a cluster and a pair between clusters, s+ counts those in which the
former is closer, and s- those in which it is farther.
"""

import math
from functools import partial

from dcluster.measures.indices.base import index
from dcluster.measures.indices.needs import Needs
from dcluster.measures.indices.partition import Partition, Undefined, ratio
from dcluster.measures.indices.ranks import RankSummary

MIN_SAMPLED = 10_000  # pairs of each kind, without which the stated error bound would not hold
_ALL_EQUAL = "all distances are equal"
_by_ranks = partial(index, needs=Needs.RANKS, by_distances=True, is_mean=True)


def _ranks(p: Partition) -> RankSummary:
    ranks = p.ranks
    if ranks.sampled and min(ranks.n_within, ranks.n_between) < MIN_SAMPLED:
        raise Undefined(
            f"fewer than {MIN_SAMPLED:,} of the sampled pairs are within clusters, or between them"
        )
    return ranks


def _couples(ranks: RankSummary) -> int:
    return math.comb(ranks.n_within + ranks.n_between, 2)


@_by_ranks("lower", "Hubert and Levin 1976", _ALL_EQUAL)
def c_index(p: Partition) -> float:
    """The sum of the distances within clusters, scaled from the N_w least (0) to the N_w greatest (1)."""
    r = _ranks(p)
    if r.concordant + r.discordant == 0:
        raise Undefined(_ALL_EQUAL)
    if r.discordant == 0:
        return 0.0  # exactly, which the difference of two long sums would not be
    return min(max(ratio(r.within_sum - r.least_sum, r.greatest_sum - r.least_sum, _ALL_EQUAL), 0.0), 1.0)


@_by_ranks("higher", "Baker and Hubert 1975", _ALL_EQUAL)
def gamma(p: Partition) -> float:
    """(s+ - s-) / (s+ + s-)."""
    r = _ranks(p)
    return ratio(r.concordant - r.discordant, r.concordant + r.discordant, _ALL_EQUAL)


@_by_ranks("lower", "Rohlf 1974")
def g_plus(p: Partition) -> float:
    """s- / (N_t (N_t - 1) / 2)."""
    r = _ranks(p)
    return r.discordant / _couples(r)


@_by_ranks("higher", "Rohlf 1974")
def tau(p: Partition) -> float:
    """(s+ - s-) / sqrt(N_w N_b N_t (N_t - 1) / 2)."""
    r = _ranks(p)
    return (r.concordant - r.discordant) / math.sqrt(r.n_within * r.n_between * _couples(r))
