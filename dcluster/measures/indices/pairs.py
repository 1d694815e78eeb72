"""One pass over the distances between rows, for all labelings at once.

A task takes a span of rows, a stripe at a time. For each stripe it computes the distances to all rows in
blocks, and folds each block into one line per cluster of each labeling. Spans and stripes depend on the
number of rows alone, so a labeling's sums are the same to the last bit in any company and on any cluster.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from dcluster.distances.exact import squared_distances
from dcluster.distances.lanes import WIDTH, aligned, load, padded, store
from dcluster.distances.spaces import Points, Space, between
from dcluster.jit import inline, kernel
from dcluster.measures.indices.needs import Needs
from dcluster.parallel import spans

PAIR_NEEDS = Needs.SUMS | Needs.EXTREMES | Needs.LINKAGE

_STRIPE = 128
_MAX_TASKS = 128
_MAX_LINES = 1 << 15  # in one pass: 32 MiB for each fold of a stripe
_MAX_CELLS = 1 << 17  # of the cluster x cluster tables that each task returns
_MAX_TABLED_CLUSTERS = 256
TILE = 1024  # rows whose distances to WIDTH others stay in the cache while the labelings take turns


@dataclass(frozen=True)
class PairSummary:
    """What the pass tells of one labeling. A field holds only if its need was asked for."""

    silhouette: float  # SUMS: the mean width
    within: np.ndarray  # SUMS: for each cluster, the sum of distances over its pairs
    between: float  # SUMS: the sum of distances over pairs in different clusters
    separation: float  # EXTREMES: the least distance between clusters
    diameter: float  # EXTREMES: the greatest distance within a cluster
    average_linkage: float  # LINKAGE: the least, over two clusters, of their mean distance
    complete_linkage: float  # LINKAGE: the least, over two clusters, of their greatest distance


def summarize_pairs(
    X: Points, labelings: list[np.ndarray], needs: Needs, spread: Callable[..., list]
) -> list[PairSummary]:
    """Summarize each labeling. `spread` is `map_threads` or `map_cluster`."""
    tasks = spans(len(X), _STRIPE * -(-len(X) // (_STRIPE * _MAX_TASKS)))
    summaries, source = [], X if isinstance(X, Space) else padded(X)
    for batch in _batches(labelings, needs):
        layout = _Layout(batch, needs)
        totals = reduce(_Totals.add, spread(_sweep, tasks, source, layout, label="Distances"))
        summaries += [totals.summary(X, layout, position) for position in range(len(batch))]
    return summaries


def _table_cells(n_clusters: int, needs: Needs) -> int:
    return n_clusters**2 if Needs.LINKAGE in needs and n_clusters <= _MAX_TABLED_CLUSTERS else 0


def _batches(labelings: list[np.ndarray], needs: Needs) -> Iterator[list[np.ndarray]]:
    """As many labelings at a time as the memory of a pass allows: nearly always all."""
    batch: list[np.ndarray] = []
    lines = cells = 0
    for labels in labelings:
        n_clusters = int(labels.max()) + 1
        lines, cells = lines + n_clusters, cells + _table_cells(n_clusters, needs)
        if batch and (lines > _MAX_LINES or cells > _MAX_CELLS):
            yield batch
            batch, lines, cells = [], n_clusters, _table_cells(n_clusters, needs)
        batch.append(labels)
    if batch:
        yield batch


class _Layout:
    """The clusters of several labelings, numbered through: labeling l has `starts[l]` to `starts[l + 1]`."""

    def __init__(self, labelings: list[np.ndarray], needs: Needs) -> None:
        self.needs = needs
        sizes = [np.bincount(labels) for labels in labelings]
        self.sizes = np.concatenate(sizes)
        self.starts = np.cumsum([0, *map(len, sizes)], dtype=np.int32)
        self.slots = np.array(labelings, dtype=np.int32) + self.starts[:-1, None]
        tiles = (self.slots[:, start:stop] for start, stop in spans(self.slots.shape[1], TILE))
        self.order = np.hstack([tile.argsort(kind="stable").astype(np.uint16) for tile in tiles])
        self.tabled = {at: len(counts) for at, counts in enumerate(sizes) if _table_cells(len(counts), needs)}

    def lines(self, position: int) -> slice:
        return slice(self.starts[position], self.starts[position + 1])


class _Totals:
    """What some rows contribute to each labeling's summary. Sums count a pair from both of its rows."""

    def __init__(self, layout: _Layout) -> None:
        count = len(layout.slots)
        self.silhouette, self.between, self.diameter = np.zeros((3, count))
        self.separation = np.full(count, np.inf)
        self.within = np.zeros(len(layout.sizes))
        self.sum_tables = {at: np.zeros((k, k)) for at, k in layout.tabled.items()}
        self.max_tables = {at: np.zeros((k, k)) for at, k in layout.tabled.items()}

    def take_sums(self, sums: np.ndarray, own: np.ndarray, layout: _Layout) -> None:
        """`sums[line, i]` is the summed distance from row i to a cluster; `own[l, i]` is the row's line."""
        _fold_tables(np.add, self.sum_tables, sums, own, layout)
        at_own = own, np.arange(own.shape[1])
        inside, peers = sums[at_own], layout.sizes[own] - 1
        self.within += np.bincount(own.ravel(), inside.ravel(), len(self.within))
        sums[at_own] = 0.0
        self.between += np.add.reduceat(sums.sum(axis=1), layout.starts[:-1])
        sums[at_own] = np.inf
        sums /= layout.sizes[:, None]
        a, b = inside / np.maximum(peers, 1), np.minimum.reduceat(sums, layout.starts[:-1])
        scale = np.maximum(a, b)
        widths = np.divide(b - a, scale, out=np.zeros(own.shape), where=(peers > 0) & (scale > 0))
        self.silhouette += widths.sum(axis=1)

    def take_extremes(
        self, least: np.ndarray, greatest: np.ndarray, own: np.ndarray, layout: _Layout
    ) -> None:
        _fold_tables(np.maximum, self.max_tables, greatest, own, layout)
        at_own = own, np.arange(own.shape[1])
        least[at_own] = np.inf
        nearest = np.minimum.reduceat(least.min(axis=1), layout.starts[:-1])
        self.separation = np.minimum(self.separation, nearest)
        self.diameter = np.maximum(self.diameter, greatest[at_own].max(axis=1))

    def add(self, other: "_Totals") -> Self:
        self.silhouette += other.silhouette
        self.between += other.between
        self.within += other.within
        self.separation = np.minimum(self.separation, other.separation)
        self.diameter = np.maximum(self.diameter, other.diameter)
        for at in self.sum_tables:
            self.sum_tables[at] += other.sum_tables[at]
            self.max_tables[at] = np.maximum(self.max_tables[at], other.max_tables[at])
        return self

    def summary(self, X: Points, layout: _Layout, at: int) -> PairSummary:
        sizes = layout.sizes[layout.lines(at)]
        average = complete = np.nan
        if at in layout.tabled:
            apart = ~np.eye(len(sizes), dtype=bool)
            average = (self.sum_tables[at] / np.outer(sizes, sizes))[apart].min()
            complete = self.max_tables[at][apart].min()
        elif Needs.LINKAGE in layout.needs:
            average, complete = _linkage_by_cluster(X, np.argsort(layout.slots[at], kind="stable"), sizes)
        within, across = self.within[layout.lines(at)] / 2, self.between[at] / 2
        silhouette = self.silhouette[at] / len(X)
        separation, diameter = self.separation[at], self.diameter[at]
        return PairSummary(silhouette, within, across, separation, diameter, average, complete)


def _fold_tables(
    operation: np.ufunc, tables: dict[int, np.ndarray], lines: np.ndarray, own: np.ndarray, layout: _Layout
) -> None:
    """Fold a stripe's rows into their own clusters, in each labeling's cluster x cluster table."""
    for at, table in tables.items():
        cells = np.arange(0, table.size, len(table))[:, None] + (own[at] - layout.starts[at])
        operation.at(table.reshape(-1), cells.ravel(), lines[layout.lines(at)].ravel())


def _sweep(span: tuple[int, int], source: np.ndarray | Space, layout: _Layout) -> _Totals:
    """`source` is a space, or padded Euclidean rows."""
    totals, tile = _Totals(layout), _aligned((TILE * WIDTH,), 0.0)
    for start in range(*span, _STRIPE):
        own = layout.slots[:, start : start + _STRIPE]
        width = own.shape[1]
        sums = _aligned((len(layout.sizes), _STRIPE), 0.0)
        shape = sums.shape if layout.needs & (Needs.EXTREMES | Needs.LINKAGE) else (0, 0)
        least, greatest = _aligned(shape, np.inf), _aligned(shape, 0.0)
        folds = _Folds(layout.slots, layout.order, tile, sums, least, greatest)
        if isinstance(source, Space):
            for first, last in spans(len(source), TILE):
                _fold_block(source.between(slice(first, last), slice(start, start + width)), first, folds)
        else:
            _fold_stripe(source, start, start + width, folds)
        totals.take_sums(sums[:, :width], own, layout)
        if len(least):
            totals.take_extremes(least[:, :width], greatest[:, :width], own, layout)
    return totals


def _aligned(shape: tuple[int, ...], value: float) -> np.ndarray:
    """`np.full`, starting on a cache line, so that no vector straddles two."""
    array = aligned(shape, np.float64)
    array.fill(value)
    return array


def _linkage_by_cluster(X: Points, grouped: np.ndarray, sizes: np.ndarray) -> tuple[float, float]:
    """The least average and complete linkage, when a table of all clusters would be too large."""
    average = complete = np.inf
    ends = np.cumsum(sizes)
    for cluster, (size, end) in enumerate(zip(sizes[:-1], ends[:-1], strict=True)):
        members, later = grouped[end - size : end], grouped[end:]
        sums, greatest = np.zeros((2, len(later)))
        for start, stop in spans(size, _STRIPE):
            block = between(X, members[start:stop], later)
            sums, greatest = sums + block.sum(axis=0), np.maximum(greatest, block.max(axis=0))
        starts = ends[cluster:-1] - end
        average = min(average, (np.add.reduceat(sums, starts) / (size * sizes[cluster + 1 :])).min())
        complete = min(complete, np.maximum.reduceat(greatest, starts).min())
    return average, complete


class _Folds(NamedTuple):
    """Where a stripe's distances are folded: a line for each cluster, and a column for each of its rows."""

    slots: np.ndarray  # (labeling, row): the line of the row's cluster
    # Each tile's rows by cluster, so that a line stays in registers and still takes its terms in row order.
    order: np.ndarray
    tile: np.ndarray
    sums: np.ndarray
    least: np.ndarray  # may be empty, and then so is `greatest`
    greatest: np.ndarray


@kernel()
def _fold_stripe(columns: np.ndarray, start: int, stop: int, folds: _Folds) -> None:
    """Fold the distances from rows `start` to `stop` to all rows. `columns` is the padded data."""
    n_rows, tile = folds.slots.shape[1], folds.tile
    for first in range(0, n_rows, TILE):
        count = min(TILE, n_rows - first)
        for lane in range(0, stop - start, WIDTH):
            for j in range(count):
                store(tile, (j * WIDTH,), squared_distances(columns, start + lane, columns, first + j))
            for j in range(count * WIDTH):
                tile[j] = np.sqrt(tile[j])
            _fold_tile(first, count, lane, folds)


@kernel()
def _fold_block(block: np.ndarray, first: int, folds: _Folds) -> None:
    """`_fold_stripe`, given the distances from the tile of rows that starts at `first` to the stripe."""
    count, width = block.shape
    for lane in range(0, width, WIDTH):
        for j in range(count):
            for i in range(min(WIDTH, width - lane)):
                folds.tile[j * WIDTH + i] = block[j, lane + i]
        _fold_tile(first, count, lane, folds)


@inline
def _fold_tile(first: int, count: int, lane: int, folds: _Folds) -> None:
    slots, order, tile, sums, least, greatest = folds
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
