"""The inner loop of the pass over the distances."""

import numpy as np

from dcluster.distances.exact import squared_distances
from dcluster.distances.lanes import WIDTH, load, padded, store
from dcluster.jit import inline, kernel

TILE = 1024  # rows whose distances to WIDTH others stay in the cache while the labelings take turns


def padded_far(rows: np.ndarray) -> np.ndarray:
    """`padded`, with the padding infinitely far from every row, so that no search need leave it out."""
    columns = padded(rows)
    columns[:, len(rows) :] = np.inf
    return columns


@kernel()
def fold_stripe(
    columns: np.ndarray,
    start: int,
    stop: int,
    slots: np.ndarray,
    order: np.ndarray,
    tile: np.ndarray,
    sums: np.ndarray,
    least: np.ndarray,
    greatest: np.ndarray,
) -> None:
    """Fold the distances from rows `start` to `stop` to all rows into the clusters of every labeling.

    `columns` is the padded data. `slots[l, row]` is the line of the outputs that stands for the row's cluster
    in labeling l; their columns stand for the stripe's rows. `order[l]` lists each tile's rows cluster by
    cluster, so that a line stays in registers and still takes its terms in the order of the rows.
    `least` and `greatest` may be empty.
    """
    n_rows = slots.shape[1]
    for first in range(0, n_rows, TILE):
        count = min(TILE, n_rows - first)
        for lane in range(0, stop - start, WIDTH):
            for j in range(count):
                store(tile, (j * WIDTH,), squared_distances(columns, start + lane, columns, first + j))
            for j in range(count * WIDTH):
                tile[j] = np.sqrt(tile[j])
            _fold_tile(tile, first, count, lane, slots, order, sums, least, greatest)


@kernel()
def fold_block(
    block: np.ndarray,
    first: int,
    slots: np.ndarray,
    order: np.ndarray,
    tile: np.ndarray,
    sums: np.ndarray,
    least: np.ndarray,
    greatest: np.ndarray,
) -> None:
    """`fold_stripe`, given the distances from the tile of rows that starts at `first` to the stripe."""
    count, width = block.shape
    for lane in range(0, width, WIDTH):
        for j in range(count):
            for i in range(min(WIDTH, width - lane)):
                tile[j * WIDTH + i] = block[j, lane + i]
        _fold_tile(tile, first, count, lane, slots, order, sums, least, greatest)


@inline
def _fold_tile(
    tile: np.ndarray,
    first: int,
    count: int,
    lane: int,
    slots: np.ndarray,
    order: np.ndarray,
    sums: np.ndarray,
    least: np.ndarray,
    greatest: np.ndarray,
) -> None:
    for labeling in range(len(slots)):
        rows, lines = order[labeling, first : first + count], slots[labeling, first : first + count]
        at, end = np.uint64(0), np.uint64(count)
        while at < end:
            line = lines[rows[at]]
            total = load(sums, (line, lane))
            if len(least):
                low, high = load(least, (line, lane)), load(greatest, (line, lane))
                while at < end and lines[rows[at]] == line:
                    distances = load(tile, (rows[at] * WIDTH,))
                    total, low, high = total + distances, min(low, distances), max(high, distances)
                    at += np.uint64(1)
                store(least, (line, lane), low)
                store(greatest, (line, lane), high)
            else:
                while at < end and lines[rows[at]] == line:
                    total = total + load(tile, (rows[at] * WIDTH,))
                    at += np.uint64(1)
            store(sums, (line, lane), total)
