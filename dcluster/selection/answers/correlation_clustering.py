"""Correlation clustering: dividing rows whose links contradict each other so that few links are broken."""

import numpy as np

from dcluster.jit import kernel

_MOST_STARTS, _STEPS = 60, 2e7


def divided(ends: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Each row's part: the best of several greedy searches, which take the links in random orders.

    `ends` are (links, 2) rows from 0, and `signs` 1 for a must-link and -1 for a cannot-link.
    """
    rng, ends, signs = np.random.default_rng(0), ends.astype(np.int64), signs.astype(np.int64)
    n_starts = int(np.clip(_STEPS / len(ends) ** 2, 1, _MOST_STARTS))
    orders = (rng.permutation(len(ends)) for _ in range(n_starts))
    found = (_search(ends[order], signs[order]) for order in orders)
    return max(found, key=lambda parts: (signs @ (parts[ends[:, 0]] == parts[ends[:, 1]]), len(set(parts))))


@kernel()
def _search(ends: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """For each broken must-link: join its two parts, or move one of its rows across, if that gains."""
    parts, is_improving = np.arange(ends.max() + 1), True
    while is_improving:
        is_improving = False
        for link in range(len(ends)):
            a, b = ends[link, 0], ends[link, 1]
            own, other = parts[a], parts[b]
            if signs[link] < 0 or own == other:
                continue
            by_joining = by_a = by_b = 0
            for each in range(len(ends)):
                for side in range(2):
                    row, part = ends[each, side], parts[ends[each, 1 - side]]
                    towards = signs[each] * (1 * (part == other) - 1 * (part == own))
                    by_joining += signs[each] * (parts[row] == own and part == other)
                    by_a += towards * (row == a)
                    by_b -= towards * (row == b)
            gain = max(by_joining, by_a, by_b)
            if gain <= 0:
                continue
            is_improving = True
            if by_joining == gain:
                for row in range(len(parts)):
                    parts[row] = own if parts[row] == other else parts[row]
            elif by_a == gain:
                parts[a] = other
            else:
                parts[b] = own
    return parts
