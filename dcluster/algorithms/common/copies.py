"""Equal rows, which limit the number of clusters that there can be."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from dcluster.measures.external import canonical


def distinct_labels(X: np.ndarray) -> np.ndarray:
    """A cluster for each distinct row, numbered by first appearance."""
    if np.diff(np.sort(X[:, 0])).all():
        return np.arange(len(X), dtype=np.int32)
    rows = np.add(X, 0.0, order="C").view(f"V{X.itemsize * X.shape[1]}")  # -0.0 is 0.0
    return canonical(np.unique(rows.ravel(), return_inverse=True)[1])


def capped_count(n_clusters: int, n_distinct: int, rows: str = "distinct rows") -> int:
    """`n_clusters`; or with a warning, as from scikit-learn's k-means, `n_distinct` if that is less."""
    if n_clusters > n_distinct:
        message = f"n_clusters={n_clusters} is more than the {rows} ({n_distinct}), so fewer are made."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return min(n_clusters, n_distinct)


def labels_if_too_few(n_clusters: int, distinct: np.ndarray) -> np.ndarray | None:
    """Given `distinct_labels`: those, with a warning, if they are fewer than `n_clusters`."""
    return distinct.copy() if capped_count(n_clusters, int(distinct.max()) + 1) < n_clusters else None


def labels_if_too_few_in(X: np.ndarray, n_clusters: int) -> np.ndarray | None:
    """`labels_if_too_few` for one cut. The first rows usually show that there are enough."""
    if distinct_labels(X[: 10 * n_clusters]).max() + 1 >= n_clusters:
        return None
    return labels_if_too_few(n_clusters, distinct_labels(X))


def first_rows(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The first row of each cluster."""
    return X[np.unique(labels, return_index=True)[1]]
