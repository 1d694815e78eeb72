"""Many labelings, many indices: each piece of work done once."""

import math
import operator
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from dcluster.data import NOISE
from dcluster.data.tables.arrays import LARGEST_VALUE, is_lazy
from dcluster.distances.spaces import ALL, Cosine, Points, Space, between
from dcluster.errors import InputError
from dcluster.measures.external import canonical
from dcluster.measures.indices.base import Index
from dcluster.measures.indices.density import dbcv
from dcluster.measures.indices.needs import Needs
from dcluster.measures.indices.noise import completions
from dcluster.measures.indices.pairs import PAIR_NEEDS, summarize_pairs
from dcluster.measures.indices.partition import ALL_EQUAL, NEEDS_DENSE, TOO_CLOSE, Partition, SharedData
from dcluster.measures.indices.ranks import SAMPLED_PAIRS, is_sampled, summarize_ranks
from dcluster.measures.indices.registry import resolve
from dcluster.parallel import map_cluster, map_threads

MAX_GATHERED_VALUES = 1 << 29  # 4 GiB
_WORTH_A_CLUSTER = 2.0  # seconds
_SAME_DIRECTION = 1e-29  # 1 - cos, between unit rows that differ by rounding alone


class Scores(NamedTuple):
    """A row per labeling and a column per index."""

    values: np.ndarray  # NaN where undefined
    reasons: np.ndarray  # why a value is undefined, else None
    approximate: np.ndarray  # whether a value comes from a sample of the pairs

    @classmethod
    def blank(cls, *shape: int) -> "Scores":
        return cls(np.full(shape, np.nan), np.full(shape, None), np.zeros(shape, dtype=bool))

    def put(self, columns: list[int] | np.ndarray, part: "Scores") -> None:
        for whole, own in zip(self, part, strict=True):
            whole[:, columns] = own


class _Outcome(NamedTuple):
    value: float
    reason: str | None = None


def score_labelings(X: Any, labelings: np.ndarray, names: Sequence[str]) -> Scores:
    """Score each row of `labelings` (-1 is noise) on a finite matrix, a Dask array or a `Space`.

    A value does not depend on the other labelings or indices, nor on threads, workers or chunks.
    """
    indices = [resolve(name) for name in names]
    scores = Scores.blank(len(labelings), len(indices))
    if not scores.values.size:
        return scores
    if not isinstance(X, Space):
        return _score(np.require(gather(X), np.float64, ["C", "W", "E"]), labelings, indices)
    space = replace(X, X=gather(X.X))
    if isinstance(space, Cosine) and space.between(slice(1), ALL).max() < _SAME_DIRECTION:
        scores.reasons[:] = "all rows are equal in direction"
        return scores
    euclidean = space.euclidean()
    groups: tuple[list[int], list[int]] = [], []  # the indices of distances, and those of coordinates
    for at, index in enumerate(indices):
        if index.by_distances:
            groups[0].append(at)
        elif euclidean is None:
            scores.reasons[:, at] = f"it needs Euclidean coordinates, and the metric is {space.metric}"
        elif isinstance(euclidean, Space) and Needs.DENSITY in index.needs:
            scores.reasons[:, at] = NEEDS_DENSE
        else:
            groups[1].append(at)
    for points, group in zip((space, euclidean), groups, strict=True):
        if group:
            scores.put(group, _score(points, labelings, [indices[at] for at in group]))
    return scores


def _score(X: Points, labelings: np.ndarray, indices: list[Index]) -> Scores:
    scores, rows = Scores.blank(len(labelings), len(indices)), SharedData(X)
    names = [index.name for index in indices]
    slow = estimate_seconds(names, X.shape[0], X.shape[1], len(labelings)) > _WORTH_A_CLUSTER
    spread = map_cluster if slow else map_threads

    copies: dict[bytes, list[int]] = {}  # the positions of each different labeling
    coded = [canonical(labels) for labels in labelings]
    for at, labels in enumerate(coded):
        copies.setdefault(labels.tobytes(), []).append(at)
    flatness, sound = _flatness(X), []
    for positions in copies.values():
        if reason := flatness or degeneracy(coded[positions[0]]):
            scores.reasons[positions] = reason
        else:
            sound.append(positions)
    if not sound:
        return scores

    completed = completions(rows, [coded[positions[0]] for positions in sound], spread)
    full = {labels.tobytes(): labels for group in completed for labels in group}
    outcomes = dict(zip(full, _score_partitions(rows, [*full.values()], indices, spread), strict=True))
    for positions, group in zip(sound, completed, strict=True):
        chosen = map(worse, indices, *(outcomes[labels.tobytes()] for labels in group))
        scores.values[positions], scores.reasons[positions] = zip(*chosen, strict=True)
    if is_sampled(len(X)):
        scores.approximate[:] = ~np.isnan(scores.values) & [Needs.RANKS in index.needs for index in indices]
    return scores


def gather(X: Any) -> Any:
    """A Dask array's values. Every stripe of distances needs all rows: n x D numbers, not n x n."""
    if not is_lazy(X):
        return X
    if X.size > MAX_GATHERED_VALUES:
        raise InputError(
            f"Indices take at most {MAX_GATHERED_VALUES:,} values, but X has {X.size:,}. Score a sample."
        )
    return X.compute()


def estimate_seconds(names: Sequence[str], n_rows: int, n_features: int, n_labelings: int) -> float:
    """A rough time for `score_labelings` on one core."""
    needs, n, d, m = _needs([resolve(name) for name in names]), n_rows, n_features, n_labelings
    distance, pairs = 1.0 + 0.15 * d, n * n / 2
    ranked = SAMPLED_PAIRS if is_sampled(n) else pairs
    nanoseconds = {
        Needs.CENTROIDS: m * (5e4 * len(names) + 5 * n * d),
        Needs.SCATTER: m * (n + 10 * d) * d * d,
        Needs.NEIGHBORS: 1e3 * n + 0.02 * d * n * n,
        Needs.SUMS: 2 * pairs * (distance + 0.12 * m),
        Needs.EXTREMES: pairs * (distance + 0.25 * m),
        Needs.LINKAGE: 3 * pairs * (distance + 0.15 * m),
        Needs.RANKS: ranked * (40 + 0.5 * m + (1 + distance) * ranked / SAMPLED_PAIRS),
        Needs.DENSITY: 2 * m * pairs * distance,
    }
    return 1e-9 * sum(cost for need, cost in nanoseconds.items() if need in needs)


def _needs(indices: Sequence[Index]) -> Needs:
    return reduce(operator.or_, (index.needs for index in indices), Needs.CENTROIDS)


def _flatness(X: Points) -> str | None:
    """Why no index can judge any labels of these rows, if so."""
    reach = between(X, slice(1), ALL).max()
    if reach >= 1 / LARGEST_VALUE:
        return None
    is_equal = not reach if isinstance(X, Space) else (X[0] == X).all()
    return ALL_EQUAL if is_equal else TOO_CLOSE


def degeneracy(labels: np.ndarray) -> str | None:
    """Why no index can judge these canonical labels, if so."""
    return degeneracy_of(labels.max() + 1, int((labels == NOISE).sum()), len(labels))


def degeneracy_of(n_clusters: int, n_noise: int, n_rows: int) -> str | None:
    """`degeneracy`, from counts."""
    if n_clusters == 0:
        return "every row is noise"
    if n_clusters == 1:
        return "there is only one cluster"
    if n_clusters + n_noise == n_rows:
        return "every cluster is a single row"
    return None


def _score_partitions(
    rows: SharedData, labelings: list[np.ndarray], indices: list[Index], spread: Callable[..., list]
) -> list[list[_Outcome]]:
    needs = _needs(indices)
    passes: dict[str, list] = {}
    if needs & PAIR_NEEDS:
        passes["pairs"] = summarize_pairs(rows.points, labelings, needs, spread)
    if Needs.RANKS in needs:
        passes["ranks"] = summarize_ranks(rows.points, labelings, spread)
    if Needs.DENSITY in needs:
        passes["dbcv"] = spread(dbcv, labelings, rows.X, label="DBCV")
    # How linear algebra rounds depends on the number of its threads.
    algebra = Needs.SCATTER in needs or any(index.needs_refit for index in indices)
    outcomes = []
    with threadpool_limits(1) if algebra else nullcontext(), np.errstate(all="ignore"):
        for at, labels in enumerate(labelings):
            partition = Partition(rows, labels)
            for name, results in passes.items():
                setattr(partition, name, results[at])
            outcomes.append([evaluate(index, partition) for index in indices])
    return outcomes


def evaluate(index: Index, partition: Partition) -> _Outcome:
    try:
        value = float(index.compute(partition))
    except ArithmeticError as error:
        return _Outcome(math.nan, str(error))
    return _Outcome(value) if math.isfinite(value) else _Outcome(math.nan, f"the result is {value}")


def worse(index: Index, *outcomes: _Outcome) -> _Outcome:
    """The noise policy. An elbow index has no worse value, and takes the first: noise as a cluster."""
    for outcome in outcomes:
        if outcome.reason is not None or index.direction == "elbow":
            return outcome
    return min(outcomes) if index.direction == "higher" else max(outcomes)
