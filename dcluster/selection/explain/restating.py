"""Whether a clustering merely restates one column of the table."""

import numpy as np

from dcluster.selection.views.columns import DiscreteColumns

# Of the rows beyond the largest cluster's, the share whose cluster follows from a column.
_RESTATED, _TELLING = 0.97, 0.7


def restated_column(columns: DiscreteColumns, labels: np.ndarray) -> str | None:
    """The column whose values are the clusters, or the only one whose values they are unions of."""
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
