"""Whom each node may follow before any answer, given one candidate as the guide."""

from typing import NamedTuple

import numpy as np

from dcluster.selection.choice.local.graph import ParentGraph

# The log odds of starting a cluster: for one of the guide's, and for the row whose position is their number.
# Both fall with this power of the position.
_HUB_ODDS, _ROW_ODDS, _POWER = 3.0, -1.5, 2.0
_NOVELTY = 0.01  # a compared row's odds of being of a class that the distances do not show
_MOST_ODDS, _NEEDED = 30.0, 20.0  # so that two answers can merge any clusters, and more if none can be spared
_EARLY = 0.03  # the chance that a typical row may give up for each factor e in position
_LEADS = 3  # a row may follow so many of a soft guide's clusters
_SHARPNESS = 1.5  # by this power of their odds
_LEAST_DOUBT, MOST_DOUBT = 0.1, 0.3


class Guide(NamedTuple):
    """A candidate's likeliest clusters for each node, the best first, and their probabilities.

    `doubts` scale each node's chances of ignoring the guide, and of jumping. At 0 it starts no cluster.
    """

    clusters: np.ndarray
    chances: np.ndarray
    doubts: np.ndarray

    @classmethod
    def hard(cls, labels: np.ndarray) -> "Guide":
        ones = np.ones(len(labels), np.float32)
        return cls(labels[:, None].astype(np.intp), ones[:, None], ones)

    @classmethod
    def soft(cls, memberships: np.ndarray, answered: np.ndarray) -> "Guide":
        """From memberships, (nodes, clusters).

        A chain learns its rates from the `answered` nodes, which were asked about for being hard. Others are
        doubted less.
        """
        chances = memberships**_SHARPNESS
        chances /= chances.sum(axis=1, keepdims=True)
        doubts = np.minimum(_LEAST_DOUBT + 1 - chances.max(axis=1), MOST_DOUBT, dtype=np.float32)
        doubts[answered] = 1
        clusters = np.argsort(-chances, axis=1, kind="stable")[:, :_LEADS]
        return cls(clusters, np.take_along_axis(chances, clusters, axis=1), doubts)

    def keeping(self, labels: np.ndarray) -> "Guide":
        """The guide, but with clusters of their own for the nodes whose `labels` are not negative."""
        clusters, chances, is_kept = self.clusters.copy(), self.chances.copy(), labels >= 0
        clusters[is_kept, 0] = self.clusters.max() + 1 + labels[is_kept]
        chances[is_kept] = np.arange(chances.shape[1]) == 0
        return Guide(clusters, chances, np.where(is_kept, np.float32(0), self.doubts))

    @property
    def is_soft(self) -> bool:
        return self.clusters.shape[1] > 1


class Prior(NamedTuple):
    """The graph with a *hub* in front for each of the guide's clusters: a node that stands for no row.

    Attributes:
        parents: With `weights`, the near nodes that a node follows if it ignores the guide.
        leads: With `chances`, the nodes that it follows if it obeys the guide. A hub has no chance of that.
        doubts: As the guide's.
        odds: Each node's odds of starting a cluster, scaled by a chain up to `most_odds`, plus `novelty`.
        typical: For each hub, an early row that is surely in its cluster, as a node of the graph.
    """

    n_hubs: int
    parents: np.ndarray
    weights: np.ndarray
    leads: np.ndarray
    chances: np.ndarray
    doubts: np.ndarray
    odds: np.ndarray
    typical: np.ndarray
    novelty: np.ndarray
    most_odds: float

    @classmethod
    def of(cls, graph: ParentGraph, guide: Guide, compared: np.ndarray, fewest: int) -> "Prior":
        """A hub takes over the parents of its cluster's first row, so that it can merge with its neighbours.

        A row obeys by following its nearest parent that is surely in the same cluster, or else the hub.
        """
        firsts = np.sort(np.unique(guide.clusters[:, 0], return_index=True)[1])
        count, hub_of = len(firsts), np.full(guide.clusters.max() + 1, -1, np.int32)
        hub_of[guide.clusters[firsts, 0]] = np.arange(count)
        hubs = hub_of[guide.clusters]
        chances = guide.chances * (hubs >= 0)
        parents = np.vstack([hubs[graph.parents[firsts], 0], count + graph.parents])
        parents[count + firsts] = np.arange(count)[:, None]

        is_mate = np.where(chances[:, 0] == 1, hubs[:, 0], -1)[graph.parents] == hubs[:, :1]
        is_mate[firsts] = False
        mates = count + graph.parents[np.arange(len(hubs)), is_mate.argmax(axis=1)]
        leads = hubs.clip(min=0)
        leads[:, 0] = np.where(is_mate.any(axis=1), mates, hubs[:, 0])

        sureness = chances[:, 0] - _EARLY * np.log1p(np.arange(len(hubs)))
        ranked = np.argsort(-sureness, kind="stable")
        typical = ranked[np.unique(hubs[ranked, 0], return_index=True)[1]]

        odds = np.exp(_ROW_ODDS) * (count / (np.arange(len(hubs)) + 0.5)).clip(max=1) ** _POWER
        odds[firsts], odds[guide.doubts == 0] = 0, 0
        novelty = np.zeros(count + len(odds))
        novelty[count + compared] = _NOVELTY
        needed = _NEEDED if count <= fewest else 1.0
        hub_odds = np.exp(_HUB_ODDS) * (count / (np.arange(count) + 0.5)) ** _POWER
        return cls(
            count,
            parents,
            np.vstack([graph.weights[firsts], graph.weights]),
            np.vstack([np.zeros_like(leads[firsts]), leads]),
            np.vstack([np.zeros_like(chances[firsts]), chances], dtype=np.float32),
            np.append(np.ones(count, np.float32), guide.doubts),
            np.append(hub_odds * needed, odds),
            typical,
            novelty,
            _MOST_ODDS * needed,
        )
