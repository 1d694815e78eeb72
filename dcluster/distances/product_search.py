"""Neighbours in high dimensions: matrix products screen the pairs, and those left are measured exactly."""

from typing import NamedTuple

import numpy as np

from dcluster.distances.exact import squared_distance, squared_limit
from dcluster.distances.lanes import WIDTH, load, lowest_bit, spread
from dcluster.distances.lists import Lists, offer
from dcluster.distances.screen import DEPTH, margin, pack, stream, stream_buffer, tile
from dcluster.distances.tree import box_gaps, boxes_of
from dcluster.jit import inline, kernel
from dcluster.parallel import counted, map_threads, spans, thread_count

BLOCK = 512  # rows

_NORM, _CEILING = range(2)


class Side(NamedTuple):
    """Rows in an order that keeps near ones together, in blocks."""

    X: np.ndarray
    keys: np.ndarray
    lists: Lists
    blocks: np.ndarray
    boxes: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, keys: np.ndarray, lists: Lists) -> "Side":
        blocks = np.array(spans(len(X), BLOCK))
        return cls(np.require(X, requirements=["C", "W"]), keys, lists, blocks, boxes_of(X, blocks))


def search_both_ways(side: Side, label: str) -> None:
    """Fill the lists of all rows from each other. Each product serves the rows of both its blocks.

    The blocks are dealt into groups, which meet in the rounds of a tournament. No group plays twice in a
    round, so no two threads write to one list.
    """
    n_blocks = len(side.blocks)
    n_groups = 2 * max(thread_count(), min(n_blocks // 512, 16))
    groups = [np.arange(group, n_blocks, n_groups) for group in range(n_groups)]
    last = n_groups - 1
    rounds = [[(group, group) for group in range(n_groups)]] + [
        [(turn, last), *(((turn + i) % last, (turn - i) % last) for i in range(1, n_groups // 2))]
        for turn in range(last)
    ]

    def meet(match: tuple[int, int]) -> None:
        for i, block in enumerate(groups[match[0]].tolist()):
            _search(side, block, side, groups[match[1]][i + 1 if match[0] == match[1] else 0 :], mutual=True)

    # A block first meets itself, which gives every row a radius that can rule other blocks out.
    map_threads(lambda block: _search(side, block, side, np.array([block]), mutual=True), range(n_blocks))
    for matches in counted(rounds, len(rounds), label):
        map_threads(meet, matches)


def search_one_way(queries: Side, rows: Side) -> None:
    """Offer `rows` to the lists of `queries`, which are other rows."""
    others = np.arange(len(rows.blocks))
    map_threads(lambda block: _search(queries, block, rows, others, mutual=False), range(len(queries.blocks)))


def _search(mine: Side, block: int, theirs: Side, others: np.ndarray, *, mutual: bool) -> None:
    start, stop = mine.blocks[block]
    gaps = box_gaps(mine.boxes[block], theirs.boxes[others])
    nearest = np.argsort(gaps, kind="stable")
    centre = mine.X[start:stop].mean(axis=0)
    panels, norms = pack(mine.X[start:stop], centre)
    lanes, streamed = np.full((2, len(norms)), -np.inf, np.float32), stream_buffer(BLOCK, len(centre))
    lanes[_NORM] = norms
    _multiply(mine, block, theirs, others[nearest], gaps[nearest], mutual, centre, panels, lanes, streamed)


@kernel()
def _multiply(
    mine: Side,
    block: int,
    theirs: Side,
    others: np.ndarray,
    gaps: np.ndarray,
    mutual: bool,
    centre: np.ndarray,
    panels: np.ndarray,
    lanes: np.ndarray,
    streamed: np.ndarray,
) -> None:
    """One block against some of the other side's. A pair above the ceilings of both rows is dropped."""
    X, (x_distances, x_found) = mine.X, mine.lists
    Y, (y_distances, y_found) = theirs.X, theirs.lists
    start, stop = mine.blocks[block]
    ceilings = np.full((1, len(streamed)), -np.inf, np.float32)
    d = X.shape[1]
    for i in range(start, stop):
        norm = lanes[_NORM, i - start]
        lanes[_CEILING, i - start] = _ceiling(x_distances[i, -1], norm, d) - norm

    for at in range(len(others)):
        first, last = theirs.blocks[others[at]]
        reach = _largest_radius(x_distances, start, stop)
        if gaps[at] > (max(reach, _largest_radius(y_distances, first, last)) if mutual else reach):
            continue
        stream(Y, first, last, centre, streamed)
        if mutual:
            for j in range(first, last):
                ceilings[0, j - first] = _ceiling(y_distances[j, -1], streamed[j - first, d], d)
        itself = mutual and first == start

        for panel in range(len(panels)):
            norms = load(lanes, (_NORM, panel * WIDTH))
            for row in range(panel * WIDTH if itself else 0, last - first, DEPTH):
                estimates = tile(panels, panel, streamed, row)
                ceiling, far = load(lanes, (_CEILING, panel * WIDTH)), 0
                for r in range(DEPTH):
                    higher = max(ceiling, spread(ceilings, (0, row + r)) - norms)
                    far |= (higher < estimates[r]) << (r * WIDTH)
                near = ~far
                while near:
                    bit = lowest_bit(near)
                    near &= near - 1
                    i, j = start + panel * WIDTH + bit % WIDTH, first + row + bit // WIDTH
                    if i >= stop or j >= last or (itself and j <= i):
                        continue
                    distance = np.sqrt(squared_distance(X, i, Y, j))
                    radius = offer(x_distances, x_found, i, distance, theirs.keys[j])
                    norm = lanes[_NORM, i - start]
                    lanes[_CEILING, i - start] = _ceiling(radius, norm, d) - norm
                    if mutual:
                        radius = offer(y_distances, y_found, j, distance, mine.keys[i])
                        ceilings[0, j - first] = _ceiling(radius, streamed[j - first, d], d)


@inline
def _ceiling(radius: float, norm: float, n_features: int) -> float:
    """The largest estimate that a neighbour within `radius` can have."""
    limit = squared_limit(radius)
    return limit + margin(limit, norm, n_features)


@inline
def _largest_radius(distances: np.ndarray, start: int, stop: int) -> float:
    largest = 0.0
    for row in range(start, stop):
        largest = max(largest, distances[row, -1])
    return largest
