"""Row numbers that are out of date, because the data was shuffled with its labels and saved without them.

Such a file of labels looks just like one that was shuffled alone. Only the data tells the two apart:
neighbouring rows share their labels more often in the right order than in the wrong one.
"""

from typing import Any

import numpy as np
import pandas as pd

from dcluster.data.columns import has_cells
from dcluster.data.ids import as_ids
from dcluster.data.table import Table
from dcluster.errors import InputError

_FIRST_ROWS = 2_000
_NEIGHBOURS = 3
_CLEAR = 3  # standard errors


def is_stale(table: Table, name: str, rows: np.ndarray, X: Any) -> bool:
    """Whether the labels fit `X` better in the file's order than at the `rows` that the column `name` gives.

    Sorted labels fit any sorted data, wherever they belong, so those are refused.
    """
    columns = [as_ids(each) for each in table.data.drop_columns(name).columns if has_cells(each.type)]
    if X is None or len(rows) != len(X) or not columns:
        return False
    lines = np.transpose([pd.factorize(each.to_numpy())[0] for each in columns])
    if not _agree_more(lines, lines[np.argsort(rows)], _neighbours(X)):
        return False
    adjacent = np.arange(min(len(lines), _FIRST_ROWS) - 1) + np.array([[0], [1]])
    if _agree_more(lines, np.random.default_rng(0).permutation(lines), adjacent):
        raise InputError(
            f"{table.source}: the labels are sorted, and may follow the row numbers in {name!r} or the "
            "file's order. If the numbers hold, sort the file by them. Otherwise delete that column."
        )
    return True


def _neighbours(X: Any) -> np.ndarray:
    """The two ends of each pair of neighbours among the first rows."""
    from sklearn.neighbors import kneighbors_graph
    from sklearn.preprocessing import minmax_scale

    points = minmax_scale(np.asarray(X[:_FIRST_ROWS]))
    graph = kneighbors_graph(points, min(_NEIGHBOURS, len(points) - 1))
    return np.unique(np.sort(graph.nonzero(), axis=0), axis=1)


def _agree_more(first: np.ndarray, second: np.ndarray, pairs: np.ndarray) -> bool:
    """Whether pairs of rows have equal labels clearly more often in the first order, by a sign test."""
    gain = np.subtract(*((labels[pairs[0]] == labels[pairs[1]]).mean(axis=1) for labels in (first, second)))
    return bool(gain.sum() > _CLEAR * np.linalg.norm(gain))
