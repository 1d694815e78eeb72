"""The order of all distances, found once for all labelings.

The distances do not fit in memory, so their range is cut into slabs that do. A task computes the distances,
keeps its slab's, sorts them, and reads off every labeling's rank sums. Those are integers, so they are exact.

A pair of rows i, j is the integer i * 2^32 + j. `codes[row, l]` is a row's cluster in labeling l, so that
the loops over labelings are vectorised.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import combinations_with_replacement, pairwise
from threading import BoundedSemaphore
from typing import NamedTuple

import numpy as np

from dcluster.distances.exact import squared_distance, squared_distances
from dcluster.distances.lanes import WIDTH, full, lowest_bit, padded_far, store
from dcluster.distances.spaces import Points, Space
from dcluster.jit import kernel
from dcluster.parallel import spans

MAX_EXACT_ROWS = 25_000
SAMPLED_PAIRS = 1 << 23

_LEAST_SLAB, _GREATEST_SLAB = 1 << 21, 1 << 23
_BLOCK = 512
_slabs_in_memory = BoundedSemaphore(4)  # each takes about 300 MB, however many threads a process has
PAIR_SHIFT = 32
_SECOND = (1 << PAIR_SHIFT) - 1
_Span = tuple[int, int]
_Sifted = tuple[np.ndarray, np.ndarray, np.ndarray]  # room for distances, their pairs, and tied pairs
_ALL_LANES = (1 << WIDTH) - 1
_BIT_COUNTS = np.array([byte.bit_count() for byte in range(256)])


@dataclass(frozen=True)
class RankSummary:
    """How a labeling's pairs within clusters stand among all pairs, or among a sample of them."""

    sampled: bool
    n_within: int
    n_between: int
    concordant: int  # s+: the couples of a within pair and a between pair in which the former is closer
    discordant: int  # s-: those in which it is farther
    within_sum: float  # of the distances within clusters
    least_sum: float  # of the `n_within` smallest distances
    greatest_sum: float  # of the `n_within` largest


class _Tally(NamedTuple):
    """A slab's share of each labeling's summary."""

    twice_ranks: np.ndarray
    ties: np.ndarray
    within_sums: np.ndarray
    least_sums: np.ndarray
    greatest_sums: np.ndarray


def summarize_ranks(X: Points, labelings: list[np.ndarray], spread: Callable[..., list]) -> list[RankSummary]:
    """Summarize each labeling: exactly up to `MAX_EXACT_ROWS`, and past that on a seeded sample of pairs."""
    narrow = max(labels.max() for labels in labelings) < 1 << 16  # then more of them stay in the cache
    codes = np.ascontiguousarray(np.transpose(labelings), dtype=np.uint16 if narrow else np.int32)
    sampled = is_sampled(len(X))
    if sampled:
        n_pairs, n_within = SAMPLED_PAIRS, np.zeros(len(labelings), dtype=np.int64)
        distances, pairs = _sort(*_sample(X, n_pairs))
        count_within(pairs, codes, n_within)
        tallies = [_tally(distances, pairs, 0, codes, n_within, n_pairs)]
    else:
        n_pairs = len(X) * (len(X) - 1) // 2
        n_within = np.array([(np.square(np.bincount(labels)).sum() - len(X)) // 2 for labels in labelings])
        tallies = spread(_tally_slab, _slabs(X, n_pairs), X, codes, n_within, label="Ranks")

    total = _Tally(*(reduce(np.add, shares) for shares in zip(*tallies, strict=True)))
    summaries = []
    for at, within in enumerate(n_within.tolist()):
        between, ties = n_pairs - within, int(total.ties[at])
        # as Mann and Whitney's U
        discordant = (int(total.twice_ranks[at]) - within * (within - 1) - ties) // 2
        concordant = within * between - discordant - ties
        sums = total.within_sums[at], total.least_sums[at], total.greatest_sums[at]
        summaries.append(RankSummary(sampled, within, between, concordant, discordant, *sums))
    return summaries


def is_sampled(n_rows: int) -> bool:
    return n_rows > MAX_EXACT_ROWS


def _sample(X: Points, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of different rows drawn uniformly with replacement, and their distances."""
    random = np.random.default_rng(0)
    first = random.integers(len(X), size=size)
    pairs = (first << PAIR_SHIFT) + (first + random.integers(1, len(X), size=size)) % len(X)
    if isinstance(X, Space):
        return X.paired(first, pairs - (first << PAIR_SHIFT)), pairs
    distances = np.empty(size)
    pair_distances(X, pairs, distances)
    return distances, pairs


def _slabs(X: Points, n_pairs: int) -> list[tuple[float, float]]:
    """Ranges (low, high] of about equally many distances, not counting those at `high`."""
    count = -(-n_pairs // min(max(n_pairs // 8, _LEAST_SLAB), _GREATEST_SLAB))
    if count == 1:
        return [(-1.0, np.inf)]
    sample = np.sort(_sample(X, 4096 * count)[0])
    return list(pairwise(np.unique([-1.0, *sample[4096::4096], np.inf]).tolist()))


def _tally_slab(slab: tuple[float, float], X: Points, codes: np.ndarray, n_within: np.ndarray) -> _Tally:
    with _slabs_in_memory:
        n_pairs = len(X) * (len(X) - 1) // 2
        found = _Slab(X, codes, *slab)
        distances, pairs = _sort(found.distances, found.pairs)
        tally = _tally(distances, pairs, found.n_below, codes, n_within, n_pairs)
    if found.n_tied:
        start, size, within = found.n_below + len(pairs), found.n_tied, found.tied_within
        tally.twice_ranks[:] += within * (2 * start + size - 1)
        tally.ties[:] += within * (size - within)
        tally.within_sums[:] += slab[1] * within
        tally.least_sums[:] += slab[1] * np.clip(n_within - start, 0, size)
        tally.greatest_sums[:] += slab[1] * np.clip(start + size - (n_pairs - n_within), 0, size)
    return tally


class _Slab:
    """The pairs whose distance is in (low, high).

    Those at `high` are only counted: on discrete data one distance can be shared by most pairs.
    """

    def __init__(self, X: Points, codes: np.ndarray, low: float, high: float) -> None:
        room = min(len(X), _BLOCK) ** 2
        size = room + min(len(X) ** 2 // 2, _GREATEST_SLAB)  # memory is taken only as it is written
        distances, pairs, tied = np.empty(size), np.empty(size, np.int64), np.empty(room, np.int64)
        self.n_below = self.n_tied = count = 0
        self.tied_within = np.zeros(codes.shape[1], dtype=np.int64)
        if isinstance(X, Space):
            sift = partial(_sift_block, X, (low, high))
        else:
            sift = partial(select_pairs, padded_far(X), (_greatest_square(low), _greatest_square(high)), high)
        blocks = spans(len(X), _BLOCK)
        for rows, others in combinations_with_replacement(blocks, 2):
            if count + room > len(pairs):
                more = (0, room + count // 8)
                distances, pairs = np.pad(distances, more), np.pad(pairs, more)
            n_below, n_kept, n_tied = sift(rows, others, (distances[count:], pairs[count:], tied))
            count_within(tied[:n_tied], codes, self.tied_within)
            self.n_below, self.n_tied, count = self.n_below + n_below, self.n_tied + n_tied, count + n_kept
        self.distances, self.pairs = distances[:count], pairs[:count]


def _sift_block(
    space: Space, bounds: tuple[float, float], rows: _Span, others: _Span, out: _Sifted
) -> tuple[int, int, int]:
    """`select_pairs`, for a space and bounds on the distances themselves."""
    distances, pairs, tied = out
    (low, high), block = bounds, space.between(slice(*rows), slice(*others))
    first, second = np.arange(*rows)[:, None], np.arange(*others)
    named, later = (first << PAIR_SHIFT) + second, first < second
    kept, at_high = later & (low < block) & (block < high), later & (block == high)
    n_below, n_kept, n_tied = (int(each.sum()) for each in (later & (block <= low), kept, at_high))
    distances[:n_kept], pairs[:n_kept], tied[:n_tied] = block[kept], named[kept], named[at_high]
    return n_below, n_kept, n_tied


def _greatest_square(distance: float) -> float:
    """The greatest finite number whose root rounds to `distance` or less, so that sifting needs no roots."""
    if distance < 0 or distance == math.inf:
        return min(distance, sys.float_info.max)
    square = distance * distance
    while math.sqrt(square) <= distance:
        square = math.nextafter(square, math.inf)
    while math.sqrt(square) > distance:
        square = math.nextafter(square, 0)
    return square


def _sort(distances: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Put both arrays in order of distance, in place.

    Sorting integers is several times faster than `argsort`, and non-negative floats are ordered as their
    bits are. So positions take the place of the lowest bits, and what those bits decide is settled after.
    """
    if len(distances) < 2:
        return distances, pairs
    position_bits = len(distances).bit_length()
    keys = distances.view(np.int64) - distances.view(np.int64).min()
    keys >>= max(0, int(keys.max()).bit_length() + position_bits - 63)
    keys <<= position_bits
    keys += np.arange(len(keys))
    keys.sort()
    keys &= (1 << position_bits) - 1
    distances[:], pairs[:] = distances.take(keys), pairs.take(keys)
    if (distances[1:] < distances[:-1]).any():
        keys = distances.argsort(kind="stable")  # quick on what is nearly sorted
        distances[:], pairs[:] = distances.take(keys), pairs.take(keys)
    return distances, pairs


def _tally(
    distances: np.ndarray,
    pairs: np.ndarray,
    offset: int,
    codes: np.ndarray,
    n_within: np.ndarray,
    n_pairs: int,
) -> _Tally:
    """Read sorted pairs, of which the first has rank `offset` among `n_pairs`."""
    twice_ranks, ties = np.zeros((2, len(n_within)), dtype=np.int64)
    least = _leading_sums(distances, n_within - offset)
    greatest = _leading_sums(distances[::-1], offset + len(pairs) - (n_pairs - n_within))
    tally = _Tally(twice_ranks, ties, np.zeros(len(n_within)), least, greatest)
    rank_within(distances, pairs, offset, codes, tally)
    return tally


def _leading_sums(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`values[:count].sum()` for each count, a negative one being 0. Summing by blocks keeps the digits."""
    size = 4096
    blocks = values[: len(values) // size * size].reshape(-1, size).sum(axis=1)
    counts = np.clip(counts, 0, len(values))
    return np.array([blocks[: c // size].sum() + values[c - c % size : c].sum() for c in counts])


@kernel()
def select_pairs(
    columns: np.ndarray, bounds: tuple[float, float], high: float, rows: _Span, others: _Span, out: _Sifted
) -> tuple[int, int, int]:
    """Sift the pairs i < j of two spans of the `padded_far` data, cut at multiples of WIDTH.

    Of the pairs whose square is above the lower bound and not above the upper, those at the distance `high`
    go to `tied` and the rest to `distances` and `pairs`. Returns how many are below, kept, and tied.
    """
    distances, pairs, tied = out
    lower, upper = full(bounds[0]), full(bounds[1])
    line = np.empty(WIDTH)
    n_below = n_kept = n_tied = 0
    for i in range(rows[0], rows[1]):
        for j in range(max(others[0], (i + 1) // WIDTH * WIDTH), others[1], WIDTH):
            squares = squared_distances(columns, j, columns, i)
            later = _ALL_LANES & (_ALL_LANES << max(0, i + 1 - j))
            above = lower < squares
            n_below += _BIT_COUNTS[later & ~above & 255] + _BIT_COUNTS[(later & ~above) >> 8]
            inside = later & above & ~(upper < squares)
            store(line, (0,), squares)
            while inside:
                lane, inside = lowest_bit(inside), inside & (inside - 1)
                distance, pair = np.sqrt(line[lane]), (i << PAIR_SHIFT) + j + lane
                if distance == high:
                    tied[n_tied] = pair
                    n_tied += 1
                else:
                    distances[n_kept], pairs[n_kept] = distance, pair
                    n_kept += 1
    return n_below, n_kept, n_tied


@kernel()
def pair_distances(X: np.ndarray, pairs: np.ndarray, distances: np.ndarray) -> None:
    for at in range(len(pairs)):
        distances[at] = np.sqrt(squared_distance(X, pairs[at] >> PAIR_SHIFT, X, pairs[at] & _SECOND))


@kernel()
def count_within(pairs: np.ndarray, codes: np.ndarray, counts: np.ndarray) -> None:
    """Add to `counts` the pairs that each labeling puts in one cluster."""
    for at in range(len(pairs)):
        i, j = np.uint64(pairs[at] >> PAIR_SHIFT), np.uint64(pairs[at] & _SECOND)
        for labeling in range(len(counts)):
            counts[labeling] += codes[i, labeling] == codes[j, labeling]


@kernel()
def rank_within(
    distances: np.ndarray, pairs: np.ndarray, offset: int, codes: np.ndarray, tally: _Tally
) -> None:
    """Walk pairs in order of distance, the first having rank `offset`.

    For each labeling, add twice the average rank of each pair within a cluster to `twice_ranks` and its
    distance to `within_sums`. Count in `ties` the equal couples of a within pair and a between pair.
    """
    twice_ranks, ties, sums = tally.twice_ranks, tally.ties, tally.within_sums
    counts = np.zeros_like(ties)
    start = 0
    while start < len(pairs):
        stop = start + 1
        while stop < len(pairs) and distances[stop] == distances[start]:
            stop += 1
        twice_rank, distance = 2 * offset + start + stop - 1, distances[start]
        if stop == start + 1:
            i, j = np.uint64(pairs[start] >> PAIR_SHIFT), np.uint64(pairs[start] & _SECOND)
            for labeling in range(len(ties)):
                together = codes[i, labeling] == codes[j, labeling]
                twice_ranks[labeling] += twice_rank if together else 0
                sums[labeling] += distance if together else 0.0
        else:
            count_within(pairs[start:stop], codes, counts)
            for labeling in range(len(ties)):
                within, counts[labeling] = counts[labeling], 0
                twice_ranks[labeling] += within * twice_rank
                ties[labeling] += within * (stop - start - within)
                sums[labeling] += within * distance
        start = stop
