"""The inner loops of ranking the distances.

A pair of rows i, j is the integer i * 2^32 + j. `codes[row, l]` is a row's cluster in labeling l, so that
the loops over labelings are vectorised.
"""

import numpy as np

from dcluster.distances.exact import squared_distance, squared_distances
from dcluster.distances.lanes import WIDTH, full, lowest_bit, store
from dcluster.jit import kernel

PAIR_SHIFT = 32
_SECOND = (1 << PAIR_SHIFT) - 1
_ALL_LANES = (1 << WIDTH) - 1
_BIT_COUNTS = np.array([byte.bit_count() for byte in range(256)])


@kernel()
def select_pairs(
    columns: np.ndarray,
    squared_bounds: tuple[float, float],
    high: float,
    rows: tuple[int, int],
    others: tuple[int, int],
    distances: np.ndarray,
    pairs: np.ndarray,
    tied: np.ndarray,
) -> tuple[int, int, int]:
    """Sift the pairs i < j of two spans of the `padded_far` data, cut at multiples of WIDTH.

    Of the pairs whose square is above the lower bound and not above the upper, those at the distance `high`
    go to `tied` and the rest to `distances` and `pairs`. Returns how many are below, kept, and tied.
    """
    lower, upper = full(squared_bounds[0]), full(squared_bounds[1])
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
    distances: np.ndarray,
    pairs: np.ndarray,
    offset: int,
    codes: np.ndarray,
    twice_ranks: np.ndarray,
    ties: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Walk pairs in order of distance, the first having rank `offset`.

    For each labeling, add twice the average rank of each pair within a cluster to `twice_ranks` and its
    distance to `sums`, and count in `ties` the couples of a within pair and a between pair that are equal.
    """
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
