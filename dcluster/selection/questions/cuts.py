"""With many classes: a pair whose answer tells the candidates apart, and so how finely to cut."""

import numpy as np

from dcluster.data import ConstraintSet
from dcluster.distances.nearest import NearestRows
from dcluster.selection.pool.pool import Pool
from dcluster.selection.questions.committee import Pairs, open_pairs

_DRAWN, _NEIGHBOURS = 600, 8
_OUTER = 0.4  # of the rows
_EVEN = 0.15  # The chance of "yes" is at most this far from a half.


def neighbour_purity(pool: Pool, rows: np.ndarray) -> np.ndarray:
    """(candidates, rows): the share of a row's neighbours that are in its cluster."""
    X, labels = pool.views.main[rows], pool.labels[:, rows]
    neighbours = NearestRows(X).neighbours(X, min(_NEIGHBOURS, len(X)))[1]
    return (labels[:, neighbours] == labels[:, :, None]).mean(axis=2)


def inner_rows(rows: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Answers about rows on a border say little about whole clusters, and are hard to give."""
    return rows[inside >= np.quantile(inside, _OUTER)]


def splitting_pair(
    pool: Pool,
    weights: np.ndarray,
    rows: np.ndarray,
    known: ConstraintSet,
    skipped: Pairs,
    rng: np.random.Generator,
) -> tuple[int, int] | None:
    """Pairs of `rows` are drawn from the clusters of the candidates, which have those weights.

    Two rows at random would nearly always be plainly apart.
    """
    labels, firsts = pool.labels[:, rows], rng.integers(len(rows), size=_DRAWN)
    drawers = rng.choice(len(weights), _DRAWN, p=weights)
    is_fellow = labels[drawers] == labels[drawers, firsts][:, None]
    seconds = (is_fellow * rng.random(is_fellow.shape, np.float32)).argmax(axis=1)
    pairs = np.sort(rows[np.column_stack([firsts, seconds])], axis=1)
    if not len(pairs := pairs[open_pairs(pairs, known, skipped, pool.n_rows)]):
        return None
    together = weights @ (pool.labels[:, pairs[:, 0]] == pool.labels[:, pairs[:, 1]])
    doubts = np.abs(together - 0.5)
    a, b = pairs[np.argmax(doubts <= max(doubts.min(), _EVEN))].tolist()
    return a, b
