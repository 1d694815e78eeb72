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


class Guide(NamedTuple):
    """A candidate's likeliest clusters for each node, the best first, and their probabilities."""

    clusters: np.ndarray
    chances: np.ndarray


class Prior(NamedTuple):
    """The graph with a *hub* in front for each of the guide's clusters: a node that stands for no row.

    Attributes:
        parents: With `weights`, the near nodes that a node follows if it ignores the guide.
        leads: With `chances`, the nodes that it follows if it obeys the guide. A hub has no chance of that.
        odds: Each node's odds of starting a cluster, scaled by a chain up to `most_odds`, plus `novelty`.
        typical: For each hub, an early row that is surely in its cluster, as a node of the graph.
    """

    n_hubs: int
    parents: np.ndarray
    weights: np.ndarray
    leads: np.ndarray
    chances: np.ndarray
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
        odds[firsts] = 0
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
            np.append(hub_odds * needed, odds),
            typical,
            novelty,
            _MOST_ODDS * needed,
        )
