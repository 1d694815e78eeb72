"""The means of clusters, as a sparse product."""

import numpy as np
from scipy import sparse


def averaging(labels: np.ndarray) -> sparse.csc_array:
    """The matrix, (clusters, rows), whose product with the rows is their clusters' means. No row is noise."""
    return sparse.csc_array((1 / np.bincount(labels)[labels], labels, np.arange(len(labels) + 1)))
