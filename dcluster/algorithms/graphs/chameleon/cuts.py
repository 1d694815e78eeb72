"""The heights of merges, and the number of clusters that they suggest.

Each function takes the log similarities of the merges of adjacent clusters, in order, and the number of
bridges, which then join the graph's components.
"""

import numpy as np

_MULTIPLIERS = (340, 178, 93, 48, 25, 13, 6, 3, 1, 0)

_CLEAR = 4.0
"""Clusters with a log similarity below minus this are clearly apart."""
_BRIDGE = 4.0
"""The gap that a bridge counts as."""
_PENALTY = 0.75
"""For each unit of separation that a cut leaves inside a cluster."""
_SHARE = 0.25
"""A cut that leaves fewer of the rows outside its largest cluster is lopsided."""


def published_steps(similarities: np.ndarray, bridges: int) -> np.ndarray:
    """How much higher each merge is than the last: 1 / similarity, from 0.1 to 200."""
    return np.exp(np.clip(np.append(-similarities, np.full(bridges, np.inf)), np.log(0.1), np.log(200)))


def first_jump(similarities: np.ndarray, bridges: int) -> int:
    """Cut before the first step of the later half that is a large multiple of the earlier half's mean."""
    steps = published_steps(similarities, bridges)
    half = len(steps) // 2
    if not half:
        return len(steps) + 1
    later = steps[half - 1 :] / steps[:half].mean()
    multiplier = next(multiplier for multiplier in _MULTIPLIERS if later.max() > multiplier)
    return len(later) + 1 - int(np.argmax(later > multiplier))


def _separations(similarities: np.ndarray, bridges: int) -> np.ndarray:
    """-log of the lowest similarity so far, from the level at which clusters are clearly apart."""
    separations = np.maximum.accumulate(np.clip(-similarities - _CLEAR, -300, 300))
    return np.append(separations, np.full(bridges, separations.max(initial=0) + _BRIDGE))


def robust_steps(similarities: np.ndarray, bridges: int) -> np.ndarray:
    """How much higher each merge is than the last: 1 / the lowest similarity so far."""
    return np.exp(_separations(similarities, bridges) + _CLEAR)


def widest_gap(similarities: np.ndarray, bridges: int, sizes: np.ndarray) -> int:
    """Cut the later half of the merges where the separation rises most.

    A rise counts for less if the merge before it already joined clusters that are clearly apart, or if
    one cluster would hold nearly all rows. Either way, a few distant groups would hide the clusters
    within them. `sizes` is the last column of the whole tree's linkage.
    """
    if len(similarities) < 2:
        return bridges + (1 if bridges else len(similarities) + 1)
    falling = _separations(similarities, bridges)[::-1][: bridges + max(2, len(similarities) // 2)]
    undone, kept = falling[:-1], falling[1:]
    outside = 1 - np.maximum.accumulate(sizes)[-2::-1][: len(kept)] / sizes[-1]
    merit = undone - kept - _PENALTY * np.maximum(kept, 0) + np.log(np.minimum(outside / _SHARE, 1))
    fewest = max(bridges - 1, 0)
    return 2 + fewest + int(merit[fewest:].argmax())
