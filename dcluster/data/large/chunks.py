"""A matrix that is met a chunk of rows at a time, by Dask tasks, and never as a whole."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from dcluster.data.labels.labels import NOISE, as_labels
from dcluster.data.tables.arrays import as_matrix, check_matrix, is_lazy
from dcluster.errors import InputError
from dcluster.parallel import compute, counted, in_turn, share, spans

T = TypeVar("T")

CHUNK_VALUES = 2**22  # 32 MiB of float64
_FAN_IN = 4


@dataclass(frozen=True)
class Chunks:
    """Delayed blocks of whole rows. Each pass computes them afresh, so nothing piles up in memory."""

    blocks: Sequence[Any]
    starts: np.ndarray  # of each block, and then the number of rows
    n_features: int

    @classmethod
    def from_dask(cls, X: Any) -> "Chunks":
        """The rows of a Dask array or data frame, whose chunks may be of any size, or of unknown size."""
        X = with_known_chunks(X)
        if X.ndim == 1:
            X = X[:, None]
        check_matrix(X)
        sizes = _even_out(X.chunks[0], chunk_rows(X.shape[1]))
        blocks = X.rechunk((sizes, -1), method="tasks").to_delayed().ravel()
        return cls(list(blocks), np.cumsum([0, *sizes]), X.shape[1])

    @classmethod
    def from_matrix(cls, X: np.ndarray) -> "Chunks":
        cuts = spans(len(X), chunk_rows(X.shape[1]) // 4 + 1)
        starts = np.array([0, *(stop for _, stop in cuts)])
        return cls([share(X[start:stop]) for start, stop in cuts], starts, X.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.starts[-1]), self.n_features

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        """Some rows, as float64. This pass also checks every value, so it has to be the first."""
        from dask import delayed

        wanted, positions = np.unique(rows, return_inverse=True)
        cuts = pairwise(np.searchsorted(wanted, self.starts))
        tasks = [
            delayed(attempt)(_check_and_take, block, start, wanted[a:b] - start)
            for block, start, (a, b) in zip(self.blocks, self.starts, cuts, strict=False)
        ]
        return np.concatenate(raise_first(compute(tasks, label="Sampling rows")))[positions]

    def each(self, function: Callable[[np.ndarray, int], T], label: str) -> list[T]:
        """`function(block, its first row)` of every chunk. Of any bad input, the first is raised."""
        from dask import delayed

        calls = zip(self.blocks, self.starts, strict=False)
        return raise_first(compute([delayed(attempt)(function, *call) for call in calls], label=label))

    def align(self, column: Any) -> list:
        """A NumPy or Dask array with a value for each row, cut as the rows are."""
        if is_lazy(column):
            return list(column.rechunk((tuple(np.diff(self.starts).tolist()),), method="tasks").to_delayed())
        return [share(column[start:stop]) for start, stop in pairwise(self.starts)]

    def fold(
        self,
        scan: Callable[[np.ndarray, Any], T],
        merge: Callable[[list[T], Any], T],
        given: Any,
        *,
        label: str,
    ) -> T:
        """`merge([scan(block, given) for each block], given)`, merged a few at a time on the workers."""
        from dask import delayed

        given = share(given)
        level = scans = [delayed(_scan_floats)(scan, block, given) for block in self.blocks]
        while len(level) > 1:
            level = [delayed(merge)(level[start:stop], given) for start, stop in spans(len(level), _FAN_IN)]
        return compute(level, label=label, steps=scans)[0]


def chunk_rows(n_features: int) -> int:
    return max(1, CHUNK_VALUES // max(n_features, 4))


def with_known_chunks(array: Any) -> Any:
    """A Dask array, series or data frame as an array whose chunk sizes are known."""
    if hasattr(array, "to_dask_array"):
        array = array.to_dask_array()
    if not hasattr(array, "chunks"):
        raise InputError(f"Expected a Dask array or data frame, not a {type(array).__name__}.")
    return array.copy().compute_chunk_sizes() if np.isnan(array.size) else array


def lazy_labels(labels: Any) -> Any:
    """A Dask array or series of labels as a Dask array of int32 that has the classes of `as_labels`."""
    from dask import delayed

    labels = with_known_chunks(labels)
    if labels.ndim != 1:
        raise InputError(f"Labels must be one flat sequence, but their shape is {labels.shape}.")
    if labels.dtype == np.int32:
        return labels
    found = compute([delayed(pd.unique)(block) for block in labels.to_delayed()], label="Listing classes")
    distinct = pd.Index(np.concatenate(found)).dropna().unique()
    codes = np.append(as_labels(distinct.to_numpy()), np.int32(NOISE))
    return labels.map_blocks(partial(_look_up, distinct, codes), meta=np.empty(0, np.int32))


def take_rows(array: Any, rows: np.ndarray) -> np.ndarray:
    """The ascending `rows` of a Dask array. Only their chunks are computed."""
    from dask import delayed

    ends = np.cumsum([0, *array.chunks[0]])
    blocks = zip(array.to_delayed().ravel(), ends, pairwise(rows.searchsorted(ends)), strict=False)
    tasks = [delayed(np.take)(block, rows[a:b] - start, axis=0) for block, start, (a, b) in blocks if b > a]
    return np.concatenate(compute(tasks, label="Sampling rows"))


def map_chunks(
    function: Callable[..., T],
    given: Any,
    X: Any,
    *columns: Any,
    label: str,
    each: Callable[[int], Any] | None = None,
    are_small: bool = False,
) -> Iterator[T]:
    """`function(given, first row, rows of X, *those of the columns)` for each chunk of X, in order.

    X is a matrix or a Dask array with whole rows in each chunk. A column may be None. `each` gives a last
    argument for the chunk that starts at a row. Unless the results `are_small`, a few are made at a time.
    """

    def last(start: int) -> list[Any]:
        return [each(start)] if each else []

    if not is_lazy(X):
        cuts = spans(len(X), chunk_rows(X.shape[1]))
        for start, stop in counted(cuts, len(cuts), label):
            own = (None if column is None else np.asarray(column[start:stop]) for column in (X, *columns))
            yield function(given, start, *own, *last(start))
        return
    from dask import delayed

    chunks = Chunks([*X.to_delayed().ravel()], np.cumsum([0, *X.chunks[0]]), X.shape[1])
    aligned = [[None] * len(chunks.blocks) if column is None else chunks.align(column) for column in columns]
    shared, calls = share(given), zip(chunks.starts.tolist(), chunks.blocks, *aligned, strict=False)
    tasks = (delayed(function)(shared, start, *own, *last(start)) for start, *own in calls)
    yield from compute([*tasks], label=label) if are_small else in_turn(tasks, len(chunks.blocks), label)


def attempt(function: Callable[..., T], *arguments: Any) -> T | InputError:
    """For `raise_first`."""
    try:
        return function(*arguments)
    except InputError as error:
        return error


def raise_first(results: list) -> list:
    """Raise the first of `results` that is an error.

    Tasks return bad input rather than raise it. Then no worker logs a traceback, and which fault is reported
    does not depend on timing.
    """
    for result in results:
        if isinstance(result, InputError):
            raise result
    return results


def _even_out(sizes: Sequence[int], most: int) -> tuple[int, ...]:
    """Chunk sizes with those of twice `most` split and the very small ones joined."""
    evened = [0]
    for size in filter(None, sizes):
        for start, stop in spans(size, -(-size // max(1, size // most))):
            if evened[-1] and evened[-1] + stop - start > most // 8:
                evened.append(0)
            evened[-1] += stop - start
    return tuple(evened)


def _look_up(distinct: pd.Index, codes: np.ndarray, block: np.ndarray) -> np.ndarray:
    return codes[distinct.get_indexer(block)]


def _check_and_take(block: np.ndarray, start: int, rows: np.ndarray) -> np.ndarray:
    return as_matrix(block, first_row=start)[rows]


def _scan_floats(scan: Callable[[np.ndarray, Any], T], block: np.ndarray, given: Any) -> T:
    return scan(np.ascontiguousarray(block, np.float64), given)
