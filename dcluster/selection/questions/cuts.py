"""Questions for data with many classes: pairs whose answers tell coarse candidates from fine ones."""

import numpy as np

from dcluster.data import ConstraintSet
from dcluster.distances.nearest import NearestRows
from dcluster.selection.pool.pool import Pool
from dcluster.selection.questions.committee import Pairs, open_pairs

_DRAWN, _NEIGHBOURS = 600, 8
_OUTER = 0.4  # the share of the rows that count as lying on a border
_EVEN = 0.15  # The chance of "yes" is at most this far from a half.


def neighbour_purity(pool: Pool, rows: np.ndarray) -> np.ndarray:
    """(candidates, rows): the share of a row's neighbours that are in its cluster."""
    X, labels = pool.views.main[rows], pool.labels[:, rows]
    neighbours = NearestRows(X).neighbours(X, min(_NEIGHBOURS, len(X)))[1]
    return (labels[:, neighbours] == labels[:, :, None]).mean(axis=2)


def inner_rows(rows: np.ndarray, purity: np.ndarray) -> np.ndarray:
    """The rows away from borders. Answers about the others are hard to give, and say little of clusters."""
    return rows[purity >= np.quantile(purity, _OUTER)]


def splitting_pair(
    pool: Pool,
    weights: np.ndarray,
    rows: np.ndarray,
    known: ConstraintSet,
    skipped: Pairs,
    rng: np.random.Generator,
) -> tuple[int, int] | None:
    """An open pair of `rows` that about half of the weighted candidates join, or None.

    Pairs are drawn within the candidates' clusters, since two random rows would nearly always be apart.
    """
    labels, firsts = pool.labels[:, rows], rng.integers(len(rows), size=_DRAWN)
    drawers = rng.choice(len(weights), _DRAWN, p=weights)
    is_mate = labels[drawers] == labels[drawers, firsts][:, None]
    seconds = (is_mate * rng.random(is_mate.shape, np.float32)).argmax(axis=1)
    pairs = np.sort(rows[np.column_stack([firsts, seconds])], axis=1)
    if not len(pairs := pairs[open_pairs(pairs, known, skipped, pool.n_rows)]):
        return None
    together = weights @ (pool.labels[:, pairs[:, 0]] == pool.labels[:, pairs[:, 1]])
    doubts = np.abs(together - 0.5)
    a, b = pairs[np.argmax(doubts <= max(doubts.min(), _EVEN))].tolist()
    return a, b
