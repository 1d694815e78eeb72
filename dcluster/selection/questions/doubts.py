"""Doubtful answers: those that many draws violate, or that their rows' neighbours clearly speak against."""

import numpy as np

from dcluster.data.tables.sampling import sample_rows
from dcluster.distances.nearest import NearestRows
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.choice.local.draws import Draws
from dcluster.selection.pool.pool import Pool

_KEPT = 0.8  # the share of the draws that must satisfy an answer
_AGREEING, _NEIGHBOURS = 0.15, 8  # the share of its rows' nearest neighbours that must
_FEWEST_MEMBERS = 4  # a group needs this many rows before one of them can look out of place
_MOST_CHECKED = 2000  # named rows


def misplaced(answers: Answers, draws: Draws, pool: Pool) -> list[tuple[float, Answer]]:
    """The rows that are doubtful members of their named groups, the least likely with the lowest number."""
    if not (groups := answers.groups):
        return []
    names, sizes = [*groups], np.array([len(each) for each in groups.values()])
    some = sample_rows(int(sizes.sum()), _MOST_CHECKED)
    rows, numbers = np.concatenate([*groups.values()])[some], np.repeat(np.arange(len(names)), sizes)[some]
    kept = (draws.labels[:, draws.graph.nodes(rows)] == numbers).mean(axis=0)
    agreeing = ((draws.labels[:, _around(rows, draws, pool)] == numbers[:, None]).mean(axis=0) > 0.5).mean(
        axis=1
    )
    is_doubtful = (kept < _KEPT) | ((agreeing < _AGREEING) & (sizes[numbers] >= _FEWEST_MEMBERS))
    return [
        (kept[i] + agreeing[i], Answer((int(rows[i]),), names[numbers[i]]))
        for i in np.flatnonzero(is_doubtful)
    ]


def unlikely_pairs(answers: Answers, draws: Draws, pool: Pool) -> list[tuple[float, Answer]]:
    """The same for the pairs that were given or answered."""
    if not len(said := answers.pairs):
        return []
    pairs, must = said.stacked
    a, b = draws.graph.nodes(pairs).T
    kept = ((draws.labels[:, a] == draws.labels[:, b]) == must).mean(axis=0)
    first, second = (draws.consensus[_around(rows, draws, pool)] for rows in pairs.T)
    agreeing = ((first == second) == must[:, None]).mean(axis=1)
    return [
        (kept[i] + agreeing[i], Answer(tuple(pairs[i].tolist()), bool(must[i])))
        for i in np.flatnonzero((kept < _KEPT) | (agreeing < _AGREEING))
    ]


def _around(rows: np.ndarray, draws: Draws, pool: Pool) -> np.ndarray:
    """Each row's nearest other nodes."""
    X, nodes = pool.views.main, draws.graph.rows
    neighbours = NearestRows(X[nodes]).neighbours(X[rows], min(_NEIGHBOURS + 1, len(nodes)))[1]
    return neighbours[:, 1:]
