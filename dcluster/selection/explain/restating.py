"""Whether a clustering merely restates one column of the table."""

import numpy as np

from dcluster.selection.views.columns import DiscreteColumns

# Levels of Goodman and Kruskal's lambda: the share of wrong guesses at a row's cluster that a column avoids.
_RESTATED, _TELLING = 0.97, 0.7


def restated_column(columns: DiscreteColumns, labels: np.ndarray) -> str | None:
    """The column with one value for each cluster; or else the only column that determines the clusters."""
    if not columns.is_exact.any():
        return None
    counts, by_default = columns.counts(labels), np.bincount(labels).max()
    told = (counts.max(axis=1).sum(axis=1) - by_default) / max(len(labels) - by_default, 1)
    suspects = np.flatnonzero((told >= _RESTATED) & columns.is_exact)
    copies = suspects[counts[suspects].any(axis=1).sum(axis=1) == len(np.unique(labels))]
    if len(copies):
        return columns.names[copies[0]]
    is_alone = np.count_nonzero(told >= _TELLING) == 1
    return columns.names[suspects[0]] if len(suspects) and is_alone else None
