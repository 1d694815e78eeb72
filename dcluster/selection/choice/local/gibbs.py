"""One sweep of Gibbs sampling over the parents of all nodes.

A cluster is labelled by the node that starts it, plus the number of groups. If it is a group's, its label is
the group's number instead.
"""

import numpy as np

from dcluster.jit import inline, kernel
from dcluster.selection.choice.local.evidence import Evidence
from dcluster.selection.choice.local.prior import Prior

_MOST_LOG_ODDS, _ANYWHERE = 300.0, -1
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
        (nodes, 3): the chance of each node's cluster at a fidelity of 0; what a fidelity of 1 adds
        to that; and the chance if it jumps, or -1 if it starts the cluster. All are 0 for a node with no
        answered follower, which tells nothing of the rates.
    """
    fidelity, jumping, strength = rates
    n_labels = evidence.n_groups + len(labels)
    lows, highs, answered, places = _answered_followers(parents, evidence.nodes)
    naming = 1 + np.log(max(1, evidence.n_named - 1)) / max(strength, 1.0)  # a wrong name is one of many
    theirs, ways = labels[evidence.nodes], np.zeros((len(labels), 3))
    sizes, boosts, scores = np.zeros(n_labels, np.int32), np.ones(n_labels), np.zeros(n_labels)
    touched, is_touched = np.zeros(2 * len(evidence.nodes), np.int32), np.zeros(n_labels, np.bool_)
    for node in range(len(labels)):
        low, high, count, label = lows[node], highs[node], 0, evidence.n_groups + node
        # What the answers between the node's followers and all other rows say for each cluster.
        for i in answered[low:high]:
            if evidence.groups[i] >= 0 and (hears_hints or evidence.weights[i]):
                weight = max(1.0, evidence.weights[i] * naming)
                count = _add(evidence.groups[i], weight, scores, is_touched, touched, count)
            for link in range(evidence.starts[i], evidence.starts[i + 1]):
                other = evidence.others[link]
                if theirs[other] < label and not low <= places[other] < high:
                    count = _add(theirs[other], evidence.signs[link], scores, is_touched, touched, count)
        _boost(touched[:count], scores, strength, boosts)

        leap = jumping * prior.doubts[node] if node >= prior.n_hubs else max(jumping, _HUB_JUMPING)
        own = 1 - (1 - fidelity) * prior.doubts[node], leap, all_odds[node] if node else 1e6
        total = (
            -_walk(prior, node, own, labels, touched[:count], sizes, boosts, 0.0, False)[0]
            if count
            else 1 + own[2]
        )
        drawn = np.random.random() * total  # noqa: NPY002 (in compiled code it is this thread's own generator)
        parent = _walk(prior, node, own, labels, touched[:count], sizes, boosts, drawn, True)[1]
        if parent == _ANYWHERE:
            parent = _some_node(labels[:node], -1, is_touched)
        elif parent < 0 and sizes[-2 - parent]:
            parent = _some_node(labels[:node], -2 - parent, is_touched)
        elif parent < 0:  # it starts a group's cluster
            parent, label = node, -2 - parent
        label = label if parent == node else labels[parent]

        if high > low and parent != node:
            ways[node, 0], ways[node, 1] = _ways_into(label, prior, node, labels)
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


@inline
def _boost(clusters: np.ndarray, scores: np.ndarray, strength: float, boosts: np.ndarray) -> None:
    """Set the clusters' likelihood ratios, scaled down where they would overflow."""
    best = 0.0
    for cluster in clusters:
        best = max(best, scores[cluster])
    for cluster in clusters:
        boosts[cluster] = np.exp(strength * scores[cluster] * min(1, _MOST_LOG_ODDS / (strength * best + 1)))


@inline
def _walk(
    prior: Prior,
    node: int,
    rates: tuple[float, float, float],
    labels: np.ndarray,
    touched: np.ndarray,
    sizes: np.ndarray,
    boosts: np.ndarray,
    left: float,
    stops: bool,
) -> tuple[float, int]:
    """Subtract the weights of a node's options from `left`. If it `stops`, do so until that is below 0.

    Returns what is left, and the option: a parent, -2 - c for a jump into the touched cluster c, or
    `_ANYWHERE` for a jump into any other.
    """
    fidelity, leap, odds = rates
    left, option, obeying, jump, n_untouched = left - odds, node, 0.0, leap / max(node, 1), node
    for choice in range(prior.leads.shape[1]):
        if stops and left < 0:
            return left, option
        option, chance = prior.leads[node, choice], fidelity * prior.chances[node, choice]
        left, obeying = left - (1 - leap) * chance * boosts[labels[option]], obeying + chance
    for choice in range(prior.parents.shape[1] if node else 0):
        if stops and left < 0:
            return left, option
        option = prior.parents[node, choice]
        left -= (1 - leap) * (1 - obeying) * prior.weights[node, choice] * boosts[labels[option]]
    for cluster in touched:
        if stops and left < 0:
            return left, option
        option, n_untouched = -2 - cluster, n_untouched - sizes[cluster]
        left -= (jump * sizes[cluster] if sizes[cluster] else odds + jump) * boosts[cluster]
    return left - jump * n_untouched, _ANYWHERE if left >= 0 and n_untouched else option


@inline
def _ways_into(label: int, prior: Prior, node: int, labels: np.ndarray) -> tuple[float, float]:
    """The chance that a node is led into a cluster at a fidelity of 0, and what one of 1 adds to it."""
    near = gain = 0.0
    for choice in range(prior.parents.shape[1]):
        near += prior.weights[node, choice] * (labels[prior.parents[node, choice]] == label)
    for choice in range(prior.leads.shape[1]):
        gain += prior.chances[node, choice] * ((labels[prior.leads[node, choice]] == label) - near)
    return near + (1 - prior.doubts[node]) * gain, prior.doubts[node] * gain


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
