"""Must-link and cannot-link constraints between rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dcluster.data.labels.labels import NOISE
from dcluster.data.tables.arrays import is_lazy
from dcluster.errors import InputError
from dcluster.hashing import array_digest, digest

_BLOCK_ROWS = 1 << 19


@dataclass(frozen=True, eq=False)
class ConstraintSet:
    """Pairs of row numbers as (m, 2) int64 arrays: the lower row first, sorted, and none twice."""

    must_link: np.ndarray
    cannot_link: np.ndarray

    def __post_init__(self) -> None:
        for name in ("must_link", "cannot_link"):
            pairs = np.asarray(getattr(self, name), dtype=np.int64).reshape(-1, 2)
            object.__setattr__(self, name, np.unique(np.sort(pairs, axis=1), axis=0))

    def __len__(self) -> int:
        return len(self.must_link) + len(self.cannot_link)

    @property
    def stacked(self) -> tuple[np.ndarray, np.ndarray]:
        """All pairs, the must-links first, and a mask of those."""
        return np.vstack([self.must_link, self.cannot_link]), np.arange(len(self)) < len(self.must_link)

    def violated_by(self, labels: np.ndarray) -> np.ndarray:
        """Which of the `stacked` pairs the labels violate. An outlier is together with no row."""
        pairs, is_must = self.stacked
        first, second = labels[pairs.T]
        return ((first == second) & (first >= 0)) != is_must

    @cached_property
    def digest(self) -> str:
        """Identifies the constraints, in whatever order they were given."""
        return digest(array_digest(self.must_link), array_digest(self.cannot_link))


NO_CONSTRAINTS = ConstraintSet(np.empty((0, 2)), np.empty((0, 2)))


def as_constraints(must_link: Any, cannot_link: Any, n_rows: int) -> ConstraintSet:
    """Check two collections of row pairs, either of which may be None.

    Contradictions are kept: people's answers have them, and what to do about them is up to each method.
    """
    return ConstraintSet(_pairs(must_link, "must_link", n_rows), _pairs(cannot_link, "cannot_link", n_rows))


def _pairs(given: Any, name: str, n_rows: int) -> np.ndarray:
    problem = InputError(f"{name} must be pairs of row numbers, such as [(0, 5), (2, 3)].")
    try:
        pairs = np.asarray(given if hasattr(given, "shape") else [] if given is None else list(given))
    except (TypeError, ValueError):
        raise problem from None
    if pairs.size == 0:
        return np.empty((0, 2), dtype=np.int64)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iuf":
        raise problem
    if (pairs != np.floor(pairs)).any():
        raise problem
    if (outside := (pairs < 0) | (pairs >= n_rows)).any():
        raise InputError(f"{name} names row {pairs[outside][0]}, but the rows are 0 to {n_rows - 1}.")
    if (loops := pairs[:, 0] == pairs[:, 1]).any():
        raise InputError(f"{name} pairs row {pairs[loops][0, 0]} with itself.")
    return pairs


def sample_constraints(y: Any, size: int, seed: int) -> ConstraintSet:
    """`size` pairs of distinct rows, drawn uniformly without repeats and linked as their classes say.

    Noise rows take no part. If there are no more than `size` pairs, the result is all of them. `y` may be
    a Dask array, whose chunks do not affect the result; memory is O(size) beyond one block of rows.
    """
    if size < 0:
        raise InputError(f"The number of constraints cannot be negative, as {size} is.")
    lazy = is_lazy(y)
    first_rows = np.cumsum([0, *y.chunks[0][:-1]]) if lazy else np.arange(0, max(len(y), 1), _BLOCK_ROWS)
    blocks = list(y.to_delayed()) if lazy else np.split(np.asarray(y), first_rows[1:])
    counts = _for_each(_count_labelled, [(block,) for block in blocks], lazy=lazy)
    ranks = _sample_pairs(sum(counts), size, np.random.default_rng(seed))

    wanted, positions = np.unique(ranks.ravel(), return_inverse=True)
    first_ranks = np.cumsum([0, *counts])
    shares = np.split(wanted, np.searchsorted(wanted, first_ranks[1:-1]))
    calls = [(block, shares[i] - first_ranks[i], first_rows[i]) for i, block in enumerate(blocks)]
    rows, classes = np.hstack(_for_each(_pick_labelled, calls, lazy=lazy))[:, positions.reshape(-1, 2)]
    together = classes[:, 0] == classes[:, 1]
    return ConstraintSet(rows[together], rows[~together])


def _for_each(function: Any, calls: list, *, lazy: bool) -> list:
    if not lazy:
        return [function(*arguments) for arguments in calls]
    import dask

    return list(dask.compute(*(dask.delayed(function)(*arguments) for arguments in calls)))


def _count_labelled(block: np.ndarray) -> int:
    return int(np.count_nonzero(block != NOISE))


def _pick_labelled(block: np.ndarray, ranks: np.ndarray, first_row: int) -> np.ndarray:
    """The row numbers and classes of the labelled rows of a block that have the given ranks among them."""
    rows = np.flatnonzero(block != NOISE)[ranks]
    return np.array([rows + first_row, block[rows]], dtype=np.int64)


def _sample_pairs(n: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Distinct unordered pairs of range(n).

    Pair number p joins a = p mod n to the point p // n + 1 steps further round a circle of n points.
    The numbers below n (n - 1) / 2 give each pair exactly once.
    """
    n_pairs = n * (n - 1) // 2
    if n_pairs == 0:
        return np.empty((0, 2), dtype=np.int64)
    steps, a = np.divmod(rng.choice(n_pairs, min(size, n_pairs), replace=False), n)
    return np.column_stack([a, (a + steps + 1) % n])
