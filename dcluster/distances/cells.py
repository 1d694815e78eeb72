"""Neighbours of chunked rows. Space is cut into cells, and each cell is searched by a task of its own.

Most rows find all their neighbours in their own cell. Only those whose k-th neighbour is further than the
cell's wall travel on, and only to the cells that they can reach. In low dimensions these are few, and the
work stays near N log N.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from dask import delayed

from dcluster.data.large.chunks import Chunks
from dcluster.distances.lists import Lists, make_keys
from dcluster.distances.search import Index, search_from, search_within
from dcluster.distances.tree import box_gaps
from dcluster.errors import InputError
from dcluster.parallel import compute, hold, share, slot_count

T = TypeVar("T")

CELL_BYTES = 2**28  # the working memory of one cell's search
MAX_CELLS = 512  # Every chunk sends rows to every cell, so tasks grow as the square of this.

_LEAST_CELL_ROWS = 2**15
_SAMPLE_PER_CELL = 256


class _Cut(NamedTuple):
    """Rows go left if their (value on the axis, row number) is less. So even equal rows can be parted."""

    axis: int
    value: float
    row: int
    left: "_Cut | None"
    right: "_Cut | None"


class _Border(NamedTuple):
    """The rows of a cell that may have neighbours outside it. Equal rows may share a point and its list."""

    keys: np.ndarray
    positions: np.ndarray
    points: np.ndarray
    lists: Lists


def reduce_in_cells(
    X: Chunks, k: int, reduce: Callable[[np.ndarray, Lists], T], tags: Sequence[Any] | None
) -> list[T]:
    """`reduce(keys, lists)` for groups of rows that cover X. `tags` has a block for each chunk."""
    n, d = X.shape
    most_rows = max(1, CELL_BYTES // (8 * (3 * d + 4 * k + 8)))
    n_cells = max(-(-n // most_rows), min(2 * slot_count(), n // _LEAST_CELL_ROWS))
    if n_cells > MAX_CELLS:
        raise InputError(
            f"With {d:,} features and k = {k:,}, the limit for finding every row's neighbours is "
            f"{MAX_CELLS * most_rows:,} rows, and there are {n:,}."
        )
    sampled = np.random.default_rng(0).choice(n, min(n, _SAMPLE_PER_CELL * n_cells), replace=False)
    cuts, regions = _cut(X[sampled], sampled, n_cells, np.repeat([[-np.inf], [np.inf]], d, axis=1))
    cuts, walls = share(cuts), share(np.array(regions))

    dealt = [
        delayed(_deal, nout=n_cells)(block, start, tag, cuts)
        for block, start, tag in zip(X.blocks, X.starts, tags or [None] * len(X.blocks), strict=False)
    ]
    searched = [
        delayed(_search_cell, nout=4)(cell, walls, k, reduce, *pieces)
        for cell, pieces in enumerate(zip(*dealt, strict=True))
    ]
    held = hold([part for parts in searched for part in parts], label="Searching cells")
    indexes, borders, routes, inner = (held[part::4] for part in range(4))

    visits = []
    for cell, route in enumerate(compute([delayed(list)(route) for route in routes])):
        for other in route:
            borders[cell] = delayed(_visit)(borders[cell], indexes[other])
            visits.append(borders[cell])
    outer = [delayed(_reduce_border)(border, reduce) for border in borders]
    del held, indexes, borders
    return compute([*map(delayed, inner), *outer], label="Searching across cells", steps=visits)


def _cut(sample: np.ndarray, rows: np.ndarray, n_cells: int, region: np.ndarray) -> tuple[_Cut | None, list]:
    """Cuts that share a sample evenly among cells, and each cell's (corner, feature) region."""
    if n_cells == 1:
        return None, [region]
    axis, n_left = int(np.abs(sample - sample.mean(axis=0)).mean(axis=0).argmax()), n_cells // 2
    before, after = np.split(np.lexsort((rows, sample[:, axis])), [len(rows) * n_left // n_cells])
    below, above = region.copy(), region.copy()
    below[1, axis] = above[0, axis] = value = sample[after[0], axis]
    left, left_regions = _cut(sample[before], rows[before], n_left, below)
    right, right_regions = _cut(sample[after], rows[after], n_cells - n_left, above)
    return _Cut(axis, value, rows[after[0]], left, right), left_regions + right_regions


def _deal(block: np.ndarray, start: int, tags: np.ndarray | None, cuts: _Cut | None) -> list[tuple]:
    """The rows and keys that a chunk has for each cell."""
    block, keys = np.ascontiguousarray(block, np.float64), make_keys(start, len(block), tags)

    def deal(rows: np.ndarray, cut: _Cut | None) -> list[tuple]:
        if cut is None:
            return [(block.take(rows, axis=0), keys[rows])]
        values = block[rows, cut.axis]
        left = (values < cut.value) | ((values == cut.value) & (rows < cut.row - start))
        return deal(rows.compress(left), cut.left) + deal(rows.compress(~left), cut.right)

    return deal(np.arange(len(block)), cuts)


def _search_cell(
    cell: int, regions: np.ndarray, k: int, reduce: Callable[[np.ndarray, Lists], T], *pieces: tuple
) -> tuple[Index, _Border, list[int], T]:
    """A cell's index, its border, the cells that the border reaches, and the result for the other rows."""
    X, keys = map(np.concatenate, zip(*pieces, strict=True))
    index, lists, stand_ins = search_within(X, keys, k)
    to_wall = np.full(len(X), np.inf)
    for column, (low, high) in zip(X.T, regions[cell].T, strict=True):
        if np.isfinite(low) or np.isfinite(high):
            to_wall = np.minimum(to_wall, np.minimum(column - low, high - column))
    outer = to_wall <= lists.distances[:, -1] + 1e-150  # Smaller gaps can vanish when squared.
    chosen, positions = index.tree.order[outer[index.tree.order]], np.empty(len(X), np.int64)
    positions[chosen] = np.arange(len(chosen))
    border = _Border(keys[outer], positions[stand_ins[outer]], X[chosen], lists.take(chosen))

    others = np.roll(np.arange(len(regions)), -cell)[1:]  # Each cell starts with another, to spread the load.
    near = box_gaps(regions[cell], regions[others]) <= border.lists.distances.max(initial=-np.inf)
    route = [int(other) for other in others[near] if len(_reaching(border, regions[other]))]
    return index, border, route, reduce(keys[~outer], lists.take(np.flatnonzero(~outer)))


def _reaching(border: _Border, box: np.ndarray) -> np.ndarray:
    points = np.broadcast_to(border.points[:, None], (len(border.points), *box.shape))
    return np.flatnonzero(box_gaps(box, points) <= border.lists.distances[:, -1])


def _visit(border: _Border, index: Index) -> _Border:
    """The border with its lists improved by the rows of another cell."""
    rows = _reaching(border, index.tree.boxes[0])
    if len(rows) == 0:
        return border
    found, lists = border.lists.take(rows), Lists(*(part.copy() for part in border.lists))
    search_from(border.points[rows], found, index)
    lists.put(rows, found)
    return border._replace(lists=lists)


def _reduce_border(border: _Border, reduce: Callable[[np.ndarray, Lists], T]) -> T:
    return reduce(border.keys, border.lists.take(border.positions))
