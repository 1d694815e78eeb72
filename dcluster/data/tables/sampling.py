"""Random rows that depend on the rows' numbers alone, and so neither on chunks nor on workers."""

from functools import lru_cache

import numpy as np
import pandas as pd

_MOST_SHUFFLED = 2**24


@lru_cache(maxsize=8)
def sample_rows(n_rows: int, size: int) -> np.ndarray:
    """At most `size` row numbers in order. They depend on nothing else, and a larger sample holds them."""
    rng = np.random.default_rng(n_rows)
    if n_rows <= max(_MOST_SHUFFLED, 4 * size):
        return np.sort(rng.permutation(n_rows)[:size])
    return np.sort(pd.unique(rng.integers(n_rows, size=2 * size + 100))[:size])


def some_of_each(rows: np.ndarray, groups: np.ndarray, most: int) -> np.ndarray:
    """The positions in `rows`, ascending, of `most` random rows of each group.

    Those of the lowest hashes are taken. So a choice among the chunks' choices is the choice among all rows.
    """
    order = np.lexsort((pd.util.hash_array(rows.astype(np.int64)), groups))
    rank = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return np.sort(order[rank < most])
