"""The noise policy: a labeling with noise gets the worse value of its two completions.

In one the noise is a cluster of its own. In the other each noise row joins the cluster of its nearest
clustered row. Both label every row, so leaving awkward rows out never beats a labeling that takes them on.
"""

from collections.abc import Callable

import numpy as np

from dcluster.data import NOISE
from dcluster.distances.spaces import ALL, Points, between
from dcluster.measures.external import canonical
from dcluster.measures.indices.partition import SharedData
from dcluster.parallel import spans

_BLOCK_SIZE = 1 << 20


def completions(
    rows: SharedData, labelings: list[np.ndarray], spread: Callable[..., list]
) -> list[list[np.ndarray]]:
    """For each labeling, its completions in canonical form: itself alone if it has no noise."""
    noisy = [at for at, labels in enumerate(labelings) if labels.min() == NOISE]
    found = [[labels] for labels in labelings]
    if noisy:
        absorbed = _absorb_noise(rows, np.array([labelings[at] for at in noisy]), spread)
        for at, labels in zip(noisy, absorbed, strict=True):
            found[at] = [canonical(labelings[at] + 1), canonical(labels)]
    return found


def _absorb_noise(rows: SharedData, labelings: np.ndarray, spread: Callable[..., list]) -> np.ndarray:
    """Give each noise row the label of its nearest clustered row; of equally near ones, the first."""
    absorbed = labelings.copy()
    for neighbor in rows.neighbors.T:
        absorbed = np.where(absorbed == NOISE, labelings[:, neighbor], absorbed)
    far = np.flatnonzero((absorbed == NOISE).any(axis=0))
    if len(far):
        tasks = [(far[a:b], absorbed[:, far[a:b]]) for a, b in spans(len(far), max(256, len(far) // 128))]
        absorbed[:, far] = np.hstack(spread(_search, tasks, rows.points, labelings))
    return absorbed


def _search(task: tuple[np.ndarray, np.ndarray], X: Points, labelings: np.ndarray) -> np.ndarray:
    """Fill in the labels of some rows whose nearest rows are all noise, from their distances to all rows."""
    far, found = task[0], task[1].copy()
    clustered = [np.flatnonzero(labels != NOISE) for labels in labelings]
    for start, stop in spans(len(far), max(16, _BLOCK_SIZE // len(X))):
        block = between(X, far[start:stop], ALL)
        for labels, candidates, out in zip(labelings, clustered, found[:, start:stop], strict=True):
            open_rows = np.flatnonzero(out == NOISE)
            nearest = block[open_rows].take(candidates, axis=1).argmin(axis=1)
            out[open_rows] = labels[candidates[nearest]]
    return found
