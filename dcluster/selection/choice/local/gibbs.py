"""One sweep of Gibbs sampling over the parents of all nodes.

A cluster is labelled by the node that starts it, plus the number of groups. If it is a group's, its label is
the group's number instead.
"""

import numpy as np

from dcluster.jit import inline, kernel
from dcluster.selection.choice.local.evidence import Evidence
from dcluster.selection.choice.local.prior import Prior

_MOST_LOG_ODDS = 300.0
_HUB_JUMPING = 0.2  # whole clusters of one class lie far apart more often than single rows do


@kernel()
def followers(parents: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each node, the sum of `counts` over it and all nodes that follow it, directly or not."""
    sums = counts.copy()
    for node in range(len(parents) - 1, 0, -1):
        if parents[node] != node:
            sums[parents[node]] += sums[node]
    return sums


@kernel(fastmath=True)
def sweep(
    prior: Prior,
    all_odds: np.ndarray,
    evidence: Evidence,
    rates: tuple[float, float, float],
    hears_hints: bool,
    parents: np.ndarray,
    labels: np.ndarray,
) -> np.ndarray:
    """Draw each node's parent anew, in place. A node that starts a cluster is its own parent.

    Args:
        all_odds: Each node's odds of starting a cluster.
        rates: The chance that a node obeys the guide, the chance that it jumps to any earlier node, and the
            log odds that an answer is right.
        hears_hints: Whether the groups that nobody named count as named ones.

    Returns:
        (nodes, 3): the chance of each node's cluster if it follows a near node; what obeying the guide adds
        to that; and the chance if it jumps, or -1 if it starts the cluster. All are 0 for a node with no
        answered follower, which tells nothing of the rates.
    """
    fidelity, jumping, strength = rates
    n_groups, n_near, n_leads = evidence.n_groups, prior.parents.shape[1], prior.leads.shape[1]
    lows, highs, answered, places = _answered_followers(parents, evidence.nodes)
    naming = 1 + np.log(max(1, evidence.n_named - 1)) / max(strength, 1.0)  # a wrong name is one of many
    theirs = labels[evidence.nodes]
    sizes, boosts = np.zeros(n_groups + len(labels), np.int32), np.ones(n_groups + len(labels))
    scores, touched = np.zeros(len(boosts)), np.zeros(2 * len(evidence.nodes), np.int32)
    is_touched, ways = np.zeros(len(boosts), np.bool_), np.zeros((len(labels), 3))
    for node in range(len(labels)):
        low, high, count, label = lows[node], highs[node], 0, n_groups + node
        # What the answers between the node's followers and all other rows say for each cluster.
        for i in answered[low:high]:
            if evidence.groups[i] >= 0 and (hears_hints or evidence.weights[i]):
                count = _add(
                    evidence.groups[i],
                    max(1.0, evidence.weights[i] * naming),
                    scores,
                    is_touched,
                    touched,
                    count,
                )
            for link in range(evidence.starts[i], evidence.starts[i + 1]):
                other = evidence.others[link]
                if theirs[other] < label and not low <= places[other] < high:
                    count = _add(theirs[other], evidence.signs[link], scores, is_touched, touched, count)
        best = 0.0
        for cluster in touched[:count]:
            best = max(best, scores[cluster])
        for cluster in touched[:count]:
            boosts[cluster] = np.exp(
                strength * scores[cluster] * min(1, _MOST_LOG_ODDS / (strength * best + 1))
            )

        obeying = 0.0
        for choice in range(n_leads):
            obeying += fidelity * prior.chances[node, choice]
        leap = jumping if node >= prior.n_hubs else max(jumping, _HUB_JUMPING)
        near, led = (1 - leap) * (1 - obeying), (1 - leap) * fidelity
        odds, jump = (all_odds[node], leap / node) if node else (1e6, 0.0)
        uniform = np.random.random()  # noqa: NPY002 (in compiled code it is this thread's own generator)
        # The first pass adds up the options' weights, and the second stops at the drawn one.
        left, parent, n_untouched = 0.0, node, node
        for is_drawing in (False, True):
            if is_drawing:
                left = uniform * (-left if count else 1 + odds)
            elif not count:
                continue
            left -= odds
            for choice in range(n_leads):
                if is_drawing and left < 0:
                    break
                parent = prior.leads[node, choice]
                left -= led * prior.chances[node, choice] * boosts[labels[parent]]
            for choice in range(n_near if node else 0):
                if is_drawing and left < 0:
                    break
                parent = prior.parents[node, choice]
                left -= near * prior.weights[node, choice] * boosts[labels[parent]]
            n_untouched = node
            for cluster in touched[:count]:
                if is_drawing and left < 0:
                    break
                n_untouched -= sizes[cluster]
                left -= (jump * sizes[cluster] if sizes[cluster] else odds + jump) * boosts[cluster]
                parent = -1 - cluster
            if not is_drawing:
                left, parent = left - jump * n_untouched, node
        if left >= 0 and n_untouched:
            parent = _some_node(labels[:node], -1, is_touched)
        elif parent < 0 and sizes[-1 - parent]:
            parent = _some_node(labels[:node], -1 - parent, is_touched)
        elif parent < 0:
            parent, label = node, -1 - parent
        label = label if parent == node else labels[parent]

        if high > low and parent != node:
            for choice in range(n_near):
                ways[node, 0] += prior.weights[node, choice] * (labels[prior.parents[node, choice]] == label)
            for choice in range(n_leads):
                ways[node, 1] += prior.chances[node, choice] * (labels[prior.leads[node, choice]] == label)
            ways[node, 1] -= ways[node, 0] * obeying / fidelity
            ways[node, 2] = sizes[label] / node
        elif high > low:
            ways[node, 2] = -1
        parents[node], labels[node] = parent, label
        sizes[label] += 1
        for i in answered[low:high]:
            theirs[i] = label
        for cluster in touched[:count]:
            scores[cluster], boosts[cluster], is_touched[cluster] = 0.0, 1.0, False
    return ways


@kernel()
def _answered_followers(
    parents: np.ndarray, nodes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each node's span in a depth-first list of the answered `nodes`, that list, and its inverse."""
    position = np.full(len(parents), -1)
    position[nodes] = np.arange(len(nodes))
    counts = followers(parents, (position >= 0).astype(np.int64))
    lows, free, top = np.zeros_like(counts), np.zeros_like(counts), 0
    answered, places = np.zeros(len(nodes), np.int64), np.zeros(len(nodes), np.int64)
    for node, parent in enumerate(parents):
        if parent == node:
            lows[node], top = top, top + counts[node]
        else:
            lows[node] = free[parent]
            free[parent] += counts[node]
        free[node] = lows[node]
        if position[node] >= 0:
            answered[lows[node]], places[position[node]] = position[node], lows[node]
            free[node] += 1
    return lows, lows + counts, answered, places


@inline
def _add(
    cluster: int, score: float, scores: np.ndarray, is_touched: np.ndarray, touched: np.ndarray, count: int
) -> int:
    scores[cluster] += score
    if is_touched[cluster]:
        return count
    is_touched[cluster], touched[count] = True, cluster
    return count + 1


@kernel()
def _some_node(labels: np.ndarray, cluster: int, is_touched: np.ndarray) -> int:
    """A random node of the cluster, or of any untouched one for -1."""
    while True:
        node = int(np.random.random() * len(labels))  # noqa: NPY002
        if not is_touched[labels[node]] if cluster < 0 else labels[node] == cluster:
            return node
