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

    Labels that come in runs fit any sorted data, wherever they belong. If that may be why, they are refused.
    """
    columns = [as_ids(each) for each in table.data.drop_columns(name).columns if has_cells(each.type)]
    if X is None or len(rows) != len(X) or not columns:
        return False
    lines, (a, b) = np.transpose([pd.factorize(each.to_numpy())[0] for each in columns]), _neighbours(X)
    in_order = _agreement(lines, a, b)
    if not _is_clearly_more(in_order, _agreement(lines[np.argsort(rows)], a, b)):
        return False
    start = np.random.default_rng(0).integers(b.max() + 1 - (b - a))  # of pairs that lie as far apart
    is_sorted = any(0 < each[-1] < len(each) / 2 and (np.diff(each) >= 0).all() for each in lines.T)
    if is_sorted or not _is_clearly_more(in_order, _agreement(lines, start, start + b - a)):
        raise InputError(
            f"{table.source}: the labels are sorted, and may follow the row numbers in {name!r} or the "
            "file's order. If the numbers hold, sort the file by them. Otherwise delete that column."
        )
    return True


def _neighbours(X: Any) -> np.ndarray:
    """The earlier and the later row of each pair of neighbours among the first rows."""
    from sklearn.neighbors import kneighbors_graph
    from sklearn.preprocessing import minmax_scale

    points = minmax_scale(np.asarray(X[:_FIRST_ROWS]))
    graph = kneighbors_graph(points, min(_NEIGHBOURS, len(points) - 1))
    return np.unique(np.sort(graph.nonzero(), axis=0), axis=1)


def _agreement(labels: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each pair of rows, the share of the clusterings that put them together."""
    return (labels[a] == labels[b]).mean(axis=1)


def _is_clearly_more(first: np.ndarray, second: np.ndarray) -> bool:
    """A sign test over the pairs."""
    return bool((gain := first - second).sum() > _CLEAR * np.linalg.norm(gain))
