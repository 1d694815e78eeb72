"""One pass over some rows: where their squared distances fall against a bracket for each query."""

from typing import NamedTuple

import numpy as np

from dcluster.distances.exact import squared_distance
from dcluster.distances.lanes import WIDTH, full, if_less, load, lowest_bit, store
from dcluster.distances.rows import read_only
from dcluster.distances.screen import DEPTH, margin, pack, stream, stream_buffer, tile
from dcluster.jit import kernel

BINS = 256

_TILE = 512
_BELOW, _INSIDE, _LEAST, _GREATEST = range(4)
_FLOOR, _CEILING, _COUNT = range(3)


class Brackets(NamedTuple):
    """For each query, a closed range of squared distances.

    The ends are the bit patterns of floats. Read as integers these are ordered as the floats are, so a range
    splits into bins with no rounding, and a few splits always get down to a single value.
    """

    queries: np.ndarray
    low: np.ndarray
    high: np.ndarray
    room: int  # how many values inside its bracket a query may keep

    def shifts(self) -> np.ndarray:
        """A value's bin is `(value - low) >> shift`."""
        return np.frexp((self.high - self.low) // BINS)[1].astype(np.int64)


class Tally(NamedTuple):
    """What a pass found for each query. The tallies of separate rows can be merged."""

    below: np.ndarray
    histogram: np.ndarray  # of the values inside the bracket
    least: np.ndarray
    greatest: np.ndarray
    kept: list[np.ndarray]  # all of those values, or none if there was no room


def tally(X: np.ndarray, brackets: Brackets) -> Tally:
    queries, low, high, room = brackets
    m, d = queries.shape
    centre = np.median(queries, axis=0)
    panels, norms = pack(queries, centre)
    totals = np.zeros((4, m), np.int64)
    totals[_LEAST] = high
    histogram, kept = np.zeros((m, BINS), np.int64), np.empty((m, room), np.int64)
    ranges = np.array([low, high, brackets.shifts()])
    rows = stream_buffer(_TILE, d)
    _scan(read_only(X), read_only(queries), centre, panels, norms, ranges, totals, histogram, kept, rows)
    values = [kept[i, : count if count <= room else 0] for i, count in enumerate(totals[_INSIDE])]
    return Tally(totals[_BELOW], histogram, totals[_LEAST], totals[_GREATEST], values)


def merge(tallies: list[Tally], brackets: Brackets) -> Tally:
    below, histograms, least, greatest, kept = zip(*tallies, strict=True)
    histogram = sum(histograms[1:], histograms[0])
    fits = histogram.sum(axis=1) <= brackets.room
    nothing = np.empty(0, np.int64)
    values = [np.concatenate(parts) if fit else nothing for fit, *parts in zip(fits, *kept, strict=True)]
    return Tally(np.sum(below, axis=0), histogram, np.min(least, axis=0), np.max(greatest, axis=0), values)


@kernel()
def _scan(
    X: np.ndarray,
    queries: np.ndarray,
    centre: np.ndarray,
    panels: np.ndarray,
    norms: np.ndarray,
    ranges: np.ndarray,
    totals: np.ndarray,
    histogram: np.ndarray,
    kept: np.ndarray,
    rows: np.ndarray,
) -> None:
    m, d = queries.shape
    state, masks = np.full((3, len(norms)), -np.inf, np.float32), np.empty(_TILE // DEPTH, np.int64)
    pairs, values = np.empty(_TILE * WIDTH + 2, np.int64), np.empty(_TILE * WIDTH + 2, np.int64)
    for query in range(m):
        low, high = np.int64(ranges[0, query]).view(np.float64), np.int64(ranges[1, query]).view(np.float64)
        state[_FLOOR, query] = low - norms[query] - margin(low, norms[query], d)
        state[_CEILING, query] = high - norms[query] + margin(high, norms[query], d)
    zero, one = full(np.float32(0)), full(np.float32(1))

    for start in range(0, len(X), _TILE):
        count = min(_TILE, len(X) - start)
        n_tiles = (count + DEPTH - 1) // DEPTH
        stream(X, start, start + count, centre, rows)
        for panel in range(len(panels)):
            first = panel * WIDTH
            # Count the pairs that are surely below, and mark those that may be inside.
            floor, ceiling, below = load(state, (_FLOOR, first)), load(state, (_CEILING, first)), zero
            for i in range(n_tiles):
                estimates = tile(panels, panel, rows, i * DEPTH)
                outside = 0
                for row in range(DEPTH):
                    t = estimates[row]
                    below = below + if_less(t, floor, one, zero)
                    outside |= ((t < floor) | (ceiling < t)) << (row * WIDTH)
                masks[i] = ~outside
            store(state, (_COUNT, first), below)
            for query in range(first, min(first + WIDTH, m)):
                totals[_BELOW, query] += int(state[_COUNT, query])

            # List the marked pairs. Writing two at a time, needed or not, makes the branch predictable.
            n_pairs = 0
            for i in range(n_tiles):
                mask = masks[i]
                while True:
                    for _ in range(2):
                        pairs[np.uint64(n_pairs)] = i * DEPTH * WIDTH + lowest_bit(mask)
                        n_pairs += mask != 0
                        mask &= mask - 1
                    if not mask:
                        break

            # Measure them in a loop of their own, where nothing waits for a sum and so the sums overlap.
            for i in range(n_pairs):
                row, query = min(pairs[i] // WIDTH, count - 1), min(first + pairs[i] % WIDTH, m - 1)
                values[i] = np.float64(squared_distance(queries, query, X, start + row)).view(np.int64)

            for i in range(n_pairs):
                q, value = np.uint64(first + pairs[i] % WIDTH), values[i]
                if pairs[i] // WIDTH >= count or q >= m:
                    continue
                if value < ranges[0, q]:
                    totals[_BELOW, q] += 1
                elif value <= ranges[1, q]:
                    histogram[q, np.uint64((value - ranges[0, q]) >> ranges[2, q])] += 1
                    if totals[_INSIDE, q] < kept.shape[1]:
                        kept[q, np.uint64(totals[_INSIDE, q])] = value
                    totals[_INSIDE, q] += 1
                    totals[_LEAST, q] = min(totals[_LEAST, q], value)
                    totals[_GREATEST, q] = max(totals[_GREATEST, q], value)
