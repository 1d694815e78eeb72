"""COBRAS: clustering by splitting super-instances, and merging them as the answers say."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist, pdist

from dcluster.algorithms.centroids.lloyd import kmeans
from dcluster.algorithms.questions.oracle import BudgetSpent, Oracle
from dcluster.measures.external import canonical

_STARTS = 10


def cobras(X: np.ndarray, oracle: Oracle, random_state: int = 0) -> np.ndarray:
    """Cluster the rows of X by asking whether pairs of them belong together.

    A super-instance is a set of rows that are taken to share a cluster. Each round splits the largest one by
    k-means, and then merges clusters by asking about their nearest super-instances. The answers decide the
    number of clusters, and every answer is believed.

    Args:
        X: The rows, under Euclidean distance.
        oracle: Gives the answers. Rows that are not among its `rows` are clustered, and never asked about.
        random_state: Seeds k-means.

    Returns:
        Each row's cluster after the last complete round, or as far as the first round got.

    References:
        Van Craenendonck, Dumančić, Van Wolputte and Blockeel (2018). COBRAS: interactive clustering with
        pairwise queries. IDA.

    Examples:
        >>> import numpy as np
        >>> from dcluster.algorithms.questions.cobras import cobras
        >>> from dcluster.algorithms.questions.oracle import Oracle
        >>> X, classes = np.array([[0], [1], [5], [6], [10], [11]]), "aabbaa"
        >>> cobras(X, Oracle(lambda a, b: classes[a] == classes[b], rows=range(6), budget=10)).tolist()
        [0, 0, 1, 1, 0, 0]
    """
    labels = np.zeros(len(X), np.int64)
    if not oracle.left:
        return labels
    splitter = _Splitter(np.asarray(X, np.float64), oracle.rows, random_state)
    answers = _Answers(oracle, len(X))
    parts = [splitter.super_instance(np.arange(len(X)))]
    with suppress(BudgetSpent):
        while oracle.left and any(part.can_split for part in parts):
            is_first = len(parts) == 1
            largest = parts.pop(int(np.argmax([part.can_split * len(part.rows) for part in parts])))
            parts += splitter.split(largest, _split_level(largest, splitter, answers))
            try:
                _merge(parts, answers)
            except BudgetSpent:
                return _label(parts, answers) if is_first else labels
            labels = _label(parts, answers)
    return labels


class _SuperInstance(NamedTuple):
    """Rows, their mean, and the one that is asked about in their place."""

    rows: np.ndarray
    centre: np.ndarray
    medoid: int
    can_split: bool


class _Splitter:
    """Makes super-instances, each of which has a row that may be asked about."""

    def __init__(self, X: np.ndarray, askable: np.ndarray, seed: int) -> None:
        self._X, self._random = X, np.random.RandomState(seed)
        self._is_askable = np.isin(np.arange(len(X)), askable)
        self._value = np.unique(X, axis=0, return_inverse=True)[1].ravel()

    def super_instance(self, rows: np.ndarray) -> _SuperInstance:
        centre, askable = self._X[rows].mean(axis=0), rows[self._is_askable[rows]]
        medoid = askable[cdist(centre[None], self._X[askable]).argmin()]
        return _SuperInstance(rows, centre, int(medoid), bool(np.ptp(self._value[askable])))

    def split(self, part: _SuperInstance, count: int) -> list[_SuperInstance]:
        """At most `count` pieces. One piece, which cannot be split, if k-means cannot tell the rows apart."""
        is_askable = self._is_askable[part.rows]
        for fitted in (part.rows, part.rows[is_askable]):
            n_clusters = min(count, len(np.unique(self._value[fitted])))
            centres = kmeans(self._X[fitted], n_clusters, _STARTS, self._random).centres
            distances = cdist(self._X[part.rows], centres)
            kept = np.unique(distances[is_askable].argmin(axis=1))
            if len(kept) > 1:
                piece = distances[:, kept].argmin(axis=1)
                return [self.super_instance(part.rows[piece == each]) for each in range(len(kept))]
        return [part._replace(can_split=False)]


class _Answers:
    """The answers so far and all that follows from them. Must-linked rows share a number in `group`."""

    def __init__(self, oracle: Oracle, n_rows: int) -> None:
        self.group = np.arange(n_rows)
        self._oracle, self._cannot_link = oracle, np.empty((0, 2), np.int64)

    def are_open(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Whether the answers leave each pair of rows undecided."""
        a, b, (g, h), n = self.group[a], self.group[b], self.group[self._cannot_link].T, len(self.group)
        return (a != b) & ~np.isin(a * n + b, np.concatenate([g * n + h, h * n + g]))

    def are_together(self, a: int, b: int) -> bool:
        """Whether two rows share a cluster. The oracle is asked only if that is undecided."""
        if self.are_open(np.array([a]), np.array([b]))[0]:
            if self._oracle.ask(a, b):
                self.group[self.group == self.group[b]] = self.group[a]
            else:
                self._cannot_link = np.vstack([self._cannot_link, (a, b)])
        return bool(self.group[a] == self.group[b])


def _split_level(part: _SuperInstance, splitter: _Splitter, answers: _Answers) -> int:
    """The number of pieces: 2 to the power of the halvings that it takes to reach a pure one, at least 2."""
    depth = 0
    while len(halves := splitter.split(part, 2)) == 2:
        if answers.are_together(halves[0].medoid, halves[1].medoid):
            break
        depth += 1
        if not (divisible := [half for half in halves if half.can_split]):
            break
        part = min(divisible, key=lambda half: len(half.rows))
    return 2 ** max(depth, 1)


def _merge(parts: list[_SuperInstance], answers: _Answers) -> None:
    """Ask about the nearest undecided pair of super-instances, until there is none."""
    medoids = np.array([part.medoid for part in parts])
    pairs = medoids[np.array(np.triu_indices(len(parts), 1))]
    lengths = pdist(np.array([part.centre for part in parts]))
    while (is_open := answers.are_open(*pairs)).any():
        pairs, lengths = pairs[:, is_open], lengths[is_open]
        answers.are_together(*pairs[:, lengths.argmin()])


def _label(parts: list[_SuperInstance], answers: _Answers) -> np.ndarray:
    """The clusters, numbered in the order of their first rows."""
    groups = np.empty(len(answers.group), np.int64)
    for part in parts:
        groups[part.rows] = answers.group[part.medoid]
    return canonical(groups).astype(np.int64)
