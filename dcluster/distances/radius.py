"""The distance from a row to its k-th nearest neighbour, found with no list of neighbours.

A random sample of the rows brackets each answer. A pass over all rows counts the distances below the bracket
and keeps those inside, among which the answer is selected. If they are too many to keep, their histogram
gives a narrower bracket for another pass. If the bracket missed, the next is all that lies on the answer's
side of it. The sample decides only how long this takes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from dcluster.data.large.chunks import Chunks
from dcluster.distances.exact import distance_block
from dcluster.distances.lanes import WIDTH
from dcluster.distances.rows import Matrix, check_k, map_work
from dcluster.distances.tally import Brackets, Tally, merge, tally
from dcluster.errors import InputError, RunError
from dcluster.parallel import spans, thread_count

DIRECT_ROWS = 4096  # Up to here, the sample is all the rows.
KEPT_VALUES = 2**23  # by one pass, over all its queries
SIGMAS = 4.5  # half the width of a first bracket, which then misses once in 10^5

_SAMPLE_VALUES = 2**22
_CHUNKED_QUERIES = 8192  # that share a pass over the chunks
_LARGEST = np.finfo(np.float64).max.view(np.int64)


def points_and_radii(X: Matrix, rows: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
    """`X[rows]`, and the exact distance from each to its k-th nearest neighbour among all other rows."""
    n, d = X.shape
    k, rows = check_k(k, n), np.asarray(rows)
    if rows.ndim != 1 or (len(rows) and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n)):
        raise InputError(f"rows must be a flat sequence of row numbers from 0 to {n - 1}.")
    if len(rows) == 0:
        return np.empty((0, d)), np.empty(0)

    # This size balances the work on the sample against the work inside the brackets.
    size = n if n <= DIRECT_ROWS else min(n, int((3 * n) ** (2 / 3)), max(_SAMPLE_VALUES // d, 512))
    sampled = np.sort(np.random.default_rng(0).choice(n, size, replace=False))
    queries, sample = np.split(X[np.concatenate([rows.astype(np.int64), sampled])], [len(rows)])
    ranks = _sample_ranks(k, n, size)
    expected = (ranks[1] - ranks[0]) * n // size

    if isinstance(X, Chunks):
        batches = _batches(queries, 256)
        work = len(rows) * size * 8
        ends = np.hstack(map_work(_bracket, batches, sample, ranks, pairs=work, label="Bracketing radii"))
        scan = partial(X.fold, tally, merge, label="Selecting radii")
        parts = [
            _select(scan, queries[start:stop], ends[:, start:stop], expected, k, n)
            for start, stop in spans(len(rows), _CHUNKED_QUERIES)
        ]
    else:
        batches = _batches(queries, int(np.clip(KEPT_VALUES // (2 * expected + 1), 64, 512)))
        shared = X, sample, ranks, expected, k
        parts = map_work(_select_in_memory, batches, *shared, pairs=len(rows) * n, label="Selecting radii")
    return queries, np.sqrt(np.concatenate(parts).view(np.float64))


def _batches(queries: np.ndarray, most: int) -> list[np.ndarray]:
    """Batches of whole panels, in a number that suits the threads."""
    count = -(-len(queries) // (most * thread_count())) * thread_count()
    size = -(-len(queries) // (count * WIDTH)) * WIDTH
    return [queries[start:stop] for start, stop in spans(len(queries), size)]


def _sample_ranks(k: int, n: int, size: int) -> tuple[int, int]:
    """The ranks in a sample between which rank k of all rows is likely to lie. Rank 0 is the row itself."""
    if size == n:
        return k, k
    share = (k + 0.5) / n
    reach = SIGMAS * np.sqrt(size * share * (1 - share)) + SIGMAS**2 / 4  # The second term allows for skew.
    return int(np.floor(size * share - reach)), int(np.ceil(size * share + reach))


def _bracket(queries: np.ndarray, sample: np.ndarray, ranks: tuple[int, int]) -> np.ndarray:
    """The squared distances of two ranks, as bit patterns. A rank outside the sample gives an open end."""
    ends = np.repeat([[0], [_LARGEST]], len(queries), axis=1)
    for start, stop in spans(len(queries), max(WIDTH, 2**21 // len(sample))):
        block = distance_block(queries[start:stop], sample, squared=True)
        for end in (1, 0):
            if 0 <= ranks[end] < block.shape[1]:
                block.partition(ranks[end])
                ends[end, start:stop] = block[:, ranks[end]].view(np.int64)
                block = block[:, : ranks[end] + 1]
    return ends


def _select_in_memory(
    queries: np.ndarray, X: np.ndarray, sample: np.ndarray, ranks: tuple[int, int], expected: int, k: int
) -> np.ndarray:
    ends = _bracket(queries, sample, ranks)
    if len(sample) == len(X):
        return ends[0]
    return _select(partial(tally, X), queries, ends, expected, k, len(X))


def _select(
    scan: Callable[[Brackets], Tally], queries: np.ndarray, ends: np.ndarray, expected: int, k: int, n: int
) -> np.ndarray:
    """The bit pattern of each query's squared distance of rank k, from the `ends` of a first bracket."""
    low, high = ends
    answers, pending = np.empty(len(queries), np.int64), np.arange(len(queries))
    first_pass, room = True, min(KEPT_VALUES // len(queries), n)
    if expected > room:
        room = 0
    while True:
        brackets = Brackets(queries[pending], low, high, room)
        found, shifts = scan(brackets), brackets.shifts()
        unsettled = []  # query, new bracket, and at most how many values are inside it
        counts = found.histogram.sum(axis=1)
        for i, (query, rank, count) in enumerate(zip(pending, k - found.below, counts, strict=True)):
            if not 0 <= rank < count:
                if not first_pass:
                    raise RunError("The rows changed between two passes over them.")
                unsettled.append((query, 0, low[i] - 1, n) if rank < 0 else (query, high[i] + 1, _LARGEST, n))
            elif found.least[i] == found.greatest[i]:
                answers[query] = found.least[i]
            elif len(found.kept[i]):
                answers[query] = np.partition(found.kept[i], rank)[rank]
            else:
                chosen = np.searchsorted(found.histogram[i].cumsum(), rank, "right")
                edge = low[i] + (chosen << shifts[i])
                last = edge + min((1 << shifts[i]) - 1, found.greatest[i] - edge)
                unsettled.append((query, max(edge, found.least[i]), last, found.histogram[i, chosen]))
        if not unsettled:
            return answers
        pending, low, high, inside = np.array(unsettled, np.int64).T
        first_pass, room = False, min(KEPT_VALUES // len(pending), int(inside.max()))
